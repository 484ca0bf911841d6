"""Types and expressions as C text, for messages and for the back end."""

from __future__ import annotations

import math
from ctypes import c_float
from itertools import zip_longest

from optimizer.ir.expr import (
    COMPARISONS,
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
)
from optimizer.ir.lists import Query
from optimizer.ir.region import table_subscripts
from optimizer.ir.types import INT, LONG, Code, Int, Pointer, Real, Type

POSTFIX, UNARY, PRODUCT, SUM, COMPARISON, BITWISE, LOGICAL, SELECT = 15, 14, 13, 12, 10, 8, 4, 3
Printed = tuple[str, int]
"""The text, and how tightly it binds."""

_LEVELS = {"*": PRODUCT, "/": PRODUCT, "%": PRODUCT, "+": SUM, "-": SUM, "&&": LOGICAL, "||": LOGICAL}


class Printer:
    """Spells the user's names. It adds every bracket that compilers warn about."""

    def __call__(self, expr: Expr, level: int = 0) -> str:
        text, binds = self.spell(expr)
        return text if binds >= level else f"({text})"

    def name(self, symbol: Symbol) -> str:
        return symbol.name

    def type(self, type_: Type) -> str:
        match type_:
            case Pointer(Code(name=name)):
                return f"__typeof__({name}) *"
            case Pointer(Pointer() as target, const):
                return f"{self.type(target)}{'const ' if const else ''}*"
            case Pointer(target, const):
                return f"{'const ' if const else ''}{self.type(target)} *"
            case Int() | Real():
                return type_.alias or type_.name
        return type_.name

    def extreme(self, op: str) -> str:
        return op

    def spell(self, expr: Expr) -> Printed:
        match expr:
            case Symbol():
                return self.name(expr), POSTFIX
            case Const():
                return self._constant(expr)
            case Text(value):
                return f'"{value}"', POSTFIX
            case Unary(op, operand):
                return op + self(operand, POSTFIX), UNARY
            case Binary():
                return self._binary(expr)
            case Select(condition, then, orelse):
                return f"{self(condition, LOGICAL)} ? {self(then, LOGICAL)} : {self(orelse, SELECT)}", SELECT
            case Cast(operand, type_):
                return f"({self.type(type_)}){self(operand, UNARY)}", UNARY
            case Element():
                return self.element(expr)
            case Address(place, Pointer(target)):
                return (f"&{self(place, UNARY)}", UNARY) if place.type == target else self.spell(place)
            case Apply(Query(text), arguments):
                return text.format(*(self(each, UNARY) for each in arguments)), UNARY if text[0] in "*&" else POSTFIX
            case Apply(routine, arguments):
                return f"{routine.name}({', '.join(map(self, arguments))})", POSTFIX
            case Poly():
                if expr.type == LONG and expr.constant is None and not _is_long(expr):
                    return f"(long){self(expr.operands[0], UNARY)}", UNARY
                if expr.type == LONG or (expr.type == INT and abs(expr.offset) < 1 << 31 and not expr.operands):
                    return self.poly(expr)
                return self.spell(Cast(Poly.of(expr), expr.type))
        raise AssertionError(expr)

    def integer(self, expr: Expr, level: int = 0) -> str:
        """For places where any signed type will do."""
        text, binds = self.poly(expr) if isinstance(expr, Poly) else self.spell(expr)
        return text if binds >= level else f"({text})"

    def element(self, element: Element) -> Printed:
        path = ".".join(field.name for field in element.path)
        if isinstance(element.base, Symbol) and element.base.storage == "table":
            subscripts = (f"[{self.integer(at)}]" for at in table_subscripts(element))
            getters = (f".{getter.name}" for getter in element.base.getters)
            return self(element.base) + "".join(map("".join, zip_longest(subscripts, getters, fillvalue=""))), POSTFIX
        index = self.integer(element.index)
        if isinstance(element.base, Apply) and index == "0" and (whole := self(element.base)).startswith("&"):
            return (f"({whole[1:]})" if whole[1] == "*" else whole[1:]) + f".{path}" * bool(path), POSTFIX
        step = "->" if path and index == "0" else f"[{index}]{'.' if path else ''}"
        text = f"{self(element.base, POSTFIX)}{step}{path}"
        return (f"&{text}", UNARY) if path and element.path[-1].is_reference else (text, POSTFIX)

    def poly(self, poly: Poly, wide: str = "long") -> Printed:
        """Arithmetic is done in `wide`. A lone atom keeps its type, if that is signed."""
        if poly.constant == LONG.least:  # Its magnitude is no `long`.
            return self._constant(Const(LONG.least, LONG))
        if poly.constant is not None:
            return "-" * (poly.constant < 0) + _whole(abs(poly.constant), wide), UNARY if poly.constant < 0 else POSTFIX
        if poly.atom and _is_signed(poly.atom):
            return self.spell(poly.atom)
        text, is_wide = "", False
        for monomial, factor in sorted(poly.terms, key=lambda term: term[1] < 0):
            parts = [self(atom, UNARY) if _is_signed(atom) else f"(long){self(atom, UNARY)}" for atom in monomial]
            if abs(factor) != 1 or not parts:
                parts.append(_whole(abs(factor), wide))
            narrow = wide != "long" or all(_is_signed(atom) and atom.type != LONG for atom in monomial[:2])
            if monomial and narrow and (len(parts) > 1 or not is_wide):
                parts[0] = f"({wide}){parts[0]}"
            is_wide |= bool(monomial)
            sign = ("-" if factor < 0 else "") if not text else " - " if factor < 0 else " + "
            text += sign + " * ".join(parts)
        return text, SUM

    def _binary(self, binary: Binary) -> Printed:
        op, left, right = binary.op, binary.left, binary.right
        if op in ("min", "max"):
            return f"{self.extreme(op)}({self.integer(left)}, {self.integer(right)})", POSTFIX
        if op in COMPARISONS:
            if isinstance(left, Poly) and isinstance(right, Poly):
                return f"{self.integer(left, SUM)} {op} {self.integer(right, SUM)}", COMPARISON
            return f"{self(left, SUM)} {op} {self(right, SUM)}", COMPARISON
        level = _LEVELS.get(op, BITWISE)
        if level == LOGICAL:
            chained = isinstance(left, Binary) and left.op == op
            return f"{self(left, LOGICAL if chained else BITWISE)} {op} {self(right, BITWISE)}", level
        if isinstance(binary.type, Pointer):
            return f"{self(left, SUM)} + {self.integer(right, PRODUCT)}", level
        if level == BITWISE:
            return f"{self._operand(left, UNARY)} {op} {self(right, UNARY)}", level
        return f"{self._operand(left, level)} {op} {self._operand(right, level + 1)}", level

    def _operand(self, expr: Expr, level: int) -> str:
        """An operand of arithmetic, which must have its own type."""
        if isinstance(expr, Poly) and expr.constant is not None:
            expr = Const(expr.constant, expr.type)
        return self(expr, level)

    def _constant(self, const: Const) -> Printed:
        value, type_ = const.value, const.type
        if isinstance(type_, Real):
            text = _real(value, type_)
        elif not isinstance(type_, Int):
            text = "0"
        elif type_.bits >= 32 and value == type_.least < 0:
            return f"{self(Const(value + 1, type_))} - 1", SUM
        else:
            text = f"{value}{'' if type_.signed or type_.bits < 32 else 'U'}{'L' if type_.bits == 64 else ''}"
        return text, UNARY if text[0] == "-" else POSTFIX


def _whole(value: int, wide: str) -> str:
    """C has no literal for what only a wider type than `long` holds."""
    if value <= LONG.greatest or wide == "long":
        return str(value)
    high, low = divmod(value, 2**62)
    return f"(({wide}){high} * {2**62} + {low})"


def _real(value: float, type_: Real) -> str:
    suffix = "f" if type_.bits == 32 else ""
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}__builtin_inf{suffix}()"
    if suffix:
        shortest = (float(f"{value:.{digits}g}") for digits in range(1, 10))
        value = next(short for short in shortest if c_float(short).value == value)
    return repr(float(value)) + suffix


def _is_signed(atom: Expr) -> bool:
    return isinstance(atom.type, Int) and atom.type.signed and not atom.type.enum


def _is_long(poly: Poly) -> bool:
    return poly.atom is None or poly.atom.type == LONG or not _is_signed(poly.atom)


show = Printer()
