"""Optimize many files. The failure of one does not stop the others."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from threading import Thread

from optimizer import pipeline
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand, find_commands
from optimizer.frontend.isolation import Bug, Killed, crashing_lines, run_isolated
from optimizer.frontend.toolchain import predefined
from optimizer.options import Options, Setup, prepare
from optimizer.report.findings import Rewrite
from optimizer.report.outcome import Outcome

TIME_LIMIT = 120.0
"""Seconds for one file."""

_BISECT_SECONDS = 8.0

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
    """Optimize `files`, or all files of the compile database in `build`, each in a child process.

    Writes nothing. Raises `InputError` for what concerns all files: the database, the annotations or the schedule.
    """
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs must be at least 1, not {jobs}")
    found = find_commands([Path(file) for file in files], None if build is None else Path(build), flags)
    results: dict[int, Rewrite | InputError] = {}
    sources: dict[int, tuple[CompileCommand, bytes]] = {}
    for position, command in enumerate(found):
        try:
            if isinstance(command, InputError):
                raise command
            sources[position] = (command, read_source(command.file))
        except InputError as error:
            results[position] = error

    setup = _prepare(options or Options(), [command for command, _ in sources.values()])
    # The largest first, so that the run does not end with one core on a long file.
    order = sorted(sources, key=lambda position: -len(sources[position][1]))
    tasks = [partial(pipeline.rewrite, *sources[position], setup) for position in order]
    report = progress or (lambda done, total: None)
    report(len(results), len(found))
    with closing(run_isolated(tasks, jobs or len(os.sched_getaffinity(0)), time_limit)) as finished:
        for index, result in finished:
            position = order[index]
            if isinstance(result, Killed | Bug):
                result = _explain(result, *sources[position], time_limit)
            results[position] = result
            report(len(results), len(found))

    outcome = Outcome.of(results[position] for position in range(len(found)))
    if outcome.rewrites:
        try:
            pipeline.check_schedule_used(setup, outcome.rewrites)
        except InputError as error:
            # Not raised: the region that the schedule is for may lie in a file that failed, and the user needs both.
            return Outcome((), (*outcome.errors, error))
    return outcome


def _prepare(options: Options, commands: Sequence[CompileCommand]) -> Setup:
    """Load what all files share. Meanwhile probe the compilers, so that every child inherits the answers."""
    prober = Thread(target=_probe, args=(commands,), daemon=True)
    prober.start()
    setup = prepare(options)
    prober.join()
    return setup


def _probe(commands: Sequence[CompileCommand]) -> None:
    for command in commands:
        # The file's own child meets the same error, and reports it.
        with suppress(InputError):
            predefined(command)


def _explain(failure: Killed | Bug, command: CompileCommand, text: bytes, time_limit: float) -> InputError:
    if isinstance(failure, Bug):
        return InputError(command.file, 0, str(failure))
    name = failure.cause.name
    if failure.cause == signal.SIGALRM:
        return InputError(command.file, 0, f"not done within the time limit of {time_limit:g} s")
    if not failure.crashed:
        hint = "; the machine may be out of memory, so try a smaller -j" if failure.cause == signal.SIGKILL else ""
        return InputError(command.file, 0, f"the process for this file was ended by {name}{hint}")
    lines = crashing_lines(partial(clang.parse, command), text, _BISECT_SECONDS)
    if lines is None:
        return InputError(command.file, 0, str(Bug(f"a crash ({name}) after the file was parsed")))
    first, last = lines
    place = "on the code that ends here" if first == last else f"between this line and line {last}"
    cause = f"libclang crashed ({name}) {place}, which is most likely nested too deeply; split the statement"
    return InputError(command.file, first, cause)
