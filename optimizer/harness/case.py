"""A case: a folder with `case.toml`, a kernel for annopt, a driver that calls it, and perhaps an expert's kernel.

`driver check` prints results at edge sizes. `driver time` prints them at benchmark size, and `seconds=` on standard
error.
"""

from __future__ import annotations

import shlex
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from optimizer.errors import InputError
from optimizer.files import read_text


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    folder: Path
    about: str
    source: str = "kernel.c"
    driver: str = "driver.c"
    cflags: tuple[str, ...] = ()
    later_cflags: tuple[str, ...] = ()
    """Flags of the build that annopt is not told of."""
    libs: tuple[str, ...] = ()
    pkg_config: tuple[str, ...] = ()
    """Modules whose flags `pkg-config` adds to `cflags` and `libs`."""
    packages: tuple[str, ...] = ()
    """The Debian packages that the case needs."""
    options: tuple[str, ...] = ()
    """For `annopt optimize`."""
    data: str = ""
    """The variable of a matrix for `--data`. `driver dump FILE` writes that matrix."""
    ranks: int = Field(default=0, ge=0)
    """If given, the driver runs under MPICH on so many ranks, each with one thread."""
    tolerance: float = Field(default=1e-9, ge=0, allow_inf_nan=False)
    timed: bool = True
    must_change: bool = False

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def kernel(self) -> Path:
        return self.folder / self.source

    @property
    def expert(self) -> Path:
        return self.kernel.with_stem("expert")

    @property
    def flags(self) -> tuple[str, ...]:
        return (f"-I{self.folder}", *self.cflags)


def load_case(folder: Path) -> Case:
    path = folder / "case.toml"
    try:
        return _with_modules(Case.model_validate(tomllib.loads(read_text(path)) | {"folder": folder.resolve()}))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(path, 0, str(error)) from error
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(path, 0, f"`{first['loc'][0]}`: {first['msg']}") from error


def _with_modules(case: Case) -> Case:
    """Without them the case fails to build, and is then said to need its `packages`."""

    def flags(kind: str) -> list[str]:
        command = ["pkg-config", kind, "--", *case.pkg_config]
        return shlex.split(subprocess.run(command, capture_output=True, text=True, check=False).stdout)

    if case.pkg_config:
        with suppress(OSError):
            cflags, libs = (*case.cflags, *flags("--cflags")), (*case.libs, *flags("--libs"))
            return case.model_copy(update={"cflags": cflags, "libs": libs})
    return case


def find_cases(folder: Path) -> list[Case]:
    """The cases in `folder` and below it."""
    if not folder.is_dir():
        raise InputError(folder, 0, "no such folder; name a case's folder, or one that holds cases")
    cases = [load_case(path.parent) for path in sorted(folder.rglob("case.toml"))]
    if not cases:
        raise InputError(folder, 0, "no case.toml here or below")
    return cases
