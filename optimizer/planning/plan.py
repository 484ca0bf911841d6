"""Schedule a region, and decide whether the result is worth having."""

from __future__ import annotations

from dataclasses import dataclass

from optimizer.analysis.legality import check_independent, open_sums
from optimizer.ir.region import Refusal, Region
from optimizer.ir.walk import has_loop, loops
from optimizer.normalize.form import prune
from optimizer.planning.cost import estimate
from optimizer.planning.patterns import follow_recipes, match, nests, restructure
from optimizer.planning.schedule import Schedule, run

MIN_GAIN = 1.15
_THREADS = 2


class NoGain(Refusal):
    """The region could be rewritten, but would not get faster."""


@dataclass(frozen=True)
class Plan:
    region: Region
    patterns: tuple[str, ...]
    loops: tuple[str, ...]
    """Before the first step."""
    needs_threads: bool
    """Whether threads are its only gain, so that it should run only with OpenMP and enough work."""


def plan(region: Region, schedule: Schedule | None, *, threads_suffice: bool = True) -> Plan:
    """A user's schedule is followed whatever the estimate says."""
    names = tuple(loop.name for loop in loops(region.body))
    if not names:
        raise NoGain("no-loop", None, "it has no loop whose iterations can be counted")
    if schedule:
        return Plan(prune(run(region, schedule.steps)), _patterns(region), names, needs_threads=False)
    for nest in nests(region.body):
        if nest.origin.routine and any(has_loop(inner.body) for inner in loops(nest.body)):
            raise Refusal("no-gain", nest.origin, f"`{nest.origin.routine}` is faster in its library")
    shaped = restructure(region)
    best = follow_recipes(shaped)
    serial, threaded = (
        estimate(region, threads=count, is_original=True) / estimate(best, threads=count, is_original=False)
        for count in (1, _THREADS)
    )
    if serial >= MIN_GAIN and threaded >= 1:
        return Plan(prune(best), _patterns(shaped), names, needs_threads=False)
    if threaded >= MIN_GAIN and threads_suffice:
        return Plan(prune(best), _patterns(shaped), names, needs_threads=True)
    raise _why_not(shaped)


def _patterns(region: Region) -> tuple[str, ...]:
    return tuple(dict.fromkeys(match(nest).name for nest in nests(region.body)))


def _why_not(region: Region) -> Refusal:
    for nest in nests(region.body):
        try:
            check_independent(region, nest, open_sums(nest))
        except Refusal as refusal:
            return NoGain(refusal.code, refusal.origin, refusal.cause)
    return NoGain("no-gain", None, "there is nothing to fuse it with, and alone it would not get faster")
