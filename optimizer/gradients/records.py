"""Keep the state of every step, and what its products give, so that no matrix is read again for values that were had.

The way back is then a plain loop, which can be tiled in time. Where a record is over the budget, the checkpoints serve.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.gradients.arrays import Arrays, at, target_type
from optimizer.gradients.history import BUDGET, Reversal, descending
from optimizer.gradients.slicing import Around, Reserve, changed
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Poly, Symbol, symbols
from optimizer.ir.simplify import compare, extreme
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt
from optimizer.ir.types import INT, LONG, size_of
from optimizer.ir.walk import effects, mentions, ordered, replace_statement, statements


def products_in(body: Block) -> list[Loop]:
    """The nests of a step that do much more work than they have results."""
    counts = Counter(map(id, statements(body)))
    return [] if effects(body) else [each for each in _nests(body) if counts[id(each)] == 1 and _condenses(each)]


def _nests(block: Block) -> Iterator[Loop]:
    for stmt in block:
        if isinstance(stmt, Loop):
            yield stmt
        elif isinstance(stmt, If):
            yield from _nests(stmt.then + stmt.orelse)


def _condenses(nest: Loop) -> bool:
    found = [access for access in accesses((nest,)) if isinstance(access.place, Element)]
    long = {access: [each.index for each in access.loops if each.trips.constant is None] for access in found}
    depth = max(map(len, long.values()), default=0)
    spread = (sum(index in symbols(access.place) for index in own) for access, own in long.items() if access.writes)
    return depth > 1 and all(each < depth for each in spread)


class Record:
    def __init__(self, loop: Loop, arrays: Arrays, around: Around) -> None:
        self._loop, self._arrays, self._around, self._origin = loop, arrays, around, loop.origin
        self._counts: dict[Symbol, Poly] = {}
        """The elements that each tape takes for one step."""
        self._notes: list[tuple[Stmt, Block]] = []

    def recall(self, nest: Loop) -> Block:
        """What takes the place of one of the loop's nests."""
        notes, recalls = self._moves(ordered(changed((nest,))), (nest,))
        self._notes.append((nest, notes))
        return recalls

    def _moves(self, values: Iterable[Symbol], users: Block) -> tuple[Block, Block]:
        arrays, origin, turn = self._arrays, self._origin, Poly.of(self._loop.index) - self._loop.start
        notes: list[Stmt] = []
        recalls: list[Stmt] = []
        for each in values:
            if each not in arrays.lengths:
                self._counts[tape := arrays.new(f"{each.name}_kept", each.type, None)] = ONE
                notes.append(Assign(at(tape, turn), each, origin))
                recalls.append(Assign(each, at(tape, turn), origin))
                continue
            low, high = arrays.span(users, each, (*self._around, self._loop))
            low, high = (low, high) if arrays.is_fixed(low) and arrays.is_fixed(high) else (ZERO, arrays.lengths[each])
            count = high - low
            count = count if arrays.facts.proves(count) else arrays.named("pitch", extreme("max", count, ZERO))
            self._counts[tape := arrays.new(f"{each.name}_kept", target_type(each), None)] = count
            own, kept = at(each, index := Symbol("k", LONG)), at(tape, count * turn + index - low)
            notes.append(Loop(index, low, high, (Assign(kept, own, origin),), origin))
            recalls.append(Loop(index, low, high, (Assign(own, kept, origin),), origin))
        return tuple(notes), tuple(recalls)

    def reversal(self, back: Block, state: Iterable[Symbol], otherwise: Reversal) -> Reversal:
        """`back` has the recalls, and needs `state` from the start of its step."""
        loop, origin, fits = self._loop, self._origin, Symbol("fits", INT)
        first, recalls = self._moves(state, back)
        counts = {tape: count for tape, count in self._counts.items() if tape in mentions((*recalls, *back))}
        body = loop.body
        for nest, notes in self._notes:
            body = replace_statement(body, nest, (nest, *(each for each in notes if changed((each,)) <= counts.keys())))
        size = sum((count * size_of(target_type(tape)) for tape, count in counts.items()), ONE)
        test = Assign(fits, compare("<=", loop.trips, Poly.of(Binary("/", Poly.of(BUDGET), size, LONG))), origin)
        room = (Reserve(tape, count * loop.trips, origin) for tape, count in counts.items())
        forward = If(fits, (*room, replace(loop, body=(*first, *body))), otherwise.forward, origin)
        backward = If(fits, (descending(loop, (*recalls, *back)),), otherwise.backward, origin)
        return Reversal((backward,), (test, forward), otherwise.products | {fits, *counts})
