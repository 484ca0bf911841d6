"""How much of an array a function uses: a formula in its arguments where there is one, else a scan before it runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce

from optimizer.analysis.accesses import Storage, accesses, storage_of
from optimizer.analysis.facts import Facts, conjuncts, difference
from optimizer.analysis.subscripts import Limits, limits, row_and_column, strides, union
from optimizer.gradients.slicing import Slicer, changed, is_array
from optimizer.ir.expr import ZERO, Binary, Element, Expr, Poly, Select, Symbol, loads, nodes, symbols
from optimizer.ir.region import Assume, Guard, Refusal, is_fixed, table_subscripts
from optimizer.ir.simplify import compare, extreme, fold, negate
from optimizer.ir.stmt import Assign, Block, Effect, If, Loop, Origin, Reduce, Stmt, While
from optimizer.ir.types import INT, LONG, Real
from optimizer.ir.walk import ends, rewrite, stores

_Step = Loop | Expr
"""A loop around a place, or a condition on the way to it."""


@dataclass(frozen=True)
class Piece:
    conditions: tuple[Expr, ...]
    low: Poly
    high: Poly
    """One beyond the last."""


@dataclass(frozen=True)
class Axis:
    """The subscripts in `[low, high)`."""

    low: Symbol
    high: Symbol
    pieces: tuple[Piece, ...]
    scan: Block
    """It widens the two."""
    start: int = 0
    """Where `low` begins. A table that counts from 1 has no row 0."""

    def measuring(self, origin: Origin) -> Block:
        block: list[Stmt] = [Assign(each, Poly.of(self.start), origin) for each in (self.low, self.high)]
        for piece in self.pieces:
            own = widening(self.low, self.high, piece.low, piece.high, origin)
            test = reduce(lambda a, b: fold(Binary("&&", a, b, INT)), piece.conditions) if piece.conditions else None
            block += [If(test, own, (), origin)] if test else own
        return (*block, *self.scan)

    def edges(self, facts: Facts) -> tuple[Poly, Poly]:
        """As plain as the facts allow. Where `high` is a formula, it may be negative if the array is empty."""
        pieces = [each for each in self.pieces if all(facts.decide(test) is not False for test in each.conditions)]
        is_plain = all(facts.decide(test) for each in pieces for test in each.conditions)
        starts_at_zero = self.low not in changed(self.scan) and all(facts.proves(each.low) for each in pieces)
        low = Poly.of(self.start) if starts_at_zero else Poly.of(self.low)
        if self.scan or not is_plain or not pieces:
            return low, Poly.of(self.high)
        high = union([(ZERO, each.high) for each in pieces], facts)[1]
        is_simple = all(isinstance(atom, Symbol) and atom.storage != "macro" for atom in high.operands)
        return low, high if is_simple and (starts_at_zero or facts.proves(high)) else Poly.of(self.high)


def widening(low: Symbol, high: Symbol, first: Poly, stop: Poly, origin: Origin) -> Block:
    lower = () if (first.constant or 0) > 0 or not first.terms else (Assign(low, _least(low, first), origin),)
    return (*lower, Assign(high, extreme("max", Poly.of(high), stop), origin))


def _least(low: Symbol, first: Poly) -> Poly:
    return extreme("min", Poly.of(low), first)


@dataclass(frozen=True)
class _Use:
    element: Element
    path: tuple[_Step, ...]
    origin: Origin


class Lengths:
    def __init__(self, body: Block, fixed: Set[Symbol], guards: Sequence[Guard]) -> None:
        self._body, self._fixed, self._guards, self._facts = body, frozenset(fixed), guards, Facts(guards)
        self._changed = changed(body)
        self.uses: dict[Storage, list[_Use]] = {}
        for use in self._walk(body, ()):
            self.uses.setdefault(storage_of(use.element), []).append(use)

    def axes(self, storage: Storage, *, is_whole: bool, must_be_exact: bool = True) -> tuple[Axis, ...]:
        """One for a flat array, and one for each subscript of a table. `is_whole` asks for the array that the loops
        suggest, with the corners and borders that they leave out. Unless it `must_be_exact`, nothing is scanned."""
        name = storage[0].name
        return tuple(
            self._axis(
                storage, at, Symbol(f"{name}_first", LONG), Symbol(f"{name}_length", LONG), is_whole, must_be_exact
            )
            for at in range(storage[0].levels + 1 if storage[0].storage == "table" else 1)
        )

    def _walk(self, block: Block, path: tuple[_Step, ...]) -> Iterator[_Use]:
        for stmt in block:
            own = stmt if isinstance(stmt, Assign | Reduce) else stmt.map_blocks(lambda _: ())
            for access in accesses((own,)):
                if isinstance(access.place, Element):
                    yield _Use(access.place, (*path, *(access.conditions or ())), stmt.origin)
            if isinstance(stmt, If):
                then, orelse = (
                    {a.place: None for a in accesses(side) if a.sure and not a.loops} for side in stmt.blocks
                )
                both = (each for each in then if each in orelse and isinstance(each, Element))
                yield from (
                    _Use(each, path, stmt.origin) for each in both if changed((stmt,)).isdisjoint(symbols(each.index))
                )
                yield from self._walk(stmt.then, (*path, *conjuncts(stmt.condition)))
                yield from self._walk(stmt.orelse, (*path, *conjuncts(negate(stmt.condition))))
                if ends(stmt.then) or ends(stmt.orelse):
                    path = (*path, *conjuncts(negate(stmt.condition) if ends(stmt.then) else stmt.condition))
            elif isinstance(stmt, Loop | While):
                yield from self._walk(stmt.body, (*path, stmt) if isinstance(stmt, Loop) else path)

    def _axis(self, storage: Storage, at: int, low: Symbol, high: Symbol, is_whole: bool, is_exact: bool) -> Axis:
        pieces: dict[Piece, None] = {}
        rest: list[tuple[_Use, Poly]] = []
        for use in self.uses.get(storage, ()):
            subscript = _coordinate(use.element, at)
            if piece := self._piece(use, subscript, is_whole):
                pieces[piece] = None
            else:
                rest.append((use, subscript))
        if is_whole:
            is_one = len({each.high - each.high.offset for each in pieces}) == 1
            pieces = dict.fromkeys(_unconditional(p, is_one=is_one) if self._facts.proves(p.low) else p for p in pieces)
        start = min((each.low.constant or 0 for each in pieces), default=0) if storage[0].storage == "table" else 0
        kept = self._outermost(list(pieces))
        rest = [(use, subscript) for use, subscript in rest if is_exact and not self._is_within(use, subscript, kept)]
        if storage[0].storage == "table" and (rest or self._is_ragged(storage)) and is_exact:
            cause = f"the rows of `{storage[0].name}` are not used as one rectangle"
            raise Refusal("length", self.uses[storage][0].origin, cause)
        scans = [self._scan(use, subscript, low, high) for use, subscript in rest]
        if None in scans:
            return Axis(low, high, kept, self._replay(storage, low, high, rest[scans.index(None)][0].origin))
        return Axis(low, high, kept, tuple(dict.fromkeys(stmt for scan in scans for stmt in scan or ())), max(start, 0))

    def _is_ragged(self, storage: Storage) -> bool:
        around = (step for use in self.uses[storage] for step in use.path if isinstance(step, Loop))
        return not all(is_fixed(loop.stop, self._fixed) or loop.index not in self._of(storage) for loop in around)

    def _of(self, storage: Storage) -> set[Symbol]:
        return {symbol for use in self.uses[storage] for symbol in symbols(use.element)}

    def _outermost(self, pieces: list[Piece]) -> tuple[Piece, ...]:
        """Those with the same conditions are joined."""
        groups: dict[tuple[Expr, ...], list[Limits]] = {}
        for piece in pieces:
            low = ZERO if self._facts.proves(piece.low) else piece.low
            groups.setdefault(piece.conditions, []).append((low, piece.high))
        return tuple(Piece(conditions, *union(found, self._facts)) for conditions, found in groups.items())

    def _is_within(self, use: _Use, subscript: Poly, pieces: Sequence[Piece]) -> bool:
        tests = (compare(">", step.trips, ZERO) if isinstance(step, Loop) else step for step in use.path)
        facts = Facts((*self._guards, *(Assume(each) for each in tests if is_fixed(each, self._fixed))))
        found = limits(subscript, [step for step in use.path if isinstance(step, Loop)], facts)
        sure = (each for each in pieces if all(map(facts.decide, each.conditions)))
        return bool(found and facts.proves(found[0]) and any(facts.proves(each.high - 1 - found[1]) for each in sure))

    def _piece(self, use: _Use, subscript: Poly, is_whole: bool) -> Piece | None:
        around = [step for step in use.path if isinstance(step, Loop)]
        indices = {loop.index for loop in around}
        is_shifted = any(not any(indices & symbols(atom) for atom in atoms) for atoms, _ in subscript.terms)
        conditions, moving = [], []
        for test in (step for step in use.path if not isinstance(step, Loop)):
            if is_fixed(test, self._fixed) and self._facts.is_total(test) and not _has_reals(test):
                conditions.append(test)
            elif is_fixed(test, self._fixed | indices) and not _has_reals(test):
                moving.append(test)
            elif is_shifted and not _has_reals(test) and self._is_steady(test, indices):
                return None  # A mask may be all that keeps it within the array.
        bounds, others = _narrowed(around, moving, use.origin)
        own = _needed(symbols(subscript), bounds)
        binding = (each for each in others if not {loop.index for loop in own}.isdisjoint(symbols(each)))
        if any(is_shifted or not (isinstance(each, Binary) and each.op == "!=") for each in binding):
            return None
        most = ((loop, self._limits(loop.trips, bounds[:at], self._facts)) for at, loop in enumerate(bounds))
        runs = {loop.index: compare(">", trips[1], ZERO) for loop, trips in most if trips}
        facts = Facts((*self._guards, *map(Assume, runs.values())))
        if not (found := self._limits(subscript, own, facts)):
            return None
        low, high = found[0], (self._whole(subscript, own, facts) if is_whole else None) or found[1] + 1
        if not is_whole or not facts.proves(low):
            conditions += runs.values()
        elif not own or high.constant is not None:
            conditions += runs.values() if is_shifted or not own else ()
            low = ZERO if high != found[1] + 1 else low
        elif high != found[1] + 1:
            low = ZERO
        for loop in own if is_whole else ():
            if is_fixed(loop.stop, self._fixed) and not _vanishes(high, loop.stop):
                conditions.append(compare(">", loop.stop - min(loop.stop.offset, 0), ZERO))
        low = ZERO if low.constant is None and facts.proves(low) else low
        return Piece(tuple(dict.fromkeys(each for each in conditions if not self._facts.decide(each))), low, high)

    def _limits(self, poly: Poly, around: Sequence[Loop], facts: Facts) -> Limits | None:
        found = limits(poly, around, facts)
        return found if found and all(is_fixed(e, self._fixed) and facts.is_total(e) for e in found) else None

    def _whole(self, subscript: Poly, around: Sequence[Loop], facts: Facts) -> Poly | None:
        """The length of the array, if its rows are as long as the loops, or they leave equal margins at both ends."""
        indices = {loop.index for loop in around}
        for stride in strides(subscript, indices):
            row, column = row_and_column(subscript, stride)
            columns = self._limits(column, around, facts) if not indices.isdisjoint(symbols(column)) else None
            if not columns or not row.terms or (rows := self._whole(row, around, facts)) is None:
                continue
            gap = (stride - 1 - columns[1]).constant
            is_row = isinstance(stride.atom, Symbol) and stride.atom.storage == "shape"
            if is_row or (gap is not None and gap >= 0 and facts.proves(columns[0])):
                own = self._limits(row, around, facts)
                has_border = own and gap and own[0] == columns[0] == Poly.of(gap) and rows == own[1] + 1
                is_alike = own and own[1].offset == columns[1].offset and own[1].constant is None
                return (rows + (gap if gap and has_border and is_alike else 0)) * stride
            if facts.proves(columns[0]) and (width := self._whole(column, around, facts)):
                return (rows - 1) * stride + width
        if not (found := self._limits(subscript, around, facts)):
            return None
        high = found[1] + 1
        margins = (loop.start.constant for loop in around if subscript.slope(loop.index) == Poly.of(1))
        is_inner = len(around := _needed(symbols(subscript), around)) == 1 and around[0].stop.constant is None
        if is_inner and high.offset < 0 and subscript.offset == 0 and -high.offset in margins:
            return high - high.offset
        return high

    def _is_steady(self, expr: Expr, indices: Set[Symbol]) -> bool:
        return all(symbol in indices or symbol in self._fixed for symbol in symbols(expr) - self._changed) and (
            self._changed.isdisjoint(symbols(expr))
        )

    def _scan(self, use: _Use, subscript: Poly, low: Symbol, high: Symbol) -> Block | None:
        """Only the loops and tests that lead to the place, if they read nothing that the function writes."""
        indices = {step.index for step in use.path if isinstance(step, Loop)}
        if not self._is_steady(subscript, indices):
            return None
        body = widening(low, high, subscript, subscript + 1, use.origin)
        body, read = body[-1:] if loads(subscript) and subscript.offset >= 0 else body, set(symbols(subscript))
        for step in reversed(use.path):
            if isinstance(step, Loop):
                if step.index in read and (not self._is_steady(step.trips, indices) or _may_break(step)):
                    return None
                test = compare(">", step.stop, step.start)
            else:
                test = step
            if isinstance(step, Loop) and step.index in read:
                body, read = (replace(step, body=body),), read | symbols(step.start) | symbols(step.stop)
            elif self._is_steady(test, indices):
                body, read = (If(test, body, (), use.origin),), read | symbols(test)
        return body

    def _replay(self, storage: Storage, low: Symbol, high: Symbol, origin: Origin) -> Block:
        """All of the function that the subscripts depend on, if that stores nothing."""

        def noted(stmt: Stmt) -> Block:
            own = stmt if isinstance(stmt, Assign | Reduce) else stmt.map_blocks(lambda _: ())
            notes: list[Stmt] = []
            for access in (each for each in accesses((own,)) if each.storage == storage):
                note = widening(low, high, access.subscript, access.subscript + 1, origin)
                for test in reversed(access.conditions or ()):
                    note = (If(test, note, (), origin),)
                notes += note
            return () if isinstance(stmt, Effect) else (*notes, stmt)

        scan, needed = Slicer(self._facts, {}).sliced(rewrite(self._body, noted), {low, high})
        if stores(scan) or any(is_array(each) and each not in self._fixed for each in needed):
            name = storage[0].name
            cause = f"the length of `{name}` is not known before the function runs; give it with --length {name}=LENGTH"
            raise Refusal("length", origin, cause)
        return scan


def _coordinate(element: Element, at: int) -> Poly:
    return table_subscripts(element)[at] if element.buffer.storage == "table" else Poly.of(element.index)


def _has_reals(test: Expr) -> bool:
    return any(isinstance(node.type, Real) for node in nodes(test))


def _may_break(loop: Loop) -> bool:
    return any(access.conditions is None and not access.repeats for access in accesses((loop,)))


def _narrowed(around: Sequence[Loop], tests: Sequence[Expr], origin: Origin) -> tuple[Sequence[Loop], Sequence[Expr]]:
    """The loops without the iterations that the tests cut off their ends, and the tests that do something else."""
    probe = Symbol("probe", INT)
    body: Block = (Assign(probe, ZERO, origin),)
    for test in tests:
        body = (If(test, body, (), origin),)
    for loop in reversed(around):
        body = (replace(loop, body=body),)
    access = next(each for each in accesses(body) if each.place is probe)
    return access.bounds, access.conditions or ()


def _needed(read: Set[Symbol], around: Sequence[Loop]) -> list[Loop]:
    """The loops whose indices are read, directly or by the bounds of such a loop."""
    kept: list[Loop] = []
    for loop in reversed(around):
        if loop.index in read:
            kept, read = [loop, *kept], read | symbols(loop.start) | symbols(loop.stop)
    return kept


def _vanishes(high: Poly, stop: Poly) -> bool:
    """Whether a length is zero or less once the size that ends a loop is zero."""
    if stop.constant is not None or len(stop.operands) > 1:
        return False
    rest = high.divide(stop.operands[0])[1].constant
    return rest is not None and rest <= 0 and not isinstance(stop.operands[0], Select)


def _unconditional(piece: Piece, *, is_one: bool) -> Piece:
    """An array has its length also where a flag, or a test of that length, keeps the function from reading it."""

    def matters(test: Expr) -> bool:
        if isinstance(test, Binary) and test.op in ("&&", "||"):
            return any(map(matters, test.operands))
        gap = difference(test)
        if gap is None or len(gap.operands) != 1 or piece.high.constant is not None:
            return True
        size = gap.operands[0]
        return not _vanishes(piece.high, Poly.of(size)) if size in piece.high.operands else not is_one

    return replace(piece, conditions=tuple(filter(matters, piece.conditions)))
