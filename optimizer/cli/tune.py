"""`annopt tune`."""

from __future__ import annotations

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.cli.outputs import check_outputs
from optimizer.cli.terminal import show
from optimizer.files import write


class Strategy(StrEnum):
    GUIDED = "guided"
    RANDOM = "random"


Seconds = Annotated[float, typer.Option("--seconds", metavar="N", min=0, help="How long to search.")]
Trials = Annotated[int | None, typer.Option("--trials", metavar="N", min=1, help="Stop after so many candidates.")]


def finite(context: typer.Context, seconds: float) -> float:
    return seconds if math.isfinite(seconds) else context.fail("--seconds must be a number.")


def show_progress(progress: object) -> None:
    typer.echo(progress, err=True)


def tune(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="A C or C++ source.")],
    build_command: shared.BuildCommand = None,
    run_command: shared.RunCommand = None,
    lock: Annotated[
        Path | None, typer.Option("--lock", metavar="FILE.yaml", readable=False, help="Add the results to this file.")
    ] = None,
    seconds: Seconds = 180,
    trials: Trials = None,
    chart: Annotated[
        Path | None,
        typer.Option(
            "--chart", "--plot", metavar="FILE.svg", readable=False, help="Plot the best time against the trials."
        ),
    ] = None,
    rank: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Run nothing: print the model's N best schedules.")
    ] = None,
    search: Annotated[Strategy, typer.Option(help="Whether the cost model guides the search.")] = Strategy.GUIDED,
    model: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="A cost model of your own.")] = None,
    seed: shared.Seed = 0,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Build and measure on the workers of this Dask scheduler.")
    ] = None,
    machine: shared.Machine = None,
    ignore: shared.Ignore = None,
    tolerance: shared.Tolerance = None,
    build: shared.Build = None,
    target: shared.Target = None,
    cublas: shared.Cublas = None,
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
    jobs: Annotated[
        int | None,
        typer.Option("-j", metavar="N", min=1, help="Candidates to build at once. By default one per core."),
    ] = None,
) -> None:
    """Search for the fastest schedules on this machine."""
    options, program = shared.options_of(context), shared.program_of(context)
    budget = optimizer.Budget(finite(context, seconds), trials, search is Strategy.GUIDED, seed, model)
    build = shared.build_of(context, options, [file])
    if rank:
        ranking = optimizer.rank_schedules(file, rank, budget=budget, build=build, flags=context.obj, options=options)
        show(optimizer.ranking_text(ranking))
        return
    if program is None or (lock := lock or shared.configured(options, "lock")) is None:
        context.fail("Give --build, --run and --lock; or --rank.")
    context.params["lock"] = lock
    check_outputs(context, "--lock")
    found = optimizer.tune(
        file,
        program,
        lock,
        budget=budget,
        build=build,
        flags=context.obj,
        options=options,
        jobs=jobs,
        scheduler=scheduler,
        progress=show_progress,
    )
    show(optimizer.tuning_text(found))
    if chart:
        write(chart, optimizer.tuning_chart(found).encode())
