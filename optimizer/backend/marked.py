"""Read a rewritten file back: its fast paths, the places that call them, and the user's text between."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from optimizer.backend import markers
from optimizer.frontend.text import SourceText

JOINT = " Other ranks rely on it."
"""In the marker of a region that changes collective calls. A file has all such regions or none."""
_DIGEST = re.compile(rb"\s*/\* annopt:\w+ v\d+\s+source=(\w+)")
_FUNCTION = re.compile(rb"For\s+`([^`]*)`")
_DEFINED = re.compile(rb"#\s*define\s+(\w+)\(")
_CALLED = re.compile(rb"(\w+)\s*\(")


@dataclass(frozen=True, order=True)
class Piece:
    """Inserted text, with its markers."""

    start: int
    """In the rewritten file."""
    offset: int
    """Where it stands in the user's text."""
    text: bytes


@dataclass(eq=False)
class MarkedRegion:
    function: str
    digest: str
    definitions: list[Piece]
    """More than one where a function pointer chooses among them."""
    site: list[Piece] = field(default_factory=list)
    """The call of the fast path, and the rest of the text around the statements. Empty if nothing calls it."""

    @property
    def pieces(self) -> list[Piece]:
        return [*self.definitions, *self.site]

    @property
    def is_joint(self) -> bool:
        return any(JOINT.encode() in b" ".join(piece.text.split()) for piece in self.definitions)

    def meets(self, other: MarkedRegion) -> bool:
        if not (self.site and other.site):
            return False
        return max(self.site[0].offset, other.site[0].offset) < min(self._end, other._end)

    @property
    def _end(self) -> int:
        return max(self.site[-1].offset, self.site[0].offset + 1)


class Marked:
    def __init__(self, raw: bytes, path: Path) -> None:
        self.text = SourceText(raw)
        self.pieces: list[Piece] = []
        self.regions: list[MarkedRegion] = []
        self._inserted = [0]
        for start, end in markers.spans(raw, path):
            self.pieces.append(Piece(start, start - self._inserted[-1], raw[start:end]))
            self._inserted.append(self._inserted[-1] + end - start)
        self.support: list[Piece] = []
        """What all fast paths share."""
        self._sort()

    def place(self, offset: int) -> int:
        """Of a byte of the user's text, in the rewritten file."""
        return offset + self._inserted[bisect_right(self.pieces, offset, key=lambda piece: piece.offset)]

    def _sort(self) -> None:
        """Regions do not nest, so a piece belongs to the last call before it."""
        named: dict[bytes, MarkedRegion] = {}
        current = None
        for piece in self.pieces:
            if digest := _DIGEST.match(piece.text):
                function = _FUNCTION.search(piece.text)
                name = b" ".join(function[1].split()).decode(errors="replace") if function else ""
                self.regions.append(region := MarkedRegion(name, digest[1].decode(), [piece]))
                named |= dict.fromkeys(_DEFINED.findall(piece.text)[-1:], region)
                continue
            if called := list(dict.fromkeys(filter(None, map(named.get, _CALLED.findall(piece.text))))):
                digests = " ".join(dict.fromkeys(each.digest for each in called))
                current = MarkedRegion(called[0].function, digests, [each.definitions[0] for each in called])
                at = next((at for at, each in enumerate(self.regions) if each in called), len(self.regions))
                self.regions[at:] = [current, *(each for each in self.regions[at:] if each not in called)]
            (current.site if current else self.support).append(piece)


def by_offset(pieces: Iterable[Piece]) -> dict[int, bytes]:
    joined: dict[int, bytes] = {}
    for piece in sorted(set(pieces)):
        joined[piece.offset] = joined.get(piece.offset, b"") + piece.text
    return joined
