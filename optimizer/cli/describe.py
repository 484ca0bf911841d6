"""`annopt describe`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.errors import InputError
from optimizer.files import write


def _show_schema(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        typer.echo(optimizer.descriptor_schema(), nl=False)
        raise typer.Exit


def describe(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(metavar="MATRIX", readable=False, help="Matrix Market, an edge list, .npz, or a descriptor."),
    ],
    output: Annotated[
        Path | None, typer.Option("-o", metavar="FILE.yaml", readable=False, help="Write a descriptor.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="List every piece and entry in the descriptor.")] = False,
    constant: Annotated[
        bool, typer.Option("--constant", help="Promise that no entry or value changes while a program runs.")
    ] = False,
    spy: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", readable=False, help="Draw the entries, coloured by part.")
    ] = None,
    generate: Annotated[
        Path | None,
        typer.Option(metavar="FILE.mtx", readable=False, help="Write a synthetic matrix that fits the descriptor."),
    ] = None,
    seed: shared.Seed = 0,
    _schema: Annotated[
        bool,
        typer.Option("--schema", callback=_show_schema, is_eager=True, help="Print the descriptors' JSON Schema."),
    ] = False,
) -> None:
    """Describe the structure of a sparse matrix or a graph."""
    from optimizer.structure.descriptor import is_descriptor
    from optimizer.structure.reading import write_matrix

    if spy and spy.suffix.lower() != ".svg":
        context.fail("--spy draws SVG, so the name must end in .svg.")
    seed %= 2**64  # NumPy takes no negative one.

    given = optimizer.load_descriptor(file) if is_descriptor(file) else None
    try:
        matrix = optimizer.synthesize(given, seed=seed) if given else optimizer.read_matrix(file)
        found = optimizer.describe(matrix, exact=exact, constant=constant or bool(given and given.constant))
        if generate:
            write_matrix(matrix if given else optimizer.synthesize(found.descriptor, seed=seed), generate)
    except ValueError as error:
        raise InputError(file, 0, str(error)) from None
    if output:
        write(output, optimizer.descriptor_yaml(found.descriptor).encode())
    if spy:
        write(spy, optimizer.spy_plot(replace(found, descriptor=given or found.descriptor)).encode())
    typer.echo(f"{file}: {'a synthetic ' * bool(given)}{optimizer.structure_summary(found)}")
