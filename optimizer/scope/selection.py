"""Which statements of one file a run may rewrite: by function, by suppression comment and by profile."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.backend.marked import Marked
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Source, Stmt
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines
from optimizer.normalize.sites import Site, Sites
from optimizer.scope.heat import Heat
from optimizer.scope.profile import Profile
from optimizer.scope.rules import MISSED
from optimizer.scope.suppressions import Suppression, suppressions

Earlier = Sequence[tuple[int, int]]
"""The bytes, in the user's text, of the statements that have a fast path already."""


def earlier_regions(text: bytes, path: Path) -> Earlier:
    return [(each.site[0].offset, each.site[-1].offset) for each in Marked(text, path).regions if each.site]


@dataclass(frozen=True)
class Wanted:
    """A narrower run never takes out a fast path: the code may be cold because of it."""

    names: Callable[[str], bool]
    profile: Profile | None
    hot: float
    """In percent."""
    earlier: Earlier


class Selection:
    def __init__(self, unit: Unit, routines: Routines, wanted: Wanted) -> None:
        self.names = wanted.names
        self._unit = unit
        self._wanted = wanted
        self._heat = wanted.profile and Heat(wanted.profile, unit, routines)
        self._text = unit.text_of(unit.main)
        self._comments = {unit.main: suppressions(self._text, unit.main)}
        self._ranges: dict[Function, list[Suppression]] = {}

    def had_fast_path(self, start: int, end: int) -> bool:
        return any(first < end and start < max(last, first + 1) for first, last in self._wanted.earlier)

    def share(self, function: Function, block: Iterable[Stmt]) -> float | None:
        return self._heat.share(function, block) if self._heat else None

    def why_unwanted(self, function: Function, sources: Sequence[Source]) -> Refusal | None:
        if self.had_fast_path(sources[0].start, sources[-1].end or sources[-1].start + 1):
            return None
        if not self.names(function.name):
            return Refusal("unnamed", None, "`--function` does not name it")
        if (share := self.share(function, sources)) is None or share * 100 >= self._wanted.hot:
            return None
        part = f"at most {share:.2%}" if share else "none"
        return Refusal("cold", None, f"it has {part} of the profile's time, and hot code has {self._wanted.hot:g}%")

    def suppression(self, function: Function, rule: str, start: int, end: int) -> Suppression | None:
        first, last = self._text.line(start), self._text.line(end - 1)
        return next((each for each in self._of(function) if each.covers(rule, first, last)), None)

    def check(self, sites: Sites, site: Site) -> None:
        """Raises a `Refusal` if a comment covers one of its statements, or a line of a helper that they call."""
        for source in site.sources:
            found = self.suppression(site.function, MISSED.name, source.start, source.end or source.start + 1)
            if found:
                origin = replace(source.origin, line=found.comment_line, site=source.start)
                raise Refusal("suppressed", origin, "a `NOANNOPT` comment covers it")
            for span in sorted((site.asides.get(source) or sites.inlined(source)).helpers):
                text = self._unit.text_of(span.file)
                if span.file not in self._comments:
                    self._comments[span.file] = suppressions(text, span.file)
                lines = text.line(span.start), text.line(span.end - 1)
                for each in (each for each in self._comments[span.file] if each.covers(MISSED.name, *lines)):
                    origin = replace(source.origin, file=span.file, line=each.comment_line, site=source.start)
                    raise Refusal("suppressed", origin, "a `NOANNOPT` comment covers a helper that it calls")

    def _of(self, function: Function) -> list[Suppression]:
        if function not in self._ranges:
            self._ranges[function] = [self._widened(each, function) for each in self._comments[self._unit.main]]
        return self._ranges[function]

    def _widened(self, comment: Suppression, function: Function) -> Suppression:
        """A comment on the head of a statement, or of a function, is for all of it."""
        line, span = self._text.line, function.span
        if comment.is_pair or not line(span.start) <= comment.first <= line(span.end - 1):
            return comment
        sources = [stmt for stmt in statements(function.body) if isinstance(stmt, Source)]
        if not sources or comment.first <= line(sources[0].start):
            return replace(comment, last=line(span.end - 1))
        ends = (line(each.end - 1) for each in sources if each.end and self._is_head(each, comment.first))
        return replace(comment, last=max([comment.last, *ends]))

    def _is_head(self, source: Source, line: int) -> bool:
        """Whether the line is among its pragmas, or starts it, or goes on with the brackets after its keyword."""
        text, last = self._text, source.origin.line
        token = text.next_token(source.start)
        if any(text.starts_with(keyword, token) for keyword in (b"for", b"while", b"if")):
            last = max(last, text.line(text.find(b")", text.code.find(b"(", token) + 1) or token))
        return text.line(source.start) <= line <= last
