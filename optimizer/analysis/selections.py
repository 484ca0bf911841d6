"""Loops that keep the least or the greatest of their values, and perhaps where they found it.

Parts of such a loop may each select for themselves. If the earliest part wins a tie, the result is the same, whatever
NaNs and zeros of either sign there are.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Apply, Binary, Expr, Pure, Select, Symbol, symbols
from optimizer.ir.stmt import Assign, If, Loop, Stmt, remembered
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import statements


@dataclass(frozen=True)
class Selection:
    """`if (value op best) { best = value; notes }`, or `best = fmax(best, value)`."""

    stmt: Stmt
    best: Symbol
    op: str
    value: Expr
    notes: tuple[tuple[Symbol, Expr], ...] = ()
    routine: Pure | None = None

    @property
    def scalars(self) -> tuple[Symbol, ...]:
        return (self.best, *(symbol for symbol, _ in self.notes))


@remembered
def selections(loop: Loop) -> list[Selection]:
    """Those whose scalars the loop uses for nothing else."""
    groups: dict[Symbol, list[Selection]] = defaultdict(list)
    for stmt in statements(loop.body):
        if found := _match(stmt):
            groups[found.best].append(found)
    return [each for group in groups.values() if _is_alone(loop, group) for each in group]


def selected(loop: Loop) -> set[Symbol]:
    return {symbol for each in selections(loop) for symbol in each.scalars}


def _is_alone(loop: Loop, group: list[Selection]) -> bool:
    scalars = set(group[0].scalars)
    inside = {id(stmt) for stmt in statements(each.stmt for each in group)}
    values = (value for each in group for value in (each.value, *(value for _, value in each.notes)))
    return (
        len({(each.op, each.routine, each.scalars) for each in group}) == 1
        and all(isinstance(symbol.type, Int | Real) for symbol in scalars)
        and all(scalars.isdisjoint(symbols(value)) for value in values)
        and all(id(access.stmt) in inside for access in accesses((loop,)) if access.place in scalars)
    )


def _match(stmt: Stmt) -> Selection | None:
    match stmt:
        case Assign(Symbol() as best, Apply(routine, (a, b))) if routine.operation in ("min", "max") and best in (a, b):
            return Selection(stmt, best, "<" if routine.operation == "min" else ">", b if a is best else a, (), routine)
        case Assign(Symbol() as best, Select(condition, value, orelse)) if orelse is best:
            return _compared(stmt, condition, {best: value})
        case If(condition, then, ()):
            values = {s.target: s.value for s in then if isinstance(s, Assign) and isinstance(s.target, Symbol)}
            return _compared(stmt, condition, values) if len(values) == len(then) else None
    return None


def _compared(stmt: Stmt, condition: Expr, values: dict[Symbol, Expr]) -> Selection | None:
    if isinstance(condition, Binary) and condition.op in ("<", ">"):
        left, right, op = condition.left, condition.right, condition.op
        for value, best, relation in ((left, right, op), (right, left, "<" if op == ">" else ">")):
            if isinstance(best, Symbol) and values.get(best) == value:
                return Selection(stmt, best, relation, value, tuple(p for p in values.items() if p[0] is not best))
    return None
