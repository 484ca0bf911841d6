"""Runs the iterations of an innermost loop in the lanes of vector registers."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import check_independent, facts_of
from optimizer.components.base import Component, inapplicable, swap, wherever
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Pointer
from optimizer.ir.walk import has_loop


def vectorize(region: Region, loop: Loop) -> Region:
    check_lanes(region, loop)
    return swap(region, loop, (replace(loop, vector=True),), f"vectorize {loop.name}")


def check_lanes(region: Region, loop: Loop) -> None:
    if has_loop(loop.body):
        raise inapplicable(loop, "is not an innermost loop")
    if any(isinstance(symbol.type, Pointer) for symbol in loop.private_sums):
        raise inapplicable(loop, "sums into an array, of which lanes cannot have copies")
    check_independent(region, loop)


def _pays(region: Region, loop: Loop) -> bool:
    """A row whose bounds are loaded is seldom long enough."""
    return not has_loop(loop.body) and (loop.trips.constant or 8) >= 8 and facts_of(region.guards).is_total(loop.trips)


COMPONENT = Component("vectorize", vectorize, wherever(vectorize, _pays))
