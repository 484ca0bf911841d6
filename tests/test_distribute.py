"""Loops that are distributed over the ranks of a communicator."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from commandline import put
from ranks import RankPair, mpi_flags
from sidebyside import findings

import optimizer

HERE = Path(__file__).with_name("promised")
SANITIZED = ("-O1", "-fopenmp", "-Wshadow", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
ITERATIONS = 1 + 20 + 400
"""Of each loop, in the program's three rounds."""


def built(folder, **options):
    path = shutil.copy(HERE / "ranks.c", folder / "ranks.c")
    return RankPair.build(path, "-Wno-unknown-pragmas", libraries=[HERE / "unseen.c", "-lgomp"], **options)


def runs(process):
    return len(re.findall(r"ran \d+", process.stderr))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return built(tmp_path_factory.mktemp("ranks"), after=SANITIZED)


@pytest.mark.parametrize("ranks", [1, 2, 3, pytest.param(4, marks=pytest.mark.exhaustive)])
def test_every_rank_gets_all_results_and_each_iteration_runs_once(pair, ranks):
    before, after = pair.run(ranks, threads=2)
    assert (runs(before), runs(after)) == (ranks * ITERATIONS, ITERATIONS)


@pytest.mark.parametrize("name", ["queries", "sources", "rows", "columns", "unseen", "overlapping"])
def test_what_is_distributed(pair, name):
    assert ["distribute" in each.reason for each in pair.of(name) if each.status == "optimized"] == [True]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("blind", "name all that an iteration writes"),
        ("addresses", "may be an address"),
        ("somewhere", "results(a[first : count])"),
        ("talks", "communicates with other ranks"),
        ("caller", "distributed over ranks"),
    ],
)
def test_what_is_not(pair, name, cause):
    assert any(each.status == "skipped" and cause in each.reason for each in pair.of(name)), pair.of(name)


def test_queries_are_sorted_by_the_coordinates_that_they_only_read(pair):
    assert "sort i by 2 coordinates" in pair.of("queries")[0].steps


def test_if_one_rank_has_no_memory_all_run_the_whole_loop(tmp_path):
    def starve(text):
        head = b"char *getenv(const char *);\n"
        return head + text.replace(b"s->ok && count <", b"*getenv(\"PMI_RANK\") != '1' && s->ok && count <")

    assert runs(built(tmp_path, after=("-O1",), probe=starve).run(2)[1]) == 2 * ITERATIONS


def test_a_rising_load_is_spread_evenly(tmp_path):
    source = """#include <mpi.h>
#include <stdio.h>
void ran(int);
int main(int argc, char **argv)
{
    static int done[1000];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    // annopt: distribute(MPI_COMM_WORLD) results(done[i])
    for (int i = 0; i < 1000; i++)
        ran(rank * 1000 + (done[i] = i));
    if (rank == 0) printf("%d\\n", done[999]);
    return MPI_Finalize();
}
"""
    pair = RankPair.build(put(tmp_path / "a.c", source), libraries=[HERE / "unseen.c", "-lgomp"])
    load = Counter()
    for number in map(int, re.findall(r"ran (\d+)", pair.run(3)[1].stderr)):
        load[number // 1000] += number % 1000
    assert len(load) == 3
    assert max(load.values()) < 1.05 * min(load.values())


LOOP = """#include <mpi.h>
#include <stdio.h>
struct cell { double x, y; int n; double work; };
static int steps(int i) { int count = 0; while (i > 1) i /= 2, count++; return count; }
int main(int argc, char **argv)
{
    static struct cell cells[50];
    static int bins[4], grid[4][3];
    static double work[2];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    // annopt: distribute(MPI_COMM_WORLD) %s
    for (int i = 0; i < 50; i++) {
        int k = steps(i) %% 4;
        %s
    }
    for (int i = 0; i < 50 && rank == 0; i++)
        printf("%%g %%g %%d %%d\\n", cells[i].y, cells[i].work, grid[i %% 4][i %% 3], bins[i %% 4]);
    return MPI_Finalize();
}
"""


def test_rows_of_sums_and_a_result_that_is_named_like_a_work_array(tmp_path):
    clauses = "scratch(work) commutes(grid) results(grid[0 : 4])"
    body = """work[0] = k; cells[i].work = work[0]; grid[k][i % 3]++;
        double *point = &cells[i].x;
        for (int axis = 0; axis < 2; axis++) point[axis] = k;"""
    pair = RankPair.build(put(tmp_path / "a.c", LOOP % (clauses, body)), after=("-O0",))
    assert any("distribute" in each.reason for each in pair.of("main"))
    pair.run(2)


def test_what_a_section_leaves_out_is_sent_all_the_same(tmp_path):
    text = LOOP % ("results(cells[i].y)", "cells[i].y = k; cells[i].work = k + 1 + work[0];")
    pair = RankPair.build(put(tmp_path / "a.c", text), after=("-O0",))
    assert any("distribute" in each.reason for each in pair.of("main"))
    pair.run(2)


@pytest.mark.parametrize(
    ("clauses", "body", "cause"),
    [
        ("commutes(bins) results(bins[0 : 4])", "if (bins[k] < 9) bins[k]++;", "must only add"),
        ("commutes(bins) results(bins[0 : 4])", "bins[k] += k - 1.5;", "must only add"),
        ("commutes(cells) results(cells[0 : 4])", "cells[k].n++;", "an array of numbers"),
        ("\n#pragma omp parallel for default(none) shared(cells)", "cells[i].y = k;", "`default(none)`"),
    ],
)
def test_what_ranks_cannot_share(tmp_path, clauses, body, cause):
    rewrite = findings(put(tmp_path / "a.c", LOOP % (clauses, body)), "-fopenmp", *mpi_flags(), planned=True)
    assert any(each.status == "skipped" and cause in each.reason for each in rewrite.findings), rewrite.findings


def test_a_name_that_is_not_known(tmp_path):
    path = put(tmp_path / "a.c", (HERE / "ranks.c").read_text().replace("distribute(comm)", "distribute(come)", 1))
    (error,) = optimizer.optimize([path], flags=mpi_flags()).errors
    assert "`distribute` names `come`" in error.cause
