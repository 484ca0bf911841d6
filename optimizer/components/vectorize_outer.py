"""Vectorizes a loop around others, with its sums privatized. Each lane keeps the order of its inner loops.

In a recipe it takes the loops whose own inner loops make poor vectors: short sums, sums over a sliding window or
down a column, sums whose order is fixed, and recurrences.
"""

from __future__ import annotations

from contextlib import suppress

from optimizer.analysis.accesses import accesses
from optimizer.analysis.lanes import PER_PIECE, fit
from optimizer.analysis.legality import around, facts_of, is_parallel
from optimizer.analysis.work import is_short, operations_in
from optimizer.components.base import Chosen, Component, find, inapplicable
from optimizer.components.privatize import privatize
from optimizer.components.vectorize import vectorize
from optimizer.ir.expr import ONE, Element, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops


def vectorize_outer(region: Region, loop: Loop) -> Region:
    if not has_loop(loop.body):
        raise inapplicable(loop, "has no inner loop")
    with suppress(Refusal):
        region = privatize(region, loop)
    return vectorize(region, find(region, loop.name))


def everywhere(region: Region, chosen: Chosen) -> Region:
    """Inner loops first."""
    for loop in reversed(loops(region.body)):
        with suppress(Refusal):
            if chosen(loop) and not loop.sealed and has_loop(loop.body) and _pays(region, find(region, loop.name)):
                region = vectorize_outer(region, find(region, loop.name))
    return region


def _pays(region: Region, loop: Loop) -> bool:
    innermost = [each for each in loops(loop.body) if not has_loop(each.body)]
    if (loop.longest or loop.trips.constant or 4) < 4 or not facts_of(region.guards).is_total(loop.trips):
        return False
    if any(each.vector for each in (*loops(loop.body), *around(region.body, loop))):
        return False
    found = [a for a in accesses((loop,)) if isinstance(a.place, Element) and loop.index in symbols(a.subscript)]
    jumping = [access for access in found if access.subscript.slope(loop.index) != ONE]
    if all(map(is_short, loops(loop.body))):
        is_cheap = all(not a.writes and _is_reused(region, loop, symbols(a.subscript)) for a in jumping)
        return bool(found) and is_cheap and all(_sums(each) for each in innermost)
    pieces = {(access.place, access.writes) for access in jumping if len(access.loops) > 1}
    if len(pieces) * PER_PIECE > sum(operations_in(each.body) for each in innermost) or not fit(loop).fits:
        return False
    crosses = not pieces and all(_crosses(each, loop) for each in innermost)
    return crosses or all(_slides(each, loop) or not is_parallel(region, each) for each in innermost)


def has_windows(loop: Loop) -> bool:
    return all(_slides(each, loop) for each in loops(loop.body) if not has_loop(each.body))


def _crosses(inner: Loop, loop: Loop) -> bool:
    """Whether it goes down the columns of an array."""
    moving = (access.subscript for access in accesses(inner.body) if {inner.index, loop.index} <= symbols(access.place))
    return any(subscript.slope(inner.index) not in (ONE, -ONE) for subscript in moving)


def _is_reused(region: Region, loop: Loop, moves: frozenset[object]) -> bool:
    """Whether a compiler can gather it once, outside the loop around."""
    outer = around(region.body, loop)
    return is_short(loop) and bool(outer) and outer[-1].index not in moves


def _sums(inner: Loop) -> bool:
    return all(inner.index not in symbols(access.place) for access in accesses(inner.body) if access.writes)


def _slides(inner: Loop, loop: Loop) -> bool:
    slopes = ((a.subscript.slope(loop.index), a.subscript.slope(inner.index)) for a in accesses(inner.body))
    return _sums(inner) and any(outer == ONE and own in (ONE, -ONE) for outer, own in slopes)


COMPONENT = Component("vectorize-outer", vectorize_outer, everywhere)
