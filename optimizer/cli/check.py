"""`annopt check`."""

from __future__ import annotations

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.cli.outputs import check_outputs
from optimizer.cli.terminal import progress_bar, show
from optimizer.errors import InputError
from optimizer.files import write


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    HTML = "html"


def check(
    context: typer.Context,
    files: shared.Files = None,
    build: shared.Build = None,
    format_: Annotated[Format, typer.Option("--format", help="How to print the findings.")] = Format.TEXT,
    output: Annotated[
        Path | None,
        typer.Option("-o", metavar="OUT", readable=False, help="Write them to OUT, and print text."),
    ] = None,
    diff: Annotated[bool, typer.Option("--diff", help="In text, print each finding's diff.")] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE.json", readable=False, help="Leave out the findings that it lists.")
    ] = None,
    update_baseline: Annotated[
        bool, typer.Option("--update-baseline", help="Write the findings to the baseline.")
    ] = False,
    changed: Annotated[
        str | None, typer.Option(metavar="RANGE", help="Keep to the lines that this git revision or range changed.")
    ] = None,
    export_fixes: Annotated[
        Path | None,
        typer.Option(metavar="FILE.yaml", readable=False, help="Write the fixes for clang-apply-replacements."),
    ] = None,
    exit_zero: Annotated[
        bool, typer.Option("--exit-zero", help="Exit with 0 despite findings, but not errors.")
    ] = False,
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
    functions: shared.Functions = None,
    include: shared.Include = None,
    exclude: shared.Exclude = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    jobs: shared.Jobs = None,
) -> None:
    """Report missed optimizations, stale fast paths and misused routines. Writes no source."""
    options = shared.options_of(context)
    build = shared.build_of(context, options)
    baseline = baseline or shared.configured(options, "baseline")
    if update_baseline and baseline is None:
        context.fail("--update-baseline needs --baseline FILE, or `baseline` in .annopt.yaml.")
    if update_baseline and (changed is not None or functions):
        context.fail("--update-baseline takes all findings of a file, so it cannot go with --changed or --function.")
    context.params["baseline"] = baseline
    check_outputs(context, "--output", *["--baseline"] * update_baseline)

    try:
        known = None
        if baseline:
            is_new = update_baseline and not baseline.exists()
            known = optimizer.Baseline(baseline) if is_new else optimizer.Baseline.load(baseline)
        with progress_bar("checking") as progress:
            review = optimizer.check(
                files or (),
                build=build,
                flags=context.obj,
                options=options,
                changed=changed,
                jobs=jobs,
                progress=progress,
            )
        if known and update_baseline:
            (known := known.updated(review)).save()
        review = known.subtract(review) if known else review
    except InputError as error:
        review = optimizer.Review((), (error,))

    if export_fixes:
        write(export_fixes, optimizer.review_fixes(review).encode(errors="surrogateescape"))
    if output:
        write(output, _formatted(review, format_, diff, color=False).encode(errors="surrogateescape"))
    color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    show(_formatted(review, Format.TEXT if output else format_, diff, color=color))
    if review.files or not review.errors:
        sys.stderr.write(optimizer.review_summary(review, diffs=diff or format_ is not Format.TEXT))
    sys.stderr.writelines(f"{error}\n" for error in review.errors)
    raise typer.Exit(2 if review.errors else int(bool(review.diagnostics) and not exit_zero))


def _formatted(review: optimizer.Review, format_: Format, diffs: bool, *, color: bool) -> str:
    if format_ is Format.SARIF:
        return optimizer.review_sarif(review, optimizer.__version__)
    if format_ is Format.HTML:
        return optimizer.review_html(review)
    if format_ is Format.JSON:
        return optimizer.review_json(review)
    return optimizer.review_text(review, diffs=diffs, color=color)
