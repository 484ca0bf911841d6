"""`.annopt.yaml`: a project's settings. docs/command-line.md describes it for users."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from optimizer import yamlfile
from optimizer.errors import InputError
from optimizer.scope import globs
from optimizer.scope.rules import rules_named

NAMES = (".annopt.yaml", ".annopt.yml")


def _pattern(text: str) -> str:
    globs.compiled((text,))
    return text


def _rule(text: str) -> str:
    rules_named(text)
    return text


_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_Patterns = Annotated[tuple[Annotated[str, AfterValidator(_pattern)], ...], _ONE_OR_MORE]


class Commands(yamlfile.Strict):
    """What `--build`, `--run` and `--ignore` give."""

    build: str = Field(min_length=1)
    run: str = Field(min_length=1)
    ignore: Annotated[tuple[re.Pattern[str], ...], _ONE_OR_MORE] = ()


class Settings(yamlfile.Strict):
    format: Literal[1] = 1
    build: str = ""
    baseline: str = ""
    program: Commands | None = None
    fp: Literal["strict", "reassociate"] = "strict"
    threads: bool = True
    target: Literal["openmp", "cuda"] = "openmp"
    cublas: bool = False
    annotations: Annotated[tuple[str, ...], _ONE_OR_MORE] = ()
    patterns: Annotated[tuple[str, ...], _ONE_OR_MORE] = ()
    discovery: bool = True
    prefer_library: str | None = None
    include: _Patterns = ()
    exclude: _Patterns = ()
    lock: str = ""
    machine: str = ""
    profile: str = ""
    hot: float = Field(default=1.0, ge=0, le=100)
    disable: Annotated[tuple[Annotated[str, AfterValidator(_rule)], ...], _ONE_OR_MORE] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.prefer_library is not None and self.fp == "strict":
            raise ValueError("`prefer_library` needs `fp: reassociate`: a library adds in an order of its own")
        return self


@dataclass(frozen=True)
class Config:
    settings: Settings
    folder: Path
    """The base of its paths and patterns."""

    def path(self, text: str) -> Path | None:
        return self.folder / os.path.expanduser(text) if text else None  # noqa: PTH111


def nearest(folder: Path) -> Path | None:
    """The configuration file in this folder or the closest above it."""
    start = Path(os.path.normpath(folder.absolute()))
    return next(filter(os.path.isfile, (each / name for each in (start, *start.parents) for name in NAMES)), None)


def load_config(path: Path | None) -> Config:
    """Without a file, the defaults."""
    if path is None:
        return Config(Settings.model_construct(), Path.cwd())
    document = yamlfile.load(path, Settings, may_be_empty=True)
    config = Config(document.value, path.absolute().parent)
    for key in ("annotations", "patterns"):
        for at, name in enumerate(getattr(config.settings, key)):
            if not os.path.exists(config.path(name) or ""):  # noqa: PTH110
                raise InputError(path, document.line(key, at), f"there is no file or folder `{name}`")
    return config
