"""The reads and writes of a block in the normal form, each with the loops around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from optimizer.ir.expr import ZERO, Binary, Element, Expr, Poly, Select, Symbol
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, If, Loop, Reduce, Stmt, While, remembered
from optimizer.ir.types import Field
from optimizer.ir.walk import escapes

Storage = tuple[Symbol, tuple[Field, ...] | None]
"""A buffer with one member of its elements, or with None a scalar. No two overlap where either is written."""


def storage_of(place: Symbol | Element) -> Storage:
    return (place, None) if isinstance(place, Symbol) else (place.buffer, place.path)


@dataclass(slots=True, eq=False)
class Access:
    place: Symbol | Element
    writes: bool
    stmt: Stmt
    loops: tuple[Loop, ...]
    sure: bool
    """Whether it happens in every iteration of its loops, once the block is entered."""
    repeats: int = 0
    """How many `While` loops are around it."""
    storage: Storage = field(init=False)

    def __post_init__(self) -> None:
        self.storage = storage_of(self.place)

    @property
    def subscript(self) -> Poly:
        return Poly.of(self.place.index) if isinstance(self.place, Element) else ZERO

    @property
    def is_sum(self) -> bool:
        return self.writes and isinstance(self.stmt, Reduce)

    @property
    def is_open(self) -> bool:
        """Whether it adds to a sum that may be reordered over all its `loops`."""
        if not (self.writes and isinstance(self.stmt, Reduce)):
            return False
        return self.stmt.open_loops >= min(len(self.loops) + self.repeats, ALWAYS_OPEN)


def accesses(block: Iterable[Stmt]) -> list[Access]:
    """In the order of the text. A `Reduce` counts once, as a write, and so does a repeated read.

    A loop's own index does not count as written."""
    found: list[Access] = []
    sure = True
    for stmt in block:
        found += _accesses(stmt) if sure else _unsure_accesses(stmt)
        sure = sure and (isinstance(stmt, Assign | Reduce) or not escapes((stmt,)))
    return found


@remembered
def _accesses(stmt: Stmt) -> list[Access]:
    _collect((stmt,), (), 0, found := list[Access](), sure=True)
    return found


@remembered
def _unsure_accesses(stmt: Stmt) -> list[Access]:
    _collect((stmt,), (), 0, found := list[Access](), sure=False)
    return found


@remembered
def _places(stmt: Stmt) -> list[tuple[Symbol | Element, bool]]:
    stored = stmt.target if isinstance(stmt, Assign | Reduce) else None
    exprs = (stmt.exprs[0], stored.index) if isinstance(stored, Element) else stmt.exprs
    return list(dict.fromkeys(each for expr in exprs for each in _reads(expr)))


def _collect(block: Iterable[Stmt], loops: tuple[Loop, ...], repeats: int, found: list[Access], *, sure: bool) -> None:
    for stmt in block:
        found += [Access(place, False, stmt, loops, sure and always, repeats) for place, always in _places(stmt)]
        if isinstance(stmt, Assign | Reduce):
            found.append(Access(stmt.target, True, stmt, loops, sure, repeats))
            continue
        if isinstance(stmt, Loop):
            _collect(stmt.body, (*loops, stmt), repeats, found, sure=sure and not escapes(stmt.body))
        elif isinstance(stmt, While):
            _collect(stmt.body, loops, repeats + 1, found, sure=False)
        elif isinstance(stmt, If):
            for side in stmt.blocks:
                _collect(side, loops, repeats, found, sure=False)
        sure = sure and not escapes((stmt,))


def _reads(expr: Expr) -> Iterator[tuple[Symbol | Element, bool]]:
    pending = [(expr, True)]
    while pending:
        node, always = pending.pop()
        if isinstance(node, Symbol):
            yield node, always
        elif isinstance(node, Element):
            yield node, always
            pending.append((node.index, always))
        else:
            is_lazy = isinstance(node, Select) or (isinstance(node, Binary) and node.op in ("&&", "||"))
            pending += [(operand, always and not (is_lazy and at)) for at, operand in enumerate(node.operands)]


def footprint(block: Iterable[Stmt]) -> tuple[set[Storage], set[Storage]]:
    """All that it touches, and the part that it writes."""
    parts = list(map(_footprint, block))
    return set().union(*(touched for touched, _ in parts)), set().union(*(written for _, written in parts))


@remembered
def _footprint(stmt: Stmt) -> tuple[set[Storage], set[Storage]]:
    found = _accesses(stmt)
    return {access.storage for access in found}, {access.storage for access in found if access.writes}
