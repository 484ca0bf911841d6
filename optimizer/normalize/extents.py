"""The guards under which distinct buffers do not overlap, and rows of a matrix do not run into each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Access, Storage, accesses, storage_of
from optimizer.analysis.facts import Scope
from optimizer.analysis.subscripts import row_and_column, strides
from optimizer.ir.expr import Binary, Const, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Disjoint, Extent, Let, Refusal, Region, Scan, is_fixed
from optimizer.ir.simplify import compare, extreme, substitute
from optimizer.ir.stmt import Assign, Block, Loop, Origin
from optimizer.ir.types import LONG, Real, Type
from optimizer.normalize.assumptions import Assumptions

_FAR = 1 << 60
Limits = tuple[Poly, Poly]


@dataclass(frozen=True)
class _Search:
    """Loops over index arrays, and the subscripts that each of their iterations may reach."""

    loops: tuple[tuple[Symbol, Poly, Poly], ...]
    limits: Limits

    @property
    def level(self) -> int:
        """How many loads, one after the other, lead to the subscript."""
        return max(map(_depth, self.limits)) + sum(bool(loads(start) or loads(stop)) for _, start, stop in self.loops)


def separate(region: Region, *, strict_aliasing: bool) -> Region:
    return _Extents(region, strict_aliasing=strict_aliasing).guarded()


class _Extents:
    def __init__(self, region: Region, *, strict_aliasing: bool) -> None:
        self._region = region
        self._strict = strict_aliasing
        self._assumptions = Assumptions(region.inputs, region.guards)
        self._found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
        self._named = [load for guard in region.guards if isinstance(guard, Let) for load in loads(guard.value)]
        places = (*self._named, *(access.place for access in self._found))
        self._types = {storage_of(place): place.type for place in places}
        self._written = dict.fromkeys(access.storage for access in self._found if access.writes)
        self._indices: list[Symbol] = []

    def guarded(self) -> Region:
        direct: dict[Storage, list[Limits]] = defaultdict(list)
        searches: dict[_Search, dict[Storage, Access]] = defaultdict(dict)
        sure: set[_Search] = set()
        for load in self._named:
            direct[storage_of(load)].append((Poly.of(load.index), Poly.of(load.index)))
        for access in self._found:
            if access.storage in self._written:
                self._guard_rows(access)
            if not self._rivals(access.storage):
                continue
            if limits := self._limits(access.subscript, access.loops, ()):
                direct[access.storage].append(limits)
                continue
            search, is_sure = self._search(access)
            searches[search].setdefault(access.storage, access)
            sure |= {search} if is_sure else set()

        extents = {storage: self._extent(storage, self._union(limits)) for storage, limits in direct.items()}
        guards = self._assumptions.guards
        order = list(self._written)
        for storage, extent in extents.items():
            earlier = order[: order.index(storage)] if storage in order else order
            guards += [Disjoint(extents[rival], extent) for rival in self._rivals(storage) if rival in earlier]
        # An index array is read only once the arrays that lead to it are known to keep their values.
        for search in sorted(searches, key=lambda search: search.level):
            first = next(iter(searches[search].values()))
            if search not in sure:
                raise _unbounded(first)
            scan = _scan(search, first.stmt.origin)
            guards.append(scan)
            for storage in searches[search]:
                extent = self._extent(storage, (Poly.of(scan.results[0]), Poly.of(scan.results[1])))
                guards += [Disjoint(extents[rival], extent) for rival in self._rivals(storage) if rival in order]
        return replace(self._region, guards=tuple(guards))

    def _rivals(self, storage: Storage) -> list[Storage]:
        """What it might overlap, where one of the two is written."""
        others = self._types if storage in self._written else self._written
        return [o for o in others if o[0] is not storage[0] and self._may_alias(self._types[o], self._types[storage])]

    def _may_alias(self, left: Type, right: Type) -> bool:
        has_bytes = any(getattr(type_, "bits", 0) == 8 for type_ in (left, right))
        return not self._strict or has_bytes or isinstance(left, Real) == isinstance(right, Real)

    def _guard_rows(self, access: Access) -> None:
        indices = {loop.index for loop in access.loops}
        scope = Scope.of(access.loops)
        for stride in strides(access.subscript, indices):
            _, column = row_and_column(access.subscript, stride)
            if not indices.isdisjoint(symbols(column)) and self._assumptions.require(column, scope):
                self._assumptions.require(stride - 1 - column, scope)
                return

    def _limits(self, subscript: Poly, loops: Sequence[Loop], free: Sequence[Loop]) -> Limits | None:
        """Over `loops`. With `free` loops they may read those loops' indices, and arrays that nothing writes."""
        ranges = Scope.of(loops).ranges
        low, high = (self._assumptions.facts.bound(subscript, ranges, upper=upper) for upper in (False, True))
        if low is None or high is None:
            return None
        if free:
            return (low, high) if self._is_known(low, free) and self._is_known(high, free) else None
        return (low, high) if self._assumptions.can_guard(low) and self._assumptions.can_guard(high) else None

    def _is_known(self, poly: Poly, free: Sequence[Loop]) -> bool:
        fixed = self._assumptions.fixed | {loop.index for loop in free}
        is_written = any(storage_of(load) in self._written for load in loads(poly))
        return not is_written and all(is_fixed(symbol, fixed) for symbol in symbols(poly))

    def _search(self, access: Access) -> tuple[_Search, bool]:
        """And whether the program itself is sure to make every load of it."""
        for depth in range(1, 0 if access.writes else len(access.loops) + 1):
            outer = access.loops[:depth]
            limits = self._limits(access.subscript, access.loops[depth:], outer)
            if limits is None or not all(
                self._is_known(edge, outer) for loop in outer for edge in (loop.start, loop.stop)
            ):
                continue
            needed, is_sure = symbols(limits[0]) | symbols(limits[1]), access.sure
            if loads(access.subscript) and depth < len(access.loops):
                is_sure &= all(self._assumptions.assume(compare(">", x.stop, x.start)) for x in access.loops[depth:])
            kept: list[Loop] = []
            for loop in reversed(outer):
                if loop.index in needed or not self._assumptions.can_guard(loop.trips):
                    kept.insert(0, loop)
                    needed |= symbols(loop.start) | symbols(loop.stop)
                else:
                    is_sure = is_sure and self._assumptions.assume(compare(">", loop.stop, loop.start))
            self._indices += [Symbol("k", LONG) for _ in kept[len(self._indices) :]]
            names = dict(zip((loop.index for loop in kept), self._indices, strict=False))
            edges = [Poly.of(substitute(edge, names)) for x in kept for edge in (x.start, x.stop)]
            low, high = (Poly.of(substitute(limit, names)) for limit in limits)
            return _Search(tuple(zip(names.values(), edges[::2], edges[1::2], strict=True)), (low, high)), is_sure
        raise _unbounded(access)

    def _union(self, limits: list[Limits]) -> Limits:
        def outermost(op: str, sign: int, edges: Iterator[Poly]) -> Poly:
            best, *others = dict.fromkeys(edges)
            for edge in others:
                if self._assumptions.facts.proves((edge - best) * sign):
                    best = edge
                elif not self._assumptions.facts.proves((best - edge) * sign):
                    best = extreme(op, best, edge)
            return best

        return outermost("min", -1, (low for low, _ in limits)), outermost("max", 1, (high for _, high in limits))

    def _extent(self, storage: Storage, limits: Limits) -> Extent:
        return Extent(*(Element(storage[0], limit, self._types[storage], storage[1] or ()) for limit in limits))


def _depth(expr: Expr) -> int:
    return isinstance(expr, Element) + max(map(_depth, expr.operands), default=0)


def _scan(search: _Search, origin: Origin) -> Scan:
    low, high = Symbol("low", LONG), Symbol("high", LONG)
    body: Block = (
        Assign(low, Binary("min", Poly.of(low), search.limits[0], LONG), origin),
        Assign(high, Binary("max", Poly.of(high), search.limits[1], LONG), origin),
    )
    for index, start, stop in reversed(search.loops):
        body = (Loop(index, start, stop, body, origin),)
    return Scan((Assign(low, Const(_FAR, LONG), origin), Assign(high, Const(-_FAR, LONG), origin), *body), (low, high))


def _unbounded(access: Access) -> Refusal:
    cause = f"no guard can tell how far `{show(access.place)}` reaches, so it may overlap another array"
    return Refusal("unbounded-access", access.stmt.origin, cause)
