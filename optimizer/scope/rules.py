"""What `annopt check` can report, by the names that comments, baselines and the configuration use."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from optimizer.errors import suggestion


@dataclass(frozen=True)
class Rule:
    name: str
    level: Literal["error", "warning"]
    title: str
    description: str
    remedy: str


STALE = Rule(
    "stale-region",
    "error",
    "A fast path no longer matches its source",
    "The statements, a helper, a macro or a declaration that annopt made a fast path from have changed since, or the"
    " region is now suppressed. The fast path still runs, and may compute what the old code did.",
    "Run `annopt optimize --in-place` on the file.",
)
OVERLAP = Rule(
    "overlapping-arguments",
    "error",
    "A routine is given arrays that overlap",
    "The routine's annotation requires two of its arrays to be apart, and in this call they are sure to overlap.",
    "Give the routine a separate array for its output.",
)
INVALID = Rule(
    "invalid-argument",
    "error",
    "A routine is given an argument that it rejects",
    "A `requires` clause of the routine's annotation is false in this call, as with a leading dimension that is too"
    " small or a negative size.",
    "Correct the argument.",
)
UNUSED = Rule(
    "unused-result",
    "warning",
    "The result of a routine is never read",
    "By its annotation the routine does nothing but compute this result, and no later code reads it.",
    "Use the result, or remove the call.",
)
MISSED = Rule(
    "missed-optimization",
    "warning",
    "annopt can make this code faster",
    "annopt has a guarded fast path for these statements, which it estimates to be faster than they are.",
    "Run `annopt optimize --in-place` on the file, or mark the first line with a `NOANNOPT` comment.",
)
RULES = {rule.name: rule for rule in (STALE, OVERLAP, INVALID, UNUSED, MISSED)}


def rules_named(pattern: str) -> frozenset[str]:
    """`*` stands for any text. Raises `ValueError` if no rule fits."""
    spelt = pattern.strip().lower().replace("_", "-")
    if found := frozenset(name for name in RULES if fnmatchcase(name, spelt)):
        return found
    hint = suggestion(spelt, RULES) or f"; the rules are {', '.join(RULES)}"
    raise ValueError(f"there is no rule `{pattern.strip()}`{hint}")
