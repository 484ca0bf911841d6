"""Turn a loop that pops a node and pushes some others into a recursion, whose lanes can stay at one node.

    push(root); while (top) { n = pop(); ...; push(a); ...; push(b); }    =>    walk(n) { ...; walk(b); walk(a); }

The counter is followed along every path, to show that a round reads only the entry that it pops.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import FALSE, TRUE, Binary, Cast, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.simplify import bound, compare, constant, fold, negate, number, truth
from optimizer.ir.stmt import Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import INT, Int, Pointer, Type
from optimizer.ir.walk import assigned, mentions, ordered, statements, stores, target_of
from optimizer.library.jumps import without
from optimizer.trees.aggregates import Scope, is_private
from optimizer.trees.finding import Sources, carried, cursors
from optimizer.trees.flatten import unrolled
from optimizer.trees.forms import NONE, Frame, Live, Recur, Walk, has, live_before, when, with_lives

_MAX_CHILDREN = 8


class _Other(Exception):
    """The array is used in some other way."""


@dataclass
class _Push:
    flag: Symbol
    values: dict[Symbol, Symbol]
    """For each array, and for the counter."""


@dataclass
class _State:
    heights: dict[Expr | None, int]
    """How far each is above the top. None stands for zero."""
    popped: int | None = None
    """The height of the round's own entry, until a store may have hit it."""
    has_popped: bool = True
    pending: dict[int, dict[Symbol, Symbol]] = field(default_factory=dict)
    """What has been stored above the top, by height."""
    owed: dict[tuple[int, Symbol], Symbol] = field(default_factory=dict)
    """What has been pushed, and is yet to be stored."""

    def copy(self) -> _State:
        return replace(
            self,
            owed=dict(self.owed),
            heights=dict(self.heights),
            pending={at: dict(own) for at, own in self.pending.items()},
        )


def as_recursion(block: Block, after: Live, scope: Scope, on_break: Live = NONE) -> tuple[Block, set[Symbol]]:
    """With it come the variables that only the lanes which have set them will read."""
    lives = with_lives(block, after, on_break)
    for at, (stmt, live) in enumerate(lives):
        if isinstance(stmt, While) and any(map(is_private, cursors(stmt))):
            for top in ordered(each for each in carried(stmt) if isinstance(each.type, Int) and each not in live):
                try:
                    stack = _Stack(stmt, top, live, scope)
                    first = stack.converted(block[:at])
                except _Other:
                    continue
                rest, exact = as_recursion(block[at + 1 :], after, scope, on_break)
                # Where each side of a branch fills an entry, the lanes of one must keep theirs during the other.
                writes = Counter(map(target_of, statements(first)))
                return (*first, *rest), exact | {each for each in stack.exact if writes[each] == 1}
    found, exact = list[Stmt](), set[Symbol]()
    for stmt, live in lives:
        if isinstance(stmt, If):
            (then, one), (orelse, other) = (as_recursion(side, live, scope, on_break) for side in stmt.blocks)
            stmt, exact = replace(stmt, then=then, orelse=orelse), exact | one | other
        found.append(stmt)
    return tuple(found), exact


class _Stack:
    def __init__(self, loop: While, top: Symbol, after: Live, scope: Scope) -> None:
        self._loop, self._top, self._after, self._scope = loop, top, after, scope
        indexed = (store for store in stores(loop.body) if is_private(store.base) and top in _feeding(store, loop))
        self._arrays = ordered({store.buffer for store in indexed})
        if not self._arrays or not after.isdisjoint(self._arrays):
            raise _Other
        self.exact: set[Symbol] = set()
        self._frame: Frame | None = None
        self._entry: dict[Symbol, Symbol] = {}
        self._takes: dict[Symbol, Symbol] = {}
        self._pushes: dict[Symbol, _Push] = {}
        self._stop = scope.temporary("stop", INT, None)
        self._stops = False

    def converted(self, before: Block) -> Block:
        scope, top, origin = self._scope, self._top, self._loop.origin
        body = unrolled(self._loop.body, scope, _MAX_CHILDREN)
        if not (self._is_exit(body[0]) or self._is_exit(body[-1])):
            before, body = self._with_node_pushed(before, body)
        is_tested_first = self._is_exit(body[0])
        body = body[1:] if is_tested_first else body[:-1]
        if top in live_before(before, frozenset([top])) or has(body, Walk):
            raise _Other
        state = _State({None: 0})
        before = self._block(before, state)
        if (
            len(self._pushes) != 1
            or state.pending
            or state.owed
            or not (is_tested_first or state.heights.get(None) == -1)
        ):
            raise _Other
        (root,) = self._pushes.values()

        own = assigned(body) - live_before(body, NONE) - self._after
        frame = self._frame = Frame("the stack", {*own}, set(), set())
        scope.frames.append(frame)
        self._takes = {each: scope.temporary(each.name, _held(each), None) for each in (*self._arrays, top)}
        frame.takes.update(self._takes.values())
        self._entry = {each: scope.temporary(each.name, _held(each), frame) for each in self._arrays} | {top: top}
        frame.own.add(top)
        self._pushes, state = {}, _State({top: 0}, popped=-1, has_popped=False)
        body = self._block(body, state)
        if state.pending or state.owed or not state.has_popped:
            raise _Other
        restructured = without("continue", body)
        frame.own |= assigned(restructured) - assigned(body)
        start = (Assign(own, self._takes[each], origin) for each, own in self._entry.items())
        walk = Walk(frame, (*start, *self._finished(restructured)), origin)
        clear = (Assign(each, FALSE, origin) for each in (root.flag, self._stop))
        return (*clear, *before, when(truth(root.flag), (*self._arguments(root, origin), walk), origin))

    def _with_node_pushed(self, before: Block, body: Block) -> tuple[Block, Block]:
        """For a loop that keeps its next node in a variable, and pops only when it has none."""
        top, origin = self._top, self._loop.origin
        pops = [s for s in statements(body) if isinstance(s, Assign) and getattr(s.value, "base", None) in self._arrays]
        if len(self._arrays) != 1 or len({stmt.target for stmt in pops}) != 1 or pops[0].target in self._after:
            raise _Other
        node, entry = pops[0].target, Element(self._arrays[0], top, _held(self._arrays[0]))
        up, down = (Assign(top, Binary(op, top, constant(1, top.type), top.type), origin) for op in "+-")

        def is_pop(block: Block) -> bool:
            values: dict[Expr, Expr] = {}
            for stmt in block:
                if not (isinstance(stmt, Assign) and isinstance(stmt.target, Symbol)):
                    return False
                values[stmt.target] = bound(stmt.value, values)
            read, below = values.pop(node, None), _linear(down.value)
            is_top = isinstance(read, Element) and read.base is entry.base and _linear(read.index) == below
            is_lower = _linear(values.pop(top, top)) == below
            return is_top and is_lower and self._after.union(live_before(body, NONE)).isdisjoint(values)

        def ending(block: Block) -> Block:
            last = block[-1] if block else None
            if isinstance(last, If):
                return (*block[:-1], last.map_blocks(ending))
            for at in (at for at, stmt in enumerate(block) if self._is_exit(stmt) and is_pop(block[at + 1 :])):
                return block[:at]
            if isinstance(last, Assign) and last.target is node:
                return (*block[:-1], Assign(entry, last.value, origin), up)
            if isinstance(last, Jump):
                return block
            raise _Other

        leave = when(compare("==", top, constant(0, top.type)), (Jump("break", origin),), origin)
        return (*before, Assign(entry, node, origin), up), (leave, down, Assign(node, entry, origin), *ending(body))

    def _is_exit(self, stmt: Stmt) -> bool:
        match stmt:
            case If(condition, (Jump("break"),), ()) if symbols(condition) == {self._top}:
                values = (bound(condition, {self._top: constant(at, self._top.type)}) for at in (0, 1, 2, 1 << 20))
                return (
                    [number(each) for each in values] == [1, 0, 0, 0]
                    and len(condition.operands) == 2
                    and number(condition.operands[1]) in (0, 1)
                )
        return False

    def _arguments(self, push: _Push, origin: Origin) -> Block:
        return tuple(Assign(self._takes[each], value, origin) for each, value in push.values.items())

    def _finished(self, block: Block) -> Block:
        """With the calls, in the innermost blocks that hold all pushes of their paths."""
        if block and isinstance(block[-1], If) and assigned(block[:-1]).isdisjoint(self._pushes):
            return (*block[:-1], block[-1].map_blocks(self._finished))
        assert self._frame
        pushes, origin = [push for flag, push in self._pushes.items() if flag in assigned(block)], self._loop.origin
        calls = []
        for push in reversed(pushes):
            call: Block = (*self._arguments(push, origin), Recur(self._frame, origin))
            call = (when(negate(self._stop), call, origin),) if self._stops else call
            calls.append(when(truth(push.flag), call, origin))
        return (*(Assign(push.flag, FALSE, origin) for push in pushes), *block, *calls)

    def _height(self, expr: Expr, state: _State) -> int | None:
        index = _linear(expr)
        base = (index - index.offset).atom
        is_known = base in state.heights and (base is not None or index.constant is not None)
        return state.heights[base] + index.offset if is_known else None

    def _read(self, expr: Expr, state: _State) -> Expr:
        if isinstance(expr, Element) and expr.base in self._arrays:
            if state.popped is None or self._height(expr.index, state) != state.popped:
                raise _Other
            return self._entry[expr.buffer]
        return expr.map(lambda inner: self._read(inner, state))

    def _block(self, block: Block, state: _State) -> Block:
        return tuple(new for stmt in block for new in self._statement(stmt, state))

    def _statement(self, stmt: Stmt, state: _State) -> Block:
        origin = stmt.origin
        match stmt:
            case Assign(Element() as place, value) if place.base in self._arrays:
                value, height = self._read(value, state), self._height(place.index, state)
                state.popped = None
                if height is not None and (height, place.buffer) in state.owed:
                    return (Assign(state.owed.pop((height, place.buffer)), value, origin),)
                if height is None or height < 0 or not state.has_popped:
                    raise _Other
                held = state.pending.setdefault(height, {})[place.buffer] = self._variable(place.buffer)
                return (Assign(held, value, origin),)
            case Assign(target, value) if target is self._top:
                return self._moved(stmt, self._height(value, state), state)
            case Assign(target, value):
                new = stmt.map(lambda expr: self._read(expr, state))
                height = self._height(value, state) if isinstance(target.type, Int) and target.type.bits >= 32 else None
                state.heights.pop(target, None)
                state.heights |= {target: height} if height is not None and isinstance(target, Symbol) else {}
                return (new,)
            case If(condition, then, orelse):
                condition, other = self._read(condition, state), state.copy()
                new = If(condition, self._block(then, state), self._block(orelse, other), origin)
                if (state.pending, state.owed, state.has_popped) != (other.pending, other.owed, other.has_popped):
                    raise _Other
                state.heights = dict(state.heights.items() & other.heights.items())
                state.popped = state.popped if state.popped == other.popped else None
                return (new,)
            case Jump("break") if self._frame:
                self._stops = True
                return Assign(self._stop, TRUE, origin), Jump("continue", origin)
        if self._top in assigned((stmt,)) or not mentions((stmt,)).isdisjoint(self._arrays):
            raise _Other
        state.heights = {each: at for each, at in state.heights.items() if each not in assigned((stmt,))}
        return (stmt,)

    def _variable(self, holder: Symbol) -> Symbol:
        self.exact.add(new := self._scope.temporary(holder.name, _held(holder), self._frame))
        return new

    def _moved(self, stmt: Assign, by: int | None, state: _State) -> Block:
        if by is None or by < -1 or (by == -1) == state.has_popped:
            raise _Other
        result, top, origin = [stmt], self._top, stmt.origin
        for height in range(by):
            values = state.pending.pop(height, {})
            for array in (each for each in self._arrays if each not in values):
                state.owed[height, array] = values[array] = self._variable(array)
            flag, values[top] = self._scope.temporary("is_pushed", INT, self._frame), self._variable(top)
            self._pushes[flag] = _Push(flag, values)
            then = Binary("-", top, constant(by - 1 - height, top.type), top.type)
            result += (Assign(values[top], fold(then), origin), Assign(flag, TRUE, origin))
        state.has_popped = True
        state.heights = {each: at - by for each, at in state.heights.items()} | {top: 0}
        state.pending = {at - by: own for at, own in state.pending.items()}
        state.owed = {(at - by, array): held for (at, array), held in state.owed.items()}
        state.popped = None if state.popped is None else state.popped - by
        return tuple(result)


def _held(holder: Symbol) -> Type:
    return holder.type.target if is_private(holder) and isinstance(holder.type, Pointer) else holder.type


def _feeding(store: Element, loop: While) -> set[Symbol]:
    return Sources(loop.body).symbols(store.index)


def _linear(index: Expr) -> Poly:
    """A height does not wrap, as it is a subscript of the stack."""
    match index:
        case Cast(operand, Int(bits=bits)) if bits >= 32 and isinstance(operand.type, Int):
            return _linear(operand)
        case Binary("+" | "-" as op, left, right):
            return _linear(left) + _linear(right) * (1 if op == "+" else -1)
    return Poly.of(index)
