"""Parse the code that acquires and releases a handle, to learn what it would bring into a program's file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.text import SourceText
from optimizer.frontend.unit import Unit
from optimizer.ir.handles import Handle, Snippet
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Origin
from optimizer.ir.types import Span

_PROBE = "annopt_configuration_"


@dataclass(frozen=True)
class Support:
    conditions: tuple[str, ...]
    """For `#if`: the library is built as it is now."""
    headers: tuple[str, ...]
    """Those that the file lacks."""
    shielded: tuple[str, ...]
    """The program's macros that would change the code or those headers."""


def support_of(unit: Unit, handle: Handle, code: Sequence[Snippet], place: int) -> Support:
    """Raises a `Refusal` if the code cannot stand at `place`, and an `InputError` if it is at fault itself."""
    had = {name: file for name in handle.headers for file in unit.files if Path(file).match(name)}
    includes = (f'#include "{had[name]}"' if name in had else f"#include <{name}>" for name in handle.headers)
    probes = (f"#ifdef {name}\nenum {{ {_PROBE}{name} = {name} + 0 }};\n#endif" for name in handle.configuration)
    first, last = (Snippet("\n".join(lines), handle.origin) for lines in (includes, probes))
    text, parsed = _parse(unit.command, handle, [first, *code, last])

    library = {os.path.realpath(file) for file in parsed.files if file != str(unit.command.file)}
    new = {file for file in parsed.files if not unit.includes(Span(file, 0, 0))}
    values, names = {}, set()
    for cursor in (each for top in clang.children(parsed.cursor) for each in _declared(top)):
        name = clang.name_of(cursor)
        if name.startswith(_PROBE):
            values[name.removeprefix(_PROBE)] = cursor.enum_value
        elif clang.file_of(cursor) in new and _is_first(cursor):
            names.add(name)

    programs = [file for file in unit.preprocessor.files if os.path.realpath(file) not in library]
    used = set[str]().union(*(_words(unit.text_of(file)) for file in programs))
    if clashes := names & used:
        cause = f"a `{handle.name}` needs `{handle.headers[-1]}`, and `{min(clashes)}` is a name both there and here"
        raise Refusal("invisible", None, cause)
    used &= _words(SourceText(text)).union(*(_words(SourceText(Path(file).read_bytes())) for file in new))
    macros = unit.preprocessor.macros
    shielded = (word for word in used if any(m.span and m.span.file in programs for m in macros.get(word, ())))
    conditions = (
        f"defined({name}) && {name} + 0 == {values[name]}" if name in values else f"!defined({name})"
        for name in handle.configuration
    )
    lacking = (name for name in handle.headers if name not in had or not unit.can_name(Span(had[name], 0, 1), place))
    return Support(tuple(conditions), tuple(lacking), tuple(sorted(shielded)))


def _parse(command: CompileCommand, handle: Handle, parts: Sequence[Snippet]) -> tuple[bytes, clang.TranslationUnit]:
    """In the program's language and with its flags, but with none of its text."""
    kept = (flag for flag in parse_flags(command.flags) if flag.name not in ("-include", "-imacros"))
    command = replace(command, flags=tuple(word for flag in kept for word in flag.words))
    lines = [
        (line, Origin(part.origin.file, part.origin.line + at * (part in handle.snippets.values())))
        for part in parts
        for at, line in enumerate(part.text.splitlines())
    ]
    text = "".join(f"{line}\n" for line, _ in lines).encode(errors="surrogateescape")
    parsed = clang.parse(command, text, tolerant=True)
    if error := clang.first_error(parsed):
        if error.path != command.file or error.line <= len(handle.headers):
            raise Refusal("invisible", None, f"the headers for a `{handle.name}` cannot be included: {error.cause}")
        origin = lines[min(error.line, len(lines)) - 1][1]
        raise InputError(origin.file, origin.line, error.cause)
    return text, parsed


def _words(text: SourceText) -> set[str]:
    return text.words(0, len(text.raw))


def _declared(cursor: clang.Cursor) -> list[clang.Cursor]:
    is_open = clang.kind_of(cursor) in ("ENUM_DECL", "LINKAGE_SPEC")
    return [cursor, *(each for child in (clang.children(cursor) if is_open else ()) for each in _declared(child))]


def _is_first(cursor: clang.Cursor) -> bool:
    kind = clang.kind_of(cursor)
    return kind == "MACRO_DEFINITION" or (kind.endswith("_DECL") and clang.same(cursor, cursor.canonical))
