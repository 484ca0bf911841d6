"""The patterns and schedules that a user adds to those that are shipped."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError
from optimizer.library.catalog import yaml_files
from optimizer.library.discovery import kind_of, text_of
from optimizer.planning.patterns import Pattern
from optimizer.planning.schedule import Schedule


@dataclass(frozen=True)
class Recipes:
    """A later one overrides."""

    patterns: tuple[Pattern, ...] = ()
    schedules: tuple[Schedule, ...] = ()

    @staticmethod
    def load(paths: Iterable[Path]) -> Recipes:
        """Of files and folders. The annotations in a folder are passed over."""
        patterns, schedules = [], []
        for file, is_named in ((each, each == path) for path in paths for each in yaml_files(path)):
            if (kind := kind_of(text_of(file))) == "schedule":
                schedules.append(schedule := Schedule.load(file))
                if not schedule.function:
                    raise InputError(file, 1, "among patterns, a schedule must name its `function`")
            elif kind != "annotations":
                patterns.append(Pattern.load(file))
            elif is_named:
                raise InputError(file, 0, "this file has annotations; give it with `--annotations`")
        return Recipes(tuple(patterns), tuple(schedules))

    def __add__(self, later: Recipes) -> Recipes:
        return Recipes(self.patterns + later.patterns, self.schedules + later.schedules)
