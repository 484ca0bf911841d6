"""Choose the statements of a run that stay where they are, and run after the fast path has done the work around them.

They are timers that the IR cannot model, such as those of `std::chrono`, the statements that depend on these,
and empty macros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from optimizer.ir.conduct import Conduct
from optimizer.ir.expr import Address, Symbol, nodes
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Block, Jump, Source, Stmt
from optimizer.ir.walk import assigned, effects, mentions, rewrite, statements
from optimizer.library.inline import Inlined


def conduct_of(function: Function, source: Source) -> Conduct | None:
    """If the statement may stay where it is."""
    if source.is_blank:
        return Conduct()
    conduct = function.conducts.statement(source.start) if function.conducts and source.opens and source.end else None
    is_governed = any(getattr(stmt, "code", "") in ("pragma", "label") for stmt in statements((source,)))
    return conduct if conduct and not source.pragma and not is_governed and conduct.is_private else None


def is_timer(function: Function, source: Source) -> bool:
    """Whether a timer runs before it, so that the work which it lets pass is still counted."""
    is_timed = function.conducts is not None and function.conducts.is_timed(source.start)
    return is_timed and conduct_of(function, source) is not None


def set_aside(
    function: Function, sources: Sequence[Source], inlined: Callable[[Source], Inlined]
) -> tuple[dict[Source, Conduct], list[Inlined]]:
    """With them come the other statements, whose jumps tell how many of the first they have passed."""
    asides: dict[Source, Conduct] = {}
    parts = []
    before = Conduct()
    for source in sources:
        part, obstacle = None, None
        try:
            part = inlined(source)
            obstacle = _conflict(part.body, before) if asides else None
        except Refusal as refusal:
            obstacle = refusal.cause
        if part and not obstacle and not source.is_blank:
            parts.append(replace(part, body=_past(part.body, len(asides))) if asides else part)
        elif conduct := conduct_of(function, source):
            asides[source] = conduct
            before |= conduct
        else:
            raise Refusal("effects", replace(source.origin, site=source.start), obstacle or "")
    return asides, parts


def _conflict(body: Block, before: Conduct) -> str:
    """Why the block may not run ahead of code that comes before it."""
    for effect in effects(body) if before.reads_clock or before.prints else ():
        return f"{effect.cause}, and so must wait for an earlier timer"
    every = (node for stmt in statements(body) for expr in stmt.exprs for node in nodes(expr))
    lent = {node.place for node in every if isinstance(node, Address) and isinstance(node.place, Symbol)}
    lent |= {symbol for symbol in mentions(body) if symbol.length or symbol.storage == "static"}
    named = {symbol.name for symbol in mentions(body) if symbol.declared}
    changed = {symbol.name for symbol in assigned(body) | lent if symbol.declared}
    shared = named & {state.name for state in before.written} | changed & {state.name for state in before.read}
    return f"it shares `{min(shared)}` with an earlier timer" if shared else ""


def _past(body: Block, count: int) -> Block:
    def one(stmt: Stmt) -> Block:
        return (replace(stmt, asides=count) if isinstance(stmt, Jump) else stmt,)

    return rewrite(body, one)
