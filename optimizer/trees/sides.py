"""Spell a walk that picks its near and its far child as two branches, each with its own order of the children.

    near = c ? l : r;  far = c ? r : l;  walk(near);  walk(far);
    =>  if (c) { walk(l); walk(r); } else { walk(r); walk(l); }

All lanes of a branch are then at one node, and the branches can share a call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from optimizer.ir.expr import COMPARISONS, FALSE, TRUE, Binary, Const, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.simplify import fold, negate, number
from optimizer.ir.stmt import DECLINE, Assign, Block, If, Stmt
from optimizer.ir.types import INT, Int, Pointer, Real
from optimizer.ir.walk import assigned, statements
from optimizer.trees.aggregates import is_private
from optimizer.trees.finding import Sources, changed_in, cursors
from optimizer.trees.forms import Recur, Walk, has, when

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def with_sides(block: Block, varies: Callable[[Expr], bool], walk: Walk | None = None) -> Block:
    if walk and sum(has((stmt,), Recur) for stmt in block) == 2 and (found := _split(block, varies, walk)):
        return found
    return tuple(
        stmt.map_blocks(lambda inner: with_sides(inner, varies, stmt if isinstance(stmt, Walk) else walk))  # noqa: B023
        for stmt in block
    )


def _split(block: Block, varies: Callable[[Expr], bool], walk: Walk) -> Block | None:
    feeding = Sources(block).symbols(*cursors(walk))
    first = next(at for at, stmt in enumerate(block) if has((stmt,), Recur))
    shared = changed_in(walk.body) - walk.frame.own
    for at, stmt in enumerate(block[: first + 1]):
        for test in _tests(stmt, feeding):
            rest, origin = block[at:], stmt.origin
            if not varies(test) or not symbols(test).isdisjoint(changed_in(rest) | shared):
                continue
            is_real = isinstance(test.left.type, Real)
            opposite = replace(test, op=_OPPOSITES[test.op]) if test.op in _OPPOSITES else negate(test)
            sides = [_decided(rest, {test: yes, opposite: no}, shared) for yes, no in ((TRUE, FALSE), (FALSE, TRUE))]
            is_unordered = negate(Binary("||", test, opposite, INT))
            uses_both = any(node == opposite for each in statements(rest) for e in each.exprs for node in nodes(e))
            check = (when(is_unordered, (replace(DECLINE, origin=origin),), origin),) if is_real and uses_both else ()
            return (*block[:at], *check, If(test, sides[0], sides[1], origin))
    return None


def _tests(stmt: Stmt, feeding: set[Symbol]) -> Iterator[Binary]:
    """The comparisons that it is sure to make, if it helps to pick a node."""
    picks = not has((stmt,), Recur) and isinstance(stmt, Assign | If)
    if picks and any(isinstance(each.type, Int | Pointer) for each in assigned((stmt,)) & feeding):
        yield from (n for expr in stmt.exprs for n in nodes(expr) if isinstance(n, Binary) and n.op in COMPARISONS)


def _decided(block: Block, known: dict[Expr, Expr], shared: set[Symbol]) -> Block:
    """Links are read where they are used, which is safe as nothing writes them."""

    def change(expr: Expr) -> Expr:
        return known[expr] if expr in known else fold(expr.map(change))

    out: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, If) and (taken := number(change(stmt.condition))) is not None:
            out += _decided(stmt.then if taken else stmt.orelse, known, shared)
            continue
        changed = changed_in((stmt,)) | (shared if has((stmt,), Recur) else set())
        new = stmt.map(change) if isinstance(stmt, Assign | If) else stmt
        if isinstance(new, If):
            new = new.map_blocks(lambda inner: _decided(inner, dict(known), shared))  # noqa: B023
        for each, value in list(known.items()):
            if not changed.isdisjoint(symbols(each) | symbols(value)):
                del known[each]
        if isinstance(new, Assign) and isinstance(new.target, Symbol) and isinstance(new.target.type, Int | Pointer):
            is_link = isinstance(new.value, Const | Element) and not any(map(is_private, symbols(new.value)))
            known |= {new.target: new.value} if is_link and new.target not in symbols(new.value) | shared else {}
        out.append(new)
    return tuple(out)
