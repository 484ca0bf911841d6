"""Tell what annopt does to the code at one line, or what stops it and what would help."""

from __future__ import annotations

import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from rich.filesize import decimal

from optimizer import batch
from optimizer.checking.comparison import Comparison
from optimizer.checking.diagnostics import diagnose, shown
from optimizer.checking.remedies import remedy
from optimizer.checking.text import excerpt
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.options import Options
from optimizer.report.findings import Finding
from optimizer.report.summary import count
from optimizer.scope.rules import MISSED

_LABEL = 14
_Row = tuple[str, Sequence[str]]


def explain(
    path: Path | str,
    line: int,
    *,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
    jobs: int | None = None,
) -> str:
    """`line` counts in the file as it stands. Raises `InputError` if the file cannot be handled."""
    path, options = Path(path), replace(options or Options(), line_directives=False, advise=True)
    if not 0 < line <= (length := len(read_source(path).splitlines())):
        raise InputError(path, 0, f"there is no line {line}; the file has {count(length, 'line')}")

    @cache
    def run(options: Options) -> Comparison | None:
        outcome = batch.optimize([path], build=build, flags=flags, options=options, jobs=jobs)
        if outcome.errors:
            raise outcome.errors[0]
        return Comparison(outcome.rewrites[0]) if outcome.rewrites else None

    options = replace(options, **{name: tuple(getattr(options, name)) for name in _LISTS})  # type: ignore[arg-type]
    if (file := run(options)) is None:
        return f"{shown(path)}:{line}: left alone, as `include` and `exclude` pass over this file\n"
    explainer = _Explainer(file, options, run)
    faults = (each for each in diagnose(file) if each.rule is not MISSED and each.line <= line <= each.last_line)
    parts = [
        *(explainer.site(finding) for finding in _at(file, line)),
        *(f"{shown(path)}:{each.line}: {each.rule.level}: {each.message} [{each.rule.name}]\n" for each in faults),
    ]
    return "\n".join(parts) or explainer.nothing(line)


_LISTS = ("annotations", "patterns", "functions", "include", "exclude")


def _at(file: Comparison, line: int) -> list[Finding]:
    """The innermost first. A line of a fast path, or of its call, stands for its region."""
    text, wanted = file.old.text, [(line, line)]
    for old in file.old.regions:
        if any(text.line(each.start) <= line <= text.line(each.start + len(each.text) - 1) for each in old.pieces):
            start, end = file.extent(old)
            wanted.append((file.line_now(start), file.line_now(end - 1)))
    found = [
        finding
        for finding in file.rewrite.findings
        for start, end in [file.lines_now(finding.line, finding.end_line)]
        if not finding.function or any(start <= last and first <= end for first, last in wanted)
    ]
    return sorted(found, key=lambda finding: finding.end_line - finding.line)


def particulars(finding: Finding) -> Iterator[_Row]:
    """Of a fast path. A row may be empty."""
    yield "Pattern", [", ".join(finding.patterns) or finding.reason]
    yield "Loops", [", ".join(finding.loops)]
    yield "Schedule", finding.steps
    yield "Guards", finding.guards or ["none"]
    if traffic := finding.traffic:
        amounts = f"{decimal(traffic.before)} before, {decimal(traffic.after)} after"
        yield "Traffic", [f"an estimated {amounts}, if each unknown size is {traffic.length:,}"]
    yield "Speed", [f"an estimated {finding.gain:.1f}x"] if finding.gain else []
    yield "Profile", [] if finding.share is None else [f"at most {finding.share:.1%} of the time"]
    yield "Build with", finding.missing_flags


class _Explainer:
    def __init__(self, file: Comparison, options: Options, run: Callable[[Options], Comparison | None]) -> None:
        self._file = file
        self._options = options
        self._run = run
        self._name = shown(file.rewrite.path)

    def site(self, finding: Finding) -> str:
        first, last = self._file.lines_now(finding.line, finding.end_line)
        where = f"line {first}" if first == last else f"lines {first} to {last}"
        where = f"{where} of `{finding.function}`" if finding.function else "the file"
        if finding.status == "optimized":
            return f"{self._name}:{first}: a fast path for {where}\n" + _table(self._optimized(finding))
        return f"{self._name}:{first}: no fast path for {where} [{finding.code}]\n" + _table(self._blocked(finding))

    def nothing(self, line: int) -> str:
        starts = {self._file.lines_now(each.line, each.end_line)[0] for each in self._file.rewrite.findings}
        nearest = sorted(sorted(starts, key=lambda start: abs(start - line))[:3])
        hint = f"; the nearest sites start on lines {', '.join(map(str, nearest))}" if nearest else ""
        return f"{self._name}:{line}: annopt has no site here, which takes a loop, or a call known to run one{hint}\n"

    def _optimized(self, finding: Finding) -> Iterator[_Row]:
        file = self._file
        region = file.region_of(finding)
        assert region
        if region in file.missed:
            yield "State", ["not in the file; `annopt optimize --in-place` adds it"]
        else:
            yield (
                "State",
                [
                    "stale; `annopt optimize --in-place` renews it"
                    if any(map(region.meets, file.stale))
                    else "in the file"
                ],
            )
        yield from particulars(finding)

    def _blocked(self, finding: Finding) -> Iterator[_Row]:
        yield "Cause", [finding.reason]
        yield "Blocked at", list(self._obstacle(finding))
        flags = self._freeing_flags(finding)
        if finding.declaration:
            line = self._file.lines_now(finding.declaration_line, finding.declaration_line)[0]
            premise = f"if no iteration of the loop on line {line} touches what another writes, put above it:"
            yield "Declare", [premise, f"  #pragma annopt {finding.declaration}"]
        yield "Help", [f"with `{flags}` it gets a fast path"] if flags else remedy(finding)

    def _obstacle(self, finding: Finding) -> Iterator[str]:
        name, _, number = finding.blocked_at.rpartition(":")
        if not number.isdigit():
            return
        rewrite = self._file.rewrite
        try:
            is_own = os.path.realpath(name) == os.path.realpath(rewrite.path)
            text = b"" if is_own else read_source(Path(name))
            file = self._file if is_own else Comparison(replace(rewrite, path=Path(name), original=text, output=b""))
        except InputError:
            yield shown(finding.blocked_at)
            return
        line = file.lines_now(int(number), int(number))[0]
        yield f"{shown(file.rewrite.path)}:{line}"
        source = (
            file.clean.raw[file.line_start(int(number)) : file.line_end(int(number))].decode(errors="replace").strip()
        )
        yield excerpt(line, source, 1, 1).partition("| ")[2].partition("\n")[0]

    def _freeing_flags(self, finding: Finding) -> str:
        """Each is tried, so the advice holds."""
        options = self._options
        trials = {
            "--hot 0": replace(options, hot=0),
            "--threads": replace(options, threads=True),
            "--fp reassociate": replace(options, fp="reassociate"),
        }
        wanted = {"cold": ["--hot 0"], "no-threads": ["--threads"]}.get(finding.code, [])
        wanted += ["--fp reassociate"] * (finding.code in ("ordered-sum", "no-gain", "dependence", "no-threads"))
        for flags in wanted:
            other = self._run(trials[flags])
            gained = set(_optimized(other.rewrite.findings if other else ())) - set(
                _optimized(self._file.rewrite.findings)
            )
            if any(first <= finding.end_line and finding.line <= last for first, last in gained):
                return flags
        return ""


def _optimized(findings: Iterable[Finding]) -> Iterator[tuple[int, int]]:
    return ((each.line, each.end_line) for each in findings if each.status == "optimized")


def _table(rows: Iterable[_Row]) -> str:
    lines = []
    for label, values in rows:
        for at, value in enumerate(values):
            indent = " " * (_LABEL + len(re.split(r"\S", value)[0]))
            head = f"  {label}:".ljust(_LABEL) if not at else " " * _LABEL
            lines.append(
                textwrap.fill(
                    value,
                    120,
                    initial_indent=head,
                    subsequent_indent=indent,
                    break_on_hyphens=False,
                    break_long_words=False,
                )
            )
    return "".join(f"{line}\n" for line in lines)
