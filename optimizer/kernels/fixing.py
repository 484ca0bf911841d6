"""The values that `--fix` gives to parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.meanings import Piece, parse_meanings
from optimizer.ir.expr import Const, Symbol, int_type
from optimizer.ir.simplify import constant, fold, number
from optimizer.ir.stmt import Assign
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import statements
from optimizer.library.catalog import Library
from optimizer.library.expansion import Expansion, is_refused
from optimizer.library.inline import bind
from optimizer.library.routines import Routines


def fixed_values(
    given: Mapping[str, str],
    expansion: Expansion,
    libraries: Sequence[Library],
    command: CompileCommand,
    routines: Routines,
) -> dict[Symbol, Const]:
    """`given` has C constant expressions by the parameters' names."""
    numbers = {symbol.name: symbol for symbol in expansion.numbers.values()}
    values: dict[Symbol, Const] = {}
    for name, text in given.items():
        where = f"--fix {name}={text}"
        if name not in numbers:
            raise InputError(where, 0, f"the parameters that can be fixed are: {', '.join(numbers) or 'none'}")
        symbol = numbers[name]
        is_letter = isinstance(symbol.type, Int) and symbol.type.bits == 8 and re.fullmatch("[A-Za-z]", text)
        value = ord(text) if is_letter else _evaluate(text, where, libraries, command, routines)
        if not _fits(value, symbol):
            raise InputError(where, 0, f"the type of `{name}` cannot hold this value")
        values[symbol] = constant(value, symbol.type)
        if is_refused(bind(expansion.body, values)):
            raise InputError(where, 0, "with this value the routine's `requires` can never hold")
    return values


def _evaluate(
    text: str, where: str, libraries: Sequence[Library], command: CompileCommand, routines: Routines
) -> float:
    constants = {name: value for library in libraries for name, value in library.constants}
    known = f"; the named values are {', '.join(constants)}" if constants else ""
    fault = InputError(where, 0, f"the value is not a constant expression of C{known}")
    if not re.fullmatch(r"[\w.'+\-*/()<>| ]+", text, re.ASCII):
        raise fault
    spelt = re.sub(r"\w+", lambda word: str(constants.get(word[0], word[0])), text)
    pieces = [Piece(f"#include <{name}>", own.path, own.headers_line) for own in libraries for name in own.headers]
    pieces += [Piece(library.prelude, library.path, library.prelude_line) for library in libraries]
    pieces.append(Piece(f"__typeof__({spelt}) annopt_value(void) {{ return {spelt}; }}", Path(where), 1))
    try:
        function = parse_meanings(command, pieces, routines)["annopt_value"]()
    except InputError:
        raise fault from None
    results = [s for s in statements(function.body) if isinstance(s, Assign) and s.target is function.result]
    if len(results) != 1 or (value := number(fold(results[0].value))) is None:
        raise fault
    return value


def _fits(value: float, symbol: Symbol) -> bool:
    if isinstance(symbol.type, Real):
        return math.isfinite(constant(value, symbol.type).value)
    return int_type(symbol).least <= value <= int_type(symbol).greatest and value == int(value)
