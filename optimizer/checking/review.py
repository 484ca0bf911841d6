"""Check files: optimize them in memory, and report how the result differs from what stands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from optimizer import batch
from optimizer.checking.changes import Changes
from optimizer.checking.comparison import Comparison
from optimizer.checking.diagnostics import Diagnostic, Review, diagnose, time_saved
from optimizer.options import Options
from optimizer.scope.config import load_config
from optimizer.scope.rules import STALE, rules_named
from optimizer.scope.suppressions import suppressions


def check(
    files: Iterable[Path | str] = (),
    *,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
    changed: str | None = None,
    jobs: int | None = None,
    progress: batch.Progress | None = None,
) -> Review:
    """Takes files as `optimize` does, and writes none. `changed` is a git revision or range to keep to."""
    options = replace(options or Options(), line_directives=False)
    changes = None if changed is None else Changes(changed)
    outcome = batch.optimize(files, build=build, flags=flags, options=options, jobs=jobs, progress=progress)

    @cache
    def disabled(config: Path | None) -> frozenset[str]:
        return frozenset().union(*map(rules_named, load_config(config).settings.disable))

    found = [
        each
        for rewrite in outcome.rewrites
        for each in diagnose(Comparison(rewrite))
        if options.names(each.function)
        if each.rule.name not in disabled(options.config_file(rewrite.path.parent))
        # What makes a region stale may lie in any file.
        if (not _is_excused(each) if each.rule is STALE else not changes or changes.touch(each))
    ]
    checked, cold = tuple(each.path for each in outcome.rewrites), sum(each.code == "cold" for each in outcome.findings)
    return Review(tuple(sorted(found, key=_rank)), outcome.errors, checked, cold=cold)


def _is_excused(stale: Diagnostic) -> bool:
    clean = stale.file.clean
    covering = (each for each in suppressions(clean, stale.path) if STALE.name in each.rules)
    lines = (stale.file.lines_now(each.first, each.last) for each in covering)
    return any(first <= stale.last_line and stale.line <= last for first, last in lines)


def _rank(each: Diagnostic) -> tuple[bool, bool, tuple[float, float], str, int]:
    gain = (-time_saved(each.finding), -(each.finding.gain or 0)) if each.finding else (0, 0)
    return each.finding is not None, each.rule.level != "error", gain, str(each.path), each.offset
