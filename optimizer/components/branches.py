"""Moves branches into the loops that they guard, where they do not stand in the way of fusion, and out again."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import footprint
from optimizer.analysis.facts import Facts
from optimizer.components.base import is_invariant
from optimizer.ir.expr import Expr
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.walk import escapes, has_loop, loops, rewrite


def sink(block: Block, facts: Facts) -> Block:
    def under(condition: Expr, stmt: Stmt) -> Stmt:
        if isinstance(stmt, Loop) and facts.is_total(stmt.trips):
            return replace(stmt, body=one(If(condition, stmt.body, (), stmt.origin)))
        return If(condition, (stmt,), (), stmt.origin)

    def one(stmt: Stmt) -> Block:
        if not isinstance(stmt, If) or stmt.rare or not has_loop((stmt,)) or escapes((stmt,)) or not _is_settled(stmt):
            return (stmt,)
        is_choice = all(any(has_loop(loop.body) for loop in loops(side)) for side in stmt.blocks)
        if is_choice or not facts.is_total(stmt.condition):
            return (stmt,)
        sides = ((stmt.condition, stmt.then), (negate(stmt.condition), stmt.orelse))
        return _merged(tuple(under(condition, inner) for condition, side in sides for inner in side))

    return rewrite(block, one)


def lift(block: Block, facts: Facts) -> Block:
    def one(stmt: Stmt) -> Block:
        stmt = stmt.map_blocks(_merged)
        match stmt:
            case Loop(body=(If(condition, then, ()) as branch,)) if is_invariant(condition, stmt):
                if facts.is_total(condition):
                    return (replace(branch, then=one(replace(stmt, body=then))),)
        return (stmt,)

    return _merged(rewrite(block, one))


def _is_settled(branch: If) -> bool:
    """Whether its sides leave its condition as it is."""
    return footprint((replace(branch, then=(), orelse=()),))[0].isdisjoint(footprint((branch,))[1])


def _merged(block: Block) -> Block:
    result: list[Stmt] = []
    for stmt in block:
        last = result[-1] if result else None
        if isinstance(stmt, If) and isinstance(last, If) and not (stmt.rare or last.rare or escapes((last,))):
            sides = {last.condition: stmt.blocks, negate(last.condition): stmt.blocks[::-1]}.get(stmt.condition)
            if sides and _is_settled(last):
                result[-1] = replace(last, then=last.then + sides[0], orelse=last.orelse + sides[1])
                continue
        result.append(stmt)
    return tuple(result)
