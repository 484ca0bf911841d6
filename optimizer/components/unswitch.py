"""Tests a loop's first invariant condition once, and gives each outcome a loop of its own: `i.then` and `i.else`.

If the second goes straight on to another such test, as the cases of a `switch` do, it is cut likewise. Without a
`loop`, only a choice among at least `cases` ways is taken out.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import facts_of
from optimizer.components.base import Component, copy, inapplicable, is_invariant, swap, wherever
from optimizer.ir.expr import Expr
from optimizer.ir.region import Region
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.walk import has_loop, rewrite


def unswitch(region: Region, loop: Loop, *, cases: int = 2) -> Region:
    if not (chain := _chain(region, loop)):
        raise inapplicable(loop, "has no branch whose condition is the same in every iteration")
    if len(chain) + 1 < cases:
        raise inapplicable(loop, f"has no choice among {cases} ways")

    def version(outcomes: dict[Expr, int], suffix: str) -> Block:
        def choose(stmt: Stmt) -> Block:
            is_decided = isinstance(stmt, If) and stmt.condition in outcomes
            return stmt.blocks[outcomes[stmt.exprs[0]]] if is_decided else (stmt,)

        return copy(rewrite((loop,), choose), suffix)

    new = version({branch.condition: 1 for branch in chain}, ".else")
    for at, branch in reversed(list(enumerate(chain))):
        outcomes = {earlier.condition: 1 for earlier in chain[:at]} | {branch.condition: 0}
        new = (replace(branch, then=version(outcomes, f".then{at + 1 if at else ''}"), orelse=new),)
    return swap(region, loop, new, f"unswitch {loop.name}")


def _chain(region: Region, loop: Loop) -> list[If]:
    facts = facts_of(region.guards)

    def first(block: Block) -> If | None:
        branches = (stmt for stmt in block if isinstance(stmt, If))
        return next((b for b in branches if is_invariant(b.condition, loop) and facts.is_total(b.condition)), None)

    chain = []
    branch = first(loop.body)
    while branch:
        chain.append(branch)
        branch = first(branch.orelse) if len(branch.orelse) == 1 else None
    return chain


COMPONENT = Component("unswitch", unswitch, wherever(unswitch, lambda _region, loop: not has_loop(loop.body)))
