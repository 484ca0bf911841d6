"""Find every fault of an annotation file that shows without running its library."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from importlib import resources
from pathlib import Path
from typing import TypeVar

from optimizer import yamlfile
from optimizer.authoring import signatures
from optimizer.authoring.compiling import Compiled, is_missing, unaliased
from optimizer.authoring.entries import STAND_INS, add_sound, meaning_of
from optimizer.authoring.faults import Fault, Faults, Lint
from optimizer.authoring.inventory import whole_catalog
from optimizer.authoring.located import ELSEWHERE
from optimizer.authoring.modelling import Modeller
from optimizer.batch import TIME_LIMIT
from optimizer.conformance.compilers import Toolchain
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, command_of
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, expand, parse_flags
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Call, Opaque, Source, Stmt
from optimizer.ir.walk import statements
from optimizer.library.catalog import Catalog, Library, Routine, load_catalog, yaml_files
from optimizer.library.schema import AnnotationFile

T = TypeVar("T")

UNMODELLED = "annopt cannot model the meaning of `{}`, so its calls are left alone: "


def lint_annotations(paths: Iterable[Path | str] = (), flags: Sequence[str] = ()) -> Lint:
    """`paths` are files and folders; with none, the shipped files. `flags` find the libraries' headers."""
    shipped = yaml_files(Path(str(resources.files("optimizer.annotations"))))
    files = list(dict.fromkeys(file for path in paths for file in yaml_files(Path(path))))
    own, catalog = {os.path.realpath(file) for file in shipped}, whole_catalog((), flags) if files else load_catalog([])
    others = [file for file in files if os.path.realpath(file) not in own]

    def task(path: Path) -> Lint:
        for other in others:  # A meaning may call one in another file.
            with suppress(InputError):
                catalog.read(other, shipped=False)
        return lint_file(path, catalog, flags, shipped=path not in others, may_be_absent=not files)

    every = files or shipped
    tasks = [partial(task, path) for path in every]
    results = sorted(run_isolated(tasks, len(os.sched_getaffinity(0)), TIME_LIMIT), key=lambda each: each[0])
    parts = [each if isinstance(each, Lint) else _failed(failure(each, every[at])) for at, each in results]
    faults = tuple(dict.fromkeys(fault for part in parts for fault in part.faults))
    return Lint(tuple(every), faults, sum(part.routines for part in parts), sum(part.compared for part in parts))


def isolated(task: Callable[[], T], path: Path) -> T:
    """Runs it in a child process. `path` is blamed for a crash."""
    ((_, result),) = run_isolated([task], 1, TIME_LIMIT)
    if isinstance(result, InputError | Killed | Bug):
        raise failure(result, path)
    return result


def failure(result: InputError | Killed | Bug, path: Path) -> InputError:
    if isinstance(result, Killed):
        return InputError(path, 0, f"reading it was ended by {result.cause.name}; the time limit is {TIME_LIMIT:g} s")
    return InputError(path, 0, str(result)) if isinstance(result, Bug) else result


def command_for(library: Library, flags: Sequence[str]) -> CompileCommand:
    """With which its headers are read. A file's own flags are data, so only folders and macros are taken from them."""
    toolchain = Toolchain.of([library], ())
    described = (flag for flag in toolchain.described if flag.name in (*SEARCH_PATHS, *FORCED_INCLUDES, "-D", "-U"))
    given = list(parse_flags(expand(flags, Path.cwd())))
    beside = [f"-idirafter{Path(flag.name).parent}" for flag in given if flag.is_input]
    words = [word for flag in (*given, *described) for word in flag.words]
    return command_of(library.path, Path.cwd(), [*toolchain.compiler, *words, *beside])


def lint_file(
    path: Path, catalog: Catalog, flags: Sequence[str], *, shipped: bool = False, may_be_absent: bool = False
) -> Lint:
    """For a child process. It adds the file to `catalog`. With `may_be_absent`, the library need not be installed."""
    document, errors = yamlfile.salvage(path, AnnotationFile, STAND_INS)
    faults = Faults(path, document.lines if document else [])
    for error in errors:
        faults.error_about(error.cause, (error.line, error.column), error.cause)
    routines = (document and add_sound(document, catalog, faults, shipped=shipped)) or []
    own = [each for each in catalog.libraries if each.document is document and each.roles]
    library, compared = routines[0].library if routines else next(iter(own), None), 0
    try:
        compared = _check(library, routines, catalog, flags, faults, may_be_absent=may_be_absent) if library else 0
    except InputError as error:
        is_own, cause = error.path == path, error.cause
        place = (error.line, error.column or 1) if is_own and error.line else ELSEWHERE
        is_elsewhere = not is_own and error.path.name != "annotations.c"
        cause = f"in {error.path}:{error.line}: {cause}" if is_elsewhere and error.line else cause
        (faults.warn if may_be_absent and "pkg-config" in cause else faults.error)(place, cause)
    return Lint((path,), tuple(faults.sorted()), len(routines) + sum(len(each.roles) for each in own), compared)


def _check(
    library: Library,
    routines: Sequence[Routine],
    catalog: Catalog,
    flags: Sequence[str],
    faults: Faults,
    *,
    may_be_absent: bool,
) -> int:
    compared, command = 0, command_for(library, flags)
    headers = signatures.read_headers(library, command)
    if headers and may_be_absent and (missing := next(filter(is_missing, headers[1].complaints()), None)):
        faults.warn(headers[0].place_of_byte(missing.offset), "not checked, as this header is not installed")
        return 0
    compiled = Compiled(library, routines, catalog, command, faults)
    if headers is None:
        key = "`testing`, as `headers`" if library.is_cxx else "`headers`"
        cause = f"no routine was compared with its declaration; list the library's header under {key}"
        faults.warn(library.document.place("library"), cause)
    elif signatures.are_sound(*headers, faults):
        compared = signatures.compare(routines, compiled, headers[1], faults)
        compared += signatures.compare_listed(library, headers[1], faults)
    if not library.is_cxx:
        signatures.check_overloads(routines, compiled, faults)
        if compiled.is_sound:
            _model([routine for routine in routines if routine.means], catalog, command, compiled, faults)
    return compared


def _model(
    routines: Sequence[Routine], catalog: Catalog, command: CompileCommand, compiled: Compiled, faults: Faults
) -> None:
    modeller = Modeller(routines, catalog, command)
    drafts = {each.name for own in catalog.libraries for each in own.document.value.functions if each.unfinished}
    for routine in routines:
        if routine.internal and any(handle.constants for handle in routine.library.document.value.handles):
            continue  # Its callers choose among its branches.
        try:
            modeller.expand(routine)
        except Refusal as refusal:
            cause = unaliased(refusal.cause).removeprefix(f"in the meaning of `{routine.name}`, ")
            body = compiled.declared.lower(compiled.alias(routine), modeller.shared).body
            sources = (each for each in statements(body) if isinstance(each, Source))
            blamed = [s for s in sources if any(_is_cause(each, cause) for each in statements((s,)))]
            innermost = min(blamed, key=lambda each: len(statements((each,))), default=None)
            place = compiled.text.place_of_byte(innermost.start) if innermost else meaning_of(routine).places[0]
            if (called := re.match(r"it calls `(\w+)`, which has no annotation", cause)) and called[1] in drafts:
                cause = f"it calls `{called[1]}`, which is unfinished"
            faults.warn(place, UNMODELLED.format(routine.name) + cause)


def _is_cause(stmt: Stmt, cause: str) -> bool:
    if isinstance(stmt, Call):
        return f"`{unaliased(stmt.callee.name)}`" in cause
    return isinstance(stmt, Opaque) and stmt.cause == cause


def _failed(error: InputError) -> Lint:
    return Lint((), (Fault(error.path, error.line, error.column, "error", error.cause),), 0, 0)
