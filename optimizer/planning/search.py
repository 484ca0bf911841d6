"""Find the regions of a function: the longest runs of statements that can be modelled and that gain."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Call, Opaque, Source, While
from optimizer.ir.types import Record
from optimizer.ir.walk import depth_of_whiles
from optimizer.library.routines import Routines
from optimizer.normalize.asides import is_timer
from optimizer.normalize.sites import Site, Sites
from optimizer.normalize.sources import inner_blocks, own_statements
from optimizer.planning.effects import Apart
from optimizer.planning.plan import NoGain
from optimizer.planning.widening import is_search, widened

MAX_RUN = 24
"""Statements with loops in one region."""
_OF_SEARCHES = ("traversal", "visible-order", "ordered-sum")

T = TypeVar("T")
Loops = tuple[Source, ...]


@dataclass(frozen=True)
class Skipped:
    sources: Sequence[Source]
    refusal: Refusal


class Search(Generic[T]):
    def __init__(self, sites: Sites, routines: Routines, attempt: Callable[[Site, Loops], T]) -> None:
        """`attempt` gets a site and the user's loops around it. It raises a `Refusal` to leave the site alone."""
        self.found: list[T] = []
        self.skipped: list[Skipped] = []
        self._sites = sites
        self._routines = routines
        self._attempt = attempt
        self._block([stmt for stmt in sites.function.body if isinstance(stmt, Source)], (), explained=False)

    def _has_work(self, source: Source) -> bool:
        return self._routines.has_work((source,))

    def _block(self, sources: Sequence[Source], loops: Loops, *, explained: bool) -> None:
        """`explained` means that the user has been told why the statement around these gains nothing."""
        working = [at for at, source in enumerate(sources) if self._has_work(source)]
        run: list[Source] = []
        for source in sources[working[0] : working[-1] + 1] if working else ():
            obstacle = self._obstacle(source)
            if obstacle or sum(map(self._has_work, run)) == MAX_RUN:
                self._whole(sources, run, loops, explained=explained)
                run = []
            if not obstacle:
                run.append(source)
            elif self._has_work(source):
                is_lone_call = len(working) == 1 and self._routines.works_elsewhere((source,))
                if self._works_itself(source) and not is_lone_call:
                    self._skip((source,), obstacle)
                self._descend(source, loops, explained=explained)
        self._whole(sources, run, loops, explained=explained)

    def _whole(self, block: Sequence[Source], run: Sequence[Source], loops: Loops, *, explained: bool) -> None:
        """A search is first tried together with what sets it up. That attempt has the best reason to leave it."""
        working = [at for at, source in enumerate(run) if self._has_work(source)]
        run = run[working[0] : working[-1] + 1] if working else ()
        reasons: list[Refusal] = []
        with self._sites.allocating():
            is_wanted = any(map(self._works_itself, run)) and is_search(self._sites, block, run)
            found = self._search(widened(self._sites, block, run), run, loops, reasons) if is_wanted else None
        if is_wanted and not found:
            found = self._search(widened(self._sites, block, run), run, loops, reasons)
        if found:
            self._run(run[: len(run) - len(found[1])], loops, explained=explained)
            self.found.append(found[0])
            return
        told = len(self.skipped)
        self._run(run, loops, explained=explained)
        for at, each in enumerate(self.skipped[told:], told):
            if reasons and each.refusal.code in _OF_SEARCHES:
                self.skipped[at] = Skipped(each.sources, reasons[0])

    def _search(
        self, wider: Sequence[Source], run: Sequence[Source], loops: Loops, reasons: list[Refusal]
    ) -> tuple[T, list[Source]] | None:
        """With the part of `run` that it holds. It is cut at what must stay as it is, before or after the loops."""
        while run[-1] in wider and not any(self._has_work(each) for each in wider if each not in run):
            try:
                return self._attempt(self._sites.site(wider), loops), [each for each in run if each in wider]
            except Refusal as refusal:
                is_apt = refusal.code in (*_OF_SEARCHES, "varying-pointer", "unbounded-access")
                reasons += [refusal] if is_apt else []
                blamed = (at for at, each in enumerate(wider) if refusal.origin and each.start == refusal.origin.site)
                if (at := next(blamed, None)) is None or refusal.code in _OF_SEARCHES:
                    break
                if wider[at] in run and refusal.code != "declaration":
                    break
                wider = wider[:at] if at > wider.index(run[-1]) else wider[at + 1 :]
        return None

    def _obstacle(self, source: Source) -> Refusal | None:
        if (
            not (source.opens and source.end)
            and not inner_blocks(source)
            and not any(isinstance(s, Opaque) for s in source.body)
        ):
            return Refusal("macro", source.origin, "a macro hides where the statement starts or ends")
        if not self._works_itself(source) and not (source.opens and source.end):
            return Refusal("macro", source.origin, "no text can go around it")
        try:
            self._sites.inlined(source)
        except Refusal as refusal:
            return None if is_timer(self._sites.function, source) else refusal
        return None if source.opens and source.end else Refusal("macro", source.origin, "a macro hides where it ends")

    def _works_itself(self, source: Source) -> bool:
        """Not merely by the statements that it holds."""
        own = own_statements(source)
        is_loop = any(isinstance(stmt, While) or (isinstance(stmt, Opaque) and stmt.code == "pragma") for stmt in own)
        return is_loop or self._routines.has_work(
            s for s in own if isinstance(s, Call) or (isinstance(s, Opaque) and (s.has_work or not s.inner))
        )

    def _run(self, run: Sequence[Source], loops: Loops, *, explained: bool, cut_for: Refusal | None = None) -> None:
        working = [at for at, source in enumerate(run) if self._has_work(source)]
        if not working:
            return
        run = run[working[0] : working[-1] + 1]
        if len(run) == 1 and not self._works_itself(run[0]):
            self._descend(run[0], loops, explained=explained)
            return
        if len(run) == 1 and self._routines.works_elsewhere(run):
            told = {each.refusal.cause for each in self.skipped}
            if cut_for and not isinstance(cut_for, NoGain) and cut_for.cause not in told:
                self._skip(run, cut_for)
            return
        try:
            self.found.append(self._attempt(self._sites.site(run), loops))
            return
        except Refusal as caught:
            refusal = caught
        if cuts := self._cuts(run, refusal):
            for start, stop in zip((0, *cuts), (*cuts, len(run)), strict=True):
                self._run(run[start:stop], loops, explained=explained, cut_for=refusal)
            return
        if not (explained and isinstance(refusal, NoGain)):
            self._skip(run, refusal)
        for source in run:
            self._descend(source, loops, explained=explained or isinstance(refusal, NoGain))

    def _cuts(self, run: Sequence[Source], refusal: Refusal) -> tuple[int, ...]:
        """Before the statement to blame. Where the whole gains nothing, around one that dwarfs the others."""
        if len(run) == 1:
            return ()
        if isinstance(refusal, Apart):
            return tuple(at for at, source in enumerate(run) if source.start in refusal.starts)
        if isinstance(refusal, NoGain):
            depths = {
                at: depth_of_whiles(self._sites.inlined(source).body)
                for at, source in enumerate(run)
                if self._has_work(source)
            }
            deepest = max(depths, key=lambda at: depths[at])
            return (
                ()
                if len(set(depths.values())) == 1
                else tuple(at for at in (deepest, deepest + 1) if 0 < at < len(run))
            )
        starts = [source.start for source in run]
        blamed = (
            starts.index(refusal.origin.site) if refusal.origin and refusal.origin.site in starts else len(run) // 2
        )
        return (max(blamed, 1),)

    def _descend(self, source: Source, loops: Loops, *, explained: bool) -> None:
        repeats = any(isinstance(stmt, While) for stmt in own_statements(source))
        for block in inner_blocks(source):
            self._block(block, (*loops, source) if repeats else loops, explained=explained)

    def _skip(self, sources: Sequence[Source], refusal: Refusal) -> None:
        def key(each: Refusal) -> tuple[str, str]:
            return each.code, str(each.origin)

        # A container's constructor has a loop, but nobody thinks of it as a site.
        declared = [each.symbol.type for each in sources[0].declarations or ()]
        is_object = len(sources) == 1 and any(isinstance(type_, Record) for type_ in declared)
        if is_object and not (
            refusal.code == "declaration" and depth_of_whiles(self._sites.inlined(sources[0]).body) > 1
        ):
            return
        if refusal.origin is None or all(key(other.refusal) != key(refusal) for other in self.skipped):
            self.skipped.append(Skipped(sources, refusal))
