"""Linear operators, and their sums, products and inverses. Nothing is multiplied out."""

import itertools
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._library import NULL, CData, Handle, callback, expect, ffi, lib, struct, text
from .arrays import host_doubles
from .comm import collective
from .export import probe_sparse
from .vectors import (
    AnyVector,
    Spaces,
    VectorSpace,
    as_blocks,
    as_spaces,
    c_blocks,
    scalar,
    zeros,
)

ADJOINT = lib.SATEEN_TRANSPOSE | lib.SATEEN_CONJUGATE
SpaceList = tuple[VectorSpace, ...]


class Operator:
    """A linear map between vectors or block vectors. `@`, `+`, `-`, `*`, `.T` and `.H` make more.

    It also works as a SciPy LinearOperator, on flat host arrays without ghosts.
    """

    __array_ufunc__ = None
    _callbacks: tuple[CData, ...] = ()
    _made: Handle | None = None

    def __init__(self, domain: SpaceList, codomain: SpaceList) -> None:
        self._domain, self._codomain = domain, codomain
        self.device, self.dtype, self.comm = domain[0].device, domain[0].dtype, domain[0].comm
        self._solvers: dict[Any, Any] = {}

    @property
    def _operator(self) -> Handle:
        if self._made is None:
            raise TypeError("an Operator comes from a matrix or from a function such as identity()")
        return self._made

    @property
    def domain(self) -> Any:
        """The space of its inputs, or a tuple of the blocks' spaces."""
        return self._domain if len(self._domain) > 1 else self._domain[0]

    @property
    def codomain(self) -> Any:
        """The same for its results."""
        return self._codomain if len(self._codomain) > 1 else self._codomain[0]

    @property
    def shape(self) -> tuple[int, int]:
        """The global numbers of rows and columns."""
        return sum(s.dimension for s in self._codomain), sum(s.dimension for s in self._domain)

    @property
    def kind(self) -> str:
        """Its storage and structure, such as "packed symmetric" or "Kronecker (0)(1)(2)"."""
        return text(lib.sateen_operator_describe(self._operator.pointer).kind)

    @collective()
    def dot(self, x: Any, out: Any = None, *, transpose: bool = False) -> Any:
        """The product with a vector, into `out` if given, or with a flat host array. Collective."""
        flags = lib.SATEEN_TRANSPOSE if transpose else 0
        if out is None and isinstance(x, np.ndarray):
            return self._on_host(flags, x)
        return self._apply(flags, x, out)

    def _apply(self, flags: int, x: Any, out: Any) -> Any:
        if out is None:
            out = zeros(self._domain if flags & lib.SATEEN_TRANSPOSE else self._codomain)
        source, target = as_blocks(x, "x"), as_blocks(out, "out")
        blocks = c_blocks(source, "x", is_output=False), c_blocks(target, "out", is_output=True)
        self.device._call(lib.sateen_operator_apply, self._operator.pointer, flags, *blocks)
        return out

    def _on_host(self, flags: int, x: Any) -> np.ndarray:
        if self.comm:
            raise ValueError("an operator that is split among ranks takes no plain arrays")
        x = np.asarray(x)
        if x.ndim == 2:
            return np.stack([self._on_host(flags, column) for column in x.T], axis=1)
        if x.dtype.kind == "c" and self.dtype.kind != "c":
            return self._on_host(flags, x.real) + 1j * self._on_host(flags, x.imag)
        vector = zeros(self._codomain if flags & lib.SATEEN_TRANSPOSE else self._domain)
        return self._apply(flags, vector.assign(x), None).toarray()

    @collective()
    def matvec(self, x: Any) -> np.ndarray:
        """The product with a flat host array."""
        return self._on_host(0, x)

    @collective()
    def rmatvec(self, x: Any) -> np.ndarray:
        """The adjoint's product with a flat host array."""
        return self._on_host(ADJOINT if self.dtype.kind == "c" else lib.SATEEN_TRANSPOSE, x)

    def tosparse(self) -> Any:
        """The entries as a scipy.sparse.csr_array."""
        return probe_sparse(self.matvec, self._domain, self.shape)

    def toarray(self) -> np.ndarray:
        """The entries as a dense host array."""
        return self.tosparse().toarray()

    def _derive(self, constructor: CData, *before: Any, swap: bool = False) -> "Operator":
        spaces = (self._codomain, self._domain) if swap else (self._domain, self._codomain)
        return make(*spaces, constructor, *before, needs=[self])

    def _flagged(self, flags: int) -> "Operator":
        swap = bool(flags & lib.SATEEN_TRANSPOSE)
        return self._derive(lib.sateen_operator_transpose, self._operator.pointer, flags, swap=swap)

    @property
    def T(self) -> "Operator":
        """The transpose."""
        return self._flagged(lib.SATEEN_TRANSPOSE)

    @property
    def H(self) -> "Operator":
        """The conjugate transpose."""
        return self._flagged(ADJOINT if self.dtype.kind == "c" else lib.SATEEN_TRANSPOSE)

    def inverse(self) -> "Operator":
        """The direct inverse of Kronecker products of 1D factors, also in blocks or masked."""
        return self._derive(lib.sateen_operator_inverse, self._operator.pointer, swap=True)

    def diagonal(self) -> Any:
        """The diagonal, as a vector."""
        out = zeros(self._codomain)
        blocks = c_blocks(out, "out", is_output=True)
        self.device._call(lib.sateen_operator_get_diagonal, self._operator.pointer, blocks)
        return out

    def jacobi(self) -> "Operator":
        """The inverse of the diagonal, as a preconditioner. It is a snapshot."""
        return self._derive(lib.sateen_operator_jacobi, self._operator.pointer)

    @collective()
    def scaled_inverse(self, kronecker: "Operator") -> "Operator":
        """A preconditioner: the inverse of `kronecker`, scaled to match this one's diagonal."""
        expect(kronecker, Operator, "kronecker")
        operands = self._operator.pointer, kronecker._operator.pointer
        constructor = lib.sateen_operator_scaled_inverse
        return make(self._domain, self._codomain, constructor, *operands, needs=[self, kronecker])

    def __matmul__(self, other: Any) -> Any:
        return compose([self, other]) if isinstance(other, Operator) else self.dot(other)

    def __add__(self, other: Any) -> Any:
        return combine([1, 1], [self, other]) if isinstance(other, Operator) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return combine([1, -1], [self, other]) if isinstance(other, Operator) else NotImplemented

    def __mul__(self, factor: Any) -> Any:
        if not isinstance(factor, numbers.Complex):
            return NotImplemented
        return self._derive(lib.sateen_operator_scale, scalar(factor), self._operator.pointer)

    def __rmul__(self, factor: Any) -> Any:
        return self.__mul__(factor)

    def __truediv__(self, divisor: complex) -> Any:
        return self * (1 / divisor)

    def __neg__(self) -> Any:
        return self * -1

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<{type(self).__name__}: {rows} x {columns}, {self.kind}, on {self.device.name}>"


def make(
    domain: SpaceList,
    codomain: SpaceList,
    constructor: CData,
    *arguments: Any,
    needs: Iterable = (),
) -> Operator:
    """Calls one of the library's constructors of operators."""
    result = Operator(domain, codomain)
    attach(result, constructor, *arguments, needs=needs)
    return result


def attach(operator: Operator, constructor: CData, *arguments: Any, needs: Iterable = ()) -> Handle:
    """Gives an operator its C object. `needs` lists the operators and handles that it borrows."""
    handles = [space._owner for space in operator._domain + operator._codomain]
    for part in needs:
        handles.append(part._operator if isinstance(part, Operator) else part)
        operator._callbacks += getattr(part, "_callbacks", ())
    pointer = operator.device._construct(constructor, *arguments)
    operator._made = operator.device._own(pointer, lib.sateen_operator_destroy, *handles)
    return operator._made


def _pointers(operators: Sequence[Operator | None]) -> list[CData]:
    return [NULL if a is None else a._operator.pointer for a in operators]


def _c_spaces(spaces: SpaceList) -> tuple[int, CData]:
    return len(spaces), ffi.new("sateen_space *[]", [space._pointer for space in spaces])


def compose(operators: Sequence[Operator]) -> Operator:
    """The product as written: the last one is applied first."""
    spaces = operators[-1]._domain, operators[0]._codomain
    arguments = len(operators), _pointers(operators)
    return make(*spaces, lib.sateen_operator_compose, *arguments, needs=operators)


def combine(factors: Sequence[complex], terms: Sequence[Operator]) -> Operator:
    """The sum of factors[k] terms[k]."""
    arguments = len(terms), [scalar(factor) for factor in factors], _pointers(terms)
    spaces = terms[0]._domain, terms[0]._codomain
    return make(*spaces, lib.sateen_operator_sum, *arguments, needs=terms)


def identity(spaces: Spaces) -> Operator:
    """The identity on a space or a list of them."""
    both = as_spaces(spaces, "spaces")
    return make(both, both, lib.sateen_operator_identity, _c_spaces(both))


def zero(domain: Spaces, codomain: Spaces) -> Operator:
    """The operator that gives zero."""
    spaces = as_spaces(domain, "domain"), as_spaces(codomain, "codomain")
    return make(*spaces, lib.sateen_operator_zero, *map(_c_spaces, spaces))


def diagonal(entries: AnyVector) -> Operator:
    """Multiplies by a vector's entries, which are read afresh at each product."""
    vector = as_blocks(entries, "entries")
    spaces = as_spaces(vector.space, "entries")
    handles = [block._handle for block in vector.blocks]
    blocks = len(handles), vector._list
    return make(spaces, spaces, lib.sateen_operator_diagonal, blocks, needs=handles)


def difference(domain: VectorSpace, codomain: VectorSpace, direction: int) -> Operator:
    """y[i] = x[i + 1] - x[i] along a direction, where an open codomain has one point fewer."""
    (source,), (target,) = spaces = as_spaces(domain, "domain"), as_spaces(codomain, "codomain")
    return make(
        *spaces, lib.sateen_operator_difference, source._pointer, target._pointer, direction
    )


def mask(spaces: Spaces, faces: Any) -> Operator:
    """Zeroes the outermost points at some faces, and keeps the rest.

    `faces` holds a (lower, upper) pair of truth values for each direction, or such a list for each
    of several spaces.
    """
    both = as_spaces(spaces, "spaces")
    flags = np.asarray(faces, bool)
    shape = (len(both), both[0].ndim, 2)
    if flags.shape not in (shape, shape[1:]):
        raise ValueError(f"faces has the shape {flags.shape}, but must have {shape[1:]} or {shape}")
    bits = np.broadcast_to(flags, shape).reshape(len(both), -1) @ (1 << np.arange(2 * shape[1]))
    return make(both, both, lib.sateen_operator_mask, _c_spaces(both), bits.tolist())


def block(rows: Sequence[Sequence[Operator | None]]) -> Operator:
    """The operator of a table of blocks, in which None is zero."""
    blocks = list(itertools.chain.from_iterable(rows))
    if not blocks or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("all rows of blocks must have one length, of at least 1")
    present = [a for a in blocks if a is not None]
    for operator in present:
        expect(operator, Operator, "a block")

    def spaces(lines: Iterable[Sequence[Any]], side: str) -> SpaceList:
        firsts = [next((a for a in line if a is not None), None) for line in lines]
        if None in firsts:
            raise ValueError("each row and column needs a block, which may be sateen.zero()")
        return tuple(space for a in firsts for space in getattr(a, side))

    sides = spaces(zip(*rows, strict=True), "_domain"), spaces(rows, "_codomain")
    arguments = len(rows), len(rows[0]), _pointers(blocks)
    return make(*sides, lib.sateen_operator_blocks, *arguments, needs=present)


def block_diagonal(blocks: Sequence[Operator]) -> Operator:
    """The operator with these blocks on its diagonal."""
    count = len(blocks)
    return block([[a if i == j else None for j in range(count)] for i, a in enumerate(blocks)])


def kronecker(
    domain: VectorSpace, codomain: VectorSpace, factors: Sequence[Any] | Mapping[Any, Any]
) -> Operator:
    """The Kronecker product of copies of global matrices: arrays, scipy.sparse or StencilMatrix.

    `factors` has one for each direction, where None is the identity, or maps a direction or a pair
    of directions to each.
    """
    import scipy.sparse

    (source,), (target,) = spaces = as_spaces(domain, "domain"), as_spaces(codomain, "codomain")
    if not isinstance(factors, Mapping) and len(factors) != source.ndim:
        raise ValueError(f"there are {len(factors)} factors for {source.ndim} directions")
    structs = []
    for key, factor in factors.items() if isinstance(factors, Mapping) else enumerate(factors):
        if factor is None:
            continue
        directions = np.atleast_1d(key).tolist()
        matrix = scipy.sparse.csr_array(
            factor.tosparse() if isinstance(factor, Operator) else factor
        )
        if matrix.ndim != 2:
            raise ValueError(f"a factor must be a matrix, but has the shape {matrix.shape}")
        matrix.check_format()
        csr = struct(
            "sateen_csr",
            rows=matrix.shape[0],
            columns=matrix.shape[1],
            row_starts=matrix.indptr.astype(np.int64),
            column_indices=matrix.indices.astype(np.int64),
            values=host_doubles(matrix.data, "a factor", source.dtype),
        )
        structs.append(
            struct("sateen_factor", ndim=len(directions), directions=directions, csr=csr)
        )
    arguments = source._pointer, target._pointer, len(structs), [s[0] for s in structs]
    return make(*spaces, lib.sateen_operator_kronecker, *arguments)


def from_function(
    domain: Spaces,
    codomain: Spaces,
    dot: Callable[[Any, Any], object],
    transposed_dot: Callable[[Any, Any], object] | None = None,
) -> Operator:
    """The operator for which `dot(x, y)` writes the product with the vector x into the vector y.

    `transposed_dot` does the same for the transpose, without conjugating, and gives `.T` and `.H`.
    The ghosts of x are not current.
    """
    spaces = as_spaces(domain, "domain"), as_spaces(codomain, "codomain")
    vectors = zeros(spaces[0]), zeros(spaces[1])
    return from_function_on(vectors, dot, transposed_dot)


def from_function_on(
    vectors: tuple[Any, Any],
    dot: Callable[[Any, Any], object],
    transposed_dot: Callable[[Any, Any], object] | None = None,
) -> Operator:
    """The same, where the functions work on these two vectors of the domain and the codomain."""
    spaces = [as_spaces(vector.space, "a space") for vector in vectors]
    call = spaces[0][0].device._call
    is_running = False

    def apply(_: CData, flags: int, x: CData, y: CData) -> int:
        nonlocal is_running
        if is_running:
            raise RuntimeError("an operator cannot be applied from within its own function")
        is_running = True
        try:
            return multiply(flags, x, y)
        finally:
            is_running = False

    def multiply(flags: int, x: CData, y: CData) -> int:
        is_transposed = flags & lib.SATEEN_TRANSPOSE
        function = transposed_dot if is_transposed else dot
        source, target = vectors[::-1] if is_transposed else vectors
        # conj(A) x = conj(A conj(x))
        is_conjugated = flags & lib.SATEEN_CONJUGATE
        transfer = lib.sateen_vector_conjugate if is_conjugated else lib.sateen_vector_copy
        for i, part in enumerate(source.blocks):
            call(transfer, x.vectors[i], part._pointer)
        result = function(source, target)  # type: ignore[misc]
        if result is not None and result is not target:
            raise TypeError("an operator's function must write into its second argument")
        for i, part in enumerate(target.blocks):
            call(transfer, part._pointer, y.vectors[i])
        return lib.SATEEN_OK

    function = callback("sateen_apply_callback *", apply, failure=lib.SATEEN_INVALID)
    flags = ADJOINT if transposed_dot else lib.SATEEN_CONJUGATE
    options = struct("sateen_apply_options", apply=function, flags=flags)
    result = make(*spaces, lib.sateen_operator_callback, *map(_c_spaces, spaces), options)
    result._callbacks = (function,)
    return result
