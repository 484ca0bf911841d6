"""Put the meaning of each call in its place."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

from optimizer.analysis.liveness import Liveness
from optimizer.ir.expr import (
    Address,
    Apply,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Symbol,
    Text,
    addressed,
    symbols,
)
from optimizer.ir.function import Callee, Function, Target
from optimizer.ir.handles import accessor_of
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import bound, compare, convert, negate, number
from optimizer.ir.stmt import Assign, Block, Call, Clause, Cold, Effect, If, Opaque, Origin, Source, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Pointer, Real, Record, Span, is_code
from optimizer.ir.walk import assigned, effects, map_exprs, mentions, ordered, rewrite, statements, stores
from optimizer.library.allocations import allocation, release
from optimizer.library.cold import is_cold
from optimizer.library.constants import Unlisted, aliases_in, check_all_known, is_constant
from optimizer.library.effects import kept
from optimizer.library.handles import handles_of
from optimizer.library.instances import ALLOCATE
from optimizer.library.jumps import without
from optimizer.library.routines import Meaning, Routines
from optimizer.library.teams import sequential

MAX_STATEMENTS = 2000
"""In one statement of the user's, once its calls are inlined."""
_TEMPLATE_WEIGHT = 0.1
"""Nearly all statements of a template's meaning pass members along, and vanish."""
_FAILED_WEIGHT = 0.25
"""Of statements that were inlined in vain. They bound the time that a statement takes."""
_MAX_GUESSES = 4


@dataclass
class Inlined:
    """One statement of the user's, with no `Source`, `Call` or `Opaque` left, and no `continue` in its loops."""

    body: Block = ()
    owned: set[Symbol] = field(default_factory=set)
    """The variables of the inlined functions."""
    helpers: set[Span] = field(default_factory=set)
    relies_on: set[Span] = field(default_factory=set)
    guessed: set[Symbol] = field(default_factory=set)
    """The functions that its calls through pointers are taken to reach."""
    groups: dict[str, None] = field(default_factory=dict)
    """Of all that they might."""


LiveAfter = Callable[[Source], Collection[Symbol]]


def inline(
    source: Source,
    routines: Routines,
    live_after: LiveAfter,
    group: str = "",
    holder: Function | None = None,
    *,
    allocates: bool = False,
) -> Inlined:
    """`live_after` answers for the statements of `holder`, the function that holds `source`. Calls through pointers are
    taken to reach the functions of `group`, where it has one. With `allocates` it takes over its arrays though it has
    no loop."""
    inliner = Inliner(routines, live_after, group, has_work=allocates or routines.has_work((source,)))
    inliner.numbers = count(source.start * MAX_STATEMENTS)
    inliner.aliases = aliases_in(holder, routines.with_constants()) if holder and routines.with_constants() else {}
    inliner.result.body = inliner.block((source,), None)
    return inliner.result


class Inliner:
    def __init__(self, routines: Routines, live_after: LiveAfter, group: str, *, has_work: bool) -> None:
        """Only a statement with loops takes over the arrays that it allocates."""
        self._has_work = has_work
        self.numbers = count()
        """For the calls that create objects. No two statements of a region may share one."""
        self._live_after = live_after
        self.result = Inlined()
        self.aliases: dict[Expr, Symbol] = {}
        """The variables that most likely hold a library's constants."""
        self._routines = routines
        self._active: list[Function] = []
        self._size = 0.0
        self._group = group
        self._passed: dict[Expr, Symbol] = {}
        """The functions that the helpers in hand have been given."""
        self._loose = 0
        """The calls with effects that the statement in hand makes in an open order."""

    def block(self, block: Block, library: Origin | None) -> Block:
        """Within a meaning, every statement gets the origin `library`."""
        result: list[Stmt] = []
        pending = list(reversed(block))
        while pending:
            stmt = pending.pop()
            kind = self._routines.effects(stmt.callee) if isinstance(stmt, Call) and self._has_work else ""
            if isinstance(stmt, Call) and kind == "allocates" and pending and (own := allocation(stmt, pending[-1])):
                pending[-1:] = reversed(own)
            elif isinstance(stmt, Call) and kind == "releases" and (own := release(stmt)):
                pending += own
            else:
                result += self._statement(stmt, library)
        return tuple(result)

    def _statement(self, stmt: Stmt, library: Origin | None) -> Block:
        if isinstance(stmt, Source):
            if library is None:
                self.result.relies_on |= stmt.relies_on
                self.result.helpers |= stmt.helpers
            outer, self._loose = self._loose, 0
            body = self.block(stmt.body, library)
            self._loose = outer
            return sequential(body, stmt.pragma, self._live(stmt), stmt.origin) if stmt.pragma else body
        if library:
            stmt = replace(stmt, origin=library)  # type: ignore[type-var]
        is_template = bool(self._active) and self._routines.templates.is_meaning(self._active[-1])
        self._size += _TEMPLATE_WEIGHT if is_template else 1
        if self._size > MAX_STATEMENTS:
            raise Refusal("too-large", stmt.origin, f"with its calls it has more than {MAX_STATEMENTS} statements")
        if isinstance(stmt, Opaque):
            cause = f"in the meaning of `{library.routine}`, {stmt.cause}" if library else stmt.cause
            raise Refusal(stmt.code, stmt.origin, cause)
        if isinstance(stmt, Call) and stmt.callee.name == ALLOCATE and stmt.result:
            array = Symbol("temporary", stmt.result.type, "heap")
            allocation = Clause("allocates", (array, *stmt.arguments), "", stmt.origin)
            return (allocation, Assign(stmt.result, array, stmt.origin))
        if isinstance(stmt, Call) and self._routines.effects(stmt.callee) == "threads":
            if stmt.result or [argument.type for argument in stmt.arguments] != [INT]:
                raise Refusal("signature", stmt.origin, f"`{stmt.callee.name}` must take one `int`, and give nothing")
            return (Clause("threads", stmt.arguments, stmt.callee.name, stmt.origin),)
        if isinstance(stmt, Call):
            clause = self._routines.clause(stmt)
            return (clause,) if clause else self._any_call(stmt, library)
        if isinstance(stmt, If) and library is None:
            then = self._side(stmt.then, stmt.condition, stmt.origin, is_rare=stmt.rare)
            return (replace(stmt, then=then, orelse=self._side(stmt.orelse, negate(stmt.condition), stmt.origin)),)
        stmt = stmt.map_blocks(lambda inner: self.block(inner, library))
        return (replace(stmt, body=without("continue", stmt.body)) if isinstance(stmt, While) else stmt,)

    def _side(self, side: Block, condition: Expr, origin: Origin, *, is_rare: bool = False) -> Block:
        """One that hardly ever runs need not be modelled."""
        helper = self._active[-1] if self._active else None
        body = self._tried(lambda: self.block(side, None))
        if not isinstance(body, Refusal):
            return (Cold(origin), *body) if is_cold(side, condition, helper, self._routines, is_modelled=True) else body
        has_label = any(isinstance(stmt, Opaque) and stmt.label for stmt in statements(side))
        if has_label or not (is_rare or is_cold(side, condition, helper, self._routines, is_modelled=False)):
            raise body
        return (Cold(body.origin or origin, body.cause, body.code),)

    def _tried(self, attempt: Callable[[], Block]) -> Block | Refusal:
        """A refusal leaves no trace."""
        result = self.result
        depth, size, loose = len(self._active), self._size, self._loose
        helpers, relies_on, guessed = set(result.helpers), set(result.relies_on), set(result.guessed)
        try:
            return attempt()
        except Refusal as refusal:
            del self._active[depth:]
            self._size, self._loose = size + (self._size - size) * _FAILED_WEIGHT, loose
            result.helpers, result.relies_on, result.guessed = helpers, relies_on, guessed
            return refusal

    def _any_call(self, call: Call, library: Origin | None) -> Block:
        if self._has_work and (own := self._within_region(call)):
            return own
        if call.callee.targets:
            return self._through_pointer(call, call.callee.targets, library)
        body = kept(call, self._routines, self.result.helpers)
        body = body or self._call(call, self._routines.meaning(call), library)
        self._loose += not call.sequenced and bool(effects(body))
        if self._loose > 1:
            raise Refusal(
                "unsequenced", call.origin, "the language leaves open in which order it reads clocks or prints"
            )
        return body

    def _within_region(self, call: Call) -> Block | None:
        """For a call that creates or destroys an object. What it creates is told apart by a number for the call."""
        if not any(routine.entry.lifetime for routine in self._routines.annotations(call.callee)):
            return None
        callee = Callee(f"{call.callee.name}_in_region", None, external=True, inline_copy=False)
        if not self._routines.annotations(callee):
            return None
        meaning = self._routines.meaning(replace(call, callee=callee))
        number = Const(next(self.numbers), LONG)

        def numbered(expr: Expr) -> Expr:
            if isinstance(expr := expr.map(numbered), Apply) and (accessor := accessor_of(expr)) and accessor.makes:
                return replace(expr, arguments=(number, *expr.arguments[1:]))
            return expr

        return map_exprs(self._call(call, meaning, replace(call.origin, routine=call.callee.name)), numbered)

    def _through_pointer(self, call: Call, targets: Callable[[], Sequence[Target]], library: Origin | None) -> Block:
        """As a call of the first likely function that can be modelled. A guard must rule out any other."""
        pointer, name = call.arguments[0], call.callee.name
        given = self._passed.get(pointer, pointer)
        if isinstance(given, Symbol) and given.callee:
            likely = [Target(given, given.callee, "")]
        else:
            likely = sorted(targets(), key=lambda target: target.group != self._group)
            self.result.groups |= dict.fromkeys(target.group for target in targets())
        refusals = []
        for target in list({target.address: target for target in likely}.values())[:_MAX_GUESSES]:
            body = self._tried(partial(self._reaching, replace(call, arguments=call.arguments[1:]), target, library))
            if not isinstance(body, Refusal):
                self.result.guessed.add(target.address)
                cause = f"it calls `{name}` through a pointer that no guard can test before the code runs"
                other = (Cold(call.origin, cause, "unknown-call"),)
                return (If(compare("!=", pointer, target.address), other, (), call.origin), *body)
            refusals.append(body)
        cause = f"it calls `{name}` through a pointer, and no function that can be named here is stored in it"
        raise refusals[0] if refusals else Refusal("unknown-call", call.origin, cause)

    def _reaching(self, call: Call, target: Target, library: Origin | None) -> Block:
        call, declared = replace(call, callee=target.callee), target.address.declared
        pure = self._routines.pure(call.callee, declared) if declared else None
        if pure and call.result and all(isinstance(each.type, Int | Real) for each in (call.result, *call.arguments)):
            return (Assign(call.result, Apply(pure, call.arguments, call.result.type), call.origin),)
        return self._any_call(call, library)

    def _live(self, source: Source) -> Collection[Symbol]:
        if not self._active:
            return self._live_after(source)
        return Liveness(self._active[-1], lambda _: frozenset(), frozenset()).leaving(source, None)

    def _specialized(self, meaning: Meaning, origin: Origin) -> tuple[Block, Block]:
        """Some guards, and the function's body with a library's constants put in, so that less has to be inlined."""
        function, routine, handles = meaning.function, meaning.routine, self._routines.with_constants()
        if not handles:
            return (), function.body
        arguments = [self.aliases.get(argument, argument) for argument in meaning.arguments]
        is_chosen = routine and any(handle.constants for handle in handles_of(routine.library))
        self.aliases |= {} if routine else aliases_in(function, handles)
        if not (is_chosen or any(is_constant(argument, handles) for argument in arguments)):
            return (), function.body
        changed = _survey(function.body)[1]
        passed = dict(zip(function.parameters, arguments, strict=True))
        known = {
            p: a for p, a in passed.items() if p not in changed and (isinstance(a, Const) or is_constant(a, handles))
        }
        body = bind(function.body, known)
        if routine:
            check_all_known(body, origin.routine, origin)
        guessed = (pair for pair in zip(meaning.arguments, arguments, strict=True) if pair[0] is not pair[1])
        tests = (
            Clause("requires", (compare("==", *pair),), "{} == {}".format(*map(show, pair)), origin) for pair in guessed
        )
        return tuple(tests), body

    def _call(self, call: Call, meaning: Meaning, library: Origin | None) -> Block:
        function, name = meaning.function, call.callee.name
        if function in self._active:
            raise Refusal("recursion", call.origin, f"`{name}` calls itself")
        if routine := meaning.routine:
            outermost = (
                call.origin.routine
                or (library and library.routine)
                or (name if routine.library.is_cxx else routine.name)
            )
            library = replace(call.origin, routine=outermost, threaded=routine.threaded, open_sums=routine.open_sums)
        elif not self._routines.is_meaning(function):
            library = None  # A template may call back into the program.
            self.result.helpers.add(function.span)
        for parameter, argument in zip(function.parameters, meaning.arguments, strict=True):
            given = self._passed.get(argument, argument) if is_code(argument.type) else None
            self._passed.pop(parameter, None)
            self._passed |= {parameter: given} if isinstance(given, Symbol) and given.callee else {}
        self._active.append(function)
        try:
            tests, body = self._specialized(meaning, library or call.origin)
            body = without("return", self.block(body, library))
        except Unlisted as unlisted:
            raise unlisted.passed_as(dict(zip(function.parameters, meaning.arguments, strict=True))) from None
        self._active.pop()
        if routine and not (routine.tuned or routine.open_sums):
            body = rewrite(body, _as_own)

        used, changed = _survey(body)
        if any(symbol.storage == "shape" for symbol in used):
            raise Refusal("unmodelled", call.origin, f"`{name}` takes an array of variable length")
        own = [symbol for symbol in ordered(used) if symbol.storage in ("automatic", "receiver")]
        values: dict[Symbol, Expr] = {symbol: symbol.fresh() for symbol in own}
        if call.result and function.result and call.result.type == function.result.type:
            values[function.result] = call.result
        lent = {symbol for argument in meaning.arguments for symbol in addressed(argument)}
        copies = []
        for parameter, argument in zip(function.parameters, meaning.arguments, strict=True):
            if isinstance(parameter.type, Record) or (parameter not in changed and _is_steady(argument, lent)):
                values[parameter] = argument
            elif isinstance(copy := values.get(parameter), Symbol):
                copies.append(Assign(copy, argument, library or call.origin))
        fresh = {values[symbol] for symbol in own} - {*meaning.arguments, call.result}
        self.result.owned |= {symbol for symbol in fresh if isinstance(symbol, Symbol)}
        body = (*tests, *copies, *bind(body, values))
        if call.result and function.result in values and (value := values[function.result]) is not call.result:
            body = (*body, Assign(call.result, convert(value, call.result.type), call.origin))
        if not call.sequenced and _has_effects(body, self.result.owned | {call.result}):
            cause = f"`{name}` writes memory, and the language leaves open when in this expression it runs"
            raise Refusal("unsequenced", call.origin, cause)
        return body


def bind(block: Block, values: Mapping[Symbol, Expr]) -> Block:
    """Replaces symbols wherever they stand, and drops the branches that this decides.

    What is reached through the address of a variable becomes the variable.
    """

    def change(expr: Expr) -> Expr:
        return bound(expr, values)

    def place(old: Symbol | Element) -> Symbol | Element:
        new = change(old)
        return new if isinstance(new, Symbol | Element) else old

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Source) and not stmt.pragma:
            return (replace(stmt, body=bind(stmt.body, values)),)
        if isinstance(stmt, Assign):
            return (Assign(place(stmt.target), change(stmt.value), stmt.origin),)
        stmt = stmt.map(change)
        if isinstance(stmt, Effect) and stmt.result and isinstance(result := place(stmt.result), Symbol):
            return (replace(stmt, result=result),)
        if isinstance(stmt, If) and (known := number(stmt.condition)) is not None:
            return stmt.then if known else stmt.orelse
        return (stmt,)

    return rewrite(block, one)


def _as_own(stmt: Stmt) -> Block:
    """As if the program had it written out."""
    return (stmt if isinstance(stmt, Clause) else replace(stmt, origin=replace(stmt.origin, routine="")),)  # type: ignore[type-var]


def _survey(block: Block) -> tuple[set[Symbol], set[Symbol]]:
    """The symbols that it mentions, and those among them that it assigns or takes the address of."""
    read: set[Symbol] = set()
    changed = assigned(block)
    pending = [expr for stmt in statements(block) for expr in stmt.exprs]
    while pending:
        if isinstance(expr := pending.pop(), Symbol):
            read.add(expr)
        elif isinstance(expr, Address) and isinstance(expr.place, Symbol):
            changed.add(expr.place)
        else:
            pending += expr.operands
    return read | changed, changed


def _is_steady(argument: Expr, lent: set[Symbol]) -> bool:
    """Whether it has one value throughout the call."""
    match argument:
        case Symbol():
            return not argument.exposed and argument not in lent
        case Address(Element(base, index)):
            return _is_steady(base, lent) and not symbols(index) and not isinstance(index, Element)
    return isinstance(argument, Const | Text | Address)


def _has_effects(block: Block, own: set[Symbol | None] | set[Symbol]) -> bool:
    """Temporaries of the front end have no declaration."""

    def is_own(variable: Symbol) -> bool:
        return not variable.declared or variable in own

    def is_inward(pointer: Expr) -> bool:
        """Whether it leads to a variable of the call's own, or to the elements that one owns."""
        match pointer:
            case Address(Symbol() as variable):
                return is_own(variable)
            case Address(Element(base)) | Binary("+", base) | Cast(base):
                return is_inward(base)
            case Element(base, _, _, (*_, last)) if last.swap:
                return is_inward(base)
        return pointer in inward

    copies = [stmt for stmt in statements(block) if isinstance(stmt, Assign) and isinstance(stmt.target.type, Pointer)]
    inward: set[Expr] = {stmt.target for stmt in copies if isinstance(stmt.target, Symbol)}
    inward |= {symbol for symbol in mentions(block) if symbol.storage == "heap"}
    while outward := inward & {stmt.target for stmt in copies if not is_inward(stmt.value)}:
        inward -= outward
    return not all(map(is_own, assigned(block))) or not all(is_inward(store.base) for store in stores(block))
