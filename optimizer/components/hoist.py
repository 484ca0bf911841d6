"""Keeps in a scalar each array element that a loop uses in every iteration: one load before it, one store after."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile

from optimizer.analysis.accesses import Access, accesses, storage_of
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import around, check_movable, dependences
from optimizer.components.base import Component, holder, inapplicable, is_invariant, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import Element, Symbol, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import Assign, Block, If, Loop
from optimizer.ir.walk import assigned, has_loop, replace_places, stores


def hoist(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    found = accesses(loop.body)
    written = {access.place for access in found if access.writes}
    scalars = {place: Symbol(place.buffer.name, place.type) for place in _steady(region, loop, found)}
    if not scalars:
        raise inapplicable(loop, "uses no element in every iteration that could stay in a scalar")
    body = replace_places(loop.body, lambda place: scalars.get(place, place) if isinstance(place, Element) else place)
    new: Block = (
        *(Assign(scalar, place, loop.origin) for place, scalar in scalars.items()),
        replace(loop, body=body),
        *(Assign(place, scalar, loop.origin) for place, scalar in scalars.items() if place in written),
    )
    setup, outer = Setup(region), around(region.body, loop)
    is_safe = scalars.keys() <= _just_written(region, loop)
    if not (
        is_safe or (outer and setup.can_guard(loop.trips) and setup.require(loop.trips - 1))
    ) and not setup.facts.proves(loop.trips - 1, Scope.of(outer)):
        new = (If(compare(">", loop.stop, loop.start), new, (), loop.origin),)
    return swap(
        setup.region, loop, new, f"hoist {', '.join(sorted({s.name for s in scalars.values()}))} from {loop.name}"
    )


def _steady(region: Region, loop: Loop, found: list[Access]) -> list[Element]:
    """An element qualifies if nothing else in the loop can write it, nor read it while it is written."""
    given = _just_written(region, loop)
    sure = dict.fromkeys(a.place for a in found if (a.sure and not a.loops) or a.place in given)
    steady = []
    for place in sure:
        if isinstance(place, Element) and is_invariant(place.index, loop):
            same = [access for access in found if access.storage == (place.buffer, place.path)]
            is_alone = not any(access.writes for access in same) or _is_apart(region, loop, place)
            is_plain = not any(operand in sure for operand in place.index.operands if isinstance(operand, Element))
            steady += [place] if is_alone and is_plain else []
    return steady


def _is_apart(region: Region, loop: Loop, place: Element) -> bool:
    """From all else that the loop touches in its array."""
    found = [access for access in accesses((loop,)) if access.storage == storage_of(place)]
    own, tests = next(a for a in found if a.place == place), dependences(region, loop, accesses((loop,)))
    anywhere = replace(own, loops=(), bounds=())
    return not any(tests.may_meet(anywhere, other, "") for other in found if other.place != place)


def _just_written(region: Region, loop: Loop) -> set[Element]:
    """By the statements right before and after it, so that storing them once more does no harm."""
    block, at = holder(region.body, loop)
    sides = (reversed(block[:at]), block[at + 1 :])
    plain = [stmt for side in sides for stmt in takewhile(lambda stmt: isinstance(stmt, Assign), side)]
    return {place for place in stores(plain) if not loads(place.index) and assigned(plain).isdisjoint(symbols(place))}


def _pays(region: Region, loop: Loop) -> bool:
    """A compiler hoists a load by itself. An element that is written keeps the loop from using lanes,
    but a row of a sparse matrix uses none."""
    found = [] if has_loop(loop.body) or any(symbols(x.index) for x in loads(loop.trips)) else accesses(loop.body)
    written = [a for a in found if a.writes and isinstance(a.place, Element) and loop.index not in symbols(a.place)]
    given = _just_written(region, loop) if written else set()
    return any(a.place in _steady(region, loop, found) for a in written if a.sure or a.place in given)


COMPONENT = Component("hoist", hoist, wherever(hoist, _pays))
