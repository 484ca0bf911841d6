"""Calls from a fast path into a library, and those that it makes as the user wrote them."""

from __future__ import annotations

from collections.abc import Iterator

from optimizer.backend.rendering import Lines
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Const, Element, Expr, Symbol, is_message, symbols
from optimizer.ir.function import Function
from optimizer.ir.printing import UNARY
from optimizer.ir.region import Region, Threads
from optimizer.ir.stmt import Block, Call, Effect
from optimizer.ir.types import INT, VOID, Pointer, Real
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


def weak_references(region: Region, path: str, speller: Speller) -> tuple[Lines, dict[Symbol, str]]:
    """Names for the functions that the file does not declare. One that the program lacks is null."""
    found = [symbol for symbol in region.inputs if symbol.spelling.startswith("<code ")]
    names = {symbol: f"{path}_code{at}" for at, symbol in enumerate(found)}
    lines = []
    for symbol, name in names.items():
        type_, target = speller.type(symbol.type).removesuffix(" *"), symbol.spelling[len("<code ") : -1]
        lines.append(f'static {type_} {name} __attribute__((__weakref__("{target}")));')
    return lines, names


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


def effect_lines(effect: Effect, speller: Speller) -> Lines:
    arguments = [*(_exactly(argument, speller) for argument in effect.arguments), ""]
    text = "".join(piece + argument for piece, argument in zip(effect.pieces, arguments, strict=True))
    return [f"{speller(effect.result)} = {text};" if effect.result else f"{text};"]


def _exactly(argument: Expr, speller: Speller) -> str:
    """In its own type, which a format or an overload may depend on."""
    type_ = argument.type
    if isinstance(type_, Pointer) and not is_message(argument):
        return f"({speller.type(Pointer(type_.target))}){speller(argument, UNARY)}"
    is_exact = (
        isinstance(argument, Symbol | Element) or is_message(argument) or (isinstance(argument, Const) and type_ == INT)
    )
    return ("" if is_exact or isinstance(type_, Real) else f"({speller.type(type_)})") + speller(argument, UNARY)


def _name(call: Call, speller: Speller) -> str:
    return declared_name(call.callee.name, speller)


def declared_name(routine: str, speller: Speller) -> str:
    return f"{speller.file.prefix}call_{routine}"


def _calls(body: Block) -> Iterator[tuple[Call, Function]]:
    for stmt in statements(body):
        if isinstance(stmt, Call) and stmt.callee.definition:
            yield stmt, stmt.callee.definition()
