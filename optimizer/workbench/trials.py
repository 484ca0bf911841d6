"""Verify, time and tune what is shown. No file of the user's is changed."""

from __future__ import annotations

import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.verification.copies import Copy, Ran
from optimizer.verification.program import Comparison, Program, run_original
from optimizer.verification.results import Verification, verification_text
from optimizer.verification.subjects import subjects_of
from optimizer.workbench.choices import Choice, Edit, Mode, options_for
from optimizer.workbench.commands import LOCK
from optimizer.workbench.desk import Desk, News
from optimizer.workbench.project import Project
from optimizer.workbench.steering import place_of, sound, steered
from optimizer.workbench.view import check_shown

ROUNDS = 5


@dataclass(frozen=True)
class Verified:
    verification: Verification
    text: str


@dataclass(frozen=True)
class Timed:
    """Seconds of whole runs, which took turns."""

    original: tuple[float, ...]
    rewritten: tuple[float, ...]
    speedup: float
    """Of the medians."""


@dataclass(frozen=True)
class Found:
    """What tuning has found."""

    file: str
    text: str
    chart: str
    edits: tuple[Edit, ...]
    """For the regions where a schedule has beaten the recipe."""


def verify(desk: Desk, choice: Choice, result: str = "") -> Verified:
    from optimizer.verification import run

    project, choice = desk.project, _on_processor(desk, choice, result)
    how = "building and running the program, before and after" if project.program else "calling each function"
    desk.tell(News(how))
    with options_for(project, choice) as options:
        found = run.verify(
            [choice.file],
            build=project.build,
            flags=project.flags,
            options=options,
            program=project.program,
            jobs=project.jobs,
            renew=True,
        )
    if found.errors:
        raise found.errors[0]
    return Verified(found, verification_text(found))


def benchmark(desk: Desk, choice: Choice, result: str = "") -> Timed:
    project, program, choice = desk.project, program_of(desk.project), _on_processor(desk, choice, result)
    with options_for(project, choice) as options:
        rewrite = desk.optimized(choice.file, replace(options, line_directives=True))
    subjects = subjects_of([replace(rewrite, original=markers.revert(rewrite.original, rewrite.path))])
    if not subjects:
        raise InputError(choice.file, 0, "no region of it is rewritten, so there is nothing to compare")
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        places = Path(scratch, "old"), Path(scratch, "new")
        old, new = (Copy(project.root, place) for place in places)

        def run(at: int) -> Ran:
            ran, place = (old, new)[at].run(program.run), str(places[at])
            return replace(ran, stdout=ran.stdout.replace(place, "."), stderr=ran.stderr.replace(place, "."))

        desk.tell(News("building the original", 0))
        run_original(old, {rewrite.path: subjects[0].before}, program)
        desk.tell(News("building the rewrite", 1 / (ROUNDS + 2)))
        new.renew({rewrite.path: subjects[0].after})
        if (built := new.run(program.build)).status:
            raise InputError("--build", 0, f"with the rewritten file it {built.ending}:{built.last_words}")
        paths = [site.code for site in subjects[0].sites]
        comparison, times = Comparison(run(0), program.ignore, project.options.tolerance, paths), []
        for done in range(1, ROUNDS + 1):
            runs = {at: run(at) for at in ((0, 1) if done % 2 else (1, 0))}
            comparison.learn(runs[0])
            if difference := comparison.difference(runs[1]):
                raise InputError("--run", 0, f"the two programs differ, so their times say nothing: {difference}")
            times.append((runs[0].seconds, runs[1].seconds))
            news = "round {}: {:.3f} s, rewritten {:.3f} s".format(done, *times[-1])
            desk.tell(News(news, (done + 2) / (ROUNDS + 2)))
    before, after = zip(*times, strict=True)
    return Timed(before, after, statistics.median(before) / statistics.median(after))


def tune(desk: Desk, choice: Choice, seconds: float, trials: int | None) -> Found:
    """From the recipes on, whatever the edits."""
    from optimizer.tuning import run
    from optimizer.tuning.results import Progress, tuning_chart, tuning_text
    from optimizer.tuning.tuner import Budget

    def told(progress: Progress) -> None:
        desk.tell(News(str(progress), min(progress.seconds / seconds, 1)))

    project, program = desk.project, program_of(desk.project)
    _, plain = steered(desk, replace(choice, edits=()))
    desk.tell(News("building and timing the recipes", 0))
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        tuning = run.tune(
            choice.file,
            program,
            Path(scratch, LOCK),
            budget=Budget(seconds, trials),
            build=project.build,
            flags=project.flags,
            options=choice.options_in(project),
            jobs=project.jobs,
            progress=told,
        )
    attempts = [own[-1] for finding in plain.rewrite.findings if (own := plain.attempts_for(finding))]
    edits = (
        replace(place_of(plain, attempt), steps=region.steps)
        for region in tuning.regions
        for attempt in attempts
        if region.steps is not None and attempt.planned and attempt.function == region.function
        if attempt.line <= region.line <= attempt.end_line
    )
    return Found(choice.file, tuning_text(tuning), tuning_chart(tuning), tuple(edits))


def program_of(project: Project) -> Program:
    if project.program is None:
        raise InputError(project.root.name, 0, "this needs --build and --run, or `program` in .annopt.yaml")
    return project.program


def _on_processor(desk: Desk, choice: Choice, result: str) -> Choice:
    shown = sound(desk, choice)
    if result:
        check_shown(shown.rewrite, result)
    return replace(choice, mode=Mode(choice.mode.fp, "openmp"))
