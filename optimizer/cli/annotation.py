"""`annopt annotation` and its commands."""

from __future__ import annotations

import typer

annotation = typer.Typer(no_args_is_help=True, help="Write, check and test annotations.")
