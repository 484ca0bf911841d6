"""Share a budget among the regions of one subject, measure what their searches propose, and keep the records."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from optimizer.errors import InputError
from optimizer.planning.lock import Entry, Trial
from optimizer.planning.patterns import using
from optimizer.planning.replay import Tunable
from optimizer.planning.schedule import Step, read_step
from optimizer.tuning.model import Network
from optimizer.tuning.records import entries_in, record
from optimizer.tuning.results import Progress, Tuned, Tuning
from optimizer.tuning.search import Candidate, Search
from optimizer.tuning.subject import Subject
from optimizer.tuning.workshop import Result, Texts, Timing

_ROUNDS, _LAST_ROUNDS = 3, 11
_THINKING = 0.25
"""The time spent on choosing candidates, as a share of that spent on measuring them."""


class Bench(Protocol):
    """Where versions are built and timed: a `Workshop`, or several."""

    machine: str

    @property
    def width(self) -> int:
        """How many challengers it takes at once."""

    def survey(self, texts: Texts) -> dict[str, Timing] | Result: ...

    def contest(
        self, key: str, holder: Texts, challengers: Sequence[Texts], rounds: int, *, is_last: bool = False
    ) -> list[Result]: ...


@dataclass(frozen=True)
class Budget:
    seconds: float = 180
    """In all, with the last comparison against the recipe."""
    trials: int | None = None
    guided: bool = True
    """False changes the recipes at random."""
    seed: int = 0
    model: Path | None = None
    """A cost model other than the one that is shipped."""


@dataclass(eq=False)
class Effort:
    """On one region."""

    region: Tunable
    search: Search
    weight: float
    """Its seconds in one run."""
    steps: tuple[Step, ...] | None = None
    """The best so far, unless that is the recipe."""
    time: float = 1
    earlier: tuple[tuple[Step, ...], Candidate] | None = None
    """The winner of the search that this one resumes."""
    trials: list[Trial] = field(default_factory=list)
    spent: float = 0
    is_exhausted: bool = False


class Tuner:
    def __init__(
        self,
        subject: Subject,
        bench: Bench,
        budget: Budget,
        lock: Path | None,
        progress: Callable[[Progress], None] | None = None,
        since: float | None = None,
    ) -> None:
        """The budget counts from `since`, a reading of the monotonic clock."""
        self.efforts: list[Effort] = []
        self._subject = subject
        self._bench = bench
        self._budget = budget
        self._lock = lock
        self._progress = progress
        self._since = since or time.monotonic()
        self._holder: Texts = {}
        self._run_seconds = 0.0
        self._batch_seconds = 1.0

    def tune(self) -> Tuning:
        with using(self._subject.parsed.setup.recipes.patterns):
            self._begin()
            done = 0
            while (left := (self._budget.trials or 10**9) - done) and (effort := self._next()):
                done += self._try(effort, min(left, self._bench.width))
            for effort in self.efforts:
                self._confirm(effort)
        found = {each.region.key: each for each in self.efforts}
        regions = (_tuned(region, found.get(key)) for key, region in self._subject.regions.items())
        return Tuning(str(self._subject.parsed.path), self._bench.machine, tuple(regions))

    def _begin(self) -> None:
        network, budget = Network.load(self._budget.model), self._budget
        if isinstance(timings := self._bench.survey(self._texts()), Result):
            raise InputError(self._subject.parsed.path, 0, f"with the recipes' fast paths, {timings.detail}")
        earlier = {each.key: each for each in (entries_in(self._lock) if self._lock else ())}
        for key, region in self._subject.regions.items():
            if key in timings and timings[key].taken:
                entry = earlier.get((region.replay.form, region.target, self._bench.machine))
                seed = budget.seed + len(entry.trials if entry else ())
                search = Search(region.region, region.target, network, seed=seed, guided=budget.guided)
                self.efforts.append(effort := Effort(region, search, timings[key].seconds))
                self._run_seconds = timings[key].whole
                if entry:
                    self._resume(effort, entry)
        self._holder = self._texts()

    def _resume(self, effort: Effort, entry: Entry) -> None:
        """A trial counts only if its edits still give the same region."""
        effort.trials += entry.trials
        for trial in entry.trials:
            if (candidate := effort.search.recall(trial.edits)).variant == trial.variant and not candidate.is_taken:
                effort.search.record(candidate, trial.time if trial.outcome == "timed" else None)
        with suppress(InputError):
            steps = tuple(read_step(raw, Path(), lambda *_: 0) for raw in entry.steps or ())
            if entry.steps is not None and not isinstance(self._subject.texts({effort.region.key: steps}), str):
                effort.steps, effort.time = steps, 1 / entry.speedup
                effort.search.best = effort.search.candidates.get(entry.variant, effort.search.recipe)
                effort.earlier = steps, effort.search.best

    def _next(self) -> Effort | None:
        """The region that has had least for its share of the run, while there is time."""
        reserve = sum(each.steps is not None for each in self.efforts) * (2 * _LAST_ROUNDS + 2) * self._run_seconds
        if time.monotonic() - self._since + self._batch_seconds * 1.5 + reserve > self._budget.seconds:
            return None
        open_ = (each for each in self.efforts if not each.is_exhausted)
        return min(open_, key=lambda each: (each.spent + self._batch_seconds) / (each.weight * each.time), default=None)

    def _try(self, effort: Effort, count: int) -> int:
        start = time.monotonic()
        candidates = effort.search.propose(count, _THINKING * self._batch_seconds)
        effort.is_exhausted = not candidates
        texts = {each: self._subject.texts(self._schedules() | {effort.region.key: each.steps}) for each in candidates}
        built = {each: own for each, own in texts.items() if not isinstance(own, str)}
        measuring = time.monotonic()
        found = self._bench.contest(effort.region.key, self._holder, list(built.values()), _ROUNDS) if built else []
        self._batch_seconds = (self._batch_seconds + time.monotonic() - measuring) / 2
        results, base = dict(zip(built, found, strict=True)), effort.time
        for candidate in candidates:
            result = results.get(candidate) or Result("unbuilt", detail=str(texts[candidate]))
            if result.wins and result.ratio * base < effort.time:
                effort.steps, effort.time, self._holder = candidate.steps, result.ratio * base, built[candidate]
                effort.search.best = candidate
            self._note(effort, candidate, result, result.ratio * base)
        effort.spent += time.monotonic() - start
        self._save(effort)
        return len(candidates)

    def _note(self, effort: Effort, candidate: Candidate, result: Result, share: float) -> None:
        is_timed = result.outcome == "timed"
        effort.search.record(candidate, share if is_timed else None)
        rounded = float(f"{share:.3g}") if is_timed else 1
        trial = Trial(variant=candidate.variant, outcome=result.outcome, time=rounded, edits=dict(candidate.edits))
        effort.trials.append(trial)
        if self._progress:
            region, seconds = effort.region, time.monotonic() - self._since
            self._progress(
                Progress(region.function, region.line, len(effort.trials), trial, effort.time, seconds, result.detail)
            )

    def _confirm(self, effort: Effort) -> None:
        """A schedule that does not beat the recipe in turns with it is dropped. An earlier winner then has its turn."""
        finalists = [] if effort.steps is None else [(effort.steps, effort.search.best)]
        finalists += [effort.earlier] if effort.earlier and effort.earlier[0] != effort.steps else []
        for steps, candidate in finalists:
            effort.steps = steps
            texts = self._texts()
            effort.steps, effort.time = None, 1
            (result,) = self._bench.contest(effort.region.key, self._texts(), [texts], _LAST_ROUNDS, is_last=True)
            if result.wins:
                effort.steps, effort.time, effort.search.best = steps, result.ratio, candidate
                break
        self._holder = self._texts()
        self._save(effort)

    def _schedules(self) -> dict[str, tuple[Step, ...]]:
        return {each.region.key: each.steps for each in self.efforts if each.steps is not None}

    def _texts(self) -> Texts:
        texts = self._subject.texts(self._schedules())
        assert not isinstance(texts, str), texts
        return texts

    def _save(self, effort: Effort) -> None:
        if self._lock:
            region, found = effort.region, _tuned(effort.region, effort)
            entry = Entry(
                file=self._subject.parsed.path.name,
                function=region.function,
                form=region.replay.form,
                machine=self._bench.machine,
                target=region.target,
                speedup=found.speedup,
                steps=found.steps,
                variant="" if found.steps is None else effort.search.best.variant,
                trials=found.trials,
            )
            record(self._lock, entry)


def _tuned(region: Tunable, effort: Effort | None) -> Tuned:
    if effort is None:
        return Tuned(region.function, region.line, remark="its fast path never ran, so it could not be timed")
    steps = None if effort.steps is None else tuple(step.raw for step in effort.steps)
    remark = "no other schedule was found" * effort.is_exhausted
    return Tuned(region.function, region.line, round(1 / effort.time, 3), steps, tuple(effort.trials), remark)
