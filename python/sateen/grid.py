"""Grids, boxes of their cells, and modal bases."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ._library import CData, Ints, c_string, check, construct, ffi, lib, per_direction, struct, text

Box = tuple[range, ...]
BoxLike = Sequence[range | tuple[int, int]]


def as_box(box: BoxLike, ndim: int, name: str) -> Box:
    """Global indices as one range for each direction, from ranges or (begin, end) pairs."""
    sides = tuple(side if isinstance(side, range) else range(*side) for side in box)
    if len(sides) != ndim or any(side.step != 1 or side.stop < side.start for side in sides):
        raise ValueError(f"{name} must be {ndim} rising ranges with the step 1, not {box!r}")
    return sides


@functools.lru_cache(maxsize=256)
def _box_struct(begin: tuple[int, ...], end: tuple[int, ...]) -> CData:
    return struct("sateen_box", ndim=len(begin), begin=begin, end=end)


def c_box(box: Box) -> CData:
    """A pointer to the box as a sateen_box, which must not be changed."""
    return _box_struct(tuple([side.start for side in box]), tuple([side.stop for side in box]))


def read_box(box: CData) -> Box:
    """The ranges of a sateen_box."""
    return tuple(range(box.begin[j], box.end[j]) for j in range(box.ndim))


def intersect(first: Box, second: Box) -> Box:
    """The indices that are in both boxes."""
    starts = [max(a.start, b.start) for a, b in zip(first, second, strict=True)]
    return tuple(
        range(start, max(start, min(a.stop, b.stop)))
        for start, a, b in zip(starts, first, second, strict=True)
    )


def is_inside(box: Box, outer: Box) -> bool:
    """Whether all indices of a box are in another."""
    return intersect(box, outer) == box


def box_slices(box: Box, layout: Box) -> tuple[slice, ...]:
    """Where a box lies in an array over `layout`."""
    return tuple(
        slice(side.start - outer.start, side.stop - outer.start)
        for side, outer in zip(box, layout, strict=True)
    )


@functools.lru_cache(maxsize=256)
def _shared(kind: type, *arguments: Any) -> Any:
    """Checking a grid or a basis takes longer than reading a small file."""
    return kind(*arguments)


@dataclasses.dataclass(frozen=True, init=False)
class Grid:
    """`cells[j]` equal cells between `lower[j]` and `upper[j]`, in 1 to 6 directions."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    cells: tuple[int, ...]

    def __init__(
        self, lower: float | Iterable[float], upper: float | Iterable[float], cells: Ints
    ) -> None:
        ndim = np.size(cells)  # type: ignore[arg-type]
        if not 1 <= ndim <= lib.SATEEN_MAX_DIM:
            raise ValueError(f"a grid has 1 to {lib.SATEEN_MAX_DIM} directions, not {ndim}")
        vars(self).update(
            lower=per_direction(lower, ndim, "lower", float),
            upper=per_direction(upper, ndim, "upper", float),
            cells=per_direction(cells, ndim, "cells"),
        )
        check(lib.sateen_grid_check(self._struct))

    @property
    def ndim(self) -> int:
        """The number of directions."""
        return len(self.cells)

    def box(self, ghosts: Ints = 0) -> Box:
        """All cells, and so many ghost cells at both ends of each direction."""
        widths = per_direction(ghosts, self.ndim, "ghosts")
        if min(widths) < 0:
            raise ValueError(f"ghosts cannot be negative: {ghosts}")
        return tuple(range(-g, n + g) for n, g in zip(self.cells, widths, strict=True))

    def edges(self, direction: int) -> np.ndarray:
        """The coordinates of the faces along one direction."""
        return np.linspace(self.lower[direction], self.upper[direction], self.cells[direction] + 1)

    def centers(self, direction: int) -> np.ndarray:
        """The coordinates of the cells' centres along one direction."""
        edges = self.edges(direction)
        return (edges[:-1] + edges[1:]) / 2

    @functools.cached_property
    def _struct(self) -> CData:
        return struct(
            "sateen_grid", ndim=self.ndim, lower=self.lower, upper=self.upper, cells=self.cells
        )

    @staticmethod
    def _read(grid: CData) -> "Grid":
        n = grid.ndim
        return _shared(Grid, tuple(grid.lower)[:n], tuple(grid.upper)[:n], tuple(grid.cells)[:n])

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, dataclasses.astuple(self)


@dataclasses.dataclass(frozen=True)
class Basis:
    """An orthonormal modal basis in Gkeyll's mode order.

    `name` is "serendipity", "tensor", "hybrid" or "gkhybrid". The hybrids need `cdim`, the number
    of configuration directions.
    """

    name: str
    ndim: int
    order: int
    cdim: int = 0

    def __post_init__(self) -> None:
        check(lib.sateen_basis_check(self._struct))
        vars(self).update(name=text(lib.sateen_basis_type_name(self._struct.type)))
        vars(self).update(cdim=self._struct.cdim)

    @functools.cached_property
    def size(self) -> int:
        """The number of modes."""
        return lib.sateen_basis_size(self._struct)

    @property
    def degrees(self) -> np.ndarray:
        """The degree of each mode in each direction, as (size, ndim)."""
        degrees = np.empty((self.size, lib.SATEEN_MAX_DIM), np.uint8)
        lib.sateen_basis_modes(self._struct, ffi.cast("void *", ffi.from_buffer(degrees)))
        return degrees[:, : self.ndim].astype(int)

    @property
    def configuration(self) -> "Basis":
        """The basis that a phase basis has in its first `cdim` directions."""
        return Basis._read(lib.sateen_basis_configuration(self._struct))

    @functools.cached_property
    def _struct(self) -> CData:
        basis = struct("sateen_basis", ndim=self.ndim, order=self.order, cdim=self.cdim)
        basis.type = construct(lib.sateen_basis_type_from_name, c_string(self.name))
        return basis

    @staticmethod
    def _read(basis: CData) -> "Basis":
        name = text(lib.sateen_basis_type_name(basis.type))
        return _shared(Basis, name, basis.ndim, basis.order, basis.cdim)

    def __reduce__(self) -> tuple[Any, ...]:
        return Basis, dataclasses.astuple(self)
