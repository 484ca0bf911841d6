"""A whole function in the normal form, without the guesses that a fast path may make.

A fast path whose guard fails leaves the work to the user's code. A gradient has nothing to fall back on, so its guards
are only those without which the function has no meaning: a library's preconditions, and sizes that do not wrap.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.analysis.facts import conjuncts, inequalities
from optimizer.analysis.scalars import tidy, without_copies
from optimizer.frontend.unit import Unit
from optimizer.gradients.choices import with_fixed_choices, with_selectors, without_pointer_arrays
from optimizer.ir.expr import FALSE, TRUE, Binary, Const, Element, Expr, Poly, Select, Symbol, nodes
from optimizer.ir.function import Function
from optimizer.ir.handles import Accessor
from optimizer.ir.region import Allocate, Assume, Guard, Let, Refusal
from optimizer.ir.simplify import compare, fold, negate, number
from optimizer.ir.stmt import Assign, Block, Call, Clause, Cold, Effect, Exit, Jump, Origin, Source, Stmt, While
from optimizer.ir.types import INT, Pointer, Real
from optimizer.ir.walk import assigned, mentions, rewrite, statements, stores
from optimizer.library.inline import bind
from optimizer.library.jumps import without
from optimizer.library.routines import Meaning, Routines
from optimizer.normalize.assumptions import at_least_zero
from optimizer.normalize.flow import Flow, Result
from optimizer.normalize.places import Closed, close
from optimizer.normalize.sites import Sites
from optimizer.normalize.values import Place, Values


@dataclass(frozen=True)
class Primal:
    body: Block
    """It runs to its end. Each `Effect` that exits is a failure of the function."""
    guards: tuple[Let | Assume, ...]
    inputs: tuple[Symbol, ...]
    result: Symbol | None
    """Set if the function returns a real number."""
    temporaries: Mapping[Symbol, Poly | None]
    """The function's own arrays, with their lengths where those are known."""
    causes: Mapping[Expr, str]
    """For the conditions that a library sets, what to say if one fails."""


def primal_of(unit: Unit, function: Function, routines: Routines) -> Primal:
    """Raises a `Refusal` for what the IR cannot model."""
    sites = Sites(unit, function, _Marking(routines))
    parts = [sites.inlined(source) for source in function.body if isinstance(source, Source)]
    result = function.result if function.result and isinstance(function.result.type, Real) else None
    origin = function.body[0].origin
    body = rewrite(tuple(stmt for part in parts for stmt in part.body), lambda s: _kept(s, function.result, result))
    body = without("return", without_pointer_arrays(body)) or (Assign(Symbol("nothing", INT), FALSE, origin),)
    body = bind(body, {s: s.hint for s in mentions(body) if s.hint and s.storage in ("macro", "static")})
    declared = {result} if result else set()
    owned = {symbol for symbol in mentions(body) if symbol.storage == "automatic"} - {*function.parameters, *declared}
    owned |= {symbol for symbol in assigned(body) if symbol.storage == "shape"}
    closed = close(body, owned.union(*(part.owned for part in parts)), declared, lambda _: declared)
    try:
        return _normal(closed, result)
    except Refusal as refusal:
        if refusal.code != "varying-pointer" or (chosen := with_selectors(closed.body)) is None:
            raise
        return _normal(replace(closed, body=chosen), result)


def without_shortcuts(body: Block, varied: set[Storage]) -> Block:
    """A library skips work for a factor of 0 or 1. The derivative by that factor is that of the general case."""

    def general(expr: Expr) -> Expr:
        match expr:
            case Binary("==" | "!=" as op, left, Const()) if isinstance(left.type, Real):
                if any(storage_of(part) in varied for part in nodes(left) if isinstance(part, Symbol | Element)):
                    return FALSE if op == "==" else TRUE
        return fold(expr.map(general)) if expr.operands else expr

    return bind(rewrite(body, lambda stmt: (stmt.map(general) if stmt.origin.routine else stmt,)), {})


def _kept(stmt: Stmt, returned: Symbol | None, result: Symbol | None) -> Block:
    match stmt:
        case Clause(kind) if kind not in ("requires", "allocates"):
            return ()
        case Cold(cause="") | Jump("halt"):
            return ()
        case Assign(target) if target is returned and not result:
            return ()
        case Effect(kind="exits"):
            return (replace(stmt, result=None, arguments=()),)
        case Effect():
            return (replace(stmt, arguments=()),) if stmt.result else ()
        case Jump("goto"):
            raise Refusal("jump", stmt.origin, "it has a `goto`")
    return (stmt,)


def _normal(closed: Closed, result: Symbol | None) -> Primal:
    written: set[Storage] = set()
    small: set[Storage] = set()
    names: dict[Expr, Symbol] = {}
    tables: dict[Symbol, Symbol] = {}
    while True:
        tabled, values = len(tables), _Values(closed.inputs, written, names, tables, wraps=False)
        values.small, values.choices = small - written, {}
        flow = _Flow(values)
        body, _ = flow.block(closed.body, Place())
        body = with_fixed_choices(body, values.choices)
        written = written | set(map(storage_of, stores(body)))
        if written.isdisjoint(values.trusted) and len(tables) == tabled and flow.wide <= small:
            break
        small |= flow.wide
    *body_, last = without_copies(tidy(body))
    assert isinstance(last, Exit)
    value = result and Symbol("value", result.type)
    if value:
        given = dict(last.results).get(result, Const(0.0, value.type))  # type: ignore[arg-type]
        body_.append(Assign(value, given, last.origin))
    guards = values.assumptions.guards
    _check(tuple(body_), guards, last.origin)
    own: dict[Symbol, Poly | None] = {g.symbol: g.length for g in guards if isinstance(g, Allocate)}
    own |= {s: Poly.of(s.length) if s.length > 0 else None for s in closed.inputs if s.storage == "array"}
    inputs = tuple(symbol for symbol in closed.inputs if symbol not in own)
    kept = tuple(guard for guard in guards if isinstance(guard, Let | Assume))
    return Primal(tuple(body_), kept, inputs, value, own, flow.causes)


def _check(body: Block, guards: list[Guard], origin: Origin) -> None:
    for stmt in statements(body):
        if isinstance(stmt, Assign) and isinstance(stmt.target, Element) and isinstance(stmt.target.type, Pointer):
            raise Refusal("varying-pointer", stmt.origin, "it stores a pointer in memory")
    for guard in guards:
        if isinstance(guard, Let) and isinstance(accessor := getattr(guard.value, "routine", None), Accessor):
            raise Refusal("handle", origin, f"the library hides the elements of a `{accessor.handle.name}`")


def _is_about_overlap(condition: Expr) -> bool:
    """The gradient has a test of its own for that."""
    pairs = (node.operands for node in nodes(condition) if isinstance(node, Binary) and node.op in ("==", "!="))
    return any(all(isinstance(side.type, Pointer) and number(side) is None for side in pair) for pair in pairs)


class _Marking(Routines):
    """Every statement of a meaning keeps the name of its routine, be the library tuned or not."""

    def __init__(self, base: Routines) -> None:
        vars(self).update(vars(base))
        self._base = base

    def meaning(self, call: Call) -> Meaning:
        found = self._base.meaning(call)
        vars(self).update(vars(self._base))
        return replace(found, routine=found.routine and replace(found.routine, tuned=True))


class _Values(Values):
    """Reals stay where they are computed, and all parts of an array are one buffer."""

    choices: dict[Symbol, Select]
    """The buffers that stand for a choice among pointers."""

    def settled(self, value: Expr, name: str) -> Expr | None:
        is_computed = isinstance(value.type, Real) and not isinstance(value, Const | Symbol)
        return None if is_computed else super().settled(value, name)

    def buffer(self, value: Expr) -> tuple[Symbol, Poly]:
        base, offset = self.pointer(value)
        if isinstance(base, Select):
            sides = (self.buffer(side) for side in (base.then, base.orelse))
            then, orelse = (Binary("+", *side, base.type) for side in sides)
            choice = Select(base.condition, then, orelse, base.type)
            symbol = next((s for s, known in self.choices.items() if known == choice), Symbol("p", base.type, "heap"))
            self.choices[symbol] = choice
            return symbol, offset
        buffer, start = super().buffer(base)
        return buffer, start + offset

    def _load(self, raw: Element, place: Place) -> Expr:
        """A member of the struct that a pointer leads to is read in advance, unless the pointer is null."""
        if isinstance(raw.type, Real):
            return self.element(raw, place)
        is_member = bool(raw.path) and number(raw.index) == 0
        return super()._load(raw, replace(place, reached_if=()) if is_member else place)


class _Flow(Flow):
    def __init__(self, values: Values) -> None:
        super().__init__(values, reassociate=False)
        self.causes: dict[Expr, str] = {}

    def _loop(self, loop: While, before: Place) -> Result:
        """No guard may assume that a loop runs."""
        new, after = super()._loop(loop, before.unsure())
        return new, replace(after, reached_if=before.reached_if)

    def _discharge(self, clause: Clause, place: Place) -> None:
        """A precondition counts only where the call is made."""
        assumptions, origin = self._values.assumptions, clause.origin
        runs = (compare(">=", each.last, each.first) for each in place.scope.ranges)
        reached = [each for each in (*place.scope.conditions, *runs) if assumptions.can_guard(each)]
        parts = conjuncts(self._values.condition(clause.operands[0], place, may_guard=True))
        for part in (each for each in parts if not _is_about_overlap(each)):
            least = [assumptions.facts.bound(each, place.scope.ranges, upper=False) for each in inequalities(part)]
            is_bounded = not assumptions.can_guard(part) and least and None not in least
            for test in (at_least_zero(each) for each in least if each is not None) if is_bounded else (part,):
                guard = reduce(lambda either, each: fold(Binary("||", negate(each), either, INT)), reached, test)
                if not assumptions.assume(guard):
                    cause = f"`{origin.routine}` requires `{clause.text}`, which cannot be shown before the code runs"
                    raise Refusal("precondition", origin, cause)
                self.causes[guard] = f"`{origin.routine}` on line {origin.line} requires `{clause.text}`"
