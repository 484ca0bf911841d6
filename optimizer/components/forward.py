"""Hands what an iteration stores to the next in a scalar, so that a recurrence does not wait for memory."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.legality import check_movable, dependences
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.ir.expr import Element, Poly, Symbol, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare, substitute
from optimizer.ir.stmt import Assign, If, Loop, Stmt
from optimizer.ir.walk import assigned, has_loop, replace_places


def forward(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    found = [] if has_loop(loop.body) else [access for access in accesses((loop,)) if access.loops]
    read = {access.place for access in found if access.sure and not access.writes}
    earlier = {loop.index: Poly.of(loop.index) - 1}
    handed: dict[int, Element] = {}
    for store in found:
        if isinstance(store.place, Element) and store.writes and store.sure and isinstance(store.stmt, Assign):
            place = store.place.map(lambda operand: substitute(operand, earlier))
            is_plain = not loads(place.index) and symbols(place).isdisjoint(assigned(loop.body))
            if place != store.place and place in read and is_plain and _is_only_writer(region, loop, store, found):
                handed[id(store.stmt)] = place
    if not handed:
        raise inapplicable(loop, "reads no element that only its previous iteration can have written")

    last = {place: Symbol(f"{place.buffer.name}_last", place.type) for place in handed.values()}
    body, moves = list[Stmt](), list[Stmt]()
    for old in loop.body:
        (stmt,) = replace_places((old,), lambda place: last.get(place, place) if isinstance(place, Element) else place)
        if id(old) in handed and isinstance(stmt, Assign):
            place = handed[id(old)]
            value = Symbol(f"{place.buffer.name}_new", place.type)
            body.append(replace(stmt, target=value))
            moves.append(Assign(last[place], value, stmt.origin))
            stmt = replace(stmt, value=value)
        body.append(stmt)
    first = (Assign(scalar, substitute(place, {loop.index: loop.start}), loop.origin) for place, scalar in last.items())
    new = If(compare(">", loop.stop, loop.start), (*first, replace(loop, body=(*body, *moves))), (), loop.origin)
    return swap(region, loop, (new,), f"forward in {loop.name}")


def _is_only_writer(region: Region, loop: Loop, store: Access, found: list[Access]) -> bool:
    """Of its elements, and of the one before its first. It must stand directly in the loop."""
    longer = replace(loop, start=loop.start - 1)
    widened, tests = replace(store, loops=(longer,), bounds=(longer,)), dependences(region, loop, found)
    others = (access for access in found if access.writes and access is not store)
    slope = store.subscript.slope(loop.index)
    is_direct = any(stmt is store.stmt for stmt in loop.body) and slope is not None and bool(slope.constant)
    return is_direct and not any(tests.may_meet(widened, other, "") for other in others)


COMPONENT = Component("forward", forward, wherever(forward, lambda _region, loop: loop.jammed and not loop.vector))
