"""Turn one query into a block of them that walk together, each in a lane of its own.

The block visits every node that one of its queries would, under a mask of those that would. Where they take the
children in different orders, the block goes each way in turn, so every query keeps its own order. The node is the same
in all lanes, and so is loaded once.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import (
    COMPARISONS,
    Apply,
    Binary,
    Cast,
    Change,
    Element,
    Expr,
    Poly,
    Pure,
    Select,
    Symbol,
    Unary,
    nodes,
    symbols,
)
from optimizer.ir.simplify import compare, constant, number
from optimizer.ir.stmt import DECLINE, Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Other, Pointer, Real, Type
from optimizer.ir.walk import mentions, ordered, reads, statements
from optimizer.trees.aggregates import Scope, is_private
from optimizer.trees.calls import with_joint_calls, without_empty_calls
from optimizer.trees.finding import changed_in, cursors, variable_of, walks_in
from optimizer.trees.forms import (
    NONE,
    Frame,
    Live,
    Recur,
    Touch,
    Walk,
    breaks,
    forever,
    has,
    live_before,
    loads_of,
    when,
    with_lives,
    without_dead,
)
from optimizer.trees.locality import own_array
from optimizer.trees.places import Place, is_fixed, shared_store, split_index
from optimizer.trees.sides import with_sides
from optimizer.trees.stacks import as_recursion

MASK = Other("mask")
"""Its values are combined by `&&`, `||` and `!`."""
ANY, FIRST = Pure("any", 1), Pure("first", 2)
"""Whether a mask has a lane, and the value in its first."""
VECTOR_ROUTINES = ("sqrt", "abs", "min", "max")
MAX_KEPT = 16
"""Of the elements of one array of each query, how many a block keeps in vectors."""
_MAX_ARRAY = 32
_MAX_BLIND = 12
"""The work of a side that runs without asking whether any lane takes it."""


class Unfit(Exception):
    """The lanes would not stay at one node."""


@dataclass(frozen=True, slots=True)
class EachLane(Stmt):
    """Runs a statement for each lane of the mask in turn. With a `slot`, one of `slots` or else `slots` itself, a lane
    that has run it for that slot need not again, and `target` is an array with an element for each."""

    mask: Symbol
    work: Assign | Touch
    slot: Expr | None
    slots: int
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.mask, *self.work.exprs, *([self.slot] if self.slot else ()))

    def map(self, change: Change) -> Stmt:
        raise AssertionError("lanes are the last step")


@dataclass(frozen=True)
class Masked:
    body: Block
    varying: frozenset[Symbol]
    start: Symbol
    """The mask of all lanes."""
    steady: frozenset[Symbol]
    """The inputs that no statement assigns. They are read only lane by lane."""
    results: Mapping[Symbol, Expr]
    """Where each output is in the end."""


def masked(core: Block, inputs: Collection[Symbol], outputs: Collection[Symbol], scope: Scope) -> Masked | None:
    if any(map(shared_store, statements(core))) or any(is_private(s) and not s.length for s in mentions(core)):
        return None
    try:
        core, exact = as_recursion(core, frozenset(outputs), scope)
        return _Masker(without_dead(core, frozenset(outputs)), inputs, frozenset(outputs), scope, exact).result()
    except Unfit:
        return None


def is_varying(expr: Expr, varying: Collection[Symbol]) -> bool:
    if isinstance(expr, Apply) and expr.routine in (ANY, FIRST):
        return False
    return expr in varying if isinstance(expr, Symbol) else any(is_varying(each, varying) for each in expr.operands)


@dataclass(frozen=True)
class _Where:
    mask: Symbol
    kept: Live
    """What the lanes outside the mask still need."""
    on_break: Live = NONE
    loop: Symbol | None = None
    """The lanes that are still in the loop, if they leave it one by one."""
    frame: Frame | None = None


class _Masker:
    def __init__(
        self, core: Block, inputs: Collection[Symbol], outputs: Live, scope: Scope, exact: set[Symbol]
    ) -> None:
        """Only the lanes that have set what is `exact` read it."""
        self._exact = exact
        self._core, self._outputs, self._scope = core, outputs, scope
        self._inputs, self._changing = frozenset(inputs), changed_in(core)
        self._varying = set(inputs)
        self._entering: dict[Frame, Symbol] = {}
        self._kept: dict[object, Symbol] = {}
        self._walking: set[int] = set()
        self._first: list[Stmt] = []
        self._all = self._mask(None)

    def result(self) -> Masked:
        core = self._core
        walks = [stmt for stmt in statements(core) if isinstance(stmt, Walk)]
        nodes_ = {symbol for walk in walks for symbol in cursors(walk)}
        self._settle(core, nodes_)
        core = without_dead(with_sides(core, self._varies), self._outputs)
        self._varying = {*self._inputs, self._all}
        self._settle(core, nodes_)
        core = self._by_node(with_joint_calls(core, self._scope, self._varies), nodes_, None)
        self._varying = {*self._inputs, self._all}
        self._settle(core, NONE)
        if (
            any(is_private(s) and s.length > _MAX_ARRAY for s in self._varying & mentions(core))
            or nodes_ & self._varying
        ):
            raise Unfit
        self._walking = {id(stmt) for stmt in statements(walks_in(core))}
        body = without_empty_calls(self._block(core, self._outputs, _Where(self._all, NONE), set()), core)
        steady, origin, ends = self._inputs - self._changing, core[0].origin, list[Stmt]()
        results = {each: self._held(each, _Where(self._all, NONE), ends, origin) for each in ordered(self._outputs)}
        return Masked((*self._first, *body, *ends), frozenset(self._varying), self._all, steady, results)

    def _varies(self, expr: Expr) -> bool:
        return is_varying(expr, self._varying)

    def _settle(self, core: Block, pinned: Collection[Symbol]) -> None:
        count = -1
        while count != (count := len(self._varying)):
            self._spread(core, self._outputs, NONE, NONE, pinned)

    def _spread(self, block: Block, after: Live, on_break: Live, kept: Live, pinned: Collection[Symbol]) -> None:
        """A variable varies if its value does, or if it is assigned while other lanes keep theirs."""
        for stmt, live in with_lives(block, after, on_break):
            if isinstance(stmt, Assign) and (variable := variable_of(stmt)) and variable not in pinned:
                self._varying |= {variable} if variable in kept - self._exact or self._varies(stmt.value) else set()
            elif isinstance(stmt, If):
                for side, own in zip(stmt.blocks, self._kept_in(stmt, live, on_break, kept), strict=True):
                    self._spread(side, live, on_break, own, pinned)
            elif isinstance(stmt, While):
                own = kept | live if self._diverges(stmt.body) else kept
                self._spread(stmt.body, live_before((stmt,), live), live, own, pinned)
            elif isinstance(stmt, Walk):
                self._spread(stmt.body, frozenset(stmt.frame.gives), NONE, _outer(stmt), pinned)

    def _kept_in(self, branch: If, after: Live, on_break: Live, kept: Live) -> tuple[Live, Live]:
        """`then` runs first."""
        if not self._varies(branch.condition):
            return kept, kept
        return kept | live_before(branch.orelse, after, on_break), kept | after

    def _diverges(self, block: Block) -> bool:
        """Whether lanes may leave the loop around it at different times."""
        branches = (stmt for stmt in block if isinstance(stmt, If) and breaks((stmt,)))
        return any(self._varies(stmt.condition) or any(map(self._diverges, stmt.blocks)) for stmt in branches)

    def _by_node(self, block: Block, nodes_: set[Symbol], frame: Frame | None) -> Block:
        """A call whose node differs between the lanes is made once for each node."""
        out: list[Stmt] = []
        rest = list(block)
        while rest:
            stmt = rest.pop(0)
            inner = stmt.frame if isinstance(stmt, Walk) else frame
            stmt = stmt.map_blocks(lambda each: self._by_node(each, nodes_, inner))  # noqa: B023
            if not isinstance(stmt, Recur):
                out.append(stmt)
                continue
            call: list[Stmt] = [stmt]
            while out and variable_of(out[-1]) in stmt.frame.takes:
                call.insert(0, out.pop())
            while rest and isinstance(rest[0], Assign) and not stmt.frame.gives.isdisjoint(reads(rest[0])):
                call.append(rest.pop(0))
            picks, same = list[Stmt](), list[Expr]()
            for at, each in enumerate(call):
                if isinstance(each, Assign) and each.target in nodes_ and self._varies(each.value):
                    own, first = (self._scope.temporary(name, each.target.type, frame) for name in ("own", "first"))
                    out.append(Assign(own, each.value, each.origin))
                    picks.append(Assign(first, Apply(FIRST, (own,), own.type), each.origin))
                    same.append(compare("==", own, first))
                    call[at] = replace(each, value=first)
            if same:
                test = same[0]
                for more in same[1:]:
                    test = Binary("&&", test, more, INT)
                turn = when(test, (*call, Jump("break", stmt.origin)), stmt.origin)
                call = [forever((*picks, turn), stmt.origin)]
            out += call
        return tuple(out)

    def _mask(self, frame: Frame | None) -> Symbol:
        return self._temporary("lanes", MASK, frame)

    def _temporary(self, name: str, type_: Type, frame: Frame | None) -> Symbol:
        self._varying.add(new := self._scope.temporary(name, type_, frame))
        return new

    def _block(self, block: Block, after: Live, where: _Where, known: set[Element]) -> Block:
        """`known` are the loads that have been made for certain."""
        out: list[Stmt] = []
        for at, (stmt, live) in enumerate(with_lives(block, after, where.on_break)):
            out += self._statement(stmt, live, where, known)
            changed = changed_in((stmt,))
            known = {e for e in (*known, *loads_of(stmt)) if changed.isdisjoint(symbols(e)) and not has((stmt,), Recur)}
            if where.loop and isinstance(stmt, If) and self._leaves(stmt, where):
                mask, origin = where.mask, stmt.origin
                if mask is where.loop:
                    out.append(when(Unary("!", _any(mask), INT), (Jump("break", origin),), origin))
                elif rest := block[at + 1 :]:
                    out.append(Assign(mask, Binary("&&", mask, where.loop, MASK), origin))
                    return (*out, when(_any(mask), self._block(rest, after, where, known), origin))
        return tuple(out)

    def _leaves(self, branch: If, where: _Where) -> bool:
        return self._diverges((branch,)) if where.mask is where.loop else breaks((branch,))

    def _statement(self, stmt: Stmt, after: Live, where: _Where, known: set[Element]) -> list[Stmt]:
        origin, mask, out = stmt.origin, where.mask, list[Stmt]()
        is_walking = id(stmt) in self._walking

        def lifted(expr: Expr) -> Expr:
            return self._lifted(expr, where, out, origin, is_walking)

        match stmt:
            case Assign(target, value):
                if isinstance(target, Element) and self._varies(target.index):
                    raise Unfit
                value = lifted(value)
                is_kept = variable_of(stmt) in where.kept - self._exact and mask is not self._all
                out.append(Assign(target, Select(mask, value, target, target.type) if is_kept else value, origin))
            case If(condition) if not self._varies(condition):
                out.append(stmt.map_blocks(lambda side: self._block(side, after, where, known | {*loads_of(stmt)})))
            case If(condition):
                test, masks = Cast(lifted(condition), MASK), [self._mask(where.frame) for _ in stmt.blocks]
                out.append(Assign(masks[0], Binary("&&", mask, test, MASK), origin))
                out.append(Assign(masks[1], Binary("&&", mask, Unary("!", masks[0], MASK), MASK), origin))
                known = known | {*loads_of(stmt)}
                for side, own, kept in zip(
                    stmt.blocks, masks, self._kept_in(stmt, after, where.on_break, where.kept), strict=True
                ):
                    body = self._block(side, after, replace(where, mask=own, kept=kept), known)
                    out += body if self._is_harmless(side, known) else (when(_any(own), body, origin),)
            case While():
                inner = replace(where, on_break=after, loop=None)
                if self._diverges(stmt.body):
                    own = self._mask(where.frame)
                    out.append(Assign(own, mask, origin))
                    inner = replace(inner, mask=own, loop=own, kept=where.kept | after)
                out.append(replace(stmt, body=self._block(stmt.body, live_before((stmt,), after), inner, set())))
            case Jump("break") if where.loop and mask is not where.loop:
                out.append(Assign(where.loop, Binary("&&", where.loop, Unary("!", mask, MASK), MASK), origin))
            case Walk(frame, body):
                given, own = self._temporary("lanes", MASK, None), self._mask(frame)
                self._entering[frame] = given
                frame.takes.add(given)
                body = self._block(body, frozenset(frame.gives), _Where(own, _outer(stmt), frame=frame), set())
                out += (Assign(given, mask, origin), Walk(frame, (Assign(own, given, origin), *body), origin))
            case Recur(frame):
                out += (Assign(self._entering[frame], mask, origin), stmt)
            case Touch() if any(map(self._varies, stmt.exprs)):
                _, rest = split_index(Poly.of(stmt.first), self._changing)
                if not is_fixed(stmt.pointer, self._changing) or self._varies(rest):
                    if is_walking:
                        raise Unfit
                    out.append(EachLane(mask, stmt.map(lambda e: self._held(e, where, out, origin)), None, 0, origin))
                else:
                    out.append(EachLane(mask, stmt, rest, MAX_KEPT, origin))
            case _:
                out.append(stmt)
        return out

    def _is_harmless(self, side: Block, known: set[Element]) -> bool:
        """Whether it may as well run under an empty mask."""
        every, changed = statements(side), changed_in(side)
        places = {(place.root, place.index) for place in map(Place.of, known)}

        def is_there(load: Element) -> bool:
            place = Place.of(load)
            arrays = (member.length for member in place.members if member.length)
            is_inside = all(
                0 <= (index.constant or 0) < length for index, length in zip(place.inner, arrays, strict=False)
            )
            is_member = bool(place.members) and all(index.constant is not None for index in place.inner) and is_inside
            is_member &= (place.root, place.index) in places and not any(each.is_getter for each in place.members)
            return changed.isdisjoint(symbols(load)) and (load in known or is_member)

        def is_safe(expr: Expr) -> bool:
            if isinstance(expr, Element):
                return is_there(expr)
            if not self._varies(expr) and isinstance(expr.type, Int) and isinstance(expr, Binary | Cast | Unary):
                return (
                    isinstance(expr, Binary)
                    and expr.op in (*COMPARISONS, "&&", "||")
                    and all(map(is_safe, expr.operands))
                )
            return all(map(is_safe, expr.operands))

        for stmt in every:
            is_plain = isinstance(stmt, Assign) and isinstance(stmt.target, Symbol)
            is_plain |= (isinstance(stmt, If) and self._varies(stmt.condition)) or (
                isinstance(stmt, Jump) and stmt != DECLINE
            )
            if not (is_plain and all(map(is_safe, stmt.exprs))):
                return False
        return sum(work(expr) for stmt in every for expr in stmt.exprs) <= _MAX_BLIND

    def _lifted(self, expr: Expr, where: _Where, out: list[Stmt], origin: Origin, is_walking: bool) -> Expr:
        """With what vectors cannot do taken out, to be done lane by lane."""
        if isinstance(expr, Apply) and expr.routine == FIRST:
            return replace(expr, arguments=(where.mask, self._held(expr.arguments[0], where, out, origin)))
        if not self._varies(expr):
            return expr
        is_address = isinstance(expr.type, Pointer) and not isinstance(expr, Symbol | Element | Select)
        if (is_address or expr in self._inputs) and is_fixed(expr, self._changing):
            if expr not in self._kept:
                self._kept[expr] = self._temporary(getattr(expr, "name", "own"), expr.type, None)
                self._first.append(EachLane(self._all, Assign(self._kept[expr], expr, origin), None, 0, origin))
            return self._kept[expr]
        if isinstance(expr, Element) and is_private(expr.base):
            if self._varies(expr.index):
                raise Unfit
            return expr
        if isinstance(expr, Element):
            own = own_array(expr, self._inputs, self._changing)
            if own and not self._varies(own[1]):
                return self._kept_load(expr, *own, where, out, origin)
            if is_walking:
                raise Unfit
        elif not is_address and _has_vector_form(expr):
            return expr.map(lambda inner: self._lifted(inner, where, out, origin, is_walking))
        elif not is_address and not isinstance(expr, Poly):
            expr = expr.map(lambda inner: self._lifted(inner, where, out, origin, is_walking))
        result = self._temporary("each", expr.type, where.frame)
        out.append(EachLane(where.mask, Assign(result, self._held(expr, where, out, origin), origin), None, 0, origin))
        return result

    def _kept_load(
        self, load: Element, array: object, index: Poly, where: _Where, out: list[Stmt], origin: Origin
    ) -> Expr:
        key, slots = (array, index.constant), MAX_KEPT if index.constant is None else 1
        if key not in self._kept:
            name = getattr(Place.of(load).root, "name", "own")
            self._kept[key] = self._scope.like(None, name, Pointer(load.type), slots + (slots > 1))
            self._varying.add(self._kept[key])
        slot: Expr = constant(0, LONG)
        if slots > 1:
            slot = self._scope.temporary("slot", LONG, where.frame)
            is_kept = Binary("&&", compare(">=", index, Poly.of(0)), compare("<", index, Poly.of(slots)), INT)
            out.append(Assign(slot, Select(is_kept, index, constant(slots, LONG), LONG), origin))
        kept = Element(self._kept[key], slot, load.type)
        out.append(EachLane(where.mask, Assign(kept, load, origin), slot, slots, origin))
        if slots == 1:
            return kept
        # The next load of this statement may take the spare slot too.
        out.append(Assign(value := self._temporary("own", load.type, where.frame), kept, origin))
        return value

    def _held(self, expr: Expr, where: _Where, out: list[Stmt], origin: Origin) -> Expr:
        """A vector whose lanes are read one by one lives in memory, so that is a copy."""
        is_vector = isinstance(expr, Symbol) or (isinstance(expr, Element) and is_private(expr.base))
        if is_vector and self._varies(expr) and (expr in self._changing or expr not in self._inputs):
            if isinstance(expr, Element) and self._varies(expr.index):
                raise Unfit
            out.append(Assign(copy := self._temporary("held", expr.type, where.frame), expr, origin))
            return copy
        return expr.map(lambda inner: self._held(inner, where, out, origin))


def work(expr: Expr) -> int:
    """About how many vector instructions it takes."""
    total = 0
    for node in nodes(expr):
        is_slow = isinstance(node, Binary) and node.op in ("/", "%")
        total += node.routine.cost if isinstance(node, Apply) else 10 if is_slow else isinstance(node, Binary | Select)
    return total


def _has_vector_form(expr: Expr) -> bool:
    match expr:
        case Apply(routine):
            return routine.operation in VECTOR_ROUTINES and (routine.operation != "sqrt" or isinstance(expr.type, Real))
        case Binary("/" | "%", type=Int()):
            return False
        case Binary("<<" | ">>", _, right):
            return number(right) is not None
        case Binary(op, left) if isinstance(left.type, Pointer):
            return op in ("==", "!=")
        case Cast(operand, type_):
            return not (isinstance(operand.type, Real) and isinstance(type_, Int) and type_.bits > 1)
    return not isinstance(expr, Poly)


def _any(mask: Symbol) -> Expr:
    return Apply(ANY, (mask,), INT)


def _outer(walk: Walk) -> Live:
    """What it changes of the variables around it."""
    inner = (each.frame for each in statements((walk,)) if isinstance(each, Walk))
    return frozenset(changed_in(walk.body)).difference(*(each.own | each.takes | each.gives for each in inner))
