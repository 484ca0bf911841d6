"""The comments around all inserted text. annopt only ever inserts, so taking out what they enclose is an exact undo.

`annopt:begin` and `annopt:end` enclose whole lines. `annopt:open` and `annopt:close` enclose part of a line.
"""

from __future__ import annotations

import re
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.text import lexemes

FORMAT = 1
_MARKER = re.compile(rb"/\* annopt:(begin|end|open|close)\b(?: v(\d+))?")
_CLOSING = re.compile(rb"/\* annopt:(end|close) \*/")
_CLOSERS = {b"begin": b"end", b"open": b"close"}
_REST_OF_LINE = re.compile(rb"[ \t]*(?:\r\n|\n|\r)")


def opening(note: str, *, whole_lines: bool) -> str:
    return f"/* annopt:{'begin' if whole_lines else 'open'} v{FORMAT}{' ' if note else ''}{as_comment(note)} */"


def closing(*, whole_lines: bool) -> str:
    return f"/* annopt:{'end' if whole_lines else 'close'} */"


def as_comment(text: str) -> str:
    """So that it cannot end the comment, open another, or form a trigraph."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", text).replace("\\", "/")


def revert(text: bytes, path: Path) -> bytes:
    edges = [0, *(edge for span in spans(text, path) for edge in span), len(text)]
    return b"".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def spans(text: bytes, path: Path) -> list[tuple[int, int]]:
    """The start and the end of each piece of inserted text, with its markers."""
    if b"annopt:" not in text:
        return []
    found = []
    opened: tuple[bytes, int] | None = None
    for comment in lexemes(text):
        marker = _MARKER.match(comment[0])
        # Were the next opening hidden too, the user's text between the two would pass for inserted.
        if (opened or marker) and comment[0].startswith(b"/") and _CLOSING.search(comment[0], 1):
            raise _error(text, path, comment.start(), "this comment hides a marker of annopt; restore it first")
        if not marker:
            continue
        kind, start, end = marker[1], *comment.span()
        if kind in _CLOSERS and opened is None:
            if marker[2] != str(FORMAT).encode():
                raise _error(text, path, start, f"this marker is not of format v{FORMAT}; a newer annopt may read it")
            opened = (kind, start)
        elif opened and kind == _CLOSERS[opened[0]]:
            start = opened[1]
            if kind == b"end":
                start, end = _whole_lines(text, start, end)
            found.append((start, end))
            opened = None
        else:
            raise _unmatched(text, path, *(opened or (kind, start)))
    if opened:
        raise _unmatched(text, path, *opened)
    return found


def _whole_lines(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Unless a formatter has put other text on them."""
    first = start
    while first and text[first - 1] in b" \t":
        first -= 1
    is_first = first == 0 or text[first - 1] in b"\r\n" or (first == 3 and text.startswith(b"\xef\xbb\xbf"))
    rest = _REST_OF_LINE.match(text, end)
    return (first, rest.end()) if is_first and rest else (start, end)


def _unmatched(text: bytes, path: Path, kind: bytes, offset: int) -> InputError:
    return _error(text, path, offset, f"the marker `annopt:{kind.decode()}` has lost its partner; restore it first")


def _error(text: bytes, path: Path, offset: int, cause: str) -> InputError:
    return InputError(path, len((text[:offset] + b".").splitlines()), cause)
