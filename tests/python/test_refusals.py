"""Wrong arguments raise an exception that says what was expected, and nothing crashes."""

import copy
import random
import threading
import warnings

import numpy as np
import pytest
import sateen

GRID = sateen.Grid([0, 0], [1, 1], [3, 2])
BASIS = sateen.Basis("serendipity", ndim=2, order=1)
SHAPE = (3, 2, 4)


def read_only(shape):
    array = np.zeros(shape)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "kind", "message"),
    [
        (np.zeros(SHAPE, np.float32), TypeError, "float32, but must hold float64"),
        (np.zeros(SHAPE, ">f8"), TypeError, "must hold float64"),
        (np.zeros((3, 2, 5)), ValueError, r"\(3, 2, 5\), but must have \(3, 2, 4\)"),
        (np.zeros(SHAPE, order="F"), ValueError, "contiguous"),
        (read_only(SHAPE), ValueError, "read-only"),
        (np.zeros(193, np.uint8)[1:].view(float).reshape(SHAPE), ValueError, "aligned"),
        (np.zeros(SHAPE).tolist(), TypeError, "must be an array"),
        (sateen.Field(GRID, BASIS, read_only(SHAPE)), ValueError, "read-only"),
        (sateen.Field(GRID, BASIS, components=2), ValueError, "components"),
    ],
)
def test_an_output_is_never_copied(out, kind, message):
    with pytest.raises(kind, match=message):
        sateen.project("1", GRID, BASIS, out=out)
    assert not np.any(np.asarray(out))


def test_products_refuse_outputs_that_they_cannot_write():
    space = sateen.VectorSpace([6], [1])
    a, x = sateen.StencilMatrix(space), space.zeros()
    for out, message in (
        (sateen.Vector(space, read_only(8)), "read-only"),
        (sateen.VectorSpace([7], [1]).zeros(), "7"),
        (sateen.Vector(space, x.data[::-1]), "overlap"),
    ):
        with pytest.raises(ValueError, match=message):
            a.dot(x, out=out)


def test_asking_for_an_absent_gpu_is_an_error():
    with pytest.raises(sateen.UnavailableError):
        sateen.project("1", GRID, BASIS, device="cuda:999")


def test_plans_cannot_be_copied_or_reentered():
    plans = []
    plans.append(sateen.Projection(reentering(plans), GRID, BASIS))
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(plans[0]._plan)
    with pytest.raises(RuntimeError, match="within its own function"):
        plans[0]()


def test_an_update_cannot_be_reentered():
    updates = []
    mass = sateen.Mass(sateen.SplineSpace(GRID, 1), weight=reentering(updates), updatable=True)
    updates.append(mass.update)
    with pytest.raises(RuntimeError, match="within its own weight"):
        mass.update()


def reentering(plans):
    call = sateen.host(lambda x: [plan() for plan in plans] and x or x)
    return lambda t, x: call(x[0])


def test_a_deep_tree_of_operators_is_refused():
    a = sateen.identity(sateen.VectorSpace([4], [1]))
    with pytest.raises(ValueError):
        for _ in range(100000):
            a = 2 * a.T


def test_threads_share_a_plan():
    plan, results = sateen.Projection("t", GRID, BASIS), {}

    def work(t):
        results[t] = {plan(t).integrate() for _ in range(100)}

    threads = [threading.Thread(target=work, args=[t]) for t in (1.0, 2.0, 3.0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [[round(value, 9) for value in results[t]] for t in (1, 2, 3)] == [[1], [2], [3]]


def valid_calls():
    """Each is a function with arguments and options that it accepts."""
    space = sateen.VectorSpace([4, 3], [1, 1])
    splines = sateen.SplineSpace(GRID, 1)
    cube = sateen.SplineSpace(sateen.Grid(0, 1, [2, 2, 2]), 1)
    field, spline = sateen.project("1 + x0", GRID, BASIS), sateen.project("x0", splines)
    a, x, one = sateen.StencilMatrix(space), space.zeros(), sateen.identity(space)
    phase = sateen.Grid([0, -6], [1, 6], [2, 12])
    species = sateen.Species("vlasov", phase, cdim=1)
    f, mass = species.project("1"), sateen.Mass(splines, values=np.ones((6, 4)), updatable=True)
    box, point = [(0, 1), (0, 2)], np.full((1, 2), 0.5)
    plan = {"points": 2, "map": ["x0", "x1"], "parameters": {}, "t": 0.0}
    return [
        (sateen.Grid, [[0], [1], [3]], {}),
        (sateen.Basis, ["hybrid", 2, 1, 1], {}),
        (sateen.Device, ["cpu"], {"threads": 1, "isa": "auto", "stream": None, "comm": None}),
        (sateen.project, ["x0", GRID, BASIS], plan | {"out": None, "ghosts": 1, "components": 1}),
        (sateen.project, [lambda t, x: x[0], splines], plan | {"out": spline, "weight": 2}),
        (sateen.Projection("1", GRID, BASIS), [0.0, field], {"box": box, "values": None}),
        (sateen.Projection(None, GRID, BASIS), [], {"box": None, "values": np.ones((3, 2, 2, 2))}),
        (sateen.Field, [GRID, BASIS, None], {"components": 1, "layout": box, "owned": box}),
        (field, [point], {}),
        (field.integrate, [box], {}),
        (field.weak_multiply, [field, None], {}),
        (field.weak_divide, [field, None], {}),
        (sateen.Table, [[0, 1], [2, 3]], {"interpolation": "linear"}),
        (sateen.Table([0, 1], [2, 3]), [0.5], {}),
        (sateen.Species, ["gyrokinetic", phase], {"cdim": 1, "mass": 1, "order": 1, "bmag": 1}),
        (species.maxwellian, [], {"density": 1, "drift": 0, "temperature": 1, "out": f}),
        (species.moments, [f, "M0"], {}),
        (sateen.VectorSpace, [[4, 3], [1, 1]], {"periods": True, "shifts": 1, "owned": box}),
        (sateen.Vector, [space, np.zeros((6, 5))], {}),
        (x.assign, [np.ones(12)], {}),
        (x.axpy, [2.0, x, 1.0], {}),
        (x.inner, [x], {}),
        (sateen.StencilMatrix, [space, space, [1, 0], None], {}),
        (a.dot, [x, space.zeros()], {"transpose": True}),
        (a.transpose, [False, a.T], {}),
        (a.set, [[[0, 0]], [[0, 1]], [1.0]], {}),
        (one.dot, [x, None], {}),
        (sateen.difference, [space, sateen.VectorSpace([3, 3], [1, 1]), 0], {}),
        (sateen.mask, [space, [(True, False)] * 2], {}),
        (sateen.block, [[[a, None], [None, one]]], {}),
        (sateen.kronecker, [space, space, [np.eye(4), None]], {}),
        (sateen.diagonal, [x], {}),
        (sateen.solve, [one, x, "gmres"], {"preconditioner": one, "restart": 3, "x0": x}),
        (sateen.SplineSpace, [GRID, 2], {"multiplicity": 1, "breakpoints": [None] * 2, "pads": 2}),
        (splines.basis_values, [0, 0.5, 1], {}),
        (splines.quadrature, [0, 2], {}),
        (spline, [point], {}),
        (spline.on_grid, [[0.5], [0.5]], {"derivative": 1}),
        (sateen.Mass, [splines, splines], {"weight": "x0", "points": 2, "matrices": None}),
        (mass.update, [0.0], {"values": np.ones((6, 4))}),
        (mass.block_form, [0, 0], {}),
        (sateen.DeRham, [cube, ["x0", "x1", "x2"]], {}),
    ]


def test_odd_arguments_raise_and_never_crash():
    calls = valid_calls()
    odd = [None, -1, 0, 7, 2**31, 2**63, -(2**63), 2**70, 0.5, np.nan, np.inf, 1j, "", "x\0", b"x"]
    odd += [
        [],
        [[]],
        {},
        {0: 1},
        [-1, -1],
        [2**40, 2**40],
        [None, None],
        [(0, 9), (-9, 1)],
        object(),
    ]
    odd += [np.zeros(0), np.zeros((0, 2)), np.full((1, 2), np.nan), np.ones(2, object), len]
    odd += [value for _, arguments, options in calls for value in (*arguments, *options.values())]
    refusals = TypeError, ValueError, IndexError, OverflowError, MemoryError, sateen.Error
    generator = random.Random(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for function, arguments, options in calls:
            function(*arguments, **options)
            for place in [*range(len(arguments)), *options]:
                for value in odd[:29] + generator.sample(odd, 25):
                    changed = [value if i == place else a for i, a in enumerate(arguments)]
                    keywords = options | {place: value} if place in options else options
                    try:
                        function(*changed, **keywords)
                    except refusals:
                        pass
