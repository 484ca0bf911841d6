"""Test the meanings of a C++ file against its library. A template has no code until it is used, so uses are tested."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from optimizer.batch import TIME_LIMIT
from optimizer.conformance import cxx_rewrite
from optimizer.conformance.compilers import Toolchain
from optimizer.conformance.cxx_calls import Outcome, run_use, runner_text
from optimizer.conformance.cxx_rewrite import Inlined
from optimizer.conformance.cxx_uses import Subject, Use, subjects_of, uses_of
from optimizer.conformance.results import Verdict
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, command_of
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.library.catalog import Catalog, Library

T = TypeVar("T")

_SECONDS_FOR_A_USE = 10
_SANITIZE = "-fsanitize=address"
"""Nothing else shows a step past the memory that an object owns."""


@dataclass(frozen=True)
class _Tried:
    use: Use
    reached: frozenset[Subject]
    outcome: Outcome


def check_cxx(
    library: Library,
    catalog: Catalog,
    flags: Sequence[str] = (),
    names: Collection[str] = (),
    tolerance: float | None = None,
    seed: int = 0,
) -> list[Verdict]:
    """A verdict for each meaning and type, or for those in `names`, and for each use of an exercise that fails."""
    subjects = [each for each in subjects_of(library, catalog) if not names or each.name in names]
    toolchain = Toolchain.of([library], flags)
    wanted = {each for each in subjects if not each.skip}
    uses = [use for use in uses_of(library, catalog) if use.subject is None or use.subject in wanted]
    with TemporaryDirectory() as folder:
        command = _command(toolchain, Path(folder))
        if names and not all(use.routine for use in uses):
            found = _isolated(partial(cxx_rewrite.survey, library, catalog, uses, command), library, uses)
            uses = [use for use, reached in zip(uses, found, strict=True) if use.routine or reached & wanted]
        tried = list(_try(library, catalog, uses, toolchain, command, tolerance, seed)) if uses and wanted else []
    # The verdict on a plain function already tells of the use that was made up for it.
    own = (each for each in tried if each.outcome.status != "passed" and not each.use.routine)
    return [*(_on_subject(subject, tried) for subject in subjects), *(_on_use(each, tried) for each in own)]


def _command(toolchain: Toolchain, folder: Path) -> CompileCommand:
    dialects = [flag.name for flag in (*toolchain.described, *toolchain.given) if flag.name.startswith("-std=")]
    dialect = next((name for name in reversed(dialects) if "++" in name), "-std=gnu++17")
    compiler = os.environ.get("CXX", "").split() or ["c++"]
    return command_of(folder / "uses.cpp", Path.cwd(), [*compiler, *toolchain.header_flags, dialect, "-fexceptions"])


def _isolated(task: Callable[[], T], library: Library, uses: Sequence[Use]) -> T:
    ((_, result),) = run_isolated([task], 1, TIME_LIMIT + _SECONDS_FOR_A_USE * len(uses))
    if isinstance(result, Killed):
        raise InputError(library.path, 0, f"reading its uses was ended by {result.cause.name}")
    if isinstance(result, Bug):
        raise InputError(library.path, 0, str(result))
    if isinstance(result, InputError):
        raise result
    return result


def _try(
    library: Library,
    catalog: Catalog,
    uses: Sequence[Use],
    toolchain: Toolchain,
    command: CompileCommand,
    tolerance: float | None,
    seed: int,
) -> Iterator[_Tried]:
    text, found = _isolated(partial(cxx_rewrite.rewrite, library, catalog, uses, command), library, uses)
    program = _build(text, toolchain, command)
    for position, (use, inlined) in enumerate(zip(uses, found, strict=True)):
        if inlined.obstacle:
            outcome = Outcome("untested", 0, f"annopt cannot put the meanings in: {inlined.obstacle}")
        elif use.subject and use.subject not in inlined.reached:
            outcome = Outcome("untested", 0, "a call with these types does not go to this entry")
        else:
            outcome = run_use(program, position, use, inlined.parameters, _tolerance(inlined, tolerance), seed)
        yield _Tried(use, inlined.reached | ({use.subject} if use.subject else set()), outcome)


def _build(text: bytes, toolchain: Toolchain, command: CompileCommand) -> Path:
    """Without optimization, which is most of the time that templates take."""
    source, runner = command.file, command.file.with_name("runner.c")
    source.write_bytes(text)
    runner.write_text(runner_text())
    objects = [source.with_suffix(".o"), runner.with_suffix(".o")]
    toolchain.run([command.compiler, *command.flags, _SANITIZE, "-w", "-c", source, "-o", objects[0]])
    toolchain.run([*toolchain.compiler, "-O1", "-c", runner, "-o", objects[1]])
    toolchain.link_program(objects, program := source.with_suffix(""), [_SANITIZE, "-lstdc++"])
    return program


def _tolerance(inlined: Inlined, given: float | None) -> float | None:
    own = [each.tolerance for each in inlined.reached if each.tolerance is not None]
    return max(own, default=None) if given is None else given


def _on_subject(subject: Subject, tried: Sequence[_Tried]) -> Verdict:
    verdict = partial(Verdict, subject.name, subject.line)
    if subject.skip:
        return verdict("untested", cause=subject.skip)
    own = [each for each in tried if subject in each.reached]
    calls = sum(each.outcome.calls for each in own)
    for each in own:
        if each.outcome.failed and each.use.subject == subject:
            return verdict(each.outcome.status, calls, each.outcome.cause, f"{each.use.shown}\n{each.outcome.call}")
    if any(each.outcome.failed for each in own):
        return verdict("untested", cause="it is part of a use that fails")
    if calls:
        return verdict("passed", calls)
    cause = own[0].outcome.cause if own else "no use under `testing.exercises` reaches it"
    return verdict("untested", cause=cause, is_blocked=True)


def _on_use(tried: _Tried, every: Sequence[_Tried]) -> Verdict:
    """The entries that no other use has shown to be right come first."""
    use, outcome = tried.use, tried.outcome
    sound = {subject for each in every if each.outcome.status == "passed" for subject in each.reached}
    notes = (
        f"it has `{each.name}`, line {each.line}" + (", which passes in another use" if each in sound else "")
        for each in sorted(tried.reached, key=lambda each: (each in sound, each.line, each.name))
    )
    name = f"the use `{use.shown}`" + (f" with {use.variant}" if use.variant else "")
    verdict = Verdict(name, use.line, outcome.status, outcome.calls, outcome.cause, outcome.call)
    return replace(verdict, notes=tuple(notes)) if outcome.failed else replace(verdict, is_blocked=True)
