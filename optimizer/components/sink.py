"""Moves the loops that a sum runs over below the loops that pick its element, so that each sum is finished in turn.

It distributes, interchanges and fuses as needed, and keeps the order of each sum.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses, footprint
from optimizer.analysis.legality import facts_of
from optimizer.analysis.scalars import private, tidy
from optimizer.analysis.work import is_small
from optimizer.components import fuse
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.components.distribute import distribute
from optimizer.components.interchange import interchange
from optimizer.ir.expr import Element, Symbol, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Assign, Loop
from optimizer.ir.walk import assigned, has_loop, loops

_MAX_MOVES = 12


def sink(region: Region, loop: Loop) -> Region:
    before, family = region, tuple(f"{each.name}." for each in loops((loop,)))

    def chosen(each: Loop) -> bool:
        return f"{each.name}.".startswith(family)

    for _ in range(_MAX_MOVES):
        pairs = (pair for access in accesses(region.body) if (pair := _misplaced(access)) and chosen(pair[0]))
        if not (pair := next(pairs, None)):
            break
        region = _move(region, *pair)
    if region is before:
        raise inapplicable(loop, "has no sum that runs outside the loops which pick its element")
    region = fuse.everywhere(region, chosen)
    return replace(region, body=tidy(region.body), steps=(*before.steps, f"sink the sums of {loop.name}"))


def _misplaced(access: Access) -> tuple[Loop, Loop] | None:
    """A loop that the sum runs over, and directly in it one that picks its element."""
    if not access.is_sum or not isinstance(access.place, Element):
        return None
    picking, read = symbols(access.subscript), symbols(access.stmt.exprs[0])
    for outer, inner in reversed(list(zip(access.loops, access.loops[1:], strict=False))):
        feeds = outer.index in read or not read.isdisjoint(assigned(s for s in outer.body if isinstance(s, Assign)))
        if outer.index not in picking and inner.index in picking and feeds:
            return outer, inner
    return None


def _move(region: Region, outer: Loop, inner: Loop) -> Region:
    if len(outer.body) == 1:
        return interchange(region, outer)
    *scalars, last = outer.body
    own = private(region.body, outer)
    if last is inner and all(
        isinstance(s, Assign) and isinstance(s.target, Symbol) and s.target in own for s in scalars
    ):
        touched, written = footprint(scalars)
        is_steady = touched.isdisjoint(footprint((inner,))[1]) and len(written) == len(scalars)
        if (
            is_steady
            and assigned(scalars).isdisjoint(symbols(inner.trips))
            and facts_of(region.guards).is_total(inner.trips)
        ):
            return swap(region, outer, (replace(outer, body=(replace(inner, body=(*scalars, *inner.body)),)),), "")
    return distribute(region, outer)


def try_sink(region: Region, loop: Loop) -> Region:
    with suppress(Refusal):
        return sink(region, loop)
    return region


def _pays(_region: Region, loop: Loop) -> bool:
    """For short loops of constant length, whose sums can then stay in registers."""
    return has_loop(loop.body) and is_small(loop)


COMPONENT = Component("sink", sink, wherever(sink, _pays))
