"""Other libraries' arrays. Those that are not installed are skipped."""

import gc
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest
import sateen
from support import assert_close, by_quadrature

GRID = sateen.Grid([0, 0], [1, 1], [6, 5])
BASIS = sateen.Basis("serendipity", ndim=2, order=1)
EXPECTED = by_quadrature(lambda t, x: x[0] * x[1], GRID, BASIS)
CYCLES = 200_000_000  # About 0.1 s on a GPU.


class Foreign:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_dlpack_shares_memory_and_keeps_its_owner_alive():
    array = np.zeros(EXPECTED.shape)
    field = sateen.Field(GRID, BASIS, Foreign(array))
    sateen.project("x0 * x1", GRID, BASIS, out=field)
    assert_close(array, EXPECTED)
    owner = weakref.ref(array)
    del array
    gc.collect()
    assert_close(field, EXPECTED)
    del field
    gc.collect()
    assert owner() is None


@pytest.mark.emulated
def test_a_gpu_array_passes_through_dlpack(gpu):
    array = sateen.DeviceArray(EXPECTED.shape)
    sateen.project("x0 * x1", GRID, BASIS, out=Foreign(array))
    assert_close(array, EXPECTED)
    with pytest.raises(ValueError, match="out is on cpu, but must be on cuda:0"):
        sateen.project("x0 * x1", GRID, BASIS, out=EXPECTED.copy(), device=gpu)
    with pytest.raises(ValueError, match="out is on cuda:0, but must be on cpu"):
        sateen.project("x0 * x1", GRID, BASIS, out=array, device="cpu")


def test_torch_in_both_directions(device):
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(EXPECTED.shape, dtype=torch.float64, device=device)
    sateen.project("x0 * x1", GRID, BASIS, out=tensor)
    assert_close(tensor.cpu(), EXPECTED)
    field = sateen.project("x0 * x1", GRID, BASIS, device=device)
    shared = torch.from_dlpack(field)
    shared *= 2
    assert field.integrate() == pytest.approx(0.5)
    del field
    gc.collect()
    assert_close(shared.cpu(), 2 * EXPECTED)
    with pytest.raises(TypeError, match="float32, but must hold float64"):
        sateen.project("x0", GRID, BASIS, out=tensor.float())


def test_jax_is_read_but_never_written(device):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    array = jax.device_put(EXPECTED, jax.devices(device)[0]) * 2
    assert sateen.Field(GRID, BASIS, array).integrate() == pytest.approx(0.5)
    with pytest.raises(ValueError, match="read-only"):
        sateen.project("x0", GRID, BASIS, out=array)
    field = sateen.project("x0 * x1", GRID, BASIS, device=device)
    assert_close(jax.dlpack.from_dlpack(field) + 0, EXPECTED)


def test_cupy_in_both_directions_and_with_strides(gpu):
    cupy = pytest.importorskip("cupy")
    field = sateen.project("x0 * x1", GRID, BASIS, device=gpu)
    assert cupy.from_dlpack(field).data.ptr == cupy.asarray(field.data).data.ptr
    assert_close(cupy.from_dlpack(field).get(), EXPECTED)
    values = field(cupy.full((3, 2), 0.5))
    assert_close(cupy.from_dlpack(values).get(), np.full(3, 0.25))
    array = cupy.arange(20.0)
    x = sateen.Vector(sateen.VectorSpace([8], [1], device=gpu), data=array[::2])
    x *= -1
    assert np.array_equal(array.get(), np.arange(20) * np.tile([-1, 1], 10))
    assert np.array_equal(x, -np.arange(0, 20, 2))
    backwards = sateen.Vector(x.space, data=array[::-2])
    assert np.array_equal(backwards, np.arange(19, 0, -2))
    with pytest.raises(TypeError, match="holds float32"):
        sateen.Vector(x.space, data=cupy.zeros(10, "float32"))


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_work_is_ordered_with_the_current_stream(gpu, has_own_stream):
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream()
    device = sateen.Device(gpu, stream=stream if has_own_stream else None)
    tensor = torch.zeros(10, dtype=torch.float64, device=gpu)
    x = sateen.Vector(sateen.VectorSpace([8], [1], device=device), data=tensor)
    x *= 2
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(CYCLES)
        tensor.fill_(1)
        x *= 2
        tensor += 1
        assert tensor.tolist() == [3] * 10
    torch.cuda._sleep(CYCLES)
    tensor.fill_(5)
    assert x.inner(x) == 200


@pytest.mark.emulated
def test_a_new_vector_in_reused_memory_has_nothing_of_the_old(gpu):
    space = sateen.VectorSpace(5, 1, device=sateen.Device(gpu))
    x = space.zeros()
    x.data[...] = 3
    kept = 2 * x
    for _ in range(3):
        assert np.array_equal(-x, np.full(7, -3))
        assert np.array_equal(space.zeros(), np.zeros(7))
    assert np.array_equal(kept, np.full(7, 6))


@pytest.mark.emulated
def test_cell_averages_and_copies_of_a_large_field(device):
    grid, basis = sateen.Grid(0, 1, [90, 100]), sateen.Basis("tensor", ndim=2, order=1)
    data = np.random.default_rng(0).random((92, 102, 8))
    field = sateen.Field(grid, basis, data, ghosts=1).to(device).to(device)
    assert np.array_equal(field.to("cpu"), data)
    assert np.array_equal(field.cell_averages(), data[1:-1, 1:-1, ::4] / 2)


def test_idle_threads_soon_sleep_and_the_environment_stays():
    settings = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    program = "import os, sateen; assert 'GOMP_SPINCOUNT' not in os.environ; sateen.Device()"
    shown = subprocess.check_output(
        [sys.executable, "-c", program],
        env=settings | {"OMP_DISPLAY_ENV": "verbose"},
        stderr=subprocess.STDOUT,
        text=True,
    )
    if "GOMP_SPINCOUNT" not in shown:
        pytest.skip("this is not GCC's OpenMP")
    assert "GOMP_SPINCOUNT = '3000'" in shown
