"""Cuts a loop into as many loops over the same range as its dependences allow: `i.1`, `i.2` and so on."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import check_movable, check_order, conflicts, is_parallel
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop, Stmt
from optimizer.ir.walk import rename


def distribute(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    cuts, obstacle = [], inapplicable(loop, "has only one statement")
    for cut in range(1, len(loop.body)):
        halves = (replace(loop, body=half) for half in (loop.body[:cut], loop.body[cut:]))
        earlier, later = ([access for access in accesses((half,)) if access.loops] for half in halves)
        try:
            check_order(region, loop, conflicts(later, earlier), "<", f"so `{loop.name}` cannot be distributed")
            cuts.append(cut)
        except Refusal as refusal:
            obstacle = refusal
    if not cuts:
        raise obstacle
    parts: list[Stmt] = []
    for number, (start, stop) in enumerate(pairwise((0, *cuts, len(loop.body))), 1):
        part = replace(loop, body=loop.body[start:stop], name=f"{loop.name}.{number}")
        parts += rename((part,), {loop.index: loop.index.fresh()})
    return swap(region, loop, parts, f"distribute {loop.name}")


COMPONENT = Component(
    "distribute", distribute, wherever(distribute, lambda region, loop: not is_parallel(region, loop))
)
