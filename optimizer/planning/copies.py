"""Whether flat copies of a region's lists will be repaid."""

from __future__ import annotations

from dataclasses import replace

from optimizer.ir.expr import Poly, symbols
from optimizer.ir.lists import lists_of
from optimizer.ir.region import Assume, Let, Refusal, Region, is_fixed
from optimizer.ir.simplify import compare
from optimizer.normalize.columns import repeated_sweeps
from optimizer.normalize.copies import copied

MIN_SWEEPS = 6


def has_lists(region: Region) -> bool:
    return any((lists := lists_of(call)) and lists.walk for call in copied(region.guards).values())


def without_memos(region: Region) -> Region:
    """What is kept from call to call is found by its addresses, and the next copy of another graph may have these."""
    hints = tuple(replace(hint, is_constant=False) for hint in region.hints)
    return replace(region, hints=hints) if copied(region.guards) else region


def repaid(region: Region) -> Region:
    """With a guard on the number of sweeps, where one loop repeats them a known number of times."""
    if not copied(region.guards):
        return region
    if not (sweeps := repeated_sweeps(region)):
        raise Refusal("single-sweep", None, "it goes through its graph only once, which would not repay a flat copy")
    region = replace(region, steps=(*region.steps, "flatten"))
    trips, *others = {loops[0].trips if loops and len(loops) == 2 else None for loops in sweeps}
    if others or trips is None or not is_fixed(trips, region.fixed):
        return region
    least = -(-MIN_SWEEPS // len(sweeps))
    if trips.constant is not None:
        if trips.constant < least:
            raise Refusal("single-sweep", None, "so few sweeps of its graph would not repay a flat copy")
        return region
    guards, enough = region.guards, Assume(compare(">=", trips, Poly.of(least)))
    # What precedes a name may be what makes its value safe to work out.
    needed = (at for at, each in enumerate(guards) if isinstance(each, Let) and each.symbol in symbols(trips))
    first = next(at for at, each in enumerate(guards) if isinstance(each, Let) and lists_of(each.value))
    at = max(first, max(needed, default=-1) + 1)
    return replace(region, guards=(*guards[:at], enough, *guards[at:]))
