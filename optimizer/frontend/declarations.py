"""What a text declares, and all that the compiler finds wrong with it, as plain data."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from clang import cindex

from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.unit import Routines, Unit
from optimizer.ir.function import Function

_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict)\b")
_UNSIGNED = frozenset({"BOOL", "CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "UINT128"})
_SIGNED = frozenset({"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128"})
_VARIABLES = ("PARM_DECL", "VAR_DECL")
_RECORDS = ("STRUCT_DECL", "UNION_DECL")
_SCOPES = frozenset({"NAMESPACE", "STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE"})
_SCOPES |= {"CLASS_TEMPLATE_PARTIAL_SPECIALIZATION"}


@dataclass(frozen=True)
class CType:
    spelling: str
    plain: str
    """Without typedefs and qualifiers."""
    bits: int
    """Of an integer or an enumeration, else 0."""
    signed: bool | None
    """None unless it is an integer."""
    is_pointer: bool
    to_const: bool

    @staticmethod
    def of(written: clang.Cursor, passed: clang.Cursor) -> CType:
        """`passed` is the type once an array has decayed."""
        type_ = clang.canonical(passed)
        kind = type_.kind.name
        signed = kind in _SIGNED if kind in _SIGNED | _UNSIGNED else None
        bits = 8 * type_.get_size() if signed is not None or kind == "ENUM" else 0
        plain = re.sub(r"(?<=\*) ", "", " ".join(_QUALIFIER.sub("", type_.spelling).split()))
        is_pointer = kind == "POINTER"
        to_const = is_pointer and type_.get_pointee().is_const_qualified()
        return CType(written.spelling, plain, bits, signed, is_pointer, to_const)

    def declaring(self, name: str) -> str:
        """The declaration of a name with this type."""
        inner = re.search(r"\(\*[\w\s*]*(?=[)\[])|(?=\[)|(?=\()|$", self.spelling)
        assert inner
        before, after = self.spelling[: inner.end()].rstrip(), self.spelling[inner.end() :]
        return f"{before}{' ' * (not before.endswith('*'))}{name}{after}"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: CType
    offset: int


@dataclass(frozen=True)
class Prototype:
    name: str
    result: CType
    parameters: tuple[Parameter, ...]
    is_variadic: bool
    is_known: bool
    """False for `f()`, which leaves its parameters open."""
    file: str
    line: int
    start: int
    offset: int
    """Of its name."""

    @staticmethod
    def of(function: clang.Cursor) -> Prototype:
        type_ = clang.canonical(function.type)
        is_known = type_.kind.name == "FUNCTIONPROTO"
        pairs = zip(function.get_arguments(), type_.argument_types() if is_known else (), strict=False)
        parameters = (Parameter(p.spelling, CType.of(p.type, passed), clang.span_of(p).start) for p, passed in pairs)
        file, line, offset = clang.position(function.location)
        result, start = CType.of(function.result_type, function.result_type), clang.span_of(function).start
        is_variadic = is_known and type_.is_function_variadic()
        return Prototype(function.spelling, result, tuple(parameters), is_variadic, is_known, file, line, start, offset)

    def head(self) -> str:
        """Every parameter has a name."""
        listed = [each.type.declaring(each.name or f"arg{at}") for at, each in enumerate(self.parameters, 1)]
        return self.result.declaring(f"{self.name}({', '.join(listed + ['...'] * self.is_variadic) or 'void'})")


@dataclass(frozen=True)
class Complaint:
    """One of the compiler's messages."""

    offset: int
    """In the parsed text. For a fault in a header, that of the `#include` that leads there."""
    cause: str
    is_error: bool
    within: str
    """The header and its line, if the fault is in one."""


class Declarations:
    """Offsets count bytes."""

    def __init__(
        self, command: CompileCommand, arguments: Sequence[str], text: bytes, others: Mapping[str, bytes] | None = None
    ) -> None:
        self._command, self._name = command, str(command.file)
        self._texts = {**(others or {}), self._name: text}
        self.parsed = clang.parse_text(self._name, [*arguments, "-ferror-limit=0"], self._texts)
        self.top_level = clang.children(self.parsed.cursor)

    def complaints(self) -> Iterator[Complaint]:
        for each in self.parsed.diagnostics:
            file, line, offset = clang.position(each.location)
            is_error = each.severity >= cindex.Diagnostic.Error
            if file == self._name:
                yield Complaint(offset, each.spelling, is_error, "")
            elif is_error:
                leading = (clang.span_of(own).start for own in self.inclusions(self._name) if file in self.reach(own))
                yield Complaint(next(leading, 0), each.spelling, True, f"{file}:{line}" if file else "the flags")

    def inclusions(self, file: str) -> list[clang.Cursor]:
        """The `#include` directives of a file that found their headers."""
        return self._inclusions.get(file, [])

    def reach(self, inclusion: clang.Cursor) -> set[str]:
        """The header, and all that it includes."""
        found, pending = set[str](), [inclusion]
        while pending:
            if (file := included(pending.pop())) not in found:
                found.add(file)
                pending += self.inclusions(file)
        return found

    @cached_property
    def _inclusions(self) -> dict[str, list[clang.Cursor]]:
        found: dict[str, list[clang.Cursor]] = {}
        for cursor in self.top_level:
            if clang.kind_of(cursor) == "INCLUSION_DIRECTIVE" and included(cursor):
                found.setdefault(clang.file_of(cursor), []).append(cursor)
        return found

    @cached_property
    def functions(self) -> dict[str, clang.Cursor]:
        """The last declaration of each, in the order of the first."""
        return {clang.name_of(each): each for each in self.top_level if clang.kind_of(each) == "FUNCTION_DECL"}

    def prototype(self, name: str) -> Prototype | None:
        return Prototype.of(self.functions[name]) if name in self.functions else None

    @cached_property
    def macros(self) -> set[str]:
        return {clang.name_of(each) for each in self.top_level if clang.kind_of(each) == "MACRO_DEFINITION"}

    @cached_property
    def names(self) -> set[str]:
        """All that is declared or defined at file scope."""
        enumerations = (each for each in self.top_level if clang.kind_of(each) == "ENUM_DECL")
        every = (*self.top_level, *(constant for each in enumerations for constant in clang.children(each)))
        return self.macros | {clang.name_of(each) for each in every if clang.kind_of(each).endswith("_DECL")}

    def locals_at(self, offset: int) -> set[str]:
        """The parameters and variables of the function around that offset."""
        own = (each for each in self.functions.values() if clang.file_of(each) == self._name)
        found: set[str] = set()
        for function in own:
            if (span := clang.span_of(function)).start <= offset < span.end:
                variables = (each for each in clang.descendants(function) if clang.kind_of(each) in _VARIABLES)
                # A statement with a fault is missing from the tree, and so is what it declares.
                before = self._texts[self._name][span.start : offset].decode(errors="replace")
                found |= {*map(clang.name_of, variables), *re.findall(r"\w[ *]+([A-Za-z_]\w*) *=(?!=)", before)}
        return found

    def fields(self, record: str) -> list[str]:
        """`record` is a typedef or a tag, as a message spells it."""
        name = _QUALIFIER.sub("", record).split()[-1]
        named = (each for each in self.top_level if clang.kind_of(each) in (*_RECORDS, "TYPEDEF_DECL"))
        types = (clang.canonical(each.type) for each in named if clang.name_of(each) == name)
        return list({f.spelling: None for each in types if each.kind.name == "RECORD" for f in each.get_fields()})

    def members(self, scopes: Collection[str]) -> set[str]:
        """For C++: the qualified names of all that is declared in these namespaces and classes, or in none."""
        found: set[str] = set()
        pending = [("", each) for each in self.top_level]
        while pending:
            scope, cursor = pending.pop()
            kind, name = clang.kind_of(cursor), clang.name_of(cursor)
            if kind == "LINKAGE_SPEC" or (kind == "NAMESPACE" and clang.is_inline_namespace(cursor)):
                pending += [(scope, each) for each in clang.children(cursor)]
                continue
            name = "operator cast" if kind == "CONVERSION_FUNCTION" else re.sub(r"(?<!operator)(?<!<)<.*>$", "", name)
            found.add(scope + name)
            if kind in _SCOPES and scope + name in scopes:
                pending += [(f"{scope}{name}::", each) for each in clang.children(cursor)]
        return found

    def lower(self, name: str, routines: Routines) -> Function:
        return Unit(self._command, self.parsed, self._texts, routines, symbolic=False).lower(self.functions[name])


def included(inclusion: clang.Cursor) -> str:
    """The file that an `#include` has found, or nothing."""
    handle = clang.native("getIncludedFile")(inclusion)
    return clang.file_name(handle) if handle else ""
