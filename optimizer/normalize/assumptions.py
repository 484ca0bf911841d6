"""The guards of a region, as they are gathered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from optimizer.analysis.facts import EVERYWHERE, Facts, Scope, conjuncts, difference
from optimizer.ir.expr import FALSE, TRUE, ZERO, Binary, Expr, Poly, Symbol, symbols
from optimizer.ir.region import (
    Allocate,
    Assume,
    Disjoint,
    Extent,
    Guard,
    Let,
    Refusal,
    Region,
    Rows,
    Threads,
    is_fixed,
)
from optimizer.ir.simplify import compare, number, substitute
from optimizer.ir.types import Int
from optimizer.ir.walk import put


class Assumptions:
    def __init__(self, inputs: Iterable[Symbol], guards: Iterable[Guard] = ()) -> None:
        self.guards = list(guards)
        self.facts = Facts(self.guards)
        self.fixed = {*inputs, *(guard.symbol for guard in self.guards if isinstance(guard, Let))}

    def can_guard(self, expr: Expr) -> bool:
        return is_fixed(expr, self.fixed) and self.facts.is_total(expr)

    def assume(self, condition: Expr) -> bool:
        """False, with no guard added, if a guard cannot test it or would always fail."""
        parts = [(part, self.facts.decide(part)) for part in conjuncts(condition)]
        if any(known is False or (known is None and not self.can_guard(part)) for part, known in parts):
            return False
        for part, known in parts:
            if known is None:
                self.guards.append(Assume(part))
                self.facts.learn(part)
        return True

    def require(self, poly: Poly, scope: Scope = EVERYWHERE) -> bool:
        """Proves that `poly >= 0` throughout `scope`, or guards its least value if this build may meet that."""
        if self.facts.proves(poly, scope):
            return True
        least = self.facts.bound(poly, scope.ranges, upper=False)
        if least is None:
            return False
        likely = substitute(least, {s: s.hint for s in symbols(least) if s.hint and s.storage == "macro"})
        return (number(likely) or 0) >= 0 and self.assume(at_least_zero(least))

    def define(self, symbol: Symbol, value: Expr) -> None:
        if symbol not in self.fixed:
            self.guards.append(Let(symbol, value))
            self.fixed.add(symbol)


def at_least_zero(poly: Poly) -> Expr:
    """As a person would write it, with no negative term."""
    positive = Poly(tuple(term for term in poly.terms if term[1] > 0))
    negative = positive - poly
    if negative.offset == 1:
        return compare(">", positive, negative - 1)
    return compare("<=", negative, positive) if positive.constant is not None else compare(">=", positive, negative)


def equate(region: Region, symbol: Symbol, value: Poly) -> Region:
    """Guards that a fixed integer has this value, and puts the value in its place."""
    defined = {symbol, *value.operands}
    at = max((n + 1 for n, g in enumerate(region.guards) if isinstance(g, Let) and g.symbol in defined), default=0)
    tests = [compare("==", Poly.of(symbol), value)]
    if isinstance(symbol.type, Int) and not symbol.type.signed:
        tests.append(compare(">=", value, ZERO))
    values = {symbol: value}
    later = [_put(guard, values) for guard in region.guards[at:]]
    guards = (*region.guards[:at], *map(Assume, tests), *later)
    if Assume(FALSE) in guards:
        raise Refusal("no-gain", None, f"its guards could never hold, given the value of `{symbol.name}`")
    guards = tuple(guard for guard in guards if guard != Assume(TRUE))
    scanned = tuple(_put_extent(extent, values) for extent in region.scanned)
    return replace(region, guards=guards, body=put(region.body, values), scanned=scanned)


def unify(region: Region) -> Region:
    """Of two integers that the guards hold equal, the body names only one."""
    done: set[Symbol] = set()
    while True:
        order = [*region.inputs, *(guard.symbol for guard in region.guards if isinstance(guard, Let))]
        pairs = (equality(guard.condition, order) for guard in region.guards if isinstance(guard, Assume))
        if not (pair := next((pair for pair in pairs if pair and pair[0] not in done), None)):
            return region
        done.add(pair[0])
        region = equate(region, *pair)


def equality(condition: Expr, order: list[Symbol]) -> tuple[Symbol, Poly] | None:
    if not isinstance(condition, Binary) or condition.op != "==" or not (gap := difference(condition)):
        return None
    atoms = [symbol for symbol in order if symbol in gap.operands]
    if not atoms or len(atoms) < len(gap.operands):
        return None
    parts = ((atom, *gap.divide(atom)) for atom in reversed(atoms))
    plain = [(atom, -rest * slope) for atom, slope, rest in parts if slope.constant in (1, -1)]
    return plain[0] if plain else None


def _put_extent(old: Extent, values: dict[Symbol, Poly]) -> Extent:
    return Extent(*(edge.map(lambda operand: substitute(operand, values)) for edge in (old.first, old.last)))


def _put(guard: Guard, values: dict[Symbol, Poly]) -> Guard:
    extent = partial(_put_extent, values=values)
    match guard:
        case Let(symbol, value):
            return Let(symbol, substitute(value, values))
        case Assume(condition):
            return Assume(substitute(condition, values))
        case Disjoint(left, right):
            return Disjoint(extent(left), extent(right))
        case Rows(tables, others, boxes):
            tables, others = (tuple((extent(each), written) for each, written in part) for part in (tables, others))
            return Rows(tables, others, tuple(map(extent, boxes)))
        case Allocate(_, length):
            return replace(guard, length=Poly.of(substitute(length, values)))
        case Threads(count):
            return replace(guard, count=substitute(count, values))

    def poly(old: Poly) -> Poly:
        return Poly.of(substitute(old, values))

    fills = guard.fills and (guard.fills[0], poly(guard.fills[1]))
    rise = guard.rise and (poly(guard.rise[0]), poly(guard.rise[1]), poly(guard.rise[2]))
    return replace(guard, body=put(guard.body, values), fills=fills, rise=rise)
