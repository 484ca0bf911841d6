"""The library that `--prefer-library` names, and the forms of its routines."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.ir.expr import loads
from optimizer.ir.region import Refusal
from optimizer.ir.types import Pointer, Record
from optimizer.ir.walk import depth_of_whiles
from optimizer.library.catalog import Catalog, Library, Routine
from optimizer.library.expansion import Expansion, callee_of, expand
from optimizer.library.routines import Routines
from optimizer.recognition.forms import Form, forms
from optimizer.recognition.formulas import Formula


def routines_of(name: str, catalog: Catalog) -> tuple[Routine, ...]:
    """Those that a program can call by their symbol, in the order of their files."""
    single = (overloads[0] for overloads in catalog.values() if len(overloads) == 1)
    callable_ = [
        routine for routine in single if routine.means and routine.name.isidentifier() and not routine.internal
    ]
    if found := tuple(routine for routine in callable_ if name in _names(routine.library)):
        return found
    known = sorted({each for routine in callable_ for each in _names(routine.library)})
    raise InputError(
        f"--prefer-library {name}", 0, f"no annotation has this library; the choices are {', '.join(known)}"
    )


def _names(library: Library) -> set[str]:
    """Its own, that of its family (`cblas` for `cblas-matrix`), and that under which it is linked."""
    linked = [flag.removeprefix("-l") for flag in library.link if flag.startswith("-l")]
    return {library.name, library.name.rpartition("-")[0] or library.name, *linked[:1]}


class Forms:
    """For one file. A meaning is parsed and read only once a nest might be it."""

    def __init__(
        self, routines: Sequence[Routine], catalog: Catalog, command: CompileCommand, defined: Collection[str]
    ) -> None:
        """A routine that the file has `defined` is not the library's, and might come to call itself."""
        self._all = [routine for routine in routines if routine.name not in defined]
        self._routines = Routines(catalog, command, " ".join(routine.name for routine in self._all).encode())
        self._expansion = cache(self._expand)
        self._forms: dict[Routine, list[Form]] = {}

    def like(self, own: Formula) -> Iterator[Form]:
        types = {load.type for term in own.terms for factor in term.factors for load in loads(factor)}
        for routine in self._all:
            functions = self._routines.meanings(callee_of(routine))
            arrays = {p.type.target for f in functions for p in f.parameters if isinstance(p.type, Pointer)}
            is_near = types <= arrays and not any(isinstance(type_, Record) for type_ in arrays)
            if is_near and (expansion := self._expansion(routine)) and depth_of_whiles(expansion.body) == own.depth:
                if routine not in self._forms:
                    self._forms[routine] = forms(expansion)
                yield from self._forms[routine]

    def _expand(self, routine: Routine) -> Expansion | None:
        try:
            return expand(routine, self._routines)
        except Refusal:
            return None
