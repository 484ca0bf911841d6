"""A sequence of sweeps over the rows of arrays, and how far apart the rows are that depend on each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from optimizer.analysis.accesses import Access, Storage, accesses
from optimizer.analysis.facts import Facts
from optimizer.analysis.subscripts import dimensions, limits
from optimizer.ir.expr import Element, Expr, Poly, Symbol, symbols
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.types import LONG

_FARTHEST = 32


@dataclass(frozen=True, eq=False)
class Stage:
    rows: Loop
    """A statement that works on one row, such as a boundary, is wrapped in a loop over that row."""
    conditions: tuple[Expr, ...]
    found: tuple[Access, ...]
    is_wrapped: bool = False

    @property
    def columns(self) -> Loop | None:
        inner = self.rows.body[0]
        return inner if len(self.rows.body) == 1 and isinstance(inner, Loop) else None


@dataclass(frozen=True)
class Distance:
    """From an iteration of one stage to the iteration of another that touches the same element."""

    first: int
    second: int
    rows: int
    columns: int | None


class Stages:
    def __init__(self, parts: Sequence[tuple[Stmt, tuple[Expr, ...]]], facts: Facts) -> None:
        """`parts` has the statements, each with the conditions under which it runs."""
        found = [[a for a in accesses((stmt,)) if isinstance(a.place, Element)] for stmt, _ in parts]
        self._found = [list(map(replace, each)) for each in found]
        by_storage: dict[Storage, list[Access]] = defaultdict(list)
        for access in (access for each in self._found for access in each):
            by_storage[access.storage].append(access)
        self.written = [storage for storage, group in by_storage.items() if any(access.writes for access in group)]
        self.lengths: dict[Storage, list[Poly]] = {}
        self.places: dict[Access, list[Poly]] = {}
        self._planes: dict[Access, Poly] = {}
        """Of an array such as `u[2][n][m]`, whose planes are arrays of their own."""
        self._facts = facts
        for storage in self.written:
            self.lengths[storage], places = dimensions(by_storage[storage], facts)
            if self.lengths[storage] and all(place[0].constant is not None for place in places.values()):
                self._planes |= {access: place.pop(0) for access, place in places.items()}
            self.places |= places
        self.stages = [self._stage(*part, own) for part, own in zip(parts, self._found, strict=True)]

    def _stage(self, stmt: Stmt, conditions: tuple[Expr, ...], found: list[Access]) -> Stage:
        if not (write := next((access for access in found if access.writes), None)):
            raise Refusal("dependence", stmt.origin, f"line {stmt.origin.line} is no sweep over an array")
        row = self.places[write][0]
        if isinstance(stmt, Loop) and stmt.index in symbols(row):
            return Stage(stmt, conditions, tuple(found))
        body: Block = (stmt,)
        rows = Loop(Symbol("row", LONG), row, row + 1, body, stmt.origin, f"line{stmt.origin.line}")
        return Stage(rows, conditions, tuple(found), is_wrapped=True)

    def offsets(self, stage: Stage, access: Access, axis: int = 0) -> list[Poly]:
        """How far the access is from the stage's own row or column: one distance, the least and greatest, or none."""
        loop, place = stage.columns if axis else stage.rows, self.places[access]
        if loop is None or axis >= len(place):
            return []
        gap = place[axis] - (loop.start if stage.is_wrapped and not axis else loop.index)
        if symbols(gap).isdisjoint(each.index for each in access.loops):
            return [gap]
        if not (found := limits(gap, access.bounds, self._facts)):
            return []
        edges = (self._facts.interval(found[0])[0], self._facts.interval(found[1])[1])
        return list(map(Poly.of, edges)) if max(map(abs, edges)) <= _FARTHEST else []

    def distances(self, changing: frozenset[Symbol] = frozenset()) -> Iterator[Distance]:
        """For each ordered pair of stages. No subscript of a written array may depend on what is `changing`."""
        uses: dict[object, dict[tuple[int, Poly | None, Poly | None, bool], Access]] = defaultdict(dict)
        for number, stage in enumerate(self.stages):
            for access in (access for access in stage.found if access.storage in self.written):
                for place in product(*((*self.offsets(stage, access, axis),) or (None,) for axis in (0, 1))):
                    uses[access.storage, self._planes.get(access)][number, place[0], place[1], access.writes] = access
        for group in uses.values():
            for (first, row, column, writes), access in group.items():
                for second, other_row, other_column, other_writes in group:
                    rows = None if row is None or other_row is None else (row - other_row).constant
                    if rows is None or not changing.isdisjoint(symbols(access.subscript)):
                        cause = f"a sweep uses rows of `{access.storage[0].name}` at no fixed distance from its own"
                        raise Refusal("dependence", access.stmt.origin, cause)
                    if writes or other_writes:
                        columns = None if column is None or other_column is None else (column - other_column).constant
                        yield Distance(first, second, rows, columns)
