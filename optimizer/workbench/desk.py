"""What a child process keeps from one call to the next: the index, and the files that it has parsed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from optimizer import batch
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand, find_commands, find_database, is_header, project_of
from optimizer.options import Options, Setup, prepare
from optimizer.pipeline import Context, Parsed
from optimizer.planning.machine import cores
from optimizer.planning.watch import Watch
from optimizer.project.cache import Cache
from optimizer.project.index import Index
from optimizer.project.indexing import build_index
from optimizer.report.findings import Rewrite
from optimizer.workbench.project import Project

_MOST_OPEN = 4


@dataclass(frozen=True)
class News:
    text: str = ""
    share: float | None = None


@dataclass(eq=False)
class Opened:
    """A source under some options."""

    text: bytes
    parsed: Parsed
    watch: Watch
    is_shared: bool
    """Whether several commands compile it, which must agree on its rewrite."""
    times: dict[str, int] = field(default_factory=dict)
    """Of the files that went into it."""

    def note(self, files: Iterable[Path | str]) -> None:
        self.times = {str(file): _changed_at(str(file)) for file in files} | self.times

    @property
    def is_current(self) -> bool:
        return all(_changed_at(file) == time for file, time in self.times.items())


class Desk:
    def __init__(self, project: Project, tell: Callable[[News], None]) -> None:
        self.project = project
        self.tell = tell
        self._opened: dict[tuple[str, Options], Opened] = {}

    def progress(self, done: int, total: int) -> None:
        self.tell(News(share=done / total))

    @cached_property
    def commands(self) -> list[CompileCommand]:
        """Of the database, if there is one."""
        project = self.project
        database = find_database([Path(project.names[0])], project.build, project.flags)
        return project_of(database, project.flags) if database else []

    @cached_property
    def index(self) -> Index:
        return build_index(self.commands, Cache(), self.project.jobs or cores(), batch.TIME_LIMIT, lambda _: None)[0]

    def opened(self, name: str, options: Options) -> Opened:
        """It is parsed again only if a file has changed."""
        text, found = read_source(self.project.source(name)), self._opened.pop((name, options), None)
        if not (found and found.text == text and found.is_current):
            clang.files_read.clear()
            parsed, is_shared = self.parse(name, text, replace(prepare(options), watch=(watch := Watch())))
            found = Opened(text, parsed, watch, is_shared)
            found.note(each.path for each in parsed.setup.catalog.libraries)
            found.note(clang.files_read)
        self._opened = dict([*self._opened.items(), ((name, options), found)][-_MOST_OPEN:])
        return found

    def parse(self, name: str, text: bytes, setup: Setup) -> tuple[Parsed, bool]:
        """Under its first command. With it comes whether others have a say."""
        path = Path(name)
        (found,) = find_commands([path], self.project.build, self.project.flags)
        is_own = not (is_header(path) and self.index.includers(path))
        if is_own and isinstance(found, InputError):
            raise found
        first, *others = self.index.views(path, found if is_own and isinstance(found, CompileCommand) else None)
        context = Context(self.index.locate, None if is_own else (path, text), is_header=not is_own)
        parsed = Parsed(first, text if is_own else read_source(first.file), setup, context)
        return parsed, bool(others or self.index.why_fixed(path))

    def optimized(self, name: str, options: Options) -> Rewrite:
        """As `annopt optimize` would do it."""
        project = self.project
        project.source(name)
        outcome = batch.optimize([name], build=project.build, flags=project.flags, options=options, jobs=project.jobs)
        if not outcome.rewrites:
            raise outcome.errors[0] if outcome.errors else passed_over(name)
        return outcome.rewrites[0]


def passed_over(name: str) -> InputError:
    return InputError(name, 0, "`include` and `exclude` pass over this file")


def _changed_at(file: str) -> int:
    try:
        return os.stat(file).st_ctime_ns  # noqa: PTH116
    except OSError:
        return 0
