"""Replaces by a scalar each temporary array that a loop writes element by element.

A later loop that reads the array computes the element again, if what it was made from has not changed.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses, footprint
from optimizer.analysis.legality import around, check_movable, check_order, conflicts, facts_of
from optimizer.analysis.scalars import needs
from optimizer.analysis.work import is_heavy
from optimizer.components.base import Component, copy, find, holder, inapplicable, wherever
from optimizer.ir.expr import Element, Poly, Symbol, loads
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt, While
from optimizer.ir.walk import (
    assigned,
    has_loop,
    holds,
    loops,
    ordered,
    put,
    reads,
    replace_places,
    replace_statement,
    statements,
    stores,
)

_MAX_NEW_ARRAYS = 2
"""That a loop may have to read in place of the temporary, whose write and read cost as much as three."""


def contract(region: Region, loop: Loop) -> Region:
    before, obstacle = region, inapplicable(loop, "writes no array that is dead after the region")
    for buffer in ordered({store.buffer for store in stores(loop.body)} & region.scratch):
        try:
            region = _contract(region, buffer)
        except Refusal as refusal:
            obstacle = refusal
    if region is before:
        raise obstacle
    return region


def _contract(region: Region, buffer: Symbol) -> Region:
    users: dict[str, Poly] = {}
    for access in accesses(region.body):
        if isinstance(access.place, Element) and access.place.buffer is buffer:
            offsets = {x.name: access.subscript - x.index for x in access.loops}
            name = next((name for name, offset in offsets.items() if offset.constant is not None), None)
            if name is None or access.place.path or users.setdefault(name, offsets[name]) != offsets[name]:
                raise Refusal("dependence", access.stmt.origin, f"`{buffer.name}` is not used element by element")
            type_ = access.place.type
    producer: tuple[str, Symbol] | None = None
    for name, offset in users.items():
        loop, scalar = find(region, name), Symbol(buffer.name, type_)
        check_movable(loop)
        if any(outer.name in users for outer in around(region.body, loop)):
            raise inapplicable(loop, f"and a loop around it both walk `{buffer.name}`")
        body = replace_places(loop.body, lambda p: scalar if isinstance(p, Element) and p.base is buffer else p)  # noqa: B023
        writes = scalar in assigned(body)
        if scalar in needs(body) or (writes and not _always_assigns(body, scalar) and name != list(users)[-1]):
            if producer is None:
                raise inapplicable(loop, f"reads values of `{buffer.name}` from before the region")
            source = find(region, producer[0])
            body = (*_recomputed(region, source, producer[1], loop, scalar, offset - users[source.name]), *body)
            if any(store.buffer is buffer for stmt in _between(region, source, loop) for store in stores((stmt,))):
                raise inapplicable(loop, f"reads values of `{buffer.name}` from an earlier iteration")
        region = replace(region, body=replace_statement(region.body, loop, (replace(loop, body=body),)))
        producer = (name, scalar) if writes else producer
    return replace(region, steps=(*region.steps, f"contract {buffer.name}"))


def _always_assigns(block: Block, scalar: Symbol) -> bool:
    return scalar not in needs((*block, Assign(scalar, scalar, block[0].origin)))


def _recomputed(region: Region, source: Loop, made: Symbol, user: Loop, scalar: Symbol, shift: Poly) -> Block:
    """The statements of `source` that give `made`, for the iteration that wrote the element that `user` reads."""
    facts = facts_of(region.guards)
    if not (facts.proves(user.start + shift - source.start) and facts.proves(source.stop - user.stop - shift)):
        raise inapplicable(user, f"reads more than `{source.name}` writes")
    recipe = _slice(source.body, {made})
    own = assigned(recipe)
    between = _between(region, source, user)
    inputs = footprint(recipe)[0] - {(symbol, None) for symbol in own}
    if has_loop(recipe) or not own.isdisjoint(needs(recipe)) or not inputs.isdisjoint(footprint((source, *between))[1]):
        raise inapplicable(user, f"cannot compute again what `{source.name}` wrote")
    new_arrays = {storage for storage in inputs - footprint(user.body)[0] if storage[1] is not None}
    is_rare = any(isinstance(s, If) and s.rare and user in statements(s.then) for s in statements(region.body))
    is_sparse = any(loads(each.trips) for each in loops(user.body))
    if not is_rare and (len(new_arrays) > _MAX_NEW_ARRAYS or is_heavy(recipe) or is_sparse):
        raise inapplicable(user, "would spend more on computing the elements again than it saves")
    recipe = copy((*recipe, Assign(scalar, made, source.origin)), "", own)
    recipe = put(recipe, {source.index: Poly.of(user.index) + shift})
    writes = [access for access in accesses((user,)) if access.writes]
    again = [access for access in accesses((replace(user, body=recipe),)) if access.loops and not access.writes]
    check_order(region, user, conflicts(writes, again), "<", "so the element cannot be computed again")
    return recipe


def _slice(block: Block, wanted: set[Symbol]) -> Block:
    kept: list[Stmt] = []
    for stmt in reversed(block):
        if wanted.isdisjoint(assigned((stmt,))):
            continue
        if not isinstance(stmt, Assign | Reduce):
            stmt = stmt.map_blocks(lambda inner: _slice(inner, wanted))
        wanted.update(reads(stmt))
        kept.append(stmt)
    return tuple(reversed(kept))


def _between(region: Region, source: Loop, user: Loop) -> Block:
    """What may run after `source` and before `user`, which it must always precede."""

    def leading(block: Block) -> Block:
        for at, stmt in enumerate(block):
            if stmt is user:
                return block[:at]
            if holds(stmt, user):
                if isinstance(stmt, Loop | While):
                    return block[: at + 1]
                side = next(side for side in stmt.blocks if any(inner is user for inner in statements(side)))
                return block[:at] + leading(side)
        raise inapplicable(user, f"may run without `{source.name}` before it")

    block, at = holder(region.body, source)
    return leading(block[at + 1 :])


COMPONENT = Component("contract", contract, wherever(contract, lambda region, _loop: bool(region.scratch)))
