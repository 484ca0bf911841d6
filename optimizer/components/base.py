"""What components share: how one is described, and how it finds, copies and replaces loops."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import accesses, footprint
from optimizer.ir.expr import Expr, Symbol
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, If, Loop, Stmt, While
from optimizer.ir.walk import holds, loops, ordered, rename, replace_statement, rewrite, statements

Chosen = Callable[[Loop], bool]


@dataclass(frozen=True)
class Component:
    name: str
    apply: Callable[..., Region]
    """Takes a region, one of its loops and keyword parameters. It raises a `Refusal` if it does not apply."""
    everywhere: Callable[..., Region]
    """Takes a region, a test of loops and the same parameters. It acts wherever that is legal and should pay."""
    plugin: str = ""
    """Set by the registry for one from another package: that package, its version and a digest of its code."""


def wherever(apply: Callable[..., Region], pays: Callable[[Region, Loop], bool]) -> Callable[..., Region]:
    """Tries each loop once, outer ones first."""

    def everywhere(region: Region, chosen: Chosen, **parameters: object) -> Region:
        for name in [loop.name for loop in loops(region.body) if chosen(loop) and not loop.sealed]:
            with suppress(Refusal):
                if pays(region, loop := find(region, name)):
                    region = apply(region, loop, **parameters)
        return region

    return everywhere


def find(region: Region, name: str) -> Loop:
    every = loops(region.body)
    for loop in every:
        if loop.name == name:
            return loop
    raise Refusal("schedule", None, f"there is no loop `{name}`; there are {', '.join(f'`{x.name}`' for x in every)}")


def swap(region: Region, old: Stmt, new: Iterable[Stmt], step: str) -> Region:
    return replace(region, body=replace_statement(region.body, old, tuple(new)), steps=(*region.steps, step))


def with_block(region: Region, old: Block, new: Block, step: str) -> Region:
    """`old` is found by identity."""

    def change(block: Block) -> Block:
        if block is old:
            return new
        return tuple(s.map_blocks(change) if holds(s, old[0]) else s for s in block)

    return replace(region, body=change(region.body), steps=(*region.steps, step))


def holder(body: Block, inner: Stmt) -> tuple[Block, int]:
    """The block that has the statement, and its position there."""
    blocks = (body, *(block for stmt in statements(body) for block in stmt.blocks))
    return next((block, at) for block in blocks for at, stmt in enumerate(block) if stmt is inner)


def repetitions(region: Region, inner: Stmt) -> list[Loop | While]:
    """The loops around it, counted or not, outermost first."""
    return [stmt for stmt in statements(region.body) if isinstance(stmt, Loop | While) and holds(stmt, inner)]


def copy(block: Block, suffix: str, private: Iterable[Symbol] = ()) -> Block:
    """With indices and `private` scalars of its own, and loops named after those of `block`."""
    own = {symbol: symbol.fresh() for symbol in ordered({*private, *(loop.index for loop in loops(block))})}
    return rewrite(rename(block, own), lambda s: (replace(s, name=s.name + suffix) if isinstance(s, Loop) else s,))


def is_invariant(expr: Expr, loop: Loop) -> bool:
    read = {access.storage for access in accesses((If(expr, (), (), loop.origin),))}
    counters = ((each.index, None) for each in loops((loop,)))
    return read.isdisjoint(counters) and read.isdisjoint(footprint(loop.body)[1])


def inapplicable(loop: Loop, cause: str) -> Refusal:
    return Refusal("schedule", loop.origin, f"the loop `{loop.name}` {cause}")
