"""The kernels of `annopt cc --target cuda`, which go into the source's own object or program."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from optimizer.errors import InputError
from optimizer.launcher.invocation import Invocation, environment
from optimizer.launcher.standins import first_error

_FLAGS = "-O3 -arch=sm_80"


def compiled(invocation: Invocation, texts: Sequence[bytes], folder: Path) -> list[Path]:
    """By `$NVCC` with `$NVCCFLAGS`."""
    objects = []
    for at, text in enumerate(filter(None, texts)):
        if not invocation.links and ("-c" not in invocation.names or len(invocation.sources) > 1):
            raise _error(invocation, "kernels need a command that links, or that has `-c` and one source")
        (source := folder / f"kernels{at}.cu").write_bytes(text)
        objects.append(source.with_suffix(".o"))
        command = shlex.split(f"{os.environ.get('NVCC', 'nvcc')} {os.environ.get('NVCCFLAGS', _FLAGS)}")
        _run(invocation, [*command, "-Xcompiler", "-fPIC", "-c", str(source), "-o", str(objects[-1])])
    return objects


def linked(invocation: Invocation, objects: Sequence[Path]) -> list[str]:
    return ["-x", "none", *map(str, objects)] if objects and invocation.links else []


def merge(invocation: Invocation, objects: Sequence[Path], folder: Path) -> None:
    if objects and not invocation.links:
        source = Path(next(iter(invocation.sources.values())))
        output, both = invocation.output or source.with_suffix(".o").name, folder / "both.o"
        _run(invocation, ["ld", "-r", output, *map(str, objects), "-o", str(both)])
        shutil.move(both, output)


def _run(invocation: Invocation, command: list[str]) -> None:
    try:
        done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise _error(invocation, f"cannot run `{command[0]}`: {error.strerror}") from None
    if done.returncode:
        raise _error(invocation, f"`{command[0]}` failed: {first_error(done.stderr)}")


def _error(invocation: Invocation, cause: str) -> InputError:
    return InputError(next(iter(invocation.sources.values())), 0, cause)
