"""A review as a compiler would print it."""

from __future__ import annotations

import re
from collections import Counter

import typer

from optimizer.checking.diagnostics import Diagnostic, Review, shown
from optimizer.report.summary import count
from optimizer.scope.rules import RULES

_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_WIDTH = 160


def review_text(review: Review, *, diffs: bool = False, color: bool = False) -> str:
    """With `diffs`, the whole text is also a patch if no file has more than one fix."""
    parts, printed = [], set()
    for each in review.diagnostics:
        parts.append(_described(each, color))
        if diffs and (diff := each.diff) not in printed:  # All stale regions of a file have one fix.
            printed.add(diff)
            parts.append(diff.decode(errors="surrogateescape"))
    return "".join(parts)


def review_summary(review: Review, *, diffs: bool = False) -> str:
    counts = Counter(each.rule.name for each in review.diagnostics)
    kinds = ", ".join(f"{counts[name]} {name}" for name in RULES if counts[name])
    parts = [f"{count(counts.total(), 'finding')} in {count(len(review.files), 'file')}" + (kinds and f": {kinds}")]
    parts += [f"{review.in_baseline} more in the baseline"] * bool(review.in_baseline)
    parts += [f"{count(review.cold, 'cold site')} passed over"] * bool(review.cold)
    parts += [count(len(review.errors), "error")] * bool(review.errors)
    hint = ""
    if any(each.has_fix for each in review.diagnostics):
        hint = (
            "note: "
            + "`--diff` prints each fix, and " * (not diffs)
            + "`annopt optimize --in-place` applies them all\n"
        )
    return "; ".join(parts) + "\n" + hint


def excerpt(number: int, line: str, column: int, end_column: int) -> str:
    """The line, and a mark under the columns."""
    skipped = max(column - _WIDTH // 2, 0) if len(line) > _WIDTH else 0
    line = _CONTROLS.sub("?", line[skipped : skipped + _WIDTH])
    start, end = (len(line[: max(each - 1 - skipped, 0)].expandtabs()) for each in (column, end_column))
    return f"{number:5} | {line.expandtabs()}\n{'':5} | {' ' * start}^{'~' * (end - start - 1)}\n"


def _described(each: Diagnostic, color: bool) -> str:
    place, level = f"{shown(each.path)}:{each.line}:{each.column}:", f"{each.rule.level}:"
    if color:
        place = typer.style(place, bold=True)
        level = typer.style(level, fg="red" if each.rule.level == "error" else "magenta", bold=True)
    source = excerpt(each.line, each.source_line, each.column, each.end_column)
    return f"{place} {level} {each.message} [{each.rule.name}]\n{source}"
