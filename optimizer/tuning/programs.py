"""Small timed programs of the usual kinds, drawn at random, for the cost model to learn from."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from optimizer.backend.rendering import render

_ARRAYS = "abcde"
_WORK = 4e7
"""Iterations of the innermost loops in one run."""


@dataclass(frozen=True)
class _Kernel:
    lines: list[str]
    size: int
    dimensions: int
    """Of its largest arrays."""
    depth: int
    steps: int = 1


def write_program(folder: Path, seed: int) -> None:
    """`kernel.c`, and a `main.c` that calls it."""
    dice = random.Random(seed)
    kernel, real = _KINDS[seed % len(_KINDS)](dice), dice.choice(["double", "double", "float"])
    head = f"void kernel(int n, int steps, {', '.join(f'{real} *{name}' for name in _ARRAYS)})"
    text = "\n    ".join(line.replace("REAL", real) for line in kernel.lines)
    repeats = max(round(_WORK / kernel.size**kernel.depth / kernel.steps), 1)
    values = {"real": real, "head": head, "kernel": kernel, "repeats": repeats, "arrays": len(_ARRAYS)}
    folder.mkdir(parents=True)
    (folder / "kernel.c").write_text(f"{head}\n{{\n    {text}\n}}\n")
    (folder / "main.c").write_text("\n".join([*render("tuning/program_main", **values), ""]))


def _over(counters: str, margin: int = 0) -> str:
    return "".join(f"for (int {name} = {margin}; {name} < n - {margin}; {name}++) " for name in counters)


def _maps(dice: random.Random) -> _Kernel:
    lines = ["REAL sum = 0;"]
    for _ in range(dice.randint(2, 4)):
        target, first, second = dice.sample(_ARRAYS[:4], 3)
        lines.append(f"{_over('i')}{target}[i] = ({first}[i] + {second}[i] * {dice.choice([second, target])}[i]) / 2;")
    lines += [f"{_over('i')}sum += a[i] * b[i];", "e[0] = sum;"]
    return _Kernel(lines, dice.choice([4_000, 60_000, 1_000_000]), 1, 1, len(lines) // 2)


def _matrix_vector(dice: random.Random) -> _Kernel:
    passes = ["b[i] += a[i * n + j] * c[j];", "d[j] += a[i * n + j] * e[i];", "a[i * n + j] += e[i] * c[j] / 4096;"]
    lines = [_over("ij") + each for each in dice.sample(passes, dice.randint(1, 3))]
    return _Kernel(lines, dice.choice([120, 400, 1000, 1800]), 2, 2)


def _product(dice: random.Random) -> _Kernel:
    right = dice.choice(["b[k * n + j]", "b[j * n + k]"])
    term = dice.choice([f"a[i * n + k] * {right}"] * 2 + [f"(a[i * n + k] - {right}) * (a[i * n + k] - {right})"])
    lines = [f"{_over(dice.choice(['ijk', 'ikj']))}c[i * n + j] += {term};"]
    lines += [f"{_over('ij')}d[i * n + j] = c[i * n + j] > 1 ? c[i * n + j] : e[j];"] * dice.randint(0, 1)
    return _Kernel(lines, dice.choice([24, 64, 200, 420]), 2, 3)


def _neighbours(array: str, counters: str, reach: int) -> tuple[str, str]:
    """Its element, and the mean of those around it."""
    centre = {"ij": "i * n + j", "ijk": "(i * n + j) * n + k"}[counters]
    pitches = ["1", "n", "n * n"][: len(counters)]
    terms = [
        f"{array}[{centre} {sign} {r} * {pitch}]" for pitch in pitches for r in range(1, reach + 1) for sign in "+-"
    ]
    return f"{array}[{centre}]", f"({' + '.join(terms)}) * (REAL){1 / len(terms):.4f}"


def _stencil(dice: random.Random) -> _Kernel:
    counters, reach = dice.choice(["ij", "ij", "ijk"]), dice.choice([1, 1, 2])
    (old, first), (new, second) = (_neighbours(name, counters, reach) for name in "ab")
    loops = _over(counters, reach)
    sweeps = dice.choice([[f"{new} = {first};", f"{old} = {second};"]] * 3 + [[f"{old} = {first};"]])
    lines = ["for (int t = 0; t < steps; t++) {", *(loops + each for each in sweeps), "}"]
    size = dice.choice([200, 700, 1400] if counters == "ij" else [48, 120])
    return _Kernel(lines, size, len(counters), len(counters), dice.choice([6, 16]))


def _chain(dice: random.Random) -> _Kernel:
    names = ["a", *"pqr"[: dice.randint(1, 3)], "b"]
    lines = [f"REAL *{name} = __builtin_malloc(sizeof(REAL) * n * n);" for name in names[1:-1]]
    for margin, (source, target) in enumerate(zip(names, names[1:], strict=False), 1):  # noqa: RUF007
        lines.append(f"{_over('ij', margin)}{target}[i * n + j] = {_neighbours(source, 'ij', 1)[1]};")
    lines += [f"__builtin_free({name});" for name in names[1:-1]]
    return _Kernel(lines, dice.choice([500, 1500]), 2, 2, len(names))


def _rows(dice: random.Random) -> _Kernel:
    """A sum along each row or column, and a pass that uses it."""
    at = dice.choice(["i * n + j", "j * n + i"])
    body = f"REAL sum = 0; {_over('j')}sum += a[{at}] * a[{at}]; {_over('j')}b[{at}] = a[{at}] * sum + c[j];"
    return _Kernel([f"{_over('i')}{{ {body} }}"], dice.choice([100, 500, 1300]), 2, 2, 2)


_KINDS: tuple[Callable[[random.Random], _Kernel], ...] = (
    *(_maps, _matrix_vector, _product, _stencil),
    *(_chain, _rows, _stencil, _matrix_vector),
)
