"""Runs the wide levels of a breadth-first search on threads, with sets of vertices as bitmaps.

A level with few edges keeps the user's loop. In a wide one each thread notes in a bitmap of its own where its share of
the edges leads. The bitmaps are then merged, and each vertex in them is tested and marked once, so nothing is atomic.
Where edges can be followed backwards, a sample of the unvisited vertices looks for a neighbour in the level; if that
takes fewer steps than its share of the level's edges, all of them do. Every way finds the same vertices.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import rise_of
from optimizer.analysis.visits import Level, level_loop, read_level, replaced
from optimizer.components.base import Chosen, Component, inapplicable, swap
from optimizer.components.in_edges import InEdges, in_edges
from optimizer.components.setup import Setup
from optimizer.ir.drafting import NONE, WORD, Draft, at, bit_of, bits, has, lowest, over, test
from optimizer.ir.expr import ZERO, Element, Expr, Poly, Symbol, Unary, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare, convert, extreme, quotient
from optimizer.ir.stmt import Block, Loop, Stmt
from optimizer.ir.traversal import Traversal
from optimizer.ir.types import INT, LONG, SIZE, Int
from optimizer.ir.walk import map_exprs

_CHUNK = 32
"""Words of a bitmap that a thread takes at a time."""
_AHEAD = 12
"""Rows between a prefetch and its use."""
_FEWEST_VERTICES, _FEWEST_EDGES = 8, 4096
"""Of a wide level. It must also have two edges for each word of a bitmap."""
_SAMPLE = 64
"""A trial of the backward search takes one word in this many for each thread."""
_ROW_COST = 6
"""Of starting on a vertex's edges backwards, counted in edges."""


def level_synchronize(region: Region, loop: Loop) -> Region:
    search = next((each for each in region.traversals if level_loop(region.body, each.queue) is loop), None)
    if search is None:
        raise inapplicable(loop, "does not take a level of a search from its queue")
    setup = Setup(region)
    steps = _Steps(region, search, read_level(region.body, loop, search.queue), setup)
    way = ", in either direction" if steps.backwards else ""
    region = swap(setup.region, loop, steps.level(), f"level-synchronize {loop.name}{way}")
    others = tuple(each for each in region.traversals if each is not search)
    return replace(region, body=(*steps.start(), *region.body), traversals=others)


def _everywhere(region: Region, chosen: Chosen) -> Region:
    for search in region.traversals:
        if (loop := level_loop(region.body, search.queue)) and chosen(loop):
            region = level_synchronize(region, loop)
    return region


class _Steps:
    def __init__(self, region: Region, search: Traversal, level: Level, setup: Setup) -> None:
        self._search, self._level, self._draft = search, level, Draft(level.loop.name, level.loop.origin)
        self._count = count = Poly.of(search.count)
        self._words = words = setup.size("words", quotient(count, WORD) + 1)
        self._chunks = setup.size("chunks", quotient(words - 1, _CHUNK) + 1)
        self._parts = setup.size("team", extreme("min", setup.workers, self._chunks))
        self._pitch = setup.size("pitch", words + 16)
        self._seen, self._frontier = (setup.buffer(name, SIZE, words, shared=True) for name in ("seen", "frontier"))
        self._reached = setup.buffer("reached", SIZE, self._parts * self._pitch, shared=True)
        self._rows = setup.buffer("rows", LONG, self._parts * (2 * _CHUNK * WORD + 16), shared=True)
        self._is_listed, self._is_clear = Symbol("is_listed", INT), Symbol("is_clear", INT)
        self._load = Symbol("load", LONG)
        """How many edges leave the level."""
        self.backwards: InEdges | None = in_edges(region, search, level, setup, self._draft)

    def start(self) -> Block:
        own = (self._draft.set(symbol, 0) for symbol in (self._is_listed, self._is_clear, self._load))
        return (*own, *(self.backwards.start() if self.backwards else ()))

    def level(self) -> Block:
        """A source may be in the queue twice, which a bitmap could not show to what counts the visits."""
        draft, loop, load = self._draft, self._level.loop, self._load
        is_listed = test(self._is_listed, "!=", 0)
        first: Block = (draft.set(self._is_listed, 1), draft.set(self._is_clear, 0))
        first += self.backwards.before_search() if self.backwards else ()
        is_worth = [test(loop.trips, ">=", _FEWEST_VERTICES), *([test(loop.start, ">", 0)] * bool(self._level.visit))]
        weigh = (draft.set(load, 0), *draft.when(is_worth, (self._listed(self._weighed),)))
        narrow = (*draft.when(test(self._is_listed, "==", 0), self._to_list()), loop)
        wide = (*draft.when(is_listed, self._to_bitmap()), *self._wide())
        return (
            *draft.when(test(loop.start, "==", 0), first),
            *draft.when(is_listed, weigh),
            *draft.when(test(load, ">=", self._words * 2 + _FEWEST_EDGES), wide, narrow),
        )

    def _listed(self, body: Callable[[], Block]) -> Loop:
        loop, draft = self._level.loop, self._draft
        return draft.each(
            "k", loop.start, loop.stop, lambda k: (draft.set(self._level.source, at(self._search.queue, k)), *body())
        )

    def _weighed(self) -> Block:
        level, draft = self._level, self._draft
        return draft.when(level.expands, (draft.add(self._load, level.row.trips), *self._ahead(level.row.start)))

    def _ahead(self, position: Expr) -> Block:
        """Prefetches the neighbour at this position."""
        level = self._level
        own = [load for load in loads(level.head_of_edge) if level.row.index in Poly.of(load.index).operands]
        first = (replaced(load, {level.row.index: Poly.of(position)}) for load in own[:1])
        return tuple(
            self._draft.prefetch(each) for each in first if isinstance(each, Element) and not each.buffer.levels
        )

    def _to_list(self) -> Block:
        draft, vertex, end = self._draft, Symbol("v", LONG), Symbol("end", LONG)
        append = (draft.set(at(self._search.queue, end), vertex), draft.add(end, 1))
        every = draft.each("w", 0, self._words, lambda w: draft.members(at(self._frontier, w), w, vertex, append))
        return draft.set(end, self._level.loop.start), every, draft.set(self._is_listed, 1)

    def _to_bitmap(self) -> Block:
        """What is no vertex counts as seen. Bits that earlier levels have left in `reached` are seen too."""
        draft, words = self._draft, self._words

        def clear(bitmap: Symbol, offset: Poly = ZERO) -> Loop:
            return draft.each("w", 0, words, lambda w: (draft.set(at(bitmap, offset + w), NONE),))

        own = draft.each("part", 0, self._parts, lambda part: (clear(self._reached, part * self._pitch),))
        gaps = ((0, self._search.first), (self._count, words * WORD))
        outside = (draft.each("v", start, stop, lambda v: (draft.include(self._seen, v),)) for start, stop in gaps)
        reset = (draft.shared(own, words * self._parts), clear(self._seen), *outside, draft.set(self._is_clear, 1))
        return (
            *draft.when(test(self._is_clear, "==", 0), reset),
            clear(self._frontier),
            self._listed(lambda: (draft.include(self._frontier, self._level.source),)),
            draft.set(self._is_listed, 0),
        )

    def _wide(self) -> Block:
        draft, level = self._draft, self._level
        uniform = {load: Symbol(load.buffer.name, load.type) for load in level.shared}
        discovery = map_exprs(level.discovery, lambda expr: replaced(expr, uniform))
        any_source = self._any_source() if uniform else ()
        expand: Block = (self._forwards(),)
        if self.backwards:
            pays = Symbol("goes_back", INT)
            expand = (*self._trial(self.backwards, pays), *draft.when(test(pays, "!=", 0), self._back(), expand))
            expand += self.backwards.after_level(Poly.of(self._load))
        return (
            *any_source,
            *(draft.set(symbol, load) for load, symbol in uniform.items()),
            *(self._for_members(level.source, level.visit) if level.visit else ()),
            *expand,
            *self._merge(discovery),
        )

    def _any_source(self) -> Block:
        draft, w = self._draft, Symbol("w", LONG)
        word = at(self._frontier, w)
        search = draft.repeat(draft.leave_if(compare("!=", word, NONE)), draft.add(w, 1))
        return draft.set(w, 0), search, draft.set(self._level.source, lowest(word, Poly.of(w)))

    def _for_members(self, vertex: Symbol, body: Block) -> Block:
        draft = self._draft
        own = draft.copy(body)
        every = draft.each("w", 0, self._words, lambda w: draft.members(at(self._frontier, w), w, vertex, own))
        sums = _sums(body, vertex)
        return (every if sums is None else draft.shared(every, self._load, sums),)

    def _in_chunks(self, work: Expr, body: Callable[[Poly, Poly, Poly], Block]) -> Loop:
        """The threads take chunks in turn. `body` gets a thread's number, and the words from one up to another."""
        draft = self._draft

        def turn(part: Poly, number: Poly) -> Block:
            start = (number * self._parts + part) * _CHUNK
            return body(part, start, extreme("min", start + _CHUNK, self._words))

        def own(part: Poly) -> Block:
            turns = over(self._chunks - part + self._parts - 1, self._parts)
            return (draft.each("turn", 0, turns, lambda number: turn(part, number)),)

        return draft.shared(draft.each("part", 0, self._parts, own), Poly.of(work) * 4)

    def _slot(self, part: Poly, index: Expr, *, is_second: bool = False) -> Element:
        return at(self._rows, part * (2 * _CHUNK * WORD + 16) + Poly.of(index) + _CHUNK * WORD * is_second)

    def _forwards(self) -> Loop:
        """Each chunk first lists its rows, so that they can be prefetched. Rows that follow each other become one."""
        draft, level, row = self._draft, self._level, self._level.row
        source, count, last = level.source, Symbol("count", LONG), Symbol("last", LONG)
        is_flat = rise_of(source, ZERO, ZERO, row.start, row.stop) is not None
        is_flat &= all(source not in symbols(each) for each in (level.head_of_edge, *level.follows))

        def chunk(part: Poly, start: Poly, stop: Poly) -> Block:
            def slot(index: Expr, *, is_second: bool = False) -> Element:
                return self._slot(part, index, is_second=is_second)

            note = draft.when(level.follows, (draft.include(self._reached, level.target, part * self._pitch),))
            edges = replace(row, body=(draft.set(level.target, level.head_of_edge), *note))
            if is_flat:
                begin = Symbol("begin", LONG)
                listing: Block = (
                    *(draft.set(begin, row.start), draft.set(slot(count), begin)),
                    *(draft.add(count, test(begin, "!=", last)), draft.set(last, row.stop)),
                    draft.set(slot(Poly.of(count) - 1, is_second=True), last),
                )
            else:
                listing = (draft.set(slot(count), source), draft.add(count, 1))

            def walk(k: Poly) -> Block:
                later = slot(k + _AHEAD)
                if is_flat:
                    hints = (*self._ahead(later), *self._ahead(slot(k + _AHEAD, is_second=True)))
                    own: Block = (replace(edges, start=Poly.of(slot(k)), stop=Poly.of(slot(k, is_second=True))),)
                else:
                    hints = map_exprs(self._ahead(row.start), lambda expr: replaced(expr, {source: Poly.of(later)}))
                    own = (draft.set(source, slot(k)), edges)
                return (*draft.when(test(k + _AHEAD, "<", count), hints), *_with_fixed_stop(draft, draft.copy(own)))

            listing = draft.when(level.expands, listing)
            return (
                *(draft.set(count, 0), draft.set(last, -LONG.greatest)),
                draft.each("w", start, stop, lambda w: draft.members(at(self._frontier, w), w, source, listing)),
                draft.each("k", 0, count, walk),
            )

        return self._in_chunks(self._load, chunk)

    def _look_back(self, edges: InEdges, part: Poly, *also: Stmt) -> Block:
        """Notes the target if an edge leads to it from the level."""
        draft, level = self._draft, self._level
        found = (draft.include(self._reached, level.target, part * self._pitch), draft.leave)
        return draft.copy(edges.walk(lambda vertex: (*also, *draft.when(has(self._frontier, vertex), found))))

    def _trial(self, edges: InEdges, pays: Symbol) -> Block:
        """It ends as soon as it has taken more steps than its share of the level's edges."""
        draft, level, cost = self._draft, self._level, Symbol("cost", LONG)
        stride = self._parts * _SAMPLE
        budget = Symbol("budget", LONG)

        def sample(number: Poly) -> Block:
            w = number * stride
            look = (draft.add(cost, _ROW_COST), *self._look_back(edges, ZERO, draft.add(cost, 1)))
            unseen = Unary("~", at(self._seen, w), SIZE)
            return draft.leave_if(test(cost, ">", budget)), *draft.members(unseen, w, level.target, look)

        samples = over(self._words + stride - 1, stride)
        trial = (
            *self._without_leaves(),
            *(draft.set(cost, 0), draft.set(budget, over(samples * self._load, self._words))),
            draft.each("sample", 0, samples, sample),
            draft.set(pays, test(cost, "<=", budget)),
        )
        return draft.set(pays, 0), *draft.when(edges.conditions, trial)

    def _without_leaves(self) -> Block:
        """Takes those out of the level whose rows the search does not walk."""
        draft, level = self._draft, self._level
        if not level.expands:
            return ()

        def word(w: Poly) -> Block:
            own = at(self._frontier, w)
            drop = draft.when(level.expands, (), (draft.set(own, bits(own, "&~", bit_of(level.source))),))
            return draft.members(own, w, level.source, drop)

        return (draft.shared(draft.each("w", 0, self._words, word), self._load),)

    def _back(self) -> Block:
        """A vertex to which no edge leads counts as seen from here on."""
        draft, target, edges = self._draft, self._level.target, self.backwards
        count, lone, is_linked = Symbol("count", LONG), Symbol("lone", SIZE), Symbol("is_linked", LONG)
        assert edges

        def chunk(part: Poly, start: Poly, stop: Poly) -> Block:
            listing = (
                draft.set(is_linked, test(edges.degree, ">", 0)),
                *(draft.set(self._slot(part, count), target), draft.add(count, is_linked)),
                draft.set(lone, bits(lone, "|", bits(bit_of(target), "&", _mask_unless(is_linked)))),
            )

            def word(w: Poly) -> Block:
                seen = at(self._seen, w)
                every = draft.members(Unary("~", seen, SIZE), w, target, listing)
                return draft.set(lone, NONE), *every, draft.set(seen, bits(seen, "|", lone))

            def look(k: Poly) -> Block:
                later = {target: Poly.of(self._slot(part, k + _AHEAD))}
                hints = map_exprs(edges.prefetch(), lambda expr: replaced(expr, later))
                own = (draft.set(target, self._slot(part, k)), *self._look_back(edges, part))
                return (*draft.when(test(k + _AHEAD, "<", count), hints), *own)

            return draft.set(count, 0), draft.each("w", start, stop, word), draft.each("k", 0, count, look)

        return (self._in_chunks(self._count, chunk),)

    def _merge(self, discovery: Block) -> Block:
        draft, level, search = self._draft, self._level, self._search
        fresh, kept = Symbol("fresh", SIZE), Symbol("kept", SIZE)
        found, load = Symbol("found", LONG), Symbol("next_load", LONG)
        sums = _sums(discovery, level.target)
        is_weighed = bool(self.backwards or level.expands) and sums is not None
        as_source = {level.source: Poly.of(level.target)}
        weight = draft.when(level.expands, (draft.add(load, level.row.trips),))
        weight = map_exprs(weight, lambda expr: replaced(expr, as_source))
        accept = (*(() if sums is None else discovery), draft.add(found, 1), *(weight if is_weighed else ()))
        reject = (draft.set(kept, bits(kept, "&~", bit_of(level.target))),)

        def word(w: Poly) -> Block:
            def join(part: Poly) -> Block:
                return (draft.set(fresh, bits(fresh, "|", at(self._reached, part * self._pitch + w))),)

            seen = at(self._seen, w)
            return (
                *(draft.set(fresh, NONE), draft.each("part", 0, self._parts, join)),
                *(draft.set(kept, bits(fresh, "&~", seen)), draft.set(seen, bits(seen, "|", fresh))),
                *draft.members(kept, w, level.target, draft.when(level.accepts, accept, reject)),
                draft.set(at(self._frontier, w), kept),
            )

        totals = (found, *([load] if is_weighed else ()), *(sums or ()))
        degree = over(search.edges, self._count) + 1 if search.edges else Poly.of(_AHEAD)
        return (
            *(draft.set(found, 0), draft.set(load, 0)),
            draft.shared(draft.each("w", 0, self._words, word), self._words * 4 + self._load, totals),
            *(self._for_members(level.target, discovery) if sums is None else ()),
            draft.add(level.tail, found),
            draft.set(self._load, load if is_weighed else degree * found),
        )


def _mask_unless(flag: Symbol) -> Expr:
    """All bits if it is 0, and none if it is 1."""
    return convert(Poly.of(flag) - 1, SIZE)


def _with_fixed_stop(draft: Draft, block: Block) -> Block:
    """A compiler would load the end of the last loop again after each store to a bitmap."""
    *before, loop = block
    assert isinstance(loop, Loop)
    end = Symbol("end", LONG)
    return (*before, draft.set(end, loop.stop), replace(loop, stop=Poly.of(end)))


def _sums(block: Block, vertex: Symbol) -> frozenset[Symbol] | None:
    """The integers that it adds to, if it otherwise writes only the vertex's own elements, as threads may."""
    found = set()
    for access in (each for each in accesses(block) if each.writes):
        if isinstance(access.place, Symbol) and access.is_sum and isinstance(access.place.type, Int):
            found.add(access.place)
        elif (access.subscript.slope(vertex) or ZERO).constant != 1 or loads(access.subscript):
            return None
    reads = {access.place for access in accesses(block) if not access.writes}
    return frozenset(found) if reads.isdisjoint(found) else None


COMPONENT = Component("level-synchronize", level_synchronize, _everywhere)
