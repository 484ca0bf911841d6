"""Teams that share out two loops at once."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import carried, facts_of
from optimizer.analysis.work import is_short
from optimizer.components.setup import Setup
from optimizer.ir.expr import ZERO, Binary, Poly, Symbol, symbols
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.simplify import compare, extreme, quotient
from optimizer.ir.stmt import Assign, If, Loop
from optimizer.ir.types import LONG
from optimizer.ir.walk import escapes, loops, replace_statement

_MANY = 64
"""Iterations, which are enough for any team."""


def with_joint_teams(region: Region) -> Region:
    """The threads of a deep nest share out pieces of its second loop too, since the first may be a batch of one."""
    facts = facts_of(region.guards)
    for loop in loops(region.body):
        inner = loop.body[0] if len(loop.body) == 1 else None
        if not (loop.parallel and isinstance(inner, Loop)) or loop.sealed or loop.private_sums or loop.private_arrays:
            continue
        edges, deeper = (loop.start, loop.stop, inner.start, inner.stop), loops(inner.body)
        is_box = all(is_fixed(edge, region.fixed) and facts.is_total(edge) for edge in edges)
        is_box &= all({loop.index, inner.index}.isdisjoint(symbols(each.trips)) for each in deeper)
        length = extreme("max", inner.trips, ZERO)
        is_box &= not (inner.vector or escapes(inner.body))
        if not is_box or all(map(is_short, deeper)) or (loop.trips.constant or 0) >= _MANY:
            continue
        if max(map(abs, facts.interval(loop.trips * length))) > LONG.greatest or any(carried(region, inner)):
            continue
        setup = Setup(region)
        height = setup.count("height", extreme("min", length, quotient(loop.trips * length, _MANY)))
        pieces = setup.count("pieces", Binary("/", length + height - 1, height, LONG))
        both, row = Symbol(f"{loop.index.name}_{inner.index.name}", LONG), Symbol("row", LONG)
        outer, piece = (Poly.of(Binary(op, Poly.of(both), pieces, LONG)) for op in "/%")
        one = (
            Assign(inner.index, inner.start + piece * height + row, loop.origin),
            If(compare("<", Poly.of(inner.index), inner.stop), inner.body, (), loop.origin),
        )
        rows = Loop(row, ZERO, height, one, inner.origin)
        body = (Assign(loop.index, loop.start + outer, loop.origin), rows)
        new = replace(loop, index=both, start=ZERO, stop=loop.trips * pieces, body=body)
        region = replace(setup.region, body=replace_statement(region.body, loop, (new,)))
    return region
