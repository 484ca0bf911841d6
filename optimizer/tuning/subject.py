"""The code that is tuned, and its text under any schedules."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from optimizer import batch
from optimizer.backend import markers
from optimizer.backend.marked import Marked
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.commands import find_commands, find_database, project_of
from optimizer.options import Options, prepare
from optimizer.pipeline import Context, Parsed
from optimizer.planning.lock import Lock
from optimizer.planning.machine import cores
from optimizer.planning.replay import Tunable
from optimizer.planning.schedule import Step
from optimizer.project.cache import Cache
from optimizer.project.indexing import build_index
from optimizer.report.findings import Rewrite
from optimizer.tuning.workshop import Texts

Schedules = Mapping[str, tuple[Step, ...]]
"""By the keys of regions. The others follow their recipes."""


class Subject:
    def __init__(self, parsed: Parsed, original: Texts, texts_of: Callable[[Rewrite], Texts]) -> None:
        """`texts_of` tells which files a rewrite replaces."""
        self.parsed = parsed
        self.original = original
        self._texts_of = texts_of
        rewrite, found = parsed.rewrite(Lock(""), timed=True)
        target = parsed.setup.options.target or "openmp"
        self.regions: dict[str, Tunable] = {each.key: each for each in reversed(found) if each.target == target}
        self.regions = dict(sorted(self.regions.items(), key=lambda item: item[1].line))
        self.paths = tuple(p.text for each in Marked(rewrite.output, rewrite.path).regions for p in each.definitions)
        """The text of the recipes' fast paths."""

    def texts(self, schedules: Schedules) -> Texts | str:
        """With timers. Or why a schedule does not apply."""
        own = {(self.regions[key].replay.form, self.regions[key].target): steps for key, steps in schedules.items()}
        rewrite, found = self.parsed.rewrite(Lock("", steps={**own}), timed=True)
        replays = {each.key: each.replay for each in found}
        for key in (key for key in schedules if key not in replays or not replays[key].is_replayed):
            return replays[key].remark if key in replays else "its region is then left alone"
        return self._texts_of(rewrite)


def source_file(
    file: Path, build: Path | None, flags: Sequence[str] | None, options: Options, folder: Path | None = None
) -> Subject:
    """It is first rewritten in a child process, which shows that it can be parsed safely in this one.

    `folder` is the one that gets copied, if not the current one."""
    options = replace(options, lock=None, line_directives=True)
    for error in batch.optimize([file], build=build, flags=flags, options=options).errors:
        raise error
    (command, *_), database = find_commands([file], build, flags), find_database([file], build, flags)
    if isinstance(command, InputError):
        raise command
    project = project_of(database, flags) if database else ()
    index = build_index(project, Cache(), cores(), batch.TIME_LIMIT, lambda _: None)[0] if project else None
    text, own = read_source(file), Path(os.path.relpath(os.path.realpath(file), folder and os.path.realpath(folder)))
    parsed = Parsed(command, text, prepare(options), Context(locate=index.locate if index else None))
    has_kernels = parsed.setup.options.target == "cuda"

    def files(source: bytes, kernels: bytes) -> Texts:
        return {own: source} | ({own.with_suffix(".cu"): kernels} if has_kernels else {})

    return Subject(parsed, files(markers.revert(text, file), b""), lambda made: files(made.output, made.kernels))
