"""Describes a matrix: as a whole, and as a hierarchy of ranges of rows that are alike."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from optimizer.structure.descriptor import Descriptor, Part, Symmetry
from optimizer.structure.matrix import Matrix
from optimizer.structure.pieces import Union, mine
from optimizer.structure.traits import Strip

_STRIPS, _LOWEST_STRIP = 128, 48
_MOST_LISTED = 64
"""Pieces and single entries in a descriptor that need not be exact."""
_MOST_VALUES = 190_000
"""What an exact descriptor may take of the values that a YAML file can hold."""


@dataclass(frozen=True)
class Description:
    descriptor: Descriptor
    matrix: Matrix
    union: Union


def describe(matrix: Matrix | Any, *, exact: bool = False, constant: bool = False) -> Description:
    """Takes a SciPy sparse matrix too. With `exact` all pieces are listed, or else `ValueError` is raised."""
    matrix = matrix if isinstance(matrix, Matrix) else Matrix.of(matrix)
    union = mine(matrix)
    pieces, (rows, columns) = union.pieces, union.remainder
    entries: dict[int, tuple[int, ...]] = {}
    if exact := exact or len(pieces) + len(rows) <= _MOST_LISTED:
        depths = np.array([len(shape) for shape in pieces.shapes])[pieces.kinds]
        if int((7 + 7 * depths).sum()) + len(rows) + 2 * len(np.unique(rows)) > _MOST_VALUES:
            raise ValueError(f"{len(pieces):,} pieces and {len(rows):,} other entries are too many to list exactly")
        listed = groupby(sorted(zip(rows.tolist(), columns.tolist(), strict=True)), key=lambda place: place[0])
        entries = {row: tuple(column for _, column in own) for row, own in listed}
    descriptor = Descriptor(
        format=1,
        shape=matrix.shape,
        kind=matrix.kind,
        field=matrix.field,
        symmetry=_symmetry(matrix),
        exact=exact,
        constant=constant,
        pieces=tuple(pieces) if exact else (),
        entries=entries,
        **outline(matrix),
    )
    return Description(descriptor, matrix, union)


def outline(matrix: Matrix) -> dict[str, Any]:
    """The keys of the outermost part."""
    height = matrix.shape[0]
    step = max(-(-height // (_STRIPS * 24)) * 24, _LOWEST_STRIP)
    edges = [*range(0, max(height - step // 2, 1), step), height]
    strips = [Strip(matrix, first, stop) for first, stop in pairwise(edges)]
    zones = [
        list(own) for _, own in groupby(zip(_smoothed(list(map(_kind, strips))), strips, strict=True), lambda x: x[0])
    ]
    if len(zones) == 1:
        return _zone(matrix, zones[0][0][0], strips)
    parts = (_part(matrix, zone[0][0], [strip for _, strip in zone]) for zone in zones)
    return _keys(Strip(matrix, 0, height), "") | {"parts": tuple(parts)}


def _kind(strip: Strip) -> str:
    if not len(strip):
        return "empty"
    if strip.blocks:
        return "blocks"
    return "diagonals" if strip.on_diagonals >= 0.75 * len(strip) else "scattered"


def _smoothed(kinds: list[str]) -> list[str]:
    """One odd strip between two that agree makes no part."""
    for at in range(1, len(kinds) - 1):
        if kinds[at - 1] == kinds[at + 1] != "empty":
            kinds[at] = kinds[at - 1]
    return kinds


def _part(matrix: Matrix, kind: str, strips: list[Strip]) -> Part:
    return Part(name=kind, rows=(strips[0].first, strips[-1].stop), **_zone(matrix, kind, strips))


def _zone(matrix: Matrix, kind: str, strips: list[Strip]) -> dict[str, Any]:
    """Rows with diagonals are divided again wherever their diagonals change."""
    whole = Strip(matrix, strips[0].first, strips[-1].stop)
    if kind != "diagonals" or whole.on_diagonals >= 0.9 * sum(strip.on_diagonals for strip in strips):
        return _keys(whole, kind)
    offsets = [{each.offset for each in strip.diagonals} for strip in strips]
    cuts = [at for at in range(1, len(strips)) if offsets[at] != offsets[at - 1]]
    edges = [whole.first, *(strips[at].first for at in cuts), whole.stop]
    parts = (Part(rows=rows, **_keys(Strip(matrix, *rows), kind)) for rows in pairwise(edges))
    return _keys(whole, "") | {"parts": tuple(parts)}


def _keys(strip: Strip, kind: str) -> dict[str, Any]:
    """Without a kind, for rows whose parts say the rest."""
    keys: dict[str, Any] = {"nonzeros": len(strip), "band": strip.band, "row_lengths": strip.row_lengths}
    if kind == "blocks" and strip.blocks:
        return keys | {"blocks": strip.blocks}
    if kind:
        keys["diagonals"] = strip.diagonals
    return keys | {"clusters": strip.clusters} if kind == "scattered" else keys


def _symmetry(matrix: Matrix) -> Symmetry:
    csr = matrix.csr
    if matrix.shape[0] != matrix.shape[1] or not np.array_equal(
        np.bincount(matrix.columns, minlength=matrix.shape[1]), np.diff(matrix.starts)
    ):
        return "general"
    mirror = csr.T.tocsr()
    if not np.array_equal(mirror.indices, csr.indices):
        return "general"
    if np.array_equal(mirror.data, csr.data, equal_nan=True):
        return "symmetric"
    if csr.dtype.kind in "ifc" and np.array_equal(-mirror.data, csr.data):
        return "skew-symmetric"
    return "hermitian" if np.array_equal(mirror.data.conj(), csr.data) else "structural"
