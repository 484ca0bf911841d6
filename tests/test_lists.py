"""Adjacency lists: sweeps over flat copies give what the sweeps over the lists gave."""

import re
import shutil

import pytest
from commandline import ROOT, annopt, put
from sidebyside import Pair, findings

from optimizer.conformance import cxx
from optimizer.library.catalog import load_catalog

PROGRAMS = ROOT / "tests/lists"
SANITIZED = ("-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def run(folder, name, compiler, *flags, **options):
    path = folder / name
    shutil.copy(PROGRAMS / name, path)
    return Pair.run(
        path, *flags, build=(compiler, *SANITIZED[: 1 if "clang" in compiler else None]), planned=True, **options
    )


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    return run(tmp_path_factory.mktemp("linked"), "linked.c", "gcc", "-std=gnu89", "-Wdeclaration-after-statement")


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    return run(tmp_path_factory.mktemp("containers"), "containers.cpp", "g++", "-std=c++17")


@pytest.fixture(scope="module")
def boost(tmp_path_factory):
    return run(tmp_path_factory.mktemp("boost"), "boost.cpp", "g++", "-std=c++17")


def check_flat(pair, name):
    pair.check_whole(name)
    assert "flatten" in pair.of(name)[0].steps


def check_declined(pair, name, function=None):
    """It has a fast path, whose guards see what is wrong."""
    assert "flatten" in pair.of(function or name)[0].steps
    assert not pair.fast[name]
    pair.check_same(name)


@pytest.mark.parametrize("name", ["chained", "relaxed", "counted", "star", "ended", "ways", "inline_slots"])
def test_lists_of_c_are_copied(linked, name):
    check_flat(linked, name)


@pytest.mark.parametrize(("name", "function"), [("few_rounds", "chained"), ("rewired", "rewired")])
def test_guards_leave_lists_of_c_to_the_original(linked, name, function):
    check_declined(linked, name, function)


@pytest.mark.parametrize("name", ["some_rows", "rings"])
def test_no_inspector_follows_a_link_that_the_program_may_not(linked, name):
    linked.check_refused(name, "so no inspector may follow them all")


def test_a_failed_allocation_runs_the_original(tmp_path):
    def fail_columns(text):
        return re.sub(rb"annopt_pages\(&to_memory, .*;", b"0;", text)

    pair = run(tmp_path, "linked.c", "clang-19", probe=fail_columns, functions=["chained"])
    check_declined(pair, "chained")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "name",
    "nested pushed side_by_side of_pairs of_structs nodes pointing triangles linked sets maps".split(),  # noqa: SIM905
)
def test_containers_are_copied(containers, name):
    check_flat(containers, name)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "function"), [("wide", "wide"), ("into_list", "into_list"), ("strays", "pointing")])
def test_guards_leave_containers_to_the_original(containers, name, function):
    check_declined(containers, name, function)


@pytest.mark.exhaustive
def test_a_second_container_is_read_only_where_the_program_reads_it(containers):
    containers.check_refused("sometimes", "only under a condition")


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "name",
    "tied pairs pulled macros interior all_edges converged labels packed hoisted Model::member".split(),  # noqa: SIM905
)
def test_boost_graphs_are_copied(boost, name):
    check_flat(boost, name)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["two_names", "into_edge"])
def test_guards_leave_boost_graphs_to_the_original(boost, name):
    check_declined(boost, name)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "cause"),
    [("edge_stores", "it changes the entries of a list"), ("skipping", "other than to walk a whole list")],
)
def test_what_no_copy_can_stand_for_is_left_alone(boost, name, cause):
    boost.check_refused(name, cause)


def test_a_single_sweep_is_left_alone(tmp_path):
    source = """struct e { int to; struct e *next; };
    void once(int n, struct e **heads, const double *x, double *y) {
        for (int v = 0; v < n; v++) for (struct e *e = heads[v]; e; e = e->next) y[v] += x[e->to];
    }"""
    first, *_ = findings(put(tmp_path / "once.c", source), planned=True).findings
    assert (first.status, first.code) == ("skipped", "single-sweep")


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["boost-graph", "cxx-lists"])
def test_every_shipped_name_passes_against_its_library(name):
    catalog = load_catalog([ROOT / f"annotations/{name}.yaml"])
    found = cxx.check_cxx(catalog.template_libraries[-1], catalog)
    assert len(found) > 30
    assert [each for each in found if each.status != "passed" or each.calls < 20] == []


MESH = """#include <vector>
namespace mesh {
struct Ring {
    const int *at;
    int operator*() const { return *at; }
    Ring &operator++() { at += 2; return *this; }
    bool operator!=(const Ring &other) const { return at != other.at; }
};
struct Mesh { std::vector<std::vector<int>> rings; };
inline std::pair<Ring, Ring> ring(const Mesh &m, long v) {
    return {{m.rings[v].data()}, {m.rings[v].data() + m.rings[v].size()}};
}
inline long points(const Mesh &m) { return m.rings.size(); }
}
"""
MESH_ANNOTATIONS = """format: 1
library: mesh
language: c++
lists:
  structures: {mesh::Mesh: "::mesh::points({})"}
  iterators: [mesh::Ring]
  reads: [mesh::ring, mesh::points]
testing: {headers: [mesh.hpp]}
"""
SMOOTH = """#include <cstdio>
#include "mesh.hpp"
void smooth(const mesh::Mesh &m, int rounds, double *x) {
    for (int round = 0; round < rounds; round++)
        for (long v = 0; v < mesh::points(m); v++)
            for (auto r = mesh::ring(m, v); r.first != r.second; ++r.first) x[v] += 0.25 * x[*r.first];
}
int main() {
    const mesh::Mesh m{{{1, 9, 2, 9}, {}, {0, 9}}};
    double x[] = {1, 2, 3};
    std::printf("== smooth\\n");
    smooth(m, 8, x);
    std::printf("%g %g %g\\n", x[0], x[1], x[2]);
}
"""


def test_a_new_library_takes_only_annotations(tmp_path):
    put(tmp_path / "mesh.hpp", MESH)
    annotations = [put(tmp_path / "own/mesh.yaml", MESH_ANNOTATIONS)]
    pair = Pair.run(put(tmp_path / "smooth.cpp", SMOOTH), build=("clang++-19",), planned=True, annotations=annotations)
    check_flat(pair, "smooth")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mesh::ring,", "mesh::rings,", "mesh.yaml:7:11: error: the headers do not declare `mesh::rings`"),
        ("[mesh::Ring]", "[mesh::Ring, mesh::Mesh]", "`mesh::Mesh` is in the `lists` twice"),
        ("  reads:", "  counts: {mesh::all: mesh::size}\n  reads:", "`mesh::size` must be among the routines"),
    ],
)
def test_lint_finds_faults_in_lists(tmp_path, old, new, message):
    put(tmp_path / "mesh.hpp", MESH)
    result = annopt(tmp_path, "annotation", "lint", put(tmp_path / "mesh.yaml", MESH_ANNOTATIONS.replace(old, new)))
    assert result.returncode
    assert message in (result.stdout + result.stderr).decode()


TWO_GRAPHS = """#include <stdio.h>
struct e { int to; double weight; struct e *next; };
void sweep(int n, struct e **heads, int rounds, const double *weight, const double *x, double *y) {
    /* annopt: fixed(weight) */
    for (int round = 0; round < rounds; round++)
        for (int v = 0; v < n; v++)
            for (struct e *e = heads[v]; e; e = e->next) y[v] += e->weight * x[e->to];
}
static struct e edges[2][100], *heads[2][100];
static double x[100], y[100];
int main(void) {
    printf("== sweep\\n");
    for (int g = 0; g < 2; g++) {
        for (int v = 0; v < 100; v++) *(heads[g][v] = &edges[g][v]) = (struct e){(v + g) % 100, 1 + g, 0}, x[v] = v;
        sweep(100, heads[g], 20, 0, x, y);
        printf("%g %g\\n", y[1], y[99]);
    }
}
"""


def test_nothing_is_remembered_by_the_address_of_a_copy(tmp_path):
    """The copy of the second graph lies where that of the first did."""
    check_flat(
        Pair.run(put(tmp_path / "two.c", TWO_GRAPHS), build=("gcc",), planned=True, functions=["sweep"]), "sweep"
    )


TOTALS = """#include <stdio.h>
#define SWEEP for (int v = 0; v < n; v++) { double sum = 0, total = own[v]; \\
    for (int k = starts[v]; k < starts[v + 1]; k++) sum += w[k] * x[to[k]], total += w[k]; \\
    y[v] = sum / total; }
#define PARAMETERS int n, int rounds, const int *starts, const int *to, double *w, double *own, double *x, double *y
void counted(PARAMETERS) {
    for (int r = 0; r < rounds; r++) {
        SWEEP;
        for (int v = 0; v < n; v++) x[v] += y[v];
    }
}
void tested(PARAMETERS) {
    while (x[0] < rounds) {
        SWEEP;
        for (int v = 0; v < n; v++) x[v] += y[v];
    }
}
void changing(PARAMETERS) {
    for (int r = 0; r < rounds; r++) {
        SWEEP;
        for (int v = 0; v < n; v++) own[v] += y[v], x[v] += y[v];
    }
}
#define RUN(f) for (int rounds = 0; rounds < 10; rounds += 9) { \\
    double own[] = {1, 2, 3}, w[] = {1, 2, 3}, x[] = {1, 1, 1}, y[3]; \\
    printf("== " #f "\\n"), f(3, rounds, starts, to, w, own, x, y), printf("%.12g %.12g\\n", x[0], x[2]); }
int main(void) {
    const int starts[] = {0, 2, 2, 3}, to[] = {1, 2, 0};
    RUN(counted) RUN(tested) RUN(changing)
}
"""


def test_only_sums_that_stay_the_same_are_precomputed(tmp_path):
    schedule, names = put(tmp_path / "own.yaml", "format: 1\nsteps: [precompute]\n"), ["counted", "tested", "changing"]
    pair = Pair.run(
        put(tmp_path / "totals.c", TOTALS), build=("gcc",), planned=True, schedule=schedule, functions=names
    )
    for name in names:
        pair.check_whole(name)
        assert pair.of(name)[0].steps == (() if name == "changing" else ("precompute total in v",))
