"""One compilation: optimize its sources, and run the compiler on the results, or else on the originals."""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from optimizer.backend import markers
from optimizer.backend.quoting import c_string
from optimizer.batch import optimize_commands
from optimizer.errors import InputError
from optimizer.files import INTERRUPTS, read_source
from optimizer.frontend.commands import CompileCommand, command_of, project_of
from optimizer.frontend.isolation import Bug
from optimizer.launcher import depfiles, kernels
from optimizer.launcher.invocation import Invocation, become, environment, outer_cache
from optimizer.launcher.standins import StandIns, first_error, scratch_folder
from optimizer.options import Options
from optimizer.report.findings import Rewrite
from optimizer.report.outcome import Outcome
from optimizer.scope.config import load_config

_DATABASE = "compile_commands.json"


def launch(invocation: Invocation, options: Options, build: Path | None, tell: Callable[[Outcome], None]) -> int:
    """The compiler's exit status. Does not return if the command is run as it was given."""
    try:
        outcome = _optimized(invocation, options, build)
        tell(Outcome(outcome.rewrites))
        for error in outcome.errors:
            _warn(error)
        spelt = {Path(source): source for source in invocation.sources.values()}
        if changed := {spelt[rewrite.path]: rewrite for rewrite in outcome.rewrites if rewrite.changed}:
            if "-E" in invocation.names:
                return _preprocess_for_cache(invocation, changed, options)
            return _compile(invocation, changed, options)
    except InputError as error:
        _warn(error)
    except Exception as error:
        _warn(InputError(next(iter(invocation.sources.values())), 0, str(Bug.of(error))))
    return become(invocation.given)


def _optimized(invocation: Invocation, options: Options, build: Path | None) -> Outcome:
    flags = [word for flag in invocation.without_outputs() for word in flag.words]
    files = dict.fromkeys(map(Path, invocation.sources.values()))
    commands = [command_of(file, Path.cwd(), [*invocation.driver, *flags]) for file in files]
    # What `optimize` has rewritten is what its owner has reviewed.
    own = [command for command in commands if not _is_rewritten(command.file)]
    if not own:
        return Outcome(())
    project, database = _project(invocation, commands, options, build)
    outcome = optimize_commands(own, project=project, options=options)
    inlined = (path for rewrite in outcome.rewrites for path in rewrite.inlined)
    if database and any(_is_generated(path, project, database) for path in inlined):
        return optimize_commands(own, options=options)
    return outcome


def _is_rewritten(file: Path) -> bool:
    return markers.revert(text := read_source(file), file) != text


def _project(
    invocation: Invocation, commands: list[CompileCommand], options: Options, build: Path | None
) -> tuple[list[CompileCommand], Path | None]:
    """Helpers come from other files only if the build will compile this one again when they change."""
    cache, source = outer_cache(), commands[0].file
    if cache == "blind":
        return [], None
    config = load_config(options.config_file(source.parent))
    if named := build or config.path(config.settings.build):
        database = named if named.is_file() else named / _DATABASE
        if build or database.is_file():
            return project_of(database), database
    if invocation.links:
        return commands, None
    # ccache keeps `-MD` from the run that preprocesses.
    if invocation.depfiles or "-E" in invocation.names:
        folders = [Path.cwd(), *Path.cwd().parents, *source.resolve().parents]
        for database in filter(os.path.isfile, dict.fromkeys(folder / _DATABASE for folder in folders)):
            project = project_of(database)
            if source.resolve() in (command.file.resolve() for command in project):
                return project, database
    return [], None


def _is_generated(path: Path, project: list[CompileCommand], database: Path) -> bool:
    """The build may be about to write it anew."""
    folder = database.resolve().parent
    return folder in path.parents and any(folder not in command.file.parents for command in project)


def _compile(invocation: Invocation, changed: Mapping[str, Rewrite], options: Options) -> int:
    with scratch_folder(invocation) as folder:
        stand_ins = StandIns(invocation, folder, {source: rewrite.original for source, rewrite in changed.items()})
        stand_ins.check()
        stand_ins.write({source: rewrite.output for source, rewrite in changed.items()})
        is_coloured = sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb" and "NO_COLOR" not in os.environ
        words = [*invocation.driver, *["-fdiagnostics-color=always"] * is_coloured, *stand_ins.arguments()]
        objects = kernels.compiled(invocation, [rewrite.kernels for rewrite in changed.values()], folder)
        done = _run([*words, *kernels.linked(invocation, objects)], subprocess.PIPE)
        if done.returncode == 0:
            kernels.merge(invocation, objects, folder)
    if done.returncode == 0:
        sys.stderr.buffer.write(done.stderr)
        for name in invocation.depfiles:
            depfiles.correct(Path(name), stand_ins.paths, _dependencies(changed, options))
    elif -done.returncode not in INTERRUPTS:
        cause = first_error(done.stderr)
        if (done := _run(invocation.given, None)).returncode == 0:
            _warn(InputError(next(iter(changed)), 0, f"the optimized text does not compile: {cause}"))
    return _status(done)


def _preprocess_for_cache(invocation: Invocation, changed: Mapping[str, Rewrite], options: Options) -> int:
    """ccache keys an object on this output, and on the files that its line markers name."""
    if (done := _run(invocation.given, None)).returncode == 0:
        digest = hashlib.sha256(b"".join(rewrite.output for rewrite in changed.values())).hexdigest()
        lines = "".join(f"# 1 {c_string(str(path), sparingly=True)}\n" for path in _dependencies(changed, options))
        with open(invocation.output or os.dup(1), "ab") as stream:  # noqa: PTH123
            stream.write(os.fsencode(f"{lines}#pragma annopt {digest}\n"))
    return _status(done)


def _dependencies(changed: Mapping[str, Rewrite], options: Options) -> list[Path]:
    """The files, beyond those that the compiler reads, that shaped the code."""
    found = [*(path for rewrite in changed.values() for path in (*rewrite.inlined, *rewrite.discovered))]
    found += [*options.annotations, *options.patterns]
    for rewrite in changed.values():
        config = load_config(file := options.config_file(rewrite.path.parent))
        profile = options.profile or config.path(config.settings.profile)
        found += filter(
            None, (file, profile, *map(config.path, (*config.settings.annotations, *config.settings.patterns)))
        )
    files = (each for path in found for each in (sorted(path.glob("[!.]*.y*ml")) if path.is_dir() else [path]))
    return list(dict.fromkeys(files))


def _run(words: list[str], stderr: int | None) -> subprocess.CompletedProcess[bytes]:
    # The descriptors of make's job server stay open.
    with subprocess.Popen(words, stderr=stderr, env=environment(), close_fds=False) as compiler:
        try:
            _, messages = compiler.communicate()
        except BaseException:
            compiler.send_signal(signal.SIGTERM)  # Unlike SIGKILL, it lets the compiler remove a partial object.
            raise
    return subprocess.CompletedProcess(words, compiler.returncode, b"", messages)


def _status(done: subprocess.CompletedProcess[bytes]) -> int:
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


def _warn(error: InputError) -> None:
    place = ":".join(str(part) for part in (error.path, error.line, error.column) if part)
    sys.stderr.write(f"{place}: warning: annopt leaves the source as it is: {error.cause}\n")
