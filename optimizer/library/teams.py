"""Check that a statement under OpenMP does what its sequential form does, and mark what its clauses allow."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from optimizer.analysis.scalars import needs
from optimizer.ir.expr import TRUE, Binary, Cast, Expr, Symbol, symbols
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, If, Origin, Pragma, Stmt, While
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned, effects, mentions, ordered, reads, rewrite, target_of


def sequential(body: Block, pragma: Pragma, live: Collection[Symbol], origin: Origin) -> Block:
    """`body` is the statement with its calls inlined. What is `live` may be read after it."""
    for effect in effects(body):
        raise Refusal("effects", effect.origin, effect.cause)
    changed = assigned(body)
    for symbol in ordered(mentions(body)):
        if symbol in pragma.private | pragma.firstprivate and symbol in changed and symbol in live:
            raise Refusal("pragma", origin, f"`{symbol.name}` is private to each thread, but is read afterwards")
        if symbol in pragma.firstprivate and symbol in changed and not pragma.is_team:
            raise Refusal("pragma", origin, f"each thread changes a copy of `{symbol.name}`")
        if symbol.per_thread and (pragma.threaded or pragma.is_team):
            raise Refusal("pragma", origin, f"each thread has a `{symbol.name}` of its own")
    if own := changed.intersection(pragma.team_variables or ()):  # noqa: SIM102
        if carried := ordered(own & {*live, *needs(rewrite(body, _as_one_body))}):
            cause = f"what `{carried[0].name}` holds depends on which thread did which part of the work"
            raise Refusal("pragma", origin, cause)
    return _marked(body, pragma, 0)


def _as_one_body(stmt: Stmt) -> Block:
    if not isinstance(stmt, While):
        return (stmt,)
    body = (*stmt.test, If(stmt.condition, stmt.body + stmt.step, (), stmt.origin))
    return (While((), TRUE, body, (), stmt.origin),)


def _marked(block: Block, pragma: Pragma, depth: int) -> Block:
    def one(stmt: Stmt) -> Stmt:
        origin = replace(stmt.origin, threaded=stmt.origin.threaded or pragma.threaded)
        for total in ordered(pragma.sums & {*reads(stmt), target_of(stmt)}):
            if not (isinstance(stmt, Assign) and stmt.target is total and _adds(stmt.value, total)):
                raise Refusal("pragma", stmt.origin, f"the loop does more with the sum `{total.name}` than add to it")
            origin = replace(origin, open_loops=max(depth, origin.open_loops))
        stmt = stmt.map_blocks(lambda inner: _marked(inner, pragma, depth + isinstance(stmt, While)))
        return replace(stmt, origin=origin)  # type: ignore[type-var]

    return tuple(map(one, block))


def _adds(value: Expr, total: Symbol) -> bool:
    match value:
        case Cast(operand) if isinstance(operand.type, Real) == isinstance(value.type, Real):
            return _adds(operand, total)
        case Binary("+" | "-", left, right) if total not in symbols(right):
            return _adds(left, total)
        case Binary("+", left, right) if total not in symbols(left):
            return _adds(right, total)
    return value is total
