"""Advances a band of rows by several steps of `loop` while it is in cache. Every element gets the same value as before.

The loop's body must be sweeps whose dependences are a fixed number of rows long. Within a band each sweep trails the
one before it by those rows, and wide grids are cut into columns that trail likewise. If no sweep depends on itself,
the bands shrink with each step and run in parallel, and then the wedges between them do. Otherwise the groups of steps
follow each other through the bands as a wavefront. `depth` and `width` fix the steps and columns of a tile, which are
otherwise chosen at run time to fit the cache.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import accesses, footprint
from optimizer.analysis.legality import around, check_movable
from optimizer.analysis.scalars import needs, private, tidy
from optimizer.analysis.work import is_short, is_small
from optimizer.components.base import Chosen, Component, copy, find, inapplicable, is_invariant, swap
from optimizer.components.distribute import distribute
from optimizer.components.setup import Setup, counting
from optimizer.components.stages import Distance, Stages
from optimizer.ir.expr import ONE, ZERO, Binary, Expr, Poly, Select, Symbol, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import blocks, compare, extreme, quotient
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt
from optimizer.ir.types import LONG, size_of
from optimizer.ir.walk import assigned, has_loop, loops, put, stores

_COLOURS = 4
_MOST_ROWS = 48
"""That the last sweep of a tile trails its first by. More saves no traffic worth the thinner tiles."""
_ROW_BYTES = 12288
"""Of one array in a tile. Narrower tiles lose more to their edges than they gain."""
_FLAT_ROWS, _ROWS, _IN_PLACE_ROWS = 2048, 3, 8
"""That a sweep advances at a time."""
_DEEP_CACHES, _DEEP_ROWS = 4, 24
"""Planes are too large for a second-level cache. Their tiles aim at a core's share of the third."""


@dataclass(frozen=True)
class _Lag:
    """How far each sweep must trail the first of its step, and each step the one before."""

    sweeps: tuple[int, ...]
    step: int

    @staticmethod
    def of(count: int, needed: Sequence[tuple[int, int, int]]) -> _Lag:
        sweeps = [0] * count
        for first, second, rows in sorted(needed, key=lambda each: each[1]):
            if first < second:
                sweeps[second] = max(sweeps[second], sweeps[first] + rows)
        return _Lag(tuple(sweeps), max(0, *(sweeps[first] + rows - sweeps[second] for first, second, rows in needed)))

    def at(self, step: Expr, sweep: int) -> Poly:
        return Poly.of(step) * self.step + self.sweeps[sweep]

    def most(self, depth: Poly) -> Poly:
        return depth * self.step + max(self.sweeps)


def time_tile(region: Region, loop: Loop, *, depth: int = 0, width: int = 0) -> Region:
    return _TimeTiling(region, loop, depth, width).region()


def _parts(
    block: Block, conditions: tuple[Expr, ...], loop: Loop, scalars: list[Stmt]
) -> Iterator[tuple[Stmt, tuple[Expr, ...]]]:
    changed = footprint(loop.body)[1]
    for stmt in block:
        is_steady = all(a.storage not in changed for a in accesses((stmt,)) if a.stmt is stmt and not a.writes)
        if isinstance(stmt, If) and not stmt.orelse and has_loop(stmt.then) and is_steady:
            yield from _parts(stmt.then, (*conditions, stmt.condition), loop, scalars)
        elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and is_steady and not conditions:
            scalars.append(stmt)
        else:
            yield stmt, conditions


class _TimeTiling:
    def __init__(self, region: Region, loop: Loop, depth: int, width: int) -> None:
        check_movable(loop)
        self._before, self._time, self._setup = region, loop, Setup(region)
        self._fixed_depth, self._fixed_width = depth, width
        self._scalars: list[Stmt] = []
        found = Stages(list(_parts(loop.body, (), loop, self._scalars)), self._setup.facts)
        self._stages = found.stages
        self._check()
        self._distances: list[Distance] = list(
            found.distances(frozenset(assigned((loop,)) - {x.index for x in loops(loop.body)}))
        )
        count = len(self._stages)
        self._back = _Lag.of(count, [(d.first, d.second, -d.rows) for d in self._distances])
        self._ahead = _Lag.of(count, [(d.first, d.second, d.rows) for d in self._distances])
        self._in_place = any(d.first == d.second and d.rows for d in self._distances)
        self.has_neighbours = any(distance.rows for distance in self._distances)
        self._is_flat = not any(has_loop(stage.rows.body) for stage in self._stages)
        self._side: _Lag | None = None
        has_columns = all(d.columns is not None for d in self._distances) and not self._in_place
        if has_columns and all(
            s.columns and is_invariant(s.columns.trips, s.rows) and self._is_fixed(s.columns) for s in self._stages
        ):
            self._side = _Lag.of(count, [(d.first, d.second, -(d.columns or 0)) for d in self._distances])

    def _is_fixed(self, loop: Loop) -> bool:
        return self._setup.can_guard(loop.start) and self._setup.can_guard(loop.stop)

    def _check(self) -> None:
        loop, body = self._time, self._before.body
        if all(stage.is_wrapped for stage in self._stages) or not all(
            map(self._is_fixed, (loop, *(s.rows for s in self._stages)))
        ):
            raise inapplicable(loop, "does not repeat sweeps whose ranges are known before the region runs")
        for each in loops(loop.body):
            if each.sealed or each.parallel or each.private_arrays:
                raise inapplicable(each, "is tiled or parallel already")
        shared = assigned(self._scalars)
        for stage in self._stages:
            check_movable(stage.rows)
            own = assigned(stage.rows.body)
            leaks = (
                own - private(body, stage.rows)
                if not stage.is_wrapped
                else own
                - {x.index for x in loops(stage.rows.body)}
                - {s for x in loops(stage.rows.body) for s in private(body, x)}
            )
            if leaks or not own.isdisjoint(shared):
                raise inapplicable(
                    loop, f"carries `{min(s.name for s in leaks | own & shared)}` from one row to another"
                )
        if (
            not shared <= private(body, loop)
            or len(shared) < len(self._scalars)
            or not shared.isdisjoint(needs(tuple(self._scalars)))
        ):
            raise inapplicable(loop, "carries a scalar from one step to another")

    def _loop(self, name: str, stop: Poly | int, start: Poly | int = 0) -> Loop:
        return replace(counting(f"{self._time.name}.{name}", stop, self._time.origin, start), sealed=True)

    def _let(self, name: str, value: Expr, into: list[Stmt]) -> Poly:
        into.append(Assign(symbol := Symbol(name, LONG), value, self._time.origin))
        return Poly.of(symbol)

    def _span(self, name: str, ranges: Sequence[Loop]) -> tuple[Poly, Poly]:
        low, high = ranges[0].start, ranges[0].stop
        for each in ranges[1:]:
            low, high = extreme("min", low, each.start), extreme("max", high, each.stop)
        return self._setup.size(f"first_{name}", low), self._setup.size(f"end_{name}", high)

    def region(self) -> Region:
        setup, time = self._setup, self._time
        if not setup.require(time.trips - 1):
            raise inapplicable(time, "never runs")
        self._low, self._high = self._span("row", [stage.rows for stage in self._stages])
        self._choose_sizes()
        work = setup.work(time.body, (time,)) * self._depth
        new = self._wavefront(work) if self._in_place else self._trapezoids(work)
        tiled = swap(setup.region, time, (new,), f"time-tile {time.name}")
        return replace(tiled, body=tidy(tiled.body))

    def _choose_sizes(self) -> None:
        setup, time, lag = self._setup, self._time, max(self._back.step, 1)
        walked = {
            a.storage: size_of(a.place.type)
            for s in self._stages
            for a in s.found
            if s.rows.index in symbols(a.subscript)
        }
        deepest = max((a.loops for s in self._stages if not s.is_wrapped for a in s.found), key=len)
        sides = [x.trips if setup.can_guard(x.trips) else Poly.of(64) for x in deepest[1:]]
        line = Poly.of(sum(walked.values()))
        for side in sides[1:]:
            line *= side
        line = setup.count("line_bytes", line)
        columns = sides[0] if sides else ONE
        is_deep = len(sides) > 1
        budget = setup.cache * _DEEP_CACHES if is_deep else quotient(setup.cache * 3, 4)
        most = Poly.of(max((_DEEP_ROWS if is_deep else _MOST_ROWS) // lag, 1))
        if self._side:
            self._west, self._east = self._span("column", [stage.columns for stage in self._stages if stage.columns])
            wide = (
                Poly.of(Binary("/", budget, line * (most + 1) * lag, LONG))
                if is_deep
                else Poly.of(_ROW_BYTES // max(walked.values()))
            )
            widest = (
                Poly.of(self._fixed_width)
                if self._fixed_width
                else setup.count("widest", extreme("max", wide, Poly.of(8 * self._side.step)))
            )
            self._tiles = setup.count("column_tiles", blocks(self._east - self._west, widest))
            columns = blocks(self._east - self._west, self._tiles)
        if not is_deep:
            rows = Poly.of(Binary("/", budget, setup.count("row_bytes", line * columns), LONG))
            most = extreme("min", most, quotient(rows - self._rows - 2, lag))
        most = setup.count("deepest", self._fixed_depth or most)
        if self._in_place:
            groups = blocks(time.trips, most * setup.workers) * setup.workers
        else:
            room = quotient(
                Poly.of(Binary("/", self._high - self._low, setup.workers, LONG)) - 1,
                max(self._back.step + self._ahead.step, 1),
            )
            groups = blocks(time.trips, most if self._fixed_depth else setup.count("roomy", extreme("min", most, room)))
        self._depth = setup.count("depth", blocks(time.trips, setup.count("groups", groups)))
        if self._side:
            self._width = setup.count(
                "width", blocks(self._east - self._west + self._side.most(self._depth), self._tiles)
            )

    @property
    def _rows(self) -> int:
        return _FLAT_ROWS if self._is_flat else _IN_PLACE_ROWS if self._in_place else _ROWS

    def _trapezoids(self, work: Poly) -> Loop:
        """A band is taller than a wedge is wide. The outer edges lie so far out that they never cut into the grid."""
        setup, back, ahead, rows = self._setup, self._back, self._ahead, self._high - self._low
        reach = setup.count("reach", back.most(self._depth - 1) + ahead.most(self._depth - 1) + 1)
        bands = setup.count("bands", extreme("min", setup.workers, Poly.of(Binary("/", rows, reach, LONG))))
        group = self._loop("group", blocks(self._time.trips, self._depth))
        phase = self._loop("phase", 2)
        band = self._loop("band", bands, Poly.of(phase.index))
        head: list[Stmt] = []

        def edge(number: Poly) -> Poly:
            return self._low + Binary("/", rows * number, bands, LONG)

        def choose(test: Expr, then: Poly, orelse: Poly) -> Poly:
            return Poly.of(Select(test, then, orelse, LONG))

        at, is_wedge = Poly.of(band.index), compare("==", Poly.of(phase.index), ONE)
        top = self._let("top", choose(compare("==", at, ZERO), self._low - reach, edge(at)), head)
        lower = choose(compare("==", at, bands - 1), self._high + reach, edge(at + 1))
        bottom = self._let("bottom", choose(is_wedge, top, lower), head)
        step = Symbol("step", LONG)
        edges = [
            (
                top + choose(is_wedge, -back.at(step, q), ahead.at(step, q)),
                bottom + choose(is_wedge, ahead.at(step, q), -back.at(step, q)),
            )
            for q in range(len(self._stages))
        ]
        first = extreme("max", top, self._low)
        last = choose(is_wedge, bottom + reach, extreme("min", bottom, self._high + back.most(self._depth)))
        body = (*head, *self._tile(Poly.of(group.index), step, first, last, edges))
        band = replace(band, body=body, parallel=True, work=work)
        return replace(group, body=(replace(phase, body=(band,)),))

    def _wavefront(self, work: Poly) -> Loop:
        """A group of steps enters a band once the group before it has left the next one."""
        setup, back = self._setup, self._back
        tall = extreme("max", back.most(self._depth + 1), blocks(self._high - self._low, setup.workers * 16))
        height = setup.count("height", blocks(tall, self._rows) * self._rows)
        bands = setup.count("bands", blocks(self._high - self._low + back.most(self._depth), height))
        groups = setup.count("used_groups", blocks(self._time.trips, self._depth))
        wave = self._loop("wave", bands + groups * 2 - 2)
        start = quotient(extreme("max", Poly.of(wave.index) - bands + 2, ZERO), 2)
        group = self._loop("group", extreme("min", groups, quotient(Poly.of(wave.index), 2) + 1), start)
        head: list[Stmt] = []
        top = self._let("top", self._low + height * (Poly.of(wave.index) - Poly.of(group.index) * 2), head)
        body = (*head, *self._tile(Poly.of(group.index), Symbol("step", LONG), top, top + height, None))
        share = Poly.of(Binary("/", work * setup.workers, bands, LONG))
        return replace(wave, body=(replace(group, body=body, parallel=True, work=share),))

    def _tile(
        self, group: Poly, step: Symbol, first: Poly, last: Poly, edges: Sequence[tuple[Poly, Poly]] | None
    ) -> Block:
        """A front moves from `first` to `last`, and each sweep follows it at its own distance, within its `edges`."""
        time = self._time
        head: list[Stmt] = []
        begun = self._let("begun", time.start + self._depth * group, head)
        first, last = self._let("first", first, head), self._let("last", last, head)
        front, tile = (
            self._loop("front", blocks(last - first, self._rows)),
            self._loop("column", self._tiles if self._side else 1),
        )
        steps = self._loop("step", extreme("min", self._depth, time.stop - begun))
        body: list[Stmt] = [Assign(time.index, begun + step, time.origin), *self._scalars]
        for number, stage in enumerate(self._stages):
            row = first + Poly.of(front.index) * self._rows - self._back.at(step, number)
            start, stop = row, row + self._rows
            if edges:
                start, stop = extreme("max", start, edges[number][0]), extreme("min", stop, edges[number][1])
            own: list[Stmt] = []
            start = extreme("max", stage.rows.start, self._let("from", start, own))
            stop = extreme("min", stage.rows.stop, self._let("to", stop, own))
            rows = replace(stage.rows, start=start, stop=stop, longest=1 if stage.is_wrapped else self._rows)
            if self._side and (columns := stage.columns):
                west = self._west + self._width * tile.index - self._side.at(step, number)
                start, stop = extreme("max", columns.start, west), extreme("min", columns.stop, west + self._width)
                rows = replace(rows, body=(replace(columns, start=start, stop=stop),))
            block: Block = (*own, rows)
            for condition in reversed(stage.conditions):
                block = (If(condition, block, (), time.origin),)
            body += block
        moving = replace(front, body=(replace(steps, index=step, body=tuple(body)),))
        return (*head, replace(tile, body=(moving,)) if self._side else moving)


def everywhere(region: Region, chosen: Chosen, **sizes: int) -> Region:
    """Each loop that only repeats sweeps, of which one looks at a neighbouring row."""
    for name in [loop.name for loop in loops(region.body) if chosen(loop) and _repeats(loop)]:
        with suppress(Refusal):
            trial = _in_stages(region, find(region, name))
            tiling = _TimeTiling(trial, find(trial, name), sizes.get("depth", 0), sizes.get("width", 0))
            region = tiling.region() if tiling.has_neighbours else region
    return region


def _repeats(loop: Loop) -> bool:
    written = [access for access in accesses(loop.body) if access.writes and access.loops]
    is_steady = all(loop.index not in symbols(access.place) for access in written)
    return is_steady and not loop.sealed and not is_small(loop) and has_loop(loop.body) and loop.trips != ONE


def _is_far_apart(loop: Loop) -> bool:
    places = {Poly.of(store.index) for store in stores(loop.body)}
    return len(places) > 1 and all(place.slope(loop.index) == ONE for place in places)


def _in_stages(region: Region, time: Loop) -> Region:
    """With a loop of its own for each boundary row, and with colours, such as red and black, written out."""
    for name in [each.name for each in loops(time.body) if around(region.body, each)[-1] is time]:
        loop = find(region, name)
        if has_loop(loop.body) and 0 < (loop.trips.constant or 0) <= _COLOURS:
            own = private(region.body, loop) - {loop.index}
            turns = (put(copy(loop.body, f".{n}", own), {loop.index: loop.start + n}) for n in range(loop.trips.offset))
            region = swap(region, loop, (stmt for turn in turns for stmt in turn), f"unroll {name}")
        elif not has_loop(loop.body) and _is_far_apart(loop):
            setup = Setup(region)
            for each in (each for each in loops(time.body) if not is_short(each)):
                setup.require(each.trips - 2)
            with suppress(Refusal):
                region = distribute(setup.region, loop)
    return region


COMPONENT = Component("time-tile", time_tile, everywhere)
