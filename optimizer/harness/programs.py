"""Build and run the programs of a case."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from optimizer.harness.case import Case

_SECONDS = 300


class HarnessError(Exception):
    """A step failed, or a program's results are not the original's."""


@dataclass(frozen=True)
class Build:
    name: str
    flags: tuple[str, ...]
    threads: tuple[int, ...]
    """The thread counts at which results are compared."""
    cc: str = "gcc"
    cxx: str = "g++"


PLAIN = Build("plain", ("-O2",), (1,))
SANITIZED = Build(
    "sanitized",
    ("-O1", "-g", "-march=native", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    (2,),
)
FAST = Build("fast", ("-O3", "-march=native", "-fopenmp"), (1, 2, 3))


def build_program(case: Case, kernel: Path, build: Build, program: Path) -> Path:
    """The driver is compiled apart, so that the compiler cannot fit the kernel to its sizes and pointers."""
    plain, compiler = (PLAIN.cc, build.cc) if kernel.suffix == ".c" else (PLAIN.cxx, build.cxx)
    flags = (*case.flags, *case.later_cflags)
    # A C++ library may align its types to the vector width, so both halves are built for the same processor.
    processor = [flag for flag in build.flags if flag.startswith("-march=")]
    driver = program.with_name("driver-native.o" if processor else "driver.o")
    if not driver.exists():
        execute([plain, "-O2", "-fopenmp", *processor, *flags, "-c", case.folder / case.driver, "-o", driver])
    execute([compiler, *build.flags, *flags, kernel, driver, "-o", program, *case.libs, "-lm", "-lgomp"])
    return program


def run_program(program: Path, mode: str, threads: int, ranks: int = 0) -> subprocess.CompletedProcess[str]:
    """With `ranks`, each of them gets `threads`."""
    environment = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    if not ranks:
        return execute([program, mode], cwd=program.parent, environment=environment)
    # Where both are installed, the plain name may be Open MPI's. MPICH itself leaks.
    launcher = [shutil.which("mpiexec.mpich") or "mpiexec", "-n", str(ranks)]
    environment |= {
        "ASAN_OPTIONS": "detect_leaks=0",
        "OMP_WAIT_POLICY": "passive",
        "MPIEXEC_TIMEOUT": str(_SECONDS // 2),
    }
    return execute([*launcher, program, mode], cwd=program.parent, environment=environment)


def execute(
    command: Sequence[str | Path], cwd: Path | None = None, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env={**os.environ, **(environment or {})},
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HarnessError(f"{shlex.join(words)}: {error}") from error
    if done.returncode:
        raise HarnessError(f"{shlex.join(words)} exited with {done.returncode}:\n{done.stderr[:4000]}")
    return done
