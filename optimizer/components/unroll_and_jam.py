"""Runs `factor` iterations of a loop at once, with their inner loops joined: `i.outer`, and the remainder `i.rest`.

With `spread` the iterations are taken from `factor` equal parts of the range, which keeps as many long streams open.
In a recipe the factor is halved until the inner loops' scalars fit the registers, and the streams the prefetchers.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.legality import carried, check_movable, dependences, refusal
from optimizer.analysis.scalars import needs, private
from optimizer.components.base import Chosen, Component, copy, find, inapplicable, is_invariant, swap
from optimizer.ir.expr import ZERO, Element, Poly, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import quotient
from optimizer.ir.stmt import Loop, Stmt
from optimizer.ir.walk import escapes, has_loop, loops, put, statements

_REGISTERS = 16
_STREAMS = 24
"""That a processor's prefetchers follow at once."""
_MAX_STATEMENTS = 400


def unroll_and_jam(region: Region, loop: Loop, *, factor: int = 4, spread: bool = False) -> Region:
    check_movable(loop)
    if factor * len(list(statements(loop.body))) > _MAX_STATEMENTS:
        raise inapplicable(loop, f"would grow past {_MAX_STATEMENTS} statements")
    _check(region, loop, spread=spread)
    marked = replace(loop, body=tuple(replace(s, jammed=True) if isinstance(s, Loop) else s for s in loop.body))
    group, groups = loop.index.fresh(), quotient(loop.trips, factor)
    own = private(region.body, loop) - {loop.index}
    copies = []
    for number in range(factor):
        index = loop.start + (groups * number + group if spread else Poly.of(group) * factor + number)
        copies.append(put(copy(marked.body, f".{number}", own), {loop.index: index}))
    body: list[Stmt] = []
    for stmt, *versions in zip(marked.body, *copies, strict=True):
        if isinstance(stmt, Loop) and _is_joined(stmt, loop):
            parts = [put(v.body, {v.index: stmt.index}) for v in versions if isinstance(v, Loop)]
            sums = frozenset(s for v in versions if isinstance(v, Loop) for s in v.private_sums)
            body.append(replace(stmt, body=tuple(each for part in parts for each in part), private_sums=sums))
        else:
            body += versions
    outer = replace(loop, index=group, start=ZERO, stop=groups, body=tuple(body), name=f"{loop.name}.outer")
    rest = copy((replace(marked, start=loop.start + groups * factor, parallel=False),), ".rest")
    is_exact = (loop.trips - groups * factor).constant == 0
    return swap(region, loop, (outer, *(() if is_exact else rest)), f"unroll-and-jam {loop.name} by {factor}")


def everywhere(region: Region, chosen: Chosen, *, factor: int = 4, spread: bool = False) -> Region:
    for name in [loop.name for loop in loops(region.body) if chosen(loop) and not loop.sealed]:
        with suppress(Refusal):
            loop = find(region, name)
            inner = [stmt for stmt in loop.body if isinstance(stmt, Loop) and _is_joined(stmt, loop)]
            if any(has_loop(each.body) for each in inner) or not any(_reuses(each, loop) for each in inner):
                continue
            scalars = sum(_scalars(region, each, loop) for each in inner)
            fitting = factor
            streams = (
                len({a.storage for a in accesses(loop.body) if loop.index in symbols(a.subscript)}) if spread else 0
            )
            most = min(_REGISTERS // max(scalars, 1), _STREAMS // max(streams, 1), loop.trips.constant or factor)
            while fitting > max(most, 2):
                fitting //= 2
            is_free = all(access.is_open for pair in carried(region, loop) for access in pair)
            region = unroll_and_jam(region, loop, factor=fitting, spread=spread and is_free)
    return region


def _is_joined(inner: Loop, loop: Loop) -> bool:
    is_plain = not (inner.sealed or inner.private_arrays or escapes(inner.body))
    return is_plain and is_invariant(inner.start, loop) and is_invariant(inner.stop, loop)


def _reuses(inner: Loop, loop: Loop) -> bool:
    """Whether it walks an array that is the same in every iteration of `loop`."""
    walked = (symbols(access.subscript) for access in accesses(inner.body) if isinstance(access.place, Element))
    return any(inner.index in found and loop.index not in found for found in walked)


def _scalars(region: Region, inner: Loop, loop: Loop) -> int:
    places = {access.place for access in accesses(inner.body) if isinstance(access.place, Element)}
    steady = [place for place in places if loop.index in symbols(place) and inner.index not in symbols(place)]
    return len(steady) + len(needs(inner.body) & private(region.body, loop) - {loop.index, inner.index})


def _check(region: Region, loop: Loop, *, spread: bool) -> None:
    """Statement by statement, the copies run in the order of their iterations."""
    position = {id(inner): at for at, stmt in enumerate(loop.body) for inner in statements((stmt,))}
    tests = dependences(region, loop, accesses((loop,)))

    def is_kept(first: Access, second: Access) -> bool:
        at, other = position[id(first.stmt)], position[id(second.stmt)]
        if at != other or not isinstance(stmt := loop.body[at], Loop) or not _is_joined(stmt, loop):
            return at <= other
        return not tests.may_meet(first, second, "<>")

    for pair in carried(region, loop, each_statement=True):
        if not all(access.is_open for access in pair) and (spread or not is_kept(*pair)):
            raise refusal(pair, f"so iterations of `{loop.name}` cannot be interleaved")


COMPONENT = Component("unroll-and-jam", unroll_and_jam, everywhere)
