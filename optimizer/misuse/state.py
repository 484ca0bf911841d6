"""What is sure to hold at one point of a function. An unknown value is a symbol of its own, which never changes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from optimizer.analysis.facts import Facts, conjuncts
from optimizer.ir.expr import (
    COMPARISONS,
    FALSE,
    TRUE,
    ZERO,
    Address,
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
from optimizer.ir.region import Assume
from optimizer.ir.simplify import compare, constant, fold, negate, number, quotient, truth
from optimizer.ir.types import INT, VOID, Field, Int, Pointer, Real, Record, Type

_MAX_CONDITIONS, _MAX_TERMS = 40, 12


@dataclass(frozen=True, slots=True)
class Place(Expr):
    """The value of a pointer."""

    base: Expr
    """An unknown pointer, a string, or the address of a variable or of a member."""
    offset: Poly
    type: Type = field(compare=False)
    marks: frozenset[object] = field(default=frozenset(), compare=False)
    """Pointers that are derived from it have them too."""


Cell = tuple[Place, tuple[Field, ...]]


@dataclass
class State:
    variables: dict[Symbol, Expr] = field(default_factory=dict)
    memory: dict[Cell, Expr] = field(default_factory=dict)
    conditions: tuple[Expr, ...] = ()

    def copy(self) -> State:
        return State(dict(self.variables), dict(self.memory), self.conditions)

    def given(self, condition: Expr) -> State:
        return replace(self.copy(), conditions=(*self.conditions, *conjuncts(condition))[-_MAX_CONDITIONS:])

    def joined(self, other: State) -> State:
        variables = {key: value for key, value in self.variables.items() if other.variables.get(key) == value}
        memory = {key: value for key, value in self.memory.items() if other.memory.get(key) == value}
        return State(variables, memory, tuple(each for each in self.conditions if each in other.conditions))

    def forget(self, variables: Iterable[Symbol]) -> None:
        """With their members, and what pointers to them have read."""
        for variable in variables:
            self.variables.pop(variable, None)
            if isinstance(variable.type, Record):
                self.memory = (
                    {}
                    if variable.exposed
                    else {k: v for k, v in self.memory.items() if variable not in symbols(k[0].base)}
                )
            elif variable.exposed:
                self.memory = {
                    key: value for key, value in self.memory.items() if key[1] or value.type != variable.type
                }

    def forget_memory(self, type_: Type | None = None) -> None:
        """All that a store of this type may reach. A store of a number is taken to leave other types alone."""

        def is_hit(other: Type) -> bool:
            return type_ is None or type(other) is type(type_) or (isinstance(type_, Int) and type_.bits == 8)

        self.memory = {key: value for key, value in self.memory.items() if not is_hit(value.type)}
        self.variables = {key: value for key, value in self.variables.items() if not (key.exposed and is_hit(key.type))}

    def decide(self, condition: Expr) -> bool | None:
        match condition:
            case Binary("&&" | "||" as op, left, right):
                sides, decisive = (self.decide(left), self.decide(right)), op == "||"
                return decisive if decisive in sides else None if None in sides else not decisive
            case Unary("!", operand) if (known := self.decide(operand)) is not None:
                return not known
        return _facts(self.conditions).decide(condition)

    def proves(self, poly: Poly) -> bool:
        return _facts(self.conditions).proves(poly)

    def condition(self, expr: Expr, loads: list[Place] | None = None) -> Expr:
        match expr:
            case Binary("&&" | "||" as op, left, right):
                return fold(Binary(op, self.condition(left, loads), self.condition(right), INT))
            case Unary("!", operand):
                return negate(self.condition(operand, loads))
            case Binary(op, left, right) if op in COMPARISONS:
                return self._compared(op, self.value(left, loads), self.value(right, loads))
        return expr if isinstance(expr := truth(expr), Const) else self.condition(expr, loads)

    def value(self, expr: Expr, loads: list[Place] | None = None) -> Expr:
        """An integer is a `Poly`, and a pointer a `Place`. `loads` gets what is sure to be read."""
        match expr:
            case Symbol():
                if expr not in self.variables:
                    is_known = expr.hint is not None and (expr.storage == "macro" or expr.const)
                    self.variables[expr] = self.value(expr.hint) if is_known and expr.hint else unknown(expr)
                return self.variables[expr]
            case Const() | Text() | Poly():
                return _wrapped(expr) if number(expr) is not None or isinstance(expr, Text) else unknown(expr)
            case Element():
                return self._load(expr, loads)
            case Address(Symbol()):
                return Place(expr, ZERO, expr.type)
            case Address(Element() as element):
                place = self.place(element, loads)
                member = Address(Element(place.base, place.offset, element.type, element.path), expr.type)
                return Place(member, ZERO, expr.type, place.marks) if element.path else place
            case Select(condition, then, orelse):
                if (known := self.decide(chosen := self.condition(condition, loads))) is not None:
                    return self.value(then if known else orelse, loads)
                return _wrapped(fold(Select(chosen, self.value(then), self.value(orelse), expr.type)))
            case Binary() | Unary("!") if isinstance(expr, Unary) or expr.op in COMPARISONS | {"&&", "||"}:
                holds = self.condition(expr, loads)
                return _wrapped(holds if (known := self.decide(holds)) is None else TRUE if known else FALSE)
        return self._computed(expr.map(lambda operand: self.value(operand, loads)))

    def place(self, element: Element, loads: list[Place] | None = None) -> Place:
        base, index = self.value(element.base, loads), self.value(element.index, loads)
        assert isinstance(base, Place)
        return replace(base, offset=base.offset + index)

    def store(self, target: Symbol | Element, value: Expr, loads: list[Place] | None = None) -> Place | None:
        """Tells where in memory it stores."""
        if isinstance(target, Symbol):
            self.forget([target])
            self.variables[target] = value
            return None
        place = self.place(target, loads)
        if variable := _variable_at(place, target):
            self.store(variable, value)
            return place
        if isinstance(place.base, Address) and isinstance(place.base.place, Symbol):
            self.variables.pop(place.base.place, None)
        others = {
            key: old
            for key, old in self.memory.items()
            if key[1] and target.path and key[1][-1] != target.path[-1] and isinstance(target.type, Int | Pointer)
        }
        self.forget_memory(target.type if isinstance(target.type, Int | Pointer | Real) else None)
        self.memory |= {**others, (place, target.path): value}
        return place

    def _load(self, element: Element, loads: list[Place] | None) -> Expr:
        place = self.place(element, loads)
        if loads is not None:
            loads.append(place)
        if variable := _variable_at(place, element):
            return self.value(variable)
        if isinstance(letter := fold(Element(place.base, place.offset, element.type)), Const):
            return _wrapped(letter)
        if (place, element.path) not in self.memory:
            self.memory[place, element.path] = unknown(element)
        return self.memory[place, element.path]

    def _compared(self, op: str, left: Expr, right: Expr) -> Expr:
        if isinstance(left, Place) and isinstance(right, Place) and left.base == right.base:
            left, right = left.offset, right.offset
        return compare(op, left, right)

    def _computed(self, expr: Expr) -> Expr:
        """Its operands are values. Signed arithmetic does not overflow, and a size fits the type that it is cast to."""
        type_, exact = expr.type, None
        match expr:
            case Binary("+", Place() as place, Poly() as steps):
                return replace(place, offset=place.offset + steps)
            case Cast(Place() as place, Pointer(target)):
                was = place.base.type.target if isinstance(place.base.type, Pointer) else None
                return place if not place.offset.terms or target in (was, VOID) else unknown(expr)
            case Binary("+" | "-" | "*" as op, Poly() as left, Poly() as right, Int()):
                exact = left + right if op == "+" else left - right if op == "-" else left * right
            case Binary("/", Poly() as left, Poly(constant=int(divisor))) if divisor and left.constant is None:
                is_whole = all(factor % divisor == 0 for _, factor in left.terms)
                exact = quotient(left, divisor) if is_whole else None
            case Unary("-", Poly() as operand, Int()):
                exact = -operand
            case Cast(Poly() as operand, Int(bits=32 | 64)):
                exact = operand
        if exact is None or not isinstance(type_, Int):
            return _wrapped(fold(expr))
        if exact.constant is not None:
            return _wrapped(constant(exact.constant, type_))
        if len(exact.terms) > _MAX_TERMS or len(exact.terms[0][0]) > 4:
            return unknown(expr)
        # A sum of sizes is a size. A difference may wrap.
        may_wrap = not type_.signed and any(factor < 0 for _, factor in exact.terms) and not self.proves(exact)
        return _wrapped(Cast(exact, type_) if may_wrap else Poly(exact.terms, type_))


def unknown(like: Expr) -> Expr:
    return _wrapped(Symbol(like.name if isinstance(like, Symbol) else "?", like.type))


@lru_cache(maxsize=64)
def _facts(conditions: tuple[Expr, ...]) -> Facts:
    return Facts(map(Assume, conditions))


def _wrapped(expr: Expr) -> Expr:
    if isinstance(expr, Place):
        return expr
    if isinstance(expr.type, Pointer):
        return Place(expr, ZERO, expr.type)
    return Poly(Poly.of(expr).terms, expr.type) if isinstance(expr.type, Int) else expr


def _variable_at(place: Place, element: Element) -> Symbol | None:
    match place.base:
        case Address(Symbol() as variable) if not (element.path or place.offset.terms):
            return variable if variable.type == element.type else None
    return None
