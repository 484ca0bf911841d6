"""Compare a whole program before and after its rewrite, with the user's own commands."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError
from optimizer.verification.copies import Copy, Ran
from optimizer.verification.printed import differences, kept_lines
from optimizer.verification.results import Status, Verdict, Verification
from optimizer.verification.subjects import Site, Subject, sites_of

TOLERANCES = {"double": 1e-9, "float": 1e-4}
"""About the error of a sum of some millions of terms. The narrowest type in a fast path that ran decides."""
_SLOWDOWN, _GRACE = 20, 30.0
"""A rewritten program hangs if it takes so many times as long as the original, and so many seconds more."""
_NOT_STARTED = (126, 127)


@dataclass(frozen=True)
class Program:
    """Shell commands, for a copy of the current folder."""

    build: str
    run: str
    ignore: Sequence[re.Pattern[str]] = ()
    """Lines of the output in which one of these is found are dropped."""


def verify_program(subjects: Sequence[Subject], program: Program, tolerance: float | None) -> Verification:
    sites = sites_of(subjects)
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        copy, marks = Copy(Path.cwd(), Path(scratch, "copy")), Path(scratch, "marks")
        before = {subject.path: subject.before for subject in subjects}
        _, expected = run_original(copy, before, program)
        copy.renew({subject.path: subject.counted(marks) for subject in subjects})
        if (built := copy.run(program.build)).status:
            difference = f"the original builds, but with the rewritten files --build {built.ending}:{built.last_words}"
            return Verification(
                tuple(_verdict(site, "unchecked", "it was not built") for site in sites), (), difference
            )
        marks.mkdir()  # Only now: a build may run parts of the program.
        actual = copy.run(program.run, _SLOWDOWN * expected.seconds + _GRACE)
        seen = {mark.name for mark in marks.iterdir()}
        ran = [site for site in sites if f"{site.number}.taken" in seen]
        comparison = Comparison(expected, program.ignore, tolerance, [site.code for site in ran])
        if comparison.difference(actual):
            comparison.learn(run_original(copy, before, program)[1])
        difference = comparison.difference(actual)

    def judged(site: Site) -> Verdict:
        if site not in ran:
            why = "its guards always chose the original code, or it is not compiled in this build"
            return _verdict(site, "unchecked", why if f"{site.number}.declined" in seen else _unreached(actual))
        if difference:
            return _verdict(site, "mismatch", "its fast path ran, and the program's results differ", fast=1)
        if comparison.is_silent:
            return _verdict(site, "unchecked", "its fast path ran, but the program prints nothing to compare", fast=1)
        return _verdict(site, "passed", "its fast path ran, and the program's results agree", fast=1)

    notes = [f"the original too {expected.ending}"] if expected.status and not difference else []
    return Verification(tuple(map(judged, sites)), (), difference, (*notes, *comparison.notes))


class Comparison:
    """Of other runs with one of the original."""

    def __init__(
        self, expected: Ran, ignore: Sequence[re.Pattern[str]], tolerance: float | None, ran: Sequence[bytes]
    ) -> None:
        """`ran` has the text of the fast paths."""
        self._expected = expected
        self._ignore = ignore
        self._is_default = tolerance is None
        real = "float" if any(re.search(rb"\bfloat\b|_float\b", code) for code in ran) else "double"
        self._tolerance = TOLERANCES[real] if tolerance is None else tolerance
        self._varying: dict[str, set[int]] = {"stdout": set(), "stderr": set()}

    @property
    def is_silent(self) -> bool:
        streams = self._expected.stdout, self._expected.stderr
        lines = [line for at, line in kept_lines(streams[1], self._ignore) if at not in self._varying["stderr"]]
        return not any(map(str.strip, [*lines, *(line for _, line in kept_lines(streams[0], self._ignore))]))

    @property
    def notes(self) -> list[str]:
        lines = ", ".join(map(str, sorted(self._varying["stderr"])[:10]))
        return [f"lines of standard error that vary between runs were not compared: {lines}"] if lines else []

    def learn(self, again: Ran) -> None:
        """Which lines a second run of the original prints otherwise."""
        for stream, lines in self._varying.items():
            texts = getattr(self._expected, stream), getattr(again, stream)
            lines.update(each.line for each in differences(*texts, 0, self._ignore))

    def difference(self, actual: Ran) -> str:
        if actual.status != self._expected.status:
            return f"the original {self._expected.ending}, and the rewritten program {actual.ending}{actual.last_words}"
        for stream, varying in self._varying.items():
            texts = getattr(self._expected, stream), getattr(actual, stream)
            found = list(differences(*texts, self._tolerance, self._ignore, rounded=self._is_default))
            if steady := [each for each in found if each.line not in varying]:
                return f"{'on standard error ' * (stream == 'stderr')}{steady[0]}"
            if found and stream == "stdout":
                return f"{found[0]}; that line varies between runs of the original too, and --ignore can drop it"
        return ""


def run_original(copy: Copy, texts: dict[Path, bytes], program: Program) -> tuple[Ran, Ran]:
    """Its build and its run."""
    copy.renew(texts)
    if (built := copy.run(program.build)).status:
        raise InputError("--build", 0, f"with the original files it {built.ending}:{built.last_words}")
    ran = copy.run(program.run)
    if ran.status in _NOT_STARTED or "ended by" in ran.ending:
        raise InputError("--run", 0, f"with the original files it {ran.ending}:{ran.last_words}")
    return built, ran


def _unreached(actual: Ran) -> str:
    return "the program never reached it" + " before it failed" * (actual.status != 0)


def _verdict(site: Site, status: Status, reason: str, fast: int = 0) -> Verdict:
    return Verdict(str(site.file), site.function, site.line, status, reason, inputs=1, fast=fast)
