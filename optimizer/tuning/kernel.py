"""`annopt kernel --tune`: the search over a kernel's variants, timed by the user's program or by one made for it."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer.backend.rendering import render
from optimizer.errors import InputError
from optimizer.files import check_writable
from optimizer.ir.expr import Const, Symbol, symbols
from optimizer.ir.printing import show
from optimizer.ir.stmt import Clause, While
from optimizer.ir.types import Int, Pointer, Real
from optimizer.ir.walk import depth_of_whiles, statements
from optimizer.kernels.generate import Kernel, KernelOptions, Outline, find_routine, generate_kernel
from optimizer.planning.lock import Lock
from optimizer.tuning.results import Progress, Tuning
from optimizer.tuning.run import bench_for
from optimizer.tuning.subject import Subject
from optimizer.tuning.tuner import Budget, Tuner
from optimizer.tuning.workshop import Job
from optimizer.verification.program import Program

_SIZES = (1, 1_000_000, 1000, 320)
"""By the depth of the routine's loops."""
_WORK, _LARGEST = 30_000_000, 100_000_000


def tune_kernel(
    routine: str,
    options: KernelOptions | None = None,
    *,
    budget: Budget | None = None,
    program: Program | None = None,
    output: Path | str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> tuple[Kernel, Tuning]:
    """A `program` is built in a copy of the current folder, where it finds the kernel in the file `output`.

    Writes only `options.lock`. Raises `InputError` as `generate_kernel` and `tune` do."""
    since, options = time.monotonic(), options or KernelOptions()
    if program and not output:
        raise ValueError("a program needs the name of the kernel's file")
    generate_kernel(routine, untuned := replace(options, lock=None))  # In a child, where a fault does no harm.
    with TemporaryDirectory(prefix="annopt-") as scratch:
        (work := Path(scratch, "work")).mkdir()
        check_writable(lock := Path(options.lock or Path(scratch, "lock.yaml")))
        outline = Outline((found := find_routine(routine, untuned))[0], untuned, found[1], work)
        folder, file = Path.cwd(), Path(os.path.relpath(os.path.realpath(output or "")))
        if program is None:
            folder, file = Path(scratch, "program"), Path("kernel.c")
            program = _own_program(outline, options, folder)
        original = {file: outline.text(outline.source).encode()}
        subject = Subject(outline.parsed, original, lambda made: {file: outline.text(made.output).encode()})
        job = Job(program, original, None, subject.paths)
        with bench_for(folder, job, machine=options.machine) as bench:
            tuning = Tuner(subject, bench, budget or Budget(), lock, progress, since).tune()
        made = outline.parsed.rewrite(Lock.load(lock, options.machine) if lock.exists() else None)[0]
        return outline.kernel(made), replace(tuning, file=routine)


def _own_program(outline: Outline, options: KernelOptions, folder: Path) -> Program:
    """It calls each variant at the sizes that are fixed, or else at sizes that suit its loops."""
    expansion = outline.expansion
    every = statements(expansion.body)
    numbers = set(expansion.numbers.values())
    sizes = {symbol for stmt in every if isinstance(stmt, While) for symbol in symbols(stmt.condition)} & numbers
    rules = (symbols(stmt.operands[0]) for stmt in every if isinstance(stmt, Clause) and stmt.kind == "requires")
    pitches = set[Symbol]().union(*(rule for rule in rules if rule & sizes))
    depth = min(depth_of_whiles(expansion.body), len(_SIZES) - 1)
    size = max(
        (int(value.value) for own, value in outline.fixed.items() if own in sizes | pitches), default=_SIZES[depth]
    )
    if not 0 < (length := size ** min(depth, 2)) <= _LARGEST:
        raise InputError(
            outline.name, 0, "give --build and --run for these sizes, with a program that calls the kernel"
        )

    def value(own: Symbol, chosen: dict[Symbol, Const]) -> str:
        usual = "0.75" if isinstance(own.type, Real) else str(size) if own in sizes | pitches else "1"
        return show(chosen[own]) if own in chosen else usual

    arrays = [each for each in expansion.parameters if each not in expansion.numbers]
    if other := next(
        (x for x in arrays if not (isinstance(x.type, Pointer) and isinstance(x.type.target, Real))), None
    ):
        cause = (
            f"no data can be made up for `{other.name}`; give --build and --run, with a program that calls the kernel"
        )
        raise InputError(outline.name, 0, cause)
    calls = []
    for variant in outline.variants:
        arguments = []
        for parameter in expansion.parameters:
            if (own := expansion.numbers.get(parameter)) is None:
                arguments.append(f"array{arrays.index(parameter)}")
            else:
                assert isinstance(own.type, Int | Real)
                text = value(own, {**outline.fixed, **variant.values})
                arguments.append(text if own is parameter else f"&({own.type.name}){{{text}}}")
        calls.append(f"{outline.name}({', '.join(arguments)})")
    types = [getattr(each.type, "target").name for each in arrays]  # noqa: B009
    repeats = max(_WORK // max(size**depth, 100), 1)
    values = {"types": types, "calls": calls, "length": length, "repeats": repeats, "has_result": expansion.result}
    folder.mkdir()
    (folder / "main.c").write_text("\n".join([*render("tuning/kernel_main", **values), ""]))
    here = (f"-I{Path(flag[2:]).resolve()}" if flag.startswith("-I") and flag[2:] else flag for flag in options.flags)
    flags = shlex.join(["-O3", "-march=native", "-fopenmp", *here])
    return Program(f"{os.environ.get('CC', 'cc')} {flags} main.c -o main -lm", "./main")
