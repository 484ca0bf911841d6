"""One version of a region for each side of a fixed branch that chooses how a sparse matrix is stored."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import is_indirect
from optimizer.analysis.facts import conjuncts
from optimizer.analysis.scalars import tidy
from optimizer.ir.expr import Expr
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Block, If, Stmt
from optimizer.ir.walk import ends, rewrite, statements
from optimizer.normalize.assumptions import Assumptions

_DEEPEST, MAX_VERSIONS = 3, 4


def forked(region: Region, finish: Callable[[Region], Region], depth: int = _DEEPEST) -> list[Region]:
    """A guard may read the index arrays of only the side that is taken."""
    try:
        return [finish(region)]
    except Refusal as refusal:
        assumptions = Assumptions(region.inputs, region.guards)
        branches = (s for s in statements(region.body) if isinstance(s, If) and assumptions.can_guard(s.condition))
        branch = next(filter(is_indirect, branches), None) if depth and refusal.code == "unbounded-access" else None
        found: list[Region] = []
        for claim in (branch.condition, negate(branch.condition)) if branch else ():
            with suppress(Refusal):
                found += forked(_given(region, claim), finish, depth - 1)
        if not found:
            raise
        return found[:MAX_VERSIONS]


def _given(region: Region, claim: Expr) -> Region:
    assumptions = Assumptions(region.inputs, region.guards)
    if not assumptions.assume(claim):
        raise Refusal("no-gain", None, "that side is never taken")

    def decided(stmt: Stmt) -> Block:
        if isinstance(stmt, If) and assumptions.can_guard(stmt.condition):
            for side, own in ((stmt.then, stmt.condition), (stmt.orelse, negate(stmt.condition))):
                if all(map(assumptions.facts.decide, conjuncts(own))):
                    return side
        return (stmt,)

    return replace(region, guards=tuple(assumptions.guards), body=tidy(_reachable(rewrite(region.body, decided))))


def _reachable(block: Block) -> Block:
    last = next((at for at in range(len(block)) if ends(block[: at + 1])), len(block))
    return tuple(stmt.map_blocks(_reachable) for stmt in block[: last + 1])
