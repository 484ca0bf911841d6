"""A routine's meaning apart from any call: its own parameters, and every routine that it calls inlined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from optimizer.ir.expr import Address, Element, Expr, Symbol, nodes
from optimizer.ir.function import Callee
from optimizer.ir.simplify import number, substitute
from optimizer.ir.stmt import Assign, Block, Call, Clause, Origin, Source
from optimizer.ir.types import Int, Pointer, Real
from optimizer.ir.walk import rewrite, statements, target_of
from optimizer.library.catalog import Routine
from optimizer.library.constants import Unlisted
from optimizer.library.inline import Inlined, bind, inline
from optimizer.library.routines import Routines

_MAX_NODES = 200
"""In the value of a variable that is put in its place."""


@dataclass(frozen=True)
class Expansion:
    routine: Routine
    parameters: tuple[Symbol, ...]
    numbers: Mapping[Symbol, Symbol]
    """For each parameter that passes one number, what stands for it in `body`: the parameter itself, or a symbol of
    its own if the number is passed by address, as Fortran does."""
    result: Symbol | None
    body: Block
    owned: frozenset[Symbol]


def callee_of(routine: Routine) -> Callee:
    return Callee(routine.name, None, external=True, inline_copy=False)


def expand(routine: Routine, routines: Routines, *, has_samples: bool = False) -> Expansion:
    """Of a routine without overloads. Raises a `Refusal` if the IR cannot model its meaning.

    With `has_samples`, a parameter that must be one of the library's constants is taken to be the first of them."""
    callee, origin = callee_of(routine), Origin(str(routine.library.path), routine.line)
    (function,) = routines.meanings(callee)
    parameters = tuple(parameter.fresh() for parameter in function.parameters)
    result = function.result and function.result.fresh()
    inlined = _inlined(Call(result, callee, parameters, True, origin), routines, has_samples=has_samples)
    numbers = {parameter: own for parameter in parameters if (own := _number(parameter, inlined.body))}
    addresses = {parameter: Address(own, parameter.type) for parameter, own in numbers.items() if own is not parameter}
    body = _propagated(bind(inlined.body, addresses), set(numbers.values()), inlined.owned)
    return Expansion(routine, parameters, numbers, result, body, frozenset(inlined.owned))


def _inlined(call: Call, routines: Routines, *, has_samples: bool) -> Inlined:
    try:
        return inline(Source((call,), 0, 0, True, None, frozenset(), call.origin), routines, lambda _: ())
    except Unlisted as unlisted:
        if not (has_samples and unlisted.given in call.arguments):
            raise
        arguments = tuple(unlisted.sample if each is unlisted.given else each for each in call.arguments)
    return _inlined(replace(call, arguments=arguments), routines, has_samples=True)


def is_refused(body: Block) -> bool:
    """Whether one of its `requires` is sure to fail."""
    return any(isinstance(s, Clause) and s.kind == "requires" and number(s.operands[0]) == 0 for s in body)


def _number(parameter: Symbol, body: Block) -> Symbol | None:
    match parameter.type:
        case Int() | Real():
            return parameter
        case Pointer(Int() | Real() as target, const=True):
            parts = [node for stmt in statements(body) for expr in stmt.exprs for node in nodes(expr)]
            firsts = [p for p in parts if isinstance(p, Element) and p.base is parameter and number(p.index) == 0]
            if firsts and len(firsts) == sum(part is parameter for part in parts):
                return Symbol(parameter.name, target)
    return None


def _propagated(body: Block, numbers: set[Symbol], owned: set[Symbol]) -> Block:
    """Without the variables that only name a parameter, or an integer that follows from the parameters."""
    every = statements(body)
    writes = Counter(map(target_of, every))
    values: dict[Symbol, Expr] = {}
    for stmt in every:
        if not isinstance(stmt, Assign) or not isinstance(target := stmt.target, Symbol):
            continue
        if target in owned and writes[target] == 1 and not target.exposed:
            value = substitute(stmt.value, values)
            parts = list(nodes(value))
            is_known = all(p in numbers for p in parts if isinstance(p, Symbol | Element | Address))
            if is_known and len(parts) <= _MAX_NODES and (isinstance(value.type, Int) or value in numbers):
                values[target] = value
    return bind(rewrite(body, lambda stmt: () if target_of(stmt) in values else (stmt,)), values)
