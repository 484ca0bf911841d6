"""Kernels from `templates/operators/`, optimized for a matrix, compiled, and cached on disk."""

from __future__ import annotations

import ctypes
import hashlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np

from optimizer.backend.rendering import environment
from optimizer.batch import optimize
from optimizer.errors import InputError
from optimizer.files import write
from optimizer.options import Options
from optimizer.project.cache import cache_folder, version
from optimizer.structure.choice import choose, sketch
from optimizer.structure.descriptor import Descriptor, descriptor_yaml
from optimizer.structure.matrix import Matrix

_FLAGS = ("-O3", "-march=native", "-fopenmp")
_loaded: dict[str, Library] = {}


class CompilerError(RuntimeError):
    """There is no C compiler with OpenMP, or it failed."""


class Library:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self._lock = RLock()

    def routine(self, name: str) -> Any:
        return getattr(self._library, name)

    def call(self, name: str, *arguments: Any) -> int:
        """An integer goes as a `long`, a real as a `double`, and an array as its address."""
        kinds = {int: ctypes.c_long, float: ctypes.c_double}
        given = [ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else kinds[type(a)](a) for a in arguments]
        with self._lock:
            return int(self.routine(name)(*given))


def library(kernel: str, matrix: Matrix, *, is_constant: bool) -> Library:
    """The kernel calls the matrix `starts`, `columns` and `values`."""
    real = "float" if matrix.csr.dtype == np.float32 else "double"
    source = environment().get_template(f"operators/{kernel}.c.j2").render(real=real)
    descriptor, compiler = sketch(matrix).model_copy(update={"constant": is_constant}), _compiler()
    parts = (source, sorted(choose(descriptor)), is_constant, compiler, _macros(compiler), version())
    key = hashlib.sha256(ascii(parts).encode()).hexdigest()
    if key not in _loaded:
        folder = cache_folder()
        if folder and (kept := folder / f"{key}.so").exists():
            _loaded[key] = Library(kept)
        else:
            with tempfile.TemporaryDirectory(prefix="annopt-") as work:
                built = _build(source, descriptor, compiler, Path(work, f"{key}.so"))
                _loaded[key] = Library(built)
                _keep(built, folder)
    return _loaded[key]


def _build(source: str, descriptor: Descriptor, compiler: Sequence[str], output: Path) -> Path:
    kernel, data = output.with_name("kernel.c"), output.with_name("matrix.yaml")
    kernel.write_text(source)
    data.write_text(descriptor_yaml(descriptor))
    options = Options(fp="reassociate", data={"starts": data}, config=False)
    outcome = optimize([kernel], flags=_FLAGS, options=options, jobs=1)
    if outcome.errors:
        raise CompilerError(str(outcome.errors[0]))
    release = environment().get_template("operators/release.c.j2").render()
    kernel.write_bytes(outcome.rewrites[0].output + release.encode())
    _run([*compiler, *_FLAGS, "-shared", "-fPIC", str(kernel), "-o", str(output), "-lm"])
    return output


def _keep(built: Path, folder: Path | None) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError, InputError):
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write(folder / built.name, built.read_bytes())


def _compiler() -> tuple[str, ...]:
    return tuple(shlex.split(os.environ.get("CC") or "cc"))


@cache
def _macros(compiler: tuple[str, ...]) -> str:
    """They tell the compiler's version and the processor."""
    return _run([*compiler, *_FLAGS, "-dM", "-E", "-x", "c", os.devnull])


def _run(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    except OSError as error:
        cause = f"cannot run the C compiler `{command[0]}`: {error.strerror}; install gcc, or name a compiler in CC"
        raise CompilerError(cause) from None
    if done.returncode:
        raise CompilerError(f"`{command[0]}` failed; it must be gcc or clang, with OpenMP:\n{done.stderr[:2000]}")
    return done.stdout
