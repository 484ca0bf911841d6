"""Three ways to give each iteration of a reversed loop the values that it saw on the way forward.

A tape has a few scalars for each iteration. A log has each element that is overwritten, and is undone. Checkpoints
have the whole state at some iterations, from which those between are run again.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from optimizer.gradients.arrays import Arrays, at, counting, target_type
from optimizer.gradients.slicing import Around, Reserve, changed
from optimizer.ir.expr import ONE, TRUE, ZERO, Apply, Binary, Element, Poly, Pure, Symbol
from optimizer.ir.simplify import compare, extreme
from optimizer.ir.stmt import Assign, Block, If, Jump, Loop, Reduce, Stmt, While
from optimizer.ir.types import LONG, size_of
from optimizer.ir.walk import has_loop, put, replace_places, rewrite, stores

NEXT_CHECKPOINT = Pure("annopt_grad_next", 20)
BUDGET = Symbol("budget", LONG)
"""The bytes that the checkpoints of one loop may take."""


@dataclass(frozen=True)
class Reversal:
    """Where `forward` is set, it takes the place of the loop, and makes the `products` for `backward`."""

    backward: Block
    forward: Block = ()
    products: frozenset[Symbol] = frozenset()


def descending(loop: Loop, body: Block) -> Loop:
    """The iterations of `loop`, last first."""
    index = loop.index.fresh()
    return replace(loop, index=index, body=put(body, {loop.index: loop.start + loop.stop - 1 - index}))


def taped(loop: Loop, back: Block, scalars: Sequence[Symbol], arrays: Arrays, around: Around) -> Reversal:
    room, notes, recalls = _tapes(loop, scalars, arrays, around)
    forward = (*room, replace(loop, body=(*notes, *loop.body)))
    return Reversal((descending(loop, (*recalls, *back)),), forward, frozenset(changed(notes)))


def _tapes(loop: Loop, scalars: Sequence[Symbol], arrays: Arrays, around: Around) -> tuple[Block, Block, Block]:
    origin, turn = loop.origin, Poly.of(loop.index) - loop.start
    tapes = {each: arrays.sized(f"{each.name}_tape", each.type, loop.trips, around, origin) for each in scalars}
    room = tuple(stmt for _, own in tapes.values() for stmt in own)
    notes = tuple(Assign(at(tape, turn), each, origin) for each, (tape, _) in tapes.items())
    return room, notes, tuple(Assign(each, at(tape, turn), origin) for each, (tape, _) in tapes.items())


def logged(loop: Loop, back: Block, state: Sequence[Symbol], arrays: Arrays, around: Around) -> Reversal:
    """Undoing an iteration twice does no harm, so it also takes back what `back` has computed again."""
    origin, turn = loop.origin, Poly.of(loop.index) - loop.start
    room, notes, recalls = _tapes(loop, [each for each in state if each not in arrays.lengths], arrays, around)
    body, ends, undone, again = loop.body, list[Stmt](), list[Stmt](), list[Stmt]()
    for array in (each for each in state if each in arrays.lengths):
        top = Symbol(f"{array.name}_logged", LONG)
        marks, for_marks = arrays.sized(f"{array.name}_marks", LONG, loop.trips + 1, around, origin)
        most = loop.trips * sum(store.buffer is array for store in stores(loop.body))
        names = ((f"{array.name}_places", LONG), (f"{array.name}_log", target_type(array)))
        if has_loop(loop.body):
            places, values = (arrays.new(*each, None) for each in names)
            growing: Block = tuple(Reserve(each, Poly.of(top) + 1, origin) for each in (places, values))
        else:
            (places, first), (values, second) = (arrays.sized(*each, most, around, origin) for each in names)
            room, growing = (*room, *first, *second), ()
        body = _logging(body, array, (places, values), top, growing)
        room = (*room, *for_marks, Assign(top, ZERO, origin))
        notes = (*notes, Assign(at(marks, turn), top, origin))
        ends.append(Assign(at(marks, turn + 1), top, origin))
        undone += _undoing(loop, array, (places, values), marks)
        again += _undoing(loop, array, (places, values), marks) if array in changed(back) else ()
    forward = replace(loop, body=(*notes, *body, *ends))
    return Reversal((*room, forward, descending(loop, (*recalls, *undone, *back, *again))))


def _logging(body: Block, array: Symbol, log: tuple[Symbol, Symbol], top: Symbol, growing: Block) -> Block:
    def one(stmt: Stmt) -> Block:
        if not (isinstance(stmt, Assign | Reduce) and isinstance(stmt.target, Element) and stmt.target.base is array):
            return (stmt,)
        entries = zip(log, (stmt.target.index, stmt.target), strict=True)
        notes = (Assign(at(each, top), value, stmt.origin) for each, value in entries)
        return (*growing, *notes, Assign(top, Poly.of(top) + 1, stmt.origin), stmt)

    return rewrite(body, one)


def _undoing(loop: Loop, array: Symbol, log: tuple[Symbol, Symbol], marks: Symbol) -> Block:
    turn = Poly.of(loop.index) - loop.start
    first, stop = Poly.of(at(marks, turn)), Poly.of(at(marks, turn + 1))

    def restore(k: Poly) -> Block:
        return (Assign(at(array, at(log[0], stop - 1 - k)), at(log[1], stop - 1 - k), loop.origin),)

    return (counting(ZERO, stop - first, restore, loop.origin),)


class Checkpoints:
    """A stack of states. The top one is always that of the iteration to reverse next, which works on it in place."""

    def __init__(self, loop: Loop, back: Block, state: Sequence[Symbol], arrays: Arrays, around: Around) -> None:
        self._loop, self._back, self._origin = loop, back, loop.origin
        self._top, self._slots, self._due = (Symbol(name, LONG) for name in ("top", "slots", "due"))
        both = (replace(loop, body=(*loop.body, *back)),)
        self._spans: dict[Symbol, tuple[Poly, Poly]] = {}
        self._start: list[Stmt] = []
        size = Poly.of(size_of(LONG) + sum(size_of(each.type) for each in state if each not in arrays.lengths))
        for array in (each for each in state if each in arrays.lengths):
            low, high = arrays.span(both, array, around)
            first, count = Symbol("first", LONG), Symbol("count", LONG)
            self._start += [
                Assign(first, low, self._origin),
                Assign(count, extreme("max", high - low, ZERO), self._origin),
            ]
            is_plain = arrays.is_fixed(high - low) and arrays.facts.proves(high - low)
            length = high - low if is_plain else Poly.of(count)
            self._spans[array] = (low if arrays.is_fixed(low) else Poly.of(first), length)
            size += length * size_of(target_type(array))
        fitting = extreme("min", Poly.of(Binary("/", Poly.of(BUDGET), size, LONG)), loop.trips)
        self._start.append(Assign(self._slots, extreme("max", fitting, Poly.of(2)), self._origin))
        self._when = self._stack("when", loop.index, ONE, arrays)
        self._stacks = {
            each: self._stack(f"{each.name}_saved", each, self._spans.get(each, (ZERO, ONE))[1], arrays)
            for each in state
        }

    def _stack(self, name: str, of: Symbol, count: Poly, arrays: Arrays) -> Symbol:
        stack = arrays.new(name, target_type(of) if of in self._spans else of.type, None)
        self._start.append(Reserve(stack, count * self._slots, self._origin))
        return stack

    def reversal(self) -> Reversal:
        loop, origin, top, due = self._loop, self._origin, self._top, self._due
        index, now = Poly.of(loop.index), Poly.of(at(self._when, top))
        push = (Assign(top, Poly.of(top) + 1, origin), *self._save(index), self._plan(index, loop.stop))
        noting = replace(loop, body=(If(compare("==", index, Poly.of(due)), push, (), origin), *loop.body))
        forward = (*self._start, Assign(top, Poly.of(-1), origin), Assign(due, loop.start, origin), noting)

        begun, step = Symbol("begun", LONG), loop.index.fresh()
        steps = Loop(step, Poly.of(begun), Poly.of(due), put(loop.body, {loop.index: step}), origin)
        climb = (
            *(Assign(begun, now, origin), self._plan(Poly.of(begun), index + 1), steps),
            *(Assign(top, Poly.of(top) + 1, origin), *self._save(Poly.of(due))),
            If(compare("==", Poly.of(due), index), (Jump("break", origin),), (), origin),
        )
        replay = If(compare("<", now, index), (*self._restore(), While((), TRUE, climb, (), origin)), (), origin)
        scalars = (stmt for stmt in self._restore() if isinstance(stmt, Assign))
        body = (replay, *scalars, *replace_places(self._back, self._saved), Assign(top, Poly.of(top) - 1, origin))
        products = {*changed(self._start), top, self._when, *self._stacks.values()}
        return Reversal((descending(loop, body),), forward, frozenset(products))

    def _plan(self, now: Poly, stop: Poly) -> Stmt:
        free = Poly.of(self._slots) - 1 - self._top
        return Assign(self._due, now + Apply(NEXT_CHECKPOINT, (stop - now, free), LONG), self._origin)

    def _saved(self, place: Symbol | Element) -> Symbol | Element:
        if not isinstance(place, Element) or place.buffer not in self._spans:
            return place
        first, count = self._spans[place.buffer]
        return at(self._stacks[place.buffer], count * self._top + place.index - first)

    def _moves(self, *, saves: bool) -> Block:
        def move(state: Symbol | Element, saved: Symbol | Element) -> Stmt:
            return Assign(saved, state, self._origin) if saves else Assign(state, saved, self._origin)

        moves = [move(each, at(stack, self._top)) for each, stack in self._stacks.items() if each not in self._spans]
        for array, (first, count) in self._spans.items():
            element = at(array, index := Symbol("k", LONG))
            moves.append(Loop(index, first, first + count, (move(element, self._saved(element)),), self._origin))
        return tuple(moves)

    def _save(self, when: Poly) -> Block:
        return (Assign(at(self._when, self._top), when, self._origin), *self._moves(saves=True))

    def _restore(self) -> Block:
        return self._moves(saves=False)
