"""`make bench-kernels`: five kernels from `annopt kernel` beside OpenBLAS, on the same threads.

The two run in separate processes, in turns, because OpenMP's idle threads and OpenBLAS's would slow each other.
"""

from __future__ import annotations

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import optimizer
from optimizer.harness.programs import FAST, HarnessError, execute, run_program
from optimizer.harness.table import markdown
from optimizer.planning.machine import cores, processor

ROUTINES = ("cblas_dgemm", "cblas_sgemm", "cblas_dgemv", "cblas_ddot", "cblas_daxpy")


def compare(rounds: Annotated[int, typer.Option(min=1)] = 5, isa: str = "portable") -> None:
    """Print the best GFLOP/s of each, and the kernel's as a share of OpenBLAS's."""
    counts = sorted({1, cores()})
    best: dict[str, dict[tuple[int, str], float]] = {}
    checksums: dict[str, float] = {}
    with TemporaryDirectory() as work:
        programs = _build(Path(work), isa)
        for threads, label in [(threads, label) for threads in counts for label in programs] * rounds:
            for line in run_program(programs[label], "time", threads).stdout.splitlines():
                name, checksum, rate = line.split("\t")
                if not math.isclose(float(checksum), checksums.setdefault(name, float(checksum)), rel_tol=1e-6):
                    raise HarnessError(f"{name}: the result of {label} on {threads} threads is not OpenBLAS's")
                rates = best.setdefault(name, {})
                rates[threads, label] = max(rates.get((threads, label), 0), float(rate))
    rows = [["GFLOP/s", *(cell for threads in counts for cell in (f"OpenBLAS, {threads}", "annopt", "share"))]]
    for name, rates in best.items():
        pairs = [(rates[threads, "OpenBLAS"], rates[threads, "annopt"]) for threads in counts]
        rows.append([name, *(cell for old, new in pairs for cell in (f"{old:.1f}", f"{new:.1f}", f"{new / old:.0%}"))])
    typer.echo(f"{processor()}, on {' and '.join(map(str, counts))} threads, best of {rounds}.\n\n{markdown(rows)}")


def _build(work: Path, isa: str) -> dict[str, Path]:
    kernels = [work / f"{routine}.c" for routine in ROUTINES]
    for path in kernels:
        path.write_text(optimizer.generate_kernel(path.stem, optimizer.KernelOptions(isa=isa)).text)
    execute([FAST.cc, "-O2", "-c", Path(__file__).with_name("speed.c"), "-o", work / "speed.o"])
    programs = {label: work / label for label in ("OpenBLAS", "annopt")}
    execute([FAST.cc, work / "speed.o", "-o", programs["OpenBLAS"], "-lopenblas"])
    execute([FAST.cc, *FAST.flags, work / "speed.o", *kernels, "-o", programs["annopt"]])
    return programs


if __name__ == "__main__":
    try:
        typer.run(compare)
    except (HarnessError, optimizer.InputError, ValueError) as error:
        sys.exit(str(error))
