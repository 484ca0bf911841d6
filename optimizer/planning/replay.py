"""Schedule regions as a lock file says, and remember what a search needs of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from optimizer.errors import InputError
from optimizer.ir.digest import form_of
from optimizer.ir.region import Refusal, Region
from optimizer.planning.lock import Lock, Target
from optimizer.planning.schedule import Step

T = TypeVar("T")


@dataclass(frozen=True)
class Replay:
    form: str = ""
    """Empty where no lock applies."""
    is_replayed: bool = False
    remark: str = ""


@dataclass(frozen=True)
class Tunable:
    """A region that has a fast path."""

    replay: Replay
    target: Target
    function: str
    line: int
    region: Region
    """Before the first step."""

    @property
    def key(self) -> str:
        return f"{self.replay.form}-{self.target}"


def replayed(
    lock: Lock | None, region: Region, target: Target, attempt: Callable[[Sequence[Step] | None], T]
) -> tuple[T, Replay]:
    """`attempt` gets the lock's steps. If it fails with them, or if there are none, it gets None for the recipe."""
    if lock is None:
        return attempt(None), Replay()
    form = form_of(region)
    if (steps := lock.steps.get((form, target))) is None:
        return attempt(None), Replay(form, remark=lock.why_unused(form, target))
    try:
        if isinstance(steps, InputError):
            raise steps
        return attempt(steps), Replay(form, is_replayed=True, remark="as the lock says")
    except (InputError, Refusal) as error:
        remark = f"the lock's schedule no longer fits ({error.cause}), so the recipe is used"
        return attempt(None), Replay(form, remark=remark)


def outdated(lock: Lock, path: Path, functions: Set[str], found: Sequence[Tunable], target: str) -> Iterator[str]:
    """A note for each of these functions that has schedules in the lock, but no entry for a region that it has now."""
    forms = {each.replay.form for each in found}
    own = (each for each in lock.entries if (each.machine, each.target, each.file) == (lock.machine, target, path.name))
    unfit = {each.function for each in own if each.steps is not None and each.form not in forms}
    known = {each.form for each in lock.entries if each.machine == lock.machine}
    for function in sorted(unfit & functions - {each.function for each in found if each.replay.form in known}):
        yield f"the lock's schedule for `{function}` no longer fits its code, so the recipe is used; tune it again"
