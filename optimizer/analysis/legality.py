"""The verifier. Each check passes, or raises a `Refusal` that names the dependence in the way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from optimizer.analysis.accesses import Access, Storage, accesses
from optimizer.analysis.dependence import Dependences, Order
from optimizer.analysis.facts import Facts
from optimizer.analysis.scalars import private
from optimizer.analysis.selections import selected
from optimizer.analysis.subscripts import Limits, reach
from optimizer.ir.expr import Element, Poly, Symbol
from optimizer.ir.printing import show
from optimizer.ir.region import Guard, Refusal, Region
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.walk import effects, escapes, holds

Pair = tuple[Access, Access]


@lru_cache(maxsize=8)
def facts_of(guards: tuple[Guard, ...]) -> Facts:
    return Facts(guards)


def around(body: Block, inner: Stmt) -> list[Loop]:
    """The loops that hold `inner`, outermost first."""
    for stmt in body:
        if holds(stmt, inner):
            deeper = [loop for block in stmt.blocks for loop in around(block, inner)]
            return [stmt, *deeper] if isinstance(stmt, Loop) else deeper
    return []


def dependences(region: Region, place: Stmt, found: Iterable[Access]) -> Dependences:
    written = {access.storage[0] for access in found if access.writes}
    return Dependences(facts_of(region.guards), around(region.body, place), written)


def conflicts(
    earlier: Sequence[Access], later: Sequence[Access], ignored: Iterable[Symbol] = (), *, each_statement: bool = False
) -> Iterator[Pair]:
    """Pairs in one storage of which one writes. One access stands for all like it, or for those in its statement."""
    skipped = {(symbol, None) for symbol in ignored}
    written = {access.storage for access in (*earlier, *later) if access.writes} - skipped
    groups: tuple[dict[Storage, dict[object, Access]], ...] = (defaultdict(dict), defaultdict(dict))
    for group, side in zip(groups, (earlier, later), strict=True):
        for access in side:
            if access.storage in written:
                where = (access.stmt,) if each_statement else ()
                key = (access.place, access.writes, access.is_open, *map(id, (*where, *access.bounds)))
                group[access.storage].setdefault(key, access)
    for storage, firsts in groups[0].items():
        for first in firsts.values():
            yield from ((first, second) for second in groups[1][storage].values() if first.writes or second.writes)


def refusal(pair: Pair, why: str) -> Refusal:
    first, second = (
        f"the {'write' if a.writes else 'read'} of `{show(a.place)}` on line {a.stmt.origin.line}" for a in pair
    )
    if all(access.is_sum for access in pair) and not all(access.is_open for access in pair):
        cause = f"the sum into `{show(pair[0].place)}` must keep its order; `--fp reassociate` would free it"
        return Refusal("ordered-sum", pair[0].stmt.origin, cause)
    return Refusal("dependence", pair[1].stmt.origin, f"{second} must stay after {first}, {why}")


def check_movable(loop: Loop) -> None:
    """Whether its iterations may be regrouped at all."""
    if loop.sealed or loop.private_arrays:
        raise Refusal("schedule", loop.origin, f"the loop `{loop.name}` is tiled, or has arrays of its own")
    _check_no_exit(loop)


def _check_no_exit(loop: Loop) -> None:
    if jump := escapes(loop.body):
        raise Refusal("early-exit", jump.origin, f"the loop `{loop.name}` may end early, on line {jump.origin.line}")
    for effect in effects((loop,)):
        raise Refusal("effects", effect.origin, effect.cause)


def check_order(
    region: Region, place: Stmt, pairs: Iterable[Pair], order: Order, why: str, also: Iterable[Access] = ()
) -> None:
    """No pair may meet in iterations of this order. What `place` does not hold of the code concerned is in `also`."""
    pairs = list(pairs)
    if pairs:
        tests = dependences(region, place, (*accesses((place,)), *also))
        for first, second in pairs:
            if tests.may_meet(first, second, order):
                raise refusal((first, second), why)


def carried(region: Region, loop: Loop, *, each_statement: bool = False) -> Iterator[Pair]:
    """The pairs that may meet in two iterations of `loop`, the earlier first."""
    found = [a for a in accesses((loop,)) if a.loops and a.storage[0] not in loop.private_arrays]
    tests = dependences(region, loop, found)
    pairs = conflicts(found, found, private(region.body, loop), each_statement=each_statement)
    return (pair for pair in pairs if tests.may_meet(*pair, "<"))


def open_sums(loop: Loop) -> set[Symbol]:
    """The scalars and buffers that the loop only adds to, in any order."""
    found = accesses((loop,))
    others = {a.storage[0] for a in found if not a.is_open or (isinstance(a.place, Element) and a.place.path)}
    return {access.storage[0] for access in found} - others


def summed_part(region: Region, loop: Loop, buffer: Symbol) -> Limits | None:
    """The least and the greatest subscript that the loop adds to."""
    scanned = (extent for extent in region.scanned if extent.first.buffer is buffer)
    found = ((Poly.of(extent.first.index), Poly.of(extent.last.index)) for extent in scanned)
    return reach(loop, buffer, facts_of(region.guards)) or next(found, None)


def check_independent(region: Region, loop: Loop, copied: Collection[Symbol] = ()) -> None:
    """Its iterations may run in any order, or at once, given copies of its `private_sums` and of `copied`."""
    if loop.sealed:
        raise Refusal("schedule", loop.origin, f"the loop `{loop.name}` is tiled, and its marks are settled")
    _check_no_exit(loop)
    summed = open_sums(loop) | selected(loop)
    for pair in carried(region, loop):
        symbol = pair[0].storage[0]
        if symbol in summed and symbol not in loop.private_sums and symbol not in copied:
            cause = f"the iterations of `{loop.name}` all change `{symbol.name}`; privatize it first"
            raise Refusal("dependence", pair[0].stmt.origin, cause)
        if symbol not in summed:
            raise refusal(pair, f"in an earlier iteration of `{loop.name}`")


def is_parallel(region: Region, loop: Loop) -> bool:
    """Whether it would be independent, with its open sums privatized."""
    summed = open_sums(loop)
    return not escapes(loop.body) and all(first.storage[0] in summed for first, _ in carried(region, loop))
