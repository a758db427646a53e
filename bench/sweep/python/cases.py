"""What the families of operations share: random cases, their arrays, and the form of a row."""

import dataclasses
import functools
import importlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

BYTES = {"tiny": 2e4, "thin": 5e7, "odd": 1e7, "large": 2e8}  # Of a case's largest array.
Work = Callable[[], Any]


@dataclasses.dataclass
class Row:
    """An operation that must move `size` bytes, and a peer that gives the same numbers.

    `read` turns the operation's result into an array, where that is not plain.
    """

    name: str
    size: float
    work: Work
    peer: Work | None = None
    read: Callable[[Any], Any] | None = None
    tolerance: float = 1e-10


Rows = Iterator[Row]


class Case(random.Random):
    """A source of random choices that its name fixes. `xp` is NumPy or CuPy, and `scipy` suits."""

    def __new__(cls, *arguments: str) -> "Case":
        return super().__new__(cls)

    def __init__(self, name: str, size: str, device: str) -> None:
        super().__init__(name)
        self.name, self.size, self.device, self.description = name, size, device, ""
        self.xp: Any = importlib.import_module("cupy" if device == "cuda" else "numpy")

    def scipy(self, module: str) -> Any:
        prefix = "cupyx." if self.device == "cuda" else ""
        return importlib.import_module(f"{prefix}scipy.{module}")

    def extents(self, ndim: int, cell_bytes: float) -> list[int]:
        """Counts of cells whose array suits the case's size."""
        cells, extents = BYTES[self.size] / cell_bytes, []
        for left in range(ndim, 0, -1):
            stretch = 1 if left == 1 else 2 ** self.uniform(-1, 1)
            extent = max(1, round(stretch * cells ** (1 / left))) | (self.size == "odd")
            if self.size == "thin" and left == ndim > 1:
                extent = self.randint(1, 3)
            extents.append(extent)
            cells /= extent
        self.shuffle(extents)
        return extents

    def describe(self, extents: Sequence[int], text: str) -> None:
        self.description = f"{'x'.join(map(str, extents))}, {text}"

    def array(self, *shape: int, dtype: type = float) -> Any:
        """Values between 0 and 1 on the device."""
        pairs = (2,) if dtype is complex else ()
        values = self.xp.random.default_rng(self.getrandbits(32)).random(shape + pairs)
        return values.view(dtype).reshape(shape)

    def compiled(self, function: Callable[..., Any], *arrays: Any) -> Work:
        """JAX's compiled form of function(jax.numpy, *arrays), over copies of the arrays."""
        place = jax.devices(self.device)[0]
        copies = jax.tree.map(lambda array: jax.device_put(_for_jax(array), place), arrays)
        return functools.partial(jax.jit(functools.partial(function, jnp)), *copies)


def _for_jax(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else jnp.from_dlpack(array.copy())


def separable(xp: Any, x: Sequence[Any], component: int = 0) -> Any:
    """A smooth, positive function that splits into a factor for each direction."""
    return xp.exp(component - sum(0.1 * (j + 2) * x[j] ** 2 for j in range(len(x))))


def inseparable(xp: Any, x: Sequence[Any], component: int = 0) -> Any:
    """One that does not split."""
    return xp.sqrt(1 + component + sum(0.1 * (j + 2) * x[j] ** 2 for j in range(len(x))))
