"""Follow one iteration through its calls, recursive ones too, and find where it stores.

Each place is put in terms of the loop's counter, the counters of inner loops, and what the loop leaves unchanged. Any
other value becomes a symbol of its own, of which nothing is known.
"""

from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import dataclass, field

from optimizer.analysis.facts import conjuncts
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Address, Binary, Cast, Const, Element, Expr, Symbol, loads, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.promises import DISTRIBUTED
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import bound, negate, number
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, Call, Effect, If, Jump, Opaque, Origin, Source, Stmt, While
from optimizer.ir.types import LONG, Int, Pointer, Real, Span
from optimizer.ir.walk import assigned, statements, target_of
from optimizer.library.instances import ALLOCATE
from optimizer.library.routines import Routines

_MAX_NODES, _MAX_COORDINATES = 60, 4
_MAX_STEPS = 20_000
_ARRAY = re.compile(rb"[\w\s]+(\[[^][=()]*\]\s*)+(=((?!\+\+|--)[^=(])*)?;")


@dataclass(frozen=True)
class Range:
    index: Symbol
    start: Expr
    stop: Expr


Way = tuple[Range | Expr | None, ...]
"""The loops and conditions on the way to a statement. None stands for one that is not known."""
_Values = dict[Symbol, Expr]


@dataclass(frozen=True)
class Store:
    place: Symbol | Element
    way: Way
    adds: bool
    origin: Origin
    holders: tuple[Source, ...]
    """The statements of the loop's own text that it is part of, outermost first."""
    commutes: bool
    """Whether a function that the loop calls declares so."""


@dataclass
class Trace:
    stores: list[Store] = field(default_factory=list)
    """Without those to the iteration's own variables and arrays."""
    points: dict[Element, tuple[Expr, ...]] = field(default_factory=dict)
    """The real numbers that it reads at places which only the counter chooses, and the known tests before each."""
    consulted: set[Element] = field(default_factory=set)
    """What it reads, other than to add to it."""
    per_thread: set[Symbol] = field(default_factory=set)
    """The thread-local variables that it names."""
    blind: list[Refusal] = field(default_factory=list)
    """Code that may store anywhere."""
    effects: list[Refusal] = field(default_factory=list)
    helpers: set[Span] = field(default_factory=set)
    relies_on: set[Span] = field(default_factory=set)
    has_work: bool = False
    """Whether it loops, recurses, or calls something unknown."""
    walks: bool = False
    """Whether it recurses, or has a loop that is not counted."""


class _Widen(Exception):
    """A function calls itself with other arguments than were assumed."""

    def __init__(self, function: Function, values: list[Expr]) -> None:
        self.function = function
        self.values = values


def trace(
    body: Block, counter: Symbol, steady: Set[Symbol], outer: Set[Symbol], unit: Unit, routines: Routines
) -> Trace:
    """`outer` has the function's variables that outlive an iteration, and `steady` those that keep their values."""
    tracer = _Tracer(counter, steady, outer, unit, routines)
    tracer.lent |= _lent(body)
    tracer.block(body, {}, ())
    return tracer.found


def root(pointer: Expr) -> Expr:
    """The variable or the loaded pointer whose object a pointer or a place lies in."""
    match pointer:
        case Address(Element(base)) | Binary("+", base) | Cast(base) if isinstance(base.type, Pointer):
            return root(base)
    return pointer


def is_known(expr: Expr, known: Set[Symbol]) -> bool:
    return all(symbol in known or symbol.storage == "macro" for symbol in symbols(expr))


def _lent(block: Block) -> set[Symbol]:
    every = (node for stmt in statements(block) for expr in stmt.exprs for node in nodes(expr))
    return {node.place for node in every if isinstance(node, Address) and isinstance(node.place, Symbol)}


def _unknown(like: Expr) -> Expr:
    return Symbol("?", like.type)


def _moved(pointer: Expr) -> Expr:
    """Somewhere in the same object."""
    own = root(pointer)
    return Binary("+", own if own.type == pointer.type else Cast(own, pointer.type), Symbol("?", LONG), pointer.type)


def _either(first: Expr, second: Expr) -> Expr:
    if first == second:
        return first
    return _moved(first) if isinstance(first.type, Pointer) and root(first) == root(second) else _unknown(first)


def _turns(loop: Range) -> list[_Values]:
    macros = {symbol: symbol.hint for symbol in symbols(loop.stop) if symbol.storage == "macro" and symbol.hint}
    start, stop = number(loop.start), number(bound(loop.stop, macros))
    every = range(int(start), int(stop)) if start is not None and stop is not None else range(0)
    return [{loop.index: Const(at, loop.index.type)} for at in every[:_MAX_COORDINATES]]


def _is_vague(value: Expr) -> bool:
    step = value.right if isinstance(value, Binary) and isinstance(value.type, Pointer) else value
    return isinstance(step, Symbol) and step.name == "?"


class _Tracer:
    def __init__(
        self, counter: Symbol, steady: Set[Symbol], outer: Set[Symbol], unit: Unit, routines: Routines
    ) -> None:
        self.found = Trace()
        self.lent: set[Symbol] = set()
        self._counter = counter
        self._known = {counter, *steady}
        self._steady = frozenset(self._known)
        self._outer = outer
        self._unit = unit
        self._routines = routines
        self._arrays: set[Symbol] = set()
        self._active: dict[Function, list[Expr]] = {}
        self._holders: tuple[Source, ...] = ()
        self._steps = 0

    def block(self, block: Block, values: _Values, way: Way) -> Way:
        """Changes `values`, and gives the way to what follows."""
        for stmt in block:
            way = self._statement(stmt, values, way)
        return way

    def _statement(self, stmt: Stmt, values: _Values, way: Way) -> Way:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise Refusal("too-large", stmt.origin, f"with its calls it has more than {_MAX_STEPS} statements")
        self._note_points(stmt, values, way)
        self._note_reads(stmt, values)
        match stmt:
            case Source():
                return self._source(stmt, values, way)
            case Assign():
                self._assign(stmt, values, way)
            case If():
                return self._branch(stmt, values, way)
            case While():
                self._loop(stmt, values, way)
                return (*way, None) if _jumps(stmt.body, ("return", "goto")) else way
            case Call():
                self._call(stmt, values, way)
            case Effect():
                self.found.effects.append(Refusal("effects", stmt.origin, stmt.cause))
            case Opaque() if stmt.code in (DISTRIBUTED, "effects"):
                self.found.effects.append(Refusal("effects", stmt.origin, stmt.cause))
            case Opaque():
                self.found.blind.append(Refusal(stmt.code, stmt.origin, stmt.cause))
                self.found.has_work |= stmt.has_work or stmt.code == "unknown-call"
                self._forget({*stmt.mentions, *assigned((stmt,))}, values, (stmt,))
                for inner in stmt.inner:
                    self.block(inner, dict(values), (*way, None))
                return (*way, None)
        return way

    def _source(self, source: Source, values: _Values, way: Way) -> Way:
        if not any(map(self._routines.is_meaning, self._active)):
            self.found.relies_on |= source.relies_on
            self.found.helpers |= source.helpers
        if source.declarations is not None and (arrays := self._arrays_of(source)):
            self._arrays |= arrays
            return way
        outer = self._holders
        self._holders += () if self._active else (source,)
        try:
            return self.block(source.body, values, way)
        finally:
            self._holders = outer

    def _arrays_of(self, source: Source) -> set[Symbol]:
        """The IR has no local array with an initializer, or of structs. One that calls nothing is harmless here."""
        match source.body:
            case (Opaque(mentions=named),) if source.end and source.origin.file in self._unit.files:
                if _ARRAY.fullmatch(self._unit.text_of(source.origin.file).code[source.start : source.end]):
                    own = (s for s in named if s.declared and source.start <= s.declared.start < source.end)
                    return {symbol for symbol in own if symbol.storage == "automatic"}
        return set()

    def _note_reads(self, stmt: Stmt, values: _Values) -> None:
        named = (symbol for expr in filter(None, (*stmt.exprs, target_of(stmt))) for symbol in symbols(expr))
        self.found.per_thread |= {symbol for symbol in named if symbol.per_thread}
        term = _added(stmt) if isinstance(stmt, Assign) else None
        read = (term,) if term else () if isinstance(stmt, Opaque) else stmt.exprs
        self.found.consulted.update(load for expr in read for load in loads(bound(expr, values)))

    def _note_points(self, stmt: Stmt, values: _Values, way: Way) -> None:
        """A short loop over coordinates gives each of them."""
        read = (bound(expr, values) for expr in (() if isinstance(stmt, Opaque) else stmt.exprs[:1]))
        tests = tuple(
            step for step in way if isinstance(step, Expr) and is_known(step, self._steady) and not loads(step)
        )
        for load in (load for expr in read for load in loads(expr)):
            if isinstance(load.type, Real) and self._counter in symbols(load):
                inner = (step for step in way if isinstance(step, Range) and step.index in symbols(load))
                turns: list[_Values] = next((_turns(step) for step in inner), [{}])
                for point in (bound(load, turn) for turn in turns):
                    if isinstance(point, Element) and is_known(point, self._steady):
                        self.found.points.setdefault(point, tests)

    def _assign(self, stmt: Assign, values: _Values, way: Way) -> None:
        value = bound(stmt.value, values)
        target = stmt.target if isinstance(stmt.target, Symbol) else bound(stmt.target, values)
        if isinstance(target, Symbol):
            is_followed = target not in self.lent and not target.exposed and isinstance(target.type, Int | Pointer)
            is_small = sum(1 for _ in nodes(value)) <= _MAX_NODES
            is_plain = isinstance(target.type, Pointer) or is_known(value, self._known)
            values[target] = value if is_followed and is_small and is_plain else _unknown(target)
            values |= {} if target not in self.lent else {target: target}
        if isinstance(target, Symbol | Element) and not self._is_own(target):
            is_helper = bool(self._active) and not any(map(self._routines.is_meaning, self._active))
            commutes = is_helper and stmt.origin.open_loops == ALWAYS_OPEN
            self.found.stores.append(Store(target, way, _added(stmt) is not None, stmt.origin, self._holders, commutes))

    def _is_own(self, place: Symbol | Element) -> bool:
        if isinstance(place, Symbol):
            return place.storage != "static" and place not in self._outer
        match own := root(place.base):
            case Address(Symbol() as variable):
                return self._is_own(variable)
            case Element(path=(*_, last)) if last.swap or last.is_inline:
                return self._is_own(own)
        return isinstance(own, Symbol) and (own.storage in ("array", "heap") or own in self._arrays)

    def _branch(self, stmt: If, values: _Values, way: Way) -> Way:
        condition = bound(stmt.condition, values)
        if (known := number(condition)) is not None:
            return self.block(stmt.then if known else stmt.orelse, values, way)
        sides = []
        for block, claim in zip(stmt.blocks, (condition, negate(condition)), strict=True):
            own, effects = dict(values), len(self.found.effects)
            end = self.block(block, own, (*way, *map(self._condition, conjuncts(claim))))
            if self._halts(block):  # A message before the program ends does no harm.
                del self.found.effects[effects:]
            elif not _ends(block):
                sides.append((own, end))
        if len(sides) == 2:
            first, second = (own for own, _ in sides)
            values |= {s: _either(first.get(s, s), second.get(s, s)) for s in first | second}
            return (*way, None) if _jumps((stmt,), ("return", "goto", "break", "continue")) else way
        values |= sides[0][0] if sides else {}
        return sides[0][1] if sides else way

    def _condition(self, claim: Expr) -> Expr | None:
        """One that is cheap to test again."""
        is_cheap = not any(isinstance(node.type, Real) for node in nodes(claim))
        return claim if is_cheap and is_known(claim, self._known) else None

    def _halts(self, block: Block) -> bool:
        last = block[-1] if block else None
        if isinstance(last, Source):
            return self._halts(last.body)
        return isinstance(last, Call) and self._routines.effects(last.callee) == "exits"

    def _forget(self, changed: Set[Symbol], values: _Values, block: Block) -> None:
        """A pointer that is only ever moved stays in its object."""
        every = statements(block)
        for symbol in changed - self._steady - self.lent:
            given = (each.value for each in every if isinstance(each, Assign) and each.target is symbol)
            hidden = any(isinstance(each, Call) and each.result is symbol for each in every)
            hidden |= any(isinstance(each, Opaque) and symbol in each.mentions for each in every)
            stays = isinstance(symbol.type, Pointer) and all(root(value) is symbol for value in given) and not hidden
            if not (symbol.const and isinstance(block[0], Opaque)):
                values[symbol] = _moved(values[symbol]) if stays and symbol in values else _unknown(symbol)

    def _loop(self, loop: While, values: _Values, way: Way) -> None:
        before, changed = dict(values), assigned((loop,))
        changed |= {s for each in statements((loop,)) if isinstance(each, Opaque) for s in each.mentions if not s.const}
        self._forget(changed, values, (loop,))
        inside, step = dict(values), None
        if (counter := _counter(loop)) and counter in before and counter not in self.lent and not counter.exposed:
            assert isinstance(loop.condition, Binary)
            stop = Cast(bound(loop.condition.right, values), LONG)
            is_whole = not _jumps(loop.body, ("break", "return", "goto"))
            if is_known(before[counter], self._known) and is_known(stop, self._known):
                inside[counter] = index = counter.fresh()
                self._known.add(index)
                end = Binary("+", stop, Const(1, LONG), LONG) if loop.condition.op == "<=" else stop
                step = Range(index, before[counter], end)
                way = (*way, step) if is_whole else (*way, None, step)
        self.found.has_work = True
        self.found.walks |= counter is None
        self.block((*loop.test, *loop.body), inside, way if step else (*way, None))
        self.block(loop.step, dict(values), (*way, None))

    def _call(self, call: Call, values: _Values, way: Way) -> None:
        routines, name = self._routines, call.callee.name
        if routines.clause(call):
            return
        kind = routines.effects(call.callee)
        is_fresh = kind == "allocates" or name == ALLOCATE
        if call.result:
            values[call.result] = Symbol(name, call.result.type, "heap") if is_fresh else _unknown(call.result)
        arguments = [bound(argument, values) for argument in call.arguments]
        if is_fresh or kind in ("releases", "exits", "clock") or (kind == "pure" and not _has_pointer(arguments)):
            return
        try:
            meaning = routines.meaning(call)
        except Refusal as refusal:
            is_blind = kind in ("", "pure", "computes")
            (self.found.blind if is_blind else self.found.effects).append(refusal)
            self.found.has_work |= is_blind
            return
        function = meaning.function
        self.found.helpers |= set() if meaning.routine or routines.is_meaning(function) else {function.span}
        given = [bound(argument, values) for argument in meaning.arguments]
        if function in self._active:
            self._recurse(function, given)
        elif (value := self._enter(function, given, way)) is not None and call.result:
            values[call.result] = value if value.type == call.result.type else values[call.result]

    def _recurse(self, function: Function, given: list[Expr]) -> None:
        self.found.has_work = self.found.walks = True
        assumed = self._active[function]
        wider = [_either(old, new) for old, new in zip(assumed, given, strict=True)]
        wider = [o if _is_vague(o) and _is_alike(o, w) else w for o, w in zip(assumed, wider, strict=True)]
        if wider != assumed:
            raise _Widen(function, wider)

    def _enter(self, function: Function, given: list[Expr], way: Way) -> Expr | None:
        """Gives the function's value, if it has only one."""
        self.lent |= _lent(function.body)
        stores = len(self.found.stores)
        given = [
            each if isinstance(each.type, Pointer) or is_known(each, self._known) else _unknown(each) for each in given
        ]
        while True:
            self._active[function] = given
            own = {p: value for p, value in zip(function.parameters, given, strict=True) if p not in self.lent}
            try:
                self.block(function.body, own, way)
                values = [stmt for stmt in statements(function.body) if target_of(stmt) is function.result]
                return own.get(function.result) if function.result and len(values) == 1 else None
            except _Widen as wider:
                if wider.function is not function:
                    raise
                del self.found.stores[stores:]
                given, way = wider.values, (*way, None)
            finally:
                del self._active[function]


def _added(stmt: Assign) -> Expr | None:
    """What it adds to its target, or takes away. An integer that is truncated at each step is no sum."""
    sum_ = stmt.value.operand if isinstance(stmt.value, Cast) else stmt.value
    if not (isinstance(sum_, Binary) and sum_.op in "+-" and isinstance(sum_.type, type(stmt.target.type))):
        return None
    return sum_.right if (sum_.left.operand if isinstance(sum_.left, Cast) else sum_.left) == stmt.target else None


def _is_alike(old: Expr, wider: Expr) -> bool:
    return isinstance(old, Symbol) or root(old) == root(wider)


def _has_pointer(arguments: list[Expr]) -> bool:
    return any(isinstance(argument.type, Pointer) for argument in arguments)


def _counter(loop: While) -> Symbol | None:
    """Of a loop that counts up by one."""
    match loop.test, loop.condition, loop.step:
        case (), Binary("<" | "<=", (Symbol() as index) | Cast(Symbol() as index)), (
            Assign(target, Binary("+", old, one)),
        ):
            is_steady = index not in assigned(loop.body) and isinstance(index.type, Int)
            return index if target is index is old and number(one) == 1 and is_steady else None
    return None


def _jumps(block: Block, kinds: tuple[str, ...]) -> bool:
    """Whether it may be left by one of these."""
    return any(
        (isinstance(stmt, Jump) and stmt.kind in kinds)
        or any(
            _jumps(inner, tuple(k for k in kinds if k in ("return", "goto")) if isinstance(stmt, While) else kinds)
            for inner in stmt.blocks
        )
        for stmt in block
    )


def _ends(block: Block) -> bool:
    last = block[-1] if block else None
    return _ends(last.body) if isinstance(last, Source) else isinstance(last, Jump)
