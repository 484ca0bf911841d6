"""The calls that a fast path makes as they stand: clocks, printing, and the wrappers that do no more than that."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Final

from optimizer.ir.expr import Apply, Binary, Const, Expr, is_message, nodes, symbols
from optimizer.ir.handles import Accessor
from optimizer.ir.simplify import constant, truth
from optimizer.ir.stmt import Assign, Block, Call, Clause, Effect, Jump, Stmt
from optimizer.ir.types import INT, Int, Pointer, Real, Record, Span
from optimizer.ir.walk import effects, rewrite, statements
from optimizer.library.handles import handles_of
from optimizer.library.routines import Routines

_KINDS: Final = ("clock", "io", "exits")
_STOPS = re.compile(r"stop|end|toc|finish|pause", re.IGNORECASE)


def kept(call: Call, routines: Routines, helpers: set[Span]) -> Block | None:
    """None if the call may do more, or is given a pointer to the program's data. It adds the wrappers to `helpers`."""
    gives_number = call.result is None or isinstance(call.result.type, Int | Real)
    if call.naming is None or not gives_number:
        return None
    tests = _handle_tests(call, call.naming.parameters, routines)
    if not all(_is_plain(argument) or at in tests for at, argument in enumerate(call.arguments)):
        return None
    kind: str = routines.effects(call.callee)
    state: frozenset[str] = frozenset()
    if not kind and (function := routines.body(call.callee)) and function.conducts:
        conduct = function.conducts.whole()
        if conduct and (conduct.reads_clock or conduct.prints) and conduct.is_private:
            kind = "clock" if conduct.reads_clock else "io"
            state = frozenset(each.name for each in conduct.read | conduct.written)
            helpers |= conduct.helpers
    if (known := next((each for each in _KINDS if each == kind), None)) is None:
        return None
    pieces = [f"{call.naming.text}("]
    arguments = []
    for at, (argument, spelt) in enumerate(zip(call.arguments, call.naming.arguments, strict=True)):
        pieces[-1] += ", " * bool(at) + spelt.replace("{}", "")
        if spelt.endswith("{}"):
            arguments.append(argument)
            pieces.append("")
    pieces[-1] += ")"
    name, needs = call.callee.name, (call.naming.declared,)
    effect = Effect(call.result, known, name, tuple(pieces), tuple(arguments), call.origin, needs, state)
    status = next((routine.entry.returns for routine in routines.annotations(call.callee)), None)
    if call.result and status is not None:
        given = Assign(call.result, constant(status, call.result.type), call.origin)
        return (*tests.values(), replace(effect, result=None), given)
    return (*tests.values(), effect, *([Jump("halt", call.origin)] if kind == "exits" else []))


def _handle_tests(call: Call, parameters: tuple[str, ...], routines: Routines) -> dict[int, Clause]:
    """By position, for the handles that lead to none of the program's data."""
    libraries = (routine.library for routine in routines.annotations(call.callee) if routine.effects)
    handles = {each.name: each for library in libraries for each in handles_of(library) if not each.members}
    origin, tests = replace(call.origin, routine=call.callee.name), {}
    for at, (argument, name) in enumerate(zip(call.arguments, parameters, strict=False)):
        if name in handles:
            test = Apply(Accessor(name, 0, handle=handles[name]), (argument,), INT)
            tests[at] = Clause("requires", (truth(test),), f"a valid {name}", origin)
    return tests


def with_stops(body: Block, function: Block) -> Block:
    """Marks the clock reads from which something is subtracted, there or in the function, and those named so."""
    if not effects(body):
        return body
    every = statements((*body, *function))
    parts = (node for stmt in every for expr in stmt.exprs for node in nodes(expr))
    later = {symbol for node in parts if isinstance(node, Binary) and node.op == "-" for symbol in symbols(node.left)}
    later.update(*(symbols(stmt.value) for stmt in every if isinstance(stmt, Assign) and stmt.target in later))

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Effect) and stmt.kind == "clock" and (stmt.result in later or _STOPS.search(stmt.name)):
            return (replace(stmt, stops=True),)
        return (stmt,)

    return rewrite(body, one)


def _is_plain(argument: Expr) -> bool:
    if is_message(argument) or isinstance(argument, Const) or isinstance(argument.type, Int | Real):
        return True
    target = argument.type.target if isinstance(argument.type, Pointer) else None
    return isinstance(target, Record) and target.key in ("c:@S@_IO_FILE", "c:@S@__sFILE")
