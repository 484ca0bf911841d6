"""Tell each acquired handle whether the region changes its object."""

from __future__ import annotations

from dataclasses import replace

from optimizer.ir.expr import TRUE, Apply, Symbol, symbols
from optimizer.ir.handles import acquires
from optimizer.ir.region import Guard, Let, Refusal, Region
from optimizer.ir.types import Pointer
from optimizer.ir.walk import effects, stores


def is_view(guard: Guard) -> bool:
    """It tests its handle, so it is needed even if nothing reads it."""
    return isinstance(guard, Let) and acquires(guard.value) is not None


def with_changes(region: Region) -> Region:
    if not any(map(is_view, region.guards)):
        return region
    changed = _changed(region)
    for effect in effects(region.body):
        if effect.kind == "exits":  # No handle would be released.
            raise Refusal("effects", effect.origin, effect.cause)

    def marked(guard: Guard) -> Guard:
        if isinstance(guard, Let) and isinstance(guard.value, Apply) and is_view(guard) and guard.symbol in changed:
            return Let(guard.symbol, replace(guard.value, arguments=(guard.value.arguments[0], TRUE)))
        return guard

    return replace(region, guards=tuple(map(marked, region.guards)))


def _changed(region: Region) -> set[Symbol]:
    """The written buffers, and the pointers and views that lead to them."""
    changed = {store.buffer for store in stores(region.body)}
    for guard in reversed(region.guards):
        if isinstance(guard, Let) and guard.symbol in changed and not is_view(guard):
            is_member = isinstance(guard.value, Apply)
            changed |= {each for each in symbols(guard.value) if is_member or isinstance(each.type, Pointer)}
    return changed
