"""The planes of arrays with three dimensions or more."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from itertools import combinations

from optimizer.analysis.accesses import Access, accesses
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Poly, Symbol, loads, symbols
from optimizer.ir.region import Assume, Let, Region, is_fixed
from optimizer.ir.simplify import compare, extreme
from optimizer.ir.types import INT, LONG
from optimizer.ir.walk import replace_places
from optimizer.normalize.assumptions import equate
from optimizer.normalize.values import moved

_FEWEST_ROWS = 64
"""Between two planes of a literal size. No stencil reaches so far."""


def with_whole_rows(region: Region) -> Region:
    """A plane of a variable-length array is so many rows."""
    shapes = sorted((s for s in region.inputs if s.storage == "shape"), key=lambda shape: shape.levels)
    for plane, row in combinations(shapes, 2):
        if plane.declared == row.declared and plane.levels + 1 == row.levels:
            rows = Symbol("rows", LONG)
            ratio = Let(rows, Poly.of(Binary("/", Poly.of(plane), extreme("max", Poly.of(row), ONE), LONG)))
            limit = Assume(compare("<=", Poly.of(rows), Poly.of(INT.greatest)))
            region = equate(replace(region, guards=(ratio, limit, *region.guards)), plane, Poly.of(rows) * row)
    return region


def with_planes_apart(region: Region) -> Region:
    """Where `u[0]` and `u[1]` are whole grids, each is a buffer of its own. So is a grid at `u[offset]`."""
    by_buffer: dict[Symbol, list[Access]] = defaultdict(list)
    for access in accesses(region.body):
        if isinstance(access.place, Element) and access.place.buffer.storage != "table":
            by_buffer[access.place.buffer].append(access)
    names: dict[tuple[Symbol, Poly], Symbol] = {}
    moves: dict[Symbol | Element, Element] = {}
    for buffer, found in by_buffer.items():
        starts = _starts(found) if any(access.writes for access in found) and buffer not in region.scratch else []
        starts = starts if len(set(starts)) > 1 else [_offset(found)] * len(starts)
        if any(start.terms for start in starts) and all(is_fixed(start, region.fixed) for start in starts):
            for access, start in zip(found, starts, strict=True):
                assert isinstance(access.place, Element)
                plane = names.setdefault((buffer, start), buffer.fresh())
                moves[access.place] = replace(access.place, base=plane, index=access.subscript - start)
    if not moves:
        return region
    guards = (*region.guards, *(Let(plane, moved(*place)) for place, plane in names.items()))
    return replace(region, guards=guards, body=replace_places(region.body, lambda place: moves.get(place, place)))


def _starts(found: list[Access]) -> list[Poly]:
    """Of each access's plane, if they all walk rows and columns. A plane's size is a shape, a product or a number."""
    slopes = [[a.subscript.slope(x.index) for x in a.loops if x.index in symbols(a.subscript)] for a in found]
    if any(len(own) < 2 or None in own or own != slopes[0] for own in slopes) or any(loads(a.subscript) for a in found):
        return []
    steps = [slope for slope in slopes[0] if slope]
    if all(step.constant is not None for step in steps):
        offsets, apart = {a.subscript.offset for a in found}, _FEWEST_ROWS * max(abs(step.offset) for step in steps)
        firsts = [offset for offset in offsets if not any(0 < offset - other < apart for other in offsets)]
        row = apart // _FEWEST_ROWS
        return [Poly.of(max(f for f in firsts if f <= a.subscript.offset) // row * row) for a in found]
    indices = {loop.index for access in found for loop in access.loops}
    degree = max(len(step.terms[0][0]) for step in steps if step.terms)
    walked = frozenset[Symbol]().union(*map(symbols, steps))

    def start(access: Access) -> Poly:
        terms = (Poly((term,)) for term in access.subscript.terms if indices.isdisjoint(symbols(Poly((term,)))))
        is_plane = (t for t in terms if len(t.terms[0][0]) > degree or _is_shape(t, walked))
        return sum(is_plane, ZERO)

    return list(map(start, found))


def _offset(found: list[Access]) -> Poly:
    """The terms of every subscript that have nothing to do with the loops."""
    edges = (edge for access in found for loop in access.loops for edge in (Poly.of(loop.index), loop.start, loop.stop))
    slopes = (access.subscript.divide(loop.index)[0] for access in found for loop in access.loops)
    used = frozenset[Symbol]().union(*map(symbols, (*edges, *slopes)))
    shared = (term for term in found[0].subscript.terms if all(term in access.subscript.terms for access in found))
    return Poly(tuple(term for term in shared if term[0] and used.isdisjoint(symbols(Poly((term,))))))


def _is_shape(term: Poly, walked: frozenset[Symbol]) -> bool:
    return any(symbol.storage == "shape" and symbol not in walked for symbol in symbols(term))
