"""`annopt verify`."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from optimizer.cli import shared
from optimizer.cli.terminal import progress_bar, show
from optimizer.errors import InputError
from optimizer.files import check_writable, write


def verify(
    context: typer.Context,
    files: shared.Files = None,
    build: shared.Build = None,
    build_command: Annotated[
        str | None,
        typer.Option("--build", metavar="CMD", help="Build the whole program, in a copy of the current folder."),
    ] = None,
    run_command: Annotated[
        str | None, typer.Option("--run", metavar="CMD", help="Run it there. Its output and status are compared.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="Drop the lines of output that match. Repeatable.")
    ] = None,
    tolerance: shared.Tolerance = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    prefer_library: shared.PreferLibrary = None,
    schedule: shared.Schedule = None,
    data: shared.Data = None,
    threads: shared.Threads = None,
    functions: shared.Functions = None,
    include: shared.Include = None,
    exclude: shared.Exclude = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.json", readable=False, help="Write the verdicts as JSON.")
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Check rewritten regions against their original code."""
    from optimizer.verification.program import Program
    from optimizer.verification.results import Verification, verification_json, verification_text
    from optimizer.verification.run import verify as run

    options = shared.options_of(context)
    build = shared.build_of(context, options)
    if (build_command is None) != (run_command is None):
        context.fail("--build and --run go together.")
    if ignore and run_command is None:
        context.fail("--ignore needs --build and --run.")
    try:
        ignored = [re.compile(pattern) for pattern in ignore or ()]
    except re.error as error:
        context.fail(f"--ignore {error.pattern!r}: {error}.")
    program = None if build_command is None or run_command is None else Program(build_command, run_command, ignored)
    if report:
        if os.path.realpath(report) in map(os.path.realpath, files or ()):
            context.fail("--report would overwrite a source.")
        check_writable(report)

    try:
        with progress_bar("verifying") as progress:
            found = run(
                files or (),
                build=build,
                flags=context.obj,
                options=options,
                program=program,
                jobs=jobs,
                progress=progress,
            )
    except InputError as error:
        found = Verification((), (error,))
    if found.regions or not found.errors:
        show(verification_text(found))
    sys.stderr.writelines(f"{error}\n" for error in found.errors)
    if report:
        write(report, verification_json(found).encode())
    raise typer.Exit(2 if found.errors else int(found.has_mismatch))
