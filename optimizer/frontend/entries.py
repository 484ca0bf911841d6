"""What it takes to call a function from outside: its arguments, its result and its globals, as trees of places."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from optimizer.frontend import clang, linkage, specializations
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.originals import Original, parse_original
from optimizer.frontend.pointers import candidates
from optimizer.frontend.text import SourceText, words_of
from optimizer.frontend.typetable import is_array

MAX_PLACES = 1500
"""For one function. Pointers that lead further are null."""
_MAX_DEPTH = 5
"""Of pointers behind pointers."""

Kind = Literal[
    "unknown", "signed", "unsigned", "real", "record", "array", "pointer", "function", "stream", "container", "handle"
]

_SIGNED = frozenset({"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "WCHAR"})
_UNSIGNED = frozenset({"BOOL", "CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "CHAR16", "CHAR32"})
_REFERENCES = ("LVALUEREFERENCE", "RVALUEREFERENCE")
_REPEATED = ("CONSTANTARRAY", "COMPLEX", "VECTOR")
_FUNCTION_TYPES = ("FUNCTIONPROTO", "FUNCTIONNOPROTO")
_POINTER_SIZE = 8


@dataclass(eq=False)
class Place:
    """A piece of data. The one part of an array, a pointer or a container stands for all of its elements."""

    kind: Kind
    name: str
    """As C would reach it, with `[]` for any subscript."""
    type: str
    size: int
    offset: str = "0"
    """In its record, as a constant expression."""
    count: int = 1
    """Of an array's elements."""
    parts: list[Place] = field(default_factory=list)
    choices: tuple[int, ...] = ()
    """The values of an enumeration or a `bool`."""
    targets: tuple[str, ...] = ()
    """The functions that a pointer to one may be given."""
    is_link: bool = False
    """Whether it points to the record that it lies in."""
    is_reference: bool = False
    why: str = ""
    """What an `unknown` is."""

    def walk(self) -> Iterator[Place]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True)
class Variable:
    place: Place
    symbol: str
    is_initialized: bool


@dataclass(frozen=True)
class Entry:
    name: str
    offsets: tuple[int, ...]
    """Those that were asked about and lie in it."""
    callee: str
    """Its name at file scope, or for a constructor that of its class."""
    form: Literal["function", "method", "constructor"]
    arguments: tuple[Place, ...]
    """For a method or a constructor, `this` comes first."""
    moved: frozenset[int]
    """The arguments that are rvalue references."""
    result: Place | None
    variables: tuple[Variable, ...]
    text: str
    """Of itself and of the project's functions that it reaches, less the comments."""

    @property
    def roots(self) -> list[Place]:
        return [*self.arguments, *filter(None, [self.result]), *(variable.place for variable in self.variables)]


def find_entries(
    command: CompileCommand,
    texts: Mapping[str, bytes],
    original: Original,
    file: Path,
    asked: Mapping[int, Collection[str]],
    handles: Collection[str],
    libraries: Sequence[str],
) -> list[Entry]:
    """The functions of `file` at the offsets of `asked`; each offset comes with further names that matter there.

    `texts` stand in for files, by their real paths. `handles` are the types that only a library can make.
    """

    def read(text: bytes, path: Path) -> bytes:
        return texts.get(os.path.realpath(path)) or original(text, path)

    parsed, used = parse_original(command, read(command.file.read_bytes(), command.file), read, libraries, macros=False)
    top, real = clang.children(parsed.cursor), os.path.realpath(file)
    plain = [each for each in linkage.definitions(parsed.cursor) if not _is_generic(each)]
    unit = _Unit(top, plain, used, handles, is_cxx=command.language == "c++")
    entries = []
    for function in [*plain, *(specializations.instances(top) if unit.is_cxx else ())]:
        span = clang.span_of(function)
        offsets = tuple(offset for offset in asked if span.start <= offset < span.end)
        if offsets and os.path.realpath(span.file) == real and clang.kind_of(function) != "DESTRUCTOR":
            entries.append(unit.entry(function, offsets, {word for offset in offsets for word in asked[offset]}))
    return entries


class _Unit:
    def __init__(
        self,
        top: Sequence[clang.Cursor],
        functions: Sequence[clang.Cursor],
        texts: Mapping[str, bytes],
        handles: Collection[str],
        *,
        is_cxx: bool,
    ) -> None:
        self.is_cxx = is_cxx
        self._variables = [each for each in _variables(top) if not clang.in_system_header(each)]
        self._functions = [each for each in functions if clang.kind_of(each) == "FUNCTION_DECL"]
        self._texts = dict(texts)
        self._handles = {_bare(name): name for name in handles}
        self._places = 0
        self._casts: dict[str, Any] = {}
        self._is_input = True
        self._named: list[clang.Cursor] = []

    def entry(self, function: clang.Cursor, offsets: tuple[int, ...], words: Collection[str]) -> Entry:
        reached = _reached([function, *(each for each in self._variables if each.spelling in words)])
        self._places, self._is_input = 0, True
        self._casts = dict(_casts(each for each in reached if clang.kind_of(each) != "VAR_DECL"))
        self._named = [each for each in reached if clang.kind_of(each) == "FUNCTION_DECL"]
        kind, arguments = clang.kind_of(function), []
        has_this = kind == "CONSTRUCTOR" or (kind == "CXX_METHOD" and not function.is_static_method())
        if has_this:
            arguments.append(self._place(function.semantic_parent.type, "(*this)", ()))
        parameters = list(function.get_arguments())
        moved = {at for at, each in enumerate(parameters, has_this) if _kind(each.type) == "RVALUEREFERENCE"}
        for at, parameter in enumerate(parameters, 1):
            arguments.append(self._place(parameter.type, parameter.spelling or f"argument{at}", (), decays=True))
        variables = tuple(
            Variable(self._place(each.type, clang.qualified(each), ()), each.mangled_name, _is_initialized(each))
            for each in reached
            if clang.kind_of(each) == "VAR_DECL" and _is_changeable(each)
        )
        self._is_input = False
        result = None if _kind(function.result_type) == "VOID" else self._place(function.result_type, "result", ())
        text = "\n".join(self._text(each) for each in reached)
        form: Any = "constructor" if kind == "CONSTRUCTOR" else "method" if has_this else "function"
        name = clang.qualified(function)
        return Entry(
            name, offsets, _callee(function), form, tuple(arguments), frozenset(moved), result, variables, text
        )

    def _text(self, cursor: clang.Cursor) -> str:
        span = clang.span_of(cursor)
        if span.file not in self._texts:
            self._texts[span.file] = Path(span.file).read_bytes() if span.file else b""
        return SourceText(self._texts[span.file][span.start : span.end]).plain.decode(errors="replace")

    def _place(self, declared: Any, name: str, above: tuple[str, ...], *, decays: bool = False) -> Place:
        """`above` has the types to which the pointers on the way here point."""
        self._places += 1
        type_, kind = clang.canonical(declared), _kind(declared)
        place = Place("unknown", name, _spelling(type_), max(type_.get_size(), 0))
        place.why = f"of type `{declared.spelling}`"
        if handle := self._is_input and next(filter(None, map(self._handles.get, _names(declared))), None):
            place.kind, place.why = "handle", handle
        elif kind in ("POINTER", *_REFERENCES) or (decays and (is_array(type_) or kind in _FUNCTION_TYPES)):
            self._point(place, declared, above)
        elif kind == "ENUM":
            declaration = type_.get_declaration()
            place.kind = "signed" if _kind(declaration.enum_type) in _SIGNED else "unsigned"
            named = (each for each in clang.children(declaration) if clang.kind_of(each) == "ENUM_CONSTANT_DECL")
            place.choices = tuple(each.enum_value for each in named) or (0,)
        elif kind in _SIGNED | _UNSIGNED | clang.REALS:
            place.kind = "real" if kind in clang.REALS else "signed" if kind in _SIGNED else "unsigned"
            place.choices = (1, 0) if kind == "BOOL" else ()
        elif kind in _REPEATED and place.size:
            element = self._place(type_.element_type, f"{name}[]", above)
            place.kind, place.parts, place.count = "array", [element], place.size // max(element.size, 1)
        elif kind == "RECORD" and place.size:
            self._open(place, type_, above)
        return place

    def _point(self, place: Place, declared: Any, above: tuple[str, ...]) -> None:
        type_, kind = clang.canonical(declared), _kind(declared)
        place.size, place.is_reference = _POINTER_SIZE, kind in _REFERENCES
        target = _desugared(declared)
        target = target if kind in _FUNCTION_TYPES else _element(target) if is_array(type_) else target.get_pointee()
        if _kind(target) == "VOID":
            target = self._casts.get(words_of(place.name)[-1], target)
        if kind != "POINTER":
            place.type = _spelling(target) if place.is_reference else f"__typeof__({_spelling(target)}) *"
        while is_array(target):
            target = _element(clang.canonical(target))
        spelt = _bare(_spelling(target))
        if _kind(target) in _FUNCTION_TYPES:
            alike = (f for f in (*self._named, *self._functions) if _spelling(f.type) == _spelling(target))
            place.targets = tuple(dict.fromkeys(map(clang.qualified, alike)))
            place.kind = "function" if place.targets and not place.is_reference else "unknown"
            place.why = "a pointer to a function, and the file has none of that type"
        elif "FILE" in _names(target):
            place.kind = "stream"
        elif above and spelt == above[-1] and _kind(target) == "RECORD":
            place.kind, place.is_link = "pointer", True
        elif len(above) >= _MAX_DEPTH or self._places > MAX_PLACES or (spelt in above and _kind(target) == "RECORD"):
            place.why = "too deep behind other pointers"
        elif (element := self._place(target, f"{place.name}[]", (*above, spelt))).kind != "unknown":
            place.kind, place.parts = "pointer", [element]

    def _open(self, place: Place, type_: Any, above: tuple[str, ...]) -> None:
        declaration = type_.get_declaration()
        pattern = clang.template_of(declaration)
        members = clang.children(declaration) or (clang.children(pattern) if pattern is not None else [])
        bases = [each for each in members if clang.kind_of(each) == "CXX_BASE_SPECIFIER"]
        if clang.in_system_header(declaration) and (bases or "DESTRUCTOR" in map(clang.kind_of, members)):
            element = _first_argument(type_)
            # The standard containers hold their first argument. Other classes are views or holders of numbers.
            while element and not clang.qualified(declaration).startswith("std::") and _first_argument(element):
                element = _first_argument(element)
            if element is not None:
                element = _element(element) if _kind(element) == "INCOMPLETEARRAY" else element
                place.kind, place.parts = "container", [self._place(element, f"{place.name}[]", above)]
            return
        place.kind = "record"
        for base in (each for each in bases if _kind(each.type) == "RECORD" and not clang.is_virtual_base(each)):
            place.parts.append(part := self._place(base.type, place.name, above))
            part.offset = f"(char *)({part.type} *)({place.type} *)4096 - (char *)4096"
        for member in list(type_.get_fields())[: 1 if clang.kind_of(declaration) == "UNION_DECL" else None]:
            if not member.is_bitfield():
                name = f"{place.name}.{member.spelling}" if member.spelling.isidentifier() else place.name
                place.parts.append(part := self._place(member.type, name, above))
                part.offset = str(member.get_field_offsetof() // 8)


def _kind(type_: Any) -> str:
    try:
        return str(clang.canonical(type_).kind.name)
    except ValueError:  # The bindings do not know every kind.
        return "UNKNOWN"


def _element(array: Any) -> Any:
    return array.get_array_element_type()


def _first_argument(type_: Any) -> Any:
    type_ = clang.canonical(type_)
    first = type_.get_template_argument_type(0) if type_.get_num_template_arguments() > 0 else None
    return first if first is not None and first._kind_id else None


def _spelling(type_: Any) -> str:
    return str(clang.canonical(type_).spelling.replace("(anonymous namespace)::", ""))


def _bare(spelling: str) -> str:
    return " ".join(re.findall(r"\w+|\S", re.sub(r"\b(const|volatile|_*restrict_*)\b", "", spelling)))


def _sugar(type_: Any) -> Iterator[Any]:
    """The type, and what each of its typedefs stands for."""
    yield type_
    while clang.kind_of(declaration := type_.get_declaration()) in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL"):
        yield (type_ := declaration.underlying_typedef_type)


def _desugared(type_: Any) -> Any:
    """At its top alone, if that is all it takes, so that what it points to keeps its names."""
    last = list(_sugar(type_))[-1]
    return last if last._kind_id == clang.canonical(type_)._kind_id else clang.canonical(type_)


def _names(type_: Any) -> list[str]:
    names = [_bare(each.spelling) for each in _sugar(type_)]
    if _kind(type_) == "POINTER":
        names += [f"{_bare(each.spelling)} *" for each in _sugar(_desugared(type_).get_pointee())]
    return names


def _is_generic(function: clang.Cursor) -> bool:
    return clang.kind_of(function) == "FUNCTION_TEMPLATE" or linkage.is_in_template(function)


def _callee(function: clang.Cursor) -> str:
    kind, scope = clang.kind_of(function), function.semantic_parent
    if kind == "CONSTRUCTOR":
        return _spelling(scope.type)
    name = f"{_spelling(scope.type)}::{function.spelling}" if kind == "CXX_METHOD" else clang.qualified(function)
    pattern = clang.template_of(function)
    if pattern is None or clang.kind_of(pattern) != "FUNCTION_TEMPLATE":
        return name
    arguments = clang.template_arguments(function)
    return f"{name}<{', '.join(str(a) if a is None or isinstance(a, int) else _spelling(a) for a in arguments)} >"


def _variables(scope: Sequence[clang.Cursor]) -> Iterator[clang.Cursor]:
    return (each for each in candidates(scope) if clang.kind_of(each) == "VAR_DECL")


def _reached(pending: list[clang.Cursor]) -> list[clang.Cursor]:
    """The project's functions and variables at file scope that these name, at any depth."""
    found: dict[int, clang.Cursor] = {}
    while pending:
        declaration = pending.pop(0)
        declaration = declaration.get_definition() or declaration
        if clang.identity(declaration) in found:
            continue
        found[clang.identity(declaration)] = declaration
        for node in clang.descendants(declaration):
            is_use = clang.kind_of(node) in ("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR")
            if is_use and (used := node.referenced) is not None and not clang.in_system_header(used):
                is_global = clang.kind_of(used) == "VAR_DECL" and used.linkage.name != "NO_LINKAGE"
                pending += [used] if is_global or clang.kind_of(used) in clang.FUNCTIONS else []
    return list(found.values())


def _casts(functions: Iterator[clang.Cursor]) -> Iterator[tuple[str, Any]]:
    """The names of pointers to `void`, each with a type that the code takes it to point to."""
    for node in (node for function in functions for node in clang.descendants(function)):
        is_cast = "CAST" in clang.kind_of(node) or clang.kind_of(node) == "UNEXPOSED_EXPR"
        if is_cast and _kind(node.type) == "POINTER" and _kind(target := _desugared(node.type).get_pointee()) != "VOID":
            for operand in clang.children(node)[-1:]:
                is_void = _kind(operand.type) == "POINTER" and _kind(_desugared(operand.type).get_pointee()) == "VOID"
                if is_void and operand.spelling:
                    yield operand.spelling, target


def _is_initialized(variable: clang.Cursor) -> bool:
    return bool(clang.native("Cursor_getVarDeclInitializer")(variable)._kind_id in range(100, 200))


def _is_changeable(variable: clang.Cursor) -> bool:
    type_ = clang.canonical(variable.type)
    if (
        type_.get_size() <= 0
        or _kind(type_) in _REFERENCES
        or clang.kind_of(variable.lexical_parent) in clang.FUNCTIONS
    ):
        return False
    while is_array(type_) and not type_.is_const_qualified():
        type_ = _element(type_)
    return not type_.is_const_qualified()
