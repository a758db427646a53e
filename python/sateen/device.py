"""Where work runs: the CPU's threads, or a GPU and its stream."""

import collections
import functools
import importlib.util
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._library import NULL, CData, Handle, check, construct, ffi, lib, result_type, struct, text
from .spare import SpareMemory

LEGACY_STREAM = 1
_STREAM_ATTRIBUTES = {"cupy": "ptr", "torch": "cuda_stream"}


def gpu_count() -> int:
    """The number of CUDA devices: 0 without a driver, or in a build without CUDA."""
    return lib.sateen_gpu_count()


@functools.cache
def _offer_packaged_nvrtc() -> None:
    """Lets the library find an NVRTC that pip has installed."""
    package = importlib.util.find_spec("nvidia")
    for root in (package and package.submodule_search_locations) or ():
        for library in sorted(Path(root).glob("*/lib/libnvrtc.so.*"), reverse=True):
            os.environ.setdefault("SATEEN_NVRTC_DIR", str(library.parent))


def _stream_number(stream: Any) -> int:
    """DLPack's number for a stream. A bare number cannot be checked, and is refused."""
    if stream is None:
        return LEGACY_STREAM
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1] or LEGACY_STREAM
    library = type(stream).__module__.partition(".")[0]
    if library not in _STREAM_ATTRIBUTES or not hasattr(stream, "synchronize"):
        raise TypeError(f"stream must be a stream of CuPy or PyTorch, not {stream!r}")
    return getattr(stream, _STREAM_ATTRIBUTES[library]) or LEGACY_STREAM


def _close(spare: SpareMemory, context: CData) -> None:
    spare.release()
    lib.sateen_context_destroy(context)


class Device:
    """The CPU or one GPU. Wherever a device is wanted, its name stands for a shared default one.

    `name` is "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one. `threads` defaults to
    OpenMP's count, and `stream` to CUDA's legacy default stream. Python threads take turns on one
    device, so give each its own to run them side by side.
    """

    def __init__(
        self,
        name: str = "cpu",
        *,
        threads: int | None = None,
        stream: Any = None,
        isa: str | None = None,
        cache_directory: str | os.PathLike | None = None,
        comm: Any = None,
    ) -> None:
        if name == "auto":
            name = "cuda" if gpu_count() else "cpu"
        parts = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", name) if isinstance(name, str) else None
        if not parts:
            raise ValueError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', not {name!r}")
        self.is_gpu = name != "cpu"
        self.index = int(parts[1] or 0)
        self.stream = _stream_number(stream)
        if self.is_gpu:
            _offer_packaged_nvrtc()
        options = struct(
            "sateen_context_options",
            device="cuda" if self.is_gpu else "cpu",
            gpu=self.index,
            threads=threads,
            isa=isa,
            stream=NULL if self.stream == LEGACY_STREAM else ffi.cast("void *", self.stream),
            cache_directory=cache_directory,
        )
        if comm is None or parts[1]:
            self._context = construct(lib.sateen_context_create, options)
        else:
            from .comm import as_communicator

            ranks = as_communicator(comm)
            self._context = construct(lib.sateen_comm_create_context, ranks._pointer, options)
            self.index = ranks.node_rank % gpu_count() if self.is_gpu else 0
        self.name = f"cuda:{self.index}" if self.is_gpu else "cpu"
        self._lock = threading.RLock()
        self._garbage: collections.deque[tuple[Any, ...]] = collections.deque()
        self._spare = SpareMemory(self._context)
        self._other_streams: dict[str, Callable[[], Any]] = {}
        self._always_waits = False
        self._handle = Handle(self._context, functools.partial(_close, self._spare), stream)

    @property
    def threads(self) -> int:
        """The number of CPU threads that it uses."""
        return lib.sateen_context_threads(self._context)

    def synchronize(self) -> None:
        """Waits for all queued work, and raises the first fault that it met."""
        self._call(lib.sateen_synchronize, self._context)

    def __repr__(self) -> str:
        if self.is_gpu:
            return f"<Device {self.name}: {text(lib.sateen_context_device_name(self._context))}>"
        isa = text(lib.sateen_context_isa_name(self._context))
        return f"<Device cpu: {self.threads} threads, {isa}>"

    def _call(self, function: CData, *arguments: Any) -> None:
        """Calls the library without the GIL, in order with the streams of arrays' other users."""
        with self._lock:
            if self._garbage:
                self._collect()
            must_wait = self.is_gpu and self._await_other_streams()
            status = function(*arguments)
            if must_wait and not status:
                status = lib.sateen_synchronize(self._context)
            if status:
                if status == lib.SATEEN_NO_MEMORY:
                    self._spare.release()
                check(status)

    def _construct(self, constructor: CData, *arguments: Any) -> CData:
        out = ffi.new(result_type(constructor))
        self._call(constructor, *arguments, out)
        return out[0]

    def _own(self, pointer: CData, destroy: Callable[[CData], Any], *needs: object) -> Handle:
        return Handle(pointer, functools.partial(self._discard, destroy, needs))

    def _discard(self, destroy: Callable[[CData], Any], needs: object, pointer: CData) -> None:
        """The collector runs on any thread and must not wait, so a busy device destroys later."""
        self._garbage.append((destroy, pointer, needs))
        if self._lock.acquire(blocking=False):
            try:
                self._collect()
            finally:
                self._lock.release()

    def _collect(self) -> None:
        while self._garbage:
            destroy, pointer, _needs = self._garbage.popleft()
            destroy(pointer)

    def _share_memory(self, *, with_unknown_stream: bool = False) -> None:
        """From now on, follows the current streams of the libraries that may touch its arrays."""
        self._always_waits |= with_unknown_stream
        if cupy := sys.modules.get("cupy"):
            self._other_streams["cupy"] = functools.partial(
                cupy.cuda.get_current_stream, self.index
            )
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            self._other_streams["torch"] = functools.partial(torch.cuda.current_stream, self.index)

    def _await_other_streams(self) -> bool:
        found = self._always_waits
        for library, current in self._other_streams.items():
            stream = current()
            if (getattr(stream, _STREAM_ATTRIBUTES[library]) or LEGACY_STREAM) != self.stream:
                stream.synchronize()
                found = True
        return found


DeviceLike = Device | str
_defaults: dict[str, Device] = {}


def as_device(device: DeviceLike, comm: Any = None) -> Device:
    """The device itself, or the default one of that name. Ranks share their node's."""
    if isinstance(device, Device):
        return device
    if comm is not None:
        if device not in comm._devices:
            comm._devices[device] = Device(device, comm=comm)
        return comm._devices[device]
    if not isinstance(device, str) or device not in _defaults:
        made = Device(device)
        _defaults[device] = _defaults.setdefault(made.name, made)
    return _defaults[device]
