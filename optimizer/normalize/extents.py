"""The guards under which distinct buffers do not overlap, and rows of a matrix do not run into each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from optimizer.analysis.accesses import Access, Storage, accesses, storage_of
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.ranges import Ranges
from optimizer.analysis.subscripts import Limits, limits, row_and_column, strides, union
from optimizer.ir.expr import ZERO, Binary, Const, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Assume, Disjoint, Extent, Let, Refusal, Region, Scan, is_fixed
from optimizer.ir.simplify import compare, substitute
from optimizer.ir.stmt import Assign, Block, Loop, Origin
from optimizer.ir.types import LONG, VOID, Pointer, Real, Type
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.tables import rows_guard, unbounded

_FAR = 1 << 60
_SHORTEST_ROW = 16


@dataclass(frozen=True)
class _Search:
    """Loops over index arrays, and the subscripts that each of their iterations may reach."""

    loops: tuple[tuple[Symbol, Poly, Poly], ...]
    limits: Limits

    @property
    def level(self) -> int:
        """How many loads, one after the other, lead to the subscript."""
        return max(map(_depth, self.limits)) + sum(bool(loads(start) or loads(stop)) for _, start, stop in self.loops)


_Searches = dict[_Search, dict[Storage, Access]]


def separate(region: Region, *, strict_aliasing: bool) -> Region:
    return _Extents(region, strict_aliasing=strict_aliasing).guarded()


class _Extents:
    def __init__(self, region: Region, *, strict_aliasing: bool) -> None:
        self._region = region
        self._strict = strict_aliasing
        self._assumptions = Assumptions(region.inputs, region.guards)
        self._found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
        self._named = [load for guard in region.guards if isinstance(guard, Let) for load in loads(guard.value)]
        scans = (access for guard in region.guards if isinstance(guard, Scan) for access in accesses(guard.body))
        self._found += [access for access in scans if isinstance(access.place, Element)]
        places = (*self._named, *(access.place for access in self._found))
        self._types = {storage_of(place): place.type for place in places}
        self._written = dict.fromkeys(access.storage for access in self._found if access.writes)
        self._indices: list[Symbol] = []

    def guarded(self) -> Region:
        self._check_choices()
        direct: dict[Storage, list[Limits]] = defaultdict(list)
        searches: _Searches = defaultdict(dict)
        reached: dict[Storage, list[Limits]] = defaultdict(list)
        unknown: set[Storage] = set()
        sure: set[_Search] = set()
        for load in self._named:
            direct[storage_of(load)].append((Poly.of(load.index), Poly.of(load.index)))
        tabled = [access for access in self._found if access.storage[0].storage == "table"]
        for access in (access for access in self._found if access not in tabled):
            if access.storage in self._written:
                self._guard_rows(access.subscript, access)
            if own := self._limits(access.subscript, access.bounds, ()):
                direct[access.storage].append(own)
            elif own := self._worked_out(access):
                direct[access.storage].append(own)
                reached[access.storage].append(own)
            elif not self._rivals(access.storage):
                unknown.add(access.storage)
            else:
                if tabled:
                    raise unbounded(access)
                search, is_sure = self._search(access)
                if search not in searches or access.writes or access.storage not in searches[search]:
                    searches[search][access.storage] = access
                sure |= {search} if is_sure else set()

        guards = self._assumptions.guards
        measured: list[tuple[Extent, bool]] = []
        for storage, found in direct.items():
            self._add(
                self._extent(storage, union(found, self._assumptions.facts)), measured, writes=storage in self._written
            )
        if tabled:
            guards.append(rows_guard(tabled, measured, self._assumptions, self._may_alias))
        # An index array is read only once the arrays that lead to it are known to keep their values.
        for search in sorted(_joined(searches, sure), key=lambda search: search.level):
            first = next(iter(searches[search].values()))
            if search not in sure:
                raise unbounded(first)
            guards.append(scan := _scan(search, first.stmt.origin))
            for storage, access in searches[search].items():
                reached[storage].append((Poly.of(scan.results[0]), Poly.of(scan.results[1])))
                self._add(self._extent(storage, reached[storage][-1]), measured, writes=access.writes)
        scanned = (
            self._extent(storage, union([*found, *direct.get(storage, ())], self._assumptions.facts))
            for storage, found in reached.items()
            if storage in self._written and storage not in unknown
        )
        return replace(self._region, guards=tuple(guards), scanned=tuple(scanned))

    def _check_choices(self) -> None:
        """`p = c ? a : b` is `b` whenever `c` fails, and then no guard can hold the two apart."""
        for guard in self._region.guards:
            if isinstance(guard, Let) and isinstance(guard.value, Select) and (guard.symbol, ()) in self._types:
                for other, _ in self._rivals((guard.symbol, ())):
                    if other in guard.value.operands:
                        access = next(each for each in self._found if each.storage[0] is guard.symbol)
                        cause = f"it uses `{other.name}` under two names, of which a condition chooses one"
                        raise Refusal("varying-pointer", access.stmt.origin, cause)

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self._region.body, self._assumptions.facts)

    def _worked_out(self, access: Access) -> Limits | None:
        found = self._ranges.limits(access.subscript, access)
        return found if found and all(map(self._assumptions.can_guard, found)) else None

    def _add(self, extent: Extent, measured: list[tuple[Extent, bool]], *, writes: bool) -> None:
        rivals = self._rivals(storage_of(extent.first))
        earlier = (
            other for other, is_written in measured if (writes or is_written) and storage_of(other.first) in rivals
        )
        self._assumptions.guards += [Disjoint(other, extent) for other in earlier]
        measured += [] if _is_apart(storage_of(extent.first)) else [(extent, writes)]

    def _rivals(self, storage: Storage) -> list[Storage]:
        """What it might overlap, where one of the two is written."""
        others = self._types if storage in self._written else self._written
        others = {} if _is_apart(storage) else {other: None for other in others if not _is_apart(other)}
        return [o for o in others if o[0] is not storage[0] and self._may_alias(self._types[o], self._types[storage])]

    def _may_alias(self, left: Type, right: Type) -> bool:
        if self._strict and isinstance(left, Pointer) and isinstance(right, Pointer):
            targets = (left.target, right.target)
            return VOID in targets or isinstance(targets[0], Pointer) == isinstance(targets[1], Pointer)
        has_bytes = any(getattr(type_, "bits", 0) == 8 for type_ in (left, right))
        return not self._strict or has_bytes or isinstance(left, Real) == isinstance(right, Real)

    def _guard_rows(self, subscript: Poly, access: Access) -> None:
        """A small constant factor, as in `y[2 * i + j]`, is no length of a row."""
        indices = {loop.index for loop in access.loops}
        scope = Scope.of(access.bounds)
        likely = sorted(strides(subscript, indices), key=lambda each: not _is_walked(each, access.loops))
        for stride in likely:
            row, column = row_and_column(subscript, stride)
            is_column = not indices.isdisjoint(symbols(column)) and (stride.constant or _SHORTEST_ROW) >= _SHORTEST_ROW
            if is_column and self._leaves_row(column, stride, access):
                continue
            if is_column and self._assumptions.require(column, scope):
                if self._assumptions.require(stride - 1 - column, scope):
                    self._assumptions.require(stride - 1)
                    self._guard_rows(row, access)
                return

    def _leaves_row(self, column: Poly, stride: Poly, access: Access) -> bool:
        """Whenever its loops run, so that a guard against it would always fail."""
        running = (Assume(compare(">", loop.stop, loop.start)) for loop in access.bounds)
        facts = Facts((*self._assumptions.guards, *running))
        found = limits(column, access.bounds, facts)
        return found is not None and (facts.proves(-found[0] - 1) or facts.proves(found[1] - stride))

    def _limits(self, subscript: Poly, loops: Sequence[Loop], free: Sequence[Loop]) -> Limits | None:
        """Over `loops`. With `free` loops they may read those loops' indices, and arrays that nothing writes."""
        if not (found := limits(subscript, loops, self._assumptions.facts)):
            return None
        low, high = found
        if free:
            return (low, high) if self._is_known(low, free) and self._is_known(high, free) else None
        return (low, high) if self._assumptions.can_guard(low) and self._assumptions.can_guard(high) else None

    def _is_known(self, poly: Poly, free: Sequence[Loop]) -> bool:
        fixed = self._assumptions.fixed | {loop.index for loop in free}
        is_written = any(storage_of(load) in self._written for load in loads(poly))
        return not is_written and all(is_fixed(symbol, fixed) for symbol in symbols(poly))

    def _search(self, access: Access) -> tuple[_Search, bool]:
        """And whether the program itself is sure to make every load of it."""
        for depth in range(1, len(access.loops) + 1):
            outer = access.loops[:depth]
            own = self._limits(access.subscript, access.loops[depth:], outer)
            if own is None or not all(
                self._is_known(edge, outer) for loop in outer for edge in (loop.start, loop.stop)
            ):
                continue
            needed, is_sure = symbols(own[0]) | symbols(own[1]), access.sure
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
            low, high = (Poly.of(substitute(limit, names)) for limit in own)
            return _Search(tuple(zip(names.values(), edges[::2], edges[1::2], strict=True)), (low, high)), is_sure
        raise unbounded(access)

    def _extent(self, storage: Storage, edges: Limits) -> Extent:
        return Extent(*(Element(storage[0], limit, self._types[storage], storage[1] or ()) for limit in edges))


def _is_walked(stride: Poly, around: Sequence[Loop]) -> bool:
    """Whether it is a product, such as the size of a plane, that one loop runs through."""
    return len(stride.terms[0][0]) > 1 and any(loop.trips == stride for loop in around)


def _joined(searches: _Searches, sure: set[_Search]) -> _Searches:
    """Those of `nodes[4 * k]` to `nodes[4 * k + 3]`, which lead to the same arrays, become one of `nodes[k]`."""
    groups: dict[tuple[_Search, Poly, int, frozenset[Storage]], dict[int, _Search]] = defaultdict(dict)
    for search, reached in searches.items():
        load, *others = {load for limit in search.limits for load in loads(limit)} or (None,)
        if load and not others and search in sure and len(search.loops) == 1:
            (index, _, _), at = search.loops[0], Poly.of(load.index)
            low, high = (limit.put({load: replace(load, index=Poly.of(index))}) for limit in search.limits)
            is_alone = all(index not in symbols(limit.put({load: ZERO})) for limit in search.limits)
            if is_alone and (width := (at.slope(index) or ZERO).constant):
                flat = replace(search, limits=(low, high))
                groups[flat, at - at.offset, width, frozenset(reached)][at.offset] = search
    for (flat, row, width, _), members in groups.items():
        ((index, start, stop),) = flat.loops
        if width > 1 and sorted(members) == list(range(min(members), min(members) + width)):
            first, last = (row.put({index: edge}) + min(members) for edge in (start, stop))
            sure.add(whole := replace(flat, loops=((index, first, last),)))
            for search in members.values():
                for storage, access in searches.pop(search).items():
                    if access.writes or storage not in searches[whole]:
                        searches[whole][storage] = access
    return searches


def _is_apart(storage: Storage) -> bool:
    """Whether none of the user's pointers leads to it."""
    return storage[0].storage == "heap" or any(field.is_getter for field in storage[1] or ())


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
