"""Turns a flat loop over a whole grid into a nest over its rows, `i`, and columns, `i.column`, as others have it."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import check_movable, facts_of
from optimizer.analysis.subscripts import strides
from optimizer.analysis.work import is_small
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.ir.expr import ONE, ZERO, Poly, symbols
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, put, recount


def reshape(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    if has_loop(loop.body) or loop.start != ZERO or loop.parallel or loop.vector:
        raise inapplicable(loop, "is no plain innermost loop from 0")
    walked = {access.storage for access in accesses(loop.body) if access.subscript.slope(loop.index) == ONE}
    others = [a for a in accesses(region.body) if a.storage in walked and not any(x is loop for x in a.loops)]
    found = dict.fromkeys(stride for a in others for stride in strides(a.subscript, {x.index for x in a.loops}))
    for length in found:
        rows = _quotient(loop.stop, length)
        if rows and rows != ONE and is_fixed(length, region.fixed) and facts_of(region.guards).proves(length - 1):
            row, column = loop.index.fresh(), loop.index.fresh()
            body = put(recount(loop.body, lambda count: count + 1), {loop.index: length * row + column})
            inner = replace(loop, index=column, stop=length, body=body, name=f"{loop.name}.column")
            return swap(region, loop, (replace(loop, index=row, stop=rows, body=(inner,)),), f"reshape {loop.name}")
    raise inapplicable(loop, "does not cover whole rows of an array that another loop walks row by row")


def _quotient(whole: Poly, part: Poly) -> Poly | None:
    if part.constant is not None:
        rows = Poly.total((atoms, factor // part.constant) for atoms, factor in whole.terms)
    else:
        rows = whole.divide(part.terms[0][0][0])[0]
    return rows if rows * part == whole and symbols(part) <= symbols(whole) else None


def _pays(_region: Region, loop: Loop) -> bool:
    """A single length is not the size of a grid."""
    return not has_loop(loop.body) and not is_small(loop) and loop.stop.atom is None


COMPONENT = Component("reshape", reshape, wherever(reshape, _pays))
