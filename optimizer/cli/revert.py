"""`annopt revert`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli.terminal import finish


def revert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", readable=False, help="Files that annopt rewrote.")],
) -> None:
    """Take annopt's code out, and restore the original bytes."""
    outcome = optimizer.revert(files)
    lines = (f"{done.path}: {'reverted' if done.changed else 'nothing to revert'}\n" for done in outcome.rewrites)
    finish(outcome, "".join(lines))
