"""Build and run the program that compares pairs of C functions on generated calls. It knows nothing of annotations."""

from __future__ import annotations

import math
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import cast

from optimizer.backend.quoting import c_string
from optimizer.backend.rendering import environment
from optimizer.conformance.arguments import MAX_LEAVES, Hints, Maker, Table, Untestable, tabulate
from optimizer.conformance.compilers import Toolchain
from optimizer.conformance.results import Status, Verdict
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.interfaces import Interface, Interfaces, read_interfaces
from optimizer.frontend.isolation import run_isolated

_PARSE_SECONDS = 600
_TRACED = ("-std=gnu11", "-O0", "-w", "-fsanitize=thread", "-fno-builtin", "-fwrapv", "-ffp-contract=off", "-fPIC")
_RUNTIME = ("-std=gnu11", "-O1", "-fno-strict-aliasing", "-frounding-math", "-fPIC")
# Idle threads would spin through every fork and every traced call.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}


@dataclass(frozen=True)
class Pair:
    """A function of the source whose accesses define the footprint, and the one that must agree with it."""

    name: str
    line: int
    meaning: str
    real: str
    """It is called through its declaration or macro, or else with the meaning's prototype."""
    prototype: str
    """The meaning's, with no semicolon."""
    directive: str = ""
    """The `#line` at which a call that does not compile is reported."""
    prepare: str = ""
    tolerance: float | None = None

    def head(self, name: str) -> str:
        return re.sub(rf"\b{self.meaning}\b", name, self.prototype) + "\n"


@dataclass
class Source:
    """C that defines the meanings. It may use what templates/conformance/interface.c.j2 declares."""

    text: str
    pairs: Sequence[Pair]
    clauses: Sequence[str] = ()
    """In words, by the numbers that the text passes to `annopt_clause`."""
    hints: Hints = field(default_factory=dict)
    makers: Sequence[Maker] = ()
    typedefs: Sequence[str] = ()
    """Those of the text that the hints and the makers name."""
    setup: Sequence[str] = ()
    teardown: Sequence[str] = ()


def compare_pairs(source: Source, toolchain: Toolchain, *, seed: int = 0, shrinks: bool = True) -> list[Verdict]:
    """One verdict for each pair, in order."""
    with tempfile.TemporaryDirectory(prefix="annopt-test-") as name:
        folder = Path(name)
        text = f"{_render('interface')}\n{source.text}\n"
        unit = _read(text, source, toolchain, folder)
        verdicts: dict[Pair, Verdict] = {}
        entries: list[tuple[Pair, Interface, Table]] = []
        for pair in source.pairs:
            try:
                table = tabulate(pair.meaning, unit, source.hints, source.makers)
                entries.append((pair, unit.functions[pair.meaning], table))
            except Untestable as why:
                verdicts[pair] = Verdict(pair.name, pair.line, "untested", cause=str(why), is_blocked=True)
        if entries:
            used = {leaf.target for *_, table in entries for leaf in table.leaves if leaf.kind == "object"}
            text += _render(
                "traced", source=source, entries=entries, makers=source.makers, used_makers=used, declared=unit.declared
            )
            rows = _run(
                _build(text, toolchain, folder), len(entries), [str(seed % 2**64), str(int(shrinks))], toolchain
            )
            verdicts |= {pair: _verdict(pair, rows[at], source.clauses) for at, (pair, *_) in enumerate(entries)}
    return [verdicts[pair] for pair in source.pairs]


def _c_real(value: float) -> str:
    if math.isnan(value):
        return '__builtin_nan("")'
    return repr(float(value)).replace("inf", "__builtin_inf()")


def _render(template: str, **values: object) -> str:
    environment().filters.update(c_string=c_string, c_real=_c_real)
    return environment().get_template(f"conformance/{template}.c.j2").render(values, max_leaves=MAX_LEAVES * 2)


def _write(path: Path, text: str) -> Path:
    path.write_text(text, errors="surrogateescape")
    return path


def _read(text: str, source: Source, toolchain: Toolchain, folder: Path) -> Interfaces:
    file = _write(folder / "meanings.c", text)
    compiler, *own = toolchain.compiler
    command = CompileCommand(file, Path.cwd(), compiler, (*own, *toolchain.header_flags))
    task = partial(read_interfaces, command, text, {pair.meaning for pair in source.pairs}, set(source.typedefs))
    ((_, unit),) = run_isolated([task], 1, _PARSE_SECONDS)
    if isinstance(unit, Interfaces):
        return unit
    # The compiler follows `#line`, so its message has the place in the annotation file.
    strict = "-Werror=implicit-function-declaration"
    toolchain.run(
        [*toolchain.compiler, *toolchain.header_flags, "-std=gnu11", "-fno-builtin", strict, "-fsyntax-only", file]
    )
    raise InputError(toolchain.path, 0, f"libclang cannot read the meanings: {getattr(unit, 'cause', unit)}")


@cache
def _runtime(*compiler: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="annopt-test-") as name:
        file, result = _write(Path(name, "runtime.c"), _render("runtime")), Path(name, "runtime.o")
        Toolchain(file, (), (), ()).run([*compiler, *_RUNTIME, "-c", file, "-o", result])
        return result.read_bytes()


def _build(text: str, toolchain: Toolchain, folder: Path) -> Path:
    traced, runtime, program = folder / "traced.o", folder / "runtime.o", folder / "test"
    with ThreadPoolExecutor(1) as pool:
        compiled = pool.submit(_runtime, *toolchain.compiler)
        file = _write(folder / "traced.c", text)
        toolchain.run([*toolchain.compiler, *toolchain.header_flags, *_TRACED, "-c", file, "-o", traced])
        runtime.write_bytes(compiled.result())
    toolchain.link_program([traced, runtime], program)
    return program


def _run(program: Path, count: int, options: Sequence[str], toolchain: Toolchain) -> Mapping[int, list[str]]:
    """The fields of each routine's line in the report."""
    jobs = min(len(os.sched_getaffinity(0)), -(-count // 8))
    rows: dict[int, list[str]] = {}
    with ExitStack() as stack:
        runs = []
        for job in range(jobs):
            report, log = (program.with_name(f"{kind}-{job}") for kind in ("report", "log"))
            output = stack.enter_context(log.open("a+b"))
            report.touch()
            process = subprocess.Popen(
                [program, report, *options, *map(str, range(job, count, jobs))],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=_ENVIRONMENT | dict(os.environ),
                start_new_session=True,
            )
            stack.callback(_end, process)
            runs.append((process, report, log, len(range(job, count, jobs))))
        for process, report, log, wanted in runs:
            status = process.wait()
            lines = report.read_bytes().split(b"\n")[:-1]
            if len(lines) < wanted:
                how = f"with status {status}" if status >= 0 else f"by {signal.Signals(-status).name}"
                said = " ".join(log.read_text(errors="replace").split())[:300]
                raise InputError(
                    toolchain.path, 0, f"the test program ended {how} outside any call: {said}".strip(": ")
                )
            for line in lines:
                number, *fields = line.decode(errors="replace").split("\t")
                rows[int(number)] = fields
    return rows


def _end(process: subprocess.Popen[bytes]) -> None:
    """With whatever the library started."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _verdict(pair: Pair, fields: Sequence[str], clauses: Sequence[str]) -> Verdict:
    status, *numbers, cause, call, overlap = fields
    agreed, substantial, oversized, clause, repeats = map(int, numbers)
    if status != "passed":
        notes = [f"the clauses let these share memory; if they must not, require `disjoint({overlap})`"] * bool(overlap)
        notes += ["it fails only after other calls, or only at times, so the call was not shrunk"] * (not repeats)
        return Verdict(pair.name, pair.line, cast(Status, status), agreed, " ".join(cause.split()), call, tuple(notes))
    if substantial:
        return Verdict(pair.name, pair.line, "passed", agreed)
    cause = "the meaning touches no array in any generated call" if agreed else "no call could be generated"
    if oversized:
        cause += "; calls reach more memory than the test allows"
    elif clause >= 0:
        cause += f"; the hardest clause to meet is {clauses[clause]}"
    return Verdict(pair.name, pair.line, "untested", agreed, cause, is_blocked=True)
