"""Reverse a block: run it forwards, saving what would be lost, and then its adjoints backwards.

The adjoint of a loop does the same for the body of each iteration. So values are computed again rather than stored,
and a loop whose iterations are independent needs no memory at all.
"""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from itertools import takewhile

from optimizer.analysis.accesses import Storage, accesses
from optimizer.analysis.coverage import covers
from optimizer.analysis.scalars import needs
from optimizer.gradients.arrays import Arrays, clearing, copying, target_type
from optimizer.gradients.derivatives import Derivatives
from optimizer.gradients.formulas import all_of
from optimizer.gradients.history import Checkpoints, Reversal, descending, logged, taped
from optimizer.gradients.records import Record, products_in
from optimizer.gradients.slicing import Around, Live, Slicer, changed, is_array, reads_of, uses, writes_of
from optimizer.ir.expr import ZERO, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.simplify import compare, constant, fold, negate, truth
from optimizer.ir.stmt import Assign, Block, Effect, If, Jump, Loop, Reduce, Stmt, While
from optimizer.ir.types import INT, LONG
from optimizer.ir.walk import all_reads, ends, escapes, has_loop, ordered, reads, rename, rewrite, statements
from optimizer.library.jumps import without


@dataclass(frozen=True)
class Sweep:
    forward: Block
    backward: Block
    live: Live
    """The values that the two need from before."""
    lost: Live
    """All that they write."""


class Sweeper:
    def __init__(
        self, derivatives: Derivatives, adjoints: Mapping[Storage, Symbol], arrays: Arrays, *, is_tuned: bool
    ) -> None:
        self._derivatives, self._arrays, self._is_tuned = derivatives, arrays, is_tuned
        self._recalls: dict[int, Block] = {}
        """By the identity of a nest, what gives its results from a record."""
        self._adjoints = {storage[0]: adjoint for storage, adjoint in adjoints.items() if not storage[1]}
        self._all = Live(adjoints.values())
        self._slicer = Slicer(arrays.facts, arrays.lengths)
        self._local: set[Symbol] = set()
        """Adjoints that each iteration of some loop begins anew."""
        self.checkpointed = 0

    def sweep(self, block: Block, live: Live, lost: Live, around: Around, outside: Set[Symbol]) -> Sweep:
        """What runs between the two halves needs `live` and writes `lost`. The rest of the function reads `outside`."""
        forward: Block = ()
        backward: Block = ()
        for position, stmt in reversed(list(enumerate(block))):
            others = {*outside, *reads(stmt)} if isinstance(stmt, If) else set(outside)
            others.update(*(all_reads(each) for at, each in enumerate(block) if at != position and stmt.blocks))
            own = self._statement(stmt, live, lost, around, others)
            forward, backward, live, lost = own.forward + forward, backward + own.backward, own.live, own.lost
        return Sweep(forward, backward, live, lost)

    def _statement(self, stmt: Stmt, live: Live, lost: Live, around: Around, outside: Set[Symbol]) -> Sweep:
        if isinstance(stmt, If):
            return self._branch(stmt, live, lost, around, outside)
        reversal = Reversal(())
        if isinstance(stmt, Assign | Reduce):
            reversal = Reversal(self._derivatives.of(stmt))
        elif isinstance(stmt, Loop | While) and not changed((stmt,)).isdisjoint(self._adjoints):
            is_counted = isinstance(stmt, Loop) and not escapes(stmt.body)
            reversal = (self._loop if is_counted else self._open_loop)(stmt, around, outside)  # type: ignore[arg-type]
        backward, needed = self._slicer.sliced(_without_failures(reversal.backward), self._all, around)
        needed -= self._all
        forward = reversal.forward or self._recalls.get(id(stmt), (stmt,))
        forward, live = self._slicer.sliced(forward, live | (needed & reversal.products), around)
        needed -= reversal.products
        lost |= changed(forward)
        saves, backward = self._saving(stmt, backward, needed & lost, around, reversal.products)
        return Sweep((*saves, *forward), backward, live | needed, lost | changed(backward) - self._all)

    def _saving(self, stmt: Stmt, backward: Block, lost: Live, around: Around, later: Live) -> tuple[Block, Block]:
        """Copies of what `backward` would no longer find, and `backward` on those. `later` has no values yet."""
        saves: list[Stmt] = []
        origin = stmt.origin
        if isinstance(stmt, Assign | Reduce):
            saved: dict[Expr, Symbol] = {}
            ways = [a for a in accesses((stmt,)) if isinstance(a.place, Element) and a.storage[0] in lost]
            for place in dict.fromkeys(access.place for access in ways if not access.writes):
                value: Expr = constant(0, place.type)
                for tests in (access.conditions or () for access in ways if access.place == place):
                    value = fold(Select(all_of(tests), place, value, place.type))
                saved[place] = Symbol(f"{place.buffer.name}_old", place.type)  # type: ignore[union-attr]
                saves.append(Assign(saved[place], value, origin))

            def change(expr: Expr) -> Expr:
                return saved[expr] if expr in saved else expr.map(change)

            backward = rewrite(backward, lambda each: (each.map(change),))
            lost = Live(each for each in lost if each not in self._arrays.lengths)
        names: dict[Symbol, Symbol] = {}
        for each in ordered(lost):
            if each in self._arrays.lengths:
                names[each] = self._arrays.new(f"{each.name}_old", target_type(each), self._arrays.lengths[each])
                saves.append(copying(names[each], each, self._arrays.span(backward, each, around, later), origin))
            else:
                names[each] = Symbol(f"{each.name}_old", each.type)
                saves.append(Assign(names[each], each, origin))
        return tuple(saves), rename(backward, names) if names else backward

    def _branch(self, stmt: If, live: Live, lost: Live, around: Around, outside: Set[Symbol]) -> Sweep:
        then, orelse = (
            self.sweep(side, live, lost, around, {*outside}.union(*map(all_reads, other)))
            for side, other in zip(stmt.blocks, stmt.blocks[::-1], strict=True)
        )
        live, lost = then.live | orelse.live, then.lost | orelse.lost
        condition, note = stmt.condition, Block()
        if (then.backward or orelse.backward) and not lost.isdisjoint(reads(stmt)):
            condition = Symbol("taken", INT)
            note = (Assign(condition, truth(stmt.condition), stmt.origin),)
        forward, backward = (
            (replace(stmt, condition=condition, then=first, orelse=second),) if first or second else ()
            for first, second in ((then.forward, orelse.forward), (then.backward, orelse.backward))
        )
        return Sweep((*note, *forward), backward, live | reads(stmt) if forward or backward else live, lost)

    def _loop(self, loop: Loop, around: Around, outside: Set[Symbol]) -> Reversal:
        inside, written, body = (*around, loop), changed(loop.body), _without_failures(loop.body)
        outside = {*outside, *reads(loop)}
        exposed = self._exposed(loop.body, inside)
        fresh, before = self._beginning(loop, exposed, inside, outside), self.checkpointed

        def iteration(block: Block) -> tuple[Block, Live]:
            own = self.sweep(block, Live(), Live(), inside, outside)
            back, needed = self._slicer.sliced((*fresh, *own.forward, *own.backward), self._all, inside)
            # What one branch leaves for its adjoint only seems to come from the iteration before.
            idle = ordered(each for each in needed & changed(back) - exposed - self._all if not is_array(each))
            return (*(Assign(each, constant(0, each.type), loop.origin) for each in idle), *back), needed & written

        back, needed = iteration(body)
        passed = {each for each in exposed & written if not _is_renewed(loop, each)}
        state = ordered(needed & passed)
        again = replace(loop, body=back)
        carried = [each for each in state if not is_array(each) or self._is_carried(loop, again, each, around)]
        if not carried:
            parts = self._by_result(again, around) if not self._is_ordered(again, around) else ()
            return Reversal(parts or (descending(loop, back),))
        if _is_time(loop, carried):
            self.checkpointed += 1
            while more := (self._slicer.sliced(body, set(state), inside)[1] & passed).difference(state):
                state += ordered(more)
            reversal = Checkpoints(loop, back, state, self._arrays, around).reversal()
            if not (self._is_tuned and self.checkpointed == before + 1 and has_loop(body)):
                return reversal
            record = Record(loop, self._arrays, around)
            if nests := products_in(loop.body):
                self._recalls = {id(each): record.recall(each) for each in nests}
                (back, needed), self._recalls = iteration(loop.body), {}
            return record.reversal(back, ordered(needed & passed), reversal)
        if any(each in self._arrays.lengths for each in carried):
            return logged(loop, back, state, self._arrays, around)
        return taped(loop, back, carried, self._arrays, around)

    def _exposed(self, body: Block, inside: Around) -> set[Symbol]:
        """What an iteration may read before it has written it."""
        written = changed(body) & self._arrays.lengths.keys()
        return needs(body) - {each for each in written if covers(body, each, self._arrays.facts, inside)}

    def _beginning(self, loop: Loop, exposed: Set[Symbol], inside: Around, outside: Set[Symbol]) -> Block:
        """The adjoint of a value that never leaves its iteration is zero anyway. Saying so frees the loop."""
        block: list[Stmt] = []
        for each in ordered(changed(loop.body) & self._adjoints.keys() - outside - exposed):
            adjoint = self._adjoints[each]
            if not is_array(each):
                block.append(Assign(adjoint, constant(0, adjoint.type), loop.origin))
            elif _is_reused(loop, each) and _walks(loop):
                block.append(clearing(adjoint, self._arrays.span(loop.body, each, inside), loop.origin))
        self._local |= changed(block)
        return tuple(block)

    def _is_carried(self, loop: Loop, again: Loop, array: Symbol, around: Around) -> bool:
        """Whether an iteration of `again` might not find in the array what its iteration of `loop` found."""
        read, meets = reads_of(again, array), self._slicer.meets
        return meets(loop, around, writes_of(loop, array), read) or meets(loop, around, read, writes_of(again, array))

    def _is_ordered(self, again: Loop, around: Around) -> bool:
        """Whether its iterations do more to one adjoint than add to it."""
        found = [access for access in accesses((again,)) if access.storage[0] in self._all - self._local]
        for adjoint in changed(again.body) & self._all - self._local:
            own = list({(a.place, a.writes, a.is_sum, *map(id, a.bounds)): a for a in found}.values())
            own = [access for access in own if access.storage[0] is adjoint]
            sets, sums = [a for a in own if a.writes and not a.is_sum], [a for a in own if a.is_sum]
            read = [access for access in own if not access.writes]
            pairs = ((sets, own), (own, sets), (sums, read), (read, sums))
            if any(self._slicer.meets(again, around, first, second) for first, second in pairs):
                return True
        return False

    def _by_result(self, again: Loop, around: Around) -> Block:
        """The two gradients of a matrix product are two products, which are tiled only if each has its own nest."""
        results, parts = changed(again.body) & self._all - self._local, Block()
        found = accesses((again,))
        for each in (each for each in ordered(results) if is_array(each) and len(results) > 1):
            if all(access.is_sum for access in found if access.storage[0] is each):
                own = self._slicer.sliced((again,), {each}, around)[0]
                if {s for s in changed(own) if is_array(s)} == {each} and is_product(own, around):
                    parts, results = parts + own, results - {each}
        return parts + self._slicer.sliced((again,), results, around)[0] if parts else (again,)

    def _open_loop(self, loop: Loop | While, around: Around, outside: Set[Symbol]) -> Reversal:
        """A first run counts the iterations and notes how the last one ends. The rest is a counted loop."""
        origin = loop.origin
        count, way, start = Symbol("turns", LONG), Symbol("way", INT), Symbol("start", LONG)
        index, first = (loop.index, loop.start) if isinstance(loop, Loop) else (Symbol("turn", LONG), ZERO)
        is_last = compare("==", Poly.of(index), Poly.of(start) + count - 1)
        noted, replayed = _ways_out(loop.body, way, is_last, [])
        pilot = replace(loop, body=(Assign(count, Poly.of(count) + 1, origin), *noted))
        zero = (Assign(start, first, origin), Assign(count, ZERO, origin), Assign(way, constant(0, INT), origin))
        counted = Loop(index, Poly.of(start), Poly.of(start) + count, without("continue", replayed), origin)
        inner = self._loop(counted, around, {*outside, *reads(loop)})
        return Reversal((*inner.forward, *inner.backward), (*zero, pilot), Live((start, count, way)))


def _ways_out(block: Block, way: Symbol, is_last: Expr, numbers: list[Expr]) -> tuple[Block, Block]:
    """The block with a note of which `break` is taken, and one that follows the note rather than test again."""
    noted: list[Stmt] = []
    replayed: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Jump):
            numbers.append(constant(len(numbers) + 1, INT))
            noted += [Assign(way, numbers[-1], stmt.origin), stmt]
            replayed.append(replace(stmt, kind="continue"))
        elif isinstance(stmt, If) and escapes((stmt,)):
            sides, condition = [], stmt.condition
            for side in stmt.blocks:
                before = len(numbers)
                sides.append(_ways_out(side, way, is_last, numbers))
                if ends(side):
                    within = compare(">=", way, numbers[before]), compare("<=", way, numbers[-1])
                    taken = all_of((is_last, *within))
                    condition = taken if side is stmt.then else negate(taken)
            noted.append(replace(stmt, then=sides[0][0], orelse=sides[1][0]))
            replayed.append(If(condition, sides[0][1], sides[1][1], stmt.origin))
        else:
            noted.append(stmt)
            replayed.append(stmt)
    return tuple(noted), tuple(replayed)


def is_product(block: Block, around: Around) -> bool:
    """Whether it has a sum of two arrays' elements in three loops, neither of which moves with all three."""
    found = [access for access in accesses(block) if isinstance(access.place, Element)]
    deep = [(access, (*around, *access.loops)[-3:]) for access in found if len(access.loops) + len(around) > 2]
    return bool(deep) and all(any(each.index not in symbols(a.place) for each in own) for a, own in deep)


def _without_failures(block: Block) -> Block:
    """The first run has met them."""
    return rewrite(block, lambda stmt: () if isinstance(stmt, Effect) and stmt.kind == "exits" else (stmt,))


def _is_reused(loop: Loop, array: Symbol) -> bool:
    """Whether every iteration writes the same elements, as far as the subscripts tell."""
    for access in writes_of(loop, array):
        edges = [access.subscript, *(edge for each in access.loops[1:] for edge in (each.start, each.stop))]
        is_lone = len(access.loops) == 1 and not access.repeats
        if any(loop.index in symbols(edge) for edge in edges):
            return False
        if is_lone and (loads(access.subscript) or symbols(access.subscript) & changed(loop.body)):
            return False
    return True


def _is_renewed(loop: Loop, array: Symbol) -> bool:
    """Whether each iteration sets the same elements before it reads any. The rest, such as a border, never change."""
    own = [access for access in accesses(loop.body) if access.storage[0] is array]
    users = (stmt for stmt in loop.body if any(each.storage[0] is array for each in accesses((stmt,))))
    moving, count = changed(loop.body) | {loop.index}, 0
    for stmt in takewhile(lambda each: not any(array in uses(s) for s in statements((each,))), users):
        for access in writes_of(stmt, array):
            edges = (access.subscript, *(edge for each in access.loops for edge in each.exprs))
            count += access.sure and all(moving.isdisjoint(symbols(each)) for each in edges)
    return is_array(array) and count == sum(access.writes for access in own)


def _walks(loop: Loop) -> bool:
    return any(loop.index in symbols(access.subscript) for access in accesses(loop.body))


def _is_time(loop: Loop, carried: list[Symbol]) -> bool:
    """Whether its history could outgrow the data that it walks."""
    if arrays := [each for each in carried if is_array(each) and writes_of(loop, each)[0].storage[1] is not None]:
        return any(_is_reused(loop, each) for each in arrays)
    return not _walks(loop) and (loop.trips.constant is None or has_loop(loop.body) or loop.trips.constant > 1 << 10)
