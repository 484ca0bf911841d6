"""`annopt bench`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

import optimizer
from optimizer.cli import shared
from optimizer.files import write


def bench(
    context: typer.Context,
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FOLDER", readable=False, help="Cases, or folders of them. By default ./cases."),
    ] = None,
    rounds: Annotated[int, typer.Option(metavar="N", min=1, help="Timed runs of each program; the best counts.")] = 3,
    threads: Annotated[
        int | None,
        typer.Option(
            "--num-threads",
            "--threads",
            metavar="N",
            min=1,
            max=1024,
            help="Of the timed runs. By default one per core.",
        ),
    ] = None,
    peers: Annotated[bool, typer.Option(help="Also time Polly and gcc's autopar, where installed.")] = True,
    tolerance: shared.Tolerance = None,
    ignore: shared.Ignore = None,
    report: Annotated[
        Path | None,
        typer.Option("--report", "--json", metavar="FILE.json", readable=False, help="Write the figures as JSON."),
    ] = None,
    chart: Annotated[Path | None, typer.Option(metavar="FILE.svg", readable=False, help="Draw a bar chart.")] = None,
    target: Annotated[Literal["openmp", "cuda"], typer.Option(help="`cuda` needs --bundle.")] = "openmp",
    bundle: Annotated[
        Path | None,
        typer.Option(metavar="DIR", readable=False, help="Write a folder that does so on a machine with a GPU."),
    ] = None,
) -> None:
    """Check and time annopt on a suite of cases."""
    if (target == "cuda") != (bundle is not None):
        context.fail("--target cuda and --bundle DIR go together; run `make` in DIR on the machine with the GPU.")
    if bundle:
        if report or chart or ignore or tolerance is not None:
            context.fail("--bundle takes none of --report, --chart, --ignore and --tolerance.")
        count = optimizer.write_bundle(folders or [Path("cases")], bundle, lambda line: typer.echo(line, err=True))
        raise typer.Exit(int(not count))

    benchmark = optimizer.bench(
        folders or [Path("cases")],
        rounds=rounds,
        threads=threads,
        peers=peers,
        tolerance=tolerance,
        ignore=shared.ignored(context),
        progress=_show,
    )
    typer.echo(optimizer.benchmark_table(benchmark), nl=False)
    if report:
        write(report, optimizer.benchmark_json(benchmark).encode())
    if chart:
        write(chart, optimizer.benchmark_chart(benchmark).encode())
    statuses = {case.status for case in benchmark.cases}
    raise typer.Exit(2 if "broken" in statuses else int("wrong" in statuses))


def _show(case: optimizer.Measurement) -> None:
    figures = ", ".join(f"{label} {speedup:.2f}x" for label, speedup in case.speedups.items())
    for line in (figures or case.status, *case.notes):
        typer.echo(f"{case.name}: {line}", err=True)
