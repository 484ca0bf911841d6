"""Steer a run from outside, and see which regions it plans."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from optimizer.ir.region import Region
from optimizer.planning.lock import Target
from optimizer.planning.schedule import Schedule, Step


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
