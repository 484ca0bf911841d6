"""What can be said of a range of a matrix's rows: its diagonals, its blocks, its row lengths and its clusters."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from optimizer.structure.descriptor import Blocks, Cluster, Diagonal, Lengths
from optimizer.structure.matrix import Ints, Matrix

_MOST_DIAGONALS, _LEAST_DIAGONAL_FILL, _SHORTEST_DIAGONAL = 128, 0.5, 4
_LEAST_BLOCK_FILL, _LARGEST_BLOCK = 0.85, 8
_SAMPLE = 20_000
"""Entries from which the shape of the blocks is judged."""
_EXACT_LENGTHS, _GRID, _MOST_CLUSTERS = 12, 64, 32


class Strip:
    def __init__(self, matrix: Matrix, first: int, stop: int) -> None:
        self.first, self.stop = first, stop
        self._matrix = matrix
        own = slice(matrix.starts[first], matrix.starts[stop])
        self.rows, self.columns = matrix.rows[own], matrix.columns[own]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _offsets(self) -> tuple[Ints, Ints]:
        offsets, counts = np.unique(self.columns - self.rows, return_counts=True)
        return offsets, counts

    @property
    def band(self) -> tuple[int, int] | None:
        return (int(self._offsets[0][0]), int(self._offsets[0][-1])) if len(self) else None

    @cached_property
    def diagonals(self) -> tuple[Diagonal, ...]:
        """Those that are at least half full."""
        offsets, counts = self._offsets
        room = np.minimum(self.stop, self._matrix.shape[1] - offsets) - np.maximum(self.first, -offsets)
        long = max(_SHORTEST_DIAGONAL, (self.stop - self.first) // 16)
        chosen = np.flatnonzero((counts >= _LEAST_DIAGONAL_FILL * room) & (counts >= long))
        chosen = np.sort(chosen[np.argsort(-counts[chosen], kind="stable")[:_MOST_DIAGONALS]])
        listed = zip(offsets[chosen].tolist(), counts[chosen].tolist(), room[chosen].tolist(), strict=True)
        return tuple(Diagonal(offset=offset, nonzeros=None if n == most else n) for offset, n, most in listed)

    @property
    def on_diagonals(self) -> int:
        offsets, counts = self._offsets
        return int(counts[np.isin(offsets, [each.offset for each in self.diagonals])].sum())

    @cached_property
    def blocks(self) -> Blocks | None:
        """The largest square ones that are nearly full. They may start at any row."""
        if len(self) <= _SAMPLE:
            rows, columns = self.rows, self.columns
        else:
            starts = np.linspace(0, len(self) - _SAMPLE // 4, 4).astype(int)
            taken = np.unique(np.concatenate([np.arange(start, start + _SAMPLE // 4) for start in starts]))
            rows, columns = self.rows[taken], self.columns[taken]
        if not len(rows) or np.count_nonzero(np.diff(columns) == 1) < len(rows) // 3:
            return None
        width = self._matrix.shape[1] + _LARGEST_BLOCK
        for side in range(min(_LARGEST_BLOCK, self.stop - self.first), 1, -1):
            keys = (np.sort((rows + shift) // side * width + (columns + shift) // side) for shift in range(side))
            count = 1 + min(np.count_nonzero(np.diff(each)) for each in keys)
            if (fill := len(rows) / (count * side * side)) >= _LEAST_BLOCK_FILL:
                return Blocks(shape=(side, side), fill=round(fill, 2))
        return None

    @property
    def row_lengths(self) -> tuple[Lengths, ...]:
        """Each length by itself if there are few, and otherwise in classes that grow by a factor."""
        lengths, counts = np.unique(np.diff(self._matrix.starts[self.first : self.stop + 1]), return_counts=True)
        classes = lengths
        if len(lengths) > _EXACT_LENGTHS:
            scale = np.log(lengths + 1.0) - np.log(lengths[0] + 1.0)
            classes = np.where(lengths == 0, -1, (scale / scale[-1] * (_EXACT_LENGTHS - 0.01)).astype(int))
        members = (classes == each for each in np.unique(classes))
        return tuple(
            Lengths(least=int(lengths[own][0]), most=int(lengths[own][-1]), rows=int(counts[own].sum()))
            for own in members
        )

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        """Grown on a coarse grid from its densest cells."""
        height, width = self.stop - self.first, self._matrix.shape[1]
        side = min(_GRID, height // 4, width // 4, int((len(self) / 4) ** 0.5))
        if side < 8:
            return ()
        cells = (self.rows - self.first) * side // height * side + self.columns * side // width
        grid = np.bincount(cells, minlength=side * side).reshape(side, side)
        free, found = grid.astype(float), []
        for _ in range(4 * _MOST_CLUSTERS):
            top, bottom, left, right = _grown(free)
            box = np.s_[top:bottom, left:right]
            count, is_large = int(grid[box].sum()), min(bottom - top, right - left) > 2
            if (
                is_large
                and free[box].min() >= 0
                and free[box].mean() >= 1.75 * grid.mean()
                and count >= len(self) / 100
            ):
                rows = (self.first - (-top * height // side), self.first - (-bottom * height // side))
                found.append(
                    Cluster(rows=rows, columns=(-(-left * width // side), -(-right * width // side)), nonzeros=count)
                )
            free[box] = -1
        return tuple(sorted(found[:_MOST_CLUSTERS], key=lambda each: (each.rows, each.columns)))


def _grown(grid: np.ndarray) -> tuple[int, int, int, int]:
    """A side moves out while both halves of what it takes in are at least half as dense as the rectangle."""
    row, column = map(int, np.unravel_index(grid.argmax(), grid.shape))
    box = [row, row + 1, column, column + 1]
    while True:
        top, bottom, left, right = box
        rims = (
            grid[max(top - 1, 0) : top, left:right],
            grid[bottom : bottom + 1, left:right],
            grid[top:bottom, max(left - 1, 0) : left],
            grid[top:bottom, right : right + 1],
        )
        halves = ([h.mean() for h in np.array_split(rim.ravel(), 2) if h.size] if rim.size else [-1] for rim in rims)
        densities = [min(own) if rim.size and rim.min() >= 0 else -1 for own, rim in zip(halves, rims, strict=True)]
        if max(densities) <= max(grid[top:bottom, left:right].mean() / 2, 0):
            return top, bottom, left, right
        side = int(np.argmax(densities))
        box[side] += 1 if side % 2 else -1
