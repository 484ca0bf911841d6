"""The loops over walks of one function, among the statements that its regions have left alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from optimizer.backend import edits, instances, members
from optimizer.backend.callsite import call_site
from optimizer.backend.spelling import FileNames
from optimizer.backend.visibility import check_function, check_names
from optimizer.cuda.companion import Companion
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Source
from optimizer.ir.types import Span
from optimizer.library.routines import Routines
from optimizer.normalize.form import Semantics
from optimizer.normalize.sites import Site
from optimizer.options import Setup
from optimizer.planning.search import Skipped
from optimizer.report.findings import Finding
from optimizer.scope.selection import Selection
from optimizer.trees.device import Kernel, kernel, reach_of
from optimizer.trees.emission import PathWriter, Program
from optimizer.trees.forms import Touch, Walk, has
from optimizer.trees.sites import NoWalks, Walks, WalkSites

PATTERN = "tree walk"
_FINAL = ("suppressed", "cold", "unnamed")


class WalkLoops:
    def __init__(
        self,
        unit: Unit,
        routines: Routines,
        setup: Setup,
        selection: Selection,
        semantics: Semantics,
        function: Function,
        check_file: Callable[[], None],
    ) -> None:
        self._check_file = check_file
        self._unit, self._setup, self._selection = unit, setup, selection
        self._semantics, self._function = semantics, function
        self._sites = WalkSites(unit, function, routines)
        self._taken: list[tuple[Walks, Premises]] = []
        self._refused: list[Skipped] = []

    @property
    def sites(self) -> list[Site]:
        return [walks.site for walks, _ in self._taken]

    def choose(self, skipped: Sequence[Skipped], regions: Sequence[Site], holder: Span) -> None:
        wanted = [source for each in skipped if each.refusal.code not in _FINAL for source in each.sources]
        pending = list(self._sites.loops()) if wanted and not self._function.siblings else []
        while pending:
            source = pending.pop(0)
            if not any(source.meets(each) for each in wanted):
                continue
            try:
                if any(source.meets(each) for site in regions for each in site.sources):
                    raise NoWalks
                self._taken.append(self._checked(source, holder))
                self._refused = [each for each in self._refused if not each.sources[0].meets(source)]
                continue
            except Refusal as refusal:
                self._refused = [each for each in self._refused if not each.sources[0].meets(source)]
                self._refused.append(Skipped((source,), refusal))
            except NoWalks:
                pass
            pending[:0] = self._sites.loops(source)

    def told(self, skipped: Sequence[Skipped]) -> list[Skipped]:
        """What is still left alone. A loop over walks has the cause that kept it from being taken as one."""
        own = [*(site.sources[0] for site in self.sites), *(each.sources[0] for each in self._refused)]
        return [each for each in skipped if not any(_within(each.sources, source) for source in own)] + self._refused

    def _checked(self, source: Source, holder: Span) -> tuple[Walks, Premises]:
        unit, options, function = self._unit, self._setup.options, self._function
        walks = self._sites.walks(source, self._semantics, has_threads=options.threads is not False)
        site, program = walks.site, walks.program
        if unwanted := self._selection.why_unwanted(function, (source,)):
            raise unwanted
        self._selection.check(self._sites, site)
        if options.shadow:
            raise Refusal("shadow", source.origin, "a checking build does not take walks of trees")
        self._check_file()
        if not program.has_threads and (source.pragma and source.pragma.threaded):
            raise Refusal("no-threads", None, "it has threads of its own, which a fast path without any would lose to")
        if not (program.has_threads or program.probe or program.lanes):
            raise Refusal("no-threads", None, "threads are its only gain, and they are turned off")
        check_function(unit, function.span)
        check_names(unit, site, program.region, holder.start)
        needs = function.type_test.needs if function.type_test else frozenset()
        premises = unit.premises([Span(unit.main, site.start, site.end), *site.helpers], site.relies_on | needs, holder)
        self._setup.add_annotations(premises, site, holder, None)
        premises.conditions |= {members.NEEDS: None} if site.closed.members.hidden else {}
        premises.conditions |= {instances.NEEDS: None} if function.type_test else {}
        return walks, premises

    def emit(
        self, holder: Span, names: Callable[[], FileNames], companion: Companion, *, has_openmp: bool
    ) -> Iterator[tuple[Finding, list[edits.Insertion]]]:
        unit, function, text = self._unit, self._function, self._unit.text_of(self._unit.main)
        for walks, premises in self._taken:
            site, program, name = walks.site, walks.program, names().fast_path(function.name)
            writer = PathWriter(program, name, names(), text.words(function.span.start, function.span.end))
            on_gpu, remark = self._for_gpu(program, name, writer, companion)
            path = writer.path(premises, on_gpu)
            lines = members.member_pointers(site.closed.members.hidden, name, premises.conditions) + path.lines
            lines += (
                instances.type_test(function.type_test, name, path.conditions, gives=False)
                if function.type_test
                else []
            )
            spans = [Span(unit.main, site.start, site.end), *site.helpers, *site.relies_on]
            steps = _steps(program)
            note = f"source={unit.digest([*spans, *function.promised(site.sources[0])], premises.macros)}"
            note += f"\nFor `{function.name}`: {'; '.join(steps)}."
            is_checked = has((*program.passes.survey, *program.passes.core), Touch)
            finding = Finding(
                *(unit.main, function.name, text.line(site.start), text.line(site.end - 1), "optimized"),
                reason=f"{PATTERN}: {', '.join(step.split()[0] for step in steps)}{remark}",
                patterns=(PATTERN,),
                steps=steps,
                guards=("no query reads what the loop writes",) * is_checked,
                missing_flags=("-fopenmp",) * (program.has_threads and not has_openmp),
                share=self._selection.share(function, site.sources),
            )
            definition = edits.before(text, edits.with_comment(text, holder.start), lines, note)
            yield finding, [definition, *call_site([(site, path)], text)]

    def _for_gpu(
        self, program: Program, name: str, host: PathWriter, companion: Companion
    ) -> tuple[Kernel | None, str]:
        """With it comes what the report says."""
        if self._setup.options.target != "cuda":
            return None, ""
        try:
            if self._unit.is_header:
                raise Refusal("cuda", None, "it is in a header")
            reach = reach_of(program.passes, program.inputs, reassociate=self._semantics.reassociate)
        except Refusal as refusal:
            return None, f"; not on a GPU, as {refusal.cause}"
        made = kernel(program.passes, reach, program.inputs, name, self._function.name, host.speller)
        companion.add_lines(name, made.lines)
        return made, "; on a GPU in 1 kernel"


def _steps(program: Program) -> tuple[str, ...]:
    steps = {
        "stack in place of recursion": has(program.passes.core, Walk),
        "copy the nodes in visiting order": program.layout,
        "sort the queries": program.probe,
        "block them in masked lanes": program.lanes,
        "parallelize them": program.has_threads,
    }
    return tuple(step for step, is_done in steps.items() if is_done)


def _within(sources: Sequence[Source], loop: Source) -> bool:
    return any(loop.start <= each.start < (loop.end or 0) for each in sources)
