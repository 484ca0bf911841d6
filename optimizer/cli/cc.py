"""`annopt cc`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared


def cc(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="COMMAND", help="The compiler and its arguments.")],
    build: Annotated[
        Path | None, typer.Option("-p", metavar="BUILD", help="Read helpers from BUILD/compile_commands.json.")
    ] = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    prefer_library: shared.PreferLibrary = None,
    lock: shared.Lock = None,
    machine: shared.Machine = None,
    data: shared.Data = None,
    target: shared.Target = None,
    cublas: shared.Cublas = None,
    shadow: shared.Shadow = False,
    tolerance: shared.Tolerance = None,
    threads: shared.Threads = None,
    functions: shared.Functions = None,
    include: shared.Include = None,
    exclude: shared.Exclude = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="Say what was done, and what blocked it.")] = False,
) -> None:
    """Run a compiler on optimized copies of its sources."""
    from optimizer.launcher.invocation import pass_if_plain

    options = shared.options_of(context, line_directives=True)
    invocation = pass_if_plain(command)
    from optimizer.launcher.launch import launch

    def tell(outcome: optimizer.Outcome) -> None:
        if verbose and outcome.rewrites and "-E" not in invocation.names:
            sys.stderr.write(optimizer.summary(outcome))
            sys.stderr.flush()

    raise typer.Exit(launch(invocation, options, build, tell))
