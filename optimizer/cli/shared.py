"""The options that several commands take, and the `Options` that they make."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import optimizer
from optimizer.errors import InputError
from optimizer.scope import globs


class Targets(StrEnum):
    OPENMP = "openmp"
    CUDA = "cuda"


class FloatingPoint(StrEnum):
    STRICT = "strict"
    REASSOCIATE = "reassociate"


_how = partial(typer.Option, rich_help_panel="How code is rewritten")
_what = partial(typer.Option, rich_help_panel="Which code")
_comparing = partial(typer.Option, rich_help_panel="Comparing results")


def _tolerance(context: typer.Context, given: float | None) -> float | None:
    if not (0 <= (given or 0) < math.inf or context.resilient_parsing):
        context.fail("--tolerance must be a finite number, and at least 0.")
    return given


# Paths are not checked here (`readable=False`): one bad file must not stop the others.
Files = Annotated[list[Path] | None, typer.Argument(metavar="FILE", readable=False, help="C or C++ sources.")]
Build = Annotated[
    Path | None,
    typer.Option(
        "-p", metavar="BUILD", help="Take flags from BUILD/compile_commands.json; with no FILE, its files too."
    ),
]
Jobs = Annotated[
    int | None, typer.Option("-j", metavar="N", min=1, help="Files to handle at once. By default one per core.")
]
Fp = Annotated[
    FloatingPoint | None,
    _how("--fp", help="Whether hand-written sums keep their order, the default, or may be reordered."),
]
Annotations = Annotated[
    list[Path] | None,
    _how("--annotations", metavar="PATH", help="A YAML file of annotations, or a folder of them."),
]
Discovery = Annotated[
    bool | None,
    _how(
        "--discovery/--no-discovery",
        show_default=False,
        help="Whether to look for annotations that libraries ship. By default yes.",
    ),
]
Patterns = Annotated[
    list[Path] | None,
    _how("--patterns", metavar="PATH", help="A YAML pattern or schedule, or a folder of them."),
]
PreferLibrary = Annotated[
    str | None,
    _how(
        "--prefer-library", metavar="NAME", help="Call this annotated library for loops that equal one of its routines."
    ),
]
Schedule = Annotated[
    Path | None, _how("--schedule", metavar="FILE.yaml", help="A schedule to use in place of a recipe.")
]
Lock = Annotated[
    Path | None, _how("--lock", metavar="FILE.yaml", help="Use the schedules that `annopt tune` has found.")
]
Machine = Annotated[
    str | None, _how("--machine", metavar="NAME", help="The machine's name in the lock. By default this one's.")
]
Threads = Annotated[
    bool | None,
    _how("--threads/--no-threads", show_default=False, help="Whether fast paths may start threads. By default yes."),
]
Functions = Annotated[list[str] | None, _what("--function", metavar="NAME", help="Handle only this function.")]
Include = Annotated[list[str] | None, _what("--include", metavar="GLOB", help="Handle only the files that match.")]
Exclude = Annotated[list[str] | None, _what("--exclude", metavar="GLOB", help="Pass over the files that match.")]
Profile = Annotated[
    Path | None,
    _what("--profile", metavar="FILE", help="Keep to the code that is hot in this `perf script` or gprof output."),
]
Hot = Annotated[
    float | None,
    _what("--hot", metavar="PERCENT", min=0, max=100, help="The least share of time that is hot. By default 1."),
]
Config = Annotated[
    Path | None, _how("--config", metavar="FILE.yaml", help="Read this in place of the nearest .annopt.yaml.")
]
Target = Annotated[
    Targets | None,
    _how("--target", help="With cuda, regions also get kernels in a .cu file. By default openmp."),
]
Cublas = Annotated[bool | None, _how("--cublas/--no-cublas", help="Whether kernels may call cuBLAS. By default no.")]
Data = Annotated[
    list[str] | None,
    _how("--data", metavar="NAME=FILE", help="A matrix like the one in NAME, or its descriptor."),
]
Shadow = Annotated[
    bool, _comparing("--shadow", help="Make a checking build: each region runs both branches and compares them.")
]
Tolerance = Annotated[
    float | None,
    _comparing("--tolerance", metavar="X", callback=_tolerance, help="Reals agree within this relative difference."),
]
BuildCommand = Annotated[
    str | None, _comparing("--build", metavar="CMD", help="Build the whole program, in a copy of the current folder.")
]
RunCommand = Annotated[
    str | None, _comparing("--run", metavar="CMD", help="Run it there. Its output and status are compared.")
]
Ignore = Annotated[
    list[str] | None, _comparing("--ignore", metavar="REGEX", help="Drop the lines of output that match.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Another number gives other random choices.")]
NoConfig = Annotated[bool, _how("--no-config", help="Read no .annopt.yaml.")]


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
    if (given.get("tolerance") or 0) >= 1:
        context.fail("--tolerance must be less than 1.")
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
    return None if build is None else optimizer.Program(build, run, ignored(context))


def ignored(context: typer.Context) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in context.params["ignore"] or ()]
    except re.error as error:
        context.fail(f"--ignore {error.pattern!r} is no regular expression: {error}.")


def configured(options: optimizer.Options, key: Literal["build", "baseline", "lock"]) -> Path | None:
    """A setting for the whole run, from the configuration of the working folder."""
    from optimizer.scope.config import load_config

    config = load_config(options.config_file(Path()))
    return config.path(getattr(config.settings, key))


def build_of(context: typer.Context, options: optimizer.Options, files: Sequence[Path] | None = None) -> Path | None:
    """For named files, the configured one counts only if it lists them all: a file may be new to the build."""
    files = files or context.params.get("files")
    if context.params["build"]:
        return Path(context.params["build"])
    if not files:
        return configured(options, "build") or context.fail("Name a FILE, or a build folder with -p.")
    from optimizer.frontend.commands import find_commands

    with suppress(InputError):
        if context.obj is None and (build := configured(options, "build")):
            return None if any(isinstance(each, InputError) for each in find_commands(files, build)) else build
    return None
