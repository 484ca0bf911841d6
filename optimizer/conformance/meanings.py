"""Turn annotated routines into the C source of their test: each meaning, with its clauses as the first statements."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from string import Template

from optimizer.backend.handles import accessors, returns
from optimizer.backend.quoting import c_string
from optimizer.conformance.arguments import Maker
from optimizer.conformance.program import Pair, Source
from optimizer.errors import InputError, suggestion
from optimizer.frontend.lexicon import CALLED, OVERLAP, opening_brace
from optimizer.library.catalog import Catalog, Clause, Library, Routine
from optimizer.library.testing import ArgumentTesting, EntryTesting, FileTesting
from optimizer.yamlfile import Key

# The C library is not traced, so these go through functions of the test that are.
_COPIES = {
    f"{prefix}{name}": f"annopt_{name}" for name in ("memcpy", "memmove", "memset") for prefix in ("", "__builtin_")
}


@dataclass(frozen=True)
class Subject:
    """A routine to test."""

    routine: Routine
    replaced: Mapping[str, Routine] = field(default_factory=dict)
    """Meanings that it calls in place of the catalog's."""


class MeaningSource:
    def __init__(self, subjects: Sequence[Subject], catalog: Catalog, tolerance: float | None = None) -> None:
        self._catalog = catalog
        self._functions: dict[tuple[Routine, tuple[str, ...]], str] = {}
        self._prototypes: dict[str, str] = {}
        self._definitions: list[str] = []
        self._clauses: list[str] = []
        self._hints: dict[tuple[str, str], ArgumentTesting] = {}
        self._typedefs: dict[str, tuple[str, str]] = {}
        pairs = [self._pair(subject, tolerance) for subject in subjects]
        self.libraries = self._libraries(subjects[0].routine.library)
        """The one under test, then those whose text it needs."""
        makers = [maker for library in self.libraries for maker in self._makers(library)]
        self.source = Source(
            self._text(),
            pairs,
            self._clauses,
            self._hints,
            makers,
            [name for name, _ in self._typedefs.values()],
            self._steps("setup"),
            self._steps("teardown"),
        )

    def _libraries(self, own: Library) -> list[Library]:
        called = [routine.library for routine, _ in self._functions]
        describing = [
            library
            for library in self._catalog.libraries
            if _testing(library).objects and set(library.headers) & set(own.headers)
        ]
        by_file: dict[str, Library] = {}
        for library in (own, *called, *describing):
            by_file.setdefault(library.document.digest, library)
        return list(by_file.values())

    def _text(self) -> str:
        parts = []
        for library in self.libraries:
            parts += [f"{_line(library, library.headers_line)}\n#include <{name}>" for name in library.headers]
        # The meanings of a called file need no prototypes, and its header may clash with this library's own.
        for library in (each for each in self.libraries if each is self.libraries[0] or _has_code(each)):
            at = _line(library, library.document.line("testing", "headers"))
            parts += [f"{at}\n#include <{name}>" for name in _testing(library).headers]
        parts.append("#include <math.h>")
        parts += [f"#undef {name}\n#define {name} {traced}" for name, traced in _COPIES.items()]
        parts += [accessors(library) for library in self.libraries]
        preludes = [(library.prelude, library, ("prelude",)) for library in self.libraries]
        parts += _distinct(preludes)
        parts += _distinct([(_testing(library).prelude, library, ("testing", "prelude")) for library in self.libraries])
        parts += [f"{at}\ntypedef __typeof__({type_}) {name};" for type_, (name, at) in self._typedefs.items()]
        return "\n".join([*parts, *self._definitions, *(f"#undef {name}" for name in _COPIES)])

    def _steps(self, key: str) -> list[str]:
        return _distinct([(getattr(_testing(library), key), library, ("testing", key)) for library in self.libraries])

    def _typedef(self, type_: str, directive: str) -> str:
        return self._typedefs.setdefault(type_, (f"annopt_type_{len(self._typedefs)}", directive))[0]

    def _makers(self, library: Library) -> list[Maker]:
        makers = {}
        for index, item in enumerate(_testing(library).objects):
            keys = ("type", "name", "create", "view", "destroy")
            directives = {key: _text_line(library, "testing", "objects", index, key) for key in keys}
            for values in library.document.value.families or ({},):
                texts = {key: Template(getattr(item, key)).safe_substitute(values) for key in keys}
                texts |= {key: returns(library) + texts[key] for key in ("view", "destroy")}
                typedef = self._typedef(texts["type"], directives["type"])
                makers[typedef, texts["name"]] = Maker(item.model_copy(update=texts), typedef, directives)
        return list(makers.values())

    def _pair(self, subject: Subject, tolerance: float | None) -> Pair:
        routine = subject.routine
        testing = routine.entry.testing or EntryTesting()
        name = self._define(routine, subject.replaced, ())
        prepare = routine.filled(testing.prepare)
        at = _text_line(routine.library, "functions", routine.index, "testing", "prepare")
        return Pair(
            routine.name,
            routine.line,
            name,
            routine.name,
            self._prototypes[name],
            _line(routine.library, routine.line),
            f"{at}\n{prepare}" if prepare.strip() else "",
            testing.tolerance if tolerance is None else tolerance,
        )

    def _define(self, routine: Routine, replaced: Mapping[str, Routine], callers: tuple[str, ...]) -> str:
        """The name of its function, which is defined after those that it calls."""
        callees = {
            name: self._define(replaced.get(name, found[0]), replaced, (*callers, routine.name))
            for name in dict.fromkeys(CALLED.findall(routine.means))
            if name not in (*callers, routine.name)
            and len(found := self._catalog.get(name, ())) == 1
            and found[0].means
        }
        key = (routine, tuple(callees.values()))
        if key in self._functions:
            return self._functions[key]
        self._functions[key] = name = f"annopt_{len(self._functions)}_{routine.name}"
        names = callees | {routine.name: name}
        text = CALLED.sub(lambda word: names.get(word[0], word[0]), routine.means)
        brace = opening_brace(text)
        self._prototypes[name] = head = re.sub(r"\binline\b", "", text[: brace.start()])
        library = routine.library
        checks = [self._check(library, clause) for clause in (*routine.requires, *_only(routine))]
        body_line = routine.line + head.count("\n")
        parts = [_line(library, routine.line), head + "{", *checks, _line(library, body_line), text[brace.end() :]]
        self._definitions.append("\n".join(parts))
        self._add_hints(routine, name, head)
        return name

    def _check(self, library: Library, clause: Clause) -> str:
        self._clauses.append(f"`{clause.text}` ({library.path.name}:{clause.line})")
        text = (
            OVERLAP.sub(lambda form: f"ANNOPT_{form[1].upper()}", clause.text)
            if OVERLAP.match(clause.text)
            else clause.text
        )
        return f"{_line(library, clause.line)}\nannopt_clause(({text}\n) ? 1 : 0, {len(self._clauses) - 1});"

    def _add_hints(self, routine: Routine, function: str, head: str) -> None:
        library = routine.library
        words = re.findall(r"\w+", head)
        for name, hint in (routine.entry.testing or EntryTesting()).arguments.items():
            keys = ("functions", routine.index, "testing", "arguments", name)
            steps = re.findall(r"\w+", routine.filled(name))
            # The entry's other variants may have a parameter that this one lacks.
            if steps and steps[0] not in words and not routine.entry.variants:
                nearest = suggestion(steps[0], words)
                raise InputError(library.path, library.document.line(*keys), f"`{steps[0]}` is no parameter{nearest}")
            type_ = routine.filled(hint.type)
            typedef = self._typedef(type_, _text_line(library, *keys, "type")) if type_ else ""
            filled = {"type": typedef, "object": routine.filled(hint.object)}
            self._hints[function, ".".join(steps)] = hint.model_copy(update=filled)


def _has_code(library: Library) -> bool:
    testing = _testing(library)
    return bool(testing.objects or testing.prelude or testing.setup or testing.teardown)


def _testing(library: Library) -> FileTesting:
    return library.document.value.testing or FileTesting()


def _only(routine: Routine) -> list[Clause]:
    keys = ("functions", routine.index, "testing", "only")
    texts = (routine.entry.testing or EntryTesting()).only
    clauses = [Clause(text, routine.library.document.text_line(*keys, at)) for at, text in enumerate(texts)]
    return [replace(clause, text=filled) for clause in clauses if (filled := routine.filled(clause.text).strip())]


def _line(library: Library, line: int) -> str:
    return f"#line {max(line, 1)} {c_string(str(library.path))}"


def _text_line(library: Library, *keys: Key) -> str:
    return _line(library, library.document.text_line(*keys))


def _distinct(texts: Sequence[tuple[str, Library, tuple[Key, ...]]]) -> list[str]:
    """Files of one library often repeat a text."""
    placed: dict[str, str] = {}
    for text, library, keys in texts:
        if text.strip():
            placed.setdefault(text.strip(), f"{_text_line(library, *keys)}\n{text}")
    return list(placed.values())
