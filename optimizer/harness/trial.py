"""Take one case through annopt, and hold the result against the original: first its output, then its time."""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess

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
from optimizer.planning.machine import cores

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
    ignore: Sequence[re.Pattern[str]] = ()
    """The lines of output that are not compared."""

    def data_options(self) -> list[str]:
        case, matrix = self.case, self.work / "data.mtx"
        if case.data and not matrix.exists():
            execute([build_program(case, case.kernel, PLAIN, self.work / "dump"), "dump", matrix])
        return ["--data", f"{case.data}={matrix}"] if case.data else []

    def optimize(self, flags: Sequence[str] = (), options: Sequence[str] = ()) -> Optimized:
        """Rewrite the kernel as a user would, by the command. `flags` are compiler flags beyond the case's own."""
        case, kernel, report = self.case, self.work / self.case.source, self.work / "report.json"
        command = [*ANNOPT, "optimize", case.source, "-o", str(kernel), "--report", str(report), *case.options]
        command += [*self.data_options(), *options]
        done = execute([*command, "--", *case.flags, *flags], cwd=case.folder)
        statuses = [region["status"] for region in json.loads(report.read_text())["regions"]]
        return Optimized(kernel, statuses.count("optimized"), done.stderr)

    @cached_property
    def original(self) -> Path:
        return self.build(self.case.kernel, FAST, "original")

    @cached_property
    def expected(self) -> str:
        return self._run(self.original, "check", 1).stdout

    def build(self, kernel: Path, build: Build, label: str) -> Path:
        return build_program(self.case, kernel, build, self.work / f"{label}-{build.name}")

    def check_original(self) -> None:
        """Raise unless it builds, prints something, and prints the same when it is run again."""
        self._compare(self.expected, self._run(self.original, "check", 1).stdout, "a second run")

    def check(
        self, kernel: Path, builds: Sequence[Build] = (PLAIN, SANITIZED, FAST), label: str = "checked"
    ) -> dict[Build, Path]:
        """Raise unless `kernel` gives the original's results at the edge sizes in each build. Returns the programs."""
        programs = {build: self.build(kernel, build, label) for build in builds}
        for build, program in programs.items():
            for threads in build.threads:
                actual = self._run(program, "check", threads).stdout
                self._compare(self.expected, actual, f"{label}, {build.name} build, {threads} threads")
        return programs

    def check_peer(self, peer: Build, threads: int) -> Path:
        """The original as the peer builds it. It is checked at benchmark size too, so that it cannot spoil a timing."""
        program = self.check(self.case.kernel, (peer,), "peer")[peer]
        self._time(peer.name, program, threads)
        return program

    def time(
        self,
        programs: Mapping[str, Path],
        rounds: int,
        threads: int | None = None,
        peers: Mapping[str, Path] | None = None,
    ) -> dict[str, float]:
        """The best seconds of each program. The original and the peers also run on one thread, if that is faster.

        The rounds are interleaved, so that a change in the machine's load meets all programs alike.
        """
        threads = threads or cores()
        counts = sorted({1, threads})
        runs = [("original", self.original, count) for count in counts]
        runs += [(label, program, threads) for label, program in programs.items()]
        runs += [(label, program, count) for label, program in (peers or {}).items() for count in counts]
        best: dict[str, float] = {}
        for label, program, count in runs * rounds:
            best[label] = min(best.get(label, math.inf), self._time(label, program, count))
        return best

    @cached_property
    def _expected_when_timed(self) -> str:
        return self._run(self.original, "time", 1).stdout

    def _time(self, label: str, program: Path, threads: int) -> float:
        done = self._run(program, "time", threads)
        self._compare(self._expected_when_timed, done.stdout, f"timed run of {label}")
        found = re.search(r"seconds=(\d*\.?\d+(?:[eE][-+]?\d+)?)", done.stderr)
        if not found or not 0 < float(found[1]) < math.inf:
            raise HarnessError("the driver printed no `seconds=` with a time above zero")
        return float(found[1])

    def _run(self, program: Path, mode: str, threads: int) -> CompletedProcess[str]:
        """Timed ranks have the cores to themselves."""
        ranks = self.case.ranks
        return run_program(program, mode, 1 if ranks and mode == "time" else threads, ranks)

    def _compare(self, expected: str, actual: str, run: str) -> None:
        if difference := first_difference(expected, actual, self.case.tolerance, self.ignore):
            raise HarnessError(f"wrong results ({run}): {difference}")
