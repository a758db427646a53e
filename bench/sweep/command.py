"""The command on seeded random cases, beside dd, which copies the file to the disk, and cat.

Usage: command.py COMMAND cpu|cuda [SIZE]...

A tenfold case, which needs 8 GB of disk, runs only if it is named.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COEFFICIENTS = {"tiny": 2e3, "thin": 2e7, "odd": 2e6, "large": 4e7, "tenfold": 4e8}
COLUMNS = "MB", "project", "MB held", "dd", "info", "diff", "cat", "splines", "their MB"


def run(*arguments: str | Path) -> tuple[float, float]:
    """The milliseconds of a process, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return (time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1e3


def median_run(*arguments: str | Path, output: Path | None = None) -> tuple[float, float]:
    runs: list[tuple[float, float]] = []
    while len(runs) < 5 and sum(ms for ms, _ in runs) < 500:
        if output:
            output.unlink(missing_ok=True)
        runs.append(run(*arguments))
    return sorted(runs)[(len(runs) - 1) // 2]


def draw_flags(draw: random.Random, ndim: int, cell_count: float, is_thin: bool) -> list[str]:
    long = ndim - is_thin
    cells = [round(cell_count ** (1 / long) * draw.uniform(0.7, 1.4)) | 1 for _ in range(long)]
    cells += [1] * is_thin
    draw.shuffle(cells)
    return [
        "--cells=" + ",".join(map(str, cells)),
        "--lower=" + ",".join("0" * ndim),
        "--upper=" + ",".join("1" * ndim),
        "--formula=exp(" + "".join(f"-x{j}^2" for j in range(ndim)) + ")",
    ]


def time_case(command: str, device: str, size: str, folder: Path) -> None:
    draw = random.Random(size.replace("tenfold", "large"))
    ndim, order, is_thin = draw.randint(2, 5), draw.randint(1, 2), size == "thin"
    modal = draw_flags(draw, ndim, COEFFICIENTS[size] / (order + 1) ** ndim, is_thin)
    modal += [f"--order={order}", "--basis=tensor"]
    splines = [*draw_flags(draw, 3, COEFFICIENTS[size] / 20, is_thin), "--basis=spline"]
    file, copy, array = folder / "f.gkyl", folder / "copy.gkyl", folder / "f.npy"
    project = command, "project", f"--device={device}"
    figures = [
        *median_run(*project, *modal, "-o", file, output=file),
        median_run("dd", f"if={file}", f"of={copy}", "bs=8M", "conv=fdatasync", output=copy)[0],
        median_run(command, "info", file)[0],
        median_run(command, "diff", file, copy)[0],
        median_run("cat", file)[0],
        median_run(*project, *splines, "-o", array, output=array)[0],
        array.stat().st_size / 1e6,
    ]
    print(*(f"{x:8.1f}" for x in [file.stat().st_size / 1e6, *figures]), size, modal[0], modal[4])


def main(command: str, device: str, *sizes: str) -> None:
    machine = subprocess.check_output([command, "info"], text=True)
    if device == "cuda" and re.search(r"^GPU +none", machine, re.MULTILINE):
        return
    print(f"\n# The command on {device}, ms\n" + " ".join(f"{word:>8}" for word in COLUMNS))
    for size in sizes or list(COEFFICIENTS)[:-1]:
        with tempfile.TemporaryDirectory() as folder:
            time_case(command, device, size, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
