"""A benchmark as a table, aligned for a terminal and valid as Markdown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from optimizer.harness.results import Benchmark, Measurement


def benchmark_table(benchmark: Benchmark) -> str:
    labels = benchmark.labels
    rows = [["case", "original", *labels, "share"]]
    rows += [[case.name, _time(case), *_figures(labels, case.speedups, case.share)] for case in benchmark.cases]
    if labels:
        rows.append(["geometric mean", "", *_figures(labels, benchmark.means, benchmark.share)])
    return f"Speedup over the original. {benchmark.setting}.\n\n{markdown(rows)}"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading. All columns but the first hold figures."""
    first, *widths = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    cells = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
    cells.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _time(case: Measurement) -> str:
    return f"{case.seconds['original'] * 1000:.1f} ms" if case.seconds else case.status


def _figures(labels: Sequence[str], speedups: Mapping[str, float], share: float | None) -> list[str]:
    figures = [f"{speedups[label]:.2f}x" if label in speedups else "-" for label in labels]
    return [*figures, f"{share:.2f}" if share else "-"]
