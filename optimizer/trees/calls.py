"""Fewer calls in a walk: none for a missing child, and one where two orders of the children meet."""

from __future__ import annotations

from collections.abc import Callable

from optimizer.ir.expr import FALSE, TRUE, Const, Expr, Symbol
from optimizer.ir.simplify import bound, compare, constant, number, truth
from optimizer.ir.stmt import Assign, Block, If, Stmt
from optimizer.ir.types import INT, Int
from optimizer.ir.walk import ordered, reads, rewrite, statements
from optimizer.trees.aggregates import Scope
from optimizer.trees.finding import cursors, variable_of
from optimizer.trees.forms import Frame, Recur, Walk, has, when


def without_empty_calls(body: Block, model: Block) -> Block:
    """`model` has the same walks, with no lanes. Where one does nothing at a null pointer or at -1, its callers ask."""
    shortcuts: dict[Frame, tuple[Expr, Block]] = {}
    for walk in (stmt for stmt in statements(model) if isinstance(stmt, Walk)):
        for node in ordered(cursors(walk)):
            known: dict[Symbol, Expr] = {node: (missing := constant(-isinstance(node.type, Int), node.type))}
            if _settles(walk.body, known, walk.frame) and walk.frame.gives <= known.keys():
                results = tuple(Assign(each, known[each], walk.origin) for each in ordered(walk.frame.gives))
                shortcuts[walk.frame] = compare("==", node, missing), results

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Recur) and stmt.frame in shortcuts:
            return (If(*shortcuts[stmt.frame], (stmt,), stmt.origin),)
        return (stmt,)

    return rewrite(body, one)


def _settles(block: Block, known: dict[Symbol, Expr], frame: Frame) -> bool:
    """Whether the known values take it to its end, past nothing but its own variables."""
    for stmt in block:
        if isinstance(stmt, If) and (decided := number(bound(stmt.condition, known))) is not None:
            if not _settles(stmt.then if decided else stmt.orelse, known, frame):
                return False
        elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target in frame.own | frame.gives:
            value = bound(stmt.value, known)
            known.pop(stmt.target, None)
            known |= {stmt.target: value} if isinstance(value, Const) else {}
        else:
            return False
    return True


def with_joint_calls(block: Block, scope: Scope, varies: Callable[[Expr], bool], frame: Frame | None = None) -> Block:
    """Some lanes go left and then right, and others right and then left. All may go right together."""
    out: list[Stmt] = []
    for stmt in block:
        inner = stmt.frame if isinstance(stmt, Walk) else frame
        stmt = stmt.map_blocks(lambda each: with_joint_calls(each, scope, varies, inner))  # noqa: B023
        out += _joined(stmt, scope, frame) if isinstance(stmt, If) and frame and varies(stmt.condition) else (stmt,)
    return tuple(out)


def _joined(branch: If, scope: Scope, frame: Frame) -> Block:
    origin = branch.origin
    ends = [[at + 1 for at, stmt in enumerate(side) if has((stmt,), Recur)] for side in branch.blocks]
    if len(ends[0]) != 2 or len(ends[1]) != 2:
        return (branch,)
    side, goes = (scope.temporary(name, INT, frame) for name in ("side", "goes"))
    note = Assign(goes, TRUE, origin)
    cuts = [_with_result(block, at, frame) for block, at in zip(branch.blocks, (ends[0][1], ends[1][0]), strict=True)]
    (then, call), (orelse, other) = (
        _last_call(block[:at], note, frame) for block, at in zip(branch.blocks, cuts, strict=True)
    )
    if not call or call != other:
        return (branch,)
    return (
        Assign(side, truth(branch.condition), origin),
        Assign(goes, FALSE, origin),
        If(truth(side), then, orelse, origin),
        when(truth(goes), call, origin),
        If(truth(side), branch.then[cuts[0] :], branch.orelse[cuts[1] :], origin),
    )


def _with_result(block: Block, end: int, frame: Frame) -> int:
    while end < len(block) and isinstance(block[end], Assign) and not frame.gives.isdisjoint(reads(block[end])):
        end += 1
    return end


def _last_call(block: Block, note: Assign, frame: Frame) -> tuple[Block, Block]:
    """The block with `note` in place of the call that ends it, and that call."""
    last = block[-1] if block else None
    if isinstance(last, If) and not last.orelse:
        then, call = _last_call(last.then, note, frame)
        return (*block[:-1], when(last.condition, then, last.origin)), call
    start = max((at for at, stmt in enumerate(block) if isinstance(stmt, Recur)), default=len(block))
    if _with_result(block, start + 1, frame) != len(block):
        return block, ()
    while start and variable_of(block[start - 1]) in frame.takes:
        start -= 1
    return (*block[:start], note), block[start:]
