"""The guards that read index arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from optimizer.analysis.facts import Rise, rise_of
from optimizer.analysis.subscripts import Limits
from optimizer.ir.expr import FALSE, Binary, Cast, Const, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.region import Assume, Extent, Guard, Scan, table_position
from optimizer.ir.simplify import compare, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Origin
from optimizer.ir.types import INT, LONG, Type, size_of

_FAR = 1 << 60


@dataclass(frozen=True)
class Search:
    """Loops over index arrays, and the subscripts that each of their iterations may reach."""

    loops: tuple[tuple[Symbol, Poly, Poly], ...]
    limits: Limits
    conditions: tuple[Expr, ...] = ()
    """Under which an iteration of the first loop is searched."""

    @property
    def level(self) -> int:
        """How many loads, one after the other, lead to the subscript."""
        return max(map(_depth, self.limits)) + sum(bool(loads(start) or loads(stop)) for _, start, stop in self.loops)

    def around(self, body: Block, origin: Origin) -> Block:
        for depth, (index, start, stop) in reversed(list(enumerate(self.loops))):
            for condition in reversed(self.conditions if depth == 0 else ()):
                body = (If(condition, body, (), origin),)
            body = (Loop(index, start, stop, body, origin),)
        return body


def _depth(expr: Expr) -> int:
    return isinstance(expr, Element) + max(map(_depth, expr.operands), default=0)


def range_scan(search: Search, origin: Origin, guards: list[Guard]) -> Limits:
    """Adds the guards that find the least and the greatest subscript. Rows that follow each other are read as one."""
    low, high = Symbol("low", LONG), Symbol("high", LONG)
    each = (
        Assign(low, Binary("min", Poly.of(low), search.limits[0], LONG), origin),
        Assign(high, Binary("max", Poly.of(high), search.limits[1], LONG), origin),
    )
    body = search.around(each, origin)
    is_whole = len(search.loops) == 2 and not search.conditions
    if is_whole and all(search.loops[0][0] not in symbols(limit) for limit in search.limits):
        (row, first, stop), (index, start, _) = search.loops
        if rise := rise_of(row, first, stop, *search.loops[1][1:]):
            assume_rise(rise, origin, guards)
            edges = (Poly.of(substitute(start, {row: edge})) for edge in (first, stop))
            body = (If(compare(">", stop, first), (Loop(index, next(edges), next(edges), each, origin),), (), origin),)
    start_ = (Assign(low, Const(_FAR, LONG), origin), Assign(high, Const(-_FAR, LONG), origin))
    guards.append(Scan((*start_, *body), (low, high)))
    return Poly.of(low), Poly.of(high)


def assume_rise(rise: Rise, origin: Origin, guards: list[Guard]) -> None:
    if not any(isinstance(guard, Scan) and guard.rise == rise for guard in guards):
        offset, first, stop = rise
        row = Symbol("row", LONG)
        now, then = (Poly.of(substitute(offset, {Scan.ROW: at})) for at in (Poly.of(row), Poly.of(row) + 1))
        guards += _never(Search(((row, first, stop),), (now, then)), compare(">", now, then), origin, rise)


def rows_apart(search: Search, pointers: Element, type_: Type, others: Sequence[Extent], origin: Origin) -> list[Guard]:
    """That no row which the search reaches overlaps one of `others`. `pointers` is any element of their table."""
    (row, first), (_, last) = map(table_position, search.limits)
    base = Poly.of(Cast(Element(pointers.base, row, pointers.type), LONG))
    start, end = base + first * size_of(type_), base + (last + 1) * size_of(type_)
    meets: Expr | None = None
    for extent in others:
        low, high = (address(extent.first), address(extent.last) + size_of(extent.last.type))
        own = Binary("&", compare("<", start, high), compare("<", low, end), INT)
        meets = Binary("|", meets, own, INT) if meets else own
    return _never(search, Binary("&&", compare("<=", first, last), meets, INT), origin) if meets else []


def address(element: Element) -> Poly:
    return Poly.of(Cast(element.base, LONG)) + Poly.of(element.index) * size_of(element.type)


def _never(search: Search, fault: Expr, origin: Origin, rise: Rise | None = None) -> list[Guard]:
    wrong = Symbol("wrong", INT)
    body = search.around((Assign(wrong, Binary("|", wrong, fault, INT), origin),), origin)
    return [Scan((Assign(wrong, FALSE, origin), *body), (wrong,), rise=rise), Assume(compare("==", wrong, FALSE))]
