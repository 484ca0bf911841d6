"""`annopt verify`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from optimizer.cli import shared
from optimizer.cli.terminal import progress_bar, show
from optimizer.errors import InputError
from optimizer.files import write


def verify(
    context: typer.Context,
    files: shared.Files = None,
    build: shared.Build = None,
    build_command: shared.BuildCommand = None,
    run_command: shared.RunCommand = None,
    ignore: shared.Ignore = None,
    tolerance: shared.Tolerance = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    prefer_library: shared.PreferLibrary = None,
    schedule: shared.Schedule = None,
    lock: shared.Lock = None,
    machine: shared.Machine = None,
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
    from optimizer.verification.results import Verification, verification_json, verification_text
    from optimizer.verification.run import verify as run

    options = shared.options_of(context)
    build = shared.build_of(context, options)
    program = shared.program_of(context)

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
