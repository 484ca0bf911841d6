"""The two sides of a diff. annopt only inserts, so its markers tell what is new, and nothing needs comparing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Literal

from optimizer.backend.marked import Marked
from optimizer.pictures.highlight import Language, Token, highlight

Lines = list[list[Token]]
Kind = Literal["same", "changed", "added", "support"]

_PARAGRAPH = re.compile(rb"(?<=\n\n)|(?<=\n\r\n)")
coloured = lru_cache(maxsize=2048)(highlight)


@dataclass(frozen=True)
class Run:
    """Lines of the output. The `same` ones are the source's, and `support` is what all fast paths share."""

    kind: Kind
    line: int
    """In the source: where they start, or before which line they stand."""
    count: int
    lines: Lines
    """Empty for the same ones."""


def runs(marked: Marked, language: Language) -> Iterator[Run]:
    for kind, group in groupby(_lines(marked), key=lambda each: each[0]):
        own = list(group)
        text = b"".join(each[2] for each in own)
        yield Run(kind, own[0][1], len(own), [] if kind == "same" else in_paragraphs(text, language))


def in_paragraphs(text: bytes, language: Language) -> Lines:
    """For generated code, most of which is as it was before the last step."""
    return [line for part in _PARAGRAPH.split(text) for line in coloured(part, language)]


def _lines(marked: Marked) -> Iterator[tuple[Kind, int, bytes]]:
    raw = marked.text.raw
    mask = bytearray(len(raw))
    for piece in marked.pieces:
        mask[piece.start : piece.start + len(piece.text)] = bytes([1 + (piece in marked.support)]) * len(piece.text)
    start, line = 0, 1
    for text in raw.splitlines(keepends=True):
        own: Sequence[int] = mask[start : start + len(text)]
        yield "same" if not any(own) else "changed" if 0 in own else "support" if 2 in own else "added", line, text
        start, line = start + len(text), line + (own[-1] == 0)
