"""The two texts that are compared for each file, and the regions in which they differ."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from optimizer.backend import markers
from optimizer.backend.marked import Marked, MarkedRegion
from optimizer.backend.rendering import environment
from optimizer.frontend.text import SourceText
from optimizer.report.findings import Rewrite

_SWITCHED_OFF = re.compile(rb"#\s*define\s+(\w+)\([^()]*\)\s*0\b")
"""How a fast path is defined in a build that it does not suit."""
_SWITCH = re.compile(rb"#if \w+\(\)\s+")
"""It opens a region that only changes how the ranks communicate, and always runs."""
_KEPT = re.compile(rb"#[ \t]*line[ \t]+\d+|[\r\n]")


@dataclass(frozen=True)
class Site:
    """One rewritten region."""

    number: int
    """It counts the regions of all files of a run."""
    file: Path
    function: str
    line: int
    """In the file as the user has it."""
    offset: int
    """Of its first statement in `Subject.before`."""
    code: bytes
    """Of its fast paths."""


@dataclass(frozen=True)
class Subject:
    path: Path
    before: bytes
    """What `revert` gives, with blank lines where they keep `__LINE__` as it is in `after`."""
    after: bytes
    sites: tuple[Site, ...]

    def counted(self, folder: Path | None = None) -> bytes:
        """`after`, with each call of a fast path reported. No line moves.

        A program leaves a mark in `folder`. Without one, the calls go to the driver of `verify`.
        """
        marked, text = Marked(self.after, self.path), SourceText(self.after)
        macros = environment().get_template("verify/tally.c.j2").module
        edits: list[tuple[int, str]] = []
        for site, region in zip(self.sites, marked.regions, strict=True):
            place = None if folder is None else "".join(f"\\{byte:03o}" for byte in bytes(folder))
            edits.append((region.definitions[0].start, " ".join(vars(macros)["tally"](site.number, place).split())))
            if not any(_calls(region, text)) and region.site and (switch := _SWITCH.search(region.site[0].text)):
                report = f"(void){vars(macros)['opening'](site.number)}1{vars(macros)['closing']()}; "
                edits.append((region.site[0].start + switch.end(), report))
            for start, end in _calls(region, text):
                edits += [(start, vars(macros)["opening"](site.number)), (end, vars(macros)["closing"]())]
        counted = self.after
        for offset, inserted in sorted(edits, reverse=True):
            counted = counted[:offset] + inserted.encode() + counted[offset:]
        return counted


def is_rewritten(text: bytes, path: Path) -> bool:
    return bool(markers.spans(text, path))


def subjects_of(rewrites: Iterable[Rewrite]) -> list[Subject]:
    """A file that has fast paths already is taken as it stands."""
    numbers = count()
    found = [_subject(rewrite, lambda: next(numbers)) for rewrite in rewrites]
    return [subject for subject in found if subject.sites]


def sites_of(subjects: Sequence[Subject]) -> list[Site]:
    return [site for subject in subjects for site in subject.sites]


def _subject(rewrite: Rewrite, number: Callable[[], int]) -> Subject:
    path, stands = rewrite.path, is_rewritten(rewrite.original, rewrite.path)
    after = rewrite.original if stands else rewrite.output
    marked, clean = Marked(after, path), SourceText(markers.revert(after, path))
    blanks = {piece: b"".join(_KEPT.findall(piece.text)) for piece in marked.pieces}
    before = after
    for piece in reversed(marked.pieces):
        before = before[: piece.start] + blanks[piece] + before[piece.start + len(piece.text) :]
    sites = []
    for region in marked.regions:
        first = clean.next_token((region.site or region.definitions)[0].offset)
        line = marked.text.line(marked.place(first)) if stands else clean.line(first)
        offset = first + sum(len(blank) for piece, blank in blanks.items() if piece.offset <= first)
        code = b"".join(piece.text for piece in region.definitions)
        sites.append(Site(number(), path, region.function, line, offset, code))
    return Subject(path, before, after, tuple(sites))


def _calls(region: MarkedRegion, text: SourceText) -> Iterator[tuple[int, int]]:
    for definition in region.definitions:
        for name in _SWITCHED_OFF.findall(text.plain, definition.start, definition.start + len(definition.text)):
            call = re.compile(rb"(?<![\w$])%b\s*\(" % name)
            for piece in region.site:
                for found in call.finditer(text.code, piece.start, piece.start + len(piece.text)):
                    if closing := text.find(b")", found.end()):
                        yield found.start(), closing + 1
