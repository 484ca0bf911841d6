"""Before any work is done: what a command is to write can be written, and is nothing else that it was given."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import typer

from optimizer.files import check_writable

RESULTS = ("--report", "--chart", "--spy", "--generate", "--export-fixes")
"""Options that name a file to write, and never one of code."""
_CODE = frozenset({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl"})


def check_outputs(context: typer.Context, *results: str) -> None:
    """`results` are further options of that kind in this run."""
    given = list(_paths(context))
    for at, (names, path) in enumerate(given):
        is_result = any(name in names for name in (*RESULTS, *results))
        if not (is_result or "--output" in names):
            continue
        # A rewrite holds all of its source, so it may replace that.
        is_rewrite = not is_result and context.command.name == "optimize"
        for others, other in given[:at] + given[at + 1 :]:
            if (others or not is_rewrite) and _identity(other) == _identity(path):
                what = f"the file of {others[0]}" if others else "the source"
                context.fail(f"{names[0]} would overwrite {what}, {other}.")
        if is_result and path.suffix.lower() in _CODE:
            context.fail(f"{names[0]} writes no code, and as {path} it would overwrite a source or pass for one.")
        check_writable(path)


def _paths(context: typer.Context) -> Iterator[tuple[list[str], Path]]:
    """Each with the names of its option; an argument has none."""
    for parameter in context.command.params:
        names = parameter.opts if parameter.param_type_name == "option" else []
        value = context.params.get(parameter.name or "")
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, Path):
                yield names, each
            elif each and "--data" in names:
                yield names, Path(each.partition("=")[2])


def _identity(path: Path) -> object:
    """The same for all names of a file."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
