"""Mines a matrix's entries into nested affine pieces and a remainder.

Every entry starts as a piece. A round sorts the pieces of each shape along the rows, the columns or the diagonals, and
folds each run of equal differences into one piece with a further level. The order that leaves the fewest pieces wins.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from optimizer.structure.descriptor import Piece, Repeat
from optimizer.structure.matrix import Ints, Matrix

Shape = tuple[tuple[int, int, int], ...]
"""For each level, from the innermost: how many copies, and the rows and columns between two."""

SMALLEST = 4
"""A piece with fewer entries goes to the remainder."""
_ROUNDS = 5
_LEAST_GAIN = 0.03
"""Chance alone lines up a few entries of any matrix."""


@dataclass(frozen=True)
class Pieces:
    """No entry is in two of them."""

    shapes: Sequence[Shape]
    kinds: Ints
    """Of each piece: its place in `shapes`. The shape of a single entry, which has no level, comes first."""
    rows: Ints
    columns: Ints

    def __len__(self) -> int:
        return len(self.kinds)

    def __iter__(self) -> Iterator[Piece]:
        for kind, row, column in zip(self.kinds.tolist(), self.rows.tolist(), self.columns.tolist(), strict=True):
            yield Piece(at=(row, column), repeat=tuple(Repeat(times=n, step=(a, b)) for n, a, b in self.shapes[kind]))

    @staticmethod
    def of(pieces: Sequence[Piece]) -> Pieces:
        shapes: dict[Shape, int] = {(): 0}
        kinds = [shapes.setdefault(tuple((r.times, *r.step) for r in each.repeat), len(shapes)) for each in pieces]
        places = np.array([each.at for each in pieces], dtype=np.int64).reshape(-1, 2)
        return Pieces(list(shapes), np.array(kinds, dtype=np.int64), places[:, 0], places[:, 1])

    @property
    def sizes(self) -> Ints:
        return np.array([prod(level[0] for level in shape) for shape in self.shapes], dtype=np.int64)[self.kinds]

    def taking(self, chosen: np.ndarray) -> Pieces:
        return Pieces(self.shapes, self.kinds[chosen], self.rows[chosen], self.columns[chosen])

    def expand(self) -> tuple[Ints, Ints]:
        """The rows and columns of all entries, in no particular order."""
        depth = max(map(len, self.shapes))
        padded = [[*shape, *[(1, 0, 0)] * (depth - len(shape))] for shape in self.shapes]
        levels = np.array(padded, dtype=np.int64).reshape(len(padded), depth, 3)
        kinds, rows, columns = self.kinds, self.rows, self.columns
        for level in reversed(range(depth)):
            times = levels[kinds, level, 0]
            copy = np.arange(times.sum()) - np.repeat(np.cumsum(times) - times, times)
            kinds = np.repeat(kinds, times)
            rows = np.repeat(rows, times) + copy * levels[kinds, level, 1]
            columns = np.repeat(columns, times) + copy * levels[kinds, level, 2]
        return rows, columns


@dataclass(frozen=True)
class Union:
    pieces: Pieces
    """The largest first."""
    remainder: tuple[Ints, Ints]

    def expand(self) -> tuple[Ints, Ints]:
        rows, columns = self.pieces.expand()
        return np.concatenate([rows, self.remainder[0]]), np.concatenate([columns, self.remainder[1]])


def mine(matrix: Matrix) -> Union:
    found = Pieces([()], np.zeros(len(matrix.rows), np.int64), matrix.rows, matrix.columns)
    found = _fold(found, _links(found, only_neighbours=True))
    for _ in range(_ROUNDS):
        best, most = None, _LEAST_GAIN * len(found)
        for direction in ("diagonal", "down", "along"):
            links = _links(ordered := _sorted(found, direction, matrix.shape))
            if links.sum() > most:
                best, most = (ordered, links), links.sum()
        if best is None:
            break
        found = _fold(*best)
    sizes = found.sizes
    large = np.flatnonzero(sizes >= SMALLEST)
    return Union(found.taking(large[np.argsort(-sizes[large], kind="stable")]), found.taking(sizes < SMALLEST).expand())


def _sorted(found: Pieces, direction: str, shape: tuple[int, int]) -> Pieces:
    """By shape, then by line, then along the line."""
    (height, width), rows, columns = shape, found.rows, found.columns
    line = rows if direction == "along" else columns if direction == "down" else columns - rows + height
    place, room = (columns, width) if direction == "along" else (rows, height)
    lines = found.kinds * (height + width) + line
    if len(found.shapes) * (height + width) * room >= 1 << 63:
        return found.taking(np.lexsort((place, lines)))
    lines, place = np.divmod(np.sort(lines * room + place), max(room, 1))
    kinds, line = np.divmod(lines, max(height + width, 1))
    if direction == "along":
        return Pieces(found.shapes, kinds, line, place)
    return Pieces(found.shapes, kinds, place, line if direction == "down" else line - height + place)


def _links(found: Pieces, *, only_neighbours: bool = False) -> np.ndarray:
    """Whether each piece is folded with the next. A stride takes three pieces to show, and a step of 1 only two."""
    down, across, is_alike = np.diff(found.rows), np.diff(found.columns), np.diff(found.kinds) == 0
    if only_neighbours or not len(down):
        return np.asarray(is_alike & (down == 0) & (across == 1))
    repeats = (np.diff(down) == 0) & (np.diff(across) == 0) & is_alike[1:] & is_alike[:-1]
    firsts = np.flatnonzero(np.concatenate([[True], ~repeats]))
    lengths = np.diff(firsts, append=len(down))
    is_run = is_alike[firsts] & ((lengths > 1) | (np.abs(down[firsts]) + np.abs(across[firsts]) == 1))
    links = np.repeat(is_run, lengths)
    # The piece between two runs goes to the longer.
    later = np.flatnonzero(is_run[1:] & is_run[:-1]) + 1
    links[firsts[later] - (lengths[later] > lengths[later - 1])] = False
    return links


def _fold(found: Pieces, links: np.ndarray) -> Pieces:
    if not links.any():
        return found
    firsts = np.flatnonzero(np.concatenate([[True], ~links]))
    times = np.diff(firsts, append=len(found))
    folded, at = found.taking(firsts), firsts[times > 1]
    steps = (axis[at + 1] - axis[at] for axis in (found.rows, found.columns))
    levels = [found.kinds[at], times[times > 1], *steps]
    numbers = np.zeros(len(at), np.int64)
    for values in levels:
        numbers = np.unique(numbers * (int(np.ptp(values)) + 1) + values - values.min(), return_inverse=True)[1]
    models = np.empty(numbers.max() + 1, np.int64)
    models[numbers] = np.arange(len(at))
    new = [(*found.shapes[kind], (n, a, b)) for kind, n, a, b in np.stack(levels, 1)[models].tolist()]
    folded.kinds[times > 1] = len(found.shapes) + numbers
    return Pieces([*found.shapes, *new], folded.kinds, folded.rows, folded.columns)
