"""What flat subscripts such as `i * lda + j` tell of an array: its dimensions, and the part that is used."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from functools import partial, reduce

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Facts, Scope
from optimizer.ir.expr import Expr, Poly, Symbol, symbols
from optimizer.ir.region import TABLE_PITCH, table_position
from optimizer.ir.simplify import extreme, quotient
from optimizer.ir.stmt import Loop

Limits = tuple[Poly, Poly]
_PITCH = Poly.of(TABLE_PITCH)


def is_of_pairs(subscript: Poly) -> bool:
    """Whether it moves two elements at a time, as through the parts of complex numbers."""
    return math.gcd(*(factor for atoms, factor in subscript.terms if atoms)) == 2


def strides(subscript: Poly, indices: Collection[Expr]) -> Iterator[Poly]:
    """The lengths that its rows may have, going by the factors of its indices; the simplest first."""
    if any(abs(factor) > TABLE_PITCH // 2 for _, factor in subscript.terms):
        yield _PITCH
        return
    if is_of_pairs(subscript):
        yield from (each * 2 for each in strides(quotient(subscript - subscript.offset, 2), indices))
    slopes = [subscript.divide(atom)[0] for atom in subscript.operands if atom in indices]
    steady = {slope: None for slope in slopes if slope.constant is None and symbols(slope).isdisjoint(indices)}
    for slope in sorted(steady, key=lambda slope: len(slope.terms[0][0])):
        monomial, factor = slope.terms[0]
        if len(slope.terms) > 1 and len(monomial) == 1 and factor == 1:
            yield slope
        yield from map(Poly.of, monomial)
        if len(slope.terms) == 1 < len(monomial):
            yield Poly(((monomial, 1),))
    sizes = sorted({abs(slope.constant) for slope in slopes if slope.constant})
    yield from map(Poly.of, sizes[1:] if len(sizes) > 1 else [size for size in sizes if size > 1])


def row_and_column(subscript: Poly, stride: Poly) -> tuple[Poly, Poly]:
    """`subscript == row * stride + column`. They are dimensions only if `0 <= column < stride`."""
    if stride == _PITCH:
        return table_position(subscript)
    if size := stride.constant:
        row = Poly(tuple((atoms, factor // size) for atoms, factor in subscript.terms if atoms and factor % size == 0))
        rises = any(atoms and factor > 0 and factor % size for atoms, factor in subscript.terms)
        row += (subscript.offset + (size // 2 if rises else 0)) // size
        return row, subscript - row * stride
    row = subscript
    for atom in stride.terms[0][0]:
        row, _ = row.divide(atom)
    if (width := stride.terms[0][1]) > 1:
        row = Poly(tuple((atoms, factor // width) for atoms, factor in row.terms if factor % width == 0))
    column = subscript - row * stride
    is_from_end = column.offset < 0 and all(factor < 0 for _, factor in column.terms)
    return (row - 1, column + stride) if is_from_end else (row, column)


def is_within(column: Poly, stride: Poly, facts: Facts, scope: Scope) -> bool:
    return stride == _PITCH or (facts.proves(column, scope) and facts.proves(stride - 1 - column, scope))


def dimensions(found: Sequence[Access], facts: Facts) -> tuple[list[Poly], dict[Access, list[Poly]]]:
    """Of accesses to one array: the lengths of its inner dimensions, and each one's coordinates; outermost first."""
    lengths: list[Poly] = []
    places = {access: [access.subscript] for access in found}
    indices = {loop.index for access in found for loop in access.loops}
    while True:
        for stride in dict.fromkeys(stride for place in places.values() for stride in strides(place[0], indices)):
            parts = {access: row_and_column(place[0], stride) for access, place in places.items()}
            walks = any(not indices.isdisjoint(symbols(column)) for _, column in parts.values())
            if walks and all(is_within(part[1], stride, facts, Scope.of(a.bounds)) for a, part in parts.items()):
                places = {access: [*parts[access], *place[1:]] for access, place in places.items()}
                lengths.insert(0, stride)
                break
        else:
            return lengths, places


def limits(poly: Poly, loops: Sequence[Loop], facts: Facts) -> Limits | None:
    low, high = (facts.bound(poly, Scope.of(loops).ranges, upper=upper) for upper in (False, True))
    return None if low is None or high is None else (low, high)


def reach(loop: Loop, buffer: Symbol, facts: Facts) -> Limits | None:
    """The least and the greatest subscript of the buffer in the loop, if they can be had without reading memory."""
    found: Limits | None = None
    for access in accesses((loop,)):
        if access.storage == (buffer, ()):
            own = limits(access.subscript, access.bounds, facts)
            if buffer.storage == "table" or own is None or not all(map(facts.is_total, own)):
                return None
            found = (extreme("min", found[0], own[0]), extreme("max", found[1], own[1])) if found else own
    return found


def union(found: Sequence[Limits], facts: Facts) -> Limits:
    def outermost(op: str, sign: int, edges: Iterator[Poly]) -> Poly:
        best: list[Poly] = []
        for edge in dict.fromkeys(edges):
            if not any(facts.proves((other - edge) * sign) for other in best):
                best = [*(other for other in best if not facts.proves((edge - other) * sign)), edge]
        return reduce(partial(extreme, op), best)

    return outermost("min", -1, (low for low, _ in found)), outermost("max", 1, (high for _, high in found))
