"""A spy plot as SVG: where the entries are, with a colour for each innermost part."""

from __future__ import annotations

from html import escape

import numpy as np

from optimizer.structure.descriptor import all_parts
from optimizer.structure.summary import title
from optimizer.structure.survey import Description

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_CELLS, _SIDE, _MARGIN, _LINE, _MOST_NAMED = 256, 512, 16, 18, 26
_SHADES = 4


def spy_plot(description: Description) -> str:
    matrix = description.matrix
    longest = max(*matrix.shape, 1)
    pitch = -(-longest // _CELLS)
    cell = _SIDE * pitch / longest
    leaves = [(part, rows, columns) for part, rows, columns, _ in all_parts(description.descriptor) if not part.parts]
    grids = []
    for _, rows, columns in leaves:
        own = slice(matrix.starts[rows[0]], matrix.starts[rows[1]])
        inside = (matrix.columns[own] >= columns[0]) & (matrix.columns[own] < columns[1])
        cells = matrix.rows[own][inside] // pitch * _CELLS + matrix.columns[own][inside] // pitch
        grids.append(np.unique(cells, return_counts=True))
    fullest = np.log1p(max((counts.max(initial=1) for _, counts in grids), default=1))
    height, width = (side * _SIDE / longest for side in matrix.shape)
    size = f'width="{_SIDE + 420}" height="{_SIDE + 2 * _MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">',
        f'<rect {size} fill="#fff"/>',
        f'<rect x="{_MARGIN}" y="{_MARGIN}" width="{width:.1f}" height="{height:.1f}" fill="none" stroke="#999"/>',
    ]
    for at, ((part, rows, _), (cells, counts)) in enumerate(zip(leaves, grids, strict=True)):
        colour, shades = _COLOURS[at % len(_COLOURS)], np.ceil(np.log1p(counts) / fullest * _SHADES)
        lines.append(f'<g fill="{colour}" transform="translate({_MARGIN} {_MARGIN}) scale({cell:.4f})">')
        for shade in np.unique(shades):
            path = "".join(f"M{each % _CELLS} {each // _CELLS}h1v1h-1z" for each in cells[shades == shade].tolist())
            lines.append(f'<path fill-opacity="{(shade + 1) / (_SHADES + 1):.2f}" d="{path}"/>')
        lines.append("</g>")
        if at < _MOST_NAMED:
            left, top = _SIDE + 2 * _MARGIN, _MARGIN + _LINE * at
            lines.append(f'<rect x="{left}" y="{top}" width="10" height="10" fill="{colour}"/>')
            label = "".join(filter(str.isprintable, title(part, rows)))
            lines.append(f'<text x="{left + 15}" y="{top + 9}">{escape(label)}</text>')
    return "\n".join([*lines, "</svg>", ""])
