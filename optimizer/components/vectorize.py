"""Runs the iterations of a loop in the lanes of vector registers. Its inner loops must be the same in every lane.

Where it takes complex numbers from a tuned library, a guard asks for vectors as wide as the library's own.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.lanes import fit
from optimizer.analysis.legality import around, check_independent, facts_of
from optimizer.analysis.pairs import has_scattered_pairs
from optimizer.analysis.selections import selections
from optimizer.components.base import Component, inapplicable, is_invariant, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.machine import WIDE_VECTORS
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop, While
from optimizer.ir.types import Pointer
from optimizer.ir.walk import has_loop, loops, statements


def vectorize(region: Region, loop: Loop) -> Region:
    check_lanes(region, loop)
    setup = Setup(region)
    if any(stmt.origin.routine and stmt.origin.threaded for stmt in statements(loop.body)) and fit(loop).has_pairs:
        setup.assume(WIDE_VECTORS)
    return swap(setup.region, loop, (replace(loop, vector=True),), f"vectorize {loop.name}")


def check_lanes(region: Region, loop: Loop) -> None:
    inner = loops(loop.body)
    if any(each.vector for each in (*around(region.body, loop), *inner)):
        raise inapplicable(loop, "shares its nest with a vector loop")
    if any(each.parallel or each.sealed or each.private_arrays for each in inner) or loop.private_arrays:
        raise inapplicable(loop, "holds a parallel or tiled loop, or has arrays of its own")
    is_uniform = not inner or fit(loop).fits or all(is_invariant(each.trips, loop) for each in inner)
    if not is_uniform or any(isinstance(stmt, While) for stmt in statements(loop.body)):
        raise inapplicable(loop, "holds a loop whose length differs from lane to lane")
    if any(isinstance(symbol.type, Pointer) for symbol in loop.private_sums):
        raise inapplicable(loop, "sums into an array, of which lanes cannot have copies")
    check_independent(region, loop)


def _pays(region: Region, loop: Loop) -> bool:
    """A row whose bounds are loaded is seldom long enough. Selections have no `omp simd` to fall back on."""
    is_long = (loop.longest or loop.trips.constant or 8) >= 8 and facts_of(region.guards).is_total(loop.trips)
    is_plain = not has_loop(loop.body) and not has_scattered_pairs(loop)
    return is_plain and is_long and (not selections(loop) or fit(loop).fits)


COMPONENT = Component("vectorize", vectorize, wherever(vectorize, _pays))
