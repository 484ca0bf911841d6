"""Find the loops that work off a queue of vertices, and restate each as sweeps over all vertices, level by level.

A queue is known by its addresses alone: one loop reads consecutive entries, and a loop inside it appends. That is one
array with a head and a tail, or two that swap or are copied after each level. The sweeps only stand in for the loops
while the region is normalized, which can then count the rows; `traversals` puts a queue of the region's own back.

    while (head < tail) { u = q[head++]; ... q[tail++] = v; }
    =>  while (head < tail) { for u in [first, count): if (queue[u]) { ... queue[v] = 1; }  head += ..; tail += ..; }
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from optimizer.ir.expr import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Binary,
    Const,
    Element,
    Expr,
    Poly,
    Symbol,
    loads,
    symbols,
)
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, convert, fold, negate, number
from optimizer.ir.stmt import Assign, Block, Clause, If, Jump, Origin, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Pointer
from optimizer.ir.walk import (
    assigned,
    escapes,
    holds,
    ordered,
    reads,
    replace_places,
    replace_statement,
    rewrite,
    statements,
    stores,
    target_of,
)
from optimizer.normalize.appends import candidates, with_resizing
from optimizer.normalize.cursors import (
    Cursors,
    is_through,
    iteration,
    reads_of,
    remaining,
    steps,
    store_of,
    stride,
)
from optimizer.normalize.places import Closed
from optimizer.normalize.values import is_set


@dataclass(frozen=True)
class Queue:
    """What stands for one queue while its region is normalized."""

    entries: Symbol
    first: Symbol
    count: Symbol
    """The vertices are in [first, count). Both pass for inputs until a guard defines them."""
    counters: Symbol
    """An array of the head and the tail, whose values no analysis then takes for known."""
    is_stack: bool = False
    """Whether the user's loop takes the newest entry. It then has no levels, and nothing may depend on them."""

    @property
    def head(self) -> Element:
        return Element(self.counters, ZERO, LONG)

    @property
    def tail(self) -> Element:
        return Element(self.counters, ONE, LONG)


def as_sweeps(closed: Closed, scratch: Collection[Symbol]) -> tuple[Closed, list[Queue]]:
    body, moved = with_resizing(closed.body), dict[Queue, set[Symbol]]()
    private: set[Symbol] = set()
    while found := next(candidates(body, [each.entries for each in moved]), None):
        search = _Search(body, *found, closed.inputs)
        if visible := ordered(search.arrays.difference(scratch)):
            cause = f"other code can read the queue `{visible[0].name}`, which shows the order of the visits"
            raise Refusal("visible-order", search.origin, cause)
        body = search.restated()
        moved[search.queue] = search.moved
        private |= search.pointers
    if not moved:
        return closed, []
    body = _without_arrays(body, private, set().union(*moved.values()), closed.inputs)
    for queue, cursors in moved.items():
        visit = next(stmt for stmt in statements(body) if isinstance(stmt, If) and queue.entries in reads(stmt))
        if seen := next((stmt for stmt in statements(visit.then) if reads(stmt) & cursors), None):
            cause = f"line {seen.origin.line} uses a position in the queue, which shows the order of the visits"
            raise Refusal("visible-order", seen.origin, cause)
    bounds = (symbol for queue in moved for symbol in (queue.first, queue.count))
    return replace(closed, body=body, inputs=(*closed.inputs, *bounds)), list(moved)


class _Search:
    def __init__(
        self, body: Block, loop: While, pointers: frozenset[Symbol], push: Assign, inputs: Collection[Symbol]
    ) -> None:
        self.origin, self.pointers, self.arrays = loop.origin, pointers, set(pointers - assigned(body))
        self.moved: set[Symbol] = set()
        """The variables that moved in the loop over the vertices, and now move after it."""
        entries, counters = Symbol("queue", Pointer(INT), "heap"), Symbol("ends", Pointer(LONG), "heap")
        self.queue = Queue(entries, Symbol("first", INT), Symbol("vertices", INT), counters)
        self._body, self._given, self._push, self._inputs = body, loop, push, inputs
        self._distinct = set(self.arrays)
        self._required: list[Expr] = [compare(">=", self.queue.first, FALSE)]

    def restated(self) -> Block:
        loop, runs_once = _tested_first(self._given)
        if jump := escapes(iteration(loop)):
            cause = f"the search may end early, on line {jump.origin.line}, so the order of its visits matters"
            raise Refusal("visible-order", jump.origin, cause)
        level = self._level(loop)
        if self._is_whole:
            outer, new = self._given, While((), compare("<", self.queue.head, self.queue.tail), level, (), self.origin)
            block, known = self._context(outer)
            start, width = self._read, self._width
        else:
            outer = self._holder()
            block, known = self._context(outer)
            before = Cursors().run(self._around(outer)[0])
            start, width = before.of(self._read), before.of(self._width)
            new = outer
        at = next(at for at, stmt in enumerate(block) if stmt is outer)
        seeding = self._seeded(block[:at], known, start, width)
        if runs_once and not (self._is_whole and (known.of(width).constant or 0) > 0):
            raise self._unclear("it may take a vertex from an empty queue")
        if self._is_whole:
            self._equal(known.of(self._write), known.of(start + width))
        else:
            copy = self._check_levels(outer, known)
            own = replace_statement((outer,), self._given, (*level, *loop.test))
            (new,) = _without_copy(own, copy, self.pointers) if copy else own  # type: ignore[assignment]
        probes = (Assign(Symbol("probe", each.type), each, self.origin) for each in self._members(outer))
        restated = (*seeding, Assign(self.queue.head, Const(0, LONG), self.origin), *probes, new)
        body = _with_block(self._body, block, (*restated, *(loop.test if self._is_whole else ()), *block[at + 1 :]))
        origin = replace(self.origin, routine="the search")
        return (*(Clause("requires", (each,), show(each), origin) for each in dict.fromkeys(self._required)), *body)

    def _unclear(self, why: str) -> Refusal:
        return Refusal("traversal", self.origin, f"it looks like a search with a queue, but {why}")

    def _level(self, loop: While) -> Block:
        """Finds how the loop moves, and gives the sweep that stands for all entries now in the queue."""
        whole, queue, origin = iteration(loop), self.queue, self.origin
        pushing = next(b for stmt in statements(whole) for b in stmt.blocks if any(s is self._push for s in b))
        self._pops, self._pushes = steps(whole), steps(pushing)
        counted = [(s, own) for block, own in ((whole, self._pops), (pushing, self._pushes)) for s in block]
        even = {id(stmt) for stmt, own in counted if target_of(stmt) in own}
        uneven = {target_of(stmt) for stmt in statements(whole) if id(stmt) not in even}
        addresses = set(self._addresses(whole, Cursors()))
        width = remaining(loop)
        earlier = pushing[: next(at for at, stmt in enumerate(pushing) if stmt is self._push)]
        assert isinstance(self._push.target, Element)
        self._write = Cursors().run(earlier).address(self._push.target)
        if width is None or len(addresses) != 1:
            raise self._unclear("it does not take one entry after the other")
        self._read, self._width = addresses.pop(), width
        rates = [(self._rate(each, self._pops), self._rate(each, self._pushes)) for each in (self._read, self._write)]
        self.moved = set().union(*map(symbols, (self._read, self._write, width))) & assigned(whole)
        self._is_whole = self._rate(width, self._pushes) == 1
        row = next(at for at, stmt in enumerate(whole) if holds(stmt, self._push))
        is_even = self.moved.isdisjoint(uneven) and self._rate(width, self._pushes) in (0, 1)
        moved_on = Cursors().run(stmt for stmt in whole[:row] if not stmt.blocks).of(self._write) - self._write
        is_stack = rates == [(-1, 1), (-1, 1)] and self._write == self._read + 1 and moved_on == -ONE
        is_stack &= self._is_whole and not any(any(reads_of(s, self.pointers)) for s in statements(whole[row:]))
        if not is_even or not (is_stack or (rates == [(1, 0), (0, 1)] and moved_on == ZERO)):
            raise self._unclear("it does not take its entries in the order in which it adds them")
        self.queue = replace(queue, is_stack=is_stack)
        self._read = self._write - width if is_stack else self._read

        index, popped, before = Symbol("u", INT), Symbol("popped", LONG), Symbol("before", LONG)
        whole = replace_statement(whole, self._push, (self._appended(self._push),))
        whole = rewrite(whole, lambda stmt: () if target_of(stmt) in self.moved else (_ordered_test(stmt),))

        def vertex(place: Symbol | Element) -> Expr:
            return convert(index, place.type) if isinstance(place, Element) and self._is_entry(place) else place

        visit = If(compare("!=", Element(queue.entries, index, INT), FALSE), replace_places(whole, vertex), (), origin)  # type: ignore[arg-type]
        step = Assign(index, Binary("+", index, TRUE, INT), origin)
        pushed = Binary("-", queue.tail, before, LONG)
        moves = ((self._pops, popped), (self._pushes, pushed))
        return (
            Assign(before, queue.tail, origin),
            Assign(popped, Binary("-", before, queue.head, LONG), origin),
            Assign(index, queue.first, origin),
            While((), compare("<", index, queue.count), (visit,), (step,), origin),
            Assign(queue.head, before, origin),
            *(_moved(each, own[each], times, origin) for own, times in moves for each in own if each in self.moved),
        )

    def _is_entry(self, element: Element) -> bool:
        return is_through(element, self.pointers)

    def _addresses(self, block: Block, known: Cursors) -> Iterator[Poly]:
        """Of the entries that it reads."""
        for stmt in block:
            if isinstance(stmt, While):
                known.run((stmt,))
            yield from map(known.address, reads_of(stmt, self.pointers))
            for inner in stmt.blocks:
                yield from self._addresses(inner, known.copy())
            known.run((stmt,))

    @staticmethod
    def _rate(poly: Poly, moves: dict[Symbol, int]) -> int | None:
        return (poly.put({each: Poly.of(each) + step for each, step in moves.items()}) - poly).constant

    def _appended(self, store: Stmt) -> Stmt:
        assert isinstance(store, Assign)
        return Assign(Element(self.queue.entries, store.value, INT), TRUE, store.origin)

    def _holder(self) -> While:
        every = (stmt for stmt in statements(self._body) if isinstance(stmt, While))
        if outer := next((each for each in every if any(stmt is self._given for stmt in each.body)), None):
            return outer
        raise self._unclear("no loop goes on with the entries that it adds")

    def _around(self, outer: While) -> tuple[Block, Block]:
        whole = iteration(outer)
        at = next(at for at, stmt in enumerate(whole) if stmt is self._given)
        return whole[:at], whole[at + 1 :]

    def _context(self, inner: Stmt) -> tuple[Block, Cursors]:
        """The block that has the statement, and the variables at its start."""
        block, known = self._body, Cursors()
        while not any(stmt is inner for stmt in block):
            at, stmt = next((at, stmt) for at, stmt in enumerate(block) if holds(stmt, inner))
            for each in block[: at + isinstance(stmt, While)]:
                self._pass(each, known)
            block = next(side for side in stmt.blocks if any(s is inner or holds(s, inner) for s in side))
        return block, known

    def _pass(self, stmt: Stmt, known: Cursors) -> None:
        """Pointers to distinct arrays that a loop only exchanges still lead to distinct arrays."""
        swapped = [each for each in ordered(assigned((stmt,))) if known.of(each).atom in self._distinct]
        stay_apart = stmt.blocks and len(set(map(known.of, swapped))) == len(swapped) and _permutes(stmt, swapped)
        known.run((stmt,))
        self._distinct.update(*(symbols(known.of(each)) for each in swapped if stay_apart))

    def _seeded(self, block: Block, known: Cursors, start: Poly, width: Poly) -> Block:
        """These statements must fill exactly the entries with which the search starts. `known` moves past them."""
        first = end = None
        for stmt in block:
            if entry := store_of(stmt, self.pointers):
                first = first or known.address(entry)
                self._equal(known.address(entry), end or first)
                end = known.address(entry) + 1
            if not (stmt.blocks and any(map(self._is_entry, stores((stmt,))))):
                self._pass(stmt, known)
            elif all(self._appends(inner, start + width) for inner in stmt.blocks):
                first = first or known.of(start + width)
                self._equal(known.of(start + width), end or first)
                end = known.run((stmt,)).of(start + width)
            elif isinstance(stmt, While) and first is None and (found := stride(stmt, self.pointers)):
                first, end = known.of(found[0]), known.of(found[0] + found[1])
                self._require(known.of(found[1]), ">=")
                known.run((stmt,))
            else:
                raise self._unclear("its first entries do not follow each other")
        if first is None or end is None:
            raise self._unclear("its first entries are not stored just before it")
        self._equal(known.of(start), first)
        self._equal(known.of(start + width), end)
        seeding = rewrite(block, lambda s: (self._appended(s) if store_of(s, self.pointers) else s,))
        return (Assign(self.queue.tail, Const(0, LONG), self.origin), *seeding)

    def _appends(self, block: Block, end: Poly) -> bool:
        """Whether it stores at `end` and nowhere else, and moves that by as many entries."""
        known, expected = Cursors(), end
        for stmt in block:
            if entry := store_of(stmt, self.pointers):
                if known.address(entry) != expected:
                    return False
                expected += 1
            is_nested = stmt.blocks or isinstance(stmt, Jump)
            if is_nested and (known.of(end) != expected or not all(self._appends(b, end) for b in stmt.blocks)):
                return False
            known.run((stmt,))
            expected = known.of(end) if is_nested else expected
        return known.of(end) == expected

    def _check_levels(self, outer: While, known: Cursors) -> While | None:
        """That each run of the loop takes what the run before has added. Gives the loop that copies that, if any.

        The first run is followed from the start of the search, and a later one from the end of any other."""
        before, after = self._around(outer)
        copies = [stmt for stmt in after if isinstance(stmt, While) and any(map(self._is_entry, stores((stmt,))))]
        copy = copies[0] if copies else None

        def level(state: Cursors) -> tuple[Poly, Poly, Poly, Poly, Poly]:
            state.run(before)
            read, width, write = state.of(self._read), state.of(self._width), state.of(self._write)
            found, kept = Poly.of(Symbol("found", LONG)), write
            moved = {s: state.of(s) + width * self._pops.get(s, 0) + found * self._pushes.get(s, 0) for s in self.moved}
            state.run((self._given,)).values.update(moved)
            state.run(self._given.test)
            for stmt in after:
                kept = self._copied(stmt, state, write, found) if copy and stmt is copy else kept
                state.run((stmt,))
            return read, width, write, found, kept

        fresh = {stmt.operands[0] for stmt in before if isinstance(stmt, Clause) and stmt.kind == "allocates"}
        later, apart = Cursors(), None
        level(later)
        for state in (known.copy(), later):
            (read, width, write, found, kept), (next_read, next_width, next_write, _, _) = level(state), level(state)
            self._equal(next_read, kept)
            self._equal(next_width, found)
            apart = len({read.atom, write.atom} & self._distinct) == 2 if apart is None else apart
            if write.atom in fresh:
                continue
            if apart:
                self._equal(next_read, read if copy else write)
                self._equal(next_write, write if copy else read)
            elif copy:
                raise self._unclear("its two arrays may be one")
            else:
                self._equal(write, read + width)
        return copy

    def _copied(self, copy: While, known: Cursors, start: Poly, count: Poly) -> Poly:
        """Where the loop puts the entries from `start` on."""
        if not (found := stride(copy, self.pointers)) or found[2] is None:
            raise self._unclear("it changes the entries of the next level")
        self._equal(known.of(found[2]), start)
        self._equal(known.of(found[1]), count)
        return known.of(found[0])

    def _equal(self, one: Poly, other: Poly) -> None:
        self._require(one - other, "==")

    def _require(self, value: Poly, op: str) -> None:
        """Compares it with 0. A guard tests what depends on the values that counters have before the region."""
        test = compare(op, value, ZERO)
        is_given = all(atom in self._inputs and isinstance(atom.type, Int) for atom in value.operands)
        if test == FALSE or not is_given:
            raise self._unclear("it may not take exactly the entries that it has added")
        self._required += [] if test == TRUE else [test]

    def _members(self, outer: Stmt) -> list[Element]:
        """The arrays that it finds in a struct. Guards load those, though a search may end before it needs them."""
        found = (load for stmt in statements((outer,)) for expr in stmt.exprs for load in loads(expr))
        own = [e for e in found if e.path and isinstance(e.type, Pointer) and number(e.index) == 0]
        own = [each for each in dict.fromkeys(own) if each.base in self._inputs]
        self._required += (is_set(each.buffer) for each in own if not each.buffer.spelling.startswith("&"))
        return own


def _tested_first(loop: While) -> tuple[While, bool]:
    """With its way out as its condition. And whether it runs once before that is tested."""
    whole = iteration(loop)
    for at in (0, len(whole) - 1) if loop.condition == TRUE else ():
        match whole[at]:
            case If(condition, (Jump("break"),), ()):
                return While((), negate(condition), (*whole[:at], *whole[at + 1 :]), (), loop.origin), at > 0
    return loop, False


def _ordered_test(stmt: Stmt) -> Stmt:
    """`e != end` becomes `e < end`. A row that ended before its start would run out of its array."""
    if isinstance(stmt, While) and isinstance(test := stmt.condition, Binary) and test.op == "!=":
        may_wrap = isinstance(test.left.type, Int) and not test.left.type.signed and test.left.type.bits < LONG.bits
        rising = replace(stmt, condition=replace(test, op="<"))
        return rising if not may_wrap and remaining(rising) else stmt
    return stmt


def _moved(cursor: Symbol, step: int, times: Expr, origin: Origin) -> Assign:
    distance = fold(Binary("*", times, Const(step, LONG), LONG))
    if isinstance(cursor.type, Pointer):
        return Assign(cursor, Binary("+", cursor, distance, cursor.type), origin)
    return Assign(cursor, convert(Binary("+", convert(cursor, LONG), distance, LONG), cursor.type), origin)


def _without_copy(block: Block, copy: While, pointers: Collection[Symbol]) -> Block:
    """If a routine makes the copy, its conditions have been shown to hold."""

    def one(stmt: Stmt) -> Block:
        is_condition = isinstance(stmt, Clause) and stmt.origin.routine and stmt.origin == copy.origin
        return () if is_condition or (store_of(stmt, pointers) and holds(copy, stmt)) else (stmt,)

    return rewrite(block, one)


def _permutes(stmt: Stmt, variables: list[Symbol]) -> bool:
    for block in stmt.blocks:
        known = Cursors()
        for each in (*block, None):
            is_straight = each is not None and not (each.blocks or isinstance(each, Jump))
            if not is_straight and {known.of(variable).atom for variable in variables} != set(variables):
                return False
            if each and each.blocks and not assigned((each,)).isdisjoint(variables):
                if not _permutes(each, variables):
                    return False
                known = Cursors()
            elif each:
                known.run((each,))
    return True


def _with_block(body: Block, old: Block, new: Block) -> Block:
    """`old` is found by identity."""
    return new if body is old else tuple(s.map_blocks(lambda inner: _with_block(inner, old, new)) for s in body)


def _without_arrays(body: Block, pointers: set[Symbol], moved: set[Symbol], inputs: Collection[Symbol]) -> Block:
    """Drops what only served the user's queues. Nothing may read them any more."""
    for stmt in statements(body):
        for entry in filter(None, (*reads_of(stmt, pointers), store_of(stmt, pointers))):
            cause = (
                f"`{show(entry)}` on line {stmt.origin.line} uses the queue again, which shows the order of the visits"
            )
            raise Refusal("visible-order", stmt.origin, cause)

    def is_release(stmt: Stmt) -> bool:
        is_own = isinstance(stmt, Clause) and stmt.kind == "releases" and pointers.isdisjoint(inputs)
        return is_own and not reads(stmt).isdisjoint(pointers)

    body = rewrite(body, lambda stmt: () if is_release(stmt) else (stmt,))
    every = statements(body)
    copies = [(target, reads(stmt)) for stmt in every if isinstance(target := target_of(stmt), Symbol)]
    live = set().union(*(reads(s) for s in every if not (isinstance(s, Assign) and isinstance(s.target, Symbol))))
    derived = pointers | moved
    while new := set().union(*(read for target, read in copies if target in live)) - live:
        live |= new
    while new := {target for target, read in copies if not read.isdisjoint(derived)} - derived:
        derived |= new
    dead = derived - live
    return rewrite(body, lambda stmt: () if isinstance(stmt, Assign) and stmt.target in dead else (stmt,))
