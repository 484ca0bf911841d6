"""Merged collectives and overlapped exchanges, run under MPICH before and after."""

import os
import re
import shutil
from functools import cache
from random import Random

import pytest
from commandline import ROOT, put
from generated_messages import program
from ranks import WARNINGS, RankPair, build, mpi_flags
from sidebyside import findings

from optimizer.harness.programs import execute

FOLDER = ROOT / "tests/mpi"
SEEDS = 4 + int(os.environ.get("ANNOPT_FUZZ_EXAMPLES", "0")) // 50
SIZES = 3
"""For which the driver calls each kernel."""
RANKS = [2, *(pytest.param(count, marks=pytest.mark.exhaustive) for count in (1, 3, 4))]
CXX = pytest.param("solver.cpp", marks=pytest.mark.exhaustive)


def kernels(name):
    """With the comment before each."""
    return {name: note for note, name in re.findall(r"/\* ([^*]*) \*/\nKERNEL\((\w+)\)", (FOLDER / name).read_text())}


def counted(text):
    """The driver then learns how many iterations ran before a wait, and how many after."""
    tally = rb"\1 if (is_end) *(piece ? &late : &early) += x->edges[(piece == 2 ? 2 : 1 - piece) + 1] - x->edges[piece == 2 ? 2 : 1 - piece];"  # noqa: E501
    return b"extern int early, late;\n" + re.sub(rb"(annmsg_edge\(struct [^)]*\)\s*\{)", tally, text)


def prepare(folder, name, text=None, **options):
    for each in ("kernels.h", "driver.c"):
        shutil.copy(FOLDER / each, folder)
    source = put(folder / name, text or (FOLDER / name).read_text())
    put(folder / "names.h", "".join(f"RUN({each})\n" for each in re.findall(r"KERNEL\((\w+)\)", source.read_text())))
    driver = folder / "driver.o"
    execute(["gcc" if source.suffix == ".c" else "g++", *mpi_flags(), "-c", folder / "driver.c", "-o", driver])
    return RankPair.build(source, "-fopenmp", libraries=(driver,), probe=counted, **options)


def tallies(done):
    """For each kernel: collectives, blocking receives, and iterations before and after the wait."""
    return {
        name: list(map(int, counts)) for _, name, *counts in (line.split() for line in re.findall("@.*", done.stderr))
    }


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return cache(lambda name, **options: prepare(tmp_path_factory.mktemp("mpi"), name, **options))


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize("name", ["merged.c", CXX])
def test_collectives_merge(pair, name, ranks):
    before, after = map(tallies, pair(name).run(ranks, threads=2))
    made = {kernel: f"{before[kernel][0] // SIZES} {after[kernel][0] // SIZES}" for kernel in before}
    assert made == kernels(name)


@pytest.mark.parametrize("ranks", RANKS)
def test_exchanges_overlap(pair, ranks):
    _, after = map(tallies, pair("halos.c").run(ranks))
    for kernel, note in kernels("halos.c").items():
        _, blocking, early, _ = after[kernel]
        if note in ("overlaps", "starts"):
            assert (blocking, early > 0) == (0, note == "overlaps"), kernel
        else:
            assert note in [finding.code for finding in pair("halos.c").of(kernel)], kernel


def test_a_rank_without_fast_paths_matches_the_others(pair):
    """One rank is built as if by a compiler without GNU's extensions, so that all its fast paths are off."""
    for name in ("merged.c", "halos.c"):
        both = pair(name)
        source = both.after.with_suffix(".c")
        plain = put(source.with_stem("plain"), source.read_text().replace("defined(__SIZEOF_INT128__)", "0"))
        other = build(plain, "-O0", libraries=(source.with_name("driver.o"),))
        mixed = execute(
            ["mpiexec.mpich", "-n", "1", both.after, ":", "-n", "1", other], environment={"MPIEXEC_TIMEOUT": "60"}
        )
        assert mixed.stdout == both.run(2)[0].stdout


@pytest.mark.parametrize("name", ["merged.c", pytest.param("halos.c", marks=pytest.mark.exhaustive), CXX])
def test_the_headers_of_open_mpi_give_the_same_changes(pair, name, tmp_path):
    def changes(rewrite):
        return [(each.line, each.reason.split(";")[0]) for each in rewrite.findings if "messages:" in each.reason]

    flags = ("-fopenmp", "-DOMPI_SKIP_MPICXX", f"-I{FOLDER}", *mpi_flags("ompi-c"))
    rewrite = findings(put(tmp_path / name, (FOLDER / name).read_text()), *flags, planned=True)
    assert changes(rewrite) == changes(pair(name).rewrite)
    after = put(tmp_path / f"after_{name}", rewrite.output)
    execute(["clang-19", *flags, *WARNINGS, "-Wno-unknown-pragmas", "-fsyntax-only", after])


@pytest.mark.parametrize("ranks", RANKS)
def test_the_ranks_vote_on_results_behind_pointers(pair, ranks):
    before, after = map(tallies, pair("votes.c", fp="reassociate").run(ranks))
    assert {kernel: f"{before[kernel][0]} {after[kernel][0]}" for kernel in before} == kernels("votes.c")


@pytest.mark.parametrize("ranks", RANKS)
def test_collectives_that_must_stay_apart(pair, ranks):
    before, after = map(tallies, pair("unmerged.c").run(ranks))
    assert after == before
    for kernel, code in kernels("unmerged.c").items():
        told = [each.code for each in pair("unmerged.c").of(kernel) if "is not merged" in each.reason]
        assert told[:1] == [code] * (code != "-"), kernel


def test_a_pointer_may_say_in_place(tmp_path):
    text = """#include "kernels.h"
KERNEL(least)
{
    const double *sent = rank ? x : MPI_IN_PLACE, own = n;
    double all = 0;
    MPI_Reduce(sent, x, 2, MPI_DOUBLE, MPI_MIN, 0, comm);
    MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_MIN, 0, comm);
    out[0] = all;
}
"""
    both = prepare(tmp_path, "least.c", text)
    both.run(2)
    assert [each.status for each in both.of("least")] == ["optimized"]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, SEEDS))])
def test_generated_programs(tmp_path, seed):
    both = prepare(tmp_path, "generated.c", program(Random(seed), 12), fp="reassociate")
    before, after = (list(map(sum, zip(*tallies(done).values(), strict=True))) for done in both.run(2 + seed % 2))
    assert after != before
