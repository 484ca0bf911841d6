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
_ROLES = [
    re.compile(rf"(?i)(?:{words})[\W_]*(node)?[\W_]*(id)?")
    for words in ("source|from|src", "target|to|dst|dest|destination", "weight")
]
_NUMBER = re.compile(r"[-+]?([.,]?\d.*|inf|infinity|nan)", re.IGNORECASE)
_WHOLE_REAL = re.compile(r"\d+\.0+|\d\.\d+[eE]\+\d+")
_DATE = re.compile(r"\d+[-/:]\d.*")
_SAMPLE = 10
_SPARSEST = 16
"""Node numbers are row numbers while the greatest is at most this many times the number of edges, or small."""
_SMALL = 1 << 20


def read_edges(table: Table) -> Matrix:
    head = [(number, line, fields(line, separator_of(line))) for number, line in islice(table.records(), _SAMPLE)]
    order = _headed(head[0][2]) if head else []
    if order or (head and _is_heading([words for _, _, words in head[:2]])):
        headings = head.pop(0)[2]
        order = order if head and len(head[0][2]) == len(headings) else []
    if not head:
        raise InputError(table.path, table.last_line, "the file has no edges")
    start, line, words = head[0]
    # Headings that name no weight leave the third field to be one, as it is without them.
    order = [0, 1, 2] if order in ([], [0, 1]) else order
    sample = [[own[at] for at in order if at < len(own)] for _, _, own in head]
    if len(sample[0]) < 2 or not all(sample[0][:2]):
        cause = "expected an edge, as in `3 7`, or a Matrix Market banner; put `#` before a title"
        raise InputError(table.path, start, cause)
    # Most of the first lines decide, so that one odd line is reported as such.
    is_numbered = 2 * sum(all(map(_NUMBER.fullmatch, own[:2])) for own in sample) > len(sample)
    is_real = is_numbered and all(map(_WHOLE_REAL.fullmatch, sample[0][:2]))  # As `numpy.savetxt` writes them.
    kind = np.float64 if is_real else np.int64 if is_numbered else object
    columns = [Column("source", kind, order[0]), Column("target", kind, order[1])]
    if sample[0][2:] and any(own[2:] and _NUMBER.fullmatch(own[2]) and not _DATE.fullmatch(own[2]) for own in sample):
        columns.append(Column("weight", np.float64, order[2]))
    more = len(words) > len(columns) or order[: len(columns)] != list(range(len(columns)))
    sources, targets, *weights = table.read(start, columns, separator_of(line), more=more)
    if is_real:
        nodes = np.stack([sources, targets])
        for at in np.flatnonzero(~((nodes == np.floor(nodes)) & (np.abs(nodes) < 2**53)).all(0))[:1]:
            raise InputError(table.path, table.line_of(at, start), "a node is not a whole number")
        sources, targets = nodes.astype(np.int64)
    if not is_numbered:
        sources, targets = (np.array([name.strip() for name in each], dtype=object) for each in (sources, targets))
    is_bad = (sources < 0) | (targets < 0) if is_numbered else (sources == "") | (targets == "")
    for at in np.flatnonzero(is_bad)[:1]:
        raise InputError(table.path, table.line_of(at, start), f"a node is {'negative' if is_numbered else 'missing'}")
    if not is_numbered or max(sources.max(), targets.max()) >= min(max(_SPARSEST * len(sources), _SMALL), MAX_SIDE):
        sources, targets = _renumbered(sources, targets)
    side = int(max(sources.max(), targets.max())) + 1
    return replace(Matrix.from_entries((side, side), sources, targets, weights[0] if weights else None), kind="graph")


def _headed(words: list[str]) -> list[int]:
    """Where headings put the source, the target and perhaps the weight. Empty unless they name both nodes."""
    source, target, weight = ([at for at, word in enumerate(words) if role.fullmatch(word)] for role in _ROLES)
    return [source[0], target[0], *weight[:1]] if source and target else []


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
