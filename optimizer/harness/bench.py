"""`make bench`: annopt's speedup on each case, beside that of the case's expert version."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from optimizer.errors import InputError
from optimizer.harness.case import Case, find_cases
from optimizer.harness.programs import FAST, HarnessError
from optimizer.harness.trial import Trial

_ROW = "{:22}{:>10}{:>9}{:>9}{:>8}"


def bench(folders: list[Path], rounds: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """Check and time each case in FOLDERS that has an expert version. The share is annopt's speed over the expert's."""
    try:
        cases = [case for folder in folders for case in find_cases(folder) if case.timed and case.expert.exists()]
    except InputError as error:
        raise typer.BadParameter(str(error)) from error
    typer.echo(_ROW.format("case", "original", "annopt", "expert", "share"))
    speedups: list[tuple[float, float]] = []
    for case in cases:
        try:
            seconds = _measure(case, rounds)
        except HarnessError as error:
            typer.echo(error, err=True)
            continue
        speedups.append((seconds["original"] / seconds["annopt"], seconds["original"] / seconds["expert"]))
        _print_row(case.name, f"{seconds['original']:.3f} s", *speedups[-1])
    if speedups:
        _print_row("geometric mean", "", *map(geometric_mean, zip(*speedups, strict=True)))
    if len(speedups) < len(cases):
        raise typer.Exit(1)


def _measure(case: Case, rounds: int) -> dict[str, float]:
    with TemporaryDirectory() as work:
        trial = Trial(case, Path(work))
        annopt = trial.check(trial.optimize(FAST.flags).kernel, (FAST,))[FAST]
        return trial.time({"annopt": annopt, "expert": trial.build(case.expert, FAST, "expert")}, rounds)


def _print_row(name: str, original: str, annopt: float, expert: float) -> None:
    typer.echo(_ROW.format(name, original, f"{annopt:.2f}x", f"{expert:.2f}x", f"{annopt / expert:.2f}"))


if __name__ == "__main__":
    typer.run(bench)
