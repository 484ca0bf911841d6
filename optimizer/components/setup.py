"""What a component works out before the region runs: sizes, further guards, and buffers of its own."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Scope
from optimizer.ir import machine
from optimizer.ir.expr import ONE, ZERO, Element, Expr, Poly, Symbol
from optimizer.ir.region import Allocate, Let, Region
from optimizer.ir.simplify import extreme
from optimizer.ir.stmt import Block, Loop, Origin
from optimizer.ir.types import LONG, Pointer, Type
from optimizer.normalize.assumptions import Assumptions


class Setup(Assumptions):
    def __init__(self, region: Region) -> None:
        super().__init__(region.inputs, region.guards)
        self._region = region

    @property
    def region(self) -> Region:
        return replace(self._region, guards=tuple(self.guards))

    @property
    def workers(self) -> Poly:
        return self.size("workers", Poly.of(machine.WORKERS))

    @property
    def cache(self) -> Poly:
        return self.size("cache", Poly.of(machine.CACHE_BYTES))

    def size(self, name: str, value: Expr | int) -> Poly:
        """The value under a name, unless it is a number."""
        value = Poly.of(value)
        if value.constant is not None:
            return value
        symbol = next((g.symbol for g in self.guards if isinstance(g, Let) and g.value == value), Symbol(name, LONG))
        self.define(symbol, value)
        self.facts.define(symbol, value)
        return Poly.of(symbol)

    def count(self, name: str, value: Expr | int) -> Poly:
        """At least 1."""
        return self.size(name, extreme("max", Poly.of(value), ONE))

    def buffer(self, name: str, type_: Type, length: Poly, *, shared: bool = False) -> Symbol:
        symbol = Symbol(name, Pointer(type_))
        self.guards.append(Allocate(symbol, length, shared))
        return symbol

    def work(self, block: Block, around: tuple[Loop, ...] = ()) -> Poly:
        """Its loads and stores, with each loop at its longest."""
        total = ZERO
        for access in accesses(block):
            if isinstance(access.place, Element):
                times = ONE
                for depth, loop in enumerate(access.loops):
                    trips = self.facts.bound(loop.trips, Scope.of((*around, *access.loops[:depth])).ranges, upper=True)
                    times *= trips if trips and self.can_guard(trips) else 8
                total += times
        return total


def counting(name: str, stop: Poly | int, origin: Origin, start: Poly | int = 0) -> Loop:
    """With no body yet. Its index is called after the last part of its name."""
    return Loop(Symbol(name.rpartition(".")[2], LONG), Poly.of(start), Poly.of(stop), (), origin, name)
