"""Splines and mass operators, beside products with SciPy's matrices of each direction."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sateen
from cases import Case, Row, Rows, inseparable
from scipy.interpolate import BSpline
from stencils import draw_vector


def draw_space(case: Case, row_doubles: Callable[[list[int]], int]) -> sateen.SplineSpace:
    # A long direction would not fit the peer's dense matrices.
    ndim = case.randint(2, 3) if case.size in ("tiny", "odd") else 3
    degrees = [case.randint(1, 4) for _ in range(ndim)]
    periods = [case.random() < 0.5 for _ in range(ndim)]
    cells = case.extents(ndim, 8 * row_doubles(degrees))
    case.describe(cells, f"degrees {degrees}, periodic {[*map(int, periods)]}")
    grid = sateen.Grid(0, 1, cells)
    return sateen.SplineSpace(grid, degrees, periodic=periods, device=case.device)


def unwrapped(space: sateen.SplineSpace, j: int) -> np.ndarray:
    """The coefficient of each function of the knot vector. Periodic ones repeat."""
    return np.arange(space.grid.cells[j] + space.degree[j]) % space.vectors.npts[j]


def design(space: sateen.SplineSpace, j: int, x: np.ndarray) -> np.ndarray:
    """The values of a direction's functions, as (points, coefficients)."""
    matrix = BSpline.design_matrix(x, space.knots(j), space.degree[j], extrapolate=True)
    return matrix @ np.eye(space.vectors.npts[j])[unwrapped(space, j)]


def gauss_rules(space: sateen.SplineSpace) -> tuple[list[np.ndarray], ...]:
    """For each direction: the points, the functions there, and their weighted transpose."""
    points, weights = zip(*map(space.quadrature, range(space.grid.ndim)), strict=True)
    values = [design(space, j, x) for j, x in enumerate(points)]
    return list(points), values, [b.T * w for b, w in zip(values, weights, strict=True)]


def along_each(xp: Any, matrices: Sequence[Any], array: Any) -> Any:
    """The Kronecker product. Each factor takes the first axis, and leaves its own last."""
    for matrix in matrices:
        array = array.reshape(matrix.shape[1], -1).T @ matrix.T
    return array


def evaluation_rows(case: Case, spline: sateen.Spline, coefficients: Any) -> Rows:
    xp, space, size = case.xp, spline.splines, coefficients.nbytes
    directions = range(space.grid.ndim)
    repeated = coefficients.reshape(space.vectors.npts)[
        xp.ix_(*(xp.asarray(unwrapped(space, j)) for j in directions))
    ]
    knots = tuple(xp.asarray(space.knots(j)) for j in directions)
    theirs = case.scipy("interpolate").NdBSpline(knots, repeated, space.degree)
    points = case.array(coefficients.size // 4 + 1, len(directions))
    moved = size + points.nbytes * (1 + 1 / len(directions))
    yield Row("spline values", moved, lambda: spline(points), lambda: theirs(points))
    yield Row("spline gradient", size + 2 * points.nbytes, lambda: spline.gradient(points))
    lines = [np.linspace(0, 1, n) for n in space.vectors.npts]
    matrices = [xp.asarray(design(space, j, x)) for j, x in enumerate(lines)]
    peer = functools.partial(along_each, xp, matrices, coefficients)
    yield Row("spline grid", 2 * size, lambda: spline.on_grid(*lines), peer)


def spline_rows(case: Case) -> Rows:
    xp, space = case.xp, draw_space(case, lambda degrees: 16)
    (x, flat_x), y = draw_vector(case, space.vectors), space.vectors.zeros()
    points, values, integrals = gauss_rules(space)
    factors = [left @ right for left, right in zip(integrals, values, strict=True)]
    inverses = [np.linalg.inv(factor) for factor in factors]
    mass, size = sateen.Mass(space), flat_x.nbytes
    for name, operator, matrices in (
        ("Kronecker product", mass, factors),
        ("Kronecker solve", mass.preconditioner(), inverses),
    ):
        peer = functools.partial(along_each, xp, [*map(xp.asarray, matrices)], flat_x)
        yield Row(name, 2 * size, functools.partial(operator.dot, x, out=y), peer, tolerance=1e-8)

    def differences() -> Any:
        array = flat_x.reshape(space.vectors.npts)
        return xp.roll(array, -1, axis=0) - array if space.periodic[0] else array[1:] - array[:-1]

    derivative = sateen.difference(space.vectors, space.derivative_space(0).vectors, 0)
    slopes = functools.partial(derivative.dot, x, out=derivative.codomain.zeros())
    yield Row("difference", 2 * size, slopes, differences)
    yield from evaluation_rows(case, sateen.Spline(space, x), flat_x)

    def projected(xp: Any, matrices: Sequence[Any], lines: Sequence[Any]) -> Any:
        return along_each(xp, matrices, inseparable(xp, xp.ix_(*lines)))

    nodes = [space.greville(j) for j in range(space.grid.ndim)]
    for method, lines, matrices in (
        ("l2", points, [left @ right for left, right in zip(inverses, integrals, strict=True)]),
        ("greville", nodes, [np.linalg.inv(design(space, j, x)) for j, x in enumerate(nodes)]),
    ):
        plan = sateen.SplineProjection(lambda t, x: inseparable(np, x), space, method=method)
        work, theirs = functools.partial(plan, out=y), case.compiled(projected, matrices, lines)
        yield Row(f"projection, {method}", 3 * size, work, theirs, tolerance=1e-8)


def mass_rows(case: Case) -> Rows:
    space = draw_space(case, lambda degrees: math.prod(2 * p + 1 for p in degrees))
    (x, flat_x), y = draw_vector(case, space.vectors), space.vectors.zeros()
    points, values, integrals = gauss_rules(space)
    weight = inseparable(np, np.ix_(*points)).ravel()

    def product(xp: Any, values: Any, weight: Any, integrals: Any, x: Any) -> Any:
        return along_each(xp, integrals, weight * along_each(xp, values, x).ravel())

    def make(**options: Any) -> sateen.Mass:
        return sateen.Mass(space, weight=lambda t, x: inseparable(np, x), **options)

    peer = case.compiled(product, values, weight, integrals, flat_x)
    free, stored = make(form="matrix-free"), make(form="stored", updatable=True)
    matrix = flat_x.nbytes * math.prod(2 * p + 1 for p in space.degree)
    size = weight.nbytes + 2 * flat_x.nbytes
    yield Row("matrix-free product", size, lambda: free.dot(x, out=y), peer)
    yield Row("assembly", matrix, stored.update)
    yield Row("stored mass product", matrix, lambda: stored.dot(x, out=y), peer)
