"""Steer the rewrites of one parsed file from outside, and see which regions they plan."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.region import Region
from optimizer.ir.stmt import Source
from optimizer.library.routines import Routines
from optimizer.normalize.sites import Site, Sites
from optimizer.planning.lock import Target
from optimizer.planning.schedule import Schedule, Step

T = TypeVar("T")


@dataclass(eq=False)
class Attempt:
    """Statements that have a normal form, and so can be given a schedule."""

    function: str
    line: int
    end_line: int
    target: Target
    region: Region
    """Before the first step."""
    steps: Sequence[Step] | None
    """Those of a schedule or a lock. None for the recipes."""
    planned: Region | None = None
    """None if it was refused."""


@dataclass(eq=False)
class Watch:
    schedules: Sequence[Schedule] = ()
    """They come before all others."""
    attempts: list[Attempt] = field(default_factory=list)
    _unit: Unit | None = None
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def kept(self, unit: Unit, key: Hashable, make: Callable[[], T]) -> T:
        """What no schedule can change is made once. That is for the first unit: a draft is parsed anew each time."""
        self._unit = self._unit or unit
        if unit is not self._unit:
            return make()
        if key not in self._kept:
            self._kept[key] = make()
        found: T = self._kept[key]
        return found


class KeptSites(Sites):
    """Gives the same site again for the same statements."""

    def __init__(self, unit: Unit, function: Function, routines: Routines, group: str = "") -> None:
        super().__init__(unit, function, routines, group)
        self._sites: dict[Hashable, Site] = {}

    def site(self, run: Sequence[Source], loop: Source | None = None) -> Site:
        if (key := (*run, loop, self._allocates)) not in self._sites:
            self._sites[key] = super().site(run, loop)
        return self._sites[key]
