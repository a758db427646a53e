"""Banded tensor-product matrices in Psydac's layout."""

import math
import numbers
from typing import Any

import numpy as np

from ._library import CData, Handle, Ints, expect, ffi, lib, per_direction, struct
from .arrays import ArrayHolder, View, allocate, host_doubles, pointer_to, read_only_error
from .comm import collective
from .operators import Operator, attach, make
from .vectors import Vector, VectorSpace, as_spaces, scalar

_ONE, _ZERO = (1.0, 0.0), (0.0, 0.0)


class StencilMatrix(Operator, ArrayHolder):
    """A matrix from `domain` to `codomain` over `data`, which is read afresh at each call.

    The array has the shape of a codomain vector and then one axis of diagonals for each direction.
    `pads` is the matrix's reach, by default the spaces'. Without `data` the matrix is zero.
    """

    @collective("domain")
    def __init__(
        self,
        domain: VectorSpace,
        codomain: VectorSpace | None = None,
        pads: Ints | None = None,
        data: Any = None,
    ) -> None:
        (source,) = as_spaces(domain, "domain")
        (target,) = as_spaces(source if codomain is None else codomain, "codomain")
        super().__init__((source,), (target,))
        self._create(pads, data, zeroed=True)

    @staticmethod
    def _empty(domain: VectorSpace, codomain: VectorSpace, pads: Ints) -> "StencilMatrix":
        """Over an uninitialised array."""
        matrix = StencilMatrix.__new__(StencilMatrix)
        Operator.__init__(matrix, (domain,), (codomain,))
        matrix._create(pads, None, zeroed=False)
        return matrix

    def _create(self, pads: Ints | None, data: Any, zeroed: bool) -> None:
        (source,), (target,) = self._domain, self._codomain
        self.pads = source.pads if pads is None else per_direction(pads, source.ndim, "pads")
        if source.ndim != target.ndim:
            raise ValueError(f"the spaces have {source.ndim} and {target.ndim} directions")
        if not all(0 <= q <= p for q, p in zip(self.pads, source.pads, strict=True)):
            raise ValueError(f"pads must lie between 0 and the spaces' {source.pads}, not {pads}")
        count = lib.sateen_stencil_diagonal_count
        diagonals = tuple(map(count, self.pads, source.shifts, target.shifts))
        device, shape = self.device, target.shape + diagonals
        self._data = allocate(shape, device, self.dtype, zeroed=zeroed) if data is None else data
        view = View(self._data, device, "data", self.dtype)
        self._view = view.require("data", shape, strided=True)
        options = struct(
            "sateen_stencil_options", diagonals=diagonals, data=view.pointer, strides=view.strides
        )
        self._pointer = device._construct(
            lib.sateen_stencil_create, source._pointer, target._pointer, options
        )
        needs = source._owner, target._owner, view
        self._handle = device._own(self._pointer, lib.sateen_stencil_destroy, *needs)

    @property
    def _operator(self) -> Handle:
        constructor = lib.sateen_operator_stencil
        return self._made or attach(self, constructor, self._operand(), needs=[self._handle])

    def _output(self, name: str = "the matrix") -> CData:
        if not self._view.writable:
            raise read_only_error(name)
        return self._pointer

    def _operand(self) -> CData:
        """A transpose refreshes the ghost rows that other ranks own."""
        return self._output() if self.comm else self._pointer

    def _apply(self, flags: int, x: Any, out: Any) -> Any:
        expect(x, Vector, "x")
        if out is None:
            out = Vector((self._domain if flags & lib.SATEEN_TRANSPOSE else self._codomain)[0])
        expect(out, Vector, "out")
        matrix = self._operand() if flags else self._pointer
        source, target = x._operand("x"), out._output("out")
        if flags:
            self.device._call(lib.sateen_stencil_apply, matrix, flags, _ONE, source, _ZERO, target)
        else:
            self.device._call(lib.sateen_stencil_dot, matrix, source, target)
        return out

    @collective()
    def transpose(self, conjugate: bool = False, out: "StencilMatrix | None" = None) -> Any:
        """The transpose or the adjoint, as a matrix of its own. Collective."""
        if out is None:
            out = StencilMatrix(self.codomain, self.domain, self.pads)
        expect(out, StencilMatrix, "out")
        flags = lib.SATEEN_CONJUGATE if conjugate else 0
        self.device._call(lib.sateen_stencil_transpose, self._operand(), flags, out._output("out"))
        return out

    @property
    def T(self) -> "StencilMatrix":
        """The transpose, as a matrix of its own."""
        return self.transpose()

    @property
    def H(self) -> "StencilMatrix":
        """The conjugate transpose, as a matrix of its own."""
        return self.transpose(conjugate=True)

    @collective()
    def update_ghosts(self) -> None:
        """Gives each ghost row its owner's entries. Collective."""
        self.device._call(lib.sateen_stencil_update_ghosts, self._output())

    @collective()
    def assemble(self) -> None:
        """Adds the upper ghost rows to their owners, and zeroes all ghost rows. Collective."""
        self.device._call(lib.sateen_stencil_assemble, self._output())

    def copy(self) -> "StencilMatrix":
        """A copy in a new array."""
        return self._multiple(1.0, self.pads)

    @collective()
    def _multiple(self, factor: complex, pads: Ints) -> "StencilMatrix":
        return StencilMatrix._empty(self.domain, self.codomain, pads).axpy(factor, self, 0.0)

    def axpy(self, alpha: complex, other: "StencilMatrix", beta: complex = 1.0) -> "StencilMatrix":
        """self = alpha other + beta self, where `other` reaches no further. Returns self."""
        expect(other, StencilMatrix, "other")
        operands = scalar(alpha), other._pointer, scalar(beta), self._output()
        self.device._call(lib.sateen_stencil_axpby, *operands)
        return self

    @collective()
    def _plus(self, sign: int, other: "StencilMatrix") -> "StencilMatrix":
        pads = tuple(map(max, self.pads, other.pads))
        if pads != self.pads:
            return self._multiple(1.0, pads).axpy(sign, other)
        out = StencilMatrix._empty(self.domain, self.codomain, pads)
        terms = scalar(sign), other._pointer, _ONE, self._pointer
        self.device._call(lib.sateen_stencil_sum, *terms, out._pointer)
        return out

    def __add__(self, other: Any) -> Any:
        return self._plus(1, other) if isinstance(other, StencilMatrix) else super().__add__(other)

    def __sub__(self, other: Any) -> Any:
        return self._plus(-1, other) if isinstance(other, StencilMatrix) else super().__sub__(other)

    def __mul__(self, factor: Any) -> Any:
        if not isinstance(factor, numbers.Complex):
            return NotImplemented
        return self._multiple(complex(factor), self.pads)

    def __iadd__(self, other: Any) -> Any:
        return self.axpy(1, other) if isinstance(other, StencilMatrix) else NotImplemented

    def __isub__(self, other: Any) -> Any:
        return self.axpy(-1, other) if isinstance(other, StencilMatrix) else NotImplemented

    def __imul__(self, factor: Any) -> Any:
        self.device._call(lib.sateen_stencil_scale, scalar(factor), self._output())
        return self

    def diagonal(self) -> Vector:
        """The diagonal of the dense matrix, as a vector."""
        out, flags = Vector(self.codomain), lib.SATEEN_DIAGONAL_WRAPPED
        self.device._call(lib.sateen_stencil_diagonal, self._pointer, flags, out._pointer)
        return out

    def _write_entries(self, function: CData, rows: Any, columns: Any, values: Any) -> None:
        entries = host_doubles(values, "values", self.dtype).ravel()
        shape = (entries.size, self.domain.ndim)
        indices = []
        for name, given in (("rows", np.asarray(rows)), ("columns", np.asarray(columns))):
            if given.dtype.kind not in "iu" or given.size != math.prod(shape) or given.ndim > 2:
                raise ValueError(f"{name} must be integers of the shape {shape}")
            if given.ndim == 2 and given.shape != shape:
                raise ValueError(f"{name} has the shape {given.shape}, but must have {shape}")
            indices.append(ffi.from_buffer("int64_t[]", np.ascontiguousarray(given, np.int64)))
        self.device._call(function, self._output(), entries.size, *indices, pointer_to(entries))

    def set(self, rows: Any, columns: Any, values: Any) -> None:
        """Sets entries. `rows` and `columns` hold global indices, as (entries, ndim)."""
        self._write_entries(lib.sateen_stencil_set, rows, columns, values)

    def add(self, rows: Any, columns: Any, values: Any) -> None:
        """Adds to entries. Upper ghost rows are allowed too, for assemble()."""
        self._write_entries(lib.sateen_stencil_add, rows, columns, values)

    def tosparse(self) -> Any:
        """The owned rows by all columns, as a scipy.sparse.csr_array."""
        import scipy.sparse

        csr = ffi.new("sateen_csr *")
        self.device._call(lib.sateen_stencil_to_csr, self._pointer, csr)

        def copy(pointer: CData, count: int, dtype: Any) -> np.ndarray:
            return np.frombuffer(ffi.buffer(pointer, count * dtype.itemsize), dtype).copy()

        try:
            starts = copy(csr.row_starts, csr.rows + 1, np.dtype(np.int64))
            columns = copy(csr.column_indices, int(starts[-1]), np.dtype(np.int64))
            values = copy(csr.values, int(starts[-1]), self.dtype)
            return scipy.sparse.csr_array((values, columns, starts), (csr.rows, csr.columns))
        finally:
            lib.sateen_csr_release(csr)

    @collective()
    def pack(
        self,
        *,
        tolerance: float | None = None,
        transposable: bool = True,
        kronecker_only: bool = False,
    ) -> Operator:
        """A snapshot in the fastest form that fits: Kronecker factors, symmetric, or diagonals.

        An entry may move by `tolerance` (1e-13) times the largest of its row. The result's `kind`
        names the form. `kronecker_only` refuses the forms that copy the matrix. A snapshot does not
        follow later changes. Collective.
        """
        options = struct(
            "sateen_pack_options",
            tolerance=tolerance,
            without_transpose=not transposable,
            kronecker_only=bool(kronecker_only),
        )
        return make(
            self._domain, self._codomain, lib.sateen_operator_pack, self._operand(), options
        )

    def __repr__(self) -> str:
        rows, columns = self.shape
        size = f"{rows} x {columns} {self.dtype}"
        return f"<StencilMatrix: {size}, pads {self.pads}, on {self.device.name}>"
