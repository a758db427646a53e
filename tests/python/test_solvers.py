import gc
import signal

import numpy as np
import pytest
import sateen
import scipy.linalg
from support import assert_close, random_vector

SIZES = 7, 6


def space_on(device):
    return sateen.VectorSpace(SIZES, [1, 1], device=device)


def tridiagonal(size, lower=-1.0):
    return 4 * np.eye(size) - np.eye(size, k=1) + lower * np.eye(size, k=-1)


def model(device, lower=-1.0):
    """An operator, its Kronecker part, and its dense matrix."""
    space, factors = space_on(device), [tridiagonal(size, lower) for size in SIZES]
    entries = random_vector(space)
    kronecker = sateen.kronecker(space, space, factors)
    dense = np.kron(*factors) + np.diag(entries.toarray())
    return kronecker + sateen.diagonal(entries), kronecker, dense


def test_operators_of_operators_match_dense_algebra(device):
    a, k, dense = model(device, lower=0.5)
    space, narrow = a.domain, sateen.VectorSpace([6, 6], [1, 1], device=device)
    d, dense_d = sateen.difference(space, narrow, 0), np.kron(np.diff(np.eye(7), axis=0), np.eye(6))
    kept = np.ones(SIZES)
    kept[0] = kept[:, -1] = 0
    mask = sateen.mask(space, [(True, False), (False, True)])
    whole = sateen.block([[mask @ a.T - 2 * k.inverse(), d.T], [d / 2, None]])
    corner = np.diag(kept.ravel()) @ dense.T - 2 * np.linalg.inv(k.toarray())
    expected = np.block([[corner, dense_d.T], [dense_d / 2, np.zeros((36, 36))]])
    del a, k, d, mask, space, narrow
    gc.collect()
    x = random_vector(whole.domain)
    assert_close((whole @ x).toarray(), expected @ x.toarray())
    assert_close(whole.tosparse().toarray(), expected)


def test_export_of_a_banded_operator_finds_every_entry():
    space = sateen.VectorSpace([40, 9], [1, 1], periods=[True, False])
    factors = [scipy.linalg.circulant([2, 1] + [0] * 37 + [3]), tridiagonal(9)]
    k = sateen.kronecker(space, space, factors)
    assert_close((k @ k @ k).toarray(), np.linalg.matrix_power(np.kron(*factors), 3))


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
def test_solves_agree_with_lapack(method, device):
    a, k, dense = model(device, lower=-1.0 if method == "cg" else 0.5)
    b = random_vector(a.domain, 1)
    x, plain = sateen.solve(a, b, method=method, rtol=1e-12)
    assert_close(x.toarray(), np.linalg.solve(dense, b.toarray()), 1e-10)
    assert plain.converged and plain.residual <= 1e-12 * plain.rhs_norm
    _, fast = sateen.solve(a, b, method=method, rtol=1e-12, preconditioner=k.inverse())
    assert fast.converged and fast.iterations < plain.iterations
    assert sateen.solve(a, b, method=method, x0=x, out=x)[1].iterations == 0


def test_failure_to_converge_warns():
    a, _, _ = model("cpu")
    with pytest.warns(sateen.ConvergenceWarning):
        _, info = sateen.solve(a, random_vector(a.domain), maxiter=2)
    assert (info.converged, info.iterations, info.reason) == (False, 2, "iteration limit")


def test_a_python_function_is_an_operator(device):
    a, _, dense = model(device)
    b = random_vector(a.domain, 1)
    x, _ = sateen.solve(sateen.from_function(a.domain, a.domain, a.dot), b)
    assert_close(dense @ x.toarray(), b.toarray(), 1e-9)
    with pytest.raises(ZeroDivisionError):
        sateen.solve(sateen.from_function(a.domain, a.domain, lambda x, y: 1 / 0), b)


def test_a_complex_function_has_an_adjoint():
    space, dense = sateen.VectorSpace(5, 1, dtype=complex), tridiagonal(5, lower=2j)
    k = sateen.kronecker(space, space, [dense])
    a = sateen.from_function(space, space, k.dot, k.T.dot)
    assert_close(a.H.toarray(), dense.conj().T)
    assert_close(a.H.T.toarray(), dense.conj())
    assert_close(a.T.toarray(), dense.T)


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
def test_a_right_side_on_a_wall_is_suspected(method):
    space = sateen.SplineSpace(sateen.Grid([0], [1], [8]), degree=3, dirichlet=True)
    b = space.vectors.zeros().assign(np.arange(1.0, 12))
    with pytest.warns(sateen.ConvergenceWarning, match="b must be zero there"):
        sateen.solve(sateen.Mass(space), b, method)


def test_a_factor_is_a_matrix():
    space = sateen.VectorSpace(5, 1)
    with pytest.raises(ValueError, match=r"shape \(5,\)"):
        sateen.kronecker(space, space, [np.ones(5)])


def test_a_monitor_sees_each_iteration_and_may_stop():
    a, _, _ = model("cpu")
    seen = []
    _, info = sateen.solve(
        a, random_vector(a.domain), monitor=lambda i, r: seen.append(i) or i == 3
    )
    assert seen[-3:] == [1, 2, 3] and (info.converged, info.iterations) == (False, 3)


def test_ctrl_c_ends_a_solve():
    space = sateen.VectorSpace([200000], [1])
    a = sateen.StencilMatrix(space)
    a.data[...] = -1, 2, -1
    solver, b = sateen.Solver(a), random_vector(space)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            solver.solve(b, rtol=1e-300, maxiter=10**9)
    finally:
        signal.signal(signal.SIGALRM, previous)


def test_a_large_entry_hides_no_others_from_the_export():
    space = sateen.VectorSpace(40, 1)
    matrix, penalty = sateen.StencilMatrix(space), 1e20 * np.eye(40)[0]
    matrix.data[...] = [1, 2, 1]
    found = (matrix @ matrix + sateen.diagonal(space.zeros().assign(penalty))).toarray()
    assert_close(found[1:], (matrix.toarray() @ matrix.toarray())[1:])


def test_an_operator_is_not_applied_within_its_own_function():
    space = sateen.VectorSpace(4, 1)
    operator = sateen.from_function(space, space, lambda x, y: operator.dot(x, y))
    with pytest.raises(RuntimeError, match="within its own function"):
        operator @ space.zeros()


def test_dot_takes_flat_arrays_as_scipy_does():
    matrix, x = sateen.StencilMatrix(sateen.VectorSpace(5, 1)), np.arange(5.0)
    matrix.data[...] = [1, 2, 4]
    assert_close(matrix.dot(x), matrix.toarray() @ x)
    assert_close(matrix.dot(x, transpose=True), x @ matrix.toarray())
