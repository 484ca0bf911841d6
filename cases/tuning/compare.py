"""Compare the guided search with chance and with the recipes, on programs that the model was not trained on.

    python cases/tuning/compare.py [SEED | CASE]...

A seed names a generated program. Each figure is the speedup over the recipe that the search's last comparison finds.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from optimizer.harness.case import load_case
from optimizer.planning.machine import this_machine
from optimizer.tuning.training import opened
from optimizer.tuning.tuner import Budget, Tuner

COLUMNS = {"guided, 50": (True, 50), "random, 50": (False, 50), "random, 200": (False, 150)}
"""Whether each is guided, and its trials. The last goes on from the one before."""


def speedups(name: str) -> list[float]:
    found = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        opened(int(name) if name.isdigit() else load_case(Path(name))) as own,
    ):
        for guided, trials in COLUMNS.values():
            tuning = Tuner(*own, Budget(1e6, trials, guided), Path(scratch, f"{guided}.yaml")).tune()
            found.append(geometric_mean(region.speedup for region in tuning.regions))
    return found


def row(name: str, values: list[float]) -> str:
    return f"| {name} | {' | '.join(f'{value:.2f}x' for value in values)} |"


def main(names: list[str]) -> None:
    print(f"{this_machine()}\n\n| Program | {' | '.join(COLUMNS)} |\n| --- |{' ---: |' * len(COLUMNS)}")
    table = []
    for name in names:
        table.append(speedups(name))
        print(row(name, table[-1]), flush=True)
    print(row("geometric mean", list(map(geometric_mean, zip(*table, strict=True)))))


if __name__ == "__main__":
    main(sys.argv[1:])
