"""The guard under which the rows of an array of pointers behave as those of a matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from optimizer.analysis.accesses import Access
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.subscripts import Limits, limits, union
from optimizer.ir.expr import Element, Symbol, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import TABLE_PITCH, Extent, Let, Refusal, Rows, table_position, table_subscripts
from optimizer.ir.simplify import substitute
from optimizer.ir.types import Type
from optimizer.normalize.assumptions import Assumptions


def rows_guard(
    found: Sequence[Access],
    others: Sequence[tuple[Extent, bool]],
    assumptions: Assumptions,
    may_alias: Callable[[Type, Type], bool],
) -> Rows:
    """It reads no row pointer outside the range that the program is sure to read."""
    facts, tables, plain, sure = assumptions.facts, [], list(others), []
    written = (*(a.place.type for a in found if a.writes), *(e.first.type for e, writes in others if writes))
    for table in dict.fromkeys(access.storage[0] for access in found):
        own = [access for access in found if access.storage[0] is table]
        if held := [access for access in own if isinstance(access.place, Element) and access.place.path]:
            raise unbounded(held[0])
        boxes = {access: _box(access, assumptions) for access in own}
        whole = [union(edges, facts) for edges in zip(*boxes.values(), strict=True)]
        read = [box for access, box in boxes.items() if _happens(access, assumptions)]
        if table.levels == 1:
            rows = union([box[0] for box in read], facts) if read else None
            is_read = rows and all(map(assumptions.require, (whole[0][0] - rows[0], rows[1] - whole[0][1])))
        else:
            is_read = all(any(_holds(outer[:2], box[:2], facts) for outer in read) for box in boxes.values())
            sure += [_extent(own[0], [*box[:2], whole[2]]) for box in read]
        if not is_read:
            raise unbounded(own[0])
        tables.append((_extent(own[0], whole), any(access.writes for access in own)))
        if not table.getters and any(may_alias(type_, table.type) for type_ in written):
            if table.levels > 1 or any(writes and may_alias(e.first.type, table.type) for e, writes in others):
                raise unbounded(own[0])
            plain.append((Extent(*(Element(pointers(table, assumptions), at, table.type) for at in whole[0])), False))
    return Rows(tuple(tables), tuple(plain), tuple(dict.fromkeys(sure)))


def _holds(outer: Sequence[Limits], inner: Sequence[Limits], facts: Facts) -> bool:
    return all(facts.proves(b[0] - a[0]) and facts.proves(a[1] - b[1]) for a, b in zip(outer, inner, strict=True))


def _extent(access: Access, box: Sequence[Limits]) -> Extent:
    corners = (reduce(lambda row, at: row * TABLE_PITCH + at, corner) for corner in zip(*box, strict=True))
    return Extent(*(Element(access.storage[0], corner, access.place.type) for corner in corners))


def pointers(table: Symbol, assumptions: Assumptions) -> Symbol:
    value = next(guard.value for guard in assumptions.guards if isinstance(guard, Let) and guard.symbol is table)
    assert isinstance(value, Symbol)
    return value


def _box(access: Access, assumptions: Assumptions) -> list[Limits]:
    assert isinstance(access.place, Element)
    box = [limits(part, access.bounds, assumptions.facts) for part in table_subscripts(access.place)]
    known = [edges for edges in box if edges and all(map(assumptions.can_guard, edges))]
    if len(known) < len(box):
        raise unbounded(access)
    return known


def _happens(access: Access, assumptions: Assumptions) -> bool:
    """For each of its rows, given guards that its loops run and that conditions on the others hold at their start."""
    if access.conditions is None:
        return False
    row = symbols(table_position(access.subscript)[0])
    starts = {loop.index: loop.start for loop in access.bounds if loop.index not in row}
    if any(symbols(condition).isdisjoint(starts) for condition in access.conditions):
        return False
    for depth, loop in enumerate(access.bounds):
        if not assumptions.require(loop.trips - 1, Scope.of(access.bounds[:depth])):
            return False
    return all(assumptions.assume(substitute(condition, starts)) for condition in access.conditions)


def unbounded(access: Access) -> Refusal:
    cause = f"no guard can tell how far `{show(access.place)}` reaches, so it may overlap another array"
    return Refusal("unbounded-access", access.stmt.origin, cause)
