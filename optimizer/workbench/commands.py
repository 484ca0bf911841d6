"""The command lines that do what the workbench does."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from optimizer.options import Options
from optimizer.workbench.choices import Choice, Edit
from optimizer.workbench.project import Project

LOCK = "annopt.lock.yaml"


def command_lines(project: Project, choice: Choice, schedules: Mapping[str, Edit]) -> dict[str, str]:
    """By action, for the folder that is open. They read the schedules from their files."""
    options, program = choice.options_in(project), project.program
    file = _word(project, choice.file)
    build = ["-p", _word(project, project.build)] if project.build else []
    common = [file, *build, *_options(project, options)]
    target = [*_valued("--target", options.target), *_switch("cublas", options.cublas)]
    tolerance = _valued("--tolerance", options.tolerance)
    steps = [word for each in schedules for word in ("--patterns", _word(project, each))]
    lock = _valued("--lock", options.lock and _word(project, options.lock))
    run = ["--build", program.build, "--run", program.run] if program else []
    run += [word for each in (program.ignore if program else ()) for word in ("--ignore", each.pattern)]
    flags = [] if project.flags is None else ["--", *(_flag(project, each) for each in project.flags)]
    lines = {
        "apply": ["optimize", *common, *target, *lock, *steps, "--in-place", *flags],
        "revert": ["revert", file],
        "verify": ["verify", *common, *lock, *steps, *run, *tolerance, *flags],
        "tune": ["tune", *common, *target, *(lock or ["--lock", LOCK]), *run, *tolerance, *flags],
    }
    return {action: shlex.join(["annopt", *words]) for action, words in lines.items() if program or action != "tune"}


def _options(project: Project, options: Options) -> Iterator[str]:
    paths = {"--annotations": options.annotations, "--patterns": options.patterns, "--profile": [options.profile]}
    paths["--config"] = [] if isinstance(options.config, bool) else [options.config]
    repeated = {flag: [_word(project, path) for path in own if path] for flag, own in paths.items()}
    repeated["--data"] = [f"{name}={_word(project, path)}" for name, path in options.data.items()]
    repeated |= {"--function": [*options.functions], "--include": [*options.include], "--exclude": [*options.exclude]}
    yield from _valued("--fp", options.fp)
    yield from (word for flag, values in repeated.items() for value in values for word in (flag, value))
    yield from _valued("--prefer-library", options.prefer_library)
    yield from (*_valued("--machine", options.machine), *_valued("--hot", options.hot))
    yield from (*_switch("threads", options.threads), *_switch("discovery", options.discovery))
    yield from ["--no-config"] * (options.config is False)


def _valued(flag: str, value: object) -> list[str]:
    return [] if value is None else [flag, str(value)]


def _switch(name: str, value: bool | None) -> list[str]:
    return [] if value is None else [f"--{name}" if value else f"--no-{name}"]


def _word(project: Project, path: Path | str) -> str:
    name = "." if Path(path).resolve() == project.root else project.name(path)
    return f"./{name}" if name.startswith(("-", "@")) else name


def _flag(project: Project, word: str) -> str:
    return _word(project, word) if word.startswith("/") and Path(word).exists() else word
