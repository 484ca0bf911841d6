"""Functions as values, and those that a call through a pointer may reach."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from optimizer.frontend import clang, linkage
from optimizer.frontend.clang import Node
from optimizer.frontend.pointers import Stores, candidates
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.expr import Symbol
from optimizer.ir.function import Target
from optimizer.ir.types import Type

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit


class Targets:
    def __init__(self, unit: Unit, *, is_meaning: bool) -> None:
        self._unit = unit
        self._is_meaning = is_meaning
        self._symbols: dict[int | str, Symbol] = {}

    def address(self, function: clang.Cursor) -> Symbol:
        """A file can refer to another's function by the linker's name for it, even if it has no declaration."""
        unit, key = self._unit, clang.identity(function)
        if key not in self._symbols:
            is_plain = clang.kind_of(function) == "FUNCTION_DECL" and clang.template_of(function) is None
            is_plain &= clang.kind_of(function.canonical.lexical_parent) not in clang.FUNCTIONS
            if not is_plain or unit.is_instance or not function.spelling.isidentifier():
                raise Unsupported(f"it uses `{function.spelling}` as a value")
            symbol = Symbol(function.spelling, unit.types.convert(function.type, set()), "code", const=True)
            symbol.callee = unit.callee(function)
            if self._is_meaning or (unit.is_guest and linkage.is_exported(function)):
                symbol.spelling = f"<code {function.mangled_name}>"
            else:
                symbol.spelling = f"::{unit.qualified(function)}" if unit.is_cxx else ""
                symbol.declared = clang.span_of(function.canonical)
            self._symbols[key] = symbol
        return self._symbols[key]

    def of(self, pointer: Node, type_: Type) -> Iterator[Target]:
        """Those that this file stores come first."""
        functions, holders = self._stores.reaching(pointer)
        for stored in functions:
            try:
                address = self.address(stored.function)
            except Unsupported:
                continue
            if address.callee and address.type == type_:
                yield Target(address, address.callee, stored.group)
        known = {stored.function.mangled_name for stored in functions}
        guests = self._unit.guests
        for symbol, group in (each for holder in holders for each in (guests.stored(holder) if guests else ())):
            if symbol not in known and (address := self._elsewhere(symbol, type_, pointer)).callee:
                known.add(symbol)
                yield Target(address, address.callee, group)

    def _elsewhere(self, symbol: str, type_: Type, use: Node) -> Symbol:
        """A static function has an address here only as `table.member`."""
        guests = self._unit.guests
        assert guests
        if (key := f"{symbol} {type_}") not in self._symbols:
            table, _, member = symbol.partition(".")
            self._symbols[key] = address = Symbol(symbol, type_, "code", f"<code {symbol}>", const=True)
            if member:
                if (variable := guests.host_variable(table)) is None:
                    return address
                address.name = variable.spelling
                address.spelling = f"::{clang.qualified(variable)}.{member}" if guests.host.is_cxx else symbol
                address.declared = clang.span_of(variable)
            address.callee = guests.by_symbol(self._unit, symbol, use.cursor)
        return self._symbols[key]

    @cached_property
    def _stores(self) -> Stores:
        return Stores(() if self._is_meaning else candidates(self._unit.top_level))
