"""Where a run of the program spent its time."""

from __future__ import annotations

import codecs
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from optimizer.errors import InputError
from optimizer.scope.gprof import HEADING, read_gprof
from optimizer.scope.perf import Stack, read_perf
from optimizer.scope.symbols import demangled, key_of

MAX_BYTES = 256 * 2**20
UNKNOWN = key_of("[unknown]")
_LONGEST_LINE = 20_000
_NOT_TEXT = {
    b"PERFILE2": "this is perf's binary data; pass what `perf script` prints for it",
    b"gmon\x01": "this is gprof's binary data; pass what `gprof PROGRAM gmon.out` prints for it",
    codecs.BOM_UTF16_LE: "this is UTF-16; save the profile as UTF-8",
    codecs.BOM_UTF16_BE: "this is UTF-16; save the profile as UTF-8",
}


@dataclass(frozen=True)
class Sample:
    functions: tuple[str, ...]
    """As `key_of` spells them, from the innermost call outwards."""
    library: str
    """The name of the file that the innermost was loaded from."""


@dataclass(frozen=True)
class Profile:
    shares: Mapping[Sample, float]
    """They add up to 1."""
    sees_libraries: bool
    """gprof leaves out the time in shared libraries."""
    digest: str

    @cached_property
    def samples_in(self) -> Mapping[str, list[Sample]]:
        """For each function, the samples that have it anywhere on their stacks."""
        found: dict[str, list[Sample]] = {}
        for sample in self.shares:
            for function in dict.fromkeys(sample.functions):
                found.setdefault(function, []).append(sample)
        return found

    def share(self, samples: Iterable[Sample]) -> float:
        return sum(sorted(self.shares[sample] for sample in samples))


def load_profile(path: Path) -> Profile:
    data = _read(path)

    def lines() -> Iterable[str]:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")
        return (line[:_LONGEST_LINE] for line in text)

    is_gprof = any(HEADING.match(line) for _, line in zip(range(100), lines(), strict=False))
    weights = read_gprof(lines()) if is_gprof else read_perf(lines())
    # Without files, too much other text would pass for addresses and symbols.
    is_perf = any(file for stack in weights for _, file in stack)
    if not is_gprof and not is_perf:
        cause = "this is neither gprof's output nor that of `perf script` with the fields `ip`, `sym` and `dso`"
        raise InputError(path, 1, cause)
    if not (total := sum(weights.values())):
        raise InputError(path, 1, "the profile has no samples; profile a longer run")
    shares = {sample: weight / total for sample, weight in _by_function(weights, path).items()}
    if all(sample.functions[0] == UNKNOWN for sample in shares):
        raise InputError(path, 1, "no sample has a symbol; profile a program that is not stripped")
    return Profile(shares, not is_gprof, hashlib.sha256(data).hexdigest())


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = b"" if (size := path.stat().st_size) > MAX_BYTES else stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(path, 0, f"cannot read the file: {error.strerror}") from None
    if max(size, len(data)) > MAX_BYTES:
        cause = f"the profile is over the limit of {MAX_BYTES // 2**20} MiB; record fewer samples, as with `-F 99`"
        raise InputError(path, 0, cause)
    for start, cause in _NOT_TEXT.items():
        if data.startswith(start):
            raise InputError(path, 1, cause)
    return data


def _by_function(weights: Mapping[Stack, float], path: Path) -> dict[Sample, float]:
    symbols = {symbol for stack in weights for symbol, _ in stack}
    plain = demangled(symbols, path)
    keys = {symbol: key_of(plain.get(symbol, symbol)) for symbol in symbols}
    found: dict[Sample, float] = defaultdict(float)
    for stack, weight in weights.items():
        file = next((file for _, file in stack if file != "inlined"), "")
        found[Sample(tuple(keys[symbol] for symbol, _ in stack), file.rpartition("/")[2])] += weight
    return found
