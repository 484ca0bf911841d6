"""Load as much of an annotation file as is sound, and note what is wrong with the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from string import Template

from optimizer.authoring.faults import Faults
from optimizer.authoring.located import Annotations, Located
from optimizer.errors import InputError, suggestion
from optimizer.library.catalog import MAX_ROUTINES, Catalog, Routine
from optimizer.library.schema import Entry, TypeEntry
from optimizer.yamlfile import Key

CLAUSE_KEYS = ("covers", "requires", "usually", "pays")
STAND_INS = {"functions": {"name": "?", "unfinished": True}}
"""What takes the place of a faulty entry, so that the others keep their positions."""

_FAULTY = Entry.model_validate(STAND_INS["functions"])


def add_sound(document: Annotations, catalog: Catalog, faults: Faults, *, shipped: bool) -> list[Routine] | None:
    """Returns the routines that were added, or None if a fault leaves nothing of the file."""
    file = document.value
    for index, entry in enumerate(file.functions):
        if entry.unfinished and entry != _FAULTY:
            names = ", ".join(f"`{name}`" for name in entry.names or (entry.name,))
            faults.warn(document.place("functions", index), f"{names} is unfinished, so its calls are left alone")
        elif not _has_values(document, entry, faults, "functions", index):
            document = _without(document, index)
    known = [_has_values(document, each, faults, "types", index) for index, each in enumerate(file.types)]
    while all(known):
        try:
            return list(dict.fromkeys(catalog.add(document, shipped=shipped)))
        except InputError as error:
            entries = enumerate(document.value.functions)
            blamed = [at for at, each in entries if document.line("functions", at) == error.line and each != _FAULTY]
            key = ("functions", blamed[0], "names" if file.functions[blamed[0]].names else "name") if blamed else ()
            faults.error(document.places(*key)[0] if key else (error.line, error.column or 1), error.cause)
            if not blamed or f"{MAX_ROUTINES:,}" in error.cause:
                break
            document = _without(document, blamed[0])
    return None


def name_of(routine: Routine) -> Located:
    """As its entry has it."""
    document, entry = routine.library.document, routine.entry
    keys = [("names", at) for at, name in enumerate(entry.names) if routine.filled(name) == routine.name]
    return Located.at(routine.name, document.places("functions", routine.index, *(keys[0] if keys else ("name",)))[0])


def meaning_of(routine: Routine) -> Located:
    written = Located.of(routine.library.document, routine.entry.means, "functions", routine.index, "means")
    return written.filled(routine.values)


def clauses_of(routine: Routine) -> Iterator[tuple[str, Located]]:
    """Each with its key, in the order in which they are evaluated."""
    for key in CLAUSE_KEYS:
        for at, text in enumerate(getattr(routine.entry, key)):
            written = Located.of(routine.library.document, text, "functions", routine.index, key, at)
            if (clause := written.filled(routine.values).stripped()).text:
                yield key, clause


def _without(document: Annotations, index: int) -> Annotations:
    functions = list(document.value.functions)
    functions[index] = _FAULTY
    return replace(document, value=document.value.model_copy(update={"functions": tuple(functions)}))


def _has_values(document: Annotations, entry: Entry | TypeEntry, faults: Faults, *keys: Key) -> bool:
    """Whether each placeholder has one in every member of the family and every variant."""
    families = document.value.families if isinstance(entry, Entry) else ()
    shared, variants = _given(families), _given(entry.variants)
    texts: dict[tuple[Key, ...], str] = {("name",): entry.name, ("means",): entry.means}
    for key in ("names", *CLAUSE_KEYS):
        texts |= {(key, at): text for at, text in enumerate(getattr(entry, key, ()))}
    values = {("variants", at, key): text for at, each in enumerate(entry.variants) for key, text in each.items()}
    is_sound = True
    for where, text in (texts | values).items():
        given = shared if where in values else {k: shared.get(k) or variants.get(k, False) for k in shared | variants}
        for match in Template.pattern.finditer(text):
            name = match["named"] or match["braced"]
            if match["escaped"] or given.get(name):
                continue
            if not name:
                cause = "`$` must start a placeholder such as `${T}`; write `$$` for the character itself"
            elif name in given:
                cause = f"`{match[0]}` has a value in only some items of `families` or `variants`"
            else:
                cause = f"`{match[0]}` has no value in `families` or `variants`{suggestion(name, given)}"
            faults.error(Located.of(document, text, *keys, *where).places[match.start()], cause)
            is_sound = False
    return is_sound


def _given(choices: tuple[Mapping[str, str], ...]) -> dict[str, bool]:
    """For each placeholder, whether all of them have it."""
    return {name: all(name in other for other in choices) for name in set[str]().union(*choices)}
