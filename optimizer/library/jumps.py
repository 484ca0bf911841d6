"""Replace `return` and `continue` by branches, so that a body runs to its end."""

from __future__ import annotations

from dataclasses import replace

from optimizer.ir.expr import FALSE, TRUE, Symbol
from optimizer.ir.simplify import negate, truth
from optimizer.ir.stmt import Assign, Block, If, Jump, Stmt, While
from optimizer.ir.types import INT
from optimizer.ir.walk import ends, mentions

_BRIEF = 3


def without(kind: str, block: Block) -> Block:
    """A jump of this kind goes to the end of the block."""
    if not any(_holds(kind, stmt) for stmt in block):
        return block
    flag = Symbol("left", INT)
    result = _restructure(kind, block, flag)
    return (Assign(flag, FALSE, block[0].origin), *result) if flag in mentions(result) else result


def _holds(kind: str, stmt: Stmt) -> bool:
    if isinstance(stmt, Jump):
        return stmt.kind == kind
    if isinstance(stmt, While) and kind == "continue":
        return False
    return any(_holds(kind, inner) for block in stmt.blocks for inner in block)


def _is_brief(block: Block) -> bool:
    """Whether each way through a branch may have a copy of it."""
    return len(block) <= _BRIEF and all(isinstance(stmt, Assign | Jump) for stmt in block)


def _restructure(kind: str, block: Block, flag: Symbol) -> Block:
    for position, stmt in enumerate(block):
        if not _holds(kind, stmt):
            continue
        before, rest = block[:position], block[position + 1 :]
        if isinstance(stmt, Jump):
            return before
        if isinstance(stmt, If) and (_is_brief(rest) or ends(stmt.then) or ends(stmt.orelse)):
            then, orelse = (side if ends(side) else side + rest for side in (stmt.then, stmt.orelse))
            stmt = replace(stmt, then=_restructure(kind, then, flag), orelse=_restructure(kind, orelse, flag))
            return (*before, stmt)
        flagged = _raise_flag(kind, (stmt,), flag, in_loop=False)
        return (*before, *flagged, If(negate(flag), _restructure(kind, rest, flag), (), stmt.origin))
    return block


def _raise_flag(kind: str, block: Block, flag: Symbol, *, in_loop: bool) -> Block:
    for position, stmt in enumerate(block):
        if not _holds(kind, stmt):
            continue
        leave = (Jump("break", stmt.origin),) if in_loop else ()
        if isinstance(stmt, Jump):
            return (*block[:position], Assign(flag, TRUE, stmt.origin), *leave)
        inside = in_loop or isinstance(stmt, While)
        changed = stmt.map_blocks(lambda inner: _raise_flag(kind, inner, flag, in_loop=inside))  # noqa: B023
        rest = _raise_flag(kind, block[position + 1 :], flag, in_loop=in_loop)
        return (*block[:position], changed, If(truth(flag), leave, rest, stmt.origin))
    return block
