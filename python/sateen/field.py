"""DG fields: a grid, a basis and coefficients."""

import functools
import math
import operator
import types
from typing import Any

import numpy as np

from ._library import (
    NULL,
    CData,
    Handle,
    Ints,
    PathLike,
    c_string,
    construct,
    expect,
    ffi,
    lib,
    struct,
)
from .arrays import ArrayHolder, View, allocate, device_of, pointer_to, points_view, read_only_error
from .comm import as_communicator, collective
from .device import Device, DeviceLike, as_device
from .grid import Basis, Box, BoxLike, Grid, as_box, box_slices, c_box, intersect, is_inside
from .plotting import plot
from .tracing.symbols import find_symbol
from .vectors import Vector, VectorSpace

_FIELD = ffi.typeof("sateen_field *")
_FEWEST_VECTOR_VALUES, _MOST_VECTOR_VALUES = 1 << 16, 1 << 30
_NO_ARRAY = object()


def share_of(grid: Grid, comm: Any, cuts: Ints | None, ghosts: Ints) -> tuple[Box, Box]:
    """This rank's cells, and those with their ghosts."""
    owned = comm.split(grid.cells, cuts) if comm else grid.box()
    widths = [-side.start for side in grid.box(ghosts)]
    return owned, tuple(range(s.start - g, s.stop + g) for s, g in zip(owned, widths, strict=True))


class Field(ArrayHolder):
    """The coefficients of an expansion in each cell, as an array (*cells, components * modes).

    `data` is used in place; without it the field is zero. The array also holds `ghosts` cells at
    both ends of each direction, or else the cells of the box `layout`. With `comm` it holds this
    rank's cells, `owned`, which default to an even split with `cuts` ranks along each direction.
    """

    def __init__(
        self,
        grid: Grid,
        basis: Basis,
        data: Any = None,
        *,
        components: int | None = None,
        ghosts: Ints = 0,
        layout: BoxLike | None = None,
        owned: BoxLike | None = None,
        device: DeviceLike | None = None,
        comm: Any = None,
        cuts: Ints | None = None,
        time: float = 0.0,
        frame: int = 0,
    ) -> None:
        expect(grid, Grid, "grid")
        expect(basis, Basis, "basis")
        self._grid, self._basis, self.time, self.frame = grid, basis, time, frame
        self.comm = as_communicator(comm)
        self.device = device_of(data, device, "data", self.comm)
        if layout is None:
            share, self._layout = share_of(grid, self.comm, cuts, ghosts)
        else:
            self._layout = as_box(layout, grid.ndim, "layout")
            share = intersect(self._layout, grid.box())
        self._owned = share if owned is None else as_box(owned, grid.ndim, "owned")
        if not is_inside(self._owned, self._layout):
            raise ValueError(f"the owned cells {self._owned} are not in the layout {self._layout}")
        self._boxes = c_box(self._layout), c_box(self._owned)
        if components is None:
            given = getattr(data, "shape", ())
            components = max(1, given[-1] // basis.size) if given else 1
        self._components = operator.index(components)
        if self._components < 1:
            raise ValueError(f"components must be at least 1, not {components}")
        self._header = struct(
            "sateen_field",
            grid=grid._struct[0],
            basis=basis._struct[0],
            components=self._components,
            layout=self._boxes[0][0],
        )
        construct(lib.sateen_field_bytes, self._header)
        self._shape = (*map(len, self._layout), self._components * basis.size)
        if data is None:
            self._allocate(zeroed=True)
        elif data is not _NO_ARRAY:
            self._wrap(data, View(data, self.device, "data").require("data", self._shape))

    def _allocate(self, zeroed: bool) -> None:
        data = allocate(self._shape, self.device, zeroed=zeroed)
        self._wrap(data, View.of_new(data))

    def _wrap(self, data: Any, view: View) -> None:
        self._data, self._view = data, view
        self._struct = ffi.new(_FIELD, self._header[0])
        self._struct.data = view.pointer

    grid = property(operator.attrgetter("_grid"), doc="The whole grid.")
    basis = property(operator.attrgetter("_basis"), doc="The basis of each component.")
    components = property(operator.attrgetter("_components"), doc="The expansions in a cell.")
    layout = property(operator.attrgetter("_layout"), doc="The cells that `data` holds.")
    owned = property(operator.attrgetter("_owned"), doc="The cells that this rank answers for.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `data`."""
        return self._shape

    def _like(self, device: Device, *, zeroed: bool) -> "Field":
        """The same field over a new array."""
        twin = Field.__new__(Field)
        vars(twin).update(vars(self), device=device)
        twin._allocate(zeroed)
        return twin

    @staticmethod
    def _pattern(grid: Grid, basis: Basis, **options: Any) -> "Field":
        """A field without an array, for _like() alone."""
        return Field(grid, basis, _NO_ARRAY, **options)

    def to(self, device: DeviceLike) -> "Field":
        """A copy on a device."""
        source, target = self.device, as_device(device, self.comm)
        copy = self._like(target, zeroed=False)
        operands = copy._view.pointer, self._view.pointer, math.prod(self._shape) * 8
        if not operands[-1]:
            return copy
        if source is target and not target.is_gpu and self._suits_a_vector():
            self._as_vector().copy(copy._as_vector())
        elif source is target:
            target._call(lib.sateen_copy, target._context, *operands)
        elif not target.is_gpu:
            source._call(lib.sateen_download, source._context, *operands)
        else:
            copy.data[...] = np.asarray(self)
        return copy

    def _on(self, device: Device, name: str, *, writable: bool = False) -> CData:
        """The C struct, for work on a device that must hold the data."""
        if self.device is not device:
            View(self._data, device, name)
        if writable and not self._view.writable:
            raise read_only_error(name)
        return self._struct

    def __call__(self, points: Any) -> Any:
        """The values at an (n, ndim) array of points: (n,), or (n, components) if there are more.

        Host points give a NumPy array. A traced function may call `field(x)` too.
        """
        if (symbol := find_symbol(points)) is not None:
            return symbol.tracer.call(id(self), self._as_function, list(np.ravel(points)))
        view, shape, on_host = points_view(points, self.grid.ndim, self.device)
        device = self.device
        values = allocate(shape + ((self.components,) if self.components > 1 else ()), device)
        count = math.prod(shape)
        arguments = (self._struct, count, view.pointer, pointer_to(values))
        if count:
            device._call(lib.sateen_field_evaluate, device._context, *arguments)
        return np.asarray(values)[()] if on_host else values

    def _as_function(self) -> Any:
        on_host = self.to("cpu") if self.device.is_gpu else self
        outside = lib.SATEEN_OUTSIDE_NAN
        pointer = construct(lib.sateen_function_from_field, NULL, on_host._struct, outside)
        return types.SimpleNamespace(handle=Handle(pointer, lib.sateen_function_destroy), of=self)

    def _as_vector(self, step: int = 1) -> Vector:
        """Each `step`th value of the array, for the threads or the GPU to work on."""
        vector = Vector.__new__(Vector)
        line = _line_space(self.device, math.prod(self._shape) // step)
        vector._wrap(line, None, self._view.every(step))
        return vector

    def _suits_a_vector(self) -> bool:
        return _FEWEST_VECTOR_VALUES <= math.prod(self._shape) <= _MOST_VECTOR_VALUES

    def _averages_of_layout(self) -> np.ndarray:
        modes, factor = self._basis.size, 0.5 ** (self._grid.ndim / 2)
        if not self._suits_a_vector():
            return factor * np.asarray(self)[..., ::modes]
        averages = np.asarray(factor * self._as_vector(modes))
        return averages.reshape(*self._shape[:-1], self._components)

    def cell_averages(self) -> np.ndarray:
        """The mean of each owned cell, on the host: (*cells), or (*cells, components)."""
        averages = self._averages_of_layout()[box_slices(self._owned, self._layout)]
        return averages if self.components > 1 else averages[..., 0]

    @collective()
    def integrate(self, box: BoxLike | None = None) -> Any:
        """The integral of each component over the grid or a box of cells. Collective."""
        cells = self.owned if box is None else as_box(box, self.grid.ndim, "box")
        cells = intersect(cells, self.owned) if self.comm else cells
        integrals = np.zeros(self.components)
        arguments = (self.device._context, self._struct, c_box(cells), pointer_to(integrals))
        if all(cells):
            self.device._call(lib.sateen_field_integrate, *arguments)
        integrals = self.comm._sum(integrals) if self.comm else integrals
        return integrals if self.components > 1 else float(integrals[0])

    @collective()
    def write(self, path: PathLike) -> None:
        """Writes a .gkyl file. An earlier file there survives any failure. Collective."""
        device, stamp = self.device, (c_string(path), self.time, self.frame)
        if self.comm:
            share = (self.comm._pointer, device._context, self._struct, c_box(self.owned))
            device._call(lib.sateen_field_write_shared, *share, *stamp)
        else:
            device._call(lib.sateen_field_write, device._context, self._struct, *stamp)

    def _weak(self, function: CData, operands: dict[str, "Field"], out: "Field | None") -> "Field":
        for name, operand in operands.items():
            expect(operand, Field, name)
        out = self._like(self.device, zeroed=True) if out is None else out
        expect(out, Field, "out")
        structs = [operand._on(self.device, name) for name, operand in operands.items()]
        result = out._on(self.device, "out", writable=True)
        plan = _weak_plan(self.device, self.basis)
        cells = c_box(out.owned[: self.basis.cdim or self.grid.ndim])
        self.device._call(function, plan.pointer, *structs, result, cells)
        self.device.synchronize()
        return out

    def weak_multiply(self, factor: "Field", out: "Field | None" = None) -> "Field":
        """The projection of the product with a configuration field of one component."""
        return self._weak(lib.sateen_weak_multiply, {"factor": factor, "field": self}, out)

    def weak_divide(self, divisor: "Field", out: "Field | None" = None) -> "Field":
        """The configuration field whose weak product with `divisor` is this one."""
        return self._weak(lib.sateen_weak_divide, {"field": self, "divisor": divisor}, out)

    def _edges(self, direction: int) -> np.ndarray:
        return self.grid.edges(direction)

    def plot(self, **options: Any) -> Any:
        """Draws a line or a 2D slice with matplotlib, and returns the axes. See sateen.plot()."""
        return plot(self, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        options = {name: getattr(self, name) for name in ("layout", "owned", "time", "frame")}
        return functools.partial(Field, **options), (self.grid, self.basis, np.asarray(self))

    def __repr__(self) -> str:
        cells = " x ".join(map(str, self.grid.cells))
        parts = f", {self.components} components" if self.components > 1 else ""
        basis = f"{self.basis.name} order {self.basis.order}"
        return f"<Field: {cells} cells, {basis}{parts}, t = {self.time:g}, on {self.device.name}>"


@functools.lru_cache(maxsize=16)
def _line_space(device: Device, count: int) -> VectorSpace:
    return VectorSpace(count, pads=0, device=device)


@functools.lru_cache(maxsize=16)
def _weak_plan(device: Device, basis: Basis) -> Handle:
    pointer = device._construct(lib.sateen_weak_create, device._context, basis._struct)
    return device._own(pointer, lib.sateen_weak_destroy)
