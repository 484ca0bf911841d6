"""Every bundled case gives the original's results on a GPU, real or emulated, and builds with nvcc."""

import re

import pytest
from commandline import ROOT, annopt, succeed
from devices import DEVICES, NVCC, cuda_libraries, needs_gpu, needs_nvcc, on_gpu
from roundtrip import parameters

from optimizer.harness.case import find_cases
from optimizer.harness.compare import first_difference
from optimizer.harness.programs import execute
from optimizer.harness.trial import Trial

WITHOUT_KERNELS = {"padded-conv", "jacobi-planes", "red-black", "bfs-levels"}
CASES = [case for case in find_cases(ROOT / "cases") if case.folder.name not in WITHOUT_KERNELS and not case.ranks]
TRAPS = [trap for trap in find_cases(ROOT / "tests/traps") if not trap.ranks]


def rewritten(case, folder):
    trial = Trial(case, folder)
    kernel = trial.optimize(options=("--target", "cuda")).kernel
    return trial, kernel, b"__global__" in kernel.with_suffix(".cu").read_bytes()


def check(trial, kernel, libraries, environments):
    case, program = trial.case, kernel.with_name("with-kernels")
    compiler, flags = "gcc" if kernel.suffix == ".c" else "g++", [*case.flags, *case.later_cflags, "-fopenmp"]
    execute([compiler, "-O1", *flags, kernel, case.folder / case.driver, *libraries, *case.libs, "-lm", "-o", program])
    for environment in environments:
        done = execute([program, "check"], environment=environment)
        assert not first_difference(trial.expected, done.stdout, case.tolerance)
        assert bool(on_gpu(done.stderr)) == bool(environment)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", parameters(CASES, {"adam-blas1"}))
def test_a_case_keeps_its_results(case, device, tmp_path):
    trial, kernel, has_kernels = rewritten(case, tmp_path)
    assert has_kernels
    check(trial, kernel, device.kernels(kernel), device.environments)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", parameters(TRAPS, set()))
def test_a_trap_keeps_its_results(case, device, tmp_path):
    trial, kernel, has_kernels = rewritten(case, tmp_path)
    check(trial, kernel, device.kernels(kernel), device.environments if has_kernels else [{}])


@needs_nvcc
@pytest.mark.parametrize("case", parameters(CASES, {"gemver"}))
def test_a_case_builds_without_spills_and_runs_without_a_device(case, tmp_path):
    trial, kernel, _ = rewritten(case, tmp_path)
    targets = [f"-gencode=arch=compute_{each},code=sm_{each}" for each in (80, 90)]
    built = kernel.with_suffix(".o")
    said = execute(
        [NVCC, "-O3", *targets, "-Werror=all-warnings", "-Xptxas=-v", "-c", kernel.with_suffix(".cu"), "-o", built]
    )
    # With registers to spare, ptxas still parks a word or two in some kernels.
    is_tuned = case.kernel.with_stem("large").exists() or "as tiles" in kernel.read_text()
    assert max(map(int, re.findall(r"(\d+) bytes spill", said.stderr))) <= (0 if is_tuned else 8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        check(trial, kernel, [built, *cuda_libraries()], [{}])


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle") / "with space"
    succeed(ROOT, "bench", "cases/stencil/heat2d", "--target", "cuda", "--bundle", folder)
    return folder


@needs_nvcc
def test_the_bundle_builds_and_cannot_pass_without_a_device(bundle):
    execute(["make", "-C", bundle, "ARCH=sm_90", "build"])
    with pytest.raises(Exception, match="ANNOPT_GPU=force"):
        execute(["sh", "-c", "make check >&2"], cwd=bundle, environment={"CUDA_VISIBLE_DEVICES": ""})


@needs_gpu
@pytest.mark.exhaustive
def test_the_bundle_checks_and_times(bundle):
    assert "| stencil-heat2d |" in execute(["make", "-C", bundle]).stdout


@pytest.mark.parametrize(
    ("found", "agrees"),
    [("n 12 1.0000000001", True), ("n 13 1.0", False), ("n 12 1.01", False), ("n 12 nan", False), ("n 12", False)],
)
def test_the_bundle_compares_as_the_harness_does(bundle, found, agrees):
    execute(["make", "-C", bundle, "compare"])
    (bundle / "a").write_text("n 12 1.0")
    (bundle / "b").write_text(found)
    assert execute(["sh", "-c", "./compare a b 1e-9; echo $?"], cwd=bundle).stdout == ("0\n" if agrees else "1\n")


def test_a_bundle_overwrites_nothing(bundle):
    done = annopt(ROOT, "bench", "cases/stencil/heat2d", "--target", "cuda", "--bundle", bundle)
    assert done.returncode == 2
    assert b"a new or an empty folder" in done.stderr
