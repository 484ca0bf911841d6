"""Tell what annopt knows of an annotated routine."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from optimizer.authoring.entries import CLAUSE_KEYS, clauses_of
from optimizer.authoring.inventory import whole_catalog
from optimizer.authoring.lint import command_for, isolated
from optimizer.authoring.modelling import Footprint, Modeller
from optimizer.authoring.normalform import Case, cases
from optimizer.checking.diagnostics import shown
from optimizer.errors import InputError, suggestion
from optimizer.ir.region import Refusal
from optimizer.library.catalog import Catalog, Routine

_LABEL = 13
_EFFECTS = {
    "pure": "its result depends on its arguments alone, and it touches no memory",
    "communicates": "it passes messages between ranks",
    "computes": "it reads and writes what its arguments lead to",
    "io": "it does input or output",
    "clock": "it reads a clock",
    "exits": "it ends the program",
    "allocates": "it returns new memory",
    "releases": "it frees memory",
    "threads": "it sets OpenMP's thread count",
    "exchanges": "it exchanges its two operands",
}
_Row = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class RoutineView:
    name: str
    library: str
    path: Path
    line: int
    means: str
    effects: str
    clauses: tuple[tuple[str, str], ...]
    """Each with its key."""
    notes: tuple[str, ...]
    footprint: Footprint | None = None
    cases: tuple[Case, ...] = ()
    obstacle: str = ""
    """Why a meaning has no footprint."""


def show_routine(name: str, annotations: Iterable[Path | str] = (), flags: Sequence[str] = ()) -> list[RoutineView]:
    """One view for each overload. Raises `InputError` if there is none."""
    catalog = whole_catalog(annotations, flags)
    found = catalog.get(name) or catalog.templates(name)
    if not found:
        raise _unknown(name, catalog)
    return isolated(partial(_views, found, catalog, flags), found[0].library.path)


def _unknown(name: str, catalog: Catalog) -> InputError:
    for library in catalog.libraries:
        for index, entry in enumerate(library.document.value.functions):
            if entry.unfinished and name in (entry.name, *entry.names):
                line, column = library.document.place("functions", index)
                return InputError(library.path, line, f"`{name}` is unfinished, so it has no meaning yet", column)
    templates = (routine.name for library in catalog.template_libraries for routine in catalog.templates_of(library))
    hint = suggestion(name, {*catalog, *templates}) or "; pass its YAML file with --annotations"
    return InputError(name or "NAME", 0, f"no annotation has this routine{hint}")


def _views(routines: Sequence[Routine], catalog: Catalog, flags: Sequence[str]) -> list[RoutineView]:
    return [_analysed(routine, catalog, flags) if routine.means else _view(routine) for routine in routines]


def _view(routine: Routine) -> RoutineView:
    notes = {
        "its sums may be reordered": routine.open_sums and bool(routine.means),
        "the library may run it on threads": routine.threaded,
        "it may hold on to a pointer": routine.keeps,
        "it may set `errno`": routine.sets_errno,
        "it is only a part of other meanings": routine.internal,
    }
    return RoutineView(
        *(routine.name, routine.library.name, routine.library.path),
        *(routine.library.document.line("functions", routine.index), routine.means, routine.effects),
        tuple((key, " ".join(clause.text.split())) for key, clause in clauses_of(routine)),
        tuple(note for note, holds in notes.items() if holds),
    )


def _analysed(routine: Routine, catalog: Catalog, flags: Sequence[str]) -> RoutineView:
    view = _view(routine)
    if routine.library.is_cxx:
        return replace(view, obstacle="it is a template, so they depend on the call; `annopt explain` shows them there")
    try:
        expansion = Modeller([routine], catalog, command_for(routine.library, flags)).expand(routine)
    except Refusal as refusal:
        return replace(view, obstacle=f"annopt cannot model the meaning: {refusal.cause}")
    except InputError as error:
        if not routine.library.shipped:
            raise
        return replace(view, obstacle=f"its headers cannot be read: {error.cause}")
    return replace(view, footprint=Footprint.of(expansion), cases=tuple(cases(expansion)))


def routine_text(views: Sequence[RoutineView]) -> str:
    return "\n".join(_text(view) for view in views)


def _text(view: RoutineView) -> str:
    head = f"{shown(view.path)}:{view.line}: `{view.name}`, of the library {view.library}\n"
    parts = [head, _table(_rows(view))]
    for case in view.cases:
        parts += [f"\nAs annopt sees it{f', where {case.title}' if case.title else ''}:\n", _table(_case_rows(case))]
    return "".join(parts)


def _rows(view: RoutineView) -> Iterator[_Row]:
    yield "Effects", [f"{view.effects}: {_EFFECTS.get(view.effects, '')}".rstrip(": ")] if view.effects else []
    yield "Means", view.means.rstrip().splitlines()
    for key in CLAUSE_KEYS:
        yield key.capitalize(), [text for own, text in view.clauses if own == key]
    yield "Notes", view.notes
    if view.footprint:
        yield "Reads", _listed(view.footprint.reads or ["no memory"])
        yield "Writes", _listed(view.footprint.writes or ["no memory"])
        patterns = dict.fromkeys(name for case in view.cases for name in case.patterns)
        is_known = not all(case.obstacle for case in view.cases)
        yield "Pattern", _listed(patterns or ["none, as it has no loop" if is_known else "it depends on the call"])
    yield "Accesses", [f"unknown: {view.obstacle}"] if view.obstacle else []


def _case_rows(case: Case) -> Iterator[_Row]:
    yield "Obstacle", [case.obstacle] if case.obstacle else []
    yield "Assumes", _listed(case.assumes)
    yield "Does", case.loops or ([] if case.obstacle else ["nothing"])
    yield from (("Reads", _listed(case.reads)), ("Writes", _listed(case.writes)), ("Pattern", _listed(case.patterns)))


def _listed(items: Iterable[str]) -> list[str]:
    """No item is cut in two."""
    whole = ", ".join(item.replace(" ", "\0") for item in items)
    lines = textwrap.wrap(whole, 120 - _LABEL, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _table(rows: Iterable[_Row]) -> str:
    lines = ((f"  {label}:" if not at else "", line) for label, values in rows for at, line in enumerate(values))
    return "".join(f"{label:{_LABEL}}{line}".rstrip() + "\n" for label, line in lines)
