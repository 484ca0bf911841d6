"""Rewrites for the reader of the output, and for its compiler. They change no value, and come after every decision."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.facts import Facts
from optimizer.analysis.legality import facts_of
from optimizer.ir.expr import Binary, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.machine import TILE_COLUMNS
from optimizer.ir.region import Let, Region, is_fixed
from optimizer.ir.stmt import Assign, Block, Loop, Stmt
from optimizer.ir.types import LONG, Int
from optimizer.ir.walk import assigned, loops, map_exprs, replace_places


def with_named_quotients(region: Region) -> Region:
    facts, fixed = facts_of(region.guards), region.fixed
    names: dict[Expr, Symbol] = {}
    estimates = {loop.work.atom for loop in loops(region.body) if loop.work}  # Unused without OpenMP.

    def change(expr: Expr) -> Expr:
        is_quotient = isinstance(expr, Binary) and expr.op == "/" and isinstance(expr.left, Poly) and expr.type == LONG
        is_quotient &= not symbols(expr) <= {*TILE_COLUMNS.values()}  # A compiler must see that it is constant.
        if is_quotient and expr not in estimates and is_fixed(expr, fixed) and facts.is_total(expr):
            return names.setdefault(expr, Symbol("groups", LONG))
        return expr.map(change)

    body = _with_divisions_first(map_exprs(region.body, change), facts)
    return replace(region, guards=(*region.guards, *(Let(name, value) for value, name in names.items())), body=body)


def _with_divisions_first(block: Block, facts: Facts) -> Block:
    """A compiler leaves a division by a variable in its loop, since it might trap."""
    result: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Loop) and not any(each.sealed for each in loops((stmt,))):
            *named, stmt = _divisions_before(stmt, facts)
            result += named
        stays = isinstance(stmt, Loop) and (stmt.vector or stmt.sealed)
        result.append(stmt if stays else stmt.map_blocks(lambda inner: _with_divisions_first(inner, facts)))
    return tuple(result)


def _divisions_before(loop: Loop, facts: Facts) -> Block:
    varying = assigned(loop.body) | {each.index for each in loops((loop,))}
    names: dict[Expr, Symbol] = {}

    def change(expr: Expr) -> Expr:
        if isinstance(expr, Binary) and expr.op in ("/", "%") and isinstance(expr.type, Int) and symbols(expr.right):  # noqa: SIM102
            if varying.isdisjoint(symbols(expr)) and facts.is_total(expr):
                return names.setdefault(expr, Symbol("quotient" if expr.op == "/" else "remainder", expr.type))
        return expr.map(change)

    body = map_exprs(loop.body, change)
    named = (Assign(name, value, loop.origin) for value, name in names.items())
    return (*named, replace(loop, body=body)) if names else (loop,)


def with_row_offsets(loop: Loop) -> tuple[dict[Symbol, Poly], Loop]:
    """Names the part of each long subscript that is the same throughout an innermost loop, and a long bound."""
    varying = {loop.index, *assigned(loop.body)}
    names: dict[Poly, Symbol] = {}

    def change(place: Symbol | Element) -> Symbol | Element:
        if isinstance(place, Symbol) or place.buffer.storage == "table":
            return place
        subscript = Poly.of(place.index)
        plain = (t for t in subscript.terms if t[0] and all(isinstance(atom, Symbol) for atom in t[0]))
        steady = Poly(tuple(term for term in plain if varying.isdisjoint(symbols(Poly((term,))))))
        if sum(len(monomial) + (factor != 1) for monomial, factor in steady.terms) < 3:
            return place
        name = names.setdefault(steady, Symbol(f"{place.buffer.name}_row", LONG))
        return replace(place, index=subscript - steady + name)

    body = replace_places(loop.body, change)
    loop = replace(loop, body=body)
    if loop.vector and loop.trips.constant is None and not all(isinstance(a, Symbol) for a in loop.stop.operands):
        loop = replace(loop, stop=Poly.of(names.setdefault(loop.stop, Symbol("end", LONG))))
    return {name: value for value, name in names.items()}, loop
