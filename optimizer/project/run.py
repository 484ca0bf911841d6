"""One run over a project: index it, rewrite each file, and keep a rewrite only if it suits all who compile the file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.options import Setup
from optimizer.project.cache import Cache
from optimizer.project.failures import explain
from optimizer.project.index import Index
from optimizer.project.indexing import build_index
from optimizer.project.jobs import Done, Job
from optimizer.report.findings import Finding, Rewrite


@dataclass(frozen=True)
class Target:
    path: Path
    command: CompileCommand | None
    """None for a header."""
    is_shared: bool = True
    """Whether the result is for all who compile or include the file."""
    otherwise: Target | InputError | None = None
    """For a header that turns out to have no includer."""


class Run:
    def __init__(self, setup: Setup, jobs: int, seconds: float, progress: Callable[[int, int], None]) -> None:
        self._setup = setup
        self._jobs = jobs
        self._seconds = seconds
        self._progress = progress
        self._cache = Cache()
        self._index = Index({}, {})
        self._killed: dict[CompileCommand, Killed] = {}
        self._results: dict[Job, Done | InputError] = {}

    def rewrite(
        self, targets: Sequence[Target | InputError], project: Sequence[CompileCommand], root: Path | None
    ) -> list[Rewrite | InputError]:
        """The headers under `root` follow the targets."""
        targets = [each for each in targets if self._setup.selects(each.path)]
        if targets and (root or set(project) - {each.command for each in targets[:1] if isinstance(each, Target)}):
            self._index, self._killed = build_index(
                project, self._cache, self._jobs, self._seconds, lambda done: self._progress(done, len(project))
            )
        headers = [path for path in self._index.headers() if root and root in path.parents] if root else []
        targets += [Target(path, None) for path in headers if self._setup.selects(path)]
        plans = list(map(self._plan, targets))

        self._do(jobs[0] for jobs in plans if isinstance(jobs, list))
        changing = [at for at, jobs in enumerate(plans) if isinstance(jobs, list) and self._changes(jobs[0])]
        self._do(job for at in changing for job in _jobs(plans[at]))
        for at in changing:
            plans[at] = self._with_common_names(_jobs(plans[at]))
        self._do(job for at in changing for job in _jobs(plans[at]))
        self._cache.prune()
        return [self._agreed(jobs) if isinstance(jobs, list) else jobs for jobs in plans]

    def _plan(self, target: Target | InputError) -> list[Job] | Rewrite | InputError:
        if isinstance(target, InputError):
            return target
        path, own = target.path, target.command
        views = self._index.views(path, own) if target.is_shared or own is None else [own]
        if not views:
            assert target.otherwise
            return self._plan(target.otherwise)
        try:
            text = read_source(path)
            clean = markers.revert(text, path)
        except InputError as error:
            return error
        if target.is_shared and (why := self._index.why_fixed(path)):
            return Rewrite(path, text, clean, (Finding(str(path), "", 1, 1, "skipped", why, "shared"),))
        real = os.path.realpath(path)
        return [Job(path, text, view, os.path.realpath(view.file) != real, own is None) for view in views]

    def _do(self, jobs: Iterable[Job]) -> None:
        wanted = [job for job in dict.fromkeys(jobs) if job not in self._results]
        for job in wanted:
            if found := self._known(job):
                self._results[job] = found
        # The largest first, so that the run does not end with one core on a long file.
        pending = sorted((job for job in wanted if job not in self._results), key=lambda job: -len(job.text))
        tasks = [partial(job.run, self._setup, self._index) for job in pending]
        if wanted:
            self._progress(len(wanted) - len(pending), len(wanted))
        with closing(run_isolated(tasks, self._jobs, self._seconds)) as finished:
            for done, (at, result) in enumerate(finished, len(wanted) - len(pending) + 1):
                job = pending[at]
                if isinstance(result, Done):
                    job.remember(self._cache, self._setup, result)
                is_lost = isinstance(result, Killed | Bug)
                self._results[job] = explain(result, job.command, self._seconds) if is_lost else result  # type: ignore[arg-type, assignment]
                self._progress(done, len(wanted))

    def _known(self, job: Job) -> Done | InputError | None:
        if job.command in self._killed:
            return explain(self._killed[job.command], job.command, self._seconds)
        try:
            return job.recall(self._cache, self._setup, self._index)
        except InputError as error:
            return error

    def _changes(self, job: Job) -> bool:
        done = self._results[job]
        return isinstance(done, Done) and any(finding.status == "optimized" for finding in done.rewrite.findings)

    def _with_common_names(self, jobs: list[Job]) -> list[Job]:
        """Outputs may differ only because one includer has taken a name that the others leave free."""
        results = [done for job in jobs if isinstance(done := self._results[job], Done)]
        if len({done.rewrite.output for done in results}) == 1:
            return jobs
        avoid = frozenset().union(*(done.avoided for done in results))
        return [replace(job, avoid=avoid) for job in jobs]

    def _agreed(self, jobs: list[Job]) -> Rewrite | InputError:
        first = jobs[0]
        if isinstance(done := self._results[first], InputError):
            return done
        for job in jobs[1:] if self._changes(first) else ():
            if isinstance(other := self._results[job], InputError) or other.rewrite.output != done.rewrite.output:
                return _withdrawn(done.rewrite, _dissent(first, job))
        return done.rewrite


def _jobs(plan: list[Job] | Rewrite | InputError) -> list[Job]:
    return plan if isinstance(plan, list) else []


def _dissent(first: Job, other: Job) -> str:
    if not other.is_included:
        return "the file is built in more than one way, and those need different code"
    return f"{other.command.file.name} includes it, and needs other code than {first.command.file.name} does"


def _withdrawn(rewrite: Rewrite, why: str) -> Rewrite:
    findings = (
        Finding(each.file, each.function, each.line, each.end_line, "skipped", why, "shared")
        if each.status == "optimized"
        else each
        for each in rewrite.findings
    )
    return Rewrite(rewrite.path, rewrite.original, markers.revert(rewrite.original, rewrite.path), tuple(findings))
