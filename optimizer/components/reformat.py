"""Multiplies by a packed copy of a sparse matrix, once enough products will repay making one.

A scatter becomes a gather, and joins the loops around it. The rows then run in chunks, `i.chunk`: what comes before the
sums, the sums, and what comes after them. An ordered sum keeps its order. Until the matrix is packed, the loops run as
they are. `layout` names the one format to try besides plain rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from optimizer.analysis.accesses import accesses, footprint, is_indirect, storage_of
from optimizer.analysis.legality import carried, check_independent, check_movable, open_sums
from optimizer.analysis.scalars import private
from optimizer.components import fuse
from optimizer.components.base import Chosen, Component, copy, find, holder, inapplicable, repetitions, swap
from optimizer.components.entries import SparseProduct, products
from optimizer.components.hints import hint_for, with_scans_remembered
from optimizer.components.setup import Setup, counting
from optimizer.ir.expr import ONE, ZERO, Apply, Binary, Const, Element, Poly, Pure, Select, Symbol, loads, symbols
from optimizer.ir.packing import CHUNK, Entry, Forget, Inspect, Multiply, Packing, member, support_type
from optimizer.ir.region import Refusal, Region, is_fixed
from optimizer.ir.simplify import blocks, compare, extreme
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT, LONG, Pointer
from optimizer.ir.walk import (
    assigned,
    escapes,
    holds,
    loops,
    mentions,
    ordered,
    rename,
    replace_places,
    replace_statement,
    rewrite,
    statements,
)

ANY = "any"
_Sums = dict[int, list[SparseProduct]]
"""For positions in the body of a loop over rows, the products that the statement there makes."""


def reformat(region: Region, loop: Loop, *, layout: str = ANY) -> Region:
    check_movable(loop)
    if any(
        each.parallel or each.vector for each in (*repetitions(region, loop), *loops((loop,))) if isinstance(each, Loop)
    ):
        raise inapplicable(loop, "shares its nest with a parallel or vector loop")
    sums: _Sums = {}
    for at, stmt in enumerate(loop.body):
        with suppress(Refusal):
            sums |= {at: products(region, stmt, loop)} if isinstance(stmt, Loop) else {}
    for product in (each for own in sums.values() for each in own):
        if (hint := hint_for(region, product.walk)) and not hint.formats:
            region = replace(region, steps=(*region.steps, f"reformat {loop.name} for {hint.name} as none"))
            return with_scans_remembered(region, product.walk) if hint.is_constant else region
    if sums:
        return _Chunks(region, loop, sums, layout).region((loop,), is_by_rows=True)
    return _as_gather(region, loop, layout)


def _as_gather(region: Region, scatter: Loop, layout: str) -> Region:
    """A loop over rows stands in for the scatter while its neighbours join it."""
    (product,) = products(region, scatter)
    target, origin = product.target, scatter.origin
    assert isinstance(target, Element)
    first, stop = _row_range(region, scatter, target)
    rows, unknown = counting(scatter.name, stop, origin, first), Symbol("entries", Pointer(INT))
    step = counting(f"{scatter.name}.entry", Poly.of(Element(unknown, Poly.of(rows.index), INT)), origin)
    source = replace(product.source, index=Poly.of(Element(unknown, Poly.of(step.index), INT)))
    matrix = [load for stmt in statements((product.walk,)) for expr in stmt.exprs for load in loads(expr)]
    term = Binary("*", source, product.scale, source.type)
    for load in matrix:  # So that nothing which writes the matrix moves past it.
        term = Binary("*", term, replace(load, index=source.index), term.type)
    at_row = Reduce(replace(target, index=Poly.of(target.index) + rows.index), term, 0, origin)
    stand_in = replace(rows, body=(replace(step, body=(at_row,)),))
    region = swap(region, scatter, (stand_in,), f"transpose {scatter.name}")
    block, _ = holder(region.body, stand_in)
    near = {stmt.name for stmt in block if isinstance(stmt, Loop) and not is_indirect(stmt)} | {scatter.name}
    region = fuse.everywhere(region, lambda each: each.name in near)
    joined = next(each for each in loops(region.body) if any(getattr(s, "name", "") == step.name for s in each.body))
    at = next(at for at, stmt in enumerate(joined.body) if getattr(stmt, "name", "") == step.name)

    def shifted(stmt: Stmt) -> Block:
        return (replace(stmt, row=stmt.row - first) if isinstance(stmt, Entry) else stmt,)

    (walk,) = rewrite((product.walk,), shifted)
    assert isinstance(walk, Loop)
    place = replace(target, index=Poly.of(target.index) + first + joined.index - joined.start)
    before, after = joined.body[:at], joined.body[at + 1 :]
    if not assigned(before).isdisjoint(mentions(after)):
        raise inapplicable(scatter, "stands between loops that share a scalar")
    own = private(region.body, joined)
    plain = (
        *copy((replace(joined, body=before),) if before else (), ".before", own),
        scatter,
        *copy((replace(joined, body=after),) if after else (), ".after", own),
    )
    return _Chunks(region, joined, {at: [replace(product, walk=walk, target=place)]}, layout).region(
        plain, is_by_rows=False
    )


def _row_range(region: Region, scatter: Loop, target: Element) -> tuple[Poly, Poly]:
    """That of the nearest loop which runs along the array. The inspector gives up on an entry outside it."""
    branches = [stmt for stmt in statements(region.body) if isinstance(stmt, If) and holds(stmt, scatter)]
    places = (holder(region.body, each) for each in (scatter, *branches[-1:]))
    for stmt in (block[n] for block, at in places for n in sorted(range(len(block)), key=lambda n: abs(n - at))):
        for access in accesses((stmt,)) if isinstance(stmt, Loop) and stmt is not scatter else ():
            if access.storage == storage_of(target) and access.sure and len(access.loops) == 1:
                loop = access.loops[0]
                shift = access.subscript - loop.index - target.index
                if shift.constant is not None and all(is_fixed(x, region.fixed) for x in (loop.start, loop.stop)):
                    return loop.start + shift, loop.stop + shift
    raise inapplicable(scatter, f"has no loop beside it that tells how long `{target.buffer.name}` is")


class _Chunks:
    def __init__(self, region: Region, rows: Loop, sums: _Sums, layout: str) -> None:
        self._layout = layout
        self._before, self._rows, self._sums = region, rows, sums
        self._setup = Setup(region)
        self._origin = rows.origin
        self._arrays: dict[Symbol, Symbol] = {}
        self._resets: list[tuple[Stmt, Forget]] = []
        self._named: list[str] = []

    def region(self, plain: Block, *, is_by_rows: bool) -> Region:
        region, rows, setup = self._before, self._rows, self._setup
        if not (setup.can_guard(rows.start) and setup.can_guard(rows.trips)):
            raise inapplicable(rows, "has a number of rows that is not known before the region runs")
        shared = {first.storage[0] for first, _ in carried(region, rows)}
        totals = frozenset(symbol for symbol in open_sums(rows) & shared if not isinstance(symbol.type, Pointer))
        check_independent(region, replace(rows, private_sums=frozenset()) if rows.private_sums else rows, totals)
        if not shared <= totals:
            raise inapplicable(rows, "does more than add to scalars across its iterations")
        inspections = {
            id(each): self._inspection(each, is_by_rows=is_by_rows) for own in self._sums.values() for each in own
        }
        packings = list({each.packing.handle: each for each in inspections.values()}.values())
        counts = [Poly.of(member(each.packing.handle, "entries")) for each in packings]
        is_packed = compare(">", counts[0], ZERO)
        for count in counts[1:]:
            is_packed = Binary("&&", is_packed, compare(">", count, ZERO), INT)
        # Alternate products start on the chunks that are still in cache. Sums must not depend on earlier calls.
        turns = not (totals and packings[0].packing.is_constant)
        team = self._team(inspections, packings[0].packing, turns=turns)
        work = sum(counts, rows.trips * 4)
        team = replace(team, work=work, private_sums=totals, private_arrays=frozenset(self._arrays.values()))
        formats = ", ".join(dict.fromkeys(name for each in packings for name in each.packing.formats))
        step = f"reformat {rows.name}" + "".join(f" for {name}" for name in dict.fromkeys(self._named))
        new = (*packings, If(is_packed, (team,), plain, self._origin))
        body = region.body
        for scope, reset in self._resets:
            block, at = holder(body, scope)
            body = body if reset in block[:at] else replace_statement(body, scope, (reset, scope))
        region = swap(replace(setup.region, body=body), rows, new, step + f" as {formats}" * bool(formats))
        for each in packings:
            region = with_scans_remembered(region, each.packing.walk) if each.packing.is_constant else region
        return region

    def _inspection(self, product: SparseProduct, *, is_by_rows: bool) -> Inspect:
        region, walk = self._before, product.walk
        read = {storage_of(load) for stmt in statements((walk,)) for expr in stmt.exprs for load in loads(expr)}
        outer = repetitions(region, self._rows)
        steady = [each for each in outer if read.isdisjoint(footprint((each,))[1])]
        changes = not read.isdisjoint(footprint(region.body)[1])
        hint = hint_for(region, walk)
        self._named += [hint.name] if hint else []
        inputs = (mentions((walk,)) - assigned((walk,))) | symbols(self._rows.trips)
        is_constant = bool(hint and hint.is_constant) and not changes
        packing = Packing(
            Symbol("packed", Pointer(support_type("matrix", product.real))),
            product.real,
            walk,
            self._rows.trips,
            is_by_rows,
            product.is_open,
            (self._layout,) if self._layout != ANY else (hint.formats or ("rows",)) if hint else (),
            is_constant,
            frozenset(self._setup.facts.rises),
            tuple(ordered(inputs)),
        )
        earlier = [s.packing for s in statements(region.body) if isinstance(s, Inspect) and not changes]
        same = next((each for each in earlier if _is_same(each, packing)), None)
        if not (steady or same or is_constant):
            raise inapplicable(self._rows, "is not repeated with one matrix, so that packing it would not pay")
        if changes and steady:
            self._resets.append((steady[0], Forget(packing, self._origin)))
        repeats = tuple(
            (each.trips, not escapes(each.body))
            if isinstance(each, Loop) and self._setup.can_guard(each.trips)
            else (None, False)
            for each in steady
        )
        return Inspect(same or packing, self._setup.workers, repeats, self._origin)

    def _team(self, inspections: dict[int, Inspect], leader: Packing, *, turns: bool) -> Loop:
        rows, setup, origin = self._rows, self._setup, self._origin
        chunks = setup.size("chunks", blocks(rows.trips, CHUNK))
        parts = setup.count("parts", extreme("min", setup.workers, chunks))
        part = counting(f"{rows.name}.part", parts, origin)
        low, high, chunk, first, last = (Symbol(name, LONG) for name in ("low", "high", "chunk", "first", "last"))
        step = counting(f"{rows.name}.chunk.step", Poly.of(high) - low, origin)
        number = Poly.of(low) + step.index
        if turns:
            is_odd = compare("!=", Binary("&", member(leader.handle, "turn"), Const(1, LONG), LONG), Const(0, LONG))
            number = Poly.of(Select(is_odd, Poly.of(high) - 1 - step.index, number, LONG))
        body = (
            Assign(chunk, number, origin),
            Assign(first, rows.start + Poly.of(chunk) * CHUNK, origin),
            Assign(last, extreme("min", Poly.of(first) + CHUNK, rows.stop), origin),
            *self._chunk(inspections, Poly.of(chunk), Poly.of(first), Poly.of(last)),
        )
        share = Pure(support_type("share", leader.real).name, 1)
        edges = (
            Assign(edge, Apply(share, (leader.handle, Poly.of(part.index) + side, parts), LONG), origin)
            for side, edge in enumerate((low, high))
        )
        return replace(part, body=(*edges, replace(step, body=body, sealed=True)), sealed=True, parallel=True)

    def _chunk(self, inspections: dict[int, Inspect], chunk: Poly, first: Poly, last: Poly) -> Iterator[Stmt]:
        """A scalar that passes from one piece of a row to another becomes an array."""
        rows, own = self._rows, private(self._before.body, self._rows)
        cuts = (-1, *self._sums, len(rows.body))
        pieces = [rows.body[start + 1 : stop] for start, stop in pairwise(cuts)]
        targets = {each.target for found in self._sums.values() for each in found if isinstance(each.target, Symbol)}
        if not targets <= own:
            raise inapplicable(rows, "adds all its rows to one scalar")
        for symbol in ordered(own - {rows.index}):
            if symbol in targets or sum(symbol in mentions(piece) for piece in pieces) > 1:
                self._arrays[symbol] = self._setup.buffer(symbol.name, symbol.type, Poly.of(CHUNK))

        def held(place: Symbol | Element) -> Symbol | Element:
            array = self._arrays.get(place) if isinstance(place, Symbol) else None
            return Element(array, Poly.of(rows.index) - first, place.type) if array else place

        for number, (piece, at) in enumerate(zip(pieces, cuts[1:], strict=True)):
            body = replace_places(piece, held)
            loop = replace(rows, start=first, stop=last, body=body, private_sums=frozenset(), longest=CHUNK)
            yield from copy((loop,) if piece else (), f".chunk{number + 1}", own - self._arrays.keys())
            for product in self._sums.get(at, ()):
                target = held(product.target)
                is_row = isinstance(target, Element) and not target.path and target.buffer.storage != "table"
                if not (isinstance(target, Element) and is_row and Poly.of(target.index).slope(rows.index) == ONE):
                    raise inapplicable(rows, "does not keep its sums side by side")
                sums = replace(target, index=Poly.of(target.index).put({rows.index: first}))
                handle = inspections[id(product)].packing.handle
                yield Multiply(handle, chunk, product.source, product.scale, sums, self._origin)


def _is_same(old: Packing, new: Packing) -> bool:
    mine, theirs = loops((new.walk,)), loops((old.walk,))
    names = {one.index: other.index for one, other in zip(mine, theirs, strict=False)}
    is_alike = old.rows == new.rows and old.is_by_rows == new.is_by_rows and old.is_open <= new.is_open
    return is_alike and rename((new.walk,), names) == (old.walk,)


def everywhere(region: Region, chosen: Chosen, *, layout: str = ANY) -> Region:
    """The most deeply repeated first, so that a single product can use the copy that they make."""
    found = [loop for loop in loops(region.body) if chosen(loop) and not loop.sealed and is_indirect(loop)]
    done: set[str] = set()
    for name in [loop.name for loop in sorted(found, key=lambda loop: not repetitions(region, loop))]:
        with suppress(Refusal):
            loop = find(region, name)
            if name not in done:
                region = reformat(region, loop, layout=layout)
                done |= {each.name for each in loops((loop,))}
    return region


COMPONENT = Component("reformat", reformat, everywhere)
