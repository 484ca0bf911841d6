"""Programs that call the real PETSc, before and after."""

import shlex
import shutil

import pytest
from commandline import ROOT, put
from sidebyside import Pair, findings

from optimizer.harness.programs import execute

pytestmark = pytest.mark.exhaustive

SOLVERS = ("cg", "jacobi", "power", "landweber", "steepest", "alternating", "vectors")
TAKEN = ("plain", "inodes", "compressed_rows", "placed", "own_viewer", "read_lock", "zero_step", "logged")
LEFT = ("mpi_vectors", "mpi_matrix", "dense", "derived", "shell", "own_product", "own_axpy", "shared_array")
LEFT += ("same_input", "own_printer")
FAILING = {"same_output": 73, "unassembled": 73, "factored": 73, "short": 75, "null_communicator": 77}
"""With PETSc's codes for them."""

LOOP = """\
#include <petscvec.h>
PetscErrorCode step(Vec x, Vec y, Vec z, PetscInt steps, PetscBool both) {
  for (PetscInt k = 0; k < steps; k++) {
    VecAXPY(y, 2, x);
    VecScale(y, 3);
    %s
  }
  return 0;
}
"""


def pkg_config(kind):
    return shlex.split(execute(["pkg-config", kind, "PETSc", "mpi"]).stdout)


def run(folder, name, source, *, as_system=False, build=("gcc", "-O2", "-fopenmp"), **options):
    shutil.copy(ROOT / "tests/petsc/problem.h", folder)
    path = put(folder / name, (ROOT / "tests/petsc" / source).read_text())
    flags = [flag.replace("-I", "-isystem") if as_system else flag for flag in pkg_config("--cflags")]
    flags.append("-DOMPI_SKIP_MPICXX")
    return Pair.run(
        path, *flags, build=build, planned=True, libraries=pkg_config("--libs"), line_directives=True, **options
    )


@pytest.fixture(scope="module", params=["c", "c++", "system headers and clang"])
def solvers(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("solvers")
    if request.param == "c++":
        return run(folder, "solvers.cpp", "solvers.c", build=("g++", "-O2", "-fopenmp"))
    if request.param == "c":
        return run(folder, "solvers.c", "solvers.c", build=("gcc", "-O2", "-march=native", "-fopenmp"))
    return run(folder, "solvers.c", "solvers.c", as_system=True, build=("clang-19", "-O1", "-fopenmp"))


@pytest.fixture(scope="module")
def hazards(tmp_path_factory):
    return run(tmp_path_factory.mktemp("hazards"), "hazards.c", "hazards.c")


@pytest.mark.parametrize("name", SOLVERS)
def test_a_solver_is_fused(solvers, name):
    solvers.check_whole(name)
    assert "fuse" in solvers.of(name)[0].reason


@pytest.mark.parametrize("name", TAKEN)
def test_plain_objects_take_the_fast_path(hazards, name):
    assert hazards.fast[name] == 1
    hazards.check_same(name)


@pytest.mark.parametrize("name", LEFT)
def test_other_objects_are_left_to_petsc(hazards, name):
    assert hazards.fast[name] == 0
    hazards.check_same(name)


@pytest.mark.parametrize(("name", "code"), FAILING.items())
def test_petsc_still_reports_its_errors(hazards, name, code):
    assert hazards.fast[name] == 0
    assert hazards.before[name].count(code) >= 3  # From PETSc's function, from the program's, and as the result.
    hazards.check_same(name)


def rewritten(folder, line, *flags):
    return findings(put(folder / "step.c", LOOP % line), *pkg_config("--cflags"), *flags, planned=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("VecAXPY(y, 1, y);", "`VecAXPY` requires"),
        ("if (both) VecAXPY(z, 1, y);", "the `Vec` `z` only under a condition"),
    ],
)
def test_a_loop_is_refused(tmp_path, line, cause):
    assert any(each.status == "skipped" and cause in each.reason for each in rewritten(tmp_path, line).findings)


def other_build(folder, *lines):
    """A `petscconf.h` that goes before the installed one."""
    put(folder / "other/petscconf.h", "\n".join(["#pragma once", "#include_next <petscconf.h>", *lines, ""]))
    return [f"-I{folder / 'other'}", *pkg_config("--cflags")]


BUILDS = {
    "single": ("#undef PETSC_USE_REAL_DOUBLE", "#define PETSC_USE_REAL_SINGLE 1"),
    "long": ("#define PETSC_USE_64BIT_INDICES 1",),
    "complex": ("#define PETSC_USE_COMPLEX 1",),
    "debug": ("#define PETSC_USE_DEBUG 1",),
}


@pytest.mark.parametrize("build", BUILDS)
def test_another_build_switches_the_fast_path_off(tmp_path, build):
    def has_fast_path(flags):
        assembly = execute(["gcc", "-S", "-Wall", "-Werror", *flags, after, "-o", "-"]).stdout
        return "VecGetArrayRead" in assembly

    system = [flag.replace("-I", "-isystem") for flag in pkg_config("--cflags")]
    after = put(tmp_path / "after.c", findings(put(tmp_path / "step.c", LOOP % ""), *system, planned=True).output)
    assert has_fast_path(system)
    assert not has_fast_path(other_build(tmp_path, *BUILDS[build]))


@pytest.mark.parametrize(("build", "spelt"), [("single", "float *y_data"), ("long", "long y_size")])
def test_another_real_build_gets_its_own_fast_path(tmp_path, build, spelt):
    flags = other_build(tmp_path, *BUILDS[build])
    output = findings(put(tmp_path / "step.c", LOOP % ""), *flags, planned=True).output
    assert spelt.encode() in output
    after = put(tmp_path / "after.c", output)
    assert "VecGetArrayRead" in execute(["gcc", "-S", "-Wall", "-Werror", *flags, after, "-o", "-"]).stdout


@pytest.mark.parametrize("build", ["complex", "debug"])
def test_a_build_is_left_alone(tmp_path, build):
    rewrite = findings(put(tmp_path / "step.c", LOOP % ""), *other_build(tmp_path, *BUILDS[build]), planned=True)
    assert {each.status for each in rewrite.findings} == {"skipped"}
