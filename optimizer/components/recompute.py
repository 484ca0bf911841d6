"""Computes the elements of a temporary array wherever a later nest reads them, so that two stages become one.

`loop` must do nothing but fill the array, and the nest that reads it must be its only other user.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses, footprint
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import around, check_movable, facts_of
from optimizer.analysis.scalars import private
from optimizer.analysis.subscripts import dimensions
from optimizer.components.base import Component, holder, inapplicable, wherever, with_block
from optimizer.ir.expr import Binary, Element, Expr, Select, Symbol, loads, nodes, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned, escapes, map_exprs, replace_statement, statements

_MOST_LOADS, _MOST_NODES = 32, 120
"""In the nest that results: different loads, and real operands and operations."""


def recompute(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    nest = [loop]
    while len(nest[-1].body) == 1 and isinstance(inner := nest[-1].body[0], Loop):
        nest.append(inner)
    target, value = _formula(loop, nest[-1].body)
    if not assigned(nest[-1].body) <= private(region.body, nest[-1]):
        raise inapplicable(loop, "sets scalars that outlive an element")
    block, at = holder(region.body, loop)
    users = [n for n, stmt in enumerate(block) if n != at and (target.buffer, ()) in footprint((stmt,))[0]]
    reads = [a for a in accesses(block[n] for n in users) if a.storage[0] is target.buffer]
    write = accesses(
        replace_statement((loop,), nest[-1], (replace(nest[-1], body=(Assign(target, value, loop.origin),)),))
    )[-1]
    own = sum(access.storage[0] is target.buffer for access in accesses((loop,)))
    is_alone = len(reads) + own == sum(access.storage[0] is target.buffer for access in accesses(region.body))
    if target.buffer not in region.scratch or len(users) != 1 or users[0] < at or not is_alone:
        raise inapplicable(loop, "fills no temporary array that one later nest reads")
    stretch, user = block[at + 1 : users[0] + 1], block[users[0]]
    inputs = footprint((Assign(target, value, loop.origin),))[0] - {(each.index, None) for each in nest}
    if not inputs.isdisjoint(footprint(stretch)[1]) or escapes(stretch) or target.buffer in symbols(value):
        raise inapplicable(loop, "reads what changes before its results are used")

    facts, outer = facts_of(region.guards), around(region.body, loop)
    places, indices = dimensions([write, *reads], facts)[1], {each.index for each in nest}
    shifts = [part - each.index for part, each in zip(places[write], nest, strict=False)]
    edges = (edge for each in nest for edge in (each.start, each.stop))
    if len(places[write]) != len(nest) or any(not indices.isdisjoint(symbols(each)) for each in (*shifts, *edges)):
        raise inapplicable(loop, "does not fill a box")
    values: dict[Expr, Expr] = {}
    for read in reads:
        point = {each.index: part - shift for each, part, shift in zip(nest, places[read], shifts, strict=True)}
        tests = (test for x in nest for test in (point[x.index] - x.start, x.stop - 1 - point[x.index]))
        if not all(facts.proves(test, Scope.of((*outer, *read.bounds))) for test in tests):
            raise inapplicable(loop, "may not write all that is read")
        values[read.place] = substitute(value, point)

    def change(expr: Expr) -> Expr:
        return values.get(expr) or expr.map(change)

    new = map_exprs((user,), change)
    exprs = [expr for stmt in statements(new) for expr in stmt.exprs]
    size = sum(isinstance(node.type, Real) for expr in exprs for node in nodes(expr))
    if len({load for expr in exprs for load in loads(expr)}) > _MOST_LOADS or size > _MOST_NODES:
        raise inapplicable(loop, "would be computed again too often")
    return with_block(
        region, block, (*block[:at], *stretch[:-1], *new, *block[users[0] + 1 :]), f"recompute {target.buffer.name}"
    )


def _formula(loop: Loop, body: Block) -> tuple[Element, Expr]:
    values: dict[Symbol, Expr] = {}
    for stmt in body:
        if isinstance(stmt, If) and stmt is body[-1]:
            (target, then), (other, orelse) = (_formula(loop, side) for side in stmt.blocks)
            if target == other and values.keys().isdisjoint(symbols(target)) and not assigned((stmt,)):
                return target, substitute(Select(stmt.condition, then, orelse, target.type), values)
        if not isinstance(stmt, Assign | Reduce):
            break
        value = substitute(stmt.value, values)
        if isinstance(stmt.target, Element):
            if (
                stmt is body[-1]
                and isinstance(stmt, Assign)
                and not stmt.target.path
                and values.keys().isdisjoint(symbols(stmt.target))
            ):
                return stmt.target, value
            break
        if isinstance(stmt, Reduce):
            value = Binary("+", values.get(stmt.target, stmt.target), value, value.type)
        values[stmt.target] = value
    raise inapplicable(loop, "does more than fill one array")


COMPONENT = Component("recompute", recompute, wherever(recompute, lambda region, _loop: bool(region.scratch)))
