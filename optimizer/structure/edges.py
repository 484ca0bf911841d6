"""Edge lists: two nodes on each line, then perhaps a weight and further fields."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from optimizer.errors import InputError
from optimizer.structure.descriptor import MAX_SIDE
from optimizer.structure.matrix import Ints, Matrix, Values
from optimizer.structure.table import Column, Table, fields, separator_of

_HEADING = re.compile(
    r"(source|target|from|to|src|dst|dest|destination|head|tail|node|vertex)[\W_]*(node)?[\W_]*(id)?\d?"
)
_NUMBER = re.compile(r"[-+]?([.,]?\d.*|inf|infinity|nan)", re.IGNORECASE)
_DATE = re.compile(r"\d+[-/:]\d.*")
_SAMPLE = 10
_SPARSEST = 16
"""Node numbers are row numbers while the greatest is at most this many times the number of edges, or small."""
_SMALL = 1 << 20


def read_edges(table: Table) -> Matrix:
    head = [(number, line, fields(line, separator_of(line))) for number, line in islice(table.records(), _SAMPLE)]
    if head and _is_heading([words for _, _, words in head[:2]]):
        head.pop(0)
    if not head:
        raise InputError(table.path, table.last_line, "the file has no edges")
    start, line, words = head[0]
    if len(words) < 2 or not all(words[:2]):
        raise InputError(table.path, start, "expected an edge, as in `3 7`, or a Matrix Market banner")
    # Most of the first lines decide, so that one odd line is reported as such.
    sample = [own for _, _, own in head]
    is_numbered = 2 * sum(all(map(_NUMBER.fullmatch, own[:2])) for own in sample) > len(sample)
    columns = [Column(name, np.int64 if is_numbered else object) for name in ("source", "target")]
    if words[2:] and any(own[2:] and _NUMBER.fullmatch(own[2]) and not _DATE.fullmatch(own[2]) for own in sample):
        columns.append(Column("weight", np.float64))
    sources, targets, *weights = table.read(start, columns, separator_of(line), more=len(words) > len(columns))
    if not is_numbered:
        sources, targets = (np.array([name.strip() for name in each], dtype=object) for each in (sources, targets))
    is_bad = (sources < 0) | (targets < 0) if is_numbered else (sources == "") | (targets == "")
    for at in np.flatnonzero(is_bad)[:1]:
        raise InputError(table.path, table.line_of(at, start), f"a node is {'negative' if is_numbered else 'missing'}")
    if not is_numbered or max(sources.max(), targets.max()) >= min(max(_SPARSEST * len(sources), _SMALL), MAX_SIDE):
        sources, targets = _renumbered(sources, targets)
    side = int(max(sources.max(), targets.max())) + 1
    return replace(Matrix.from_entries((side, side), sources, targets, weights[0] if weights else None), kind="graph")


def _is_heading(head: list[list[str]]) -> bool:
    """Words above numbers, or the usual names of the two columns."""
    numbered = [[bool(_NUMBER.fullmatch(word)) for word in words[:3]] for words in head]
    if len(head) == 2 and not any(numbered[0]) and numbered[1][:2] == [True, True]:
        return True
    return numbered == [[False] * 3, [False, False, True]] or all(_HEADING.fullmatch(w.lower()) for w in head[0][:2])


def _renumbered(sources: Values, targets: Values) -> tuple[Ints, Ints]:
    """Numbers keep their order, and names get theirs as they first appear."""
    nodes = np.stack([sources, targets], 1).ravel()
    if nodes.dtype == object:
        seen: dict[str, int] = {}
        numbers = np.fromiter((seen.setdefault(name, len(seen)) for name in nodes), np.int64, len(nodes))
    else:
        numbers = np.unique(nodes, return_inverse=True)[1]
    return numbers[0::2], numbers[1::2]
