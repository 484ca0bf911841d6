"""Loops over adjacency lists become counted loops over flat copies.

    for (e = head[v]; e; e = e->next) S(e->to)    =>    for k in [offsets[v], offsets[v + 1]): S(to[k])

The copy has the entries in the order of the walk, so no sum is reordered. The inspector reads what the program is
sure to read, and beyond that only other members of an entry and other lists of a container.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Expr, Poly, Symbol, loads, nodes, symbols
from optimizer.ir.lists import POSITION, ROW, Walk, column_of, lists_of, query_of
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import number, substitute
from optimizer.ir.stmt import Assign, Block, Exit, Jump, Loop, While
from optimizer.ir.types import INT, Int, Pointer, Real
from optimizer.ir.walk import assigned, effects, escapes, has_loop, loops, map_exprs, statements, stores, target_of
from optimizer.normalize.columns import repeated_sweeps
from optimizer.normalize.copies import CopiedValues, Frame, copied, is_at_hand, uncast, unresolved
from optimizer.normalize.counting import Count, effects_of
from optimizer.normalize.flow import Flow, Result
from optimizer.normalize.loopforms import as_plain_walks
from optimizer.normalize.values import Place


def with_flat_versions(body: Block, versions: Callable[[bool], list[Region]]) -> list[Region]:
    """`versions` normalizes the body, with copies or without. Copies are for what cannot be had without them."""
    parts = [node for stmt in statements(body) for expr in stmt.exprs for node in nodes(expr)]
    if any(query_of(node) for node in parts):
        return versions(True)
    is_nested = any(isinstance(stmt, While) and has_loop(stmt.body) for stmt in statements(body))
    plain: list[Region] = []
    refusal = None
    try:
        plain = versions(False)
    except Refusal as caught:
        if not is_nested or caught.code not in ("varying-pointer", "unbounded-access"):
            raise
        refusal = caught
    if plain and not (is_nested and (any(map(_is_row_length, parts)) or any(map(_follows_links, plain)))):
        return plain
    try:
        flat = list(filter(_is_graph, versions(True)))
        plain = flat if any(map(repeated_sweeps, flat)) or not plain else plain
    except Refusal as caught:
        refusal = caught if caught.code in ("lists", "unsure-list") else refusal
    if refusal and not plain:
        raise refusal
    return plain


def _is_row_length(expr: Expr) -> bool:
    """Without a copy, a guard would hold all rows to one length."""
    is_getter = isinstance(expr, Element) and bool(expr.path) and expr.path[-1].is_getter
    return is_getter and isinstance(expr.type, Int)


def _follows_links(region: Region) -> bool:
    inner = (stmt for loop in loops(region.body) for stmt in loop.body if isinstance(stmt, While))
    return any(loads(access.subscript) for access in accesses(inner))


def _is_graph(region: Region) -> bool:
    """Whether the entries of its lists lead elsewhere. The rows of a dense matrix gain nothing by a copy."""
    columns = {symbol for symbol, call in copied(region.guards).items() if (own := column_of(call)) and own.value}
    return any(not columns.isdisjoint(symbols(access.subscript)) for access in accesses(region.body))


class WalkingFlow(Flow):
    _values: CopiedValues

    def whole(self, body: Block, place: Place) -> Block:
        body, _ = self.block(as_plain_walks(body), place)
        _check_reads(body, self._values)
        return map_exprs(body, self._values.without_cursors)

    def _loop(self, loop: While, before: Place) -> Result:
        changed = assigned((loop,))
        inside = replace(before, known={s: value for s, value in before.known.items() if s not in changed})
        found = None
        with suppress(Refusal):
            found = self._probe(loop, before, inside)
        if found is None:
            return super()._loop(loop, before)
        variable, frame, raw = found
        if _is_counted(raw, frame):
            with suppress(Refusal):
                return super()._loop(loop, before)
        if (bounds := self._bounds(frame, raw, before)) is None:
            return super()._loop(loop, before)
        entry: dict[Symbol, Expr] = {variable: frame.at_entry(frame.cursor)}
        new, _ = self._counted(loop, Count(frame.index, *bounds, ()), replace(inside, library_loops=0), [entry])
        after = inside.unsure() if any(isinstance(stmt, Exit) for stmt in statements((loop,))) else inside
        if loop.test and any(isinstance(stmt, Jump) for stmt in statements(loop.body)):
            raise Refusal("early-exit", loop.origin, "it leaves a list early, and its test assigns a variable")
        last_test, after = self.block(loop.test, after)
        return (*new, *last_test), after

    def _probe(self, loop: While, before: Place, inside: Place) -> tuple[Symbol, Frame, Walk] | None:
        """Its cursor, and how that moves."""
        if not all(isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) for stmt in loop.test):
            return None
        test, moves = (
            substitute(loop.condition, effects_of(loop.test)),
            effects_of((*loop.test, *loop.body, *loop.step)),
        )
        tested = [symbol for symbol in symbols(test) if symbol in moves]
        if (
            len(tested) != 1
            or (variable := tested[0]) not in before.known
            or symbols(moves[variable]) & moves.keys() != {variable}
        ):
            return None
        if not (before.scope.ranges or variable.type == POSITION):
            return None
        frame = self._values.frame(variable)
        place = replace(inside, known=inside.known | {variable: frame.at_entry(frame.cursor)})
        goes_on, step = self._values.of(test, place), self._values.of(moves[variable], place.unsure())
        return variable, frame, Walk(frame.cursor, before.known[variable], goes_on, step)

    def _bounds(self, frame: Frame, raw: Walk, place: Place) -> tuple[Poly, Poly] | None:
        """The rows are the iterations of a loop around it, or else all the lists of a container."""
        values = self._values
        varying = {symbol for part in raw.parts for symbol in symbols(part)} & values.indices - {frame.index}
        ranges = [each for each in place.scope.ranges if {each.index} == varying]
        has_rows = bool(ranges) and all(map(values.assumptions.can_guard, (ranges[0].first, ranges[0].last)))
        is_reached = place.reached_if is not None or place.walked_if is not None
        first, stop, at, walk = ZERO, ONE, ZERO, None
        if not varying:
            walk = self._walk(frame, raw) if query_of(raw.start) else None
        elif not (has_rows and is_reached) and (
            keyed := values.keyed(raw.start, place) or values.keyed(raw.goes_on, place)
        ):
            frame.key, stop = at, stop = keyed
            walk = self._walk(frame, raw)
            walk = walk if walk and _is_whole(walk) else None
        if walk is None and has_rows:
            frame.key, frame.row, first, stop = None, ranges[0].index, ranges[0].first, ranges[0].last + 1
            at, walk = Poly.of(frame.row) - first, self._walk(frame, raw)
        if walk is None:
            return None
        frame.is_whole = _is_whole(walk)
        frame.is_free = frame.is_whole and not frame.row and is_at_hand(walk.start)
        frame.is_reached = not frame.is_free and frame.key is None and values.is_reached(place)
        holders = (load for part in walk.parts for load in loads(part) if load.index == Poly.of(ROW))
        frame.rows = next((load.base for load in holders if isinstance(load.base, Symbol)), None)
        offsets = values.begin(frame, walk, first, stop)
        if not varying:
            assert frame.lists
            return ZERO, Poly.of(frame.lists)
        return Poly.of(Element(offsets, at, INT)), Poly.of(Element(offsets, at + 1, INT))

    def _walk(self, frame: Frame, raw: Walk) -> Walk | None:
        start, goes_on, step = (self._values.source(part, frame) for part in raw.parts)
        walk = Walk(raw.cursor, start, goes_on, step) if start and goes_on and step else None
        return walk if walk and _is_list(walk) else None


def _is_counted(raw: Walk, frame: Frame) -> bool:
    """Whether it may be an ordinary loop, such as that over a row of a compressed matrix."""
    asks = any(load.path and load.path[-1].is_getter for part in (raw.start, raw.goes_on) for load in loads(part))
    is_plain = all(
        each == frame.at_entry(frame.cursor) for part in (raw.goes_on, raw.step) for each in unresolved(part)
    )
    return raw.cursor.type != POSITION and is_plain and not asks


def _is_next(walk: Walk) -> bool:
    step = uncast(walk.step)
    return isinstance(step, Binary) and step.op == "+" and uncast(step.left) is walk.cursor and number(step.right) == 1


def _is_list(walk: Walk) -> bool:
    parts = [node for part in walk.parts for node in nodes(part)]
    if any(map(query_of, parts)):
        return _is_whole(walk)
    is_linked = isinstance(uncast(walk.step), Element)
    has_loads = any(isinstance(node, Element) for node in parts)
    is_plain = not any(isinstance(node.type, Real) or node.type == POSITION for node in parts)
    return (is_linked or _is_next(walk)) and has_loads and is_plain


def _is_whole(walk: Walk) -> bool:
    test, start = walk.goes_on, walk.start
    if not (_is_next(walk) and isinstance(test, Binary) and test.op in ("!=", "<", ">")):
        return False
    moving, end = (test.right, test.left) if test.op == ">" or uncast(test.right) is walk.cursor else test.operands
    if uncast(moving) is not walk.cursor or (test.op == "<" and moving is not test.left):
        return False
    if test.op == ">" and moving is not test.right:
        return False
    if query_of(start):
        is_pair = bool(query_of(end)) and start.operands == end.operands
        return is_pair and start != end and not any(each.type == POSITION for each in start.operands)
    if isinstance(walk.cursor.type, Int):
        return number(start) == 0 and _is_getter(uncast(end))
    is_sum = isinstance(end, Binary) and end.op == "+" and end.left == start
    return is_sum and _is_size_of(start, uncast(end.operands[1]))


def _is_getter(expr: Expr) -> bool:
    is_row = isinstance(expr, Element) and isinstance(expr.base, Symbol) and expr.index == Poly.of(ROW)
    return is_row and isinstance(expr, Element) and bool(expr.path) and expr.path[-1].is_getter


def _is_size_of(elements: Expr, size: Expr) -> bool:
    if not (isinstance(elements, Element) and _is_getter(elements) and (count := elements.path[-1].count)):
        return False
    return size == replace(elements, type=size.type, path=(*elements.path[:-1], count))


def _is_entry(value: Expr, walk: Walk) -> bool:
    """Whether it can be read for each entry that the walk comes to."""
    if not isinstance(value, Element):
        return value is walk.cursor or (bool(query_of(value)) and _asks_of_entry(value, walk))
    if number(value.index) == 0:
        return _is_entry(value.base, walk) and not isinstance(value.base, Element)
    sizes = (load for load in loads(walk.goes_on) if _is_whole(walk))
    return uncast(value.index) is walk.cursor and any(_is_size_of(value.base, size) for size in sizes)


def _asks_of_entry(call: Expr, walk: Walk) -> bool:
    return is_at_hand(call) and all(isinstance(each, Symbol) or _is_entry(each, walk) for each in call.operands)


def _check_reads(body: Block, values: CopiedValues) -> None:
    """An inspector reads only what some walk of the same lists is sure to read, or what a container is sure to have."""
    by_index = {loop.index: loop for loop in loops(body)}
    walks = [(frame, by_index[index]) for index, frame in values.frames.items() if frame.walk and index in by_index]
    sure: dict[Symbol | None, list[Expr | None]] = {}
    for frame, loop in walks:
        assert frame.walk
        rows = by_index.get(frame.row or ROW)
        is_sure = frame.is_reached and (rows is None or any(_starts(a, loop, values) for a in accesses((rows,))))
        if frame.is_free or (is_sure and (frame.is_whole or not escapes(loop.body))):
            made = (a for a in accesses((loop,)) if a.sure and len(a.loops) == 1 and is_sure)
            own = (*(frame.values.get(a.storage[0]) for a in made), *loads(frame.walk.goes_on), *loads(frame.walk.step))
            sure.setdefault(frame.lists, []).extend(own)
    for frame, loop in walks:
        assert frame.walk
        if frame.lists not in sure:
            cause = "it may skip one of its lists, or leave it early, so no inspector may follow them all to their ends"
            raise Refusal("unsure-list", loop.origin, cause)
        entries = {(value.base, value.index) for value in sure[frame.lists] if isinstance(value, Element)}
        for value in frame.values.values():
            is_read = value in sure[frame.lists] or (
                isinstance(value, Element) and (value.base, value.index) in entries
            )
            if not (is_read or _is_entry(value, frame.walk)):
                cause = f"it reads `{show(value)}` only under a condition, so no inspector may read it for each entry"
                raise Refusal("unsure-list", loop.origin, cause)


def _starts(access: Access, walk: Loop, values: CopiedValues) -> bool:
    """Whether it shows that the walk starts in each iteration of the outermost of its loops."""
    return access.stmt is walk and access.sure and all(values.assumptions.can_guard(x.trips) for x in access.loops)


def checked(region: Region) -> Region:
    """That all which the region has asked of a library is now in arrays, and that guards can keep those apart."""
    for stmt in statements(region.body):
        target = target_of(stmt)
        if any(next(unresolved(expr), None) for expr in (*stmt.exprs, *([target] if target else []))):
            cause = "it uses an iterator or an edge other than to walk a whole list, one entry after the other"
            raise Refusal("lists", stmt.origin, cause)
    own, found = copied(region.guards), accesses(region.body)
    writes_back = any(store.buffer in own for store in stores(region.body))
    walks = (lists.walk for call in own.values() if (lists := lists_of(call)) and lists.walk)
    if writes_back and not all(query_of(walk.start) for walk in walks):
        raise Refusal("lists", None, "it changes the vertices of a library's graph, and also walks lists of its own")
    for access in found if own else ():
        if access.storage[0].storage == "table" and (access.writes or writes_back):
            raise Refusal("lists", access.stmt.origin, "it has both lists and rows that may overlap what it writes")
        if access.writes and isinstance(access.place, Element) and isinstance(access.place.type, Pointer):
            raise Refusal("lists", access.stmt.origin, "it stores a pointer, which may be a link of its lists")
    for effect in effects(region.body) if writes_back else ():
        if effect.kind == "exits":
            raise Refusal("effects", effect.origin, effect.cause)
    return region
