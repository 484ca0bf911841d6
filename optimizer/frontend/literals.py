"""Keep a macro that stands for a number as a symbol, so that the fast path holds for any value of it."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.agreement import is_alike
from optimizer.frontend.clang import Node
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.expr import Const, Expr, Symbol
from optimizer.ir.types import Span

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_VARYING_MACROS = frozenset({"__LINE__", "__COUNTER__"})


class Literals:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._macro_symbols: dict[str, Symbol] = {}

    def symbolic(self, literal: Node, value: Const) -> Expr:
        """The macro that consists of this literal, if there is one, else the value."""
        unit = self._unit
        if not unit.has_macros:
            return value
        file, _, offset = literal.position
        text = unit.text_of(file)
        if not re.match(rb"[A-Za-z_]", text.code[offset : offset + 1]):
            return value
        bracket = text.next_token(offset + len(re.split(rb"\W", text.code[offset : offset + 256], maxsplit=1)[0]))
        closing = text.find(b")", bracket + 1) if text.code[bracket : bracket + 1] == b"(" else None
        words = unit.words_reached(file, offset, closing or offset + 1)
        spelt = clang.spelt_at(literal.cursor)
        if (varying := words & _VARYING_MACROS) and not self._is_written_out(spelt):
            raise Unsupported(f"it uses `{min(varying)}`", "macro")
        for name in sorted(words):
            for macro in unit.preprocessor.active(name):
                if macro.is_literal and unit.preprocessor.is_stable(name) and self._holds(macro.span, name, spelt):
                    host = unit.guests.host if unit.guests else unit
                    is_shared = host is unit or is_alike(name, unit, host)
                    return host.literals._macro_symbol(name, value) if is_shared else value
        return value

    def _is_written_out(self, spelt: tuple[str, int] | None) -> bool:
        """Whether a file has the literal, so that the preprocessor has not made it."""
        if spelt is None or spelt[0] not in self._unit.files:
            return False
        return re.match(rb"[\d.']|true|false", self._unit.text_of(spelt[0]).raw[spelt[1] : spelt[1] + 5]) is not None

    def _macro_symbol(self, name: str, value: Const) -> Symbol:
        if name not in self._macro_symbols:
            declared = self._unit.preprocessor.active(name)[0].span
            self._macro_symbols[name] = Symbol(name, value.type, "macro", declared=declared, hint=value)
        return self._macro_symbols[name]

    def _holds(self, definition: Span | None, name: str, spelt: tuple[str, int] | None) -> bool:
        definition = definition or self._command_line_macros.get(name)
        return bool(
            definition and spelt and definition.file == spelt[0] and definition.start <= spelt[1] < definition.end
        )

    @cached_property
    def _command_line_macros(self) -> dict[str, Span]:
        found = {}
        for cursor in self._unit.top_level:
            if clang.kind_of(cursor) == "MACRO_DEFINITION":
                if (span := clang.span_of(cursor)).file:
                    break
                found[cursor.spelling] = span
        return found
