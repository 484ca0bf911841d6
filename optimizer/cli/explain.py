"""`annopt explain`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.cli.terminal import show


def explain(
    context: typer.Context,
    place: Annotated[str, typer.Argument(metavar="FILE:LINE", help="A line of a source, or the name of a rule.")],
    build: shared.Build = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    prefer_library: shared.PreferLibrary = None,
    schedule: shared.Schedule = None,
    lock: shared.Lock = None,
    machine: shared.Machine = None,
    data: shared.Data = None,
    target: shared.Target = None,
    cublas: shared.Cublas = None,
    threads: shared.Threads = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    jobs: shared.Jobs = None,
) -> None:
    """Show what annopt does to the code at a line, or what stops it."""
    from optimizer.scope.rules import RULES

    if rule := RULES.get(place.lower()):
        show(f"{rule.name} ({rule.level}): {rule.title}.\n\n{rule.description}\n\n{rule.remedy}\n")
        return
    # As compilers and `annopt check` print it, a column and a colon may follow.
    if not (parts := re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", place, re.DOTALL)):
        context.fail(f"Name a line, as in `solver.c:42`, or one of the rules: {', '.join(RULES)}.")
    options, file = shared.options_of(context), Path(parts[1])
    build = shared.build_of(context, options, [file])
    show(optimizer.explain(file, int(parts[2]), build=build, flags=context.obj, options=options, jobs=jobs))
