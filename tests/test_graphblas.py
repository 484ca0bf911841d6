"""Programs in GraphBLAS calls, before and after, against the real library."""

import os
import random
import re
import shutil

import generated_graphblas
import pytest
from commandline import ROOT, put
from sidebyside import Pair, findings

SOURCES = ROOT / "tests/graphblas"
LIBRARIES = ["-lgraphblas"]
EXAMPLES = int(os.environ.get("ANNOPT_FUZZ_EXAMPLES", "0"))
MARK = b'__builtin_printf("fast\\n"), '
GCC = ("gcc", "-O1", "-fopenmp")
CHECKED = ("gcc", "-O1", "-fopenmp", "-march=native", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def copied(folder, name, suffix=".c"):
    shutil.copy(SOURCES / "problem.h", folder)
    return put(folder / f"{name}{suffix}", (SOURCES / f"{name}.c").read_text())


def without_borrowing(text):
    """A handle's `acquire` may return 1 too, which is not the end of a fast path."""
    return re.sub(rb"(?ms)_view_acquire\(\w+ handle.*?^}", lambda found: found[0].replace(MARK, b""), text)


def run(folder, name, build, suffix=".c"):
    """The programs free little of what they make."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASAN_OPTIONS", "detect_leaks=0")
        path = copied(folder, name, suffix)
        return Pair.run(path, build=build, planned=True, libraries=LIBRARIES, probe=without_borrowing)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((GCC, ".c"), id="gcc"),
        pytest.param((("clang++-19", "-O1"), ".cpp"), id="clang++", marks=pytest.mark.exhaustive),
    ],
)
def hazards(request, tmp_path_factory):
    build, suffix = request.param
    return run(tmp_path_factory.mktemp("hazards"), "hazards", build, suffix=suffix)


@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "holes",
        "no-bias",
        "uniform",
        "pending",
        "by-columns",
        "iso",
        "bytes",
        "infinity-times-nothing",
        "zeros",
    ],
)
def test_objects_in_any_state_are_taken(hazards, name):
    assert hazards.fast[name] == 1
    hazards.check_same(name)


@pytest.mark.parametrize(
    "name", ["few", "same", "singles", "short", "oblong", "null", "0-sums", "empty", "own-type", "bitmap"]
)
def test_a_guard_leaves_the_calls_to_the_library(hazards, name):
    assert hazards.fast[name] == 0
    hazards.check_same(name)


@pytest.mark.parametrize("name", ["counted", "no-numbers", "inspected"])
def test_what_the_program_can_see_stays(hazards, name):
    assert hazards.fast[name] == 1
    hazards.check_same(name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("renewed", "is not known before the code runs"),
        ("kept", "outlives the iteration"),
        ("chosen", "the `GrB_Semiring` `ring`, which its annotation does not list"),
    ],
)
def test_refusals(hazards, name, cause):
    hazards.check_refused(name, cause)
    assert not hazards.fast[name]


def test_temporary_vectors_are_never_stored(hazards):
    def steps(name):
        return " ".join(step for finding in hazards.of(name) for step in finding.steps)

    assert "contract y_array" in steps("smooth")
    assert "contract" not in steps("inspected")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return run(tmp_path_factory.mktemp("programs"), "programs", CHECKED)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["katz", "hits", "power", "shortest", "relax", "labels", "spread", "dangling"])
def test_algorithms(programs, name):
    programs.tolerance = 1e-5 if name == "power" else 1e-9
    assert programs.fast[name] == (1 if name == "katz" else 2), programs.of(name)
    programs.check_same(name)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "clause"), [("search", "GRB_DENSE(u)"), ("reach", "GRB_BOOL")])
def test_searches_stay_with_the_library(programs, name, clause):
    programs.check_refused(name, "is faster in its library")
    programs.check_refused(name, clause)


def test_a_checking_build_says_why_not(tmp_path):
    found = findings(copied(tmp_path, "hazards"), planned=True, functions=["counted"], shadow=True).findings
    assert any("`in_place`" in each.reason for each in found), found


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", [random.randrange(1 << 32) for _ in range(EXAMPLES // 5)] or [11])
def test_generated_loops(tmp_path, seed):
    names = [f"f{number}" for number in range(5)]
    shutil.copy(SOURCES / "problem.h", tmp_path)
    path = put(tmp_path / "loops.c", generated_graphblas.program(random.Random(seed), names))
    pair = Pair.run(path, build=GCC, planned=True, libraries=LIBRARIES, probe=without_borrowing)
    pair.tolerance = 0
    for name in names:
        pair.check_same(name)
    assert sum(bool(pair.fast[name]) for name in names) >= 2, pair.rewrite.findings
