"""A name for a region's form that holds from one run to the next, wherever its text stands."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator

from optimizer.ir.expr import Poly, Symbol
from optimizer.ir.printing import SUM, Printed, Printer
from optimizer.ir.region import Allocate, Let, Region
from optimizer.ir.stmt import Block, Loop, Reduce
from optimizer.ir.types import Int, Pointer, Real, Type
from optimizer.ir.walk import target_of


class _Steady(Printer):
    """The order of a polynomial's terms follows that of the declarations, and typedefs are names only."""

    def name(self, symbol: Symbol) -> str:
        return f"{symbol.name}:{self.type(symbol.type)}"

    def type(self, type_: Type) -> str:
        if isinstance(type_, Pointer):
            return f"{self.type(type_.target)}*"
        return type_.name if isinstance(type_, Int | Real) else ""

    def poly(self, poly: Poly, wide: str = "long") -> Printed:
        return "+".join(sorted(f"{factor}{sorted(map(self, atoms))}" for atoms, factor in poly.terms)), SUM


_spelt = _Steady()


def form_of(region: Region) -> str:
    """Of its statements, as the normal form has them."""
    return _hashed(_lines(region.body))


def variant_of(region: Region) -> str:
    """Of a scheduled region: also the sizes that its steps have chosen."""
    sizes = (
        guard.value if isinstance(guard, Let) else guard.length
        for guard in region.guards
        if isinstance(guard, Let | Allocate)
    )
    formats = (re.sub(r" .* as ", " as ", step) for step in region.steps if " as " in step)
    return _hashed(iter([*_lines(region.body), *map(_spelt, sizes), *formats]))


def _hashed(lines: Iterator[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="surrogateescape")).hexdigest()[:16]


def _lines(block: Block) -> Iterator[str]:
    for stmt in block:
        parts = [type(stmt).__name__, *map(_spelt, (*filter(None, [target_of(stmt)]), *stmt.exprs))]
        if isinstance(stmt, Loop):
            parts += [stmt.name, "parallel" * stmt.parallel, "vector" * stmt.vector]
        yield " ".join([*parts, "open"] if isinstance(stmt, Reduce) and stmt.open_loops else parts)
        for inner in stmt.blocks:
            yield from (*_lines(inner), "end")
