"""The objects of a library that a function creates and destroys, and at which nothing but one region looks."""

from __future__ import annotations

from collections.abc import Sequence

from optimizer.ir.expr import Address, Binary, Expr, Symbol, symbols
from optimizer.ir.function import Function
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Call, Source
from optimizer.ir.walk import assigned, statements, target_of
from optimizer.library.routines import Routines


def is_temporary(handle: Symbol, function: Function, sources: Sequence[Source], routines: Routines) -> bool:
    """Whether the rest of the function only creates it, destroys it, and sets it to null or compares it with that."""
    if handle.exposed or handle in function.parameters or handle in assigned(sources):
        return False
    inside, is_created = set(map(id, statements(sources))), False
    for stmt in (stmt for stmt in statements(function.body) if id(stmt) not in inside):
        exprs = stmt.exprs
        if isinstance(stmt, Call) and exprs and isinstance(exprs[0], Address) and exprs[0].place is handle:
            lifetime = next((routine.entry.lifetime for routine in routines.annotations(stmt.callee)), None)
            exprs, is_created = exprs[bool(lifetime) :], is_created or lifetime == "creates"
        is_set = target_of(stmt) is handle and not (isinstance(stmt, Assign) and number(stmt.value) == 0)
        if is_set or any(_uses(expr, handle) for expr in exprs):
            return False
    return is_created


def _uses(expr: Expr, handle: Symbol) -> bool:
    if isinstance(expr, Binary) and expr.op in ("==", "!=") and expr.left is handle and number(expr.right) == 0:
        return False
    return any(_uses(operand, handle) for operand in expr.operands) if expr.operands else handle in symbols(expr)
