"""The other files of the project, parsed when a file needs a helper that one of them defines.

The file that is being rewritten is the host. A guest is lowered under its own flags, and its spans carry its name.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.originals import Original, parse_original
from optimizer.frontend.statements import opaque_function
from optimizer.frontend.toolchain import semantic_flags, speed_flags
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.function import Callee, Function
from optimizer.ir.types import Span

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

MAX_BYTES = 32 * 2**20
"""Of the sources and headers of all guests of one file. Their trees take some twenty times as much."""


@dataclass(frozen=True)
class Located:
    """The project's definition of a symbol."""

    command: CompileCommand
    loops: bool
    """Whether it or a function of the project that it calls has a loop."""
    names: frozenset[str]
    """Of all that they call."""
    obstacle: str = ""
    """Why it cannot be inlined, to follow "which"."""
    stored: tuple[tuple[str, str], ...] = ()
    """For `&` and the key of a pointer: the symbol and the group of each function that the project stores in it."""
    files: frozenset[str] = frozenset()
    """The real paths of all that `command` reads."""


Locate = Callable[[str], Located | None]


class Guests:
    def __init__(self, host: Unit, locate: Locate, original: Original) -> None:
        self.host = host
        self.admit: Callable[[Unit], None] = lambda _: None
        """Is shown each guest before any of it is lowered."""
        self._locate = locate
        self._original = original
        self._units: dict[CompileCommand, Unit | str] = {}
        self._bytes = 0

    def __getitem__(self, name: str) -> Unit:
        return next(unit for unit in self._units.values() if not isinstance(unit, str) and unit.main == name)

    def callee(self, caller: Unit, declaration: clang.Cursor, unknown: Callee) -> Callee:
        """`unknown` is what it would be if the project did not define it."""
        return self._callee(caller, declaration, declaration.mangled_name, unknown)

    def stored(self, holder: str) -> tuple[tuple[str, str], ...]:
        found = self._locate(f"&{holder}")
        return found.stored if found else ()

    def by_symbol(self, caller: Unit, symbol: str, use: clang.Cursor) -> Callee:
        """Of a function that the caller does not declare."""
        return self._callee(caller, use, symbol, Callee(symbol, None, external=True, inline_copy=False, in_guest=True))

    def host_variable(self, symbol: str) -> clang.Cursor | None:
        return self._host_variables.get(symbol)

    def _callee(self, caller: Unit, declaration: clang.Cursor, symbol: str, unknown: Callee) -> Callee:
        routines = self.host.routines
        if routines.is_standard(unknown) or (found := self._locate(symbol)) is None:
            return unknown
        loops = found.loops or any(map(routines.may_loop, found.names))
        if obstacle := found.obstacle or _built_apart(self.host.command, found.command):
            return replace(unknown, external=False, obstacle=obstacle, loops=loops)
        lowered: list[Function] = []
        lower = partial(self._lower, caller, declaration, symbol, found.command, lowered)
        return replace(unknown, definition=lower, loops=loops)

    def at_host(self, span: Span) -> Span | None:
        """The same text as the host includes it, if it does."""
        if not span.guest:
            return span
        file = self._host_files.get(os.path.realpath(span.file))
        if file is None or self.host.text_of(file).is_skipped(span.start):
            return None
        return Span(file, span.start, span.end)

    def shared_variable(self, declaration: clang.Cursor) -> clang.Cursor | None:
        """The host's declaration of a guest's global."""
        return self._host_variables.get(declaration.mangled_name) if _is_external(declaration) else None

    @cached_property
    def _host_files(self) -> dict[str, str]:
        return {os.path.realpath(file): file for file in self.host.files}

    @cached_property
    def _host_variables(self) -> dict[str, clang.Cursor]:
        found: dict[str, clang.Cursor] = {}
        for cursor in _variables(self.host.top_level):
            found.setdefault(cursor.mangled_name, cursor)
        return found

    def _lower(
        self, caller: Unit, declaration: clang.Cursor, symbol: str, command: CompileCommand, lowered: list[Function]
    ) -> Function:
        if not lowered:
            found = self._definition(command, symbol)
            if isinstance(found, str):
                why = Unsupported(f"it calls `{declaration.spelling or symbol}`, which {found}", "unknown-call")
                found = opaque_function(caller, declaration, why)
            lowered.append(found)
        return lowered[0]

    def _definition(self, command: CompileCommand, symbol: str) -> Function | str:
        if command not in self._units:
            self._units[command] = self._parse(command)
        if isinstance(unit := self._units[command], str):
            return unit
        callee = unit.export(symbol)
        if callee and callee.definition:
            return callee.definition()
        return (callee and callee.obstacle) or f"has no plain definition in {command.file.name}"

    def _parse(self, command: CompileCommand) -> Unit | str:
        if self._bytes > MAX_BYTES:
            return f"is in {command.file.name}, and this file has drawn on {MAX_BYTES // 2**20} MiB of others already"
        host = self.host
        try:
            text = self._original(read_source(command.file), command.file)
            parsed, texts = parse_original(command, text, self._original, host.routines.templates.include_prefixes)
        except InputError as error:
            return f"is in {command.file.name}, where: {error.cause}"
        self._bytes += sum(Path(file).stat().st_size for file in clang.files_of(parsed))
        parsed.guest = str(command.file)
        unit = type(host)(command, parsed, texts, host.routines)
        unit.guests = self
        self.admit(unit)
        return unit


def _built_apart(host: CompileCommand, guest: CompileCommand) -> str:
    """Why the guest's code would mean something else, or be slower, under the host's flags."""
    if guest.language == "c++" and host.language == "c":
        return "is written in C++"
    if odd := semantic_flags(host) ^ semantic_flags(guest):
        return f"is in {guest.file.name}, and only one of the two files is built with `{min(odd)}`"
    if lacking := speed_flags(guest) - speed_flags(host):
        return f"is in {guest.file.name}, which is built with {min(lacking)} while this file is not"
    return ""


def _is_external(variable: clang.Cursor) -> bool:
    return bool(variable.linkage.name == "EXTERNAL")


def _variables(cursors: Iterable[clang.Cursor]) -> Iterable[clang.Cursor]:
    for cursor in cursors:
        kind = clang.kind_of(cursor)
        if kind == "VAR_DECL" and _is_external(cursor):
            yield cursor
        elif kind in ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL") and not clang.in_system_header(cursor):
            yield from _variables(clang.children(cursor))
