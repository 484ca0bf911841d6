"""Finds what the user has said of the matrix that a nest walks."""

from __future__ import annotations

import re
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, Expr, Poly, Symbol, loads, nodes
from optimizer.ir.region import Hint, Let, Region, Scan
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import has_loop, loops, statements


def hint_for(region: Region, walk: Loop) -> Hint | None:
    """A name may be that of one of its arrays, of a struct that leads to one, or both, as in `K->values`."""
    values = {guard.symbol: guard.value for guard in region.guards if isinstance(guard, Let)}

    def words(expr: Expr) -> set[str]:
        found: set[str] = set()
        for node in nodes(expr):
            if isinstance(node, Symbol):
                found |= {node.name, *_words(node.spelling), *(words(values[node]) if node in values else ())}
            elif isinstance(node, Element):
                found |= {field.name for field in node.path}
        return found

    arrays = [words(array) for array in _arrays(walk)]
    hint = next((hint for hint in region.hints if any(_words(hint.name) <= own for own in arrays)), None)
    promised = [any(each.is_constant and _words(each.name) <= own for each in region.hints) for own in arrays]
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


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))
