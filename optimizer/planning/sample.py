"""A region at nominal sizes, seen in the middle iteration of each loop: its trips, and how its accesses move."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import prod

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.analysis.work import operations
from optimizer.ir import machine
from optimizer.ir.edges import Advance
from optimizer.ir.expr import Binary, Cast, Const, Element, Expr, Poly, Select, Symbol, Unary, loads, nodes, symbols
from optimizer.ir.packing import Multiply
from optimizer.ir.region import Allocate, Let, Region, Scan, table_subscripts
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, While
from optimizer.ir.types import Int, size_of
from optimizer.ir.walk import statements

CACHE, STEPS = 1 << 20, 20
ROW = 10
_MACHINE = {machine.WORKERS: 1, machine.CACHE_BYTES: CACHE, machine.TILE_COLUMNS[32]: 16, machine.TILE_COLUMNS[64]: 8}
_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "min": min,
    "max": max,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "/": lambda a, b: int(a / (b or 1)),
    "%": lambda a, b: a % (b or 1),
    "&": operator.and_,
    "&&": lambda a, b: a and b,
    "||": lambda a, b: a or b,
}

_Values = dict[Symbol, int]


@dataclass(frozen=True)
class Reference:
    storage: Storage
    size: int
    writes: bool
    positions: tuple[tuple[int, ...], ...]
    """Its subscripts in the middle; then, for each loop around it, with that loop one iteration on."""
    limit: float
    """The most elements that its buffer may have."""


@dataclass(frozen=True)
class Repeat:
    trips: int
    body: tuple[Reference | Repeat, ...]


def uses_copy(block: Block) -> bool:
    """Whether it works on a packed copy of a matrix or a graph."""
    return any(isinstance(stmt, Multiply | Advance) for stmt in statements(block))


class Sample:
    def __init__(self, region: Region, length: int, known: Mapping[Symbol, int]) -> None:
        """`length` is the value of each size that is not `known`."""
        self.operations = 0.0
        self._length = length
        self._limits: dict[Symbol, int] = {}
        values = {**_MACHINE, **known}
        scans: list[Reference | Repeat] = []
        for guard in region.guards:
            if isinstance(guard, Let) and isinstance(guard.symbol.type, Int) and not loads(guard.value):
                values[guard.symbol] = self._value(guard.value, values)
            elif isinstance(guard, Allocate):
                self._limits[guard.symbol] = self._value(guard.length, values)
            elif isinstance(guard, Scan):
                scans += self._block(guard.body, [dict(values)], 0)
        self.body = (*scans, *self._block(region.body, [values], 1))

    def _block(self, block: Block, views: list[_Values], times: float) -> Iterator[Reference | Repeat]:
        """`views` are the integers' values for each of a reference's `positions`."""
        for stmt in block:
            if isinstance(stmt, Assign | Reduce):
                self.operations += times * (operations(stmt.value) + isinstance(stmt, Reduce))
                yield from (self._reference(each, views, writes=False) for e in stmt.exprs for each in loads(e))
                if isinstance(stmt.target, Element):
                    yield self._reference(stmt.target, views, writes=True)
                elif isinstance(stmt, Assign) and isinstance(stmt.target.type, Int):
                    for values in views:
                        values[stmt.target] = self._value(stmt.value, values)
            elif isinstance(stmt, If) and uses_copy(stmt.then):
                yield from self._block(stmt.orelse, views, times)  # What packing saves depends on the matrix.
            elif isinstance(stmt, If):
                is_known = all(isinstance(n.type, Int) and not isinstance(n, Element) for n in nodes(stmt.condition))
                sides = (
                    [stmt.then if self._value(stmt.condition, views[0]) else stmt.orelse]
                    if is_known
                    else stmt.blocks[stmt.rare :]
                )
                yield from (self._reference(each, views, writes=False) for each in loads(stmt.condition))
                yield from self._block(max(sides, key=lambda side: len(statements(side))), views, times)
            elif isinstance(stmt, While):
                yield Repeat(STEPS, tuple(self._block(stmt.body, [*views, dict(views[0])], times * STEPS)))
            elif isinstance(stmt, Loop):
                yield from self._loop(stmt, views, times)

    def _loop(self, loop: Loop, views: list[_Values], times: float) -> Iterator[Reference | Repeat]:
        bounds = [(self._value(loop.start, values), self._value(loop.trips, values)) for values in views]
        trips = bounds[0][1]
        if trips == 2 and loop.sealed:  # Two phases are unlike each other.
            for turn in range(trips):
                own = [{**values, loop.index: start + turn} for values, (start, _) in zip(views, bounds, strict=True)]
                yield from self._block(loop.body, own, times)
        elif trips > 0:
            middle = (trips - 1) // 2
            own = [{**values, loop.index: start + middle} for values, (start, _) in zip(views, bounds, strict=True)]
            own.append({**own[0], loop.index: own[0][loop.index] + 1})
            yield Repeat(trips, tuple(self._block(loop.body, own, times * trips)))

    def _reference(self, element: Element, views: list[_Values], *, writes: bool) -> Reference:
        subscripts = table_subscripts(element)
        positions = tuple(tuple(self._value(each, values) for each in subscripts) for values in views)
        limit = self._limits.get(element.buffer, self._length if loads(element.index) else float("inf"))
        return Reference(storage_of(element), size_of(element.type), writes, positions, limit)

    def _value(self, expr: Expr, values: _Values) -> int:
        """An array of integers is taken to hold the starts of short rows."""
        match expr:
            case Poly():
                return sum(factor * prod(self._value(atom, values) for atom in atoms) for atoms, factor in expr.terms)
            case Symbol() if expr in values:
                return values[expr]
            case Const(int(value)) | Symbol(hint=Const(int(value))):
                return value
            case Cast(operand):
                return self._value(operand, values)
            case Unary(op, operand):
                return int(not self._value(operand, values)) if op == "!" else -self._value(operand, values)
            case Select(condition, then, orelse):
                return self._value(then if self._value(condition, values) else orelse, values)
            case Element(_, index) if symbols(index):
                return ROW * self._value(index, values)
            case Binary(op, left, right) if op in _OPERATIONS:
                return int(_OPERATIONS[op](self._value(left, values), self._value(right, values)))
        return self._length
