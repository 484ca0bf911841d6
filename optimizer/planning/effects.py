"""Decide where a region may hold clock reads and printing, and where it had better end at them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from optimizer.analysis.repetition import repeats
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Effect, Loop, While
from optimizer.ir.types import Pointer
from optimizer.ir.walk import effects, has_loop, mentions, statements, stores
from optimizer.normalize.sites import Site
from optimizer.planning.patterns import nests


class Apart(Refusal):
    """Nothing moves across some statements, so the region may as well be cut at them."""

    def __init__(self, starts: Collection[int]) -> None:
        super().__init__("effects", None, "nothing moves across its timers and its output")
        self.starts = starts


def check_effects(site: Site, region: Region) -> None:
    """They may stand between nests, and so in a solver's loop, but not within a nest."""
    if not (found := list(_placed(region.body))):
        return
    named = {symbol.name for symbol in mentions(site.closed.body) if symbol.storage == "static"}
    # Exchanged pointers and containers are put in their places only as the fast path returns.
    exchanges = site.closed.members.restores or any(isinstance(store.type, Pointer) for store in stores(region.body))
    for effect, around in found:
        is_nested = any(not (repeats(loop) if isinstance(loop, Loop) else has_loop(loop.body)) for loop in around)
        if is_nested or (effect.kind == "exits" and exchanges):
            raise Refusal("effects", effect.origin, effect.cause)
        if shared := named & effect.state:
            raise Refusal("effects", effect.origin, f"it calls `{effect.name}`, which shares `{min(shared)}` with it")


def check_in_order(scheduled: Region) -> None:
    for effect, around in _placed(scheduled.body):
        if any(isinstance(loop, Loop) and (loop.parallel or loop.vector or loop.sealed) for loop in around):
            raise Refusal("effects", effect.origin, effect.cause)


def _placed(block: Block, around: tuple[Loop | While, ...] = ()) -> Iterator[tuple[Effect, tuple[Loop | While, ...]]]:
    for stmt in block:
        if isinstance(stmt, Effect):
            yield stmt, around
        for inner in stmt.blocks:
            yield from _placed(inner, (*around, stmt) if isinstance(stmt, Loop | While) else around)


def pauses(site: Site, region: Region) -> set[int]:
    """Where the statements start that have effects and no loop."""
    working = {stmt.origin.site for stmt in statements(region.body) if isinstance(stmt, Loop | While)}
    return {effect.origin.site for effect in effects(region.body)} - working | {each.start for each in site.asides}


def check_crossed(starts: Collection[int], scheduled: Region) -> None:
    """A smaller region has fewer guards to fail, and leaves each timer the work that it had."""
    sites = [[stmt.origin.site for stmt in statements((nest,))] for nest in nests(scheduled.body)] if starts else []
    if idle := [start for start in starts if not any(min(own) < start < max(own) for own in sites)]:
        raise Apart(idle)


def clock_lines(site: Site, region: Region) -> tuple[int, ...]:
    """Of the region's statements that read a clock, themselves or in a call."""
    lines = {source.start: source.origin.line for source in site.sources}
    own = site.function.span
    reads = (effect.origin for effect in effects(region.body) if effect.kind == "clock")
    first, last = site.sources[0].origin.line, max(stmt.origin.line for stmt in statements(site.sources))
    found = {at.line if at.file == own.file and first <= at.line <= last else lines[at.site] for at in reads}
    return tuple(sorted(found | {source.origin.line for source, conduct in site.asides.items() if conduct.reads_clock}))
