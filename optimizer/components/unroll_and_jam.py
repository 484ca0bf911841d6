"""Runs `factor` iterations of a loop at once, with their inner loops joined: `i.outer`, and the remainder `i.rest`.

With `spread` the iterations are taken from `factor` equal parts of the range, which keeps as many long streams open.
With `lag` each iteration's inner loop trails the one before by so many steps, which lets an in-place sweep interleave.
In a recipe the factor is halved until the inner loops' scalars fit the registers, and the streams the prefetchers.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.legality import around, carried, check_movable, dependences, refusal
from optimizer.analysis.pairs import paired
from optimizer.analysis.scalars import needs, private
from optimizer.analysis.selections import selected
from optimizer.analysis.work import SHORT, is_short
from optimizer.components.base import Chosen, Component, copy, find, inapplicable, is_invariant, swap
from optimizer.components.triangles import growing, jammed
from optimizer.ir.expr import ZERO, Element, Poly, Symbol, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import extreme, quotient, substitute
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.types import Real
from optimizer.ir.walk import escapes, has_loop, loops, put, statements

_REGISTERS = 16
_STREAMS = 24
"""That a processor's prefetchers follow at once."""
_MAX_STATEMENTS = 400
_MOST_LAG = 4


def unroll_and_jam(region: Region, loop: Loop, *, factor: int = 4, spread: bool = False, lag: int = 0) -> Region:
    check_movable(loop)
    only = loop.body[0]
    is_plain = len(loop.body) == 1 and isinstance(only, Loop) and _is_joined(only, loop) and not has_loop(only.body)
    if lag and (spread or not is_plain or any(each.vector or each.parallel for each in loops((loop,)))):
        raise inapplicable(loop, "can lag only without `spread`, and only if its body is one plain loop")
    if factor * len(list(statements(loop.body))) > _MAX_STATEMENTS:
        raise inapplicable(loop, f"would grow past {_MAX_STATEMENTS} statements")
    triangle = None if spread or lag else growing(loop)
    if triangle is None:
        _check(region, loop, lag, spread=spread)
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
            body.append(_joined(stmt, [each for each in versions if isinstance(each, Loop)], lag))
        else:
            body += versions
    if lag:
        first, last = _ramps(loop, loop.start + Poly.of(group) * factor, factor, lag, own)
        body = [*first, *body, *last]
    outer = replace(loop, index=group, start=ZERO, stop=groups, body=tuple(body), name=f"{loop.name}.outer")
    if triangle is not None:
        outer = replace(outer, body=jammed(region, loop, outer, copies, triangle))
    rest = copy((replace(marked, start=loop.start + groups * factor, parallel=False),), ".rest")
    is_exact = (loop.trips - groups * factor).constant == 0
    return swap(region, loop, (outer, *(() if is_exact else rest)), f"unroll-and-jam {loop.name} by {factor}")


def _joined(inner: Loop, versions: list[Loop], lag: int) -> Loop:
    sums = frozenset(symbol for each in versions for symbol in each.private_sums)
    parts = (put(each.body, {each.index: Poly.of(inner.index) - n * lag}) for n, each in enumerate(versions))
    ahead = inner.start + (len(versions) - 1) * lag
    return replace(inner, start=ahead, body=tuple(stmt for part in parts for stmt in part), private_sums=sums)


def _ramps(loop: Loop, top: Poly, factor: int, lag: int, own: set[Symbol]) -> tuple[Block, Block]:
    """The steps that only some of a group's iterations take at its start and its end, in their old order."""
    (inner,) = loops(loop.body)
    ahead, behind = inner.start + (factor - 1) * lag, (Poly.of(loop.index) - top) * lag
    first = replace(inner, stop=extreme("min", ahead - behind, inner.stop), longest=1)
    last = replace(inner, start=extreme("max", inner.start, extreme("max", ahead, inner.stop) - behind), longest=1)
    group = replace(loop, start=top, stop=top + factor, longest=1)
    return copy((replace(group, body=(first,)),), ".first", own), copy((replace(group, body=(last,)),), ".last", own)


def everywhere(region: Region, chosen: Chosen, *, factor: int = 4, spread: bool = False, lag: int = 0) -> Region:
    """Where the inner loops share an array or rows of a tile, or each waits for its own previous step."""
    for name in [loop.name for loop in loops(region.body) if chosen(loop) and not loop.sealed]:
        with suppress(Refusal):
            loop = find(region, name)
            inner = [stmt for stmt in loop.body if isinstance(stmt, Loop) and _is_joined(stmt, loop)]
            if (at := growing(loop)) is not None and isinstance(own := loop.body[at], Loop):
                if _is_dense(own) and _waits(region, own):
                    region = unroll_and_jam(region, loop, factor=factor)
                continue
            longest = loop.longest or loop.trips.constant or factor
            if any(has_loop(each.body) or is_short(each) for each in inner) or longest < 2:
                continue
            if any(each.vector for each in (*around(region.body, loop), loop)):
                continue
            waits = any(_waits(region, each) for each in inner)
            shares = waits or (any(_reuses(each, loop) for each in inner) and any(map(_sums, inner)))
            if not shares and not (loop.longest and len(inner) == len(loop.body) == 1 and _overlaps(inner[0], loop)):
                continue
            scalars = sum(_scalars(region, each, loop) for each in inner)
            streams = len({a.storage for a in accesses(loop.body) if loop.index in symbols(a.subscript)})
            most = min(_REGISTERS // max(scalars, 1), _STREAMS // max(streams, 1), factor)
            whole = longest if longest <= SHORT else factor
            fitting = max((n for n in range(2, most + 1) if whole % n == 0), default=2)
            is_free = all(access.is_open for pair in carried(region, loop) for access in pair)
            is_dense = not loop.longest and all(map(_is_dense, inner))
            trail = lag or (_free_lag(region, loop) if waits and not is_free and len(loop.body) == 1 else 0)
            region = unroll_and_jam(region, loop, factor=fitting, spread=spread and is_free and is_dense, lag=trail)
    return region


def _free_lag(region: Region, loop: Loop) -> int:
    """One more than is legal, so that no copy waits for another within a step."""
    for lag in range(_MOST_LAG):
        with suppress(Refusal):
            _check(region, loop, lag, spread=False)
            return lag + 1
    return 0


def _overlaps(inner: Loop, loop: Loop) -> bool:
    """Whether many of its few loads are also those of the next row."""
    found = [a for a in accesses(inner.body) if isinstance(a.place, Element) and not a.writes]
    loads = {(access.storage, access.subscript) for access in found}
    following = {loop.index: Poly.of(loop.index) + 1}
    shared = sum((storage, Poly.of(substitute(subscript, following))) in loads for storage, subscript in loads)
    return len(loads) <= min(_REGISTERS, shared * 3)


def _sums(inner: Loop) -> bool:
    return any(access.is_sum for access in accesses(inner.body))


def _waits(region: Region, inner: Loop) -> bool:
    """On a real number that the previous step computed."""
    pairs = (pair for pair in carried(region, inner) if pair[0].place not in selected(inner))
    return any(a.writes and isinstance(a.place.type, Real) and not (a.is_open and b.is_open) for a, b in pairs)


def _is_dense(inner: Loop) -> bool:
    """Otherwise neighbouring iterations of the loop around it share cache lines."""
    pairs = paired(inner)
    slopes = (access.subscript.slope(inner.index) for access in accesses(inner.body) if access.storage[0] not in pairs)
    return all(slope is None or (slope.constant is not None and abs(slope.constant) <= 1) for slope in slopes)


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


def _check(region: Region, loop: Loop, lag: int, *, spread: bool) -> None:
    """Statement by statement, the copies run in the order of their iterations. The next one trails least."""
    position = {id(inner): at for at, stmt in enumerate(loop.body) for inner in statements((stmt,))}
    tests = dependences(region, loop, accesses((loop,)))

    def is_kept(first: Access, second: Access) -> bool:
        at, other = position[id(first.stmt)], position[id(second.stmt)]
        if at != other or not isinstance(stmt := loop.body[at], Loop) or not _is_joined(stmt, loop):
            return at <= other
        return not tests.may_meet(first, _trailing(second, lag), "<>")

    for pair in carried(region, loop, each_statement=True):
        if not all(access.is_open for access in pair) and (spread or not is_kept(*pair)):
            raise refusal(pair, f"so iterations of `{loop.name}` cannot be interleaved")


def _trailing(access: Access, lag: int) -> Access:
    if not lag or not isinstance(place := access.place, Element):
        return access
    outer, inner = access.loops
    moved = (outer, replace(inner, start=inner.start + lag, stop=inner.stop + lag))
    place = place.map(lambda operand: substitute(operand, {inner.index: Poly.of(inner.index) - lag}))
    return replace(access, place=place, loops=moved, bounds=moved)


COMPONENT = Component("unroll-and-jam", unroll_and_jam, everywhere)
