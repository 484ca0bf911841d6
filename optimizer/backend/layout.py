"""Lay out generated lines in a project's style. Only white space changes."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from optimizer.backend.rendering import Lines, broken
from optimizer.backend.style import Braces, Style

_STEP = 4
_CONTINUED = re.compile(r"(?:,| [-+*/?:=]| &&| \|\|)$")
_CONTROL = re.compile(r"(?:\} )?(?:if|for|while|switch|else|do)\b")
_KEYWORD_PAREN = re.compile(r"\b(if|for|while|switch) \(")
_CALL_PAREN = re.compile(r"(?<=\w)\(")
_POINTER = re.compile(r"\b(?!(?:return|sizeof|else|case|do)\b)(\w+) (\*+)(?=[\w)])")


def laid_out(lines: Iterable[str], style: Style, indent: str, *, is_whole: bool) -> Lines:
    """Under the user's `indent`. Unless `is_whole`, the braces go around lines of the user's, which do not move."""
    base = style.columns(indent)
    result: Lines = []
    for column, code in _placed(_joined(lines), style, is_whole=is_whole):
        if code.startswith("#"):
            result += _directive(code, style)
        elif not code:
            result.append("")
        else:
            margin = style.margin(base + column) if column else indent
            result += _statement(code, margin, style)
    return result


def comment(text: str, margin: str, style: Style) -> Lines:
    """Its own line breaks stay."""
    room = max(style.width - style.columns(margin), 40)
    lines: Lines = []
    for line in text.replace(" */", "\0*/").split("\n"):
        first = "   " if lines else ""
        lines += textwrap.wrap(
            line.strip(),
            room,
            initial_indent=first,
            subsequent_indent="   ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    return [margin + line.replace("\0", " ") for line in lines]


def _joined(lines: Iterable[str]) -> Lines:
    joined: Lines = []
    for line in lines:
        above = joined[-1] if joined else ""
        if _is_code(above) and _is_code(line) and (_CONTINUED.search(above) or _depth(line) > _depth(above) + 1):
            joined[-1] += f" {line.lstrip()}"
        elif line or joined[-1:] != [""]:
            joined.append(line)
    return joined


def _depth(line: str) -> int:
    return (len(line) - len(line.lstrip())) // _STEP


def _is_code(line: str) -> bool:
    return bool(line) and not line.startswith("#") and "//" not in line


def _placed(lines: Lines, style: Style, *, is_whole: bool) -> Iterator[tuple[int, str]]:
    """Each line with its column, and the braces moved."""
    columns, above = {0: 0}, ""
    closers: dict[int, int] = {}
    for at, line in enumerate(lines):
        if not (code := line.strip()) or code.startswith("#"):
            yield 0, code
            continue
        depth = _depth(line)
        column = columns.get(depth, depth * style.indent)
        if code.startswith("} else") and style.else_below:
            yield closers.get(depth, column), "}"
            code = code[2:]
        is_function = at and depth == 0 and code == "{" and is_whole and _is_signature(lines[at - 1])
        is_attaching = depth == 0 and style.function_braces == "attached" and lines[at + 1 : at + 2] == ["{"]
        columns[depth + 1] = column + style.indent
        if code.endswith("{") and (is_function or code == "{" or _CONTROL.match(code)):
            braces: Braces = style.function_braces if is_function else style.braces
            is_indented = braces == "whitesmiths" or (braces == "gnu" and (code != "{" or above.endswith("else")))
            closers[depth] = column + style.indent * (is_indented and is_whole)
            columns[depth + 1] = closers[depth] + style.indent * (braces != "whitesmiths" or not is_whole)
            if code != "{":
                yield column, code if braces == "attached" else code[:-1].rstrip()
            if braces != "attached" or (code == "{" and not is_function):
                yield closers[depth], "{"
        elif code.startswith(("}", "case ", "default:")):
            yield closers.get(depth, column), code
        else:
            closers[depth] = column
            yield column, code + " {" * (is_attaching and is_whole and _is_signature(line))
        above = code


def _is_signature(line: str) -> bool:
    return line.endswith(")") and _is_code(line) and not _CONTROL.match(line) and not line.startswith(" ")


def _statement(code: str, margin: str, style: Style) -> Lines:
    if code.startswith("/*") and code.find("*/") == len(code) - 2:
        return comment(code, margin, style)
    # A line with a literal may compare it with the spelling of a macro's expansion.
    if not any(mark in code for mark in ('"', "'", "/*", "//")):
        code = _spaced(code, style)
    level = style.columns(margin)
    first, *rest = broken(code, level, level + style.continuation, style.width)
    return [margin + first, *(style.margin(level, style.continuation) + piece for piece in rest)]


def _spaced(code: str, style: Style) -> str:
    if style.pointers != "right":
        gap = " " * (style.pointers == "middle")
        code = _POINTER.sub(rf"\1{gap}\2 ", code).replace("* )", "*)")
    if style.space_before == "none":
        return _KEYWORD_PAREN.sub(r"\1(", code)
    return _CALL_PAREN.sub(" (", code) if style.space_before == "all" else code


def _directive(code: str, style: Style) -> Lines:
    if style.columns(code) <= style.width or not code.startswith(("#if ", "#define ")) or "/*" in code:
        return [code]
    pieces = broken(code, 0, style.continuation, style.width - 2)
    return f" \\\n{style.margin(0, style.continuation)}".join(pieces).split("\n")
