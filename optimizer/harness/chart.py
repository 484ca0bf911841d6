"""A benchmark as an SVG bar chart. The scale is logarithmic, so each bar starts at the original's speed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from optimizer.harness.results import Benchmark
from optimizer.pictures.markup import printable

_COLOURS = {"annopt": "#0072b2", "expert": "#e69f00", "polly": "#009e73", "autopar": "#999999"}
"""Told apart in every common kind of colour blindness."""
_PLOT, _BAR, _GAP, _TOP, _MARGIN, _LETTER = 560, 10, 10, 72, 44, 7


@dataclass(frozen=True)
class _Scale:
    left: int
    low: int
    high: int
    """The plot runs from 2 ** low to 2 ** high."""

    def __call__(self, speedup: float) -> float:
        return self.left + _PLOT * (math.log2(speedup) - self.low) / (self.high - self.low)


def benchmark_chart(benchmark: Benchmark) -> str:
    labels = benchmark.labels
    groups = [(case.name, case.speedups) for case in benchmark.cases if case.seconds]
    groups += [("geometric mean", benchmark.means)] if len(groups) > 1 else []
    powers = [math.log2(speedup) for _, speedups in groups for speedup in speedups.values()]
    left = _MARGIN // 2 + _LETTER * max((len(name) for name, _ in groups), default=0)
    scale = _Scale(left, math.floor(min([0, *powers])), math.ceil(max([1, *powers])))
    pitch = _BAR * len(labels) + _GAP
    bottom = _TOP + pitch * len(groups)
    width, height = left + _PLOT + _MARGIN, bottom + 28
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">',
        "<title>Speedup over the original</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        svg_text(left, 20, "Speedup over the original (higher is better)", 'font-size="15" font-weight="bold"'),
        svg_text(left, 38, benchmark.setting),
        *_legend(labels, left),
        *_axis(scale, bottom),
    ]
    for row, (name, speedups) in enumerate(groups):
        parts += _group(name, speedups, labels, scale, _TOP + pitch * row + _GAP // 2)
    return "\n".join([*parts, "</svg>", ""])


def _legend(labels: Sequence[str], left: int) -> Iterator[str]:
    for at, label in enumerate(labels):
        yield _bar(left + 90 * at, 50, _BAR, label)
        yield svg_text(left + 90 * at + 15, 59, label)


def _axis(scale: _Scale, bottom: int) -> Iterator[str]:
    for power in range(scale.low, scale.high + 1):
        x = scale(2.0**power)
        yield f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="{"#ddd" if power else "#222"}"/>'
        yield svg_text(x, bottom + 16, f"{2.0**power:g}x", 'text-anchor="middle"')


def _group(name: str, speedups: Mapping[str, float], labels: Sequence[str], scale: _Scale, top: int) -> Iterator[str]:
    yield svg_text(scale.left - 8, top + _BAR * len(labels) / 2 + 4, name, 'text-anchor="end"')
    for at, label in enumerate(labels):
        if label in speedups:
            start, end = sorted((scale(1), scale(speedups[label])))
            yield _bar(start, top + _BAR * at, max(end - start, 1), label)
            yield svg_text(end + 4, top + _BAR * at + 8, f"{speedups[label]:.2f}", 'font-size="9"')


def _bar(x: float, y: float, width: float, label: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_BAR - 1}" fill="{_COLOURS[label]}"/>'


def svg_text(x: float, y: float, content: str, style: str = "") -> str:
    """A folder's name may hold characters that XML forbids."""
    return f'<text x="{x:.1f}" y="{y:.1f}"{" " * bool(style)}{style}>{escape(printable(content))}</text>'
