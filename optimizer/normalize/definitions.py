"""Guess the values that a region's inputs still have: after `n = a->rows` or `p = data_of(v)`, most likely those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from optimizer.ir.expr import Element, Expr, Symbol, symbols
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number, substitute
from optimizer.ir.stmt import Assign, Block, Call, Opaque, Source, Stmt
from optimizer.ir.types import Int, Pointer
from optimizer.ir.walk import statements, target_of
from optimizer.library.routines import Routines


class Definitions:
    """Of the integers and pointers to which one function gives a value only once."""

    def __init__(self, function: Function, routines: Routines, inlined: Callable[[Source], Block]) -> None:
        self._routines = routines
        self._inlined = inlined
        self._every = statements(function.body)
        giving = [stmt for stmt in self._every if not _clears(stmt)]
        self._writes = Counter([*map(target_of, giving), *function.parameters])
        hidden = {s for stmt in self._every if isinstance(stmt, Opaque) for s in stmt.mentions if not s.const}
        self._assignments = {
            stmt.target: stmt
            for stmt in giving
            if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol)
            if isinstance(stmt.target.type, Int | Pointer) and self._writes[stmt.target] == 1
            if stmt.target not in hidden and all(self._writes[symbol] <= 1 for symbol in symbols(stmt.value))
        }

    def of(self, symbol: Symbol, first: Source) -> Expr | None:
        """Where the statement `first` starts."""
        if (assignment := self._assignments.get(symbol)) is None:
            return None
        value = self._through_calls(assignment)
        if isinstance(symbol.type, Int):
            return value
        places = {id(stmt): at for at, stmt in enumerate(self._every)}
        between = self._every[places[id(assignment)] + 1 : places[id(first)]]
        is_earlier = places[id(assignment)] < places[id(first)]
        return value if is_earlier and not any(self._may_move(stmt, value) for stmt in between) else None

    def _through_calls(self, assignment: Assign) -> Expr:
        """Those of accessors."""
        sources = (stmt for stmt in self._every if isinstance(stmt, Source))
        source = next((each for each in sources if any(stmt is assignment for stmt in each.body)), None)
        if source and any(isinstance(stmt, Call) for stmt in source.body) and not self._routines.has_work((source,)):
            with suppress(Refusal):
                values: dict[Symbol, Expr] = {}
                for stmt in self._inlined(source):
                    if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol):
                        values[stmt.target] = substitute(stmt.value, values)
                return next(
                    (value for target, value in values.items() if target is assignment.target), assignment.value
                )
        return assignment.value

    def _may_move(self, stmt: Stmt, pointer: Expr) -> bool:
        """Whether the object from which it was taken may have been given another array, as a swap does."""
        if isinstance(stmt, Assign):
            return isinstance(stmt.target, Element) and isinstance(stmt.target.type, Pointer)
        if isinstance(stmt, Call) and (stmt.result or self._routines.annotations(stmt.callee)):
            return False
        is_call = isinstance(stmt, Call | Opaque)
        return is_call and any(not symbols(pointer).isdisjoint(symbols(expr)) for expr in stmt.exprs)


def _clears(stmt: Stmt) -> bool:
    return isinstance(stmt, Assign) and isinstance(stmt.target.type, Pointer) and number(stmt.value) == 0
