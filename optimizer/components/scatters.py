"""Sets the edge loops of a nest apart from its work on the vertices."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Access, Storage, accesses, footprint, is_indirect
from optimizer.analysis.legality import carried, check_movable, open_sums
from optimizer.analysis.scalars import private
from optimizer.components.base import copy, holder, inapplicable, swap, with_block
from optimizer.components.edges import EdgeLoop, only_writing
from optimizer.components.entries import without_scalars
from optimizer.components.reorder import adjoin, shared
from optimizer.ir.expr import TRUE, Const, Poly, Symbol, loads
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import Pointer
from optimizer.ir.walk import assigned, has_loop, mentions, put, reads, statements


@dataclass(frozen=True)
class Neighbours:
    """The block of a scatter, less the scatter. The loops `before` and `after` can share its blocks of rows."""

    head: Block
    before: tuple[Loop, ...]
    after: tuple[Loop, ...]
    tail: Block
    totals: frozenset[Symbol]


def lone_scatter(region: Region, nest: Loop) -> tuple[Region, Loop, Loop]:
    """The nest's other work goes into a loop before it. Also gives the scatter, and a copy of it without scalars."""
    bare = replace(nest, body=without_scalars(nest.body, private(region.body, nest)))
    writes = [access for access in accesses(bare.body) if access.writes]
    ends: dict[Storage, set[object]] = {}
    for access in writes:
        ends.setdefault(access.storage, set()).add(frozenset(loads(access.subscript)))
    first = next(own for own in ends.values() if any(own))
    kept = {id(access.stmt) for access in writes if ends[access.storage] == first}
    if not (others := only_writing(bare.body, {id(access.stmt) for access in writes} - kept)):
        return region, nest, bare
    scatter = replace(bare, body=only_writing(bare.body, kept))
    (touched, written), (other_touched, other_written) = footprint(scatter.body), footprint(others)
    is_plain = all(isinstance(stmt, Assign | Reduce | If | Loop) for stmt in statements(bare.body))
    if (
        not is_plain
        or written & other_touched
        or not all(_is_ready(bare, each, kept) for each in touched & other_written)
    ):
        raise inapplicable(nest, "changes what its edges read, or reads what they change")
    own = copy((replace(bare, body=others),), ".own")
    return swap(region, nest, (*own, scatter), f"distribute {nest.name}"), scatter, scatter


def _is_ready(nest: Loop, storage: Storage, edges: set[int]) -> bool:
    """Whether each iteration has one element of it, and is done with writing that before any of `edges` runs."""
    order = {id(stmt): at for at, stmt in enumerate(statements(nest.body))}
    found = [access for access in accesses(nest.body) if access.storage == storage]
    first = min(order[id(stmt)] for stmt in nest.body if not edges.isdisjoint(map(id, statements((stmt,)))))
    own = {(access.subscript - nest.index).constant for access in found}
    return len(own) == 1 and None not in own and all(order[id(a.stmt)] < first for a in found if a.writes)


def starts_from_zero(region: Region, scatter: Loop, edges: EdgeLoop, rows: tuple[Poly, Poly]) -> bool:
    """Whether all that it adds to has just been set to +0. No term can then make a sum -0."""
    block, at = holder(region.body, scatter)

    def is_cleared(target: Access) -> bool:
        last = [access for access in accesses(block[:at]) if access.writes and access.storage == target.storage][-1:]
        return any(
            isinstance(access.stmt, Assign)
            and access.stmt.value == Const(0, target.place.type)
            and access.sure
            and [(loop.start, loop.stop) for loop in access.loops] == [rows]
            and access.subscript.put({access.loops[0].index: edges.row}) == target.subscript
            for access in last
        )

    return all(access.is_sum and is_cleared(access) for access in accesses(edges.body) if access.writes)


def gather_pieces(region: Region, rows: Loop) -> tuple[Block, Block, Block]:
    """What a row does before its first edge loop, from there to its last, and after that."""
    body = _opened(rows.body, footprint(rows.body)[1])
    walks = [at for at, stmt in enumerate(body) if has_loop((stmt,)) and is_indirect(stmt)]
    # A second look at a row, which its result asks for, reads the program's own arrays.
    while (
        len(walks) > 1
        and isinstance(last := body[walks[-1]], If)
        and reads(last) & assigned(body[walks[0] : walks[-1]])
    ):
        walks.pop()
    if not walks:
        raise inapplicable(rows, "has no loop over the edges of a row")
    before, middle, after = body[: walks[0]], body[walks[0] : walks[-1] + 1], body[walks[-1] + 1 :]
    return before, without_scalars(middle, private(region.body, rows) - mentions((*before, *after))), after


def _opened(block: Block, written: set[Storage]) -> Block:
    """A branch around an edge loop and other statements becomes a branch around each."""
    result: list[Stmt] = []
    for stmt in block:
        is_settled = isinstance(stmt, If) and footprint((replace(stmt, then=(), orelse=()),))[0].isdisjoint(written)
        if isinstance(stmt, If) and is_settled and has_loop((stmt,)):
            sides = ((stmt.condition, stmt.then), (negate(stmt.condition), stmt.orelse))
            result += [If(test, (each,), (), stmt.origin) for test, side in sides for each in _opened(side, written)]
        else:
            result.append(stmt)
    return tuple(result)


def neighbours(region: Region, scatter: Loop, stand_in: Loop, ahead: set[Storage]) -> Neighbours:
    """`stand_in` does the scatter's work row by row. What is read `ahead` of it must not be written `before` it."""
    block, at = holder(region.body, scatter)
    found = Neighbours(block[:at], (), (), block[at + 1 :], frozenset())
    for is_later in (True, False):
        for loop in loops_in(found.tail) if is_later else reversed(loops_in(found.head)):
            if loop.trips == stand_in.trips and not is_indirect(loop) and shared(loop, _whole(found, scatter)):
                with suppress(Refusal):
                    if is_later or ahead.isdisjoint(footprint((loop,))[1]):
                        found = _checked(region, _grown(found, scatter, loop, is_later=is_later), scatter, stand_in)
    return found


def loops_in(block: Block) -> list[Loop]:
    return [stmt for stmt in block if isinstance(stmt, Loop) and not stmt.sealed]


def _whole(near: Neighbours, scatter: Loop) -> Stmt:
    return If(TRUE, (*near.before, scatter, *near.after), (), scatter.origin)


def _grown(near: Neighbours, scatter: Loop, loop: Loop, *, is_later: bool) -> Neighbours:
    check_movable(loop)
    if not any(stmt is loop for stmt in (near.tail if is_later else near.head)):
        raise inapplicable(loop, "has moved to the other side")
    block, here = (*near.head, _whole(near, scatter), *near.tail), len(near.head)
    there = next(at for at, stmt in enumerate(block) if stmt is loop)
    head, tail = adjoin(block, *sorted((here, there)))
    before, after = (near.before, (*near.after, loop)) if is_later else ((loop, *near.before), near.after)
    return Neighbours(head, before, after, tail, near.totals)


def _checked(region: Region, near: Neighbours, scatter: Loop, stand_in: Loop) -> Neighbours:
    """Loops may be joined if the rows of the joined loop are independent, and no scalar passes between them."""
    parts = (*near.before, stand_in, *near.after)
    if any(one is not other and assigned((one,)) & mentions((other,)) for one in parts for other in parts):
        raise inapplicable(scatter, "stands between loops that share a scalar")
    row = Poly.of(stand_in.index) - stand_in.start
    joined = replace(stand_in, body=tuple(s for each in parts for s in put(each.body, {each.index: each.start + row})))
    block, _ = holder(region.body, scatter)
    region = with_block(region, block, (*near.head, joined, *near.tail), "")
    summed = {first.storage[0] for first, _ in carried(region, joined)}
    if not summed <= open_sums(joined) or any(isinstance(each.type, Pointer) for each in summed):
        raise inapplicable(scatter, "would share more than sums between its rows")
    return replace(near, totals=frozenset(summed))
