"""How the files around a rewritten one are compiled, and which of them or which library defines a symbol."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from optimizer.batch import TIME_LIMIT
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.commands import CompileCommand, find_commands, find_database, is_header, project_of
from optimizer.frontend.flags import Flag, expand, parse_flags
from optimizer.frontend.text import SourceText
from optimizer.options import Setup
from optimizer.project.cache import Cache
from optimizer.project.index import Index
from optimizer.project.indexing import build_index


class Project:
    def __init__(
        self, files: Sequence[Path], build: Path | None, flags: Sequence[str] | None, setup: Setup, jobs: int | None
    ) -> None:
        self.setup = setup
        self.jobs = jobs or len(os.sched_getaffinity(0))
        self.flags: list[Flag] = list(parse_flags(expand(flags or (), Path.cwd())))
        """Those after `--`."""
        if missing := [flag.name for flag in self.flags if flag.is_input and not Path(flag.name).is_file()]:
            raise InputError(missing[0], 0, "there is no such file")
        self._named = [each for each in find_commands(files, build, flags) if isinstance(each, CompileCommand)]
        database = find_database(files, build, flags)
        self._commands = project_of(database, flags) if database else self._named

    def command(self, path: Path) -> CompileCommand | None:
        """That compiles it or, for a header, a file that includes it."""
        own = (each for each in self._named if os.path.realpath(each.file) == os.path.realpath(path))
        return next(iter([*(self._index.includers(path) if is_header(path) else ()), *own]), None) or next(
            iter(self._index.includers(path)), None
        )

    def definers(self, symbol: str) -> Iterator[CompileCommand]:
        """The index knows functions. A variable is sought as a name that stands at file scope with no `extern`."""
        if len(self._commands) < 2:
            return
        if located := self._index.locate(symbol):
            yield located.command
            return
        pattern = re.compile(
            rb"^(?!extern|static)\w[^(){}\n]*\b%b\s*[\[=;,]" % re.escape(symbol.encode()), re.MULTILINE
        )
        yield from [command for command, text in self._texts.items() if pattern.search(text)][:1]

    @cached_property
    def _texts(self) -> dict[CompileCommand, bytes]:
        texts = {}
        for command in self._commands:
            with suppress(InputError):
                texts[command] = SourceText(read_source(command.file)).code
        return texts

    @cached_property
    def _index(self) -> Index:
        return build_index(self._commands, Cache(), self.jobs, TIME_LIMIT, lambda done: None)[0]
