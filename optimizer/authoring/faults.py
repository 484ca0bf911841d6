"""What `annopt annotation lint` finds, and its text."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from optimizer.checking.diagnostics import shown
from optimizer.checking.text import excerpt
from optimizer.report.summary import count
from optimizer.yamlfile import Place


@dataclass(frozen=True)
class Fault:
    path: Path
    line: int
    column: int
    """A line or column of 0 means that there is none to name."""
    level: Literal["error", "warning"]
    cause: str
    source_line: str = ""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (shown(self.path), self.line, self.column) if part)
        source = excerpt(self.line, self.source_line, self.column, self.column) if self.source_line.strip() else ""
        return f"{place}: {self.level}: {self.cause}\n{source}"


@dataclass(frozen=True)
class Lint:
    files: tuple[Path, ...]
    faults: tuple[Fault, ...]
    routines: int
    """The finished ones, each overload counted."""
    compared: int
    """Those among them that were looked up in their library's headers."""

    @property
    def errors(self) -> tuple[Fault, ...]:
        return tuple(fault for fault in self.faults if fault.level == "error")


class Faults:
    """Of one file. An entry is read once for each member of a family, so only the first fault at a place counts."""

    def __init__(self, path: Path, lines: list[str]) -> None:
        self._path = path
        self._lines = lines
        self._found: dict[tuple[Place, str], Fault] = {}

    def error(self, place: Place, cause: str) -> None:
        self._add(place, "error", cause)

    def warn(self, place: Place, cause: str) -> None:
        self._add(place, "warning", cause)

    def _add(self, place: Place, level: Literal["error", "warning"], cause: str, about: str = "") -> None:
        source = "".join(self._lines[place[0] - 1 : place[0]]) if all(place) else ""
        self._found.setdefault((place, level + about), Fault(self._path, *place, level, cause, source))

    def error_about(self, subject: str, place: Place, cause: str) -> None:
        """For a fault that each of several subjects at one place may have apart from the others."""
        self._add(place, "error", cause, subject)

    def sorted(self) -> list[Fault]:
        return sorted(self._found.values(), key=lambda fault: (fault.line, fault.column))


def lint_text(lint: Lint) -> str:
    totals = f"{count(len(lint.errors), 'error')}, {count(len(lint.faults) - len(lint.errors), 'warning')}"
    scope = f"{count(lint.routines, 'routine')} in {count(len(lint.files), 'file')}"
    return f"{''.join(map(str, lint.faults))}{scope}, {lint.compared} looked up in their headers: {totals}\n"
