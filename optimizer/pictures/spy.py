"""A spy plot as SVG: where the entries are, with a colour for each innermost part, or for each shape of piece."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from optimizer.pictures.markup import markup, shortened
from optimizer.report.summary import count
from optimizer.structure.descriptor import all_parts
from optimizer.structure.matrix import Ints
from optimizer.structure.summary import shape_name, title
from optimizer.structure.survey import Description

_CELLS, _SHADES = 256, 4
_COLOURS, _LONGEST_LABEL = 6, 60


class _Group(NamedTuple):
    label: str
    colour: int | None
    rows: Ints
    columns: Ints


def spy_plot(description: Description, *, by: Literal["parts", "pieces"] = "parts") -> str:
    """Parts are the descriptor's ranges of rows. Pieces are the regular sets of entries that were mined."""
    shape = description.matrix.shape
    pitch = -(-max(*shape, 1) // _CELLS)
    groups = [
        (each.label, each.colour, *np.unique(each.rows // pitch * _CELLS + each.columns // pitch, return_counts=True))
        for each in {"parts": _parts, "pieces": _pieces}[by](description)
    ]
    fullest = np.log1p(max((counts.max(initial=1) for *_, counts in groups), default=1))
    layers = [
        (shortened(label, _LONGEST_LABEL), colour, list(_paths(cells, np.ceil(np.log1p(counts) / fullest * _SHADES))))
        for label, colour, cells, counts in groups
    ]
    return markup("spy.svg", shape=shape, entries=len(description.matrix.rows), pitch=pitch, layers=layers, by=by)


def _paths(cells: Ints, shades: np.ndarray) -> Iterator[tuple[float, str]]:
    """Each with its opacity."""
    for shade in np.unique(shades).tolist():
        own = cells[shades == shade].tolist()
        yield (shade + 1) / (_SHADES + 1), "".join(f"M{each % _CELLS} {each // _CELLS}h1v1h-1z" for each in own)


def _parts(description: Description) -> Iterator[_Group]:
    matrix = description.matrix
    leaves = ((part, rows, columns) for part, rows, columns, _ in all_parts(description.descriptor) if not part.parts)
    for at, (part, rows, columns) in enumerate(leaves):
        own = slice(matrix.starts[rows[0]], matrix.starts[rows[1]])
        inside = (matrix.columns[own] >= columns[0]) & (matrix.columns[own] < columns[1])
        yield _Group(title(part, rows), at % _COLOURS, matrix.rows[own][inside], matrix.columns[own][inside])


def _pieces(description: Description) -> Iterator[_Group]:
    """The shapes that hold the most entries get a colour each."""
    pieces, total = description.union.pieces, len(description.matrix.rows)
    held = np.bincount(pieces.kinds, pieces.sizes, len(pieces.shapes))
    largest = [kind for kind in np.argsort(-held, kind="stable")[: _COLOURS - 1].tolist() if held[kind]]
    for colour, kind in enumerate(largest):
        own, shape = pieces.taking(pieces.kinds == kind), pieces.shapes[kind]
        size = " \N{MULTIPLICATION SIGN} ".join(f"{times:,}" for times, _, _ in reversed(shape))
        yield _Group(f"{held[kind] / total:.0%} in {shape_name(shape)}: {len(own):,} of {size}", colour, *own.expand())
    if others := pieces.taking(~np.isin(pieces.kinds, largest)):
        label = f"{others.sizes.sum() / total:.0%} in {count(len(others), 'piece')} of other shapes"
        yield _Group(label, _COLOURS - 1, *others.expand())
    if left := len(description.union.remainder[0]):
        yield _Group(f"{left / total:.0%} in no piece", None, *description.union.remainder)
