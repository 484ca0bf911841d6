"""The rewrite of one file under one command, as a child process makes it and the cache keeps it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from optimizer import pipeline
from optimizer.backend import markers
from optimizer.components.registry import are_current, loaded_plugins
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.guests import Located
from optimizer.options import Setup
from optimizer.project.cache import Cache, key_of
from optimizer.project.index import Index
from optimizer.report.findings import Rewrite


@dataclass(frozen=True)
class Done:
    rewrite: Rewrite
    avoided: frozenset[str]
    """The names that are taken under this command, and that generated code has or might have used."""
    files: frozenset[str]
    answers: dict[str, Located | None]
    """What it asked the index."""
    searches: dict[tuple[str, Path], object]
    """What the search for annotation files saw."""
    plugins: dict[str, str]


@dataclass(frozen=True)
class Job:
    path: Path
    text: bytes
    command: CompileCommand
    """It compiles `path`, or a file that includes it."""
    is_included: bool = False
    is_header: bool = False
    """Whether it has no command of its own."""
    avoid: frozenset[str] = frozenset()

    def run(self, setup: Setup, index: Index) -> Done:
        answers: dict[str, Located | None] = {}
        avoided: set[str] = set()
        clang.files_read.clear()
        context = pipeline.Context(
            locate=lambda symbol: answers.setdefault(symbol, index.locate(symbol)),
            included=(self.path, self.text) if self.is_included else None,
            is_header=self.is_header,
            avoid=self.avoid,
            avoided=avoided,
        )
        text = read_source(self.command.file) if self.is_included else self.text
        rewrite = pipeline.rewrite(self.command, text, setup, context)
        files = frozenset(clang.files_read)
        return Done(rewrite, frozenset(avoided), files, answers, setup.finder.seen, loaded_plugins())

    def recall(self, cache: Cache, setup: Setup, index: Index) -> Done | None:
        done = cache.get(self._key(setup))
        if not isinstance(done, Done) or done.rewrite.original != markers.revert(self.text, self.path):
            return None
        is_current = all(index.locate(symbol) == answer for symbol, answer in done.answers.items())
        is_current = is_current and setup.finder.is_current(done.searches) and are_current(done.plugins)
        return replace(done, rewrite=replace(done.rewrite, original=self.text)) if is_current else None

    def remember(self, cache: Cache, setup: Setup, done: Done) -> None:
        kept = replace(done, rewrite=replace(done.rewrite, original=markers.revert(self.text, self.path)))
        commands = [self.command, *(answer.command for answer in done.answers.values() if answer)]
        cache.put(self._key(setup), kept, [*done.files, *map(str, done.rewrite.consulted)], commands)

    def _key(self, setup: Setup) -> str:
        return key_of(
            "rewrite", self.command, self.path, self.is_header, sorted(self.avoid), setup.fingerprint(self.path)
        )
