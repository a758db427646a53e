import argparse
import collections
import ctypes
import dataclasses
import functools
import math
import threading
import traceback
import types
from math import exp

import numpy as np
import pytest
import sateen
import scipy.interpolate
import scipy.optimize
import scipy.special
from support import assert_close, by_quadrature

GRID = sateen.Grid(lower=[-2, 0.1], upper=[2, 1.3], cells=[5, 3])
BASIS = sateen.Basis("serendipity", ndim=2, order=1)
KNOTS = np.linspace(-1, 1, 9)
SPLINE = scipy.interpolate.CubicSpline(KNOTS, np.cos(KNOTS))
LEVEL = 1.0


def branches(t, x):
    if x[0] ** 2 < 1 and not x[1] > 1:
        return math.sqrt(1 - x[0] ** 2)
    return max(x[0], 0.25) if x[0] > 0 else 1e-3


def loops(t, x):
    position, speed = x
    total = 0
    for mode in range(1, 5):
        total += np.sin(mode * position + t) / mode
    return total + speed


def open_loop(t, x):
    speed = x[1]
    while speed < 1:
        speed *= 2
    return speed


def newton(t, x):
    root = 1.0
    for _ in range(6):
        root -= (root**3 + root - x[1]) / (3 * root**2 + 1)
    return root


def in_place(t, x):
    squares = x * x
    return np.exp(squares, out=squares)[1] + squares[0]


TRACED = {
    "branches": branches,
    "loops": loops,
    "newton": newton,
    "imported from math": lambda t, x: exp(-x[1]) * math.atan2(x[0], x[1]) + math.log(x[1], 2),
    "components": lambda t, x: (x[0], 2, np.hypot(*x)),
    "arrays": lambda t, x: np.exp(-np.dot(x, x)) + np.linalg.norm(x - [1, 2]) + (x**2).sum(),
    "matrix": lambda t, x: np.array([[1, 2], [3, 4]]) @ x,
    "where": lambda t, x: np.where((x[0] > 0) & (x[1] < 1), np.log(np.abs(x[0])), np.sign(x[0])),
    "remainders": lambda t, x: x[0] % 0.7 + x[0] // 0.3 + abs(x[0]) + round(x[0] * 1.1),
    "clip": lambda t, x: np.clip(x[0], -1, x[1]) + np.heaviside(x[0], 0.5) + np.sinc(x[1]),
    "interp": lambda t, x: np.interp(x[0], KNOTS, KNOTS**2) * x[1],
    "ends": lambda t, x: np.interp(x[0], KNOTS, KNOTS, left=5) + np.full_like(x[1], 2),
    "no NaN": lambda t, x: np.nan_to_num(np.sqrt(x[0])) + math.fsum(x) + np.linalg.norm(x, axis=0),
    "table": lambda t, x: sateen.Table(KNOTS * 2, KNOTS**2)(x[0]) * x[1],
    "special": lambda t, x: scipy.special.erf(x[0]) * scipy.special.gamma(x[1]),
    "special on the host": lambda t, x: scipy.special.iv(1, x[1]) * x[0],
    "host node": lambda t, x: sateen.host(SPLINE)(x[0]) * np.exp(x[1]),
    "select": lambda t, x: np.select([x[0] > 1, x[0] > 0], [x[1], 2], default=-1),
    "methods": lambda t, x: x[0].item() * x[1].real + len(f"{x[0]:.3f}"[:1]),
    "times a list": lambda t, x: x[0] * np.array([1, 2]) + x[1] ** [2, 3],
    "in place": in_place,
    "negated": lambda t, x: (1 if x[0] > 0 else 2) if -x[0] > 0.5 else 3,
    "a known test": lambda t, x: x[0] if x[1] ** 0 > 0 else x[1],
    "partial": functools.partial(lambda t, x, a: a * x[0], a=3),
}
ON_HOST = {
    "open loop": open_loop,
    "interpolator": lambda t, x: SPLINE(x[0]) * x[1],
    "root": lambda t, x: scipy.optimize.brentq(lambda r: r**3 + r - x[1], 0, 2),
    "index": lambda t, x: KNOTS[int(x[0] + 2)],
    "key": lambda t, x: {0.0: 1.0}.get(x[0], x[1]),
    "decimal digits": lambda t, x: round(x[0], 1),
    "sum of truths": lambda t, x: (x[0] > 0) + (x[1] > 1),
    "bits": lambda t, x: (x[0] > 0) & 3,
    "complex": lambda t, x: np.exp(1j * x[0]).real,
    "mixes points": lambda t, x: SPLINE(np.linalg.norm(x)),
    "mixes points by a sum": lambda t, x: SPLINE(x[0]) / np.sum(np.asarray(x) ** 2),
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.emulated] * (name in ("branches", "host node")))
        for name in TRACED
    ],
)
def test_is_traced(name, device):
    with np.errstate(all="ignore"):
        expected = by_quadrature(TRACED[name], GRID, BASIS, 0.3)
    plan = sateen.Projection(TRACED[name], GRID, BASIS, device=device)
    assert "as a graph" in repr(plan)
    assert_close(plan(t=0.3), expected)


@pytest.mark.parametrize("name", ON_HOST)
def test_falls_back_with_one_warning(name, device):
    with pytest.warns(sateen.HostFunctionWarning, match="called on the host") as caught:
        plan = sateen.Projection(ON_HOST[name], GRID, BASIS, device=device)
        fields = plan(), plan()
    assert [warning.filename for warning in caught] == [__file__]
    assert_close(fields[1], by_quadrature(ON_HOST[name], GRID, BASIS))


def test_a_host_node_is_called_for_its_own_direction_alone():
    counts = []

    @sateen.host
    def profile(x):
        counts.append(np.size(x))
        return SPLINE(x)

    grid = sateen.Grid([0, 0], [1, 1], [50, 50])
    plan = sateen.Projection(lambda t, x: profile(x[0]) * x[1], grid, BASIS)
    counts.clear()
    plan()
    assert 100 <= sum(counts) < 200


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.stack([a, b], axis=-1)[..., 1],
        lambda a, b: np.column_stack([a, b])[:, 0],
        lambda a, b: np.select([a > 0], [b]) + np.sinc(a) + np.i0(b) + np.polyval([1, 2], a),
        sateen.project("x0 * x1", sateen.SplineSpace(GRID, 1))._at_coordinates,
    ],
)
def test_pointwise_functions_get_whole_arrays(function):
    sizes = []
    node = sateen.host(lambda a, b: sizes.append(a.size) or function(a, b))
    found = sateen.project(lambda t, x: node(*x), GRID, BASIS)
    assert len(sizes) - sizes.index(max(sizes)) < 10 < max(sizes)
    assert_close(found, by_quadrature(lambda t, x: function(*x), GRID, BASIS))


def test_a_function_can_catch_the_errors_of_math(device):
    def root(t):
        return math.sqrt(5 - t)

    def guarded(t, x):
        try:
            return min(root(t) + math.exp(-t), 9.0) * x[1]
        except ValueError:
            return 7.0
        except OverflowError:
            return 8.0

    plan = sateen.Projection(guarded, GRID, BASIS, device=device)
    for t in 0.0, 6.0, -800.0:
        assert_close(plan(t), by_quadrature(guarded, GRID, BASIS, t))


@pytest.mark.parametrize(
    "function",
    [
        lambda t, x: max(0, math.log(5 - t)) * x[0],
        lambda t, x: x[0] if math.sqrt(5 - t + x[0] ** 2 / 1e3) > 1 else 0,
        lambda t, x: max(0, math.sqrt(t * t + (1 - t) ** 3 + 2 * abs(x[0]) / 1e3)),
        lambda t, x: np.fmin(1, math.asin(t / 5)) + math.sqrt(t + 1) * x[1],
    ],
)
def test_a_comparison_does_not_hide_a_domain_error_of_math(function, device):
    plan = sateen.Projection(function, GRID, BASIS, device=device)
    assert_close(plan(1.0), by_quadrature(function, GRID, BASIS, 1.0))
    with pytest.raises(ValueError):
        function(6.0, [0.5, 0.5])
    with pytest.raises(sateen.NotFiniteError):
        plan(6.0)
        plan.device.synchronize()


def test_a_nan_that_python_allows_may_be_hidden():
    def function(t, x):
        return max(1, math.sqrt(np.log(5 - t))) * x[0]

    assert_close(sateen.Projection(function, GRID, BASIS)(6.0), sateen.project("x0", GRID, BASIS))


def test_math_is_left_as_it_was():
    before = math.exp
    sateen.project(TRACED["imported from math"], GRID, BASIS)
    assert math.exp is before and exp is before


def test_a_trace_does_not_wait_for_another_threads():
    """One holds the device to retrace, while the other's function needs that device."""
    device, level, results = sateen.Device(), [1.0], []
    is_tracing, is_retracing = threading.Event(), threading.Event()
    spline = sateen.project(1, sateen.SplineSpace(GRID, 1, device=device))

    def waiting(t, x):
        if not isinstance(x[0], float):
            is_tracing.set()
            is_retracing.wait(60)
        return exp(spline([0, 1]) * x[0])

    def changing(t, x):
        if level[0] == 2:
            is_retracing.set()
        return level[0] * exp(x[0])

    def run_plan():
        is_tracing.wait(60)
        level[0] = 2.0
        results.append(np.asarray(plan()) / 2)

    plan = sateen.Projection(changing, GRID, BASIS, device=device)
    tasks = run_plan, lambda: results.append(sateen.project(waiting, GRID, BASIS))
    threads = [threading.Thread(target=task, daemon=True) for task in tasks]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(20)
    assert_close(*results)
    assert exp is math.exp and isinstance(exp, types.BuiltinFunctionType)


class Profile:
    level = 1.0

    def value(self, t, x):
        return self.level * x[1]


def captures():
    """Functions that are level * x[1], each with the way to set its level."""
    level, array, table, nested = 1.0, np.ones(2), {"a": [1.0]}, types.SimpleNamespace(a=1.0)
    profile, blocks = Profile(), sateen.BlockVector([sateen.VectorSpace(1, 0).zeros()])

    number, other, name = ctypes.c_double(1), Profile(), "level"
    on_host = sateen.host(lambda speed: array[0] * speed)

    def set_cell(value):
        nonlocal level
        level = value

    def helper():
        return LEVEL

    yield lambda t, x: level * x[1], set_cell
    yield lambda t, x: helper() * x[1], lambda value: globals().update(LEVEL=value)
    yield lambda t, x: array[1] * x[1], array.fill
    yield lambda t, x: table["a"][0] * x[1], lambda value: table["a"].insert(0, value)
    yield lambda t, x: nested.a * x[1], lambda value: setattr(nested, "a", value)
    yield lambda t, x: blocks.norm() * x[1], lambda value: blocks.assign([value])
    yield lambda t, x: number.value * x[1], lambda value: setattr(number, "value", value)
    yield lambda t, x: getattr(other, name) * x[1], lambda value: setattr(other, name, value)
    yield lambda t, x: on_host(x[1]), array.fill
    yield profile.value, lambda value: setattr(profile, "level", value)


class Factor:
    level = 1.0

    def __mul__(self, other):
        return self.level * other


class Settings(dict):
    level = 1.0


def hidden_captures(path):
    factor, settings, record = Factor(), Settings(), np.ones(1, [("a", float)])[0]
    field, scale = sateen.Field(GRID, BASIS, time=1.0), np.frompyfunc(lambda a: factor * a, 1, 1)
    np.save(path, 1.0)

    def with_default(t, x, a=1.0):
        return a * x[1]

    def reloaded(t, x):
        return x[1]

    def reload(value):
        reloaded.__code__ = eval(f"lambda t, x: {value} * x[1]").__code__

    yield lambda t, x: factor * x[1], lambda value: setattr(Factor, "level", value)
    yield lambda t, x: scale(1.0) * x[1], lambda value: setattr(factor, "level", value)
    yield lambda t, x: settings.level * x[1], lambda value: setattr(settings, "level", value)
    yield lambda t, x: record["a"] * x[1], lambda value: record.__setitem__("a", value)
    yield lambda t, x: field.time * x[1], lambda value: setattr(field, "time", value)
    yield lambda t, x: np.load(path) * x[1], lambda value: np.save(path, value)
    yield with_default, lambda value: setattr(with_default, "__defaults__", (value,))
    yield reloaded, reload


def test_captured_values_are_never_stale(tmp_path):
    unit = by_quadrature(lambda t, x: x[1], GRID, BASIS)
    for function, set_level in *captures(), *hidden_captures(str(tmp_path / "level.npy")):
        plan = sateen.Projection(function, GRID, BASIS)
        for level in 2.0, 3.0, 1.0:
            set_level(level)
            assert_close(plan(), level * unit)
            assert_close(sateen.project(function, GRID, BASIS), level * unit)


def test_an_unchanged_function_is_not_traced_again(monkeypatch):
    settings = (
        argparse.Namespace(level=1.0),
        collections.namedtuple("Named", "level")(1.0),
        dataclasses.make_dataclass("Frozen", ["level"], frozen=True, slots=True)(1.0),
    )
    functions = *TRACED.values(), Profile().value, lambda t, x: sum(s.level for s in settings)
    plans = [sateen.Projection(function, GRID, BASIS) for function in functions]
    for plan in plans:
        plan()
    monkeypatch.delattr(sateen.function, "Tracer")
    for plan in plans:
        plan()


@pytest.mark.emulated
def test_a_plan_follows_a_field_that_its_function_reads(device):
    source = sateen.project("x1", GRID, BASIS, device=device)
    plan = sateen.Projection(lambda t, x: 2 * source(x), GRID, BASIS, device=device)
    assert_close(plan(), 2 * np.asarray(source))
    sateen.project("x0", GRID, BASIS, out=source)
    assert_close(plan(), 2 * np.asarray(source))


def test_random_draws_do_not_become_one_constant():
    generator = np.random.default_rng(0)
    with pytest.warns(sateen.HostFunctionWarning):
        field = sateen.project(lambda t, x: generator.random(), GRID, BASIS)
    assert np.unique(field.cell_averages()).size == 15


def fails_everywhere(t, x):
    raise KeyError("mine")


def fails_on_a_branch(t, x):
    if x[0] > 1.5:
        raise KeyError("mine")
    return x[0]


def fails_on_the_host(t, x):
    if float(x[0]) > 1.8:
        raise KeyError("mine")
    return x[0]


@pytest.mark.filterwarnings("ignore::sateen.HostFunctionWarning")
@pytest.mark.parametrize("function", [fails_everywhere, fails_on_a_branch, fails_on_the_host])
def test_an_exception_comes_out_with_its_traceback(function, device):
    with pytest.raises(KeyError, match="mine") as caught:
        sateen.project(function, GRID, BASIS, device=device)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == function.__name__
    assert sateen.project("1", GRID, BASIS, device=device).integrate() == pytest.approx(4.8)


@pytest.mark.parametrize(
    "use",
    [
        lambda f: sateen.project(f, sateen.SplineSpace(GRID, 1)),
        lambda f: sateen.Mass(sateen.SplineSpace(GRID, 1), weight=f),
        lambda f: sateen.Species("gyrokinetic", GRID, cdim=1, mass=1, bmag=f),
        lambda f: sateen.Species("vlasov", GRID, cdim=1).maxwellian(density=f, temperature=1),
    ],
)
def test_it_does_so_wherever_a_function_is_taken(use):
    with pytest.raises(KeyError, match="mine"):
        use(lambda t, x: 3 + fails_on_a_branch(t, x))


def test_a_traced_value_that_escapes_is_harmless():
    kept = []
    sateen.project(lambda t, x: kept.append(x[0]) or 1.0, GRID, BASIS)
    symbol = next(value for value in kept if not isinstance(value, float))
    with pytest.raises(TypeError, match="outside the call"):
        symbol + 1
