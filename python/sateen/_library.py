"""The C library, and the conversions and lifetimes that every call of it shares."""

import functools
import operator
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from . import errors
from ._declarations import ffi

LIBRARIES = Path(__file__).parent / "lib"


def _load() -> Any:
    """GCC's OpenMP threads spin for milliseconds while they wait, which on a busy machine starves
    the one that they wait for. It reads its settings once, when it is loaded."""
    is_unset = not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys()
    if is_unset:
        os.environ["GOMP_SPINCOUNT"] = "3000"
    try:
        return ffi.dlopen(str(LIBRARIES / "libsateen.so"))
    finally:
        if is_unset:
            del os.environ["GOMP_SPINCOUNT"]


lib = _load()
NULL = ffi.NULL

# A forked child, such as multiprocessing's, would wait for ever for its parent's OpenMP threads.
os.register_at_fork(before=functools.partial(lib.omp_pause_resource_all, lib.omp_pause_soft))

CData = Any
Ints = int | Iterable[int]
PathLike = str | bytes | os.PathLike

_EXCEPTIONS: dict[int, type[errors.Error]] = {
    lib.SATEEN_INVALID: errors.InvalidError,
    lib.SATEEN_NO_MEMORY: errors.OutOfMemoryError,
    lib.SATEEN_UNAVAILABLE: errors.UnavailableError,
    lib.SATEEN_IO: errors.FileError,
    lib.SATEEN_NOT_FINITE: errors.NotFiniteError,
    lib.SATEEN_GPU: errors.GpuError,
}


class _Escaped(threading.local):
    """The first exception that left a callback, on its way past the C code between."""

    exception: BaseException | None = None


escaped = _Escaped()


def _hold(kind: type, exception: BaseException, traceback: Any) -> None:
    if escaped.exception is None:
        escaped.exception = exception.with_traceback(traceback)


def callback(signature: str, function: Callable[..., Any], failure: int) -> CData:
    """A C function that returns `failure` after an exception, which check() then raises."""
    return ffi.callback(signature, function, error=failure, onerror=_hold)


def raise_escaped() -> None:
    """Raises the exception that a callback left, if there is one."""
    exception, escaped.exception = escaped.exception, None
    if exception is not None:
        raise exception


def check(status: int) -> None:
    """Turns a failure into its exception."""
    if status:
        raise_escaped()
        raise _EXCEPTIONS.get(status, errors.Error)(text(lib.sateen_last_error()))


def text(characters: CData) -> str:
    """A C string as text."""
    return ffi.string(characters).decode(errors="replace")


def c_string(value: PathLike) -> CData:
    """Text or a path as a C string."""
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError(f"{value!r} holds a null character")
    return ffi.new("char[]", encoded)


class Handle:
    """Owns a C object. What it `needs` is kept until after it has been destroyed."""

    __slots__ = ("pointer", "__weakref__")

    def __init__(self, pointer: CData, destroy: Callable[[CData], Any], *needs: object) -> None:
        self.pointer = pointer
        _living[weakref.ref(self, _destroy)] = destroy, pointer, needs

    def __reduce__(self) -> Any:
        raise TypeError("Sateen's plans and operators cannot be copied or pickled")


# Held from outside, so that the objects of a garbage cycle still end in order. weakref.finalize
# does that too, but takes longer than a small product.
_living: dict[weakref.ref, tuple[Callable[[CData], Any], CData, object]] = {}


def _destroy(reference: weakref.ref, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
    if not is_exiting():
        destroy, pointer, _needs = _living.pop(reference)
        destroy(pointer)


@functools.cache
def result_type(constructor: CData) -> CData:
    """The type of a function's last argument."""
    return ffi.typeof(constructor).args[-1]


def construct(constructor: CData, *arguments: Any) -> CData:
    """Calls a function that gives its result through its last argument."""
    out = ffi.new(result_type(constructor))
    check(constructor(*arguments, out))
    return out[0]


@functools.cache
def _members(enumeration: str) -> dict[str, int]:
    members = ffi.typeof(enumeration).relements
    start = os.path.commonprefix(list(members)).rfind("_") + 1
    return {name[start:].lower(): value for name, value in members.items()}


def enum(enumeration: str, name: str, what: str) -> int:
    """The member that a name such as "gauss" or "matrix-free" stands for."""
    members = _members(enumeration)
    value = members.get(str(name).lower().replace("-", "_"))
    if value is None:
        raise ValueError(f"{what} must be one of {', '.join(members)}, not {name!r}")
    return value


@functools.cache
def _field_types(struct: str) -> dict[str, CData]:
    return {name: field.type for name, field in ffi.typeof(struct).fields}


def _convert(ctype: CData, name: str, value: Any, kept: list[object]) -> Any:
    if value is None:
        return NULL
    if isinstance(value, Handle):
        return value.pointer
    if isinstance(value, ffi.CData):
        return value
    if ctype.kind == "enum":
        return enum(ctype.cname, value, name)
    if ctype.kind == "array":
        return [_convert(ctype.item, name, item, kept) for item in value]
    if ctype.kind == "primitive" and isinstance(value, np.bool_):
        return bool(value)
    if ctype.kind != "pointer":
        return value
    if isinstance(value, np.ndarray):
        kept.append(ffi.from_buffer(ffi.getctype(ctype.item, "[]"), value))
    elif ctype.item.cname == "char":
        kept.append(c_string(value))
    else:
        items = [_convert(ctype.item, name, item, kept) for item in value]
        kept.append(ffi.new(ffi.getctype(ctype.item, "[]"), items))
    return kept[-1]


def struct(name: str, /, **fields: Any) -> CData:
    """A pointer to a new struct, which keeps alive all that its fields point to.

    A field that is None keeps its default. Names become enumerators, and text, lists, contiguous
    NumPy arrays and handles become pointers.
    """
    types = _field_types(name)
    result = ffi.new(name + " *")
    kept: list[object] = [fields]
    if "struct_size" in types:
        result.struct_size = ffi.sizeof(name)
    for key, value in fields.items():
        if value is not None:
            try:
                setattr(result, key, _convert(types[key], key, value, kept))
            except (TypeError, OverflowError, IndexError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"{key} cannot be {value!r}: {error}") from None
    return ffi.gc(result, lambda _: kept)


def per_direction(
    values: Any, ndim: int, name: str, convert: Callable[[Any], Any] = operator.index
) -> tuple[Any, ...]:
    """One value for each direction, from a list of them or from one for all."""
    is_list = isinstance(values, (list, tuple)) or not isinstance(values, int) and np.ndim(values)
    listed = list(values) if is_list else [values] * ndim
    if len(listed) != ndim:
        raise ValueError(f"{name} has {len(listed)} entries, but there are {ndim} directions")
    try:
        return tuple(convert(value) for value in listed)
    except TypeError as error:
        raise TypeError(f"{name} cannot be {values!r}: {error}") from None


def expect(value: Any, kind: type, name: str) -> None:
    """Refuses an argument of another class."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a sateen.{kind.__name__}, not {type(value).__name__}")
