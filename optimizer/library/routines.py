"""What the calls of one file mean: an annotation's meaning, or a helper's own body."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.meanings import Piece, is_c_meaning, parse_meanings
from optimizer.frontend.models import Role
from optimizer.frontend.text import words_of
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.expr import Cast, Const, Expr, Pure
from optimizer.ir.function import Callee, Function
from optimizer.ir.handles import Accessor, Handle
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import convert, leads_to_parts, truth
from optimizer.ir.stmt import Call, Clause, If, Opaque, Source, Stmt, While
from optimizer.ir.types import VOID, Int, Pointer, Real, Record, Span
from optimizer.ir.walk import statements, stores
from optimizer.library.catalog import Catalog, Library, Routine
from optimizer.library.handles import accessors_of, handles_of
from optimizer.library.instances import CLAUSE, Instances

_OVERLAP = re.compile(r"\s*(disjoint|same_or_disjoint)\s*\((.*)\)\s*", re.DOTALL)
_STANDARD = ("libc", "libm")
_EFFECTS = {
    "computes": "works in its library",
    "communicates": "communicates with other ranks",
    "io": "does input or output",
    "clock": "reads a clock",
    "exits": "ends the program",
    "allocates": "allocates",
    "releases": "frees memory",
}


@dataclass(frozen=True)
class Meaning:
    function: Function
    routine: Routine | None
    """None for a helper of the project."""
    arguments: tuple[Expr, ...]


class Routines:
    """Meanings are parsed on first use, with the flags of the file that uses them."""

    def __init__(self, catalog: Catalog, command: CompileCommand, text: bytes) -> None:
        self._catalog = catalog
        self._command = command
        self._words = set(words_of(text.decode("latin-1")))
        self._parsed: dict[str, tuple[Callable[[], Function], Routine]] = {}
        self._clauses: list[tuple[str, str]] = []
        self._accessors: dict[Accessor, str] = {}
        """Their names in the parsed meanings."""
        self._loops: dict[Callee, bool] = {}
        self._threads: dict[Callee, bool] = {}
        self._lowering: set[Callee] = set()
        self.templates = Instances(catalog, self, self._clause_statement)

    def annotations(self, callee: Callee) -> tuple[Routine, ...]:
        """A user's annotation always holds. A shipped one yields to a function of the project's own."""
        found = self._catalog.get(callee.name.removeprefix("__builtin_"), ())
        if found and callee.header and not found[0].library.is_declared_in([callee.header]):
            return ()
        is_foreign = callee.external and (callee.definition is None or callee.inline_copy)
        return found if found and not callee.targets and (is_foreign or not found[0].library.shipped) else ()

    def with_constants(self) -> list[Handle]:
        """The types of handle that have some, among those of the meanings that have been used."""
        return list({each.handle.name: each.handle for each in self._accessors if each.handle.constants}.values())

    def is_standard(self, callee: Callee) -> bool:
        found = self.annotations(callee)
        return bool(found) and found[0].library.shipped and found[0].library.name in _STANDARD

    def may_loop(self, name: str) -> bool:
        meanings = (routine.means for routine in self._catalog.get(name, ()))
        return any(re.search(r"\b(for|while|void)\b", text) for text in meanings) or self.templates.may_loop(name)

    def effects(self, callee: Callee) -> str:
        return next((routine.effects for routine in self.annotations(callee)), "")

    def pure(self, callee: Callee, declared: Span) -> Pure | None:
        if accessor := next((each for each, alias in self._accessors.items() if alias == callee.name), None):
            return accessor
        for routine in self.annotations(callee):
            is_builtin = callee.name.startswith("__builtin_")
            if routine.effects == "pure" and (is_builtin or not (routine.sets_errno and "errno" in self._words)):
                if routine.builtin:
                    return Pure(f"__builtin_{routine.name}", routine.cost, routine.operation, None, routine.libmvec)
                return Pure(callee.name, routine.cost, routine.operation, declared)
        return None

    def borrows(self, callee: Callee, position: int) -> str | None:
        if self.effects(callee) == "communicates" and (message := self.annotations(callee)[0].entry.message):
            return message.access(position)
        if self.effects(callee) == "computes":
            return None if self.annotations(callee)[0].keeps else "write"
        overloads = list(self._overloads(callee))
        if not overloads or any(self._may_keep(function) for function, _ in overloads):
            return None
        types = [f.parameters[position].type if position < len(f.parameters) else VOID for f, _ in overloads]
        return "read" if all(isinstance(type_, Pointer) and type_.const for type_ in types) else "write"

    def why_opaque(self, callee: Callee) -> Unsupported | None:
        effects = self.effects(callee)
        if effects in _EFFECTS:
            return Unsupported(f"it calls `{callee.name}`, which {_EFFECTS[effects]}", "effects")
        if effects == "pure":
            return Unsupported(f"it calls `{callee.name}`, which may set `errno` or write through a pointer", "effects")
        if callee.definition is None and not self.annotations(callee):
            which = callee.obstacle or "has no annotation and no body here"
            return Unsupported(f"it calls `{callee.name}`, which {which}", "unknown-call")
        return None

    def body(self, callee: Callee) -> Function | None:
        if callee.definition is None or callee.loops or self.annotations(callee) or callee in self._lowering:
            return None
        self._lowering.add(callee)
        function = callee.definition()
        self._lowering.remove(callee)
        return function

    def role(self, name: str, *, is_system: bool) -> Role:
        library, role = self._catalog.role(name)
        return role if library and (is_system or not library.shipped) else Role()

    def is_meaning(self, function: Function) -> bool:
        return self.templates.is_meaning(function) or is_c_meaning(function)

    def meaning(self, call: Call) -> Meaning:
        callee = call.callee
        if why := self.why_opaque(callee):
            raise Refusal(why.code, call.origin, why.cause)
        candidates: list[tuple[Function, Routine | None]] = list(self._overloads(callee))
        if not candidates and callee.definition:
            candidates = [(callee.definition(), self.templates.routine_of(callee.definition()))]
        for function, routine in candidates:
            # A function that is opaque as a whole has no parameters to match.
            if not function.parameters and (opaque := _first_opaque(function)):
                raise Refusal(opaque.code, opaque.origin if routine is None else call.origin, opaque.cause)
            if (arguments := _match(call, function, routine)) is not None:
                return Meaning(function, routine, arguments)
        cause = f"the types in this call of `{callee.name}` are not those of its meaning"
        raise Refusal("signature", call.origin, cause)

    def meanings(self, callee: Callee) -> list[Function]:
        """Of an annotated routine, one for each overload."""
        return [function for function, _ in self._overloads(callee)]

    def clause(self, call: Call) -> Clause | None:
        """The clause that this call in a meaning stands for, if it is one."""
        if call.callee.name != CLAUSE:
            return None
        key, *operands = call.arguments
        assert isinstance(key, Const)
        kind, text = self._clauses[int(key.value)]
        if overlap := _OVERLAP.fullmatch(text):
            same = overlap[1] == "same_or_disjoint"
            return Clause("same_or_disjoint" if same else "disjoint", tuple(operands), text, call.origin)
        weaker: Final = ("usually", "pays")
        return Clause(
            next((each for each in weaker if each == kind), "requires"), (truth(operands[0]),), text, call.origin
        )

    def has_work(self, block: Iterable[Stmt]) -> bool:
        """Whether it loops, itself or in a call."""
        return any(
            isinstance(stmt, While)
            or (isinstance(stmt, Opaque) and stmt.has_work)
            or (isinstance(stmt, Call) and self._has_loop(stmt.callee))
            for stmt in statements(block)
        )

    def works_elsewhere(self, block: Iterable[Stmt], callers: tuple[Callee, ...] = ()) -> bool:
        """Whether all its work is one call of a function in another file, which is optimized where it stands."""
        every = statements(block)
        working = [stmt for stmt in every if not isinstance(stmt, Source | If) and self.has_work((stmt,))]
        if len(working) != 1 or not isinstance(call := working[0], Call) or self.annotations(callee := call.callee):
            return False
        if callee.loops or callee.definition is None or callee in callers:
            return bool(callee.loops)
        return self.works_elsewhere(callee.definition().body, (*callers, callee))

    def starts_threads(self, callee: Callee) -> bool:
        """Whether a library may run it, or something that it calls, on threads of its own."""
        if callee not in self._threads:
            self._threads[callee] = any(routine.threaded for routine in self.annotations(callee)) and (
                self.effects(callee) == "computes" or self._has_loop(callee)
            )
            if callee.definition and callee.loops is not False and not self.annotations(callee):
                calls = (stmt for stmt in statements(callee.definition().body) if isinstance(stmt, Call))
                self._threads[callee] = any(self.starts_threads(call.callee) for call in calls)
            elif callee.targets:
                self._threads[callee] = any(self.starts_threads(target.callee) for target in callee.targets())
        return self._threads[callee]

    def _has_loop(self, callee: Callee) -> bool:
        if callee not in self._loops:
            self._loops[callee] = False
            if any(routine.means for routine in self.annotations(callee)) or callee.name in self._parsed:
                self._loops[callee] = any(self.has_work(function.body) for function, _ in self._overloads(callee))
            elif callee.targets:
                self._loops[callee] = any(self._has_loop(target.callee) for target in callee.targets())
            elif callee.loops is not None:
                self._loops[callee] = callee.loops
            elif callee.definition:
                self._loops[callee] = self.has_work(callee.definition().body)
        return self._loops[callee]

    def _may_keep(self, function: Function) -> bool:
        if function.result and isinstance(function.result.type, Pointer | Record):
            return True
        for stmt in statements(function.body):
            if isinstance(stmt, Opaque):
                return True
            if isinstance(stmt, Call) and stmt.callee.name != CLAUSE:
                inner = self._parsed.get(stmt.callee.name)
                if inner is None or inner[0]() is function or self._may_keep(inner[0]()):
                    return True
        return any(isinstance(store.type, Pointer) for store in stores(function.body))

    def _overloads(self, callee: Callee) -> Iterator[tuple[Function, Routine]]:
        aliases = [callee.name] if callee.name in self._parsed else []
        for position, routine in enumerate(self.annotations(callee)):
            if routine.means:
                aliases.append(_alias(routine.name, position))
                if aliases[-1] not in self._parsed:
                    try:
                        self._parse_with_others(routine)
                    except InputError:
                        if callee.in_guest:  # This file's flags need not find the library's headers.
                            return
                        raise
        for alias in aliases:
            lower, routine = self._parsed[alias]
            yield lower(), routine

    def _parse_with_others(self, wanted: Routine) -> None:
        """One parse serves all that the file names of a library, or of all shipped ones if their headers are there."""
        named = [word for word in sorted(self._words) if word in self._catalog and _alias(word, 0) not in self._parsed]
        if wanted.library.shipped:
            with suppress(InputError):
                return self._parse(wanted, [name for name in named if self._catalog[name][0].library.shipped])
        return self._parse(wanted, [name for name in named if self._catalog[name][0].library == wanted.library])

    def _parse(self, wanted: Routine, others: list[str]) -> None:
        order: dict[str, None] = {}
        for name in (wanted.name, *others):
            self._close(name, order, ())
        routines = {_alias(name, at): r for name in order for at, r in enumerate(self._catalog[name]) if r.means}
        libraries = dict.fromkeys(routine.library for routine in routines.values())
        pieces = [Piece(f"#include <{name}>", own.path, own.headers_line) for own in libraries for name in own.headers]
        pieces += [Piece("#include <math.h>", own.path, 1) for own in libraries if not own.shipped]
        pieces.append(Piece(f"void {CLAUSE}(int, ...);", wanted.library.path, 1))
        for library in libraries:
            pieces += [*self._accessor_pieces(library), Piece(library.prelude, library.path, library.prelude_line)]
        last = None
        for alias, routine in routines.items():
            pieces += self._accessor_pieces(routine.library) if routine.library != last else ()
            pieces += self._pieces(alias, routine)
            last = routine.library
        functions = parse_meanings(self._command, pieces, self)
        self._parsed = {alias: (functions[alias], routine) for alias, routine in routines.items()} | self._parsed

    def _accessor_pieces(self, library: Library) -> Iterator[Piece]:
        """Another file may give the same names to its own."""
        for handle in handles_of(library):
            for accessor, type_, parameters in accessors_of(handle):
                alias = self._accessors.setdefault(accessor, f"annopt_member{len(self._accessors)}_{accessor.name}")
                macro = f"(handle) (*{alias}(handle))" if accessor.member in handle.hints else f" {alias}"
                text = f"{type_} {alias}({parameters});\n#undef {accessor.name}\n#define {accessor.name}{macro}"
                yield Piece(text, library.path, handle.origin.line)

    def _callees(self, routine: Routine) -> list[str]:
        """An overloaded routine is left out: it is called through its header's prototype, as from a program."""
        names = dict.fromkeys(re.findall(r"\b(\w+)\s*\(", routine.means))
        return [
            n for n in names if n != routine.name and len(found := self._catalog.get(n, ())) == 1 and found[0].means
        ]

    def _close(self, name: str, order: dict[str, None], callers: tuple[str, ...]) -> None:
        if name not in order and name not in callers:
            for routine in self._catalog[name]:
                for callee in self._callees(routine):
                    self._close(callee, order, (*callers, name))
            order[name] = None

    def _clause_statement(self, kind: str, text: str) -> str:
        if (kind, text.strip()) not in self._clauses:
            self._clauses.append((kind, text.strip()))
        overlap = _OVERLAP.fullmatch(text)
        return f"{CLAUSE}({self._clauses.index((kind, text.strip()))}, {overlap[2] if overlap else f'({text})'});"

    def _pieces(self, alias: str, routine: Routine) -> list[Piece]:
        """The meaning under a name that no header declares, with its clauses as the first statements."""
        names = {name: _alias(name, 0) for name in self._callees(routine)} | {routine.name: alias}
        text = re.sub(r"\b[\w:]+(?=\s*\()", lambda word: names.get(word[0], word[0]), routine.means)
        brace = next(m for m in re.finditer(r"//[^\n]*|/\*.*?\*/|\{", text, re.DOTALL) if m[0] == "{").end()
        path = routine.library.path
        pieces = [Piece(text[:brace], path, routine.line)]
        for kind, clauses in (("requires", routine.requires), ("usually", routine.usually), ("pays", routine.pays)):
            pieces += [Piece(self._clause_statement(kind, f"{c.text}\n"), path, c.line) for c in clauses]
        return [*pieces, Piece(text[brace:], path, routine.line + text.count("\n", 0, brace))]


def _alias(name: str, overload: int) -> str:
    return f"annopt_{overload}_{name.replace('::', '_')}"


def _first_opaque(function: Function) -> Opaque | None:
    return next((stmt for stmt in statements(function.body) if isinstance(stmt, Opaque)), None)


def _match(call: Call, function: Function, routine: Routine | None) -> tuple[Expr, ...] | None:
    """The arguments, if the call fits. Fortran's callers may pass the lengths of strings after them."""
    extra = call.arguments[len(function.parameters) :]
    if len(call.arguments) < len(function.parameters) or not all(routine and isinstance(a.type, Int) for a in extra):
        return None
    if call.result and (function.result is None or not _passes(call.result, function.result)):
        return None
    arguments = []
    for argument, parameter in zip(call.arguments, function.parameters, strict=False):
        if isinstance(argument, Cast) and argument.type == Pointer(VOID) != parameter.type:
            argument = argument.operand
        if routine and _is_recast(argument, parameter, routine):
            argument = convert(argument, parameter.type)
        if not _passes(argument, parameter):
            return None
        is_number = isinstance(argument.type, Int | Real)
        arguments.append(convert(argument, parameter.type) if is_number else argument)
    return tuple(arguments)


def _is_recast(given: Expr, wanted: Expr, routine: Routine) -> bool:
    """Whether the routine takes what a pointer of another type leads to for real numbers."""
    match given.type, wanted.type:
        case Pointer(target), Pointer(Real()) if target == VOID or type(target) is Record:
            return routine.library.document.value.untyped
    return leads_to_parts(given.type, wanted.type)


def _passes(given: Expr, wanted: Expr) -> bool:
    """An enumeration passes for an `int`. Integers of another width mean another build of the library."""
    if isinstance(given.type, Int) and isinstance(wanted.type, Int):
        return given.type.bits == wanted.type.bits
    return given.type == wanted.type
