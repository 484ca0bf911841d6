"""`annopt annotation`: the commands for those who write annotations."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from optimizer.cli import terminal
from optimizer.cli.annotation_test import test
from optimizer.cli.conventions import App
from optimizer.cli.shared import Annotations
from optimizer.errors import InputError, suggestion
from optimizer.files import read_source, write

annotation = App(no_args_is_help=True, help="Write, check and test annotations.")

_FLAGS = "Words after `--` are compiler flags for the library's headers, as in `-- -Iinclude`."


@annotation.command(epilog="Words after `--` are the flags with which the library is compiled.")
def init(
    context: typer.Context,
    header: Annotated[Path, typer.Argument(metavar="HEADER", readable=False, help="The library's C header.")],
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="SOURCE", readable=False, help="Files that define its routines.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", metavar="FILE.yaml", readable=False, help="Write to this new file, not to standard output."),
    ] = None,
) -> None:
    """Draft an annotation file from a header and its sources."""
    from optimizer.authoring.draft import draft_annotations, draft_summary

    draft = draft_annotations(header, sources or (), context.obj, output.parent if output else None)
    if not output:
        terminal.show(draft.text)
    elif output.is_file() and read_source(output).strip() not in (b"", draft.text.encode().strip()):
        raise InputError(output, 0, "the file exists, and a draft would replace the work in it; name another")
    else:
        write(output, draft.text.encode())
    typer.echo(draft_summary(draft), err=True, nl=False)


@annotation.command(epilog=_FLAGS)
def lint(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", readable=False, help="YAML files, or folders of them. By default the shipped."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 1 if there is a warning.")] = False,
) -> None:
    """Check annotation files against the schema and the library's headers."""
    from optimizer.authoring.faults import lint_text
    from optimizer.authoring.lint import lint_annotations

    result = lint_annotations(files or (), context.obj or ())
    typer.echo(lint_text(result), err=True, nl=False)
    raise typer.Exit(2 if result.errors else 1 if strict and result.faults else 0)


annotation.command(epilog="Words after `--` are compiler and linker flags, and may name the library's sources.")(test)


@annotation.command(epilog=_FLAGS)
def show(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="An annotated routine, such as cblas_daxpy.")],
    annotations: Annotations = None,
) -> None:
    """Print a routine's meaning as annopt sees it, with its reads, writes and pattern."""
    from optimizer.authoring.show import routine_text, show_routine

    terminal.show(routine_text(show_routine(name, annotations or (), context.obj or ())))


@annotation.command("list", epilog="The folders of `-I` flags after `--` are searched too.")
def list_(
    context: typer.Context,
    library: Annotated[
        str | None,
        typer.Argument(metavar="LIBRARY", help="List the routines of this library, or of `gsl` for `gsl-*`."),
    ] = None,
    routines: Annotated[bool, typer.Option("--routines", help="List every routine, in place of the files.")] = False,
    annotations: Annotations = None,
) -> None:
    """List the installed annotation files, and where each came from."""
    from optimizer.authoring.inventory import inventory_text, list_annotations

    found = list_annotations(annotations or (), context.obj or ())
    files = [each for each in found.files if library is None or f"{each.library}-".startswith(f"{library}-")]
    if files:
        terminal.show(inventory_text(files, routines=routines or library is not None))
    errors = list(found.errors)
    if library is not None and not files:
        hint = suggestion(library, (each.library for each in found.files))
        errors.append(InputError(library or "LIBRARY", 0, f"no installed annotation has this library{hint}"))
    if errors:
        typer.echo("\n".join(map(str, errors)), err=True)
        raise typer.Exit(2)


@annotation.command()
def schema(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page instead.")] = False,
) -> None:
    """Print the format of annotation files as JSON Schema, for editors."""
    from optimizer.authoring.reference import annotation_reference, annotation_schema

    terminal.show(annotation_reference() if markdown else json.dumps(annotation_schema(), indent=2) + "\n")
