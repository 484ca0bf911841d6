"""Calls from a fast path into a library."""

from __future__ import annotations

from collections.abc import Iterator

from optimizer.backend.rendering import Lines
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Symbol, symbols
from optimizer.ir.function import Function
from optimizer.ir.region import Region, Threads
from optimizer.ir.stmt import Block, Call
from optimizer.ir.types import VOID, Pointer
from optimizer.ir.walk import statements


def prototypes(region: Region, speller: Speller) -> Lines:
    """Each routine is declared by its symbol, so its header may be missing, or may spell the types otherwise."""
    setters = (guard.routine for guard in region.guards if isinstance(guard, Threads))
    lines = [f'extern void {declared_name(name, speller)}(int) __asm__("{name}");' for name in setters]
    for call, function in _calls(region.body):
        parameters = ", ".join(speller.type(parameter.type) for parameter in function.parameters)
        head = speller.declare(function.result.type if function.result else VOID, _name(call, speller))
        lines += [f"extern {head}({parameters})", f'        __asm__("{function.name}");']
    return lines


def written_by_calls(body: Block) -> set[Symbol]:
    return {
        symbol
        for call, function in _calls(body)
        for parameter, argument in zip(function.parameters, call.arguments, strict=True)
        if isinstance(parameter.type, Pointer) and not parameter.type.const
        for symbol in symbols(argument)
        if isinstance(symbol.type, Pointer)
    }


def call_lines(call: Call, speller: Speller) -> Lines:
    text = f"{_name(call, speller)}({', '.join(map(speller, call.arguments))});"
    return [f"{speller(call.result)} = {text}" if call.result else text]


def _name(call: Call, speller: Speller) -> str:
    return declared_name(call.callee.name, speller)


def declared_name(routine: str, speller: Speller) -> str:
    return f"{speller.file.prefix}call_{routine}"


def _calls(body: Block) -> Iterator[tuple[Call, Function]]:
    for stmt in statements(body):
        if isinstance(stmt, Call) and stmt.callee.definition:
            yield stmt, stmt.callee.definition()
