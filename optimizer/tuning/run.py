"""Tune a source file, or rank its schedules without running anything."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from optimizer.errors import InputError
from optimizer.files import check_writable
from optimizer.options import Options
from optimizer.planning.machine import cores
from optimizer.planning.patterns import using
from optimizer.tuning.model import Network
from optimizer.tuning.records import entries_in
from optimizer.tuning.results import Progress, Ranked, Tuning
from optimizer.tuning.search import Search
from optimizer.tuning.subject import Subject, source_file
from optimizer.tuning.tuner import Bench, Budget, Tuner
from optimizer.tuning.workshop import Job, Workshop
from optimizer.verification.program import Program

_MOST_BUILDS = 8


def tune(
    file: Path | str,
    program: Program,
    lock: Path | str,
    *,
    budget: Budget | None = None,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Tuning:
    """Adds to `lock` after every few trials. The program is built and run in copies of the current folder, here
    or on the workers of the Dask `scheduler`.

    Raises `InputError` if the file, the lock or the program is at fault."""
    since, options, budget = time.monotonic(), options or Options(), budget or Budget()
    check_writable(lock := Path(lock))
    entries_in(lock)
    Network.load(budget.model)
    subject = _subject(file, build, flags, options)
    job = Job(program, subject.original, options.tolerance, subject.paths)
    with bench_for(Path.cwd(), job, jobs, scheduler, subject.parsed.setup.options.machine) as bench:
        return Tuner(subject, bench, budget, lock, progress, since).tune()


@contextmanager
def bench_for(
    folder: Path, job: Job, jobs: int | None = None, scheduler: str | None = None, machine: str | None = None
) -> Iterator[Bench]:
    if scheduler:
        try:
            from optimizer.tuning.cluster import connected
        except ModuleNotFoundError:
            raise InputError("--scheduler", 0, "it needs Dask: pip install 'annopt[cluster]'") from None
        with connected(scheduler, folder, job, machine) as cluster:
            yield cluster
        return
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        workshop = Workshop(folder, Path(scratch), job, jobs or min(cores(), _MOST_BUILDS))
        workshop.machine = machine or workshop.machine
        yield workshop


def rank_schedules(
    file: Path | str,
    count: int = 5,
    *,
    budget: Budget | None = None,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
) -> list[Ranked]:
    """For each region, the schedules that the cost model takes for the fastest, the best first."""
    budget, found = budget or Budget(seconds=10), list[Ranked]()
    network, subject = Network.load(budget.model), _subject(file, build, flags, options or Options())
    with using(subject.parsed.setup.recipes.patterns):
        for region in subject.regions.values():
            search = Search(region.region, region.target, network, seed=budget.seed)
            search.propose(count, budget.seconds / len(subject.regions))
            for each in sorted(search.candidates.values(), key=lambda each: each.seen.guess)[:count]:
                steps = tuple(step.raw for step in each.steps)
                found.append(Ranked(region.function, region.line, math.exp(-each.seen.guess), steps))
    return found


def _subject(file: Path | str, build: Path | str | None, flags: Sequence[str] | None, options: Options) -> Subject:
    if options.shadow:
        raise ValueError("a checking build cannot be tuned")
    subject = source_file(Path(file), None if build is None else Path(build), flags, options)
    if not subject.regions:
        raise InputError(file, 0, "it has no region that follows a recipe; `annopt optimize` lists the obstacles")
    return subject
