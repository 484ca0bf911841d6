"""How far the columns of a flat copy reach, and the subscripts that they hold. Guards may read all of a column."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Set

from optimizer.analysis.accesses import Access, Storage, accesses, storage_of
from optimizer.analysis.facts import Rise, rise_of
from optimizer.analysis.subscripts import Limits
from optimizer.ir.expr import ZERO, Element, Poly, Symbol, loads, symbols
from optimizer.ir.lists import column_of, lists_of
from optimizer.ir.region import Guard, Region, is_fixed
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Loop
from optimizer.ir.types import LONG
from optimizer.normalize.copies import copied
from optimizer.normalize.scans import Search


def repeated_sweeps(region: Region) -> list[tuple[Loop, ...] | None]:
    """For each pass over its lists that is repeated: the loops down to that over the rows, or None within a `while`.

    In a region with no list, the passes over the vertices count."""
    calls = copied(region.guards)
    walked = {symbol for symbol, call in calls.items() if (lists := lists_of(call)) and lists.walk}
    columns = {s for s, call in calls.items() if column_of(call) and (call.arguments[0] in walked or not walked)}
    found: dict[int, tuple[Loop, ...] | None] = {}
    for access in (access for access in accesses(region.body) if access.storage[0] in columns and access.loops):
        is_in_list = not columns.isdisjoint(symbols(access.loops[-1].start))
        loops = access.loops[: len(access.loops) - is_in_list]
        if loops and (access.repeats or len(loops) > 1):
            found[id(loops[-1])] = None if access.repeats else loops
    return list(found.values())


class Columns:
    def __init__(self, guards: Iterable[Guard]) -> None:
        self._calls = copied(guards)
        self._index = Symbol("k", LONG)

    def limits(self, access: Access) -> Limits | None:
        if (call := self._calls.get(access.storage[0])) is None or (column := column_of(call)) is None:
            return None
        return ZERO, Poly.of(call.arguments[0]) - 1 if column.value else self._rows(access.storage[0])

    def search(self, access: Access, fixed: Set[Symbol], written: Collection[Storage]) -> Search | None:
        """Through the whole column, if the subscript is read from one. A store must come to all its lists."""
        load, *others = set(loads(access.subscript)) or (None,)
        if load is None or others or load.buffer not in self._calls or (entry := Poly.of(load.index).atom) is None:
            return None
        if not isinstance(entry, Symbol) or not (column := column_of(self._calls[load.buffer])) or not column.value:
            return None
        own = Element(load.buffer, Poly.of(self._index), load.type)
        value = Poly.of(substitute(access.subscript, {entry: Poly.of(self._index)}))
        rest = symbols(access.subscript.map(lambda atom: ZERO if loads(atom) else atom)) | (
            symbols(value) - symbols(own)
        )
        if storage_of(load) in written or not all(is_fixed(symbol, set(fixed)) for symbol in rest):
            return None
        entries = Poly.of(self._calls[load.buffer].arguments[0])
        walks = [loop for loop in access.loops if loop.index is entry]
        is_whole = any((loop.start, loop.stop) == (ZERO, entries) or self._rise(loop, access) for loop in walks)
        return Search(((self._index, ZERO, entries),), (value, value)) if is_whole or not access.writes else None

    def rises(self, access: Access) -> list[Rise]:
        """Of the offsets of the lists that it is in."""
        return [rise for loop in access.loops if (rise := self._rise(loop, access))]

    def _rise(self, walk: Loop, access: Access) -> Rise | None:
        """If a loop around it goes through all the lists."""
        offset = walk.start.atom
        if not (isinstance(offset, Element) and offset.buffer in self._calls):
            return None
        for rows in access.loops:
            if Poly.of(offset.index) == Poly.of(rows.index) - rows.start and rows.trips == self._rows(offset.buffer):
                return rise_of(rows.index, rows.start, rows.stop, walk.start, walk.stop)
        return None

    def _rows(self, column: Symbol) -> Poly:
        lists = self._calls[column].arguments[0]
        assert isinstance(lists, Symbol)
        first, stop, *_ = self._calls[lists].arguments
        return Poly.of(stop) - first
