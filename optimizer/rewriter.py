"""Find, schedule and emit the regions of one parsed file."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from optimizer.backend import edits, instances, members
from optimizer.backend.callsite import call_site
from optimizer.backend.clangformat import style_of
from optimizer.backend.fastpath import FastPath, fast_path, prelude
from optimizer.backend.guards import describe
from optimizer.backend.handles import HandleCode, check_in_place
from optimizer.backend.rendering import render
from optimizer.backend.spelling import FileNames
from optimizer.backend.visibility import check_function, check_names
from optimizer.cuda.companion import Companion
from optimizer.cuda.placement import Program, place
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.toolchain import predefined
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Call, Exit, Jump, Source
from optimizer.ir.types import Int, Pointer, Span
from optimizer.ir.walk import assigned, has_loop, loops, statements
from optimizer.library.routines import Routines
from optimizer.normalize.form import Semantics, normalize
from optimizer.normalize.sites import Site, Sites
from optimizer.options import Setup
from optimizer.planning.effects import check_crossed, check_effects, check_in_order, clock_lines, pauses
from optimizer.planning.gain import estimated
from optimizer.planning.lock import Target
from optimizer.planning.plan import NoGain, Plan, plan, plan_always, without_threads
from optimizer.planning.replay import Replay, Tunable, replayed
from optimizer.planning.schedule import Step
from optimizer.planning.search import Loops, Search, Skipped
from optimizer.planning.threads import on_one_thread
from optimizer.planning.watch import Attempt, KeptSites
from optimizer.promised.emit import support as declared_support
from optimizer.promised.sites import DeclaredLoops, fixed_hints
from optimizer.recognition.calls import Recognized, recognize
from optimizer.recognition.library import Forms
from optimizer.report.findings import Finding, Traffic
from optimizer.scope.selection import Selection
from optimizer.shadow.branches import check_arrays_stay
from optimizer.shadow.callsite import checked_site
from optimizer.shadow.checked import checked_path, runtime
from optimizer.shadow.quiet import quiet
from optimizer.trees.emission import support as walk_support
from optimizer.trees.loops import WalkLoops

T = TypeVar("T")

_FLOATING_ENVIRONMENT = frozenset({"fesetround", "fetestexcept", "feenableexcept", "fesetenv", "FENV_ACCESS"})
MAX_TABLES = 3
"""Of functions, for each of which a region may get a fast path."""


@dataclass(frozen=True)
class _Region:
    site: Site
    original: Region
    plan: Plan
    premises: Premises
    around: Loops
    call: Recognized | None
    others: tuple[_Region, ...] = ()
    """For other ways in which its sparse matrices may be stored, and for the GPU."""
    program: Program | None = None
    """Set if it is for the GPU."""
    off_gpu: str = ""
    """Why there is no version for the GPU, though one was asked for."""
    replay: Replay = field(default_factory=Replay)


class Rewriter:
    def __init__(
        self,
        unit: Unit,
        routines: Routines,
        setup: Setup,
        selection: Selection,
        *,
        is_header: bool = False,
        fences: bool = False,
        timed: bool = False,
    ) -> None:
        """`fences` is for a build under AddressSanitizer; see `FileNames`. `timed` is for a build for tuning."""
        self.tunables: list[Tunable] = []
        """Filled where there is a lock."""
        self._timed = timed
        self.unit = unit
        self.consulted: tuple[Path, ...] = ()
        """Set by `output`."""
        self._header = Path(unit.main).name if is_header else ""
        self._guest_files: set[str] = set()
        self._setup = setup
        self._selection = selection
        self._routines = routines
        self._text = unit.text_of(unit.main)
        self._words = unit.words
        command = unit.command
        self._names: FileNames | None = None
        self._fences = fences
        self._insertions: list[edits.Insertion] = []
        self._handles = HandleCode(unit, self.kept("handles", dict))
        self._companion = Companion(cublas=bool(setup.options.cublas))
        defined = {cursor.spelling for cursor, _ in self.unit.definitions()} if setup.preferred else set()
        self._forms = Forms(setup.preferred, setup.catalog, command, defined) if setup.preferred else None
        flags = set(command.flags)
        self._semantics = Semantics(
            reassociate=setup.options.fp == "reassociate",
            wraps=bool(flags & {"-fwrapv", "-fno-strict-overflow"}),
            strict_aliasing="-fno-strict-aliasing" not in flags,
        )

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        return self._setup.watch.kept(self.unit, key, make) if self._setup.watch else make()

    def _sites(self, function: Function, group: str = "") -> Sites:
        kind = KeptSites if self._setup.watch else Sites
        return self.kept((function, group), partial(kind, self.unit, function, self._routines, group))

    def _normalized(self, site: Site, semantics: Semantics) -> list[Region]:
        make = partial(normalize, site.closed, site.scratch, site.definitions, semantics)
        # The site is kept too, so that no other takes its identity.
        return self.kept((id(site.closed), semantics), lambda: (site, make()))[1]

    def optimize(self, first: Function, holder: Span) -> Iterator[Finding]:
        """The regions that a template's instances have at the same statements share a call site."""
        if not (self._selection.names(first.name) or self._selection.had_fast_path(first.span.start, first.span.end)):
            return
        sites: list[list[_Region]] = []
        skipped: list[Finding] = []
        for function in (first, *first.siblings):
            for found in self._beside_declared(function, holder, skipped):
                try:
                    _join(sites, _quiet(found) if self._setup.options.shadow else found)
                except Refusal as refusal:
                    skipped.append(self._left_alone(function, Skipped(found.site.sources, refusal)))
        others = (
            each for each in dict.fromkeys(skipped) if each.status == "optimized" or self._selection.names(first.name)
        )
        yield from others
        yield from (self._emit(versions, holder) for versions in sites)

    def _beside_declared(self, function: Function, holder: Span, findings: list[Finding]) -> list[_Region]:
        """Its regions. Adds `findings` for what is left alone, and for declared loops that no region shares out."""
        declared = DeclaredLoops(self.unit, self._routines, self._setup, self._selection, function)
        found = list(self._regions(function, holder, declared))
        regions = [(each.site, each.plan.region) for each in found if isinstance(each, _Region)]
        walks = WalkLoops(
            self.unit, self._routines, self._setup, self._selection, self._semantics, function, self._check_file
        )
        walks.choose([each for each in found if isinstance(each, Skipped)], [site for site, _ in regions], holder)
        if declared.choose(regions, walks.sites):
            found = list(self._regions(function, holder, declared))
        left = walks.told([each for each in found if isinstance(each, Skipped)])
        found = [*(each for each in found if isinstance(each, _Region)), *left]
        for finding, insertions in walks.emit(holder, self._file_names, self._companion, has_openmp=self._has_openmp()):
            findings.append(finding)
            self._insertions += insertions
        for site in walks.sites:
            self._guest_files |= self.unit.guest_files({*site.helpers, *site.relies_on})
        for finding, insertions in declared.emit(holder, self._file_names, has_openmp=self._has_openmp()):
            findings.append(finding)
            self._insertions += insertions
        for trace in (each.trace for each in declared.shared):
            self._guest_files |= self.unit.guest_files({*trace.helpers, *trace.relies_on})
        findings += (self._left_alone(function, each) for each in declared.skipped)
        for each in (each for each in found if isinstance(each, Skipped) and not declared.is_told(each)):
            words, line = declared.advice(each)
            findings.append(replace(self._left_alone(function, each), declaration=words, declaration_line=line))
        return [each for each in found if isinstance(each, _Region)]

    def _regions(self, function: Function, holder: Span, declared: DeclaredLoops) -> Iterator[_Region | Skipped]:
        def attempt(site: Site, around: Loops) -> _Region:
            declared.check(site)
            with suppress(Refusal):
                if resumed := sites.resumed(site.sources):
                    return self._attempt(sites, resumed, around, holder)
            return self._attempt(sites, site, around, holder)

        sites = self._sites(function)
        search = Search(sites, self._routines, attempt)
        for each in search.skipped:
            yield replace(each, refusal=self._selection.why_unwanted(function, each.sources) or each.refusal)
        replaced = {id(stmt) for region in search.found for stmt in statements(region.site.sources)}
        for region in search.found:
            if unwanted := self._selection.why_unwanted(function, region.site.sources):
                yield Skipped(region.site.sources, unwanted)
                continue
            calls = (s for s in statements(region.around[:1]) if isinstance(s, Call) and id(s) not in replaced)
            beside = (other.call for other in search.found if region.around and other.around[:1] == region.around[:1])
            is_shared = any(call and call.routine.threaded for call in beside)
            is_shared = is_shared or any(self._routines.starts_threads(call.callee) for call in calls)
            for version in self._for_each_table(region, holder):
                try:
                    yield replace(version, plan=without_threads(version.plan)) if is_shared else version
                except NoGain as refusal:
                    yield Skipped(region.site.sources, refusal)

    def _for_each_table(self, first: _Region, holder: Span) -> list[_Region]:
        """Its calls through pointers may reach other functions than those that it has taken them for."""
        site, versions = first.site, [first, *first.others]
        tried = {site.guessed}
        for group in site.groups if len(site.groups) > 1 and _chains(first) else ():
            with suppress(Refusal):
                sites = self._sites(site.function, group)
                other = sites.site(site.sources)
                if other.guessed not in tried and len(tried) < MAX_TABLES and other.flat == site.flat:
                    tried.add(other.guessed)
                    versions += (new := self._attempt(sites, other, first.around, holder), *new.others)
        return versions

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
        support = prelude(self._names) + (runtime(self._names) if self._setup.options.shadow else [])
        support += declared_support(self._names) + walk_support(self._names)
        top = edits.at_top(self._text, support, "support for the fast paths below")
        style, numbered = None, self._setup.options.line_directives
        if not self._setup.stand_alone:
            style, self.consulted = style_of(Path(self.unit.main), self._text, is_c=self.unit.command.language == "c")
        return edits.apply(self._text, [top, *self._insertions], line_directives=numbered, style=style)

    def kernels(self) -> bytes:
        """The text of the `.cu` file, if there is a kernel."""
        return self._companion.text(Path(self.unit.main).name)

    def _check_file(self) -> None:
        if used := self._words & _FLOATING_ENVIRONMENT:
            raise Refusal("effects", None, f"the file uses `{min(used)}`, so rounding and exceptions may matter")

    def _attempt(self, sites: Sites, site: Site, around: Loops, holder: Span) -> _Region:
        self._check_file()
        self._selection.check(sites, site)
        found, refusals, hints = [], [], self._setup.hints + fixed_hints(site)
        for region in self._normalized(site, self._semantics):
            try:
                found.append(self._planned(site, replace(region, hints=hints), around, holder))
            except Refusal as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0]
        first, *others = found
        if self._setup.options.target == "cuda":
            try:
                others += self._for_gpu(first, holder)
            except Refusal as refusal:
                first = replace(first, off_gpu=refusal.cause)
        return replace(first, others=tuple(each for each in others if all(map(_chains, (first, each)))))

    def _for_gpu(self, first: _Region, holder: Span) -> list[_Region]:
        site, found, refusals = first.site, [], []
        if self._header or not _chains(first):
            raise Refusal("cuda", None, "it is in a header" if self._header else "it has room for only one fast path")
        schedule = self._setup.schedule_for(site.function.name, *self._lines(*_reach(site)), "cuda")

        def attempt(region: Region, steps: Sequence[Step] | None) -> Program:
            seen = self._watched(site, "cuda", region, schedule.steps if schedule else steps)
            program = place(region, seen.steps)
            seen.planned = program.region
            return program

        for region in self._normalized(site, replace(self._semantics, measures_all=True)):
            try:
                own = quiet(region) if self._setup.options.shadow else region
                program, replay = replayed(
                    None if schedule else self._setup.lock, region, "cuda", partial(attempt, own)
                )
                check_names(self.unit, site, program.region, holder.start)
            except Refusal as refusal:
                refusals.append(refusal)
                continue
            planned = Plan(program.region, first.plan.patterns, first.plan.loops, needs_threads=False)
            found.append(replace(first, original=region, plan=planned, call=None, program=program, replay=replay))
        if not found:
            raise refusals[0]
        return found

    def _planned(self, site: Site, region: Region, around: Loops, holder: Span) -> _Region:
        function = site.function
        check_effects(site, region)
        schedule = self._setup.schedule_for(function.name, *self._lines(*_reach(site)))
        is_scheduled = schedule is not None
        # Threads do not pay for one row, or one step of a search, among many.
        moving = (s.type for s in assigned(around[-1:]).intersection(region.inputs))
        is_nest = any(has_loop(loop.body) for loop in loops(region.body))
        is_piece = any(isinstance(type_, Int if is_nest else Int | Pointer) for type_ in moving)
        call = recognize(region, site.sources, self._forms) if self._forms and not is_scheduled else None

        def attempt(steps: Sequence[Step] | None) -> Plan:
            seen = self._watched(site, "openmp", region, schedule.steps if schedule else steps)
            if call:
                planned = Plan(call.region, (), tuple(loop.name for loop in loops(region.body)), needs_threads=False)
            elif self._setup.stand_alone and steps is None:
                planned = plan_always(region)
            else:
                idle = set() if is_scheduled else pauses(site, region)
                try:
                    planned = plan(region, seen.steps, threads_suffice=not is_piece)
                except NoGain:
                    check_crossed(idle, region)
                    raise
                check_crossed(idle, planned.region)
            if self._setup.options.threads is False:
                planned = on_one_thread(planned, region, is_scheduled=is_scheduled or steps is not None)
            check_in_order(planned.region)
            seen.planned = planned.region
            return planned

        lock = None if call or is_scheduled else self._setup.lock
        planned, replay = replayed(lock, region, "openmp", attempt)
        check_function(self.unit, function.span)
        check_names(self.unit, site, planned.region, holder.start)
        self._handles.check(planned.region, holder.start)
        code = [Span(self.unit.main, site.start, site.end), *site.helpers]
        needs = function.type_test.needs if function.type_test else frozenset()
        premises = self.unit.premises(code, site.relies_on | needs, holder)
        self._setup.add_annotations(premises, site, holder, call.routine if call else None)
        premises.conditions |= {members.NEEDS: None} if site.closed.members.hidden else {}
        premises.conditions |= {instances.NEEDS: None} if function.type_test else {}
        return _Region(site, region, planned, premises, around, call, replay=replay)

    def _watched(self, site: Site, target: Target, region: Region, steps: Sequence[Step] | None) -> Attempt:
        attempt = Attempt(site.function.name, *self._lines(*_reach(site)), target, region, steps)
        if self._setup.watch:
            self._setup.watch.attempts.append(attempt)
        return attempt

    def _emit(self, versions: Sequence[_Region], holder: Span) -> Finding:
        in_turn = sorted(versions, key=lambda each: each.program is None)
        paths = [(each.site, self._fast_path(each, holder)) for each in in_turn]
        self._insertions += (checked_site if self._setup.options.shadow else call_site)(paths, self._text)
        found = versions[0]
        site, planned = found.site, found.plan
        is_parallel = any(loop.parallel for each in versions for loop in loops(each.plan.region.body))
        clocks = clock_lines(site, planned.region)
        estimate = estimated(found.original, planned.region)
        return Finding(
            self.unit.main,
            site.function.name,
            *self._lines(*_reach(site)),
            status="optimized",
            reason=(found.call.reason if found.call else _in_brief(planned)) + _remarks(versions, clocks),
            patterns=planned.patterns,
            loops=planned.loops,
            steps=planned.region.steps,
            guards=describe(planned.region.guards),
            missing_flags=("-fopenmp",) if is_parallel and not self._has_openmp() else (),
            clock_lines=clocks,
            gain=estimate.gain,
            traffic=Traffic(estimate.before, estimate.after, estimate.length),
            share=self._selection.share(site.function, site.sources),
        )

    def _file_names(self) -> FileNames:
        if self._names is None:
            self._names = FileNames.of(self.unit.taken_names | predefined(self.unit.command), self._words, self._header)
            self._names.fences = self._fences
        return self._names

    def _fast_path(self, found: _Region, holder: Span) -> FastPath:
        site, planned, text = found.site, found.plan, self._text
        names = self._file_names()
        typedefs = text.words(site.function.span.start, site.function.span.end)
        name = names.fast_path(site.function.name)
        region, declared = (
            self._companion.add(found.program, name, site.function.name) if found.program else (planned.region, [])
        )
        self._insertions += self._handles.add(region, holder.start, names, found.premises)
        emit = partial(fast_path, file=names, typedefs=typedefs, premises=found.premises)
        scheduled = partial(emit, needs_threads=planned.needs_threads, declared=declared)
        if self._setup.options.shadow:
            writers = scheduled, partial(emit, needs_threads=False)
            where = self.unit.main, text.line(site.start)
            path = checked_path(
                site, found.original, region, name, names, writers, where, self._setup.options.tolerance
            )
        else:
            path = scheduled(region, name)
        done = "; ".join(planned.region.steps) or "no step"
        note = [f"source={self._digest(found)}", f"For `{site.function.name}`: {done}."]
        lines = members.member_pointers(site.closed.members.hidden, name, found.premises.conditions) + path.lines
        if found.replay.form:
            where = site.function.name, text.line(site.start)
            self.tunables.append(Tunable(found.replay, "cuda" if found.program else "openmp", *where, found.original))
            lines += render("tuning/timer", name=name, key=self.tunables[-1].key) if self._timed else []
        if test := site.function.type_test:
            gives = any(source.declarations for source in site.flat if source not in site.asides)
            lines += instances.type_test(test, name, path.conditions, gives=gives)
        self._insertions.append(edits.before(text, edits.with_comment(text, holder.start), lines, "\n".join(note)))
        self._guest_files |= self.unit.guest_files({*site.helpers, *site.relies_on})
        return path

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
        spans += site.function.promised(site.sources[0])
        return self.unit.digest(spans, found.premises.macros)


def _quiet(region: _Region) -> _Region:
    check_in_place(region.original)
    check_arrays_stay(region.original)
    planned = region.plan if region.program else replace(region.plan, region=quiet(region.plan.region))
    return replace(region, original=quiet(region.original), plan=planned)


def _reach(site: Site) -> tuple[int, int]:
    """The text that it stands for. For a loop that is resumed, that is more than its body."""
    return min(site.start, site.sources[0].start), max(site.end, site.sources[-1].end or 0)


def _exits(region: _Region) -> set[Jump | None]:
    return {stmt.jump for stmt in statements(region.plan.region.body) if isinstance(stmt, Exit)}


def _chains(region: _Region) -> bool:
    """Whether its call site can try further fast paths."""
    return None in _exits(region) or not region.site.flat


def _join(sites: list[list[_Region]], new: _Region) -> None:
    """Adds it to the versions of its statements."""

    def shape(site: Site) -> object:
        flat = [(each.start, each in site.asides, _initialized(each)) for each in site.flat]
        return site.start, site.end, flat

    site = new.site
    others = next((each for each in sites if each[0].site.start < site.end and site.start < each[0].site.end), [])
    if site.flat and None not in _exits(new) and (others or site.function.type_test):
        raise Refusal("declaration", site.flat[0].origin, "it declares a variable for later code, but never gets there")
    if others and shape(others[0].site) != shape(site):
        cause = f"with {site.function.type_test}, its region overlaps that of another instance"
        raise Refusal("template", site.sources[0].origin, cause)
    others.append(new)
    sites += [others] if len(others) == 1 else []


def _initialized(source: Source) -> list[tuple[int, int] | None]:
    return [None if each.symbol.hint else each.initializer for each in source.declarations or ()]


def _remarks(versions: Sequence[_Region], clocks: Sequence[int]) -> str:
    remarks = []
    if tests := dict.fromkeys(str(test) for each in versions if (test := each.site.function.type_test)):
        remarks.append(f"for {' and for '.join(tests)}")
    if called := sorted({symbol.name for each in versions for symbol in each.plan.region.inputs if symbol.callee}):
        remarks.append(f"where pointers lead to {', '.join(called)}")
    if programs := [each.program for each in versions if each.program]:
        count, left = len(programs[0].kernels), programs[0].left
        remarks.append(f"on a GPU in {count} kernel{'s' * (count > 1)}")
        remarks += [f"the host keeps a loop, as {refusal.cause}" for refusal in left[:1]]
    elif versions[0].off_gpu:
        remarks.append(f"not on a GPU, as {versions[0].off_gpu}")
    remarks += dict.fromkeys(each.replay.remark for each in versions if each.replay.remark)
    if clocks:
        lines = f"line{'s' * (len(clocks) > 1)} {', '.join(map(str, clocks))}"
        remarks.append(f"work may move across the clock reads on {lines}, which keep their order and number")
    return "".join(f"; {remark}" for remark in remarks)


def _in_brief(planned: Plan) -> str:
    kinds = [step.split()[0] for step in planned.region.steps]
    steps = [f"{kind} x{kinds.count(kind)}" if kinds.count(kind) > 1 else kind for kind in dict.fromkeys(kinds)]
    return f"{', '.join(planned.patterns) or 'repetition'}: {', '.join(steps) or 'no step'}"
