"""Turn the sweeps of `queues` into searches with a queue of the region's own, and guard what those may reach.

No bound says how many vertices there are. A scan starts with the range of the sources, reads the rows of that range,
and widens it to the vertices in them, until it grows no more. It never leaves the range of the marks that the region
clears, which also shows that the region spends time on every vertex anyway.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.facts import conjuncts, rise_of
from optimizer.analysis.names import is_called
from optimizer.analysis.scalars import tidy
from optimizer.analysis.visits import level_loop, read_level, replaced, uses_number
from optimizer.ir.drafting import Draft, all_of, test
from optimizer.ir.expr import ONE, ZERO, Binary, Const, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Allocate, Assume, Guard, Let, Refusal, Region, Scan
from optimizer.ir.simplify import compare, convert, extreme, negate
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Origin, Reduce, Stmt, While
from optimizer.ir.traversal import Traversal
from optimizer.ir.types import INT, LONG, Int, size_of
from optimizer.ir.walk import (
    assigned,
    escapes,
    has_loop,
    holds,
    loops,
    reads,
    replace_places,
    replace_statement,
    rewrite,
    statements,
    target_of,
)
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.extents import Premises, separate
from optimizer.normalize.marks import Marks, Seed, enclosing
from optimizer.normalize.places import Closed
from optimizer.normalize.queues import Queue
from optimizer.normalize.scans import address
from optimizer.normalize.values import is_set

_FAR = 1 << 60
_MOST_VERTICES = INT.greatest - 64


def with_traversals(region: Region, premises: Premises, queues: Sequence[Queue], closed: Closed) -> Region:
    """In place of `separate`."""
    body, bounds = region.body, {symbol for queue in queues for symbol in (queue.first, queue.count)}
    for queue in queues:
        body = _with_queue(body, queue)
    body = _with_plain_counts(tidy(body))
    waiting = [g for g in region.guards if isinstance(g, Assume) and not bounds.isdisjoint(symbols(g.condition))]
    if any(isinstance(g, Let | Allocate) and not bounds.isdisjoint(symbols(_value(g))) for g in region.guards):
        raise Refusal("lists", None, "no guard can tell how many lists its search may reach")
    inputs = tuple(symbol for symbol in region.inputs if symbol not in bounds)
    assumptions = Assumptions(inputs, (guard for guard in region.guards if guard not in waiting))
    searches = [_Search(body, queue, assumptions, closed) for queue in queues]
    stand_in, surveys = body, list[Stmt]()
    for search in searches:
        surveys += search.survey()
        stand_in = search.bounded(stand_in)
    own = frozenset(queue.entries for queue in queues)
    # The surveys and the seeds' own statements stand for what the scans read, too.
    hollow = {g: replace(g, body=()) for g in assumptions.guards if isinstance(g, Scan) and g not in region.guards}
    guards = tuple(hollow.get(g, g) if isinstance(g, Scan) else g for g in (*assumptions.guards, *waiting))
    region = separate(replace(region, guards=guards, body=(*surveys, *stand_in), inputs=inputs), premises)
    whole: dict[Guard, Guard] = {empty: scan for scan, empty in hollow.items()}
    region = replace(region, guards=tuple(whole.get(guard, guard) for guard in region.guards))
    traversals = tuple(search.traversal for search in searches)
    return replace(region, body=_sealed(body, own), scratch=region.scratch | own, scanned=(), traversals=traversals)


def _value(guard: Let | Allocate) -> Expr:
    return guard.value if isinstance(guard, Let) else guard.length


def assume_reached(body: Block, inner: Stmt, assumptions: Assumptions) -> None:
    """Guards the fixed conditions on the way to it, so that no guard reads the graph of code that cannot run."""
    for stmt in body:
        is_around = holds(stmt, inner)
        if isinstance(stmt, If) and (is_around or escapes(stmt.then[-1:])):
            is_then = any(each is inner or holds(each, inner) for each in stmt.then)
            for part in conjuncts(stmt.condition if is_then else negate(stmt.condition)):
                assumptions.assume(part)
        if isinstance(stmt, Loop) and is_around:
            assumptions.assume(compare(">", stmt.stop, stmt.start))
        if is_around or stmt is inner:
            for block in (each for each in stmt.blocks if any(s is inner or holds(s, inner) for s in each)):
                assume_reached(block, inner, assumptions)
            return


def _with_queue(body: Block, queue: Queue) -> Block:
    head, tail, stop, index = (Symbol(name, LONG) for name in ("head", "tail", "stop", "k"))
    sweeps = [
        x for x in loops(body) if len(x.body) == 1 and isinstance(x.body[0], If) and queue.entries in reads(x.body[0])
    ]
    if len(sweeps) != 1:
        raise Refusal("traversal", body[0].origin, "it looks like a search with a queue, but its levels take turns")

    def one(stmt: Stmt) -> Block:
        if isinstance(target := target_of(stmt), Element) and target.buffer is queue.entries:
            push = Assign(Element(queue.entries, Poly.of(tail), INT), convert(target.index, INT), stmt.origin)
            return push, Reduce(tail, ONE, ALWAYS_OPEN, stmt.origin)
        return (stmt,)

    (sweep,) = sweeps
    pop = Assign(sweep.index, Poly.of(Element(queue.entries, Poly.of(index), INT)), sweep.origin)
    new = Loop(index, Poly.of(head), Poly.of(stop), (pop, *sweep.body[0].blocks[0]), sweep.origin, sweep.name)
    body = rewrite(replace_statement(body, sweep, (Assign(stop, tail, sweep.origin), new)), one)
    ends: dict[Expr, Symbol] = {queue.head: head, queue.tail: tail}
    return replace_places(body, lambda place: ends.get(place, place))


def _with_plain_counts(block: Block) -> Block:
    """`t = x + 1; x = t;`, which is what `++x` leaves, becomes `x += 1; t = x;`."""
    result: list[Stmt] = []
    for stmt in block:
        match result[-1:], stmt:
            case [Assign(held, Binary("+", Symbol(type=Int()) as x, Const() as step))], Assign(target, value):
                if target is x and value is held:
                    result[-1:] = Reduce(x, step, ALWAYS_OPEN, stmt.origin), Assign(held, x, stmt.origin)
                    continue
        result.append(stmt.map_blocks(_with_plain_counts))
    return tuple(result)


def _sealed(body: Block, queues: frozenset[Symbol]) -> Block:
    """No step but that which knows searches may change their loops, or those around them."""
    levels = [loop for queue in queues if (loop := level_loop(body, queue))]

    def one(stmt: Stmt) -> Stmt:
        new = stmt.map_blocks(lambda inner: tuple(map(one, inner)))
        is_own = any(stmt is each or holds(stmt, each) or holds(each, stmt) for each in levels)
        return replace(new, sealed=True) if isinstance(new, Loop) and is_own else new

    return tuple(map(one, body))


class _Search:
    def __init__(self, body: Block, queue: Queue, assumptions: Assumptions, closed: Closed) -> None:
        loop = level_loop(body, queue.entries)
        assert loop
        self._body, self._queue, self._assumptions, self._origin = body, queue, assumptions, loop.origin
        self._level = level = read_level(body, loop, queue.entries)
        for load in level.shared if queue.is_stack else ():
            if (label := level.labels[storage_of(load)]).value != load:
                cause = f"`{show(label.target)}` on line {label.origin.line} shows the order of the stack"
                raise Refusal("visible-order", label.origin, cause)
        *self._outer, self._levels = enclosing(body, loop)
        self._written = footprint(body)[1]
        pushes = (s for s in statements(body) if isinstance(t := target_of(s), Element) and t.buffer is queue.entries)
        seeds = [Seed(push, _vertex(push.exprs[0])) for push in pushes if not holds(loop, push)]
        for edge in (level.row.start, level.row.stop, level.head_of_edge):
            if not self._is_static(edge, {level.source, level.row.index}):
                raise self._unclear(f"`{show(edge)}` may change, so no guard can tell which vertices it reaches")
        if not seeds or not isinstance(self._levels, Loop | While):
            raise self._unclear("it has no source")
        assume_reached(body, self._levels, assumptions)
        for load in (load for edge in (level.row.start, level.row.stop) for load in loads(edge)):
            if load.buffer.storage == "automatic" and not load.buffer.spelling:
                assumptions.assume(is_set(load.buffer))
        arrays = [load.buffer for edge in (level.row.start, level.row.stop, level.head_of_edge) for load in loads(edge)]
        named = ((each.kind, name) for each in closed.promises for name in each.arguments)
        declared = {kind for kind, name in named if any(is_called(x, name, assumptions.guards) for x in arrays)}
        cleared, marks = self._cleared(), level.mark.buffer
        if not cleared and closed.members.owners.get(marks, marks) not in closed.swept:
            raise self._unclear(f"`{marks.name}` is not cleared just before it, so a guard might outlast the search")
        self._limits = cleared or (ZERO, Poly.of(_MOST_VERTICES))
        edges = self._measure(seeds, declared if cleared else ())
        self._marks = Marks(body, level, seeds, Poly.of(queue.count), assumptions)
        self._marks.check()
        length = sum((self._times(seed) for seed in seeds), Poly.of(queue.count))
        assumptions.guards.append(Allocate(queue.entries, length, shared=True))
        self.traversal = Traversal(queue.entries, queue.first, queue.count, edges, "symmetric" in declared)

    def _unclear(self, why: str) -> Refusal:
        return Refusal("traversal", self._origin, f"it looks like a search with a queue, but {why}")

    def _is_static(self, expr: Expr, free: set[Symbol]) -> bool:
        is_known = all(self._assumptions.can_guard(symbol) for symbol in symbols(expr) - free)
        return is_known and self._written.isdisjoint(map(storage_of, loads(expr)))

    def _cleared(self) -> tuple[Poly, Poly] | None:
        """The range of a loop that goes through all marks."""
        level = self._level
        offset = Poly.of(level.mark.index) - level.target
        for access in accesses(self._body):
            if access.storage == storage_of(level.mark) and access.loops and not holds(self._levels, access.stmt):
                loop = access.loops[-1]
                is_whole = access.subscript - offset == Poly.of(loop.index) and not holds(loop, self._levels)
                if is_whole and access.writes and all(map(self._assumptions.can_guard, (loop.start, loop.stop))):
                    return loop.start, loop.stop
        return None

    def _times(self, seed: Seed) -> Poly:
        times = ONE
        for loop in enclosing(self._body, seed.push):
            if isinstance(loop, Loop | While) and not holds(loop, self._levels):
                if not (isinstance(loop, Loop) and times == ONE and self._assumptions.can_guard(loop.trips)):
                    raise self._unclear("the number of its sources is not known before the code runs")
                times = extreme("max", loop.trips, ZERO)
        return times

    def _sources(self, seed: Seed, low: Symbol, high: Symbol) -> Block:
        body: Block = _widened(low, high, seed.vertex, self._origin)
        needed = set(symbols(seed.vertex))
        around = enclosing(self._body, seed.push)
        free = {each.index for each in around if isinstance(each, Loop)}
        for stmt in reversed(around):
            if isinstance(stmt, Loop) and stmt.index in needed:
                if loads(seed.vertex) and escapes(stmt.body):
                    raise self._unclear("its sources are not known before the code runs")
                body = (Loop(stmt.index, stmt.start, stmt.stop, body, stmt.origin),)
                needed |= symbols(stmt.trips)
            elif isinstance(stmt, If) and not loads(stmt.condition) and self._is_static(stmt.condition, free & needed):
                is_then = any(each is seed.push or holds(each, seed.push) for each in stmt.then)
                body = (If(stmt.condition if is_then else negate(stmt.condition), body, (), stmt.origin),)
        exprs = (expr for stmt in statements(body) for expr in stmt.exprs)
        if not all(self._is_static(expr, {low, high, *free}) for expr in exprs):
            raise self._unclear("its sources are not known before the code runs")
        own = {loop.index: loop.index.fresh() for loop in loops(body)}
        return replace_places(body, lambda place: own.get(place, place) if isinstance(place, Symbol) else place)

    def _measure(self, seeds: Sequence[Seed], declared: Collection[str]) -> Symbol | None:
        """Defines the range of the vertices, and gives the number of their edges if that is found too."""
        queue, assumptions, draft = self._queue, self._assumptions, Draft("", self._origin)
        least, end = self._limits
        if not (assumptions.require(least) and assumptions.require(-end + _MOST_VERTICES)):
            raise self._unclear("it has too many vertices")
        low, high = Symbol("low", LONG), Symbol("high", LONG)
        sources = (stmt for seed in seeds for stmt in self._sources(seed, low, high))
        assumptions.guards.append(Scan((draft.set(low, _FAR), draft.set(high, -_FAR), *sources), (low, high)))
        assumptions.guards += map(Assume, (test(low, ">=", least), test(low, "<=", high), test(high, "<", end)))
        edges = None
        if "symmetric" in declared:
            first, count = least, end
        elif "fixed" in declared:
            # Few ranges serve all sources, so that few results need to be remembered.
            reach = Symbol("reach", LONG)
            doubling = draft.repeat(draft.leave_if(test(Poly.of(reach) * 2, ">", high)), draft.add(reach, reach))
            rounding = (draft.set(reach, 1), doubling, draft.set(reach, extreme("min", Poly.of(reach), Poly.of(high))))
            assumptions.guards.append(Scan(rounding, (reach,)))
            first, count, edges = self._closure(least, extreme("max", least, Poly.of(reach)), is_constant=True)
            assumptions.guards.append(Assume(test(high, "<", count)))
        else:
            first, count, edges = self._closure(Poly.of(low), Poly.of(high), is_constant=False)
        assumptions.define(queue.first, convert(first, INT))
        assumptions.define(queue.count, convert(count, INT))
        # These hold by now. They are for the facts.
        for known in (test(queue.first, ">=", 0), test(queue.count, ">", queue.first), test(queue.count, "<=", end)):
            assumptions.assume(known)
        return edges

    def _closure(self, first: Poly, last: Poly, *, is_constant: bool) -> tuple[Poly, Poly, Symbol]:
        """The least range that holds these vertices and all in its own rows, and the number of those rows' entries."""
        draft, (least, end) = Draft("", self._origin), self._limits
        names = ("low", "high", "read_low", "read_high", "start", "stop", "entries")
        low, high, read_low, read_high, start, stop, total = (Symbol(name, LONG) for name in names)
        wrong, edges = Symbol("wrong", INT), Symbol("edges", LONG)
        upwards = (draft.set(start, read_high), draft.set(stop, Poly.of(high) + 1), draft.set(read_high, stop))
        downwards = (draft.set(start, low), draft.set(stop, read_low), draft.set(read_low, low))
        faults = (test(low, "<", least), test(high, ">=", end), *self._overlaps(Poly.of(low), Poly.of(high)))
        widening = draft.repeat(
            *draft.when(reduce(lambda a, b: Binary("||", a, b, INT), faults), (draft.set(wrong, 1),)),
            draft.leave_if(test(wrong, "!=", 0)),
            *draft.when(
                test(high, ">=", read_high), upwards, draft.when(test(low, "<", read_low), downwards, (draft.leave,))
            ),
            *self._rows(Poly.of(start), Poly.of(stop), (low, high, total, wrong)),
        )
        firsts = {low: first, high: last, read_low: first, read_high: first, total: ZERO, wrong: ZERO}
        body = (*(draft.set(symbol, value) for symbol, value in firsts.items()), widening)
        self._assumptions.guards += Scan(body, (low, high, total, wrong), is_constant), Assume(test(wrong, "==", 0))
        self._assumptions.guards.append(Assume(test(total, ">=", 0)))  # It is then never set in vain.
        self._assumptions.define(edges, total)
        return Poly.of(low), Poly.of(high) + 1, edges

    def _overlaps(self, low: Poly, high: Poly) -> Iterator[Expr]:
        """Whether a label lies among the offsets of these rows. The offsets may then be no offsets yet."""
        level, (least, end) = self._level, self._limits
        edges = (low, high) if end.constant == _MOST_VERTICES else (least, end - 1)
        offsets = {load for edge in (level.row.start, level.row.stop) for load in loads(edge)}
        labels = (label.target for label in level.labels.values())
        for offset, label in product(sorted(offsets, key=show), labels):
            assert isinstance(label, Element)
            is_plain = not (
                offset.path or label.path or loads(offset.index) or offset.buffer.levels or label.buffer.levels
            )
            if is_plain and label.buffer.storage != "heap" and self._is_static(label.index, {level.target}):
                a, b = (address(offset.map(partial(replaced, values={level.source: each}))) for each in (low, high))
                c, d = (address(label.map(partial(replaced, values={level.target: each}))) for each in edges)
                yield all_of((test(a, "<", d + size_of(label.type)), test(c, "<", b + size_of(offset.type))))

    def _rows(self, start: Poly, stop: Poly, results: tuple[Symbol, Symbol, Symbol, Symbol]) -> Block:
        """Widens the range to what these rows hold. Rows that follow each other are read as one."""
        level, origin, (low, high, total, wrong) = self._level, self._origin, results
        u, e, draft = Symbol("row", LONG), Symbol("k", LONG), Draft("", origin)
        names: dict[Expr, Expr] = {level.source: u, level.row.index: e}
        first, end, head = (Poly.of(replaced(x, names)) for x in (level.row.start, level.row.stop, level.head_of_edge))
        # Compilers vectorize this best in the type of the array.
        is_plain = head.atom is not None and isinstance(head.atom.type, Int) and head.atom.type.bits == INT.bits
        value = head.atom if head.atom and is_plain else head
        type_ = value.type
        assert isinstance(type_, Int)
        least, most = Symbol("least", type_), Symbol("most", type_)
        entry = _widened(least, most, value, origin)
        for own in reversed([each for each in level.follows if uses_number(each, level.target)]):
            if has_loop(level.visit) or not self._is_static(own, {level.source, level.target, level.row.index}):
                raise self._unclear(f"no guard can tell which vertices `{show(own)}` keeps it from")
            entry = draft.when(replaced(replaced(own, {level.target: level.head_of_edge}), names), entry)
        if self._is_flat and all(u not in reads(stmt) for stmt in statements(entry)):
            falls = draft.set(wrong, Binary("|", wrong, compare(">", first, end), INT))
            whole = Loop(e, Poly.of(replaced(first, {u: start})), Poly.of(replaced(first, {u: stop})), entry, origin)
            both = (draft.shared(whole, whole.trips, (least, most)), draft.add(total, whole.trips))
            reading = (Loop(u, start, stop, (falls,), origin), *draft.when(test(wrong, "==", 0), both))
        else:
            rows = Loop(u, start, stop, (Loop(e, first, end, entry, origin),), origin)
            lengths = Loop(u, start, stop, (draft.add(total, extreme("max", end - first, ZERO)),), origin)
            reading = (draft.shared(rows, rows.trips * 16, (least, most)), *draft.copy((lengths,)))
        return draft.set(least, low), draft.set(most, high), *reading, draft.set(low, least), draft.set(high, most)

    @property
    def _is_flat(self) -> bool:
        level = self._level
        is_rise = rise_of(level.source, ZERO, ZERO, level.row.start, level.row.stop) is not None
        return is_rise and level.source not in symbols(level.head_of_edge)

    def survey(self) -> Block:
        """Plain loops that reach all that the search may reach of the arrays of its vertices and edges."""
        level, origin, queue = self._level, self._origin, self._queue
        of_vertices, of_edges = list[Stmt](), list[Stmt]()
        for place, writes in self._places():
            own = replaced(place, {level.target: level.source})
            assert isinstance(own, Element)
            if self._is_of_graph(own):
                (of_edges if level.row.index in symbols(own) else of_vertices).append(
                    _touch(own, origin, writes=writes)
                )
        first, count = Poly.of(queue.first), Poly.of(queue.count)
        row = replace(level.row, body=tuple(of_edges))
        if self._is_flat and all(level.source not in reads(stmt) for stmt in of_edges):
            ends = [self._named(replaced(row.start, {level.source: edge})) for edge in (first, count)]
            row = replace(row, start=ends[0], stop=ends[1])
        body: Block = (Loop(level.source, first, count, (*of_vertices, row), origin),)
        for loop in reversed(self._outer):
            if isinstance(loop, Loop) and any(loop.index in reads(stmt) for stmt in statements(body)):
                body = (replace(loop, body=body),)
        return body

    def _named(self, value: Expr) -> Poly:
        self._assumptions.define(name := Symbol("edge", LONG), value)
        return Poly.of(name)

    def _places(self) -> list[tuple[Element, bool]]:
        level = self._level
        tests = (*level.expands, level.row.start, level.row.stop, level.head_of_edge, *level.follows, *level.accepts)
        every = accesses((*(If(test, (), (), self._origin) for test in tests), *level.discovery))
        found = [(access.place, access.writes) for access in every]
        (atom,) = (each for each in level.head_of_edge.operands if loads(each))
        target = {atom: Poly.of(level.target) - level.head_of_edge + atom}
        found += [(replaced(a.place, target) if a.place != atom else atom, a.writes) for a in accesses(level.visit)]  # type: ignore[misc]
        return [(place, writes) for place, writes in dict.fromkeys(found) if isinstance(place, Element)]

    def _is_of_graph(self, place: Element) -> bool:
        level = self._level
        is_static = self._written.isdisjoint(map(storage_of, loads(place.index)))
        return is_static and not symbols(place.index).isdisjoint((level.source, level.target, level.row.index))

    def bounded(self, body: Block) -> Block:
        """Without the level's loop, and with both ends in place of a subscript that counts levels or searches."""
        level, queue = self._level, self._queue
        counters = assigned(self._body) - {loop.index for loop in loops(self._body)}

        def ends(place: Element, stmt: Stmt, *, writes: bool) -> Block:
            is_moving = not counters.isdisjoint(symbols(place.index))
            span = self._marks.span(place.index, stmt) if is_moving else None
            return tuple(_touch(replace(place, index=at), stmt.origin, writes=writes) for at in span or (place.index,))

        def block(old: Block) -> Block:
            new: list[Stmt] = []
            for stmt in old:
                target = target_of(stmt)
                if isinstance(stmt, Loop) and stmt.index is level.loop.index:
                    rest = ((place, writes) for place, writes in self._places() if not self._is_of_graph(place))
                    new += (each for place, writes in rest for each in ends(place, level.loop, writes=writes))
                elif isinstance(target, Element) and not counters.isdisjoint(symbols(target.index)):
                    own = (
                        a
                        for a in accesses((stmt,))
                        if isinstance(a.place, Element) and a.place.base is not queue.entries
                    )
                    new += (each for a in own for each in ends(a.place, stmt, writes=a.writes))  # type: ignore[arg-type]
                else:
                    new.append(stmt.map_blocks(block))
            return tuple(new)

        return block(body)


def _vertex(stored: Expr) -> Poly:
    return Poly.of(stored if not stored.operands or isinstance(stored, Poly) else stored.operands[0])


def _widened(low: Symbol, high: Symbol, value: Expr, origin: Origin) -> Block:
    pairs = ((low, "<"), (high, ">"))
    return tuple(Assign(end, Select(compare(op, value, end), value, end, end.type), origin) for end, op in pairs)


def _touch(place: Element, origin: Origin, *, writes: bool) -> Stmt:
    return Assign(place, Const(0, place.type), origin) if writes else Assign(Symbol("read", place.type), place, origin)
