"""A roofline with a region on it before and after its rewrite, as SVG."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from optimizer.ir.expr import loads
from optimizer.ir.region import Region
from optimizer.ir.walk import loops
from optimizer.pictures.markup import markup, scaled
from optimizer.pictures.passes import passes
from optimizer.planning.gain import estimated
from optimizer.planning.sample import ROW, STEPS, uses_copy


class Peaks(NamedTuple):
    """What a machine can do in a second."""

    operations: float
    bytes: float

    def roof(self, intensity: float) -> float:
        return min(self.operations, self.bytes * intensity)


ASSUMED = Peaks(80e9, 40e9)
"""The cost model's rates, for two cores at 2.5 GHz."""
_LEAST_INTENSITY = 1e-3
"""Below this a region only moves data, or works on integers."""


class Point(NamedTuple):
    name: str
    traffic: str
    intensity: float
    speed: float


@dataclass(frozen=True)
class Axis:
    """Logarithmic, from `10 ** low` to `10 ** high`."""

    low: int
    high: int

    @staticmethod
    def around(*values: float) -> Axis:
        return Axis(math.floor(math.log10(min(values) / 1.5)), math.ceil(math.log10(max(values) * 1.5)))

    @property
    def ticks(self) -> list[float]:
        return [10.0**power for power in range(self.low, self.high + 1)]

    def share(self, value: float) -> float:
        return (math.log10(value) - self.low) / (self.high - self.low)


def roofline_picture(
    before: Region, after: Region, *, seconds: tuple[float, float] | None = None, peaks: Peaks | None = None
) -> str:
    """`seconds` are the measured times before and after. Their sizes are not known here, so only their ratio is used.

    Both points are credited with the original's operations, and stand as high as the roof and that ratio allow.
    """
    if not all(0 < value < math.inf for value in (*(seconds or ()), *(peaks or ()))):
        raise ValueError(f"times and peaks must be positive and finite, not {seconds} and {peaks}")
    estimate, machine = estimated(before, after), peaks or ASSUMED
    if not (estimate.before and estimate.after) or estimate.operations < _LEAST_INTENSITY * estimate.before:
        return markup(
            "notice.svg", title="Roofline", text="The estimate finds too little arithmetic or traffic to place it."
        )
    speedup = seconds[0] / seconds[1] if seconds else estimate.gain or 1.0
    old, new = estimate.operations / estimate.before, estimate.operations / estimate.after
    speed = min(machine.roof(old), machine.roof(new) / speedup)
    points = [
        Point("Before", scaled(estimate.before, "B"), old, speed),
        Point("After", scaled(estimate.after, "B"), new, speed * speedup),
    ]
    ridge = machine.operations / machine.bytes
    across = Axis.around(old, new, ridge)
    sizes = [f"each size is {estimate.length:,}"]
    sizes += [f"there are {STEPS} steps"] * any(each.around for each in passes(before.body))
    sizes += [f"a sparse row has {ROW} entries"] * any(loads(loop.trips) for loop in loops(before.body))
    return markup(
        "roofline.svg",
        points=points,
        across=across,
        up=Axis.around(speed, speed * speedup, machine.roof(across.ticks[0]) * 1.5, machine.operations),
        machine=machine,
        ridge=ridge,
        is_assumed=peaks is None,
        speedup=speedup,
        seconds=seconds,
        operations=scaled(estimate.operations, "op"),
        sizes=sizes,
        is_packed=uses_copy(after.body),
        scaled=scaled,
    )
