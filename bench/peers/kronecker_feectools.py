"""The rows of kronecker.c in feectools, and on a GPU also three cuBLAS products through CuPy.

feectools applies a Kronecker matrix in an interpreted loop, so its best product is that of the
matrix stored in full. Arguments select rows. CUNUMPY_BACKEND=cupy selects the GPU.
"""

import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feectools_support import ON_GPU, make_space, median_ms, randomized, seconds_of

# isort: split
import numpy as np
import scipy.sparse
from feectools.ddm.cart import DomainDecomposition
from feectools.linalg.direct_solvers import BandedSolver, SparseSolver
from feectools.linalg.kron import KroneckerLinearSolver
from feectools.linalg.stencil import StencilMatrix, StencilVector

if ON_GPU:
    import cupy
    import cupy.cublas

MOST_STORED_BYTES = 8e9 if ON_GPU else 1e9


def selected_rows() -> Iterator[tuple[str, list[int], int, bool]]:
    for line in (Path(__file__).parents[1] / "inputs/kronecker.txt").read_text().splitlines():
        name, extents, degree, *words = line.split()
        if name != "#" and (len(sys.argv) == 1 or any(word in name for word in sys.argv[1:])):
            yield name, [int(n) for n in extents.split("x")], int(degree), "open" not in words


def line_solver(points: int, degree: int, periodic: bool) -> Any:
    """SuperLU for a periodic band and LAPACK for an open one."""
    band = np.random.default_rng(0).uniform(0, 1 / (2 * degree + 1), (3 * degree + 1, points))
    band[2 * degree] += 1
    if not periodic:
        return BandedSolver(degree, degree, band)
    columns = np.tile(np.arange(points), 2 * degree + 1)
    rows = (columns + np.repeat(np.arange(-degree, degree + 1), points)) % points
    return SparseSolver(scipy.sparse.csc_matrix((band[degree:].ravel(), (rows, columns))))


def cublas_ms(points: list[int]) -> float:
    """Each product moves the solved direction to the front, so that none needs a copy."""
    inverses = [cupy.random.random((n, n)) for n in reversed(points) if n > 1]
    arrays = [cupy.random.random(math.prod(points)) for _ in range(3)]
    steps = [
        (inverse, source.reshape(-1, len(inverse)).T, target.reshape(len(inverse), -1))
        for inverse, source, target in zip(inverses, arrays, [*arrays[1:], arrays[1]], strict=False)
    ]

    def solve() -> None:
        for inverse, source, target in steps:
            cupy.cublas.gemm("N", "N", inverse, source, out=target)

    def seconds_in_a_queue() -> float:
        """The calls wait behind a long product, so that the time of Python does not count."""
        cupy.matmul(ballast, ballast)
        return seconds_of(solve, 20)

    ballast = cupy.random.random((6000, 6000))
    return 1e3 * statistics.median(seconds_in_a_queue() for _ in range(7))


def time_row(points: list[int], degree: int, periodic: bool) -> list[float]:
    pads = [degree if n > 1 else 1 for n in points]
    space = make_space(DomainDecomposition(points, [periodic] * 3), points, pads)
    x, y = randomized(StencilVector(space)), StencilVector(space)
    x.update_ghost_regions()
    product = math.nan
    if 8 * x._data.size * math.prod(2 * p + 1 for p in pads) < MOST_STORED_BYTES:
        a = randomized(StencilMatrix(space, space))
        product = median_ms(lambda: a.dot(x, out=y))
    solver = KroneckerLinearSolver(space, space, [line_solver(n, degree, periodic) for n in points])
    return [
        product,
        median_ms(lambda: solver.solve(x, out=y)),
        *([cublas_ms(points)] if ON_GPU else []),
    ]


print(f"\n# feectools on the {'GPU' if ON_GPU else 'CPU'}, ms")
headings = ["product", "solve", *(["cuBLAS"] if ON_GPU else [])]
print(" " * 18 + "".join(f"{heading:>11}" for heading in headings))
for row_name, row_points, row_degree, is_periodic in selected_rows():
    print(
        f"{row_name:18}"
        + "".join(f"{ms:11.4f}" for ms in time_row(row_points, row_degree, is_periodic)),
        flush=True,
    )
