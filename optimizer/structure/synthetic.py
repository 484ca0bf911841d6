"""Makes a matrix that fits a descriptor, with random values, and random places where it leaves them open."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from optimizer.structure.descriptor import MAX_ENTRIES, Descriptor, Part, Range, all_parts, diagonal_rows, faults
from optimizer.structure.matrix import Ints, Matrix, Values
from optimizer.structure.pieces import Pieces

_TRIES = 12
"""To replace the random entries that fell on others."""


def synthesize(descriptor: Descriptor, *, seed: int = 0) -> Matrix:
    """The same seed gives the same matrix. Raises `ValueError` if the descriptor contradicts itself or the limits."""
    for _, cause in faults(descriptor):
        raise ValueError(cause)
    maker, parts = _Maker(descriptor, seed), all_parts(descriptor)
    listed = [(row, column) for row, own in descriptor.entries.items() for column in own]
    found = [maker.keys(*np.array(listed, dtype=np.int64).reshape(-1, 2).T)]
    found += [maker.keys(*Pieces.of(part.pieces).expand()) for part, *_ in parts]
    keys = _distinct(np.concatenate(found))
    if not descriptor.exact:
        leaves = [(part, rows, columns) for part, rows, columns, _ in parts if not part.parts]
        if sum(_planned(*leaf) for leaf in leaves) > MAX_ENTRIES:
            raise ValueError(f"the matrix would be over the limit of {MAX_ENTRIES:,} entries")
        keys = _distinct(np.concatenate([keys, *(maker.fill(*leaf, keys) for leaf in leaves)]))
    return replace(maker.matrix(keys), kind=descriptor.kind)


def _planned(part: Part, rows: Range, columns: Range) -> int:
    """About how many entries the part has, apart from its pieces."""
    named = sum(each.nonzeros or len(diagonal_rows(each.offset, rows, columns)) for each in part.diagonals)
    named += sum(cluster.nonzeros for cluster in part.clusters)
    return max(named, part.nonzeros or sum(each.rows * (each.least + each.most) // 2 for each in part.row_lengths))


def _distinct(keys: Ints) -> Ints:
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


class _Maker:
    """A key is an entry's place when the rows are laid end to end."""

    def __init__(self, descriptor: Descriptor, seed: int) -> None:
        self._descriptor = descriptor
        self._width = max(descriptor.shape[1], 1)
        self._random = np.random.default_rng(seed)

    def keys(self, rows: Ints, columns: Ints) -> Ints:
        return rows * self._width + columns

    def fill(self, part: Part, rows: Range, columns: Range, listed: Ints) -> Ints:
        listed = listed[slice(*np.searchsorted(listed, [edge * self._width for edge in rows]))]
        found = [listed[(listed % self._width >= columns[0]) & (listed % self._width < columns[1])]]
        for diagonal in part.diagonals:
            places = diagonal_rows(diagonal.offset, rows, columns)
            own = places.start + self._some(len(places), diagonal.nonzeros)
            found.append(self.keys(own, own + diagonal.offset))
        for cluster in part.clusters:
            (top, bottom), (left, right) = cluster.rows, cluster.columns
            down, across = np.divmod(
                self._some((bottom - top) * (right - left), cluster.nonzeros), max(right - left, 1)
            )
            found.append(self.keys(top + down, left + across))
        keys = _distinct(np.concatenate(found))
        if _planned(part, rows, columns) <= len(keys) or rows[0] == rows[1]:
            return keys
        return self._scatter(part, rows, columns, keys)

    def _some(self, room: int, count: int | None) -> Ints:
        return np.arange(room) if count is None else self._random.choice(room, count, replace=False, shuffle=False)

    def _scatter(self, part: Part, rows: Range, columns: Range, keys: Ints) -> Ints:
        """Adds blocks within the band, until each row is about as long as the part says."""
        high, wide = part.blocks.shape if part.blocks else (1, 1)
        fill = part.blocks.fill if part.blocks else 1
        tops = np.arange(rows[0] - rows[0] % high, rows[1], high)
        having = np.bincount(keys // self._width - rows[0], minlength=rows[1] - rows[0])
        lacking = self._lacking(part, having, _planned(part, rows, columns) - len(keys), high)
        amounts = np.add.reduceat(lacking, np.maximum(tops - rows[0], 0)) / (high * wide * fill)
        wanted = np.diff(np.floor(np.cumsum(amounts) + 0.5), prepend=0).astype(np.int64)
        least, most = part.band or (-rows[1], columns[1])
        firsts = np.maximum(tops + least + high - 1, columns[0]) + wide - 1
        firsts, stops = firsts // wide, np.minimum(tops + most + 1, columns[1]) // wide
        wanted = np.minimum(wanted, np.maximum(stops - firsts, 0))
        taken = keys if high * wide == 1 else keys[:0]
        added, missing = taken[:0], wanted
        for _ in range(_TRIES):
            own = np.repeat(np.arange(len(tops)), missing)
            new = _distinct(self.keys(tops[own], self._random.integers(firsts[own], stops[own]) * wide))
            added = _distinct(np.concatenate([added, new[~np.isin(new, taken)]]))
            missing = wanted - np.bincount((added // self._width - tops[0]) // high, minlength=len(tops))
            if missing.sum() <= wanted.sum() // 1000:
                break
        added = (added[:, None] + self.keys(*np.divmod(np.arange(high * wide), wide))).ravel()
        added = added[(added // self._width >= rows[0]) & (added // self._width < rows[1])]
        return np.concatenate([keys, added[self._random.random(len(added)) < fill]])

    def _lacking(self, part: Part, having: Ints, total: int, high: int) -> Values:
        """How many more entries each row should get. The rows that have most become the longest."""
        if not part.row_lengths:
            return np.full(len(having), total / len(having))
        drawn = [self._random.integers(each.least, each.most + 1, each.rows) for each in part.row_lengths]
        ties = np.repeat(self._random.random(len(having) // high + 1), high)[: len(having)]
        lacking = np.empty(len(having))
        lacking[np.argsort(having + ties, kind="stable")] = np.sort(np.concatenate(drawn))
        lacking = np.maximum(lacking - having, 0)
        return np.asarray(lacking * total / lacking.sum() if lacking.any() else lacking)

    def matrix(self, keys: Ints) -> Matrix:
        whole = self._descriptor
        rows, columns = np.divmod(keys, self._width)
        if whole.symmetry != "general" and not whole.exact:
            rows, columns = self._mirrored(rows, columns)
        if whole.field == "pattern":
            return Matrix.from_entries(whole.shape, rows, columns, None)
        values = self._values(len(rows))
        if whole.symmetry not in ("general", "structural"):
            values = values[np.unique(self._pairs(rows, columns), return_inverse=True)[1]]
            if whole.symmetry == "skew-symmetric":
                values = values * np.sign(rows - columns)
            elif whole.symmetry == "hermitian" and whole.field == "complex":
                values = values.real + 1j * values.imag * np.sign(rows - columns)
        return Matrix.from_entries(whole.shape, rows, columns, values)

    def _pairs(self, rows: Ints, columns: Ints) -> Ints:
        """The same key for an entry and its mirror image."""
        return self.keys(np.maximum(rows, columns), np.minimum(rows, columns))

    def _mirrored(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        """A checkerboard decides which side's entry stands for both, so that no row is favoured."""
        side = max((part.blocks.shape[0] for part, *_ in all_parts(self._descriptor) if part.blocks), default=1)
        is_even = (rows // side + columns // side) % 2 == 0
        kept = (is_even == (rows > columns)) | (rows == columns)
        if (rows >= columns).all() or (rows <= columns).all():
            kept[:] = True
        rows, columns = rows[kept], columns[kept]
        keys = _distinct(np.concatenate([self.keys(rows, columns), self.keys(columns, rows)]))
        return keys // self._width, keys % self._width

    def _values(self, count: int) -> Values:
        if self._descriptor.field == "integer":
            return self._random.integers(1, 10, count)
        values = self._random.uniform(-1, 1, count)
        return values + 1j * self._random.uniform(-1, 1, count) if self._descriptor.field == "complex" else values
