"""The commands and options on code that communicates, and the annotations' own rules."""

import pytest
from commandline import annopt, put, succeed
from ranks import mpi_flags
from sidebyside import findings

from optimizer.checking.comparison import Comparison, applied

BOTH_SIDES = """\
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    int rank, a = 1, b = 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Reduce(MPI_IN_PLACE, &a, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        MPI_Reduce(MPI_IN_PLACE, &b, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        printf("%d %d\\n", a, b);
    } else {
        MPI_Reduce(&a, 0, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        MPI_Reduce(&b, 0, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
"""
EXCHANGE = """\
#include <mpi.h>
void sweep(int n, double *u, double *v, int left, int right, MPI_Comm comm)
{
    int i;
    MPI_Sendrecv(u + 1, 1, MPI_DOUBLE, left, 0, u + n + 1, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u + n, 1, MPI_DOUBLE, right, 1, u, 1, MPI_DOUBLE, left, 1, comm, MPI_STATUS_IGNORE);
    for (i = 1; i <= n; i++) v[i] = u[i - 1] + u[i + 1];
}
"""


def test_one_fix_brings_the_calls_that_match_it(tmp_path):
    rewrite = findings(put(tmp_path / "main.c", BOTH_SIDES), *mpi_flags(), planned=True)
    comparison = Comparison(rewrite)
    first, _ = comparison.missed
    assert applied(rewrite.original, comparison.edits([first])) == rewrite.output


@pytest.mark.exhaustive
def test_a_new_way_to_a_merged_call_makes_it_stale(tmp_path):
    source, flags = put(tmp_path / "main.c", BOTH_SIDES), ("--", *mpi_flags())
    succeed(tmp_path, "optimize", source, "--in-place", *flags)
    other = "if (argc > 5) for (int k = 0; k < 2; k++) MPI_Reduce(&a, 0, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); else"
    put(source, source.read_text().replace("if (rank == 0)", f"{other} if (rank == 0)"))
    assert annopt(tmp_path, "check", source, *flags).stdout.count(b"[stale-region]") == 2


@pytest.mark.exhaustive
def test_verify_runs_a_whole_program(tmp_path):
    put(tmp_path / "main.c", BOTH_SIDES)
    commands = ("--build", f"gcc {' '.join(mpi_flags())} main.c -lmpich", "--run", "mpiexec.mpich -n 2 ./a.out")
    done = succeed(tmp_path, "verify", "main.c", *commands, "--", *mpi_flags())
    assert b"2 of 2" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "flags", "options", "cause"),
    [
        (EXCHANGE, (), {"shadow": True}, "send each message twice"),
        (EXCHANGE, ("-std=c89",), {}, "no declarations among statements"),
        (EXCHANGE + "int anyone(void) { return MPI_ANY_SOURCE; }\n", (), {}, "`MPI_ANY_SOURCE`"),
        (EXCHANGE.replace("u + 1, 1,", "u + 1, 0,"), (), {}, "is a signal"),
    ],
    ids=["shadow", "c89", "wildcard", "signal"],
)
def test_an_exchange_that_stays_has_a_cause(tmp_path, text, flags, options, cause):
    rewrite = findings(put(tmp_path / "sweep.c", text), *flags, *mpi_flags(), planned=True, **options)
    assert b"MPI_Irecv" not in rewrite.output
    assert [each.line for each in rewrite.findings if cause in each.reason] == [5]


def test_a_comment_keeps_the_calls(tmp_path):
    text = BOTH_SIDES.replace("0, MPI_COMM_WORLD);", "0, MPI_COMM_WORLD); // NOANNOPT", 1)
    assert not findings(put(tmp_path / "main.c", text), *mpi_flags(), planned=True).changed


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("effects: communicates", "need each other"),
        ("effects: communicates, message: {kind: local, merges: true, parameters: [send]}", "needs a collective"),
        ("effects: communicates, message: {kind: transfer, parameters: [send, count]}", "after each buffer"),
    ],
)
@pytest.mark.exhaustive
def test_a_wrong_description_is_an_error(tmp_path, entry, cause):
    put(tmp_path / "own.yaml", f"format: 1\nlibrary: own\nfunctions:\n  - {{name: pass_on, {entry}}}\n")
    done = annopt(tmp_path, "optimize", put(tmp_path / "a.c", "int a;\n"), "--annotations", "own.yaml")
    assert done.returncode == 2
    assert "own.yaml:4" in done.stderr.decode()
    assert cause in done.stderr.decode()
