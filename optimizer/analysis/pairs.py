"""The arrays that a loop walks two elements at a time, as it does the parts of complex numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, Expr, Poly, symbols
from optimizer.ir.stmt import Block, If, Loop
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned


def first_of(element: Element) -> Element:
    index = Poly.of(element.index)
    return replace(element, index=index - index.offset % 2)


def is_second(element: Element) -> bool:
    return bool(Poly.of(element.index).offset % 2)


def paired(loop: Loop) -> set[Expr]:
    """The buffers of which every iteration that reads or writes one element of a pair does the same to the other."""
    found: set[Expr] = set()
    others: set[Expr] = set()
    for block, is_masked in _blocks(loop.body, loop):
        heads = (replace(stmt, then=(), orelse=()) if isinstance(stmt, If) else stmt for stmt in block)
        own = [a for stmt in heads if not isinstance(stmt, Loop) for a in accesses((stmt,))]
        walked = [(a, a.place) for a in own if isinstance(a.place, Element) and loop.index in symbols(a.subscript)]
        sure = {(first_of(place), is_second(place), a.writes) for a, place in walked if a.sure}
        for access, place in walked:
            is_plain = isinstance(place.type, Real) and not place.path and not is_masked
            is_whole = all((first_of(place), half, access.writes) in sure for half in (False, True))
            is_pair = is_plain and is_whole and access.subscript.slope(loop.index) == Poly.of(2)
            (found if is_pair else others).add(place.base)
    return found - others


def _blocks(block: Block, loop: Loop, *, is_masked: bool = False) -> Iterator[tuple[Block, bool]]:
    """Each with whether some iterations may skip it while others run it."""
    yield block, is_masked
    for stmt in block:
        varies = any(not symbols(each).isdisjoint({loop.index, *assigned(loop.body)}) for each in stmt.exprs)
        for inner in stmt.blocks:
            yield from _blocks(inner, loop, is_masked=is_masked or (varies and isinstance(stmt, If)))


def has_scattered_pairs(loop: Loop) -> bool:
    """Whether a library's loop takes both parts of numbers that do not follow each other."""
    walked = [a for a in accesses(loop.body) if loop.index in symbols(a.subscript) and a.stmt.origin.routine]
    places = {(access.storage, access.subscript) for access in walked}
    even = (access for access in walked if not any(factor % 2 for _, factor in access.subscript.terms))
    both = (access for access in even if (access.storage, access.subscript + 1) in places)
    return any(access.subscript.slope(loop.index) != Poly.of(2) for access in both)
