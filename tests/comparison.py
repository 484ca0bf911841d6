"""Build kernels before and after annopt, and compare their results on the set-ups of `differential/driver.c`."""

from __future__ import annotations

import os
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import generated
from commandline import put

import optimizer
from optimizer.harness.programs import execute

HERE = Path(__file__).parent / "differential"
BUILDS = {
    "plain": ("gcc", "-O1"),
    "sanitized": ("gcc", "-O0", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "native": ("gcc", "-O2", "-fopenmp", "-march=native"),
}
_ENVIRONMENT = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Run:
    hash: str
    is_exact: bool
    fast_paths: int
    teams: int
    is_on_gpu: bool


class Comparer:
    def __init__(self, folder: Path, *, shadow: bool = False) -> None:
        self._shadow = shadow
        self.folder = folder

    def optimize(self, kernels, *, real="double", fp="strict", schedule=None, target="openmp"):
        before = put(self.folder / "before.c", generated.source(kernels))
        steps = schedule and put(self.folder / "schedule.yaml", schedule)
        options = optimizer.Options(fp=fp, schedule=steps, target=target, shadow=self._shadow)
        return optimizer.optimize([before], flags=_flags(real), options=options)

    def compare(
        self, kernels, *, real="double", fp="strict", schedule=None, builds=tuple(BUILDS), device=None
    ) -> Counter:
        """Counts the kernels that were rewritten, the steps of each component, and the runs of each kind."""
        outcome = self.optimize(kernels, real=real, fp=fp, schedule=schedule, target="cuda" if device else "openmp")
        assert not outcome.errors, "\n".join(map(str, outcome.errors))
        (rewrite,) = outcome.rewrites
        done = [finding for finding in rewrite.findings if finding.status == "optimized"]
        counts = Counter(step.split()[0] for finding in done for step in finding.steps)
        counts.update(kernels=len(kernels), rewritten=len({finding.function.split("_")[0] for finding in done}))

        after = put(self.folder / "after.c", rewrite.output if self._shadow else _counting(rewrite.output))
        rest = [*_flags(real), *self._objects(kernels, real)]
        (expected,) = _runs(rewrite.path, [*BUILDS["plain"], *rest], [{}])
        by_name = {kernel.name: kernel for kernel in kernels}
        variants = [(build, BUILDS[build], [{}]) for build in builds]
        if device:
            put(after.with_suffix(".cu"), rewrite.kernels)
            variants = [(device.name, [*BUILDS["plain"], *device.kernels(after)], device.environments)]
        for build, actual in (
            (name, each) for name, command, all_ in variants for each in _runs(after, [*command, *rest], all_)
        ):
            assert actual.keys() == expected.keys()
            for (name, setup), run in actual.items():
                keeps_order = fp == "strict" and not by_name[name].calls_library
                if keeps_order or expected[name, setup].is_exact:
                    steps = [finding.steps for finding in done if finding.function.split("_")[0] == name]
                    where = f"{after}, {build} build, set-up {setup}, --fp {fp}, after {steps}"
                    assert run.hash == expected[name, setup].hash, f"{where}:\n{by_name[name].text}"
                    counts.update(compared=1, fast=run.fast_paths > 0, threaded=run.teams > 0, on_gpu=run.is_on_gpu)
        return counts

    def _objects(self, kernels, real):
        driver, table = self.folder / f"driver-{real}.o", self.folder / "table.o"
        if not driver.exists():
            execute(["gcc", "-O2", *_flags(real), "-c", HERE / "driver.c", "-o", driver])
        execute(["gcc", *_flags(real), "-c", put(self.folder / "table.c", generated.table(kernels)), "-o", table])
        return driver, table


def _flags(real):
    return [f"-DREAL={real}", f"-I{HERE}", "-ffp-contract=off"]


def _runs(path, command, environments):
    program = path.with_suffix("")
    execute([command[0], path, *command[1:], "-o", program, "-lopenblas", "-lm"])
    for own in environments:
        environment = os.environ | _ENVIRONMENT | own
        done = subprocess.run([program], env=environment, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == 0, f"{path}, {command}: {done.stderr[done.stderr.rfind('starting ') :]}"
        rows = re.findall(r"run (\w+) (\d+) (\w+) (\d) (\d+) (\d+)", done.stdout)
        on_gpu = re.findall(r"starting (\w+) on set-up (\d+)\n.*on the GPU", done.stderr)
        yield {
            (name, int(setup)): Run(hash_, *map(int, counts), (name, setup) in on_gpu)
            for name, setup, hash_, *counts in rows
        }


def _counting(output: bytes) -> bytes:
    """Only a fast path returns a literal number above 0. A tiny cache gives small problems many tiles."""
    output = output.replace(b"annopt_cache_bytes annopt_second_level()", b"annopt_cache_bytes 16384L")
    output = re.sub(rb"(?m)^( +)return ([1-9]\d*);$", rb"\1return fast_paths++, \2;", output)
    return re.sub(rb"(?m)^#pragma omp parallel", rb"teams++;\n\g<0>", output)
