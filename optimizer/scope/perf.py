"""Read the output of `perf script`, with or without call stacks."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

Stack = tuple[tuple[str, str], ...]
"""Symbols with their files, from the innermost call outwards."""

_TIME = re.compile(r"(?:^|\s)\d+[.,]\d+:(?=\s|$)")
_EVENT = re.compile(r"(?:^|\s)(?:(\d{1,20})\s+)?([A-Za-z][\w/=,.:-]*(?<!:)):(?=\s|$)")
_FRAME = re.compile(r"(?:^|\s)[0-9a-f]+ +(?![0-9a-f]+ +[^(])(\S.*)")
_OFFSET = re.compile(r"\+0x[0-9a-f]+$")


def read_perf(lines: Iterable[str]) -> dict[Stack, float]:
    """Samples count by their periods. Those of different events cannot be added, so each event has its own scale."""
    periods: dict[str, Counter[Stack]] = defaultdict(Counter)
    counts: Counter[str] = Counter()
    for event, period, stack in _samples(lines):
        periods[event][stack] += period
        counts[event] += 1
    weights: dict[Stack, float] = defaultdict(float)
    for event, stacks in periods.items():
        scale = counts[event] / max(stacks.total(), 1)
        for stack, period in stacks.items():
            weights[stack] += period * scale
    return weights


def _samples(lines: Iterable[str]) -> Iterator[tuple[str, int, Stack]]:
    event, period = "", 1
    stack: list[tuple[str, str]] = []
    for line in lines:
        if line.startswith("#"):
            continue
        time = _TIME.search(line)
        head = _EVENT.search(line, time.end() if time else 0) if ":" in line else None
        is_sample = bool(time or head)
        # Under `-F ip,sym` a sample has no head. Only the lines of a stack then start with a tab.
        if stack and (is_sample or not (event or line.startswith("\t"))):
            yield event, period, tuple(stack)
            stack = []
        if start := head or time:
            event, period = (head[2], int(head[1] or 1)) if head else ("samples", 1)
            line = line[start.end() :]
        if line[:1].isspace() and (frame := _frame(line)):
            stack.append(frame)
    if stack:
        yield event, period, tuple(stack)


@lru_cache(maxsize=2**16)
def _frame(text: str) -> tuple[str, str] | None:
    if not (frame := _FRAME.search(text.rstrip())):
        return None
    symbol, _, file = frame[1].rpartition(" (")
    if not (symbol and file.endswith(")")):
        symbol, file = frame[1], ""
    return _OFFSET.sub("", symbol), file[:-1]
