"""`annopt optimize`."""

from __future__ import annotations

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli.terminal import finish, progress_bar
from optimizer.errors import InputError
from optimizer.files import check_writable, write


class Target(StrEnum):
    OPENMP = "openmp"
    CUDA = "cuda"


class FloatingPoint(StrEnum):
    STRICT = "strict"
    REASSOCIATE = "reassociate"


# Paths are not checked here (`readable=False`): one bad file must not stop the others.
def optimize(
    context: typer.Context,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", readable=False, help="C or C++ sources.")
    ] = None,
    build: Annotated[
        Path | None,
        typer.Option(
            "-p", metavar="BUILD", help="Take flags from BUILD/compile_commands.json; with no FILE, its files too."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", metavar="OUT", readable=False, help="Write the one FILE to OUT, changed or not."),
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Overwrite the sources.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Print a diff for `patch -p0`. This is the default.")] = False,
    target: Annotated[Target, typer.Option(help="The kind of code to generate. Only openmp exists.")] = Target.OPENMP,
    fp: Annotated[
        FloatingPoint, typer.Option(help="Whether hand-written sums keep their order or may be reordered.")
    ] = FloatingPoint.STRICT,
    annotations: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A YAML file of annotations, or a folder of them. Repeatable."),
    ] = None,
    prefer_library: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Call this annotated library for loops that equal one of its routines."),
    ] = None,
    schedule: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A schedule to use in place of a recipe.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.json", readable=False, help="Write the findings as JSON.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("-j", metavar="N", min=1, help="Files to handle at once. By default, one per core.")
    ] = None,
) -> None:
    """Optimize C and C++ sources."""
    if target is Target.CUDA:
        context.fail("--target cuda is not available: only openmp exists.")
    if prefer_library is not None and fp is FloatingPoint.STRICT:
        context.fail("--prefer-library needs --fp reassociate: a library adds in an order of its own.")
    if not files and build is None:
        context.fail("Name a FILE, or a build folder with -p.")
    if (output is not None) + in_place + diff > 1:
        context.fail("Choose one of -o, --in-place and --diff.")
    if output and len(files or ()) != 1:
        context.fail("-o takes exactly one FILE; for more, use --in-place or --diff.")
    if report and os.path.realpath(report) in [os.path.realpath(path) for path in (*(files or ()), output) if path]:
        context.fail("--report would overwrite a source or the output.")
    for path in filter(None, (output, report)):
        check_writable(path)

    options = optimizer.Options(
        fp="strict" if fp is FloatingPoint.STRICT else "reassociate",
        annotations=tuple(annotations or ()),
        schedule=schedule,
        prefer_library=prefer_library,
        line_directives=output is not None,
    )
    try:
        with progress_bar() as progress:
            outcome = optimizer.optimize(
                files or (), build=build, flags=context.obj, options=options, jobs=jobs, progress=progress
            )
        if in_place:
            outcome = optimizer.save(outcome)
        else:
            _emit(outcome, output)
    except InputError as error:
        outcome = optimizer.Outcome((), (error,))
    try:
        if report:
            write(report, optimizer.json_report(outcome).encode())
    except InputError as error:
        outcome = optimizer.Outcome(outcome.rewrites, (*outcome.errors, error))
    finish(outcome, optimizer.summary(outcome))


def _emit(outcome: optimizer.Outcome, output: Path | None) -> None:
    for rewrite in outcome.rewrites:
        if output:
            write(output, rewrite.output)
        else:
            sys.stdout.buffer.write(optimizer.unified_diff(rewrite))
    sys.stdout.buffer.flush()
