"""The options that several commands take, and the `Options` that they make."""

from __future__ import annotations

import math
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

import optimizer
from optimizer.scope import globs


class Targets(StrEnum):
    OPENMP = "openmp"
    CUDA = "cuda"


class FloatingPoint(StrEnum):
    STRICT = "strict"
    REASSOCIATE = "reassociate"


# Paths are not checked here (`readable=False`): one bad file must not stop the others.
Files = Annotated[list[Path] | None, typer.Argument(metavar="FILE", readable=False, help="C or C++ sources.")]
Build = Annotated[
    Path | None,
    typer.Option(
        "-p", metavar="BUILD", help="Take flags from BUILD/compile_commands.json; with no FILE, its files too."
    ),
]
Jobs = Annotated[
    int | None, typer.Option("-j", metavar="N", min=1, help="Files to handle at once. By default, one per core.")
]
Fp = Annotated[
    FloatingPoint | None,
    typer.Option("--fp", help="Whether hand-written sums keep their order, the default, or may be reordered."),
]
Annotations = Annotated[
    list[Path] | None,
    typer.Option("--annotations", metavar="PATH", help="A YAML file of annotations, or a folder of them. Repeatable."),
]
Discovery = Annotated[
    bool | None,
    typer.Option(
        "--discovery/--no-discovery", show_default=False, help="Whether to look for annotations that libraries ship."
    ),
]
Patterns = Annotated[
    list[Path] | None,
    typer.Option("--patterns", metavar="PATH", help="A YAML pattern or schedule, or a folder of them. Repeatable."),
]
PreferLibrary = Annotated[
    str | None,
    typer.Option(
        "--prefer-library", metavar="NAME", help="Call this annotated library for loops that equal one of its routines."
    ),
]
Schedule = Annotated[
    Path | None, typer.Option("--schedule", metavar="FILE", help="A schedule to use in place of a recipe.")
]
Lock = Annotated[
    Path | None, typer.Option("--lock", metavar="FILE.yaml", help="Use the schedules that `annopt tune` has found.")
]
Machine = Annotated[
    str | None, typer.Option("--machine", metavar="NAME", help="The machine's name in the lock. By default this one's.")
]
Threads = Annotated[
    bool | None,
    typer.Option("--threads/--no-threads", show_default=False, help="Whether fast paths may start threads."),
]
Functions = Annotated[
    list[str] | None, typer.Option("--function", metavar="NAME", help="Handle only this function. Repeatable.")
]
Include = Annotated[
    list[str] | None, typer.Option("--include", metavar="GLOB", help="Handle only the files that match. Repeatable.")
]
Exclude = Annotated[
    list[str] | None, typer.Option("--exclude", metavar="GLOB", help="Pass over the files that match. Repeatable.")
]
Profile = Annotated[
    Path | None,
    typer.Option(
        "--profile", metavar="FILE", help="Keep to the code that is hot in this `perf script` or gprof output."
    ),
]
Hot = Annotated[
    float | None,
    typer.Option("--hot", metavar="PERCENT", min=0, max=100, help="The least share of time that is hot; by default 1."),
]
Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Read FILE in place of the nearest .annopt.yaml.")
]
Target = Annotated[
    Targets | None,
    typer.Option("--target", help="With cuda, regions also get kernels in a .cu file. By default openmp."),
]
Cublas = Annotated[bool | None, typer.Option("--cublas/--no-cublas", help="Whether kernels may call cuBLAS.")]
Data = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="NAME=FILE", help="A matrix like the one in NAME, or its descriptor. Repeatable."),
]
Shadow = Annotated[
    bool, typer.Option("--shadow", help="Make a checking build: each region runs both branches and compares them.")
]
Tolerance = Annotated[
    float | None,
    typer.Option("--tolerance", metavar="X", help="Reals agree within this relative difference."),
]
BuildCommand = Annotated[
    str | None, typer.Option("--build", metavar="CMD", help="Build the whole program, in a copy of the current folder.")
]
RunCommand = Annotated[
    str | None, typer.Option("--run", metavar="CMD", help="Run it there. Its output and status are compared.")
]
Ignore = Annotated[
    list[str] | None, typer.Option("--ignore", metavar="REGEX", help="Drop the lines of output that match. Repeatable.")
]
NoConfig = Annotated[bool, typer.Option("--no-config", help="Read no .annopt.yaml.")]


def options_of(context: typer.Context, *, line_directives: bool = False) -> optimizer.Options:
    """From the command's parameters of the types above, each named as its type is, in lower case."""
    given = context.params
    fp = given.get("fp") and FloatingPoint(given["fp"])
    if given.get("prefer_library") is not None and fp is not FloatingPoint.REASSOCIATE:
        context.fail("--prefer-library needs --fp reassociate: a library adds in an order of its own.")
    if given.get("config") and given.get("no_config"):
        context.fail("Choose one of --config and --no-config.")
    if math.isnan(given.get("hot") or 0):
        context.fail("--hot must be a number.")
    if not 0 <= (given.get("tolerance") or 0) < 1:
        context.fail("--tolerance must be at least 0 and less than 1.")
    if given.get("tolerance") is not None and given.get("shadow") is False:
        context.fail("--tolerance needs --shadow.")
    for name in ("include", "exclude"):
        try:
            if given.get(name):
                globs.compiled(tuple(given[name]))
        except ValueError as error:
            context.fail(f"--{name}: {error}.")
    data = {}
    for name, _, file in (each.partition("=") for each in given.get("data") or ()):
        if not (file and re.fullmatch(r"[^\W\d]\w*((\.|->|::)[^\W\d]\w*)*", name)) or name in data:
            context.fail("--data takes NAME=FILE, with the name of a variable, and each name once.")
        data[name] = Path(file)
    paths = {name: Path(given[name]) for name in ("schedule", "profile", "config", "lock") if given.get(name)}
    return optimizer.Options(
        fp=None if fp is None else "strict" if fp is FloatingPoint.STRICT else "reassociate",
        annotations=tuple(map(Path, given.get("annotations") or ())),
        schedule=paths.get("schedule"),
        line_directives=line_directives,
        prefer_library=given.get("prefer_library"),
        threads=given.get("threads"),
        functions=tuple(given.get("functions") or ()),
        include=tuple(given.get("include") or ()),
        exclude=tuple(given.get("exclude") or ()),
        profile=paths.get("profile"),
        hot=given.get("hot"),
        config=paths.get("config") or not given.get("no_config"),
        data=data,
        target=None if given.get("target") is None else "cuda" if given["target"] == Targets.CUDA else "openmp",
        cublas=given.get("cublas"),
        shadow=bool(given.get("shadow")),
        tolerance=given.get("tolerance"),
        patterns=tuple(map(Path, given.get("patterns") or ())),
        discovery=given.get("discovery"),
        lock=paths.get("lock"),
        machine=given.get("machine"),
    )


def program_of(context: typer.Context) -> optimizer.Program | None:
    build, run, ignore = (context.params[name] for name in ("build_command", "run_command", "ignore"))
    if (build is None) != (run is None):
        context.fail("--build and --run go together.")
    if ignore and run is None:
        context.fail("--ignore needs --build and --run.")
    try:
        ignored = [re.compile(pattern) for pattern in ignore or ()]
    except re.error as error:
        context.fail(f"--ignore {error.pattern!r}: {error}.")
    return None if build is None else optimizer.Program(build, run, ignored)


def configured(options: optimizer.Options, key: Literal["build", "baseline", "lock"]) -> Path | None:
    """A setting for the whole run, from the configuration of the working folder."""
    from optimizer.scope.config import load_config

    config = load_config(options.config_file(Path()))
    return config.path(getattr(config.settings, key))


def build_of(context: typer.Context, options: optimizer.Options) -> Path | None:
    """The configured one counts only if no FILE is named: a named file may be new to the build."""
    if context.params["build"] or context.params["files"]:
        return context.params["build"] and Path(context.params["build"])
    return configured(options, "build") or context.fail("Name a FILE, or a build folder with -p.")
