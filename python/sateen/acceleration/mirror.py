"""Sateen's spaces, vectors and matrices over the arrays of those of feectools and Psydac."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._library import lib
from ..arrays import place_of
from ..comm import as_communicator
from ..device import Device, as_device
from ..errors import UnavailableError, warn
from ..stencil import StencilMatrix
from ..vectors import BlockVector, Vector, VectorSpace

PACKAGES = ("feectools", "psydac")


class Uncovered(Exception):
    """Why the original method must do the work."""


class _Memos(dict):
    """Kept on the other package's object, so that it ends with it. Copies and pickles drop it."""

    def __reduce__(self) -> Any:
        return type(None), ()


def remember(owner: Any, key: Any, source: Any, make: Callable[..., Any], *arguments: Any) -> Any:
    """`make(*arguments)`, made again when `source` is another object, or a tuple that differs."""
    memos = owner.__dict__.get("_sateen")
    if memos is None:
        memos = owner._sateen = _Memos()
    memo = memos.get(key)
    if memo is None or not (memo[0] is source or isinstance(source, tuple) and memo[0] == source):
        memos.pop(key, None)
        try:
            memo = source, make(*arguments), None
        except (Uncovered, TypeError, ValueError) as refusal:
            memo = source, None, str(refusal)
        except UnavailableError as error:
            warn(f"this work is not accelerated: {error}", RuntimeWarning)
            memo = source, None, str(error)
        memos[key] = memo
    if memo[2] is not None:
        raise Uncovered(memo[2])
    return memo[1]


def class_name(value: Any) -> str:
    """The name of an object's class if it is of feectools or Psydac, or else the full name."""
    kind = type(value)
    is_theirs = kind.__module__.partition(".")[0] in PACKAGES
    return kind.__name__ if is_theirs else f"{kind.__module__}.{kind.__name__}"


def random_entries(vector: Vector) -> Vector:
    """Fills a vector from a fixed seed."""
    shape = [len(side) for side in vector.space.owned]
    return vector.assign(np.random.default_rng(0).uniform(1, 2, shape))


def is_split(space: Any) -> bool:
    """Whether several ranks share a stencil space."""
    return space.parallel and space.cart.global_comm.Get_size() > 1


def _has_peers() -> bool:
    mpi = sys.modules.get("mpi4py.MPI")
    return bool(mpi and mpi.Is_initialized() and mpi.COMM_WORLD.Get_size() > 1)


def settle_gpu_route() -> None:
    """Unless it has been told otherwise, feectools hands GPU memory to MPI, which may crash."""
    settings = sys.modules.get("cunumpy.mpi")
    if not (settings and _has_peers() and settings.get_mpi_cuda_aware() is None):
        return
    try:
        alone = as_communicator(sys.modules["mpi4py.MPI"].COMM_SELF)
        settings.set_mpi_cuda_aware(alone._info.route == lib.SATEEN_ROUTE_DIRECT)
    except UnavailableError:
        settings.set_mpi_cuda_aware(False)


@functools.cache
def _device(place: str) -> Device:
    if place == "cpu" and _has_peers() and "OMP_NUM_THREADS" not in os.environ:
        return Device(threads=1)
    return as_device(place)


class Mirror(NamedTuple):
    """A device, and whether Sateen talks to the other ranks itself.

    If it does not, nothing here is collective, and the caller keeps the ghosts current.
    """

    place: str
    communicates: bool

    def space(self, space: Any) -> VectorSpace:
        return remember(space, self, None, self._make_space, space)

    def _make_space(self, space: Any) -> VectorSpace:
        if class_name(space) != "StencilVectorSpace":
            raise Uncovered(f"a {type(space).__name__}")
        cart = space.cart
        if space.parallel and (cart.is_comm_null or class_name(cart) != "CartDecomposition"):
            raise Uncovered("a space of several patches")
        if self.communicates and not (space.parallel and cart.comm == cart.global_comm):
            raise Uncovered("a space on only some of the ranks")
        return VectorSpace(
            space.npts,
            space.pads,
            periods=space.periods,
            shifts=space.shifts,
            dtype=space.dtype,
            owned=[(int(s), int(e) + 1) for s, e in zip(space.starts, space.ends, strict=True)],
            device=_device(self.place),
            comm=cart.comm if self.communicates else None,
        )

    def spaces(self, space: Any) -> tuple[VectorSpace, ...]:
        """Of a stencil space or a block space."""
        if class_name(space) != "BlockVectorSpace":
            return (self.space(space),)
        if space.connectivity:
            raise Uncovered("a space of several patches")
        return tuple([part for block in space.spaces for part in self.spaces(block)])

    def vector(self, vector: Any) -> Vector:
        if vector._interface_data:
            raise Uncovered("a space of several patches")
        return remember(vector, self, vector._data, self._make_vector, vector)

    def _make_vector(self, vector: Any) -> Vector:
        return Vector(self.space(vector.space), vector._data)

    def blocks(self, vector: Any) -> BlockVector:
        """Of a stencil vector or a block vector."""
        return BlockVector([self.vector(part) for part in leaves(vector)])

    def matrix(self, matrix: Any) -> StencilMatrix:
        if "_data" not in matrix.__dict__:
            raise Uncovered("a matrix without entries")
        return remember(matrix, self, matrix._data, self._make_matrix, matrix)

    def _make_matrix(self, matrix: Any) -> StencilMatrix:
        spaces = self.space(matrix.domain), self.space(matrix.codomain)
        return StencilMatrix(*spaces, matrix.pads, matrix._data)


_ON_HOST = Mirror("cpu", communicates=False)


def leaves(vector: Any) -> list[Any]:
    """The stencil vectors of a vector."""
    name = class_name(vector)
    if name == "BlockVector":
        return [leaf for block in vector.blocks for leaf in leaves(block)]
    if name != "StencilVector":
        raise Uncovered(f"a {type(vector).__name__}")
    return [vector]


def local_mirror(array: Any) -> Mirror:
    """For work on an array that needs no other rank."""
    if isinstance(array, np.ndarray):
        return _ON_HOST
    try:
        return Mirror(place_of(array, "the array"), communicates=False)
    except TypeError as error:
        raise Uncovered(error) from None


def collective_mirror(vector: Any) -> Mirror:
    """For work on a vector that all its ranks do together."""
    first = leaves(vector)[0]
    mirror = local_mirror(first._data)
    return Mirror(mirror.place, communicates=True) if is_split(first.space) else mirror
