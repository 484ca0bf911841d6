"""Guess which branches hardly ever run: those that handle an error, and those that write a log on request.

A wrong guess costs speed alone, since a guard then fails and the user's code runs.
"""

from __future__ import annotations

from optimizer.frontend.checks import is_prose
from optimizer.ir.expr import Binary, Const, Expr, Symbol, Text
from optimizer.ir.function import Function
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Call, Effect, Jump, Opaque, Source, Stmt
from optimizer.ir.types import Int, Pointer
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines


def is_cold(side: Block, condition: Expr, helper: Function | None, routines: Routines, *, is_modelled: bool) -> bool:
    """`side` has its calls still, and runs under `condition`. It stands in `helper`, or in the region's text."""
    steps = _flat(side)
    if not steps:
        return False
    reports = any(_reports(stmt, routines) for stmt in statements(side))
    loops = routines.has_work(side)
    match steps:
        case [*_, Jump("return" | "goto")] if reports and not loops:
            return True
        case [*_, Call(callee=callee)] if routines.effects(callee) == "exits":
            return True
        case [*_, Jump("goto")] if helper is None:
            return not loops
        case [*_, Assign(Symbol(type=Int()), status), Jump("return")] if not loops and number(status) != 0:
            # In a small function such as `sign`, any result is as likely as another.
            return helper is None or (isinstance(status, Const) and routines.has_work(helper.body))
    is_log = reports and not any(_computes(stmt, routines) for stmt in statements(side))
    return is_log and (loops or not is_modelled) and _is_request(condition)


def _flat(block: Block) -> list[Stmt]:
    return [each for stmt in block for each in (_flat(stmt.body) if isinstance(stmt, Source) else (stmt,))]


def _reports(stmt: Stmt, routines: Routines) -> bool:
    if isinstance(stmt, Call):
        has_message = any(isinstance(each, Text) and is_prose(each.value) for each in stmt.arguments)
        return has_message or routines.effects(stmt.callee) in ("io", "exits")
    return isinstance(stmt, Effect) or (isinstance(stmt, Opaque) and stmt.reports)


def _computes(stmt: Stmt, routines: Routines) -> bool:
    """Whether it is part of the work, with a message merely beside it."""
    if isinstance(stmt, Assign):
        return not isinstance(stmt.target, Symbol)
    return isinstance(stmt, Call) and routines.has_work((stmt,)) and not _reports(stmt, routines)


def _is_request(condition: Expr) -> bool:
    """Such as `verbose` or `level > 2`, or a null pointer. `rank == 0` and `!quiet` mostly hold."""
    match condition:
        case Binary("&&", left, right):
            return _is_request(left) or _is_request(right)
        case Binary("||", left, right):
            return _is_request(left) and _is_request(right)
        case Binary("==", left):
            return isinstance(left.type, Pointer)
    return True
