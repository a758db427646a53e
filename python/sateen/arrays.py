"""Borrowing other libraries' arrays, and lending Sateen's own, without copies."""

import copy
import ctypes
import math
import operator
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._library import CData, ffi, lib
from .device import LEGACY_STREAM, Device, DeviceLike, as_device

REAL, COMPLEX = np.dtype(np.float64), np.dtype(np.complex128)
Shape = tuple[int, ...]

_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
_DLPACK_READ_ONLY = 1
_ALIGNMENT = 64

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_DOUBLES, _POINTER = ffi.typeof("double[]"), ffi.typeof("double *")


def _open_capsule(capsule: Any) -> tuple[CData, bool]:
    """The tensor in a DLPack capsule, and whether it may be written."""
    name = _capsule_name(capsule)
    address = _capsule_pointer(capsule, name)
    if name == b"dltensor":
        return ffi.cast("DLTensor *", address), True
    if name != b"dltensor_versioned":
        raise TypeError(f"__dlpack__ gave a capsule named {name!r}")
    managed = ffi.cast("DLManagedTensorVersioned *", address)
    return managed.tensor, not managed.flags & _DLPACK_READ_ONLY


class _Block:
    """The memory of a DeviceArray. `is_lent` says that other streams may have work on it."""

    __slots__ = ("_device", "_size", "memory", "is_lent")

    def __init__(self, device: Device, size: int) -> None:
        self._device, self._size, self.is_lent = device, size, False
        with device._lock:
            self.memory = device._spare.take(size) or self._allocate()

    def _allocate(self) -> CData:
        arguments = lib.sateen_alloc, self._device._context, self._size
        try:
            return self._device._construct(*arguments)
        except MemoryError:  # That has released the spare memory.
            return self._device._construct(*arguments)

    def release(self, memory: CData) -> None:
        if self.is_lent:
            lib.sateen_free(self._device._context, memory)
        else:
            self._device._spare.keep(self._size, memory)


class DeviceArray:
    """A row-major array in GPU memory that Sateen owns. A new one is uninitialised.

    `cupy.from_dlpack`, `torch.from_dlpack` and `jax.dlpack.from_dlpack` share its memory.
    `numpy.asarray` copies it to the host, and `array[...] = values` copies from there.
    """

    def __init__(self, shape: Shape, dtype: Any = float, device: DeviceLike = "cuda") -> None:
        self._shape, self._dtype = tuple(map(operator.index, shape)), np.dtype(dtype)
        self._device = device = as_device(device)
        if self._dtype not in (REAL, COMPLEX):
            raise TypeError(f"dtype must be float64 or complex128, not {self._dtype}")
        if min(self._shape, default=0) < 0:
            raise ValueError(f"an array cannot have the shape {shape}")
        if not device.is_gpu:
            raise ValueError("a DeviceArray lies on a GPU: on the CPU, use NumPy")
        self._allocate()

    def _allocate(self) -> None:
        size = self.nbytes
        if size >= 1 << 63:
            raise MemoryError(f"cannot allocate {size} bytes of GPU memory")
        self._block = block = _Block(self._device, size)
        self._handle = self._device._own(block.memory, block.release)
        self._pointer = ffi.cast(_POINTER, block.memory)

    shape = property(operator.attrgetter("_shape"), doc="The extents.")
    dtype = property(operator.attrgetter("_dtype"), doc="float64 or complex128.")
    device = property(operator.attrgetter("_device"), doc="The GPU that holds it.")

    @property
    def nbytes(self) -> int:
        """The size in bytes."""
        return math.prod(self._shape) * self._dtype.itemsize

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a GPU array cannot reach NumPy without a copy")
        return download(self.device, self._pointer, self.shape, self.dtype).astype(
            dtype or self.dtype, copy=False
        )

    def __setitem__(self, key: Any, values: Any) -> None:
        if key is not ... and key != slice(None):
            raise IndexError("only a whole GPU array can be assigned: index it through CuPy")
        host = np.broadcast_to(values, self.shape).astype(self.dtype, "C", "same_kind", copy=False)
        device = self.device
        device._call(
            lib.sateen_upload, device._context, self._pointer, ffi.from_buffer(host), self.nbytes
        )

    def _interface(self) -> dict[str, Any]:
        self._block.is_lent = True
        data = (int(ffi.cast("uintptr_t", self._pointer)), False)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data}

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.device._share_memory()
        return self._interface() | {"stream": self.device.stream}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.device.index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and dl_device[0] == _DLPACK_CPU and copy is not False:
            return np.asarray(self).__dlpack__()
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"the array can only be shared in place, on {self.device.name}")
        self.device._share_memory()
        if stream != -1 and (stream or LEGACY_STREAM) != self.device.stream:
            self.device.synchronize()
        # NumPy makes the capsule, whose deleter is safe on any thread. It never reads the data.
        owner = types.SimpleNamespace(__array_interface__=self._interface(), array=self)
        capsule = np.asarray(owner).__dlpack__()
        tensor, _ = _open_capsule(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        return capsule

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} {self.dtype} on {self.device.name}>"


def download(device: Device, pointer: CData, shape: Shape, dtype: np.dtype) -> np.ndarray:
    """A new host array with the device's memory from `pointer` on."""
    host = np.empty(shape, dtype)
    device._call(lib.sateen_download, device._context, ffi.from_buffer(host), pointer, host.nbytes)
    return host


def allocate(shape: Shape, device: Device, dtype: np.dtype = REAL, *, zeroed: bool = False) -> Any:
    """A new NumPy array on the CPU, or a new DeviceArray on a GPU."""
    if device.is_gpu:
        array = DeviceArray.__new__(DeviceArray)
        array._shape, array._dtype, array._device = shape, dtype, device
        array._allocate()
        if zeroed:
            device._call(lib.sateen_zero, device._context, array._pointer, array.nbytes)
        return array
    size = math.prod(shape) * dtype.itemsize + _ALIGNMENT
    if size >= 1 << 63:
        raise MemoryError(f"cannot allocate {size} bytes of host memory")
    memory = (np.zeros if zeroed else np.empty)(size, np.uint8)
    offset = -int(ffi.cast("uintptr_t", ffi.from_buffer(memory))) % _ALIGNMENT
    return np.ndarray(shape, dtype, memory, offset)


def _is_cupy(array: Any) -> bool:
    return type(array).__module__ == "cupy" and type(array).__name__ == "ndarray"


def place_of(array: Any, name: str) -> str:
    """The name of the device that holds an array."""
    if isinstance(array, np.ndarray):
        return "cpu"
    if isinstance(array, DeviceArray):
        return array._device.name
    if _is_cupy(array):
        return f"cuda:{array.data.device_id}"
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{name} must be an array that offers DLPack, not {type(array).__name__}")
    kind, index = array.__dlpack_device__()
    if kind in (_DLPACK_CPU, _DLPACK_PINNED):
        return "cpu"
    return f"cuda:{index}" if kind in (_DLPACK_CUDA, _DLPACK_MANAGED) else f"device type {kind}"


def device_of(array: Any, device: DeviceLike | None, name: str, comm: Any = None) -> Device:
    """The device that was asked for, or else the array's, or else the CPU."""
    if device is None and array is not None:
        own = getattr(array, "device", None)
        device = own if isinstance(own, Device) else place_of(array, name)
    return as_device(device or "cpu", comm)


class View:
    """A checked view of an array's memory, which it keeps alive. `strides` counts entries."""

    __slots__ = ("pointer", "shape", "strides", "writable", "owner")

    def __init__(self, array: Any, device: Device, name: str, dtype: np.dtype = REAL) -> None:
        place = place_of(array, name)
        if place != device.name:
            raise ValueError(f"{name} is on {place}, but must be on {device.name}")
        self.owner: object = array
        self.strides: Shape | None = None
        if isinstance(array, np.ndarray):
            self._read_numpy(array, name, dtype)
        elif isinstance(array, DeviceArray):
            _check_type(array._dtype, dtype, name)
            self.pointer, self.shape, self.writable = array._pointer, array._shape, True
            if array._device.stream != device.stream:
                array._block.is_lent = True
                array.device.synchronize()
                device._share_memory(with_unknown_stream=True)
        elif _is_cupy(array):
            self._read_cupy(array, device, name, dtype)
        else:
            self._read_dlpack(array, device, name, dtype)

    @staticmethod
    def of_new(array: Any) -> "View":
        """For an array from allocate(), which needs no checks."""
        view = View.__new__(View)
        view.pointer, view.shape, view.strides = pointer_to(array), array.shape, None
        view.writable, view.owner = True, array
        return view

    def _read_numpy(self, array: np.ndarray, name: str, dtype: np.dtype) -> None:
        _check_type(array.dtype, dtype, name)
        flags = array.flags
        if not flags.aligned:
            raise ValueError(f"{name} must be aligned to its entries")
        if type(array) is not np.ndarray and np.ma.is_masked(array):
            raise ValueError(f"{name} has masked entries: fill them first")
        self.shape, self.writable = array.shape, flags.writeable
        if flags.c_contiguous:
            self.pointer = ffi.from_buffer(_DOUBLES, array)
        else:
            self.pointer = ffi.cast(_POINTER, array.ctypes.data)
            self._read_strides(array, name, dtype)

    def _read_cupy(self, array: Any, device: Device, name: str, dtype: np.dtype) -> None:
        """DLPack would take three times as long as a small kernel."""
        _check_type(array.dtype, dtype, name)
        self.pointer, self.shape = ffi.cast(_POINTER, array.data.ptr), array.shape
        self.writable = True
        if not array.flags.c_contiguous:
            self._read_strides(array, name, dtype)
        if "cupy" not in device._other_streams:
            device._share_memory()
        device._await_other_streams()

    def _read_strides(self, array: Any, name: str, dtype: np.dtype) -> None:
        if any(stride % dtype.itemsize for stride in array.strides):
            raise ValueError(f"{name} must have strides of whole entries")
        self.strides = tuple(stride // dtype.itemsize for stride in array.strides)

    def _read_dlpack(self, array: Any, device: Device, name: str, dtype: np.dtype) -> None:
        library = type(array).__module__.partition(".")[0]
        stream = device.stream if device.is_gpu else None
        if library == "torch" and array.is_neg():
            raise ValueError(f"{name} is a negated view: call resolve_neg() first")
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
        tensor, writable = _open_capsule(capsule)
        found = f"{_DLPACK_KINDS.get(tensor.code, 'type')}{tensor.bits}"
        _check_type(found if tensor.lanes == 1 else "a vector type", dtype.name, name)
        if device.is_gpu:
            device._share_memory(with_unknown_stream=library not in ("cupy", "torch"))
        # An unconsumed capsule holds the memory until it is collected.
        self.owner = capsule
        self.writable = writable and library not in ("jax", "jaxlib")
        self.pointer = ffi.cast(_POINTER, ffi.cast("char *", tensor.data) + tensor.byte_offset)
        self.shape = tuple(tensor.shape[0 : tensor.ndim]) if tensor.ndim else ()
        if tensor.strides:
            strides = tuple(tensor.strides[0 : tensor.ndim])
            self.strides = None if _is_row_major(self.shape, strides) else strides

    def require(
        self, name: str, shape: Shape, *, writable: bool = False, strided: bool = False
    ) -> "View":
        """Refuses all that could only be used through a copy."""
        if self.shape != shape:
            raise ValueError(f"{name} has the shape {self.shape}, but must have {shape}")
        if writable and not self.writable:
            raise read_only_error(name)
        if self.strides and not strided:
            raise ValueError(f"{name} must be contiguous in row-major order")
        return self

    def every(self, step: int) -> "View":
        """Each `step`th entry of a contiguous array, in one direction."""
        view = copy.copy(self)
        view.shape, view.strides = (math.prod(self.shape) // step,), (step,)
        return view

    def to_host(self, device: Device, dtype: np.dtype) -> np.ndarray:
        """A copy of the entries."""
        if not self.strides:
            return download(device, self.pointer, self.shape, dtype)
        reach = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        first, span = sum(min(r, 0) for r in reach), sum(abs(r) for r in reach) + 1
        size = dtype.itemsize
        flat = download(device, self.pointer + first * (size // REAL.itemsize), (span,), dtype)
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, dtype, flat, -first * size, strides).copy()


def read_only_error(name: str) -> ValueError:
    """The refusal of an output that cannot be written."""
    return ValueError(f"{name} is read-only, but must be writable")


def _check_type(found: object, expected: object, name: str) -> None:
    if found is not expected and found != expected:
        raise TypeError(f"{name} holds {found}, but must hold {expected}")


def _is_row_major(shape: Sequence[int], strides: Sequence[int]) -> bool:
    size = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=True):
        if extent != 1 and stride != size:
            return 0 in shape
        size *= extent
    return True


def host_doubles(values: Any, name: str, dtype: np.dtype = REAL) -> np.ndarray:
    """An input as a contiguous host array, converted only where nothing is lost."""
    if type(values) is np.ndarray and values.dtype is dtype and values.flags.carray:
        return values
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: fill them first")
    array = np.asarray(values)
    if not np.can_cast(array.dtype, dtype, "same_kind"):
        raise TypeError(f"{name} holds {array.dtype}, but must hold {dtype}")
    return np.require(array, dtype, ["C", "A"])


def input_view(values: Any, device: Device, name: str) -> View:
    """An input that is read once. Host data are converted and uploaded as needed."""
    if not hasattr(values, "__dlpack_device__") or place_of(values, name) == "cpu":
        values = host = host_doubles(values, name)
        if device.is_gpu:
            values = DeviceArray(host.shape, REAL, device)
            values[...] = host
    view = View(values, device, name)
    return view.require(name, view.shape)


def points_view(points: Any, ndim: int, device: Device) -> tuple[View, Shape, bool]:
    """Points as (..., ndim), the shape before that axis, and whether they came from the host."""
    on_host = not hasattr(points, "__dlpack_device__") or place_of(points, "points") == "cpu"
    view = input_view(points, device, "points")
    if ndim == 1 and len(view.shape) < 2:
        return view, view.shape, on_host
    if view.shape[-1:] != (ndim,):
        raise ValueError(f"points has the shape {view.shape}, but must have (n, {ndim})")
    return view, view.shape[:-1], on_host


def pointer_to(array: Any) -> CData:
    """The first entry of an array from allocate() or host_doubles()."""
    return array._pointer if isinstance(array, DeviceArray) else ffi.from_buffer(_DOUBLES, array)


class ArrayHolder:
    """Lets NumPy and DLPack see an object's array, `data`."""

    _data: Any
    _view: View
    device: Device
    dtype: np.dtype = REAL

    @property
    def data(self) -> Any:
        """The array that was given, or else a NumPy array or a DeviceArray. It includes ghosts."""
        return self._data

    def _host_data(self) -> np.ndarray:
        if self.device.is_gpu:
            return self._view.to_host(self.device, self.dtype)
        return (np.asarray if isinstance(self._data, np.ndarray) else np.from_dlpack)(self._data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and self.device.is_gpu:
            raise ValueError("a GPU array cannot reach NumPy without a copy")
        return self._host_data().astype(dtype or self.dtype, copy=bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        return self._data.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._data.__dlpack_device__()
