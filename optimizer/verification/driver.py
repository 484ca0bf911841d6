"""Talk to a test program: templates/verify/driver.c.j2 is the other end."""

from __future__ import annotations

import os
import re
import signal
import struct
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from optimizer.frontend.entries import Entry, Place

Mode = Literal["survey", "call", "show"]
"""To find the extents of the arrays; to call and write out the data; to write it out with no call."""
Pattern = Literal["constant", "scattered", "letters", "even_offsets", "offsets", "banded", "rotated"]
Ending = Literal["returned", "exited", "signalled", "outside", "absent", "too_large", "too_slow"]

SETTINGS = 16
"""Numbers for each place, which say how it is filled."""
STREAMS = 4
"""For each place: its values, and those in blocks that the call allocated. For a library's object: its integers, what
its `view` observes, its floats and its doubles."""
MEMORY_LIMIT = 256 * 2**20
"""The most bytes of arrays in one input."""

Settings = NDArray[np.float64]
Streams = Mapping[tuple[int, int], NDArray[np.int64]]

_ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=0:symbolize=0:allocator_may_return_null=1:max_allocation_size_mb=1024"
    ":malloc_fill_byte=0:max_malloc_fill_size=1073741824:detect_odr_violation=0:color=never"
    ":verify_asan_link_order=0:malloc_context_size=0",
    "UBSAN_OPTIONS": "print_stacktrace=0:symbolize=0:color=never",
    "OMP_WAIT_POLICY": "passive",
    "OMP_DYNAMIC": "false",
    "OMP_THREAD_LIMIT": "64",
    "OPENBLAS_NUM_THREADS": "1",
}
_HEAD = struct.Struct("=7qd")


class DriverError(Exception):
    """The test program cannot be built or started."""


@dataclass(frozen=True)
class Table:
    """The places of one entry, numbered as the driver has them."""

    entry: Entry
    index: int

    @cached_property
    def places(self) -> list[Place]:
        return [place for root in self.entry.roots for place in root.walk()]

    @cached_property
    def _numbers(self) -> dict[Place, int]:
        return {place: at for at, place in enumerate(self.places)}

    def number(self, place: Place) -> int:
        return self._numbers[place]

    def end(self, place: Place) -> int:
        return self.number(place) + sum(1 for _ in place.walk())


@dataclass(frozen=True)
class Request:
    table: Table
    settings: Settings
    seed: int
    threads: int
    seconds: float
    """Of processor time for the call."""
    noise: int = 0
    """From 1 on, reals are a little off, and the processor may round in one direction."""
    off: Collection[int] = ()
    """The regions that run their original code."""


@dataclass(frozen=True)
class Reply:
    ending: Ending
    failure: str
    """What it did in place of returning."""
    bytes: int
    seconds: float
    is_undefined: bool
    """Whether most of the reals that it wrote are NaN or infinite."""
    unmade: Place | None
    tried: frozenset[int]
    taken: frozenset[int]
    threaded: frozenset[int]
    low: NDArray[np.int64]
    high: NDArray[np.int64]
    """From a survey: the whole pages that were touched, in bytes from the origin of each pointer's stretch."""
    streams: Streams
    printed: str


class Driver:
    def __init__(self, program: Path, absent: Sequence[str], sites: int, places: int) -> None:
        self._folder = program.parent
        self._absent = absent
        self._edges = np.cumsum([sites + 1] * 3 + [places] * 2)
        (work := self._folder / "work").mkdir()
        with (self._folder / "stderr").open("wb") as log:
            self._process = subprocess.Popen(
                [program],
                cwd=work,
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def ask(self, mode: Mode, request: Request) -> Reply:
        table, process = request.table, self._process
        assert process.stdin
        assert process.stdout
        numbers = [table.index, get_args(Mode).index(mode), request.seed, request.threads, request.noise]
        numbers += [int(1000 * request.seconds), MEMORY_LIMIT, len(request.off), *request.off]
        size = _HEAD.size + 8 * int(self._edges[-1])
        try:
            process.stdin.write(f"{' '.join(map(str, numbers))}\n".encode() + request.settings.tobytes())
            process.stdin.flush()
            raw = process.stdout.read(size)
        except BrokenPipeError:
            raw = b""
        if len(raw) < size:
            raise DriverError(f"its test program does not start: {_complaint(self._read('stderr')) or process.wait()}")
        code, detail, offset, spent, changed, undefined, unmade, seconds = _HEAD.unpack_from(raw)
        tried, taken, threaded, low, high, _ = np.split(np.frombuffer(raw, np.int64, offset=_HEAD.size), self._edges)
        ending = get_args(Ending)[code]
        has_data = ending == "returned" and mode != "survey"
        return Reply(
            ending,
            self._failure(ending, detail, offset, table),
            spent,
            seconds,
            2 * undefined > changed > 0,
            table.places[unmade - 1] if unmade else None,
            tried=frozenset(np.flatnonzero(tried).tolist()),
            taken=frozenset(np.flatnonzero(taken).tolist()),
            threaded=frozenset(np.flatnonzero(threaded).tolist()),
            low=low[: len(table.places)],
            high=high[: len(table.places)],
            streams=self._streams() if has_data else {},
            printed=self._read("stdout") if has_data else "",
        )

    def _failure(self, ending: Ending, detail: int, offset: int, table: Table) -> str:
        match ending:
            case "returned":
                return ""
            case "absent":
                return f"calls `{self._absent[detail]}`, which nothing defines; name its library or source after `--`"
            case "outside":
                element = table.places[detail + 1]
                return f"touches `{subscripted(element.name, offset // element.size)}`, outside the array"
            case "too_large":
                return f"needs more than {MEMORY_LIMIT // 2**20} MiB of arrays"
            case "too_slow":
                return "does not end in time"
        said = _complaint(self._read("stderr"))
        if said.startswith(("AddressSanitizer", "UBSan")):
            return f"is stopped by {said}"
        ended = f"exits with status {detail}" if ending == "exited" else f"is ended by {signal.Signals(detail).name}"
        return ended + f" after `{said}`" * bool(said)

    def _read(self, name: str) -> str:
        with (self._folder / name).open("rb") as stream:
            return stream.read(2**24).decode(errors="backslashreplace")

    def _streams(self) -> Streams:
        words, at, found = np.fromfile(self._folder / "data", np.int64), 0, {}
        while at < len(words):
            place, which, length = words[at : at + 3].tolist()
            found[place, which] = words[at + 3 : (at := at + 3 + length)]
        return found


def subscripted(name: str, index: int | None = None) -> str:
    """A place's name as C spells it. Where it has several subscripts, the last counts on through the others."""
    head, bracket, tail = name.rpartition("[]")
    if bracket and index is not None and (index or not tail):
        name = f"{head}[{index}]{tail}"
    return name.replace("[].", "->").replace("(*this).", "")


def _complaint(stderr: str) -> str:
    if found := re.search(r"(\S+:\d+):\d+: runtime error: (.*)", stderr):
        return f"UBSan at {found[1]}: {found[2]}"
    if found := re.search(r"AddressSanitizer: ([\w-]+)", stderr):
        access = re.search(r"^(READ|WRITE) of size", stderr, re.MULTILINE)
        kind = "an access outside an array" if found[1] in ("use-after-poison", "unknown-crash") else found[1]
        return f"AddressSanitizer: {kind}" + (f" (a {access[1].lower()})" if access else "")
    return next((line.strip()[:200] for line in stderr.splitlines() if re.search(r"\w{3}", line)), "")
