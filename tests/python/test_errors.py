"""Each mistake raises the fitting exception, with words that name its cause."""

import warnings

import numpy as np
import pytest
import sateen
from support import DATA

GRID = sateen.Grid([0, 0], [1, 1], [3, 2])
BASIS = sateen.Basis("serendipity", ndim=2, order=1)
FIELD = sateen.project("1", GRID, BASIS)
SPACE = sateen.VectorSpace([4], [1])
MATRIX = sateen.StencilMatrix(SPACE)
ONE = sateen.identity(SPACE)
SPLINES = sateen.SplineSpace(GRID, 1)
DE_RHAM = sateen.DeRham(sateen.SplineSpace(sateen.Grid(0, 1, [1] * 3), 1))
SPECIES = sateen.Species("vlasov", GRID, cdim=1)
LINEAR_FILE = DATA / "dg" / "ser_1d_p1.gkyl"
PLAIN_FILE = DATA / "dg" / "gk_func_2x2v_maps-jacobvel.gkyl"
MASKED = np.ma.masked_array(np.zeros(6), mask=[0, 1, 0, 0, 0, 0])


def project(function, **options):
    return sateen.project(function, GRID, BASIS, **options)


def multiply_by(dot):
    return sateen.from_function(SPACE, SPACE, dot) @ SPACE.zeros()


def scale_a_read_only_matrix():
    data = np.zeros((6, 3))
    data.flags.writeable = False
    matrix = sateen.StencilMatrix(SPACE, data=data)
    matrix *= 2


def solve_within_a_solve():
    b = SPACE.zeros().assign(np.ones(4))
    solver = sateen.Solver(sateen.from_function(SPACE, SPACE, lambda x, y: solver.solve(b)))
    solver.solve(b)


def update_after_a_captured_value_changed():
    level = [1.0]
    mass = sateen.Mass(SPLINES, weight=lambda t, x: level[0], updatable=True)
    level[0] = 2.0
    mass.update()


WRONG_TYPES = {
    "no function takes the parameter 'a'": lambda: project("1", parameters={"a": 1}),
    "must be a real number": lambda: project("a", parameters={"a": 1j}),
    "must return real numbers": lambda: project(lambda t, x: "one"),
    "table takes 1 coordinates, not 2": lambda: sateen.Table([0, 1], [0, 1])(0, 0),
    "at least one moment": lambda: SPECIES.moments(SPECIES.project("1")),
    "float64 or complex128, not float32": lambda: sateen.VectorSpace([4], [1], dtype="f4"),
    "an Operator comes from": lambda: sateen.Operator((SPACE,), (SPACE,)) @ SPACE.zeros(),
    "into its second argument": lambda: multiply_by(lambda x, y: x.copy()),
    "one line for each of 2": lambda: sateen.project("1", SPLINES).on_grid([0.5]),
    r"unsupported operand type.* for \*": lambda: ONE * ONE,
}
WRONG_VALUES = {
    "'out' cannot name a parameter": lambda: project("out", parameters={"out": 1}),
    "direction must be 0 to 1": lambda: sateen.Projection("1", GRID, BASIS).points(2),
    "labels has 1 entries": lambda: FIELD.plot(labels=["x"]),
    "some, not all, of the directions": lambda: FIELD.plot(at={0: 0.5, 1: 0.5}),
    "component must be 0 to 0": lambda: FIELD.plot(component=1),
    "ser_1d_p1.gkyl.* has .*, not": lambda: sateen.read(LINEAR_FILE, BASIS),
    "no multiple of 4 modes": lambda: sateen.read(PLAIN_FILE, BASIS),
    "data has masked entries": lambda: sateen.Vector(SPACE, MASKED),
    "values has masked entries": lambda: sateen.Table(np.arange(6), MASKED),
    "strides of whole entries": lambda: sateen.Vector(
        sateen.VectorSpace([4], [1], dtype=complex), np.zeros((6, 3))[:, :2].view(complex)[:, 0]
    ),
    "on the CPU, use NumPy": lambda: sateen.DeviceArray((2,), device="cpu"),
    "at least one block": lambda: sateen.BlockVector([]),
    r"must have \(8,\)": lambda: sateen.zeros([SPACE, SPACE]).assign(np.ones(7)),
    "have 1 and 2 directions": lambda: sateen.StencilMatrix(SPACE, sateen.VectorSpace([4, 4], 1)),
    "matrix is read-only": scale_a_read_only_matrix,
    r"rows has the shape \(1, 2\)": lambda: MATRIX.set([[0, 1]], [0, 1], [1.0, 2.0]),
    "needs a block": lambda: sateen.block([[ONE, None], [None, None]]),
    "1 to 3 directions, not 4": lambda: sateen.SplineSpace(sateen.Grid(0, 1, [1] * 4), 1),
    "an entry for each of 2": lambda: sateen.SplineSpace(GRID, 1, dirichlet=[True] * 3),
    "out has 2 blocks": lambda: sateen.project("1", SPLINES, out=sateen.zeros([SPACE, SPACE])),
    "updatable=True": lambda: DE_RHAM.mass("H1").update(),
    "weight captured has changed": update_after_a_captured_value_changed,
    r"x has the shape \(1,\)": lambda: DE_RHAM.weight("H1")(0, [0.5]),
}
MISTAKES = {
    words: (kind, call)
    for kind, calls in {
        TypeError: WRONG_TYPES,
        ValueError: WRONG_VALUES,
        RuntimeError: {"within its own solve": solve_within_a_solve},
        sateen.FileError: {
            "states no basis": lambda: sateen.read(PLAIN_FILE),
            "holds a field, not a series": lambda: sateen.File(LINEAR_FILE).series(),
        },
    }.items()
    for words, call in calls.items()
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named(words):
    kind, call = MISTAKES[words]
    with pytest.raises(kind, match=words):
        call()


@pytest.mark.filterwarnings("ignore::sateen.HostFunctionWarning")
def test_a_function_keeps_its_count_of_results():
    with pytest.raises(ValueError, match="returns . values here, but . before"):
        project(lambda t, x: [1.0, 2.0] if x[0] > 0.5 else [1.0])


@pytest.mark.emulated
def test_mistakes_with_gpu_arrays(gpu):
    array = sateen.DeviceArray((2,))
    field = sateen.Field(GRID, BASIS, device=gpu)
    for kind, words, call in [
        (TypeError, "not float32", lambda: sateen.DeviceArray((2,), "f4")),
        (ValueError, "cannot have the shape", lambda: sateen.DeviceArray((-1,))),
        (MemoryError, "cannot allocate", lambda: sateen.DeviceArray((2**62,))),
        (ValueError, "without a copy", lambda: array.__array__(copy=False)),
        (ValueError, "without a copy", lambda: field.__array__(copy=False)),
        (IndexError, "only a whole GPU array", lambda: array.__setitem__(0, 1.0)),
        (BufferError, "only be shared in place", lambda: array.__dlpack__(copy=True)),
        (ValueError, "cuda", lambda: FIELD.weak_multiply(field)),
    ]:
        with pytest.raises(kind, match=words):
            call()


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
@pytest.mark.parametrize("poison", [np.nan, 1e308])
def test_a_product_that_goes_wrong_never_gives_a_wrong_solution(method, poison):
    entries, b = np.array([1.0, 2, 3, 5]), SPACE.zeros().assign(np.ones(4))

    def dot(x, y):
        products.append(x)
        y.assign(np.full(4, poison) if len(products) == spoiled else entries * x.toarray())

    solver = sateen.Solver(sateen.from_function(SPACE, SPACE, dot), method)
    for spoiled in range(1, 10):
        products = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            x, info = solver.solve(b)
        assert np.isfinite(x.toarray()).all()
        assert len(caught) == (not info.converged)
        assert not info.converged or np.allclose(entries * x.toarray(), 1)
        assert not (info.converged and np.isnan(poison) and spoiled <= len(products))
