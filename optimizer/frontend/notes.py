"""The annotations that stand in a C file: comments that open with `annopt:`, and `#pragma annopt`.

Either is a list of `key: value`. A value runs up to the next line that starts with a key, outside brackets.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.errors import InputError
from optimizer.frontend.promises import is_promise
from optimizer.frontend.text import LEXEME, SourceText, lexemes

_HINT = re.compile(rb"annopt:\s|annopt:\w+:|@annopt|pragma\s+annopt")
_OPENING = re.compile(r"\s*(?:annopt:|@annopt\b:?)", re.IGNORECASE)
_KEY = re.compile(r"\s*([A-Za-z_][\w-]*):(?!:)")
_PRAGMA = re.compile(r".*?\bannopt\b[\s:]*?([A-Za-z_][\w-]*)[ \t]*(?::(?!:)(.*)|\((.*)\)\s*)", re.DOTALL)
_DECORATION = re.compile(r"[ \t]*\*+(?=\s|$)")
_NOT_CODE = re.compile(r"""//.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""")


@dataclass(frozen=True)
class Item:
    key: str
    value: str
    line: int
    """Of the key, and of the first line of the value."""


@dataclass(frozen=True)
class Note:
    items: tuple[Item, ...]
    end: int


def may_have_notes(raw: bytes) -> bool:
    """Quick enough for every header that a file reads."""
    return b"annopt" in (lower := raw.lower()) and _HINT.search(lower) is not None


def with_meanings(raw: bytes) -> set[str]:
    """The functions to which a file seems to give a meaning, from its text alone."""
    names: set[str] = set()
    text = SourceText(raw)
    for hint in _HINT.finditer(raw.lower()) if may_have_notes(raw) else ():
        start = text.next_token(hint.start())
        if b"means" in raw[hint.start() : start]:
            names.update(re.findall(r"(\w+)\s*\(", text.code[start : text.find(b";{", start)].decode("latin-1")))
    return names


def notes_in(text: SourceText, file: str, keys: Collection[str]) -> list[Note]:
    """Those in the branches that are built. A comment with nothing like one of `keys` is prose."""
    found = [*_pragmas(text, file)]
    for start, end, lines in _comments(text):
        items = tuple(_items(lines, text.line(start)))
        if any(difflib.get_close_matches(item.key, keys, 1, 0.8) for item in items):
            found.append(Note(items, end))
    return sorted(found, key=lambda note: note.end)


def _decoded(raw: bytes) -> str:
    return re.sub(r"\r\n?", "\n", raw.decode(errors="replace"))


def _pragmas(text: SourceText, file: str) -> Iterator[Note]:
    for directive in text.directives:
        is_own = re.match(r"annopt\b", directive.argument) if directive.name == "pragma" else None
        if is_own and not text.is_skipped(directive.start) and not is_promise(directive.argument[is_own.end() :]):
            raw = re.sub(rb"\\[ \t]*(?=[\r\n])", b"", text.raw[directive.start : directive.end])
            blanked = LEXEME.sub(lambda m: b"\n" * m[0].count(b"\n") + b" " if m[0][:1] == b"/" else m[0], raw)
            line = text.line(directive.start)
            if not (parts := _PRAGMA.fullmatch(_decoded(blanked))):
                raise InputError(file, line, "`#pragma annopt` takes one key and its value, as in `requires: n >= 0`")
            line += parts.string.count("\n", 0, parts.start(1))
            yield Note((Item(parts[1].lower(), parts[2] or parts[3] or "", line),), directive.end)


def _comments(text: SourceText) -> Iterator[tuple[int, int, list[str]]]:
    """Each with its lines, less their decoration. `//` comments on successive lines are one."""
    found: list[tuple[int, int, list[str]]] = []
    was_line = False
    for lexeme in lexemes(text.raw):
        start, end = lexeme.span()
        if not lexeme[0].startswith(b"/") or text.is_skipped(start):
            continue
        body = _decoded(lexeme[0].rstrip(b"\r"))
        if is_line := body.startswith("//"):
            lines = re.sub(r"^//[/!]*", "", body).split("\n")
        else:
            first, *rest = re.sub(r"^/\*[*!]*|\*+/$", "", body[:-2] + " */").split("\n")
            lines = [first, *(line[own.end() :] if (own := _DECORATION.match(line)) else line for line in rest)]
        if is_line and was_line and re.fullmatch(rb"[\r\n][ \t]*", text.raw[found[-1][1] : start]):
            start, _, earlier = found.pop()
            earlier += lines
            lines = earlier
        found.append((start, end, lines))
        was_line = is_line
    return iter(found)


def _items(lines: Sequence[str], first_line: int) -> Iterator[Item]:
    item, is_open, depth = None, False, 0
    for number, line in enumerate(lines, first_line):
        if opening := _OPENING.match(line):
            is_open, line = True, line[opening.end() :]
        if not is_open:
            continue
        if depth <= 0 and (key := _KEY.match(line)):
            yield from [item] if item else ()
            item, line, depth = Item(key[1].lower(), line[key.end() :], number), line[key.end() :], 0
        elif item:
            item = replace(item, value=f"{item.value}\n{line}")
        elif line.strip():
            is_open = False
        code = _NOT_CODE.sub("", line) if item else ""
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
    yield from [item] if item else ()
