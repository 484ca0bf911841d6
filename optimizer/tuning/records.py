"""Write what a search has found into a lock file, beside what is there."""

from __future__ import annotations

import math
from pathlib import Path

import yaml

from optimizer import yamlfile
from optimizer.files import write
from optimizer.planning.lock import Entry, LockFile

_MOST_TRIALS = 8000
"""In one file, which keeps it within what `yamlfile` reads."""
_HEAD = "# Written by `annopt tune`. A trial's time is a share of the recipe's.\nformat: 1\nregions:\n"


def entries_in(path: Path) -> tuple[Entry, ...]:
    return yamlfile.load(path, LockFile).value.regions if path.exists() and path.stat().st_size else ()


def record(path: Path, entry: Entry) -> None:
    """The file is read again, as another search may have added to it."""
    entries = list(({each.key: each for each in entries_in(path)} | {entry.key: entry}).values())
    room = _MOST_TRIALS // len(entries) if sum(len(each.trials) for each in entries) > _MOST_TRIALS else _MOST_TRIALS
    write(path, (_HEAD + "".join(_text(each, room) for each in entries)).encode())


def _text(entry: Entry, room: int) -> str:
    """A step or a trial takes one line. Where there is no room for all trials, the slowest go."""
    keys = entry.model_dump(exclude={"steps", "trials"}, exclude_defaults=True)
    kept = set(map(id, sorted(entry.trials, key=lambda each: (each.outcome != "timed", each.time))[:room]))
    trials = [each.model_dump(exclude_defaults=True) for each in entry.trials if id(each) in kept]
    lines = [f"{key}: {in_one_line(value)}" for key, value in keys.items()]
    for key, items in (("steps", entry.steps), ("trials", trials or None)):
        if items is not None:
            lines += [f"{key}:{'' if items else ' []'}", *(f"  - {in_one_line(item)}" for item in items)]
    return "".join(f"  {' ' if at else '-'} {line}\n" for at, line in enumerate(lines))


def in_one_line(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf).strip()[1:-1]
