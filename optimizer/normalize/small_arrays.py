"""Small local arrays, such as the corners of one element of a mesh, become scalars. Their loops are written out."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.scalars import tidy
from optimizer.ir.expr import Element, Expr, Poly, Symbol, symbols
from optimizer.ir.stmt import Assign, Block, Loop, Stmt
from optimizer.ir.walk import (
    escapes,
    loops,
    put,
    recount,
    rename,
    replace_places,
    rewrite,
    statements,
    target_of,
)

_LONGEST, _POINT = 64, 4
"""Elements of an array that may become scalars, and of one that always does."""
_MOST_TRIPS, _MOST_STATEMENTS = 16, 2500


def without_small_arrays(body: Block, own: Collection[Symbol]) -> Block:
    """Nothing but `body` reads the arrays in `own`. Those that only loops walk are left for lanes to walk."""
    uses: dict[Symbol, list[Access]] = defaultdict(list)
    for access in accesses(body) if any(array.length for array in own) else ():
        if (array := access.storage[0]) in own and 0 < array.length <= _LONGEST:
            uses[array].append(access)
    arrays = {array: found for array, found in uses.items() if all(map(_is_known, found))}
    every = [access for found in arrays.values() for access in found]
    if not any(a.loops and (a.subscript.constant is not None or a.storage[0].length <= _POINT) for a in every):
        return body
    indices = {index for access in every for index in symbols(access.subscript)}
    if _size(body, indices) > _MOST_STATEMENTS:
        return body
    scalars: dict[Element, Symbol] = {}

    def change(place: Symbol | Element) -> Symbol | Element:
        if isinstance(place, Symbol) or place.buffer not in arrays:
            return place
        place = replace(place, index=Poly.of(place.index))
        return scalars.setdefault(place, Symbol(f"{place.buffer.name}_{Poly.of(place.index).offset}", place.type))

    flat = rewrite(body, lambda stmt: _unrolled(stmt) if isinstance(stmt, Loop) and stmt.index in indices else (stmt,))
    if any(access.storage[0] in arrays and access.subscript.constant is None for access in accesses(flat)):
        return body
    body = tidy(replace_places(flat, change, arrays.keys()))
    return tidy(_forwarded(body, Counter(map(target_of, statements(body)))))


def _is_known(access: Access) -> bool:
    """Whether it is one element in each iteration of short loops."""
    indices = {loop.index for loop in access.loops if all(map(_is_brief, loops((loop,))))}
    is_plain = isinstance(access.place, Element) and not access.place.path
    return is_plain and indices.issuperset(symbols(access.subscript))


def _is_brief(loop: Loop) -> bool:
    is_counted = loop.start.constant is not None and loop.stop.constant is not None
    return is_counted and loop.trips.offset <= _MOST_TRIPS and not escapes(loop.body)


def _size(block: Block, indices: Collection[Symbol]) -> int:
    def copies(stmt: Stmt) -> int:
        return stmt.trips.offset if isinstance(stmt, Loop) and stmt.index in indices else 1

    return sum(1 + copies(stmt) * sum(_size(inner, indices) for inner in stmt.blocks) for stmt in block)


def _unrolled(loop: Loop) -> Block:
    body = recount(loop.body, lambda count: count - 1)
    turns = (put(body, {loop.index: Poly.of(turn)}) for turn in range(loop.start.offset, loop.stop.offset))
    return tuple(
        stmt for turn in turns for stmt in rename(turn, {each.index: each.index.fresh() for each in loops(turn)})
    )


def _forwarded(block: Block, writes: Counter[Symbol | Element | None]) -> Block:
    """After `a = b`, where neither is assigned again, the rest of the block reads `b`."""
    settled: set[Expr] = set()
    values: dict[Symbol, Expr] = {}
    result: list[Stmt] = []
    for old in block:
        for stmt in put((old,), values):
            if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and writes[stmt.target] == 1:
                settled.add(stmt.target)
                values |= {stmt.target: stmt.value} if stmt.value in settled else {}
            result.append(stmt.map_blocks(lambda inner: _forwarded(inner, writes)))
    return tuple(result)
