"""Shares a loop's iterations among threads, whenever it has enough work and no team is running."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import around, check_independent, facts_of
from optimizer.analysis.work import MIN_PARALLEL_WORK, is_small
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.ir.expr import loads
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Pointer
from optimizer.ir.walk import has_loop, loops, stores


def parallelize(region: Region, loop: Loop) -> Region:
    if any(other.parallel for other in (*around(region.body, loop), *loops((loop,)))):
        raise inapplicable(loop, "is parallel already, or shares its nest with a parallel loop")
    if any(other.vector for other in around(region.body, loop)):
        raise inapplicable(loop, "runs within a vector loop")
    check_independent(region, loop)
    return swap(region, loop, (replace(loop, parallel=True),), f"parallelize {loop.name}")


def _pays(region: Region, loop: Loop) -> bool:
    """Not for a few iterations, for a short row, or where the copies of an array are as large as the work.

    Those of a scatter are measured at run time.
    """
    outer = around(region.body, loop)
    if loop.longest:
        return False
    if any(each.name.endswith((".rest", ".first", ".last")) for each in (*outer, loop)):
        return False
    if has_loop(loop.body):
        return (loop.trips.constant or 2) > 1 and not is_small(loop)
    has_copies = any(isinstance(symbol.type, Pointer) for symbol in loop.private_sums)
    has_copies &= not any(loads(store.index) for store in stores(loop.body))
    is_few = (loop.trips.constant or MIN_PARALLEL_WORK) < MIN_PARALLEL_WORK // 16
    return not has_copies and not is_few and facts_of(region.guards).is_total(loop.trips)


COMPONENT = Component("parallelize", parallelize, wherever(parallelize, _pays))
