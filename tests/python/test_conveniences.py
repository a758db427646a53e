"""The smaller methods and operators, against NumPy."""

import copy
import struct

import numpy as np
import pytest
import sateen
from support import assert_close, on_device, random_vector

SPACE = sateen.VectorSpace([5], [1])
GRID = sateen.Grid([0, 0], [1, 2], [2, 4])


def random_matrix(space, seed=0):
    """With a dominant diagonal."""
    generator = np.random.default_rng(seed)
    data = generator.uniform(-1, 1, (*space.shape, 3)).astype(space.dtype) + [0, 4, 0]
    if space.dtype == complex:
        data += 1j * generator.uniform(-1, 1, data.shape)
    return sateen.StencilMatrix(space, data=data)


@pytest.mark.parametrize("spaces", [SPACE, [SPACE, SPACE]])
def test_vectors_change_in_place(spaces):
    x, y = random_vector(spaces), random_vector(spaces, 1)
    expected, same = (x.toarray() + y.toarray()) * 3 / 4 - y.toarray(), x
    x += y
    x *= 3
    x /= 4
    x -= y
    assert x is same
    assert_close(x.toarray(), expected)


def test_copies_of_a_vector_are_independent():
    x = random_vector(SPACE)
    expected, copies = x.toarray().copy(), [copy.copy(x), copy.deepcopy(x)]
    x *= 0
    for duplicate in copies:
        assert_close(duplicate.toarray(), expected)


def test_matrices_change_in_place():
    a, b = random_matrix(SPACE), random_matrix(SPACE, 1)
    dense_a, dense_b, before = a.toarray(), b.toarray(), a.copy()
    a += b
    a *= 3
    a -= b
    assert_close(a.toarray(), 3 * dense_a + 2 * dense_b)
    assert_close((before + b).toarray(), dense_a + dense_b)
    assert_close((-(before + sateen.identity(SPACE))).toarray(), -dense_a - np.eye(5))


def test_assembly_adds_the_upper_ghosts_to_their_owners():
    ring = sateen.VectorSpace([3], [1], periods=[True])
    x = sateen.Vector(ring, np.array([9.0, 1, 2, 3, 4]))
    a = sateen.StencilMatrix(ring, data=np.outer(x.data, [1, 2, 3]))
    x.assemble()
    a.assemble()
    assert_close(x.data, [0, 5, 2, 3, 0])
    assert_close(a.data, np.outer(x.data, [1, 2, 3]))


def test_adjoints_and_conjugates():
    space, values = sateen.VectorSpace([5], [1], dtype=complex), np.exp(1j * np.arange(5))
    a, real = random_matrix(space), random_matrix(SPACE)
    assert_close((a @ a).H.toarray(), (a.toarray() @ a.toarray()).conj().T)
    assert_close(space.zeros().assign(values).conjugate().toarray(), values.conj())
    assert_close(real.matvec(values), real.toarray() @ values)


def test_the_diagonal_of_blocks_with_a_gap():
    a = random_matrix(SPACE)
    blocks = sateen.block([[a, a], [sateen.zero(SPACE, SPACE), None]])
    assert_close(blocks.diagonal().toarray(), [*np.diag(a.toarray()), *np.zeros(5)])


def test_inverses_between_blocks_of_masks():
    dense = random_matrix(SPACE).toarray()
    k = sateen.kronecker(SPACE, SPACE, [dense])
    lower, upper = (sateen.mask(SPACE, [faces]) for faces in [(True, False), (False, True)])
    masks = sateen.block_diagonal([lower, upper])
    system = masks @ sateen.block_diagonal([k, k]) @ masks
    assert_close(system.inverse().toarray(), np.linalg.pinv(system.toarray()))
    assert_close(masks.inverse().toarray(), np.diag([0.0, 1, 1, 1, 1, 1, 1, 1, 1, 0]))


def test_a_scaled_inverse_undoes_a_scaled_kronecker_product():
    dense, scales = random_matrix(SPACE).toarray(), np.arange(1.0, 6)
    k, s = sateen.kronecker(SPACE, SPACE, [dense]), sateen.diagonal(SPACE.zeros().assign(scales))
    expected = np.linalg.inv(np.outer(scales, scales) * dense)
    assert_close((s @ k @ s).scaled_inverse(k).toarray(), expected)


def test_a_solve_may_overwrite_a_block_of_its_right_side():
    a, b = random_matrix(SPACE), random_vector([SPACE, SPACE])
    system, before = sateen.block_diagonal([a, 2 * a]), b.toarray()
    x, _ = sateen.Solver(system, "gmres").solve(b, out=sateen.BlockVector([b[1], b[0]]))
    assert_close(system.toarray() @ x.toarray(), before, 1e-9)


def test_the_divergence_of_a_curl_vanishes_between_walls():
    walls = sateen.SplineSpace(sateen.Grid(0, 1, [2, 2, 2]), 1, dirichlet=True)
    derham = sateen.DeRham(walls)
    flux = derham.curl @ random_vector(derham.curl.domain)
    assert (derham.div @ flux).norm() < 1e-14 * flux.norm()
    assert np.flatnonzero(derham.mask("H1").diagonal().toarray()).tolist() == [13]


def test_points_of_grids_and_splines():
    assert_close(GRID.centers(1), [0.25, 0.75, 1.25, 1.75])
    assert_close(sateen.SplineSpace(GRID, 2).greville(0), [0, 0.25, 0.75, 1])
    phase = sateen.Basis("gkhybrid", ndim=3, order=1, cdim=1)
    assert phase.configuration.degrees.tolist() == [[0], [1]]


def test_a_spline_too_large_for_the_caches_has_the_right_values():
    space = sateen.SplineSpace(sateen.Grid(0, 1, [600, 600]), 1)
    points = np.random.default_rng(0).uniform(0, 1, (100, 2))
    points[-20:] = 1
    assert_close(sateen.project("x0 * x1", space)(points), points.prod(axis=1), 1e-12)


def test_a_time_series_and_its_metadata(tmp_path):
    metadata = b"\x82\xa4done\xc3\xa4name\xa1e"
    head = b"gkyl0" + struct.pack("<3q", 1, 2, len(metadata)) + metadata
    (tmp_path / "e.gkyl").write_bytes(head + struct.pack("<3q6d", 2, 16, 2, 0.5, 1.5, 1, 2, 3, 4))
    with sateen.File(tmp_path / "e.gkyl") as file:
        times, values = file.series()
        assert file.metadata == {"done": 1, "name": "e"} and "series" in repr(file)
    assert times.tolist() == [0.5, 1.5] and values.tolist() == [[1, 2], [3, 4]]


def test_descriptions_say_what_an_object_is():
    species, splines = sateen.Species("vlasov", GRID, cdim=1), sateen.SplineSpace(GRID, 1)
    described = {
        "cpu: 1 threads": sateen.Device("cpu", threads=1),
        "Table of 1 coordinates": sateen.Table([0, 1], [0, 1]),
        "vlasov 1x1v": species,
        "Distribution from function": sateen.Distribution(species, "1"),
        "BlockVector": sateen.zeros([SPACE, SPACE]),
        "gmres on cpu": sateen.Solver(sateen.identity(SPACE), "gmres"),
        "SplineProjection": sateen.SplineProjection("1", splines),
        "DeRham from": sateen.DeRham(sateen.SplineSpace(sateen.Grid(0, 1, [1] * 3), 1)),
    }
    for words, thing in described.items():
        assert words in repr(thing)


@pytest.mark.emulated
def test_a_gpu_array_describes_itself_and_reaches_the_host(gpu):
    array = on_device(np.arange(3.0), gpu)
    assert "(3,) float64 on cuda" in repr(array) and "cuda" in repr(array.device)
    assert array.__cuda_array_interface__["shape"] == (3,)
    assert np.from_dlpack(array, device="cpu").tolist() == [0, 1, 2]


def test_a_zero_weight_clears_the_matrix_that_it_is_given():
    splines = sateen.SplineSpace(GRID, 1)
    matrix = sateen.StencilMatrix(sateen.project("1", splines).space)
    matrix.data[...] = 1
    sateen.Mass(splines, weight="0", form="stored", matrices=[matrix])
    assert not matrix.toarray().any()
