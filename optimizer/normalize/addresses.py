"""Where the address of an array may go, once a region has had it."""

from __future__ import annotations

from optimizer.ir.expr import Address, Element, Expr, Symbol
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Clause, Exit, While
from optimizer.ir.types import Pointer
from optimizer.ir.walk import statements, target_of


def is_handed_on(pointer: Symbol, body: Block) -> bool:
    """Whether an address within its array may be stored in memory, or be left in a variable for later code."""
    exits = (stmt for stmt in statements(body) if isinstance(stmt, Exit))
    results, holders = [value for stmt in exits for _, value in stmt.results], _holders(pointer, body)
    is_stored = any(isinstance(holder, Element) for holder in holders)
    return is_stored or any(holds_address(value, holders) for value in results)


def outliving_loop(array: Symbol, body: Block) -> While | None:
    """A loop that allocates it, and hands it to a variable from outside. All iterations get the same memory."""
    for loop in (stmt for stmt in statements(body) if isinstance(stmt, While) and array.storage == "heap"):
        inside = statements((loop,))
        if any(isinstance(stmt, Clause) and stmt.kind == "allocates" and _has_room(stmt, array) for stmt in inside):
            known = set(map(id, inside))
            if _holders(array, body) & {target_of(stmt) for stmt in statements(body) if id(stmt) not in known}:
                return loop
    return None


def _has_room(allocation: Clause, array: Symbol) -> bool:
    return allocation.operands[0] is array and number(allocation.operands[1]) != 0


def _holders(pointer: Symbol, body: Block) -> set[Expr]:
    copies = [(stmt.target, stmt.value) for stmt in statements(body) if isinstance(stmt, Assign)]
    holders: set[Expr] = {pointer}
    while new := {target for target, value in copies if holds_address(value, holders)} - holders:
        holders |= new
    return holders


def holds_address(expr: Expr, holders: set[Expr]) -> bool:
    if isinstance(expr, Address) and isinstance(expr.place, Element):
        return holds_address(expr.place.base, holders)
    # No pointer is ever cast to a number.
    if isinstance(expr, Element) or not isinstance(expr.type, Pointer):
        return False
    return expr in holders or any(holds_address(operand, holders) for operand in expr.operands)
