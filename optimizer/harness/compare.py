"""Compare what two programs print: integers and text exactly, reals within a tolerance."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import zip_longest


def first_difference(
    expected: str, actual: str, tolerance: float, ignore: Sequence[re.Pattern[str]] = ()
) -> str | None:
    """Describes the first line that differs. The tolerance is both relative and absolute."""
    wanted_lines, actual_lines = (
        [line for line in text.splitlines() if not any(pattern.search(line) for pattern in ignore)]
        for text in (expected, actual)
    )
    if not any(map(str.strip, wanted_lines)):
        return "the original printed nothing to compare"
    pairs = zip_longest(wanted_lines, actual_lines, fillvalue="(no such line)")
    for number, (wanted, got) in enumerate(pairs, 1):
        words = zip_longest(wanted.split(), got.split(), fillvalue="")
        if not all(_agree(left, right, tolerance) for left, right in words):
            return f"line {number} is `{got[:200]}`, and the original prints `{wanted[:200]}`"
    return None


def _agree(expected: str, actual: str, tolerance: float) -> bool:
    if expected == actual or expected.lstrip("+-").isdigit():
        return expected == actual
    try:
        left, right = float(expected), float(actual)
    except ValueError:
        return False
    return math.isclose(left, right, rel_tol=tolerance, abs_tol=tolerance) or (math.isnan(left) and math.isnan(right))
