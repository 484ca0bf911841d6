"""Moves a loop up, to just after the nearest earlier loop that uses the same arrays, or after the loop `after`."""

from __future__ import annotations

from contextlib import suppress

from optimizer.analysis.accesses import Storage, footprint
from optimizer.components.base import Component, find, holder, inapplicable, wherever, with_block
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.walk import effects, escapes


def reorder(region: Region, loop: Loop, *, after: str = "") -> Region:
    block, at = holder(region.body, loop)
    earlier = [n for n, stmt in enumerate(block[:at]) if isinstance(stmt, Loop)]
    first = [n for n in earlier if (block[n] is find(region, after) if after else shared(block[n], loop))]
    if not first or first[-1] == at - 1:
        raise inapplicable(loop, "has no earlier loop in its block to move up to")
    before, behind = adjoin(block, first[-1], at)
    return with_block(region, block, (*before, block[first[-1]], loop, *behind), f"reorder {loop.name}")


def adjoin(block: Block, first: int, second: int) -> tuple[Block, Block]:
    """The other statements of the block: those that go before these two, and those that go after."""
    if any(effect.stops for effect in effects(block[first + 1 : second])):
        with suppress(Refusal):
            return _adjoin(block, first, second, stops_last=True)
    return _adjoin(block, first, second, stops_last=False)


def _adjoin(block: Block, first: int, second: int, *, stops_last: bool) -> tuple[Block, Block]:
    """With `stops_last`, a timer that runs during the first loop is stopped only after the second."""
    up: list[Stmt] = []
    stay = [block[first]]
    for stmt in block[first + 1 : second]:
        is_late = stops_last and not effects(up) and any(effect.stops for effect in effects((stmt,)))
        if is_late or any(_obstacle(other, stmt) for other in stay):
            if cause := _obstacle(stmt, block[second]):
                raise Refusal(
                    "dependence", stmt.origin, f"line {stmt.origin.line} must stay between the loops: {cause}"
                )
            stay.append(stmt)
        else:
            up.append(stmt)
    return (*block[:first], *up), (*stay[1:], *block[second + 1 :])


def shared(first: Stmt, second: Stmt) -> set[Storage]:
    return {storage for storage in footprint((first,))[0] & footprint((second,))[0] if storage[1] is not None}


def _obstacle(first: Stmt, second: Stmt) -> str:
    if escapes((first, second)):
        return "control may leave there"
    (touched, written), (other_touched, other_written) = footprint((first,)), footprint((second,))
    names = sorted(storage[0].name for storage in (written & other_touched) | (touched & other_written))
    return f"they depend on it through `{names[0]}`" if names else ""


COMPONENT = Component("reorder", reorder, wherever(reorder, lambda _region, _loop: True))
