"""The guards under which distinct buffers do not overlap, and rows of a matrix do not run into each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import is_

from optimizer.analysis.accesses import Access, Storage, accesses, storage_of
from optimizer.analysis.facts import Facts, Scope, rise_of
from optimizer.analysis.ranges import Ranges
from optimizer.analysis.subscripts import Limits, limits, row_and_column, strides, union
from optimizer.ir.expr import ZERO, Cast, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Assume, Disjoint, Extent, Let, Refusal, Region, Scan, is_fixed, table_position
from optimizer.ir.simplify import compare, substitute
from optimizer.ir.stmt import Loop
from optimizer.ir.types import LONG, VOID, Pointer, Real, Type, size_of
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.columns import Columns
from optimizer.normalize.handles import private_arrays
from optimizer.normalize.integers import LARGEST_SIZE
from optimizer.normalize.scans import Search, assume_rise, range_scan, rows_apart
from optimizer.normalize.tables import pointers, rows_guard, unbounded
from optimizer.normalize.values import is_set

_SHORTEST_ROW = 16

_Searches = dict[Search, dict[Storage, Access]]


@dataclass(frozen=True)
class Premises:
    strict_aliasing: bool
    walked: Mapping[Symbol, tuple[Expr, ...]]
    """For the indices of loops: the conditions under which a solver comes to them, unless it converges at once."""
    small: Collection[Storage]
    """Arrays whose elements must be shown to fit an `OFFSET`."""
    measures_all: bool


def separate(region: Region, premises: Premises) -> Region:
    return _Extents(region, premises).guarded()


class _Extents:
    def __init__(self, region: Region, premises: Premises) -> None:
        self._region = region
        self._premises, self._strict = premises, premises.strict_aliasing
        self._assumptions = Assumptions(region.inputs, region.guards)
        self._found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
        self._named = [load for guard in region.guards if isinstance(guard, Let) for load in loads(guard.value)]
        scans = (access for guard in region.guards if isinstance(guard, Scan) for access in accesses(guard.body))
        self._found += [access for access in scans if isinstance(access.place, Element)]
        own = {guard.fills[0] for guard in region.guards if isinstance(guard, Scan) and guard.fills}
        self._found = [access for access in self._found if access.storage[0] not in own]
        self._own = own
        self._private = private_arrays(region)
        places = (*self._named, *(access.place for access in self._found))
        self._types = {storage_of(place): place.type for place in places}
        self._written = dict.fromkeys(access.storage for access in self._found if access.writes)
        self._columns = Columns(region.guards)
        self._indices: list[Symbol] = []

    def guarded(self) -> Region:
        self._check_choices()
        direct: dict[Storage, list[Limits]] = defaultdict(list)
        searches: _Searches = defaultdict(dict)
        reached: dict[Storage, list[Limits]] = defaultdict(list)
        unknown: set[Storage] = set()
        sure: set[Search] = set()
        for load in self._named:
            direct[storage_of(load)].append((Poly.of(load.index), Poly.of(load.index)))
        tabled = [access for access in self._found if access.storage[0].storage == "table"]
        for access in (access for access in self._found if access not in tabled):
            if access.storage in self._written:
                self._guard_rows(access.subscript, access)
            if own := self._columns.limits(access) or self._limits(access.subscript, access.bounds, ()):
                direct[access.storage].append(own)
            elif own := self._worked_out(access):
                direct[access.storage].append(own)
                reached[access.storage].append(own)
            elif not (self._premises.measures_all or self._rivals(access.storage)):
                unknown.add(access.storage)
            else:
                if any(each.writes for each in tabled):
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
        is_ragged = not any(a.writes or a.storage[0].getters or a.storage[0].levels > 1 for a in tabled)
        is_ragged = is_ragged and bool(searches or any(loads(x.trips) for a in tabled for x in a.loops))
        if tabled and not is_ragged:
            if searches:
                raise unbounded(next(iter(next(iter(searches.values())).values())))
            guards.append(rows_guard(tabled, measured, self._assumptions, self._may_alias))
        self._guard_offsets()
        copies = {access.storage: edges for access in self._found if (edges := self._columns.limits(access))}
        found_by_scans = [self._extent(storage, edges) for storage, edges in copies.items()]
        # An index array is read only once the arrays that lead to it are known to keep their values.
        for search in sorted(_joined(searches, sure), key=lambda search: search.level):
            first = next(iter(searches[search].values()))
            if search not in sure:
                raise unbounded(first)
            edges = range_scan(search, first.stmt.origin, guards)
            for storage, access in searches[search].items():
                reached[storage].append(edges)
                found_by_scans.append(self._extent(storage, edges))
                self._add(self._extent(storage, edges), measured, writes=access.writes)
        self._guard_rises()
        self._guard_ragged(tabled if is_ragged else [], measured)
        scanned = (
            self._extent(storage, union([*found, *direct.get(storage, ())], self._assumptions.facts))
            for storage, found in reached.items()
            if storage in self._written and storage not in unknown
        )
        return replace(self._region, guards=tuple(guards), scanned=tuple(scanned), measured=tuple(found_by_scans))

    def _guard_offsets(self) -> None:
        found: dict[Search, Access] = {}
        for access in (access for access in self._found if access.storage in self._premises.small):
            search, is_sure = self._search(access, Poly.of(Cast(access.place, LONG)))
            if not is_sure:
                raise unbounded(access)
            found.setdefault(search, access)
        for search in sorted(found, key=lambda search: search.level):
            low, high = range_scan(search, found[search].stmt.origin, self._assumptions.guards)
            tests = (compare(">=", low, ZERO), compare("<=", high, Poly.of(LARGEST_SIZE)))
            self._assumptions.guards += map(Assume, tests)

    def _guard_rises(self) -> None:
        """Rows whose entries are written can then run at once."""
        for known, access in {each: a for a in self._found for each in self._columns.rises(a)}.items():
            assume_rise(known, access.stmt.origin, self._assumptions.guards)
        for access in (access for access in self._found if access.writes):
            for rows, row in pairwise(access.loops):
                rise = rise_of(rows.index, rows.start, rows.stop, row.start, row.stop)
                is_known = all(map(self._assumptions.can_guard, (rows.start, rows.stop)))
                if rise and is_known and row.index in access.subscript.operands and self._is_known(row.start, [rows]):
                    kept = access.loops[: access.loops.index(rows) + 1]
                    if all(self._is_made(load, kept, [rows]) for load in loads(row.trips)) and self._run(kept[:-1]):
                        assume_rise(rise, access.stmt.origin, self._assumptions.guards)

    def _guard_ragged(self, found: Sequence[Access], measured: Sequence[tuple[Extent, bool]]) -> None:
        """Rows of any lengths, which the region only reads."""
        done: set[Search] = set()
        for access in found:
            table, type_ = access.storage[0], access.place.type
            search, is_sure = self._search(access)
            others = [e for e, writes in measured if writes and self._may_alias(e.first.type, type_)]
            written = (self._types[each] for each in self._written if not self._is_apart(each))
            moves = any(not self._strict or isinstance(each, Pointer) or size_of(each) == 1 for each in written)
            is_one = len({table_position(limit)[0] for limit in search.limits}) == 1
            if moves or not (is_sure and is_one and self._is_made(access.place, access.loops, ())):
                raise unbounded(access)
            if access.storage[1] or any(extent.first.path for extent in others):
                raise unbounded(access)
            if (key := replace(search, limits=(search.limits[0] + table, search.limits[1]))) not in done:
                done.add(key)
                row = Element(pointers(table, self._assumptions), ZERO, table.type)
                self._assumptions.guards += rows_apart(search, row, type_, others, access.stmt.origin)

    def _check_choices(self) -> None:
        """`p = c ? a : b` is `b` whenever `c` fails, and then no guard can hold the two apart."""
        for guard in self._region.guards:
            if isinstance(guard, Let) and isinstance(guard.value, Select) and (guard.symbol, ()) in self._types:
                for other, _ in self._rivals((guard.symbol, ())):
                    if other in guard.value.operands:
                        # One of the two is written, but a guard may be all that reads the other.
                        names = (guard.symbol, other)
                        access = next(each for name in names for each in self._found if each.storage[0] is name)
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
        measured += [] if self._is_apart(storage_of(extent.first)) else [(extent, writes)]

    def _rivals(self, storage: Storage) -> list[Storage]:
        """What it might overlap, where one of the two is written."""
        others = self._types if storage in self._written else self._written
        others = {} if self._is_apart(storage) else {other: None for other in others if not self._is_apart(other)}
        return [o for o in others if o[0] is not storage[0] and self._may_alias(self._types[o], self._types[storage])]

    def _is_apart(self, storage: Storage) -> bool:
        """Whether none of the user's pointers leads to it."""
        buffer, path = storage
        return buffer.storage == "heap" or buffer in self._private or any(field.is_getter for field in path or ())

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

    def _is_known(self, poly: Expr, free: Sequence[Loop]) -> bool:
        fixed = self._assumptions.fixed | {loop.index for loop in free}
        is_written = any(storage_of(load) in self._written for load in loads(poly))
        return not is_written and all(is_fixed(symbol, fixed) for symbol in symbols(poly))

    def _is_made(self, load: Expr, around: Sequence[Loop], kept: Sequence[Loop]) -> bool:
        """Whether the program makes the load in every iteration of the loops that it shares with a place in `around`.

        A solver's loop may be left out, if it is not among `kept`."""
        own = [a for a in self._found if a.place == load and len(a.loops) <= len(around)]
        own = [access for access in own if all(map(is_, access.loops, around))]
        if any(access.sure for access in own) or (isinstance(load, Element) and load.buffer in self._own):
            return True
        for loop in around:
            conditions = self._premises.walked.get(loop.index)
            made = (a for a in accesses((loop,)) if a.sure and any(a.stmt is b.stmt and a.place == load for b in own))
            if conditions is not None and isinstance(load, Element) and any(made):
                tests = conditions if load.buffer.storage == "table" else (*conditions, is_set(load.buffer))
                return all(map(self._assumptions.assume, tests))
            if any(loop is each for each in kept):
                break
        return False

    def _depth_of(self, load: Element, access: Access) -> int:
        """How many of the loops around the access must run for the program to make the load."""
        own = (a.loops for a in self._found if a.place == load and all(map(is_, a.loops, access.loops)))
        return min(map(len, (access.loops, *own)))

    def _run(self, loops: Sequence[Loop]) -> bool:
        return all(self._assumptions.assume(compare(">", loop.stop, loop.start)) for loop in loops)

    def _search(self, access: Access, value: Poly | None = None) -> tuple[Search, bool]:
        """For the subscript, or for `value`. And whether the program itself is sure to make every load of it."""
        if not value and (whole := self._columns.search(access, self._assumptions.fixed, self._written)):
            return whole, True
        value = value or access.subscript
        for depth in range(1, len(access.loops) + 1):
            outer = access.loops[:depth]
            own = self._limits(value, access.loops[depth:], outer)
            if own is None or not all(
                self._is_known(edge, outer) for loop in outer for edge in (loop.start, loop.stop)
            ):
                continue
            needed = symbols(own[0]) | symbols(own[1])
            deepest = max((self._depth_of(load, access) for limit in own for load in loads(limit)), default=0)
            if not all(map(self._assumptions.can_guard, (loop.trips for loop in access.loops[depth:deepest]))):
                continue
            is_sure = self._run(access.loops[depth:deepest])
            kept: list[Loop] = []
            for loop in reversed(outer):
                if loop.index in needed or not self._assumptions.can_guard(loop.trips):
                    kept.insert(0, loop)
                    needed |= symbols(loop.start) | symbols(loop.stop)
                else:
                    is_sure = is_sure and self._assumptions.assume(compare(">", loop.stop, loop.start))
            read = (*own, *(edge for loop in kept for edge in (loop.start, loop.stop)))
            made = (self._is_made(load, access.loops, kept) for each in read for load in loads(each))
            tests = () if access.sure or all(made) else self._row_tests(access, kept)
            self._indices += [Symbol("k", LONG) for _ in kept[len(self._indices) :]]
            names = dict(zip((loop.index for loop in kept), self._indices, strict=False))
            edges = [Poly.of(substitute(edge, names)) for x in kept for edge in (x.start, x.stop)]
            low, high = (Poly.of(substitute(limit, names)) for limit in own)
            walk = tuple(zip(names.values(), edges[::2], edges[1::2], strict=True))
            conditions = tuple(substitute(test, names) for test in tests or ())
            return Search(walk, (low, high), conditions), is_sure and tests is not None
        raise unbounded(access)

    def _row_tests(self, access: Access, kept: Sequence[Loop]) -> tuple[Expr, ...] | None:
        """If only tests of what never changes keep some rows from the access, a scan can pass over the same rows."""
        rows = kept[:1]
        own = next((a for a in accesses(rows) if a.stmt is access.stmt and a.place == access.place), None)
        if not (own and own.conditions and all(map(is_, own.loops, own.bounds))):
            return None
        read = [load for test in own.conditions for load in loads(test)]
        if any(loads(load.index) or load.buffer.storage == "table" for load in read):
            return None
        first = (load for load in loads(own.conditions[0]) if rows[0].index in symbols(load))
        is_reached = any(self._is_made(load, access.loops, kept) for load in first)
        if not is_reached or not all(self._is_known(test, rows) for test in own.conditions):
            return None
        used = (*read, *loads(access.place), *(load for loop in kept for load in loads(loop.trips + loop.start)))
        arrays = dict.fromkeys(load.buffer for load in used if load.buffer in self._assumptions.fixed)
        return own.conditions if all(self._assumptions.assume(is_set(each)) for each in arrays) else None

    def _extent(self, storage: Storage, edges: Limits) -> Extent:
        return Extent(*(Element(storage[0], limit, self._types[storage], storage[1] or ()) for limit in edges))


def _is_walked(stride: Poly, around: Sequence[Loop]) -> bool:
    """Whether it is a product, such as the size of a plane, that one loop runs through."""
    return len(stride.terms[0][0]) > 1 and any(loop.trips == stride for loop in around)


def _joined(searches: _Searches, sure: set[Search]) -> _Searches:
    """Those of `nodes[4 * k]` to `nodes[4 * k + 3]`, which lead to the same arrays, become one of `nodes[k]`."""
    groups: dict[tuple[Search, Poly, int, frozenset[Storage]], dict[int, Search]] = defaultdict(dict)
    for search, reached in searches.items():
        load, *others = {load for limit in search.limits for load in loads(limit)} or (None,)
        if load and not others and search in sure and len(search.loops) == 1 and not search.conditions:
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
