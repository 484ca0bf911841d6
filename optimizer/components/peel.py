"""Takes the `first` and `last` iterations out of a loop, into `i.first` and `i.last`.

Branches, clamps and wrap-arounds that only those iterations need are dropped from the rest, `i.main`. A recipe finds
for itself how many iterations that takes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.facts import Facts, Scope, difference
from optimizer.analysis.legality import around, check_movable, facts_of
from optimizer.analysis.work import is_short
from optimizer.components.base import Chosen, Component, copy, find, swap
from optimizer.components.vectorize_outer import has_windows
from optimizer.ir.expr import Binary, Const, Expr, Poly, nodes, symbols
from optimizer.ir.region import Refusal, Region, is_fixed
from optimizer.ir.simplify import extreme, fold, number
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.walk import has_loop, loops, statements


def peel(region: Region, loop: Loop, *, first: int = 1, last: int = 1) -> Region:
    return _cut(region, loop, loop.start + first, loop.stop - last, f"peel {first} and {last} from {loop.name}")


def everywhere(region: Region, chosen: Chosen, **_for_a_named_loop: int) -> Region:
    """From the loops that would run in lanes."""
    for name in [loop.name for loop in loops(region.body) if chosen(loop) and not loop.sealed and not is_short(loop)]:
        with suppress(Refusal):
            loop = find(region, name)
            is_in_edge = any(each.longest == 1 for each in (*around(region.body, loop)[-2:], loop))
            if not is_in_edge and (not has_loop(loop.body) or has_windows(loop)) and (middle := _middle(region, loop)):
                region = _cut(region, loop, *middle, f"peel the edges from {name}")
    return region


def _cut(region: Region, loop: Loop, low: Poly, high: Poly, step: str) -> Region:
    check_movable(loop)
    start, stop = extreme("max", loop.start, low), extreme("min", loop.stop, high)
    edge = replace(loop, parallel=False, vector=False, longest=1)
    head = copy((replace(edge, stop=extreme("min", start, loop.stop)),), ".first") if start != loop.start else ()
    tail = copy((replace(edge, start=extreme("max", start, stop)),), ".last") if stop != loop.stop else ()
    main = replace(loop, start=start, stop=stop, body=_decided(region, loop, start, stop), name=f"{loop.name}.main")
    return swap(region, loop, (*head, main, *tail), step)


def _middle(region: Region, loop: Loop) -> tuple[Poly, Poly] | None:
    """The widest range in which the body is as plain as it gets, if that is plainer than it is."""
    facts, lows, highs = facts_of(region.guards), [loop.start], [loop.stop]
    for gap in dict.fromkeys(_turning_points(loop)):
        slope, inner = gap.slope(loop.index), Scope.of(loops(loop.body)).ranges
        if slope is None or slope.constant not in (1, -1):
            continue
        low, high = (facts.bound(Poly.of(loop.index) - gap * slope, inner, upper=upper) for upper in (False, True))
        if low is None or high is None or not all(is_fixed(e, region.fixed) and facts.is_total(e) for e in (low, high)):
            continue
        if (end := loop.stop.constant) is None:
            is_near_end = not symbols(low).isdisjoint(symbols(loop.stop) - symbols(loop.start))
        else:
            is_near_end = low.offset * 2 > end
        highs += [low + 1, low] if is_near_end else []
        lows += [] if is_near_end else [high, high + 1]

    def size(low: Poly, high: Poly) -> int:
        body = _decided(region, loop, extreme("max", loop.start, low), extreme("min", loop.stop, high))
        return sum(loop.index in symbols(gap) for gap in _turning_points(replace(loop, body=body)))

    if len(lows) == len(highs) == 1:
        return None
    low = min(dict.fromkeys(lows), key=lambda each: (size(each, loop.stop), each != loop.start, each.offset))
    high = min(dict.fromkeys(highs), key=lambda each: (size(low, each), each != loop.stop, -each.offset))
    return (low, high) if (low, high) != (loop.start, loop.stop) else None


def _turning_points(loop: Loop) -> Iterator[Poly]:
    """Each is zero where a test, a clamp or a remainder changes its course."""
    for node in (node for stmt in statements(loop.body) for expr in stmt.exprs for node in nodes(expr)):
        if isinstance(node, Binary) and loop.index in symbols(node):
            if gap := difference(node):
                yield gap
            elif node.op in ("min", "max"):
                yield Poly.of(node.left) - node.right
            elif node.op == "%" and isinstance(node.left, Poly) and isinstance(node.right, Poly):
                yield node.left - node.right


def _decided(region: Region, loop: Loop, start: Poly, stop: Poly) -> Block:
    scope = Scope.of(around(region.body, loop)).within(loop.index, start, stop - 1)
    facts = facts_of(region.guards)

    def block(old: Block, scope: Scope) -> Iterator[Stmt]:
        for stmt in old:
            stmt = stmt.map(lambda expr: decide(expr, scope))
            if isinstance(stmt, If) and (known := number(stmt.condition)) is not None:
                yield from block(stmt.then if known else stmt.orelse, scope)
            else:
                inner = scope.within(stmt.index, stmt.start, stmt.stop - 1) if isinstance(stmt, Loop) else scope
                yield stmt.map_blocks(lambda each: tuple(block(each, inner)))  # noqa: B023

    def decide(expr: Expr, scope: Scope) -> Expr:
        if loop.index not in symbols(expr):
            return expr
        expr = fold(expr.map(lambda operand: decide(operand, scope)))
        return _settled(expr, facts, scope) if isinstance(expr, Binary) else expr

    return tuple(block(loop.body, scope))


def _settled(expr: Binary, facts: Facts, scope: Scope) -> Expr:
    if difference(expr):
        known = facts.decide(expr, scope)
        return expr if known is None else Const(int(known), expr.type)
    if isinstance(left := expr.left, Poly) and isinstance(right := expr.right, Poly):
        if expr.op in ("min", "max"):
            for small, large in ((left, right), (right, left)):
                if facts.proves(large - small, scope):
                    return Poly((small if expr.op == "min" else large).terms, expr.type)
        for rest in (left, left - right) if expr.op == "%" else ():
            if facts.proves(rest, scope) and facts.proves(right - 1 - rest, scope):
                return Poly(rest.terms, expr.type)
    return expr


COMPONENT = Component("peel", peel, everywhere)
