"""From a function's name to the C text of its gradient."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from optimizer import pipeline
from optimizer.backend import markers
from optimizer.backend.rendering import render, wrapped
from optimizer.batch import TIME_LIMIT
from optimizer.errors import InputError, suggestion
from optimizer.files import read_source
from optimizer.frontend.commands import CompileCommand, find_commands, find_database, project_of
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.guests import Locate
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.frontend.standalone import declarations_for, extents_of, parameters_of, row_lengths_of
from optimizer.frontend.text import words_of
from optimizer.gradients import cxx
from optimizer.gradients.derivatives import Rules
from optimizer.gradients.interface import interface_of
from optimizer.gradients.listing import PREFIX, Listing
from optimizer.gradients.primal import primal_of
from optimizer.gradients.versions import usual_conditions, version
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, Origin, Source, Stmt
from optimizer.kernels.plain import Overlay
from optimizer.library.catalog import Catalog, Routine
from optimizer.options import Options, Setup, prepare
from optimizer.planning.patterns import Pattern, using
from optimizer.planning.schedule import Step
from optimizer.project.cache import Cache
from optimizer.project.failures import explain
from optimizer.project.indexing import build_index
from optimizer.rewriter import Rewriter
from optimizer.scope.selection import Selection

DEFAULT_MEMORY = 1 << 30
_RECURSION_LIMIT = 10_000
_EDGE_ROWS = Pattern("gradient", "region", "openmp", {}, (Step("unswitch", "", {}, Path(__file__), 0),))
"""Once its first and last columns are peeled, a gather still asks at each point whether its row is at an edge."""

T = TypeVar("T")


@dataclass(frozen=True)
class Gradient:
    name: str
    prototype: str
    text: str
    lengths: tuple[tuple[str, str], ...]
    """Each parameter that the function itself lacks, and its number of elements."""
    steps: tuple[str, ...]
    """What was done to each of its regions."""


@dataclass(frozen=True)
class _Request:
    function: str
    wrt: Sequence[str]
    of: Sequence[str]
    lengths: Mapping[str, str] = field(hash=False)
    memory: int


@dataclass(frozen=True)
class _Draft:
    gradient: Gradient
    """Its text is only the title."""
    tuned: str
    """The part that goes through the pipeline, which looks into no function that `rest` defines."""
    rest: str


def generate_gradient(
    file: Path | str,
    function: str,
    wrt: Sequence[str],
    *,
    of: Sequence[str] = (),
    lengths: Mapping[str, str] | None = None,
    memory: int = DEFAULT_MEMORY,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
) -> Gradient:
    """The reverse-mode gradient of `function` by the arguments in `wrt`, as stand-alone C.

    `of` names the arrays that count as results, `lengths` has C expressions for the lengths of arrays, and `memory`
    is the budget of checkpoints in bytes. Writes nothing. Raises `InputError` for what cannot be differentiated.
    """
    if isinstance(wrt, str) or isinstance(of, str) or not wrt or not 0 <= memory < 1 << 62:
        raise ValueError("`wrt` and `of` are lists of names, `wrt` has at least one, and `memory` is a number of bytes")
    path, folder = Path(file), None if build is None else Path(build)
    (command,) = find_commands([path], folder, flags)
    if isinstance(command, InputError):
        raise command
    setup, locate = prepare(options or Options()).for_file(path), None
    if database := find_database([path], folder, flags):
        cores = len(os.sched_getaffinity(0))
        locate = build_index(project_of(database, flags), Cache(), cores, TIME_LIMIT, lambda _: None)[0].locate
    request = _Request(function, wrt, of, lengths or {}, memory)
    draft = _isolated(partial(_derive, command, request, setup, locate))
    if isinstance(draft, Killed | Bug):
        raise explain(draft, command, TIME_LIMIT)
    with TemporaryDirectory() as work:
        tuned = _isolated(partial(_optimized, draft.tuned, command, setup, Path(work) / "gradient.c"))
    if isinstance(tuned, Killed | Bug):
        tuned = draft.tuned, (f"left plain: {explain(tuned, command, TIME_LIMIT).cause}",)
    return replace(draft.gradient, text=draft.gradient.text + tuned[0] + draft.rest, steps=tuned[1])


def _isolated(task: Callable[[], T]) -> T | Killed | Bug:
    ((_, result),) = run_isolated([task], 1, TIME_LIMIT)
    if isinstance(result, InputError):
        raise result
    return result


def _derive(command: CompileCommand, request: _Request, setup: Setup, locate: Locate | None) -> _Draft:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    text = markers.revert(read_source(command.file), command.file)
    unit, routines, setup, _ = pipeline.parse(command, text, setup, locate)
    if stand_ins := _stand_ins(unit.words, setup.catalog):
        setup = replace(setup, catalog=Overlay(setup.catalog, stand_ins), stand_alone=True)
        unit, routines, setup, _ = pipeline.parse(command, text, setup, locate)
    unit.is_rewritten = False
    defined = {cursor.spelling: cursor for cursor, _ in unit.definitions()}
    if (cursor := defined.get(request.function)) is None:
        cause = f"it defines no function `{request.function}`{suggestion(request.function, defined)}"
        raise InputError(command.file, 0, cause)
    function, name = unit.lower(cursor), f"{request.function}_grad"
    try:
        if unit.is_cxx:
            namesakes = [each for each, _ in unit.definitions() if each.spelling == request.function]
            if len(namesakes) > 1 or cursor.kind.name != "FUNCTION_DECL":
                raise Refusal("language", None, "it is overloaded, or a member of a class")
            cxx.check_parameters(function)
        primal = primal_of(unit, function, routines)
        extents = extents_of(unit, cursor), row_lengths_of(cursor)
        interface = interface_of(function, primal, request.wrt, request.of, request.lengths, *extents)
        rules = Rules(setup.catalog, command, routines)
        versions = [version(interface, each, rules) for each in dict.fromkeys((usual_conditions(interface), ()))]
        listing = Listing(name, function.parameters, interface, versions, unit.taken_names | {name})
        parameters, statics = parameters_of(unit, cursor), listing.statics
        parameters = listing.plain_parameters() if unit.is_cxx else parameters
        words = (set(words_of(" ".join(parameters))) | listing.words) - {each.name for each in function.parameters}
        if unit.is_cxx:
            cxx.check_names(words & {*unit.taken_names, *statics})
        needed = cxx.INCLUDES if unit.is_cxx else declarations_for(unit, cursor, words, statics)
    except Refusal as refusal:
        origin = refusal.origin or Origin(str(command.file), unit.text_of(unit.main).line(function.span.start))
        cause = f"`{request.function}` cannot be differentiated: {refusal.cause}"
        raise InputError(origin.file, origin.line, cause) from None

    prototype, notes = listing.prototype(parameters), listing.notes()
    first, *others = map(listing.version, versions)
    rest = [*(line for lines in others for line in lines), *listing.public(prototype, request.memory)]
    every = "\n".join((*first, *rest))
    head, support = (render(f"gradient/{part}", p=PREFIX, text=every) for part in ("head", "support"))
    values = {"function": request.function, "file": command.file.name, "notes": notes, "is_scalar": bool(primal.result)}
    title = render("gradient/title", name=name, outputs=len(interface.outputs), **values)
    tuned = "\n".join([*needed, *wrapped([f"{prototype};"]), "", *head, *first, ""])
    gradient = Gradient(name, prototype, "\n".join([*title, ""]), tuple(notes), ())
    return _Draft(gradient, tuned, "\n".join([*support, *rest]))


def _stand_ins(words: Iterable[str], catalog: Catalog) -> list[Routine]:
    """The routines that make and free a library's objects, as if they had meanings."""
    found = (routine for word in sorted(words) for routine in catalog.get(word, ()) if routine.entry.stand_in)
    return [replace(routine, effects="", means=routine.filled(routine.entry.stand_in)) for routine in found]


def _optimized(plain: str, original: CompileCommand, setup: Setup, file: Path) -> tuple[str, tuple[str, ...]]:
    """The pipeline's work on the last function. The sums of adjoints have no order that anybody wrote."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    file.write_bytes(text := plain.encode(errors="surrogateescape"))
    command = replace(original, file=file, flags=_flags_for_copy(original))
    allocator = replace(setup.catalog["malloc"][0], name=f"{PREFIX}new", builtin=False)
    allocator = replace(allocator, library=replace(allocator.library, shipped=False))
    setup = replace(setup, catalog=Overlay(setup.catalog, [allocator]), stand_alone=True)
    try:
        unit, routines, setup, _ = pipeline.parse(command, text, setup)
    except InputError as error:
        raise InputError(original.file, 0, f"the gradient cannot be compiled: {error.cause}") from None
    written = text.split(b"\n")

    def opened(block: Block) -> Block:
        def one(stmt: Stmt) -> Stmt:
            if isinstance(stmt, Source):
                return replace(stmt, body=opened(stmt.body))
            if isinstance(stmt, Assign) and b" +=" in written[stmt.origin.line - 1]:
                return replace(stmt, origin=replace(stmt.origin, open_loops=ALWAYS_OPEN))
            return stmt.map_blocks(opened)

        return tuple(map(one, block))

    rewriter = Rewriter(unit, routines, setup, Selection(unit, routines, setup.wanted(text, command.file)))
    function, holder = list(unit.functions())[-1]
    with using((_EDGE_ROWS, *setup.recipes.patterns)):
        findings = list(rewriter.optimize(replace(function, body=opened(function.body)), holder))
    steps = tuple(f"optimized: {each.reason}" for each in findings if each.status == "optimized")
    return rewriter.output().decode(errors="surrogateescape"), steps


def _flags_for_copy(command: CompileCommand) -> tuple[str, ...]:
    """Those that find headers. The gradient has a dialect of its own, and all the project's macros that it needs."""
    kept = (each for each in parse_flags(command.flags) if each.name in ("-I", "-isystem", "-idirafter", "--sysroot"))
    return ("-x", "c", *(word for flag in kept for word in flag.words))
