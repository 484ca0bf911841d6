"""What a search has done, and how that is shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from optimizer.harness.chart import svg_text
from optimizer.planning.lock import Trial
from optimizer.planning.schedule import RawStep
from optimizer.report.summary import count

_BLOCKS = "▁▂▃▄▅▆▇█"
_COLUMNS = 50
_LEFT, _TOP, _WIDTH, _HEIGHT, _PITCH = 60, 36, 560, 160, 240


@dataclass(frozen=True)
class Tuned:
    """One region."""

    function: str
    line: int
    speedup: float = 1
    """Over the recipe, as last measured in turns with it."""
    steps: tuple[RawStep, ...] | None = None
    """None where nothing has beaten the recipe."""
    trials: tuple[Trial, ...] = ()
    """Those of earlier searches too."""
    remark: str = ""

    @property
    def least(self) -> list[float]:
        """The best time after each number of trials, from none on."""
        return list(accumulate([1.0, *(each.time if each.outcome == "timed" else 1.0 for each in self.trials)], min))


@dataclass(frozen=True)
class Tuning:
    file: str
    machine: str
    regions: tuple[Tuned, ...]


@dataclass(frozen=True)
class Progress:
    """Told after each trial."""

    function: str
    line: int
    number: int
    trial: Trial
    best: float
    """A share of the recipe's time."""
    seconds: float
    """Since the search began."""
    detail: str = ""
    """Why the trial failed."""

    def __str__(self) -> str:
        outcome = f"{1 / self.trial.time:.2f}x" if self.trial.outcome == "timed" else self.trial.outcome
        head = f"[{self.seconds:4.0f} s] {self.function}:{self.line}, trial {self.number}: {outcome}"
        return f"{head}, best {1 / self.best:.2f}x{': ' * bool(self.detail)}{self.detail}"


@dataclass(frozen=True)
class Ranked:
    """A schedule that has not been measured."""

    function: str
    line: int
    speedup: float
    """Over the recipe, as the model guesses."""
    steps: tuple[RawStep, ...]


def tuning_text(tuning: Tuning) -> str:
    lines = []
    for each in tuning.regions:
        found = f"{each.speedup:.2f}x as fast as the recipe" if each.steps is not None else "the recipe stays"
        failed = Counter(trial.outcome for trial in each.trials if trial.outcome != "timed")
        parts = [found, count(len(each.trials), "trial"), *(f"{n} {outcome}" for outcome, n in failed.items())]
        lines.append(f"{tuning.file}:{each.line}: `{each.function}`: {'; '.join(filter(None, [*parts, each.remark]))}")
        lines += [f"    best time by trial: 1.00 {_sparks(each.least)} {each.least[-1]:.2f}"] if each.trials else []
    return "".join(f"{line}\n" for line in lines)


def ranking_text(ranking: Sequence[Ranked]) -> str:
    import yaml

    flow = (yaml.safe_dump(list(each.steps), default_flow_style=True, sort_keys=False, width=1000) for each in ranking)
    return "".join(f"{x.function}:{x.line}: {x.speedup:.2f}x {steps}" for x, steps in zip(ranking, flow, strict=True))


def _sparks(least: Sequence[float]) -> str:
    shown = [least[at * (len(least) - 1) // (min(len(least), _COLUMNS) - 1)] for at in range(min(len(least), _COLUMNS))]
    return "".join(_BLOCKS[round((each - least[-1]) / (1 - least[-1]) * 7) if least[-1] < 1 else 7] for each in shown)


def tuning_chart(tuning: Tuning) -> str:
    """As SVG: for each region, its trials' times and the best so far."""
    regions = [each for each in tuning.regions if each.trials]
    width, height = _LEFT + _WIDTH + 20, _PITCH * max(len(regions), 1)
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">',
        "<title>The best time against the trials</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for at, region in enumerate(regions):
        parts += _panel(region, _TOP + _PITCH * at)
    return "\n".join([*parts, "</svg>", ""])


def _panel(region: Tuned, top: int) -> list[str]:
    """Trials that are slower than the scale reaches lie on its edge."""
    least, high = region.least, 1.2
    low = min(0.8, int(least[-1] * 10) / 10)

    def place(number: int, time: float) -> tuple[float, float]:
        return _LEFT + _WIDTH * number / len(region.trials), top + _HEIGHT * (high - min(time, high)) / (high - low)

    title = f"{region.function}, line {region.line}: time as a share of the recipe's"
    parts = [svg_text(_LEFT, top - 14, title, 'font-weight="bold"')]
    for tenth in range(round(low * 10), round(high * 10) + 1):
        y = place(0, tenth / 10)[1]
        parts.append(f'<path d="M{_LEFT} {y:.1f}h{_WIDTH}" stroke="{"#222" if tenth == 10 else "#ddd"}"/>')
        parts.append(svg_text(_LEFT - 8, y + 4, f"{tenth / 10:.1f}", 'text-anchor="end"'))
    timed = (place(at, each.time) for at, each in enumerate(region.trials, 1) if each.outcome == "timed")
    parts += (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="#999"/>' for x, y in timed)
    line = "".join("H{:.1f}V{:.1f}".format(*place(at, time)) for at, time in enumerate(least))
    parts.append(f'<path d="M{_LEFT} {place(0, 1)[1]:.1f}{line}" fill="none" stroke="#0072b2" stroke-width="2"/>')
    return [
        *parts,
        svg_text(_LEFT + _WIDTH, top + _HEIGHT + 18, count(len(region.trials), "trial"), 'text-anchor="end"'),
    ]
