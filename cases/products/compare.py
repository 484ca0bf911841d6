"""`make bench-sparse`: a specialized product by a vector, beside plain compressed rows, SciPy, Eigen and MKL."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated, Any

import numpy as np
import typer
from scipy import sparse

import optimizer
from optimizer.harness.programs import FAST, HarnessError, execute
from optimizer.harness.table import markdown
from optimizer.operators.kernel import SparseKernel
from optimizer.planning.machine import cores, processor

_SECONDS = 0.02


def compare(
    files: Annotated[list[Path] | None, typer.Argument(help="Matrices to take in place of generated ones.")] = None,
    mkl: Annotated[Path | None, typer.Option(help="The prefix of an installed MKL.")] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 7,
) -> None:
    """Print annopt's time, how many times as long each peer takes, and the plain products that repay the inspection."""
    with TemporaryDirectory() as work:
        flags = [*FAST.flags, "-DNDEBUG", "-I/usr/include/eigen3", "-shared", "-fPIC"]
        if mkl:
            flags += [
                "-DWITH_MKL",
                f"-I{mkl}/include",
                f"-L{mkl}/lib",
                f"-Wl,-rpath,{mkl.resolve()}/lib,--no-as-needed",
            ]
            flags += ["-lmkl_intel_lp64", "-lmkl_gnu_thread", "-lmkl_core"]
        execute(["g++", Path(__file__).with_name("peers.cpp"), *flags, "-o", Path(work, "peers.so")])
        peers = ctypes.CDLL(str(Path(work, "peers.so")), ctypes.RTLD_GLOBAL)
    names = ["plain", "SciPy", "Eigen", *["MKL"] * bool(mkl)]
    rows, ratios = [["Matrix", "Entries", "annopt, µs", *names, "Repaid after"]], []
    for name, matrix in (
        ((file.name, optimizer.read_matrix(file).csr.real) for file in files) if files else _generated()
    ):
        times, inspection = _measure(sparse.csr_array(matrix, dtype=float), peers, names, rounds)
        ratios.append([times[each] / times["annopt"] for each in names])
        saved = times["plain"] - times["annopt"]
        repaid = str(math.ceil(inspection / saved)) if saved > 0 else "never"
        rows.append(
            [name, f"{matrix.nnz:,}", f"{times['annopt'] * 1e6:,.1f}", *(f"{r:.2f}x" for r in ratios[-1]), repaid]
        )
    rows.append(["Geometric mean", "", "", *(f"{geometric_mean(each):.2f}x" for each in zip(*ratios, strict=True)), ""])
    typer.echo(f"{markdown(rows)}\n{processor()}, {cores()} threads, best of {rounds} rounds")


def _generated() -> Iterator[tuple[str, Any]]:
    random = np.random.default_rng(0)
    for size, entries in (("small", 150_000), ("large", 12_000_000)):
        side, nodes, width = round((entries / 7) ** (1 / 3)), entries // (9 * 14), math.isqrt(entries * 10)
        near = np.arange(nodes).repeat(14)
        mesh = (np.ones(len(near)), (near, (near + random.integers(-300, 300, len(near))) % nodes))
        line = sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
        offsets = [-400, -90, -3, -2, -1, 0, 1, 2, 3, 90, 400]
        patterns = {
            "banded": sparse.diags_array([1.0] * 11, offsets=offsets, shape=(entries // 11,) * 2),
            "7-point": sparse.kronsum(sparse.kronsum(line, line), line),
            "3x3 blocks": sparse.kron(sparse.csr_array(mesh, shape=(nodes, nodes)), np.ones((3, 3))),
            "pruned": sparse.csr_array(random.random((width, width), dtype=np.float32) < 0.1),
        }
        for name, pattern in patterns.items():
            matrix = sparse.csr_array(pattern, dtype=float)
            matrix.eliminate_zeros()
            matrix.data = random.random(matrix.nnz)
            yield f"{name}, {size}", matrix


def _measure(matrix: Any, peers: ctypes.CDLL, names: list[str], rounds: int) -> tuple[dict[str, float], float]:
    """The seconds of each product, and of the inspection."""
    kernel = SparseKernel(matrix, None)
    x, y = np.random.default_rng(1).random(matrix.shape[1]), np.empty(matrix.shape[0])
    height, width = map(ctypes.c_long, matrix.shape)
    *arrays, source, target = (ctypes.c_void_p(each.ctypes.data) for each in (*kernel.arrays, x, y))
    runs: dict[str, Callable[[], Any]] = {
        "annopt": partial(kernel.library.routine("by_vector"), ctypes.c_long(0), height, *arrays, source, target),
        "plain": partial(peers.plain, height, *arrays, source, target),
        "SciPy": lambda: matrix @ x,
        "Eigen": partial(peers.eigen, height, width, *arrays, source, target),
    }
    if "MKL" in names:
        peers.mkl_prepare(height, width, *arrays)
        runs["MKL"] = partial(peers.mkl, source, target)
    runs["plain"]()
    first = _seconds(runs["annopt"], 1)
    for name, run in runs.items():
        y[:] = np.nan
        found = run()
        if not (abs((found if name == "SciPy" else y) - matrix @ x) <= 1e-12 * (abs(matrix) @ x)).all():
            raise HarnessError(f"the product of {name} is not SciPy's")
    count = max(4, int(_SECONDS / _seconds(runs["plain"], 4)))
    times = [{name: _seconds(run, count) for name, run in runs.items()} for _ in range(rounds)]
    best = {name: min(each[name] for each in times) for name in runs}
    return best, first - best["annopt"]


def _seconds(run: Callable[[], Any], count: int) -> float:
    start = perf_counter()
    for _ in range(count):
        run()
    return (perf_counter() - start) / count


if __name__ == "__main__":
    typer.run(compare)
