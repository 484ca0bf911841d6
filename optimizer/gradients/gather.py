"""Turn the adjoint of a stencil, which adds to the neighbours of each point, into a stencil that reads them.

    for i: u[i - 1] += c * v[i]        for i: t[i] = v[i]
           u[i + 1] += c * v[i]   =>   for p: u[p] += c * (t[p + 1] + t[p - 1])

`t` has a border of zeros, so the second nest needs no test. Where a subscript is clamped or wraps around, the few
terms at the edge are added one by one.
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
from optimizer.gradients.slicing import changed
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Expr, Poly, Symbol, Unary, loads, symbols
from optimizer.ir.simplify import compare, constant, extreme, fold, number
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT
from optimizer.ir.walk import escapes, has_loop, holds, ordered, statements, target_of

_FARTHEST = 16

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


def gathered(block: Block, adjoints: Set[Symbol], arrays: Arrays) -> Block:
    return _Gatherer(adjoints, arrays).block(block, ())


class _Gatherer:
    def __init__(self, adjoints: Set[Symbol], arrays: Arrays) -> None:
        self._adjoints, self._arrays = adjoints, arrays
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
        found = []
        for array in ordered(changed(body) & self._adjoints & self._arrays.lengths.keys()):
            own = [access for access in accesses((outer,)) if access.storage[0] is array]
            for centre, terms in _stencils(own, nest) if all(access.is_sum for access in own) else ():
                if box := self._box(array, centre, terms, nest, around):
                    found.append((array, centre, terms, box))
        if not found:
            return ()
        every = [(term, box) for _, _, terms, box in found for term in terms]
        places = self._temporaries(every, nest)
        first = _in_nest(nest, _noting(body, [term for term, _ in every], places, nest))
        edges = (_edge(term, places, nest) for term, _ in every if _is_simple(term))
        return (first, *(_gather(*each, places, nest) for each in found), *(stmt for each in edges for stmt in each))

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
        self, terms: Sequence[tuple[_Term, Sequence[tuple[int, int]]]], nest: Sequence[Loop]
    ) -> dict[_Source, Element]:
        """Nests over the same points share them, as their borders stay zero."""
        index, length, shape = ZERO, ONE, []
        for axis, loop in reversed(list(enumerate(nest))):
            before = max(0, *(term.shift[axis] - box[axis][0] for term, box in terms))
            after = max(0, *(box[axis][1] - term.shift[axis] for term, box in terms))
            index += length * (Poly.of(loop.index) - loop.start + before)
            length *= self._arrays.named("pitch", loop.trips + before + after)
            shape.append((loop.trips, before, after))
        places = {}
        for number_, source in enumerate(dict.fromkeys(term.source for term, _ in terms)):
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
            terms = [replace(term, shift=tuple(map(sub, term.shift, by))) for term in found]
            uses = Counter(term.source for term in terms)
            usual = Counter(term.shift for term in terms if uses[term.source] == 1 and not term.wrapped).most_common(1)
            stay = [t for t in terms if usual and t.shift == usual[0][0] and uses[t.source] == 1 and not t.wrapped]
            yield centre, [term for term in terms if not any(term is each for each in stay)]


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


def _noting(body: Block, terms: Sequence[_Term], places: dict[_Source, Element], nest: Sequence[Loop]) -> Block:
    """The body with each term left in a temporary, and not added."""
    origin = nest[0].origin
    held = {source: Symbol("share", place.type) for source, place in places.items()}
    by_statement = {id(term.access.stmt): term for term in terms}

    def one(stmt: Stmt) -> Block:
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


def _gather(
    array: Symbol,
    centre: Poly,
    terms: Sequence[_Term],
    box: Sequence[tuple[int, int]],
    places: dict[_Source, Element],
    nest: Sequence[Loop],
) -> Loop:
    type_, indices = target_type(array), [loop.index.fresh() for loop in nest]

    def add(left: Expr, right: Expr) -> Expr:
        return Binary("+", left, right, type_)

    def moved(poly: Poly, shift: Sequence[int]) -> Poly:
        return poly.put({old.index: Poly.of(new) - by for old, new, by in zip(nest, indices, shift, strict=True)})

    parts: dict[Expr, list[Expr]] = {}
    for term in terms:
        place = places[term.source]
        parts.setdefault(term.factor, []).append(replace(place, index=moved(Poly.of(place.index), term.shift)))
    value = reduce(add, (fold(Binary("*", factor, reduce(add, own), type_)) for factor, own in parts.items()))
    wider = [
        replace(loop, index=index, start=loop.start + low, stop=loop.stop + high)
        for loop, index, (low, high) in zip(nest, indices, box, strict=True)
    ]
    return _in_nest(wider, (Reduce(at(array, moved(centre, [0] * len(nest))), value, ALWAYS_OPEN, nest[0].origin),))


def _in_nest(nest: Sequence[Loop], body: Block) -> Loop:
    return replace(nest[0], body=(_in_nest(nest[1:], body),) if nest[1:] else body)
