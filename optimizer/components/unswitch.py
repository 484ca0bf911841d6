"""Tests a loop's first invariant condition once, and gives each outcome a loop of its own: `i.then` and `i.else`."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import facts_of
from optimizer.components.base import Component, copy, inapplicable, is_invariant, swap, wherever
from optimizer.ir.region import Region
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.walk import has_loop, rewrite


def unswitch(region: Region, loop: Loop) -> Region:
    facts = facts_of(region.guards)
    branches = (stmt for stmt in loop.body if isinstance(stmt, If))
    branch = next((b for b in branches if is_invariant(b.condition, loop) and facts.is_total(b.condition)), None)
    if branch is None:
        raise inapplicable(loop, "has no branch whose condition is the same in every iteration")

    def version(side: int, suffix: str) -> Block:
        def choose(stmt: Stmt) -> Block:
            return stmt.blocks[side] if isinstance(stmt, If) and stmt.condition == branch.condition else (stmt,)

        return copy(rewrite((loop,), choose), suffix)

    new = replace(branch, then=version(0, ".then"), orelse=version(1, ".else"))
    return swap(region, loop, (new,), f"unswitch {loop.name}")


COMPONENT = Component("unswitch", unswitch, wherever(unswitch, lambda _region, loop: not has_loop(loop.body)))
