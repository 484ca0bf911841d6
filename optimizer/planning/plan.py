"""Schedule a region, and decide whether the result is worth having."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around, check_independent, open_sums
from optimizer.analysis.work import is_heavy, is_short
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Loop, Origin
from optimizer.ir.walk import has_loop, loops, rewrite, statements
from optimizer.normalize.form import prune
from optimizer.normalize.handles import is_repaid
from optimizer.planning.copies import has_lists, repaid, without_memos
from optimizer.planning.cost import estimate
from optimizer.planning.patterns import follow_recipes, match, nests, restructure, shipped
from optimizer.planning.schedule import Step, run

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
    original: Region | None = None
    """What the estimate was measured against. None for a user's schedule."""


def plan(region: Region, steps: Sequence[Step] | None, *, threads_suffice: bool = True) -> Plan:
    """A user's schedule is followed whatever the estimate says. So is a tiling, which guards its own sizes, and
    a region whose annotations have said when it pays.
    """
    names = tuple(loop.name for loop in loops(region.body))
    if not names:
        raise NoGain("no-loop", None, "it has no loop whose iterations can be counted")
    region = without_memos(region)
    if steps is not None:
        return Plan(prune(run(region, steps)), _patterns(region), names, needs_threads=False)
    shaped = restructure(region := repaid(region))
    for access in accesses(shaped.body):
        origin, long = access.stmt.origin, [loop for loop in access.loops if not is_short(loop)]
        is_own = sum(loop.origin.routine == origin.routine for loop in long) > 2
        if origin.routine and origin.threaded and is_own and not any(loop.sealed for loop in long):
            raise Refusal("no-gain", origin, f"`{origin.routine}` is faster in its library")
    best = follow_recipes(shaped)
    if any(loop.sealed for loop in loops(best.body)) or is_repaid(region) or has_lists(best):
        return Plan(prune(best), _patterns(region), names, needs_threads=False)
    if call := _lone_call(region):
        raise NoGain("no-gain", call, f"there is nothing to fuse `{call.routine}` with, and its library is as fast")
    if not (best.steps or any(stmt.origin.routine for stmt in statements(best.body))):
        raise _why_not(shaped)
    serial, threaded = _gain(region, best, 1), _gain(region, best, _THREADS)
    if serial >= MIN_GAIN and threaded >= 1:
        return Plan(prune(best), _patterns(shaped), names, needs_threads=False, original=region)
    if threaded >= MIN_GAIN and threads_suffice and _is_busy(best):
        return Plan(prune(best), _patterns(shaped), names, needs_threads=True, original=region)
    if own := [pattern for pattern in map(match, nests(shaped.body)) if pattern not in shipped()]:
        raise NoGain("no-gain", None, f"with the recipe of the pattern `{own[0].name}` it would not get faster")
    raise _why_not(shaped)


def plan_always(region: Region) -> Plan:
    """The recipes, without asking the cost model."""
    shaped, names = restructure(region), tuple(loop.name for loop in loops(region.body))
    if not names:
        raise NoGain("no-loop", None, "it has no loop whose iterations can be counted")
    return Plan(prune(follow_recipes(shaped)), _patterns(shaped), names, needs_threads=False)


def without_threads(planned: Plan) -> Plan:
    """For a region that takes turns with a library's own threads, which spin while OpenMP's run, and the reverse."""
    region, original = planned.region, planned.original
    if original is None or not any(loop.parallel for loop in loops(region.body)):
        return planned
    body = rewrite(region.body, lambda stmt: (replace(stmt, parallel=False) if isinstance(stmt, Loop) else stmt,))
    region = replace(region, body=body, steps=tuple(s for s in region.steps if not s.startswith("parallelize")))
    if planned.needs_threads or _gain(original, region, _THREADS) < 1:
        raise NoGain("library-threads", None, "its threads would compete with those of library calls in the same loop")
    return replace(planned, region=region)


def _gain(original: Region, new: Region, threads: int) -> float:
    return estimate(original, threads=threads, is_original=True) / estimate(new, threads=threads, is_original=False)


def _lone_call(region: Region) -> Origin | None:
    """The region's only work, if that is one pass of a tuned and threaded routine over a matrix of some size."""
    call, *others = {loop.origin for loop in loops(region.body)}
    if others or not (call.routine and call.threaded) or any(map(is_short, loops(region.body))):
        return None
    return call if _passes(region.body) == 1 else None


def _passes(block: Block) -> int:
    """The most nests of loops that one way through it runs."""
    return sum(
        has_loop(stmt.body) if isinstance(stmt, Loop) else max(map(_passes, stmt.blocks), default=0) for stmt in block
    )


def _is_busy(region: Region) -> bool:
    """One light pass over an array is bound by memory, and is seldom where a program spends its time."""
    parallel = (loop for loop in loops(region.body) if loop.parallel)
    return any(has_loop(loop.body) or is_heavy(loop.body) or around(region.body, loop) for loop in parallel)


def _patterns(region: Region) -> tuple[str, ...]:
    return tuple(dict.fromkeys(match(nest).name for nest in nests(region.body)))


def _why_not(region: Region) -> Refusal:
    for nest in nests(region.body):
        try:
            check_independent(region, nest, open_sums(nest))
        except Refusal as refusal:
            return NoGain(refusal.code, refusal.origin, refusal.cause)
    return NoGain("no-gain", None, "there is nothing to fuse it with, and alone it would not get faster")
