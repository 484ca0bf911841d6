"""The one error that bad input raises. Any other exception that leaves the package is a bug."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from pathlib import Path


class InputError(Exception):
    """Names the file, the line and the cause. A line or column of 0 means that there is none to name."""

    def __init__(self, path: Path | str, line: int, cause: str, column: int = 0) -> None:
        super().__init__(path, line, cause, column)
        self.path = Path(path)
        self.line = line
        self.cause = cause
        self.column = column

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        return f"{place}: error: {self.cause}"


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that `name` is most likely a slip for, whatever their letter case, or nothing."""
    folded = {each.lower(): each for each in sorted(known) if each != name}
    return "".join(folded[each] for each in difflib.get_close_matches(name.lower(), folded, n=1))


def suggestion(name: str, *known: Iterable[str]) -> str:
    """The end of a cause. The first group with a near name wins."""
    return next((f"; did you mean `{found}`?" for group in known if (found := nearest(name, group))), "")
