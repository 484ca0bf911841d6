"""A file as it stands, against what annopt would make of it now."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from optimizer.backend import markers
from optimizer.backend.marked import Marked, MarkedRegion, by_offset
from optimizer.frontend.text import SourceText
from optimizer.report.findings import Finding, Rewrite

_LINE_END = re.compile(rb"\r\n|\n|\r")
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Edit:
    """In bytes of the file as it stands."""

    offset: int
    length: int
    text: bytes


class Comparison:
    """Findings count the lines of the user's text, without the fast paths that the file already has."""

    def __init__(self, rewrite: Rewrite) -> None:
        self.rewrite = rewrite
        self.old = Marked(rewrite.original, rewrite.path)
        self.new = Marked(rewrite.output, rewrite.path)
        self.clean = SourceText(markers.revert(rewrite.original, rewrite.path))

    @property
    def stale(self) -> list[MarkedRegion]:
        return [old for old in self.old.regions if not any(self._is_same(old, new) for new in self.new.regions)]

    @property
    def missed(self) -> list[MarkedRegion]:
        return [new for new in self.new.regions if not any(new.meets(old) for old in self.old.regions)]

    def region_of(self, finding: Finding) -> MarkedRegion | None:
        return next((region for region in self.new.regions if self.finding_of(region) is finding), None)

    def finding_of(self, new: MarkedRegion) -> Finding:
        return self._findings[new]

    def extent(self, region: MarkedRegion) -> tuple[int, int]:
        """The bytes of its statements in the user's text."""
        start = self.clean.next_token((region.site or region.definitions)[0].offset)
        if not region.site:
            return start, start + 1
        if region in self._findings:  # A declaration that ends the region has no text after it.
            return start, max(self.line_end(self._findings[region].end_line), start + 1)
        return start, max(self.clean.previous_token(region.site[-1].offset), start + 1)

    def line_start(self, line: int) -> int:
        return self._lines[min(line, len(self._lines)) - 1][0]

    def line_end(self, line: int) -> int:
        return self._lines[min(line, len(self._lines)) - 1][1]

    def line_now(self, offset: int) -> int:
        """The line of the file as it stands, for a byte of the user's text."""
        return self.old.text.line(self.old.place(offset))

    def lines_now(self, first: int, last: int) -> tuple[int, int]:
        return self.line_now(self.line_start(first)), self.line_now(self.line_end(last))

    def edits(self, added: Iterable[MarkedRegion]) -> tuple[Edit, ...]:
        """They also renew the fast paths that the file has, since all share one prelude and are numbered together."""
        regions = [*added, *(new for new in self.new.regions if any(map(new.meets, self.old.regions)))]
        if any(region.is_joint for region in regions):
            regions += (new for new in self.new.regions if new.is_joint)
        pieces = [piece for region in regions for piece in region.pieces]
        old, new = by_offset(self.old.pieces), by_offset([*self.new.support, *pieces] if pieces else ())
        return tuple(
            Edit(self.old.place(offset) - len(was), len(was), new.get(offset, b""))
            for offset in sorted({*old, *new})
            if (was := old.get(offset, b"")) != new.get(offset, b"")
        )

    def _is_same(self, old: MarkedRegion, new: MarkedRegion) -> bool:
        """A statement that was added next to the markers may be skipped with the rest, though no digest has it."""

        def tokens(region: MarkedRegion) -> list[int]:
            return [self.clean.next_token(piece.offset) for piece in region.site]

        return old.digest == new.digest and tokens(old) == tokens(new)

    @cached_property
    def _findings(self) -> dict[MarkedRegion, Finding]:
        regions = sorted(self.new.regions, key=lambda region: region.site[0].start)
        findings = (finding for finding in self.rewrite.findings if finding.status == "optimized")
        return dict(zip(regions, findings, strict=True))

    @cached_property
    def _lines(self) -> list[tuple[int, int]]:
        raw = self.clean.raw
        ends = [match.span() for match in _LINE_END.finditer(raw)]
        starts = [len(_BOM) * raw.startswith(_BOM), *(end for _, end in ends)]
        return list(zip(starts, [*(start for start, _ in ends), len(raw)], strict=True))


def applied(text: bytes, edits: Iterable[Edit]) -> bytes:
    for edit in sorted(edits, key=lambda edit: -edit.offset):
        text = text[: edit.offset] + edit.text + text[edit.offset + edit.length :]
    return text
