"""Every annotated routine by name: the shipped files, then those that were found, then the user's."""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from importlib import resources
from pathlib import Path
from string import Template
from typing import Literal

from optimizer import yamlfile
from optimizer.errors import InputError
from optimizer.frontend.models import Model, Role
from optimizer.library.schema import AnnotationFile, Effects, Entry
from optimizer.library.versions import Versions

MAX_ROUTINES = 20_000  # In one file, after families and variants have multiplied its entries.

_NAME = re.compile(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*")
_CXX_NAME = re.compile(r"\*?(([A-Za-z_]\w*|\*)::)*([A-Za-z_]\w*|operator([-+*/%=<>!&|^]+|\[]|\(\)| cast))")


class Rank(IntEnum):
    """A routine replaces those of the same name and a lower rank."""

    SHIPPED = 0
    FOUND = 1
    DECLARED = 2
    GIVEN = 3


@dataclass(frozen=True)
class Library:
    """One annotation file."""

    name: str
    path: Path
    document: yamlfile.Document[AnnotationFile] = field(compare=False, repr=False)
    headers: tuple[str, ...]
    prelude: str
    prelude_line: int
    shipped: bool
    headers_line: int = 1
    link: tuple[str, ...] = ()
    constants: tuple[tuple[str, int], ...] = ()
    is_cxx: bool = False
    include_prefixes: tuple[str, ...] = ()
    rank: Rank = Rank.GIVEN
    origin: str = field(default="", compare=False)
    """Where it comes from, in words."""

    @cached_property
    def roles(self) -> dict[str, Role]:
        lists = self.document.value.lists
        return {name: role for name, role, _ in lists.roles()} if lists else {}

    @property
    def listed(self) -> dict[str, yamlfile.Place]:
        """Where it has the names of its `lists`."""
        found = self.document.value.lists.roles() if self.document.value.lists else ()
        return {name: self.document.place("lists", role.kind, key) for name, role, key in found}

    @property
    def versions(self) -> Versions | None:
        return self.document.value.versions

    def is_declared_in(self, files: Iterable[str]) -> bool:
        """Whether one of them may declare its routines."""
        names = self.document.value.declared_in
        return not names or any(Path(file).match(name) for file in files for name in names)


@dataclass(frozen=True)
class Clause:
    """A C condition on a routine's parameters, and its line in the annotation file."""

    text: str
    line: int
    is_rule: bool = False
    """Whether a call that breaks it is at fault, and not merely beyond the meaning."""


@dataclass(frozen=True)
class Routine:
    """What a call does: either `means` or `effects` is set. Placeholders are already replaced."""

    name: str
    library: Library
    line: int  # Of the first line of `means`, or else of the entry.
    means: str
    requires: tuple[Clause, ...]
    usually: tuple[Clause, ...]
    open_sums: bool
    threaded: bool  # The library may run it on its own threads.
    effects: Effects | Literal[""]
    sets_errno: bool
    builtin: bool  # gcc and clang both have `__builtin_<name>`.
    cost: int  # Rough cycles of a pure call.
    operation: Literal["", "sqrt", "abs", "min", "max"]  # The vector instruction that a pure call amounts to.
    internal: bool  # A shared part of other meanings, which the library does not have.
    libmvec: str
    index: int = field(compare=False)  # Of its entry among the file's `functions`.
    values: Mapping[str, str] = field(compare=False)  # Of the placeholders.
    tuned: bool = True  # The library's own loops are better than a compiler makes of the meaning.
    keeps: bool = False  # It may hold on to a pointer that it is given.
    pays: tuple[Clause, ...] = ()

    @property
    def entry(self) -> Entry:
        return self.library.document.value.functions[self.index]

    def filled(self, text: str) -> str:
        """Another text of its entry or its file, with the placeholders replaced."""
        return _substitute(text, self.values, self.library.path, self.line)


@dataclass(frozen=True)
class Class:
    """One of a C++ library's `types`."""

    model: Model
    library: Library
    means: str
    line: int


def load_catalog(paths: Sequence[Path]) -> Catalog:
    """`paths` are files or folders of files. A file's routines replace those of the same name that came before."""
    catalog = Catalog()
    for path in yaml_files(Path(str(resources.files("optimizer.annotations")))):
        catalog.read(path, shipped=True)
    own = [routine for path in paths for file in yaml_files(path) for routine in catalog.read(file, shipped=False)]
    for routine in own:
        if not routine.library.is_cxx:
            check_routine(routine, catalog)
    return catalog


def namespace_of(library: Library) -> str:
    """In which a C++ file's text is parsed."""
    return "annopt_" + re.sub(r"\W", "_", f"{library.name}_{library.path.stem}", flags=re.ASCII)


def check_routine(routine: Routine, catalog: Catalog) -> None:
    """Raises InputError for a fault in the C text that shows without the library's headers."""
    if not routine.means:
        return
    from optimizer.frontend import clauses  # Importing pycparser costs more than loading the shipped files.

    def is_pure(name: str) -> bool:
        return any(callee.effects == "pure" for callee in catalog.get(name.removeprefix("__builtin_"), ()))

    library = routine.library
    scope = clauses.Scope(library.path, library.prelude, library.prelude_line, bool(library.headers), is_pure)
    parameters = scope.check_meaning(routine.name, routine.means, routine.line)
    for clause in routine.requires:
        scope.check_clause(clause.text, clause.line, parameters, overlap_forms=True)
    for clause in (*routine.usually, *routine.pays):
        scope.check_clause(clause.text, clause.line, parameters, overlap_forms=False)


@dataclass(frozen=True)
class _Source:
    """An entry with one choice of placeholder values. A run uses few routines, so each is built on demand."""

    name: str
    library: Library
    document: yamlfile.Document[AnnotationFile]
    index: int
    values: Mapping[str, str]

    @cached_property
    def routine(self) -> Routine:
        file = self.document.value
        entry = file.functions[self.index]
        keys = ("functions", self.index)
        line = self.document.text_line(*keys, "means") if entry.means else self.document.line(*keys)
        return Routine(
            name=self.name,
            library=self.library,
            line=line,
            means=_substitute(entry.means, self.values, self.library.path, line),
            requires=self._clauses("covers", entry.covers) + self._clauses("requires", entry.requires),
            usually=self._clauses("usually", entry.usually),
            pays=self._clauses("pays", entry.pays),
            open_sums=(entry.summation or file.summation) == "open",
            threaded=file.threaded if entry.threaded is None else entry.threaded,
            effects=entry.effects or "",
            keeps=entry.keeps,
            sets_errno=entry.sets_errno,
            builtin=entry.builtin,
            cost=entry.cost,
            operation=entry.operation or "",
            internal=entry.internal,
            libmvec=entry.libmvec,
            index=self.index,
            values=self.values,
            tuned=file.tuned if entry.tuned is None else entry.tuned,
        )

    def _clauses(self, key: str, texts: Sequence[str]) -> tuple[Clause, ...]:
        clauses = []
        for position, text in enumerate(texts):
            line = self.document.text_line("functions", self.index, key, position)
            # A variant that does without a clause gives its placeholder an empty value.
            if filled := _substitute(text, self.values, self.library.path, line).strip():
                clauses.append(Clause(filled, line, is_rule=key == "requires"))
        return tuple(clauses)


Objection = Callable[[Library, str], str]
"""Why a file's annotation of this name does not hold for some source. Empty if it does."""
_Layers = dict[str, list[list[_Source]]]
"""For each name, the overloads of each file that has it. A later file overrides."""


class Catalog(Mapping[str, tuple[Routine, ...]]):
    """As a mapping it has the routines of the C files. Several under one name are overloads."""

    def __init__(self, objection: Objection = lambda _library, _name: "") -> None:
        self.libraries: list[Library] = []
        """Every file that was read. A later one overrides."""
        self._objection = objection
        self._classes: list[Class] = []
        self._sources: _Layers = {}
        self._templates: _Layers = {}

    def read(self, path: Path, *, shipped: bool) -> Iterator[Routine]:
        """Adds a file. Its routines are built only if the result is gone through."""
        return self.add(yamlfile.load(path, AnnotationFile), shipped=shipped)

    def add(
        self, document: yamlfile.Document[AnnotationFile], *, shipped: bool, rank: Rank = Rank.GIVEN, origin: str = ""
    ) -> Iterator[Routine]:
        library = _library(document, document.path, shipped=shipped)
        rank = Rank.SHIPPED if shipped else rank
        library = replace(library, rank=rank, origin=origin or rank.name.lower())
        sources, classes = _read(document, library), list(_classes(document, library))
        insort(self.libraries, library, key=lambda each: each.rank)
        layers = self._templates if library.is_cxx else self._sources
        for name, overloads in sources.items():
            layers[name] = sorted([*layers.get(name, ()), overloads], key=lambda each: each[0].library.rank)
        self._classes = sorted([*self._classes, *classes], key=lambda each: each.library.rank)
        vars(self).pop("types", None)
        return (source.routine for overloads in sources.values() for source in overloads)

    def subject_to(self, objection: Objection) -> Catalog:
        """A copy for one source. `objection` is asked only about the names that are looked up."""
        copy = Catalog(objection)
        copy.libraries, copy._classes = list(self.libraries), self._classes
        copy._sources, copy._templates = dict(self._sources), dict(self._templates)
        return copy

    @property
    def digests(self) -> list[str]:
        """Of the files that were read."""
        return [library.document.digest for library in self.libraries]

    @property
    def template_libraries(self) -> list[Library]:
        return [library for library in self.libraries if library.is_cxx]

    @cached_property
    def types(self) -> dict[str, Class]:
        return {each.model.name: each for each in self._classes if not self._objection(each.library, each.model.name)}

    def templates(self, name: str) -> tuple[Routine, ...]:
        """Of the C++ files. An entry with `*` for the class serves the methods that have none of their own."""
        found = self._top(self._templates, name)
        found = found or self._top(self._templates, re.sub(r"::\w+(?=::[^:]+$)", "::*", name))
        return tuple(dict.fromkeys(source.routine for source in found))

    def role(self, name: str) -> tuple[Library | None, Role]:
        """Among the `lists` of the C++ files."""
        found = (each for each in reversed(self.libraries) if name in each.roles and not self._objection(each, name))
        return next(((library, library.roles[name]) for library in found), (None, Role()))

    def templates_of(self, library: Library, *, internal: bool = False) -> list[Routine]:
        names = (name for name, layers in self._templates.items() if any(s[0].library is library for s in layers))
        own = (source for name in names for source in self._top(self._templates, name) if source.library is library)
        return [s.routine for s in own if s.document.value.functions[s.index].internal == internal]

    def withheld(self, name: str) -> list[tuple[Routine, str]]:
        """If files annotate this name but none holds: a routine of each, and why it does not."""
        layers = [*self._sources.get(name, ()), *self._templates.get(name, ())]
        found = [(first.routine, self._objection(first.library, name)) for first, *_ in layers]
        return found if all(why for _, why in found) else []

    def _top(self, layers: _Layers, name: str) -> list[_Source]:
        return next((each for each in reversed(layers.get(name, ())) if not self._objection(each[0].library, name)), [])

    def __getitem__(self, name: str) -> tuple[Routine, ...]:
        if not (found := self._top(self._sources, name)):
            raise KeyError(name)
        # Family members that differ only in placeholders which the entry does not use give the same routine.
        return tuple(dict.fromkeys(source.routine for source in found))

    def __contains__(self, name: object) -> bool:
        return name in self._sources and bool(self._top(self._sources, str(name)))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._sources if self._top(self._sources, name))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def yaml_files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = sorted(file for file in path.iterdir() if file.suffix in (".yaml", ".yml") and file.name[0] != ".")
    except OSError as error:
        raise InputError(path, 0, f"cannot read it: {error.strerror}") from None
    if not files:
        raise InputError(path, 0, "the folder holds no .yaml or .yml file")
    return files


def _library(document: yamlfile.Document[AnnotationFile], path: Path, *, shipped: bool) -> Library:
    file = document.value
    prelude_line, headers_line = document.text_line("prelude"), document.line("headers")
    library = Library(file.library, path, document, file.headers, file.prelude, prelude_line, shipped, headers_line)
    library = replace(library, is_cxx=file.language == "c++", include_prefixes=file.include_prefixes)
    return replace(library, link=file.link, constants=tuple(file.constants.items()))


def _classes(document: yamlfile.Document[AnnotationFile], library: Library) -> Iterator[Class]:
    for index, entry in enumerate(document.value.types):
        line, first = document.line("types", index), document.text_line("types", index, "means")
        for values in _choices((), entry.variants, library.path, line):
            if not _NAME.fullmatch(name := _substitute(entry.name, values, library.path, line)):
                raise InputError(library.path, line, f"`{name}` is not the name of a class")
            spelling = f"{namespace_of(library)}::{name.rpartition('::')[2]}"
            model = Model(name, spelling, entry.members, entry.count, entry.inline, entry.swap, entry.pointer)
            yield Class(model, library, _substitute(entry.means, values, library.path, first), first)


def _read(document: yamlfile.Document[AnnotationFile], library: Library) -> dict[str, list[_Source]]:
    file, path = document.value, library.path
    sources: dict[str, list[_Source]] = {}
    count = 0
    for index, entry in enumerate(file.functions):
        if entry.unfinished:
            continue
        line = document.line("functions", index)
        for values in _choices(file.families, entry.variants, path, line):
            for pattern in entry.names or (entry.name,):
                name = _substitute(pattern, values, path, line)
                if not (_CXX_NAME if library.is_cxx else _NAME).fullmatch(name):
                    raise InputError(path, line, f"`{name}` is not the name of a function")
                if (count := count + 1) > MAX_ROUTINES:
                    raise InputError(path, line, f"the file passes the limit of {MAX_ROUTINES:,} routines")
                overloads = sources.setdefault(name, [])
                first = overloads[0].index if overloads else index
                if first != index and (entry.effects or file.functions[first].effects):
                    where = document.line("functions", first)
                    raise InputError(path, line, f"`{name}` is on line {where} too; only meanings can be overloads")
                overloads.append(_Source(name, library, document, index, values))
    return sources


def _choices(
    families: Sequence[dict[str, str]], variants: Sequence[dict[str, str]], path: Path, line: int
) -> Iterator[dict[str, str]]:
    """Each family member with each variant. A variant's values may use the member's."""
    for member in families or ({},):
        for variant in variants or ({},):
            yield member | {key: _substitute(value, member, path, line) for key, value in variant.items()}


def _substitute(text: str, values: Mapping[str, str], path: Path, line: int) -> str:
    """`line` is the line on which `text` starts."""
    if "$" not in text:
        return text
    try:
        return Template(text).substitute(values)
    except (KeyError, ValueError):
        matches = Template.pattern.finditer(text)
        bad = next(m for m in matches if not m["escaped"] and (m["named"] or m["braced"]) not in values)
        if bad["invalid"] is None:
            cause = f"`{bad[0]}` has no value in `families` or `variants`"
        else:
            cause = "`$` must start a placeholder such as `${T}`; write `$$` for the character itself"
        raise InputError(path, line + text.count("\n", 0, bad.start()), cause) from None
