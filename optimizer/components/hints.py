"""Finds what the user has said of the matrix that a nest walks."""

from __future__ import annotations

import re
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, Expr, Symbol, loads, nodes
from optimizer.ir.region import Hint, Let, Region, Scan
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import statements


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
    return next((hint for hint in region.hints if any(_words(hint.name) <= own for own in arrays)), None)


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
