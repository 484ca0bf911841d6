"""A function's declaration, and what a meaning beside it needs of its file, as text that parses by itself."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optimizer.errors import InputError
from optimizer.frontend import clang
from optimizer.frontend.names import Names, annotated_name, identity
from optimizer.frontend.text import COMMENT
from optimizer.frontend.typetable import ClangType, Unsupported, is_array, is_record, is_reference, pointee
from optimizer.ir.types import Span

_FREE_WORD = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")
_TYPE_WORD = r"\b(?:int|long|short|unsigned|float|double|size_t)\s+"
_CXX_WORDS = {"bool": "_Bool", "true": "1", "false": "0", "nullptr": "0", "NULL": "0"}


class Declarations:
    """Of one file, as some translation unit reads it."""

    def __init__(self, names: Names, file: str) -> None:
        self._names = names
        self._file = file
        self._text = names.unit.text_of(file)
        self._places = [(clang.position(each.location)[2], each) for each in self._within(names.unit.top_level)]

    def after(self, offset: int, line: int) -> Declared:
        """The function whose declaration comes next. `line` is to blame if there is none."""
        start, cursor = min((each for each in self._places if each[0] >= offset), key=_first, default=(0, None))
        kind = "" if cursor is None else clang.kind_of(cursor)
        if kind != "FUNCTION_DECL" or re.search(rb"[;{}]", self._text.code[offset:start]):
            cause = "this annotation must stand just before a function, which is neither a method nor a template"
            raise InputError(self._file, line, cause)
        if any(each.name.startswith(("if", "el", "endif")) for each in self._text.directives_in(offset, start)):
            raise InputError(self._file, line, "a conditional directive stands between this and its function")
        end = self._text.find(b";{", start) or start
        if sum(start <= at <= end and clang.kind_of(each) == kind for at, each in self._places) > 1:
            raise InputError(self._file, line, "several functions are declared at once after this annotation")
        return Declared(self._names, cursor)

    def _within(self, cursors: Sequence[clang.Cursor]) -> Iterator[clang.Cursor]:
        for cursor in cursors:
            kind = clang.kind_of(cursor)
            if kind in clang.SCOPES and (clang.file_of(cursor) == self._file or not clang.in_system_header(cursor)):
                yield from self._within(clang.children(cursor))
            elif (kind in clang.FUNCTIONS or kind == "FUNCTION_TEMPLATE") and clang.file_of(cursor) == self._file:
                yield cursor


def _first(place: tuple[int, object]) -> int:
    return place[0]


@dataclass(frozen=True)
class Needs:
    """What the text of a meaning takes from the file."""

    lines: tuple[str, ...]
    spans: frozenset[Span]
    macros: frozenset[str]


class Declared:
    """One function. Its meaning is C, or a C++ template if it takes a container."""

    def __init__(self, names: Names, cursor: clang.Cursor) -> None:
        self.name = annotated_name(cursor)
        self.identity = identity(cursor)
        self._names = names
        self._cursor = cursor
        arguments = enumerate(cursor.get_arguments())
        self._parameters = {each.spelling or f"annopt_unnamed{at}": each.type for at, each in arguments}
        references = {name: pointee(type_) for name, type_ in self._parameters.items() if is_reference(type_)}
        self._containers = {n: model for n, type_ in references.items() if (model := names.unit.types.model(type_))}
        self._references = [] if self._containers else list(references)
        self._records: list[clang.Cursor] = []

    @property
    def is_template(self) -> bool:
        return bool(self._containers)

    @property
    def shape(self) -> tuple[str, ...]:
        """Two overloads of the same shape cannot be told apart at a call."""
        spelt = (clang.canonical(each).spelling.replace("&", "*") for each in self._parameters.values())
        plain = (re.sub(r"\b(const|unsigned|signed|int)\b|\blong(?= long)|\[\d*]", "", each) for each in spelt)
        return tuple("".join(each.split()) for each in plain)

    def head(self) -> str:
        """Raises `Unsupported` for a type that a meaning cannot take."""
        if self._cursor.type.kind.name == "FUNCTIONPROTO" and self._cursor.type.is_function_variadic():
            raise Unsupported("it takes a variable number of arguments")
        parameters = [
            f"annopt_{name}_ &{name}" if name in self._containers else self._declare(type_, name)
            for name, type_ in self._parameters.items()
        ]
        if is_reference(self._cursor.result_type):
            raise Unsupported("it returns a reference")
        name = "annopt_meaning" if self.is_template else self.name
        head = self._declare(self._cursor.result_type, f"{name}({', '.join(parameters) or 'void'})")
        classes = ", ".join(f"class annopt_{name}_" for name in self._containers)
        return f"template <{classes}> {head}" if classes else head

    def adapted(self, text: str, *, is_overlap: bool = False) -> str:
        """With references and containers spelt as `head` has them."""
        for name in self._references:
            text = re.sub(rf"(?<![\w.])(?<!->){name}\b", f"(*{name})", text)
        for name, model in self._containers.items():
            start = rf"(?<![\w.])(?<!->){name}"
            for member, getter in model.members.items():
                text = re.sub(rf"{start}\s*\.\s*{re.escape(getter)}", f"{name}.{member}", text)
            if array := next((member for member in model.members if member != model.count), None):
                text = re.sub(rf"{start}(?=\s*{'[,)]' if is_overlap else re.escape('[')})", f"{name}.{array}", text)
        return re.sub(r"\bstd::(?=size_t|ptrdiff_t|u?int\d+_t)", "", text)

    def needs(self, text: str) -> Needs:
        """Macros, typedefs, constants and prototypes for the words of `text`, and the structs of it and of `head`."""
        names, text = self._names, COMMENT.sub(" ", text)
        own = (word for word in _FREE_WORD.findall(text) if word not in self._parameters)
        words = names.reach(word for word in own if not re.search(rf"{_TYPE_WORD}{word}\b", text))
        lines: list[str] = []
        spans, macros = {clang.span_of(self._cursor)}, set()
        for word in words:
            if word in _CXX_WORDS and names.unit.is_cxx:
                lines += [] if self.is_template else [f"#undef {word}", f"#define {word} {_CXX_WORDS[word]}"]
            elif word in names.macros:
                is_own = bool(names.unit.preprocessor.active(word))
                macros |= {word} if is_own else set()
                if definition := names.definition(word):
                    lines += [f"#undef {word}"] * is_own + [f"#ifndef {word}", f"#define {definition}", "#endif"]
            elif word != self._cursor.spelling and (cursor := self._find(word)) is not None:
                lines += self._repeated(word, cursor, spans)
        return Needs((*self._includes(), *lines), frozenset(spans), frozenset(macros))

    def _find(self, word: str) -> clang.Cursor | None:
        scope = clang.qualified(self._cursor)
        while scope:
            scope = scope.rpartition("::")[0]
            if found := self._names.declarations(f"{scope}::{word}".removeprefix("::")):
                return found[-1] if clang.kind_of(found[0]).startswith("STRUCT") else found[0]
        return next(iter(self._names.declarations(f"std::{word}")), None) if word.endswith("_t") else None

    def _repeated(self, word: str, cursor: clang.Cursor, spans: set[Span]) -> list[str]:
        """Nothing for what a meaning cannot use: if it does, the compiler says so at that line."""
        kind, types = clang.kind_of(cursor), self._names.unit.types
        try:
            if kind in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL", "STRUCT_DECL"):
                types.convert(cursor.type, spans)
                text = f"typedef {self._declare(cursor.type, word)};"
                return [text] if kind != "STRUCT_DECL" or self._names.unit.is_cxx else []
            if kind == "FUNCTION_DECL" and cursor.type.kind.name == "FUNCTIONPROTO" and cursor.mangled_name == word:
                parameters = [self._declare(each, "") for each in cursor.type.argument_types()]
                parameters += ["..."] * cursor.type.is_function_variadic()
                text = self._declare(cursor.result_type, f"({word})({', '.join(parameters) or 'void'})")
                return [f"""{'extern "C" ' * self.is_template}{text};"""]
            is_constant = kind == "VAR_DECL" and cursor.type.is_const_qualified()
            value = cursor.enum_value if kind == "ENUM_CONSTANT_DECL" else is_constant and clang.evaluate(cursor)
            if value is not None and value is not False:
                spans |= types.constants(cursor if is_constant else cursor.semantic_parent)
                return [f"#undef {word}", f"#define {word} (({self._declare(cursor.type, '')}){value!r})"]
        except Unsupported:
            pass
        return []

    def _declare(self, type_: ClangType, inner: str) -> str:
        """An array is a pointer, as in a parameter."""
        type_ = clang.canonical(type_)
        const = "const " if type_.is_const_qualified() else ""
        if type_.kind.name in ("POINTER", "LVALUEREFERENCE") or is_array(type_):
            sign = "&" if is_reference(type_) and self.is_template else "*"
            return self._target(pointee(type_), sign + inner, const * is_array(type_))
        if type_.kind.name == "ENUM":
            return const + self._declare(type_.get_declaration().enum_type, inner)
        if is_record(type_):
            return f"{const}{self._record(type_)} {inner}".rstrip()
        if not re.fullmatch(r"[A-Za-z_\d ]+", type_.spelling):
            raise Unsupported(f"it takes a `{type_.spelling}`")
        spelt = type_.spelling if self.is_template else re.sub(r"\bbool\b", "_Bool", type_.spelling)
        return f"{spelt} {inner}".rstrip()

    def _target(self, type_: ClangType, inner: str, const: str) -> str:
        if type_.kind.name == "CONSTANTARRAY":
            const = const or "const " * type_.is_const_qualified()
            return self._target(type_.element_type, f"({inner})[{type_.element_count}]", const)
        if is_array(type_):
            raise Unsupported("it takes an array of variable length")
        return const + self._declare(type_, inner)

    def _record(self, type_: ClangType) -> str:
        declaration = type_.get_declaration()
        name = re.sub(r"\b(const|volatile|struct|union) ", "", type_.spelling)
        is_in_source = clang.file_of(declaration) == str(self._names.unit.command.file)
        if not name.isidentifier() or self.is_template or (self._names.unit.is_cxx and is_in_source):
            raise Unsupported(f"it takes a `{name}`, which is no struct of a header that C can read")
        self._records.append(declaration.get_definition() or declaration)
        keyword = "union" if clang.kind_of(declaration) == "UNION_DECL" else "struct"
        return name if re.search(r"@[SU]A@", declaration.get_usr()) else f"{keyword} {name}"

    def _includes(self) -> Iterator[str]:
        """A fast path may name only the members of the program's own structs, so their files are read again."""
        unit = self._names.unit
        source, missing = str(unit.command.file), dict.fromkeys(map(clang.file_of, self._records))
        if source in missing:
            yield from _include(source)
            return
        for cursor in self._names.directives if missing else ():
            is_own = clang.file_of(cursor) == source
            if clang.kind_of(cursor) == "MACRO_DEFINITION":
                if is_own and (name := clang.name_of(cursor)):
                    yield from (f"#undef {name}", f"#define {self._names.definition(name)}")
                continue
            included = os.fsdecode(cursor.get_included_file().name)
            # In C, a header may count on those before it. In C++, those may be beyond C.
            if included in missing if unit.is_cxx else is_own or not clang.file_of(cursor):
                yield from _include(included)
            missing.pop(included, None)
            if not missing:
                return


def _include(file: str) -> tuple[str, ...]:
    guard = f"ANNOPT_HAS_{hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()[:16]}"
    return f"#ifndef {guard}", f"#define {guard}", f"#include <{os.path.realpath(file)}>", "#endif"
