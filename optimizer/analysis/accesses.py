"""The reads and writes of a block in the normal form, each with the loops around it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from operator import is_
from typing import NamedTuple

from optimizer.analysis.facts import conjuncts, difference, inequalities
from optimizer.ir.edges import STATE, Advance, Survey
from optimizer.ir.expr import ZERO, Binary, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.packing import Forget, Inspect, Multiply, member
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import ALWAYS_OPEN, OUTSIDE, Assign, Block, Effect, If, Loop, Reduce, Stmt, While, remembered
from optimizer.ir.types import Field
from optimizer.ir.walk import assigned, escapes, stores

Storage = tuple[Symbol, tuple[Field, ...] | None]
"""A buffer with one member of its elements, or with None a scalar. No two overlap where either is written."""


def storage_of(place: Symbol | Element) -> Storage:
    return (place, None) if isinstance(place, Symbol) else (place.buffer, place.path)


@dataclass(slots=True, eq=False)
class Access:
    place: Symbol | Element
    writes: bool
    stmt: Stmt
    loops: tuple[Loop, ...]
    bounds: tuple[Loop, ...]
    """The same, less the first and last iterations that its conditions rule out."""
    conditions: tuple[Expr, ...] | None
    """What else must hold for it to happen, once the block is entered. None after a jump that may be taken."""
    repeats: int
    """How many `While` loops are around it."""
    storage: Storage = field(init=False)

    def __post_init__(self) -> None:
        self.storage = storage_of(self.place)

    @property
    def sure(self) -> bool:
        """Whether it happens in every iteration of its loops, once the block is entered."""
        return self.conditions == () and all(map(is_, self.loops, self.bounds))

    @property
    def subscript(self) -> Poly:
        return Poly.of(self.place.index) if isinstance(self.place, Element) else ZERO

    @property
    def is_sum(self) -> bool:
        return self.writes and isinstance(self.stmt, Reduce)

    @property
    def is_open(self) -> bool:
        """Whether it adds to a sum that may be reordered over all its `loops`."""
        if not (self.writes and isinstance(self.stmt, Reduce)):
            return False
        return self.stmt.open_loops >= min(len(self.loops) + self.repeats, ALWAYS_OPEN)


class _Way(NamedTuple):
    loops: tuple[Loop, ...] = ()
    bounds: tuple[Loop, ...] = ()
    conditions: tuple[Expr, ...] | None = ()
    repeats: int = 0

    def given(self, *conditions: Expr) -> _Way:
        bounds, rest = list(self.bounds), []
        for part in (part for condition in conditions for part in conjuncts(condition)):
            at = max((at for at, loop in enumerate(bounds) if loop.index in symbols(part)), default=None)
            if at is not None and (narrowed := _narrowed(bounds[at], part)):
                bounds[at] = narrowed
            else:
                rest.append(part)
        return _Way(
            self.loops, tuple(bounds), None if self.conditions is None else (*self.conditions, *rest), self.repeats
        )


def _narrowed(loop: Loop, condition: Expr) -> Loop | None:
    """The iterations in which the condition holds, if it only cuts a known number off one end."""
    gap, parts = difference(condition), inequalities(condition)
    if gap is None or (slope := gap.slope(loop.index)) is None or slope.constant not in (1, -1):
        return None
    if not parts:
        excluded = Poly.of(loop.index) - gap * slope
        if excluded not in (loop.start, loop.stop - 1):
            return None
        return replace(loop, start=loop.start + 1) if excluded == loop.start else replace(loop, stop=loop.stop - 1)
    if len(parts) > 1:
        return None
    slope, rest = parts[0].divide(loop.index)
    if (cut := (-rest - loop.start if slope.constant == 1 else loop.stop - 1 - rest).constant) is None:
        return None
    return (
        replace(loop, start=loop.start + max(cut, 0))
        if slope.constant == 1
        else replace(loop, stop=loop.stop - max(cut, 0))
    )


def accesses(block: Iterable[Stmt]) -> list[Access]:
    """In the order of the text. A `Reduce` counts once, as a write, and so does a repeated read.

    A loop's own index does not count as written."""
    found: list[Access] = []
    sure = True
    for stmt in block:
        found += _accesses(stmt) if sure else _unsure_accesses(stmt)
        sure = sure and (isinstance(stmt, Assign | Reduce) or not escapes((stmt,)))
    return found


@remembered
def _accesses(stmt: Stmt) -> list[Access]:
    _collect((stmt,), _Way(), found := list[Access]())
    return found


@remembered
def _unsure_accesses(stmt: Stmt) -> list[Access]:
    _collect((stmt,), _Way(conditions=None), found := list[Access]())
    return found


@remembered
def _places(stmt: Stmt) -> list[tuple[Symbol | Element, tuple[Expr, ...]]]:
    stored = stmt.target if isinstance(stmt, Assign | Reduce) else None
    exprs = (stmt.exprs[0], stored.index) if isinstance(stored, Element) else stmt.exprs
    return list(dict.fromkeys(each for expr in exprs for each in _reads(expr)))


def _collect(block: Iterable[Stmt], way: _Way, found: list[Access]) -> None:
    for stmt in block:
        found += [Access(place, False, stmt, *(way.given(*tests) if tests else way)) for place, tests in _places(stmt)]
        if isinstance(stmt, Assign | Reduce):
            found.append(Access(stmt.target, True, stmt, *way))
            continue
        if isinstance(stmt, Effect):
            found += [Access(place, True, stmt, *way) for place in (OUTSIDE, stmt.result) if place]
        elif isinstance(stmt, Multiply):
            found += [Access(place, bool(writes), stmt, *way) for writes, place in enumerate(stmt.reached)]
        elif isinstance(stmt, Inspect | Forget):
            found += [Access(member(stmt.packing.handle, name), True, stmt, *way) for name in ("entries", "turn")]
        elif isinstance(stmt, Survey | Advance):
            found += [Access(member(stmt.graph.handle, name), True, stmt, *way) for name in STATE]
        elif isinstance(stmt, Loop):
            conditions = None if escapes(stmt.body) else way.conditions
            _collect(stmt.body, _Way((*way.loops, stmt), (*way.bounds, stmt), conditions, way.repeats), found)
        elif isinstance(stmt, While):
            _collect(stmt.body, way._replace(conditions=None, repeats=way.repeats + 1), found)
        elif isinstance(stmt, If):
            _collect_side(stmt.then, stmt.condition, way, found)
            if stmt.orelse:
                _collect_side(stmt.orelse, negate(stmt.condition), way, found)
        if escapes((stmt,)):
            way = way._replace(conditions=None)


def _collect_side(side: Block, condition: Expr, way: _Way, found: list[Access]) -> None:
    """A test that a row is not empty takes no iteration from the loop over that row."""
    idle = [stmt for stmt in side if isinstance(stmt, Loop) and loads(stmt.trips) and _holds_if_run(condition, stmt)]
    changed = assigned(side) | {store.base for store in stores(side)} if idle else set()
    if not idle or escapes(side) or not changed.isdisjoint(symbols(condition)):
        _collect(side, way.given(condition), found)
        return
    for stmt in side:
        _collect((stmt,), way if any(stmt is each for each in idle) else way.given(condition), found)


def _holds_if_run(condition: Expr, loop: Loop) -> bool:
    if isinstance(condition, Binary) and condition.op == "!=":
        return difference(condition) in (loop.trips, -loop.trips)
    return inequalities(condition) in ([loop.trips], [loop.trips - 1])


def _reads(expr: Expr) -> Iterator[tuple[Symbol | Element, tuple[Expr, ...]]]:
    """Each with the conditions under which it is evaluated."""
    pending: list[tuple[Expr, tuple[Expr, ...]]] = [(expr, ())]
    while pending:
        node, tests = pending.pop()
        if isinstance(node, Symbol):
            yield node, tests
        elif isinstance(node, Element):
            yield node, tests
            pending.append((node.index, tests))
        elif isinstance(node, Select):
            test = node.condition
            pending += [(test, tests), (node.then, (*tests, test)), (node.orelse, (*tests, negate(test)))]
        elif isinstance(node, Binary) and node.op in ("&&", "||"):
            pending += [(node.left, tests), (node.right, (*tests, node.left if node.op == "&&" else negate(node.left)))]
        else:
            pending += [(operand, tests) for operand in node.operands]


def footprint(block: Iterable[Stmt]) -> tuple[set[Storage], set[Storage]]:
    """All that it touches, and the part that it writes."""
    parts = list(map(_footprint, block))
    return set().union(*(touched for touched, _ in parts)), set().union(*(written for _, written in parts))


@remembered
def _footprint(stmt: Stmt) -> tuple[set[Storage], set[Storage]]:
    found = _accesses(stmt)
    return {access.storage for access in found}, {access.storage for access in found if access.writes}


def is_indirect(stmt: Stmt) -> bool:
    """Whether it takes a subscript from an array."""
    return any(loads(access.subscript) for access in accesses((stmt,)))
