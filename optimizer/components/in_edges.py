"""The edges that lead to a vertex, for a search that goes backwards.

A graph that is declared symmetric has them in its own rows. Any other is transposed, once the searches so far show
that those still to come will repay it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from optimizer.analysis.accesses import accesses, storage_of
from optimizer.analysis.visits import Level, replaced
from optimizer.components.base import repetitions
from optimizer.components.setup import Setup
from optimizer.ir.drafting import Draft, at, over, test
from optimizer.ir.expr import Element, Expr, Poly, Symbol, loads
from optimizer.ir.region import Region
from optimizer.ir.simplify import extreme
from optimizer.ir.stmt import Block, Loop, While
from optimizer.ir.traversal import Traversal
from optimizer.ir.types import INT, LONG
from optimizer.ir.walk import holds

_REPAID = 10
"""Transposing takes about as long as following every edge this often."""
_HEAVY = 8
"""Going backwards saves a level's edges if they are at least one in this many."""


class InEdges:
    """Those of a symmetric graph. `level.target` is the vertex."""

    conditions: tuple[Expr, ...] = ()
    """Under which they can be had."""

    def __init__(self, level: Level, draft: Draft) -> None:
        self._level, self._draft = level, draft
        own = {level.source: Poly.of(level.target)}
        row = level.row.map(lambda expr: replaced(expr, own))
        assert isinstance(row, Loop)
        self._row, self._tail_of_edge = row, Poly.of(replaced(level.head_of_edge, own))

    @property
    def degree(self) -> Poly:
        return self._row.trips

    def walk(self, body: Callable[[Symbol], Block]) -> Block:
        """`body` gets the vertex that an edge comes from."""
        vertex = Symbol("from", LONG)
        return (replace(self._row, body=(self._draft.set(vertex, self._tail_of_edge), *body(vertex))),)

    def prefetch(self) -> Block:
        own = (load for load in loads(self._tail_of_edge) if self._row.index in Poly.of(load.index).operands)
        first = (replaced(load, {self._row.index: self._row.start}) for load in own if not load.buffer.levels)
        return tuple(self._draft.prefetch(each) for each in first if isinstance(each, Element))

    def start(self) -> Block:
        return ()

    def before_search(self) -> Block:
        return ()

    def after_level(self, _load: Poly) -> Block:
        return ()


class _Transposed(InEdges):
    def __init__(self, search: Traversal, level: Level, outer: Loop | While, setup: Setup, draft: Draft) -> None:
        super().__init__(level, draft)
        assert search.edges
        self._search, self._outer, self._edges, count = search, outer, Poly.of(search.edges), Poly.of(search.count)
        self._parts = setup.count("sorters", extreme("min", setup.workers, over(self._edges, count)))
        self._starts = setup.buffer("in_starts", INT, count + 1, shared=True)
        self._sources = setup.buffer("in_sources", INT, extreme("min", self._edges, Poly.of(INT.greatest)), shared=True)
        self._slots = setup.buffer("in_slots", INT, self._parts * count, shared=True)
        self._is_built, self._searches = Symbol("is_transposed", INT), Symbol("searches", LONG)
        self._savable = Symbol("savable", LONG)
        self.conditions = (test(self._is_built, "!=", 0),)
        first, end = (Poly.of(at(self._starts, Poly.of(level.target) + step)) for step in (0, 1))
        self._row = draft.each("e", first, end, lambda _: ())
        self._tail_of_edge = Poly.of(at(self._sources, self._row.index))

    def start(self) -> Block:
        return tuple(self._draft.set(symbol, 0) for symbol in (self._is_built, self._searches, self._savable))

    def after_level(self, load: Poly) -> Block:
        return self._draft.when(test(load * _HEAVY, ">=", self._edges), (self._draft.add(self._savable, load),))

    def before_search(self) -> Block:
        """If the loop does not say how many searches are left, they are taken to be as many as there have been."""
        draft, outer, done = self._draft, self._outer, Poly.of(self._searches)
        left = extreme("min", outer.stop - outer.index, Poly.of(1 << 20)) if isinstance(outer, Loop) else done
        tests = [test(self._is_built, "==", 0), test(self._savable, ">", 0), test(self._edges, "<=", INT.greatest)]
        tests.append(test(over(self._savable, done) * left, ">=", self._edges * _REPAID))
        return (*draft.when(tests, (*self._transposed(), draft.set(self._is_built, 1))), draft.add(self._searches, 1))

    def _transposed(self) -> Block:
        """A counting sort, in which each thread has a count of its own for every vertex."""
        draft, level, search = self._draft, self._level, self._search
        first, count, total, held = (
            Poly.of(search.first),
            Poly.of(search.count),
            Symbol("total", INT),
            Symbol("held", INT),
        )

        def for_edges(before: Callable[[Poly], Block], body: Callable[[Element], Block]) -> Loop:
            def part(number: Poly) -> Block:
                slot = at(self._slots, number * count + level.target)
                row = replace(level.row, body=(draft.set(level.target, level.head_of_edge), *body(slot)))
                start, stop = (first + over((count - first) * each, self._parts) for each in (number, number + 1))
                rows = draft.each("u", start, stop, lambda u: (draft.set(level.source, u), *draft.copy((row,))))
                return (*before(number), rows)

            return draft.shared(draft.each("part", 0, self._parts, part), self._edges * 4)

        def clear(number: Poly) -> Block:
            return (draft.each("v", 0, count, lambda v: (draft.set(at(self._slots, number * count + v), 0),)),)

        def place(v: Poly) -> Block:
            def share(number: Poly) -> Block:
                slot = at(self._slots, number * count + v)
                return draft.set(held, slot), draft.set(slot, total), draft.add(total, held)

            return draft.set(at(self._starts, v), total), draft.each("part", 0, self._parts, share)

        def store(slot: Element) -> Block:
            return draft.set(at(self._sources, slot), level.source), draft.add(slot, 1)

        return (
            for_edges(clear, lambda slot: (draft.add(slot, 1),)),
            *(draft.set(total, 0), draft.each("v", 0, count, place), draft.set(at(self._starts, count), total)),
            for_edges(lambda _: (), store),
        )


def in_edges(region: Region, search: Traversal, level: Level, setup: Setup, draft: Draft) -> InEdges | None:
    """None if only some edges count, or if no loop starts the search anew."""
    if level.follows:
        return None
    if search.is_symmetric:
        return InEdges(level, draft)
    writes = (a.stmt for a in accesses(region.body) if a.writes and a.storage == storage_of(level.mark) and a.loops)
    *outer, levels = repetitions(region, level.loop)
    clears = [stmt for stmt in writes if not holds(levels, stmt)]
    is_anew = bool(outer) and any(
        len(repetitions(region, stmt)) > len(outer) and holds(outer[-1], stmt) for stmt in clears
    )
    return _Transposed(search, level, outer[-1], setup, draft) if is_anew and search.edges else None
