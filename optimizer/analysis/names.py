"""Whether a name that the user gives means an array of a region."""

from __future__ import annotations

import re
from collections.abc import Iterable

from optimizer.ir.expr import Element, Expr, Symbol, nodes
from optimizer.ir.region import Guard, Let


def is_called(array: Symbol, name: str, guards: Iterable[Guard]) -> bool:
    """The name may be that of the array, of a struct that leads to it, or both, as in `K->values`."""
    values = {guard.symbol: guard.value for guard in guards if isinstance(guard, Let)}

    def words(expr: Expr) -> set[str]:
        found: set[str] = set()
        for node in nodes(expr):
            if isinstance(node, Symbol):
                found |= {node.name, *_words(node.spelling), *(words(values[node]) if node in values else ())}
            elif isinstance(node, Element):
                found |= {field.name for field in node.path}
        return found

    return _words(name) <= words(array)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))
