"""Takes the `first` and `last` iterations out of a loop, into `i.first` and `i.last`.

Branches that only those iterations take are dropped from the rest, `i.main`.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.legality import around, check_movable, facts_of
from optimizer.components.base import Chosen, Component, copy, find, swap
from optimizer.ir.expr import COMPARISONS, Binary, Const, Expr, Poly, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import extreme, fold
from optimizer.ir.stmt import Block, Loop
from optimizer.ir.walk import has_loop, loops, map_exprs


def peel(region: Region, loop: Loop, *, first: int = 1, last: int = 1) -> Region:
    check_movable(loop)
    start, stop = loop.start + first, loop.stop - last
    head = replace(loop, stop=extreme("min", start, loop.stop), parallel=False, vector=False)
    tail = replace(loop, start=extreme("max", start, stop), parallel=False, vector=False)
    main = replace(loop, start=start, stop=stop, body=_decided(region, loop, start, stop), name=f"{loop.name}.main")
    parts = (*copy((head,), ".first"), main, *copy((tail,), ".last"))
    return swap(region, loop, parts, f"peel {first} and {last} from {loop.name}")


def everywhere(region: Region, chosen: Chosen, *, first: int = 1, last: int = 1) -> Region:
    for name in [loop.name for loop in loops(region.body) if chosen(loop) and not has_loop(loop.body)]:
        loop = find(region, name)
        if _decided(region, loop, loop.start + first, loop.stop - last) != _decided(
            region, loop, loop.start, loop.stop
        ):
            with suppress(Refusal):
                region = peel(region, loop, first=first, last=last)
    return region


def _decided(region: Region, loop: Loop, start: Poly, stop: Poly) -> Block:
    scope = Scope.of(around(region.body, loop)).within(loop.index, start, stop - 1)
    facts: Facts = facts_of(region.guards)

    def decide(expr: Expr) -> Expr:
        if isinstance(expr, Poly) or loop.index not in symbols(expr):
            return expr
        if (
            isinstance(expr, Binary)
            and expr.op in COMPARISONS
            and all(isinstance(side, Poly) for side in expr.operands)
        ):
            known = facts.decide(expr, scope)
            return expr if known is None else Const(int(known), expr.type)
        return fold(expr.map(decide))

    return map_exprs(loop.body, decide)


COMPONENT = Component("peel", peel, everywhere)
