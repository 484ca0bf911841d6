"""What a region does on a GPU: what stays there, what stays on the host, and what happens when the GPU fails."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import pytest
from devices import DEVICES, EMULATED, FORCED, on_gpu

import optimizer
from optimizer.cuda import mapping
from optimizer.cuda.kernel import verify
from optimizer.harness.compare import first_difference
from optimizer.harness.programs import execute

SOURCE = Path(__file__).parent / "cuda/kernels.c"


@dataclass
class Built:
    rewrite: object
    before: Path
    after: Path

    def run(self, function, **environment):
        return subprocess.run(
            [self.after, function], env=os.environ | environment, capture_output=True, text=True, check=False
        )

    def same(self, function, *, tolerance=0.0, **environment):
        done = self.run(function, **environment)
        assert done.returncode == 0, done.stderr
        assert not first_difference(execute([self.before, function]).stdout, done.stdout, tolerance)
        return done.stderr

    def said(self, function):
        (finding,) = (each for each in self.rewrite.findings if each.function == function)
        return finding.reason


def rewritten(folder, **options):
    source = Path(shutil.copy(SOURCE, folder))
    options.setdefault("functions", re.findall(r"(?m)^APART \w+ (\w+)", source.read_text()))
    outcome = optimizer.optimize([source], flags=["-fopenmp"], options=optimizer.Options(target="cuda", **options))
    assert not optimizer.save(outcome).errors
    return source, outcome.rewrites[0]


def build(folder, device, *, sanitized=True, **options):
    source, rewrite = rewritten(folder, **options)
    libraries = ["-lopenblas", "-lm"]
    execute(["gcc", "-O1", SOURCE, *libraries, "-o", folder / "before"])
    kernels = device.kernels(source, sanitized=sanitized)
    execute(["gcc", "-O1", "-Wall", "-Wextra", "-Werror", source, *kernels, *libraries, "-o", folder / "after"])
    return Built(rewrite, folder / "before", folder / "after")


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    made = {}
    return lambda device: made.get(device) or made.setdefault(device, build(tmp_path_factory.mktemp("cuda"), device))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("function", ["relax", "ordered", "spaced", "table", "sweep"])
def test_strict_results_keep_every_bit(builds, device, function):
    for environment in device.environments:
        assert function in on_gpu(builds(device).same(function, **environment))


@pytest.mark.parametrize("device", DEVICES)
def test_a_time_loop_copies_once_and_replays_graphs(builds, device):
    counts = on_gpu(builds(device).same("relax", **FORCED))["relax"]
    assert counts["launches"] == 400
    assert counts["graphs"] >= 20
    assert counts["bytes"] <= 4 * 8 * 300 * 300


@pytest.mark.parametrize("device", DEVICES)
def test_a_solver_keeps_its_vectors_and_scalars_on_the_device(builds, device):
    counts = on_gpu(builds(device).same("converge", tolerance=1e-9, **FORCED))["converge"]
    assert counts["launches"] > 4
    assert counts["bytes"] == 3 * 8 * 300 * 300


def test_the_report_says_what_the_host_keeps(builds):
    assert "must keep its order" in builds(EMULATED).said("ordered")


@pytest.mark.parametrize(
    ("environment", "cause"),
    [({"EMULATED_BYTES": "0"}, "no device"), ({"EMULATED_BYTES": "500000"}, "out of memory")],
)
def test_forcing_a_gpu_that_cannot_serve_fails(builds, environment, cause):
    done = builds(EMULATED).run("relax", **FORCED, **environment)
    assert done.returncode
    assert f"ANNOPT_GPU=force: {cause}" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ({"EMULATED_BYTES": "0"}, "no device"),
        ({"EMULATED_BYTES": "500000"}, "out of memory"),
        ({"ANNOPT_GPU": "off"}, "is off"),
    ],
)
@pytest.mark.exhaustive
def test_without_a_gpu_the_cpu_does_the_work(builds, environment, cause):
    said = builds(EMULATED).same("long_relax", ANNOPT_GPU_TRACE="1", **environment)
    assert "on the CPU" in said
    assert cause in said


def test_a_small_problem_stays_on_the_cpu(builds):
    assert "would not pay" in builds(EMULATED).same("spaced", ANNOPT_GPU_TRACE="1")


def test_forcing_fails_if_no_region_runs(builds):
    done = builds(EMULATED).run("nothing", **FORCED)
    assert done.returncode
    assert "no region ran on the GPU" in done.stderr


def test_a_failed_launch_ends_the_program_with_its_cause(builds):
    done = builds(EMULATED).run("relax", EMULATED_FAULT="7", **FORCED)
    assert done.returncode
    assert "the launch failed" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("cublas", [False, True])
def test_a_product_goes_to_cublas_only_if_allowed(builds, tmp_path, cublas):
    built = build(tmp_path, EMULATED, cublas=True, functions=("layer",)) if cublas else builds(EMULATED)
    assert (b"cublasDgemm" in built.rewrite.kernels) == cublas
    said = built.same("layer", tolerance=1e-12, **FORCED)
    assert "layer" in on_gpu(said)
    assert ("emulated cuBLAS" in said) == cublas


@pytest.mark.parametrize("fp", ["strict", "reassociate"])
def test_cudas_own_sine_needs_reassociate(tmp_path, fp):
    _, rewrite = rewritten(tmp_path, fp=fp, functions=("waves",))
    assert (b"::sin(" in rewrite.kernels) == (fp == "reassociate")


@pytest.mark.exhaustive
@pytest.mark.parametrize("device", DEVICES)
def test_indices_hold_beyond_31_bits(tmp_path, device):
    said = build(tmp_path, device, sanitized=False, functions=("bytes",)).same("bytes", **FORCED)
    assert on_gpu(said)["bytes"]["bytes"] > 2**32


def test_the_verifier_refuses_a_sum_that_is_neither_atomic_nor_private(tmp_path):
    with patch.object(mapping, "verify", lambda region, kernel: verify(region, replace(kernel, totals=frozenset()))):
        _, rewrite = rewritten(tmp_path, functions=("converge",))
    assert any("would share" in finding.reason for finding in rewrite.findings)
