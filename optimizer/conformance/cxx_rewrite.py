"""Send the uses of a C++ library through the pipeline, and note which entries went into each.

Each use becomes one region, with no step of a schedule. So one program has both sides: the fast path is the meanings,
and the text that stays is the real library. All of this runs in a child process.
"""

from __future__ import annotations

import gc
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from optimizer.backend import markers
from optimizer.backend.rendering import environment
from optimizer.conformance.cxx_uses import Subject, Text, Use, listed_subjects
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.models import STATEMENT
from optimizer.frontend.unit import Unit
from optimizer.ir.function import Callee, Function
from optimizer.ir.types import Int, Pointer, Real, Span
from optimizer.library.catalog import Catalog, Library
from optimizer.library.routines import Routines
from optimizer.library.testing import FileTesting
from optimizer.options import Options, Setup
from optimizer.planning.schedule import Schedule
from optimizer.rewriter import Rewriter
from optimizer.scope.selection import Selection

_OWN_PARAMETERS = 3
_COLLECT_AFTER = 200_000
_FILE_TEXTS = ("prelude", "setup", "teardown")
_START = b"while (true) { annopt_mark("
_FENCES = b"#include <sanitizer/asan_interface.h>\n"


@dataclass(frozen=True)
class Parameter:
    name: str
    number: Int | Real
    is_pointer: bool


@dataclass(frozen=True)
class Inlined:
    """What became of one use."""

    parameters: tuple[Parameter, ...]
    reached: frozenset[Subject]
    obstacle: str
    """Why it has no fast path."""


def survey(
    library: Library, catalog: Catalog, uses: Sequence[Use], command: CompileCommand
) -> list[frozenset[Subject]]:
    """What each use reaches."""
    file = _File(library, catalog, uses, command)
    return [file.reached(*lines) for _, _, lines in file.functions]


def rewrite(
    library: Library, catalog: Catalog, uses: Sequence[Use], command: CompileCommand
) -> tuple[bytes, list[Inlined]]:
    """The text of the program, but for its `main`."""
    file = _File(library, catalog, uses, command)
    unit, routines = file.unit, file.routines
    setup = Setup(Options("strict", config=False), catalog, Schedule(command.file, "", 0, ()))
    selection = Selection(unit, routines, setup.wanted(file.text, command.file))
    rewriter = Rewriter(unit, routines, setup, selection, fences=True)
    inlined = []
    for use, (function, holder, (first, last)) in zip(uses, file.functions, strict=True):
        own = [each for each in rewriter.optimize(function, holder) if each.line <= last and first <= each.end_line]
        is_whole = [(each.status, each.line, each.end_line) for each in own] == [("optimized", first, last)]
        reasons = (each.reason for each in own if each.status == "skipped")
        obstacle = "" if is_whole else next(reasons, "it is not one region")
        inlined.append(Inlined(_parameters(function, library, use), file.reached(first, last), obstacle))
    return _FENCES + rewriter.output() + _render("dispatch", library, inlined=inlined), inlined


class _File:
    """The uses, parsed and lowered."""

    def __init__(self, library: Library, catalog: Catalog, uses: Sequence[Use], command: CompileCommand) -> None:
        gc.set_threshold(_COLLECT_AFTER)
        catalog.read(Path(str(resources.files("optimizer.templates") / "cxx/mark.yaml")), shipped=False)
        self._library = library
        self._catalog = catalog
        self.text = text = _render("exercises", library, uses=uses)
        command.file.write_bytes(text)
        self.routines = _Watched(catalog, command, text)
        try:
            self.unit = Unit.parse(command, text, self.routines, markers.revert)
        except InputError as error:
            if error.path != command.file:
                raise
            raise InputError(library.path, _yaml_line(text, error.line), error.cause) from None
        found = {function.name: (function, holder) for function, holder in self.unit.functions()}
        self.functions: list[tuple[Function, Span, tuple[int, int]]] = []
        """Of each use, with the first and the last line of its statements."""
        for position, use in enumerate(uses):
            function, holder = found[f"annopt_use_{position}"]
            if (start := text.find(_START, function.span.start, function.span.end)) < 0:
                raise InputError(library.path, use.before.line, "`before` closes a brace that it has not opened")
            first = text.count(b"\n", 0, start) + 1
            self.functions.append((function, holder, (first, first + use.text.count("\n") + 1)))

    def reached(self, first: int, last: int) -> frozenset[Subject]:
        """The entries and the types of the library in the statements on these lines."""
        templates, subjects = self.routines.templates, set()
        own = (origin for origin in templates.used if origin.file == self.unit.main and first <= origin.line <= last)
        for request, callee in (each for origin in own for each in templates.used[origin].items()):
            assert callee.definition
            routines = map(templates.routine_of, self.routines.called[callee.definition().span.file])
            types = (self._catalog.types[model.name] for model in request.models)
            subjects |= {Subject.of(each) for each in routines if each and each.library == self._library}
            subjects |= {Subject.of_type(each) for each in types if each.library == self._library}
        lines = (
            origin for origin in self.unit.listed if origin.file == self.unit.main and first <= origin.line <= last
        )
        names = {name for origin in lines for name in self.unit.listed[origin]}
        return frozenset(subjects).union(each for each in listed_subjects(self._library) if each.name in names)


class _Watched(Routines):
    """Lowering asks for the body of each function that a meaning calls, whichever overload clang has chosen."""

    def __init__(self, catalog: Catalog, command: CompileCommand, text: bytes) -> None:
        super().__init__(catalog, command, text)
        self.called: dict[str, set[Function]] = defaultdict(set)
        """By the file that was parsed for one expression."""

    def body(self, callee: Callee) -> Function | None:
        if (function := super().body(callee)) and function.name != STATEMENT:
            self.called[function.span.file].add(function)
        return function


def _render(template: str, library: Library, **values: object) -> bytes:
    document = library.document
    testing = document.value.testing or FileTesting()
    values |= {key: Text(getattr(testing, key), document.text_line("testing", key)) for key in _FILE_TEXTS}
    values |= {"headers": testing.headers, "headers_line": document.line("testing", "headers")}
    file = json.dumps(str(library.path), ensure_ascii=False)
    return (
        environment().get_template(f"cxx/{template}.cpp.j2").render(values, file=file).encode(errors="surrogateescape")
    )


def _yaml_line(text: bytes, line: int) -> int:
    for distance, each in enumerate(reversed(text.split(b"\n")[: line - 1])):
        if each.startswith(b"#line "):
            return int(each.split()[1]) + distance
    return 1


def _parameters(function: Function, library: Library, use: Use) -> tuple[Parameter, ...]:
    found = []
    for symbol in function.parameters[_OWN_PARAMETERS:]:
        number = symbol.type.target if isinstance(symbol.type, Pointer) else symbol.type
        if not isinstance(number, Int | Real):
            cause = f"`{symbol.name}` must be a number or a pointer to numbers; make objects under `before`"
            raise InputError(library.path, use.arguments.line, cause)
        found.append(Parameter(symbol.name, number, isinstance(symbol.type, Pointer)))
    return tuple(found)
