"""Find the arguments with which a routine's formula is the user's."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import permutations, product

from optimizer.ir.expr import ZERO, Binary, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.simplify import constant, fold, substitute
from optimizer.ir.types import Type
from optimizer.normalize.values import moved
from optimizer.recognition.formulas import Axis, Formula, Term

Arguments = dict[Symbol, Expr]
"""By the routine's parameters. An integer is a polynomial, which may not fit the parameter's type."""
_Equations = list[tuple[Expr, Expr]]
"""The routine's side, then the user's."""
_Axes = Mapping[Symbol, Symbol]
"""The user's axis for each of the routine's."""


def matches(routine: Formula, own: Formula, parameters: Collection[Symbol]) -> Iterator[Arguments]:
    if routine.target.type != own.target.type or len(routine.terms) != len(own.terms):
        return
    for axes, lengths in _pairings(routine.axes, own.axes):
        place = _same_place(routine.target, own.target, axes)
        for order in permutations(own.terms) if place is not None else ():
            ways = [list(_same_term(a, b, axes, own.target.type)) for a, b in zip(routine.terms, order, strict=True)]
            for chosen in product(*ways):
                equations = [*lengths, *(place or ()), *(each for way in chosen for each in way)]
                # The region's guards part the user's target from the other arrays, but not from itself.
                is_apart = all(
                    (left is routine.target.base) == (own.target.base in symbols(right)) for left, right in equations
                )
                if is_apart and (arguments := _solve(equations, parameters)) is not None:
                    yield arguments


def coefficient(term: Term, type_: Type) -> Expr:
    value: Expr = constant(term.constant, type_)
    for scalar in term.scalars:
        value = fold(Binary("*", value, scalar, type_))
    return value


def _pairings(routine: tuple[Axis, ...], own: tuple[Axis, ...]) -> Iterator[tuple[_Axes, _Equations]]:
    for order in permutations(own) if len(routine) == len(own) else ():
        pairs = list(zip(routine, order, strict=True))
        yield {a.index: b.index for a, b in pairs}, [(a.trips, b.trips) for a, b in pairs]


def _same_term(routine: Term, own: Term, outer: _Axes, type_: Type) -> Iterator[_Equations]:
    for summed, lengths in _pairings(routine.summed, own.summed):
        for order in permutations(own.factors) if len(routine.factors) == len(own.factors) else ():
            pairs = list(zip(routine.factors, order, strict=True))
            places = [_same_place(loads(a)[0], loads(b)[0], {**outer, **summed}) for a, b in pairs]
            if None not in places and all(_shape(a) == _shape(b) for a, b in pairs):
                scale = (coefficient(routine, type_), coefficient(own, type_))
                yield [scale, *lengths, *(each for place in places for each in place or ())]


def _shape(factor: Expr) -> Expr:
    """What is done to its element."""
    return Element(ZERO, ZERO, factor.type) if isinstance(factor, Element) else factor.map(_shape)


def _same_place(routine: Element, own: Element, axes: _Axes) -> _Equations | None:
    if own.path or routine.path or own.buffer.storage == "table":
        return None
    equations: _Equations = []
    left, right = Poly.of(routine.index), Poly.of(own.index)
    for axis, own_axis in axes.items():
        slope, own_slope = left.slope(axis), right.slope(own_axis)
        if slope is None or own_slope is None or not symbols(own_slope).isdisjoint(axes.values()):
            return None
        if bool(slope.terms) != bool(own_slope.terms):
            return None
        equations.append((slope, own_slope))
        left, right = left - slope * axis, right - own_slope * own_axis
    return None if left.constant is None else [*equations, (routine.base, moved(own.base, right - left))]


def _solve(equations: _Equations, parameters: Collection[Symbol]) -> Arguments | None:
    """A parameter is known once it stands alone on its side."""
    arguments: Arguments = {}
    for left, right in equations:
        alone = left.atom if isinstance(left, Poly) else left
        if isinstance(alone, Symbol) and alone in parameters:
            arguments.setdefault(alone, right)
    is_solved = all(
        symbols(left) <= arguments.keys() and substitute(left, arguments) == right for left, right in equations
    )
    return arguments if is_solved else None
