"""Reads a nest as a walk over the edges of a graph, and one body that runs for each edge.

An edge has two ends. Its row is the vertex whose data the body writes, and its column the other vertex that it reads.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from optimizer.analysis.accesses import Storage, accesses, footprint, storage_of
from optimizer.analysis.facts import Facts
from optimizer.components.base import inapplicable
from optimizer.ir.edges import Edge
from optimizer.ir.expr import Binary, Cast, Element, Expr, Poly, Symbol, Unary, loads, nodes, symbols
from optimizer.ir.simplify import fold
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import LONG, Int, Real
from optimizer.ir.walk import has_loop, loops, map_exprs, rewrite, statements


@dataclass(frozen=True)
class EdgeLoop:
    walk: Loop
    """With an `Edge` in place of each body."""
    body: Block
    row: Symbol
    column: Symbol
    values: tuple[Symbol, ...]
    is_mirrored: bool
    """Whether the body also stands for a flux that leaves the other end. A zero may then have the wrong sign."""


def read_edges(nest: Loop, changing: Collection[Storage], facts: Facts, *, is_by_rows: bool) -> EdgeLoop:
    """The walk reads nothing that is `changing`. With `is_by_rows`, each iteration of `nest` is one row."""
    return _Reader(nest, changing, facts, is_by_rows=is_by_rows).read()


def only_writing(block: Block, kept: Collection[int]) -> Block:
    """With the assignments whose identities are `kept`, and the loops and branches that lead to them."""

    def one(stmt: Stmt) -> Block:
        return (stmt,) if (any(stmt.blocks) if stmt.blocks else id(stmt) in kept) else ()

    return rewrite(block, one)


class _Reader:
    def __init__(self, nest: Loop, changing: Collection[Storage], facts: Facts, *, is_by_rows: bool) -> None:
        self._nest, self._changing, self._facts, self._is_by_rows = nest, changing, facts, is_by_rows
        self._row, self._column = Symbol("row", LONG), Symbol("column", LONG)
        self._values: list[Symbol] = []
        self._bodies: list[Block] = []

    def read(self) -> EdgeLoop:
        nest = self._nest
        walk = Loop(nest.index, nest.start, nest.stop, self._walk(nest.body, (nest.index,)), nest.origin)
        edges = [stmt for stmt in statements(walk.body) if isinstance(stmt, Edge)]
        if not any(loads(edge.row + edge.column) for edge in edges):
            raise inapplicable(nest, "does not walk the edges of a graph")
        if len({tuple(value.type for value in edge.values) for edge in edges}) > 1:
            raise inapplicable(nest, "reads other data for each end of an edge")
        body, *others = self._bodies
        if others and len({tuple(map(_mirrored, each)) for each in self._bodies}) > 1:
            raise inapplicable(nest, "does different things at the two ends of an edge")
        return EdgeLoop(walk, body, self._row, self._column, tuple(self._values), is_mirrored=bool(others))

    def _is_static(self, expr: Expr, indices: Collection[Symbol]) -> bool:
        others = {loop.index for loop in loops((self._nest,))}.difference(indices)
        read = {*((symbol, None) for symbol in symbols(expr).difference(indices)), *map(storage_of, loads(expr))}
        return others.isdisjoint(symbols(expr)) and read.isdisjoint(self._changing)

    def _is_walk(self, stmt: Stmt, block: Block, indices: tuple[Symbol, ...]) -> bool:
        if not isinstance(stmt, Loop | If) or not all(self._is_static(each, indices) for each in stmt.exprs):
            return False
        if isinstance(stmt, If):
            inner = (each for side in stmt.blocks for each in side if has_loop((each,)))
            return len(block) == 1 or any(self._is_walk(each, block, indices) for each in inner)
        found = (load for access in accesses(stmt.body) for load in loads(access.subscript))
        return bool(loads(stmt.trips)) or any(stmt.index in symbols(load) for load in found)

    def _walk(self, block: Block, indices: tuple[Symbol, ...]) -> Block:
        found: list[Stmt] = []
        for is_walk, run in groupby(block, lambda stmt: self._is_walk(stmt, block, indices)):
            if not is_walk:
                found += self._edges(tuple(run), indices)
                continue
            for stmt in run:
                if isinstance(stmt, Loop):
                    body = self._walk(stmt.body, (*indices, stmt.index))
                    found.append(Loop(stmt.index, stmt.start, stmt.stop, body, stmt.origin))
                else:
                    found.append(stmt.map_blocks(lambda side: self._walk(side, indices)))
        return tuple(found)

    def _ends(self, element: Element, indices: tuple[Symbol, ...]) -> list[Expr]:
        """The parts of its subscript that the walk moves."""
        atoms = Poly.of(element.index).operands
        return [atom for atom in atoms if not symbols(atom).isdisjoint(indices) and self._is_static(atom, indices)]

    def _edges(self, run: Block, indices: tuple[Symbol, ...]) -> list[Edge]:
        """One for each end that it writes."""
        writes: dict[Expr, list[Assign | Reduce]] = {}
        for stmt in statements(run):
            if isinstance(stmt, If) or (isinstance(stmt, Loop) and not loads(stmt.trips)):
                continue
            if not isinstance(stmt, Assign | Reduce):
                raise inapplicable(self._nest, f"has edges that depend on what it computes, on line {stmt.origin.line}")
            ends = self._ends(stmt.target, indices) if isinstance(stmt.target, Element) else []
            if self._is_by_rows and isinstance(stmt.target, Symbol):
                ends = [indices[0]]
            if len(ends) != 1 or (self._is_by_rows and ends[0] is not indices[0]):
                raise inapplicable(self._nest, f"writes more than the data of a vertex, on line {stmt.origin.line}")
            writes.setdefault(ends[0], []).append(stmt)
        if len(writes) > 1:
            self._check_ends_apart(run, writes)
        return [self._edge(only_writing(run, set(map(id, own))), end, indices) for end, own in writes.items()]

    def _check_ends_apart(self, run: Block, writes: Mapping[Expr, list[Assign | Reduce]]) -> None:
        """Both ends of an edge may be one vertex, whose sums must then come in the same order."""
        ranks = {id(stmt): (rank, end) for rank, (end, own) in enumerate(writes.items()) for stmt in own}
        last: dict[Storage, tuple[int, Poly]] = {}
        for access in (each for each in accesses(run) if each.storage in footprint(run)[1]):
            if not access.is_sum:
                raise inapplicable(self._nest, "does more than add to both ends of an edge")
            rank, end = ranks[id(access.stmt)]
            form = access.subscript.put({end: self._row})
            earlier, other = last.get(access.storage, (rank, form))
            if earlier > rank or other != form:
                raise inapplicable(self._nest, "adds to the ends of an edge in turns")
            last[access.storage] = rank, form

    def _edge(self, body: Block, row: Expr, indices: tuple[Symbol, ...]) -> Edge:
        found = [access for access in accesses(body) if isinstance(access.place, Element)]
        made = {a.place for a in found if a.sure and all(self._facts.proves(x.trips - 1) for x in a.loops)}
        used = {atom for place in made for atom in place.operands[1].operands}

        def is_sure(end: Expr) -> bool:
            """Whether the inspector may work it out for every edge."""
            divides = any(isinstance(node, Binary) and node.op in ("/", "%") for node in nodes(end))
            return end in used or (made.issuperset(loads(end)) and not divides)

        others = [
            (access.storage not in self._changing, end)
            for access in found
            for end in self._ends(access.place, indices)  # type: ignore[arg-type]
            if end != row and (loads(end) or (end is indices[0] and len(indices) > 1)) and is_sure(end)
        ]
        column = min(others, key=lambda each: each[0])[1] if others else row
        if not is_sure(row):
            raise inapplicable(self._nest, "reads the ends of its edges only under a condition")
        ends, kept = {column: self._column, row: self._row}, dict[Expr, Symbol]()

        def changed(expr: Expr) -> Expr:
            if expr in ends:
                return Poly(Poly.of(ends[expr]).terms, expr.type)
            if symbols(expr).isdisjoint(indices):
                return expr
            is_value = expr in made and isinstance(expr.type, Int | Real) and expr.type.bits <= LONG.bits
            if isinstance(expr, Symbol) or (
                is_value and self._is_static(expr, indices) and _moves_with_edge(expr, ends, indices)
            ):
                if expr not in kept:
                    kept[expr] = self._value(len(kept), expr)
                return kept[expr]
            return fold(expr.map(changed))

        if (body := map_exprs(body, changed)) not in self._bodies:
            self._bodies.append(body)
        return Edge(Poly.of(row), Poly.of(column), tuple(kept), body[0].origin)

    def _value(self, position: int, expr: Expr) -> Symbol:
        if position == len(self._values):
            self._values.append(Symbol("value", expr.type))
        return self._values[position]


def _moves_with_edge(expr: Expr, ends: Collection[Expr], indices: Collection[Symbol]) -> bool:
    """Whether it depends on more of the walk than the two ends."""
    if expr in ends:
        return False
    return expr in indices or any(_moves_with_edge(operand, ends, indices) for operand in expr.operands)


def _mirrored(stmt: Stmt) -> Stmt:
    """`y -= w * (a - b)` as `y += w * (b - a)`."""
    match stmt:
        case Reduce(value=Unary("-", term)) if opposite := _opposite(term):
            return replace(stmt, value=opposite)
    return stmt


def _opposite(term: Expr) -> Expr | None:
    match term:
        case Binary("-", left, right, Real()):
            return replace(term, left=right, right=left)
        case Binary("*" | "/", left, _, Real()) if other := _opposite(left):
            return replace(term, left=other)
        case Binary("*", _, right, Real()) if other := _opposite(right):
            return replace(term, right=other)
        case Cast(operand, Real()) if other := _opposite(operand):
            return replace(term, operand=other)
    return None
