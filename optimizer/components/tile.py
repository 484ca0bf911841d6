"""Computes a matrix product in blocks that fit the cache, from packed operands, in tiles that fill the registers.

`loop` runs over the rows. Each sum keeps its order. Whatever else the nest does follows strip by strip, while the sums
are in cache. A batch of products runs in parallel, or else the blocks do, if the rows may. Their sizes are chosen at
run time; `depth` fixes how many terms of each sum a block holds.
"""

from __future__ import annotations

from contextlib import suppress

from optimizer.analysis.accesses import accesses
from optimizer.analysis.work import is_small
from optimizer.components.base import Chosen, Component, find, inapplicable
from optimizer.components.blocking import MIN_SIDE, Tiling, is_in_library
from optimizer.components.collapse import collapse
from optimizer.components.distribute import distribute
from optimizer.components.interchange import interchange
from optimizer.components.localize import localize_if_it_frees
from optimizer.components.products import Product, check_early, find_products
from optimizer.components.sink import try_sink
from optimizer.ir.expr import ONE
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import loops, statements


def tile(region: Region, loop: Loop, *, depth: int = 0) -> Region:
    products = find_products(loop)
    if len(products) != 1:
        raise inapplicable(loop, "does not hold the columns and sums of exactly one matrix product")
    check_early(region, products[0])
    return Tiling(region, products[0], depth).region()


def everywhere(region: Region, chosen: Chosen, *, depth: int = 0) -> Region:
    """Each nest is first brought into the shape of a product. That is undone if it then does not tile."""
    done: set[str] = set()
    while outer := next((x for x in loops(region.body) if chosen(x) and x.name not in done and _is_deep(x)), None):
        done.add(outer.name)
        family = tuple(f"{each.name}." for each in loops((outer,)))
        trial = try_sink(region, outer)
        for _ in range(2 * len(family)):
            own = (x for x in loops(trial.body) if f"{x.name}.".startswith(family) and _is_deep(x))
            if not (new := next((new for x in own if (new := _advance(trial, x, depth))), None)):
                break
            trial = new
            if trial.steps[-1].startswith("tile"):
                region = trial
    return region


def _is_deep(loop: Loop) -> bool:
    return not loop.sealed and any(
        a.is_sum and len(a.loops) > 2 and not any(x.sealed for x in a.loops) for a in accesses((loop,))
    )


def _advance(region: Region, loop: Loop, depth: int) -> Region | None:
    """Tiles the loop, or takes a step that lets it."""
    products = [product for product in find_products(loop) if _pays(product)]
    with suppress(Refusal):
        if products:
            with suppress(Refusal):
                own = localize_if_it_frees(region, loop)
                return tile(own, find(own, loop.name), depth=depth)
            with suppress(Refusal):
                return tile(region, loop, depth=depth)
            return distribute(region, loop)
        inner = loop.body[0]
        if len(loop.body) == 1 and isinstance(inner, Loop):
            with suppress(Refusal):
                joined = collapse(region, loop)
                if any(map(_pays, find_products(find(joined, loop.name)))):
                    return joined
        if len(loop.body) == 1 and isinstance(inner, Loop) and not find_products(inner):
            swapped = interchange(region, loop)
            if any(map(_pays, find_products(find(swapped, loop.name)))):
                return swapped
    return None


def _pays(product: Product) -> bool:
    depth = ONE
    for each in product.depths:
        depth *= each.trips
    if any((side.constant or MIN_SIDE + 1) <= MIN_SIDE for side in (product.rows.trips, product.columns.trips, depth)):
        return False
    if is_small(product.rows):
        return False
    routine = product.depths[0].origin.routine
    return not is_in_library(product) or any(each.origin.routine != routine for each in statements(product.rows.body))


COMPONENT = Component("tile", tile, everywhere)
