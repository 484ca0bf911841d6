"""Works out once the sums over a sparse row that every repetition would find again, such as a vertex's total weight.

    repeat: for v: w = a[v]; for k: (s += c[k] * x[j[k]]; w += c[k]); y[v] = s / w
        =>  for v: w = a[v]; for k: w += c[k]; total[v] = w
            repeat: for v: for k: s += c[k] * x[j[k]]; y[v] = s / total[v]

The sum keeps its order. What is left of the row is often a plain product, which `reformat` can pack.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses, footprint
from optimizer.analysis.legality import check_movable
from optimizer.analysis.scalars import needs, private, tidy
from optimizer.components.base import Component, copy, holder, inapplicable, repetitions, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import FALSE, TRUE, ZERO, Element, Poly, Symbol, loads, symbols
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.simplify import compare, extreme
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt, While
from optimizer.ir.types import INT
from optimizer.ir.walk import assigned, escapes, mentions, ordered, replace_statement, rewrite, statements, target_of


def precompute(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    setup, own = Setup(region), private(region.body, loop)
    outer = next(iter(repetitions(region, loop)), None)
    if outer is None or not (setup.can_guard(loop.start) and setup.can_guard(loop.stop)):
        raise inapplicable(loop, "is not repeated over the same rows")
    if any(isinstance(each, Loop) and (each.parallel or each.vector) for each in (*repetitions(region, loop), loop)):
        raise inapplicable(loop, "shares its nest with a parallel or vector loop")
    for at, row in enumerate(loop.body):
        sums = [s for s in ordered(assigned((row,)) & own) if _is_sparse(row) and _only_adds(row, s)]
        if sums := [each for each in sums if _is_steady(_slice(loop.body[: at + 1], {each}), region, loop, outer)]:
            return _tabled(setup, loop, outer, at, sums)
    raise inapplicable(loop, "has no sum over a sparse row that stays the same")


def _tabled(setup: Setup, loop: Loop, outer: Loop | While, at: int, sums: list[Symbol]) -> Region:
    origin, length, row = loop.origin, extreme("max", loop.trips, ZERO), Poly.of(loop.index) - loop.start
    places = {s: Element(setup.buffer(s.name, s.type, length, shared=True), row, s.type) for s in sums}
    work = (*_slice(loop.body[: at + 1], set(sums)), *(Assign(place, s, origin) for s, place in places.items()))
    once = copy((replace(loop, body=work),), ".once", assigned(work))
    rest = rewrite((loop.body[at],), lambda stmt: () if target_of(stmt) in places else (stmt,))
    taken = (Assign(symbol, place, origin) for symbol, place in places.items())
    new = replace(loop, body=(*loop.body[:at], *rest, *taken, *loop.body[at + 1 :]))
    block, position = holder(setup.region.body, loop)
    if block is outer.body and not escapes(block[:position]):
        runs = compare(">", outer.stop, outer.start) if isinstance(outer, Loop) else TRUE
        before = once if setup.facts.decide(runs) else (If(runs, once, (), origin),)
        here: Block = (new,)
    elif any(loads(access.subscript) for access in accesses(once)):
        raise inapplicable(loop, "may not be reached, and its sum gathers")
    else:
        is_known = Symbol("is_known", INT)
        before = (Assign(is_known, FALSE, origin),)
        here = (If(compare("==", is_known, FALSE), (*once, Assign(is_known, TRUE, origin)), (), origin), new)
    body = replace_statement(setup.region.body, outer, (*before, *replace_statement((outer,), loop, here)))
    step = f"precompute {', '.join(each.name for each in sums)} in {loop.name}"
    return replace(setup.region, body=tidy(body), steps=(*setup.region.steps, step))


def _is_sparse(stmt: Stmt) -> bool:
    return isinstance(stmt, Loop) and bool(loads(stmt.trips))


def _only_adds(row: Stmt, total: Symbol) -> bool:
    users = (stmt for stmt in statements((row,)) if total in mentions((stmt.map_blocks(lambda _: ()),)))
    return all(isinstance(s, Reduce) and s.target is total and total not in symbols(s.value) for s in users)


def _slice(block: Block, wanted: set[Symbol]) -> Block:
    """The statements on which these scalars depend."""

    def keep(stmt: Stmt) -> Block:
        return (stmt,) if any(stmt.blocks) or (not isinstance(stmt, Loop) and target_of(stmt) in wanted) else ()

    while new := mentions(kept := rewrite(block, keep)) - wanted:
        wanted = wanted | new
    return kept


def _is_steady(work: Block, region: Region, loop: Loop, outer: Stmt) -> bool:
    """Whether each repetition would run it alike."""
    is_plain = all(isinstance(stmt, Assign | Reduce | If | Loop) for stmt in statements(work))
    is_closed = all(s.storage == "heap" or is_fixed(s, region.fixed | {loop.index}) for s in needs(work))
    read = {access.storage for access in accesses(work) if isinstance(access.place, Element)}
    has_jump = any(escapes(block) for stmt in statements(loop.body) for block in stmt.blocks)
    return is_plain and is_closed and not has_jump and read.isdisjoint(footprint((outer,))[1])


def _pays(region: Region, loop: Loop) -> bool:
    return any(map(_is_sparse, loop.body))


COMPONENT = Component("precompute", precompute, wherever(precompute, _pays))
