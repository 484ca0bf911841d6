"""`annopt gui`."""

from __future__ import annotations

import gc
import os
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.errors import InputError


def gui(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(metavar="PATH", readable=False, help="A source, or a folder with a compile database.")
    ],
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, show_default=False, help="By default a free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
    build: shared.Build = None,
    build_command: shared.BuildCommand = None,
    run_command: shared.RunCommand = None,
    ignore: shared.Ignore = None,
    tolerance: shared.Tolerance = None,
    target: shared.Target = None,
    cublas: shared.Cublas = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    patterns: shared.Patterns = None,
    lock: shared.Lock = None,
    machine: shared.Machine = None,
    data: shared.Data = None,
    threads: shared.Threads = None,
    profile: shared.Profile = None,
    hot: shared.Hot = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
    jobs: shared.Jobs = None,
) -> None:
    """Browse, steer and try the rewrites in a web browser."""
    import webbrowser

    options, program = shared.options_of(context), shared.program_of(context)
    if not build and os.path.isfile(source := Path(os.path.realpath(path))):  # noqa: PTH113
        given = options.config if isinstance(options.config, bool) else options.config.absolute()
        with chdir(source.parent):  # The command lines on the page are run there.
            build = shared.build_of(context, replace(options, config=given), [source])
    bench = optimizer.Workbench(path, build=build, flags=context.obj, options=options, program=program, jobs=jobs)
    with bench:
        if not bench.last_listing():  # Else the page comes first, and then starts the scan.
            bench.scan()
        try:
            from optimizer.gui.server import Server
        except ModuleNotFoundError:
            raise InputError("annopt gui", 0, "it needs FastAPI and uvicorn: pip install 'annopt[gui]'") from None
        server = Server(bench, port)
        gc.freeze()
        gc.enable()
        with suppress(KeyboardInterrupt):
            typer.echo(server.url)
            typer.echo("Press Ctrl-C to stop.", err=True)
            if not no_browser:
                Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
            server.run()
