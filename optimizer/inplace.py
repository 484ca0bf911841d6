"""Change the user's files: save the rewrites of a run, or take earlier ones out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.files import read_source, replace
from optimizer.report.companions import remove_kernels, write_kernels
from optimizer.report.findings import Rewrite
from optimizer.report.outcome import Outcome


def save(outcome: Outcome) -> Outcome:
    """Write each rewrite over its source. In the result, a file that could not be written is among the errors."""
    return Outcome.of([*outcome.errors, *(_attempt(partial(_save, rewrite)) for rewrite in outcome.rewrites)])


def revert(files: Iterable[Path | str]) -> Outcome:
    """Give each file back the bytes that it had before it was optimized."""
    return Outcome.of(_attempt(partial(_revert, Path(file))) for file in files)


def _revert(path: Path) -> Rewrite:
    text = read_source(path)
    replace(path, text, clean := markers.revert(text, path))
    remove_kernels(path)
    return Rewrite(path, text, clean, ())


def _save(rewrite: Rewrite) -> Rewrite:
    write_kernels(rewrite.path, rewrite.kernels)
    replace(rewrite.path, rewrite.original, rewrite.output)
    return rewrite


def _attempt(step: Callable[[], Rewrite]) -> Rewrite | InputError:
    try:
        return step()
    except InputError as error:
        return error
