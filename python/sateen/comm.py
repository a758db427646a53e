"""The ranks of an mpi4py communicator."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ._library import (
    LIBRARIES,
    CData,
    Handle,
    Ints,
    check,
    construct,
    ffi,
    lib,
    per_direction,
    struct,
)
from .arrays import host_doubles, pointer_to
from .errors import UnavailableError
from .grid import Box, read_box

Call = TypeVar("Call", bound=Callable[..., Any])


@functools.cache
def _transport() -> tuple[CData, CData]:
    try:
        library = ffi.dlopen(str(LIBRARIES / "libsateen_mpi.so"), ffi.RTLD_GLOBAL)
    except OSError as error:
        raise UnavailableError(
            f"Sateen was built without this MPI: install it again where mpicc is found ({error})"
        ) from None
    return library.sateen_mpi_transport(), library


class Communicator:
    """Sateen's duplicate of an mpi4py communicator. Making one is collective.

    Wherever `comm=` is taken, an mpi4py communicator will do.
    """

    def __init__(self, comm: Any) -> None:
        _check_mpi4py(comm)
        options = struct("sateen_comm_options", transport=_transport()[0], handle=comm.py2f())
        self._pointer = construct(lib.sateen_comm_create, options)
        self._handle = Handle(self._pointer, lib.sateen_comm_destroy)
        self._devices: dict[str, Any] = {}
        self._info = info = lib.sateen_comm_describe(self._pointer)
        self.rank: int = info.rank
        self.size: int = info.size
        self.node_rank: int = info.node_rank

    def split(
        self,
        cells: Ints,
        cuts: Ints | None = None,
        *,
        points: Ints | None = None,
        shifts: Ints | None = None,
    ) -> Box:
        """This rank's cells, as Psydac splits them or with `cuts` ranks along each direction.

        With `points` and `shifts` the box counts the points of a vector space instead. Collective.
        """
        ndim = np.size(cells)  # type: ignore[arg-type]
        given = {"cells": cells, "cuts": cuts, "points": points, "shifts": shifts}
        lists = {key: per_direction(v, ndim, key) for key, v in given.items() if v is not None}
        options = struct("sateen_split_options", ndim=ndim, **lists)
        return read_box(construct(lib.sateen_comm_split, self._pointer, options))

    def _sum(self, values: Any) -> np.ndarray:
        total = host_doubles(values, "values").copy()
        check(lib.sateen_comm_sum(self._pointer, ffi.NULL, pointer_to(total), total.size))
        return total

    def _agree(self, error: BaseException | None) -> None:
        """Raises on the other ranks if any passes an exception."""
        status = lib.SATEEN_OK if error is None else lib.SATEEN_INVALID
        if isinstance(error, FloatingPointError):
            status = lib.SATEEN_NOT_FINITE
        message = str(error).encode(errors="replace")
        status = lib.sateen_comm_fail(self._pointer, status, message)
        if error is None:
            check(status)

    def __repr__(self) -> str:
        return f"<Communicator: rank {self.rank} of {self.size}>"


def _check_mpi4py(comm: Any) -> Any:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm):
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {type(comm).__name__}")
    if comm == mpi.COMM_NULL or not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("comm is null or freed, or MPI is not running")
    return mpi


@functools.cache
def _attribute_key(mpi: Any) -> int:
    return mpi.Comm.Create_keyval()


def as_communicator(comm: Any) -> Any:
    """None, or the one Communicator that belongs to an mpi4py communicator."""
    if comm is None or isinstance(comm, Communicator):
        return comm
    key = _attribute_key(_check_mpi4py(comm))
    if comm.Get_attr(key) is None:
        comm.Set_attr(key, Communicator(comm))
    return comm.Get_attr(key)


def _ranks_of(given: Any) -> Communicator | None:
    if isinstance(given, (list, tuple)) and given:
        return _ranks_of(given[0])
    if isinstance(given, (Communicator, sys.modules["mpi4py.MPI"].Intracomm)):
        return as_communicator(given)
    comm = getattr(given, "comm", None)
    return comm if isinstance(comm, Communicator) else None


def collective(source: str = "self") -> Callable[[Call], Call]:
    """Marks a call of all ranks of the argument `source`, a communicator or what has a `comm`.

    An exception that only this rank knows of, such as for an unknown keyword, ends the collective
    call in which the others wait.
    """

    def decorate(function: Call) -> Call:
        position = list(inspect.signature(function).parameters).index(source)

        @functools.wraps(function)
        def on_all_ranks(*arguments: Any, **options: Any) -> Any:
            comm = None
            if "mpi4py.MPI" in sys.modules:
                is_named = position >= len(arguments)
                comm = _ranks_of(options.get(source) if is_named else arguments[position])
            if comm is None:
                return function(*arguments, **options)
            shared_failures = comm._info.failures
            try:
                return function(*arguments, **options)
            except Exception as error:
                if comm._info.failures == shared_failures and not isinstance(error, Warning):
                    comm._agree(error)
                raise

        return cast(Call, on_all_ranks)

    return decorate


def collectively(comm: Communicator | None, work: Callable[..., Any], *arguments: Any) -> Any:
    """Does work that is local to each rank, and fails on all if it fails on any."""
    if comm is None:
        return work(*arguments)
    try:
        result = work(*arguments)
    except Exception as error:
        comm._agree(error)
        raise
    comm._agree(None)
    return result
