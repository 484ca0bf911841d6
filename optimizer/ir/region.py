"""A region in the normal form, and the assumptions under which it equals the user's code."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from optimizer.ir.expr import Element, Expr, Poly, Symbol
from optimizer.ir.stmt import Block, Origin
from optimizer.ir.traversal import Relaxation, Traversal
from optimizer.ir.types import LONG


class Refusal(Exception):
    """Why something is left alone: a stable code, the place to blame, and the cause."""

    def __init__(self, code: str, origin: Origin | None, cause: str) -> None:
        super().__init__(cause)
        self.code = code
        self.origin = origin
        self.cause = cause


@dataclass(frozen=True, slots=True)
class Let:
    """Names a value that is fixed throughout the region."""

    symbol: Symbol
    value: Expr


@dataclass(frozen=True, slots=True)
class Assume:
    condition: Expr


@dataclass(frozen=True, slots=True)
class Extent:
    """The memory from `first` through `last`."""

    first: Element
    last: Element


@dataclass(frozen=True, slots=True)
class Disjoint:
    left: Extent
    right: Extent


@dataclass(frozen=True, slots=True)
class Scan:
    """Reads index arrays, to find the range of the subscripts that they give."""

    body: Block
    results: tuple[Symbol, ...]
    is_constant: bool = False
    """Whether the user has promised that those arrays never change."""
    fills: tuple[Symbol, Poly] | None = None
    """An array that it allocates and writes, and its length."""
    rise: tuple[Poly, Poly, Poly] | None = None
    """With the guard that follows, it shows that this offset never falls as `ROW` goes from the second to the third."""

    ROW: ClassVar[Symbol] = Symbol("row", LONG)


TABLE_PITCH = 1 << 44
"""`rows[i][j]` is the element `i * TABLE_PITCH + j` of a table."""


def table_position(subscript: Poly) -> tuple[Poly, Poly]:
    row = Poly.total((atoms, (factor + TABLE_PITCH // 2) // TABLE_PITCH) for atoms, factor in subscript.terms)
    return row, subscript - row * TABLE_PITCH


def table_subscripts(element: Element) -> list[Poly]:
    """`i` and `j` of `rows[i][j]`, or the three of `planes[i][j][k]`."""
    found = [Poly.of(element.index)]
    for _ in range(element.buffer.levels):
        found[:1] = table_position(found[0])
    return found


@dataclass(frozen=True, slots=True)
class Rows:
    """No row of a table overlaps another row or an extent, where either is written."""

    tables: tuple[tuple[Extent, bool], ...]
    """From the first column of the first row to the last of the last, and whether it is written."""
    others: tuple[tuple[Extent, bool], ...]
    boxes: tuple[Extent, ...] = ()
    """Of tables of planes: the parts whose row pointers the program is sure to read."""


@dataclass(frozen=True, slots=True)
class Allocate:
    """A buffer of the fast path's own, with a copy for each thread. If there is no memory, the user's code runs."""

    symbol: Symbol
    length: Poly
    shared: bool = False
    """Whether one copy serves all threads."""


@dataclass(frozen=True, slots=True)
class Threads:
    """Sets the number of OpenMP's threads, as the region is sure to. Doing so again changes nothing."""

    count: Expr
    routine: str


Guard = Let | Assume | Disjoint | Scan | Rows | Allocate | Threads


@dataclass(frozen=True)
class Hint:
    """What `--data` says of a matrix."""

    name: str
    formats: tuple[str, ...]
    """Empty if none would pay."""
    is_constant: bool
    is_scattered: bool | None = None
    """Whether its entries lie all over a long vector, as a graph's edges do. None if that is not known."""


@dataclass(frozen=True)
class Region:
    """Under its guards, distinct buffers do not overlap where either is written."""

    guards: tuple[Guard, ...]
    """Evaluated in order, before anything is written. Each may rely on those before it."""
    body: Block
    """Every path through it ends in an `Exit`."""
    inputs: tuple[Symbol, ...]
    """Never assigned. The call site gives each the value of its `spelling`."""
    scratch: frozenset[Symbol] = frozenset()
    """Buffers that nothing reads once the region has ended."""
    scanned: tuple[Extent, ...] = ()
    """All that is written of each buffer whose subscripts are read from an array."""
    measured: tuple[Extent, ...] = ()
    """All that the scans have found, also of buffers that are only read."""
    reassociate: bool = False
    hints: tuple[Hint, ...] = ()
    traversals: tuple[Traversal, ...] = ()
    """Its searches that still take each level from their queues."""
    relaxations: tuple[Relaxation, ...] = ()
    wraps: bool = False
    """Whether signed overflow is defined."""
    steps: tuple[str, ...] = field(default=(), compare=False)

    @property
    def fixed(self) -> frozenset[Symbol]:
        """The symbols that a guard may read, macros apart."""
        return frozenset((*self.inputs, *(guard.symbol for guard in self.guards if isinstance(guard, Let))))


def is_fixed(expr: Expr, fixed: frozenset[Symbol] | set[Symbol]) -> bool:
    """Whether a guard can evaluate `expr`, and gets the value that it has anywhere in the region."""
    match expr:
        case Symbol():
            return expr in fixed or expr.storage in ("macro", "machine")
        case Element():
            return False
        case Poly():
            return all(is_fixed(atom, fixed) for monomial, _ in expr.terms for atom in monomial)
    return all(is_fixed(operand, fixed) for operand in expr.operands)
