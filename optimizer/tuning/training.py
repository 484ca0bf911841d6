"""Train the cost model by self-play: search with it, measure, and fit it anew.

    python -m optimizer.tuning.training MODEL.npz --samples SAMPLES.npz [--rounds N] [CASE...]

Each round tunes new generated programs and its share of the cases. The samples of all rounds and runs are kept.
"""

from __future__ import annotations

import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from optimizer.errors import InputError
from optimizer.harness.case import Case, load_case
from optimizer.options import Options
from optimizer.tuning.arrays import read_arrays, write_arrays
from optimizer.tuning.features import Features
from optimizer.tuning.model import SLOWEST, Network, inputs
from optimizer.tuning.programs import write_program
from optimizer.tuning.run import bench_for
from optimizer.tuning.subject import Subject, source_file
from optimizer.tuning.tuner import Bench, Budget, Tuner
from optimizer.tuning.workshop import Job
from optimizer.verification.program import Program

FORMAT = 1
_FAST = "-O3 -march=native -fopenmp"
_BOUND = "OMP_PROC_BIND=true"
"""Two threads that start on one core spin through each other's time slices, and a short run seems many times slower."""
_UNITS = (48, 24)


@dataclass(frozen=True)
class Sample:
    features: Features
    recipe: Features
    words: frozenset[str]
    """The general ones."""
    time: float
    """The logarithm of its share of the recipe's."""


@contextmanager
def opened(program: Case | int) -> Iterator[tuple[Subject, Bench]]:
    """A case, or the generated program with this seed."""
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        if isinstance(program, int):
            write_program(folder := Path(scratch, "program"), program)
            subject = source_file(folder / "kernel.c", None, [], Options(fp="reassociate"), folder)
            commands = Program(f"gcc {_FAST} kernel.c main.c -o main", f"{_BOUND} ./main")
            job = Job(commands, subject.original, None, subject.paths)
        else:
            folder, given = (
                program.folder.parents[1],
                dict(zip(program.options[::2], program.options[1::2], strict=True)),
            )
            annotations = [program.folder / given["--annotations"]] if "--annotations" in given else []
            options = Options("reassociate" if given.get("--fp") == "reassociate" else "strict", annotations)
            subject = source_file(program.kernel, None, program.flags, options, folder)
            job = Job(_commands(program), subject.original, program.tolerance, subject.paths)
        with bench_for(folder, job) as bench:
            yield subject, bench


def _commands(case: Case) -> Program:
    """For the folder of all cases, whose headers they share. The driver is built once in each copy."""
    compiler = shlex.join(["gcc" if case.source.endswith(".c") else "g++", *case.flags, *case.later_cflags])
    driver = f"test -e driver.o || {compiler} -O2 -march=native -fopenmp -c {case.driver} -o driver.o"
    link = f"{compiler} {_FAST} {case.source} driver.o -o main {shlex.join(case.libs)} -lm"
    return Program(
        f"cd {shlex.quote(case.name)} && ({driver}) && {link}",
        f"{_BOUND} {shlex.quote(case.name)}/main time",
        [re.compile("seconds=")],
    )


def play(program: Case | int, budget: Budget) -> Iterator[Sample]:
    with opened(program) as (subject, bench):
        (tuner := Tuner(subject, bench, budget, None)).tune()
    for effort in tuner.efforts:
        for trial in effort.trials:
            own = effort.search.candidates[trial.variant]
            if trial.outcome in ("timed", "hung"):
                general = frozenset(word for word in own.seen.words if word.startswith("*"))
                time = min(float(np.log(own.time or 1)), SLOWEST)
                yield Sample(own.features, effort.search.recipe.features, general, time)
            elif trial.outcome != "declined":
                print(f"a candidate is {trial.outcome}: {[step.raw for step in own.steps]}", file=sys.stderr)


def fitted(samples: Sequence[Sample]) -> Network:
    from sklearn.linear_model import Ridge
    from sklearn.neural_network import MLPRegressor

    names = tuple(sorted({name for each in samples for name in (*each.features, *each.recipe)}))
    recipes = {tuple(each.recipe.items()): each.recipe for each in samples}.values()
    rows = [inputs(names, each.features, each.recipe) for each in samples] + [inputs(names, x, x) for x in recipes] * 3
    times = np.array([each.time for each in samples] + [0.0] * 3 * len(recipes))
    network = MLPRegressor(
        hidden_layer_sizes=_UNITS, alpha=1.0, learning_rate_init=0.003, max_iter=2000, random_state=0
    )
    network.fit(np.array(rows), times)
    known = sorted({word for each in samples for word in each.words})
    marks = np.array([[word in each.words for word in known] for each in samples], float)
    moves = Ridge(alpha=10, fit_intercept=False).fit(marks, times[: len(samples)]).coef_.tolist()
    layers = tuple(zip(network.coefs_, network.intercepts_, strict=True))
    return Network(names, layers, dict(zip(known, moves, strict=True)))


def save_samples(path: Path, samples: Sequence[Sample]) -> None:
    names = sorted({name for each in samples for name in (*each.features, *each.recipe)})
    table = [[[own.get(name, 0) for name in names] for own in (each.features, each.recipe)] for each in samples]
    said, times = ["\n".join(sorted(each.words)) for each in samples], [each.time for each in samples]
    arrays = {"format": FORMAT, "names": names, "table": np.array(table, np.float32), "words": said, "times": times}
    write_arrays(path, arrays)


def load_samples(path: Path) -> list[Sample]:
    with read_arrays(path, FORMAT, "a file of samples") as arrays:
        names, rows = (
            arrays["names"].tolist(),
            zip(*(arrays[k].tolist() for k in ("table", "words", "times")), strict=True),
        )
        return [
            Sample(
                dict(zip(names, own, strict=True)),
                dict(zip(names, recipe, strict=True)),
                frozenset(said.splitlines()),
                time,
            )
            for (own, recipe), said, time in rows
        ]


def main(
    model: Annotated[Path, typer.Argument(help="The model to write. If it exists, the first round plays with it.")],
    cases: Annotated[list[Path] | None, typer.Argument(help="Folders of cases.")] = None,
    samples: Annotated[Path, typer.Option(help="Where the measurements are kept.")] = Path("samples.npz"),
    rounds: Annotated[int, typer.Option(min=0)] = 4,
    programs: Annotated[int, typer.Option(min=0, help="Generated programs in each round.")] = 8,
    trials: Annotated[int, typer.Option(min=1, help="For each program.")] = 16,
) -> None:
    """Train the cost model by self-play."""
    try:
        found, loaded = load_samples(samples) if samples.exists() else [], list(map(load_case, cases or ()))
        if not model.exists():
            Network.untrained().save(model)
        for round_ in range(rounds):
            first = len(found) // 8 * 8
            for at, program in enumerate([*range(first, first + programs), *loaded[round_::rounds]]):
                # Some of the play is blind, so that the model also sees what it would never choose.
                budget = Budget(600, trials, guided=(at + round_) % 3 > 0, seed=first + at, model=model)
                found += (new := list(play(program, budget)))
                best = np.exp(-min([0, *(each.time for each in new)]))
                print(f"round {round_ + 1}, {getattr(program, 'name', program)}: {len(new)} samples, best {best:.2f}x")
                save_samples(samples, found)
            fitted(found).save(model)
        if not rounds:
            fitted(found).save(model)
    except InputError as error:
        typer.echo(error, err=True)
        raise typer.Exit(2) from None


if __name__ == "__main__":
    typer.run(main)
