"""Cuts a loop into blocks of `size` iterations: `i.outer` counts the blocks, and `i.inner` runs through one."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.legality import check_movable
from optimizer.components.base import Component, swap, wherever
from optimizer.ir.expr import ZERO, Poly
from optimizer.ir.region import Region
from optimizer.ir.simplify import extreme, quotient
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, recount


def split(region: Region, loop: Loop, *, size: int = 1024) -> Region:
    check_movable(loop)
    block = loop.index.fresh()
    first = loop.start + Poly.of(block) * size
    body = recount(loop.body, lambda count: count + 1)
    stop = extreme("min", first + size, loop.stop)
    inner = replace(loop, start=first, stop=stop, body=body, name=f"{loop.name}.inner", parallel=False)
    blocks = quotient(loop.trips + (size - 1), size)
    outer = replace(loop, index=block, start=ZERO, stop=blocks, body=(inner,), name=f"{loop.name}.outer", vector=False)
    return swap(region, loop, (outer,), f"split {loop.name} by {size}")


COMPONENT = Component("split", split, wherever(split, lambda _region, loop: not has_loop(loop.body)))
