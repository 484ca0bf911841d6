"""The formats of a packed matrix, from `patterns/formats/`."""

from __future__ import annotations

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal, NamedTuple

from optimizer.yamlfile import Strict, load

FALLBACK = "rows"
"""Fits every chunk."""


class Format(Strict):
    format: Literal[1]
    name: str
    description: str
    rank: int
    """A chunk takes the first format that fits it."""
    variants: dict[str, int]
    """By their names, the parameters with which it is tried."""
    pack: str
    """C that defines `$pack_NAME`, which returns null if the chunk does not fit."""
    multiply: str


class Variant(NamedTuple):
    number: int
    name: str
    format: str
    parameter: int


@cache
def formats() -> tuple[Format, ...]:
    paths = (Path(str(files("optimizer.patterns"))) / "formats").glob("*.yaml")
    return tuple(sorted((load(path, Format).value for path in paths), key=lambda each: each.rank))


def variants() -> list[Variant]:
    every = ((name, each.name, parameter) for each in formats() for name, parameter in each.variants.items())
    return [Variant(number, *each) for number, each in enumerate(every)]
