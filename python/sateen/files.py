"""Reading Gkeyll's .gkyl files."""

from typing import Any, cast

import numpy as np

from ._library import NULL, Handle, Ints, PathLike, c_string, check, construct, ffi, lib, text
from .arrays import allocate, pointer_to
from .device import DeviceLike, as_device
from .errors import FileError
from .field import Field
from .grid import Basis, BoxLike, Grid, c_box

_KINDS = ("field", "series", "index")


class File:
    """The header and metadata of a .gkyl file. Its values are read on request.

    `kind` is "field", "series" (samples in time) or "index". `basis` is None if the file does not
    state one, and `components` then counts the plain values in a cell.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._handle: Handle | None = Handle(
            construct(lib.sateen_file_open, c_string(path)), lib.sateen_file_close
        )
        info = lib.sateen_file_describe(self._handle.pointer)
        header = info.header
        self.kind: str = _KINDS[info.kind]
        self._grid = Grid._read(header.grid) if self.kind == "field" else None
        self.basis = Basis._read(header.basis) if header.basis.ndim else None
        self.components: int = header.components or 1
        self.time: float = header.time
        self.frame: int = header.frame
        self.metadata: dict[str, float | str | None] = {
            text(entry.key): (entry.number, text(entry.text), None)[entry.kind]
            for entry in (info.metadata[i] for i in range(info.metadata_count))
        }

    @property
    def grid(self) -> Grid | None:
        """The grid of a field."""
        return self._grid

    def _open_as(self, kind: str) -> Handle:
        if self._handle is None:
            raise ValueError(f"{self.path!r} is closed")
        if self.kind != kind:
            raise FileError(f"{self.path!r} holds a {self.kind}, not a {kind}")
        return self._handle

    def _cell_values(self) -> int:
        header = lib.sateen_file_describe(self._open_as("field").pointer).header
        modes = lib.sateen_basis_size(ffi.addressof(header, "basis")) if header.basis.ndim else 1
        return (header.components or 1) * modes

    def _own_grid(self) -> Grid:
        self._open_as("field")
        return cast(Grid, self._grid)

    def field(
        self,
        basis: Basis | None = None,
        *,
        box: BoxLike | None = None,
        ghosts: Ints = 0,
        device: DeviceLike = "cpu",
        comm: Any = None,
        cuts: Ints | None = None,
    ) -> Field:
        """The field, or a box of its cells, or this rank's. `basis` is for a file without one."""
        handle, values = self._open_as("field"), self._cell_values()
        if basis and self.basis and basis != self.basis:
            raise ValueError(f"{self.path!r} has {self.basis}, not {basis}")
        basis = basis or self.basis
        if basis is None:
            raise FileError(f"{self.path!r} states no basis: pass one, or use File.values()")
        if values % basis.size:
            raise ValueError(f"a cell's {values} values are no multiple of {basis.size} modes")
        pattern = Field._pattern(
            self._own_grid(),
            basis,
            components=values // basis.size,
            layout=box,
            ghosts=ghosts,
            device=device,
            comm=comm,
            cuts=cuts,
            time=self.time,
            frame=self.frame,
        )
        field = pattern._like(pattern.device, zeroed=pattern.layout != pattern.owned)
        cells = c_box(field.layout), c_box(field.owned if box is None else field.layout)
        target = (field.device._context, field._view.pointer)
        if all(field.owned) or box is not None:
            field.device._call(lib.sateen_file_read, handle.pointer, *target, *cells)
        return field

    def values(self) -> np.ndarray:
        """The plain numbers of a field, as (*cells, values in a cell)."""
        handle, cpu = self._open_as("field"), as_device("cpu")
        values = allocate((*self._own_grid().cells, self._cell_values()), cpu)
        cpu._call(lib.sateen_file_read, handle.pointer, NULL, pointer_to(values), NULL, NULL)
        return values

    def series(self) -> tuple[np.ndarray, np.ndarray]:
        """The times of a series, and its values as (samples, components)."""
        handle = self._open_as("series")
        info = lib.sateen_file_describe(handle.pointer)
        arrays = np.empty(info.samples), np.empty((info.samples, info.header.components or 1))
        if info.samples:
            pointers = map(pointer_to, arrays)
            check(lib.sateen_file_read_series(handle.pointer, 0, info.samples, *pointers))
        return arrays

    def close(self) -> None:
        """Closes the file. What was read from it stays."""
        self._handle = None

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<File {self.path!r}: {self.kind}, {self.grid}, {self.basis}>"


def read(path: PathLike, basis: Basis | None = None, **options: Any) -> Field:
    """The field in a .gkyl file. The options are those of File.field()."""
    with File(path) as file:
        return file.field(basis, **options)
