"""Gives each thread or lane of a loop its own copy of the scalars and arrays that the loop sums into.

The order of such a sum must be open: by a library's annotation, by its integer type, or by `--fp reassociate`.
A least or greatest value is kept likewise, with the place where it was found.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import carried, open_sums, refusal, summed_part
from optimizer.analysis.selections import selections
from optimizer.components.base import Component, inapplicable, is_invariant, swap, wherever
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Pointer


def privatize(region: Region, loop: Loop) -> Region:
    pairs = list(carried(region, loop))
    shared = {first.storage[0] for first, _ in pairs}
    sums = open_sums(loop) & shared
    sums |= {symbol for each in selections(loop) if each.best in shared for symbol in each.scalars}
    if not sums:
        ordered = next((pair for pair in pairs if all(access.is_sum for access in pair)), None)
        raise refusal(ordered, "") if ordered else inapplicable(loop, "sums into nothing across its iterations")
    for buffer in (symbol for symbol in sums if isinstance(symbol.type, Pointer)):
        limits = summed_part(region, loop, buffer)
        if limits is None or not all(is_invariant(limit, loop) for limit in limits):
            raise inapplicable(loop, f"sums into an unknown part of `{buffer.name}`")
    names = ", ".join(sorted({symbol.name for symbol in sums}))
    return swap(region, loop, (replace(loop, private_sums=frozenset(sums)),), f"privatize {names} in {loop.name}")


def _pays(_region: Region, loop: Loop) -> bool:
    return bool(open_sums(loop) or selections(loop))


COMPONENT = Component("privatize", privatize, wherever(privatize, _pays))
