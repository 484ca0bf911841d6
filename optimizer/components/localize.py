"""Gives each thread of a loop its own copy of the work arrays that every iteration fills before it reads them.

If the program may read such an array afterwards, the last iteration, `i.last`, runs on the array itself.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.coverage import covers, filled
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import around, carried, check_movable, is_parallel
from optimizer.analysis.scalars import private
from optimizer.analysis.subscripts import reach
from optimizer.components.base import Component, copy, find, inapplicable, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import ONE, Element, Poly, Symbol, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import If, Loop
from optimizer.ir.walk import has_loop, loops, replace_places


def localize(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    outer, setup = (*around(region.body, loop), loop), Setup(region)
    if any(each.private_arrays or each.parallel for each in (*outer, *loops(loop.body))):
        raise inapplicable(loop, "shares its nest with a loop that is parallel or has arrays of its own")
    shared = {a.place.buffer: a.place.type for a, _ in carried(region, loop) if isinstance(a.place, Element)}
    for inner in loops(loop.body) if shared else ():
        if setup.can_guard(inner.trips):
            setup.require(inner.trips - 1, Scope.of(outer))
    moved: dict[Symbol, tuple[Symbol, Poly]] = {}
    is_live = False
    for buffer, type_ in shared.items():
        uses = [access for access in accesses(region.body) if access.storage[0] is buffer]
        is_dead = buffer in region.scratch and all(any(each is loop for each in a.loops) for a in uses)
        whole = filled(loop.body, buffer, setup.facts, outer)
        is_overwritten = whole is not None and loop.index not in symbols(whole[0]) | symbols(whole[1])
        edges = reach(loop, buffer, setup.facts)
        is_plain = all(access.storage == (buffer, ()) for access in uses)
        if not is_plain or not (is_overwritten or (is_dead and covers(loop.body, buffer, setup.facts, outer))):
            continue
        if edges and all(map(setup.can_guard, edges)):
            length = setup.count("length", edges[1] - edges[0] + 1)
            moved[buffer] = (setup.buffer(buffer.name, type_, length), edges[0])
            is_live |= not is_dead
    if not moved:
        raise inapplicable(loop, "shares no array among its iterations that each of them fills first")

    def change(place: Symbol | Element) -> Symbol | Element:
        if isinstance(place, Element) and (new := moved.get(place.buffer)):
            return Element(new[0], Poly.of(place.index) - new[1], place.type)
        return place

    own = frozenset(buffer for buffer, _ in moved.values())
    main = replace(loop, stop=loop.stop - int(is_live), body=replace_places(loop.body, change), private_arrays=own)
    last = copy((replace(loop, start=loop.stop - 1),), ".last", private(region.body, loop)) if is_live else ()
    if last and not (setup.can_guard(loop.trips) and setup.require(loop.trips - 1)):
        last = (If(compare(">", loop.stop, loop.start), last, (), loop.origin),)
    names = ", ".join(sorted(buffer.name for buffer in moved))
    return swap(setup.region, loop, (main, *last), f"localize {names} in {loop.name}")


def localize_if_it_frees(region: Region, loop: Loop) -> Region:
    new = localize(region, loop)
    if not is_parallel(new, find(new, loop.name)):
        raise inapplicable(loop, "would not become parallel")
    return new


def _pays(region: Region, loop: Loop) -> bool:
    """For the outermost loop that can be parallel."""
    found = accesses(loop.body) if has_loop(loop.body) and loop.trips != ONE else []
    stores = [loop.index in symbols(a.subscript) for a in found if a.writes and isinstance(a.place, Element)]
    return any(stores) and not all(stores) and not any(is_parallel(region, x) for x in around(region.body, loop))


COMPONENT = Component("localize", localize, wherever(localize_if_it_frees, _pays))
