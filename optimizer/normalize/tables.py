"""The guard under which the rows of an array of pointers behave as those of a matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from optimizer.analysis.accesses import Access
from optimizer.analysis.facts import Scope
from optimizer.analysis.subscripts import Limits, limits, union
from optimizer.ir.expr import Element, Symbol, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import TABLE_PITCH, Extent, Let, Refusal, Rows, table_position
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
    facts, tables, plain = assumptions.facts, [], list(others)
    for table in dict.fromkeys(access.storage[0] for access in found):
        own = [access for access in found if access.storage[0] is table]
        boxes = {access: _box(access, assumptions) for access in own}
        rows, columns = (union([box[axis] for box in boxes.values()], facts) for axis in (0, 1))
        read = [box[0] for access, box in boxes.items() if _happens(access, assumptions)]
        if not read or not all(
            assumptions.require(gap) for gap in (rows[0] - union(read, facts)[0], union(read, facts)[1] - rows[1])
        ):
            raise unbounded(own[0])
        corners = (Element(table, rows[at] * TABLE_PITCH + columns[at], own[0].place.type) for at in (0, 1))
        tables.append((Extent(*corners), any(access.writes for access in own)))
        written = (*(a.place.type for a in found if a.writes), *(e.first.type for e, writes in others if writes))
        if any(may_alias(type_, table.type) for type_ in written):
            if any(writes and may_alias(extent.first.type, table.type) for extent, writes in others):
                raise unbounded(own[0])
            plain.append((Extent(*(Element(_pointers(table, assumptions), row, table.type) for row in rows)), False))
    return Rows(tuple(tables), tuple(plain))


def _pointers(table: Symbol, assumptions: Assumptions) -> Symbol:
    value = next(guard.value for guard in assumptions.guards if isinstance(guard, Let) and guard.symbol is table)
    assert isinstance(value, Symbol)
    return value


def _box(access: Access, assumptions: Assumptions) -> list[Limits]:
    box = [limits(part, access.bounds, assumptions.facts) for part in table_position(access.subscript)]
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
