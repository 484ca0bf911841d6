"""`make demo`: rewrite one case, show the diff, check the results and measure the speedup."""

from __future__ import annotations

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from optimizer.errors import InputError
from optimizer.harness.case import load_case
from optimizer.harness.programs import FAST, PLAIN, HarnessError
from optimizer.harness.trial import Trial
from optimizer.report.diff import unified_diff
from optimizer.report.findings import Rewrite


def demo(folder: Path, rounds: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """Rewrite the case in FOLDER, show the diff, check the results and measure the speedup."""
    try:
        with TemporaryDirectory() as work:
            _show(Trial(load_case(folder), Path(work)), rounds)
    except (HarnessError, InputError) as error:
        sys.exit(str(error))


def _show(trial: Trial, rounds: int) -> None:
    case = trial.case
    typer.echo(f"{case.name}: {case.about}\n")
    optimized = trial.optimize(FAST.flags)
    typer.echo(unified_diff(Rewrite(case.kernel, case.kernel.read_bytes(), optimized.kernel.read_bytes(), ())))
    typer.echo(optimized.summary)
    programs = trial.check(optimized.kernel, (PLAIN, FAST))
    typer.echo("The results agree with the original's: without OpenMP, and on 1, 2 and 3 threads.")
    seconds = trial.time({"annopt": programs[FAST]}, rounds)
    typer.echo(f"Best of {rounds}, both built with {' '.join(FAST.flags)}:")
    for label, value in seconds.items():
        typer.echo(f"  {label:9}{value:.3f} s")
    typer.echo(f"  speedup  {seconds['original'] / seconds['annopt']:.2f}x")


if __name__ == "__main__":
    typer.run(demo)
