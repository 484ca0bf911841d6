"""Show that a search finds each vertex once: every value that it stores in a mark makes the mark's test fail.

That bounds the queue, and keeps the labels of a level's own vertices as they are while it runs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from optimizer.analysis.accesses import Storage, footprint, storage_of
from optimizer.analysis.facts import EVERYWHERE, Facts
from optimizer.analysis.scalars import needs
from optimizer.analysis.subscripts import Limits, limits, union
from optimizer.analysis.visits import Level, replaced, without_casts
from optimizer.ir.expr import ONE, ZERO, Binary, Cast, Const, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, extreme, number
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt, While
from optimizer.ir.types import INT, Int, Real, Type
from optimizer.ir.walk import assigned, holds, statements, target_of
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.integers import Integers

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_EXACT = 1 << 24
"""Every real type holds the integers up to this."""


def enclosing(body: Block, inner: Stmt) -> list[Stmt]:
    """Outermost first."""
    return [stmt for stmt in statements(body) if holds(stmt, inner)]


@dataclass(frozen=True)
class Seed:
    push: Stmt
    vertex: Poly


class Marks:
    def __init__(self, body: Block, level: Level, seeds: Sequence[Seed], count: Poly, assumptions: Assumptions) -> None:
        """A search has at most `count` levels that find something."""
        self._body, self._level, self._seeds, self._assumptions = body, level, seeds, assumptions
        self._count = count
        self._search = enclosing(body, level.loop)[-1]
        every = statements(body)
        first = next(s for s in every if (s is seeds[0].push or holds(s, seeds[0].push)) and not holds(s, self._search))
        start, end = (next(at for at, s in enumerate(every) if s is each) for each in (first, self._search))
        self._seeding = every[start:end]
        self._following: set[Expr] = set()

    def check(self) -> None:
        level = self._level
        own = set(map(id, statements((level.loop,))))
        between = [stmt for stmt in statements((self._search,)) if id(stmt) not in own and not stmt.blocks]
        read = {storage_of(load) for test in level.accepts for load in loads(test)}.union(level.labels)
        read |= {(s, None) for test in level.accepts for s in symbols(test)}
        if stmt := next((each for each in between if not read.isdisjoint(footprint((each,))[1])), None):
            raise self._unclear(f"line {stmt.origin.line} changes what it has found so far")
        places = (level.unvisited, *(label.target for label in level.labels.values()))
        if not assigned((*self._seeding, self._search)).isdisjoint(frozenset().union(*map(symbols, places))):
            raise self._unclear("its marks move or change their meaning")
        for load in level.shared:
            firsts = self._first_labels(storage_of(load))
            values = [store.value for store in firsts]
            is_one = len(values) == 1 and not self._seed_loops(firsts[0])
            varies = any(loads(v) or not assigned(self._seeding).isdisjoint(symbols(v)) for v in values)
            if not is_one and (varies or len(set(values)) > 1):
                cause = f"its sources may differ in `{load.buffer.name}`, so it matters which finds a vertex first"
                raise Refusal("visible-order", level.loop.origin, cause)
        mark = level.labels[storage_of(level.mark)]
        for store, place in (
            (mark, level.loop),
            *((each, each) for each in self._first_labels(storage_of(level.mark))),
        ):
            if not self._is_marked(store.value, place):
                raise self._unclear(f"the store on line {store.origin.line} may leave `{level.mark.buffer.name}` unset")

    def _unclear(self, why: str) -> Refusal:
        return Refusal("traversal", self._level.loop.origin, f"it looks like a search with a queue, but {why}")

    def _seed_loops(self, stmt: Stmt) -> list[Stmt]:
        around = enclosing(self._body, stmt)
        return [each for each in around if isinstance(each, Loop | While) and not holds(each, self._search)]

    def _first_labels(self, storage: Storage) -> list[Assign]:
        """For each seed, the store next to it that gives it this label. No other store may change that."""
        every, label, found = statements(self._body), self._level.labels[storage], []
        position = {id(stmt): at for at, stmt in enumerate(every)}
        for seed in self._seeds:
            place = replaced(label.target, {self._level.target: seed.vertex})
            ways = [seed.push, *(stmt for stmt in self._seeding if holds(stmt, seed.push))]
            blocks = [b for b in (self._body, *(b for s in every for b in s.blocks)) if any(_has(b, s) for s in ways)]
            own = [stmt for block in blocks for stmt in block if isinstance(stmt, Assign) and stmt.target == place]
            own = [stmt for stmt in own if position[id(stmt)] < position[id(self._search)]]
            since = every[position[id(own[-1])] : position[id(self._search)]] if own else ()
            if not own or not assigned(since).isdisjoint(symbols(label.target) | symbols(self._level.unvisited)):
                raise self._unclear(f"it does not set `{label.target.buffer.name}` where it adds a source")  # type: ignore[union-attr]
            found.append(own[-1])
        for store in found:
            for other in every[: position[id(self._search)]]:
                is_rival = isinstance(target := target_of(other), Element) and storage_of(target) == storage
                is_later = position[id(other)] > position[id(store)]
                if is_rival and not _has(found, other) and self._may_undo(other, store, is_later=is_later):
                    raise self._unclear(f"line {other.origin.line} may undo the mark of a source")
        return found

    def _may_undo(self, other: Stmt, store: Assign, *, is_later: bool) -> bool:
        shared = [loop for loop in self._seed_loops(store) if holds(loop, other)]
        if not shared:
            return is_later
        assert isinstance(store.target, Element)
        is_own = all(isinstance(x, Loop) and Poly.of(store.target.index).slope(x.index) == ONE for x in shared)
        branches = (s for s in enclosing(self._body, store) if isinstance(s, If))
        is_apart = any(
            _has(statements(s.then), store) != _has(statements(s.then), other) for s in branches if holds(s, other)
        )
        return not (is_own and len(shared) == 1 and target_of(other) == store.target and (is_apart or not is_later))

    def _is_marked(self, value: Expr, place: Stmt) -> bool:
        level, assumptions = self._level, self._assumptions
        if (known := Facts().decide(replaced(level.unvisited, {level.mark: value}))) is not None:
            return not known
        if isinstance(value.type, Int) and isinstance(test := level.unvisited, Binary) and test.op == "!=":
            stamps = [side for side in test.operands if isinstance(side, Poly)]
            if Integers(assumptions, EVERYWHERE, wraps=False, may_guard=False).exact(value) in stamps:
                return self.span(value, place) is not None and level.mark in map(without_casts, test.operands)
        test, span = level.unvisited, self.span(value, place)
        if not isinstance(test, Binary) or test.op not in _MIRRORED or span is None:
            return False
        op, own, edge = (
            (test.op, test.left, test.right) if loads(test.left) else (_MIRRORED[test.op], test.right, test.left)
        )
        if without_casts(own) != level.mark or not (bound := self._edge(edge)):
            return False
        if not self._fits(span, level.mark.type):
            return False
        low, high = span
        ways = {"<": [compare(">=", low, bound)], "<=": [compare(">", low, bound)], ">": [compare("<=", high, bound)]}
        ways |= {">=": [compare("<", high, bound)], "==": [compare(">", low, bound), compare("<", high, bound)]}
        decided = {way: assumptions.facts.decide(way) for way in ways.get(op, ())}
        open_ = [way for way, holds_ in decided.items() if holds_ is None]
        either = reduce(lambda a, b: Binary("||", a, b, INT), open_) if open_ else None
        return any(decided.values()) or (either is not None and assumptions.assume(either))

    def _edge(self, edge: Expr) -> Poly | None:
        if isinstance(edge, Const) and isinstance(edge.value, float):
            is_far = abs(edge.value) >= 1 << 62
            return Poly.of(int(math.copysign(1 << 62, edge.value))) if is_far else _whole(edge)
        return Poly.of(edge) if isinstance(edge.type, Int) and self._assumptions.can_guard(edge) else None

    def _fits(self, span: Limits, type_: Type) -> bool:
        """A narrow type would make the guard fail for every graph that is worth it."""
        greatest = type_.greatest if isinstance(type_, Int) else _EXACT if type_ == Real("float", 32) else 1 << 53
        least = type_.least if isinstance(type_, Int) else -greatest
        if greatest < _EXACT and span[1].constant is None:
            return False
        return all(map(self._assumptions.require, (span[0] - max(least, -1 << 62), -span[1] + min(greatest, 1 << 62))))

    def span(self, value: Expr, place: Stmt) -> Limits | None:
        """The least and the greatest value that it may have there, for a guard."""
        match value:
            case Const():
                return (own, own) if (own := _whole(value)) is not None else None
            case Cast(operand):
                found = self.span(operand, place)
                return found if found and self._fits(found, value.type) else None
            case Binary("+" | "-" as op, left, right):
                a, b = self.span(left, place), self.span(right, place)
                found = a and b and ((a[0] + b[0], a[1] + b[1]) if op == "+" else (a[0] - b[1], a[1] - b[0]))
                return found if found and self._fits(found, value.type) else None
            case Poly():
                return self._of_poly(value, place)
            case Symbol() | Element() if value not in self._following:
                self._following.add(value)
                try:
                    return self._of_variable(value, place) if isinstance(value, Symbol) else self._of_label(value)
                finally:
                    self._following.remove(value)
        return None

    def _of_poly(self, poly: Poly, place: Stmt) -> Limits | None:
        around = [each for each in enclosing(self._body, place) if isinstance(each, Loop)]
        if found := limits(poly, around, self._assumptions.facts):  # noqa: SIM102
            if all(map(self._assumptions.can_guard, found)):
                return found
        low = high = ZERO
        for atoms, factor in poly.terms:
            if len(atoms) > 1 or not (own := self.span(atoms[0], place) if atoms else (ONE, ONE)):
                return None
            low, high = low + own[factor < 0] * factor, high + own[factor > 0] * factor
        return low, high

    def _of_variable(self, variable: Symbol, place: Stmt) -> Limits | None:
        """It is set to bounded values, and rises by a number in each iteration of some loops."""
        writers = [stmt for stmt in statements(self._body) if target_of(stmt) is variable]
        if not writers or isinstance(writers[0], Loop):
            return self._of_poly(Poly.of(variable), place) if isinstance(variable.type, Int) else None
        firsts, growth = [], ZERO
        for stmt in writers:
            step = _whole(stmt.value) if isinstance(stmt, Reduce) else None
            if isinstance(stmt, Assign) and (own := self.span(stmt.value, stmt)):
                firsts.append(own)
            elif step is not None and step.offset >= 0 and (times := self._times(stmt, variable)):
                growth += times * step
            else:
                return None
        found = self._grown(firsts, growth, variable.type) if firsts else None
        return found and (found[0] + self._sure_rise(variable, place), found[1])

    def _sure_rise(self, variable: Symbol, place: Stmt) -> int:
        """What has been added to it on every way to this place, since it was last set."""
        rise = 0
        for inner in (place, *reversed(enclosing(self._body, place))):
            if inner is not place and isinstance(inner, Loop | While) and _sets(inner, variable):
                break
            blocks = (self._body, *(block for stmt in statements(self._body) for block in stmt.blocks))
            block = next(each for each in blocks if _has(each, inner))
            for stmt in reversed(block[: next(at for at, each in enumerate(block) if each is inner)]):
                if _sets(stmt, variable):
                    return rise
                if isinstance(stmt, Reduce) and stmt.target is variable:
                    rise += int(number(stmt.value) or 0)
        return rise

    def _times(self, stmt: Stmt, variable: Symbol) -> Poly | None:
        """How often it may run before the variable is set anew."""
        times = ONE
        for loop in reversed([each for each in enclosing(self._body, stmt) if isinstance(each, Loop | While)]):
            if variable not in needs(loop.body):
                break
            if loop is self._search:
                times *= self._count + 1
            elif isinstance(loop, Loop) and self._assumptions.can_guard(loop.trips) and times == ONE:
                times = extreme("max", loop.trips, ZERO)
            else:
                return None
        return times

    def _of_label(self, element: Element) -> Limits | None:
        level = self._level
        label = level.labels.get(storage_of(element))
        if label is None or element != replaced(label.target, {level.target: level.source}):
            return None
        firsts = [self.span(store.value, store) for store in self._first_labels(storage_of(element))]
        step = _step(label.value, element)
        firsts += [] if step is not None else [self.span(label.value, level.loop)]
        known = [each for each in firsts if each]
        return self._grown(known, (self._count + 1) * (step or 0), element.type) if len(known) == len(firsts) else None

    def _grown(self, firsts: list[Limits], growth: Poly, type_: Type) -> Limits | None:
        low, high = union(firsts, self._assumptions.facts)
        return (low, high + growth) if self._fits((low, high + growth), type_) else None


def _has(block: Sequence[Stmt], stmt: Stmt) -> bool:
    return any(each is stmt for each in block)


def _sets(stmt: Stmt, variable: Symbol) -> bool:
    return any(isinstance(each, Assign) and each.target is variable for each in statements((stmt,)))


def _whole(value: Expr) -> Poly | None:
    if isinstance(value, Const):
        return Poly.of(int(value.value)) if math.isfinite(value.value) and value.value == int(value.value) else None
    return value if isinstance(value, Poly) and value.constant is not None else None


def _step(value: Expr, element: Element) -> int | None:
    """What it adds to the element, if that is a number and not negative. The element's type holds the sum."""
    match value:
        case Cast(operand, Int(bits=bits)) if bits >= INT.bits and isinstance(operand.type, Int):
            return _step(operand, element)
        case Binary("+", left, right) if (amount := _whole(right)) is not None and amount.offset >= 0:
            return None if (step := _step(left, element)) is None else step + amount.offset
        case Binary("+", Const() as amount_, other):
            return _step(replace(value, left=other, right=amount_), element) if not isinstance(other, Const) else None
        case Poly() if value.offset >= 0 and (atom := (value - value.offset).atom):
            return None if (step := _step(atom, element)) is None else step + value.offset
    return 0 if value == element else None
