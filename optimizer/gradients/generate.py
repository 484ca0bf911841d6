"""From a function's name to the C text of its gradient."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer import pipeline
from optimizer.backend import markers
from optimizer.backend.rendering import Lines, render, wrapped
from optimizer.batch import TIME_LIMIT
from optimizer.errors import InputError, suggestion
from optimizer.files import read_source
from optimizer.frontend.commands import CompileCommand, find_commands, find_database, project_of
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.guests import Locate
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.frontend.standalone import declarations_for, parameters_of
from optimizer.gradients.derivatives import Rules
from optimizer.gradients.interface import interface_of
from optimizer.gradients.listing import PREFIX, Listing
from optimizer.gradients.primal import primal_of
from optimizer.gradients.versions import usual_conditions, version
from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, Origin, Source, Stmt
from optimizer.options import Options, Setup, prepare
from optimizer.planning.patterns import using
from optimizer.project.cache import Cache
from optimizer.project.failures import explain
from optimizer.project.indexing import build_index
from optimizer.rewriter import Rewriter
from optimizer.scope.selection import Selection

DEFAULT_MEMORY = 1 << 30
_RECURSION_LIMIT = 10_000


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
    with TemporaryDirectory() as work:
        ((_, result),) = run_isolated([partial(_generate, command, request, setup, locate, Path(work))], 1, TIME_LIMIT)
    if isinstance(result, Killed | Bug):
        raise explain(result, command, TIME_LIMIT)
    if isinstance(result, InputError):
        raise result
    return result


def _generate(command: CompileCommand, request: _Request, setup: Setup, locate: Locate | None, work: Path) -> Gradient:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    text = markers.revert(read_source(command.file), command.file)
    unit, routines, setup, _ = pipeline.parse(command, text, setup, locate)
    defined = {cursor.spelling: cursor for cursor, _ in unit.definitions()}
    if (cursor := defined.get(request.function)) is None:
        cause = f"it defines no function `{request.function}`{suggestion(request.function, defined)}"
        raise InputError(command.file, 0, cause)
    function, name = unit.lower(cursor), f"{request.function}_grad"
    try:
        if unit.is_cxx:
            raise Refusal("language", None, "it is C++, and only C can be")
        primal = primal_of(unit, function, routines)
        interface = interface_of(function, primal, request.wrt, request.of, request.lengths)
        rules = Rules(setup.catalog, command, routines)
        versions = [version(interface, each, rules) for each in dict.fromkeys((usual_conditions(interface), ()))]
        listing = Listing(name, function.parameters, interface, versions, unit.taken_names | {name})
        parameters = parameters_of(unit, cursor)
        own = set(re.findall(r"\w+", " ".join(parameters))) | listing.words
        statics = {each.name for each in listing.outside if each.storage == "static"}
        needed = declarations_for(unit, cursor, own - ({each.name for each in function.parameters} - statics), statics)
    except Refusal as refusal:
        line = unit.text_of(unit.main).line(function.span.start)
        origin = refusal.origin or Origin(str(command.file), line)
        raise InputError(
            origin.file, origin.line, f"`{request.function}` cannot be differentiated: {refusal.cause}"
        ) from None

    prototype = listing.prototype(parameters)
    notes = listing.notes()
    first, *others = map(listing.version, versions)
    rest = [*(line for lines in others for line in lines), *listing.public(prototype, request.memory)]
    support = render("gradient/support", p=PREFIX, text="\n".join((*first, *rest)))
    head = [*needed, *wrapped([f"{prototype};"]), "", *support]
    tuned, steps = _optimized([*head, *first], replace(command, file=work / "gradient.c"), setup, request, command.file)
    values = {"function": request.function, "file": command.file.name, "notes": notes, "is_scalar": bool(primal.result)}
    title = render("gradient/title", name=name, outputs=len(interface.outputs), **values)
    return Gradient(name, prototype, "\n".join([*title, tuned, *rest]), tuple(notes), steps)


def _optimized(
    lines: Lines, command: CompileCommand, setup: Setup, request: _Request, file: Path
) -> tuple[str, tuple[str, ...]]:
    """The pipeline's work on the last function. The sums of adjoints have no order that anybody wrote."""
    text = "\n".join([*lines, ""]).encode(errors="surrogateescape")
    command.file.write_bytes(text)
    (command,) = find_commands([command.file], None, _flags_for_copy(command))  # type: ignore[assignment]
    try:
        unit, routines, setup, _ = pipeline.parse(command, text, replace(setup, stand_alone=True))
    except InputError as error:
        raise InputError(file, 0, f"the gradient of `{request.function}` cannot be compiled: {error.cause}") from None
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
    function: Function
    function, holder = list(unit.functions())[-1]
    with using(setup.recipes.patterns):
        findings = list(rewriter.optimize(replace(function, body=opened(function.body)), holder))
    if os.environ.get("GRAD_DEBUG"):
        print(*(f"{f.line}-{f.end_line} {f.status} {f.reason}" for f in findings), sep="\n", file=sys.stderr)
    steps = tuple(each.reason for each in findings if each.status == "optimized")
    return rewriter.output().decode(errors="surrogateescape"), steps


def _flags_for_copy(command: CompileCommand) -> list[str]:
    """Those that find the system's headers. The gradient has its own dialect, and all the project's declarations."""
    flags = [each for each in parse_flags(command.flags) if each.name in ("-isystem", "-idirafter", "--sysroot")]
    return [word for flag in flags for word in (flag.name, str(command.directory / flag.value))]
