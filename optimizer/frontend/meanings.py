"""Parse the text of annotations: C after their headers and with the program's flags."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.models import Request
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
    folders = dict.fromkeys((command.file.parent, *(piece.path.parent for piece in pieces)))
    unit = _unit(*c_dialect(command, folders), pieces, routines)
    return {cursor.spelling: partial(unit.lower, cursor) for cursor, _ in unit.definitions()}


def c_dialect(command: CompileCommand, folders: Iterable[Path]) -> tuple[CompileCommand, list[str]]:
    """How meanings in C are parsed for a program's file, with `folders` searched last."""
    # Forced includes and the dialect belong to the program, not to the library.
    kept = [flag for flag in parse_flags(command.flags) if not re.match(r"-std=|-ansi|-x|-include|-imacros", flag.name)]
    flags = (*(word for flag in kept for word in flag.words), "-x", "c")
    own = replace(command, file=command.directory / _FILE, flags=flags)
    arguments = [*clang_arguments(own), "-std=gnu11", "-fno-builtin", *(f"-idirafter{folder}" for folder in folders)]
    return own, [*arguments, "-Werror=implicit-function-declaration"]


def cxx_dialect(file: str) -> tuple[CompileCommand, list[str]]:
    command = CompileCommand(Path(file), Path(), "c++", ("-x", "c++"))
    return command, [*command.flags, "-std=c++17", "-nostdinc", "-fno-builtin", "-w"]


def is_c_meaning(function: Function) -> bool:
    return Path(function.span.file).name == _FILE


def parse_instance(
    file: str, pieces: Sequence[Piece], request: Request, routines: Routines
) -> dict[str, Callable[[], Function]]:
    """The same for C++, which needs no header. The pieces end with the text of `request`."""
    unit = _unit(*cxx_dialect(file), pieces, routines)
    unit.stand_in_for(request)
    return {cursor.spelling: partial(unit.lower, cursor) for cursor, _ in unit.definitions()}


def _unit(command: CompileCommand, arguments: Sequence[str], pieces: Sequence[Piece], routines: Routines) -> Unit:
    texts = {str(command.file): "\n".join([*(piece.text for piece in pieces), ""]).encode()}
    parsed = clang.parse_text(str(command.file), arguments, texts, macros=False)
    if error := clang.first_error(parsed):
        if error.path != command.file:
            raise error
        starts = accumulate((piece.text.count("\n") + 1 for piece in pieces), initial=1)
        start, piece = [(start, piece) for start, piece in zip(starts, pieces, strict=False) if start <= error.line][-1]
        raise InputError(piece.path, piece.line + error.line - start, error.cause)
    return Unit(command, parsed, texts, routines, symbolic=False)
