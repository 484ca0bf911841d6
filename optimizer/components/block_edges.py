"""Runs a repeated loop over the edges of a graph on a copy of them, in blocks of the vertices that they update.

A thread owns a block, `u.block`, which stays in cache, so a scatter needs neither atomics nor copies of its result. The
loops over the vertices before and after run on the same block. What the body works out from the other end of an edge
alone is worked out once for each vertex, in `u.terms`. Each vertex meets its edges in their old order, unless all its
sums are open. The loops stay as they are for a graph that is small, or whose edges join vertices that lie near each
other.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Storage, accesses, footprint, is_indirect
from optimizer.analysis.legality import carried, check_independent, check_movable, open_sums
from optimizer.analysis.scalars import private
from optimizer.components.base import (
    Chosen,
    Component,
    copy,
    holder,
    inapplicable,
    repetitions,
    swap,
    with_block,
)
from optimizer.components.edges import EdgeLoop, read_edges
from optimizer.components.entries import is_repeated_scatter
from optimizer.components.hints import hint_for
from optimizer.components.scatters import Neighbours, gather_pieces, lone_scatter, neighbours, starts_from_zero
from optimizer.components.setup import Setup, counting
from optimizer.components.terms import column_terms, harmless, rounded
from optimizer.ir.edges import HIGHEST, Advance, Edge, Graph, Survey, Visit, pointer_to, supported
from optimizer.ir.expr import ONE, TRUE, ZERO, Apply, Element, Expr, Poly, Symbol, loads, nodes, symbols
from optimizer.ir.packing import member
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import compare, extreme, substitute
from optimizer.ir.stmt import Assign, Block, If, Jump, Loop, Stmt, While
from optimizer.ir.types import LONG, Pointer, size_of
from optimizer.ir.walk import (
    assigned,
    escapes,
    loops,
    map_exprs,
    mentions,
    ordered,
    put,
    rename,
    replace_places,
    rewrite,
    statements,
    stores,
)

Span = tuple[Poly, Poly]


def block_edges(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    outer = repetitions(region, loop)
    if any(each.parallel or each.vector or each.sealed for each in (*outer, *loops((loop,))) if isinstance(each, Loop)):
        raise inapplicable(loop, "shares its nest with a parallel, vector or tiled loop")
    if not outer:
        raise inapplicable(loop, "is not repeated, so that copying its edges would not pay")
    if any(loads(store.index) for store in stores(loop.body)):
        return _Blocks(*lone_scatter(region, loop)).scatter()
    return _Blocks(region, loop, loop).gather()


class _Blocks:
    def __init__(self, region: Region, nest: Loop, bare: Loop) -> None:
        """`bare` does what `nest` does, without scalars of its own."""
        self._region, self._nest, self._bare, self._origin = region, nest, bare, nest.origin
        self._setup = Setup(region)
        self._outer = repetitions(region, nest)
        own = {(each.index, None) for each in loops((nest,))}
        self._changing = (footprint(self._outer[:1])[1] | {(x.index, None) for x in loops(self._outer[:1])}) - own
        self._handle = Symbol("graph", pointer_to("graph"))
        self._first, self._last, self._block = (Symbol(name, LONG) for name in ("first", "last", "block"))
        if not all(map(self._setup.can_guard, (nest.start, nest.stop))):
            raise inapplicable(nest, "has a length that is not known before the region runs")

    def scatter(self) -> Region:
        region, nest = self._region, self._nest
        edges = read_edges(self._bare, self._changing, self._setup.facts, is_by_rows=False)
        rows, columns = self._along(edges, edges.row), self._along(edges, edges.column)
        if not (rows := rows or columns):
            raise inapplicable(nest, "has no loop beside it that tells how many vertices there are")
        survey = self._survey(edges, rows, columns or rows, (self._bare,), is_by_rows=False)
        terms, body = self._terms(edges, survey.graph.columns, footprint((nest,))[1])
        visit = self._visit(edges, body)
        stand_in = counting(nest.name, rows[1], self._origin, rows[0])
        stand_in = replace(stand_in, body=(self._visit(edges, put(body, {edges.row: Poly.of(stand_in.index)})),))
        check_independent(swap(region, nest, (stand_in,), ""), stand_in)
        near = neighbours(region, nest, stand_in, footprint(terms)[0])

        def pieces(which: Sequence[Loop], flag: str, suffix: str) -> Block:
            body = tuple(
                s for each in which for s in put(each.body, {each.index: each.start + stand_in.index - rows[0]})
            )
            own = set[Symbol]().union(*(private(region.body, each) for each in which))
            piece = self._piece(replace(stand_in, body=body), suffix, own)
            return (If(self._is_set(flag), piece, (), self._origin),) if body else ()

        team = (*pieces(near.before, "is_first", ".before"), visit, *pieces(near.after, "is_last", ".after"))
        plain = replace(self._bare, start=self._state("from"), stop=self._state("to"))
        plain_copy = _sealed(copy(rounded((plain,)), ".plain"))
        steps = self._steps(survey, terms, replace(self._team(rows, team), private_sums=near.totals), plain_copy)
        return self._result(survey, steps, near)

    def gather(self) -> Region:
        region, rows = self._region, self._nest
        shared = {first.storage[0] for first, _ in carried(region, rows)}
        totals = frozenset(symbol for symbol in open_sums(rows) & shared if not isinstance(symbol.type, Pointer))
        check_independent(region, rows, totals)
        own = private(region.body, rows)
        before, middle, after = gather_pieces(region, rows)
        if not shared <= totals or not assigned(middle) <= own:
            raise inapplicable(rows, "adds up more than its rows")
        edges = read_edges(replace(rows, body=middle), self._changing, self._setup.facts, is_by_rows=True)
        span = (rows.start, rows.stop)
        survey = self._survey(edges, span, self._along(edges, edges.column) or span, middle, is_by_rows=True)
        terms, body = self._terms(edges, survey.graph.columns, footprint((rows,))[1])
        is_smaller = _is_smaller(edges)
        if not (terms or is_smaller or self._is_wished(edges)) and (edges.values or len(footprint(edges.body)[1]) > 2):
            raise inapplicable(rows, "would read as much from a copy of its edges as it does now")
        survey = replace(
            survey, graph=replace(survey.graph, is_faster=is_smaller or (bool(terms) and not edges.values))
        )
        indices, height = (
            {each.index for each in loops((rows,))},
            extreme("min", extreme("max", rows.trips, ONE), Poly.of(HIGHEST)),
        )
        passed = (mentions(middle) | (mentions(before) & mentions(after))) & own - indices
        arrays = {each: self._setup.buffer(each.name, each.type, height) for each in ordered(passed)}

        def held(block: Block, row: Symbol) -> Block:
            at = Poly.of(row) - self._first
            return replace_places(
                block, lambda p: Element(arrays[p], at, p.type) if isinstance(p, Symbol) and p in arrays else p
            )

        def piece(block: Block, suffix: str) -> Block:
            return self._piece(replace(rows, body=held(block, rows.index)), suffix, own - passed) if block else ()

        is_blocked = compare("!=", Poly.of(supported("is_blocked", self._handle)), ZERO)
        cells = {each: Element(arrays[each], Poly.of(rows.index) - self._first, each.type) for each in arrays}
        loaded = (Assign(each, cell, self._origin) for each, cell in cells.items() if each in mentions(middle))
        stored = (Assign(cell, each, self._origin) for each, cell in cells.items() if each in assigned(middle))
        plain = _sealed(self._piece(replace(rows, body=(*loaded, *rounded(middle), *stored)), ".plain", own))
        either = If(is_blocked, (self._visit(edges, held(body, edges.row)),), plain, self._origin)
        team = self._team(span, (*piece(before, ".before"), either, *piece(after, ".after")))
        team = replace(team, private_sums=totals, private_arrays=frozenset(arrays.values()))
        block, at = holder(region.body, rows)
        alone = Neighbours(block[:at], (), (), block[at + 1 :], frozenset())
        return self._result(survey, self._steps(survey, terms, team, ()), alone)

    def _is_wished(self, edges: EdgeLoop) -> bool:
        """A matrix that never changes is better packed once for all calls."""
        hint = hint_for(self._region, edges.walk)
        return bool(hint and hint.is_scattered and not hint.is_constant)

    def _state(self, name: str) -> Poly:
        return Poly.of(member(self._handle, name))

    def _is_set(self, name: str) -> Expr:
        return compare("!=", self._state(name), ZERO)

    def _along(self, edges: EdgeLoop, end: Symbol) -> Span | None:
        """The range of the nearest loop that runs along an array which this end reaches. The inspector checks it."""
        walk, everything = edges.walk, statements(self._region.body)
        ends = {s.column if end is edges.column else s.row for s in statements(walk.body) if isinstance(s, Edge)}
        if ends == {Poly.of(walk.index)}:
            return walk.start, walk.stop
        here = next(at for at, stmt in enumerate(everything) if stmt is self._nest)
        reached = [access for access in accesses(edges.body) if end in access.subscript.operands]
        for _, loop in sorted(enumerate(everything), key=lambda each: abs(each[0] - here)):
            if isinstance(loop, Loop) and all(map(self._setup.can_guard, (loop.start, loop.stop))):
                for mine, theirs in ((a, b) for b in accesses((loop,)) for a in reached if a.storage == b.storage):
                    slope = mine.subscript.slope(end)
                    if slope and slope == theirs.subscript.slope(loop.index):
                        shift = (theirs.subscript.offset - mine.subscript.offset) if slope == ONE else 0
                        return loop.start + shift, loop.stop + shift
        return None

    def _survey(self, edges: EdgeLoop, rows: Span, columns: Span, work: Block, *, is_by_rows: bool) -> Survey:
        region, walk, setup = self._region, edges.walk, self._setup
        hint = hint_for(region, walk)
        if hint and hint.is_scattered is False:
            raise inapplicable(self._nest, f"walks `{hint.name}`, whose edges are described as lying near each other")
        if (
            self._origin.routine
            and edges.values
            and not self._is_wished(edges)
            and is_repeated_scatter(region, self._nest)
        ):
            raise inapplicable(self._nest, "is a library's product by a matrix, which is seldom that of a graph")
        is_open = all(access.is_open for access in accesses(work) if access.storage in footprint(work)[1])
        if edges.is_mirrored and not (is_open or starts_from_zero(region, self._nest, edges, rows)):
            raise inapplicable(self._nest, "adds a flux to sums that may be -0.0")
        is_open &= not (is_by_rows and edges.values)  # Only a trial can tell whether such a copy pays.
        sizes = (self._bytes(edges, edges.row), self._bytes(edges, edges.column))
        inputs = (mentions((walk,)) - assigned((walk,))).union(*map(symbols, (*rows, *columns, *sizes)))
        graph = Graph(self._handle, walk, rows, columns, is_by_rows, is_open, sizes, tuple(ordered(inputs)))
        for earlier in (stmt.graph for stmt in statements(self._outer[:1]) if isinstance(stmt, Survey)):
            names = {one.index: other.index for one, other in zip(loops((walk,)), loops((earlier.walk,)), strict=False)}
            if (replace(graph, walk=rename((walk,), names)[0])) == earlier:  # type: ignore[arg-type]
                graph, self._handle = earlier, earlier.handle
        repeats = tuple(
            (each.trips, not escapes(each.body))
            if isinstance(each, Loop) and setup.can_guard(each.trips)
            else (None, False)
            for each in self._outer
        )
        return Survey(graph, setup.workers, repeats, self._origin)

    def _bytes(self, edges: EdgeLoop, end: Symbol) -> Poly:
        """Of the arrays that change, since the terms stand in for most others."""
        sizes = {}
        for access in accesses(edges.body):
            slope = access.subscript.slope(end) if isinstance(access.place, Element) else Poly.of(int(end is edges.row))
            if slope and slope.terms and access.storage in self._changing and self._setup.can_guard(slope):
                sizes[access.storage] = slope * size_of(access.place.type)
        return sum(sizes.values(), ZERO)

    def _terms(self, edges: EdgeLoop, columns: Span, written: set[Storage]) -> tuple[Block, Block]:
        """The loop that works them out, and the body that reads them."""
        body, column, origin = rounded(edges.body), edges.column, self._origin
        low, high = Symbol("low", LONG), Symbol("high", LONG)
        loop = counting(f"{self._nest.name}.terms", Poly.of(high), origin, Poly.of(low))
        moving = {*written, *((each, None) for each in (edges.row, *edges.values))}
        whole = {
            replace(a.place, index=substitute(a.subscript, {each.index: Poly.of(column)}))
            for each in _run_around(self._region.body, self._nest)
            if isinstance(each, Loop) and (each.start, each.stop) == columns
            for a in accesses((each,))
            if isinstance(a.place, Element) and a.sure and len(a.loops) == 1
        }
        length = extreme("max", columns[1] - columns[0], ONE)
        kept = {
            term: Element(
                self._setup.buffer("terms", term.type, length, shared=True), Poly.of(column) - columns[0], term.type
            )
            for term in column_terms(body, column, moving, whole.__contains__)
        }
        if not kept:
            return (), body

        def change(expr: Expr) -> Expr:
            return kept.get(expr) or expr.map(change)

        each = put(
            tuple(Assign(at, harmless(term), origin) for term, at in kept.items()), {column: Poly.of(loop.index)}
        )
        has_lanes = not any(isinstance(node, Apply) for stmt in each for node in nodes(stmt.exprs[0]))
        loop = replace(loop, body=each, sealed=True, parallel=True, vector=has_lanes, work=loop.trips * 4)
        return (Assign(low, self._state("low"), origin), Assign(high, self._state("high"), origin), loop), map_exprs(
            body, change
        )

    def _visit(self, edges: EdgeLoop, body: Block) -> Visit:
        stop = Poly.of(member(self._handle, "edges", index=Poly.of(self._block)))
        types = tuple(each.type for each in edges.values)
        name = f"{self._nest.name}.edge"
        loop = Visit(Symbol("edge", LONG), ZERO, stop, (), self._origin, name, sealed=True, values=types)
        parts = {edges.row: loop.part("row"), edges.column: loop.part("column")}
        parts |= {each: loop.part(f"value{number}", each.type) for number, each in enumerate(edges.values)}
        return replace(loop, body=_sealed(copy(put(body, parts), ".edge")))

    def _piece(self, rows: Loop, suffix: str, own: set[Symbol]) -> Block:
        first, last = Poly.of(self._first), Poly.of(self._last)
        return copy((replace(rows, start=first, stop=last, private_sums=frozenset(), longest=HIGHEST),), suffix, own)

    def _team(self, rows: Span, body: Block) -> Loop:
        height, origin = self._state("height"), self._origin
        edges = (
            Assign(self._first, rows[0] + height * self._block, origin),
            Assign(self._last, extreme("min", height + self._first, rows[1]), origin),
        )
        team = Loop(self._block, self._state("begin"), self._state("end"), (*edges, *body), origin)
        return replace(team, name=f"{self._nest.name}.block", sealed=True, parallel=True, work=self._state("work"))

    def _steps(self, survey: Survey, terms: Block, team: Loop, plain: Block) -> While:
        """Most passes take one step. A trial takes several, each of which is timed."""
        leave = If(self._is_set("is_last"), (Jump("break", self._origin),), (), self._origin)
        return While((), TRUE, (Advance(survey.graph, self._origin), *terms, team, *plain, leave), (), self._origin)

    def _result(self, survey: Survey, steps: While, near: Neighbours) -> Region:
        choice = If(self._is_set("is_used"), (steps,), (*near.before, self._nest, *near.after), self._origin)
        block, _ = holder(self._region.body, self._nest)
        hint = hint_for(self._region, survey.graph.walk)
        step = f"block-edges {self._nest.name}" + (f" for {hint.name}" if hint else "")
        return with_block(self._setup.region, block, (*near.head, survey, choice, *near.tail), step)


def _is_smaller(edges: EdgeLoop) -> bool:
    """Whether a copy with weights saves a third of the bytes, as it does for 64-bit indices and 32-bit weights."""
    ends = (load for stmt in statements(edges.walk.body) if isinstance(stmt, Edge) for load in loads(stmt.column))
    weights = sum(size_of(value.type) for value in edges.values)
    return 0 < weights <= 4 and any(size_of(end.type) == 8 for end in ends)


def _sealed(block: Block) -> Block:
    return rewrite(block, lambda stmt: (replace(stmt, sealed=True) if isinstance(stmt, Loop) else stmt,))


def _run_around(body: Block, inner: Stmt) -> Iterator[Stmt]:
    """The statements of its block that run whenever it does."""
    block, at = holder(body, inner)
    yield from block[: at + 1]
    for stmt in block[at + 1 :]:
        if escapes((stmt,)):
            return
        yield stmt


def everywhere(region: Region, chosen: Chosen) -> Region:
    """A scatter may leave another loop behind, which is tried in its turn."""
    done: set[str] = set()
    while loop := next((x for x in loops(region.body) if x.name not in done and chosen(x) and is_indirect(x)), None):
        done.add(loop.name)
        with suppress(Refusal):
            region = block_edges(region, loop)
            done |= {each.name for each in loops((loop,))}
    return region


COMPONENT = Component("block-edges", block_edges, everywhere)
