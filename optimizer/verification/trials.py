"""Run the two versions of a function on one input."""

from __future__ import annotations

import mmap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from optimizer.verification.agreement import Mismatch, Sensitive, compare
from optimizer.verification.driver import Driver, Mode, Reply, Request
from optimizer.verification.inputs import FIXED, HIGH, LOW, SHIFT, TARGET, Input, Inputs

_NOISY_THREADS = (1, 0, 0, 0, 7, 0, 0, 0)
"""One for each run with noise; 0 is the input's own number."""
_SLOWDOWN, _GRACE = 30, 5.0
"""Rewritten code hangs if it takes so many times the original's processor time, and so many seconds more."""


@dataclass(frozen=True)
class Trial:
    input: Input
    request: Request
    expected: Reply
    actual: Reply | None = None
    discarded: str = ""
    """Why the input says nothing."""
    mismatch: str = ""

    @property
    def taken(self) -> frozenset[int]:
        return self.actual.taken if self.actual else frozenset()


class Trials:
    def __init__(self, inputs: Inputs, drivers: Sequence[Driver], tolerance: float | None) -> None:
        self.inputs = inputs
        self.before, self.after = drivers
        self.spent = 0.0
        """Seconds of processor time, roughly."""
        self._tolerance = tolerance
        places = inputs.table.places
        self._stretches = [at for at, place in enumerate(places) if place.kind == "pointer" and place.parts]
        self._sizes = np.array([places[at + 1].size for at in self._stretches], np.int64)
        self._are_records = np.array([places[at + 1].kind == "record" for at in self._stretches], bool)

    def survey(self, chosen: Input, seconds: float) -> Reply:
        return self._ask(self.before, "survey", self._request(chosen, seconds))

    def run(self, chosen: Input, seconds: float, off: Collection[int], *, is_exact: bool = False) -> Trial:
        """Arrays end at a page's end, or if `is_exact` at the last element that the original touches."""
        request = self._request(chosen, seconds)
        if not request.settings[self._stretches, FIXED].all():
            if (surveyed := self._ask(self.before, "survey", request)).failure:
                return Trial(chosen, request, surveyed, discarded=f"the original {surveyed.failure}")
            request = replace(self._measured(request, surveyed, is_exact=is_exact), seconds=2 * seconds)
        expected = self._ask(self.before, "call", request)
        if expected.failure:
            return Trial(chosen, request, expected, discarded=f"the original {expected.failure}")
        return self.repeat(Trial(chosen, request, expected), off)

    def repeat(self, trial: Trial, off: Collection[int]) -> Trial:
        """The rewritten half of it."""
        expected = trial.expected
        request = replace(trial.request, off=off, seconds=_SLOWDOWN * expected.seconds + _GRACE)
        actual = self._ask(self.after, "call", request)
        trial = Trial(trial.input, request, expected, actual)

        @cache
        def noisy(side: int) -> list[Reply]:
            driver = self.after if side else self.before
            return [
                self._ask(driver, "call", replace(request, noise=noise, threads=threads or request.threads))
                for noise, threads in enumerate(_NOISY_THREADS, 1)
            ]

        if actual.ending == "absent" or (actual.ending == "outside" and self.inputs.reads_whole_graph):
            return replace(trial, discarded=f"the rewritten code {actual.failure}")
        found: Mismatch | Sensitive | None
        if actual.failure:  # Another rounding may lead to other subscripts, or to more iterations.
            is_firm = not any(run.failure for run in noisy(0))
            found = (
                Mismatch(f"the original returns, but the rewritten code {actual.failure}") if is_firm else Sensitive()
            )
        else:
            found = compare(request, expected, actual, self._tolerance, noisy)
        if isinstance(found, Mismatch):
            return replace(trial, mismatch=found.what)
        if found:
            return replace(trial, discarded="rounding or the number of threads changes the original's own results")
        return replace(trial, discarded="the original's results are mostly NaN or infinite" * expected.is_undefined)

    def _request(self, chosen: Input, seconds: float) -> Request:
        return Request(self.inputs.table, self.inputs.settings(chosen), chosen.seed, chosen.threads, seconds)

    def _ask(self, driver: Driver, mode: Mode, request: Request) -> Reply:
        reply = driver.ask(mode, request)
        self.spent += 0.003 + (request.seconds if reply.ending == "too_slow" else reply.seconds) + reply.bytes * 5e-9
        return reply

    def _measured(self, request: Request, surveyed: Reply, *, is_exact: bool) -> Request:
        """A survey tells the last page that was touched. With the arrays moved along their pages, it tells more."""
        at, sizes, page = self._stretches, self._sizes, mmap.PAGESIZE
        low, high = surveyed.low[at], surveyed.high[at]
        is_touched = low < high
        # The first element that is touched is not before `low`, and the last ends after `floor` and not after `high`.
        floor = high - page
        starts_early = is_touched & (low < 0)
        probing = request.settings.copy()
        while is_exact and (is_open := is_touched & (-(-high // sizes) > floor // sizes + 1)).any():
            cuts = np.where(is_open, np.maximum((floor + high) // 2 // sizes, floor // sizes + 1) * sizes, 0)
            probing[at, SHIFT] = np.where(probing[at, FIXED], 0, -cuts % page)
            probe = self._ask(self.before, "survey", replace(request, settings=probing))
            if probe.failure or (is_open & ((probe.high[at] <= floor) | (probe.high[at] - page >= high))).any():
                break  # What it touches depends on the addresses.
            floor = np.where(is_open, np.maximum(floor, probe.high[at] - page), floor)
            high = np.where(is_open, np.minimum(high, probe.high[at]), high)
            low = np.maximum(low, probe.low[at])
        if starts_early.any() and request.settings[at, SHIFT].any():
            probing[at, SHIFT] = 0
            probe = self._ask(self.before, "survey", replace(request, settings=probing))
            low = low if probe.failure else np.maximum(low, probe.low[at])
        settings = request.settings.copy()
        is_fixed = settings[at, FIXED] > 0
        is_one = self._are_records & (settings[at, TARGET] == at)  # A guard may read a struct that it is given.
        settings[at, LOW] = np.minimum(low * is_touched, 0) // sizes * sizes
        stops = np.maximum(-(-high * is_touched // sizes), is_one) * sizes
        settings[at, HIGH] = np.where(is_fixed, settings[at, HIGH], stops)
        return replace(request, settings=settings)
