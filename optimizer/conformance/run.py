"""Test the meanings of one annotation file against the real library."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from string import Template

from optimizer.conformance.compilers import Toolchain
from optimizer.conformance.cxx import check_cxx
from optimizer.conformance.cxx_uses import subjects_of
from optimizer.conformance.meanings import MeaningSource, Subject
from optimizer.conformance.program import compare_pairs
from optimizer.conformance.results import Conformance, Verdict
from optimizer.errors import InputError, suggestion
from optimizer.library.catalog import Catalog, Library, Routine, load_catalog


def check_conformance(
    path: Path | str,
    flags: Sequence[str] = (),
    *,
    routines: Collection[str] = (),
    annotations: Sequence[Path | str] = (),
    tolerance: float | None = None,
    seed: int = 0,
) -> Conformance:
    """`flags` build the real library, or link it. `annotations` hold other meanings that the file's own call.

    Raises InputError if the file is at fault or the test does not build.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(path, 0, "this is a folder; name one annotation file")
    if tolerance is not None and not (tolerance >= 0 and math.isfinite(tolerance)):
        raise InputError(path, 0, f"the tolerance must be a number of 0 or more, not {tolerance}")
    catalog = load_catalog([*map(Path, annotations), path])
    library = catalog.libraries[-1]
    own = [each for each in catalog.templates_of(library) if each.effects] + routines_of(catalog, library)
    drafts = _drafts(library)
    templates = [each.name for each in subjects_of(library, catalog)] if library.is_cxx else []
    if routines:
        _check_names(library, routines, [each.name for each in own] + [each.name for each in drafts] + templates)
        own = [each for each in own if each.name in routines]
        drafts = [each for each in drafts if each.name in routines]
    excuses = {each: excuse for each in own if (excuse := _excuse(each, is_named=bool(routines)))}
    verdicts = [Verdict(each.name, each.line, "untested", cause=excuse) for each, excuse in excuses.items()] + drafts
    if library.is_cxx:
        verdicts += check_cxx(library, catalog, flags, routines, tolerance, seed)
    else:
        subjects = [Subject(each) for each in own if each not in excuses and not each.internal]
        verdicts += try_subjects(subjects, catalog, flags, tolerance=tolerance, seed=seed)
    return Conformance(path, tuple(sorted(verdicts, key=lambda verdict: verdict.line)))


def routines_of(catalog: Catalog, library: Library) -> list[Routine]:
    return [routine for found in catalog.values() for routine in found if routine.library is library]


def try_subjects(
    subjects: Sequence[Subject],
    catalog: Catalog,
    flags: Sequence[str] = (),
    *,
    tolerance: float | None = None,
    seed: int = 0,
    shrinks: bool = True,
) -> list[Verdict]:
    """One verdict for each. They are all of one file."""
    if not subjects:
        return []
    meanings = MeaningSource(subjects, catalog, tolerance)
    return compare_pairs(meanings.source, Toolchain.of(meanings.libraries, flags), seed=seed, shrinks=shrinks)


def _excuse(routine: Routine, *, is_named: bool) -> str:
    if routine.effects:
        return "effects only, which `annopt annotation lint` checks"
    if routine.internal and is_named:
        return "internal, so it is tested through the routines that call it"
    return routine.filled(routine.entry.testing.skip).strip() if routine.entry.testing else ""


def _drafts(library: Library) -> list[Verdict]:
    file = library.document.value
    drafts = [
        Verdict(
            Template(Template(name).safe_substitute(variant)).safe_substitute(member),
            library.document.line("functions", index),
            "untested",
            cause="unfinished",
        )
        for index, entry in enumerate(file.functions)
        if entry.unfinished
        for member in file.families or ({},)
        for variant in entry.variants or ({},)
        for name in entry.names or (entry.name,)
    ]
    return list(dict.fromkeys(drafts))


def _check_names(library: Library, wanted: Collection[str], known: Sequence[str]) -> None:
    for name in wanted:
        if name not in known:
            nearest = suggestion(name, known)
            raise InputError(library.path, 0, f"the file has no routine `{name}`{nearest}")
