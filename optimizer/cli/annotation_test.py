"""`annopt annotation test`."""

# ruff: noqa: PT028
from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from optimizer.cli import shared
from optimizer.cli.terminal import show


def test(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml", readable=False, help="An annotation file.")],
    routine: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Test only this routine.")] = None,
    annotations: shared.Annotations = None,
    tolerance: shared.Tolerance = None,
    seed: shared.Seed = 0,
) -> None:
    """Run each meaning and the real routine on generated arguments, and compare them."""
    from optimizer.conformance.results import conformance_text
    from optimizer.conformance.run import check_conformance

    result = check_conformance(
        file, context.obj or (), routines=routine or (), annotations=annotations or (), tolerance=tolerance, seed=seed
    )
    show(conformance_text(result))
    raise typer.Exit(1 if result.failed else 2 if result.is_blocked else 0)
