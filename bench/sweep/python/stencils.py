"""Stencil matrices, solvers and vectors, beside SciPy and NumPy, or cuSPARSE and CuPy."""

import functools
import math
from typing import Any

import sateen
from cases import Case, Row, Rows


def draw_space(case: Case, is_for_matrix: bool) -> sateen.VectorSpace:
    ndim, dtype = case.randint(1, 3), case.choice([float, float, float, complex])
    pads = [case.randint(1, 4) for _ in range(ndim)]
    periods = [case.random() < 0.5 for _ in range(ndim)]
    slots = math.prod(2 * pad + 1 for pad in pads) if is_for_matrix else 2
    points = case.extents(ndim, (16 if dtype is complex else 8) * slots)
    case.describe(points, f"pads {pads}, periodic {[*map(int, periods)]}, {dtype.__name__}")
    return sateen.VectorSpace(points, pads, periods=periods, dtype=dtype, device=case.device)


def draw_vector(case: Case, space: sateen.VectorSpace) -> tuple[sateen.Vector, Any]:
    """A vector, and a flat copy without ghosts for the peer."""
    data = case.array(*space.shape, dtype=complex if space.dtype.kind == "c" else float)
    return sateen.Vector(space, data), data[space.interior].flatten()


def both_matrices(
    case: Case, space: sateen.VectorSpace, left: Any, right: Any
) -> tuple[sateen.StencilMatrix, Any]:
    """The identity plus a band of left[row] conj(right[column]), as a stencil and as CSR."""
    xp, slots = case.xp, [2 * pad + 1 for pad in space.pads]
    indices = xp.ix_(*(xp.arange(n, dtype="int32") for n in (*space.npts, *slots)))
    columns: Any = 0
    is_present: Any = True
    for j, (n, pad) in enumerate(zip(space.npts, space.pads, strict=True)):
        column = indices[j] + indices[space.ndim + j] - pad
        is_present = is_present & ((column % n == column) | space.periods[j])
        columns = columns * n + column % n
    count = math.prod(slots)
    columns, is_present = columns.reshape(-1, count), is_present.reshape(-1, count)
    values = left[:, None] / count * right.conj()[columns] * is_present
    values[:, count // 2] += 1
    data = xp.zeros((*space.shape, *slots), space.dtype)
    data[space.interior] = values.reshape(*space.npts, *slots)
    starts = xp.arange(0, values.size + 1, count, dtype="int32")
    csr = case.scipy("sparse").csr_matrix(
        (values.ravel(), columns.ravel(), starts), (len(left),) * 2
    )
    csr.sum_duplicates()
    csr.eliminate_zeros()
    return sateen.StencilMatrix(space, data=data), csr


def solver_rows(case: Case, a: sateen.StencilMatrix, csr: Any, product_bytes: float) -> Rows:
    (b, flat_b), x = draw_vector(case, a.domain), a.domain.zeros()
    for method, products, passes in ("cg", 1, 9), ("bicgstab", 2, 16), ("gmres", 1, 16):
        solve = functools.partial(sateen.Solver(a, method).solve, b, out=x, rtol=1e-8)
        size = solve()[1].iterations * (products * product_bytes + passes * flat_b.nbytes)
        theirs = getattr(case.scipy("sparse.linalg"), method, None)  # CuPy lacks some.
        peer = theirs and functools.partial(theirs, csr, flat_b, rtol=1e-8)
        yield Row(method, size, solve, peer, lambda result: result[0], tolerance=1e-5)


def matrix_rows(case: Case) -> Rows:
    space = draw_space(case, is_for_matrix=True)
    (x, flat_x), (y, flat_y) = draw_vector(case, space), draw_vector(case, space)
    a, csr = both_matrices(case, space, flat_x, flat_y)
    size = flat_x.nbytes * math.prod(2 * pad + 1 for pad in space.pads)
    product = size + 2 * flat_x.nbytes

    def probe(matrix: Any) -> Any:
        return matrix @ (x if isinstance(matrix, sateen.Operator) else flat_x)

    packed, other, columns = a.pack(), a.T, csr.T
    yield Row("product", product, lambda: a.dot(x, out=y), lambda: csr @ flat_x)
    yield Row("A @ x", product, lambda: a @ x, lambda: csr @ flat_x)
    transposed = functools.partial(a.dot, x, out=y, transpose=True)
    yield Row("transposed product", product, transposed, lambda: columns @ flat_x)
    yield Row("packed product", product, lambda: packed.dot(x, out=y), lambda: csr @ flat_x)
    yield Row("pack", 2 * size, a.pack)
    yield Row("transpose", 2 * size, lambda: a.transpose(out=other), columns.tocsr, probe)
    yield Row("A.T", 2 * size, lambda: a.T, columns.tocsr, probe)
    yield Row("2 * A", 2 * a.data.nbytes, lambda: 2 * a, lambda: 2 * csr, probe)
    rows = columns.tocsr()
    yield Row("A + B", 3 * a.data.nbytes, lambda: a + other, lambda: csr + rows, probe)
    yield Row("diagonal", 9 * flat_x.nbytes, a.diagonal, csr.diagonal)
    if case.size in ("tiny", "odd"):
        yield Row("tosparse", 3 * size, a.tosparse)
    chain = a @ a + 2 * sateen.identity(space)
    applied = functools.partial(chain.dot, x, out=y)
    yield Row("A A + 2", 2 * product, applied, lambda: csr @ (csr @ flat_x) + 2 * flat_x)
    yield from solver_rows(case, *both_matrices(case, space, flat_x, flat_x), product)


def vector_rows(case: Case) -> Rows:
    xp, space = case.xp, draw_space(case, is_for_matrix=False)
    (x, flat_x), (y, flat_y) = draw_vector(case, space), draw_vector(case, space)
    owned, whole = flat_x.nbytes, x.data.nbytes
    out, flat_out, padded_out = space.zeros(), flat_x.copy(), x.data.copy()
    faces = [(not periodic,) * 2 for periodic in space.periods]

    def with_ghosts(result: Any) -> Any:
        return result.data if isinstance(result, sateen.Vector) else result

    def copy() -> Any:
        padded_out[...] = x.data
        return padded_out

    yield Row("inner", 2 * owned, lambda: x.inner(y), lambda: xp.vdot(flat_x, flat_y).item())
    yield Row("norm", owned, x.norm, lambda: xp.linalg.norm(flat_x).item())
    for name, passes, ours, theirs in (
        ("x + y", 3, lambda: x + y, lambda: x.data + y.data),
        ("2 * x", 2, lambda: 2 * x, lambda: 2 * x.data),
        ("copy", 2, lambda: x.copy(out), copy),
        ("axpy", 3, lambda: out.axpy(0.5, x), lambda: xp.add(padded_out, x.data / 2, padded_out)),
        ("scale", 2, lambda: out.scale(-1.0), lambda: xp.negative(padded_out, padded_out)),
    ):
        x.copy(out)  # Timing has changed the two a different number of times.
        copy()
        yield Row(name, passes * whole, ours, theirs, with_ghosts)
    weigh = functools.partial(sateen.diagonal(y).dot, x, out=out)
    yield Row("diagonal operator", 3 * owned, weigh, lambda: xp.multiply(flat_x, flat_y, flat_out))
    yield Row("mask", 2 * owned, functools.partial(sateen.mask(space, faces).dot, x, out=out))
    yield Row("ghost update", 2 * (whole - owned), x.update_ghosts)
    yield Row("toarray", 2 * owned, x.toarray, flat_x.get if case.device == "cuda" else flat_x.copy)
