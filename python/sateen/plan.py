"""What the plans that run users' functions share."""

from collections.abc import Callable, Mapping
from typing import Any

from ._library import CData, Handle, Ints, per_direction
from .comm import collectively
from .device import Device
from .errors import Error
from .function import Function, Parameters, explain_nan

_RESERVED_NAMES = {"t", "out", "box", "values", "moments", "wait"}


def quadrature_points(points: Ints | None, ndim: int) -> tuple[int, ...] | None:
    """The counts of points, where the library would take 0 for its default."""
    counts = None if points is None else per_direction(points, ndim, "points")
    if counts and min(counts) < 1:
        raise ValueError(f"points must be at least 1, not {points}")
    return counts


class Plan:
    """A C plan over `_functions`, which is built again when one has captured another value."""

    def __init__(
        self, device: Device, comm: Any, parameters: Mapping[str, float] | None, run: CData
    ) -> None:
        self.device, self.comm, self._run = device, comm, run
        self._parameters = Parameters(parameters)
        if clash := _RESERVED_NAMES.intersection(self._parameters.defaults):
            raise ValueError(f"{min(clash)!r} cannot name a parameter: a call takes it already")
        self._functions: dict[str, Function] = {}
        self._plan: Handle | None = None
        self._is_running = False

    def _create(self, functions: dict[str, Handle]) -> Handle:
        raise NotImplementedError

    def _built(self) -> Handle:
        if self._plan is None:
            self._parameters.bind(self._functions.values())
            self._run.parameter_count = self._parameters.count
            self._run.parameters = self._parameters.array
            self._plan = self._create({name: f.handle for name, f in self._functions.items()})
        return self._plan

    def _refresh(self, t: float, parameters: Mapping[str, float]) -> None:
        self._run.time = t
        if parameters or self._parameters.defaults:
            self._parameters.update(parameters)
        for function in self._functions.values():
            if function.refresh(t):
                self._plan = None

    def _guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Does the work of one call, alone, and fails on all ranks or none."""
        with self.device._lock:
            if self._is_running:
                raise RuntimeError("a plan cannot be called from within its own function")
            self._is_running = True
            try:
                return collectively(self.comm, work, *arguments)
            except Error as error:
                explain_nan(error, self._functions.values())
                raise
            finally:
                self._is_running = False
