"""Searches and relaxations give the same results after annopt, and take the ways that their inputs call for."""

import re
import shutil

import generated_traversals
import pytest
from commandline import ROOT, put, succeed
from sidebyside import Pair, findings

FOLDER = ROOT / "tests/traversals"
CHECKED = ("-O1", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
SEARCHES = (
    *("plain", "visited_flags", "swapped_frontiers", "marked_off_levels", "nearest_seed", "closeness", "components"),
    *("eccentricities", "declared_symmetric", "declared_fixed", "copied_frontier", "distance_table"),
    *("flooded", "stamped"),
)
CONTAINERS = (
    *("with_queue", "returned", "counted_levels", "growing_vector", "two_vectors", "vector_per_level"),
    *("assigned_vector", "over_lists"),
)
RELAXATIONS = (
    *("propagate", "propagate_best", "both_ways", "smaller_of_both", "bellman_ford", "shortest", "all_rounds"),
    "pulled",
)
REFUSED = re.findall(r"refused: (.*) \*/\nint (\w+)", (FOLDER / "hazards.c").read_text())
_PROBES = {
    rb"is_clear\w* = 1;": b"@wide",
    rb"if \(goes_back\w* != 0\) \{": b"@backwards",
    rb"is_transposed\w* = 1;": b"@transposed",
    rb"is_solved\w* = 1;": b"@solved",
}


def probe(text):
    for pattern, word in _PROBES.items():
        text = re.sub(pattern, rb'\g<0> __builtin_printf("%s\\n");' % word, text)
    return text


def copied(folder, name):
    return shutil.copytree(FOLDER, folder / "traversals") / name


def run(path, *build, **options):
    pair = Pair.run(path, build=build, planned=True, probe=probe, **options)
    pair.tolerance = 0
    return pair


@pytest.fixture(scope="module")
def searches(tmp_path_factory):
    return run(copied(tmp_path_factory.mktemp("searches"), "searches.c"), "gcc", "-fopenmp")


@pytest.fixture(scope="module")
def relaxations(tmp_path_factory):
    return run(copied(tmp_path_factory.mktemp("relaxations"), "relaxations.c"), "gcc", "-fopenmp")


@pytest.fixture(scope="module")
def hazards(tmp_path_factory):
    return run(copied(tmp_path_factory.mktemp("hazards"), "hazards.c"), "gcc", *CHECKED)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_runs_its_wide_levels_on_bitmaps(searches, name):
    searches.check_whole(name)
    assert "@wide" in searches.marks[name]


def test_only_searches_with_in_edges_go_backwards(searches):
    repeated = {"closeness", "eccentricities", "distance_table"}
    assert {name for name in SEARCHES if "@transposed" in searches.marks[name]} == repeated
    assert {name for name in SEARCHES if "@backwards" in searches.marks[name]} == {*repeated, "declared_symmetric"}


@pytest.mark.parametrize("name", RELAXATIONS)
def test_a_relaxation_is_solved_on_copies(relaxations, name):
    relaxations.check_whole(name)
    assert "@solved" in relaxations.marks[name]


@pytest.mark.parametrize("name", ["pulled_kept", "all_rounds_kept", "bellman_ford_kept"])
def test_too_few_rounds_odd_reals_wrapping_sums_and_negative_cycles_run_the_loop(relaxations, name):
    relaxations.check_same(name)
    assert relaxations.fast[name]
    assert not relaxations.marks[name]


@pytest.mark.parametrize(("cause", "name"), REFUSED, ids=[name for _, name in REFUSED])
def test_an_order_that_shows_is_kept(hazards, cause, name):
    hazards.check_refused(name, cause)
    assert not hazards.marks[name]


@pytest.mark.parametrize(
    "name",
    ["fewer_marks_than_vertices_kept", "levels_pass_the_mark_kept", "marks_overlap_edges_kept", "offsets_fall_kept"],
)
def test_a_failed_guard_runs_the_original(hazards, name):
    hazards.check_same(name)
    assert not hazards.fast[name]


def test_a_test_before_the_sweeps_needs_one_more_round(hazards):
    for name, marks in (("tested_first", {"@solved"}), ("tested_first_kept", set())):
        hazards.check_same(name)
        assert hazards.marks[name] == marks


def test_no_guard_takes_the_marks_for_the_rows(hazards):
    hazards.check_same("more_marks_than_rows")
    assert hazards.marks["more_marks_than_rows"] == {"@wide"}


@pytest.mark.exhaustive
def test_a_failed_allocation_runs_the_original(tmp_path):
    def starved(text):
        return text.replace(b"__builtin_malloc(64 +", b"__builtin_malloc((1UL << 62) +")

    pair = Pair.run(copied(tmp_path, "hazards.c"), build=("gcc", "-fopenmp"), planned=True, probe=starved)
    pair.check_same("more_marks_than_rows")
    assert not pair.fast["more_marks_than_rows"]


@pytest.mark.exhaustive
def test_containers_serve_as_queues(tmp_path):
    pair = run(copied(tmp_path, "containers.cpp"), "g++", *CHECKED)
    for name in CONTAINERS:
        pair.check_whole(name)
        assert "@wide" in pair.marks[name]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("file", "names"), [("searches.c", SEARCHES), ("relaxations.c", RELAXATIONS)])
@pytest.mark.parametrize(
    ("build", "options"),
    [(("gcc", *CHECKED), {}), (("clang-19", "-O2"), {"threads": False})],
    ids=["sanitized", "serial"],
)
def test_other_builds_agree(tmp_path, file, names, build, options):
    pair = run(copied(tmp_path, file), *build, **options)
    for name in names:
        pair.check_whole(name)


@pytest.mark.exhaustive
@pytest.mark.parametrize("file", ["searches.c", "relaxations.c"])
def test_no_search_or_relaxation_goes_to_a_gpu_unexplained(tmp_path, file):
    rewrite = findings(copied(tmp_path, file), planned=True, target="cuda")
    assert all(" on a GPU" in each.reason for each in rewrite.findings if each.status == "optimized")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (1, 2))])
def test_generated_kernels_keep_their_results(tmp_path, seed):
    kernels = list(generated_traversals.kernels(seed, 24 if seed else 8))
    source, main = generated_traversals.program(kernels)
    path = put(copied(tmp_path, "generated.c"), source)
    put(path.with_name("run.h"), main)
    pair = Pair.run(path, "-Wno-unused-but-set-variable", build=("gcc", "-fopenmp"), planned=True, probe=probe)
    pair.tolerance = 0
    for each in kernels:
        pair.check_same(each.name)
        assert pair.fast[each.name] or not each.is_free, each.text
    assert {"@wide", "@solved"} <= set().union(*pair.marks.values())


@pytest.mark.exhaustive
def test_verify_passes_a_graph_that_is_only_partly_reached(tmp_path):
    text = (FOLDER / "relaxations.c").read_text()
    path = put(copied(tmp_path, "one.c"), text.replace('#include "run_relaxations.h"', ""))
    done = succeed(tmp_path, "verify", path, "--function", "bellman_ford", "--", "-fopenmp")
    assert b"passed in `bellman_ford`" in done.stdout + done.stderr
