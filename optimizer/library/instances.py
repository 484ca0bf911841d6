"""The meanings that are C++ templates, instantiated for the expressions of one file."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from optimizer.errors import InputError
from optimizer.frontend.lexicon import FUNCTION_NAME
from optimizer.frontend.meanings import Piece, parse_instance
from optimizer.frontend.models import SAME_ARRAY, STATEMENT, Model, Request, routine_alias
from optimizer.frontend.typetable import Unsupported
from optimizer.frontend.unit import Routines
from optimizer.ir.function import Callee, Function
from optimizer.ir.stmt import Origin
from optimizer.library.catalog import Catalog, Library, Routine, namespace_of

CLAUSE = "annopt_clause_"
ALLOCATE = "annopt_allocate"
IS_QUEUE, EXCHANGED, RESIZED = "annopt_is_queue", "annopt_exchanged", "annopt_resized"
"""Clauses for what changes a container's size. Only the queue of a search may do that; for any other container the
first is false, and the others ask for equal sizes."""
_INTRINSICS = f"""extern "C" void {CLAUSE}(int, ...);
template <class T> T *{ALLOCATE}(long);
template <class T, class U> bool {SAME_ARRAY}(T *, U *);
#define {IS_QUEUE}(p) ((p) + 1 < (p))
#define {EXCHANGED}(a, b) ((a) == (b))
#define {RESIZED}(a, b) ((a) == (b))"""
_REQUIRES = re.compile(r"\bANNOPT_REQUIRES\((.*)\);")


@dataclass(frozen=True)
class _Parse:
    starts: Sequence[int]
    routines: Sequence[Routine | None]
    """Of each piece of the text."""


class Instances:
    def __init__(self, catalog: Catalog, routines: Routines, clause: Callable[[str, str], str]) -> None:
        """`clause` gives the statement that stands for a condition of some kind."""
        self.used: dict[Origin, dict[Request, Callee]] = {}
        """The expressions of each statement that a meaning has fitted."""
        self._catalog = catalog
        self._routines = routines
        self._clause = clause
        self._known: dict[Request, Callee | Unsupported] = {}
        self._parses: dict[str, _Parse] = {}
        self._sound: set[Library] = set()

    @property
    def include_prefixes(self) -> Sequence[str]:
        return [prefix for library in self._catalog.template_libraries for prefix in library.include_prefixes]

    def model(self, name: str, *, is_system: bool) -> Model | None:
        found = self._catalog.types.get(name)
        return found.model if found and (is_system or not found.library.shipped) else None

    def kind(self, name: str, *, is_system: bool) -> str:
        found = self._catalog.templates(name)
        return (found[0].effects or "means") if found and (is_system or not found[0].library.shipped) else ""

    def may_loop(self, name: str) -> bool:
        return any(re.search(r"\b(for|while|void)\b", routine.means) for routine in self._catalog.templates(name))

    def is_meaning(self, function: Function) -> bool:
        return function.span.file in self._parses

    def routine_of(self, function: Function) -> Routine | None:
        """The entry that defines it. For a whole expression, that of its outermost call."""
        parse = self._parses.get(function.span.file)
        return parse.routines[bisect_right(parse.starts, function.span.start) - 1] if parse else None

    def instantiate(self, request: Request, origin: Origin) -> Callee:
        if request not in self._known:
            self._known[request] = self._instantiate(request)
        if isinstance(found := self._known[request], Unsupported):
            raise Unsupported(found.cause, found.code)
        self.used.setdefault(origin, {})[request] = found
        return found

    def _instantiate(self, request: Request) -> Callee | Unsupported:
        overloads = [self._catalog.templates(name) for name in request.routines]
        if missing := [name for name, found in zip(request.routines, overloads, strict=True) if not found]:
            return Unsupported(f"it needs `{missing[0]}`, which has no annotation", "unknown-call")
        named = {routine_alias(at): found for at, found in enumerate(overloads)}
        libraries = [self._catalog.types[model.name].library for model in request.models]
        libraries = list(dict.fromkeys([*libraries, *(found[0].library for found in overloads)]))
        parts = [(Piece(_INTRINSICS, libraries[0].path, 1), None), *self._text(libraries, named)]
        outermost = next(iter(self._catalog.templates(request.title)), None)
        parts.append((Piece(request.text, libraries[0].path, 1), outermost))
        file = f"annotations-{len(self._parses)}.cpp"
        starts = accumulate((len(piece.text.encode()) + 1 for piece, _ in parts), initial=0)
        self._parses[file] = _Parse(list(starts), [routine for _, routine in parts])
        try:
            functions = parse_instance(file, [piece for piece, _ in parts], request, self._routines)
        except InputError:
            self._check(libraries)
            return Unsupported(f"no meaning of `{request.title}` fits the types in this call", "signature")
        return Callee(request.title, functions[STATEMENT], external=False, inline_copy=False)

    def _check(self, libraries: Sequence[Library]) -> None:
        """Raises the faults that a file has whatever the types."""
        for library in (library for library in libraries if not library.shipped and library not in self._sound):
            own = [routine for routine in self._catalog.templates_of(library) if routine.means]
            parts = self._text([library], {routine_alias(at): (routine,) for at, routine in enumerate(own)})
            pieces = [Piece(_INTRINSICS, library.path, 1), *(piece for piece, _ in parts)]
            parse_instance("annotations.cpp", pieces, Request("", "", (), (), (), ()), self._routines)
            self._sound.add(library)

    def _text(
        self, libraries: Sequence[Library], named: dict[str, tuple[Routine, ...]]
    ) -> Iterator[tuple[Piece, Routine | None]]:
        for library in libraries:
            space, path = namespace_of(library), library.path
            yield Piece(f"namespace {space} {{", path, 1), None
            yield Piece(self._with_clauses(library.prelude), path, library.prelude_line), None
            for each in self._catalog.types.values():
                if each.library == library:
                    yield Piece(self._with_clauses(each.means), path, each.line), None
            shared = [(routine, "") for routine in self._catalog.templates_of(library, internal=True)]
            own = [
                (routine, alias) for alias, found in named.items() for routine in found if routine.library == library
            ]
            for routine, alias in (*shared, *own):
                yield Piece(self._definition(routine, alias), path, routine.line), routine
            aliases = dict.fromkeys(alias for _, alias in own)
            yield Piece("}" + "".join(f" using {space}::{alias};" for alias in aliases), path, 1), None

    def _definition(self, routine: Routine, alias: str) -> str:
        head, brace, body = self._with_clauses(routine.means).partition("{")
        kinds = (("requires", routine.requires), ("usually", routine.usually))
        clauses = "".join(self._clause(kind, " ".join(each.text.split())) for kind, found in kinds for each in found)
        return (FUNCTION_NAME.sub(alias, head, count=1) if alias else head) + brace + clauses + body

    def _with_clauses(self, text: str) -> str:
        return _REQUIRES.sub(lambda match: self._clause("requires", match[1]), text)
