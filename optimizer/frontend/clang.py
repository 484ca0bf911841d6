"""libclang: parsing, a plain tree over its cursors, and the calls that its Python bindings lack."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, Structure, byref, c_char_p, c_double, c_int, c_longlong, c_uint, c_void_p, cast
from functools import cache, cached_property
from typing import Any

from clang import cindex

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.toolchain import clang_arguments
from optimizer.ir.types import Span

Cursor = Any
TranslationUnit = Any

KINDS: dict[int, str] = {kind.value: kind.name for kind in cindex.CursorKind.get_all_kinds()}

# The order of CXBinaryOperatorKind and CXUnaryOperatorKind. `x++` is told from `++x` by its operand.
_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,".split()  # noqa: SIM905
_UNARY = "? x++ x-- ++ -- & * + - ~ ! __real __imag __extension__ co_await".split()  # noqa: SIM905
LOOPS = frozenset({"FOR_STMT", "WHILE_STMT", "CXX_FOR_RANGE_STMT"})
FUNCTIONS = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR")
SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
"""What holds declarations, and is no class."""
CLASSES = ("STRUCT_DECL", "CLASS_DECL")
TYPES = ("TYPEDEF_DECL", "STRUCT_DECL", "UNION_DECL", "ENUM_DECL")
REALS = frozenset({"FLOAT", "DOUBLE", "LONGDOUBLE"})
"""Kinds of type, where the others are kinds of cursor."""
_LEAVES = frozenset({"DECL_REF_EXPR", "INTEGER_LITERAL", "FLOATING_LITERAL", "TYPE_REF"})
_EVALUATED_INT, _EVALUATED_FLOAT = 1, 2
_TYPE_ARGUMENT, _INTEGER_ARGUMENT = 1, 4


class _Ranges(Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))


class _String(Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


_file_names: dict[int, str] = {}
"""By handle. A handle's address may be used again by a later parse."""

files_read: set[str] = set()
"""By every parse of this process."""

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "getCursorBinaryOperatorKind": (c_int, cindex.Cursor),
    "getCursorUnaryOperatorKind": (c_int, cindex.Cursor),
    "Cursor_Evaluate": (c_void_p, cindex.Cursor),
    "EvalResult_getKind": (c_int, c_void_p),
    "EvalResult_getAsLongLong": (c_longlong, c_void_p),
    "EvalResult_getAsDouble": (c_double, c_void_p),
    "EvalResult_dispose": (None, c_void_p),
    "Cursor_isFunctionInlined": (c_uint, cindex.Cursor),
    "Cursor_isInlineNamespace": (c_uint, cindex.Cursor),
    "Cursor_getTemplateArgumentKind": (c_int, cindex.Cursor, c_uint),
    "isVirtualBase": (c_uint, cindex.Cursor),
    "Cursor_isVariadic": (c_uint, cindex.Cursor),
    "Cursor_getVarDeclInitializer": (cindex.Cursor, cindex.Cursor),
    "Location_isInSystemHeader": (c_int, cindex.SourceLocation),
    "getCursorVisibility": (c_int, cindex.Cursor),
    "getCursorLocation": (cindex.SourceLocation, cindex.Cursor),
    "getLocationForOffset": (cindex.SourceLocation, cindex.TranslationUnit, c_void_p, c_uint),
    "getSkippedRanges": (POINTER(_Ranges), cindex.TranslationUnit, cindex.File),
    "disposeSourceRangeList": (None, POINTER(_Ranges)),
    "getExpansionLocation": (None, cindex.SourceLocation, c_void_p, c_void_p, c_void_p, c_void_p),
    "getFileName": (_String, c_void_p),
    "getCursorSpelling": (_String, cindex.Cursor),
    "getCString": (c_char_p, _String),
    "disposeString": (None, _String),
    "isCursorDefinition": (c_uint, cindex.Cursor),
    "getCursorExtent": (cindex.SourceRange, cindex.Cursor),
    "getRangeStart": (cindex.SourceLocation, cindex.SourceRange),
    "getRangeEnd": (cindex.SourceLocation, cindex.SourceRange),
    "getCursorType": (cindex.Type, cindex.Cursor),
    "getCanonicalType": (cindex.Type, cindex.Type),
    "getIncludedFile": (c_void_p, cindex.Cursor),
    "getCursorPrettyPrinted": (_String, cindex.Cursor, c_void_p),
}


@cache
def native(name: str) -> Any:
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, *function.argtypes = _SIGNATURES[name]
    return function


def parse(
    command: CompileCommand,
    text: bytes,
    others: Mapping[str, bytes] | None = None,
    libraries: Sequence[str] = (),
    *,
    macros: bool = True,
    tolerant: bool = False,
) -> TranslationUnit:
    """Unless `tolerant`, raises InputError at the first error: the statement that holds it is not in the tree.

    A header that is included under one of the prefixes in `libraries` counts as a system header.
    """
    name = str(command.file)
    arguments = [*clang_arguments(command), *(f"--system-header-prefix={prefix}" for prefix in libraries)]
    unit = parse_text(name, arguments, {**(others or {}), name: text}, macros=macros)
    if not tolerant and (error := first_error(unit)):
        raise error
    return unit


def parse_text(
    name: str, arguments: Sequence[str], files: Mapping[str, bytes], *, macros: bool = True
) -> TranslationUnit:
    """Without `macros`, neither they nor the skipped branches are recorded."""
    _file_names.clear()
    try:
        unit = cindex.Index.create().parse(
            os.fsencode(name),
            [os.fsencode(argument) for argument in arguments],
            [(os.fsencode(path), text) for path, text in files.items()],
            cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD if macros else 0,
        )
    except cindex.TranslationUnitLoadError:
        raise InputError(name, 0, "libclang cannot read it with these compiler flags") from None
    unit.guest, unit.files = "", _included(unit)
    files_read.update(unit.files)
    return unit


def files_of(unit: TranslationUnit) -> list[str]:
    """The main file, and all that it includes."""
    return list(unit.files)


def _included(unit: TranslationUnit) -> list[str]:
    found: list[str] = []

    def visit(file: Any, *_: object) -> None:
        found.append(file_name(cast(file, c_void_p).value or 0))

    cindex.conf.lib.clang_getInclusions(unit, cindex.callbacks["translation_unit_includes"](visit), found)
    return list(dict.fromkeys(found))


def first_error(unit: TranslationUnit) -> InputError | None:
    for diagnostic in unit.diagnostics:
        if diagnostic.severity >= cindex.Diagnostic.Error:
            location = diagnostic.location
            file = position(location)[0] or unit.spelling
            return InputError(file, location.line, diagnostic.spelling, location.column)
    return None


def position(location: Any) -> tuple[str, int, int]:
    """The file, line and offset; for text from a macro, those of the macro's use."""
    file, line, offset = c_void_p(), c_uint(), c_uint()
    native("getExpansionLocation")(location, byref(file), byref(line), None, byref(offset))
    return file_name(file.value) if file.value else "", line.value, offset.value


def file_of(cursor: Cursor) -> str:
    return position(cursor.location)[0]


def file_name(handle: int) -> str:
    if handle not in _file_names:
        _file_names[handle] = os.fsdecode(_take(native("getFileName")(handle)))
    return _file_names[handle]


def name_of(cursor: Cursor) -> str:
    """Its `spelling`, several times faster, and in any encoding."""
    return _take(native("getCursorSpelling")(cursor)).decode(errors="surrogateescape")


def printed(declaration: Cursor) -> str:
    """As the compiler has understood it: with no macro and no comment."""
    return _take(native("getCursorPrettyPrinted")(declaration, None)).decode(errors="surrogateescape")


def _take(string: _String) -> bytes:
    text: bytes = native("getCString")(string) or b""
    native("disposeString")(string)
    return text


def is_definition(cursor: Cursor) -> bool:
    return bool(native("isCursorDefinition")(cursor))


def type_of(cursor: Cursor) -> Any:
    found = native("getCursorType")(cursor)
    found._tu = cursor._tu
    return found


def canonical(type_: Any) -> Any:
    found = native("getCanonicalType")(type_)
    found._tu = type_._tu
    return found


def span_of(cursor: Cursor) -> Span:
    extent = native("getCursorExtent")(cursor)
    file, _, start = position(native("getRangeStart")(extent))
    return Span(file, start, max(start + 1, position(native("getRangeEnd")(extent))[2]), cursor._tu.guest)


def in_system_header(cursor: Cursor) -> bool:
    return bool(native("Location_isInSystemHeader")(native("getCursorLocation")(cursor)))


def is_inline_namespace(cursor: Cursor) -> bool:
    return bool(native("Cursor_isInlineNamespace")(cursor))


def qualified(declaration: Cursor) -> str:
    parts = []
    while declaration is not None and kind_of(declaration) != "TRANSLATION_UNIT":
        is_silent = kind_of(declaration) == "LINKAGE_SPEC" or is_inline_namespace(declaration)
        parts.append("" if is_silent else declaration.spelling)
        declaration = declaration.semantic_parent
    return "::".join(part for part in reversed(parts) if part)


def is_virtual_base(specifier: Cursor) -> bool:
    return bool(native("isVirtualBase")(specifier))


def kind_of(cursor: Cursor) -> str:
    return KINDS.get(cursor._kind_id, "UNKNOWN")


def identity(declaration: Cursor) -> int:
    return int(declaration.canonical.data[0])


def same(one: Cursor | None, other: Cursor | None) -> bool:
    """The bindings' `==` raises on None."""
    return one is not None and other is not None and bool(one == other)


def template_of(declaration: Cursor) -> Cursor | None:
    found = cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration)
    return None if found is None else found.get_definition() or found


def template_arguments(function: Cursor) -> list[Any]:
    """Of an instance: a type, an integer, or None for any other kind."""
    plain = cindex.Cursor.from_buffer_copy(function)
    plain._kind_id, plain._tu = cindex.CursorKind.FUNCTION_DECL.value, function._tu  # libclang turns methods away.
    getters = {_TYPE_ARGUMENT: plain.get_template_argument_type, _INTEGER_ARGUMENT: plain.get_template_argument_value}
    kinds = (native("Cursor_getTemplateArgumentKind")(plain, at) for at in range(plain.get_num_template_arguments()))
    return [getters[kind](at) if kind in getters else None for at, kind in enumerate(kinds)]


def as_variable(decomposition: Cursor) -> Cursor:
    """libclang does not expose the variable behind structured bindings, but treats it as one under that kind."""
    plain = cindex.Cursor.from_buffer_copy(decomposition)
    plain._kind_id, plain._tu = cindex.CursorKind.VAR_DECL.value, decomposition._tu
    return plain


def children(cursor: Cursor) -> list[Cursor]:
    return _visit(cursor, _collect)


def descendants(cursor: Cursor) -> list[Cursor]:
    return _visit(cursor, _collect_all)


def _visit(cursor: Cursor, visitor: Any) -> list[Cursor]:
    found: list[Cursor] = []
    cindex.conf.lib.clang_visitChildren(cursor, visitor, found)
    for child in found:
        child._tu = cursor._tu
    return found


@cindex.callbacks["cursor_visit"]  # type: ignore[untyped-decorator]
def _collect(child: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    found.append(child)
    return 1


@cindex.callbacks["cursor_visit"]  # type: ignore[untyped-decorator]
def _collect_all(child: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    found.append(child)
    return 2


def project_includes(unit: TranslationUnit) -> list[tuple[str, Span]]:
    """Each inclusion of a file that is no system header, and where it stands. `-include` stands at the very top."""
    found = []

    def visit(file: Any, stack: Any, depth: int, _: object) -> None:
        # `TranslationUnit.get_includes` keeps pointers into `stack`, which lives only during this call.
        if depth and not native("Location_isInSystemHeader")(native("getLocationForOffset")(unit, file, 0)):
            includer, _, offset = position(stack[0])
            found.append(
                (
                    file_name(cast(file, c_void_p).value or 0),
                    Span(includer, offset, offset) if includer else Span(unit.spelling, 0, 0),
                )
            )

    cindex.conf.lib.clang_getInclusions(unit, cindex.callbacks["translation_unit_includes"](visit), found)
    return found


def skipped_ranges(unit: TranslationUnit, file: str) -> list[tuple[int, int]]:
    found = native("getSkippedRanges")(unit, unit.get_file(os.fsencode(file)))
    ranges = found.contents.ranges[: found.contents.count]
    offsets = [(position(extent.start)[2], position(extent.end)[2]) for extent in ranges]
    native("disposeSourceRangeList")(found)
    return offsets


def evaluate(cursor: Cursor) -> int | float | None:
    """It ignores side effects, so it serves only for literals and their like."""
    result = native("Cursor_Evaluate")(cursor)
    if not result:
        return None
    kind = native("EvalResult_getKind")(result)
    getter = {_EVALUATED_INT: "EvalResult_getAsLongLong", _EVALUATED_FLOAT: "EvalResult_getAsDouble"}.get(kind)
    value = native(getter)(result) if getter else None
    native("EvalResult_dispose")(result)
    return value


def spelt_at(cursor: Cursor) -> tuple[str, int] | None:
    """Where a literal is written, even if that is in a macro's definition. Only the tokenizer tells."""
    extent = cindex.SourceRange.from_locations(cursor.location, cursor.location)
    for token in cursor._tu.get_tokens(extent=extent):
        file, _, offset = position(token.location)
        return file, offset
    return None


class TooDeep(Exception):
    """The tree passes `Node.MAX_DEPTH`."""


class Node:
    """A cursor with its parent and children at hand."""

    MAX_DEPTH = 400

    def __init__(self, cursor: Cursor, parent: Node | None) -> None:
        self.cursor = cursor
        self.kind = kind_of(cursor)
        self.parent = parent
        self.children: list[Node] = []
        self.operator = ""
        self.is_read = False
        """Whether it stands for a copy that does no more than read its child."""
        if self.kind == "UNARY_OPERATOR":
            self.operator = _UNARY[native("getCursorUnaryOperatorKind")(cursor)]
        elif self.kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            self.operator = _BINARY[native("getCursorBinaryOperatorKind")(cursor)]

    @staticmethod
    def tree(cursor: Cursor) -> Node:
        """Built with no recursion: ctypes would swallow a RecursionError, and nodes would go missing."""
        root = Node(cursor, None)
        stack = [(root, 0)]
        while stack:
            node, depth = stack.pop()
            if depth > Node.MAX_DEPTH:
                raise TooDeep
            if node.kind not in _LEAVES:
                node.children = [Node(child, node) for child in children(node.cursor)]
                stack += [(child, depth + 1) for child in node.children]
        return root

    def adopt(self, children: list[Node]) -> None:
        self.children = children
        for child in children:
            child.parent = self

    def walk(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    @cached_property
    def type(self) -> Any:
        return type_of(self.cursor)

    @cached_property
    def referenced(self) -> Cursor:
        return self.cursor.referenced

    @cached_property
    def _extent(self) -> Any:
        return native("getCursorExtent")(self.cursor)

    @cached_property
    def position(self) -> tuple[str, int, int]:
        """Of its start."""
        return position(native("getRangeStart")(self._extent))

    @property
    def assigns(self) -> bool:
        operator = self.operator
        return operator == "=" or operator.endswith(("++", "--")) or self.kind == "COMPOUND_ASSIGNMENT_OPERATOR"

    @property
    def is_expression(self) -> bool:
        return 100 <= int(self.cursor._kind_id) < 200

    @cached_property
    def is_implicit(self) -> bool:
        """Whether it is a conversion that the text does not show. Other unexposed nodes have text of their own."""
        if self.kind != "UNEXPOSED_EXPR" or len(self.children) != 1:
            return False
        return bytes(self._extent) == bytes(self.children[0]._extent)

    @property
    def bare(self) -> Node:
        """Without brackets and implicit conversions."""
        node = self
        while node.kind == "PAREN_EXPR" or node.is_implicit:
            node = node.children[0]
        return node

    @property
    def start(self) -> int:
        return self.position[2]

    @property
    def initializer(self) -> Node | None:
        """Of a variable's declaration."""
        if native("Cursor_getVarDeclInitializer")(self.cursor)._kind_id not in range(100, 200):
            return None
        return self.children[-1]
