"""The estimates that reports show for a region. They rank regions, and decide nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from optimizer.analysis.accesses import accesses
from optimizer.analysis.repetition import repeats
from optimizer.ir.expr import Poly, Symbol, symbols
from optimizer.ir.region import Let, Region
from optimizer.ir.types import Real
from optimizer.ir.walk import loops, put
from optimizer.planning.cost import estimate
from optimizer.planning.sample import STEPS, Sample
from optimizer.planning.traffic import footprints, traffic

_THREADS = 2
_LENGTHS = (4_000_000, 2000, 160, 48, 20)
_LARGEST = 400_000_000
"""Bytes of one array. The sizes are the largest of `_LENGTHS` that keep to this."""
_SHORT = 8
_BYTES_PER_CYCLE, _SCALAR_RATE, _VECTOR_RATE = 8, 2, 8


class Estimate(NamedTuple):
    gain: float | None
    """None if there is none to see, as may be under a user's schedule."""
    before: int
    """With `after`, bytes of memory traffic."""
    after: int
    length: int
    operations: float
    """Those of the original, in additions."""


def estimated(original: Region, new: Region) -> Estimate:
    short = [guard for guard in new.guards if isinstance(guard, Let) and guard.symbol.storage == "short"]
    small = {symbol: _SHORT for guard in short for symbol in (guard.symbol, *symbols(guard.value))}
    known = small | dict.fromkeys(_counts_of_steps(original), STEPS)
    for length in _LENGTHS:
        sample = Sample(original, length, known)
        if max(footprints(sample.body, length), default=0) <= _LARGEST:
            break
    before, after = traffic(sample.body, length), traffic(Sample(new, length, known).body, length)
    threads = _THREADS if any(loop.parallel for loop in loops(new.body)) else 1
    if any(loop.sealed for loop in loops(new.body)):
        # The cost model does not follow tiles. Here the slower of memory and arithmetic decides, on each side.
        shared = threads if any(loop.origin.threaded for loop in loops(original.body)) else 1
        rate = _VECTOR_RATE * (2 if any(loop.registers for loop in loops(new.body)) else 1)
        was = max(before / _BYTES_PER_CYCLE, sample.operations / _rate(original)) / shared
        gain = was / (max(after / _BYTES_PER_CYCLE, sample.operations / rate, 1) / threads)
    else:
        values = {symbol: Poly.of(value) for symbol, value in small.items()}
        original, new = (replace(each, body=put(each.body, values)) for each in (original, new))
        gain = estimate(original, threads=threads, is_original=True) / estimate(new, threads=threads, is_original=False)
    return Estimate(round(gain, 2) if gain >= 1.05 else None, round(before), round(after), length, sample.operations)


def _counts_of_steps(region: Region) -> frozenset[Symbol]:
    counts = (symbols(loop.trips) for loop in loops(region.body) if repeats(loop))
    sizes = (symbols(loop.trips) for loop in loops(region.body) if not repeats(loop))
    return frozenset().union(*counts).difference(*sizes)


def _rate(original: Region) -> int:
    """A compiler does not vectorize a hand-written sum."""
    sums = (a for a in accesses(original.body) if a.is_sum and a.loops and isinstance(a.place.type, Real))
    is_chained = any(a.loops[-1].index not in symbols(a.subscript) and not a.stmt.origin.routine for a in sums)
    return _SCALAR_RATE if is_chained else _VECTOR_RATE
