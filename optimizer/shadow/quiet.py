"""A region without its clock reads and its output, which the user's own statements make."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from optimizer.analysis.accesses import Storage, footprint, storage_of
from optimizer.analysis.scalars import tidy
from optimizer.ir.expr import Expr
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Effect, Exit, If, Jump, Loop, Stmt
from optimizer.ir.walk import effects, rewrite, target_of


def quiet(region: Region) -> Region:
    """What depends on the result of such a call goes too, as it differs from one run to the next."""
    if not effects(region.body):
        return region
    unknown: set[Storage] = set()
    while not (found := set(_unknown(region.body, unknown, is_steered=False))) <= unknown:
        unknown |= found

    def keep(stmt: Stmt) -> Block:
        if isinstance(stmt, Exit):
            known = (result for result in stmt.results if unknown.isdisjoint(read_by(stmt, result[1])))
            return (replace(stmt, results=tuple(known)),)
        target = None if isinstance(stmt, Loop) else target_of(stmt)
        return () if isinstance(stmt, Effect) or (target and storage_of(target) in unknown) else (stmt,)

    return replace(region, body=tidy(rewrite(region.body, keep)))


def read_by(stmt: Stmt, *exprs: Expr) -> set[Storage]:
    """What these expressions read, or else the statement's own, apart from its blocks."""
    return footprint(If(expr, (), (), stmt.origin) for expr in exprs or stmt.exprs)[0]


def _unknown(block: Block, unknown: set[Storage], *, is_steered: bool) -> Iterator[Storage]:
    for stmt in block:
        depends = is_steered or not unknown.isdisjoint(read_by(stmt))
        if is_steered and isinstance(stmt, Jump | Exit):
            raise Refusal("shadow", stmt.origin, "a clock decides how far it runs, so two runs cannot be compared")
        if (target := target_of(stmt)) and (depends or isinstance(stmt, Effect)):
            yield storage_of(target)
        for inner in stmt.blocks:
            found = set(_unknown(inner, unknown, is_steered=depends))
            if found and (depends or not effects(inner)) and isinstance(stmt, Loop):
                raise Refusal("shadow", stmt.origin, "its loops compute with a time, so two runs cannot be compared")
            yield from found
