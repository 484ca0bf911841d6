"""What one file offers to the rest of its project, found without lowering it."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from optimizer.frontend import clang, linkage
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.notes import with_meanings
from optimizer.frontend.originals import Original, parse_original
from optimizer.frontend.pointers import Stores, candidates, exported
from optimizer.frontend.text import SourceText

_UNCALLED = re.compile(rb"\b[A-Za-z_]\w*+(?!\s*\()")


@dataclass(frozen=True)
class Summary:
    """Of a function, with the functions that it calls and that its own translation unit defines."""

    size: int = 0
    """In nodes of the syntax tree."""
    loops: bool = False
    symbols: frozenset[str] = frozenset()
    """Of the other functions that it calls."""
    names: frozenset[str] = frozenset()
    """The same functions, as annotations name them."""

    def __or__(self, other: Summary) -> Summary:
        return Summary(
            self.size + other.size, self.loops or other.loops, self.symbols | other.symbols, self.names | other.names
        )


@dataclass(frozen=True)
class Survey:
    exports: dict[str, Summary]
    """By the linker's symbol."""
    interposable: frozenset[str]
    headers: dict[str, int]
    """The real paths of the included files that define functions, and how often each is included."""
    files: frozenset[str]
    """The real paths of all that the compiler reads."""
    stored: tuple[tuple[str, str, str], ...] = ()
    """The key of a pointer, and the symbol and the group of a function that it stores there."""
    noted: frozenset[str] = frozenset()
    """The functions that seem to have a meaning at their declaration."""


def survey(command: CompileCommand, text: bytes, original: Original) -> Survey:
    parsed, _ = parse_original(command, text, original, macros=False)
    exports, interposable, holders = {}, set(), set()
    own: dict[int, tuple[Summary, list[clang.Cursor]]] = {}
    for cursor in linkage.definitions(parsed.cursor):
        holders.add(clang.file_of(cursor))
        if linkage.is_exported(cursor):
            exports[cursor.mangled_name] = _summary(cursor, own)
            if linkage.is_interposable(cursor, command):
                interposable.add(cursor.mangled_name)
    stored = list(exported(Stores(_naming_functions(parsed, str(command.file), text))))
    for each in (each for _, each in stored if "." in each.symbol and each.table):
        exports[each.symbol] = _summary(each.function.get_definition(), own)
        if each.table and linkage.may_be_replaced(each.table[0], command):
            interposable.add(each.symbol)
    counts = Counter(os.path.realpath(file) for file, _ in clang.project_includes(parsed))
    headers = {file: counts[file] for file in map(os.path.realpath, sorted(holders)) if file in counts}
    files = frozenset(map(os.path.realpath, clang.files_of(parsed)))
    noted = frozenset(name for file in files for name in with_meanings(Path(file).read_bytes()))
    pointers = tuple((key, each.symbol, each.group) for key, each in stored)
    return Survey(exports, frozenset(interposable), headers, files, pointers, noted)


def _naming_functions(parsed: clang.TranslationUnit, main: str, text: bytes) -> Iterator[clang.Cursor]:
    """The file's definitions in whose text a function stands without arguments."""
    code = SourceText(text).lexed
    functions = {clang.name_of(cursor).encode() for cursor in linkage.functions(parsed.cursor)}
    if places := [word.start() for word in _UNCALLED.finditer(code) if word[0] in functions]:
        for cursor in candidates(clang.children(parsed.cursor)):
            span = clang.span_of(cursor)
            if span.file == main and bisect_left(places, span.start) < bisect_left(places, span.end):
                yield cursor


def _summary(function: clang.Cursor, own: dict[int, tuple[Summary, list[clang.Cursor]]]) -> Summary:
    total, pending, seen = Summary(), [function], set()
    while pending:
        if (key := clang.identity(cursor := pending.pop())) not in seen:
            seen.add(key)
            if key not in own:
                own[key] = _own_summary(cursor)
            total |= own[key][0]
            pending += own[key][1]
    return total


def _own_summary(function: clang.Cursor) -> tuple[Summary, list[clang.Cursor]]:
    """With the definitions of the project's functions that it calls."""
    nodes = clang.descendants(function)
    kinds = list(map(clang.kind_of, nodes))
    called = (node.referenced for node, kind in zip(nodes, kinds, strict=True) if kind == "CALL_EXPR")
    functions = {clang.identity(f): f for f in called if f is not None and clang.kind_of(f) in clang.FUNCTIONS[:2]}
    helpers, symbols, names = [], set(), set()
    for declaration in functions.values():
        definition = declaration.get_definition()
        if definition is not None and not clang.in_system_header(definition):
            helpers.append(definition)
        elif definition is None and linkage.is_exported(declaration):
            symbols.add(declaration.mangled_name)
        names.add(clang.qualified(declaration))
    return Summary(len(nodes), not clang.LOOPS.isdisjoint(kinds), frozenset(symbols), frozenset(names)), helpers
