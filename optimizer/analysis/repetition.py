"""Loops that only repeat their inner loops, as a solver's steps do."""

from __future__ import annotations

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, symbols
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops


def repeats(loop: Loop) -> bool:
    """Inner loops that store nothing are no steps, if the loop gives them an element or stores their result in one."""
    every = [access for access in accesses(loop.body) if isinstance(access.place, Element)]
    inner = [access for access in every if access.loops]
    telling = inner if any(access.writes for access in inner) else every
    in_bounds = any(loop.index in symbols(each.trips) for each in loops(loop.body))
    return has_loop(loop.body) and not in_bounds and not any(loop.index in symbols(each.subscript) for each in telling)
