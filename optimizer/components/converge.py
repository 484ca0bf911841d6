"""Finds the fixed point of a relaxation on threads, and passes over the edges that can change nothing.

Each thread relaxes its share of the edges in a copy of the array, and after each round all copies take the best of each
element. That is never ahead of the user's loop. So if it comes to rest within that loop's rounds, the loop would have
too, in the same array. If it does not, or if a sum might wrap, the user's loop runs on the untouched array.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from optimizer.analysis.relaxations import Rounds, Sweep, every_rounds
from optimizer.components.base import Chosen, Component, inapplicable, swap
from optimizer.components.setup import Setup
from optimizer.ir.drafting import Draft, at, over, test
from optimizer.ir.expr import ZERO, Binary, Const, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare, constant, convert, extreme, number, quotient
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.traversal import Relaxation
from optimizer.ir.types import DOUBLE, INT, LONG, SIZE, Int, Real
from optimizer.ir.walk import rewrite

_MOST_COPIES = 16
"""Beyond this, merging them takes longer than the edges do."""
_BLOCK = 2048
"""Vertices that are merged at a time. There are no more copies than blocks."""
_FEW = 4
"""After a round that changes fewer than one vertex in this many, each edge first asks whether its source has."""
_STRETCHES, _QUIET = 4, 8
"""A round has so many stretches, unless the last has changed fewer than one vertex in so many."""
_FLAG = Int("unsigned char", 8, signed=False)
_Each = Callable[[Callable[[Poly], Block]], Loop]


def converge(region: Region, loop: Loop) -> Region:
    for rounds in every_rounds(region.body, region.fixed) if region.relaxations else ():
        key = (rounds.sweeps[0].target.buffer, loop.origin)
        reach = next((each for each in region.relaxations if (each.array, each.origin) == key), None)
        if rounds.nests[0] is loop and reach and not loop.sealed:
            setup = Setup(region)
            new = _Solver(rounds, reach, setup, wraps=region.wraps).rounds()
            region = swap(setup.region, rounds.loop, new, f"converge {loop.name}")
            return replace(region, relaxations=tuple(each for each in region.relaxations if each is not reach))
    raise inapplicable(loop, "does not start a round of a relaxation")


def _everywhere(region: Region, chosen: Chosen) -> Region:
    for reach in region.relaxations:
        for rounds in every_rounds(region.body, region.fixed):
            if isinstance(nest := rounds.nests[0], Loop) and nest.origin == reach.origin and chosen(nest):
                region = converge(region, nest)
                break
    return region


class _Solver:
    def __init__(self, rounds: Rounds, reach: Relaxation, setup: Setup, *, wraps: bool) -> None:
        first = rounds.sweeps[0]
        self._rounds, self._draft = rounds, Draft(first.loops[0].name, reach.origin)
        self._first, self._count = Poly.of(reach.first), Poly.of(reach.count)
        self._op, self._type = first.op, first.target.type
        self._may_wrap = isinstance(self._type, Int) and (wraps or not self._type.signed)
        self._blocks = setup.size("blocks", quotient(self._count - 1, _BLOCK) + 1)
        most = extreme("min", self._blocks, Poly.of(_MOST_COPIES))
        self._parts = setup.size("team", extreme("min", setup.workers, most))
        self._pitch = setup.size("pitch", self._blocks * _BLOCK + 64)
        self._best = setup.buffer("best", self._type, self._count, shared=True)
        self._copies = setup.buffer("copies", self._type, self._parts * self._pitch, shared=True)
        self._wrong, self._changes, self._turn = (Symbol(name, LONG) for name in ("wrong", "changes", "turn"))
        self._stretches = Symbol("stretches", LONG)
        self._sent = self._changed = self._bounds = self._strays = None
        if len(rounds.sweeps) == 1 and _is_by_rows(first, first.source):
            self._sent = setup.buffer("sent", self._type, self._count, shared=True)
            """The value that each vertex had when its row was last walked."""
        elif not all(_is_by_rows(each, each.target) for each in rounds.sweeps):
            self._changed = setup.buffer("changed", _FLAG, self._parts * self._pitch, shared=True)
        self._bound = Symbol("bound", self._type)
        """If edges only copy, no element gets better than the best that has just changed."""
        if all(each.weight is None for each in rounds.sweeps):
            if any(_is_by_rows(each, each.target) for each in rounds.sweeps):
                self._bounds = setup.buffer("bounds", self._type, self._parts, shared=True)
            if isinstance(self._type, Int) and not any(each.limit for each in rounds.sweeps):
                self._strays = Symbol("strays", LONG)
                """The elements that do not start as the number of their vertex."""

    def rounds(self) -> Block:
        """The user's loop stays, and finds nothing to do once the array is solved."""
        draft, loop, nests = self._draft, self._rounds.loop, self._rounds.nests
        is_tried, is_solved = Symbol("is_tried", INT), Symbol("is_solved", INT)
        tests = [test(is_tried, "==", 0)]
        if isinstance(loop, Loop) and not self._rounds.stops:
            tests.append(test(loop.trips + 1, ">=", self._count))  # Fewer rounds are not meant to come to rest.
        own = rewrite(nests, lambda stmt: (replace(stmt, sealed=True) if isinstance(stmt, Loop) else stmt,))
        at_ = next(at for at, stmt in enumerate(loop.body) if stmt is nests[0])
        solve = draft.when(tests, (draft.set(is_tried, 1), *self._solve(is_solved)))
        body = (*loop.body[:at_], *solve, *draft.when(test(is_solved, "==", 0), own), *loop.body[at_ + len(nests) :])
        new = replace(loop, body=body, sealed=True) if isinstance(loop, Loop) else replace(loop, body=body)
        return draft.set(is_tried, 0), draft.set(is_solved, 0), new

    def _solve(self, is_solved: Symbol) -> Block:
        draft, allowed, wrong, changes = self._draft, self._rounds.allowed, self._wrong, self._changes
        is_late = [] if allowed is None else [test(self._turn, ">=", allowed)]
        back = draft.each("v", 0, self._count, lambda v: (draft.set(self._given(v), at(self._best, v)),))
        faults = [wrong, *filter(None, [self._strays])]
        repeat = draft.repeat(
            *map(draft.leave_if, (test(wrong, "!=", 0), *is_late)),
            *self._common_bound(),
            *self._round(),
            draft.set(changes, 0),
            draft.shared(self._by_blocks(self._merge), self._count * 4, (changes,)),
            *draft.when([test(changes, "==", 0), test(wrong, "==", 0)], (draft.set(is_solved, 1), draft.leave)),
            draft.add(self._turn, 1),
        )
        return (
            *(draft.set(each, 0) for each in (*faults, self._turn)),
            draft.set(changes, self._count),
            draft.shared(self._by_blocks(self._take), self._count * 4, faults),
            *(stmt for sweep in self._rounds.sweeps if self._may_wrap and sweep.weight for stmt in self._room(sweep)),
            repeat,
            *draft.when(test(is_solved, "!=", 0), (draft.shared(back, self._count * 2),)),
        )

    def _given(self, vertex: Poly) -> Element:
        return replace(self._rounds.sweeps[0].target, index=vertex + self._first)

    def _own(self, part: Poly, vertex: Expr) -> Element:
        return at(self._copies, part * self._pitch + vertex)

    def _is_better(self, new: Expr, old: Expr) -> Expr:
        return compare(self._op, new, old)

    def _better(self, new: Expr, old: Expr) -> Expr:
        return Select(self._is_better(new, old), new, old, self._type)

    def _worst(self) -> Const:
        if isinstance(self._type, Int):
            return Const(self._type.greatest if self._op == "<" else self._type.least, self._type)
        return constant(math.inf if self._op == "<" else -math.inf, self._type)

    def _share(self, part: Poly, length: Poly) -> tuple[Poly, Poly]:
        return over(length * part, self._parts), over(length * (part + 1), self._parts)

    def _by_blocks(self, body: Callable[[_Each, Symbol], Block], *, is_last: bool = True) -> Loop:
        """`body` gets a way to loop over a block, and the bound of what has changed. The first copy is then spread."""
        draft, start, stop, bound = self._draft, Symbol("start", LONG), Symbol("stop", LONG), self._bound.fresh()

        def each(own: Callable[[Poly], Block]) -> Loop:
            return draft.each("v", start, stop, own)

        def spread(k: Poly) -> Block:
            arrays = filter(None, (self._copies, self._changed if is_last else None))
            return tuple(each(lambda v: (draft.set(at(x, k * self._pitch + v), at(x, v)),)) for x in arrays)  # noqa: B023

        def block(number: Poly) -> Block:
            edges = (
                draft.set(start, number * _BLOCK),
                draft.set(stop, extreme("min", (number + 1) * _BLOCK, self._count)),
            )
            return (*edges, *body(each, bound), draft.each("k", 1, self._parts, spread))

        def share(part: Poly) -> Block:
            blocks = draft.each("block", *self._share(part, self._blocks), block)
            if self._bounds is None or not is_last:
                return (blocks,)
            return draft.set(bound, self._worst()), blocks, draft.set(at(self._bounds, part), bound)

        return draft.each("part", 0, self._parts, share)

    def _take(self, each: _Each, bound: Symbol) -> Block:
        """With a NaN or a negative zero, or beyond the value that stands for infinity, the order would matter."""
        draft, value = self._draft, Symbol("value", self._type)
        limits = dict.fromkeys(own.limit[1] for own in self._rounds.sweeps if own.limit and own.limit[0] == "!=")
        faults = [self._is_better(x, convert(value, x.type)) for x in limits if number(x) != self._worst().value]
        if isinstance(self._type, Real):
            zero = constant(0, self._type)
            is_signed = compare("<", Binary("/", constant(1, self._type), value, self._type), zero)
            faults += (compare("!=", value, value), Binary("&&", compare("==", value, zero), is_signed, INT))

        def one(v: Poly) -> Block:
            arrays = filter(None, (self._best, self._copies, self._sent))
            return (
                draft.set(value, self._given(v)),
                *(draft.add(self._wrong, fault) for fault in faults),
                *(draft.set(at(array, v), value) for array in arrays),
                *([draft.set(at(self._changed, v), 1)] if self._changed else ()),
                *([draft.set(bound, self._better(value, bound))] if self._bounds else ()),
                *([draft.add(self._strays, test(convert(value, LONG), "!=", v + self._first))] if self._strays else ()),
            )

        return (each(one),)

    def _join(self, each: _Each) -> Loop:
        """The first copy takes the best of all."""

        def one(k: Poly, v: Poly) -> Block:
            return (self._draft.set(self._own(ZERO, v), self._better(self._own(k, v), self._own(ZERO, v))),)

        return self._draft.each("k", 1, self._parts, lambda k: (each(lambda v: one(k, v)),))

    def _merge(self, each: _Each, bound: Symbol) -> Block:
        draft, value, is_new = self._draft, Symbol("value", self._type), Symbol("is_new", INT)

        def one(v: Poly) -> Block:
            fresh = Select(test(is_new, "!=", 0), value, self._worst(), self._type)
            return (
                *(draft.set(value, self._own(ZERO, v)), draft.set(is_new, self._is_better(value, at(self._best, v)))),
                *(draft.set(at(self._best, v), value), draft.add(self._changes, is_new)),
                *([draft.set(at(self._changed, v), is_new)] if self._changed else ()),
                *((draft.set(value, fresh), draft.set(bound, self._better(value, bound))) if self._bounds else ()),
            )

        return self._join(each), each(one)

    def _room(self, sweep: Sweep) -> Block:
        """That no sum wraps in the user's loop either: a value has at most one weight for each vertex in it."""
        draft, type_ = self._draft, self._type
        assert sweep.weight
        assert isinstance(type_, Int)
        top, heaviest, value = (Symbol(name, DOUBLE) for name in ("top", "heaviest", "value"))

        def note(most: Symbol, own: Expr) -> Block:
            is_negative = compare("<", value, constant(0, DOUBLE))
            rise = draft.when(compare(">", value, most), (draft.set(most, value),))
            return draft.set(value, own), *rise, *draft.when(is_negative, (draft.set(self._wrong, 1),))

        def finite(v: Poly) -> Block:
            return draft.when(self._counts(sweep, at(self._best, v)), note(top, at(self._best, v)))

        nest: Block = note(heaviest, sweep.weight)
        for loop in reversed(sweep.loops):
            nest = (replace(loop, body=nest),)
        edges = convert(self._count + 1 if sweep.limit or self._op == ">" else Poly.of(1), DOUBLE)
        most = Binary("+", top, Binary("*", heaviest, edges, DOUBLE), DOUBLE)
        return (
            *(draft.set(top, constant(0, DOUBLE)), draft.set(heaviest, constant(0, DOUBLE))),
            *(draft.each("v", 0, self._count, finite), *draft.copy(nest)),
            *draft.when(compare(">", most, constant(type_.greatest * 0.99, DOUBLE)), (draft.set(self._wrong, 1),)),
        )

    @staticmethod
    def _counts(sweep: Sweep, value: Expr) -> list[Expr]:
        return [compare(sweep.limit[0], convert(value, sweep.limit[1].type), sweep.limit[1])] if sweep.limit else []

    def _common_bound(self) -> Block:
        draft, bound, bounds = self._draft, self._bound, self._bounds
        if bounds is None:
            return ()
        every = draft.each("k", 0, self._parts, lambda k: (draft.set(bound, self._better(at(bounds, k), bound)),))
        return draft.set(bound, self._worst()), every

    def _round(self) -> Block:
        """While much changes, the threads share one stretch of the edges after the other, and exchange between."""
        draft, sweeps = self._draft, self._rounds.sweeps
        is_busy = [test(self._parts, ">", 1), test(Poly.of(self._changes) * _QUIET, ">=", self._count)]

        def stretch(number: Poly) -> Block:
            def share(part: Poly) -> Block:
                own = (stmt for sweep in sweeps for stmt in self._sweep(sweep, part, number * self._parts + part))
                return (*draft.when(test(number, "==", 0), self._shortcuts(part)), *own)

            exchange = draft.shared(
                self._by_blocks(lambda each, _: (self._join(each),), is_last=False), self._count * 4
            )
            every = draft.shared(draft.each("part", 0, self._parts, share), self._count * 16, (self._wrong,))
            return (*draft.when(test(number, ">", 0), (exchange,)), every)

        more = draft.when(is_busy, (draft.set(self._stretches, _STRETCHES),)) if len(sweeps) == 1 else ()
        return draft.set(self._stretches, 1), *more, draft.each("stretch", 0, self._stretches, stretch)

    def _shortcuts(self, part: Poly) -> Block:
        """A label that names a vertex has come from there, and so may that vertex's own. This gets ahead of the
        user's loop, which must therefore have a round for each vertex."""
        draft, allowed = self._draft, self._rounds.allowed
        if self._strays is None:
            return ()
        tests = [test(self._strays, "==", 0), test(self._turn, ">", 0)]
        tests += [] if allowed is None else [test(allowed, ">=", self._count)]

        def one(v: Poly) -> Block:
            own = self._own(part, v)
            return (draft.set(own, self._own(part, Poly.of(convert(own, LONG)) - self._first)),)

        return draft.when(tests, (draft.each("v", *self._share(part, self._count), one),))

    def _sweep(self, sweep: Sweep, part: Poly, piece: Poly) -> Block:
        """One piece of it, in a part's copy."""
        draft, value = self._draft, Symbol("value", self._type)
        source, target = Symbol("from", LONG), Symbol("to", LONG)
        ends = {source: sweep.source, target: sweep.target}
        find = {symbol: draft.set(symbol, Poly.of(end.index) - self._first) for symbol, end in ends.items()}
        ways = [(source, target), (target, source)][: 1 + sweep.is_mutual]

        def nest(before: Block, conditions: list[Expr], edge: Block, after: Block = ()) -> Block:
            outer, *inner = sweep.loops
            length, pieces = extreme("max", outer.trips, ZERO), self._parts * self._stretches
            edges = [outer.start + over(length * each, pieces) for each in (piece, piece + 1)]
            start, stop, end = *edges, Symbol("end", LONG)
            for loop in reversed(inner):
                edge = (replace(loop, body=edge),)
            body = (*before, *draft.when(conditions, (*edge, *after)))
            return draft.set(end, stop), *draft.copy((replace(outer, start=start, stop=Poly.of(end), body=body),))

        def lower(place: Symbol | Element, *also: Stmt) -> Block:
            return draft.when([] if self._sent else self._counts(sweep, value), self._relax(sweep, value, place, also))

        def read(vertex: Symbol) -> Stmt:
            return draft.set(value, self._own(part, vertex))

        if self._sent:
            sent = at(self._sent, source)
            is_due = Binary("||", self._is_better(value, sent), test(self._turn, "==", 0), INT)
            edge = (find[target], *lower(self._own(part, target)))
            return nest(
                (find[source], read(source)), [is_due, *self._counts(sweep, value)], edge, (draft.set(sent, value),)
            )
        if _is_by_rows(sweep, sweep.target):
            own, best = self._own(part, target), Symbol("best", self._type)
            is_open = [self._is_better(self._bound, best)] if self._bounds else []
            edge = (find[source], read(source), *lower(best))
            return nest((find[target], draft.set(best, own)), is_open, edge, (draft.set(own, best),))

        def if_changed(one: Symbol, other: Symbol) -> Block:
            assert self._changed
            flags = [at(self._changed, part * self._pitch + each) for each in (one, other)]
            return draft.when(
                test(flags[0], "!=", 0), (read(one), *lower(self._own(part, other), draft.set(flags[1], 1)))
            )

        many = (stmt for one, other in ways for stmt in (read(one), *lower(self._own(part, other))))
        few = (stmt for way in ways for stmt in if_changed(*way))
        nests = nest((), [], (*find.values(), *many)), nest((), [], (*find.values(), *few))
        return draft.when(test(Poly.of(self._changes) * _FEW, ">=", self._count), *nests)

    def _relax(self, sweep: Sweep, value: Symbol, place: Symbol | Element, also: Block) -> Block:
        """A sum of integers may overflow here, though the user's, made of better values, would not."""
        draft, type_, weight = self._draft, self._type, sweep.weight
        if weight is None or not isinstance(type_, Int) or self._may_wrap:
            new = Symbol("offer", type_)
            total = draft.set(new, Binary("+", value, convert(weight, type_), type_) if weight else value)
            if also or (weight and not self._sent and isinstance(place, Element)):
                return total, *draft.when(self._is_better(new, place), (draft.set(place, new), *also))
            return total, draft.set(place, self._better(new, place))
        new = Symbol("offer", LONG)
        if type_.bits < LONG.bits:
            total = draft.set(new, Poly.of(value) + weight)
            is_exact = test(convert(new, type_), "==", new)
            fault: Block = (draft.add(self._wrong, 1),)
        else:
            # Had it wrapped the other way, the user's sum would have overflowed.
            total = draft.set(new, Binary("+", convert(value, SIZE), convert(weight, SIZE), SIZE))
            is_exact = compare("==", self._is_better(new, convert(value, LONG)), self._is_better(weight, ZERO))
            fault = ()
        store = draft.when(is_exact, (draft.set(place, new), *also), fault)
        return total, *draft.when(self._is_better(new, convert(place, LONG)), store)


def _is_by_rows(sweep: Sweep, end: Element) -> bool:
    """Whether that end of the edges is a vertex of its own for each iteration of the outer loop."""
    outer, index = sweep.loops[0].index, Poly.of(end.index)
    is_own = (index.slope(outer) or ZERO).constant == 1 and not loads(index)
    others = any(loop.index in symbols(index) for loop in sweep.loops[1:])
    return is_own and len(sweep.loops) == 2 and not others and not sweep.is_mutual


COMPONENT = Component("converge", converge, _everywhere)
