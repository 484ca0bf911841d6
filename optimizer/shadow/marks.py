"""Statements that name exactly the memory which a region writes, each before it is written.

A mark starts at its store and rises as far as it can, through conditions and out of loops. Most reach the top of the
region, and then finding the memory takes none of the region's work.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from optimizer.analysis.accesses import Storage, accesses, footprint, storage_of
from optimizer.ir.expr import ONE, ZERO, Address, Change, Element, Expr, Poly, Symbol
from optimizer.ir.region import TABLE_PITCH
from optimizer.ir.simplify import compare, negate, substitute
from optimizer.ir.stmt import Assign, Block, Exit, If, Jump, Loop, Origin, Stmt, While
from optimizer.ir.types import Pointer
from optimizer.ir.walk import all_reads, escapes, put, rewrite, statements, target_of
from optimizer.shadow.quiet import read_by


@dataclass(frozen=True, slots=True)
class Mark(Stmt):
    """`count` evenly spaced elements, from `first` through `last`."""

    first: Element
    last: Element
    count: Poly
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (*(Address(end, Pointer(end.type)) for end in (self.first, self.last)), self.count)

    def map(self, change: Change) -> Stmt:
        return Mark(self.first.map(change), self.last.map(change), Poly.of(change(self.count)), self.origin)


def with_marks(body: Block, own: Collection[Symbol]) -> Block:
    """The buffers in `own` get none."""
    risen, rest = _lifted(body, own)
    return (*risen, *rest)


def marks_alone(marked: Block) -> Block:
    """With only those other statements that decide where the marks fall. They may still write marked memory."""
    return _sliced(_first_rounds(_sliced(marked), set()))


def _lifted(block: Block, own: Collection[Symbol]) -> tuple[list[Stmt], Block]:
    """The marks that reach the top of the block, each within its loops and conditions, and the rest of the block."""
    risen: list[Stmt] = []
    rest: list[Stmt] = []
    for stmt in block:
        marks, stmt = _out_of(stmt, own)
        for mark in marks:
            at = len(rest)
            while at and (earlier := _above(mark, rest[at - 1])):
                mark, at = earlier, at - 1
            if at:
                rest.insert(at, mark)
            elif mark not in risen:
                risen.append(mark)
        rest.append(stmt)
    return risen, tuple(rest)


def _out_of(stmt: Stmt, own: Collection[Symbol]) -> tuple[list[Stmt], Stmt]:
    """The marks that may stand before the statement, and the statement with the others."""
    if isinstance(target := target_of(stmt), Element):
        return [] if target.buffer in own else [Mark(target, target, ONE, stmt.origin)], stmt
    if isinstance(stmt, If):
        (then, first), (orelse, second) = _lifted(stmt.then, own), _lifted(stmt.orelse, own)
        # An element that the condition reads is there, written or not.
        tested = (each.place for each in accesses((If(stmt.condition, (), (), stmt.origin),)) if each.sure)
        sure: list[Stmt] = [Mark(place, place, ONE, stmt.origin) for place in tested if isinstance(place, Element)]
        sure += [mark for mark in then if mark in orelse]
        sides = ((stmt.condition, then), (negate(stmt.condition), orelse))
        marks = [m if m in sure else If(test, (m,), (), stmt.origin) for test, side in sides for m in side]
        return marks, replace(stmt, then=first, orelse=second)
    if isinstance(stmt, Loop | While):
        inner, body = _lifted(stmt.body, own)
        outer = [(mark, _for_all_rounds(mark, stmt)) for mark in inner]
        stuck = (mark for mark, whole in outer if not whole)
        return [whole for _, whole in outer if whole], replace(stmt, body=(*stuck, *body))
    return [], stmt


def _above(mark: Stmt, earlier: Stmt) -> Stmt | None:
    if escapes((earlier,)):
        return None
    if _inputs(mark).isdisjoint(footprint((earlier,))[1]):
        return mark
    if isinstance(earlier, Assign) and isinstance(earlier.target, Symbol):
        moved = put((mark,), {earlier.target: earlier.value})
        return moved[0] if len(moved) == 1 else None
    return None


def _for_all_rounds(mark: Stmt, loop: Loop | While) -> Stmt | None:
    if not _inputs(mark).isdisjoint(footprint(loop.body)[1]):
        return None
    if isinstance(loop, While):
        return mark
    runs = compare(">", loop.trips, ZERO)
    if loop.index not in all_reads(mark):
        return If(runs, (mark,), (), loop.origin)
    if escapes(loop.body):
        return None
    if (whole := _as_run(mark, loop)) is not None:
        return If(runs, (whole,), (), loop.origin)
    index = loop.index.fresh()
    return Loop(index, loop.start, loop.stop, put((mark,), {loop.index: index}), loop.origin)


def _as_run(mark: Stmt, loop: Loop) -> Stmt | None:
    if isinstance(mark, If) and loop.index not in all_reads(replace(mark, then=())):
        inner = _as_run(mark.then[0], loop)
        return inner and replace(mark, then=(inner,))
    if not isinstance(mark, Mark) or mark.count != ONE:
        return None
    element = mark.first
    slope = Poly.of(element.index).slope(loop.index)
    if slope is None or (element.buffer.levels and any(abs(f) >= TABLE_PITCH // 2 for _, f in slope.terms)):
        return None
    first, last = (
        replace(element, index=substitute(element.index, {loop.index: end})) for end in (loop.start, loop.stop - 1)
    )
    return Mark(first, last, loop.trips, mark.origin)


def _inputs(stmt: Stmt) -> set[Storage]:
    return footprint((stmt,))[0]


def _has(stmt: Stmt, wanted: Callable[[Stmt], bool] = lambda stmt: isinstance(stmt, Mark)) -> bool:
    return any(map(wanted, statements((stmt,))))


def _sliced(body: Block) -> Block:
    body = body[: max((at + 1 for at, stmt in enumerate(body) if _has(stmt)), default=0)]
    needed: set[Storage] = set()

    def counts(stmt: Stmt) -> bool:
        target = None if isinstance(stmt, Loop) else target_of(stmt)
        return isinstance(stmt, Mark | Exit) or (target is not None and storage_of(target) in needed)

    def keep(stmt: Stmt) -> Block:
        if isinstance(stmt, If):
            return (stmt,) if any(stmt.blocks) else ()
        return (stmt,) if isinstance(stmt, Jump) or _has(stmt, counts) else ()

    while True:
        kept = rewrite(body, keep)
        if (read := set[Storage]().union(*map(read_by, statements(kept)))) <= needed:
            return kept
        needed |= read


def _first_rounds(block: Block, later: set[Storage]) -> Block:
    """A solver's loop that marks the same memory in every round stops after one, unless `later` code needs more."""
    result: list[Stmt] = []
    for stmt in reversed(block):
        new = stmt
        if isinstance(stmt, If):
            new = stmt.map_blocks(lambda inner: _first_rounds(inner, later))  # noqa: B023
        elif isinstance(stmt, Loop | While):
            changed = footprint(stmt.body)[1] | ({storage_of(stmt.index)} if isinstance(stmt, Loop) else set())
            marking = [at for at, inner in enumerate(stmt.body) if _has(inner)]
            is_steady = all(_is_mark(stmt.body[at]) and changed.isdisjoint(_inputs(stmt.body[at])) for at in marking)
            if marking and is_steady and changed.isdisjoint(later):
                new = replace(stmt, body=(*stmt.body[: marking[-1] + 1], Jump("break", stmt.origin)))
        later = later | _inputs(new)
        result.append(new)
    return tuple(reversed(result))


def _is_mark(stmt: Stmt) -> bool:
    return all(isinstance(each, Mark | If | Loop) for each in statements((stmt,)))
