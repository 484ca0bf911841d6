"""The loops of a tiled product: parts for the threads, packed blocks, strips of rows, and the register tile."""

from __future__ import annotations

from dataclasses import dataclass, replace

from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import around, carried, is_parallel, open_sums, summed_part
from optimizer.analysis.scalars import tidy
from optimizer.analysis.work import is_short
from optimizer.components.base import copy, inapplicable, swap
from optimizer.components.prefetch import Hints
from optimizer.components.products import Product
from optimizer.components.setup import Setup, counting
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Expr, Poly, Select, Symbol, loads
from optimizer.ir.machine import TILE_COLUMNS, TILE_ROWS
from optimizer.ir.region import Region
from optimizer.ir.simplify import blocks, compare, constant, extreme, quotient, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT, LONG, Pointer, size_of
from optimizer.ir.walk import loops, replace_statement

_DEPTH_BYTES = 2560
"""Of one packed row. A strip of them then takes half of a first-level cache."""
MIN_SIDE, _MIN_VOLUME = 8, 8192
_MAX_LIBRARY_DEPTH = 256
"""In a deeper product the sums outweigh what is fused with them, and a tuned library does those best."""


def is_in_library(product: Product) -> bool:
    origin = product.depths[0].origin
    return bool(origin.routine) and origin.threaded and product.rows.origin.routine == origin.routine


def _shared_sums(region: Region, loop: Loop) -> frozenset[Symbol] | None:
    """What its threads would each have to sum for themselves. None if it cannot run in parallel."""
    if not is_parallel(region, loop):
        return None
    sums = frozenset(open_sums(loop) & {first.storage[0] for first, _ in carried(region, loop)})
    return sums if all(summed_part(region, loop, s) for s in sums if isinstance(s.type, Pointer)) else None


def _is_batch(region: Region, loop: Loop) -> bool:
    """Threads do better with whole products of their own. A sealed loop is one that an earlier tiling chose."""
    if loop.sealed:
        return loop.parallel
    return (
        not is_short(loop)
        and not any(each.parallel for each in loops((loop,)))
        and _shared_sums(region, loop) == frozenset()
    )


@dataclass(frozen=True)
class _Sizes:
    depth: Poly
    depth_blocks: Poly
    columns: Poly
    """Of a packed block."""
    width: Poly
    """Of the part of the result that one thread works on at a time."""
    height: Poly
    across: Poly
    down: Poly
    pitch: Poly
    """From one strip's sums to the next. Zero where a strip is finished in one go."""


class Tiling:
    def __init__(self, region: Region, product: Product, depth: int = 0) -> None:
        self._before = region
        self._product = product
        self._setup = Setup(region)
        self._hints = Hints(product)
        self._origin = product.depths[0].origin
        self._name = product.rows.name
        self._type = product.type
        self._lanes = Poly.of(TILE_COLUMNS[self._type.bits])
        self._most_depth = depth or _DEPTH_BYTES // size_of(self._type) // len(product.left)

    def region(self) -> Region:
        product, setup, region = self._product, self._setup, self._before
        rows, columns = product.rows, product.columns
        scope = Scope.of((rows,))
        low, high = (
            setup.facts.bound(columns.start, scope.ranges, upper=False),
            setup.facts.bound(columns.stop, scope.ranges, upper=True),
        )
        depth = ONE
        for each in product.depths:
            depth *= each.trips
        if low is None or high is None or not all(map(setup.can_guard, (rows.trips, high - low, depth))):
            raise inapplicable(rows, "has sizes that are not known before the region runs")
        tests = [rows.trips - 1, columns.trips - 1, *(each.trips - 1 for each in product.depths)]
        if ".large" not in rows.name:
            tests += [rows.trips * (high - low) * depth - _MIN_VOLUME, high - low - MIN_SIDE // 2]
        tests += [-depth + _MAX_LIBRARY_DEPTH] if is_in_library(product) else []
        if not all(setup.require(test, scope) for test in tests):
            raise inapplicable(rows, "is too small, or has rows without a sum")

        batch = next((each for each in around(region.body, rows) if _is_batch(region, each)), None)
        sums = _shared_sums(region, rows)
        along_rows = {first.storage[0] for first, _ in carried(region, columns)}
        whole_rows = len(rows.body) > 1 or sums is None or not along_rows <= sums
        sizes = self._sizes(rows.trips, high - low, depth, ONE if batch else setup.workers, whole_rows=whole_rows)
        self._sums = setup.buffer(
            "sums", self._type, sizes.pitch * quotient(sizes.height, TILE_ROWS) + sizes.width * TILE_ROWS
        )
        self._packed = [operand for operand in product.left if not self._is_in_order(operand)]
        own = [self._sums]
        if self._packed:
            self._left = setup.buffer("left", self._type, Poly.of(len(self._packed) * TILE_ROWS * self._most_depth))
            own.append(self._left)
        self._right = setup.buffer("right", self._type, sizes.columns * sizes.depth * len(product.right))
        part = self._loop("part", sizes.down * sizes.across)
        body = self._part(Poly.of(part.index), sizes, low, high, depth)
        old, new = rows, replace(part, body=body, work=quotient(rows.trips * (high - low) * depth, 4))
        if batch:
            sums = batch.private_sums
            old, new = batch, replace(batch, body=replace_statement(batch.body, rows, (new,)), sealed=True)
        arrays = new.private_arrays | rows.private_arrays | {*own, self._right}
        new = replace(new, parallel=sums is not None, private_sums=sums or frozenset(), private_arrays=arrays)
        tiled = swap(setup.region, old, (new,), f"tile {rows.name}, {columns.name} and {product.depths[0].name}")
        return replace(tiled, body=tidy(tiled.body))

    def _is_in_order(self, operand: Expr) -> bool:
        """Whether its rows lie in memory as they would once packed."""
        depths = self._product.depths
        is_row = isinstance(operand, Element) and not operand.path and len(depths) == 1
        return is_row and Poly.of(operand.operands[1]).slope(depths[0].index) == ONE

    def _sizes(self, m: Poly, n: Poly, k: Poly, workers: Poly, *, whole_rows: bool) -> _Sizes:
        """A packed block takes half of the second-level cache. The parts are as many for each thread."""
        setup, lanes, size = self._setup, self._lanes, size_of(self._type)

        def fitting(space: Poly, unit: Poly) -> Poly:
            return Poly.of(Binary("/", space, unit, LONG))

        def if_tall(then: Poly, orelse: Poly) -> Poly:
            return (
                then if whole_rows else Poly.of(Select(compare(">=", m, workers * (8 * TILE_ROWS)), then, orelse, LONG))
            )

        depth_blocks = setup.count("depth_blocks", blocks(k, self._most_depth))
        depth = setup.count("depth", blocks(k, depth_blocks))
        most = setup.count("most_panels", fitting(setup.cache, depth * lanes * (2 * size * len(self._product.right))))
        panels = setup.count("panels", blocks(n, lanes))
        few = setup.count("column_blocks", blocks(panels, most))
        across = setup.count("across", if_tall(few, blocks(few, workers) * workers))
        columns = setup.count("columns", blocks(panels, across) * lanes)
        width = setup.count("width", panels * lanes) if whole_rows else columns
        at_once = compare("==", depth_blocks * (few if whole_rows else 1), ONE)
        tallest = extreme("max", fitting(setup.cache, width * size), Poly.of(8 * TILE_ROWS))
        needed = setup.count("row_blocks", Select(at_once, ONE, blocks(m, setup.count("tallest", tallest)), LONG))
        down = setup.count("down", if_tall(blocks(needed, workers) * workers, needed))
        height = setup.count("height", blocks(m, down * TILE_ROWS) * TILE_ROWS)
        pitch = setup.size("pitch", Select(at_once, ZERO, width * TILE_ROWS, LONG))
        return _Sizes(depth, depth_blocks, columns, width, height, ONE if whole_rows else across, down, pitch)

    def _loop(self, name: str, stop: Poly | int, *body: Stmt, start: Poly | int = 0) -> Loop:
        return replace(counting(f"{self._name}.{name}", stop, self._origin, start), body=body, sealed=True)

    def _let(self, name: str, value: Poly, into: list[Stmt]) -> Poly:
        into.append(Assign(symbol := Symbol(name, LONG), value, self._origin))
        return Poly.of(symbol)

    def _part(self, part: Poly, sizes: _Sizes, low: Poly, high: Poly, depth: Poly) -> Block:
        rows, head, per_block, per_layer, per_strip = (
            self._product.rows,
            list[Stmt](),
            list[Stmt](),
            list[Stmt](),
            list[Stmt](),
        )
        is_whole = sizes.across == ONE
        down = part if is_whole else Poly.of(Binary("/", part, sizes.across, LONG))
        top = self._let("top", rows.start + down * sizes.height, head)
        bottom = self._let("bottom", extreme("min", top + sizes.height, rows.stop), head)
        west = low if is_whole else self._let("west", low + sizes.width * Binary("%", part, sizes.across, LONG), head)
        east = high if is_whole else self._let("east", extreme("min", west + sizes.width, high), head)

        block = self._loop("block", blocks(east - west, sizes.columns))
        first = self._let("first", west + sizes.columns * block.index, per_block)
        count = self._let("count", extreme("min", sizes.columns, east - first), per_block)
        layer = self._loop("layer", sizes.depth_blocks)
        begun = sizes.depth * layer.index
        steps = self._let("steps", extreme("min", sizes.depth, depth - begun), per_layer)
        strip = self._loop("strip", blocks(bottom - top, TILE_ROWS))
        row = self._let("row", top + Poly.of(strip.index) * TILE_ROWS, per_strip)
        end = self._let("end", extreme("min", row + TILE_ROWS, bottom), per_strip)
        corner = sizes.pitch * strip.index

        is_last = Binary("&&", compare("==", layer.stop - 1, layer.index), compare(">=", first + count, east), INT)
        per_strip += [
            If(
                compare("==", ZERO, Poly.of(layer.index) + block.index),
                self._begin(row, end, west, east, corner, sizes),
                (),
                self._origin,
            ),
            *self._pack_left(row, end, begun, steps),
            self._multiply(row, end, first, count, begun, steps, corner + first - west, sizes),
            If(is_last, self._finish(row, end, west, east, corner, sizes), (), self._origin),
        ]
        per_layer += [self._pack_right(first, count, begun, steps, sizes), replace(strip, body=tuple(per_strip))]
        return (*head, replace(block, body=(*per_block, replace(layer, body=tuple(per_layer)))))

    def _at(self, buffer: Symbol, index: Poly) -> Element:
        return Element(buffer, index, self._type)

    def _sum(self, row: Poly, west: Poly, corner: Poly, sizes: _Sizes) -> Element:
        product = self._product
        return self._at(
            self._sums, corner + (Poly.of(product.rows.index) - row) * sizes.width + product.columns.index - west
        )

    def _clipped(self, west: Poly, east: Poly, body: Block) -> Loop:
        columns = self._product.columns
        start, stop = extreme("max", columns.start, west), extreme("min", columns.stop, east)
        return replace(columns, start=start, stop=stop, body=body)

    def _begin(self, row: Poly, end: Poly, west: Poly, east: Poly, corner: Poly, sizes: _Sizes) -> Block:
        """The padding is summed too, so it must not hold slow or undefined values."""
        product = self._product
        every = self._loop("clear", sizes.width * TILE_ROWS)
        clear = replace(
            every,
            body=(Assign(self._at(self._sums, corner + every.index), constant(0, self._type), self._origin),),
            vector=True,
        )
        if product.first == (Assign(product.target, constant(0, self._type), self._origin),):
            return (clear,)
        body = (*product.first, Assign(self._sum(row, west, corner, sizes), product.target, self._origin))
        return (
            clear,
            *copy((replace(product.rows, start=row, stop=end, body=(self._clipped(west, east, body),)),), ".begin"),
        )

    def _finish(self, row: Poly, end: Poly, west: Poly, east: Poly, corner: Poly, sizes: _Sizes) -> Block:
        product = self._product
        body = (
            *product.rest,
            Assign(product.target, self._sum(row, west, corner, sizes), self._origin),
            *product.after,
        )
        inner = tuple(
            self._clipped(west, east, body) if stmt is product.columns else stmt for stmt in product.rows.body
        )
        return (replace(product.rows, start=row, stop=end, body=inner, longest=TILE_ROWS),)

    def _steps(self, step: Poly) -> dict[Symbol, Expr]:
        """The indices of the sum's loops, from the number of the term."""
        values: dict[Symbol, Expr] = {}
        for each in reversed(self._product.depths[1:]):
            values[each.index] = each.start + Binary("%", step, each.trips, LONG)
            step = Poly.of(Binary("/", step, each.trips, LONG))
        return values | {self._product.depths[0].index: self._product.depths[0].start + step}

    def _left_at(self, number: int, row: Expr, step: Expr) -> Element:
        return self._at(self._left, (Poly.of(row) + number * TILE_ROWS) * self._most_depth + step)

    def _right_at(self, number: int, panel: Expr, step: Expr, lane: Expr, sizes: _Sizes) -> Element:
        count = len(self._product.right)
        return self._at(self._right, ((sizes.depth * panel + step) * count + number) * self._lanes + lane)

    def _pack_left(self, row: Poly, end: Poly, begun: Poly, steps: Poly) -> Block:
        """A short strip repeats its last row."""
        line, step = self._loop("line", TILE_ROWS), self._loop("left", steps)
        head: list[Stmt] = []
        values = self._steps(begun + step.index)
        values[self._product.rows.index] = self._let("source", extreme("min", row + line.index, end - 1), head)
        body = (
            Assign(self._left_at(number, line.index, step.index), substitute(operand, values), self._origin)
            for number, operand in enumerate(self._packed)
        )
        if not self._packed:
            return ()
        slopes = (Poly.of(e.index).slope(self._product.rows.index) for x in self._packed for e in loads(x))
        if all(slope == ONE for slope in slopes):  # Transposed: the lines of one step lie side by side.
            return (replace(step, body=(replace(line, body=(*head, *body)),)),)
        return (replace(line, body=(*head, replace(step, body=tuple(body), vector=True))),)

    def _pack_right(self, first: Poly, count: Poly, begun: Poly, steps: Poly, sizes: _Sizes) -> Loop:
        step, panel = self._loop("right", steps), self._loop("right.panel", blocks(count, self._lanes))
        head: list[Stmt] = []
        used = self._let("used", extreme("min", self._lanes, count - self._lanes * panel.index), head)
        lane, spare = self._loop("right.lane", used), self._loop("right.spare", self._lanes, start=used)
        values = self._steps(begun + step.index) | {
            self._product.columns.index: first + self._lanes * panel.index + lane.index
        }
        filled, padded = [], []
        for number, operand in enumerate(self._product.right):
            filled.append(
                Assign(
                    self._right_at(number, panel.index, step.index, lane.index, sizes),
                    substitute(operand, values),
                    self._origin,
                )
            )
            padded.append(
                Assign(
                    self._right_at(number, panel.index, step.index, spare.index, sizes),
                    constant(0, self._type),
                    self._origin,
                )
            )
        head += self._hints.right(first + self._lanes * panel.index, begun + step.index)
        body = (*head, replace(lane, body=tuple(filled), vector=True), replace(spare, body=tuple(padded)))
        return replace(step, body=(replace(panel, body=body),))

    def _multiply(
        self, row: Poly, end: Poly, first: Poly, count: Poly, begun: Poly, steps: Poly, corner: Poly, sizes: _Sizes
    ) -> Loop:
        """Of a triangle, only the panels that the strip reaches."""
        product = self._product
        ranges = Scope().within(product.rows.index, row, end - 1).ranges
        start, stop = ZERO, count
        if product.rows.index in (*product.columns.start.operands, *product.columns.stop.operands):
            low = self._setup.facts.bound(product.columns.start, ranges, upper=False) or first
            high = self._setup.facts.bound(product.columns.stop, ranges, upper=True) or first + count
            start = Poly.of(Binary("/", extreme("max", low - first, ZERO), self._lanes, LONG))
            stop = extreme("min", count, high - first)
        panel = self._loop("panel", blocks(stop, self._lanes), start=start)
        step, line, lane = (
            self._loop("step", steps),
            self._loop("step.line", TILE_ROWS),
            self._loop("step.lane", self._lanes),
        )
        place = self._steps(begun + step.index) | {product.rows.index: extreme("min", row + line.index, end - 1)}
        values = {symbol: substitute(operand, place) for operand, symbol in product.left.items()}
        values |= {product.left[each]: self._left_at(n, line.index, step.index) for n, each in enumerate(self._packed)}
        values |= {
            s: self._right_at(n, panel.index, step.index, lane.index, sizes)
            for n, s in enumerate(product.right.values())
        }
        target = self._at(self._sums, corner + sizes.width * line.index + self._lanes * panel.index + lane.index)
        sums = tuple(Reduce(target, substitute(term, values), 0, self._origin) for term in product.terms)
        ahead = self._hints.left(row, panel.index, begun + step.index)
        kernel = replace(step, body=(*ahead, replace(line, body=(replace(lane, body=sums),))), registers=True)
        held, west = self._sum(row, first, corner, sizes), first + self._lanes * panel.index
        return replace(panel, body=(*self._hints.sums(held, row, west, (begun, begun + steps), sizes.pitch), kernel))
