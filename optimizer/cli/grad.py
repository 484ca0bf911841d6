"""`annopt grad`."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import optimizer
from optimizer.cli import shared
from optimizer.files import check_writable, write

_NAME = r"[A-Za-z_]\w*((\.|->)\w+)*"


def grad(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="A C or C++ source.")],
    function: Annotated[str, typer.Option("--function", metavar="F", help="The function to differentiate.")],
    wrt: Annotated[
        list[str], typer.Option("--wrt", metavar="ARG[,ARG...]", help="The arguments to differentiate by. Repeatable.")
    ],
    output: Annotated[
        Path | None, typer.Option("-o", metavar="OUT", readable=False, help="Write to OUT, not to standard output.")
    ] = None,
    of: Annotated[
        list[str] | None,
        typer.Option(
            "--of",
            metavar="ARG[,ARG...]",
            help="The arrays that are results. By default none if F returns a real, else all that it writes.",
        ),
    ] = None,
    length: Annotated[
        list[str] | None,
        typer.Option(metavar="ARG=LENGTH", help="An array's number of elements, as C in F's parameters. Repeatable."),
    ] = None,
    memory: Annotated[
        str, typer.Option(metavar="SIZE", help="The most bytes for the checkpoints of time loops, as in 512M.")
    ] = "1G",
    build: Annotated[
        Path | None,
        typer.Option("-p", metavar="BUILD", help="Take flags and helpers from BUILD/compile_commands.json."),
    ] = None,
    fp: shared.Fp = None,
    annotations: shared.Annotations = None,
    discovery: shared.Discovery = None,
    threads: shared.Threads = None,
    config: shared.Config = None,
    no_config: shared.NoConfig = False,
) -> None:
    """Generate the reverse-mode gradient of a function, as stand-alone C."""
    inputs, results = ([name.strip() for each in given or () for name in each.split(",")] for given in (wrt, of))
    for option, names in (("--wrt", inputs), ("--of", results)):
        if not all(re.fullmatch(_NAME, name) for name in names):
            context.fail(f"{option} takes the names of parameters, with commas between them.")
    lengths: dict[str, str] = {}
    for name, _, value in (map(str.strip, each.partition("=")) for each in length or ()):
        if not (value and re.fullmatch(_NAME, name)) or name in lengths:
            context.fail("--length takes ARG=LENGTH, as in --length x=n, and each name once.")
        lengths[name] = value
    if not (size := re.fullmatch(r"(\d{1,18})|(\d{1,6})([KMGT])(?:i?B)?", memory, re.IGNORECASE | re.ASCII)):
        context.fail("--memory takes a number of bytes, or one followed by K, M, G or T.")
    if output:
        if os.path.realpath(output) in map(os.path.realpath, (file, *(annotations or ()))):
            context.fail("-o would overwrite the source or an annotation file.")
        check_writable(output)

    options = shared.options_of(context)
    made = optimizer.generate_gradient(
        file,
        function,
        inputs,
        of=results,
        lengths=lengths,
        memory=int(size[1]) if size[1] else int(size[2]) << 10 * " KMGT".index(size[3].upper()),
        build=shared.build_of(context, options, [file]),
        flags=context.obj,
        options=options,
    )
    text = made.text.encode(errors="surrogateescape")
    if output:
        write(output, text)
    else:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    verbs = ("written" if at < len(inputs) else "read" for at in range(len(made.lengths)))
    notes = [f"{name}, elements {verb}: {count}" for verb, (name, count) in zip(verbs, made.lengths, strict=True)]
    notes += ["Elements beyond these keep their values. For a longer array, give --length ARG=LENGTH.", *made.steps]
    typer.echo("\n  ".join((f"{made.prototype};", *notes)), err=True)
