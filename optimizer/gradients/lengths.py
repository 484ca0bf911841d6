"""How much of an array a function uses: a formula in its arguments where there is one, else a scan before it runs.

The gradient writes that many elements, so a length holds only what the code shows to exist: the elements up to the last
that some values of the reals make it use, and the rest of that element's row.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce
from itertools import dropwhile, takewhile

from optimizer.analysis.accesses import Storage, accesses, storage_of
from optimizer.analysis.facts import Facts, Scope, conjuncts, difference
from optimizer.analysis.subscripts import Limits, limits, row_and_column, strides, union
from optimizer.gradients.slicing import Slicer, changed, is_array
from optimizer.ir.expr import ZERO, Binary, Const, Element, Expr, Poly, Select, Symbol, loads, nodes, symbols
from optimizer.ir.region import Assume, Guard, Refusal, is_fixed, table_subscripts
from optimizer.ir.simplify import compare, extreme, fold, negate
from optimizer.ir.stmt import Assign, Block, Effect, If, Jump, Loop, Origin, Reduce, Stmt, While
from optimizer.ir.types import INT, LONG, Real
from optimizer.ir.walk import ends, loops, rewrite, statements, stores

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


def _cases(use: _Use) -> Iterator[_Use]:
    """Each side of a choice in the subscript holds only under its own condition."""
    index = Poly.of(use.element.index)
    if not (choice := next((atom for atom in index.operands if isinstance(atom, Select)), None)):
        yield use
        return
    for side, test in ((choice.then, choice.condition), (choice.orelse, negate(choice.condition))):
        element = replace(use.element, index=index.put({choice: side}))
        yield from _cases(_Use(element, (*use.path, *conjuncts(test)), use.origin))


class Lengths:
    def __init__(self, body: Block, fixed: Set[Symbol], guards: Sequence[Guard], widths: Mapping[Symbol, Poly]) -> None:
        """`widths` has the length of a row, for each array whose type has rows."""
        guards = (*guards, *(Assume(compare(">=", each, ZERO)) for each in widths.values() if each.constant is None))
        self._widths = widths
        self._body, self._fixed, self._guards, self._facts = body, frozenset(fixed), guards, Facts(guards)
        self._changed = changed(body)
        self._by_reals = _set_by_reals(body)
        self._sizes = set[Symbol]().union(*(symbols(loop.trips) for loop in loops(body)))
        self.uses: dict[Storage, list[_Use]] = {}
        for use in (each for chosen in self._walk(body, ()) for each in _cases(chosen)):
            self.uses.setdefault(storage_of(use.element), []).append(use)

    def axes(self, storage: Storage, *, is_whole: bool, must_be_exact: bool = True) -> tuple[Axis, ...]:
        """One for a flat array, and one for each subscript of a table. `is_whole` asks for whole rows, and for
        a length that holds also where a loop is empty. Unless it `must_be_exact`, nothing is scanned."""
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
            pieces = dict.fromkeys(self._unconditional(storage[0], list(pieces)))
        start = min((each.low.constant or 0 for each in pieces), default=0) if storage[0].storage == "table" else 0
        kept = self._outermost(list(pieces))
        rest = [(use, subscript) for use, subscript in rest if is_exact and not self._is_within(use, subscript, kept)]
        if storage[0].storage == "table" and (rest or self._is_ragged(storage, at)) and is_exact:
            cause = f"the rows of `{storage[0].name}` are not used as one rectangle"
            raise Refusal("length", self.uses[storage][0].origin, cause)
        rest = [(self._loosened(use, subscript) if is_whole else use, subscript) for use, subscript in rest]
        scans = [self._scan(use, subscript, low, high) for use, subscript in rest]
        if None in scans:
            return Axis(low, high, kept, self._replay(storage, low, high, rest[scans.index(None)][0].origin))
        return Axis(low, high, kept, tuple(dict.fromkeys(stmt for scan in scans for stmt in scan or ())), max(start, 0))

    def _unconditional(self, array: Symbol, pieces: list[Piece]) -> Iterator[Piece]:
        """A test of its length does not shorten an array. Nor does a flag, unless it chooses among lengths."""
        plain = [_without_size_tests(each) if self._facts.proves(each.low) else each for each in pieces]
        is_one = len({each.high for each in self._outermost(plain)}) == 1
        for piece in plain:
            flags = [each for each in piece.conditions if _is_flag(each, piece.high)]
            if is_one and self._facts.proves(piece.low):
                kept = [each for each in piece.conditions if each not in flags]
                if not all(symbols(each) <= self._sizes for each in flags):
                    kept.append(compare("!=", array, Const(0, array.type)))
                piece = replace(piece, conditions=tuple(kept))
            yield piece

    def _is_ragged(self, storage: Storage, at: int) -> bool:
        """Whether the lengths on an axis vary, or are other sizes in some rows than in the rest."""
        around = (step for use in self.uses[storage] for step in use.path if isinstance(step, Loop))
        if not all(is_fixed(loop.stop, self._fixed) or loop.index not in self._of(storage) for loop in around):
            return True
        rows: dict[Poly, list[Limits]] = {}
        for use in self.uses[storage] if at else ():
            row, column = (self._piece(use, _coordinate(use.element, axis), False) for axis in (at - 1, at))
            if row and column and column.high.constant is None:
                rows.setdefault(column.high - column.high.offset, []).append((row.low, row.high))
        return len({union(each, self._facts) for each in rows.values()}) > 1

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
        conditions, moving, masks, walking = [], [], [], _needed(symbols(subscript), around)
        tests = [step for step in use.path if not isinstance(step, Loop)]
        # In a triangle, the first or the last row may be empty.
        uneven = (loop for loop in around if is_shifted and not indices.isdisjoint(symbols(loop.trips)))
        tests += (compare(">", each.trips, ZERO) for each in uneven if not _stepped(each))
        for test in tests:
            if is_fixed(test, self._fixed) and self._facts.is_total(test) and not _has_reals(test):
                conditions.append(test)
            elif is_fixed(test, self._fixed | indices) and not _has_reals(test):
                moving.append(test)
            elif self._is_mask(test, use, walking):
                masks.append(test)
        bounds, others = _narrowed(around, moving, use.origin)
        own = _needed(symbols(subscript), bounds)
        binding = (each for each in others if not {loop.index for loop in own}.isdisjoint(symbols(each)))
        if any(is_shifted or not (isinstance(each, Binary) and each.op == "!=") for each in binding):
            return None
        if any(self._has_sentinel(x.body) for x in walking) or any(_bounds(each, walking[:1]) for each in masks):
            return None
        most = ((loop, self._limits(loop.trips, bounds[:at], self._facts)) for at, loop in enumerate(bounds))
        runs = {loop.index: compare(">", trips[1], ZERO) for loop, trips in most if trips}
        facts = Facts((*self._guards, *map(Assume, (*conditions, *runs.values()))))
        subscript, own = _in_unit_steps(subscript, own)
        if not (found := self._limits(subscript, own, facts)) or not _is_reached(subscript, own, facts):
            return None
        if masks and is_shifted and not (own and facts.proves(found[0]) and _is_below_size(found[1])):
            return None  # The mask may be all that keeps it within the array.
        whole = self._whole(storage_of(use.element), subscript, own, facts) if is_whole else None
        if is_whole and (width := self._widths.get(use.element.buffer)):
            row, column = row_and_column((whole or found[1] + 1) - 1, width)
            whole = (row + 1) * width if column.constant is not None and column.constant >= 0 else whole
        low, high = found[0], whole or found[1] + 1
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

    def _is_mask(self, test: Expr, use: _Use, walking: Sequence[Loop]) -> bool:
        """Whether integers alone may keep some subscripts from use. A count of steps around the walk does not."""
        before = takewhile(lambda step: not walking or step is not walking[0], use.path)
        indices = {step.index for step in use.path if isinstance(step, Loop)}
        return not _is_by_reals(test, self._by_reals) and (test not in before or self._is_steady(test, indices))

    def _has_sentinel(self, block: Block) -> bool:
        """Whether integers alone may end a loop early. Its bound may then be only a limit, and no array's length."""
        tests = (stmt for stmt in block if isinstance(stmt, If) and not _is_by_reals(stmt.condition, self._by_reals))
        sides = (side for stmt in tests for side in stmt.blocks)
        return any(isinstance(stmt, Jump) for stmt in block) or any(map(self._has_sentinel, sides))

    def _limits(self, poly: Poly, around: Sequence[Loop], facts: Facts) -> Limits | None:
        found = limits(poly, around, facts)
        return found if found and all(is_fixed(e, self._fixed) and facts.is_total(e) for e in found) else None

    def _whole(self, storage: Storage, subscript: Poly, around: Sequence[Loop], facts: Facts) -> Poly | None:
        """Up to the end of the last row, if the loops run to about the end of a row. `lda` shows no such thing."""
        indices = {loop.index for loop in around}
        for stride in strides(subscript, indices):
            row, column = row_and_column(subscript, stride)
            columns = self._limits(column, around, facts) if not indices.isdisjoint(symbols(column)) else None
            if not columns or not row.terms or (rows := self._whole(storage, row, around, facts)) is None:
                continue
            gap = (stride - 1 - columns[1]).constant
            is_row = isinstance(stride.atom, Symbol) and stride.atom.storage == "shape"
            is_full = gap is not None and gap >= 0 and (stride.constant is None or self._fills_row(storage, stride))
            if is_row or (is_full and facts.proves(columns[0])):
                return rows * stride
            if facts.proves(columns[0]) and (width := self._whole(storage, column, around, facts)):
                return (rows - 1) * stride + width
        return found[1] + 1 if (found := self._limits(subscript, around, facts)) else None

    def _fills_row(self, storage: Storage, stride: Poly) -> bool:
        """A number may be only the step of a window. It is the length of a row if some use reaches that far."""
        for use in self.uses[storage]:
            subscript, around = Poly.of(use.element.index), [step for step in use.path if isinstance(step, Loop)]
            for each in strides(subscript, {loop.index for loop in around}):
                subscript, column = row_and_column(subscript, each)
                if each == stride and (found := self._limits(column, around, self._facts)) and found[1] == stride - 1:
                    return True
        return False

    def _is_steady(self, expr: Expr, indices: Set[Symbol]) -> bool:
        return all(symbol in indices or symbol in self._fixed for symbol in symbols(expr) - self._changed) and (
            self._changed.isdisjoint(symbols(expr))
        )

    def _loosened(self, use: _Use, subscript: Poly) -> _Use:
        """Without what skips elements and shortens no array: a time loop, or a mask on a plain `a[k]`.

        A test before `x[column[k]]` stays, as the padding that it skips may have any column."""
        walking = _needed(symbols(subscript), [step for step in use.path if isinstance(step, Loop)])
        is_plain = bool(walking) and subscript.atom is walking[-1].index
        inside = list(dropwhile(lambda step: step is not walking[-1], use.path)) if is_plain else []

        def shortens(step: _Step) -> bool:
            if isinstance(step, Loop):
                return step in walking or not is_fixed(step.trips, self._fixed)
            if _has_reals(step):
                return bool(loads(subscript))
            return step not in inside or _bounds(step, walking[-1:])

        return replace(use, path=tuple(filter(shortens, use.path)))

    def _scan(self, use: _Use, subscript: Poly, low: Symbol, high: Symbol) -> Block | None:
        """Only the loops and tests that lead to the place, if they read nothing that the function writes."""
        around = [step for step in use.path if isinstance(step, Loop)]
        indices, walking = {loop.index for loop in around}, _needed(symbols(subscript), around)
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
            elif not isinstance(step, Loop) and self._is_mask(test, use, walking):
                return None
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


def _is_by_reals(expr: Expr, known: Set[Symbol]) -> bool:
    return _has_reals(expr) or not known.isdisjoint(symbols(expr))


def _set_by_reals(body: Block) -> set[Symbol]:
    """The variables and arrays whose values may depend on those of reals."""
    found: set[Symbol] = set()
    while True:
        own = (stmt for stmt in statements(body) if any(_is_by_reals(expr, found) for expr in stmt.exprs))
        if (more := changed(own)) <= found:
            return found
        found |= more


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


def _stepped(loop: Loop) -> Binary | None:
    """The quotient that counts its iterations, if it takes longer steps from a start that varies."""
    count = (loop.stop - loop.stop.offset).atom
    is_quotient = isinstance(count, Binary) and count.op == "/" and (Poly.of(count.right).constant or 0) > 1
    return count if isinstance(count, Binary) and is_quotient else None


def _in_unit_steps(subscript: Poly, around: Sequence[Loop]) -> tuple[Poly, list[Loop]]:
    """`for (j = i % 2; j < n; j += 2)` stays below `n`, which the limits of its start and its count do not show."""
    result: list[Loop] = []
    for loop in around:
        count, slope = _stepped(loop), subscript.slope(loop.index)
        varies = count and any(each.index in symbols(count) for each in result)
        is_used = any(loop.index in symbols(edge) for each in around for edge in each.exprs)
        if count and varies and not is_used and slope == (step := Poly.of(count.right)):
            subscript -= (step - 1) * loop.index
            result.append(replace(loop, start=loop.start * step, stop=step * (loop.stop.offset - 1) + count.left + 1))
        else:
            result.append(loop)
    return subscript, result


def _is_reached(subscript: Poly, around: Sequence[Loop], facts: Facts) -> bool:
    """Whether the limits of a subscript are values that it takes. Its quotients and remainders are bounded singly."""
    indices = {loop.index for loop in around}

    def bent(poly: Poly) -> list[Expr]:
        own = (node for node in nodes(poly) if not indices.isdisjoint(symbols(node)))
        return [each for each in own if isinstance(each, Select) or getattr(each, "op", "") in ("/", "%")]

    for loop in reversed(around):
        slope = subscript.slope(loop.index)
        if slope is None and bent(subscript) and sum(loop.index in symbols(each) for each in subscript.operands) > 1:
            return False
        if slope is None and bent(loop.trips):
            return False
        subscript = subscript if slope is None else subscript.put({loop.index: loop.stop - 1})
        remainders = (each.left for each in bent(subscript) if isinstance(each, Binary) and each.op == "%")
        if not all(facts.proves(Poly.of(each), Scope.of(around)) for each in remainders):
            return False
    return True


def _is_below_size(last: Poly) -> bool:
    """As `n * m - 2` is, where the loops leave room for the neighbours."""
    return last.offset < 0 and sum(factor > 0 for _, factor in last.terms) == 1


def _vanishes(high: Poly, stop: Poly) -> bool:
    """Whether a length is zero or less once the size that ends a loop is zero."""
    if stop.constant is not None or len(stop.operands) > 1:
        return False
    rest = high.divide(stop.operands[0])[1].constant
    return rest is not None and rest <= 0 and not isinstance(stop.operands[0], Select)


def _bounds(test: Expr, around: Sequence[Loop]) -> bool:
    """Whether it compares the index of one of the loops with something."""
    gaps = (difference(node) for node in nodes(test))
    return any(loop.index in gap.operands for gap in gaps if gap for loop in around)


def _tested(test: Expr) -> list[Expr | None]:
    """For each comparison in it, the one integer that it compares with a number, if so."""
    if isinstance(test, Binary) and test.op in ("&&", "||"):
        return [each for side in test.operands for each in _tested(side)]
    gap = difference(test)
    return [gap.operands[0] if gap is not None and len(gap.operands) == 1 else None]


def _is_own_size(tested: Expr | None, high: Poly) -> bool:
    return tested is not None and tested in high.operands and _vanishes(high, Poly.of(tested))


def _without_size_tests(piece: Piece) -> Piece:
    kept = (test for test in piece.conditions if not all(_is_own_size(each, piece.high) for each in _tested(test)))
    return replace(piece, conditions=tuple(kept))


def _is_flag(test: Expr, high: Poly) -> bool:
    others = (each for each in _tested(test) if not _is_own_size(each, high))
    return high.constant is None and all(each is not None and each not in high.operands for each in others)
