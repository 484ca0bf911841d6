"""One parsed file: its functions, the helpers that they can call, and the names that are taken."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Protocol

from optimizer.frontend import clang, linkage, specializations
from optimizer.frontend.agreement import carry_over
from optimizer.frontend.attributes import Attributes
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import Closure
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.guests import Guests, Locate
from optimizer.frontend.literals import Literals
from optimizer.frontend.models import CALLBACK, Model, Request, Role, Templates, record_alias
from optimizer.frontend.originals import Original, parse_original
from optimizer.frontend.placement import start_of
from optimizer.frontend.pointers import Stores, candidates, exported
from optimizer.frontend.preprocessor import Premises, Preprocessor
from optimizer.frontend.promises import promises_in, type_names
from optimizer.frontend.statements import lower_function, opaque_function
from optimizer.frontend.targets import Targets
from optimizer.frontend.text import SourceText, words_of
from optimizer.frontend.typetable import TypeTable, Unsupported, has_rows, is_array
from optimizer.frontend.variables import Variables
from optimizer.ir.expr import Pure, Symbol
from optimizer.ir.function import Callee, Function, TypeTest
from optimizer.ir.promises import Promise
from optimizer.ir.stmt import Block, Origin
from optimizer.ir.types import Span

_HOLDERS = frozenset({*clang.SCOPES, *clang.CLASSES})
_PREPROCESSING = range(500, 600)


class Routines(Protocol):
    """What lowering needs to know of the annotations."""

    @property
    def templates(self) -> Templates: ...

    def body(self, callee: Callee) -> Function | None:
        """If that is what the call means, and it is not being lowered."""

    def effects(self, callee: Callee) -> str: ...

    def role(self, name: str, *, is_system: bool) -> Role:
        """Among the `lists` of the annotations."""

    def is_meaning(self, function: Function) -> bool: ...

    def pure(self, callee: Callee, declared: Span) -> Pure | None: ...

    def borrows(self, callee: Callee, position: int) -> str | None:
        """`read` or `write`, if the routine cannot keep the pointer that it gets at this position."""

    def why_opaque(self, callee: Callee) -> Unsupported | None: ...

    def has_work(self, block: Block) -> bool: ...

    def may_loop(self, name: str) -> bool:
        """A guess from the text of the routine's meanings."""

    def is_standard(self, callee: Callee) -> bool:
        """Whether the language or the platform reserves its name."""


class Unit:
    def __init__(
        self,
        command: CompileCommand,
        parsed: clang.TranslationUnit,
        texts: Mapping[str, bytes],
        routines: Routines,
        *,
        symbolic: bool = True,
    ) -> None:
        """`texts` has what was parsed in place of the files on disk, the main file among them."""
        self.command = command
        self.main = str(command.file)
        """The file whose functions are rewritten. After `turn_to`, it is a header."""
        self.files = clang.files_of(parsed)
        self.is_guest = bool(parsed.guest)
        self.guests: Guests | None = None
        self.also_taken: frozenset[str] = frozenset()
        """Names that generated code must avoid because of other files that include this one."""
        self.is_rewritten = True
        """If not, no call site has to provide the local arrays of its functions, and they may be of any kind."""
        self.is_cxx = command.language == "c++"
        self.routines = routines
        self.globals: dict[int, Symbol] = {}
        self.is_instance = self.is_cxx and not symbolic
        """Whether it holds the meanings of a C++ library."""
        self.closures: dict[int, Closure] = {}
        """The lambdas of the functions that have been lowered, by their types."""
        may_alias = self._may_alias if symbolic and not self.is_guest else lambda _: False
        self.types = TypeTable(is_cxx=self.is_cxx, may_alias=may_alias, model=self._model, role=self.role)
        self.listed: dict[Origin, set[str]] = {}
        """The names that each statement uses, of those that a library's `lists` may have."""
        self.targets = Targets(self, is_meaning=not symbolic)
        self.literals = Literals(self)
        self.attributes = Attributes(self, parsed)
        self.text_of: Callable[[str], SourceText] = cache(self._read)
        self._parsed = parsed
        self._texts = texts
        self.has_macros = symbolic
        self._callees: dict[int, Callee] = {}
        self._template_kinds: dict[int, str] = {}
        self._roles: dict[int, Role] = {}
        self._functions: dict[int, Function] = {}

    @staticmethod
    def parse(
        command: CompileCommand, text: bytes, routines: Routines, original: Original, locate: Locate | None = None
    ) -> Unit:
        """`locate` finds the functions that other files define."""
        unit = Unit(command, *parse_original(command, text, original, routines.templates.include_prefixes), routines)
        unit.guests = Guests(unit, locate, original) if locate else None
        return unit

    def turn_to(self, header: Path) -> None:
        """Before anything is lowered."""
        self.main = next(file for file in self.files if os.path.realpath(file) == os.path.realpath(header))

    @property
    def is_header(self) -> bool:
        return self.main != str(self.command.file)

    @cached_property
    def words(self) -> set[str]:
        """Of the file that is rewritten, and of the one that is compiled."""
        texts = map(self.text_of, {self.main, str(self.command.file)})
        return {word for text in texts for word in text.words(0, len(text.raw))}

    def premises(self, code: Collection[Span], declarations: Collection[Span], function: Span) -> Premises:
        """As `Preprocessor.premises`, for spans of the guests too."""

        def of(guest: str) -> tuple[list[Span], list[Span]]:
            return [s for s in code if s.guest == guest], [s for s in declarations if s.guest == guest]

        premises = self.preprocessor.premises(*of(""), function)
        for guest in sorted({span.guest for span in (*code, *declarations)} - {""}):
            assert self.guests
            carry_over(self.guests[guest], self, *of(guest), function, premises)
        return premises

    def guest_files(self, spans: Collection[Span]) -> set[str]:
        """The project's files that were read for the guests among them."""
        guests = {self.guests[span.guest] for span in spans if span.guest and self.guests}
        return {file for guest in guests for file in guest.preprocessor.files}

    def can_name(self, declaration: Span | None, offset: int) -> bool:
        """Whether a type or a function is declared before that offset, be it a guest that has read the declaration."""
        own = self.guests.at_host(declaration) if declaration and self.guests else None
        return self.preprocessor.precedes(own or declaration, offset)

    def includes(self, span: Span | None) -> bool:
        """A meaning or a guest may have read headers that this file does not."""
        return span is None or span.file in self.files or os.path.realpath(span.file) in self._real_files

    @cached_property
    def _real_files(self) -> set[str]:
        return set(map(os.path.realpath, self.files))

    def digest(self, spans: Collection[Span], macros: Mapping[str, str]) -> str:
        """Of the project's tokens in `spans`, and of the macros' bodies. Layout and comments do not count."""
        texts = [f"{name} {body}".encode(errors="surrogateescape") for name, body in macros.items()]
        for span in spans:
            unit = self.guests[span.guest] if span.guest and self.guests else self
            if span.file in unit.preprocessor.files:
                text = unit.text_of(span.file)
                within = (own for at, own in promises_in(text, span.file).items() if span.start <= at < span.end)
                texts += [text.plain[span.start : span.end], *(str(each).encode() for own in within for each in own)]
        tokens = {b" ".join(re.findall(rb"\w+|\S", text)) for text in texts}
        return hashlib.sha256(b"\n".join(sorted(tokens))).hexdigest()[:16]

    @cached_property
    def trees(self) -> dict[str, Promise]:
        """The types that a `tree` declaration names, anywhere in the project's files that this one reads."""
        every = (own for file in self.preprocessor.files for own in promises_in(self.text_of(file), file).values())
        return {name: each for own in every for each in own if each.kind == "tree" for name in type_names(each)}

    def shared_variable(self, declaration: clang.Cursor) -> Symbol | None:
        """For a guest's global that the host declares alike, the host's symbol."""
        if not (self.is_guest and self.guests and (theirs := self.guests.shared_variable(declaration))):
            return None
        symbol = Variables(self.guests.host, Node(theirs, None)).of(theirs)
        is_same = all(test(theirs.type) == test(declaration.type) for test in (is_array, has_rows))
        is_same &= clang.kind_of(declaration.lexical_parent) not in clang.FUNCTIONS
        return symbol if is_same and symbol.type == self.types.convert(declaration.type, set()) else None

    def export(self, symbol: str) -> Callee | None:
        if "." in symbol:
            stored = (each for _, each in exported(Stores(candidates(self.top_level))) if each.symbol == symbol)
            return next((self.callee(each.function) for each in stored), None)
        return self.callee(self._exports.get(symbol))

    @cached_property
    def _exports(self) -> dict[str, clang.Cursor]:
        return {
            cursor.mangled_name: cursor
            for cursor in linkage.definitions(self._parsed.cursor)
            if linkage.is_exported(cursor)
        }

    def stand_in_for(self, request: Request) -> None:
        """Ties the declarations in the text of `request` to the program's types and functions."""
        declared = {clang.name_of(cursor): cursor for cursor in self.top_level}
        for at, record in enumerate(request.records):
            struct = clang.canonical(declared[record_alias(at)].type).get_declaration()
            self.types.stand_ins[clang.identity(struct)] = record
        for at, callee in enumerate(request.callbacks):
            self._callees[clang.identity(declared[f"{CALLBACK}{at}"])] = callee

    def _read(self, file: str) -> SourceText:
        raw = self._texts[file] if file in self._texts else Path(file).read_bytes()
        return SourceText(raw, lambda: clang.skipped_ranges(self._parsed, file))

    @cached_property
    def preprocessor(self) -> Preprocessor:
        includes = clang.project_includes(self._parsed)
        defines = [flag.value for flag in parse_flags(self.command.flags) if flag.name == "-D"]
        return Preprocessor(str(self.command.file), self.main, self.text_of, includes, defines, self._expand)

    @cached_property
    def top_level(self) -> list[clang.Cursor]:
        return clang.children(self._parsed.cursor)

    def declarations(self) -> Iterator[clang.Cursor]:
        """The project's, at namespace scope."""

        def visit(cursors: Sequence[clang.Cursor]) -> Iterator[clang.Cursor]:
            for cursor in cursors:
                if cursor._kind_id not in _PREPROCESSING and not clang.in_system_header(cursor):
                    yield from visit(clang.children(cursor)) if clang.kind_of(cursor) in clang.SCOPES else (cursor,)

        return (cursor for cursor in visit(self.top_level) if clang.file_of(cursor))

    def definitions(self) -> Iterator[tuple[clang.Cursor, clang.Cursor]]:
        """The main file's functions, each with the declaration at namespace scope that holds it."""

        def visit(cursors: Sequence[clang.Cursor], holder: clang.Cursor) -> Iterator[tuple[clang.Cursor, clang.Cursor]]:
            for cursor in cursors:
                kind = clang.kind_of(cursor)
                holds_code = clang.is_definition(cursor) if kind in clang.FUNCTIONS else kind in _HOLDERS
                if holds_code and clang.file_of(cursor) == self.main:
                    if kind not in clang.FUNCTIONS:
                        yield from visit(clang.children(cursor), holder or (cursor if kind in clang.CLASSES else None))
                    elif _has_body(cursor) and not linkage.is_in_template(cursor):
                        yield cursor, holder or cursor

        return visit(self.top_level, None)

    def functions(self) -> Iterator[tuple[Function, Span]]:
        """Each with the declaration that holds it. A static function may be inserted where that span starts."""
        for cursor, holder in self.definitions():
            function = self.lower(cursor)
            if (why := self.attributes.why_closed(cursor)) and self.routines.has_work(function.body):
                function = opaque_function(self, cursor, why)
            yield function, self._whole(holder)
        for (first, *others), whole in self._templates():
            yield replace(first, siblings=tuple(others)), whole

    def _templates(self) -> Iterator[tuple[list[Function], Span]]:
        """Those that are used, each with its instances that have work to do."""
        patterns = specializations.templates(self.top_level, self.main) if self.is_cxx else {}
        found: dict[int, list[Function]] = {offset: [] for offset in patterns}
        for cursor in specializations.instances(self.top_level) if patterns else ():
            file, offset = specializations.place(cursor)
            if file != self.main or offset not in found or len(found[offset]) == specializations.MAX_INSTANCES:
                continue
            if _has_body(cursor) and self.routines.has_work((function := self.lower(cursor)).body):
                try:
                    found[offset].append(replace(function, type_test=self._type_test(cursor, *patterns[offset])))
                except Unsupported as why:
                    found[offset].append(opaque_function(self, cursor, why))
        return ((functions, self._whole(patterns[offset][1])) for offset, functions in found.items() if functions)

    def _type_test(self, instance: clang.Cursor, template: clang.Cursor, holder: clang.Cursor) -> TypeTest:
        if why := self.attributes.why_closed(instance):
            raise why
        if self.command.is_before_cxx11:
            raise Unsupported("a template is rewritten only from C++11 on", "template")
        test, start = specializations.type_test(instance, template), self._whole(holder).start
        own = clang.span_of(holder)
        if not all((span.file, span.end) == (own.file, own.end) or self.can_name(span, start) for span in test.needs):
            raise Unsupported(f"its template is used with {test}, and stands before those types", "template")
        return test

    def outermost(self, offset: int) -> int:
        """Where the declaration at file scope starts, such as a namespace, that holds this offset of the main file."""
        scopes = (self._whole(each) for each in self.top_level if self._is_own_scope(each))
        return next((span.start for span in scopes if span.start <= offset < span.end), offset)

    def _is_own_scope(self, cursor: clang.Cursor) -> bool:
        return clang.kind_of(cursor) in clang.SCOPES and clang.file_of(cursor) == self.main

    def _whole(self, declaration: clang.Cursor) -> Span:
        span = clang.span_of(declaration)
        return Span(span.file, start_of(self.text_of(span.file), span.start, self.preprocessor), span.end)

    def lower(self, definition: clang.Cursor) -> Function:
        key = clang.identity(definition)
        if key not in self._functions:
            self._functions[key] = lower_function(self, definition)
        return self._functions[key]

    @cached_property
    def taken_names(self) -> frozenset[str]:
        """Macros, and what is declared at file scope, in system headers too."""
        names, pending = set(self.preprocessor.macros.candidates), list(self.top_level)
        while pending:
            cursor = pending.pop()
            kind = clang.kind_of(cursor)
            if kind in ("ENUM_DECL", "LINKAGE_SPEC") or (kind == "NAMESPACE" and not clang.in_system_header(cursor)):
                pending += clang.children(cursor)
            if kind == "MACRO_DEFINITION" or cursor._kind_id not in _PREPROCESSING:
                names.add(clang.name_of(cursor))
        return frozenset(names) | self.also_taken

    @cached_property
    def macro_names(self) -> frozenset[str]:
        """Of system headers too."""
        return frozenset(clang.name_of(each) for each in self.top_level if clang.kind_of(each) == "MACRO_DEFINITION")

    @cached_property
    def empty_system_macros(self) -> frozenset[str]:
        """Those with no parameters and no body."""
        found: dict[str, bool] = {}
        for cursor in (each for each in self.top_level if clang.kind_of(each) == "MACRO_DEFINITION"):
            name, span = clang.name_of(cursor), clang.span_of(cursor)
            found[name] = (
                found.get(name, True) and span.end - span.start == len(name) and clang.in_system_header(cursor)
            )
        return frozenset(name for name, is_empty in found.items() if is_empty)

    def qualified(self, declaration: clang.Cursor) -> str:
        return clang.qualified(declaration)

    def template_name(self, function: clang.Cursor) -> str:
        """As annotations in C++ spell it."""
        if clang.kind_of(function) == "CONVERSION_FUNCTION":
            return f"{self.qualified(function.semantic_parent)}::operator cast"
        return self.qualified(function)

    def template_kind(self, function: clang.Cursor) -> str:
        """See `Templates.kind`. A program's own specialization of a library's template is not the library's."""
        if not self.is_cxx or self.is_instance:
            return ""
        if (key := clang.identity(function)) not in self._template_kinds:
            is_system = all(map(clang.in_system_header, (function, function.get_definition() or function)))
            self._template_kinds[key] = self.routines.templates.kind(self.template_name(function), is_system=is_system)
        return self._template_kinds[key]

    def role(self, declaration: clang.Cursor) -> Role:
        """Of a class or a routine."""
        if not self.is_cxx or self.is_instance:
            return Role()
        if (key := clang.identity(declaration)) not in self._roles:
            is_system = all(map(clang.in_system_header, (declaration, declaration.get_definition() or declaration)))
            self._roles[key] = self.routines.role(self.qualified(declaration), is_system=is_system)
        return self._roles[key]

    def _model(self, class_: clang.Cursor) -> Model | None:
        return self.routines.templates.model(self.qualified(class_), is_system=clang.in_system_header(class_))

    def callee(self, declaration: clang.Cursor) -> Callee | None:
        """None unless the call goes to this very function."""
        if declaration is None or clang.kind_of(declaration) not in clang.FUNCTIONS[:2]:
            return None
        if clang.kind_of(declaration) == "CXX_METHOD" and declaration.is_virtual_method():
            return None
        key = clang.identity(declaration)
        if key not in self._callees:
            self._callees[key] = self._callee(declaration)
        return self._callees[key]

    def _callee(self, declaration: clang.Cursor) -> Callee:
        name = declaration.spelling
        is_external = declaration.linkage.name == "EXTERNAL"
        system = clang.in_system_header(declaration.canonical)
        c_linkage = is_external and (declaration.mangled_name == name or (system and not self.is_cxx))
        name = name if c_linkage or name.startswith("__builtin_") else self.qualified(declaration)
        definition = declaration.get_definition()
        if definition is None or clang.in_system_header(definition) or not _has_body(definition):
            unknown = Callee(name, None, c_linkage or name.startswith("__builtin_"), False, in_guest=self.is_guest)
            unknown = replace(unknown, header=clang.file_of(declaration.canonical))
            is_elsewhere = definition is None and self.guests and linkage.is_exported(declaration)
            return self.guests.callee(self, declaration, unknown) if is_elsewhere and self.guests else unknown
        if obstacle := self.attributes.why_not_inlined(definition):
            loops = not clang.LOOPS.isdisjoint(map(clang.kind_of, clang.descendants(definition)))
            return Callee(name, None, external=False, inline_copy=False, obstacle=obstacle, loops=loops)
        inline = bool(clang.native("Cursor_isFunctionInlined")(definition))
        in_header = clang.file_of(definition) != self.main
        return Callee(name, lambda: self.lower(definition), c_linkage, c_linkage and inline and in_header)

    def words_reached(self, file: str, start: int, end: int) -> set[str]:
        """The identifiers of a piece of text, and of the project's macros that it uses in any configuration."""
        words = self.text_of(file).words(start, end)
        if self.has_macros:
            macros = self.preprocessor.macros
            pending = [word for word in words if word in macros]
            while pending:
                new = {word for macro in macros[pending.pop()] for word in words_of(macro.body)} - words
                words |= new
                pending += [word for word in new if word in macros]
        return words

    def _expand(self, uses: Sequence[str]) -> Mapping[str, str]:
        """What each use of a macro expands to, as a string literal."""
        lines = ["", "", "#define ANNOPT_QUOTE_(...) #__VA_ARGS__", "#define ANNOPT_TEXT_(x) ANNOPT_QUOTE_(x)"]
        lines += [f"static const char *annopt_text_{n}_ = ANNOPT_TEXT_({use});" for n, use in enumerate(uses)]
        text = self._texts[str(self.command.file)] + "\n".join([*lines, ""]).encode(errors="surrogateescape")
        declarations = clang.children(clang.parse(self.command, text, self._texts).cursor)[-len(uses) :]
        literals = [Node.tree(declaration).children[-1].bare.cursor.spelling for declaration in declarations]
        return dict(zip(uses, literals, strict=True))

    @cached_property
    def _first_function(self) -> int:
        return min((clang.span_of(holder).start for _, holder in self.definitions()), default=0)

    def _may_alias(self, typedef: clang.Cursor) -> bool:
        if clang.kind_of(typedef.semantic_parent) != "TRANSLATION_UNIT" or typedef.spelling.startswith("_"):
            return False
        if clang.in_system_header(typedef):
            return clang.name_of(typedef) == "size_t"
        return self.preprocessor.precedes(clang.span_of(typedef), self._first_function)


def _has_body(function: clang.Cursor) -> bool:
    parts = clang.children(function)
    return bool(parts) and clang.kind_of(parts[-1]) == "COMPOUND_STMT"
