"""The lock file: the schedules that `annopt tune` has found, by a region's form and the machine."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from optimizer.errors import InputError
from optimizer.planning.machine import this_machine
from optimizer.planning.schedule import MAX_STEPS, RawStep, Step, read_step
from optimizer.yamlfile import Strict, load

Target = Literal["openmp", "cuda"]
Outcome = Literal["timed", "unbuilt", "crashed", "hung", "wrong", "declined"]


class Trial(Strict):
    variant: str
    """Names the scheduled region."""
    outcome: Outcome = "timed"
    time: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Against the recipe's."""
    edits: dict[str, RawStep] = Field(default_factory=dict)
    """How it departs from the recipe."""


class Entry(Strict):
    file: str
    function: str
    form: str
    machine: str
    target: Target = "openmp"
    speedup: float = Field(default=1, gt=0, allow_inf_nan=False)
    """Over the recipe."""
    steps: tuple[RawStep, ...] | None = Field(default=None, max_length=MAX_STEPS)
    """None where nothing has beaten the recipe."""
    variant: str = ""
    """The trial that found them."""
    trials: tuple[Trial, ...] = ()

    @property
    def key(self) -> tuple[str, str, str]:
        return self.form, self.target, self.machine


class LockFile(Strict):
    format: Literal[1]
    regions: tuple[Entry, ...] = ()


@dataclass(frozen=True)
class Lock:
    machine: str
    entries: tuple[Entry, ...] = field(default=(), repr=False)
    steps: dict[tuple[str, Target], tuple[Step, ...] | InputError] = field(default_factory=dict)
    """For this machine, by form and target. An error says why they cannot be read any more."""
    digest: str = ""

    @staticmethod
    def load(path: Path, machine: str | None) -> Lock:
        document, machine = load(path, LockFile), machine or this_machine()
        steps: dict[tuple[str, Target], tuple[Step, ...] | InputError] = {}
        for at, entry in enumerate(document.value.regions):
            if entry.machine == machine and entry.steps is not None:
                lines = partial(document.line, "regions", at, "steps")
                try:
                    own = (read_step(raw, path, partial(lines, number)) for number, raw in enumerate(entry.steps))
                    steps[entry.form, entry.target] = tuple(own)
                except InputError as error:
                    steps[entry.form, entry.target] = error
        return Lock(machine, document.value.regions, steps, document.digest)

    def why_unused(self, form: str, target: str) -> str:
        machines = {each.machine for each in self.entries if (each.form, each.target) == (form, target)}
        return f"the lock has it only for {min(machines)!r}" if machines and self.machine not in machines else ""
