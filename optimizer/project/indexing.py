"""Survey the files of a project, each in a child process, unless the cache has them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.isolation import Killed, run_isolated
from optimizer.frontend.survey import Survey, survey
from optimizer.project.cache import Cache, key_of
from optimizer.project.index import Index


def build_index(
    commands: Sequence[CompileCommand], cache: Cache, jobs: int, seconds: float, progress: Callable[[int], None]
) -> tuple[Index, dict[CompileCommand, Killed]]:
    """With the index come the commands that libclang has just crashed on, or not finished."""
    keys: dict[CompileCommand, str] = {}
    for command in commands:
        with suppress(InputError):
            keys[command] = key_of("survey", command)
    killed: dict[CompileCommand, Killed] = {}
    with cache.exclusive(min(keys.values(), default="survey")):
        found = {command: cache.get(key) for command, key in keys.items()}
        missing = [command for command, value in found.items() if value is None]
        with closing(run_isolated([partial(_survey, command) for command in missing], jobs, seconds)) as finished:
            for done, (at, result) in enumerate(finished, len(commands) - len(missing) + 1):
                command = missing[at]
                if isinstance(result, tuple):
                    found[command], files = result
                    cache.put(keys[command], found[command], files, [command])
                elif isinstance(result, Killed):
                    killed[command] = result
                    # Else every launcher of a build would wait for it again.
                    cache.put(keys[command], result, [str(command.file)], [command])
                progress(done)
    surveys = {command: value for command, value in found.items() if isinstance(value, Survey)}
    unread: dict[Path, bytes] = {}
    for command in (command for command in commands if command not in surveys):
        with suppress(InputError):
            unread[command.file] = read_source(command.file)
    return Index(surveys, unread), killed


def _survey(command: CompileCommand) -> tuple[Survey, set[str]]:
    clang.files_read.clear()
    text = markers.revert(read_source(command.file), command.file)
    return survey(command, text, markers.revert), clang.files_read
