"""The definitions that are copied out of a library's source."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.frontend.declarations import Prototype
from optimizer.frontend.trimming import Edit


class Obstacle(Exception):
    """Why a body cannot be a meaning."""


@dataclass(frozen=True)
class Part:
    """A definition, and those that must come before it."""

    source: str
    names: tuple[str, ...]
    text: str
    needs: tuple[Part, ...] = ()
    headers: tuple[str, ...] = ()
    """The system's."""
    threaded: bool = False
    open_sums: bool = False

    def with_needs(self) -> list[Part]:
        """Each once, and itself last."""
        return list(dict.fromkeys((*(part for need in self.needs for part in need.with_needs()), self)))


@dataclass(frozen=True)
class Excerpt:
    function: Part
    prototype: Prototype
    requires: tuple[str, ...]


@dataclass
class Needs:
    parts: dict[Part, None] = field(default_factory=dict)
    headers: dict[str, None] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
