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


class EdgeFormat(Strict):
    """Of a graph's blocked edges."""

    format: Literal[1]
    name: str
    description: str
    types: str
    pack: str
    variables: tuple[str, ...]
    """Those that `visit` declares."""
    visit: str
    """C that comes to each edge of one block, with `EDGE(row, column, values)`.

    The row and the column count from those of the declaration `CORNER(row, column)`."""


class Variant(NamedTuple):
    number: int
    name: str
    format: str
    parameter: int


@cache
def formats() -> tuple[Format, ...]:
    paths = (Path(str(files("optimizer.patterns"))) / "formats").glob("*.yaml")
    return tuple(sorted((load(path, Format).value for path in paths), key=lambda each: each.rank))


@cache
def edge_format() -> EdgeFormat:
    return load(Path(str(files("optimizer.patterns"))) / "formats/edges/tiles.yaml", EdgeFormat).value


def variants() -> list[Variant]:
    every = ((name, each.name, parameter) for each in formats() for name, parameter in each.variants.items())
    return [Variant(number, *each) for number, each in enumerate(every)]
