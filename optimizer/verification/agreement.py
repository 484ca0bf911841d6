"""Whether two runs of a function left the same data.

Integers must be equal. Reals must agree to a tolerance that grows with the square root of the longest array, as the
error of a sum does. A wider gap may still be rounding that cancellation or iteration has magnified. So the original is
then run again with its reals a few units off in their last place, with rounding up and down, and on other numbers of
threads; a gap that such runs open too is no fault of the rewrite.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optimizer.verification.driver import Reply, Request, Table, subscripted
from optimizer.verification.inputs import LOW
from optimizer.verification.printed import differences
from optimizer.verification.program import TOLERANCES

ROUNDINGS = 16
"""The tolerance, in units of the type's precision and of the root of the length."""
MARGIN = 8
"""A gap is explained if it is at most so many times the widest that noise opens."""
SENSITIVE = 0.02
"""An input whose results may move by more than this share says nothing."""

Key = tuple[int, int]
Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Mismatch:
    what: str


class Sensitive:
    """The results differ, but rounding alone changes the original's as much."""


def compare(
    request: Request, expected: Reply, actual: Reply, tolerance: float | None, noisy: Callable[[int], Sequence[Reply]]
) -> Mismatch | Sensitive | None:
    """`noisy` gives runs with noise: of the original for 0, and of the rewritten code for 1."""
    table = request.table
    longest = max(map(len, expected.streams.values()), default=1)
    printing = TOLERANCES["float" if any(p.kind == "real" and p.size == 4 for p in table.places) else "double"]
    printing = printing if tolerance is None else tolerance
    is_sensitive = False
    if line := next(differences(expected.printed, actual.printed, printing, rounded=tolerance is None), None):
        if all(run.printed == expected.printed and not run.failure for run in noisy(0)):
            return Mismatch(f"its output differs: {line}")
        is_sensitive = True
    for key in sorted({*expected.streams, *actual.streams}):
        wanted, got = (run.streams.get(key, np.zeros(0, np.int64)) for run in (expected, actual))
        if np.array_equal(wanted, got):
            continue
        precision = _precision(table, key)
        if not precision or len(wanted) != len(got):
            if all(np.array_equal(run.streams.get(key, ()), wanted) for run in noisy(0)):
                return _exact_mismatch(request, key, wanted, got)
            is_sensitive = True
            continue
        reals = wanted.view(np.float64), got.view(np.float64)
        gaps, finite = _gaps(*reals), np.abs(reals[0][np.isfinite(reals[0])])
        typical = float(np.median(finite[finite > 0])) if finite.any() else 0.0
        scales = np.maximum(np.nan_to_num(np.abs(reals[0]), posinf=0), typical)
        relative = ROUNDINGS * precision * math.sqrt(longest)
        allowed = (relative if tolerance is None else tolerance) * scales
        if (gaps <= allowed).all():
            continue
        noise = MARGIN * _spread(key, reals[0], noisy(0))
        # Two sums that cancel exactly in the original need not in another order. The data is about 1 in size.
        if tolerance is None and noise < gaps.max() <= relative * longest:
            noise = max(noise, MARGIN * _spread(key, reals[1], noisy(1)))
        is_unstable = noise > SENSITIVE * typical
        beyond = gaps > allowed + (noise if tolerance is None or (is_unstable and tolerance) else 0)
        if beyond.any():
            at = int(np.argmax(beyond))
            values = f"{_shown(reals[0][at], precision)} in the original, and {_shown(reals[1][at], precision)}"
            return Mismatch(f"{_named(request, key, at)} is {values} after the rewrite")
        is_sensitive |= is_unstable
    return Sensitive() if is_sensitive else None


def _precision(table: Table, key: Key) -> float:
    """0 for what is not real."""
    place, which = table.places[key[0]], key[1]
    size = (0, 8, 4, 8)[which] if place.kind == "handle" else place.size * (place.kind == "real")
    return {0: 0, 4: 2.0**-23}.get(size, 2.0**-52)


def _gaps(one: Reals, other: Reals) -> Reals:
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf)
    return np.where((one == other) | (np.isnan(one) & np.isnan(other)), 0, gaps)


def _spread(key: Key, reals: Reals, runs: Sequence[Reply]) -> float:
    others = [run.streams.get(key, np.zeros(0, np.int64)).view(np.float64) for run in runs]
    return max(float(_gaps(reals, other).max()) if len(other) == len(reals) else math.inf for other in others)


def _shown(real: Any, precision: float) -> str:
    return str(np.float32(real) if precision > 1e-10 else float(real))


def _exact_mismatch(request: Request, key: Key, wanted: NDArray[np.int64], got: NDArray[np.int64]) -> Mismatch:
    place = request.table.places[key[0]]
    name = subscripted(place.name)
    if len(wanted) != len(got):
        return Mismatch(f"`{name}` has {len(wanted)} values in the original, and {len(got)} after the rewrite")
    at = int(np.argmax(wanted != got))
    if place.kind == "pointer":
        return Mismatch(f"{_named(request, key, at)} points elsewhere after the rewrite")
    what = f"the size of `{name}`" if place.kind == "container" else _named(request, key, at)
    return Mismatch(f"{what} is {wanted[at]} in the original, and {got[at]} after the rewrite")


def _named(request: Request, key: Key, at: int) -> str:
    number, place = key[0], request.table.places[key[0]]
    if place.kind == "handle":
        return f"value {at} {'that is observed of' if key[1] == 1 else 'in the arrays of'} `{subscripted(place.name)}`"
    if number and not key[1] and request.table.places[number - 1].parts[:1] == [place]:
        at += (
            int(request.settings[number - 1, LOW]) // place.size * (request.table.places[number - 1].kind == "pointer")
        )
    return "the result" if place is request.table.entry.result else f"`{subscripted(place.name, at)}`"
