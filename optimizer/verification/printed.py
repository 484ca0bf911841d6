"""Compare free-form output: text and integers exactly, reals within a tolerance, wherever they stand in a line."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

_NUMBER = re.compile(r"((?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\.?\d)|nan\b))")
_ROUNDED_DIGITS = 4
"""From so many digits on, a difference of one in the last may be the rounding of the print."""


@dataclass(frozen=True)
class Difference:
    line: int
    expected: str | None
    actual: str | None

    def __str__(self) -> str:
        expected, actual = ("nothing" if each is None else f"`{each[:200]}`" for each in (self.expected, self.actual))
        return f"at line {self.line}, the original prints {expected}, and the rewritten code {actual}"


def kept_lines(text: str, ignore: Sequence[re.Pattern[str]]) -> list[tuple[int, str]]:
    numbered = enumerate(text.splitlines(), 1)
    return [(at, line) for at, line in numbered if not any(pattern.search(line) for pattern in ignore)]


def differences(
    expected: str, actual: str, tolerance: float, ignore: Sequence[re.Pattern[str]] = (), *, rounded: bool = False
) -> Iterator[Difference]:
    """The tolerance is both relative and absolute. With `rounded`, the last digit of a real may be off by one too."""
    for wanted, got in zip_longest(kept_lines(expected, ignore), kept_lines(actual, ignore)):
        if not (wanted and got and (wanted[1] == got[1] or _agree(wanted[1], got[1], tolerance, rounded))):
            yield Difference((wanted or got)[0], wanted and wanted[1], got and got[1])


def _agree(expected: str, actual: str, tolerance: float, rounded: bool) -> bool:
    left, right = _NUMBER.split(expected), _NUMBER.split(actual)
    if [text.split() for text in left[::2]] != [text.split() for text in right[::2]]:
        return False
    return all(_close(one, other, tolerance, rounded) for one, other in zip(left[1::2], right[1::2], strict=True))


def _close(one: str, other: str, tolerance: float, rounded: bool) -> bool:
    bare = one.lstrip("+-"), other.lstrip("+-")
    if one == other or bare in (("0", "0"), ("nan", "nan")):
        return True
    if all(map(str.isdigit, bare)):
        return False
    last = min(map(_last_place, bare)) if rounded else 0
    return math.isclose(float(one), float(other), rel_tol=tolerance, abs_tol=max(tolerance, 1.01 * last))


def _last_place(number: str) -> float:
    mantissa, _, exponent = number.lower().partition("e")
    if len(mantissa.replace(".", "").lstrip("0")) < _ROUNDED_DIGITS:
        return 0
    return float(f"1e{int(exponent or 0) - len(mantissa.partition('.')[2])}")
