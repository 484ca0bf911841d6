"""Put a call in the place of loops that compute a routine's formula."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.analysis.scalars import needs
from optimizer.ir.expr import ONE, ZERO, Address, Binary, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.function import Callee, Function
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import fold, substitute
from optimizer.ir.stmt import Assign, Block, Call, Loop, Origin, Reduce, Source, Stmt
from optimizer.ir.types import Int, Pointer, Span
from optimizer.ir.walk import assigned, has_loop, loops, reads, replace_places, statements
from optimizer.library.catalog import Routine
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.form import prune
from optimizer.normalize.sources import inner_blocks
from optimizer.recognition.forms import Form
from optimizer.recognition.formulas import Formula, Term, formula
from optimizer.recognition.library import Forms
from optimizer.recognition.matching import Arguments, coefficient, matches

MIN_WORK = 64
"""Iterations. With fewer, the user's loops run."""
_SHORT = 8
"""A loop that is known to be no longer than this is better unrolled."""
_MAX_WINDOW = 3
"""Nests that make up one call."""


@dataclass(frozen=True)
class Recognized:
    region: Region
    routine: Routine

    @property
    def reason(self) -> str:
        link = " ".join(self.routine.library.link)
        return f"a call of `{self.routine.name}`{f'; link with {link}' if link else ''}"


@dataclass(frozen=True)
class _Match:
    form: Form
    arguments: Arguments
    own: Formula
    sum: tuple[Symbol | Element, Expr] | None
    """Where the routine's result is added, and with what factor."""


def recognize(region: Region, sources: Sequence[Source], forms: Forms) -> Recognized | None:
    """If the region holds more loops than a call's, a `Refusal` makes the search cut it and try the parts."""
    every = loops(region.body)
    for window, is_inner in _windows(region.body, is_inner=False):
        is_all = len(loops(window)) == len(every) and any(stmt is window[0] for stmt in region.body)
        for match in _matches(region, window, forms):
            # One product serves a whole row or plane of the outer loop better than many calls do.
            if is_inner and match.own.depth < 3:
                break
            routine = match.form.expansion.routine
            if guarded := _guarded(region, match, is_sure=is_all):
                if is_all:
                    return Recognized(_replaced(guarded, window, match), routine)
                if len(sources) > 1 or inner_blocks(sources[0]):
                    cause = f"loops within it are `{routine.name}`, and make a region of their own"
                    raise Refusal("library", _cut(window, every, sources), cause)
    return None


def _windows(block: Block, *, is_inner: bool) -> Iterator[tuple[Block, bool]]:
    """Runs from a loop to a loop, the longest first, and whether a loop around them moves through their arrays."""
    places = [at for at, stmt in enumerate(block) if isinstance(stmt, Loop)]
    for length in range(_MAX_WINDOW, 0, -1):
        for first, last in zip(places, places[length - 1 :], strict=False):
            yield block[first : last + 1], is_inner
    for stmt in block:
        for inner in stmt.blocks:
            moves = isinstance(stmt, Loop) and any(stmt.index in reads(s) for s in statements(loops(inner)))
            yield from _windows(inner, is_inner=is_inner or moves) if has_loop(inner) else ()


def _matches(region: Region, window: Block, forms: Forms) -> Iterator[_Match]:
    inside = statements(window)
    if any(stmt.origin.routine for stmt in inside if isinstance(stmt, Loop) and not _is_fill(stmt)):
        return
    identities = set(map(id, inside))
    outside = {symbol for stmt in statements(region.body) if id(stmt) not in identities for symbol in reads(stmt)}
    kept = assigned(window) & (needs(window) | outside)
    if len(kept) > 1:
        return
    cells = {scalar: Element(Symbol(scalar.name, Pointer(scalar.type)), ZERO, scalar.type) for scalar in kept}
    if kept & {loop.index for loop in loops(window)}:
        return
    own = formula(replace_places(window, lambda place: cells.get(place, place) if isinstance(place, Symbol) else place))
    if own is None or not any(term.factors for term in own.terms):
        return
    total = None
    if not own.axes:
        if len(own.terms) != 2 or own.terms[0] != Term(factors=(own.target,)):
            return
        total = (next(iter(kept), own.target), coefficient(own.terms[1], own.target.type))
        own = replace(own, terms=(replace(own.terms[1], constant=1, scalars=()),))
    elif kept:
        return
    for form in forms.like(own):
        expansion = form.expansion
        wanted = {expansion.numbers.get(parameter, parameter) for parameter in expansion.parameters}
        result = form.formula.target.buffer
        if (total is None) == (result in wanted):
            for found in matches(form.formula, own, {*wanted, result}):
                arguments: Arguments = {**form.values, **{p: value for p, value in found.items() if p in wanted}}
                if arguments.keys() == wanted:
                    yield _Match(form, arguments, own, total)


def _is_fill(loop: Loop) -> bool:
    """Such as a `memset` before a hand-written sum."""
    return all(isinstance(stmt, Assign) and not symbols(stmt.value) for stmt in loop.body)


def _guarded(region: Region, match: _Match, *, is_sure: bool) -> Region | None:
    """Unless `is_sure`, the loops will get a region of their own, in which all that they read is fixed."""
    read = {symbol for value in match.arguments.values() for symbol in symbols(value)}
    assumptions = Assumptions(region.inputs if is_sure else (*region.inputs, *read), region.guards)
    trips = [axis.trips for axis in (*match.own.axes, *max((term.summed for term in match.own.terms), key=len))]
    work = ONE
    for each in trips:
        work *= each
    limits = [each - 1 for each in trips]
    for parameter, value in match.arguments.items():
        if isinstance(parameter.type, Int):
            limits += [Poly.of(value) - parameter.type.least, Poly.of(parameter.type.greatest) - value]
    holds = (
        all(map(assumptions.require, limits))
        and assumptions.require(work - MIN_WORK)
        and all(assumptions.assume(substitute(condition, match.arguments)) for condition in match.form.conditions)
        and not any(assumptions.facts.proves(-each + _SHORT) for each in trips)
    )
    return replace(region, guards=tuple(assumptions.guards)) if holds else None


def _replaced(region: Region, window: Block, match: _Match) -> Region:
    expansion, origin = match.form.expansion, window[0].origin
    name, result = expansion.routine.name, expansion.result
    new: list[Stmt] = []
    arguments: list[Expr] = []
    for parameter in expansion.parameters:
        own = expansion.numbers.get(parameter, parameter)
        value = substitute(own, match.arguments)
        if isinstance(value, Poly) and value.atom and value.atom.type == own.type:
            value = value.atom
        if own is not parameter:
            new.append(Assign(held := own.fresh(), value, origin))
            value = Address(held, parameter.type)
        arguments.append(value)
    prototype = Function(name, expansion.parameters, result, (), Span("", 0, 0), frozenset())
    returned = result.fresh() if result and match.sum else None
    callee = Callee(name, lambda: prototype, external=True, inline_copy=False)
    new.append(Call(returned, callee, tuple(arguments), True, origin))
    if match.sum and returned:
        target, factor = match.sum
        new.append(Reduce(target, fold(Binary("*", factor, returned, returned.type)), 0, origin))
    first = next(at for at, stmt in enumerate(region.body) if stmt is window[0])
    body = (*region.body[:first], *new, *region.body[first + len(window) :])
    return prune(replace(region, body=body, steps=(f"call {name}",)))


def _cut(window: Block, every: Sequence[Loop], sources: Sequence[Source]) -> Origin:
    """Of the statement before which the run must be cut: the window's first, or else the first after it."""
    later = (loop.origin for loop in every if loop.origin.site > window[-1].origin.site)
    return window[0].origin if window[0].origin.site != sources[0].start else next(later, window[0].origin)
