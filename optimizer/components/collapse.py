"""Joins a loop with the loop that is its whole body, where the two walk their arrays as one longer loop would."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import check_movable
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import ZERO, Poly
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, mentions, put, recount


def collapse(region: Region, loop: Loop) -> Region:
    inner, setup = loop.body[0], Setup(region)
    if len(loop.body) > 1 or not isinstance(inner, Loop) or inner.start != ZERO or not setup.can_guard(inner.stop):
        raise inapplicable(loop, "does not consist of one loop from 0 to a fixed length")
    for each in (loop, inner):
        check_movable(each)
    index = loop.index.fresh()
    body = put(recount(inner.body, lambda count: count - 1), {inner.index: Poly.of(index) - inner.stop * loop.index})
    if loop.index in mentions(body) or inner.parallel or inner.vector or not setup.require(inner.stop - 1):
        raise inapplicable(loop, f"and `{inner.name}` do not walk their arrays as one")
    new = replace(loop, index=index, start=loop.start * inner.stop, stop=loop.stop * inner.stop, body=body)
    return swap(setup.region, loop, (new,), f"collapse {loop.name} and {inner.name}")


COMPONENT = Component("collapse", collapse, wherever(collapse, lambda _region, loop: has_loop(loop.body)))
