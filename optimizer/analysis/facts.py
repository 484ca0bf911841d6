"""Inequalities between integers: what is known, what follows, and how far a polynomial ranges over its loops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from optimizer.ir import machine
from optimizer.ir.expr import (
    COMPARISONS,
    ZERO,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Unary,
    int_type,
    loads,
    symbols,
)
from optimizer.ir.region import Assume, Guard, Let, Scan
from optimizer.ir.simplify import extreme, negate, number, quotient, substitute
from optimizer.ir.stmt import Loop
from optimizer.ir.types import LONG, Int, Real

Interval = tuple[int, int]
Rise = tuple[Poly, Poly, Poly]
"""See `Scan.rise`."""


@dataclass(frozen=True, slots=True)
class Range:
    index: Symbol
    first: Poly
    last: Poly


@dataclass(frozen=True, slots=True)
class Scope:
    """The loops around a place, outermost first, and the conditions on the way to it."""

    ranges: tuple[Range, ...] = ()
    conditions: tuple[Expr, ...] = ()

    @staticmethod
    def of(loops: Iterable[Loop]) -> Scope:
        return Scope(tuple(Range(loop.index, loop.start, loop.stop - 1) for loop in loops))

    def within(self, index: Symbol, first: Poly, last: Poly) -> Scope:
        return Scope((*self.ranges, Range(index, first, last)), self.conditions)

    def given(self, condition: Expr) -> Scope:
        return Scope(self.ranges, (*self.conditions, *conjuncts(condition)))


EVERYWHERE = Scope()


def conjuncts(condition: Expr) -> list[Expr]:
    match condition:
        case Binary("&&", left, right):
            return conjuncts(left) + conjuncts(right)
        case Unary("!", Binary("||", left, right)):
            return conjuncts(negate(left)) + conjuncts(negate(right))
    return [condition]


def difference(condition: Expr) -> Poly | None:
    """The left side less the right, for a comparison of plain integers."""
    if isinstance(condition, Binary) and condition.op in COMPARISONS and isinstance(condition.left.type, Int):
        sides = (condition.left, condition.right)
        if all(isinstance(side, Poly | Symbol | Const) for side in sides):
            return Poly.of(condition.left) - condition.right
    return None


def inequalities(condition: Expr) -> list[Poly]:
    """Polynomials that are all non-negative exactly if the condition holds; none if there are no such."""
    if (gap := difference(condition)) is None:
        return []
    assert isinstance(condition, Binary)
    forms = {">=": [gap], ">": [gap - 1], "<=": [-gap], "<": [-gap - 1], "==": [gap, -gap]}
    return forms.get(condition.op, [])


def rise_of(row: Symbol, first: Poly, stop: Poly, start: Poly, end: Poly) -> Rise | None:
    """For a loop from `start` to `end` in each row, if it ends where that of the next row starts."""
    if not loads(start) or Poly.of(substitute(start, {row: Poly.of(row) + 1})) != end:
        return None
    return Poly.of(substitute(start - start.offset, {row: Poly.of(Scan.ROW)})), first, stop


class Facts:
    """What the guards of a region establish. A proof that fails says nothing."""

    def __init__(self, guards: Iterable[Guard] = ()) -> None:
        self._conditions: set[Expr] = set()
        self._known: list[Poly] = []
        self._limits: dict[Expr, Interval] = {}
        self.rises: set[Rise] = set()
        for guard in guards:
            if isinstance(guard, Scan) and guard.rise:
                self.rises.add(guard.rise)
            elif isinstance(guard, Assume):
                self.learn(guard.condition)
            elif isinstance(guard, Let) and isinstance(guard.value, Poly):
                self.define(guard.symbol, guard.value)

    def define(self, symbol: Symbol, value: Poly) -> None:
        self._limits[symbol] = self.interval(value)

    def learn(self, condition: Expr) -> None:
        self._conditions.add(condition)
        for known in self._inequalities(condition, EVERYWHERE):
            match (known - known.offset).terms:
                case (((atom,), factor),):
                    least, most = self._atom_interval(atom)
                    edge = known.offset // abs(factor)
                    self._limits[atom] = (max(least, -edge), most) if factor > 0 else (least, min(most, edge))
                case _:
                    self._known.append(known)

    def decide(self, condition: Expr, scope: Scope = EVERYWHERE) -> bool | None:
        if (known := number(condition)) is not None:
            return bool(known)
        for outcome, claim in ((True, condition), (False, negate(condition))):
            if claim in self._conditions or claim in scope.conditions:
                return outcome
            if (parts := inequalities(claim)) and all(self.proves(part, scope) for part in parts):
                return outcome
            if isinstance(claim, Binary) and claim.op == "!=" and (gap := difference(claim)):  # noqa: SIM102
                if self.proves(gap - 1, scope) or self.proves(-gap - 1, scope):
                    return outcome
        return None

    def proves(self, poly: Poly, scope: Scope = EVERYWHERE) -> bool:
        """That `poly >= 0`."""
        if poly.constant is not None:
            return poly.constant >= 0
        if self._is_evident(poly):
            return True
        local = [part for condition in scope.conditions for part in self._inequalities(condition, scope)]
        known = [*self._known, *local, *(each.last - each.first for each in scope.ranges)]
        atoms = set(poly.operands)
        for claim in (poly, *(poly - fact for fact in local if not atoms.isdisjoint(fact.operands))):
            least = self.bound(claim, scope.ranges, upper=False) or self.bound(claim, scope.ranges[-1:], upper=False)
            if self._follows(claim if least is None else least, known, 2):
                return True
        return False

    def _inequalities(self, condition: Expr, scope: Scope) -> list[Poly]:
        """`i != 0` says that `i >= 1`, where `i` is known not to be negative."""
        if isinstance(condition, Binary) and condition.op == "!=" and (gap := difference(condition)):
            return [side - 1 for side in (gap, -gap) if self.proves(side, Scope(scope.ranges))]
        return inequalities(condition)

    def interval(self, poly: Poly) -> Interval:
        least = most = 0
        for monomial, factor in poly.terms:
            low = high = factor
            for atom in monomial:
                corners = [a * b for a in (low, high) for b in self._atom_interval(atom)]
                low, high = min(corners), max(corners)
            least, most = least + low, most + high
        return least, most

    def bound(self, poly: Poly, ranges: Sequence[Range], *, upper: bool) -> Poly | None:
        """A limit of `poly` that is free of the indices of `ranges`."""
        for depth in reversed(range(len(ranges))):
            limit = self._eliminate(poly, ranges[depth], Scope(tuple(ranges[:depth])), upper=upper)
            if limit is None:
                return None
            poly = limit
        return poly

    def is_total(self, expr: Expr) -> bool:
        """Whether it can be evaluated where the program would not have: it reads no memory, and is never undefined."""
        match expr:
            case Element():
                return False
            case Binary("/" | "%", _, divisor, Int()):
                if not isinstance(divisor, Poly | Const | Symbol) or not self.proves(Poly.of(divisor) - 1):
                    return False
            case Binary("+" | "-" | "*", _, _, Int(signed=True)) | Unary("-", _, Int(signed=True)):
                return False
            case Binary("<<" | ">>"):
                return False
            case Cast(operand, Int()) if isinstance(operand.type, Real):
                return False
            case _ if not isinstance(expr, Symbol | Const | Poly | Binary | Unary | Cast | Select):
                return isinstance(expr.type, Real) and all(map(self.is_total, expr.operands))
        return all(map(self.is_total, expr.operands))

    def _eliminate(self, poly: Poly, loop: Range, outer: Scope, *, upper: bool) -> Poly | None:
        varying = [atom for atom in poly.operands if atom is not loop.index and loop.index in symbols(atom)]
        if not varying and loop.index not in poly.operands:
            return poly
        atom = varying[0] if varying else loop.index
        slope, rest = poly.divide(atom)
        if loop.index in symbols(slope):
            return None
        if isinstance(atom, Binary) and atom.op in ("min", "max") and slope.constant is not None:
            # Each side is bounded together with the rest, which keeps `min(i + b, n) - i` below `b`.
            sides = [self._eliminate(slope * side + rest, loop, outer, upper=upper) for side in atom.operands]
            return _extreme("min" if (atom.op == "min") == (slope.constant > 0) else "max", sides)
        ends = [upper] if self.proves(slope, outer) else [not upper] if self.proves(-slope, outer) else [False, True]
        limits = []
        for end in ends:
            edge = self._edge(atom, loop, outer, upper=end)
            limits.append(None if edge is None else self._eliminate(slope * edge + rest, loop, outer, upper=upper))
        return _extreme("max" if upper else "min", limits)

    def _edge(self, atom: Expr, loop: Range, outer: Scope, *, upper: bool) -> Poly | None:
        def limit(expr: Expr) -> Poly | None:
            return self._eliminate(Poly.of(expr), loop, outer, upper=upper)

        match atom:
            case Symbol():
                return loop.last if upper else loop.first
            case Binary("min" | "max" as op):
                return _extreme(op, [limit(side) for side in atom.operands])
            case Select(_, Poly() as then, Poly() as orelse):
                return _extreme("max" if upper else "min", [limit(then), limit(orelse)])
            case Binary("/", Poly() as dividend, Const(int(divisor))) if divisor > 0:
                edge = limit(dividend)
                return None if edge is None else quotient(edge, divisor)
            case Binary("/", Poly() as dividend, Poly() as size) if loop.index not in symbols(size):
                edge = limit(dividend) if self.proves(size - 1, outer) else None
                return None if edge is None else Poly.of(Binary("/", edge, size, LONG))
            case Binary("%", Poly() as dividend, Poly() | Const() as modulus) if loop.index not in symbols(modulus):
                if self.proves(most := Poly.of(modulus) - 1, outer):
                    inside = outer.within(loop.index, loop.first, loop.last)
                    return most if upper else ZERO if self.proves(dividend, inside) else -most
        return None

    def _follows(self, poly: Poly, known: Sequence[Poly], steps: int) -> bool:
        if self._is_evident(poly):
            return True
        for atom in poly.operands:
            slope, rest = poly.divide(atom)
            match atom:
                case Binary("min" | "max" as op):
                    cases = (self._follows(slope * side + rest, known, steps) for side in atom.operands)
                    either = self._is_evident(slope if op == "max" else -slope)
                    return any(cases) if either else all(cases)
                case Binary("/", Poly() as dividend, Const(int(divisor))) if divisor > 0 and steps:
                    if self._is_evident(dividend) or dividend in known:
                        whole = Poly.of(atom) * divisor
                        known = [*known, dividend - whole, whole + (divisor - 1) - dividend, Poly.of(atom)]
        if not steps:
            return False
        signs = {(monomial, factor > 0) for monomial, factor in poly.terms if monomial}
        useful = (fact for fact in known if any((monomial, factor > 0) in signs for monomial, factor in fact.terms))
        return any(self._follows(poly - fact, known, steps - 1) for fact in useful)

    def _is_evident(self, poly: Poly) -> bool:
        if self.interval(poly)[0] >= 0:
            return True
        if not poly.terms or len(poly.terms[0][0]) < 2 or any(factor < 0 for m, factor in poly.terms if len(m) > 1):
            return False
        # Written over the atoms' distances from their least values, `n * m - m` has no negative term.
        least = {atom: self._atom_interval(atom)[0] for atom in poly.operands}
        if min(least.values()) < 0:
            return False
        shifted = poly.put({atom: Poly.of(atom) + value for atom, value in least.items() if value})
        return all(factor >= 0 for _, factor in shifted.terms)

    def _atom_interval(self, atom: Expr) -> Interval:
        if limits := self._limits.get(atom):
            return limits
        match atom:
            case Symbol(storage="machine"):
                return 1, machine.GREATEST
            case Binary("min" | "max" as op, left, right):
                choose = min if op == "min" else max
                (a, b), (c, d) = self.interval(Poly.of(left)), self.interval(Poly.of(right))
                return choose(a, c), choose(b, d)
            case Select(_, Poly() as then, Poly() as orelse):
                (a, b), (c, d) = self.interval(then), self.interval(orelse)
                return min(a, c), max(b, d)
            case Binary("/" | "%" as op, Poly() as dividend, Poly() | Const() as divisor):
                (low, high), (least, most) = self.interval(dividend), self.interval(Poly.of(divisor))
                if least > 0 and op == "/":
                    return low // most if low >= 0 else low // least, max(high, 0) // least
                if least > 0:
                    return 0 if low >= 0 else 1 - most, most - 1
        return int_type(atom).least, int_type(atom).greatest


def _extreme(op: str, sides: Sequence[Poly | None]) -> Poly | None:
    first, last = sides[0], sides[-1]
    return None if first is None or last is None else extreme(op, first, last)
