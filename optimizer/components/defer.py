"""Moves what a loop does to scalars from one iteration to the next into a second loop, `i.later`.

The first loop leaves the values that this needs in arrays. It can then use threads, although a sum must keep its order,
is rounded to another type at each step, or is a maximum. A recipe also measures the rows at run time. If they are too
short to repay the second loop, the original runs, or a copy of the loop as it was, `i.whole`.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.legality import carried, check_independent, check_movable, open_sums
from optimizer.analysis.scalars import private
from optimizer.analysis.selections import selected
from optimizer.analysis.work import MIN_PARALLEL_WORK, operations_in
from optimizer.components.base import Component, copy, holder, inapplicable, is_invariant, repetitions, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import ONE, TRUE, ZERO, Binary, Cast, Const, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Assume, Guard, Let, Region, Scan
from optimizer.ir.simplify import compare, extreme, quotient, substitute, truth
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import CHAR, INT, LONG, Int, Pointer, Real
from optimizer.ir.walk import escapes, loops, mentions, replace_statement, statements
from optimizer.normalize.form import guard_symbols

_WAIT, _CONVERTED_WAIT = 24, 64
"""The loads and operations of a row that repay its turn in the second loop. A sum that changes type takes longer."""
_SAMPLES, _FEW_ACCESSES = 8, 4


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


def _where_repaid(region: Region, loop: Loop) -> Region:
    """In one loop, the rows' work hides the wait for each term. A second loop adds that wait to it."""
    setup, work = Setup(region), _row_work(loop)
    if work is None:
        raise inapplicable(loop, "has rows whose lengths are not known before it runs")
    scalars = _carried(region, loop)
    updates = (stmt for stmt in statements(loop.body) if isinstance(stmt, Assign) and stmt.target in scalars)
    wait = _CONVERTED_WAIT if any(_is_converted(each.value) for each in updates) else _WAIT
    # One thread can gain only by a copy of the matrix.
    cost = loop.trips * wait * (extreme("max", (Poly.of(2) - setup.workers) * 3, ZERO) + 1)
    least = extreme("max", cost, Poly.of(MIN_PARALLEL_WORK))
    runs = [compare(">", each.trips, ZERO) for each in (*repetitions(region, loop), loop) if isinstance(each, Loop)]
    if _is_alone(region, loop) and _can_read_ahead(setup, loop, work) and all(map(setup.can_guard, runs)):
        known = Symbol("row_work", LONG)
        guards = (
            *setup.guards[len(region.guards) :],
            *(Assume(each) for each in runs if each != TRUE),
            Let(known, work),
            Assume(compare(">=", Poly.of(known), least)),
        )
        return defer(_before_scans(region, guards), loop)
    test = Binary("&&", compare(">", loop.trips, ZERO), compare(">=", work, least), INT)
    choice = If(test, (loop,), copy((loop,), ".whole", private(region.body, loop)), loop.origin)
    return defer(replace(setup.region, body=replace_statement(region.body, loop, (choice,))), loop)


def _is_alone(region: Region, loop: Loop) -> bool:
    """Whether the rest of the region has too little to gain. Threads there would only move its data between caches."""
    inside, depth = set(map(id, statements((loop,)))), len(repetitions(region, loop))
    rest = [a for a in accesses(region.body) if isinstance(a.place, Element) and id(a.stmt) not in inside]
    busy = [len(a.loops) + a.repeats - depth for a in rest if len(a.loops) + a.repeats > depth]
    return len(busy) <= _FEW_ACCESSES and max(busy, default=1) == 1


def _can_read_ahead(setup: Setup, loop: Loop, work: Poly) -> bool:
    """Whether a guard may work it out, once it is known that the counted loops run."""
    region, around = setup.region, repetitions(setup.region, loop)
    places = [holder(region.body, each) for each in (*around, loop)]
    blocks = (region.body, *(each.body for each in around))
    is_reached = all(block is own and not escapes(block[:at]) for (block, at), own in zip(places, blocks, strict=True))
    is_steady = symbols(work) <= setup.fixed and footprint(region.body)[1].isdisjoint(map(storage_of, loads(work)))
    return is_reached and is_steady


def _before_scans(region: Region, new: tuple[Guard, ...]) -> Region:
    """With new guards ahead of those that read all entries, as far as the names that they need allow."""
    old, needed = region.guards, set[Symbol]().union(*map(guard_symbols, new))
    ready = max((at + 1 for at, each in enumerate(old) if isinstance(each, Let) and each.symbol in needed), default=0)
    at = next((at for at in range(ready, len(old)) if isinstance(old[at], Scan)), len(old))
    return replace(region, guards=(*old[:at], *new, *old[at:]))


def _is_converted(value: Expr) -> bool:
    return isinstance(value, Cast) and isinstance(value.operand.type, Real)


def _row_work(loop: Loop) -> Poly | None:
    """The loads and operations of all rows, from pointers that each iteration is sure to read."""
    made = {access.place for access in accesses(loop.body) if access.sure and not access.loops}
    changed = footprint(loop.body)[1] | {(each.index, None) for each in loops(loop.body)}
    parts = []
    for row in loops(loop.body):
        read = footprint((If(row.trips, (), (), row.origin),))[0] | {(each, None) for each in symbols(row.trips)}
        if loads(row.trips) and made.issuperset(loads(row.trips)) and read.isdisjoint(changed):
            moves = {access.place for access in accesses(row.body) if isinstance(access.place, Element)}
            parts.append(_entries(loop, row) * (len(moves) + operations_in(row.body)))
    return sum(parts, ZERO) if parts else None


def _entries(loop: Loop, row: Loop) -> Poly:
    """Exact if each row starts where the last has ended. Otherwise a few rows stand for all."""

    def at(value: Poly, index: Poly) -> Poly:
        return Poly.of(substitute(value, {loop.index: index}))

    end = Poly(tuple(term for term in row.trips.terms if term[0] and term[1] > 0))
    start = end - row.trips
    if at(start, Poly.of(loop.index) + 1) == end:
        return at(end, loop.stop - 1) - at(start, loop.start)
    step = quotient(loop.trips, _SAMPLES)
    return sum((at(row.trips, loop.start + step * k) for k in range(_SAMPLES)), ZERO) * step


def _pays(region: Region, loop: Loop) -> bool:
    """For the rows of a sparse matrix. Threads can find a maximum as it is, but no packed copy takes such a loop."""
    if not any(symbols(load.index) for each in loops(loop.body) for load in loads(each.trips)):
        return False
    return bool(repetitions(region, loop)) or not _carried(region, loop) <= selected(loop)


COMPONENT = Component("defer", defer, wherever(_where_repaid, _pays))
