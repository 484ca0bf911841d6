"""What statements read and write, as far as can be told without a guard. The ranks would not agree on one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from optimizer.ir.expr import ZERO, Address, Binary, Cast, Element, Expr, Symbol
from optimizer.ir.function import Function
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Call, Opaque
from optimizer.ir.types import VOID, Field, Int, Pointer, Real, Type, is_scalar
from optimizer.ir.walk import statements, target_of
from optimizer.messages.library import Passing


@dataclass(frozen=True)
class Place:
    root: Symbol | str | None
    """A variable, a pointer that leads to it, or a name that a declaration may hide."""
    type: Type = VOID
    is_direct: bool = True
    is_open: bool = False
    """Whether a pointer of unknown origin may lead to it."""
    index: int | float | None = None
    path: tuple[Field, ...] = ()

    def meets(self, other: Place) -> bool:
        if self.root is not None and (self.root, self.is_direct) == (other.root, other.is_direct):
            if None not in (self.index, other.index) and self.index != other.index:
                return False
        elif not (self.is_open and other.is_open) or (self.is_direct and other.is_direct):
            return False
        members = self.path and other.path and is_scalar(self.type) and is_scalar(other.type)
        return not (members and self.path[-1] != other.path[-1]) and _may_alias(self.type, other.type)


@dataclass(frozen=True)
class Touch:
    reads: frozenset[Place] = frozenset()
    writes: frozenset[Place] = frozenset()

    def __or__(self, other: Touch) -> Touch:
        return Touch(self.reads | other.reads, self.writes | other.writes)

    def conflict(self, other: Touch) -> Place | None:
        """What keeps the two in their order."""
        sides = ((self.writes, other.reads | other.writes), (other.writes, self.reads))
        found = [one for written, touched in sides for one in written if any(map(one.meets, touched))]
        return min(found, key=name_of, default=None)


ANYWHERE = Place(None, is_direct=False, is_open=True)


def names_in(text: str) -> frozenset[Place]:
    return frozenset(map(Place, re.findall(r"[A-Za-z_]\w*", text)))


def name_of(place: Place) -> str:
    if place.root is None:
        return "memory that a pointer leads to"
    name = place.root if isinstance(place.root, str) else place.root.name
    return f"`{name}`" if place.is_direct else f"what `{name}` points to"


class Memory:
    """Of one function, and of the wrappers that are inlined into it."""

    def __init__(self, passing: Passing, function: Function) -> None:
        self._passing = passing
        self._is_typed = "-fno-strict-aliasing" not in passing.unit.command.flags
        self._homes: dict[Symbol, tuple[Symbol, Function]] = {}
        self._function = function
        self._kept: dict[tuple[Symbol, Function], bool] = {}

    def adopt(self, copy: Symbol, variable: Symbol, wrapper: Function) -> None:
        self._homes[copy] = variable, wrapper

    def touch(self, block: Block) -> Touch:
        """It has no calls."""
        every = statements(block)
        copies: dict[Symbol, list[Expr]] = {}
        for stmt in every:
            if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol):
                own = copies.setdefault(stmt.target, [])
                own.append(stmt.value)
        targets = (target for stmt in every if (target := target_of(stmt)))
        return Touch(
            frozenset(place for stmt in every for expr in stmt.exprs for place in self._reads(expr, copies)),
            frozenset(place for target in targets for place in self._places(target, copies)),
        )

    def reads(self, exprs: Iterable[Expr]) -> frozenset[Place]:
        return frozenset(place for expr in exprs for place in self._reads(expr, {}))

    def buffer(self, pointer: Expr, count: int | None) -> frozenset[Place]:
        """The first `count` elements that it leads to."""
        pointer = uncast(pointer)
        if number(pointer) == 0:
            return frozenset()
        type_ = pointer.type.target if isinstance(pointer.type, Pointer) else VOID
        if count == 1 and type_ != VOID:
            first = pointer.place if isinstance(pointer, Address) else Element(pointer, ZERO, type_)
            return frozenset(self._places(first, {}))
        roots = self._roots(pointer, {}, ())
        return frozenset(self._place(root, type_, is_direct=is_direct) for root, is_direct in roots)

    def _reads(self, expr: Expr, copies: Mapping[Symbol, Sequence[Expr]]) -> Iterator[Place]:
        if isinstance(expr, Element) or (isinstance(expr, Symbol) and not expr.length):
            yield from self._places(expr, copies)
        for operand in expr.operands:
            yield from self._reads(operand, copies)

    def _places(self, place: Symbol | Element, copies: Mapping[Symbol, Sequence[Expr]]) -> Iterator[Place]:
        if isinstance(place, Symbol):
            yield self._place(place, VOID if place.length else place.type, is_direct=True)
            return
        base, index = place.base, number(place.index)
        if isinstance(base, Binary) and index is not None and (offset := number(base.right)) is not None:
            base, index = base.left, index + offset
        is_exact = isinstance(base, Symbol) and base not in copies
        for root, is_direct in self._roots(base, copies, ()):
            own = self._place(root, place.type, is_direct=is_direct)
            yield Place(root, own.type, is_direct, own.is_open, index if is_exact else None, place.path)

    def _place(self, root: Symbol | None, type_: Type, *, is_direct: bool) -> Place:
        is_open = root is None or not is_direct or self._is_open(root)
        return Place(root, type_ if self._is_typed else VOID, is_direct, is_open)

    def _roots(
        self, pointer: Expr, copies: Mapping[Symbol, Sequence[Expr]], seen: tuple[Symbol, ...]
    ) -> Iterator[tuple[Symbol | None, bool]]:
        """Each with whether the pointer leads into that variable itself."""
        match pointer:
            case Address(Symbol() as variable):
                yield variable, True
            case Address(Element(base)) | Binary("+", base) | Cast(base):
                yield from self._roots(base, copies, seen)
            case Symbol() if pointer.length:
                yield pointer, True
            case Symbol() if pointer in copies:
                for value in copies[pointer] if pointer not in seen else ():
                    yield from self._roots(value, copies, (*seen, pointer))
                yield from [(None, False)] if pointer.declared else []
            case Symbol():
                yield pointer, False
            case _:
                yield None, False

    def _is_open(self, variable: Symbol) -> bool:
        own, function = self._homes.get(variable, (variable, self._function))
        if own.storage == "static" or not (own.exposed or own.length):
            return own.exposed or bool(own.length)
        return bool(own.declared) and self._is_kept(own, function)

    def _is_kept(self, symbol: Symbol, function: Function, *, is_pointer: bool = False) -> bool:
        """Whether its address, or with `is_pointer` its value, may get anywhere but into calls that only use it."""
        if (symbol, function) not in self._kept:
            self._kept[symbol, function] = True
            self._kept[symbol, function] = self._escapes(symbol, function, is_pointer or bool(symbol.length))
        return self._kept[symbol, function]

    def _escapes(self, symbol: Symbol, function: Function, is_pointer: bool) -> bool:
        def is_address(expr: Expr) -> bool:
            match expr:
                case Address(Element(base)) | Binary("+", base) | Cast(base):
                    return is_address(base)
            return expr is symbol if is_pointer else isinstance(expr, Address) and expr.place is symbol

        def leaks(expr: Expr) -> bool:
            if isinstance(expr, Element) and is_address(expr.base):
                return leaks(expr.index)
            return is_address(expr) or any(map(leaks, expr.operands))

        if symbol.name in skipped_words(self._passing, function):
            return True
        for stmt in statements(function.body):
            if isinstance(stmt, Opaque):
                is_leak = symbol in stmt.mentions
            elif isinstance(stmt, Call):
                arguments = enumerate(stmt.arguments)
                is_leak = any(self._keeps(stmt, at) if is_address(each) else leaks(each) for at, each in arguments)
            elif isinstance(stmt, Assign):
                is_leak = leaks(stmt.value) or (isinstance(stmt.target, Element) and leaks(stmt.target))
            else:
                is_leak = any(map(leaks, stmt.exprs))
            if is_leak:
                return True
        return False

    def _keeps(self, call: Call, position: int) -> bool:
        if helper := self._passing.body(call.callee):
            parameter = helper.parameters[position : position + 1]
            return not parameter or parameter[0].exposed or self._is_kept(parameter[0], helper, is_pointer=True)
        return not self._passing.routines.borrows(call.callee, position)


def skipped_words(passing: Passing, function: Function) -> set[str]:
    """Those that only another build has in it."""
    unit, span = passing.unit, function.span
    ranges = (each for each in unit.text_of(span.file).skipped if span.start <= each[0] < span.end)
    return {word for first, last in ranges for word in unit.words_reached(span.file, first, last)}


def uncast(expr: Expr) -> Expr:
    return uncast(expr.operand) if isinstance(expr, Cast) and isinstance(expr.type, Pointer) else expr


def _may_alias(one: Type, other: Type) -> bool:
    def kind(type_: Type) -> object:
        if isinstance(type_, Real) or (isinstance(type_, Int) and type_.bits > 8):
            return type(type_), type_.bits
        return Pointer if isinstance(type_, Pointer) else None

    return None in (kind(one), kind(other)) or kind(one) == kind(other)
