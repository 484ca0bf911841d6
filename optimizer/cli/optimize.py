"""`annopt optimize`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.cli.terminal import finish, progress_bar
from optimizer.errors import InputError
from optimizer.files import read_source, write


def optimize(
    context: typer.Context,
    files: shared.Files = None,
    build: shared.Build = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", metavar="OUT", readable=False, help="Write the one FILE to OUT, changed or not."),
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Overwrite the sources.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print a diff for `patch -p0`. This is the default.")] = False,
    target: shared.Target = None,
    cublas: shared.Cublas = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    prefer_library: shared.PreferLibrary = None,
    schedule: shared.Schedule = None,
    lock: shared.Lock = None,
    machine: shared.Machine = None,
    data: shared.Data = None,
    shadow: shared.Shadow = False,
    tolerance: shared.Tolerance = None,
    threads: shared.Threads = None,
    functions: shared.Functions = None,
    include: shared.Include = None,
    exclude: shared.Exclude = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.json", readable=False, help="Write the findings as JSON.")
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Optimize C and C++ sources."""
    options = shared.options_of(context, line_directives=output is not None)
    build = shared.build_of(context, options)
    if (output is not None) + in_place + diff > 1:
        context.fail("Choose one of -o, --in-place and --diff.")
    if output and len(files or ()) != 1:
        context.fail("-o takes exactly one FILE; for more, use --in-place or --diff.")

    try:
        with progress_bar() as progress:
            outcome = optimizer.optimize(
                files or (), build=build, flags=context.obj, options=options, jobs=jobs, progress=progress
            )
        if in_place:
            outcome = optimizer.save(outcome)
        elif output and files and not (outcome.rewrites or outcome.errors):  # The globs exclude it.
            write(output, read_source(files[0]))
        else:
            _emit(outcome, output, with_kernels=target is shared.Targets.CUDA)
    except InputError as error:
        outcome = optimizer.Outcome((), (error,))
    try:
        if report:
            write(report, optimizer.json_report(outcome).encode())
    except InputError as error:
        outcome = optimizer.Outcome(outcome.rewrites, (*outcome.errors, error))
    finish(outcome, optimizer.summary(outcome))


def _emit(outcome: optimizer.Outcome, output: Path | None, *, with_kernels: bool) -> None:
    from optimizer.report.companions import write_kernels

    for rewrite in outcome.rewrites:
        if output:
            write_kernels(output, rewrite.kernels, always=with_kernels)
            write(output, rewrite.output)
        else:
            sys.stdout.buffer.write(optimizer.unified_diff(rewrite))
    sys.stdout.buffer.flush()
