"""A blocked copy of a graph's edges, and the statements that make and use it."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.ir.expr import Apply, Change, Element, Expr, Poly, Pure, Symbol
from optimizer.ir.packing import SUPPORT, member
from optimizer.ir.stmt import Loop, Origin, Stmt
from optimizer.ir.types import LONG, Pointer, Record, Type

HIGHEST = 1 << 15
"""The most rows in a block."""
FEWEST_VERTICES = 1 << 14
"""Those of a smaller graph stay in cache."""
NAMES = "edges_"
"""Starts the names of the support code."""
STATE = ("is_used", "height", "begin", "end", "from", "to", "low", "high", "is_first", "is_last", "work")
"""The members of a handle that a fast path reads. `templates/edges.c.j2` explains them."""


def pointer_to(name: str) -> Pointer:
    return Pointer(Record(f"{SUPPORT}{NAMES}{name}", f"{SUPPORT}{NAMES}{name}"))


def supported(name: str, *arguments: Expr, type_: Type = LONG) -> Apply:
    return Apply(Pure(f"{SUPPORT}{NAMES}{name}", 0), arguments, type_)


@dataclass(frozen=True, slots=True)
class Edge(Stmt):
    """One edge, from `column` to `row`, and what is kept with it. It stands only in a `Graph`."""

    row: Poly
    column: Poly
    values: tuple[Expr, ...]
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.row, self.column, *self.values)

    def map(self, change: Change) -> Stmt:
        row, column = Poly.of(change(self.row)), Poly.of(change(self.column))
        return Edge(row, column, tuple(map(change, self.values)), self.origin)


@dataclass(frozen=True, slots=True)
class Graph:
    handle: Symbol = field(compare=False)
    walk: Loop
    """Comes to each `Edge`, in the order of the program."""
    rows: tuple[Poly, Poly]
    columns: tuple[Poly, Poly]
    """With `rows`, the first and the stop that are expected. An edge outside them is left to the program's loops."""
    is_by_rows: bool
    """Whether each iteration of `walk` is one row."""
    is_open: bool
    """Whether the edges of a row may come in any order."""
    sizes: tuple[Poly, Poly]
    """The bytes that are used of each row, and of each column."""
    inputs: tuple[Symbol, ...] = field(compare=False)
    is_faster: bool = field(default=False, compare=False)
    """Whether the copy saves work at each edge. A sample would not show it, as it finds the terms out of cache."""


@dataclass(frozen=True, slots=True)
class Survey(Stmt):
    """Starts a pass over the edges. It sets `is_used` if blocks may pay."""

    graph: Graph
    workers: Poly
    repeats: tuple[tuple[Poly | None, bool], ...]
    """As for an `Inspect`."""
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.graph.handle, self.workers, *(trips for trips, _ in self.repeats if trips), *self.graph.inputs)


@dataclass(frozen=True, slots=True)
class Advance(Stmt):
    """Copies the edges that are due, and plans the next step of the pass."""

    graph: Graph
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.graph.handle, *self.graph.inputs)


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit(Loop):
    """Runs its body for each copied edge of one block. Its `stop` names the handle and the block."""

    values: tuple[Type, ...]

    @property
    def extent(self) -> Element:
        assert isinstance(self.stop.atom, Element)
        return self.stop.atom

    def part(self, name: str, type_: Type = LONG) -> Element:
        """The `row`, the `column`, or `value0`, `value1` and so on of the edge."""
        return member(self.extent.buffer, name, type_, Poly.of(self.index))
