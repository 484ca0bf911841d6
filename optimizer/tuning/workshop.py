"""Build and time versions of a program on one machine, each in a copy of the user's folder."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

from optimizer.errors import InputError
from optimizer.planning.lock import Outcome
from optimizer.planning.machine import this_machine
from optimizer.verification.copies import Copy, Ran
from optimizer.verification.program import Comparison, Program, run_original

Texts = Mapping[Path, bytes]
"""The files that a version replaces, by their paths in the folder."""
_SLOWDOWN, _GRACE = 3, 2.0
"""A run is ended once it takes so many times as long as the original's, and so many seconds more."""
_BUILD_SLOWDOWN, _BUILD_GRACE = 10, 120.0
LEAST_GAIN = 0.985
"""The share of the holder's time below which a challenger counts as faster."""
_RECENT = 5
_STOP_AGAIN = 0.05


@dataclass(frozen=True)
class Job:
    """All that another machine needs to know, besides the folder."""

    program: Program
    original: Texts
    tolerance: float | None
    paths: tuple[bytes, ...]
    """The text of the recipes' fast paths, whose types decide the tolerance by default."""


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    ratio: float = 1
    """Its time against the holder's."""
    wins: bool = False
    """Whether it was faster in nearly all of several rounds."""
    detail: str = ""


@dataclass(frozen=True)
class Timing:
    seconds: float
    taken: int
    """The calls that the fast path did not decline."""
    whole: float
    """The seconds of the whole run."""


@dataclass(eq=False)
class _Slot:
    copy: Copy
    place: Path
    texts: Texts | None = None
    """What is built in it."""
    is_filled: bool = False
    runs: list[dict[str, Timing]] = field(default_factory=list)


class Workshop:
    def __init__(self, folder: Path, scratch: Path, job: Job, builds: int) -> None:
        """`builds` run at once. Runs never do."""
        self.machine, self.width = this_machine(), builds
        places = [scratch / f"copy{at}" for at in range(builds + 1)]
        self._slots = [_Slot(Copy(folder, place), place) for place in places]
        self._folder = folder
        self._job = job
        self._times = scratch / "times"
        first = self._slots[0]
        original = {folder / path: text for path, text in job.original.items()}
        built, ran = run_original(first.copy, original, job.program)
        self._comparison = Comparison(_placeless(ran, first), job.program.ignore, job.tolerance, job.paths)
        self._comparison.learn(again := _placeless(first.copy.run(job.program.run), first))
        if self._comparison.is_silent:
            raise InputError("--run", 0, "it prints no result, so a candidate could not be checked")
        if difference := self._comparison.difference(again):
            raise InputError("--run", 0, f"two runs of the original differ {difference}")
        first.is_filled = True
        self._limits = _BUILD_SLOWDOWN * built.seconds + _BUILD_GRACE, _SLOWDOWN * ran.seconds + _GRACE

    def survey(self, texts: Texts) -> dict[str, Timing] | Result:
        """What each region takes, by its key."""
        (slot,) = self._built([texts])
        return slot if isinstance(slot, Result) else self._run(slot)

    def contest(
        self, key: str, holder: Texts, challengers: Sequence[Texts], rounds: int, *, is_last: bool = False
    ) -> list[Result]:
        """Each runs once, after the holder. One that seems faster then takes turns with it for so many rounds.

        With `is_last`, each does, however it seems."""
        first, *others = self._built([holder, *challengers])
        if isinstance(first, Result) or isinstance(ran := self._run(first), Result):
            failure = first if isinstance(first, Result) else ran
            assert isinstance(failure, Result)
            raise InputError("--run", 0, f"a version that has passed before now fails: {failure.detail}")
        return [
            each if isinstance(each, Result) else self._challenge(key, first, each, rounds, is_last) for each in others
        ]

    def _challenge(self, key: str, holder: _Slot, slot: _Slot, rounds: int, is_last: bool) -> Result:
        if isinstance(ran := self._run(slot), Result):
            return ran
        if key not in ran or ran[key].taken < holder.runs[-1][key].taken:
            return Result("declined", detail="its guards chose the original code")
        ratios = [ran[key].seconds / statistics.median(each[key].seconds for each in holder.runs[-_RECENT:])]
        pairs: list[float] = []
        while (
            len(pairs) < rounds
            and (is_last or ratios[0] < LEAST_GAIN)
            and sum(each >= 1 for each in pairs) <= rounds // 4
        ):
            order = (slot, holder) if len(pairs) % 2 else (holder, slot)
            times = {each: self._run(each) for each in order}
            if failure := next((each for each in times.values() if isinstance(each, Result)), None):
                return failure
            pairs.append(slot.runs[-1][key].seconds / holder.runs[-1][key].seconds)
        # The first ratio chose it for these rounds, so it is biased.
        ratio = statistics.median(pairs if len(pairs) > 1 else ratios + pairs)
        if pairs and not is_last:
            # Noise only slows a run, and a win that the holder's bad luck gave would inflate all later figures.
            own, held = (min(run[key].seconds for run in each.runs[-_RECENT - rounds :]) for each in (slot, holder))
            ratio = max(ratio, own / held)
        wins = len(pairs) == rounds > 0 and sum(each >= 1 for each in pairs) <= rounds // 4 and ratio < LEAST_GAIN
        return Result("timed", ratio, wins)

    def _built(self, versions: Sequence[Texts]) -> list[_Slot | Result]:
        free = [slot for slot in self._slots if slot.texts not in versions]
        slots = [next((s for s in self._slots if s.texts == texts), None) or free.pop(0) for texts in versions]
        pool = ThreadPoolExecutor(len(slots))
        builds = [pool.submit(self._build, *each) for each in zip(slots, versions, strict=True)]
        try:
            return [build.result() for build in builds]
        finally:
            # On an interrupt, other threads are waiting for their builds, or have yet to start them.
            while wait(builds, _STOP_AGAIN).not_done:
                for slot in slots:
                    slot.copy.stop()
            pool.shutdown()

    def _build(self, slot: _Slot, texts: Texts) -> _Slot | Result:
        if slot.texts == texts:
            return slot
        (slot.copy.update if slot.is_filled else slot.copy.renew)({self._folder / p: t for p, t in texts.items()})
        slot.is_filled, slot.texts, slot.runs = True, None, []
        if (built := slot.copy.run(self._job.program.build, self._limits[0])).status != 0:
            return Result("unbuilt", detail=f"--build {built.ending}:{built.last_words}")
        slot.texts = texts
        return slot

    def _run(self, slot: _Slot) -> dict[str, Timing] | Result:
        self._times.write_bytes(b"")
        ran = slot.copy.run(self._job.program.run, self._limits[1], {"ANNOPT_TIMES": str(self._times)})
        if ran.status is None:
            return Result("hung", detail=f"it {ran.ending}")
        if difference := self._comparison.difference(_placeless(ran, slot)):
            return Result("crashed" if "ended by" in ran.ending else "wrong", detail=difference)
        totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for key, *numbers in map(str.split, self._times.read_text().splitlines()):
            totals[key] = [total + int(number) for total, number in zip(totals[key], numbers, strict=True)]
        slot.runs.append(
            {key: Timing(max(total, 1) / 1e9, taken, ran.seconds) for key, (total, taken) in totals.items()}
        )
        return slot.runs[-1]


def _placeless(ran: Ran, slot: _Slot) -> Ran:
    """A program may print the path of its copy."""
    return replace(
        ran, stdout=ran.stdout.replace(str(slot.place), "."), stderr=ran.stderr.replace(str(slot.place), ".")
    )
