"""The adjoint of one assignment. What a routine's derivatives are, its annotation says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.meanings import Piece, parse_meanings
from optimizer.ir.expr import Apply, Binary, Cast, Element, Expr, Select, Symbol, Unary, nodes
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, constant, convert, fold, number, substitute
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Origin, Reduce, Stmt
from optimizer.ir.types import Real
from optimizer.ir.walk import statements
from optimizer.library.catalog import Catalog
from optimizer.library.routines import Routines

Place = Symbol | Element
_ARGUMENTS = "xyzuvw"


class Rules:
    """The `derivatives` of the annotations, parsed on first use."""

    def __init__(self, catalog: Catalog, command: CompileCommand, routines: Routines) -> None:
        self._catalog, self._command, self._routines = catalog, command, routines
        self._parsed: dict[tuple[str, int], tuple[Sequence[Symbol], Expr]] = {}

    def partial(self, call: Apply, position: int, origin: Origin) -> Expr:
        key = call.routine.name.removeprefix("__builtin_"), position
        if key not in self._parsed:
            self._parsed[key] = self._parse(call, *key, origin)
        parameters, value = self._parsed[key]
        return substitute(value, dict(zip(parameters, call.arguments, strict=True)))

    def _parse(self, call: Apply, name: str, position: int, origin: Origin) -> tuple[Sequence[Symbol], Expr]:
        routine = next(iter(self._catalog.get(name, ())), None)
        if not routine or not len(call.arguments) == len(routine.entry.derivatives) <= len(_ARGUMENTS):
            cause = f"the annotation of `{name}` has no `derivatives`, one for each argument"
            raise Refusal("derivative", origin, cause)
        library, text = routine.library, routine.filled(routine.filled(routine.entry.derivatives[position]))
        types = [each.type.name for each in (call, *call.arguments)]  # type: ignore[union-attr]
        parameters = ", ".join(map(" ".join, zip(types[1:], _ARGUMENTS, strict=False)))
        texts = [f"#include <{header}>" for header in ("math.h", *library.headers)]
        texts += [] if routine.builtin or library.headers else [f"{types[0]} {name}({parameters});"]
        texts += [library.prelude, f"{types[0]} annopt_derivative({parameters}) {{ return {text}; }}"]
        pieces = [Piece(each, library.path, routine.line) for each in texts]
        function = parse_meanings(self._command, pieces, self._routines)["annopt_derivative"]()
        match [stmt for stmt in statements(function.body) if stmt.exprs]:
            case [Assign(function.result, value)]:
                return function.parameters, value
        raise Refusal("derivative", origin, f"the derivative `{text}` of `{name}` calls what is not `pure`")


def operands(expr: Expr) -> Iterator[Place]:
    """The places whose values a real number varies with. Tests and subscripts are not among them."""
    if isinstance(expr.type, Real):
        if isinstance(expr, Symbol | Element):
            yield expr
        else:
            for operand in expr.operands[isinstance(expr, Select) :]:
                yield from operands(operand)


def reached(body: Block, start: set[Storage], *, forwards: bool) -> set[Storage]:
    """All that varies with `start`, or all that `start` varies with."""
    own = (stmt for stmt in statements(body) if isinstance(stmt, Assign | Reduce))
    edges = {(storage_of(each), storage_of(stmt.target)) for stmt in own for each in operands(stmt.value)}
    edges = edges if forwards else {(second, first) for first, second in edges}
    found = set(start)
    while new := {second for first, second in edges if first in found} - found:
        found |= new
    return found


class Derivatives:
    def __init__(self, adjoint: Callable[[Place], Place | None], rules: Rules) -> None:
        """`adjoint` gives None for a place that has none."""
        self._adjoint, self._rules = adjoint, rules

    def of(self, stmt: Assign | Reduce) -> Block:
        """It reads the values from before the statement."""
        if not (own := self._adjoint(stmt.target)):
            return ()
        seed, origin = Symbol("seed", own.type), stmt.origin
        rest = self._spread(stmt.value, seed, origin)
        if isinstance(stmt, Assign):
            rest = _after_clearing(own, rest, origin)
        return _with_calls_once((Assign(seed, own, origin), *rest), origin)

    def _is_active(self, expr: Expr) -> bool:
        return any(map(self._adjoint, operands(expr)))

    def _spread(self, expr: Expr, seed: Expr, origin: Origin) -> Block:
        """Adds `seed` times the derivative of `expr` by each place to the adjoint of that place."""
        if not self._is_active(expr):
            return ()
        if isinstance(expr, Symbol | Element):
            place = self._adjoint(expr)
            assert place
            return (Reduce(place, seed, ALWAYS_OPEN, origin),)
        if not isinstance(seed, Symbol) and sum(map(self._is_active, expr.operands)) + isinstance(expr, Apply) > 1:
            named = Symbol("seed", seed.type)
            return (Assign(named, seed, origin), *self._spread(expr, named, origin))
        if isinstance(expr, Select):
            then, orelse = (self._spread(side, seed, origin) for side in (expr.then, expr.orelse))
            return (If(expr.condition, then, orelse, origin),)
        active = [(at, operand) for at, operand in enumerate(expr.operands) if self._is_active(operand)]
        shares = ((operand, self._share(expr, at, seed, origin)) for at, operand in active)
        return tuple(stmt for operand, share in shares if share for stmt in self._spread(operand, share, origin))

    def _share(self, expr: Expr, position: int, seed: Expr, origin: Origin) -> Expr | None:
        def real(op: str, left: Expr, right: Expr) -> Expr:
            return fold(Binary(op, left, right, expr.type))

        match expr:
            case Cast(operand):
                return convert(seed, operand.type)
            case Unary("+") | Binary("+"):
                return seed
            case Unary("-") | Binary("-"):
                return seed if isinstance(expr, Binary) and not position else fold(Unary("-", seed, expr.type))
            case Binary("*"):
                return real("*", expr.operands[1 - position], seed)
            case Binary("/", _, right):
                share = real("/", seed, right)
                return fold(Unary("-", real("*", share, expr), expr.type)) if position else share
            case Apply():
                if number(partial := self._rules.partial(expr, position, origin)) == 0:
                    return None
                share, zero = real("*", partial, seed), constant(0, expr.type)
                # At a pole, as of `sqrt` at 0, a result that nothing uses must not leave 0 times infinity.
                share = Select(compare("==", seed, zero), zero, share, expr.type) if _has_pole(partial) else share
                return convert(share, expr.arguments[position].type)
        raise Refusal("derivative", origin, f"`{show(expr)}` has no derivative")


def _has_pole(partial: Expr) -> bool:
    calls = (node for node in nodes(partial) if isinstance(node, Apply))
    return any(isinstance(n, Binary) and n.op == "/" for n in nodes(partial)) or any(len(c.operands) > 1 for c in calls)


def _after_clearing(own: Place, sums: Block, origin: Origin) -> Block:
    """`own = 0` and the sums. The first into `own` can be an assignment, if all before it go to other arrays."""
    for at, stmt in enumerate(sums):
        if isinstance(stmt, Reduce) and stmt.target == own:
            return (*sums[:at], Assign(own, stmt.value, origin), *sums[at + 1 :])
        if any(isinstance(s, Reduce) and storage_of(s.target) == storage_of(own) for s in statements((stmt,))):
            break
    return (Assign(own, constant(0, own.type), origin), *sums)


def _with_calls_once(block: Block, origin: Origin) -> Block:
    """A compiler keeps each of two equal calls, as they may set `errno`."""
    while True:
        own = [stmt for stmt in block if not stmt.blocks]
        counts = Counter(node for stmt in own for node in nodes(stmt.exprs[0]) if isinstance(node, Apply))
        sure = (node for stmt in own for node in _sure_nodes(stmt.exprs[0]))
        if not (call := next((node for node in sure if counts.get(node, 0) > 1), None)):  # type: ignore[call-overload]
            return block
        named = Symbol("result", call.type)

        def change(expr: Expr, call: Expr = call, named: Symbol = named) -> Expr:
            return named if expr == call else expr.map(change)

        def one(stmt: Stmt) -> Stmt:
            return replace(stmt, value=change(stmt.value)) if isinstance(stmt, Assign | Reduce) else stmt

        block = (Assign(named, call, origin), *map(one, block))


def _sure_nodes(expr: Expr) -> Iterator[Expr]:
    yield expr
    is_lazy = isinstance(expr, Select) or (isinstance(expr, Binary) and expr.op in ("&&", "||"))
    for operand in expr.operands[:1] if is_lazy else expr.operands:
        yield from _sure_nodes(operand)
