"""What each sum in the body of a nest adds, as one expression that another nest can evaluate before this one runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from optimizer.analysis.facts import EVERYWHERE, Facts, Scope, conjuncts
from optimizer.gradients.slicing import Around, Slicer, changed, reads_of, writes_of
from optimizer.ir.expr import TRUE, Binary, Expr, Select, Symbol, Unary, loads, symbols
from optimizer.ir.simplify import constant, fold, negate, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT, Pointer


def all_of(tests: Sequence[Expr]) -> Expr:
    return reduce(lambda left, right: fold(Binary("&&", left, right, INT)), tests) if tests else TRUE


def settled(test: Expr, facts: Facts, scope: Scope = EVERYWHERE) -> Expr:
    """Without the parts that the facts decide."""
    if isinstance(test, Unary) or (isinstance(test, Binary) and test.op in ("&&", "||")):
        return fold(test.map(lambda part: settled(part, facts, scope)))
    return test if (known := facts.decide(test, scope)) is None else constant(known, test.type)


@dataclass(frozen=True)
class _Point:
    """A place in the body."""

    values: dict[Symbol, Expr]
    """Of the scalars that have a formula there."""
    stored: frozenset[Symbol]
    conditions: tuple[Expr | None, ...]


class Formulas:
    def __init__(self, nest: Sequence[Loop], around: Around, slicer: Slicer) -> None:
        written = changed(nest[-1].body)
        self._unknown = {each for each in written if not isinstance(each.type, Pointer)}
        levels = [(loop, (*around, *nest[:at])) for at, loop in enumerate(nest)]
        self._carried = {
            array
            for array in written - self._unknown
            if any(slicer.meets(loop, outer, writes_of(loop, array), reads_of(loop, array)) for loop, outer in levels)
        }
        self._points: dict[int, _Point] = {}
        self._follow(nest[-1].body, _Point({}, frozenset(), ()))

    def of(self, stmt: Stmt, expr: Expr) -> tuple[list[Expr], Expr] | None:
        """The conditions on the way to the statement, and the value that the expression has there."""
        point = self._points[id(stmt)]
        if (value := self._value(expr, point)) is None or None in point.conditions:
            return None
        return [part for each in point.conditions if each for part in conjuncts(each)], value

    def _value(self, expr: Expr, point: _Point) -> Expr | None:
        is_changed = any(load.buffer in self._carried | point.stored for load in loads(expr))
        is_known = symbols(expr) & self._unknown <= point.values.keys()
        return substitute(expr, point.values) if is_known and not is_changed else None

    def _follow(self, block: Block, point: _Point) -> _Point:
        for stmt in block:
            self._points[id(stmt)] = point
            values = {each: value for each, value in point.values.items() if each not in changed((stmt,))}
            match stmt:
                case If(condition) if test := self._value(condition, point):
                    then, orelse = (
                        self._follow(side, _Point(point.values, point.stored, (*point.conditions, own))).values
                        for side, own in zip(stmt.blocks, (test, negate(test)), strict=True)
                    )
                    values = {s: fold(Select(test, then[s], orelse[s], s.type)) for s in then if s in orelse}
                case If():
                    for side in stmt.blocks:
                        self._follow(side, _Point(point.values, point.stored, (None,)))
                case Assign(Symbol() as target, value) | Reduce(Symbol() as target, value):
                    value = Binary("+", target, value, target.type) if isinstance(stmt, Reduce) else value
                    values |= {target: known} if (known := self._value(value, point)) else {}
            point = _Point(values, point.stored | changed((stmt,)), point.conditions)
        return point
