"""What the commands show on standard error. Standard output carries only the diff."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

import optimizer


def finish(outcome: optimizer.Outcome, summary: str) -> None:
    """Errors come last, where they are seen."""
    if outcome.rewrites:
        sys.stderr.write(summary)
    sys.stderr.writelines(f"{error}\n" for error in outcome.errors)
    if outcome.errors:
        raise typer.Exit(2)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # No refreshing thread: the run forks, and a child would inherit the locks that the thread holds.
    with Progress(
        "optimizing",
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
