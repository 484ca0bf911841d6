"""Find, schedule and emit the regions of one parsed file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.backend import edits, members
from optimizer.backend.callsite import call_site
from optimizer.backend.clangformat import style_of
from optimizer.backend.fastpath import fast_path, prelude
from optimizer.backend.guards import describe
from optimizer.backend.spelling import FileNames
from optimizer.backend.visibility import check_function, check_names
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.toolchain import predefined
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Call
from optimizer.ir.types import Int, Pointer, Span
from optimizer.ir.walk import assigned, has_loop, loops, statements
from optimizer.library.routines import Routines
from optimizer.normalize.form import Semantics, normalize
from optimizer.normalize.sites import Site, Sites
from optimizer.options import Setup
from optimizer.planning.plan import NoGain, Plan, plan, plan_always, without_threads
from optimizer.planning.search import Loops, Search, Skipped
from optimizer.recognition.calls import Recognized, recognize
from optimizer.recognition.library import Forms
from optimizer.report.findings import Finding

_FLOATING_ENVIRONMENT = frozenset({"fesetround", "fetestexcept", "feenableexcept", "fesetenv", "FENV_ACCESS"})


@dataclass(frozen=True)
class _Region:
    site: Site
    plan: Plan
    premises: Premises
    around: Loops
    call: Recognized | None


class Rewriter:
    def __init__(self, unit: Unit, routines: Routines, setup: Setup, *, is_header: bool = False) -> None:
        self.unit = unit
        self.consulted: tuple[Path, ...] = ()
        """Set by `output`."""
        self._header = Path(unit.main).name if is_header else ""
        self._guest_files: set[str] = set()
        self._setup = setup
        self._routines = routines
        self._text = unit.text_of(unit.main)
        self._words = unit.words
        command = unit.command
        self._names: FileNames | None = None
        self._insertions: list[edits.Insertion] = []
        defined = {cursor.spelling for cursor, _ in self.unit.definitions()} if setup.preferred else set()
        self._forms = Forms(setup.preferred, setup.catalog, command, defined) if setup.preferred else None
        flags = set(command.flags)
        self._semantics = Semantics(
            reassociate=setup.options.fp == "reassociate",
            wraps=bool(flags & {"-fwrapv", "-fno-strict-overflow"}),
            strict_aliasing="-fno-strict-aliasing" not in flags,
        )

    def optimize(self, function: Function, holder: Span) -> Iterator[Finding]:
        sites = Sites(self.unit, function, self._routines)
        search = Search(sites, self._routines, lambda site, around: self._attempt(site, around, holder))
        yield from (self._left_alone(function, skipped) for skipped in search.skipped)
        replaced = {id(stmt) for region in search.found for stmt in statements(region.site.sources)}
        for region in search.found:
            calls = (s for s in statements(region.around[:1]) if isinstance(s, Call) and id(s) not in replaced)
            beside = (other.call for other in search.found if region.around and other.around[:1] == region.around[:1])
            try:
                is_shared = any(call and call.routine.threaded for call in beside)
                if is_shared or any(self._routines.starts_threads(call.callee) for call in calls):
                    region = replace(region, plan=without_threads(region.plan))
                yield self._emit(region, holder)
            except NoGain as refusal:
                yield self._left_alone(function, Skipped(region.site.sources, refusal))

    @property
    def inlined(self) -> tuple[Path, ...]:
        included = set(map(os.path.realpath, self.unit.files))
        return tuple(map(Path, sorted(set(map(os.path.realpath, self._guest_files)) - included)))

    @property
    def avoided(self) -> set[str]:
        return self._names.avoided if self._names else set()

    def output(self) -> bytes:
        if self._names is None:
            return self._text.raw
        top = edits.at_top(self._text, prelude(self._names), "support for the fast paths below")
        style, numbered = None, self._setup.options.line_directives
        if not self._setup.stand_alone:
            style, self.consulted = style_of(Path(self.unit.main), self._text, is_c=self.unit.command.language == "c")
        return edits.apply(self._text, [top, *self._insertions], line_directives=numbered, style=style)

    def _attempt(self, site: Site, around: Loops, holder: Span) -> _Region:
        function, schedule = site.function, self._setup.schedule
        if used := self._words & _FLOATING_ENVIRONMENT:
            raise Refusal("effects", None, f"the file uses `{min(used)}`, so rounding and exceptions may matter")
        region = normalize(site.closed, site.scratch, site.definitions, self._semantics)
        is_scheduled = schedule and schedule.covers(function.name, *self._lines(site.start, site.end))
        # Threads do not pay for one row, or one step of a search, among many.
        moving = (s.type for s in assigned(around[-1:]).intersection(region.inputs))
        is_nest = any(has_loop(loop.body) for loop in loops(region.body))
        is_piece = any(isinstance(type_, Int if is_nest else Int | Pointer) for type_ in moving)
        call = recognize(region, site.sources, self._forms) if self._forms and not is_scheduled else None
        if call:
            planned = Plan(call.region, (), tuple(loop.name for loop in loops(region.body)), needs_threads=False)
        elif self._setup.stand_alone:
            planned = plan_always(region)
        else:
            planned = plan(region, schedule if is_scheduled else None, threads_suffice=not is_piece)
        check_function(self.unit, function.span)
        check_names(self.unit, site, planned.region, holder.start)
        code = [Span(self.unit.main, site.start, site.end), *site.helpers]
        premises = self.unit.premises(code, site.relies_on, holder)
        premises.conditions |= {members.NEEDS: None} if site.closed.members.hidden else {}
        return _Region(site, planned, premises, around, call)

    def _emit(self, found: _Region, holder: Span) -> Finding:
        site, planned, text = found.site, found.plan, self._text
        names = self._names = self._names or FileNames.of(
            self.unit.taken_names | predefined(self.unit.command), self._words, self._header
        )
        typedefs = text.words(site.function.span.start, site.function.span.end)
        name = names.fast_path(site.function.name)
        path = fast_path(planned.region, name, names, typedefs, found.premises, needs_threads=planned.needs_threads)
        done = "; ".join(planned.region.steps) or "no step"
        note = [f"source={self._digest(found)}", f"For `{site.function.name}`: {done}."]
        lines = members.member_pointers(site.closed.members.hidden, name, found.premises.conditions) + path.lines
        self._insertions.append(edits.before(text, edits.with_comment(text, holder.start), lines, "\n".join(note)))
        self._insertions += call_site(site, path, text)
        self._guest_files |= self.unit.guest_files({*site.helpers, *site.relies_on})
        is_parallel = any(loop.parallel for loop in loops(planned.region.body))
        return Finding(
            self.unit.main,
            site.function.name,
            *self._lines(site.start, site.end),
            status="optimized",
            reason=found.call.reason if found.call else _in_brief(planned),
            patterns=planned.patterns,
            loops=planned.loops,
            steps=planned.region.steps,
            guards=describe(planned.region.guards),
            missing_flags=("-fopenmp",) if is_parallel and not self._has_openmp() else (),
        )

    def _left_alone(self, function: Function, skipped: Skipped) -> Finding:
        first, last, refusal = skipped.sources[0], skipped.sources[-1], skipped.refusal
        lines = self._lines(first.start, last.end or last.start + 1)
        return Finding(
            self.unit.main, function.name, *lines, "skipped", refusal.cause, refusal.code, str(refusal.origin or "")
        )

    def _lines(self, start: int, end: int) -> tuple[int, int]:
        return self._text.line(start), self._text.line(end - 1)

    def _has_openmp(self) -> bool:
        return any(flag == "-fopenmp" or flag.startswith("-fopenmp=") for flag in self.unit.command.flags)

    def _digest(self, found: _Region) -> str:
        """Of the statements, the helpers inlined into them, and the declarations and macros that they use."""
        site = found.site
        spans = [Span(self.unit.main, site.start, site.end), *site.helpers, *site.relies_on]
        return self.unit.digest(spans, found.premises.macros)


def _in_brief(planned: Plan) -> str:
    kinds = [step.split()[0] for step in planned.region.steps]
    steps = [f"{kind} x{kinds.count(kind)}" if kinds.count(kind) > 1 else kind for kind in dict.fromkeys(kinds)]
    return f"{', '.join(planned.patterns) or 'repetition'}: {', '.join(steps) or 'no step'}"
