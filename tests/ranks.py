"""Build a program before and after annopt, and run both under MPICH."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from commandline import put
from sidebyside import findings

from optimizer.harness.compare import first_difference
from optimizer.harness.programs import execute, run_program

WARNINGS = ("-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter")


@cache
def mpi_flags(package="mpich"):
    """For the compiler. The package `ompi-c` gives Open MPI's."""
    return tuple(execute(["pkg-config", "--cflags-only-I", package]).stdout.split())


def build(source, *flags, libraries=(), compiler=None, name=None):
    compiler = compiler or ("gcc" if source.suffix == ".c" else "g++")
    program = source.with_name(name or source.stem)
    execute([compiler, *flags, *mpi_flags(), source, "-o", program, *libraries, "-lmpich", "-lm"])
    return program


@dataclass
class RankPair:
    """Only one rank of the program should print. It gets the argument `check`."""

    rewrite: object
    before: Path
    after: Path

    @staticmethod
    def build(path, *flags, after=("-O2", "-fopenmp"), libraries=(), probe=lambda text: text, **options):
        """`after` has the flags of the rewritten program, and `probe` may change its bytes."""
        rewrite = findings(path, *flags, *mpi_flags(), planned=True, **options)
        rewritten = put(path.with_stem(f"{path.stem}_after"), probe(rewrite.output))
        return RankPair(
            rewrite,
            build(path, *flags, libraries=libraries),
            build(rewritten, *after, *WARNINGS, *flags, libraries=libraries),
        )

    def of(self, name):
        return [finding for finding in self.rewrite.findings if finding.function == name]

    def run(self, ranks, threads=1, tolerance=1e-9):
        """Both print the same on standard output. Gives the two finished processes."""
        before, after = (run_program(program, "check", threads, ranks) for program in (self.before, self.after))
        assert before.stdout
        assert not first_difference(before.stdout, after.stdout, tolerance, ()), f"on {ranks} ranks"
        return before, after
