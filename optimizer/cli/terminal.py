"""What the commands show. Standard output carries only their result."""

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


def show(text: str) -> None:
    """On standard output. Bytes of a source that are not UTF-8 come out as they were."""
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


@contextmanager
def progress_bar(label: str = "optimizing") -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # No refreshing thread: the run forks, and a child would inherit the locks that the thread holds.
    with Progress(
        label,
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
