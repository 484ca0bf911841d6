"""Read and validate `compile_commands.json`."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError
from optimizer.files import read_text

_UNENCODABLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")  # The other lone surrogates stand for raw bytes.
_SEPARATOR = re.compile(r"\s*[\[,]\s*")


@dataclass(frozen=True)
class Entry:
    database: Path
    line: int
    directory: Path
    file: Path
    command: str | list[str]

    def words(self) -> list[str]:
        """Split on demand: a run on one file of a large project needs one entry of thousands."""
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command
        except ValueError as error:
            raise InputError(self.database, self.line, f"`command` of this entry: {str(error).lower()}") from error
        return [_native(word) for word in words]


class Database:
    """Iterates over the first entry of each file, in order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries: dict[str, Entry] = {}
        self.entries = [_entry(path, line, value) for line, value in _items(path)]
        for entry in self.entries:
            self._entries.setdefault(os.path.realpath(entry.file), entry)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def find(self, file: Path) -> Entry | None:
        return self._entries.get(os.path.realpath(file))


def _items(path: Path) -> Iterator[tuple[int, object]]:
    """Each item of the top-level array, with the line where it starts."""
    text = read_text(path)
    try:
        items = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(path, error.lineno, f"not valid JSON: {error.msg}", error.colno) from error
    except (RecursionError, ValueError) as error:
        raise InputError(path, 1, "not a compile database: a value is too deep or too long to read") from error
    if not isinstance(items, list):
        raise InputError(path, 1, "a compile database is a JSON array of entries")
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while items and (separator := _SEPARATOR.match(text, end)):
        line += text.count("\n", start, separator.end())
        start = separator.end()
        item, end = decoder.raw_decode(text, start)
        yield line, item


def _entry(path: Path, line: int, value: object) -> Entry:
    if not isinstance(value, dict):
        raise InputError(path, line, "an entry is an object with `directory`, `file`, and `arguments` or `command`")
    for key in ("directory", "file"):
        if not _is_text(value.get(key)):
            raise InputError(path, line, f"this entry needs `{key}`, a path")
    command = value.get("arguments") or value.get("command")
    if not (_is_text(command) or (isinstance(command, list) and command and all(map(_is_word, command)))):
        raise InputError(path, line, "this entry needs `arguments`, a list of strings, or `command`, a string")
    assert isinstance(command, str | list)
    directory = Path(os.path.realpath(path.parent / _native(value["directory"])))
    file = directory / _native(value["file"])
    return Entry(path, line, directory, Path(os.path.realpath(file.parent), file.name), command)


def _native(word: str) -> str:
    """The same bytes in any locale: the database is UTF-8."""
    return os.fsdecode(word.encode(errors="surrogateescape"))


def _is_word(value: object) -> bool:
    return isinstance(value, str) and not _UNENCODABLE.search(value)


def _is_text(value: object) -> bool:
    return _is_word(value) and bool(str(value).strip())
