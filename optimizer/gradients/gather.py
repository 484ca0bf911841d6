"""Turn the adjoint of a stencil, which adds to the neighbours of each point, into a stencil that reads them.

    for i: u[i - 1] += c * v[i]
           u[i + 1] += c * v[i]   =>   for p: u[p] += c * (v[p + 1] + v[p - 1])

Near the edges each term is tested for whether its iteration exists. Terms that cost more than a load or two are first
left in a temporary. In a time loop that has a border of zeros in place of the tests. Where a subscript is clamped or
wraps around, the few terms at the edge are added one by one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import reduce
from operator import sub

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Scope
from optimizer.gradients.arrays import Arrays, at, target_type
from optimizer.gradients.formulas import Formulas, all_of, settled
from optimizer.gradients.slicing import Slicer, changed
from optimizer.ir.expr import (
    ONE,
    ZERO,
    Apply,
    Binary,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Unary,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.simplify import compare, constant, extreme, fold, number, substitute
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT
from optimizer.ir.walk import escapes, has_loop, holds, ordered, statements, target_of

_FARTHEST = 16
_THICKEST = 2
"""Of the edges that are left to tests."""
_MOST_EXTRA_LOADS = 6
"""That a point may take beyond those of a temporary."""

Shift = tuple[int, ...]
_Source = tuple[Expr, int]
"""A value of an iteration, and the branch or statement that it is taken in."""


@dataclass(frozen=True)
class _Term:
    access: Access
    shift: Shift
    wrapped: frozenset[int]
    """The axes on which it is clamped or wraps around."""
    factor: Expr
    source: _Source


_Stencil = tuple[Symbol, Poly, list[_Term], list[tuple[int, int]]]
"""An array, the subscript that the shifts count from, the terms, and their box."""
_Read = tuple[list[Expr], Expr]
"""The conditions of a term, and its source, in the indices of its own iteration."""


def gathered(block: Block, adjoints: Set[Symbol], arrays: Arrays) -> Block:
    return _Gatherer(adjoints, arrays).block(block, ())


class _Gatherer:
    def __init__(self, adjoints: Set[Symbol], arrays: Arrays) -> None:
        self._adjoints, self._arrays = adjoints, arrays
        self._slicer = Slicer(arrays.facts, arrays.lengths)
        self._padded: dict[object, Symbol] = {}

    def block(self, block: Block, around: tuple[Loop, ...]) -> Block:
        return tuple(new for stmt in block for new in self._statement(stmt, around))

    def _statement(self, stmt: Stmt, around: tuple[Loop, ...]) -> Block:
        if isinstance(stmt, Loop) and (new := self._nest(stmt, around)):
            return new
        return (
            stmt.map_blocks(lambda inner: self.block(inner, (*around, stmt) if isinstance(stmt, Loop) else around)),
        )

    def _nest(self, outer: Loop, around: tuple[Loop, ...]) -> Block:
        nest = [outer]
        while len(nest[-1].body) == 1 and isinstance(inner := nest[-1].body[0], Loop):
            nest.append(inner)
        body = nest[-1].body
        if has_loop(body) or escapes(body) or not all(self._arrays.is_fixed(e) for x in nest for e in x.exprs):
            return ()
        found: list[_Stencil] = []
        for array in ordered(changed(body) & self._adjoints & self._arrays.lengths.keys()):
            own = [access for access in accesses((outer,)) if access.storage[0] is array]
            for centre, terms in _stencils(own, nest) if all(access.is_sum for access in own) else ():
                if box := self._box(array, centre, terms, nest, around):
                    found.append((array, centre, terms, box))
        if not found:
            return ()
        direct, gathers, formulas = set[int](), list[Stmt](), Formulas(nest, around, self._slicer)
        for stencil in tuple(found):
            if reads := _direct(stencil[2], formulas):
                found.remove(stencil)
                direct |= {id(term.access.stmt) for term in stencil[2]}
                gathers.append(self._gather(stencil, reads, nest))
        found = [(array, centre, _moving(terms), box) for array, centre, terms, box in found]
        every = [(term, box) for _, _, terms, box in found for term in terms]
        is_padded = bool(around) or not all(_is_near(term) for term, _ in every)
        places = self._temporaries(every, nest, is_padded=is_padded) if every else {}
        first = _in_nest(nest, _noting(body, [term for term, _ in every], direct, places, nest))
        edges = (_edge(term, places, nest) for term, _ in every if _is_simple(term))
        ranges = [] if is_padded else [test for loop in nest for test in _within(loop)]
        later = (self._gather(each, [(ranges, places[term.source]) for term in each[2]], nest) for each in found)
        return (*gathers, first, *later, *(stmt for each in edges for stmt in each))

    def _gather(self, stencil: _Stencil, reads: Sequence[_Read], nest: Sequence[Loop]) -> Loop:
        array, centre, terms, box = stencil
        type_, facts = target_type(array), self._arrays.facts
        wider = [
            replace(loop, index=loop.index.fresh(), start=loop.start + low, stop=loop.stop + high)
            for loop, (low, high) in zip(nest, box, strict=True)
        ]

        def moved(expr: Expr, shift: Sequence[int]) -> Expr:
            steps = zip(nest, wider, shift, strict=True)
            return substitute(expr, {old.index: Poly.of(new.index) - by for old, new, by in steps})

        def add(left: Expr, right: Expr) -> Expr:
            return Binary("+", left, right, type_)

        def total(scope: Scope) -> Expr:
            parts: dict[Expr, list[Expr]] = {}
            for term, (conditions, value) in zip(terms, reads, strict=True):
                tests = dict.fromkeys(settled(moved(each, term.shift), facts, scope) for each in conditions)
                zero = constant(0, value.type)
                if (part := fold(Select(all_of(tuple(tests)), moved(value, term.shift), zero, value.type))) != zero:
                    parts.setdefault(term.factor, []).append(part)
            sums = [fold(Binary("*", factor, reduce(add, own), type_)) for factor, own in parts.items()]
            return reduce(add, sums or [constant(0, type_)])

        inner, pairs = [], list(zip(terms, reads, strict=True))
        for axis, new in enumerate(wider):
            own = [(t.access.bounds[axis], t.shift[axis]) for t, (conditions, _) in pairs if conditions]
            low = max(((bounds.start - new.start).offset + shift for bounds, shift in own), default=0)
            high = min(((bounds.stop - new.stop).offset + shift for bounds, shift in own), default=0)
            inner.append(replace(new, start=new.start + max(low, 0), stop=new.stop + min(high, 0)))
        scope = Scope.of(wider)
        is_inside = all_of(tuple(settled(test, facts, scope) for loop in inner for test in _within(loop)))
        target, origin = at(array, moved(centre, [0] * len(nest))), nest[0].origin
        if number(is_inside):
            return _in_nest(wider, (Reduce(target, total(scope), ALWAYS_OPEN, origin),))
        value = Symbol("gathered", type_)
        then, orelse = ((Assign(value, total(each), origin),) for each in (Scope.of(inner), scope))
        return _in_nest(wider, (If(is_inside, then, orelse, origin), Reduce(target, value, ALWAYS_OPEN, origin)))

    def _box(
        self, array: Symbol, centre: Poly, terms: Sequence[_Term], nest: Sequence[Loop], around: Sequence[Loop]
    ) -> list[tuple[int, int]]:
        """How far the points that get a term start and stop beyond each loop; nothing if they may leave the array."""
        box, facts, scope = [], self._arrays.facts, Scope.of(around)
        for axis, loop in enumerate(nest):
            own = [(term.access.bounds[axis], term.shift[axis] * (axis not in term.wrapped)) for term in terms]
            low = min((bounds.start - loop.start).offset + shift for bounds, shift in own)
            high = max((bounds.stop - loop.stop).offset + shift for bounds, shift in own)
            if not facts.proves(centre.slope(loop.index) or -ONE, scope) or not facts.proves(loop.trips - 1):
                return []
            if any(axis in term.wrapped for term in terms) and (low, high) != (0, 0):
                return []
            box.append((low, high))
        first = centre.put({loop.index: loop.start + low for loop, (low, _) in zip(nest, box, strict=True)})
        stop = centre.put({loop.index: loop.stop + high - 1 for loop, (_, high) in zip(nest, box, strict=True)}) + 1
        if not facts.proves(first, scope):
            return []
        if not facts.proves(self._arrays.lengths[array] - stop, scope):
            if array not in self._arrays.own or not self._arrays.is_fixed(stop):
                return []
            self._arrays.lengths[array] = extreme("max", self._arrays.lengths[array], stop)
        return box

    def _temporaries(
        self, terms: Sequence[tuple[_Term, Sequence[tuple[int, int]]]], nest: Sequence[Loop], *, is_padded: bool
    ) -> dict[_Source, Element]:
        """Nests over the same points share those that are padded, as their borders stay zero."""
        index, length, shape = ZERO, ONE, []
        for axis, loop in reversed(list(enumerate(nest))):
            before = is_padded * max(0, *(term.shift[axis] - box[axis][0] for term, box in terms))
            after = is_padded * max(0, *(box[axis][1] - term.shift[axis] for term, box in terms))
            index += length * (Poly.of(loop.index) - loop.start + before)
            side = loop.trips + before + after
            length *= side if side.atom else self._arrays.named("pitch", side)
            shape.append((loop.trips, before, after))
        places = {}
        for number_, source in enumerate(dict.fromkeys(term.source for term, _ in terms)):
            if not is_padded:
                places[source] = at(self._arrays.new("shares", source[0].type, length), index)
                continue
            if (key := (*shape, number_, source[0].type)) not in self._padded:
                self._padded[key] = self._arrays.new("padded", source[0].type, length)
                self._arrays.cleared.add(self._padded[key])
            places[source] = at(self._padded[key], index)
        return places


def _stencils(sums: Sequence[Access], nest: Sequence[Loop]) -> Iterator[tuple[Poly, list[_Term]]]:
    """The sums whose elements lie a fixed number of iterations apart, with the subscript that those count from."""
    groups: dict[Poly, list[_Term]] = {}
    body = nest[-1].body
    moving = changed(body)
    for access in sorted(sums, key=lambda each: not _unwrapped(each.subscript, nest)[1]):
        subscript, wraps = _unwrapped(access.subscript, nest)
        slopes = [slope for loop in nest if (slope := subscript.slope(loop.index)) and slope.terms]
        is_plain = all(symbols(slope).isdisjoint(loop.index for loop in nest) for slope in slopes)
        if len(slopes) < len(nest) or not is_plain or not moving.isdisjoint(symbols(subscript)):
            continue
        own = subscript - sum((slopes[axis] * shift for axis, shift in wraps.items()), ZERO)
        for centre in (*groups, own):
            shift = _shift(subscript - centre, slopes)
            if shift is not None and all(shift[axis] == each for axis, each in wraps.items()):
                factor, source = _factored(access.stmt, nest)
                groups.setdefault(centre, []).append(_Term(access, shift, frozenset(wraps), factor, source))
                break
    for first, found in groups.items():
        if len({term.shift for term in found}) > 1:
            slopes = [first.slope(loop.index) or ZERO for loop in nest]
            plain = sum((slope * loop.index for slope, loop in zip(slopes, nest, strict=True)), ZERO)
            by = None if any(term.wrapped for term in found) else _shift(plain - first, slopes)
            centre, by = (plain, by) if by else (first, (0,) * len(nest))
            yield centre, [replace(term, shift=tuple(map(sub, term.shift, by))) for term in found]


def _moving(terms: Sequence[_Term]) -> list[_Term]:
    """Less those of one shift, if each would need a temporary of its own. They stay where they are."""
    uses = Counter(term.source for term in terms)
    usual = Counter(term.shift for term in terms if uses[term.source] == 1 and not term.wrapped).most_common(1)
    return [t for t in terms if not (usual and t.shift == usual[0][0] and uses[t.source] == 1 and not t.wrapped)]


def _is_near(term: _Term) -> bool:
    return not term.wrapped and max(map(abs, term.shift)) <= _THICKEST


def _within(loop: Loop) -> list[Expr]:
    return [compare(">=", Poly.of(loop.index), loop.start), compare("<", Poly.of(loop.index), loop.stop)]


def _direct(terms: Sequence[_Term], formulas: Formulas) -> list[_Read]:
    """Empty if the terms cannot be computed where they are gathered, or that would cost too much."""
    reads, extra = [], 0
    for term in terms:
        if not _is_near(term) or not (found := formulas.of(term.access.stmt, term.source[0])):
            return []
        parts = [node for each in (*found[0], found[1]) for node in nodes(each)]
        if any(isinstance(node, Apply) or getattr(node, "op", "") == "/" for node in parts):
            return []
        if any(loads(node.condition) for node in parts if isinstance(node, Select)) or any(map(loads, found[0])):
            return []
        extra += len(set(loads(found[1]))) - 1
        reads.append(([*(test for loop in term.access.bounds for test in _within(loop)), *found[0]], found[1]))
    return reads if extra <= _MOST_EXTRA_LOADS else []


def _unwrapped(subscript: Poly, nest: Sequence[Loop]) -> tuple[Poly, dict[int, int]]:
    """As it is away from the edges, with the shift on each axis that has a clamp or a remainder."""
    values: dict[Expr, Expr] = {}
    shifts = {}
    for atom in (each for each in subscript.operands if isinstance(each, Binary)):
        for axis, loop in enumerate(nest):
            left, right = Poly.of(atom.left), Poly.of(atom.right)
            edge = {"max": loop.start, "min": loop.stop - 1}.get(atom.op)
            gap = (right if left == edge else left) - loop.index if edge in (left, right) else None
            if atom.op == "%" and (loop.start, loop.stop) == (ZERO, right):
                gap = next((each for n in (0, 1) if (each := left - loop.index - right * n).constant is not None), None)
            if gap is None or not gap.constant or axis in shifts:
                continue
            if atom.op == "%" or (gap.constant < 0) == (atom.op == "max"):
                values[atom], shifts[axis] = gap + loop.index, gap.constant
    return subscript.put(values), shifts


def _shift(gap: Poly, slopes: Sequence[Poly]) -> Shift | None:
    found = [0] * len(slopes)
    for axis in sorted(range(len(slopes)), key=lambda n: (-len(slopes[n].terms[0][0]), -abs(slopes[n].terms[0][1]))):
        monomial, factor = slopes[axis].terms[0]
        found[axis] = round(dict(gap.terms).get(monomial, 0) / factor)
        gap -= slopes[axis] * found[axis]
    return None if gap.terms or max(map(abs, found)) > _FARTHEST else tuple(found)


def _factored(stmt: Stmt, nest: Sequence[Loop]) -> tuple[Expr, _Source]:
    """The term as a factor that is the same in every iteration, times the rest."""
    body = nest[-1].body
    moving = changed(body) | {loop.index for loop in nest}
    targets = Counter(map(target_of, statements(body)))
    once = {s.target: s.value for s in statements(body) if isinstance(s, Assign) and targets[s.target] == 1}
    branches = [
        side for each in statements(body) for side in each.blocks if any(s is stmt or holds(s, stmt) for s in side)
    ]

    def split(expr: Expr) -> tuple[Expr, Expr]:
        match expr:
            case Unary("-", operand):
                factor, rest = split(operand)
                return fold(Unary("-", factor, expr.type)), rest
            case Binary("*", left, right):
                for steady, other in ((left, right), (right, left)):
                    if moving.isdisjoint(symbols(steady)) and not loads(steady):
                        factor, rest = split(other)
                        return fold(Binary("*", steady, factor, expr.type)), rest
            case Symbol() if expr in once and (found := split(once[expr]))[1] in once:
                if isinstance(found[1], Symbol):
                    return found
        return constant(1, expr.type), expr

    factor, rest = split(stmt.exprs[0])
    is_shared = isinstance(rest, Symbol) and rest in once
    if branches and number(factor) is None and not isinstance(factor, Symbol):
        return constant(1, rest.type), (stmt.exprs[0], id(stmt))
    return factor, (rest, id(stmt) if not is_shared else id(branches[-1]) if branches else 0)


def _noting(
    body: Block, terms: Sequence[_Term], gone: Set[int], places: dict[_Source, Element], nest: Sequence[Loop]
) -> Block:
    """The body with each term left in a temporary, and not added. `gone` has the identities of sums to leave out."""
    origin = nest[0].origin
    held = {source: Symbol("share", place.type) for source, place in places.items()}
    by_statement = {id(term.access.stmt): term for term in terms}

    def one(stmt: Stmt) -> Block:
        if id(stmt) in gone:
            return ()
        if not (term := by_statement.get(id(stmt))):
            return (stmt.map_blocks(lambda inner: tuple(new for each in inner for new in one(each))),)
        tests = []
        for axis in () if _is_simple(term) else sorted(term.wrapped):
            loop, to = nest[axis], Poly.of(nest[axis].index) + term.shift[axis]
            tests.append(compare("<", to, loop.start) if term.shift[axis] < 0 else compare(">=", to, loop.stop))
        edge = (If(reduce(lambda a, b: Binary("||", a, b, INT), tests), (stmt,), (), origin),) if tests else ()
        return (Assign(held[term.source], term.source[0], origin), *edge)

    zeros = (Assign(each, constant(0, each.type), origin) for each in held.values())
    kept = (Assign(places[source], each, origin) for source, each in held.items())
    return (*zeros, *(new for stmt in body for new in one(stmt)), *kept)


def _is_simple(term: _Term) -> bool:
    """Whether it meets the edge in one row, or one column."""
    return [abs(term.shift[axis]) for axis in term.wrapped] == [1]


def _edge(term: _Term, places: dict[_Source, Element], nest: Sequence[Loop]) -> Block:
    (axis,) = term.wrapped
    loop, place, origin = nest[axis], places[term.source], nest[0].origin
    here, opposite = (loop.start, loop.stop - 1)[:: -term.shift[axis]]
    target = term.access.subscript
    bent = [atom for atom in target.operands if isinstance(atom, Binary) and loop.index in symbols(atom)]
    target = target.put({atom: opposite if atom.op == "%" else here for atom in bent}).put({loop.index: here})
    taken = replace(place, index=Poly.of(place.index).put({loop.index: here}))
    value = fold(Binary("*", term.factor, taken, taken.type))
    body = (Reduce(at(term.access.storage[0], target), value, ALWAYS_OPEN, origin),)
    others = [*nest[:axis], *nest[axis + 1 :]]
    return (_in_nest(others, body),) if others else body


def _in_nest(nest: Sequence[Loop], body: Block) -> Loop:
    return replace(nest[0], body=(_in_nest(nest[1:], body),) if nest[1:] else body)
