"""Inline all that a loop calls. A function that calls itself becomes a `Walk`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from optimizer.ir.expr import TRUE, Change, Element, Expr, Symbol
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, constant, convert, negate, truth
from optimizer.ir.stmt import (
    DECLINE,
    Assign,
    Block,
    Call,
    Clause,
    Cold,
    Effect,
    Jump,
    Opaque,
    Origin,
    Source,
    Stmt,
    While,
)
from optimizer.ir.types import SIZE
from optimizer.ir.walk import assigned, mentions, ordered, rewrite, statements, stores
from optimizer.library.inline import Inlined, Inliner, LiveAfter, bind
from optimizer.library.instances import IS_QUEUE
from optimizer.library.jumps import without
from optimizer.library.routines import Meaning, Routines
from optimizer.trees.forms import Frame, Recur, Walk, forever, when

MAX_PRIVATE = 256
"""Elements of a query's own array whose length is known only at run time."""


@dataclass(frozen=True, slots=True)
class _Enter(Stmt):
    """A call of a recursive function. The statement after it takes the result from `value`."""

    function: Function
    arguments: tuple[Expr, ...]
    value: Symbol | None
    sequenced: bool
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.arguments

    def map(self, change: Change) -> Stmt:
        return replace(self, arguments=tuple(map(change, self.arguments)))


@dataclass
class Gathered(Inlined):
    loose: list[tuple[Frame, Origin]] = field(default_factory=list)
    """Calls of walks whose turn within an expression the language leaves open."""
    grows: bool = False
    """Whether a container in it changes its size."""
    promised: set[str] = field(default_factory=set)
    """The kinds of the declarations in it, and in its helpers."""


def gather(source: Source, routines: Routines, live_after: LiveAfter) -> Gathered:
    gatherer = _Gatherer(routines, live_after)
    body = gatherer.expanded(gatherer.block((source,), None), ())
    gatherer.gathered.grows = any(isinstance(s, Clause) and IS_QUEUE in s.text for s in statements(body))
    gatherer.gathered.body = _plain(body)
    return gatherer.gathered


def calls_itself(function: Function, routines: Routines) -> bool:
    seen: set[Function] = set()
    pending = [function]
    while pending:
        for stmt in _with_meanings(pending.pop().body):
            if isinstance(stmt, Call) and stmt.callee.definition and not routines.annotations(stmt.callee):
                if (called := stmt.callee.definition()) is function:
                    return True
                pending += [] if called in seen else [called]
                seen.add(called)
    return False


def _with_meanings(block: Block) -> list[Stmt]:
    found = statements(block)
    return found + [each for stmt in found if isinstance(stmt, Opaque) for each in _with_meanings(stmt.meaning)]


class _Gatherer(Inliner):
    def __init__(self, routines: Routines, live_after: LiveAfter) -> None:
        super().__init__(routines, live_after, "", has_work=True)
        self.result = self.gathered = Gathered()
        self._cycle: list[Function] = []
        """The walks in hand. Functions that lead back to the innermost are inlined into it."""

    def _statement(self, stmt: Stmt, library: Origin | None) -> Block:
        if isinstance(stmt, Source):
            self.gathered.promised.update(each.kind for each in stmt.promises)
        if isinstance(stmt, Opaque) and stmt.meaning:
            return self.block(stmt.meaning, library)
        return super()._statement(stmt, library)

    def _call(self, call: Call, meaning: Meaning, library: Origin | None) -> Block:
        function = meaning.function
        is_walk = function in self._cycle or (not meaning.routine and calls_itself(function, self._routines))
        if is_walk and self._cycle and function not in self._cycle and function not in self._active:
            inlined = self._tried(lambda: Inliner._call(self, call, meaning, library))
            if not isinstance(inlined, Refusal) and not _enters(inlined, function):
                return inlined
        if not is_walk:
            return super()._call(call, meaning, library)
        value = Symbol("value", function.result.type, "static") if call.result and function.result else None
        enter = _Enter(function, meaning.arguments, value, call.sequenced, call.origin)
        if call.result and value:
            return enter, Assign(call.result, convert(value, call.result.type), call.origin)
        return (enter,)

    def expanded(self, block: Block, around: tuple[tuple[Function, Frame, list[Symbol]], ...]) -> Block:
        values: dict[Symbol, Expr] = {}

        def one(stmt: Stmt) -> Block:
            if not isinstance(stmt, _Enter):
                return (stmt,)
            function, origin = stmt.function, stmt.origin
            if around and around[-1][0] is function:
                _, frame, takes = around[-1]
                entered: Stmt = Recur(frame, origin)
            elif any(function is outer for outer, _, _ in around):
                raise Refusal("recursion", origin, f"`{function.name}` and a recursive helper call each other")
            else:
                entered, takes = self._walk(function, origin, around)
                frame = entered.frame
            self.gathered.loose += [] if stmt.sequenced else [(frame, origin)]
            if stmt.value:
                values[stmt.value] = next(iter(frame.gives))
            return (*(Assign(to, value, origin) for to, value in zip(takes, stmt.arguments, strict=True)), entered)

        return bind(rewrite(block, one), values)

    def _walk(
        self, function: Function, origin: Origin, around: tuple[tuple[Function, Frame, list[Symbol]], ...]
    ) -> tuple[Walk, list[Symbol]]:
        self.result.helpers.add(function.span)
        self._cycle.append(function)
        self._active.append(function)
        body = without("return", self.block(function.body, None))
        self._active.pop()
        used = mentions(body).union(function.parameters, [function.result] if function.result else ())
        if any(symbol.storage == "shape" for symbol in used):
            raise Refusal("unmodelled", origin, f"`{function.name}` takes an array of variable length")
        fresh = {s: s.fresh() for s in ordered(used) if s.storage in ("automatic", "receiver")}
        fresh |= {s: replace(s, serial=s.fresh().serial) for s in ordered(used) if s.storage in ("array", "heap")}
        takes = [parameter.fresh() for parameter in function.parameters]
        start = [Assign(fresh[own], given, origin) for own, given in zip(function.parameters, takes, strict=True)]
        gives = [function.result.fresh()] if function.result else []
        end = [Assign(each, fresh[function.result], origin) for each in gives if function.result]
        frame = Frame(function.name, set(fresh.values()), set(takes), set(gives))
        self.result.owned |= {*frame.own, *takes, *gives}
        body = self.expanded((*start, *bind(body, fresh), *end), (*around, (function, frame, takes)))
        self._cycle.pop()
        return Walk(frame, body, origin), takes


def _enters(block: Block, function: Function) -> bool:
    return any(isinstance(stmt, _Enter) and stmt.function is function for stmt in statements(block))


def _plain(block: Block) -> Block:
    """Code that handles an error declines, and so leaves the error to the user's statements."""
    result: list[Stmt] = []
    for stmt in block:
        origin = stmt.origin
        if isinstance(stmt, Cold):
            inner = statements(block)
            if stmt.cause or any(isinstance(s, Effect) or (isinstance(s, Jump) and s.kind != "break") for s in inner):
                return (replace(DECLINE, origin=origin),)
        elif isinstance(stmt, Clause) and IS_QUEUE in stmt.text:
            continue  # `with_room` sees to it.
        elif isinstance(stmt, Clause) and stmt.kind in ("requires", "usually"):
            result.append(when(negate(stmt.operands[0]), (replace(DECLINE, origin=origin),), origin))
        elif isinstance(stmt, Clause) and stmt.kind == "allocates":
            array, length = stmt.operands
            assert isinstance(array, Symbol)
            array.length = MAX_PRIVATE
            is_long = compare(">", convert(length, SIZE), constant(MAX_PRIVATE, SIZE))
            result.append(when(is_long, (replace(DECLINE, origin=origin),), origin))
        elif isinstance(stmt, Clause) and stmt.kind == "releases" and _is_own(stmt.operands[0], block):
            continue
        elif isinstance(stmt, Clause):
            raise Refusal("precondition", origin, f"it calls `{origin.routine or stmt.text}`, which needs a guard")
        elif isinstance(stmt, Effect):
            raise Refusal("effects", origin, stmt.cause)
        elif isinstance(stmt, Jump) and stmt.kind != "break":
            raise Refusal("early-exit", origin, f"a `{stmt.kind}` may end it early")
        elif isinstance(stmt, While):
            leave = when(negate(truth(stmt.condition)), (Jump("break", origin),), origin)
            test = () if stmt.condition == TRUE else (leave,)
            result.append(forever(_plain((*stmt.test, *test, *stmt.body, *stmt.step)), origin))
        else:
            result.append(stmt.map_blocks(_plain))
    return tuple(result)


def _is_own(pointer: Expr, block: Block) -> bool:
    """Whether the block gives it an array that the block allocates, and no other."""
    values = [s.value for s in statements(block) if isinstance(s, Assign) and s.target == pointer] or [pointer]
    return all(isinstance(value, Symbol) and value.storage == "heap" for value in values)


def with_room(body: Block) -> Block:
    """A container of a query's own may grow as far as its array goes. `body` has its private objects resolved."""

    def one(stmt: Stmt) -> Block:
        match stmt:
            case Assign(Element(Symbol(storage="heap" | "array") as array, index)):
                is_full = compare(">=", convert(index, SIZE), constant(array.length, SIZE))
                return when(is_full, (replace(DECLINE, origin=stmt.origin),), stmt.origin), stmt
            case Assign(Element(path=(*_, last))) if last.is_getter:
                raise Refusal("allocation", stmt.origin, "it resizes a container that is declared before it")
        return (stmt,)

    return rewrite(body, one)


def check_order(body: Block, loose: list[tuple[Frame, Origin]]) -> None:
    """`body` has its private objects resolved."""
    for walk in (stmt for stmt in statements(body) if isinstance(stmt, Walk)):
        frame, inner = walk.frame, [each.frame for each in statements((walk,)) if isinstance(each, Walk)]
        own = set[Symbol]().union(*(each.own | each.takes | each.gives for each in inner))
        if assigned(walk.body) - own or any(store.base not in own for store in stores(walk.body)):
            for origin in (origin for each, origin in loose if each is frame):
                cause = f"`{frame.name}` writes memory, and the language leaves open when in this expression it runs"
                raise Refusal("unsequenced", origin, cause)
