"""`annopt kernel`."""

from __future__ import annotations

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.cli.shared import Discovery, FloatingPoint
from optimizer.cli.tune import Seconds, Trials, finite, show_progress
from optimizer.files import write


class Isa(StrEnum):
    PORTABLE = "portable"
    NATIVE = "native"
    SSE2 = "sse2"
    AVX2 = "avx2"
    AVX512 = "avx512"
    NEON = "neon"


def kernel(
    context: typer.Context,
    routine: Annotated[str, typer.Argument(metavar="ROUTINE", help="An annotated routine, such as cblas_dgemm.")],
    output: Annotated[
        Path | None, typer.Option("-o", metavar="OUT", readable=False, help="Write to OUT, not to standard output.")
    ] = None,
    isa: Annotated[
        Isa, typer.Option(help="The instruction set. A portable kernel follows the flags that it is built with.")
    ] = Isa.PORTABLE,
    fix: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Tune only for calls with this argument."),
    ] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The function's name, if not ROUTINE.")] = "",
    fp: Annotated[
        FloatingPoint, typer.Option(help="Whether sums may be reordered that the annotation does not declare open.")
    ] = FloatingPoint.STRICT,
    annotations: shared.Annotations = None,
    discovery: Discovery = None,
    tune: Annotated[bool, typer.Option("--tune", help="Search for the fastest schedules on this machine.")] = False,
    seconds: Seconds = 180,
    trials: Trials = None,
    lock: Annotated[
        Path | None,
        typer.Option(metavar="FILE.yaml", readable=False, help="Use its schedules. With --tune, add to it."),
    ] = None,
    machine: shared.Machine = None,
    build_command: shared.BuildCommand = None,
    run_command: shared.RunCommand = None,
    ignore: shared.Ignore = None,
) -> None:
    """Generate a tuned, stand-alone C version of a routine."""
    values: dict[str, str] = {}
    for each in fix or ():
        parameter, _, value = map(str.strip, each.partition("="))
        if not (parameter and value):
            context.fail(f"--fix takes NAME=VALUE, as in --fix n=64, not {each!r}.")
        if values.setdefault(parameter, value) != value:
            context.fail(f"--fix gives {parameter} two values.")

    options = optimizer.KernelOptions(
        isa.value, values, name, fp is FloatingPoint.REASSOCIATE, tuple(annotations or ()), tuple(context.obj or ())
    )
    options = replace(options, discovery=discovery is not False, lock=lock, machine=machine)
    if (program := shared.program_of(context)) and not (tune and output):
        context.fail("--build and --run need --tune, and -o to name the file that they compile.")
    if tune:
        budget = optimizer.Budget(finite(context, seconds), trials)
        made, found = optimizer.tune_kernel(
            routine, options, budget=budget, program=program, output=output, progress=show_progress
        )
        typer.echo(optimizer.tuning_text(found), err=True, nl=False)
    else:
        made = optimizer.generate_kernel(routine, options)
    if output:
        write(output, made.text.encode())
    else:
        sys.stdout.buffer.write(made.text.encode())
        sys.stdout.buffer.flush()
    for variant in made.variants:
        status = "tuned" if variant.is_tuned else "left plain"
        typer.echo(f"{made.name}({variant.title}): {status}: {variant.reason}", err=True)
    tuned = sum(variant.is_tuned for variant in made.variants)
    typer.echo(f"{tuned} of {len(made.variants)} variant{'s' * (len(made.variants) != 1)} tuned; {made.isa}", err=True)
