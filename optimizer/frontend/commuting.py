"""What a statement's declarations change in its lowered form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from optimizer.frontend.text import words_of
from optimizer.ir.expr import Element, Symbol, nodes, symbols
from optimizer.ir.promises import DISTRIBUTED, Promise
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, Opaque, Origin, Source, Stmt


def as_promised(body: Sequence[Stmt], promises: Sequence[Promise], origin: Origin) -> Block:
    """The sums that commute may be reordered."""
    lists = [each.arguments for each in promises if each.kind == "commutes"]
    names = [set(words_of(name)) for arguments in lists for name in arguments] + [set()] * (() in lists)

    def opened(block: Block) -> Block:
        return tuple(map(one, block))

    def one(stmt: Stmt) -> Stmt:
        if isinstance(stmt, Assign) and any(name <= _names(stmt.target) for name in names):
            return replace(stmt, origin=replace(stmt.origin, open_loops=ALWAYS_OPEN))
        if isinstance(stmt, Opaque):
            return replace(stmt, inner=tuple(map(opened, stmt.inner)))
        return replace(stmt, body=opened(stmt.body)) if isinstance(stmt, Source) else stmt.map_blocks(opened)

    is_distributed = any(each.kind == "distribute" for each in promises)
    mark = Opaque("it has a loop that is distributed over ranks", (), (), origin, code=DISTRIBUTED)
    return (*[mark] * is_distributed, *(opened(tuple(body)) if names else body))


def _names(place: Symbol | Element) -> set[str]:
    """Of the variables and members that lead to it, less those in its subscript."""
    if isinstance(place, Symbol):
        return {place.name}
    paths = (node.path for node in (place, *nodes(place.base)) if isinstance(node, Element))
    return {symbol.name for symbol in symbols(place.base)} | {field.name for path in paths for field in path}
