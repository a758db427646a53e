"""GPU memory of dropped arrays, kept for new ones: the driver takes longer than most kernels."""

from ._library import CData, lib

_MOST_BYTES = 1 << 29
_BLOCK_CHARGE = 1 << 20  # Counted beside its size, which bounds the number of blocks.


class SpareMemory:
    """Blocks that only the context's stream has used, so that none needs a wait before its reuse.

    Its users hold the device's lock, but the collector may call keep() between any two steps.
    """

    def __init__(self, context: CData) -> None:
        self._context, self._charged = context, 0
        self._blocks: dict[int, list[CData]] = {}

    def take(self, size: int) -> CData | None:
        """A block of exactly this size, if there is one."""
        try:
            memory = self._blocks[size].pop()
        except LookupError:
            return None
        self._charged -= size + _BLOCK_CHARGE
        return memory

    def keep(self, size: int, memory: CData) -> None:
        """Takes a block over. If that passes the limit, all are given back."""
        self._blocks.setdefault(size, []).append(memory)
        self._charged += size + _BLOCK_CHARGE
        if self._charged > _MOST_BYTES:
            self.release()

    def release(self) -> None:
        """Gives all back to the driver."""
        while self._blocks:
            size, blocks = self._blocks.popitem()
            while blocks:
                self._charged -= size + _BLOCK_CHARGE
                lib.sateen_free(self._context, blocks.pop())
