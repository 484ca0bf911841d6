"""The `.cu` file beside a source. annopt touches one only if all of it stands between its markers."""

from __future__ import annotations

import glob
import re
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.files import read_source, remove, write

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_NO_KERNELS = f"{markers.opening('No region has a kernel.', whole_lines=True)}\n{markers.closing(whole_lines=True)}\n"


def kernels_beside(source: Path, kernels: bytes, *, always: bool = False) -> tuple[Path, bytes, bytes]:
    """The file, its text, and the text that it is to have. A build may name it, so one without kernels stays."""
    path = source.with_suffix(".cu")
    if not (kernels or always) and not _is_of(path, source):
        return path, b"", b""
    if path == source or (path.exists() and not _is_of(path, source)):
        raise InputError(path, 0, f"the kernels of {source.name} would overwrite it; rename one of the two")
    return path, read_source(path) if path.exists() else b"", kernels or _NO_KERNELS.encode()


def write_kernels(source: Path, kernels: bytes, *, always: bool = False) -> None:
    path, old, new = kernels_beside(source, kernels, always=always)
    if new != old:
        write(path, new)


def remove_kernels(source: Path) -> None:
    if _is_of(path := source.with_suffix(".cu"), source):
        remove(path)


def _is_of(path: Path, source: Path) -> bool:
    """`a.c` and `a.cpp` have the same name for their kernels, which are then those of the one that calls them."""
    text = read_source(path) if path.is_file() and path != source else b""
    if not text.startswith(b"/* annopt:begin") or markers.revert(text, path).strip():
        return False
    launcher = re.search(rb"annopt\w+_open\b", text)
    others = (
        each
        for each in source.parent.glob(f"{glob.escape(source.stem)}.*")
        if each.suffix in _SOURCES and each != source
    )
    return not (launcher and any(launcher[0] in read_source(each) for each in others))
