"""Check each case, then time its original, annopt's version, the expert's and the peers'."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer.errors import InputError
from optimizer.harness.case import find_cases
from optimizer.harness.machine import compiler_version
from optimizer.harness.peers import installed_peers
from optimizer.harness.programs import FAST, PLAIN, Build, HarnessError
from optimizer.harness.results import Benchmark, Compiler, Measurement
from optimizer.harness.trial import Trial
from optimizer.planning.machine import cores, processor


def bench(
    folders: Iterable[Path | str],
    *,
    rounds: int = 3,
    threads: int | None = None,
    peers: bool = True,
    tolerance: float | None = None,
    ignore: Sequence[re.Pattern[str]] = (),
    progress: Callable[[Measurement], None] = lambda _: None,
) -> Benchmark:
    """Run the cases in `folders` and below them. `tolerance` replaces each case's own.

    Raises `InputError` if a case cannot be read. A case that fails later does not stop the others.
    """
    if rounds < 1 or (threads is not None and threads < 1):
        raise ValueError("rounds and threads must be at least 1")
    threads = threads or cores()
    cases = dict.fromkeys(case for folder in folders for case in find_cases(Path(folder)))
    try:
        compilers = dict.fromkeys(("original", "annopt", "expert"), _compiler(FAST))
    except HarnessError as error:
        raise InputError(FAST.cc, 0, f"the cases are built with this compiler, which cannot be run: {error}") from error
    with TemporaryDirectory() as work:
        builds = installed_peers(threads, Path(work)) if peers else []
    measured = []
    for case in cases:
        with TemporaryDirectory() as work:
            own = case if tolerance is None else case.model_copy(update={"tolerance": tolerance})
            measured.append(_measure(Trial(own, Path(work), tuple(ignore)), builds, rounds, threads))
        progress(measured[-1])
    compilers |= {build.name: _compiler(build) for build in builds}
    return Benchmark(processor(), threads, rounds, compilers, tuple(measured))


def _compiler(build: Build) -> Compiler:
    return Compiler(compiler_version(build), build.flags)


def _measure(trial: Trial, peers: Sequence[Build], rounds: int, threads: int) -> Measurement:
    case = trial.case
    try:
        trial.check_original()
    except HarnessError as error:
        needs = f" (it needs the Debian packages {', '.join(case.packages)})" if case.packages else ""
        return Measurement(case.name, case.about, "broken", notes=(f"the original fails{needs}: {error}",))
    try:
        optimized = trial.optimize(FAST.flags)
        notes = [] if optimized.regions else ["annopt left it unchanged"]
        programs = {"annopt": trial.check(optimized.kernel, (PLAIN, FAST), "annopt")[FAST]}
        if case.expert.exists():
            programs["expert"] = trial.check(case.expert, (FAST,), "expert")[FAST]
        if not case.timed:
            return Measurement(case.name, case.about, notes=tuple(notes))
        rivals = {}
        for peer in peers:
            try:
                rivals[peer.name] = trial.check_peer(peer, threads)
            except HarnessError as error:
                notes.append(f"{peer.name} is left out: {error}")
        seconds = trial.time(programs, rounds, threads, rivals)
    except HarnessError as error:
        return Measurement(case.name, case.about, "wrong", notes=(str(error),))
    return Measurement(case.name, case.about, seconds=seconds, notes=tuple(notes))
