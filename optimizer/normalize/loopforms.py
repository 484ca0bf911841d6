"""The two nested loops of a `for each` macro, as the one walk that they are."""

from __future__ import annotations

from dataclasses import replace

from optimizer.ir.expr import Binary, Expr, Symbol, symbols
from optimizer.ir.lists import POSITION
from optimizer.ir.simplify import number, substitute, truth
from optimizer.ir.stmt import Assign, Block, If, Stmt, While
from optimizer.ir.walk import assigned, escapes, rewrite


def as_plain_walks(body: Block) -> Block:
    return rewrite(body, lambda stmt: _once(_with_plain_test(stmt)) if isinstance(stmt, While) else (stmt,))


def _with_plain_test(loop: While) -> While:
    """`c ? (x = next, true) : false` tests `c`, and the body starts with the assignment."""
    match loop.test:
        case (If(condition, (*taking, Assign(Symbol() as result, yes)), (Assign(other, no),)),) if other is result:
            holds = [number(substitute(loop.condition, {result: value})) for value in (yes, no)]
            if holds == [1, 0] and not escapes(taking):
                return replace(loop, test=(), condition=truth(condition), body=(*taking, *loop.body))
    return loop


def _once(loop: While) -> tuple[Stmt, ...]:
    """`for (; a != b; a = b) while (a != b) S` is its inner loop, and the assignment."""
    match loop:
        case While(
            (), Binary("!=", Symbol() as a, Symbol() as b), (*unset, While() as inner), (Assign(target, value),)
        ):
            is_same = inner.condition == loop.condition and not inner.test and (target, value) == (a, b)
            if is_same and all(_is_unset(stmt, loop.condition) for stmt in unset) and b not in assigned((inner,)):
                return (*unset, inner, *loop.step)
    return (loop,)


def _is_unset(stmt: Stmt, condition: Expr) -> bool:
    """The declaration of the loop's descriptor, which gives it no value."""
    match stmt:
        case Assign(Symbol() as variable, value):
            return variable.type == POSITION and number(value) == 0 and variable not in symbols(condition)
    return False
