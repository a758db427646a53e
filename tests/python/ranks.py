"""Tests that run under mpiexec, on 2 ranks or more."""

import functools

import cunumpy as xp
import numpy as np
import pytest
import sateen
from feectools.linalg.solvers import inverse
from mpi4py import MPI
from support import assert_close
from theirs import Model, entries, filled, owned, parts

COMM = MPI.COMM_WORLD
GRID = sateen.Grid([-1, 0], [1, 2], [7, 4])
BASIS = sateen.Basis("serendipity", ndim=2, order=1)


def share(array, box):
    return np.asarray(array)[np.ix_(*box)]


def test_ranks_project_and_write_one_field(tmp_path, device):
    def function(t, x):
        return np.exp(x[0]) * x[1]

    whole = sateen.project(function, GRID, BASIS, device=device)
    part = sateen.project(function, GRID, BASIS, device=device, comm=COMM)
    assert part.shape != whole.shape
    assert np.array_equal(part, share(whole, part.owned))
    assert part.integrate() == pytest.approx(whole.integrate())
    path = COMM.bcast(tmp_path / "f.gkyl")
    part.write(path)
    assert np.array_equal(sateen.read(path), whole)
    assert np.array_equal(sateen.read(path, comm=COMM), part)


def test_a_failure_on_one_rank_raises_on_all(device):
    with pytest.raises(sateen.NotFiniteError):
        sateen.project("sqrt(0.9 - x0)", GRID, BASIS, device=device, comm=COMM)
    with pytest.raises((ZeroDivisionError, sateen.Error), match="division by zero"):
        sateen.project(lambda t, x: 1 / COMM.rank, GRID, BASIS, device=device, comm=COMM)
    plan = sateen.Projection("x0", GRID, BASIS, device=device, comm=COMM)
    with pytest.raises((TypeError, sateen.Error), match="must be an array"):
        plan(out=None if COMM.rank else "text")


def test_a_wrong_share_of_values_or_points_raises_on_all(device):
    space = sateen.SplineSpace(GRID, 1, device=device, comm=COMM)
    values = np.ones([2 * len(side) for side in space.owned])
    wrong = values[1:] if COMM.rank else values
    mass = sateen.Mass(space, values=values, updatable=True)
    for call in (
        lambda: sateen.Mass(space, values=wrong),
        lambda: mass.update(values=wrong),
        lambda: sateen.Spline(space)(np.zeros((0, 2 + COMM.rank))),
    ):
        with pytest.raises(ValueError, match="has the shape"):
            call()


def test_a_wrong_share_of_a_matrix_raises_on_all():
    space = sateen.VectorSpace(COMM.size * 3 + 1, 1, comm=COMM)
    with pytest.raises(ValueError, match="data has the shape"):
        sateen.StencilMatrix(space, data=np.zeros((6, 3)))  # Right only for rank 0.


def test_a_wrong_argument_to_a_product_or_solve_raises_on_all(device):
    space = sateen.SplineSpace(GRID, 1, device=device, comm=COMM)
    mass, b = sateen.Mass(space), sateen.project(1, space)
    matrix, pair = sateen.StencilMatrix(space.vectors), sateen.BlockVector([b, b])
    solver = sateen.Solver(mass)
    project = functools.partial(sateen.project, "x0", GRID, BASIS, comm=COMM)
    corner = [[GRID.centers(j)[cells.start]] for j, cells in enumerate(space.owned)]
    for call, right, wrong, words in (
        (mass.dot, b, "text", "x must be"),
        (mass.dot, b, np.ones(3), "no plain arrays"),
        (lambda out: mass.dot(b, out), None, "text", "out must be"),
        (matrix.dot, b, "text", "x must be"),
        (lambda x: matrix.dot(x, transpose=True), b, "text", "x must be"),
        (b.inner, b, "text", "other must be"),
        (pair.inner, pair, b, "2 and 1 blocks"),
        (solver.solve, b, "text", "b must be"),
        (lambda keywords: solver.solve(b, **keywords), {}, {"rtl": 1}, "rtl"),
        (lambda keywords: sateen.solve(mass, b, **keywords), {}, {"rtl": 1}, "rtl"),
        (lambda keywords: matrix.dot(b, **keywords), {}, {"into": b}, "into"),
        (lambda keywords: sateen.Mass(space, **keywords), {}, {"wait": 1}, "wait"),
        (lambda keywords: sateen.project(1, space, **keywords), {}, {"metod": 1}, "metod"),
        (lambda keywords: project(**keywords), {}, {"ghost": 1}, "ghost"),
        (lambda points: project(points=points), 2, 0, "points must be"),
        (lambda degree: sateen.SplineSpace(GRID, degree, comm=COMM), 1, "one", "degree"),
        (lambda out: matrix.transpose(out=out), None, "text", "out must be"),
        (lambda lines: b.on_grid(*lines), corner, corner[:1], "one line for each"),
        (lambda monitor: solver.solve(b, monitor=monitor), lambda *_: 0, int, "int"),
        (lambda x0: solver.solve(b, x0), b, "text", "x0 must be"),
        (lambda count: solver.solve(b, maxiter=count), 50, 0, "maxiter"),
        (lambda count: solver.solve(b, maxiter=count), 50, 1.5, "integer"),
        (lambda method: sateen.Solver(mass, method), "cg", "nonsense", "nonsense"),
        (lambda p: sateen.solve(mass, b, preconditioner=p), None, "text", "preconditioner must"),
    ):
        for is_wrong in COMM.rank == 1, True:
            with pytest.raises((TypeError, ValueError), match=words):
                call(wrong if is_wrong else right)
        call(right)


def test_a_species_does_not_depend_on_the_split():
    grid = sateen.Grid([0, -6], [1, 6], [5, 16])
    whole, part = (
        sateen.Species("vlasov", grid, cdim=1, comm=comm).maxwellian(density="1+x0", temperature=1)
        for comm in (None, COMM)
    )
    assert np.array_equal(part, share(whole, part.owned))


def test_a_spline_solve_does_not_depend_on_the_split(device):
    def solution(comm):
        space = sateen.SplineSpace(GRID, 2, periodic=[False, True], device=device, comm=comm)
        mass = sateen.Mass(space, weight="2 + sin(x0 * x1)", form="stored")
        load = sateen.project("exp(x0) * cos(pi * x1)", space, method="load")
        return sateen.solve(mass, load, preconditioner=mass.preconditioner(), rtol=1e-13)[0]

    whole, part = solution(None), solution(COMM)
    expected = share(whole.toarray().reshape(whole.space.npts), part.space.owned)
    assert_close(part.toarray(), expected.ravel(), 1e-11)


@pytest.mark.parametrize("kind", ["system", "opaque"])
def test_an_accelerated_solve_equals_the_serial_original(kind):
    def solution(comm):
        model = Model(comm)
        solver = inverse(getattr(model, kind)(), "pcg", pc=model.preconditioner, tol=1e-8)
        for seed in range(4):  # The later solves use snapshots.
            x = solver.solve(filled(model.space, seed))
        return model.preconditioner.dot(x), solver.get_info()

    whole, expected_info = solution(None)
    with sateen.accelerate() as acceleration:
        part, info = solution(COMM)
        square = part.inner(part)
    assert xp.mpi.get_mpi_cuda_aware() is not None
    pairs = zip(parts(whole), parts(part), strict=True)
    assert_close(
        entries(part),
        np.concatenate([xp.to_numpy(a[owned(b.space)]).ravel() for a, b in pairs]),
        1e-9,
    )
    assert float(square) == pytest.approx(float(whole.inner(whole)))
    assert info["niter"] == expected_info["niter"]
    assert acceleration.calls["PConjugateGradient.solve"] == 4
    assert acceleration.calls["KroneckerLinearSolver.solve"] == 2
