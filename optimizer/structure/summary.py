"""A description in a few lines of text."""

from __future__ import annotations

from collections import Counter

import numpy as np

from optimizer.structure.choice import choose
from optimizer.structure.descriptor import Part, Range, all_parts
from optimizer.structure.pieces import Shape
from optimizer.structure.survey import Description

_MOST_PARTS = 12


def structure_summary(description: Description) -> str:
    whole, matrix = description.descriptor, description.matrix
    (height, width), count, lengths = matrix.shape, len(matrix.rows), np.diff(matrix.starts)
    if whole.kind == "graph":
        used = np.count_nonzero(lengths + np.bincount(matrix.columns, minlength=width))
        size = f"graph of {height:,} nodes{f' ({used:,} with an edge)' * bool(used < height)}, {count:,} edges"
    else:
        size = f"{height:,} x {width:,}, {count:,} nonzeros"
    lines = [f"{size}; {whole.field}, {whole.symmetry}"]
    if count:
        lines.append(f"rows:    {lengths.min():,} to {lengths.max():,} entries, {lengths.mean():,.1f} on average")
        lines += [f"band:    diagonals {whole.band[0]:,} to {whole.band[1]:,}"] if whole.band else []
        leaves = [title(part, rows) for part, rows, _, _ in all_parts(whole) if not part.parts]
        leaves[_MOST_PARTS:] = [f"and {len(leaves) - _MOST_PARTS} more"] * (len(leaves) > _MOST_PARTS)
        lines += [f"{'' if at else 'parts:':9}{text}" for at, text in enumerate(leaves)]
        lines += [f"pieces:  {_pieces(description)}", f"formats: {', '.join(choose(whole)) or 'none'}"]
    return "\n".join(lines)


def title(part: Part, rows: Range) -> str:
    traits = (
        [f"{part.blocks.shape[0]}x{part.blocks.shape[1]} blocks, {part.blocks.fill:.0%} full"] if part.blocks else []
    )
    named = ((len(part.diagonals), "diagonal"), (len(part.clusters), "cluster"))
    traits += [f"{count} {noun}{'s' * (count > 1)}" for count, noun in named if count]
    traits = [part.name] * (part.name not in ("", "blocks", "diagonals")) + traits
    return f"rows {rows[0]:,} to {rows[1] - 1:,}: {', '.join(traits) or 'scattered'}"


def _pieces(description: Description) -> str:
    pieces, total = description.union.pieces, len(description.matrix.rows)
    shares = Counter[str]()
    held = np.bincount(pieces.kinds, pieces.sizes, len(pieces.shapes))
    for kind in np.flatnonzero(held).tolist():
        shares[shape_name(pieces.shapes[kind])] += int(held[kind])
    kinds = ", ".join(f"{name} {size / total:.0%}" for name, size in shares.most_common() if size >= total / 200)
    return f"{len(pieces):,} hold {shares.total() / total:.0%} of the entries{f' ({kinds})' * bool(kinds)}"


def shape_name(shape: Shape) -> str:
    steps = [level[1:] for level in shape]
    if steps == [(0, 1)]:
        return "runs"
    if len(steps) == 1:
        return "strided runs"
    return "rectangles" if steps in ([(0, 1), (1, 0)], [(0, 1), (-1, 0)]) else "repeated pieces"
