"""What the user has chosen for one source, and the schedule files beside it that keep the choice."""

from __future__ import annotations

import glob
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Literal

import yaml

from optimizer.errors import InputError
from optimizer.files import read_source, remove, write
from optimizer.options import Options
from optimizer.planning.lock import Target
from optimizer.planning.schedule import RawStep, Schedule
from optimizer.tuning.records import in_one_line
from optimizer.workbench.project import Project, changed
from optimizer.workbench.steps import with_reals

_ENDING = ".schedule.yaml"


@dataclass(frozen=True)
class Mode:
    """Where one is None, the options and the configuration decide."""

    fp: Literal["strict", "reassociate"] | None = None
    target: Target | None = None

    def on(self, options: Options) -> Options:
        fp, library = self.fp or options.fp, None if self.fp == "strict" else options.prefer_library
        return replace(options, fp=fp, target=self.target or options.target, prefer_library=library)


@dataclass(frozen=True)
class Edit:
    """The keys of a schedule file. Its steps may be illegal."""

    function: str
    line: int = 0
    end_line: int = 0
    target: Target = "openmp"
    steps: tuple[RawStep, ...] = ()

    def __post_init__(self) -> None:
        if not self.function or self.line < 0 or (self.end_line and not 0 < self.line <= self.end_line):
            raise ValueError("an edit needs a function, and a line that is not after its end_line")

    @staticmethod
    def of(schedule: Schedule) -> Edit:
        if not schedule.function:
            raise InputError(schedule.path, 1, "a schedule of the workbench must name its `function`")
        steps = tuple(step.raw for step in schedule.steps)
        return Edit(schedule.function, schedule.line, schedule.end_line, schedule.target, steps)

    @property
    def place(self) -> Edit:
        return replace(self, steps=())

    @property
    def text(self) -> str:
        usual = vars(Edit(self.function)) | {"function": ""}
        head = {"format": 1} | {key: value for key, value in vars(self.place).items() if value != usual[key]}
        steps = (f"\n  - {in_one_line(each)}" for each in self.steps)
        return f"{yaml.safe_dump(head, sort_keys=False)}steps:{''.join(steps) or ' []'}\n"

    def file(self, source: str) -> str:
        lines = f".{self.line}-{self.end_line}" * bool(self.line)
        function = re.sub(r"\W", lambda found: "-" if found[0] == ":" else f"%{ord(found[0]):x}", self.function)
        return f"{source}.{function[:120]}{lines}{'.cuda' * (self.target == 'cuda')}{_ENDING}"


@dataclass(frozen=True)
class Choice:
    file: str
    """From the folder that is open."""
    mode: Mode = Mode()
    edits: tuple[Edit, ...] | None = None
    """None for those that are saved. Other regions follow their recipes."""

    def edits_in(self, project: Project) -> tuple[Edit, ...]:
        if self.edits is None:
            return tuple(saved(project, self.file).values())
        return tuple(replace(edit, steps=tuple(map(with_reals, edit.steps))) for edit in self.edits)

    def options_in(self, project: Project) -> Options:
        """Without the matrices of other sources, which a run on this one alone would refuse."""
        options = self.mode.on(project.options)
        words = set(re.findall(rb"\w+", read_source(project.source(self.file)))) if options.data else set()
        own = (name for name in options.data if words.issuperset(re.findall(rb"\w+", name.encode())))
        return replace(options, data={name: options.data[name] for name in own})


def saved(project: Project, source: str) -> dict[str, Edit]:
    """By the names of their files."""
    paths = sorted(project.source(source).parent.glob(f"{glob.escape(Path(source).name)}.*{_ENDING}"))
    found = {name: Edit.of(Schedule.load(project.path(name))) for name in map(project.name, paths)}
    for (first, one), (second, other) in combinations(found.items(), 2):
        if one.place == other.place:
            raise InputError(second, 1, f"{first} is for the same region; move one of the two elsewhere")
    return found


def files_for(project: Project, source: str, edits: Sequence[Edit]) -> dict[str, Edit]:
    """Where saving puts them."""
    names = {edit.place: name for name, edit in saved(project, source).items()}
    return {names.get(edit.place) or edit.file(source): edit for edit in edits}


def save_edits(project: Project, source: str, edits: Sequence[Edit], stamp: str) -> str:
    """The files of the regions that have no edit any more are removed. Returns the new stamp."""
    old, new = saved(project, source), files_for(project, source, edits)
    if project.stamp(old) != stamp:
        raise changed(f"{source}.*{_ENDING}")
    for name in (name for name, edit in new.items() if old.get(name) != edit):
        write(project.path(name), new[name].text.encode())
    for name in old.keys() - new.keys():
        remove(project.path(name))
    return project.stamp(new)


@contextmanager
def options_for(project: Project, choice: Choice) -> Iterator[Options]:
    """With the edits in scratch files."""
    options = choice.options_in(project)
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        files = {Path(scratch, f"{at}{_ENDING}"): edit for at, edit in enumerate(choice.edits_in(project))}
        for path, edit in files.items():
            path.write_text(edit.text)
        yield replace(options, patterns=(*options.patterns, *files))
