"""Works out once for each vertex what an edge loop would for each of its edges, as in `rank[u] / degree[u]`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from optimizer.analysis.accesses import Storage, accesses, storage_of
from optimizer.analysis.work import operations
from optimizer.ir.edges import supported
from optimizer.ir.expr import Apply, Binary, Cast, Element, Expr, Poly, Symbol, Unary, loads, nodes, symbols
from optimizer.ir.stmt import Block
from optimizer.ir.types import LONG, SIZE, Int, Real
from optimizer.ir.walk import assigned, map_exprs, statements

_COSTLY = 8
_FUSED = ("float", "double")


def rounded(block: Block) -> Block:
    """No product in it is fused with a sum, so that all copies of it give the same bits."""

    def change(expr: Expr) -> Expr:
        expr = expr.map(change)
        if isinstance(expr, Binary) and expr.op == "*" and isinstance(expr.type, Real) and expr.type.name in _FUSED:
            return supported(f"rounded_{expr.type.name}", expr, type_=expr.type)
        return expr

    return map_exprs(block, change)


def column_terms(
    body: Block, column: Symbol, moving: Collection[Storage], is_whole: Callable[[Element], bool]
) -> list[Expr]:
    """The largest parts of the body that are worth keeping, and that can be had for a column without any edge.

    They read nothing that is `moving`. A load that the body may skip must be of an array that `is_whole`.
    """
    made = {access.place for access in accesses(body) if access.sure and not access.loops}
    moving = {*moving, *((symbol, None) for symbol in assigned(body))}
    found: dict[Expr, None] = {}

    def is_safe(node: Expr) -> bool:
        match node:
            case Element(index=index):
                is_plain = not loads(index) and Poly.of(index).slope(column) is not None
                return is_plain and storage_of(node) not in moving and (node in made or is_whole(node))
            case Symbol():
                return (node, None) not in moving
            case Binary("/" | "%" | "<<" | ">>", type=Int()):
                return False
            case Cast(operand, Int(bits=bits)):
                return not isinstance(operand.type, Real) and bits <= LONG.bits
        return not (isinstance(node, Apply) and (node.routine.declared or isinstance(node.type, Int)))

    def search(expr: Expr) -> None:
        own = {load for load in loads(expr) if column in symbols(load)}
        if isinstance(expr.type, Real) and own and all(map(is_safe, nodes(expr))):
            found.update({expr: None} if len(own) > 1 or operations(expr) >= _COSTLY else {})
        elif not isinstance(expr, Element):
            for operand in expr.operands:
                search(operand)

    for stmt in statements(body):
        for expr in stmt.exprs:
            search(expr)
    return list(found)


def harmless(term: Expr) -> Expr:
    """For a column without edges, whose integers may hold anything: they wrap. Storing it rounds it."""
    if isinstance(term, Apply) and "rounded_" in term.routine.name:
        (term,) = term.arguments

    def change(expr: Expr) -> Expr:
        if isinstance(expr, Element):
            return expr
        expr = expr.map(change)
        may_overflow = isinstance(expr, Binary | Unary) and expr.op in ("+", "-", "*")
        if may_overflow and isinstance(type_ := expr.type, Int) and type_.signed:
            unsigned = SIZE if type_.bits == LONG.bits else Int("unsigned int", 32, signed=False)
            return Cast(replace(expr.map(partial(Cast, type=unsigned)), type=unsigned), type_)  # type: ignore[type-var]
        return expr

    return change(term)
