"""The rows of projection.c in JAX: one compiled function broadcasts the formula over all points
and multiplies by the weights. Arguments select rows; JAX_PLATFORMS selects the device."""

import itertools
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import pi

try:
    import jax
    import jax.numpy as jnp
    import numpy as np
except ImportError:
    print("JAX is not installed")
    sys.exit(0)

jax.config.update("jax_enable_x64", True)
CHARGE, MASS = 1.602176487e-19, 9.10938215e-31
Formula = Callable[..., list[jax.Array]]


def maxwellian(scale: float) -> Formula:
    def formula(t: jax.Array, *x: jax.Array) -> list[jax.Array]:
        density = 1 + 0.5 * jnp.exp(-(x[0] ** 2) / 0.1) * jnp.cos(x[1]) ** 2
        temperature = scale * (1 + 0.3 * jnp.tanh(4 * x[0]) * jnp.exp(-(x[1] ** 2) / 4))
        field = 1 / (1 + 0.3 * x[0] * jnp.cos(x[1]))
        energy = (x[2] - 0.2 * jnp.sin(x[1])) ** 2 / 2 + x[3] * field
        return [density * (2 * pi * temperature) ** -1.5 * jnp.exp(-energy / temperature)]

    return formula


def source(t: jax.Array, *x: jax.Array) -> list[jax.Array]:
    rate = 5.3e23 * jnp.maximum(jnp.exp(-((x[0] - 1) ** 2) / 1e-4), 0.1)
    shape = jnp.where(abs(x[2]) <= 1, 1 + jnp.sqrt(1 - x[2] ** 2), 1e-40)
    temperature = jnp.where(x[0] < 1.015, 80.0, 30.0) * CHARGE
    energy = MASS * x[3] ** 2 / 2 + x[4] * 0.425 / x[0]
    return [rate * shape * (MASS / (2 * pi * temperature)) ** 1.5 * jnp.exp(-energy / temperature)]


def two_stream(t: jax.Array, x: jax.Array, v: jax.Array) -> list[jax.Array]:
    beams = jnp.exp(-((v - 1) ** 2) / 0.08) + jnp.exp(-((v + 1) ** 2) / 0.08)
    return [(1 + 1e-6 * jnp.cos(x / 2)) * beams / (0.4 * (2 * pi) ** 0.5)]


def antenna(t: jax.Array, x: jax.Array, y: jax.Array, z: jax.Array) -> list[jax.Array]:
    current = zero = jnp.zeros(())
    for m in range(1, 9):
        angle = (1 + m % 2) * x + (m // 2 - 2) * y + 0.1 * (-1) ** m * z - 0.09 * t + 0.7 * m
        current = current + jnp.cos(angle) / m
    return [zero, zero, jnp.where(t < 5, jnp.sin(pi * t / 10) ** 2, 1) * current]


def drifting(t: jax.Array, *x: jax.Array) -> list[jax.Array]:
    density = 1 + 0.2 * jnp.cos(x[0]) * jnp.cos(x[1]) * jnp.cos(x[2])
    temperature = 1 + 0.1 * jnp.sin(x[2])
    square = (x[3] + 0.3 * jnp.sin(x[1])) ** 2 + (x[4] - 0.3 * jnp.sin(x[0])) ** 2 + x[5] ** 2
    return [density * (2 * pi * temperature) ** -1.5 * jnp.exp(-square / (2 * temperature))]


def tangled(t: jax.Array, x: jax.Array, y: jax.Array, z: jax.Array) -> list[jax.Array]:
    return [jnp.tanh(x * y + z) * jnp.exp(-((x - z) ** 2) * y)]


@dataclass
class Row:
    """The basis has these degrees, with one quadratic direction at a time unless it is `full`."""

    formula: Formula
    axes: Sequence[tuple[float, float, int]]
    degrees: Sequence[int]
    points: int = 0
    full: bool = False


def cube(*cells: int) -> list[tuple[float, float, int]]:
    return [(0, 1, count) for count in cells]


def with_ghosts(*cells: int) -> list[tuple[float, float, int]]:
    sizes = zip((2 * pi, 2 * pi, 20 * pi), cells, strict=True)
    return [(-size / n, size + size / n, n + 2) for size, n in sizes]


PHASE = [(-1, 1, 8), (-pi, pi, 400), (-6, 6, 32), (0, 18, 64)]
LAYER = [(0.95, 1.05, 32), (-0.1, 0.1, 64), (-2, 2, 16), (-1.0609643e7, 1.0609643e7, 12)]
SIX = [(0, 2 * pi, 8)] * 3 + [(-6, 6, 12)] * 3
ROWS = {
    "maxwellian-2": Row(maxwellian(1), PHASE, (1, 1, 2, 1), points=2),
    "maxwellian": Row(maxwellian(1), PHASE, (1, 1, 2, 1)),
    "maxwellian-3": Row(maxwellian(1), PHASE, (1, 1, 2, 1), points=3),
    "maxwellian-cold": Row(maxwellian(0.01), PHASE, (1, 1, 2, 1)),
    "source-3x2v": Row(source, [*LAYER, (0, 9.0475849e-17, 8)], (1, 1, 1, 2, 1)),
    "two-stream": Row(two_stream, [(-2 * pi, 2 * pi, 1024), (-6, 6, 512)], (2, 2)),
    "two-stream-small": Row(two_stream, [(-2 * pi, 2 * pi, 64), (-6, 6, 32)], (2, 2)),
    "antenna": Row(antenna, with_ghosts(32, 32, 64), (2, 2, 2)),
    "antenna-small": Row(antenna, with_ghosts(8, 8, 8), (2, 2, 2)),
    "drifting-6d-hybrid": Row(drifting, SIX, (1, 1, 1, 2, 2, 2)),
    "drifting-6d-order-2": Row(drifting, SIX, (2,) * 6),
    "inseparable": Row(tangled, cube(127, 131, 113), (2, 2, 2)),
    "inseparable-thin": Row(tangled, cube(1021, 997, 1), (1, 1, 1)),
    "inseparable-order-8": Row(tangled, cube(29, 31, 37), (8, 8, 8), full=True),
    "inseparable-averages": Row(tangled, cube(255, 257, 251), (0, 0, 0), points=2),
}


def quadrature(
    axes: Sequence[tuple[float, float, int]], modes: np.ndarray, counts: Sequence[int]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights as (points, modes), and coordinates that broadcast to (*cells, *points)."""
    ndim = len(axes)
    weights, coordinates = np.ones((1, len(modes))), []
    for j, ((lower, upper, cells), count) in enumerate(zip(axes, counts, strict=True)):
        xi, weight = np.polynomial.legendre.leggauss(count)
        values = np.polynomial.legendre.legvander(xi, modes.max())[:, modes[:, j]]
        factor = weight[:, None] * values * np.sqrt(modes[:, j] + 0.5)
        weights = (weights[:, None] * factor).reshape(-1, len(modes))
        shape = [1] * (2 * ndim)
        shape[j], shape[ndim + j] = cells, count
        places = np.arange(cells)[:, None] + (xi + 1) / 2
        coordinates.append((lower + places * (upper - lower) / cells).reshape(shape))
    return weights, coordinates


def time_row(row: Row) -> float:
    """The median seconds of a call."""
    modes = np.array(
        [
            mode
            for mode in itertools.product(*(range(degree + 1) for degree in row.degrees))
            if row.full or mode.count(2) <= 1
        ]
    )
    counts = [row.points or degree + 1 for degree in row.degrees]
    weights, coordinates = quadrature(row.axes, modes, counts)

    @jax.jit
    def project(t: jax.Array, matrix: jax.Array, *x: jax.Array) -> jax.Array:
        every_point = jnp.broadcast_shapes(*(axis.shape for axis in x))
        parts = [jnp.broadcast_to(part, every_point) for part in row.formula(t, *x)]
        return jnp.stack([part.reshape(-1, len(matrix)) @ matrix for part in parts], axis=1)

    arguments = (jnp.asarray(1.0), jnp.asarray(weights), *map(jnp.asarray, coordinates))
    project(*arguments).block_until_ready()
    times: list[float] = []
    while sum(times) < 0.2:
        start = time.perf_counter()
        project(*arguments).block_until_ready()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


if __name__ == "__main__":
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}, ms")
    for name, row in ROWS.items():
        if len(sys.argv) == 1 or any(word in name for word in sys.argv[1:]):
            print(f"{name:22} {time_row(row) * 1e3:20.4f}", flush=True)
