"""How much a piece of code has to do."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod

from optimizer.analysis.accesses import accesses
from optimizer.ir.edges import Visit
from optimizer.ir.expr import Apply, Binary, Cast, Element, Expr, Poly, Select, Symbol, Unary, loads
from optimizer.ir.stmt import Loop, Reduce, Stmt, While
from optimizer.ir.walk import loops, statements

MIN_PARALLEL_WORK = 65536
"""Loads and stores. With fewer, two threads do not win back the 1.5 microseconds that it takes to start and join."""

MOST_PIECES = 1024
"""Of a loop whose iterations differ in length."""

SHORT, TYPICAL_SHORT = 32, 8
_SMALL_VOLUME = 16**4
_DIVISION = 8
_HEAVY = 16


def operations(expr: Expr) -> int:
    """In additions. Subscripts are free."""
    match expr:
        case Element() | Poly():
            return 0
        case Apply(routine):
            own = routine.cost
        case Binary("/" | "%"):
            own = _DIVISION
        case _:
            own = int(isinstance(expr, Binary | Unary | Cast | Select))
    return own + sum(map(operations, expr.operands))


def operations_in(block: Iterable[Stmt]) -> int:
    """With each statement counted once."""
    return sum(isinstance(stmt, Reduce) + sum(map(operations, stmt.exprs)) for stmt in statements(block))


def is_short(loop: Loop) -> bool:
    """Whether it has a small number of iterations that the compiler knows."""
    return (length := _known_length(loop)) is not None and length <= SHORT


def _known_length(loop: Loop) -> int | None:
    short = (atom for atom in loop.trips.operands if isinstance(atom, Symbol) and atom.storage == "short")
    return loop.trips.put(dict.fromkeys(short, Poly.of(TYPICAL_SHORT))).constant


def has_short_size(loop: Loop) -> bool:
    return loop.trips.constant is None and _known_length(loop) is not None


def is_small(nest: Loop) -> bool:
    """Whether all its loops have constant lengths, and none of its statements runs often."""
    is_constant = all(_known_length(loop) is not None for loop in loops((nest,)))
    return is_constant and all(prod(_known_length(x) or 1 for x in a.loops) <= _SMALL_VOLUME for a in accesses((nest,)))


def is_uneven(loop: Loop) -> bool:
    """Whether the data decide how long an iteration takes. Most sealed loops have shared out their own work."""
    inner = statements(loop.body)
    if loop.sealed:
        return any(isinstance(stmt, Visit) for stmt in inner)
    return any(isinstance(stmt, While) or (isinstance(stmt, Loop) and bool(loads(stmt.trips))) for stmt in inner)


def is_heavy(block: Iterable[Stmt]) -> bool:
    """Whether its arithmetic takes longer than its traffic."""
    return operations_in(block) >= _HEAVY
