"""Unroll-and-jam for a loop whose first inner loop grows with its index, as in a forward substitution.

The iterations of a group run the steps that they have in common together. Then each finishes in turn.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import check_order, conflicts
from optimizer.components.base import copy, is_invariant
from optimizer.ir.expr import ONE, Poly
from optimizer.ir.region import Region
from optimizer.ir.simplify import extreme
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.walk import escapes, has_loop, put


def growing(loop: Loop) -> int | None:
    """The position of that inner loop."""
    at, inner = next(((at, stmt) for at, stmt in enumerate(loop.body) if has_loop((stmt,))), (0, None))
    if not isinstance(inner, Loop) or has_loop(inner.body) or escapes(inner.body) or inner.sealed:
        return None
    is_plain = not (inner.vector or inner.parallel) and is_invariant(inner.start, loop)
    return (
        at if is_plain and inner.stop.slope(loop.index) == ONE and is_invariant(inner.stop - loop.index, loop) else None
    )


def jammed(region: Region, loop: Loop, groups: Loop, copies: list[Block], at: int) -> Block:
    """`copies` are the bodies of the iterations of one of the `groups`."""
    inner = [each for body in copies if isinstance(each := body[at], Loop)]
    heads: list[Block] = [
        (*body[:at], replace(own, stop=inner[0].stop)) for body, own in zip(copies, inner, strict=True)
    ]
    rests = (replace(own, start=extreme("max", own.start, inner[0].stop), longest=1) for own in inner)
    tails: list[Block] = [(*copy((rest,), ".rest"), *body[at + 1 :]) for body, rest in zip(copies, rests, strict=True)]
    tails[0] = tails[0][1:]
    for earlier, later in combinations(range(len(copies)), 2):
        parts = (replace(groups, body=part) for part in (heads[earlier] + tails[earlier], heads[later]))
        first, second = ([access for access in accesses((part,)) if access.loops] for part in parts)
        why = f"so iterations of `{loop.name}` cannot be interleaved"
        check_order(region, loop, conflicts(first, second), "=", why, also=(*first, *second))
    steps = (stmt for own in inner for stmt in put(own.body, {own.index: Poly.of(inner[0].index)}))
    before: list[Stmt] = [stmt for head in heads for stmt in head[:-1]]
    return (*before, replace(inner[0], body=tuple(steps)), *(stmt for tail in tails for stmt in tail))
