"""Insert marked text into a file, in that file's own line ends."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from optimizer.backend import layout, markers
from optimizer.backend.style import Style
from optimizer.frontend.text import SourceText, lexemes

_BOM = b"\xef\xbb\xbf"
_FORMATTER_SWITCH = re.compile(rb"(?://|/\*) clang-format (on|off)\b")


@dataclass(frozen=True)
class Insertion:
    offset: int
    lines: tuple[str, ...]
    whole_lines: bool
    indent: str = ""
    note: str = ""
    is_first: bool = True
    is_last: bool = True
    """Of those that stand around the same statements."""


def before(text: SourceText, offset: int, lines: Iterable[str], note: str = "") -> Insertion:
    """On lines of its own, if `offset` is the first thing on its line."""
    start, indent = _line_start(text, offset), indent_at(text, offset)
    is_spliced = text.raw[:start][-8:].rstrip().endswith(b"\\")
    if start + len(indent) == offset and not is_spliced:
        return Insertion(start, tuple(lines), True, indent, note)
    return Insertion(offset, tuple(lines), False, indent, note)


def after(text: SourceText, offset: int, lines: Iterable[str], indent: str = "") -> Insertion:
    """On lines of its own, if only a comment follows `offset` on its line."""
    end = text.plain.find(b"\n", offset)
    if end >= 0 and not text.plain[offset:end].strip():
        return Insertion(end + 1, tuple(lines), True, indent)
    return Insertion(offset, tuple(lines), False, indent)


def around(text: SourceText, start: int, end: int, insertions: Sequence[Insertion]) -> list[Insertion]:
    """These belong together, and to the user's statements between the two offsets."""
    indent = indent_at(text, text.next_token(start))
    inner = [replace(each, is_first=False, is_last=False) for each in sorted(insertions, key=lambda each: each.offset)]
    first, last = replace(before(text, start, ()), indent=indent), after(text, end, (), indent)
    first = inner.pop(0) if inner and inner[0].offset <= first.offset else first
    last = inner.pop() if inner and inner[-1].offset >= last.offset else last
    return [replace(first, is_first=True, is_last=False), *inner, replace(last, is_first=False, is_last=True)]


def at_top(text: SourceText, lines: Iterable[str], note: str) -> Insertion:
    """Under the file's opening comments, but above one that belongs to its first line of code."""
    first = len(text.plain) - len(text.plain.lstrip())
    return before(text, with_comment(text, first) if text.plain[first] != ord("#") else first, lines, note)


def with_comment(text: SourceText, offset: int) -> int:
    """Where the comment starts that stands directly above `offset`, if there is one."""
    while (start := _line_start(text, offset)) > len(_BOM) and not text.raw[start:offset].strip():
        previous = text.plain.rfind(b"\n", 0, start - 1) + 1
        above = text.raw[previous:start]
        if previous == 0 or not above.strip() or text.plain[previous:start].strip():
            break
        offset = start - len(above.lstrip())
    return offset


def indent_at(text: SourceText, offset: int) -> str:
    line = text.raw[_line_start(text, offset) : offset]
    return line[: len(line) - len(line.lstrip(b" \t"))].decode()


def _line_start(text: SourceText, offset: int) -> int:
    start = text.raw.rfind(b"\n", 0, offset) + 1
    start = max(start, text.raw.rfind(b"\r", start, offset) + 1)
    return start or (len(_BOM) if text.raw.startswith(_BOM) else 0)


def apply(
    text: SourceText, insertions: Iterable[Insertion], *, line_directives: bool, style: Style | None = None
) -> bytes:
    """Insertions at one offset keep their order. Without a style, their lines stay as they are."""
    insertions = list(insertions)
    if style and style.is_enforced and not line_directives:
        insertions = _fenced(text, insertions)
    insertions = [each for each in insertions if each.lines]
    if line_directives:
        insertions = [*_after_conditionals(text, insertions), *insertions]
    # A lone CR only in a file with no LF: the two would join, and `revert` take out both.
    newline = found[0].decode() if (found := re.search(rb"\r?\n", text.raw) or re.search(rb"\r", text.raw)) else "\n"
    parts, position = [], 0
    for insertion in sorted(insertions, key=lambda insertion: insertion.offset):
        line = _presumed_line(text, insertion.offset) if line_directives else None
        spelt = _spell(insertion, line, style).replace("\n", newline).encode(errors="surrogateescape")
        parts += [text.raw[position : insertion.offset], spelt]
        position = insertion.offset
    return b"".join([*parts, text.raw[position:]])


def _fenced(text: SourceText, insertions: list[Insertion]) -> list[Insertion]:
    """clang-format would indent the statements that now stand in braces, and `revert` could not undo that."""
    switches = [(c.start(), found[1]) for c in lexemes(text.raw) if (found := _FORMATTER_SWITCH.match(c[0]))]
    fenced = []
    for each in insertions:
        is_on = next((word == b"on" for offset, word in reversed(switches) if offset < each.offset), True)
        off, on = ["/* clang-format off */"] * each.is_first, ["/* clang-format on */"] * each.is_last
        fenced.append(replace(each, lines=(*off, *each.lines, *on)) if is_on else each)
    return fenced


def _spell(insertion: Insertion, line: int | None, style: Style | None) -> str:
    whole, indent = insertion.whole_lines, insertion.indent
    opening, closing = markers.opening(insertion.note, whole_lines=whole), markers.closing(whole_lines=whole)
    if style:
        lines = layout.laid_out(insertion.lines, style, indent, is_whole=insertion.is_first and insertion.is_last)
    else:
        lines = [each if each.startswith("#") or not each else indent + each for each in insertion.lines]
    opening = "\n".join(layout.comment(opening, indent, style or Style())).lstrip()
    is_short = len(lines) < 2 and "\n" not in opening and not any(each.startswith("#") for each in lines)
    short = f"{opening} {''.join(lines).strip()} {closing}"
    if not whole:
        if is_short and lines:
            return short
        return "\n".join([opening, *lines, *([f"#line {line}"] if line else []), indent + closing])
    last = f"#line {line} {closing}" if line else indent + closing
    if is_short and not line and not (style and style.columns(indent + short) > style.width):
        return f"{indent}{short}\n"
    return "\n".join([indent + opening, *lines, last, ""])


def _after_conditionals(text: SourceText, insertions: list[Insertion]) -> list[Insertion]:
    """In a build that skips an insertion its lines still count, and its `#line` does not."""
    ends = []
    for conditional in text.conditionals:
        inside = [each.offset for each in insertions if conditional.start < each.offset < conditional.end]
        ends += [directive.end for directive in conditional.directives if inside and directive.start >= min(inside)]
    return [Insertion(end + 1, (), whole_lines=True) for end in ends if end + 1 < len(text.raw)]


def _presumed_line(text: SourceText, offset: int) -> int:
    for directive in reversed(text.directives_in(0, offset)):
        number = directive.argument.partition(" ")[0] if directive.name == "line" else directive.name
        if number.isdigit() and not text.is_skipped(directive.start):
            return int(number) + text.line(offset) - text.line(directive.end) - 1
    return text.line(offset)
