"""Tensor-product B-spline spaces, and their splines."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._library import NULL, CData, Handle, Ints, expect, ffi, lib, per_direction, struct
from .arrays import allocate, host_doubles, pointer_to, points_view
from .comm import as_communicator, collective
from .device import Device, DeviceLike, as_device
from .grid import Grid, c_box, read_box
from .plotting import plot
from .tracing.symbols import find_symbol
from .vectors import Vector, VectorSpace, as_flag


class SplineSpace:
    """Splines of `degree` on the cells of a grid of 1 to 3 directions, numbered as in Psydac.

    Each option takes one value for all directions or one for each. `basis` is "B" (the functions
    sum to 1) or "M" (each has the integral 1). `breakpoints` lists uneven cell edges, or None, for
    each direction. `dirichlet` makes the splines vanish on the (lower, upper) faces of each
    direction. `vectors` is the space of the coefficients.
    """

    @collective("comm")
    def __init__(
        self,
        grid: Grid,
        degree: Ints,
        *,
        periodic: bool | Iterable[bool] = False,
        basis: str | Iterable[str] = "B",
        multiplicity: Ints = 1,
        breakpoints: Sequence[Any] | None = None,
        dirichlet: Any = False,
        pads: Ints | None = None,
        device: DeviceLike = "cpu",
        comm: Any = None,
        cuts: Ints | None = None,
    ) -> None:
        expect(grid, Grid, "grid")
        ndim, ranks = grid.ndim, as_communicator(comm)
        if ndim > lib.SATEEN_SPACE_DIM:
            raise ValueError(f"a spline space has 1 to 3 directions, not {ndim}")
        device = as_device(device, ranks)
        periods = per_direction(periodic, ndim, "periodic", as_flag)
        multiplicities = per_direction(multiplicity, ndim, "multiplicity")
        if min(multiplicities) < 1:
            raise ValueError(f"multiplicity must be at least 1, not {multiplicity}")
        is_word = isinstance(basis, str) and len(basis) > 1
        options = struct(
            "sateen_spline_options",
            grid=grid._struct,
            degree=per_direction(degree, ndim, "degree"),
            periodic=periods,
            basis=per_direction(list(basis) if is_word else basis, ndim, "basis", str),
            multiplicity=multiplicities,
            breakpoints=None if breakpoints is None else _breakpoints(breakpoints, grid),
            dirichlet=_faces(dirichlet, periods),
            pads=None if pads is None else per_direction(pads, ndim, "pads"),
            owned=ranks and c_box(ranks.split(grid.cells, cuts))[0],
            comm=ranks and ranks._handle,
        )
        pointer = device._construct(lib.sateen_spline_space_create, device._context, options)
        handle = device._own(pointer, lib.sateen_spline_space_destroy, ranks and ranks._handle)
        self._adopt(pointer, handle, device, ranks)

    def _adopt(self, pointer: CData, owner: Handle, device: Device, comm: Any) -> None:
        self._pointer, self._owner, self.device, self.comm = pointer, owner, device, comm
        options = lib.sateen_spline_space_describe(pointer)
        self._ndim = ndim = options.grid.ndim
        cells = list(options.grid.cells)[:ndim]
        self.breakpoints = [
            np.array(ffi.unpack(options.breakpoints[j], n + 1)) for j, n in enumerate(cells)
        ]
        lower, upper = ([edges[i] for edges in self.breakpoints] for i in (0, -1))
        self._grid = Grid(lower, upper, cells)
        self.degree, self.periodic = tuple(options.degree)[:ndim], tuple(options.periodic)[:ndim]
        self.basis = "".join("BM"[kind] for kind in list(options.basis)[:ndim])
        self.owned = read_box(options.owned)
        vectors = lib.sateen_spline_space_vectors(pointer)
        self.vectors = VectorSpace._borrow(vectors, owner, device, comm)

    def _sibling(self, pointer: CData, owner: Handle) -> "SplineSpace":
        space = SplineSpace.__new__(SplineSpace)
        space._adopt(pointer, owner, self.device, self.comm)
        return space

    @property
    def grid(self) -> Grid:
        """The bounds and the counts of cells."""
        return self._grid

    def _direction(self, direction: int) -> int:
        if not 0 <= direction < self._ndim:
            raise ValueError(f"direction must be 0 to {self._ndim - 1}, not {direction}")
        return direction

    def derivative_space(self, *directions: int) -> "SplineSpace":
        """The space of the derivatives along these directions: M splines of one degree less."""
        bits = sum({1 << self._direction(direction) for direction in directions})
        pointer = self.device._construct(lib.sateen_spline_space_derive, self._pointer, bits)
        handle = self.device._own(pointer, lib.sateen_spline_space_destroy, self._owner)
        return self._sibling(pointer, handle)

    def _lists(self, function: CData, number: int, *arguments: int) -> list[np.ndarray]:
        count = function(self._pointer, *arguments, *[NULL] * number)
        arrays = [np.empty(count) for _ in range(number)]
        function(self._pointer, *arguments, *map(pointer_to, arrays))
        return arrays

    def knots(self, direction: int) -> np.ndarray:
        """The knot vector along a direction."""
        return self._lists(lib.sateen_spline_space_knots, 1, self._direction(direction))[0]

    def greville(self, direction: int) -> np.ndarray:
        """The Greville point of each function along a direction."""
        return self._lists(lib.sateen_spline_space_greville, 1, self._direction(direction))[0]

    def quadrature(
        self, direction: int, points: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Gauss points and weights of this rank's cells: `points` in each, or degree + 1."""
        if points is not None and not 1 <= points <= lib.SATEEN_MAX_SPLINE_POINTS:
            raise ValueError(f"points must be 1 to {lib.SATEEN_MAX_SPLINE_POINTS}, not {points}")
        arguments = self._direction(direction), points or 0
        places, weights = self._lists(lib.sateen_spline_space_quadrature, 2, *arguments)
        return places, weights

    def basis_values(self, direction: int, x: float, derivative: int = 0) -> tuple[int, np.ndarray]:
        """The first index and the values of the functions that are non-zero at `x`."""
        first, values = ffi.new("int64_t *"), np.empty(lib.SATEEN_MAX_DEGREE + 1)
        arguments = self._direction(direction), x, derivative, first, pointer_to(values)
        self.device._call(lib.sateen_spline_space_basis, self._pointer, *arguments)
        return first[0], values[: self.degree[direction] + 1]

    def __repr__(self) -> str:
        cells = " x ".join(map(str, self.grid.cells))
        return (
            f"<SplineSpace: {cells} cells, {self.basis}, degree {self.degree}, "
            f"periodic {self.periodic}, on {self.device.name}>"
        )


def _breakpoints(lists: Sequence[Any], grid: Grid) -> list[np.ndarray | None]:
    if len(lists) != grid.ndim:
        raise ValueError(f"breakpoints needs an array or None for each of {grid.ndim} directions")
    arrays = [None if edges is None else host_doubles(edges, "breakpoints") for edges in lists]
    for edges, cells in zip(arrays, grid.cells, strict=True):
        if edges is not None and edges.shape != (cells + 1,):
            raise ValueError(f"{cells} cells need {cells + 1} breakpoints, not {edges.shape}")
    return arrays


def _faces(dirichlet: Any, periods: tuple[bool, ...]) -> list[tuple[bool, ...]]:
    if not isinstance(dirichlet, Iterable):
        dirichlet = [as_flag(dirichlet) and not is_periodic for is_periodic in periods]
    faces = [per_direction(pair, 2, "dirichlet", as_flag) for pair in dirichlet]
    if len(faces) != len(periods):
        raise ValueError(f"dirichlet needs an entry for each of {len(periods)} directions")
    return faces


def spline_spaces(spaces: Any, name: str) -> tuple[SplineSpace, ...]:
    """One space or a list of them."""
    listed = tuple(spaces) if isinstance(spaces, (list, tuple)) else (spaces,)
    for space in listed or [None]:
        expect(space, SplineSpace, name)
    return listed


class Spline(Vector):
    """A vector of coefficients that can be evaluated. `data`, a Vector or an array, is shared."""

    components = 1

    def __init__(self, space: SplineSpace, data: Any = None) -> None:
        expect(space, SplineSpace, "space")
        super().__init__(space.vectors, data.data if isinstance(data, Vector) else data)
        self.splines, self.grid, self.owned = space, space.grid, space.owned

    def _evaluate(self, points: Any, is_gradient: bool) -> Any:
        ndim = self.splines._ndim
        view, shape, on_host = points_view(points, ndim, self.device)
        result = allocate((*shape, ndim) if is_gradient else shape, self.device)
        outputs = (NULL, pointer_to(result)) if is_gradient else (pointer_to(result), NULL)
        spline = self.splines._pointer, self._operand("the spline")
        self.device._call(
            lib.sateen_spline_evaluate, *spline, math.prod(shape), view.pointer, *outputs
        )
        return np.asarray(result)[()] if on_host else result

    def _at_coordinates(self, *coordinates: Any) -> Any:
        if self.comm:
            raise ValueError("a function cannot call a spline that is split among ranks")
        return self(np.stack(coordinates, axis=-1))

    @collective()
    def __call__(self, points: Any) -> Any:
        """The values at (n, ndim) points. Host points give a NumPy array. Collective.

        In a traced function, `spline(x)` is a host node.
        """
        if (symbol := find_symbol(points)) is not None:
            return symbol.tracer.call_host(self._at_coordinates, list(np.ravel(points)), 1)
        return self._evaluate(points, is_gradient=False)

    @collective()
    def gradient(self, points: Any) -> Any:
        """The gradients at the points, as (n, ndim). Collective."""
        return self._evaluate(points, is_gradient=True)

    @collective()
    def on_grid(self, *lines: Any, derivative: Ints = 0) -> Any:
        """The values, or a derivative, on the product of a list of coordinates for each direction.

        The result stays on the device. Collective.
        """
        ndim = self.splines._ndim
        arrays = [host_doubles(line, "a line").ravel() for line in lines]
        if len(arrays) != ndim:
            raise TypeError(f"give one line for each of {ndim} directions, not {len(arrays)}")
        pointers = [pointer_to(array) for array in arrays]
        sizes = tuple(array.size for array in arrays)
        orders = per_direction(derivative, ndim, "derivative")
        values = allocate(sizes, self.device)
        spline = self.splines._pointer, self._operand("the spline")
        c_lines = list(zip(sizes, pointers, orders, strict=True))
        self.device._call(lib.sateen_spline_evaluate_grid, *spline, c_lines, pointer_to(values))
        return values

    def _edges(self, direction: int) -> np.ndarray:
        return self.splines.breakpoints[direction]

    def plot(self, **options: Any) -> Any:
        """Draws a line or a 2D slice with matplotlib, and returns the axes. See sateen.plot()."""
        return plot(self, **options)
