"""Joins a loop with the next loop that has as many iterations, or with the loop `other`.

Statements between the two move out of the way. A branch around either moves into it.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.lanes import Fit, fit
from optimizer.analysis.legality import check_movable, check_order, conflicts, facts_of, is_parallel
from optimizer.analysis.work import is_heavy
from optimizer.components.base import Chosen, Component, find, holder, inapplicable, with_block
from optimizer.components.branches import lift, sink
from optimizer.components.entries import is_repeated_scatter
from optimizer.components.reorder import adjoin, shared
from optimizer.ir.expr import Poly
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, put, statements


def fuse(region: Region, loop: Loop, *, other: str = "") -> Region:
    facts = facts_of(region.guards)
    region = replace(region, body=sink(region.body, facts))
    block, at = holder(region.body, loop := find(region, loop.name))
    later = [stmt for stmt in block[at + 1 :] if isinstance(stmt, Loop) and stmt.trips == loop.trips]
    if not (partner := next((each for each in later if not other or each is find(region, other)), None)):
        wanted = f"loop `{other}`" if other else "loop"
        raise inapplicable(loop, f"is followed in its block by no {wanted} with as many iterations")
    region = _join(region, loop, partner)
    return replace(region, body=lift(region.body, facts))


def everywhere(region: Region, chosen: Chosen, *, other: str = "") -> Region:
    """Nests first, then neighbours, and only loops that use a common array."""
    facts = facts_of(region.guards)
    current = replace(region, body=sink(region.body, facts))
    failed: set[tuple[str, str]] = set()
    while pairs := [pair for pair in _pairs(current, chosen) if other in ("", pair[1].name)]:
        for first, second in pairs:
            if (first.name, second.name) not in failed:
                failed.add((first.name, second.name))
                with suppress(Refusal):
                    current = _join_if_it_pays(current, first, second)
                    failed = {pair for pair in failed if first.name not in pair}
                    break
        else:
            break
    return region if current.steps == region.steps else replace(current, body=lift(current.body, facts))


def _pairs(region: Region, chosen: Chosen) -> list[tuple[Loop, Loop]]:
    found = []
    for block in (region.body, *(block for stmt in statements(region.body) for block in stmt.blocks)):
        own = [stmt for stmt in block if isinstance(stmt, Loop) and chosen(stmt) and not stmt.sealed]
        trips = [loop.trips for loop in own]
        flat = [not has_loop(loop.body) for loop in own]
        alike = ((a, b) for b in range(len(own)) for a in range(b) if trips[a] == trips[b])
        found += [((flat[a] + flat[b], b - a), own[a], own[b]) for a, b in alike]
    return [(first, second) for _, first, second in sorted(found, key=lambda each: each[0]) if shared(first, second)]


def _join_if_it_pays(region: Region, first: Loop, second: Loop) -> Region:
    """A loop with much to do per iteration must not lose its threads or lanes."""
    for scatter, other in ((first, second), (second, first)):
        if not has_loop(other.body) and is_repeated_scatter(region, scatter):
            raise inapplicable(scatter, "does better as a gather")
    if not (has_loop(first.body) or has_loop(second.body)) and _narrows_pairs(fit(first), fit(second)):
        raise inapplicable(first, "would have half as many complex numbers in a vector")
    fused = _join(region, first, second)
    busy = [loop for loop in (first, second) if has_loop(loop.body) or is_heavy(loop.body)]
    if busy and not is_parallel(fused, find(fused, first.name)) and any(is_parallel(region, loop) for loop in busy):
        raise inapplicable(first, "would lose its parallelism")
    return fused


def _narrows_pairs(first: Fit, second: Fit) -> bool:
    """Complex arithmetic is seldom bound by memory alone."""
    return first.has_pairs and second.has_pairs and first.type != second.type


def _join(region: Region, first: Loop, second: Loop) -> Region:
    check_movable(first)
    check_movable(second)
    block, at = holder(region.body, first)
    before, after = adjoin(block, at, next(n for n, stmt in enumerate(block) if stmt is second))
    shift = second.start - first.start
    moved = replace(first, body=put(second.body, {second.index: Poly.of(first.index) + shift}))
    earlier, later = ([access for access in accesses((loop,)) if access.loops] for loop in (first, moved))
    why = f"so `{first.name}` and `{second.name}` cannot be fused"
    check_order(region, first, conflicts(earlier, later), ">", why, also=later)
    fused = replace(first, body=first.body + moved.body, private_sums=first.private_sums | second.private_sums)
    return with_block(region, block, (*before, fused, *after), f"fuse {first.name} with {second.name}")


COMPONENT = Component("fuse", fuse, everywhere)
