"""Optimize many files. The failure of one does not stop the others."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from optimizer import pipeline
from optimizer.backend.rendering import load_templates
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, find_commands, find_database, is_header, project_of
from optimizer.frontend.toolchain import predefined
from optimizer.options import Options, Setup, prepare
from optimizer.project.index import project_root
from optimizer.project.run import Run, Target
from optimizer.report.outcome import Outcome

TIME_LIMIT = 120.0
"""Seconds for one file."""

Progress = Callable[[int, int], None]
"""Called with the number of files that are done, and the number of all."""


def optimize(
    files: Iterable[Path | str] = (),
    *,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    time_limit: float = TIME_LIMIT,
) -> Outcome:
    """Optimize `files`, or all files of the compile database in `build` and their headers, each in a child process.

    Helpers are read from all files of the database, or without one from all of `files`. Writes no source. Raises
    `InputError` for what concerns all files: the database, the annotations or the schedule.
    """
    named, folder = [Path(file) for file in files], None if build is None else Path(build)
    found = find_commands(named, folder, flags)
    database = find_database(named, folder, flags)
    project = project_of(database, flags) if database else [each for each in found if not isinstance(each, InputError)]
    compiled = {os.path.realpath(command.file) for command in project} if database else set()
    targets: list[Target | InputError] = []
    for each in found:
        path = each.path if isinstance(each, InputError) else each.file
        is_included = database and is_header(path) and os.path.realpath(path) not in compiled
        own = each if isinstance(each, InputError) else Target(path, each)
        targets.append(Target(path, None, otherwise=own) if is_included else own)
    root = project_root(project, database) if database and project and not named else None
    return _run(targets, project, root, options, jobs, progress, time_limit)


def optimize_commands(
    commands: Sequence[CompileCommand], *, project: Sequence[CompileCommand] = (), options: Options | None = None
) -> Outcome:
    """Optimize each file for that one command, with helpers from the files of `project`."""
    targets = [Target(command.file, command, is_shared=False) for command in commands]
    return _run(targets, project, None, options, jobs=None, progress=None, time_limit=TIME_LIMIT)


def _run(
    targets: Sequence[Target | InputError],
    project: Sequence[CompileCommand],
    root: Path | None,
    options: Options | None,
    jobs: int | None,
    progress: Progress | None,
    time_limit: float,
) -> Outcome:
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    own = [each.command for each in targets if isinstance(each, Target) and each.command]
    setup = _prepare(options or Options(), [*own, *project])
    run = Run(setup, jobs or len(os.sched_getaffinity(0)), time_limit, progress or (lambda done, total: None))
    outcome = Outcome.of(run.rewrite(targets, project, root))
    if outcome.rewrites:
        try:
            pipeline.check_schedule_used(setup, outcome.rewrites)
            if all(isinstance(each, Target) and each.is_shared for each in targets):
                pipeline.check_functions_found(setup.options, outcome.rewrites)
                pipeline.check_data_used(setup, outcome.rewrites)
        except InputError as error:
            # Not raised: what was asked for may lie in a file that failed, and the user needs both errors.
            return Outcome((), (*outcome.errors, error))
    return outcome


def _prepare(options: Options, commands: Sequence[CompileCommand]) -> Setup:
    """Load what all files share. Meanwhile probe the compilers, so that every child inherits the answers."""
    prober = Thread(target=_probe, args=(commands,), daemon=True)
    prober.start()
    setup = prepare(options)
    load_templates()
    prober.join()
    return setup


def _probe(commands: Sequence[CompileCommand]) -> None:
    for command in commands:
        # The file's own child meets the same error, and reports it.
        with suppress(InputError):
            predefined(command)
