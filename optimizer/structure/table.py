"""Lines of numbers in a text file, plain or gzipped. NumPy reads them; this module finds the line of a fault."""

from __future__ import annotations

import gzip
import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from optimizer.errors import InputError
from optimizer.structure.descriptor import MAX_ENTRIES
from optimizer.structure.matrix import Values

LONGEST_LINE = 1 << 16
_CHUNK = 1 << 20
_BLOCK = 256
_BLANK = re.compile(r"^(?:[^\S\n]|[,;|])*+(?:(?:[#%]|//).*)?$", re.MULTILINE)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD](?=[-+]?\d)")
_WANTED = {"i": "a whole number", "f": "a number"}


@dataclass(frozen=True)
class Column:
    name: str
    dtype: type
    at: int | None = None
    """Among the fields of a line, if the columns are not the first ones in their order."""


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.last_line = 0
        """The number of the last that has been read."""

    def lines(self) -> Iterator[tuple[int, str]]:
        """All of them, with their numbers."""
        for first, text in self._chunks():
            yield from enumerate(text.removesuffix("\n").split("\n"), first)

    def records(self, start: int = 1) -> Iterator[tuple[int, str]]:
        """Without comments and blank lines."""
        return ((number, line) for number, line in self.lines() if number >= start and not _BLANK.match(line))

    def line_of(self, record: int, start: int) -> int:
        return next(islice(self.records(start), record, None))[0]

    def read(self, start: int, columns: Sequence[Column], separator: str | None, *, more: bool = False) -> list[Values]:
        """From line `start` on. With `more`, a line may go on after the columns."""
        parts, count = [_parse("", columns, separator, more=more)], 0
        for first, text in self._chunks():
            text = "".join(text.split("\n", start - first)[start - first :]) if first < start else text
            try:
                parts.append(_parse(text, columns, separator, more=more))
            except ValueError:
                parts.append(self._tidied(text, max(first, start), columns, separator, more=more))
            if (count := count + len(parts[-1])) > MAX_ENTRIES:
                raise InputError(self.path, self.last_line, f"the file is over the limit of {MAX_ENTRIES:,} entries")
        return [np.concatenate([part[column.name] for part in parts]) for column in columns]

    def _tidied(self, text: str, first: int, columns: Sequence[Column], separator: str | None, *, more: bool) -> Values:
        """Few files need this, and it would slow down the others."""
        text = _BLANK.sub("", text)
        if all(column.dtype is not object for column in columns):
            text = _FORTRAN_EXPONENT.sub("e", text)
        try:
            return _parse(text, columns, separator, more=more)
        except ValueError:
            lines = text.split("\n")
            for number, line in _suspects(
                lines, first, partial(_parse, columns=columns, separator=separator, more=more)
            ):
                if line and (cause := _fault(line, columns, separator, more=more)):
                    raise InputError(self.path, number, cause) from None
            raise InputError(self.path, first, "a quotation mark after this line is out of place") from None

    def _chunks(self) -> Iterator[tuple[int, str]]:
        """Whole lines, and the number of the first."""
        self.last_line = first = 1
        with self._opened() as stream:
            while text := stream.read(_CHUNK):
                text += (rest := stream.readline(LONGEST_LINE))
                self.last_line = first + text.count("\n", 0, -1)
                if "\0" in text:
                    line = first + text.count("\n", 0, text.index("\0"))
                    raise InputError(self.path, line, "this is UTF-16 or binary data; save it as UTF-8 text")
                if len(rest) == LONGEST_LINE:
                    raise InputError(
                        self.path, self.last_line, f"the line is over the limit of {LONGEST_LINE:,} letters"
                    )
                yield first, text
                first += text.count("\n")

    @contextmanager
    def _opened(self) -> Iterator[io.TextIOWrapper]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig", errors="backslashreplace") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(self.path, self.last_line, f"the gzip data from here on is damaged: {error}") from None
        except OSError as error:
            raise InputError(self.path, 0, f"cannot read: {error.strerror}") from None


def separator_of(line: str) -> str | None:
    """None stands for white space. A comma that only a later field has, as in `1 2 0,5`, separates nothing."""
    found = re.match(r'\s*(?:"[^"]*"|[^,;|\s]*(?: [^,;|\s\d]+)*)[ ]*([,;|\t]?)', line)
    assert found
    return None if not found[1] or (found[1] == "\t" and " " not in line.strip()) else found[1]


def fields(line: str, separator: str | None) -> list[str]:
    line = _pieces(separator).sub(r"\1", line)
    found = np.loadtxt([line], dtype=object, delimiter=separator, comments=None, quotechar='"', ndmin=1)
    return [field.strip() for field in found]


def _pieces(separator: str | None) -> re.Pattern[str]:
    """A quoted field with its closing mark, or a comment. NumPy would take a mark after a space for text, and the `#`
    of a name such as `C#` for a comment."""
    before = re.escape(separator) if separator else r"\s"
    return re.compile(rf'(?:^|(?<={before})) *("(?:[^"]|"")*+("?))|(?:^|(?<=\s))#.*', re.MULTILINE)


def _is_unclosed(text: str, separator: str | None) -> bool:
    return '"' in text and any(piece[2] == "" for piece in _pieces(separator).finditer(text))


def _places(columns: Sequence[Column]) -> list[int]:
    return [at if column.at is None else column.at for at, column in enumerate(columns)]


def _suspects(lines: list[str], first: int, parse: Callable[[str], Values]) -> Iterator[tuple[int, str]]:
    """Those in the blocks that cannot be read, with their numbers. Reading every line alone would take minutes."""
    for at in range(0, len(lines), _BLOCK):
        try:
            parse("\n".join(lines[at : at + _BLOCK]))
        except ValueError:
            yield from enumerate(lines[at : at + _BLOCK], first + at)


def _parse(text: str, columns: Sequence[Column], separator: str | None, *, more: bool) -> Values:
    has_names = any(column.dtype is object for column in columns)
    if has_names or "%" in text or "//" in text or '"' in text:
        text = _BLANK.sub("", text)
    if _is_unclosed(text, separator):  # NumPy would take all further lines for the field.
        raise ValueError("unclosed quotation mark")
    if ' "' in text or (has_names and "#" in text):
        text = _pieces(separator).sub(r"\1", text)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "loadtxt: input contained no data")
        return np.loadtxt(
            io.StringIO(text),
            dtype=[(column.name, column.dtype) for column in columns],
            delimiter=separator,
            comments=None if has_names else "#",
            usecols=_places(columns) if more else None,
            quotechar='"',
            ndmin=1,
        )


def _fault(line: str, columns: Sequence[Column], separator: str | None, *, more: bool) -> str:
    if _is_unclosed(line, separator):
        return "a quotation mark is not closed"
    has_names = any(column.dtype is object for column in columns)
    found, places = fields(line if has_names else line.partition("#")[0], separator), _places(columns)
    if len(found) <= max(places) or (len(found) > len(columns) and not more):
        names = ", ".join(column.name for column in columns)
        return f"expected {max(places) + 1} fields ({names}), found {len(found)}"
    for field, column in zip((found[at] for at in places), columns, strict=True):
        try:
            column.dtype is object or _parse(field or "?", [column], "\0", more=False)
        except ValueError:
            hint = "; write decimals with a point" if re.fullmatch(r"[-+]?\d*,\d+(e.*)?", field) else ""
            return f"the {column.name} `{field[:40]}` is not {_WANTED[np.dtype(column.dtype).kind]}{hint}"
    return ""
