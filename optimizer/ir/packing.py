"""A packed copy of a sparse matrix: what the user says of the matrix, and the statements that make and use the copy."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from optimizer.ir.expr import ZERO, Change, Element, Expr, Poly, Symbol
from optimizer.ir.stmt import Loop, Origin, Stmt
from optimizer.ir.types import LONG, Field, Pointer, Real, Record, Type

CHUNK = 768
"""Rows that share a format. It holds whole blocks of 2, 3, 4 and 6 rows, and whole vectors."""
FEWEST_ROWS, PATIENCE, REPAID_GATHERS, REPAID_SCATTERS = 64, 2, 16, 10
"""A matrix is packed if enough products to repay that are sure to come, or may come once `PATIENCE` have passed."""
SUPPORT = "$"
"""Starts the name of a type that the support code defines."""


def support_type(name: str, real: Real) -> Record:
    return Record(f"{SUPPORT}{name}_{real.name}", f"{SUPPORT}{name}_{real.name}")


def member(pointer: Symbol, name: str, type_: Type = LONG, index: Expr = ZERO) -> Element:
    assert isinstance(pointer.type, Pointer)
    assert isinstance(pointer.type.target, Record)
    return Element(pointer, index, type_, (Field(name, pointer.type.target),))


@dataclass(frozen=True, slots=True)
class Entry(Stmt):
    """One entry of a matrix. It stands only in a `Packing`."""

    row: Poly
    column: Poly
    value: Expr
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.row, self.column, self.value)

    def map(self, change: Change) -> Stmt:
        return Entry(Poly.of(change(self.row)), Poly.of(change(self.column)), change(self.value), self.origin)


@dataclass(frozen=True, slots=True)
class Packing:
    handle: Symbol
    real: Real
    walk: Loop
    """Comes to each `Entry`, in the order of the sums. Rows count from 0."""
    rows: Poly
    is_by_rows: bool
    """Whether each iteration of `walk` is one row."""
    is_open: bool
    """Whether the terms of a row may be added in any order."""
    formats: tuple[str, ...]
    """Empty for all."""
    is_constant: bool
    rises: frozenset[tuple[Poly, Poly, Poly]]
    """The offsets that are known never to fall."""
    inputs: tuple[Symbol, ...]
    """All that `walk` and `rows` read."""


@dataclass(frozen=True, slots=True)
class Inspect(Stmt):
    """Counts a product, and packs the matrix if that is due. Its handle's `entries` are above 0 once it is packed."""

    packing: Packing
    workers: Poly
    repeats: tuple[tuple[Poly | None, bool], ...]
    """Of each loop around it: the most iterations, if that is known, and whether it is sure to make them all."""
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.workers, *(trips for trips, _ in self.repeats if trips), *self.packing.inputs)


@dataclass(frozen=True, slots=True)
class Forget(Stmt):
    """Drops the copy of a matrix whose values may have changed."""

    packing: Packing
    origin: Origin = field(compare=False)


@dataclass(frozen=True, slots=True)
class Multiply(Stmt):
    """For each entry in a chunk of rows: `sums[row] += value * (source[column] * scale)`."""

    handle: Symbol
    chunk: Poly
    source: Element
    scale: Expr
    sums: Element
    """That of the chunk's first row."""
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.handle, self.chunk, self.source, self.scale, self.sums)

    @property
    def reached(self) -> tuple[Element, Element]:
        """What it reads and what it writes, at subscripts of which nothing is known."""
        anywhere = Poly.of(member(self.handle, "any", index=self.chunk))
        return replace(self.source, index=anywhere), replace(self.sums, index=anywhere)

    def map(self, change: Change) -> Stmt:
        source, sums = self.source.map(change), self.sums.map(change)
        return Multiply(self.handle, Poly.of(change(self.chunk)), source, change(self.scale), sums, self.origin)
