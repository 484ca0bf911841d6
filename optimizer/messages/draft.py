"""A file with its passages replaced, where regions are looked for, and the way back to the user's text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from optimizer.backend import edits
from optimizer.backend.edits import Insertion
from optimizer.frontend.text import SourceText
from optimizer.messages.frames import without_margin
from optimizer.messages.votes import SEEMING


@dataclass(frozen=True)
class Replacement:
    start: int
    end: int
    text: bytes


class Draft:
    def __init__(self, clean: SourceText, replacements: Iterable[Replacement]) -> None:
        self.clean = clean
        self._pieces: list[tuple[Replacement, int]] = []
        """Each with where it starts in the draft."""
        parts, position, length = [], 0, 0
        for each in sorted(replacements, key=lambda each: (each.start, each.end)):
            parts += [clean.raw[position : each.start], each.text]
            self._pieces.append((each, length + len(parts[-2])))
            position, length = each.end, length + len(parts[-2]) + len(each.text)
        self.text = SourceText(b"".join([*parts, clean.raw[position:]]))
        seeming = re.compile(rb"(?m)^.*%b" % re.escape(SEEMING.encode()))
        self.seeming = {self.text.line(found.start()) for found in seeming.finditer(self.text.raw)}
        """The lines that the output lacks."""
        self._kept = SourceText(seeming.sub(lambda found: b" " * len(found[0]), self.text.raw)).plain

    def extent(self, replacement: Replacement) -> tuple[int, int]:
        start = next(start for each, start in self._pieces if each is replacement)
        return start, start + len(replacement.text)

    def forth(self, offset: int) -> int:
        """Of a byte of the user's text, in the draft."""
        earlier = [(each, start) for each, start in self._pieces if each.start < offset]
        each, start = earlier[-1] if earlier else (Replacement(0, 0, b""), 0)
        return start + len(each.text) + offset - each.end if offset >= each.end else start

    def back(self, offset: int, *, is_end: bool = False) -> int:
        """Within a replacement, the start or the end of what it replaces."""
        at = bisect_right(self._pieces, offset - is_end, key=lambda piece: piece[1])
        each, start = self._pieces[at - 1] if at else (Replacement(0, 0, b""), 0)
        past = offset - start - len(each.text)
        return each.end + past if past >= 0 else each.end if is_end else each.start

    def line(self, line: int, *, is_end: bool = False) -> int:
        """The user's, for one of the draft."""
        offsets = range(len(self.text.raw) + 1)
        if is_end:
            return self.clean.line(self.back(bisect_right(offsets, line, key=self.text.line) - 1, is_end=True))
        return self.clean.line(self.back(self.text.next_token(bisect_right(offsets, line - 1, key=self.text.line))))

    def carried(self, insertion: Insertion) -> Insertion:
        """For one outside all replacements."""
        return replace(insertion, offset=self.back(insertion.offset))

    def switched(
        self, start: int, end: int, switch: str, first: Sequence[str], within: Sequence[Insertion]
    ) -> list[Insertion]:
        """A copy of this part of the draft, with its insertions made, runs in place of the user's statements."""
        margin, position = edits.indent_at(self.text, self.text.next_token(start)), start
        pieces = [margin]
        for each in sorted((each for each in within if each.lines), key=lambda each: each.offset):
            offset = min(max(each.offset, start), end)
            lines = [line if line.startswith("#") else each.indent + line for line in each.lines]
            rest = "" if each.whole_lines and offset > start else each.indent
            is_inline = not (each.whole_lines or each.indent) and len(lines) == 1
            pieces.append(self._kept[position:offset].decode(errors="surrogateescape"))
            pieces.append(lines[0] if is_inline else "\n".join(["", *lines, rest]))
            position = offset
        pieces.append(self._kept[position:end].decode(errors="surrogateescape"))
        lines = [f"#if {switch}()", *first, *without_margin("".join(pieces)), "#else"]
        start, end = self.back(start), self.back(end, is_end=True)
        opening = replace(edits.before(self.clean, start, lines), indent=margin)
        return edits.around(self.clean, start, end, [opening, edits.after(self.clean, end, ["#endif"], margin)])
