"""Moves what a loop does to scalars from one iteration to the next into a second loop, `i.later`.

The first loop leaves the values that this needs in arrays. It can then use threads, although a sum must keep its order,
is rounded to another type at each step, or is a maximum.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import carried, check_independent, check_movable, open_sums
from optimizer.analysis.selections import selected
from optimizer.components.base import Component, copy, inapplicable, is_invariant, repetitions, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import ONE, Binary, Cast, Const, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare, extreme, truth
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import CHAR, INT, Int, Pointer, Real
from optimizer.ir.walk import loops, mentions


def defer(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    if not (scalars := _carried(region, loop)) or loop.parallel or loop.vector or loop.private_sums:
        raise inapplicable(loop, "hands no scalar from one iteration to the next, or is marked already")
    splitter = _Splitter(region, loop, scalars)
    now, later = splitter.split(loop.body)
    first = replace(loop, body=now)
    region = swap(
        splitter.setup.region, loop, (first, *copy((replace(loop, body=later),), ".later")), f"defer {loop.name}"
    )
    check_independent(region, first, open_sums(first))
    return region


def _carried(region: Region, loop: Loop) -> set[Symbol]:
    found = {first.storage[0] for first, _ in carried(region, loop)}
    return {each for each in found - open_sums(loop) if not isinstance(each.type, Pointer)}


class _Splitter:
    def __init__(self, region: Region, loop: Loop, scalars: set[Symbol]) -> None:
        self.setup, self._loop, self._scalars = Setup(region), loop, scalars
        if not self.setup.can_guard(loop.trips):
            raise inapplicable(loop, "has a length that is not known before the region runs")

    def split(self, block: Block) -> tuple[Block, Block]:
        now: list[Stmt] = []
        later: list[Stmt] = []
        for stmt in block:
            saved: dict[Expr, Element] = {}
            if self._scalars.isdisjoint(mentions((stmt,))):
                now.append(stmt)
            elif isinstance(stmt, If) and self._scalars.isdisjoint(symbols(stmt.condition)):
                flag = self._cell(Cast(truth(stmt.condition), CHAR), saved)
                test = compare("!=", Cast(flag, INT), Const(0, INT))
                (then, then_later), (orelse, orelse_later) = map(self.split, stmt.blocks)
                now += [Assign(flag, next(iter(saved)), stmt.origin), replace(stmt, then=then, orelse=orelse)]
                later.append(If(test, then_later, orelse_later, stmt.origin))
            else:
                later.append(self._moved(stmt, saved, is_sure=True))
                now += [Assign(cell, value, stmt.origin) for value, cell in saved.items()]
        return tuple(now), tuple(later)

    def _cell(self, value: Expr, saved: dict[Expr, Element]) -> Element:
        loop = self._loop
        if value not in saved:
            buffer = self.setup.buffer("later", value.type, extreme("max", loop.trips, ONE), shared=True)
            saved[value] = Element(buffer, Poly.of(loop.index) - loop.start, value.type)
        return saved[value]

    def _moved(self, stmt: Stmt, saved: dict[Expr, Element], *, is_sure: bool) -> Stmt:
        if not (isinstance(stmt, If) or (isinstance(stmt, Assign | Reduce) and stmt.target in self._scalars)):
            raise inapplicable(self._loop, f"needs on line {stmt.origin.line} what an earlier iteration has left")
        stmt = stmt.map(lambda expr: self._value(expr, saved, is_sure=is_sure))
        return stmt.map_blocks(lambda side: tuple(self._moved(each, saved, is_sure=False) for each in side))

    def _value(self, expr: Expr, saved: dict[Expr, Element], *, is_sure: bool) -> Expr:
        """Only what the statement is sure to evaluate may be evaluated ahead of it."""
        is_free = self._scalars.isdisjoint(symbols(expr))
        if expr in self._scalars or expr is self._loop.index or (is_free and is_invariant(expr, self._loop)):
            return expr
        if is_free and isinstance(expr.type, Int | Real) and (is_sure or expr in saved or isinstance(expr, Symbol)):
            return self._cell(expr, saved)
        if isinstance(expr, Element | Symbol):
            raise inapplicable(self._loop, "reads memory as an earlier iteration decides")
        is_lazy = isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))
        first = expr.operands[0] if expr.operands else None
        return expr.map(lambda each: self._value(each, saved, is_sure=is_sure and (each is first or not is_lazy)))


def _pays(region: Region, loop: Loop) -> bool:
    """For the rows of a sparse matrix. Threads can find a maximum as it is, but no packed copy takes such a loop."""
    if not any(symbols(load.index) for each in loops(loop.body) for load in loads(each.trips)):
        return False
    return bool(repetitions(region, loop)) or not _carried(region, loop) <= selected(loop)


COMPONENT = Component("defer", defer, wherever(defer, _pays))
