"""Picks the formats for a matrix by what an entry would cost in each, in bytes read or their worth in time."""

from __future__ import annotations

from math import prod
from pathlib import Path

from optimizer.ir.edges import FEWEST_VERTICES
from optimizer.ir.packing import FEWEST_ROWS
from optimizer.ir.region import Hint
from optimizer.structure.descriptor import Descriptor, Part, Range, all_parts, is_descriptor, load_descriptor
from optimizer.structure.matrix import Matrix
from optimizer.structure.reading import read_matrix
from optimizer.structure.survey import outline
from optimizer.structure.synthetic import synthesize

_VALUE, _INDEX, _SHORT_INDEX = 8, 4, 2
_LOAD, _ROW_END = 4, 40
"""What it takes to fetch one element of the vector by itself, and to end a row whose length cannot be foreseen."""
_STRAY = 64
"""An entry off the diagonals takes a run of its own."""
_LEAST_GAIN, _LEAST_SHARE = 1.05, 0.01
_SHORT_REACH = 60_000
_BESIDE = {"diagonals": ("runs", "slices"), "rows": ()}
"""For a very large matrix, and for the chunks that the cheapest format does not fit."""


def hint(name: str, path: Path) -> Hint:
    """Raises `InputError` for a fault in the file."""
    given = load_descriptor(path) if is_descriptor(path) else None
    if given and all(part.nonzeros is not None for part, *_ in all_parts(given)) and not given.pieces:
        return Hint(name, choose(given), given.constant, is_scattered(given))
    found = sketch(synthesize(given) if given else read_matrix(path))
    return Hint(name, choose(found), bool(given and given.constant), is_scattered(found))


def is_scattered(whole: Descriptor) -> bool:
    """Whether most entries are neither on diagonals nor in blocks, and lie too far apart for a near cache."""
    far = 0
    for part, _, columns, _ in all_parts(whole):
        is_loose = not (part.parts or part.diagonals or (part.blocks and prod(part.blocks.shape) > 1))
        far += (part.nonzeros or 0) * (is_loose and _reach(part, columns) >= FEWEST_VERTICES // 2)
    total = sum(part.nonzeros or 0 for part, *_ in all_parts(whole) if not part.parts)
    return whole.shape[0] >= FEWEST_VERTICES and 2 * far > total


def sketch(matrix: Matrix) -> Descriptor:
    """All that `choose` needs."""
    return Descriptor(format=1, shape=matrix.shape, **outline(matrix))


def choose(whole: Descriptor) -> tuple[str, ...]:
    """The cheapest for each part that matters. None if plain compressed rows are as good."""
    leaves = [(part, rows, columns) for part, rows, columns, _ in all_parts(whole) if not part.parts and part.nonzeros]
    total = sum(part.nonzeros or 0 for part, _, _ in leaves)
    chosen, plain, packed = [], 0.0, 0.0
    for part, rows, columns in leaves:
        count, costs = part.nonzeros or 0, _costs(part, rows, columns)
        plain += count * costs.pop("")
        packed += count * costs[best := min(costs, key=lambda name: costs[name])]
        if count >= _LEAST_SHARE * total:
            chosen += [best, *_BESIDE.get(best, ("slices",))]
    return tuple(dict.fromkeys(chosen)) if whole.shape[0] >= FEWEST_ROWS and plain > _LEAST_GAIN * packed else ()


def _reach(part: Part, columns: Range) -> int:
    return min(columns[1] - columns[0], part.band[1] - part.band[0] if part.band else columns[1])


def _costs(part: Part, rows: Range, columns: Range) -> dict[str, float]:
    """Under no name, that of the matrix as it is."""
    count, height = part.nonzeros or 1, max(rows[1] - rows[0], 1)
    index = _SHORT_INDEX if _reach(part, columns) < _SHORT_REACH else _INDEX
    commonest = max((each.rows for each in part.row_lengths if each.least == each.most), default=0)
    ends = _ROW_END * (height - commonest) / count
    longest = max((each.most for each in part.row_lengths), default=0)
    costs = {
        "": _VALUE + _INDEX + _LOAD + ends,
        "rows": _VALUE + index + _LOAD + ends,
        "slices": (_VALUE + index + _LOAD / 2) * (1 + min(4 * longest / count, 7)),
    }
    if part.diagonals:
        held = sum(height if each.nonzeros is None else each.nonzeros for each in part.diagonals)
        costs["diagonals"] = (_VALUE * len(part.diagonals) * height + _STRAY * max(count - held, 0)) / count
    if part.blocks and part.blocks.fill >= 0.95 and (side := part.blocks.shape[0]) > 1:
        lanes = max((4, 3, 2), key=lambda lanes: (side // lanes * lanes >= 0.8 * side, lanes))
        costs[f"blocks-{lanes}"] = _VALUE + (index + _LOAD / 2) / lanes
    return costs
