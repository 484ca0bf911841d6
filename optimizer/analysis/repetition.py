"""Loops that only repeat their inner loops, as a solver's steps do."""

from __future__ import annotations

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, symbols
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops


def repeats(loop: Loop) -> bool:
    inner = (access for access in accesses(loop.body) if access.loops and isinstance(access.place, Element))
    in_bounds = any(loop.index in symbols(each.trips) for each in loops(loop.body))
    return (
        has_loop(loop.body) and not in_bounds and not any(loop.index in symbols(access.subscript) for access in inner)
    )
