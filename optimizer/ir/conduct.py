"""What code does that keeps to itself, such as a timer or a log: work on the program's arrays may move across it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from optimizer.ir.types import Span


@dataclass(frozen=True)
class State:
    """A variable that outlives the code."""

    name: str
    declared: Span
    is_private: Callable[[], bool] = field(compare=False)
    """Whether no pointer of other code can lead to it."""


@dataclass(frozen=True)
class Conduct:
    """Of code that has no loop, and touches only the variables that it names and what its own parameters point to."""

    reads_clock: bool = False
    prints: bool = False
    read: frozenset[State] = frozenset()
    written: frozenset[State] = frozenset()
    helpers: frozenset[Span] = frozenset()
    """The functions that were read to tell this."""

    def __or__(self, other: Conduct) -> Conduct:
        return Conduct(
            self.reads_clock or other.reads_clock,
            self.prints or other.prints,
            self.read | other.read,
            self.written | other.written,
            self.helpers | other.helpers,
        )

    @property
    def is_private(self) -> bool:
        return all(state.is_private() for state in self.read | self.written)


class Conducts(Protocol):
    """Of one function. Each answer is None if the code may do more than a `Conduct` tells."""

    def whole(self) -> Conduct | None: ...

    def statement(self, start: int) -> Conduct | None:
        """Of the statement at this offset."""

    def is_timed(self, offset: int) -> bool:
        """Whether a call before this offset reads a clock."""
