"""Gives a batch of products a version, `i.small`, for when their one size is at most 16. The other is `i.large`.

The small version is scheduled as if that size were a constant, and the compiler builds it once for each value.
"""

from __future__ import annotations

from optimizer.analysis.accesses import accesses
from optimizer.analysis.work import TYPICAL_SHORT
from optimizer.components.base import Component, copy, inapplicable, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import Const, Poly, Symbol, symbols
from optimizer.ir.machine import LONGEST_SHORT
from optimizer.ir.region import Assume, Region
from optimizer.ir.simplify import compare, extreme
from optimizer.ir.stmt import Block, If, Loop
from optimizer.ir.types import LONG, Int
from optimizer.ir.walk import loops, put


def version(region: Region, loop: Loop) -> Region:
    setup, sizes = Setup(region), _sizes(loop)
    size = min(sizes, key=lambda symbol: symbol.serial, default=None)
    if not size or len(sizes) > 1 or size not in region.fixed or size.storage == "short" or size in symbols(loop.trips):
        raise inapplicable(loop, "does not hold loops whose lengths depend on one size alone")
    if not isinstance(size.type, Int):
        raise inapplicable(loop, f"has lengths that are converted from `{size.name}`, which is no integer")
    if any(each.parallel or each.private_arrays or each.sealed for each in loops((loop,))):
        raise inapplicable(loop, "is scheduled already")
    if not setup.require(Poly.of(size) - 1):
        raise inapplicable(loop, "has only empty loops")
    short = Symbol(size.name, LONG, "short", hint=Const(TYPICAL_SHORT, LONG))
    setup.define(short, extreme("min", Poly.of(size), Poly.of(LONGEST_SHORT)))
    setup.guards.append(Assume(compare("<=", Poly.of(short), Poly.of(size))))
    is_small = compare("<=", Poly.of(size), Poly.of(LONGEST_SHORT))
    new: Block = copy(put((loop,), {size: Poly.of(short)}), ".small")
    if not (any(each.origin.routine and each.origin.threaded for each in loops(loop.body)) and setup.assume(is_small)):
        new = (If(is_small, new, copy((loop,), ".large"), loop.origin),)
    return swap(setup.region, loop, new, f"version {loop.name} for small {size.name}")


def _sizes(loop: Loop) -> set[Symbol]:
    return {symbol for inner in loops(loop.body) for symbol in symbols(inner.trips)}


def _pays(_region: Region, loop: Loop) -> bool:
    """Where each iteration multiplies matrices of its own."""
    found = accesses(loop.body)
    has_product = any(access.is_sum and len(access.loops) >= 3 for access in found)
    return has_product and any(access.writes and loop.index in symbols(access.subscript) for access in found)


COMPONENT = Component("version", version, wherever(version, _pays))
