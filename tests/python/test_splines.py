import functools

import numpy as np
import pytest
import sateen
from scipy.interpolate import BSpline
from support import assert_close, random_vector

GRID = sateen.Grid([0, -1], [1, 1], [6, 5])
POINTS = np.random.default_rng(0).uniform([0, -1], [1, 1], (20, 2))


def design(space, direction, x):
    return BSpline.design_matrix(x, space.knots(direction), space.degree[direction]).toarray()


@pytest.mark.parametrize("method", ["l2", "greville"])
def test_a_polynomial_is_reproduced(method, device):
    space = sateen.SplineSpace(GRID, degree=[3, 2], device=device)
    u = sateen.project(lambda t, x: t * x[0] ** 3 * x[1] ** 2, space, t=2.0, method=method)
    x, y = POINTS.T
    assert_close(u(POINTS), 2 * x**3 * y**2, 1e-12)
    assert_close(u.gradient(POINTS), np.stack([6 * x**2 * y**2, 4 * x**3 * y], axis=1), 1e-11)
    assert_close(u.on_grid(x, y, derivative=[0, 1]), 4 * np.outer(x**3, y), 1e-11)


def test_a_periodic_function_converges():
    space = sateen.SplineSpace(
        sateen.Grid([0, -1], [1, 1], [32, 2]), [3, 1], periodic=[True, False]
    )
    u = sateen.project("sin(2 * pi * x0) * x1", space)
    assert_close(u(POINTS + [3, 0]), np.sin(2 * np.pi * POINTS[:, 0]) * POINTS[:, 1], 1e-5)
    x, y = u.plot(at={1: 1.0}).lines[0].get_data()
    assert_close(y, np.sin(2 * np.pi * x), 1e-5)


def test_splines_and_fields_convert_into_each_other(device):
    space, basis = sateen.SplineSpace(GRID, 2, device=device), sateen.Basis("tensor", 2, 2)
    u = sateen.Spline(space, random_vector(space))
    field = sateen.project(u, GRID, basis, device=device)
    assert_close(field(POINTS), u(POINTS))
    assert_close(sateen.project(field, space).toarray(), u.toarray(), 1e-12)


def test_values_agree_with_scipy():
    edges = np.linspace(0, 1, 7) ** 2
    space = sateen.SplineSpace(GRID, [3, 2], multiplicity=[2, 1], breakpoints=[edges, None])
    u = sateen.Spline(space, random_vector(space))
    rows = [design(space, j, POINTS[:, j]) for j in range(2)]
    coefficients = u.toarray().reshape(space.vectors.npts)
    assert_close(u(POINTS), np.einsum("pi,pj,ij->p", *rows, coefficients))


@pytest.mark.parametrize("form", ["auto", "stored", "matrix-free"])
def test_mass_agrees_with_scipy_and_follows_updates(form, device):
    space = sateen.SplineSpace(GRID, degree=[2, 1], device=device)
    (x, wx), (y, wy) = space.quadrature(0), space.quadrature(1)
    table = np.kron(design(space, 0, x), design(space, 1, y))

    def expected(a):
        return table.T * (np.outer(wx, wy) * (2 + np.sin(a * np.outer(x, y)))).ravel() @ table

    options = {"parameters": {"a": 1}, "form": form, "updatable": form != "auto"}
    mass = sateen.Mass(space, weight="2 + sin(a * x0 * x1)", **options)
    assert_close(mass.toarray(), expected(1))
    if form != "auto":
        mass.update(a=3)
        assert_close(mass.toarray(), expected(3))
    from_values = sateen.Mass(space, values=2 + np.sin(np.outer(x, y)), form=form)
    assert_close(from_values.toarray(), expected(1))


def test_an_update_takes_the_first_values_of_what_it_is_not_given():
    line = sateen.SplineSpace(sateen.Grid([0], [1], [4]), degree=2)
    mass = sateen.Mass(line, weight="a + t", parameters={"a": 1}, t=10, updatable=True)
    for change, integral in ({"a": 2}, 12), ({"t": 20}, 21), ({}, 11), ({"t": 0}, 1):
        mass.update(**change)
        assert mass.toarray().sum() == pytest.approx(integral)
    with pytest.raises(IndexError, match=r"no block \(0, 1\)"):
        mass.block_form(0, 1)


def test_de_rham_sequence_on_an_annulus(device):
    def annulus(t, x):
        radius, angle = 1 + x[0], 2 * np.pi * x[1]
        return radius * np.cos(angle), radius * np.sin(angle), 2 * x[2]

    grid = sateen.Grid([0] * 3, [1] * 3, [4, 6, 2])
    space = sateen.SplineSpace(grid, [2, 2, 1], periodic=[False, True, True], device=device)
    derham = sateen.DeRham(space, annulus)
    ones = sateen.project(1, space)
    assert ones.inner(derham.mass("H1") @ ones) == pytest.approx(6 * np.pi)
    gradient = derham.grad @ random_vector(space)
    assert (derham.curl @ gradient).norm() <= 1e-14 * gradient.norm()
    mass = derham.mass("Hcurl")
    x, info = sateen.solve(mass, mass @ gradient, preconditioner=mass.preconditioner())
    assert info.iterations == 1
    assert_close(x.toarray(), gradient.toarray(), 1e-11)


def test_a_field_is_projected_in_the_norm_of_its_space():
    space = sateen.SplineSpace(sateen.Grid(0, 1, [3, 2, 2]), 2)
    derham = sateen.DeRham(space, ["x0 + x1^2 / 2", "x1", "2 * x2"])
    field, spaces = ["exp(x0*x1)", "x2^3", "sin(x1)"], derham.spaces("Hcurl")
    weight = derham.weight("Hcurl")
    assert_close(weight(0, [0.1, 0.5, 0.2]), [2.5, -1, 0, -1, 2, 0, 0, 0, 0.5])
    u = sateen.project(field, spaces, weight=weight)
    load = sateen.project(field, spaces, weight=weight, method="load")
    assert_close((derham.mass("Hcurl") @ u).toarray(), load.toarray(), 1e-12)


@pytest.mark.emulated
def test_auto_means_the_device_of_the_space(gpu):
    space = sateen.SplineSpace(GRID, 1)
    assert sateen.project(1, space, device="auto").device.name == "cpu"
    with pytest.raises(ValueError, match="the space is on cpu"):
        sateen.project(1, space, device=gpu)


def test_a_derivative_lies_in_the_derivative_space():
    space = sateen.SplineSpace(GRID, [3, 2], periodic=[False, True])
    u, derived = sateen.Spline(space, random_vector(space)), space.derivative_space(1)
    slope = sateen.Spline(derived, sateen.difference(space, derived, 1) @ u)
    assert_close(slope(POINTS), u.gradient(POINTS)[:, 1])


def test_an_update_follows_a_spline_in_the_weight():
    space = sateen.SplineSpace(sateen.Grid([0, 0], [1, 1], [4, 3]), 2)
    density, unseen = sateen.project("1 + x0", space), functools.cache(lambda: 2.0)

    def weight(t, x):
        return unseen() * density(x) * np.interp(x[1], [0, 1], [1, 2])

    mass = sateen.Mass(space, weight=weight, updatable=True)
    plan = sateen.SplineProjection("x0^3 * x1^4", space, weight=weight)
    for formula in "1 + x0", "1 + 9*x0*x1":
        sateen.project(formula, space, out=density)
        mass.update()
        same = f"2 * ({formula}) * (1 + x1)"
        assert_close(mass.toarray(), sateen.Mass(space, weight=same).toarray())
        assert_close(plan(), sateen.project("x0^3 * x1^4", space, weight=same), 1e-11)
