"""Change a source and its schedules, if they still are as the user has seen them."""

from __future__ import annotations

from optimizer import inplace
from optimizer.report.outcome import Outcome
from optimizer.workbench.choices import Choice, options_for, save_edits
from optimizer.workbench.desk import Desk
from optimizer.workbench.project import changed, stamp_of
from optimizer.workbench.steering import sound
from optimizer.workbench.view import check_shown, on_disk


def save_schedules(desk: Desk, choice: Choice, stamp: str) -> str:
    return save_edits(desk.project, choice.file, sound(desk, choice).edits, stamp)


def apply(desk: Desk, choice: Choice, stamp: str, result: str) -> None:
    """It is made again from the start, so what is written never rests on what this process has kept."""
    _check(desk, choice.file, stamp)
    sound(desk, choice)
    with options_for(desk.project, choice) as options:
        rewrite = desk.optimized(choice.file, options)
    _check(desk, choice.file, stamp)
    check_shown(rewrite, result)
    _raise(inplace.save(Outcome((rewrite,))))


def revert(desk: Desk, name: str, stamp: str) -> None:
    _check(desk, name, stamp)
    _raise(inplace.revert([name]))


def _check(desk: Desk, name: str, stamp: str) -> None:
    if stamp_of(on_disk(desk.project, name)) != stamp:
        raise changed(name)


def _raise(outcome: Outcome) -> None:
    if outcome.errors:
        raise outcome.errors[0]
