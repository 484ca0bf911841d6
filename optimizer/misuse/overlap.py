"""Prove that two accesses reach one element, by finding iterations in which they do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from optimizer.analysis.facts import Range
from optimizer.ir.expr import ZERO, Expr, Poly
from optimizer.ir.simplify import quotient
from optimizer.misuse.state import Place, State

_MAX_DEPTH = 3


@dataclass(frozen=True)
class Touch:
    place: Place
    ranges: tuple[Range, ...]
    """Of the routine's loops around it."""
    is_sure: bool
    """Whether it happens in each of their iterations."""


def meet(one: Touch, other: Touch, state: State) -> bool:
    """A loop whose length is not known is taken to run at least twice."""
    if one.place.base != other.place.base or max(len(one.ranges), len(other.ranges)) > _MAX_DEPTH:
        return False
    return any(
        _reaches(second, first.place.offset.put(point), state)
        for first, second in ((one, other), (other, one))
        for point in _corners(first.ranges, state)
    )


def _corners(ranges: tuple[Range, ...], state: State) -> Iterator[dict[Expr, Expr]]:
    for choices in product(("first", "second", "last"), repeat=len(ranges)):
        point: dict[Expr, Expr] = {}
        for each, choice in zip(ranges, choices, strict=True):
            first, last = each.first.put(point), each.last.put(point)
            point[each.index] = value = {"first": first, "second": first + 1, "last": last}[choice]
            if not _is_within(value, first, last, state):
                break
        else:
            yield point


def _reaches(touch: Touch, target: Poly, state: State) -> bool:
    """The innermost index is solved for, or all are if the numbers are known."""
    if not touch.ranges:
        return touch.place.offset == target
    *outer, inner = touch.ranges
    for point in (*_corners(tuple(outer), state), *_by_division(touch, target, state)):
        slope, rest = (touch.place.offset.put(point) - target).divide(inner.index)
        first, last = inner.first.put(point), inner.last.put(point)
        step = slope.constant
        solved = [quotient(-rest, step)] if step else [ZERO, first, first + 1, last]
        if any(not (slope * value + rest).terms and _is_within(value, first, last, state) for value in solved):
            return True
    return False


def _by_division(touch: Touch, target: Poly, state: State) -> Iterator[dict[Expr, Expr]]:
    """The row of a matrix that holds the target."""
    if len(touch.ranges) == 2:
        rows, columns = touch.ranges
        pitch, rest = (touch.place.offset - target).put({columns.index: columns.first}).divide(rows.index)
        if pitch.constant and rest.constant is not None:
            row = Poly.of(-rest.constant // pitch.constant)
            if _is_within(row, rows.first, rows.last, state):
                yield {rows.index: row}


def _is_within(value: Poly, first: Poly, last: Poly, state: State) -> bool:
    def is_near(distance: Poly) -> bool:
        return distance.constant in (0, 1) and not state.proves(distance - (last - first) - 1)

    return (
        is_near(value - first) or is_near(last - value) or (state.proves(value - first) and state.proves(last - value))
    )
