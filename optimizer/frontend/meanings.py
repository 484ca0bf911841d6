"""Parse the C text of annotations, after their headers and with the program's flags."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.toolchain import clang_arguments
from optimizer.frontend.unit import Routines, Unit
from optimizer.ir.function import Function

_FILE = "annotations.c"


@dataclass(frozen=True)
class Piece:
    """C text, and the place in a YAML file where it starts."""

    text: str
    path: Path
    line: int


def parse_meanings(
    command: CompileCommand, pieces: Sequence[Piece], routines: Routines
) -> dict[str, Callable[[], Function]]:
    """The functions that the pieces define, each lowered when asked for. An error names the YAML file and line."""
    starts, lines = [], 1
    for piece in pieces:
        starts.append(lines)
        lines += piece.text.count("\n") + 1
    text = "\n".join([*(piece.text for piece in pieces), ""]).encode()
    # Forced includes and the dialect belong to the program, not to the library.
    kept = [flag for flag in parse_flags(command.flags) if not re.match(r"-std=|-ansi|-x|-include|-imacros", flag.name)]
    flags = (*(word for flag in kept for word in flag.words), "-x", "c")
    own = replace(command, file=command.directory / _FILE, flags=flags)
    folders = dict.fromkeys((command.file.parent, *(piece.path.parent for piece in pieces)))
    arguments = [*clang_arguments(own), "-std=gnu11", "-fno-builtin", *(f"-idirafter{folder}" for folder in folders)]
    texts = {str(own.file): text}
    parsed = clang.parse_text(str(own.file), arguments, texts, macros=False)
    if error := clang.first_error(parsed):
        if error.path != own.file:
            raise error
        start, piece = [(start, piece) for start, piece in zip(starts, pieces, strict=True) if start <= error.line][-1]
        raise InputError(piece.path, piece.line + error.line - start, error.cause)
    unit = Unit(own, parsed, texts, routines, symbolic=False)
    return {cursor.spelling: partial(unit.lower, cursor) for cursor, _ in unit.definitions()}
