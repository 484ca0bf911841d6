"""C's integer expressions as polynomials. Wherever C would wrap, the value is proved or guarded to fit."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

from optimizer.analysis.facts import Scope, difference
from optimizer.ir.expr import COMPARISONS, Binary, Cast, Const, Expr, Poly, Select, Symbol, Unary, int_type, loads
from optimizer.ir.simplify import compare, extreme, fold, negate, number, quotient
from optimizer.ir.types import INT, LONG, OFFSET, SIZE, Int
from optimizer.normalize.assumptions import Assumptions

LARGEST_SIZE = 1 << 40
"""A guard holds each 64-bit size and stride to this, so that the product of three fits 128 bits."""


@dataclass(frozen=True)
class Integers:
    assumptions: Assumptions
    scope: Scope
    wraps: bool
    """Whether signed overflow is defined, as under `-fwrapv`."""
    may_guard: bool = True

    def exact(self, expr: Expr) -> Poly | None:
        """None if the value may not fit a `long`."""
        type_ = int_type(expr)
        match expr:
            case Poly():
                return Poly.of(expr)
            case Const(value):
                return Poly.of(expr) if value <= LONG.greatest else None
            case Cast(operand) if isinstance(operand.type, Int) and type_.holds(operand.type):
                return self.exact(operand)
            case Binary("-", left) if not isinstance(left.type, Int):
                pass
            case Binary("+" | "-" | "*") | Unary("-") if type_.signed and not self.wraps:
                parts = [self.exact(operand) for operand in expr.operands]
                if len(known := [part for part in parts if part is not None]) == len(parts):
                    return _combine(expr, known)
            case Binary("/" | "%" | "&" | ">>" | "min" | "max") | Select():
                if (found := self._piecewise(expr)) is not None:
                    return found
            case _ if _is_modular(expr, type_.bits):
                if self.fits(residue := self.residue(expr, type_.bits), type_):
                    return residue
        return self._atom(expr)

    def residue(self, expr: Expr, bits: int) -> Poly:
        """Equal to the value modulo 2 to the power of `bits`."""
        if _is_modular(expr, bits):
            match expr:
                case Cast(operand):
                    return self.residue(operand, bits)
                case Binary("<<", left, right):
                    return self.residue(left, bits) * (1 << int(number(right) or 0))
            return _combine(expr, [self.residue(operand, bits) for operand in expr.operands])
        if isinstance(expr, Const) and (width := int_type(expr).bits) >= max(bits, INT.bits):
            return Poly.of(Int("", width, signed=True).wrap(int(expr.value)))
        exact = self.exact(expr)
        return Poly.of(expr) if exact is None else exact

    def fits(self, poly: Poly, type_: Int) -> bool:
        if any(atom.type == SIZE and self._atom(atom) is None for atom in poly.operands):
            return False
        return self._holds(poly - type_.least) and self._holds(-poly + min(type_.greatest, LONG.greatest))

    def condition(self, expr: Expr) -> Expr:
        """With integers compared as polynomials where they can be, and without the parts that the facts decide."""
        match expr:
            case Binary("&&" | "||" as op, left, right):
                expr = fold(Binary(op, self.condition(left), self.condition(right), INT))
            case Unary("!", operand):
                expr = negate(self.condition(operand))
            case Binary(op, left, right) if op in COMPARISONS and isinstance(left.type, Int):
                a, b = self.exact(left), self.exact(right)
                if a is not None and b is not None:
                    expr = compare(op, a, b)
                elif difference(expr):
                    return expr
        known = self.assumptions.facts.decide(expr, self.scope)
        return expr if known is None else Const(int(known), INT)

    def _holds(self, poly: Poly) -> bool:
        if self.may_guard:
            return self.assumptions.require(poly, self.scope)
        return self._proves(poly, self.scope)

    def _atom(self, expr: Expr) -> Poly | None:
        type_, atom = int_type(expr), Poly.of(expr)
        if type_.bits == 64 and self.may_guard and isinstance(expr, Symbol) and expr in self.assumptions.fixed:
            self.assumptions.assume(compare("<=", expr, Const(LARGEST_SIZE, type_)))
            if type_.signed:
                self.assumptions.assume(compare(">=", expr, Const(-LARGEST_SIZE, type_)))
        if isinstance(expr, Symbol) and expr.storage == "macro" and type_ == SIZE and self.may_guard:
            self.assumptions.assume(compare("<=", expr, Const(LARGEST_SIZE, type_)))
        return atom if self.assumptions.facts.interval(atom)[1] <= LONG.greatest else None

    def _piecewise(self, expr: Binary | Select) -> Poly | None:
        left, right = (self.exact(operand) for operand in expr.operands[-2:])
        if left is None or right is None:
            return None
        if isinstance(expr, Select):
            return self._choice(self.condition(expr.condition), left, right)
        if expr.op in ("min", "max"):
            return extreme(expr.op, left, right)
        if expr.op == ">>":
            is_plain = right.constant is not None and 0 <= right.constant < 62 and self._holds(left)
            return quotient(left, 1 << right.offset) if is_plain else None
        if expr.op == "&":
            is_mask = right.constant is not None and right.constant in (1, 3) and self._proves(left, self.scope)
            return self._remainder(left, right.offset + 1) if is_mask else None
        if not self._holds(right - 1):
            return None
        if right.constant is None:
            return Poly.of(Binary(expr.op, left, right, LONG))
        whole = quotient(left, right.constant)
        if expr.op == "/" or whole * right == left or left.constant is not None:
            return whole if expr.op == "/" else left - whole * right
        return self._remainder(left, right.constant)

    def _proves(self, poly: Poly, scope: Scope) -> bool:
        return self.assumptions.facts.proves(poly, scope)

    def _remainder(self, dividend: Poly, divisor: int) -> Poly:
        if all(factor % divisor == 0 for atoms, factor in dividend.terms if atoms) and self._proves(
            dividend, self.scope
        ):
            return Poly.of(dividend.offset % divisor)
        return Poly.of(Binary("%", dividend, Const(divisor, LONG), LONG))

    def _choice(self, condition: Expr, then: Poly, orelse: Poly) -> Poly:
        """A clamp, however it is spelled, is a `min` or a `max`."""
        if (known := number(condition)) is not None:
            return then if known else orelse
        if (gap := difference(condition)) and not loads(condition):
            taken, other = self.scope.given(condition), self.scope.given(negate(condition))
            for a, b in product(self._equals(then, gap, taken), self._equals(orelse, gap, other)):
                for op, lead in (("max", a - b), ("min", b - a)):
                    if self._proves(lead, taken) and self._proves(-lead, other):
                        return extreme(op, a, b)
        return _plain_choice(condition, then, orelse)

    def _equals(self, value: Poly, gap: Poly, scope: Scope) -> list[Poly]:
        """Where `i == n - 1`, `i` may be spelled `n - 1`."""
        is_zero = self._proves(gap, scope) and self._proves(-gap, scope)
        return [value, value - gap, value + gap] if is_zero else [value]


def _is_modular(expr: Expr, bits: int) -> bool:
    """Whether its low `bits` depend on those of its operands alone."""
    if not isinstance(expr.type, Int) or expr.type.bits < max(bits, 2):
        return False
    match expr:
        case Cast(operand):
            return isinstance(operand.type, Int) and expr.type != OFFSET
        case Binary("<<", _, right):
            return isinstance(shift := number(right), int) and 0 <= shift < 62
    return (isinstance(expr, Binary) and expr.op in ("+", "-", "*") and isinstance(expr.left.type, Int)) or (
        isinstance(expr, Unary) and expr.op == "-"
    )


def _combine(expr: Expr, parts: list[Poly]) -> Poly:
    if not isinstance(expr, Binary):
        return -parts[0]
    return parts[0] * parts[1] if expr.op == "*" else parts[0] + (parts[1] if expr.op == "+" else -parts[1])


def _plain_choice(condition: Expr, then: Poly, orelse: Poly) -> Poly:
    if isinstance(condition, Binary) and condition.op in ("<", "<=", ">", ">="):
        gap = difference(condition)
        if gap in (then - orelse, orelse - then):
            return extreme("min" if (condition.op[0] == "<") == (gap == then - orelse) else "max", then, orelse)
    return Poly.of(Select(condition, then, orelse, LONG))
