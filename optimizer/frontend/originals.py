"""Parse a file and its headers as their authors wrote them, with earlier rewrites taken out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand

Original = Callable[[bytes, Path], bytes]
"""Takes earlier rewrites out of a file's text."""


def parse_original(
    command: CompileCommand, text: bytes, original: Original, libraries: Sequence[str] = (), *, macros: bool = True
) -> tuple[clang.TranslationUnit, dict[str, bytes]]:
    """With the tree comes what was parsed in place of the files on disk, the main file among them."""
    texts = {str(command.file): text}
    parsed = clang.parse(command, text, None, libraries, macros=macros, tolerant=True)
    for file in dict(clang.project_includes(parsed)).keys() - texts.keys():
        if (before := original(current := Path(file).read_bytes(), Path(file))) != current:
            texts[file] = before
    if len(texts) > 1:
        return clang.parse(command, text, texts, libraries, macros=macros), texts
    if error := clang.first_error(parsed):
        raise error
    return parsed, texts
