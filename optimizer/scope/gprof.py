"""Read gprof's flat profile and its call graph. Either will do."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from optimizer.scope.perf import Stack

_REAL = r"\d{1,20}[.,]\d+"
HEADING = re.compile(r"\s*(Flat profile|Call graph|granularity:|%\s+cumulative\s+self|index\s+% time\s+self)")
_FLAT = re.compile(rf"\s*{_REAL}\s+{_REAL}\s+({_REAL})\s+(?:\d+\s+{_REAL}\s+{_REAL}\s+)?(\S.*)")
_PRIMARY = re.compile(rf"\s*\[\d+]\s+{_REAL}\s+({_REAL})\s+{_REAL}\s+(?:\d+(?:\+\d+)?\s+)?(\S.*) \[\d+]")
_ARC = re.compile(rf"\s*({_REAL})\s+{_REAL}\s+\d+/\d+\s+(\S.*) \[\d+]")
_SUFFIX = re.compile(r" <cycle \d+>| \(\S+:\d+ @ \w+\)")


def read_gprof(lines: Iterable[str]) -> dict[Stack, float]:
    """Seconds of each function's own time, by its caller where the graph has one."""
    flat: dict[str, float] = defaultdict(float)
    graph: dict[str, float] = defaultdict(float)
    weights: dict[Stack, float] = defaultdict(float)
    callers: list[tuple[str, float]] = []
    for line in map(str.rstrip, lines):
        if line.lstrip().startswith("-----"):
            callers = []
        elif arc := _ARC.fullmatch(line):
            callers.append(_entry(arc))
        elif (primary := _PRIMARY.fullmatch(line)) and not primary[2].startswith("<cycle"):
            name, seconds = _entry(primary)
            graph[name] += seconds
            for caller, part in callers:
                weights[(name, ""), (caller, "")] += part
        elif row := _FLAT.fullmatch(line):
            name, seconds = _entry(row)
            flat[name] += seconds
    own = {**graph, **flat}
    for ((name, _), _), part in weights.items():
        own[name] -= part
    return {**weights, **{((name, ""),): max(seconds, 0) for name, seconds in own.items()}}


def _entry(row: re.Match[str]) -> tuple[str, float]:
    return _SUFFIX.sub("", row[2]), float(row[1].replace(",", "."))
