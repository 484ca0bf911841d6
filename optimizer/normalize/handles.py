"""What a region does to the objects that it borrows: which it changes, and which of their arrays it can do without."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.scalars import tidy
from optimizer.ir.expr import TRUE, Apply, Cast, Symbol, symbols
from optimizer.ir.handles import WRITTEN, accessor_of, acquires
from optimizer.ir.region import Guard, Let, Refusal, Region
from optimizer.ir.stmt import Assign, Block, Reduce, Stmt
from optimizer.ir.types import Pointer
from optimizer.ir.walk import effects, mentions, rewrite, stores


def is_view(guard: Guard) -> bool:
    """It tests its handle, so it is needed even if nothing reads it."""
    return isinstance(guard, Let) and acquires(guard.value) is not None


def is_repaid(region: Region) -> bool:
    """Whether its guards see to it that borrowing its objects pays."""
    kinds = (acquires(guard.value) for guard in region.guards if isinstance(guard, Let))
    return any(kind and kind.repaid_by for kind in kinds)


def with_changes(region: Region) -> Region:
    if not any(map(is_view, region.guards)):
        return region
    for effect in effects(region.body):
        if effect.kind == "exits":  # No handle would be released.
            raise Refusal("effects", effect.origin, effect.cause)
    views = {
        guard.symbol: guard.value.operands[0] for guard in region.guards if isinstance(guard, Let) and is_view(guard)
    }
    arrays = private_arrays(region)
    dead = {array for array, (_, view) in arrays.items() if views[view] in region.scratch}
    region = replace(region, scratch=region.scratch | dead)
    region = replace(region, body=_without_dead_stores(region.body, region.scratch)) if arrays else region
    changed = _changed(region)

    def marked(guard: Guard) -> Guard:
        if isinstance(guard, Let) and isinstance(guard.value, Apply) and is_view(guard) and guard.symbol in changed:
            handle, kind = guard.value.arguments[0], acquires(guard.value)
            is_dead = handle in region.scratch and kind and kind.is_private
            return Let(guard.symbol, replace(guard.value, arguments=(handle, WRITTEN if is_dead else TRUE)))
        return guard

    return replace(region, guards=tuple(map(marked, region.guards)))


def private_arrays(region: Region) -> dict[Symbol, tuple[Symbol, Symbol]]:
    """The buffers that overlap nothing. For each, the member that it is or is a cast of, and its view."""
    found: dict[Symbol, tuple[Symbol, Symbol]] = {}
    for guard in (each for each in region.guards if isinstance(each, Let) and isinstance(each.symbol.type, Pointer)):
        accessor, value = accessor_of(guard.value), guard.value
        if accessor and accessor.handle.is_private and isinstance(view := value.operands[0], Symbol):
            found[guard.symbol] = guard.symbol, view
        elif isinstance(value, Cast) and isinstance(value.operand, Symbol) and value.operand in found:
            found[guard.symbol] = found[value.operand]
    if not found:
        return {}
    # A member that has two names, or a part with a name of its own, needs guards like any other array.
    used = mentions(region.body)
    parts = (g.value for g in region.guards if isinstance(g, Let) and g.symbol in used and g.symbol not in found)
    names = [
        found[each][0] for each in (*used, *(s for part in parts for s in symbols(part) for _ in "12")) if each in found
    ]
    return {array: own for array, own in found.items() if names.count(own[0]) < 2}


def _without_dead_stores(body: Block, scratch: frozenset[Symbol]) -> Block:
    read = {access.storage[0] for access in accesses(body) if not access.writes}

    def kept(stmt: Stmt) -> Block:
        written = {store.buffer for store in stores((stmt,))} if isinstance(stmt, Assign | Reduce) else set()
        return () if (written & scratch) - read else (stmt,)

    new = rewrite(body, kept)
    return body if new == body else _without_dead_stores(tidy(new), scratch)


def _changed(region: Region) -> set[Symbol]:
    """The written buffers, and the pointers and views that lead to them."""
    changed = {store.buffer for store in stores(region.body)}
    for guard in reversed(region.guards):
        if isinstance(guard, Let) and guard.symbol in changed and not is_view(guard):
            is_member = isinstance(guard.value, Apply)
            pointers = {each for each in symbols(guard.value) if isinstance(each.type, Pointer)}
            changed |= symbols(guard.value.operands[0]) if is_member and accessor_of(guard.value) else pointers
    return changed
