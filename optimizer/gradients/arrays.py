"""The arrays that a gradient allocates, and loops over them."""

from __future__ import annotations

from collections.abc import Callable, Set

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.subscripts import limits, union
from optimizer.gradients.slicing import Around, Reserve, changed
from optimizer.ir.expr import ZERO, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.region import is_fixed
from optimizer.ir.simplify import constant, extreme
from optimizer.ir.stmt import Assign, Block, Loop, Origin
from optimizer.ir.types import LONG, Pointer, Type

_MOST_RANGES = 6
"""More belong to a stencil, which reaches about all of its array, and take long to compare."""


class Arrays:
    def __init__(self, facts: Facts, fixed: Set[Symbol]) -> None:
        self.facts, self.fixed = facts, set(fixed)
        self.lengths: dict[Symbol, Poly] = {}
        """Of all that are written, but for those that a `Reserve` makes room in."""
        self.own: list[Symbol] = []
        self.cleared: set[Symbol] = set()
        """Those that start as zeros."""
        self.names: dict[Poly, Symbol] = {}
        """Sizes that are computed in advance."""

    def named(self, name: str, size: Poly) -> Poly:
        """As one symbol, it can be told for the length of a row."""
        if size.constant is not None:
            return size
        self.fixed.add(symbol := self.names.setdefault(size, Symbol(name, LONG)))
        return Poly.of(symbol)

    def new(self, name: str, type_: Type, length: Poly | None) -> Symbol:
        self.own.append(array := Symbol(name, Pointer(type_), "heap"))
        self.lengths |= {} if length is None else {array: length}
        return array

    def sized(self, name: str, type_: Type, length: Poly, around: Around, origin: Origin) -> tuple[Symbol, Block]:
        """With what makes room in it, unless its greatest length is known in advance."""
        most = self.facts.bound(length, Scope.of(around).ranges, upper=True)
        if most is not None and self.is_fixed(most):
            return self.new(name, type_, most), ()
        array = self.new(name, type_, None)
        return array, (Reserve(array, length, origin),)

    def is_fixed(self, expr: Expr) -> bool:
        return is_fixed(expr, self.fixed) and self.facts.is_total(expr)

    def span(self, block: Block, array: Symbol, around: Around, unset: Set[Symbol] = frozenset()) -> tuple[Poly, Poly]:
        """A range within the array that holds all that the block touches, and can be computed before it."""
        length, scope, moving = self.lengths[array], Scope.of(around), changed(block).union(unset)
        own = (access for access in accesses(block) if access.storage[0] is array)
        found = [limits(access.subscript, access.bounds, self.facts) for access in own]
        known = [each for each in found if each and all(self._is_known(edge, moving) for edge in each)]
        if not found or len(known) < len(found):
            return ZERO, length
        if len(set(known)) > _MOST_RANGES and all(self.is_fixed(edge) for each in known for edge in each):
            return ZERO, length
        low, last = union(known, self.facts)
        if self.is_fixed(low) and self.is_fixed(last) and (length - last).constant is not None and low.constant:
            return ZERO, length
        low = low if self.facts.proves(low, scope) else extreme("max", low, ZERO)
        return low, last + 1 if self.facts.proves(length - 1 - last, scope) else extreme("min", last + 1, length)

    def _is_known(self, edge: Poly, moving: Set[Symbol]) -> bool:
        return self.facts.is_total(edge) and moving.isdisjoint(symbols(edge))


def at(array: Symbol, index: Expr | int) -> Element:
    assert isinstance(array.type, Pointer)
    return Element(array, Poly.of(index), array.type.target)


def target_type(array: Symbol) -> Type:
    return at(array, 0).type


def counting(start: Poly, stop: Poly, body: Callable[[Poly], Block], origin: Origin, name: str = "k") -> Loop:
    index = Symbol(name, LONG)
    return Loop(index, start, stop, body(Poly.of(index)), origin)


def copying(to: Symbol, from_: Symbol, span: tuple[Poly, Poly], origin: Origin) -> Loop:
    return counting(*span, lambda k: (Assign(at(to, k), at(from_, k), origin),), origin)


def clearing(array: Symbol, span: tuple[Poly, Poly], origin: Origin) -> Loop:
    return counting(*span, lambda k: (Assign(at(array, k), constant(0, target_type(array)), origin),), origin)
