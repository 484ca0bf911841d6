"""What the user asks of a run, and what is loaded for it once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from optimizer.backend.rendering import load_templates
from optimizer.library.catalog import Catalog, Routine, load_catalog
from optimizer.planning.patterns import shipped
from optimizer.planning.schedule import Schedule
from optimizer.recognition.library import routines_of


@dataclass(frozen=True)
class Options:
    fp: Literal["strict", "reassociate"] = "strict"
    """Whether the sums of the user's own loops may be reordered."""
    annotations: Sequence[Path] = ()
    schedule: Path | None = None
    line_directives: bool = False
    """Keeps `__LINE__` and the compiler's messages true, for output that is compiled in place of the original."""
    prefer_library: str | None = None
    """The annotated library to call for loops that equal one of its routines. It needs `fp="reassociate"`."""


@dataclass(frozen=True)
class Setup:
    """What all files of a run share."""

    options: Options
    catalog: Catalog
    schedule: Schedule | None
    stand_alone: bool = False
    """Whether the calls go to a meaning's plain loops, not to a tuned library, so that every rewrite gains."""
    preferred: Sequence[Routine] = ()


def prepare(options: Options) -> Setup:
    if options.fp not in ("strict", "reassociate"):
        raise ValueError(f"fp must be 'strict' or 'reassociate', not {options.fp!r}")
    if options.prefer_library is not None and options.fp == "strict":
        raise ValueError("prefer_library needs fp='reassociate'")
    shipped()
    load_templates()
    schedule = Schedule.load(Path(options.schedule)) if options.schedule else None
    catalog = load_catalog([Path(path) for path in options.annotations])
    preferred = () if options.prefer_library is None else routines_of(options.prefer_library, catalog)
    return Setup(options, catalog, schedule, preferred=preferred)
