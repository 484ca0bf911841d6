"""Loops that read an array while a loop inside them appends subscripts to it. Such an array may be a queue."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from optimizer.ir.expr import (
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Symbol,
    nodes,
    symbols,
)
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Assign, Block, Clause, If, Origin, Stmt, While
from optimizer.ir.types import Int
from optimizer.ir.walk import (
    assigned,
    reads,
    rewrite,
    statements,
    stores,
)
from optimizer.library.instances import EXCHANGED, IS_QUEUE, RESIZED
from optimizer.normalize.cursors import (
    is_through,
    leads_from,
    reads_of,
    relatives,
    store_of,
    stride,
)

_LARGEST_VALUE = 40
"""Nodes in the value of a variable that is followed."""


def with_resizing(body: Block) -> Block:
    """Lets the containers that serve as queues change their sizes, and leaves new queues unfilled: a search may
    only read what it has stored. A clause shares its origin with the other statements of its routine."""
    pointers = set().union(*(found for _, found, _ in candidates(body, ())))
    reaching = {_place(stmt) for stmt in statements(body) if not reads(stmt).isdisjoint(pointers)}
    variables = assigned(body)

    events = [s for s in statements(body) if store_of(s, pointers) or (isinstance(s, Clause) and s.kind == "allocates")]
    pairs = ((made, store) for made, store in pairwise(events) if isinstance(made, Clause))
    fills = {id(store) for made, store in pairs if _place(made) == _place(store) and isinstance(store.exprs[0], Const)}

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, While) and not fills.isdisjoint(map(id, stmt.body)) and stride(stmt, pointers):
            return (replace(stmt, body=tuple(each for each in stmt.body if id(each) not in fills)),)
        if not isinstance(stmt, Clause) or stmt.kind != "requires":
            return (stmt,)
        kind, origin = stmt.text.partition("(")[0], stmt.origin
        if kind == IS_QUEUE and reads(stmt) <= pointers and reads(stmt):
            return ()
        if kind in (EXCHANGED, RESIZED) and _place(stmt) in reaching and len(reads(stmt) & variables) == 2:
            size, other = stmt.operands[0].operands
            assert isinstance(size, Symbol)
            assert isinstance(other, Symbol)
            held = size.fresh()
            exchange = (Assign(held, size, origin), Assign(size, other, origin), Assign(other, held, origin))
            return exchange if kind == EXCHANGED else exchange[1:2]
        return (stmt,)

    return rewrite(body, one) if pointers else body


def _place(stmt: Stmt) -> Origin:
    return replace(stmt.origin, routine="")


def has_queue(body: Block) -> bool:
    return any(candidates(body, ()))


def candidates(body: Block, done: Collection[Symbol]) -> Iterator[tuple[While, frozenset[Symbol], Assign]]:
    """Inner loops first."""

    def within(block: Block) -> Iterator[tuple[While, frozenset[Symbol], Assign]]:
        for stmt in block:
            for inner in stmt.blocks:
                yield from within(inner)
            rows = (
                [each for each in statements(stmt.body) if isinstance(each, While)] if isinstance(stmt, While) else ()
            )
            sides = (side for row in rows for s in statements(row.body) if isinstance(s, If) for side in s.blocks)
            for push, entry in (found for side in sides for found in _pushes(side) if found[1].base not in done):
                assert isinstance(stmt, While)
                pointers = relatives(leads_from(entry.base), body)
                pops = any(any(reads_of(each, pointers)) for each in statements(stmt.body))
                if pops and sum(is_through(store, pointers) for store in stores((stmt,))) == 1:
                    yield stmt, pointers, push

    return within(body)


def _pushes(block: Block) -> Iterator[tuple[Assign, Element]]:
    """The stores to a place that the block moves on, whose value is the subscript of another."""
    known: dict[Symbol, Expr] = {}
    found: list[tuple[Assign, Element, Expr, Expr]] = []
    subscripts: set[Expr] = set()
    for stmt in (each for each in block if isinstance(each, Assign)):
        value = substitute(stmt.value, known)
        if isinstance(stmt.target, Symbol):
            known |= {stmt.target: value} if len(list(nodes(value))) < _LARGEST_VALUE else {}
            continue
        subscripts.update(nodes(place := substitute(stmt.target, known)))
        while isinstance(value, Cast):
            value = value.operand
        if isinstance(value, Symbol | Element | Binary) and isinstance(stmt.target.type, Int) and not stmt.target.path:
            found += [] if value in nodes(place) else [(stmt, stmt.target, place, value)]
    return ((s, entry) for s, entry, place, value in found if value in subscripts and symbols(place) & known.keys())
