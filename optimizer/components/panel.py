"""Multiplies a sparse matrix by a dense block, one packed panel of the block's columns at a time.

The sums of a row stay in registers, in their order, and what comes before and after them is done on the way.
A block that is too narrow, or a panel that would not stay in cache, is left to the loops as they are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.lanes import fit
from optimizer.analysis.legality import around, carried, check_movable
from optimizer.analysis.scalars import needs, private
from optimizer.components.base import Component, copy, inapplicable, swap, wherever
from optimizer.components.entries import without_scalars
from optimizer.components.hints import hint_for, with_scans_remembered
from optimizer.components.setup import Setup, counting
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Poly, Select, Symbol, loads, swapped, symbols
from optimizer.ir.machine import TILE_COLUMNS
from optimizer.ir.region import Disjoint, Region, is_fixed
from optimizer.ir.simplify import blocks, compare, constant, extreme, quotient, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Prefetch, Reduce, Stmt
from optimizer.ir.types import INT, LONG, Real, size_of
from optimizer.ir.walk import assigned, has_loop, loops, mentions, put, replace_places, stores
from optimizer.normalize.scans import Search, range_scan

_NARROWEST, _PANEL_BYTES, _LINE = 8, 256, 64


@dataclass(frozen=True)
class _Product:
    """For each of `rows` and `columns`: `before`; `sum` for each of `entries`; `after`."""

    rows: Loop
    columns: Loop
    entries: Loop
    before: Block
    sum: Reduce
    after: Block
    source: Element
    line: Element
    """Gives the row of the dense block."""


def _read(region: Region, rows: Loop) -> _Product:
    unlike = inapplicable(rows, "is no product of a sparse matrix and a dense block")
    own = private(region.body, rows)
    body = without_scalars(rows.body, own)
    sparse = [each for each in loops(body) if loads(each.trips)]
    dense = [each for each in loops(body) if not loads(each.trips)]
    if len(sparse) != 1 or not dense or any((x.start, x.stop) != (dense[0].start, dense[0].stop) for x in dense):
        raise unlike
    (entries,), columns, steps = sparse, dense[0], list[Stmt]()
    for stmt in body:
        inner = stmt.body[0] if stmt is entries and len(entries.body) == 1 else stmt
        if not isinstance(inner, Loop) or inner is entries:
            raise unlike
        if len(body) > 1 and not assigned(inner.body) <= private(body, inner):
            raise unlike
        moved = put(inner.body, {inner.index: Poly.of(columns.index)})
        steps += (replace(entries, body=moved),) if stmt is entries else moved
    at, *others = [at for at, stmt in enumerate(steps) if has_loop((stmt,))]
    summing = steps[at]
    if others or not isinstance(summing, Loop) or len(terms := without_scalars(summing.body, own)) != 1:
        raise unlike
    sum_ = terms[0]
    sources = {load for load in loads(sum_.exprs[0]) if columns.index in symbols(load)}
    if not (isinstance(sum_, Reduce) and len(sources) == 1 and summing.index not in symbols(sum_.target)):
        raise unlike
    (source,) = sources
    lines = [atom for atom in Poly.of(source.index).operands if summing.index in symbols(atom)]
    written = footprint(steps)[1]
    is_plain = Poly.of(source.index).slope(columns.index) == ONE and source.type == sum_.target.type
    if not is_plain or len(lines) != 1 or not isinstance(line := lines[0], Element) or source.path:
        raise unlike
    if not written.isdisjoint(a.storage for a in accesses((summing,)) if not a.writes):
        raise inapplicable(rows, "changes what it multiplies")
    for storage in (each for each in written if each[1] is not None):
        places = {access.subscript for access in accesses(steps) if access.storage == storage}
        if len(places) > 1 or places.pop().slope(columns.index) != ONE:
            raise inapplicable(rows, "has columns that depend on each other")
    if not assigned(steps) <= own or not assigned(steps[:at]).isdisjoint(mentions(steps[at + 1 :]) - {sum_.target}):
        raise inapplicable(rows, "keeps a scalar beside its sums")
    if len(body) == 1 and body[0] is columns and not assigned(steps) <= private(body, columns):
        raise inapplicable(rows, "has columns that depend on each other")
    return _Product(rows, columns, summing, tuple(steps[:at]), sum_, tuple(steps[at + 1 :]), source, line)


def panel(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    product, setup, origin = _read(region, loop), Setup(region), loop.origin
    columns, entries, source, real = product.columns, product.entries, product.source, product.source.type
    if any(carried(region, loop)) or any(x.parallel or x.vector for x in (*around(region.body, loop), *loops((loop,)))):
        raise inapplicable(loop, "has rows that depend on each other, or is marked already")
    own = region.fixed | {loop.index, entries.index}
    pitch, rest = Poly.of(source.index).divide(product.line)
    is_known = all(map(setup.can_guard, (loop.start, loop.stop, columns.start, columns.stop, pitch)))
    is_known &= all(is_fixed(s, own) for each in (product.line, entries.start, entries.stop) for s in symbols(each))
    # A guard has read these index arrays already if it has measured the block.
    extents = (each for guard in region.guards if isinstance(guard, Disjoint) for each in (guard.left, guard.right))
    is_known &= any(storage_of(each.first) == storage_of(source) for each in extents)
    if not (is_known and isinstance(real, Real) and real.bits in TILE_COLUMNS) or loop.index in symbols(rest):
        raise inapplicable(loop, "has sizes that are not known before the region runs")

    walk = tuple((each.index.fresh(), each.start, each.stop) for each in (loop, entries))
    names = {each.index: Poly.of(index) for each, (index, _, _) in zip((loop, entries), walk, strict=True)}
    walk = tuple((index, *(Poly.of(substitute(edge, names)) for edge in edges)) for index, *edges in walk)  # type: ignore[misc]
    line = Poly.of(substitute(product.line, names))
    low, high = range_scan(Search(walk, (line, line)), origin, setup.guards)
    tile, width = Poly.of(TILE_COLUMNS[real.bits]), Poly.of(_PANEL_BYTES // size_of(real))
    most = setup.count("most_lines", quotient(setup.cache, _PANEL_BYTES))
    lines = setup.count("lines", extreme("min", high - low + 1, most))
    low = setup.size("low", low)
    packed, sums = setup.buffer("panel", real, lines * width), setup.buffer("sums", real, width)
    panels = setup.count("panels", blocks(columns.trips, width.offset))
    is_even = compare("==", Poly.of(Binary("%", panels, setup.workers, LONG)), ZERO)
    pieces = setup.count("pieces", Select(is_even, ONE, setup.workers, LONG))

    def sealed(name: str, stop: Poly | int, *body: Stmt, start: Poly | int = 0) -> Loop:
        return replace(counting(f"{loop.name}.{name}", stop, origin, start), body=body, sealed=True)

    task, first, count = sealed("panel", panels * pieces), Symbol("first", LONG), Symbol("count", LONG)
    piece = Poly.of(Binary("%", Poly.of(task.index), pieces, LONG))

    def lanes(name: str, body: Block, *, is_whole: bool) -> Block:
        """`body` has `sums[0]` for the sum of its column."""
        lane = sealed(name, width if is_whole else Poly.of(count))
        new = replace(lane, body=put(body, {columns.index: Poly.of(first) + lane.index, at: Poly.of(lane.index)}))
        return copy((replace(new, vector=True),), "", private((new,), new))

    at = Symbol("at", LONG)
    held, copied = Element(sums, Poly.of(at), real), sealed("pack", lines)
    step, one, lane = (
        sealed("step", entries.trips),
        sealed("step.line", Poly.of(Binary("/", width, tile, LONG))),
        sealed("step.lane", tile),
    )
    column = tile * one.index + lane.index
    near = Element(packed, (Poly.of(product.line) - low) * width + column, real)
    term = substitute(swapped(product.sum.value, source, near), {entries.index: entries.start + step.index})
    lane = replace(lane, body=(Reduce(Element(sums, column, real), term, 0, origin),))
    if not fit(lane).fits:
        raise inapplicable(loop, "has terms that do not fit vector registers")
    target = product.sum.target
    value = Symbol("value", real)
    before = (
        *replace_places(product.before, lambda place: value if place == target else place),
        Assign(held, value, origin),
    )
    before = (Assign(value, target, origin), *before) if value in needs(before) else before
    outputs = dict.fromkeys(stores((product.sum, *product.after)))
    edges = (Poly.of(first) + step for step in range(0, width.offset, _LINE // size_of(real)))
    plain = [each for each in outputs if not each.path and each.buffer.storage != "table" and not loads(each.index)]
    ahead = ((each.base, substitute(each.index, {columns.index: edge})) for edge in edges for each in plain)
    row = (
        *(Prefetch(Binary("+", base, Poly.of(index), base.type), origin) for base, index in ahead),
        *lanes("begin", before, is_whole=False),
        replace(step, body=(replace(one, body=(lane,)),), registers=True),
        *lanes("finish", (Assign(target, held, origin), *product.after), is_whole=False),
    )
    to = Element(packed, width * copied.index + at, real)
    given = replace(source, index=pitch * (low + copied.index) + rest)
    pack = lanes("pack.lane", (Assign(to, given, origin),), is_whole=False)
    zero = constant(0, real)
    spare = sealed("pack.spare", width, start=Poly.of(count))
    spare = replace(spare, body=(Assign(Element(packed, width * copied.index + spare.index, real), zero, origin),))
    ends = (loop.start + Binary("/", loop.trips * (piece + side), pieces, LONG) for side in (0, 1))
    body = (
        Assign(first, columns.start + width * Binary("/", Poly.of(task.index), pieces, LONG), origin),
        Assign(count, extreme("min", width, columns.stop - first), origin),
        *lanes("clear", (Assign(held, zero, origin),), is_whole=True),
        replace(copied, body=(*pack, spare)),
        *copy((replace(loop, start=next(ends), stop=next(ends), body=row, sealed=True),), ".panel.row"),
    )
    work = loop.trips * columns.trips * 8
    task = replace(task, body=body, parallel=True, private_arrays=frozenset((packed, sums)), work=work)
    pays = Binary("&&", compare(">=", columns.trips, Poly.of(_NARROWEST)), compare("==", high - low + 1, lines), INT)
    matrix = replace(loop, body=(replace(entries, body=(Assign(at, product.line, origin),)),))
    hint = hint_for(region, matrix)
    new = If(pays, (task,), (loop,), origin)
    region = swap(setup.region, loop, (new,), f"panel {loop.name}" + (f" for {hint.name}" if hint else ""))
    return with_scans_remembered(region, matrix) if hint and hint.is_constant else region


def _pays(_region: Region, loop: Loop) -> bool:
    return any(loads(each.trips) for each in loops(loop.body))


COMPONENT = Component("panel", panel, wherever(panel, _pays))
