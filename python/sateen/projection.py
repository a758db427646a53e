"""Turning functions into coefficients."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._library import NULL, Handle, Ints, expect, lib, struct
from .arrays import View, device_of, input_view
from .comm import as_communicator, collective, collectively
from .device import DeviceLike, as_device
from .field import Field, share_of
from .function import Function, FunctionLike
from .grid import Basis, Box, BoxLike, Grid, as_box, c_box, is_inside, read_box
from .plan import Plan, quadrature_points
from .spline_projection import SplineProjection

# A long run goes in pieces, between which Python can see Ctrl-C. The first is this small.
_PIECE_SECONDS = 0.25
_FIRST_PIECE_POINTS = 1 << 18


class Projection(Plan):
    """A plan that projects one function onto a basis, at any time and into any array.

    `function` is a formula, a list of them, f(t, x) or a Field. It is traced again whenever a value
    that it captured has changed. Values that change often belong in `parameters`, which maps names
    to first values: formulas use them by name, and Python functions take them as keywords. With
    None for a function, each call takes `values` at the plan's points, in `components` components.

    `points` counts quadrature points in a direction. Its default reproduces the whole basis.
    `quadrature` is "gauss" or "lobatto". `nodal` interpolates instead, which is continuous. `map`
    gives the function's coordinates from the grid's. `ghosts`, `comm` and `cuts` are a Field's.
    `t` is the time at which a Python function is first called.
    """

    @collective("comm")
    def __init__(
        self,
        function: FunctionLike | None,
        grid: Grid,
        basis: Basis,
        *,
        points: Ints | None = None,
        quadrature: str = "gauss",
        nodal: bool = False,
        map: FunctionLike | None = None,
        parameters: Mapping[str, float] | None = None,
        components: int | None = None,
        ghosts: Ints = 0,
        device: DeviceLike = "cpu",
        comm: Any = None,
        cuts: Ints | None = None,
        t: float = 0.0,
    ) -> None:
        expect(grid, Grid, "grid")
        expect(basis, Basis, "basis")
        self._grid, self._basis = grid, basis
        ranks = as_communicator(comm)
        super().__init__(as_device(device, ranks), ranks, parameters, struct("sateen_run_options"))
        self._owned, self._layout = share_of(grid, ranks, cuts, ghosts)
        self._boxes = c_box(self._layout), c_box(self._owned)
        self._options = {
            "grid": grid._struct,
            "basis": basis._struct,
            "components": components,
            "quadrature": quadrature,
            "points": quadrature_points(points, grid.ndim),
            "nodal": bool(nodal),
        }
        collectively(ranks, self._prepare, function, map, t)

    def _prepare(self, function: FunctionLike | None, map: FunctionLike | None, t: float) -> None:
        for name, source in ("map", map), ("function", function):
            if source is not None:
                mapped = self._functions.get("map")
                self._functions[name] = Function(
                    source, self._grid, self._parameters, map=mapped, time=t
                )
        self._built()

    def _create(self, functions: dict[str, Handle]) -> Handle:
        options = struct("sateen_projection_options", **functions, **self._options)
        device, function = self.device, self._functions.get("function")
        pointer = device._construct(lib.sateen_projection_create, device._context, options)
        self._components = function.components if function else options.components or 1
        self._shape = (*map(len, self._layout), self._components * self._basis.size)
        self._pattern: Field | None = None
        is_interruptible = any(f.calls_python for f in self._functions.values())
        is_whole = device.is_gpu or is_interruptible or not function
        rules = (lib.sateen_projection_rule(pointer, j) for j in range(self._grid.ndim))
        cell_points = math.prod(rule.count for rule in rules) * self._components
        self._piece_cells = math.inf if is_whole else _FIRST_PIECE_POINTS / cell_points
        return device._own(pointer, lib.sateen_projection_destroy)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape that an array given as `out` must have."""
        return self._shape

    def points(self, direction: int) -> np.ndarray:
        """The coordinates where the function is taken along a direction, as (cells, points)."""
        if not 0 <= direction < self._grid.ndim:
            raise ValueError(f"direction must be 0 to {self._grid.ndim - 1}, not {direction}")
        reference = self._reference_points(direction)
        place, grid = lib.sateen_grid_coordinate, self._grid._struct
        cells = self._owned[direction]
        return np.array([[place(grid, direction, cell, xi) for xi in reference] for cell in cells])

    def _reference_points(self, direction: int) -> list[float]:
        rule = lib.sateen_projection_rule(self._built().pointer, direction)
        return list(rule.points)[: rule.count]

    @collective()
    def __call__(
        self,
        t: float = 0.0,
        out: Any = None,
        *,
        box: BoxLike | None = None,
        values: Any = None,
        wait: bool = True,
        **parameters: float,
    ) -> Any:
        """Projects at time `t` into `out`, a Field or an array, or else into a new Field.

        Returns that. `box` names the cells to write, ghosts included; all others are left alone.
        `values` is (*cells, *points, components), with or without the last axis. NaN or infinity in
        the result raises NotFiniteError. With `wait=False` a GPU run is only queued, and the next
        synchronisation raises that. Collective.
        """
        return self._guarded(self._project, t, out, box, values, wait, parameters)

    def _project(
        self, t: float, out: Any, box: Any, values: Any, wait: bool, parameters: dict[str, float]
    ) -> Any:
        self._refresh(t, parameters)
        plan, run, device = self._built(), self._run, self.device
        if out is None:
            out = self._new_field(is_filled=box is None and self._layout == self._owned)
        cells, boxes = self._owned, self._boxes
        if isinstance(out, Field):
            self._check_field(out)
            view, out.time, cells, boxes = out._view, t, out._owned, out._boxes
        else:
            view = View(out, device, "out").require("out", self._shape, writable=True)
        if box is not None:
            cells = as_box(box, self._grid.ndim, "box")
            boxes = boxes[0], c_box(cells)
        given = None if values is None else self._values_view(values, cells)
        run.out, run.values = view.pointer, given.pointer if given else NULL
        run.layout, run.range = boxes
        is_long = self._piece_cells < math.prod(view.shape[:-1])
        if is_long and is_inside(cells, read_box(run.layout)):
            self._run_in_pieces(plan, cells)
        else:
            device._call(lib.sateen_projection_run, plan.pointer, run)
        if wait and device.is_gpu:
            device._call(lib.sateen_synchronize, device._context)
        return out

    def _new_field(self, is_filled: bool) -> Field:
        if self._pattern is None:
            self._pattern = Field._pattern(
                self._grid,
                self._basis,
                components=self._components,
                layout=self._layout,
                owned=self._owned,
                device=self.device,
                comm=self.comm,
            )
        return self._pattern._like(self.device, zeroed=not is_filled)

    def _check_field(self, out: Field) -> None:
        out._on(self.device, "out", writable=True)
        found = (out._grid, out._basis, out._components)
        wanted = (self._grid, self._basis, self._components)
        if found != wanted:
            raise ValueError(f"out has the grid, basis and components {found}, not {wanted}")

    def _values_view(self, values: Any, cells: Box) -> View:
        view = input_view(values, self.device, "values")
        counts = [len(self._reference_points(j)) for j in range(self._grid.ndim)]
        shape = (*map(len, cells), *counts)
        is_scalar = self._components == 1 and view.shape == shape
        return view if is_scalar else view.require("values", (*shape, self._components))

    def _run_in_pieces(self, plan: Handle, cells: Box) -> None:
        size = math.prod(map(len, cells))
        direction = next((j for j, side in enumerate(cells) if len(side) > 1), None)
        if size > self._piece_cells and direction is not None:
            side = cells[direction]
            for half in side[: len(side) // 2], side[len(side) // 2 :]:
                self._run_in_pieces(plan, (*cells[:direction], half, *cells[direction + 1 :]))
            return
        piece = c_box(cells)
        self._run.range = piece
        start = time.perf_counter()
        self.device._call(lib.sateen_projection_run, plan.pointer, self._run)
        self._piece_cells = max(1, size * _PIECE_SECONDS / (time.perf_counter() - start))

    def __repr__(self) -> str:
        where = (
            "on the host" if any(f.is_on_host for f in self._functions.values()) else "as a graph"
        )
        return f"<Projection to {self._shape} on {self.device.name}, with the function {where}>"


def project(
    function: FunctionLike,
    grid: Any,
    basis: Basis | None = None,
    *,
    t: float = 0.0,
    out: Any = None,
    **options: Any,
) -> Any:
    """Projects a function onto `basis` on `grid`, giving a Field, or onto a SplineSpace.

    `function` is a formula, a list of them, f(t, x) or a Field. A Python function is traced at each
    call. The options are those of Projection or of SplineProjection.
    """
    if basis is None and not isinstance(grid, Grid):
        return SplineProjection(function, grid, t=t, **options)(t, out)
    if out is not None and "device" not in options:
        options["device"] = device_of(out, None, "out", as_communicator(options.get("comm")))
    if function is None:
        raise TypeError("function is None: a Projection takes values instead of a function")
    return Projection(function, grid, basis, t=t, **options)(t, out)  # type: ignore[arg-type]
