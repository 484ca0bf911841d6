"""What a run of loops computes, as one formula: `target[axes] = a sum of products`.

    for i: for j: c[i][j] *= beta
    for i: for k: t = alpha * a[i][k]; for j: c[i][j] += t * b[k][j]

    c[i][j] = beta * c[i][j] + alpha * sum over k of a[i][k] * b[k][j]

The order of the loops, the scalars in between and the order of the sums are all gone, so two runs with one formula are
equal only up to reassociation. A product with zero stays a term: it lets a NaN through.

A formula holds if no two points of its axes share an element of the target, and the target overlaps nothing else.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import permutations

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Binary, Const, Element, Expr, Poly, Symbol, Unary, loads, symbols
from optimizer.ir.simplify import number, substitute
from optimizer.ir.stmt import Assign, Block, Loop, Reduce
from optimizer.ir.types import LONG, Real
from optimizer.ir.walk import assigned, statements, stores

_MAX_TERMS, _MAX_DEPTH, _MAX_FACTORS = 4, 4, 4


@dataclass(frozen=True)
class Axis:
    """Runs from 0."""

    index: Symbol
    trips: Poly


@dataclass(frozen=True)
class Term:
    constant: float = 1
    scalars: tuple[Expr, ...] = ()
    """Factors that are the same throughout."""
    factors: tuple[Expr, ...] = ()
    """Each reads one element, as it was before the run."""
    summed: tuple[Axis, ...] = ()


@dataclass(frozen=True)
class Formula:
    target: Element
    axes: tuple[Axis, ...]
    terms: tuple[Term, ...]

    @property
    def depth(self) -> int:
        return len(self.axes) + max((len(term.summed) for term in self.terms), default=0)


class _NoFormula(Exception):
    pass


def formula(block: Block) -> Formula | None:
    """Of statements in the normal form that write one array. What they leave in scalars is not part of it."""
    written = stores(block)
    if len({store.base for store in written}) != 1 or not isinstance(written[0].type, Real):
        return None
    reader = _Reader(written[0].buffer, assigned(block))
    try:
        reader.block(block)
    except _NoFormula:
        return None
    return reader.result


class _Reader:
    def __init__(self, buffer: Symbol, changing: set[Symbol]) -> None:
        self.result: Formula | None = None
        self._buffer = buffer
        self._changing = changing
        self._open: list[Axis] = []
        self._indices: dict[Symbol, Poly] = {}
        self._scalars: dict[Symbol, tuple[tuple[Term, ...], int]] = {}
        """The value of each, and how many loops were open when it was assigned."""
        self._roles: dict[Symbol, Symbol] = {}
        """Which axis of the formula each loop over the target walks."""

    def block(self, block: Block) -> None:
        for stmt in block:
            match stmt:
                case Loop():
                    self._loop(stmt)
                case Assign(Symbol() as scalar, value):
                    self._scalars[scalar] = (self._first(value), len(self._open))
                case Reduce(Symbol() as scalar, value) if scalar in self._scalars:
                    terms, depth = self._scalars[scalar]
                    self._scalars[scalar] = (_add(terms, _over(self._terms(value), self._open[depth:])), depth)
                case Assign(Element() as element, value):
                    terms = self._first(value)
                    self.result = replace(self._locate(element, may_repeat=False), terms=self._renamed(terms))
                case Reduce(Element() as element, value):
                    terms, known = self._terms(value), self._locate(element, may_repeat=True)
                    summed = [axis for axis in self._open if axis.index not in self._roles]
                    self.result = replace(known, terms=_add(known.terms, _over(self._renamed(terms), summed)))
                case _:
                    raise _NoFormula

    def _loop(self, loop: Loop) -> None:
        """Only a sum that the loop does not read may pass from one iteration to the next."""
        if not self._is_steady(loop.trips) or len(self._open) == _MAX_DEPTH:
            raise _NoFormula
        every = statements(loop.body)
        own = {stmt.target for stmt in every if isinstance(stmt, Assign)}
        own |= assigned(loop.body) & {symbol for stmt in every for expr in stmt.exprs for symbol in symbols(expr)}
        axis = Axis(Symbol(loop.index.name, LONG), loop.trips)
        index = loop.stop - 1 - axis.index if _descends(loop) else loop.start + axis.index
        self._indices[loop.index] = Poly.of(self._placed(index))
        self._scalars = {scalar: value for scalar, value in self._scalars.items() if scalar not in own}
        self._open.append(axis)
        self.block(loop.body)
        self._open.pop()
        self._scalars = {scalar: value for scalar, value in self._scalars.items() if scalar not in own}
        del self._indices[loop.index]

    def _is_steady(self, expr: Expr) -> bool:
        return symbols(expr).isdisjoint(self._changing) and not loads(expr)

    def _first(self, value: Expr) -> tuple[Term, ...]:
        return () if number(value) == 0 else self._terms(value)

    def _terms(self, expr: Expr) -> tuple[Term, ...]:
        match expr:
            case Const(value):
                return (Term(value),)
            case Unary("-", operand):
                return _multiply((Term(-1),), self._terms(operand))
            case _ if self._is_steady(expr):
                return (Term(scalars=(expr,)),)
            case Symbol() if expr in self._scalars:
                return self._scalars[expr][0]
            case Binary("+" | "-" as op, left, right):
                return _add(self._terms(left), _multiply((Term(1 if op == "+" else -1),), self._terms(right)))
            case Binary("*", left, right):
                return _multiply(self._terms(left), self._terms(right))
            case Element(base) if base is self._buffer:
                return self._locate(expr, may_repeat=False).terms
        factor = self._placed(expr)
        if len(found := loads(factor)) != 1 or found[0].base is self._buffer:
            raise _NoFormula
        return (Term(factors=(factor,)),)

    def _placed(self, expr: Expr) -> Expr:
        if not (symbols(expr) & self._changing) <= self._indices.keys():
            raise _NoFormula
        return substitute(expr, self._indices)

    def _locate(self, element: Element, *, may_repeat: bool) -> Formula:
        """The formula so far, if these loops walk the very elements that the earlier ones did."""
        subscript = Poly.of(self._placed(element.index))
        axes = [axis for axis in self._open if axis.index in symbols(subscript)]
        if loads(subscript) or element.path or (len(axes) < len(self._open) and not may_repeat):
            raise _NoFormula
        if self.result is None:
            own = tuple(replace(axis, index=axis.index.fresh()) for axis in axes)
            names = {old.index: new.index for old, new in zip(axes, own, strict=True)}
            target = replace(element, index=substitute(subscript, names))
            self.result = Formula(target, own, (Term(factors=(target,)),))
        for order in permutations(self.result.axes) if len(axes) == len(self.result.axes) else ():
            roles = {old.index: new.index for old, new in zip(axes, order, strict=True) if old.trips == new.trips}
            agrees = all(self._roles.get(index, role) is role for index, role in roles.items())
            if agrees and len(roles) == len(axes) and substitute(subscript, roles) == self.result.target.index:
                self._roles |= roles
                if sum(axis.index in self._roles for axis in self._open) == len(axes):
                    return self.result
        raise _NoFormula

    def _renamed(self, terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(replace(t, factors=tuple(substitute(f, self._roles) for f in t.factors)) for t in terms)


def _descends(loop: Loop) -> bool:
    """Whether it walks its arrays backwards. A formula is the same in either direction."""
    slopes = (access.subscript.slope(loop.index) for access in accesses(loop.body))
    return all(factor < 0 for slope in slopes if slope for _, factor in slope.terms)


def with_values(old: Formula, values: Mapping[Expr, float]) -> Formula:
    """With numbers in place of some scalars."""
    terms = []
    for term in old.terms:
        new = replace(term, scalars=tuple(scalar for scalar in term.scalars if scalar not in values))
        for scalar in term.scalars:
            new = replace(new, constant=new.constant * values.get(scalar, 1))
        terms.append(new)
    return replace(old, terms=tuple(terms))


def _over(terms: tuple[Term, ...], axes: list[Axis]) -> tuple[Term, ...]:
    return tuple(replace(term, summed=(*term.summed, *axes)) for term in terms)


def _add(left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
    if len(left) + len(right) > _MAX_TERMS:
        raise _NoFormula
    return left + right


def _multiply(left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
    """An empty side is a plain zero, whose product with an element might be a NaN."""
    pairs = [(a, b) for a in left or (Term(0),) for b in right or (Term(0),)]
    if any((a.summed and b.summed) or len(a.factors + b.factors) > _MAX_FACTORS for a, b in pairs):
        raise _NoFormula
    products = (
        Term(a.constant * b.constant, a.scalars + b.scalars, a.factors + b.factors, a.summed + b.summed)
        for a, b in pairs
    )
    return _add(tuple(products), ())
