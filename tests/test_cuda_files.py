"""The `.cu` file beside a source: how it comes and goes, and how it gets into a build."""

import re
import shlex

import pytest
from commandline import FUSIBLE, NOTHING_TO_DO, ROOT, annopt, put, put_database, snapshot, succeed
from devices import NVCC, cuda_libraries, needs_nvcc, toolkit

from optimizer.harness.programs import HarnessError, execute

CUDA = ("--target", "cuda")
MAIN = """#include <stdio.h>
double step(int n, double alpha, const double *x, double *y);
int main(void) { double x[] = {1, 2}, y[] = {4, 2}; printf("%g", step(2, 1, x, y)); }
"""


def test_in_place_is_repeatable_and_revert_removes_the_kernels(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put(tmp_path / "b.c", NOTHING_TO_DO)
    put_database(tmp_path, "a.c", "b.c")
    succeed(tmp_path, "optimize", "-p", ".", "--in-place", *CUDA)
    assert [each.name for each in tmp_path.glob("*.cu")] == ["a.cu"]
    first = snapshot(tmp_path)
    succeed(tmp_path, "optimize", "-p", ".", "--in-place", *CUDA)
    succeed(tmp_path, "check", "-p", ".", *CUDA)
    assert snapshot(tmp_path) == first
    succeed(tmp_path, "revert", "a.c")
    assert (tmp_path / "a.c").read_bytes() == FUSIBLE
    assert not (tmp_path / "a.cu").exists()


def test_the_diff_makes_both_files(tmp_path):
    for folder in ("patched", "written"):
        put(tmp_path / folder / "a.c", FUSIBLE)
    diff = put(tmp_path / "diff", succeed(tmp_path / "patched", "optimize", "a.c", *CUDA).stdout)
    execute(["patch", "-p0", "-i", diff], cwd=tmp_path / "patched")
    succeed(tmp_path / "written", "optimize", "a.c", "--in-place", *CUDA)
    for name in ("a.c", "a.cu"):
        assert (tmp_path / "patched" / name).read_bytes() == (tmp_path / "written" / name).read_bytes()


def test_the_users_own_cu_file_is_never_touched(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put(tmp_path / "a.cu", "__global__ void mine() {}\n")
    before = snapshot(tmp_path)
    done = annopt(tmp_path, "optimize", "a.c", "--in-place", *CUDA)
    assert done.returncode == 2
    assert b"would overwrite it" in done.stderr
    succeed(tmp_path, "revert", "a.c")
    assert snapshot(tmp_path) == before


def test_the_file_builds_without_its_kernels(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    succeed(tmp_path, "optimize", "a.c", "--in-place", *CUDA)
    command = ["gcc", "-O2", "-Wall", "-Werror", "a.c", put(tmp_path / "main.c", MAIN), "-lopenblas"]
    with pytest.raises(HarnessError, match="undefined reference"):
        execute(command, cwd=tmp_path)
    execute([*command, "-DANNOPT_NO_CUDA"], cwd=tmp_path)
    assert execute([tmp_path / "a.out"]).stdout == "18"


def check_program(program):
    done = execute([program], environment={"ANNOPT_GPU_TRACE": "1"})
    assert done.stdout == "18"
    assert "step: on the CPU" in done.stderr


@needs_nvcc
def test_cc_puts_the_kernels_into_the_object(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    succeed(tmp_path, "cc", *CUDA, "gcc", "-O2", "-c", "a.c")
    execute(["gcc", "a.o", put(tmp_path / "main.c", MAIN), "-lopenblas", *cuda_libraries()], cwd=tmp_path)
    check_program(tmp_path / "a.out")
    assert not list(tmp_path.glob("*.cu"))


def test_cc_without_nvcc_compiles_the_original(tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    assert b"no-nvcc" in succeed(tmp_path, "cc", *CUDA, "gcc", "-O2", "-c", "a.c", NVCC="no-nvcc").stderr
    execute(["gcc", "a.o", put(tmp_path / "main.c", MAIN), "-lopenblas"], cwd=tmp_path)
    assert execute([tmp_path / "a.out"]).stdout == "18"


@needs_nvcc
@pytest.mark.parametrize(
    ("language", "name", "commands"),
    [
        ("make", "Makefile", ["make"]),
        pytest.param("cmake", "CMakeLists.txt", ["cmake .", "cmake --build ."], marks=pytest.mark.exhaustive),
    ],
)
def test_the_documented_build_lines_work(tmp_path, language, name, commands):
    put(tmp_path / "solver.c", FUSIBLE)
    put(tmp_path / "main.c", MAIN)
    put(tmp_path / name, re.search(f"```{language}\n(.*?)```", (ROOT / "docs/cuda.md").read_text(), re.DOTALL)[1])
    succeed(tmp_path, "optimize", "solver.c", "--in-place", *CUDA)
    for command in commands:
        execute(shlex.split(command), cwd=tmp_path, environment={"CUDACXX": NVCC, "CUDA": toolkit()})
    check_program(tmp_path / "app")
