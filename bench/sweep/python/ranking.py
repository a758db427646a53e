"""Checking and timing a row, and ranking all rows by their peers and by the hardware's limit."""

import dataclasses
import math
import statistics
import time
from typing import Any

import jax
import numpy as np
import sateen
from cases import Case, Row, Work

BATCH_SECONDS, TOTAL_SECONDS, COPY_BYTES = 5e-4, 0.02, 1 << 29
SLOW_SECONDS = 0.15  # A peer that takes longer, and compiles nothing, is called once.


@dataclasses.dataclass
class Timing:
    case: Case
    operation: str
    size: float
    seconds: float
    peer_seconds: float
    is_wrong: bool


def seconds_of(case: Case, work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        result = work()
    if isinstance(result, jax.Array):
        result.block_until_ready()
    elif case.device == "cuda":
        case.xp.cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / calls


def median_seconds(case: Case, work: Work) -> float:
    """By the host's clock, of batches that end with a wait for the device."""
    once = seconds_of(case, work, 1)
    if once > TOTAL_SECONDS:
        return once
    calls = 1 + int(BATCH_SECONDS / once)
    samples = min(max(int(TOTAL_SECONDS / (calls * once)), 3), 9)
    return statistics.median(seconds_of(case, work, calls) for _ in range(samples))


def flat(case: Case, result: Any) -> Any:
    """A copy of the numbers in a result, without ghosts, on the case's device."""
    xp = case.xp
    if isinstance(result, tuple):
        return xp.concatenate([flat(case, part) for part in result])
    if isinstance(result, sateen.Vector):
        return xp.from_dlpack(result)[result.space.interior].flatten()
    is_on_host = case.device == "cpu" or isinstance(result, np.ndarray | float | complex)
    return (xp.asarray(result) if is_on_host else xp.from_dlpack(result)).flatten()


def measure(case: Case, row: Row) -> Timing:
    result = row.work()
    if not row.peer:
        return Timing(case, row.name, row.size, median_seconds(case, row.work), math.inf, False)
    found = flat(case, row.read(result) if row.read else result)
    start = time.perf_counter()
    result = row.peer()
    first_seconds = time.perf_counter() - start
    expected = flat(case, row.read(result) if row.read else result)
    is_wrong = not abs(found - expected).max() <= row.tolerance * abs(expected).max()
    seconds = median_seconds(case, row.work)
    may_compile = case.device == "cuda" or isinstance(result, jax.Array)
    is_timed = first_seconds > SLOW_SECONDS and not may_compile
    peer_seconds = first_seconds if is_timed else median_seconds(case, row.peer)
    return Timing(case, row.name, row.size, seconds, peer_seconds, is_wrong)


def bytes_a_second(device: str) -> float:
    """The read and written bytes of a large copy on all threads."""
    space = sateen.VectorSpace(COPY_BYTES // 8, pads=0, device=device)
    source, target = space.zeros(), space.zeros()
    source.data[...] = 1
    case = Case("copy", "large", device)
    return 2 * COPY_BYTES / min(seconds_of(case, lambda: source.copy(target), 2) for _ in range(3))


def print_rankings(timings: list[Timing], device: str) -> None:
    rate = bytes_a_second(device)
    print(f"\n# Python on {sateen.Device(device)}. A copy moves {rate / 1e9:.0f} GB/s.")
    large = [timing for timing in timings if timing.case.size in ("thin", "large")]
    for title, ranked in (
        ("All rows, by the peer", sorted(timings, key=lambda t: -t.seconds / t.peer_seconds)),
        ("Large rows, by the limit", sorted(large, key=lambda t: -t.seconds / t.size)),
    ):
        print(f"\n{title:41}{'MB':>9}{'ms':>10}{'peer, ms':>10}{'/ peer':>8}{'/ limit':>9}")
        for t in ranked:
            print(
                f"{t.case.name:17} {t.operation:23}{t.size / 1e6:9.2f}{t.seconds * 1e3:10.4f}"
                f"{t.peer_seconds * 1e3:10.4f}{t.seconds / t.peer_seconds:8.2f}"
                f"{t.seconds * rate / t.size:9.1f}  {t.case.description}"
                + (". THE RESULTS DIFFER" if t.is_wrong else "")
            )
