"""What `annopt bench` found, and its JSON form."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from statistics import geometric_mean
from typing import Literal

FORMAT = 1


@dataclass(frozen=True)
class Compiler:
    version: str
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Measurement:
    """Of one case."""

    name: str
    about: str
    status: Literal["ok", "wrong", "broken"] = "ok"
    """`wrong` if annopt's or the expert's version fails. `broken` if the original does."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    """The best time of each program whose results were right. Empty if the case is not timed."""
    notes: tuple[str, ...] = ()

    @property
    def speedups(self) -> dict[str, float]:
        return {label: self.seconds["original"] / time for label, time in self.seconds.items() if label != "original"}

    @property
    def share(self) -> float | None:
        """annopt's speed over the expert's."""
        return self.seconds["expert"] / self.seconds["annopt"] if "expert" in self.seconds else None


@dataclass(frozen=True)
class Benchmark:
    processor: str
    threads: int
    rounds: int
    compilers: Mapping[str, Compiler]
    """By the label of the program, the original first."""
    cases: tuple[Measurement, ...]

    @property
    def labels(self) -> list[str]:
        """Of the programs that have a speedup on some case."""
        return [label for label in self.compilers if any(label in case.speedups for case in self.cases)]

    @property
    def means(self) -> dict[str, float]:
        """Each program's geometric mean speedup, over the cases on which it was timed."""
        every = [case.speedups for case in self.cases]
        return {label: geometric_mean(each[label] for each in every if label in each) for label in self.labels}

    @property
    def share(self) -> float | None:
        shares = [case.share for case in self.cases if case.share]
        return geometric_mean(shares) if shares else None

    @property
    def setting(self) -> str:
        threads = f"{self.threads} thread{'s' * (self.threads > 1)}"
        return f"{self.processor}, {threads}, best of {self.rounds}"


def benchmark_json(benchmark: Benchmark) -> str:
    cases = [asdict(case) | {"speedups": case.speedups, "share": case.share} for case in benchmark.cases]
    summary = {"cases": cases, "means": benchmark.means, "share": benchmark.share}
    return json.dumps({"format": FORMAT} | asdict(benchmark) | summary, indent=2) + "\n"
