"""Edit the text of a function that is copied out of a library."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.preconditions import HiddenByMacro, is_assertion
from optimizer.frontend.text import LEXEME, SourceText

Edit = tuple[int, int, bytes]
"""From where to where, and the new text."""


def removal(stmt: Node, text: SourceText) -> Edit:
    """A statement within another leaves its semicolon."""
    end = clang.span_of(stmt.cursor).end
    if not re.compile(rb"(if|do|assert|static|const)\b|\{").match(text.code, stmt.start):
        raise HiddenByMacro
    # A macro may end the statement, and its arguments are then not counted.
    while text.code[end - 1 : end] not in (b";", b"}"):
        found = text.find(b";", stmt.start if is_assertion(stmt) else _last_part(stmt).start)
        if found is None:
            raise HiddenByMacro
        end = found + 1
    return stmt.start, end, b"" if stmt.parent and stmt.parent.kind == "COMPOUND_STMT" else b";"


def _last_part(stmt: Node) -> Node:
    return stmt.children[-1] if stmt.kind == "IF_STMT" else stmt


def edited(text: SourceText, start: int, end: int, edits: Sequence[Edit]) -> str:
    """A line that an edit leaves empty goes too."""
    pieces, done = [], start
    for first, last, new in sorted(set(edits), key=lambda edit: (edit[0], -edit[1])):
        if done <= first < end:
            pieces += [text.raw[done:first], new or b"\0"]
            done = last
    code = re.sub(rb"\r\n?", b"\n", b"".join((*pieces, text.raw[done:end])))
    code = re.sub(rb"(?m)^[ \t]*\0[ \t\0]*\n", b"", code).replace(b"\0", b"")
    # A comment may be in any encoding.
    code = LEXEME.sub(lambda found: _readable(found[0]) if found[0][:1] == b"/" else found[0], code)
    return code.decode(errors="surrogateescape")


def _readable(comment: bytes) -> bytes:
    return "".join(c if c.isprintable() or c in "\t\n" else "?" for c in comment.decode(errors="replace")).encode()


def tidy(body: str) -> str:
    first, _, rest = body.partition("\n")
    lines = (re.sub(r"^\s+", lambda space: space[0].expandtabs(4), line).rstrip() for line in rest.split("\n"))
    return f"{first.rstrip()}\n{textwrap.dedent(chr(10).join(lines)).strip(chr(10))}" if rest else first
