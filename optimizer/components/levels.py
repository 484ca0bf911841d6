"""Runs a sweep whose rows depend on each other through index arrays, such as a triangular solve, level by level.

After a few sweeps an inspector cuts the rows into runs, and puts each run one level after the last that it must follow.
Threads share the runs of a level, if the levels are wide enough. Every element sees its accesses in their order.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.legality import carried, check_movable, open_sums
from optimizer.analysis.scalars import private
from optimizer.analysis.work import MIN_PARALLEL_WORK
from optimizer.components.base import Component, copy, inapplicable, repetitions, swap, wherever
from optimizer.components.setup import Setup, counting
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.simplify import compare, extreme, quotient
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt, While
from optimizer.ir.types import INT, LONG, Pointer
from optimizer.ir.walk import has_loop, loops, rewrite

_SHORTEST_RUN, _FEWEST_ROWS, _PATIENCE, _REPAID = 32, 8192, 3, 24
_MOVES = 3
"""Loads and stores for each access to the swept array."""

_Touch = Callable[[Poly, bool], Block]


def levels(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    outer, setup = repetitions(region, loop), Setup(region)
    if not outer or any(each.parallel or each.vector for each in (*outer, *loops((loop,))) if isinstance(each, Loop)):
        raise inapplicable(loop, "is not repeated, or shares its nest with a parallel or vector loop")
    shared = {first.storage[0] for first, _ in carried(region, loop)}
    totals = frozenset(each for each in shared & open_sums(loop) if not isinstance(each.type, Pointer))
    extent = next((each for each in region.scanned if shared - totals == {each.first.buffer}), None)
    if extent is None or extent.first.path or not all(map(setup.can_guard, (loop.start, loop.stop))):
        raise inapplicable(loop, "does not sweep one array through index arrays")
    low = setup.size("low", extent.first.index)
    length = setup.count("length", Poly.of(extent.last.index) - low + 1)
    inspector = _Inspector(region, loop, extent.first.buffer, setup, low, length)

    turn, origin = Symbol("sweeps", LONG), loop.origin
    tests = [compare("==", Poly.of(turn), Poly.of(_PATIENCE)), compare(">", setup.workers, ONE)]
    tests.append(compare(">=", loop.trips, Poly.of(_FEWEST_ROWS)))
    if len(outer) == 1 and isinstance(outer[0], Loop) and setup.can_guard(outer[0].trips):
        tests.append(compare(">=", outer[0].trips, Poly.of(_REPAID)))
    is_due = tests[0]
    for test in tests[1:]:
        is_due = Binary("&&", is_due, test, INT)
    new = (
        If(is_due, inspector.block(), (), origin),
        Assign(turn, Poly.of(turn) + 1, origin),
        If(compare(">", Poly.of(inspector.count), ZERO), (inspector.sweep(totals),), (loop,), origin),
    )
    region = swap(setup.region, loop, new, f"levels {loop.name}")
    starts = (Assign(symbol, ZERO, origin) for symbol in (turn, inspector.count, inspector.work))
    return replace(region, body=(*starts, *region.body))


class _Inspector:
    def __init__(self, region: Region, loop: Loop, array: Symbol, setup: Setup, low: Poly, length: Poly) -> None:
        self._region, self._loop, self._array, self._low, self._length = region, loop, array, low, length
        self._origin = loop.origin
        self._written = footprint(region.body)[1]
        self._known = region.fixed | {each.index for each in loops((loop,))}
        most = setup.count("most_runs", quotient(loop.trips, _SHORTEST_RUN) + 3)
        lengths = {"wrote": length, "read": length, "cuts": most, "level": most, "order": most, "bounds": most}
        self._arrays = {name: setup.buffer(name, LONG, size, shared=True) for name, size in lengths.items()}
        self.count, self.work = Symbol("levels", LONG), Symbol("run_work", LONG)
        """Of levels, or 0 if they are too narrow; and of one run."""
        self._copies = 0

    def _at(self, name: str, index: Expr) -> Element:
        return Element(self._arrays[name], Poly.of(index), LONG)

    def _set(self, target: Symbol | Element, value: Expr | int) -> Assign:
        return Assign(target, Poly.of(value), self._origin)

    def _raise(self, target: Symbol | Element, value: Expr) -> Assign:
        return self._set(target, extreme("max", Poly.of(target), Poly.of(value)))

    def _each(self, name: str, stop: Expr, body: Callable[[Poly], Block], start: Expr = ZERO) -> Loop:
        self._copies += 1
        loop = counting(f"{self._loop.name}.inspect{self._copies}.{name}", Poly.of(stop), self._origin, Poly.of(start))
        return replace(loop, body=body(Poly.of(loop.index)), sealed=True)

    def _rows(self, start: Expr, stop: Expr, body: Block) -> Block:
        self._copies += 1
        rows = Loop(self._loop.index, Poly.of(start), Poly.of(stop), body, self._origin, self._loop.name)
        sealed = rewrite((rows,), lambda s: (replace(s, sealed=True) if isinstance(s, Loop) else s,))
        return copy(sealed, f".inspect{self._copies}")

    def _walk(self, block: Block, touch: _Touch) -> Block:
        """The loops and branches of a row, with `touch` for each access to the array."""
        found: list[Stmt] = []
        for stmt in block:
            own = [access for access in accesses((stmt,)) if access.storage[0] is self._array]
            if not own:
                continue
            tests = stmt.exprs if stmt.blocks else [access.subscript for access in own]
            is_sure = stmt.blocks or all(access.sure for access in own)
            if isinstance(stmt, While) or not is_sure or not all(map(self._is_static, tests)):
                raise inapplicable(self._loop, f"reaches `{self._array.name}` in ways that change from sweep to sweep")
            if stmt.blocks:
                found.append(stmt.map_blocks(lambda inner: self._walk(inner, touch)))
            else:
                found += (each for access in own for each in touch(access.subscript - self._low, access.writes))
        return tuple(found)

    def _is_static(self, expr: Expr) -> bool:
        is_known = all(is_fixed(symbol, self._known) for symbol in symbols(expr))
        return is_known and self._written.isdisjoint(map(storage_of, loads(expr)))

    def _follow(self, latest: Symbol) -> Block:
        """Raises `latest` to the stamp of each earlier access that this row must follow."""

        def touch(at: Poly, writes: bool) -> Block:
            return tuple(self._raise(latest, self._at(name, at)) for name in ("wrote", "read")[: 1 + writes])

        return self._walk(self._loop.body, touch)

    def _stamp(self, stamp: Expr) -> Block:
        return self._walk(
            self._loop.body, lambda at, writes: (self._raise(self._at("wrote" if writes else "read", at), stamp),)
        )

    def _clear(self) -> Loop:
        return self._each(
            "k", self._length, lambda k: tuple(self._set(self._at(name, k), 0) for name in ("wrote", "read"))
        )

    def block(self) -> Block:
        """A run ends before a row that need not follow its neighbour. Rows are stamped from 1, and so are levels."""
        loop, at, origin = self._loop, self._at, self._origin
        runs, latest, moves, deepest = (Symbol(name, LONG) for name in ("runs", "latest", "moves", "deepest"))
        row, last = Poly.of(loop.index), Poly.of(runs)
        is_free = compare("<", Poly.of(latest), row - loop.start)
        ends = Binary("&&", is_free, compare(">=", row - at("cuts", last), Poly.of(_SHORTEST_RUN)), INT)
        cut = (
            self._set(latest, 0),
            *self._follow(latest),
            If(ends, (self._set(runs, last + 1), self._set(at("cuts", last), row)), (), origin),
            *self._stamp(row - loop.start + 1),
            *self._walk(loop.body, lambda _at, _writes: (self._set(moves, Poly.of(moves) + _MOVES),)),
        )

        def place(run: Poly) -> Block:
            edges = (at("cuts", run), at("cuts", run + 1))
            return (
                self._set(latest, 0),
                *self._rows(*edges, self._follow(latest)),
                *self._rows(*edges, self._stamp(Poly.of(latest) + 1)),
                self._set(at("level", run), latest),
                self._raise(deepest, Poly.of(latest) + 1),
            )

        def bump(index: Poly) -> Assign:
            return self._set(at("bounds", index), Poly.of(at("bounds", index)) + 1)

        def sort(run: Poly) -> Block:
            slot = Poly.of(at("level", run)) + 1
            return self._set(at("order", at("bounds", slot)), run), bump(slot)

        is_wide = compare(">=", Poly.of(moves), Poly.of(deepest) * MIN_PARALLEL_WORK)
        depth = Poly.of(deepest)
        return (
            *(self._set(symbol, 0) for symbol in (runs, moves, deepest)),
            self._set(at("cuts", ZERO), loop.start),
            self._clear(),
            *self._rows(loop.start, loop.stop, cut),
            self._set(runs, last + 1),
            self._set(at("cuts", last), loop.stop),
            self._clear(),
            self._each("run", runs, place),
            self._each("k", depth + 2, lambda k: (self._set(at("bounds", k), 0),)),
            self._each("run", runs, lambda run: (bump(Poly.of(at("level", run)) + 2),)),
            self._each(
                "k",
                depth,
                lambda k: (self._set(at("bounds", k + 2), Poly.of(at("bounds", k + 2)) + at("bounds", k + 1)),),
            ),
            self._each("run", runs, sort),
            If(
                is_wide,
                (self._set(self.count, deepest), self._set(self.work, Binary("/", Poly.of(moves), last, LONG))),
                (),
                origin,
            ),
        )

    def sweep(self, totals: frozenset[Symbol]) -> Loop:
        loop, at = self._loop, self._at

        def rows(slot: Poly) -> Block:
            run = Poly.of(at("order", slot))
            own = replace(loop, start=Poly.of(at("cuts", run)), stop=Poly.of(at("cuts", run + 1)), sealed=True)
            return copy((own,), ".level", private(self._region.body, loop))

        def level(number: Poly) -> Block:
            runs = self._each("slot", at("bounds", number + 1), rows, at("bounds", number))
            return (replace(runs, parallel=True, private_sums=totals, work=runs.trips * self.work),)

        return self._each("level", self.count, level)


def _pays(_region: Region, loop: Loop) -> bool:
    """For rows that both read and write the array, and not only add to it."""
    found = accesses(loop.body) if has_loop(loop.body) else []
    indirect = {access.storage for access in found if loads(access.subscript)}
    written = {a.storage for a in found if a.writes and a.storage in indirect}
    is_rows = any(loop.index in symbols(each.trips) for each in loops(loop.body))
    return is_rows and any(a.storage in written and not a.writes for a in found)


COMPONENT = Component("levels", levels, wherever(levels, _pays))
