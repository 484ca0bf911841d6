"""Rewrites of expressions that keep every value, NaN and the sign of zero included."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from ctypes import c_float
from typing import Any

from optimizer.ir.expr import (
    COMPARISONS,
    FALSE,
    TRUE,
    ZERO,
    Address,
    Apply,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Text,
    Unary,
    symbols,
)
from optimizer.ir.handles import member_of_constant
from optimizer.ir.types import INT, LONG, Complex, Int, Pointer, Real, Type

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "min": min,
    "max": max,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def constant(value: float, type_: Type) -> Const:
    """`value`, converted as C does."""
    if isinstance(type_, Real):
        real = c_float(value).value if type_.bits == 32 else float(value)
        return Const(real, type_, real == 0 and math.copysign(1, real) < 0)
    return Const(type_.wrap(int(value)) if isinstance(type_, Int) else int(value), type_)


def convert(expr: Expr, type_: Type) -> Expr:
    return fold(Cast(expr, type_))


def compare(op: str, left: Expr, right: Expr) -> Expr:
    return fold(Binary(op, left, right, INT))


def negate(condition: Expr) -> Expr:
    return fold(Unary("!", condition, INT))


def truth(expr: Expr) -> Expr:
    """0 or 1."""
    if isinstance(expr, Text):
        return TRUE
    if isinstance(expr, Cast) and isinstance(expr.type, Int):
        is_bool = isinstance(expr.operand.type, Int) and expr.operand.type.bits == 1
        if expr.type.bits == 1 or is_bool or _is_truth(expr.operand):
            return truth(expr.operand)
    return expr if _is_truth(expr) else compare("!=", expr, constant(0, expr.type))


def extreme(op: str, left: Poly, right: Poly) -> Poly:
    """The `min` or the `max`."""
    if (difference := (left - right).constant) is not None:
        return left if (difference < 0) == (op == "min") else right
    return Poly.of(Binary(op, left, right, LONG))


def quotient(dividend: Poly, divisor: int) -> Poly:
    """Rounded towards zero."""
    if all(factor % divisor == 0 for _, factor in dividend.terms):
        return Poly(tuple((monomial, factor // divisor) for monomial, factor in dividend.terms))
    if dividend.constant is not None:
        return Poly.of(_truncated(dividend.constant, divisor))
    return Poly.of(Binary("/", dividend, Const(divisor, LONG), LONG))


def blocks(length: Poly, size: Poly | int) -> Poly:
    """How many of a positive `size` it takes to cover `length`."""
    size = Poly.of(size)
    if size.constant:
        return quotient(length + size - 1, size.constant)
    return Poly.of(Binary("/", length + size - 1, size, LONG))


def substitute(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """A value has its symbol's type, or is a polynomial that fits it."""
    if isinstance(expr, Symbol):
        value = values.get(expr, expr)
        return Poly(value.terms, expr.type) if isinstance(value, Poly) else value
    if symbols(expr).isdisjoint(values):
        return expr
    return fold(expr.map(lambda operand: substitute(operand, values)))


def bound(expr: Expr, values: Mapping[Any, Expr]) -> Expr:
    """Replaces symbols and elements, under `&` too. `*&x` becomes `x`."""
    if isinstance(expr, Symbol) or (isinstance(expr, Element) and expr.path and expr in values):
        return values.get(expr, expr)
    if isinstance(expr, Address):
        place = bound(expr.place, values)
        return fold(Address(place, expr.type)) if isinstance(place, Symbol | Element) else expr
    return fold(expr.map(lambda operand: bound(operand, values))) if expr.operands else expr


def fold(expr: Expr) -> Expr:
    """Simplifies the root. Its operands are simple already."""
    match expr:
        case Cast():
            return _fold_cast(expr)
        case Binary():
            return _fold_binary(expr)
        case Unary():
            return _fold_unary(expr)
        case Select(condition, then, orelse):
            if (known := number(condition)) is not None:
                return then if known else orelse
            return then if then == orelse else expr
        case Element():
            return _fold_element(expr)
        case Apply():
            return member_of_constant(expr)
        case Address(Element(base, index, _, ()), Pointer()):
            return _fold_binary(Binary("+", base, index, base.type))
    return expr


def number(expr: Expr) -> int | float | None:
    if isinstance(expr, Const):
        return expr.value
    return expr.constant if isinstance(expr, Poly) else None


def leads_to_parts(pointer: Type, cast: Type) -> bool:
    """Whether the cast shows complex numbers as their parts."""
    return isinstance(pointer, Pointer) and isinstance(pointer.target, Complex) and cast == Pointer(pointer.target.part)


def _is_truth(expr: Expr) -> bool:
    if isinstance(expr, Binary):
        return expr.op in COMPARISONS or expr.op in ("&&", "||")
    return (isinstance(expr, Unary) and expr.op == "!") or expr in (TRUE, FALSE)


def _truncated(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _fold_cast(cast: Cast) -> Expr:
    operand, type_ = cast.operand, cast.type
    if operand.type == type_:
        return operand
    value = number(operand)
    # A large integer would be rounded twice on its way to `float`; a real outside an integer's range is undefined.
    if isinstance(value, int) and (not isinstance(type_, Real) or abs(value) < 1 << 53):
        return constant(value, type_)
    if isinstance(value, float) and isinstance(type_, Real):
        return constant(value, type_)
    if isinstance(operand, Cast):
        inner, middle = operand.operand.type, operand.type
        if isinstance(inner, Int) and isinstance(middle, Int) and middle.holds(inner):
            return _fold_cast(Cast(operand.operand, type_))
        if isinstance(inner, Pointer) and inner == type_:
            return operand.operand
        if isinstance(inner, Pointer) and leads_to_parts(inner, type_):
            return _fold_cast(Cast(operand.operand, type_))
    if isinstance(operand, Binary) and leads_to_parts(operand.type, type_):
        steps = operand.right
        doubled = (
            steps * 2 if isinstance(steps, Poly) else fold(Binary("*", convert(steps, LONG), Const(2, LONG), LONG))
        )
        return _fold_binary(Binary("+", convert(operand.left, type_), doubled, type_))
    return cast


def _fold_unary(unary: Unary) -> Expr:
    operand = unary.operand
    if unary.op == "!":
        match operand := truth(operand):
            case Const(value):
                return FALSE if value else TRUE
            case Unary("!", inner):
                return truth(inner)
            case Binary(op, left, right) if op in ("==", "!=") or (op in OPPOSITES and isinstance(left.type, Int)):
                return Binary(OPPOSITES[op], left, right, INT)
        return Unary("!", operand, INT)
    if (known := number(operand)) is not None:
        return constant(-known if unary.op == "-" else ~int(known), unary.type)
    return operand.operand if isinstance(operand, Unary) and operand.op == unary.op else unary


def _fold_binary(binary: Binary) -> Expr:
    op, left, right, type_ = binary.op, binary.left, binary.right, binary.type
    a, b = number(left), number(right)
    if op in ("&&", "||"):
        decisive = op == "||"
        if a is not None:
            return Const(int(decisive), INT) if bool(a) == decisive else truth(right)
        if b is not None:
            return Const(int(decisive), INT) if bool(b) == decisive else truth(left)
        return binary
    if isinstance(type_, Pointer):
        if isinstance(left, Binary) and left.op == "+":
            return _fold_binary(Binary("+", left.left, add_offsets(left.right, right), left.type))
        return left if b == 0 else Binary("+", left, right, left.type)
    if a is not None and b is not None:
        if op in _OPERATIONS:
            return constant(_OPERATIONS[op](a, b), type_)
        if op in ("/", "%") and b and isinstance(a, int) and isinstance(b, int):
            return constant(_truncated(a, b) if op == "/" else a - b * _truncated(a, b), type_)
        if op in ("<<", ">>") and 0 <= b < 64:
            return constant(int(a) << int(b) if op == "<<" else int(a) >> int(b), type_)
    if (
        op in ("==", "!=")
        and b == 0
        and isinstance(left, Address)
        and getattr(left.place, "storage", "") == "automatic"
    ):
        return TRUE if op == "!=" else FALSE
    if op in COMPARISONS and left == right and not isinstance(left.type, Real):
        return TRUE if op in ("<=", ">=", "==") else FALSE
    if op == "*":
        for factor, other in ((a, right), (b, left)):
            if factor == 1:
                return other
            if factor == -1:
                return _fold_unary(Unary("-", other, type_))
    if (op == "/" and b == 1) or (op in ("+", "-") and b == 0 and isinstance(type_, Int)):
        return left
    return right if op == "+" and a == 0 and isinstance(type_, Int) else binary


def add_offsets(left: Expr, right: Expr) -> Expr:
    if isinstance(left, Poly) and isinstance(right, Poly):
        return left + right
    if number(left) == 0 or number(right) == 0:
        return left if number(right) == 0 else right
    return _fold_binary(Binary("+", convert(left, LONG), convert(right, LONG), LONG))


def _fold_element(element: Element) -> Expr:
    index = number(element.index)
    match element.base:
        case Binary("+", base, offset):
            return _fold_element(Element(base, add_offsets(offset, element.index), element.type, element.path))
        case Text(value) if isinstance(index, int) and 0 <= index <= len(value) and "\\" not in value:
            return constant(ord((value + "\0")[index]), element.type)
        case Address(Symbol() as variable) if index == 0 and not element.path and variable.type == element.type:
            return variable
        case Address(Element(base, outer, type_, path), Pointer(target)) if index == 0 and type_ == target:
            return Element(base, outer, element.type, path + element.path)
    return Element(element.base, ZERO, element.type, element.path) if index == 0 else element
