"""Turning functions into splines."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._library import Handle, Ints, lib, struct
from .comm import collective, collectively
from .device import as_device
from .function import Function, FunctionLike
from .plan import Plan, quadrature_points
from .splines import Spline, SplineSpace, spline_spaces
from .vectors import BlockVector, as_blocks, c_blocks


class SplineProjection(Plan):
    """A plan that projects one function onto a spline space, or its components onto several.

    `method` is "l2" (the nearest spline in the norm with `weight`), "greville" (interpolation) or
    "load" (the integrals against the basis). `tolerance` is that of the solve where the weight does
    not separate. The other options are a Projection's.
    """

    @collective("space")
    def __init__(
        self,
        function: FunctionLike,
        space: SplineSpace | Sequence[SplineSpace],
        *,
        method: str = "l2",
        weight: FunctionLike | None = None,
        map: FunctionLike | None = None,
        points: Ints | None = None,
        tolerance: float | None = None,
        parameters: Mapping[str, float] | None = None,
        device: Any = None,
        t: float = 0.0,
    ) -> None:
        self._spaces = spline_spaces(space, "the grid or space")
        first = self._spaces[0]
        super().__init__(first.device, first.comm, parameters, struct("sateen_spline_run_options"))
        if device not in (None, "auto") and as_device(device, first.comm).name != self.device.name:
            raise ValueError(f"the space is on {self.device.name}: give SplineSpace the device")
        self._options = {
            "spaces": [space._pointer for space in self._spaces],
            "components": len(self._spaces),
            "method": method,
            "points": quadrature_points(points, first.grid.ndim),
            "tolerance": tolerance,
        }
        self._trace(function, weight, map, t)
        self._built()

    def _trace(self, function: FunctionLike, weight: Any, map: Any, t: float) -> None:
        grid, parameters = self._spaces[0].grid, self._parameters
        for name, source in ("map", map), ("weight", weight):
            if source is not None:
                self._functions[name] = Function(source, grid, parameters, time=t)
        mapped = self._functions.get("map")
        self._functions["function"] = Function(function, grid, parameters, map=mapped, time=t)

    def _create(self, functions: dict[str, Handle]) -> Handle:
        options = struct("sateen_spline_projection_options", **functions, **self._options)
        device, owners = self.device, [space._owner for space in self._spaces]
        pointer = device._construct(lib.sateen_spline_projection_create, device._context, options)
        return device._own(pointer, lib.sateen_spline_projection_destroy, *owners)

    @collective()
    def __call__(self, t: float = 0.0, out: Any = None, **parameters: float) -> Any:
        """Projects at time `t` into the vector `out`, or else into a new Spline. Collective.

        Several spaces give a BlockVector of splines.
        """
        if out is None:
            splines = [Spline(space) for space in self._spaces]
            out = splines[0] if len(splines) == 1 else BlockVector(splines)
        target = as_blocks(out, "out")
        count, vectors = c_blocks(target, "out", is_output=True)
        if count != len(self._spaces):
            raise ValueError(f"out has {count} blocks, but must have {len(self._spaces)}")
        self._guarded(self._project, t, vectors, parameters)
        return out

    def _project(self, t: float, vectors: Any, parameters: dict[str, float]) -> None:
        collectively(self.comm, self._refresh, t, parameters)
        if self.comm and self.comm._sum([self._plan is None])[0]:
            self._plan = None  # Building is collective.
        plan = self._built()
        self.device._call(lib.sateen_spline_projection_run, plan.pointer, self._run, vectors)
        if self.device.is_gpu:
            self.device.synchronize()

    def __repr__(self) -> str:
        return f"<SplineProjection ({self._options['method']}) onto {list(self._spaces)}>"
