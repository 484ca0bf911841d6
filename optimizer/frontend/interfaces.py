"""The parameters of C functions as memory: the layout of every type that they lead to, and their uses."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.toolchain import clang_arguments
from optimizer.frontend.uses import Analysis, Uses

Kind = Literal["signed", "unsigned", "real", "pointer", "array", "record", "void", "other"]

_SIGNED = frozenset({"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG"})
_UNSIGNED = frozenset({"BOOL", "CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG"})
_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict)\b ?")


@dataclass(frozen=True)
class Shape:
    """A type. Others are named by their keys, which are spellings with no typedef or qualifier."""

    kind: Kind
    size: int
    target: str = ""
    """Of a pointer or an array. A complex number is an array of two."""
    count: int = 0
    fields: tuple[tuple[str, int, str], ...] = ()
    """The name, offset and type of each, less bit-fields. A union has only its first."""
    values: tuple[int, ...] = ()
    """Of an enumeration or a `_Bool`."""


@dataclass(frozen=True)
class Parameter:
    name: str
    key: str
    spelling: str
    """A type through which it can be passed."""


@dataclass(frozen=True)
class Interface:
    parameters: tuple[Parameter, ...]
    result: str
    uses: Uses


@dataclass
class Interfaces:
    functions: dict[str, Interface] = field(default_factory=dict)
    shapes: dict[str, Shape] = field(default_factory=dict)
    typedefs: dict[str, str] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)
    """The names of all functions."""


def read_interfaces(
    command: CompileCommand, text: str, functions: Collection[str], typedefs: Collection[str]
) -> Interfaces:
    """Of the named functions, which `text` defines, and with the keys of the named typedefs. Call it in a child."""
    arguments = [*clang_arguments(command), "-std=gnu11", "-fno-builtin"]
    name = str(command.file)
    unit = clang.parse_text(name, arguments, {name: text.encode(errors="surrogateescape")}, macros=False)
    if error := clang.first_error(unit):
        raise error
    found = Interfaces()
    types = _Types(found.shapes)
    analysis = Analysis(types.key)
    for cursor in clang.children(unit.cursor):
        kind, spelling = clang.kind_of(cursor), clang.name_of(cursor)
        if kind == "TYPEDEF_DECL" and spelling in typedefs:
            found.typedefs[spelling] = types.key(cursor.underlying_typedef_type)
        elif kind == "FUNCTION_DECL":
            found.declared.add(spelling)
            if spelling in functions and clang.is_definition(cursor):
                parameters = tuple(types.parameter(each) for each in cursor.get_arguments())
                try:
                    uses = analysis.uses(cursor)
                except clang.TooDeep:
                    raise InputError(name, 0, "a meaning nests too deeply") from None
                found.functions[spelling] = Interface(parameters, types.key(cursor.result_type), uses)
    types.describe_all()
    return found


class _Types:
    def __init__(self, shapes: dict[str, Shape]) -> None:
        self._shapes = shapes
        self._waiting: dict[str, Any] = {}

    def key(self, type_: Any) -> str:
        type_ = clang.canonical(type_)
        key = _QUALIFIER.sub("", type_.spelling).strip()
        if key not in self._shapes:
            self._waiting[key] = type_
        return key

    def parameter(self, cursor: clang.Cursor) -> Parameter:
        name, type_ = clang.name_of(cursor), clang.canonical(cursor.type)
        if type_.kind.name.endswith("ARRAY"):
            while type_.element_type.kind.name == "VARIABLEARRAY":
                type_ = type_.element_type
            target = self.key(type_.element_type)
            self._shapes[f"{target} *"] = Shape("pointer", 8, target)
            return Parameter(name, f"{target} *", "void *")
        return Parameter(name, self.key(type_), "void *" if type_.kind.name == "POINTER" else cursor.type.spelling)

    def describe_all(self) -> None:
        while self._waiting:
            key, type_ = self._waiting.popitem()
            self._shapes[key] = Shape("other", 0)
            self._shapes[key] = self._shape(type_)

    def _shape(self, type_: Any) -> Shape:
        kind, size = type_.kind.name, type_.get_size()
        match kind:
            case "VOID":
                return Shape("void", 0)
            case "POINTER":
                target = type_.get_pointee()
                while target.kind.name == "VARIABLEARRAY":
                    target = target.element_type
                return Shape("pointer", size, self.key(target))
            case "CONSTANTARRAY" | "COMPLEX":
                count = 2 if kind == "COMPLEX" else type_.element_count
                return Shape("array", size, self.key(type_.element_type), count)
            case "ENUM" if size > 0:
                members = clang.children(type_.get_declaration())
                values = (each.enum_value for each in members if clang.kind_of(each) == "ENUM_CONSTANT_DECL")
                return Shape("signed", size, values=tuple(values))
            case "RECORD" if size > 0:
                fields = [
                    (each.spelling if each.spelling.isidentifier() else "", offset // 8, self.key(each.type))
                    for each in type_.get_fields()
                    if not each.is_bitfield() and (offset := each.get_field_offsetof()) >= 0
                ]
                is_union = clang.kind_of(type_.get_declaration()) == "UNION_DECL"
                return Shape("record", size, fields=tuple(fields[:1] if is_union else fields))
        if kind in clang.REALS:
            return Shape("real", size)
        if kind in _SIGNED or kind in _UNSIGNED:
            return Shape("signed" if kind in _SIGNED else "unsigned", size, values=(0, 1) if kind == "BOOL" else ())
        return Shape("other", max(size, 0))
