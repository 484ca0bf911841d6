"""Rewrite an open source under the user's edits, and tell how each region was planned."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from weakref import WeakKeyDictionary

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.planning.copies import without_memos
from optimizer.planning.patterns import using
from optimizer.planning.schedule import Schedule, run
from optimizer.planning.watch import Attempt
from optimizer.report.findings import Finding, Rewrite
from optimizer.workbench.choices import Choice, Edit, options_for
from optimizer.workbench.desk import Desk, Opened, passed_over
from optimizer.workbench.recipes import recipe_of
from optimizer.workbench.steps import Effect, Level, Trace, outline

_UNWANTED = ("cold", "unnamed", "shared")


@dataclass(frozen=True)
class Steering:
    """Of one region."""

    place: Edit
    """What an edit for it starts from."""
    origin: Literal["recipe", "given", "edit"]
    """`given` steps come from the options, the configuration or a library."""
    effects: tuple[Effect, ...]
    loops: tuple[Level, ...]
    """After the last step."""


@dataclass(frozen=True)
class Steered:
    edits: tuple[Edit, ...]
    rewrite: Rewrite
    traces: tuple[Trace, ...]
    """One for each edit."""
    attempts: tuple[Attempt, ...]

    @property
    def faults(self) -> list[str]:
        return [
            f"step {at} for `{edit.function}` is illegal: {effect.detail}"
            for edit, trace in zip(self.edits, self.traces, strict=True)
            for at, effect in enumerate(trace.effects, 1)
            if effect.status == "illegal"
        ]

    def edit_of(self, attempt: Attempt) -> int | None:
        """The last that covers it, as among patterns."""
        own = (at for at, edit in enumerate(self.edits) if edit.target == attempt.target)
        covers = (at for at in own if _schedule(self.edits[at]).covers(*_extent(attempt)))
        return max(covers, default=None)

    def attempts_for(self, finding: Finding) -> list[Attempt]:
        """That for the processor, and then any for the GPU. A region may lie among changed messages."""
        own = [each for each in self.attempts if each.function == finding.function and finding.code not in _UNWANTED]
        found = [each for each in own if (each.line, each.end_line) == (finding.line, finding.end_line)]
        if finding.status == "optimized" and not any(each.planned for each in found):
            found = [each for each in own if each.planned and finding.line <= each.line <= finding.end_line]
        found.sort(key=lambda each: each.planned is None)
        found = [each for each in found if _extent(each) == _extent(found[0])]
        return [first for target in ("openmp", "cuda") for first in [x for x in found if x.target == target][:1]]

    def finding(self, site: int) -> Finding:
        if not 0 <= site < len(self.rewrite.findings):
            raise InputError(self.rewrite.path, 0, f"it has no site number {site}")
        return self.rewrite.findings[site]


_latest: WeakKeyDictionary[Opened, Steered] = WeakKeyDictionary()


def steered(desk: Desk, choice: Choice) -> tuple[Opened, Steered]:
    opened, edits = desk.opened(choice.file, choice.options_in(desk.project)), choice.edits_in(desk.project)
    if not opened.parsed.setup.selects(Path(choice.file)):
        raise passed_over(choice.file)
    if opened in _latest and repr(_latest[opened].edits) == repr(edits):
        return opened, _latest[opened]
    traces = tuple(Trace(edit.steps) for edit in edits)
    schedules = [replace(_schedule(edit), steps=trace.steps) for edit, trace in zip(edits, traces, strict=True)]
    opened.watch.schedules, opened.watch.attempts = schedules[::-1], []
    clang.files_read.clear()
    rewrite = opened.parsed.rewrite(opened.parsed.setup.lock)[0]
    opened.note([*clang.files_read, *rewrite.consulted, *rewrite.discovered])
    if opened.is_shared:
        legal = (tuple(each.step for each in trace.effects if each.status != "illegal") for trace in traces)
        sound = tuple(replace(edit, steps=steps) for edit, steps in zip(edits, legal, strict=True))
        with options_for(desk.project, replace(choice, edits=sound)) as options:
            rewrite = desk.optimized(choice.file, options)
    _latest[opened] = Steered(edits, rewrite, traces, tuple(opened.watch.attempts))
    return opened, _latest[opened]


def sound(desk: Desk, choice: Choice) -> Steered:
    """Raises `InputError` if a step is illegal."""
    found = steered(desk, choice)[1]
    if found.faults:
        raise InputError(choice.file, 0, found.faults[0])
    return found


def steering(desk: Desk, choice: Choice, site: int) -> Steering | None:
    """None for a site that takes no schedule."""
    opened, found = steered(desk, choice)
    if not (attempts := found.attempts_for(found.finding(site))):
        return None
    attempt = attempts[-1]
    if (at := found.edit_of(attempt)) is not None:
        loops = outline((attempt.planned or attempt.region).body)
        return Steering(found.edits[at].place, "edit", tuple(found.traces[at].effects), tuple(loops))
    own = (each for each in found.attempts if (_extent(each), each.target) == (_extent(attempt), attempt.target))
    others = (each for each in own if each.planned and each is not attempt)
    versions = [without_memos(x.region) if x.target == "openmp" else x.region for x in (attempt, *others)]
    if attempt.steps is None:
        with using(opened.parsed.setup.recipes.patterns):
            effects, region = recipe_of(versions, attempt.target)
    else:
        trace = Trace([step.raw for step in attempt.steps])
        effects, region = trace.effects, run(versions[0], trace.steps)
    origin: Literal["recipe", "given"] = "recipe" if attempt.steps is None else "given"
    return Steering(place_of(found, attempt), origin, tuple(effects), tuple(outline(region.body)))


def place_of(found: Steered, attempt: Attempt) -> Edit:
    """Without lines where the function's name is enough, so that the schedule outlives edits of the source."""
    is_alone = {_extent(each) for each in found.attempts if each.function == attempt.function} == {_extent(attempt)}
    return Edit(attempt.function, target=attempt.target) if is_alone else Edit(*_extent(attempt), attempt.target)


def _extent(attempt: Attempt) -> tuple[str, int, int]:
    return attempt.function, attempt.line, attempt.end_line


def _schedule(edit: Edit) -> Schedule:
    return Schedule(Path(), edit.function, edit.line, (), edit.end_line, edit.target)
