"""The calls of one file that communicate, as their annotations describe them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from optimizer.frontend.unit import Unit
from optimizer.ir.expr import ZERO, Address, Binary, Cast, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.function import Callee, Function
from optimizer.ir.simplify import constant, number, substitute
from optimizer.ir.stmt import Assign, Block, Call, Clause, If, Source, Stmt
from optimizer.ir.types import VOID, Int, Pointer, Real, Type
from optimizer.ir.walk import statements
from optimizer.library.catalog import Catalog, Library
from optimizer.library.messages import BUFFERS, Message, Messaging
from optimizer.library.routines import Routines


@dataclass(frozen=True)
class Communication:
    """One call, in the terms of the function that it may have been inlined into."""

    path: tuple[Call, ...]
    """From a call in that function, through wrappers, to the library's."""
    message: Message
    texts: tuple[str, ...]
    values: tuple[Expr, ...]

    @property
    def name(self) -> str:
        return self.path[-1].callee.name

    def text(self, role: str) -> str:
        return next((text for own, text in zip(self.message.parameters, self.texts, strict=True) if own == role), "")

    def each(self, *roles: str) -> Iterator[tuple[str, str, Expr]]:
        every = zip(self.message.parameters, self.texts, self.values, strict=True)
        return (argument for argument in every if argument[0] in roles)


class Passing:
    """The library through which a file passes messages."""

    def __init__(self, unit: Unit, routines: Routines, catalog: Catalog, library: Library, names: Messaging) -> None:
        self.unit = unit
        self.routines = routines
        self.names = names
        self._catalog = catalog
        self._library = library
        self._calls: dict[Function, list[Call]] = {}

    @staticmethod
    def of(unit: Unit, routines: Routines, catalog: Catalog) -> Passing | None:
        for library in catalog.libraries:
            if (names := library.document.value.messaging) and library.is_declared_in(unit.files):
                return Passing(unit, routines, catalog, library, names)
        return None

    def message(self, call: Call) -> Message | None:
        own = (each.entry.message for each in self.routines.annotations(call.callee) if each.library == self._library)
        found = next(own, None)
        return found if found and len(found.parameters) == len(call.arguments) else None

    def body(self, callee: Callee) -> Function | None:
        """Of a function that this file or one of its headers defines."""
        is_own = callee.loops is None and callee.definition and not self.routines.annotations(callee)
        function = callee.definition() if is_own and callee.definition else None
        return function if function and not (function.span.guest or self.routines.is_meaning(function)) else None

    def _is_unknown(self, callee: Callee) -> bool:
        """Whether it is the project's, and its code is elsewhere."""
        if callee.targets or (callee.definition and not self.routines.annotations(callee)):
            return not (callee.definition and (self.body(callee) or self.routines.is_meaning(callee.definition())))
        is_projects = callee.obstacle or (
            callee.header in self.unit.preprocessor.files and not self.owns(callee.header)
        )
        return bool(is_projects) and not self.routines.annotations(callee)

    def may_communicate(self, callee: Callee, seen: set[Callee] | None = None) -> bool:
        """Whether it is, or calls, a function of the project whose code is elsewhere."""
        seen = set() if seen is None else seen
        if callee in seen or not (function := self.body(callee)):
            return self._is_unknown(callee)
        seen.add(callee)
        return any(isinstance(s, Call) and self.may_communicate(s.callee, seen) for s in statements(function.body))

    def owns(self, file: str) -> bool:
        return bool(self._library.document.value.declared_in) and self._library.is_declared_in([file])

    def calls(self, block: Iterable[Stmt]) -> list[Call]:
        """The library's, in it and in the functions that it calls."""
        found = []
        for call in (stmt for stmt in statements(block) if isinstance(stmt, Call)):
            if self.message(call):
                found.append(call)
            elif function := self.body(call.callee):
                if function not in self._calls:
                    self._calls[function] = []
                    self._calls[function] = self.calls(function.body)
                found += self._calls[function]
        return found

    def kinds(self, block: Iterable[Stmt]) -> list[str]:
        return [message.kind for call in self.calls(block) if (message := self.message(call))]

    @cached_property
    def functions(self) -> list[Function]:
        return [each for first, _ in self.unit.functions() for each in (first, *first.siblings)]

    @cached_property
    def merging_words(self) -> frozenset[str]:
        """The routines that merge, and the project's functions that may call one."""
        routines = (each for word in self._project_words for each in self._catalog.get(word, ()))
        found = {each.name for each in routines if each.entry.message and each.entry.message.merges}
        called = (s.callee for each in self.functions for s in statements(each.body) if isinstance(s, Call))
        helpers = filter(None, map(self.body, dict.fromkeys(called)))
        words = {
            each.name.rpartition("::")[2]: self.unit.words_reached(each.span.file, each.span.start, each.span.end)
            for each in (*self.functions, *helpers)
        }
        while new := {name for name, own in words.items() if own & found} - found:
            found |= new
        return frozenset(found)

    @cached_property
    def timing_word(self) -> str:
        return min((word for word in self._project_words if word.startswith(self.names.timing)), default="")

    @cached_property
    def _member_pointers(self) -> set[Expr]:
        """The variables and the members that are given a member's address, or one of these."""
        every = (stmt for each in self.functions for stmt in statements(each.body))
        copies = [stmt for stmt in every if isinstance(stmt, Assign) and isinstance(stmt.target.type, Pointer)]
        found: set[Expr] = {stmt.target for stmt in copies if _member(stmt.value)}
        while new := {stmt.target for stmt in copies if not found.isdisjoint(nodes(stmt.value))} - found:
            found |= new
        return found

    def _first_of(self, pointer: Expr) -> Element | None:
        """What it leads to, if that may be a member."""
        for held in (node for node in nodes(pointer) if node in self._member_pointers):
            assert isinstance(held.type, Pointer)
            return _member(pointer) or Element(held, ZERO, held.type.target)
        return _member(pointer)

    def values(self, message: Message, texts: Sequence[str], given: Iterable[Expr]) -> Iterator[Expr]:
        """The arguments of a call. A member's address loses its type if the message may go on into other members."""
        roles = message.parameters
        for at, value in enumerate(given):
            if roles[at] in BUFFERS and "datatype" in roles[at:] and (member := self._first_of(value)):
                spellings = self.spellings(texts[roles.index("datatype", at)])
                if not is_named(member.type, (self.names.datatypes.get(each, "") for each in spellings)):
                    yield Address(member, Pointer(VOID))
                    continue
            yield value

    @cached_property
    def _project_words(self) -> set[str]:
        return set().union(*(self.unit.words_reached(e.span.file, e.span.start, e.span.end) for e in self.functions))

    def is_constant(self, word: str) -> bool:
        """Whether it is one of the library's macros."""
        spans = [macro.span for macro in self.unit.preprocessor.macros.get(word, ())]
        return word in self.unit.macro_names and all(span and self.owns(span.file) for span in spans)

    def number(self, expr: Expr, known: Mapping[Symbol, Expr]) -> int | float | None:
        """Its value, given those in `known` and those of the library's constants."""
        own = {s: s.hint for s in symbols(expr) if s.storage == "macro" and s.hint and self.is_constant(s.name)}
        return number(substitute(expr, {**own, **known}))

    def decided(self, block: Block, known: Mapping[Symbol, Expr]) -> dict[Symbol, Expr] | None:
        """If, given the values in `known`, it only sets variables to numbers: what is known after it."""
        result = dict(known)
        for stmt in block:
            inner: Block = ()
            value = self.number(stmt.exprs[0], result) if stmt.exprs else None
            if isinstance(stmt, Source):
                inner = stmt.body
            elif value is None:
                return None
            elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and not stmt.target.exposed:
                result[stmt.target] = constant(value, stmt.target.type)
            elif isinstance(stmt, If):
                inner = stmt.then if value else stmt.orelse
            elif not (isinstance(stmt, Clause) and value):
                return None
            if (after := self.decided(inner, result)) is None:
                return None
            result = after
        return result

    def spellings(self, text: str, depth: int = 4) -> set[str]:
        """What a constant stands for in any build, where macros of the project rename it."""
        text = text.strip("() \t\n")
        macros = self.unit.preprocessor.macros.get(text, ())
        if not macros or not depth or self.is_constant(text) or any(each.parameters is not None for each in macros):
            return {text}
        return set().union(*(self.spellings(each.body, depth - 1) for each in macros))


def is_named(type_: Type | None, names: Iterable[str]) -> bool:
    """Whether it is one of these C types of datatypes."""
    own = type_.name.replace("long long", "long") if isinstance(type_, Int | Real) else None
    return own in {name.replace("long long", "long") for name in names}


def _member(pointer: Expr) -> Element | None:
    """The member of a struct to which, or into which, it leads."""
    match pointer:
        case Address(Element() as place):
            return place if place.path else _member(place.base)
        case Binary("+", base) | Cast(base):
            return _member(base)
    return None
