"""Take one case through annopt, and hold the result against the original: first its output, then its time."""

from __future__ import annotations

import json
import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from optimizer.harness.case import Case
from optimizer.harness.compare import first_difference
from optimizer.harness.programs import (
    FAST,
    PLAIN,
    SANITIZED,
    Build,
    HarnessError,
    build_program,
    execute,
    run_program,
)

ANNOPT = (sys.executable, "-m", "optimizer")


@dataclass(frozen=True)
class Optimized:
    kernel: Path
    regions: int
    """How many the report calls optimized."""
    summary: str


@dataclass(frozen=True)
class Trial:
    case: Case
    work: Path
    """An empty folder, for the rewritten kernel and the programs."""

    def optimize(self, flags: Sequence[str] = ()) -> Optimized:
        """Rewrite the kernel as a user would, by the command. `flags` are compiler flags beyond the case's own."""
        case, kernel, report = self.case, self.work / self.case.source, self.work / "report.json"
        command = [*ANNOPT, "optimize", case.source, "-o", str(kernel), "--report", str(report), *case.options]
        done = execute([*command, "--", *case.flags, *flags], cwd=case.folder)
        statuses = [region["status"] for region in json.loads(report.read_text())["regions"]]
        return Optimized(kernel, statuses.count("optimized"), done.stderr)

    @cached_property
    def original(self) -> Path:
        return self.build(self.case.kernel, FAST, "original")

    @cached_property
    def expected(self) -> str:
        return run_program(self.original, "check", 1).stdout

    def build(self, kernel: Path, build: Build, label: str) -> Path:
        return build_program(self.case, kernel, build, self.work / f"{label}-{build.name}")

    def check(self, kernel: Path, builds: Sequence[Build] = (PLAIN, SANITIZED, FAST)) -> dict[Build, Path]:
        """Raise unless `kernel` gives the original's results at the edge sizes in each build. Returns the programs."""
        programs = {build: self.build(kernel, build, "checked") for build in builds}
        for build, program in programs.items():
            for threads in build.threads:
                actual = run_program(program, "check", threads).stdout
                self._compare(self.expected, actual, f"{build.name} build, {threads} threads")
        return programs

    def time(self, programs: Mapping[str, Path], rounds: int) -> dict[str, float]:
        """The best seconds of each program on all cores, and under "original", of the original on one core or all.

        The rounds are interleaved, so that a change in the machine's load meets all programs alike.
        """
        cores = len(os.sched_getaffinity(0))
        runs = [("original", self.original, threads) for threads in sorted({1, cores})]
        runs += [(label, program, cores) for label, program in programs.items()]
        best: dict[str, float] = {}
        expected = ""
        for label, program, threads in runs * rounds:
            done = run_program(program, "time", threads)
            expected = expected or done.stdout
            self._compare(expected, done.stdout, f"timed run of {label}")
            seconds = re.search(r"seconds=(\S+)", done.stderr)
            if not seconds:
                raise HarnessError(f"{self.case.name}: the driver printed no `seconds=`")
            best[label] = min(best.get(label, math.inf), float(seconds[1]))
        return best

    def _compare(self, expected: str, actual: str, run: str) -> None:
        if difference := first_difference(expected, actual, self.case.tolerance):
            raise HarnessError(f"{self.case.name}: wrong results ({run}): {difference}")
