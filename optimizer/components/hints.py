"""Finds what the user has said of the matrix that a nest walks."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.names import is_called
from optimizer.ir.expr import Element, Poly, Symbol, loads
from optimizer.ir.region import Hint, Region, Scan
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import has_loop, loops, statements


def hint_for(region: Region, walk: Loop) -> Hint | None:
    named = [[each for each in region.hints if is_called(array, each.name, region.guards)] for array in _arrays(walk)]
    hint = next((hint for hint in region.hints if any(hint in own for own in named)), None)
    promised = [any(each.is_constant for each in own) for own in named]
    return hint if hint is None or all(promised) or _is_bare(walk) else replace(hint, is_constant=False)


def _is_bare(walk: Loop) -> bool:
    """Whether it reads only the arrays of a matrix, so that a promise about one of them covers all."""
    bounds = {load for loop in loops((walk,)) for edge in (loop.start, loop.stop) for load in loads(edge)}
    rest = {load for stmt in statements((walk,)) for expr in stmt.exprs for load in loads(expr)} - bounds
    steps = {loop.index for loop in loops((walk,)) if not has_loop(loop.body)}
    if any(loads(load.index) for load in bounds) or any(steps.isdisjoint(Poly.of(x.index).operands) for x in rest):
        return False
    reals, indices = ({load.buffer for load in rest if isinstance(load.type, kind)} for kind in (Real, Int))
    return len(reals) <= 1 and len(indices) <= (1 if bounds else 2)


def with_scans_remembered(region: Region, walk: Loop) -> Region:
    """Those that read nothing but the arrays of a constant matrix."""
    arrays = _arrays(walk)

    def is_constant(scan: Scan) -> bool:
        return all(a.place.buffer in arrays for a in accesses(scan.body) if isinstance(a.place, Element))

    guards = (replace(g, is_constant=True) if isinstance(g, Scan) and is_constant(g) else g for g in region.guards)
    return replace(region, guards=tuple(guards))


def _arrays(walk: Loop) -> set[Symbol]:
    return {load.buffer for stmt in statements((walk,)) for expr in stmt.exprs for load in loads(expr)}
