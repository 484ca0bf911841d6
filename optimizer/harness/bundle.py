"""A folder that checks and times the cases on a machine with a GPU, and needs only nvcc, a C compiler and make there.

What needs other headers is compiled here, and the libraries that the cases call are copied in.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer.backend.rendering import environment
from optimizer.errors import InputError
from optimizer.harness.case import Case, find_cases
from optimizer.harness.programs import PLAIN, HarnessError, build_program, execute
from optimizer.harness.trial import Trial

_FLAGS = ("-O3", "-fopenmp", "-fPIC")
_OF_THE_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gomp|gcc_s|stdc\+\+)\.so.*")


@dataclass(frozen=True)
class _Packed:
    name: str
    libraries: tuple[str, ...]
    is_large: bool
    has_peer: bool


def write_bundle(folders: Iterable[Path | str], bundle: Path | str, tell: Callable[[str], None] = print) -> int:
    """Returns how many cases it holds. Those with no kernel are left out."""
    cases, bundle = [case for folder in folders for case in find_cases(Path(folder))], Path(bundle)
    if bundle.exists() and (not bundle.is_dir() or any(bundle.iterdir())):
        raise InputError(bundle, 0, "the bundle needs a new or an empty folder")
    try:
        (bundle / "lib").mkdir(parents=True)
    except OSError as error:
        raise InputError(bundle, 0, f"cannot write: {error.strerror}") from None
    packed = []
    for case in cases:
        with TemporaryDirectory() as work:
            try:
                found = _pack(case, Path(work), bundle.resolve())
            except HarnessError as error:
                raise InputError(case.folder, 0, str(error)) from None
        tell(f"{case.name}: {'bundled' if found else 'no region has a form for a GPU'}")
        packed += [found] if found else []
    for name in ("compare.c", "bandwidth.cu", "peer.h", "time.sh"):
        (bundle / name).write_text(environment().get_template(f"bundle/{name}.j2").render() + "\n")
    (bundle / "Makefile").write_text(environment().get_template("bundle/Makefile.j2").render(cases=packed) + "\n")
    return len(packed)


def _pack(case: Case, work: Path, bundle: Path) -> _Packed | None:
    kernel = Trial(case, work).optimize(_FLAGS, ("--target", "cuda")).kernel
    if b"__global__" not in kernel.with_suffix(".cu").read_bytes():
        return None
    name = re.sub(r"[^A-Za-z0-9]+", "-", case.name)
    (own := bundle / name).mkdir()
    shutil.copy(kernel.with_suffix(".cu"), own / "kernel.cu")
    (own / "tolerance").write_text(f"{case.tolerance}\n")
    large, peer = case.kernel.with_stem("large"), case.folder / "peer.cu"
    sources = {"driver": case.folder / case.driver, "original": case.kernel, "annopt": kernel}
    for label, source in (sources | ({"large": large} if large.exists() else {})).items():
        compiler = PLAIN.cc if source.suffix == ".c" else PLAIN.cxx
        execute([compiler, *_FLAGS, *case.flags, *case.later_cflags, "-c", source, "-o", own / f"{label}.o"])
    if has_peer := large.exists() and peer.exists():
        for file in (peer, *case.folder.glob("*.h")):
            shutil.copyfile(file, own / file.name)
    program = build_program(case, case.kernel, PLAIN, work / "original")
    found = re.findall(r"(\S+) => (/\S+)", execute(["ldd", program]).stdout)
    libraries = {library: path for library, path in found if not _OF_THE_SYSTEM.fullmatch(library)}
    for library, path in libraries.items():
        if not (bundle / "lib" / library).exists():
            shutil.copyfile(path, bundle / "lib" / library)
    return _Packed(name, tuple(libraries), large.exists(), has_peer)
