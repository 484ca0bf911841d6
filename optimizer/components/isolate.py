"""Brings a nest into the shape of a matrix product, fuses in what works on each element alone, and seals it.

A GPU computes such a nest in tiles. Whatever needs whole rows of the result stays a nest of its own.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around, carried, is_parallel
from optimizer.analysis.work import is_short, is_small
from optimizer.components import fuse
from optimizer.components.base import Component, find, holder, inapplicable, swap, wherever
from optimizer.components.distribute import distribute
from optimizer.components.products import Product, check_early, find_products
from optimizer.components.sink import try_sink
from optimizer.ir.expr import symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops


def whole_product(region: Region, rows: Loop) -> Product | None:
    """If the nest is one box of independent sums, with what comes before and after each."""
    found = find_products(rows) if _is_box(region, rows) and not rows.private_arrays else []
    if len(found) == 1 and not (is_short(rows) or is_short(found[0].columns) or has_loop(found[0].rest)):
        with suppress(Refusal):
            plain = replace(rows, sealed=False)
            trial = swap(region, rows, (plain,), "")
            check_early(trial, replace(found[0], rows=plain))
            return found[0]
    return None


def _is_box(region: Region, rows: Loop) -> bool:
    columns = rows.body[0]
    if (
        len(rows.body) > 1
        or not isinstance(columns, Loop)
        or rows.index in symbols(columns.start) | symbols(columns.stop)
    ):
        return False
    return not any(carried(region, rows)) and not any(carried(region, columns))


def isolate(region: Region, loop: Loop) -> Region:
    family = f"{loop.name}."
    trial = try_sink(region, loop)
    for shaped in (trial, *_distributed(trial, loop.name)):
        if rows := next(
            (x for x in loops(shaped.body) if f"{x.name}.".startswith(family) and whole_product(shaped, x)), None
        ):
            block, _ = holder(shaped.body, rows)
            beside = [
                x for x in block if isinstance(x, Loop) and _is_box(shaped, x) and not has_loop(x.body[0].blocks[0])
            ]
            names = {each.name for each in loops((rows, *beside))}
            fused = fuse.everywhere(shaped, lambda each: each.name in names)  # noqa: B023
            for each in (fused, shaped):
                if own := next(
                    (x for x in loops(each.body) if x.name in names and not x.sealed and whole_product(each, x)), None
                ):
                    return swap(each, own, (replace(own, sealed=True),), f"isolate {own.name}")
    raise inapplicable(loop, "is no matrix product with independent elements")


def _distributed(region: Region, name: str) -> list[Region]:
    with suppress(Refusal):
        return [distribute(region, find(region, name))]
    return []


def _pays(region: Region, loop: Loop) -> bool:
    """A batch of products does better with a thread or a block for each."""
    is_deep = any(access.is_sum and len(access.loops) > 2 for access in accesses((loop,)))
    return is_deep and not is_small(loop) and not any(is_parallel(region, each) for each in around(region.body, loop))


COMPONENT = Component("isolate", isolate, wherever(isolate, _pays))
