"""Look for inputs on which a function's fast paths run, from empty arrays to ones that are shared among threads."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from optimizer.verification.calls import call_text
from optimizer.verification.inputs import Choice, Input, Knob, Size
from optimizer.verification.subjects import Site
from optimizer.verification.trials import Trial, Trials

SMALL, SHARED, LARGE = 32, 12, 10
"""The inputs of each kind for one function. While a fast path has hardly run, there are up to thrice as many small."""
BUDGET = 30.0
"""Seconds of processor time for each of the stages of one function."""

_SMALL_SIZES = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 15, 16, 17, 19, 23, 24, 31, 32, 33, 35, 41, 48)
_FIRST_SIZE = 11
_EXACT = 8
"""So many small inputs get arrays of exact lengths, which takes ten more runs."""
_QUICK, _PATIENT = 0.5, 30.0
"""Seconds for the original. It gets the longer time if it is never done in the shorter."""
_AIMS = ((2 * 2**20, 0.05), (24 * 2**20, 0.6))
"""Sizes grow up to so many bytes or seconds. The second pair is for code that the first does not reach."""
_SHRINKS = 120
_WAITS_FOR_THREADS = re.compile(rb", 2\) < 2\)\s*return 0")


@dataclass
class Tally:
    """For one region, over all functions whose calls reach it."""

    inputs: int = 0
    fast: int = 0
    threaded: int = 0
    tried: int = 0
    discarded: Counter[str] = field(default_factory=Counter)
    mismatch: str = ""
    call: str = ""
    obstacle: str = ""


class _Settled(Exception):
    """Every region of the function has a mismatch."""


class Search:
    def __init__(self, trials: Trials, sites: Sequence[Site], tallies: dict[int, Tally]) -> None:
        self._trials = trials
        self._inputs = trials.inputs
        self._sites = sites
        self._tallies = tallies
        self._random = Random(0)
        self._seconds = _QUICK
        self._valid: list[Input] = []
        self._taking: dict[int, list[Input]] = {site.number: [] for site in sites}
        self._threaded: set[int] = set()
        self._stage = 0.0

    def run(self) -> None:
        with suppress(_Settled):
            likely = [self._try(each) for each in self._inputs.likely(_FIRST_SIZE)]
            if all(each.expected.ending == "too_slow" for each in likely):
                self._seconds = _PATIENT
                if self._try(likely[0].input).expected.ending == "too_slow":  # Its random links may form a ring.
                    self._seconds = _QUICK
            if unmade := likely[0].expected.unmade:
                for site in self._sites:
                    self._tallies[site.number].obstacle = f"`{unmade.name}` cannot be made: it is {unmade.why}"
            if not self._inputs.options:
                return
            self._small([each.input for each in likely])
            self._large()
            self._shared()

    def _small(self, likely: Sequence[Input]) -> None:
        random = self._random
        waiting = {site.number for site in self._sites if _WAITS_FOR_THREADS.search(site.code)}
        self._stage = self._trials.spent
        for turn in self._turns(3 * SMALL):
            if turn >= SMALL and all(len(self._taking[n]) >= SMALL // 8 for n in self._open if n not in waiting):
                return
            chosen = self._inputs.varied(self._base(likely), random, random.choice((0, 1, 1, 2, 4)))
            chosen = self._inputs.apart(chosen, random) if turn % 4 == 1 else chosen
            # The smallest sizes come first, each in every dimension.
            sizes = (turn,) * 3 if turn < 3 else tuple(random.choices(_SMALL_SIZES, k=3))
            threads = 1 if turn % 5 == 4 else chosen.threads
            self._try(replace(chosen, dimensions=sizes, threads=threads), is_exact=turn % 3 == 0 and turn < 3 * _EXACT)

    def _shared(self) -> None:
        sharings = self._inputs.sharings() if self._valid else []
        self._random.shuffle(sharings)
        self._stage = self._trials.spent
        for turn in self._turns(min(len(sharings), SHARED)):
            self._try(replace(self._inputs.varied(self._base(()), self._random, 0), aliases=sharings[turn]))

    def _large(self) -> None:
        self._stage = self._trials.spent
        for aim in _AIMS:
            for number in self._open:
                if self._valid and ((aim is _AIMS[0] and not self._threaded & {number}) or self._is_short(number)):
                    self._grow(number, aim)

    def _is_short(self, number: int) -> bool:
        code = next(site.code for site in self._sites if site.number == number)
        return not self._taking[number] or (b"omp parallel" in code and number not in self._threaded)

    def _grow(self, number: int, aim: tuple[int, float]) -> None:
        random, pool = self._random, self._taking[number] or self._valid
        first = replace(pool[0], aliases={}, threads=2, dimensions=(_FIRST_SIZE,) * 3)
        top, filled = self._climb(first, aim)
        if filled < aim[0] // 2:  # Time ran out first, perhaps for a count of repetitions that grew with the sizes.
            top = max((top, filled), self._climb(first.choosing(self._counts(top)), aim), key=lambda each: each[1])[0]
        size, seconds = top.dimensions[0], self._seconds + 8 * aim[1]
        if size == _FIRST_SIZE:
            return
        self._try(top, seconds)
        for turn in self._turns(LARGE - 1 if aim is _AIMS[0] else 3):
            chosen = self._inputs.varied(top, random, 0 if turn < 2 else random.choice((1, 1, 2)))
            chosen = self._inputs.apart(chosen, random) if turn % 3 == 1 else chosen
            most = size if turn < 4 else max(size // random.choice((2, 4, 16)), min(size, 100))
            sizes = tuple(random.randint(2 * most // 3, most) for _ in range(3))
            chosen = replace(chosen, dimensions=sizes, threads=(3, 4, 2, 1)[turn % 4])
            # Inspectors and tiles in time wait for many repetitions.
            repeats = {knob: 40 for knob, options in self._inputs.options.items() if 40 in options}
            self._try(chosen.choosing(repeats) if turn >= 5 or turn == 2 else chosen, seconds)

    def _climb(self, base: Input, aim: tuple[int, float]) -> tuple[Input, int]:
        """The largest input like `base` that stays near the aim, and its bytes."""
        best, size = (base, 0), _FIRST_SIZE
        while size < 2**23:
            chosen = replace(base, dimensions=(size := 8 * size // 5,) * 3)
            if (reply := self._trials.survey(chosen, self._seconds + 8 * aim[1])).failure:
                break
            best = chosen, reply.bytes
            if reply.bytes >= aim[0] or reply.seconds >= aim[1]:
                break
        return best

    def _counts(self, top: Input) -> dict[Knob, Choice]:
        """Small values for the sizes that hardly add to the memory."""
        whole = self._trials.survey(top, _PATIENT).bytes
        found: dict[Knob, Choice] = {}
        for knob in [knob for knob, choice in top.choices.items() if isinstance(choice, Size)][:16]:
            reply = self._trials.survey(top.choosing({**found, knob: 3}), _PATIENT)
            found |= {knob: 3} if not reply.failure and reply.bytes >= 0.8 * whole else {}
        return found

    def _turns(self, count: int) -> Iterator[int]:
        return (turn for turn in range(count) if self._trials.spent - self._stage < BUDGET)

    @property
    def _open(self) -> list[int]:
        return [site.number for site in self._sites if not self._tallies[site.number].mismatch]

    def _base(self, likely: Sequence[Input]) -> Input:
        """One that the least tested fast path took, if there is one."""
        fewest = self._taking[min(self._open, key=lambda number: len(self._taking[number]))]
        pool = fewest or self._valid or likely
        return pool[0] if self._random.random() < 0.3 else self._random.choice(pool)

    def _try(self, chosen: Input, seconds: float | None = None, *, is_exact: bool = False) -> Trial:
        if not self._open:
            raise _Settled
        off = [number for number, tally in self._tallies.items() if tally.mismatch]
        trial = self._trials.run(chosen, seconds or self._seconds, off, is_exact=is_exact)
        if trial.discarded:
            for number in self._open:
                self._tallies[number].discarded[trial.discarded] += 1
            return trial
        assert trial.actual
        for number in {*self._open, *trial.actual.tried}:
            tally = self._tallies[number]
            tally.inputs += 1
            tally.tried += number in trial.actual.tried
            tally.fast += number in trial.taken
            tally.threaded += number in trial.actual.threaded
        self._threaded |= trial.actual.threaded
        if trial.mismatch:
            self._report(trial)
        elif not chosen.aliases:
            self._valid.append(chosen)
            for number in trial.taken.intersection(self._taking):
                self._taking[number].append(chosen)
        return trial

    def _report(self, trial: Trial) -> None:
        """The blame goes to each region that fails on its own, or else to all that took part."""
        assert trial.actual
        suspects = sorted(trial.actual.tried)
        alone = {number: self._trials.repeat(trial, self._tallies.keys() - {number}) for number in suspects}
        if self._trials.repeat(trial, list(self._tallies)).mismatch:
            blamed = dict.fromkeys(self._open, trial)  # The text around the fast paths is at fault.
        else:
            blamed = {number: each for number, each in alone.items() if each.mismatch} or dict.fromkeys(suspects, trial)
        for number, failing in blamed.items():
            failing = self._shrunk(failing)
            shown = self._trials.before.ask("show", failing.request)
            self._tallies[number].mismatch = failing.mismatch
            self._tallies[number].call = call_text(failing, self._inputs, shown)
        if not self._open:
            raise _Settled

    def _shrunk(self, trial: Trial) -> Trial:
        off, seconds = trial.request.off, self._seconds + 4 * trial.expected.seconds
        is_exact = bool(trial.actual and trial.actual.failure)
        start, pending = self._trials.spent, _smaller(trial.input)
        for _ in range(_SHRINKS):
            if not pending or self._trials.spent - start > BUDGET:
                break
            if (found := self._trials.run(pending.pop(0), seconds, off, is_exact=is_exact)).mismatch:
                trial, pending = found, _smaller(found.input)
        exact = self._trials.run(trial.input, seconds, off, is_exact=True)
        return exact if exact.mismatch else trial


def _smaller(chosen: Input) -> list[Input]:
    sizes = chosen.dimensions
    candidates = [replace(chosen, aliases={}), replace(chosen, threads=1)]
    candidates += [replace(chosen, dimensions=tuple(min(size, most) for size in sizes)) for most in (1, 2, 3)]
    candidates += [replace(chosen, dimensions=tuple(size // 2 for size in sizes))]
    for at, size in enumerate(sizes):
        for less in (min(size, 1), size // 2, size - 1 if 0 < size <= 48 else size):
            candidates.append(replace(chosen, dimensions=(*sizes[:at], less, *sizes[at + 1 :])))
    counts = (knob for knob, choice in chosen.choices.items() if isinstance(choice, int) and 1 < choice <= 40)
    candidates += [chosen.choosing({knob: int(chosen.number(knob)) // 2}) for knob in counts]
    return [each for each in candidates if each != chosen]
