"""The declared loops of one function, beside its regions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from optimizer.backend import edits
from optimizer.backend.spelling import FileNames
from optimizer.backend.visibility import check_function
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Hint, Refusal, Region
from optimizer.ir.stmt import Source
from optimizer.ir.types import Span
from optimizer.ir.walk import loops
from optimizer.library.routines import Routines
from optimizer.normalize.sites import Site, Sites
from optimizer.normalize.sources import blame
from optimizer.options import Setup
from optimizer.planning.formats import formats
from optimizer.planning.search import Skipped
from optimizer.promised import emit
from optimizer.promised.plan import Shared, distribution, promised_loops, share
from optimizer.promised.variables import ordered_sums
from optimizer.report.findings import Finding
from optimizer.scope.rules import MISSED
from optimizer.scope.selection import Selection

_NO_ADVICE = ("no-gain", "library-threads", "no-loop")


def fixed_hints(site: Site) -> tuple[Hint, ...]:
    """A structure that is declared `fixed` counts as a matrix whose descriptor says `constant`."""
    promises = (each for own in site.sources for each in site.function.promises_within(own))
    names = dict.fromkeys(name for each in promises if each.kind == "fixed" for name in each.arguments)
    return tuple(Hint(name, tuple(each.name for each in formats()), is_constant=True) for name in names)


class DeclaredLoops:
    def __init__(self, unit: Unit, routines: Routines, setup: Setup, selection: Selection, function: Function) -> None:
        self.shared: list[Shared] = []
        self.skipped: list[Skipped] = []
        self._unit = unit
        self._routines = routines
        self._setup = setup
        self._selection = selection
        self._function = function

    def choose(self, found: Sequence[tuple[Site, Region]], walks: Sequence[Site] = ()) -> bool:
        """Takes the loops that these regions and walks do not share among threads. Tells whether it has taken any."""
        for source in promised_loops(self._function):
            is_done = bool(source.pragma and source.pragma.threaded) or _is_threaded(source, found)
            is_done |= any(source.meets(site.sources[0]) for site in walks)
            if not self.holds((source,)) and (distribution(source) or not is_done):
                try:
                    self.shared.append(self._shared(source, is_open=self._is_open))
                except Refusal as refusal:
                    self.skipped.append(Skipped((source,), refusal))
        return bool(self.shared)

    def holds(self, sources: Iterable[Source]) -> Shared | None:
        """A loop that has been taken, and that shares text with these statements."""
        return next((each for source in sources for each in self.shared if each.source.meets(source)), None)

    def check(self, site: Site) -> None:
        if taken := self.holds(site.sources):
            raise blame(site.sources, taken.source.start, "promise", "it holds a declared loop")

    def is_told(self, skipped: Skipped) -> bool:
        """Whether a finding about a declared loop says all that this one would."""
        own = (each.sources[0] for each in self.skipped)
        return bool(self.holds(skipped.sources)) or any(tuple(skipped.sources) == (source,) for source in own)

    def advice(self, skipped: Skipped) -> tuple[str, int]:
        """The declaration under which one of its loops would be taken, and that loop's line. Each is tried."""
        text = self._unit.text_of(self._unit.main)
        is_wanted = self._setup.options.advise and skipped.refusal.code not in _NO_ADVICE
        for source in skipped.sources if is_wanted else ():
            if text.starts_with(b"for", source.start) and not source.promises:
                with suppress(Refusal):
                    shared = self._shared(source, is_open=True)
                    ordered = [] if self._is_open else ordered_sums(shared.roles.sums, shared.head.loop.body)
                    clause = f" commutes({', '.join(each.name for each in ordered)})" * bool(ordered)
                    return f"independent{clause}", source.origin.line
        return "", 0

    @property
    def _is_open(self) -> bool:
        return self._setup.options.fp == "reassociate"

    def _shared(self, source: Source, *, is_open: bool) -> Shared:
        function, options = self._function, self._setup.options
        if unwanted := self._selection.why_unwanted(function, (source,)):
            raise unwanted
        if self._selection.suppression(function, MISSED.name, source.start, source.end or source.start + 1):
            raise Refusal("suppressed", source.origin, "a `NOANNOPT` comment covers it")
        if options.shadow:
            raise Refusal("shadow", source.origin, "a checking build cannot run a declared loop twice")
        if not distribution(source) and options.threads is False:
            raise Refusal("no-threads", source.origin, "threads are all that it would gain")
        if not distribution(source) and source.pragma:
            raise Refusal("pragma", source.origin, "another pragma governs it")
        check_function(self._unit, function.span)
        live = Sites(self._unit, function, self._routines).live_after(source)
        found = share(self._unit, self._routines, function, source, live, is_open=is_open)
        return replace(found, has_threads=found.has_threads and options.threads is not False)

    def emit(
        self, holder: Span, names: Callable[[], FileNames], *, has_openmp: bool
    ) -> Iterator[tuple[Finding, list[edits.Insertion]]]:
        unit, function, text = self._unit, self._function, self._unit.text_of(self._unit.main)
        for shared in self.shared:
            source, name = shared.source, names().fast_path(function.name)
            assert source.end
            code = [Span(unit.main, source.start, source.end), *shared.trace.helpers]
            premises = self._premises(shared, code, holder)
            digest = unit.digest([*code, *shared.trace.relies_on, *function.promised(source)], premises.macros)
            steps = _steps(shared)
            note = f"source={digest}\nFor `{function.name}`: {'; '.join(steps)}."
            lines = emit.definition(shared, name, names(), premises)
            definition = edits.before(text, edits.with_comment(text, holder.start), lines, note)
            finding = Finding(
                *(unit.main, function.name, text.line(source.start), text.line(source.end - 1), "optimized"),
                reason=f"declared loop: {', '.join(step.split()[0] for step in steps)}",
                patterns=("declared loop",),
                loops=(shared.head.counter.name,),
                steps=steps,
                guards=("all ranks have the same iterations, and no two write one byte",) * bool(shared.gathering),
                missing_flags=("-fopenmp",) * (shared.has_threads and not has_openmp),
                share=self._selection.share(function, (source,)),
            )
            yield finding, [definition, *emit.around(shared, name, names(), text)]

    def _premises(self, shared: Shared, code: list[Span], holder: Span) -> Premises:
        premises = self._unit.premises(code, shared.trace.relies_on, holder)
        if self._setup.reliance:
            self._setup.reliance.add_to(premises, self._function, (shared.source,), (), holder, None)
        return premises


def _is_threaded(source: Source, found: Sequence[tuple[Site, Region]]) -> bool:
    """Whether it, or a loop around it, runs on threads. Loops that a tiling makes have no line of their own."""
    parallel = (
        loop
        for site, region in found
        if site.start <= source.start < site.end
        for loop in loops(region.body)
        if loop.parallel
    )
    return any(loop.sealed or any(x.origin.line == source.origin.line for x in loops((loop,))) for loop in parallel)


def _steps(shared: Shared) -> tuple[str, ...]:
    counter, steps = shared.head.counter.name, list[str]()
    steps += [f"distribute {counter} over {shared.gathering.communicator}"] if shared.gathering else []
    steps += [f"sort {counter} by {len(shared.axes)} coordinates"] if shared.axes else []
    own = ", ".join(symbol.name for symbol in (*shared.roles.sums, *shared.roles.private))
    steps += [f"privatize {own} in {counter}"] if own and shared.has_threads else []
    return (*steps, *[f"parallelize {counter}"] * shared.has_threads)
