"""`make bench-gradients`: the time of each gradient from `annopt grad` over that of its optimized function.

Both are built with the same flags and called in turns. Each call gets fresh
copies of the arguments, and the best time counts.
"""

from __future__ import annotations

import ctypes
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

import optimizer
from optimizer.harness.programs import FAST, execute
from optimizer.harness.table import markdown
from optimizer.planning.machine import cores, processor

CASES = Path(__file__).parents[1]
_LIBRARIES = ("-lgsl", "-lopenblas", "-lm")


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    type: type = np.float64
    scale: float = 1.0
    passed: str = "flat"
    """Or as `rows`, through pointers to them, or as `gsl`, in a vector or a matrix of GSL."""


@dataclass(frozen=True)
class Subject:
    case: str
    function: str
    wrt: str
    of: str
    arguments: dict[str, Any]


def _arrays(names: str, *shape: int, **keys: Any) -> dict[str, Array]:
    return dict.fromkeys(names.split(), Array(shape, **keys))


def _subjects() -> list[Subject]:
    single, real = np.float32, ctypes.c_float
    options = np.array([1e-3, 0.9, 0.999, 1e-8, 0.01, 500.0])
    adam = {"n": 3_000_000, "t": 3, "opt": options, **_arrays("grad w m v", 3_000_000), **_arrays("decrease", 1)}
    batch = {"count": 4000, "n": 6, **_arrays("R T out", 4000, 36), **_arrays("work", 36)}
    bicg = {"m": 4200, "n": 3800, "a": Array((3800, 4200)), "lda": 4200, "p": Array((3800,)), **_arrays("r q", 4200)}
    gemver = {"m": 4000, "n": 4000, "alpha": 1.5, "beta": 1.2, "A": Array((4000, 4000)), "lda": 4000}
    fit = {"A": Array((250_000, 48), passed="gsl"), **_arrays("b weight", 250_000, passed="gsl"), "delta": 0.5}
    fit |= {"rate": 1e-7, "steps": 16, "x": Array((48,), passed="gsl"), "r": Array((250_000,), passed="gsl")}
    momentum = {"n": 8_000_000, "rate": real(0.01), "momentum": real(0.9), "decay": real(0.001)}
    momentum |= _arrays("gradient velocity w", 8_000_000, type=single)
    gemm = {"m": 1000, "n": 1000, "k": 900, "alpha": 1.5, "A": Array((1000, 900)), "lda": 900}
    gemm |= {"B": Array((900, 1000)), "ldb": 1000, "beta": 0.5, "C": Array((1000, 1000)), "ldc": 1000}
    power = {"m": 3000, "n": 4000, "a": Array((4000, 3000)), "steps": 12, "u": Array((3000,)), "v": Array((4000,))}
    mass = {"elements": 4000, **_arrays("B Bt", 54), "weight": Array((4000, 81)), **_arrays("u v", 4000, 36)}
    laplacian = {"nelt": 512, "D": Array((64,)), "geo": Array((512, 6, 512)), **_arrays("u w", 512, 512)}
    fdtd = {"nx": 2000, "ny": 2100, "steps": 40, "ch": 0.3, "ce": 0.3, "source": Array((40,))}
    heat = {"nx": 3000, "ny": 3100, "steps": 40, "r": 0.2, **_arrays("u v", 3000, 3100)}
    chip = {"rows": 3000, "columns": 3100, "steps": 40, **_arrays("power temperature result", 3000, 3100, type=single)}
    edges = {"w": 4000, "h": 3000, "level": real(0.1), **_arrays("image edges", 3000, 4000, type=single)}
    planes = {"n": 220, "steps": 24, **_arrays("u next", 222, 222, 222, passed="rows")}
    colours = {"n": 2800, "m": 2700, "sweeps": 24, "omega": 1.2, **_arrays("u f", 2800, 2700)}
    seidel = {"rows": 2000, "cols": 2100, "sweeps": 20, "h": 0.01, **_arrays("u f", 2000, 2100, passed="rows")}
    wave = {
        "nx": 256,
        "ny": 256,
        "nz": 256,
        "nt": 12,
        **_arrays("vel prev cur next", 256, 256, 256, type=single, scale=0.1),
    }
    ridge = {
        "m": 40_000,
        "n": 500,
        "X": Array((40_000, 500)),
        "y": Array((40_000,)),
        "w": Array((500,)),
        "penalty": 0.1,
    }
    coder = {"batch": 2000, "width": 768, "hidden": 512, "X": Array((2000, 768), single)}
    coder |= _arrays("W1 W2", 768 * 512, type=single)
    smoother = {"rows": 2000, "columns": 2100, "steps": 40, **_arrays("start seen", 2000, 2100)}
    phases = {"n": 1500, "m": 1600, "pairs": 20, "dt": 0.1, **_arrays("u v", 1500, 1600)}
    return [
        Subject("dense/adam-blas1", "adam_step", "grad", "w", adam),
        Subject("dense/batched-blas", "rotate", "T", "out", batch),
        Subject("dense/bicg", "bicg_products", "p,r", "", bicg | {"s": Array((3800,))}),
        Subject("dense/gemver", "gemver", "y,z", "x,w", gemver | _arrays("u1 v1 u2 v2 y z x w", 4000)),
        Subject("dense/gsl-steps", "robust_fit", "x", "", fit),
        Subject("dense/momentum", "momentum_step", "w", "", momentum),
        Subject("dense/naive-gemm", "matmul", "A,B", "", gemm),
        Subject("dense/power-steps", "largest_singular_value", "u", "", power | {"next": Array((3000,))}),
        Subject("dense/quadrature", "apply_mass", "u", "", mass),
        Subject("dense/small-gemm", "local_laplacian", "u", "", laplacian),
        Subject("stencil/fdtd", "fdtd", "ez", "", fdtd | _arrays("ez hx hy", 2000, 2100)),
        Subject("stencil/heat2d", "heat2d", "u", "u", heat),
        Subject("stencil/hotspot", "hotspot", "temperature", "temperature", chip),
        Subject("stencil/image-chain", "detect_edges", "image", "", edges),
        Subject("stencil/jacobi-planes", "jacobi", "u", "u", planes),
        Subject("stencil/red-black", "relax", "u", "", colours),
        Subject("stencil/seidel", "seidel", "u", "", seidel),
        Subject("stencil/wave3d", "wave3d", "cur", "cur", wave),
        Subject("losses/ridge", "ridge", "w", "", ridge),
        Subject("losses/autoencoder", "autoencoder", "W1,W2", "", coder),
        Subject("losses/smoothed", "smoothed", "start", "", smoother),
        Subject("losses/phases", "phases", "u", "", phases),
    ]


def compare(
    names: Annotated[list[str] | None, typer.Argument(help="Only the cases with one of these in their names.")] = None,
    rounds: Annotated[int, typer.Option(min=0, help="With 0, it only builds.")] = 5,
    keep: Annotated[Path | None, typer.Option(help="Build in this folder, and use what is there already.")] = None,
) -> None:
    """Print the best milliseconds of each, and their ratio."""
    rows = [["Case", "By", "Function, ms", "Gradient, ms", "Ratio"]]
    with TemporaryDirectory() as work:
        for subject in (each for each in _subjects() if any(name in each.case for name in names or [""])):
            folder = (keep or Path(work)) / subject.case
            if not (folder / "pair.so").exists():
                _build(subject, folder)
            if rounds:
                function, gradient = _times(subject, folder, rounds)
                times = (f"{each * 1000:.1f}" for each in (function, gradient))
                rows.append([subject.case, subject.wrt, *times, f"{gradient / function:.2f}"])
    typer.echo(f"{processor()}, on {cores()} threads, best of {rounds}.\n\n{markdown(rows)}")


def _build(subject: Subject, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    is_case = not subject.case.startswith("losses/")
    source = CASES / subject.case / "kernel.c" if is_case else Path(__file__).with_name("losses.c")
    options = optimizer.Options(annotations=sorted(source.parent.glob("*.yaml")))
    of = subject.of.split(",") if subject.of else ()
    made = optimizer.generate_gradient(source, subject.function, subject.wrt.split(","), of=of, options=options)
    (folder / "gradient.c").write_text(made.text)
    (folder / "ports").write_text(" ".join(name.rpartition("_")[0] for name, _ in made.lengths))
    (rewrite,) = optimizer.optimize([source], flags=FAST.flags, options=options).rewrites
    (folder / "function.c").write_bytes(rewrite.output)
    sources = (folder / "function.c", folder / "gradient.c", *[source.with_name("driver.c")] * is_case)
    execute(
        [
            "gcc",
            *FAST.flags,
            "-shared",
            "-fPIC",
            f"-I{source.parent}",
            f"-I{CASES}",
            *sources,
            *_LIBRARIES,
            "-o",
            folder / "pair.so",
        ]
    )


def _passed(value: Any, kind: str, kept: list[Any]) -> Any:
    if not isinstance(value, np.ndarray):
        return (
            ctypes.c_double(value)
            if isinstance(value, float)
            else ctypes.c_long(value)
            if isinstance(value, int)
            else value
        )
    if kind == "rows" and value.ndim > 1:
        kept.append(value := np.array([_passed(row, kind, kept).value for row in value], np.uint64))
    elif kind == "gsl":
        sizes = (*value.shape, value.shape[1] if value.ndim > 1 else 1)
        kept.append(value := np.array([*sizes, value.ctypes.data, 0, 0], np.uint64))
    return ctypes.c_void_p(value.ctypes.data)


def _times(subject: Subject, folder: Path, rounds: int) -> tuple[float, float]:
    random, kept = np.random.default_rng(0), list[Any]()

    def made(each: Any) -> Any:
        return random.random(each.shape, each.type) * each.type(each.scale) if isinstance(each, Array) else each

    first = list(map(made, subject.arguments.values()))
    values = [each.copy() if isinstance(each, np.ndarray) else each for each in first]
    kinds = (each.passed if isinstance(each, Array) else "flat" for each in subject.arguments.values())
    own = [_passed(value, kind, kept) for value, kind in zip(values, kinds, strict=True)]
    ports = [
        (made(each), each.passed) for each in map(subject.arguments.__getitem__, (folder / "ports").read_text().split())
    ]
    more = [_passed(value, "rows" if kind == "rows" else "flat", kept) for value, kind in ports]
    library = ctypes.CDLL(str(folder / "pair.so"))

    def timed(routine: Callable[..., object], arguments: Sequence[Any]) -> float:
        for now, before in zip(values, first, strict=True):
            if isinstance(now, np.ndarray) and not np.array_equal(now, before):
                now[...] = before
        start = time.perf_counter()
        routine(*arguments)
        return time.perf_counter() - start

    best = math.inf, math.inf
    for _ in range(rounds):
        function, gradient = (
            timed(library[subject.function], own),
            timed(library[f"{subject.function}_grad"], own + more),
        )
        best = min(best[0], function), min(best[1], gradient)
    return best


if __name__ == "__main__":
    typer.run(compare)
