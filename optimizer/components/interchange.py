"""Swaps a loop with the loop that is its whole body. In a recipe it first distributes a loop that has more."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import carried, check_movable, check_order, facts_of
from optimizer.analysis.work import is_short, is_small
from optimizer.components.base import Chosen, Component, find, inapplicable, swap
from optimizer.components.distribute import distribute
from optimizer.ir.expr import Element, Symbol, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops, recount


def interchange(region: Region, loop: Loop) -> Region:
    inner = loop.body[0]
    if len(loop.body) > 1 or not isinstance(inner, Loop):
        raise inapplicable(loop, "has more in its body than one loop")
    if loop.index in symbols(inner.start) | symbols(inner.stop) or not facts_of(region.guards).is_total(inner.trips):
        raise inapplicable(inner, f"has bounds that cannot be evaluated outside `{loop.name}`")
    check_movable(loop)
    check_movable(inner)
    pairs = (pair for pair in carried(region, loop) if not all(access.is_open for access in pair))
    check_order(region, loop, pairs, "<>", f"so `{loop.name}` and `{inner.name}` cannot be swapped")
    body = recount(inner.body, lambda count: count if count > 1 else 0)
    new = replace(inner, body=(replace(loop, body=body),))
    return swap(region, loop, (new,), f"interchange {loop.name} and {inner.name}")


def everywhere(region: Region, chosen: Chosen) -> Region:
    """Wherever fewer of the innermost loop's accesses would then jump through memory."""
    for name in [loop.name for loop in loops(region.body) if chosen(loop)]:
        with suppress(Refusal):
            loop = find(region, name)
            inner = [stmt for stmt in loop.body if isinstance(stmt, Loop) and not has_loop(stmt.body)]
            inner = [each for each in inner if not (is_short(each) and is_small(loop))]
            better = [each.name for each in inner if _jumps(each, loop.index) < _jumps(each, each.index)]
            trial = distribute(region, loop) if better and len(loop.body) > 1 else region
            for wanted in better:
                trial = interchange(trial, next(x for x in loops(trial.body) if find(trial, wanted) in x.body))
            region = trial
    return region


def _jumps(loop: Loop, index: Symbol) -> int:
    places = {access.place: access.subscript for access in accesses(loop.body) if isinstance(access.place, Element)}
    slopes = (subscript.slope(index) for subscript in places.values())
    return sum(slope is None or slope.constant is None or abs(slope.constant) > 4 for slope in slopes)


COMPONENT = Component("interchange", interchange, everywhere)
