"""Collectives that are merged, with the steps between them."""

from __future__ import annotations

from dataclasses import dataclass

from optimizer.messages.members import Member
from optimizer.messages.steps import Step


@dataclass(frozen=True)
class Series:
    """The loop whose iterations make the calls of a batch."""

    head: str
    whole: str
    outputs: tuple[str, ...]
    """The pointers through which an iteration stores, if a guard must keep them apart from what the loop reads."""


@dataclass(frozen=True, eq=False)
class Batch:
    first: int
    last: int
    """The positions of its steps."""
    early: tuple[Step | Member, ...] = ()
    late: tuple[Step | Member, ...] = ()
    """What comes before the merged calls, and what after. A member has a part in both."""
    doubted: tuple[tuple[Step, int], ...] = ()
    """The early work that may read what a late step stores, each with the number of late steps before it."""
    series: Series | None = None

    @property
    def members(self) -> list[Member]:
        return [each for each in self.early if isinstance(each, Member)]

    @property
    def groups(self) -> list[list[Member]]:
        kinds = dict.fromkeys(each.kind for each in self.members)
        return [[each for each in self.members if each.kind == kind] for kind in kinds]

    @property
    def summary(self) -> list[str]:
        if self.series:
            return [f"merge a loop's calls of {self.members[0].call.name}"]
        return [f"merge {len(group)} calls of {group[0].call.name}" for group in self.groups if len(group) > 1]

    @property
    def shape(self) -> object:
        """Equal for two that make matching calls."""
        kinds = [each.kind for each in self.members]
        return (
            (self.series and self),
            bool(self.doubted),
            [(kinds.index(each.kind), each.kind[:3], each.count) for each in self.members],
        )

    def packed(
        self, stem: str, helper: str
    ) -> tuple[list[str], dict[Step | Member, list[str]], dict[Member, list[str]]]:
        """The declarations of what keeps the members' values, the text of each early step, and those values."""
        parts = {each: each.packed(f"{stem}part{at}", helper) for at, each in enumerate(self.members, 1)}
        early = {each: parts[each][1] if isinstance(each, Member) else [each.text] for each in self.early}
        return [part[0] for part in parts.values()], early, {each: part[2] for each, part in parts.items()}
