"""Spaces of coefficients in Psydac's layout, their vectors, and lists of those."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from ._library import NULL, CData, Handle, Ints, expect, ffi, lib, per_direction, struct
from .arrays import (
    COMPLEX,
    REAL,
    ArrayHolder,
    View,
    allocate,
    host_doubles,
    pointer_to,
    read_only_error,
)
from .comm import as_communicator, collective
from .device import Device, DeviceLike, as_device
from .grid import BoxLike, as_box, box_slices, c_box, read_box

Self = TypeVar("Self", bound="_Algebra")
_ONE_VECTOR = ffi.typeof("sateen_vector *[1]")


def scalar(value: Any) -> tuple[float, float]:
    """A number as a sateen_scalar."""
    if not isinstance(value, (float, int, complex, numbers.Complex)):
        raise TypeError(f"a factor must be a number, not {type(value).__name__}")
    return float(value.real), float(value.imag)


def as_flag(value: Any) -> bool:
    """A truth value, which text is not."""
    if not isinstance(value, (numbers.Integral, np.bool_)):
        raise TypeError(f"{value!r} is neither True nor False")
    return bool(value)


class VectorSpace:
    """`npts` coefficients along each of 1 to 3 directions, with `shifts * pads` ghosts at each end.

    `pads` is the widest reach of a matrix, and `shifts` the coefficients in a cell. `dtype` is
    float or complex. With `comm` each rank has the box `owned`, by default Psydac's share.
    """

    @collective("comm")
    def __init__(
        self,
        npts: Ints,
        pads: Ints,
        *,
        periods: bool | Iterable[bool] | None = None,
        shifts: Ints | None = None,
        dtype: Any = float,
        device: DeviceLike = "cpu",
        comm: Any = None,
        owned: BoxLike | None = None,
    ) -> None:
        ndim = np.size(npts)  # type: ignore[arg-type]
        if not 1 <= ndim <= lib.SATEEN_SPACE_DIM:
            raise ValueError(f"a space has 1 to 3 directions, not {ndim}")
        if np.dtype(dtype) not in (REAL, COMPLEX):
            raise TypeError(f"dtype must be float64 or complex128, not {np.dtype(dtype)}")
        shifts = per_direction(1 if shifts is None else shifts, ndim, "shifts")
        if min(shifts) < 1:
            raise ValueError(f"shifts must be at least 1, not {shifts}")
        ranks = as_communicator(comm)
        device = as_device(device, ranks)
        options = struct(
            "sateen_space_options",
            ndim=ndim,
            type="real" if np.dtype(dtype) == REAL else "complex",
            points=per_direction(npts, ndim, "npts"),
            pads=per_direction(pads, ndim, "pads"),
            shifts=shifts,
            periodic=per_direction(0 if periods is None else periods, ndim, "periods", as_flag),
            owned=None if owned is None else c_box(as_box(owned, ndim, "owned"))[0],
            comm=ranks and ranks._handle,
        )
        pointer = device._construct(lib.sateen_space_create, device._context, options)
        handle = device._own(pointer, lib.sateen_space_destroy, ranks and ranks._handle)
        self._adopt(pointer, handle, device, ranks)

    def _adopt(self, pointer: CData, owner: Handle, device: Device, comm: Any) -> None:
        self._pointer, self._owner, self.device, self.comm = pointer, owner, device, comm
        options = lib.sateen_space_describe(pointer)
        self.ndim: int = options.ndim
        self.npts, self.pads, self.shifts, self.periods = (
            tuple(values)[: self.ndim]
            for values in (options.points, options.pads, options.shifts, options.periodic)
        )
        self._dtype = COMPLEX if options.type == lib.SATEEN_COMPLEX else REAL
        self._owned = read_box(options.owned)
        self._layout = read_box(lib.sateen_space_layout(pointer))
        self._shape = tuple(map(len, self._layout))

    @staticmethod
    def _borrow(pointer: CData, owner: Handle, device: Device, comm: Any) -> "VectorSpace":
        space = VectorSpace.__new__(VectorSpace)
        space._adopt(pointer, owner, device, comm)
        return space

    @property
    def dtype(self) -> np.dtype:
        """The type of the entries."""
        return self._dtype

    @property
    def owned(self) -> tuple[range, ...]:
        """This rank's global indices."""
        return self._owned

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of a vector's array, ghosts included."""
        return self._shape

    @property
    def interior(self) -> tuple[slice, ...]:
        """Where the owned entries lie in that array."""
        return box_slices(self._owned, self._layout)

    @property
    def dimension(self) -> int:
        """The number of coefficients on all ranks."""
        return math.prod(self.npts)

    def zeros(self) -> "Vector":
        """A new vector."""
        return Vector(self)

    def __repr__(self) -> str:
        return (
            f"VectorSpace({self.npts}, {self.pads}, periods={self.periods}, shifts={self.shifts}, "
            f"dtype={self.dtype}, device={self.device.name!r})"
        )


class _Algebra:
    """Arithmetic on anything that has the first four methods below."""

    __array_ufunc__ = None  # So that a NumPy scalar times this comes here.

    def _empty_like(self: Self) -> Self:
        raise NotImplementedError

    def scale(self: Self, alpha: complex) -> Self:
        raise NotImplementedError

    def axpy(self: Self, alpha: complex, x: Any, beta: complex = 1.0) -> Self:
        raise NotImplementedError

    def _plus(self: Self, sign: float, other: Any) -> Self:
        raise NotImplementedError

    def __iadd__(self: Self, other: Any) -> Self:
        return self.axpy(1.0, other)

    def __isub__(self: Self, other: Any) -> Self:
        return self.axpy(-1.0, other)

    def __imul__(self: Self, factor: complex) -> Self:
        return self.scale(factor)

    def __itruediv__(self: Self, divisor: complex) -> Self:
        return self.scale(1 / divisor)

    def __add__(self: Self, other: Any) -> Self:
        return self._plus(1.0, other)

    def __sub__(self: Self, other: Any) -> Self:
        return self._plus(-1.0, other)

    def __mul__(self: Self, factor: complex) -> Self:
        return self._empty_like().axpy(factor, self, 0.0)

    __rmul__ = __mul__

    def __truediv__(self: Self, divisor: complex) -> Self:
        return self * (1 / divisor)

    def __neg__(self: Self) -> Self:
        return self * -1.0


class Vector(_Algebra, ArrayHolder):
    """A vector over `data`, an array of the space's shape with any strides, or over new zeros."""

    def __init__(self, space: VectorSpace, data: Any = None) -> None:
        expect(space, VectorSpace, "space")
        if data is None:
            self._allocate(space, zeroed=True)
        else:
            view = View(data, space.device, "data", space._dtype)
            self._wrap(space, data, view.require("data", space._shape, strided=True))

    def _allocate(self, space: VectorSpace, zeroed: bool) -> None:
        data = allocate(space._shape, space.device, space._dtype, zeroed=zeroed)
        self._wrap(space, data, View.of_new(data))

    def _wrap(self, space: VectorSpace, data: Any, view: View) -> None:
        self.space, self.dtype, self.comm = space, space._dtype, space.comm
        self._data, self._view = data, view
        self.device = device = space.device
        self._list = ffi.new(_ONE_VECTOR)
        strides = view.strides or NULL
        device._call(lib.sateen_vector_wrap, space._pointer, view.pointer, strides, self._list)
        self._pointer = self._list[0]
        self._handle = device._own(self._pointer, lib.sateen_vector_destroy, space._owner, view)

    @property
    def blocks(self) -> tuple["Vector", ...]:
        """This vector alone, so that it can stand for a BlockVector."""
        return (self,)

    def _output(self, name: str) -> CData:
        if not self._view.writable:
            raise read_only_error(name)
        return self._pointer

    def _operand(self, name: str) -> CData:
        """A product refreshes the ghosts that other ranks own."""
        return self._output(name) if self.comm else self._pointer

    def toarray(self) -> np.ndarray:
        """A flat copy of the owned entries, on the host."""
        host = np.empty(math.prod(map(len, self.space._owned)), self.dtype)
        self.device._call(lib.sateen_vector_download, self._pointer, pointer_to(host))
        return host

    def assign(self, values: Any) -> "Vector":
        """Sets the owned entries from a host array without ghosts, flat or not. Returns self."""
        host, shape = host_doubles(values, "values", self.dtype), tuple(map(len, self.space._owned))
        if host.shape not in (shape, (math.prod(shape),)):
            raise ValueError(f"values has the shape {host.shape}, but must have {shape}")
        self.device._call(lib.sateen_vector_upload, self._output("the vector"), pointer_to(host))
        return self

    @collective()
    def update_ghosts(self) -> None:
        """Gives each ghost its owner's value, or zero beyond an open end. Collective."""
        self.device._call(lib.sateen_vector_update_ghosts, self._output("the vector"))

    @collective()
    def assemble(self) -> None:
        """Adds the upper ghosts to their owners, and zeroes all ghosts. Collective."""
        self.device._call(lib.sateen_vector_assemble, self._output("the vector"))

    def _empty_like(self: Any) -> Any:
        """Of the same class, with an uninitialised array."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._allocate(self.space, zeroed=False)
        return twin

    def _write_to(self, function: CData, out: "Vector | None") -> Any:
        out = self._empty_like() if out is None else out
        expect(out, Vector, "out")
        self.device._call(function, self._pointer, out._output("out"))
        return out

    def copy(self, out: "Vector | None" = None) -> Any:
        """A copy, ghosts included."""
        return self._write_to(lib.sateen_vector_copy, out)

    def conjugate(self, out: "Vector | None" = None) -> Any:
        """The complex conjugate."""
        return self._write_to(lib.sateen_vector_conjugate, out)

    def scale(self, alpha: complex) -> Any:
        """self *= alpha. Returns self."""
        self.device._call(lib.sateen_vector_scale, scalar(alpha), self._output("the vector"))
        return self

    def axpy(self, alpha: complex, x: "Vector", beta: complex = 1.0) -> Any:
        """self = alpha x + beta self. Returns self."""
        expect(x, Vector, "x")
        target = self._output("the vector")
        self.device._call(lib.sateen_vector_axpby, scalar(alpha), x._pointer, scalar(beta), target)
        return self

    def _plus(self, sign: float, other: "Vector") -> Any:
        expect(other, Vector, "the other vector")
        out = self._empty_like()
        terms = (sign, 0.0), other._pointer, (1.0, 0.0), self._pointer
        self.device._call(lib.sateen_vector_sum, *terms, out._pointer)
        return out

    @collective()
    def inner(self, other: "Vector") -> Any:
        """The sum of conj(self) other over the owned entries of all ranks. Collective."""
        expect(other, Vector, "other")
        out = ffi.new("sateen_scalar *")
        self.device._call(lib.sateen_vector_inner, self._pointer, other._pointer, out)
        return out.re if self.dtype is REAL else complex(out.re, out.im)

    @collective()
    def norm(self) -> float:
        """The 2-norm. Collective."""
        return self.device._construct(lib.sateen_vector_norm, self._pointer)

    def __copy__(self) -> "Vector":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Vector":
        return self.copy()

    def __repr__(self) -> str:
        points = " x ".join(map(str, self.space.npts))
        return f"<{type(self).__name__}: {points} {self.dtype} on {self.device.name}>"


class BlockVector(_Algebra):
    """A list of vectors, each with its own space and array. Nested lists are flattened."""

    def __init__(self, blocks: Iterable["Vector | BlockVector"]) -> None:
        self._blocks = tuple(
            part for block in blocks for part in as_blocks(block, "a block").blocks
        )
        if not self._blocks:
            raise ValueError("a block vector needs at least one block")
        self._list = ffi.new("sateen_vector *[]", [block._pointer for block in self._blocks])
        self.comm = self._blocks[0].comm

    @property
    def blocks(self) -> tuple[Vector, ...]:
        """The vectors."""
        return self._blocks

    @property
    def space(self) -> tuple[VectorSpace, ...]:
        """The blocks' spaces."""
        return tuple(block.space for block in self._blocks)

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, index: int) -> Vector:
        return self._blocks[index]

    def __iter__(self) -> Iterator[Vector]:
        return iter(self._blocks)

    def _empty_like(self) -> "BlockVector":
        return BlockVector(block._empty_like() for block in self._blocks)

    def _pairs(self, other: Any) -> Iterator[tuple[Vector, Vector]]:
        others = as_blocks(other, "the other vector").blocks
        if len(others) != len(self):
            raise ValueError(f"the vectors have {len(self)} and {len(others)} blocks")
        return zip(self._blocks, others, strict=True)

    def toarray(self) -> np.ndarray:
        """The owned entries of all blocks in a row, on the host."""
        return np.concatenate([block.toarray() for block in self._blocks])

    def assign(self, values: Any) -> "BlockVector":
        """Sets the owned entries from a flat host array. Returns self."""
        ends = np.cumsum([math.prod(map(len, block.space._owned)) for block in self._blocks])
        if np.shape(values) != (ends[-1],):
            raise ValueError(
                f"values has the shape {np.shape(values)}, but must have ({ends[-1]},)"
            )
        for block, part in zip(self._blocks, np.split(np.asarray(values), ends[:-1]), strict=True):
            block.assign(part)
        return self

    def copy(self, out: "BlockVector | None" = None) -> Any:
        """A copy, ghosts included."""
        out = self._empty_like() if out is None else out
        for block, target in self._pairs(out):
            block.copy(target)
        return out

    def scale(self, alpha: complex) -> Any:
        """self *= alpha. Returns self."""
        for block in self._blocks:
            block.scale(alpha)
        return self

    def axpy(self, alpha: complex, x: "BlockVector", beta: complex = 1.0) -> Any:
        """self = alpha x + beta self. Returns self."""
        for block, other in self._pairs(x):
            block.axpy(alpha, other, beta)
        return self

    def _plus(self, sign: float, other: "BlockVector") -> Any:
        return BlockVector(block._plus(sign, partner) for block, partner in self._pairs(other))

    @collective()
    def inner(self, other: "BlockVector") -> Any:
        """The sum of the blocks' inner products. Collective."""
        pairs = self._pairs(other)
        return sum(block.inner(partner) for block, partner in pairs)

    @collective()
    def norm(self) -> float:
        """The 2-norm. Collective."""
        return math.hypot(*(block.norm() for block in self._blocks))

    def __repr__(self) -> str:
        return f"BlockVector({list(self._blocks)})"


AnyVector = Vector | BlockVector
Spaces = VectorSpace | Sequence[VectorSpace]


def as_blocks(vector: Any, name: str) -> AnyVector:
    """A vector, or a list of them as a BlockVector."""
    if isinstance(vector, (Vector, BlockVector)):
        return vector
    if (
        isinstance(vector, (list, tuple))
        and vector
        and isinstance(vector[0], (Vector, BlockVector))
    ):
        return BlockVector(vector)
    raise TypeError(f"{name} must be a sateen.Vector or BlockVector, not {type(vector).__name__}")


def c_blocks(vector: AnyVector, name: str, *, is_output: bool) -> tuple[int, CData]:
    """A vector as sateen_blocks."""
    blocks = vector.blocks
    for block in blocks:
        (block._output if is_output else block._operand)(name)
    return len(blocks), vector._list


def as_spaces(spaces: Any, name: str) -> tuple[VectorSpace, ...]:
    """One space or a list of them. A SplineSpace stands for that of its coefficients."""
    listed = spaces if isinstance(spaces, (list, tuple)) else [spaces]
    result: Any = tuple([getattr(space, "vectors", space) for space in listed])
    for space in result or [None]:
        expect(space, VectorSpace, name)
    return result


def zeros(spaces: Spaces) -> Any:
    """A new Vector of one space, or a BlockVector of several."""
    listed = as_spaces(spaces, "spaces")
    return Vector(listed[0]) if len(listed) == 1 else BlockVector(map(Vector, listed))
