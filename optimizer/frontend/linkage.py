"""Whether a call is sure to reach the definition that the project has."""

from __future__ import annotations

import re
from collections.abc import Iterator

from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand

INTERPOSABLE = (
    "is built with `-fPIC`, so another library may take its place; "
    "`-fno-semantic-interposition` or `-fvisibility=hidden` rules that out"
)
_DEFAULT_VISIBILITY = 3
_SCOPES = frozenset({*clang.SCOPES, "CLASS_TEMPLATE", *clang.CLASSES})


def functions(scope: clang.Cursor) -> Iterator[clang.Cursor]:
    """Every declaration of one, outside system headers."""
    for cursor in clang.children(scope):
        kind = clang.kind_of(cursor)
        if kind in _SCOPES and not clang.in_system_header(cursor):
            yield from functions(cursor)
        elif (kind in clang.FUNCTIONS or kind == "FUNCTION_TEMPLATE") and not clang.in_system_header(cursor):
            yield cursor


def definitions(scope: clang.Cursor) -> Iterator[clang.Cursor]:
    return filter(clang.is_definition, functions(scope))


def is_exported(function: clang.Cursor) -> bool:
    """Whether the linker expects one definition of it in the whole program."""
    return (
        clang.kind_of(function) in clang.FUNCTIONS[:2]
        and function.linkage.name == "EXTERNAL"
        and not clang.native("Cursor_isFunctionInlined")(function)
        and not is_in_template(function)
    )


def is_interposable(definition: clang.Cursor, command: CompileCommand) -> bool:
    return is_exported(definition) and clang.template_of(definition) is None and may_be_replaced(definition, command)


def may_be_replaced(definition: clang.Cursor, command: CompileCommand) -> bool:
    """Of a function or a variable with external linkage."""
    placement = _last(command, r"-f(no-)?(pic|PIC|pie|PIE)")
    return (
        placement in ("-fpic", "-fPIC")
        and _last(command, r"-f(no-)?semantic-interposition") != "-fno-semantic-interposition"
        and clang.native("getCursorVisibility")(definition) == _DEFAULT_VISIBILITY
    )


def is_in_template(function: clang.Cursor) -> bool:
    scope = function.semantic_parent
    while scope is not None and clang.kind_of(scope) in clang.CLASSES:
        scope = scope.semantic_parent
    return scope is not None and clang.kind_of(scope).startswith("CLASS_TEMPLATE")


def _last(command: CompileCommand, pattern: str) -> str:
    return next((flag for flag in reversed(command.flags) if re.fullmatch(pattern, flag)), "")
