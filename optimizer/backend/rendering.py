"""The templates."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

Lines = list[str]

_WIDTH = 120
_BREAK = re.compile(r"(?:,| [-+*/?:=]| &&| \|\|) ")
_SPACE = re.compile(r" (?=[^ {])")
_PENALTY = {",": 0, "&": 0.5, "|": 0.5, "*": 1.5, "/": 1.5, "=": 2}
_TEXT = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|/\*.*?(?:\*/|$)|//.*""")


def indented(lines: Iterable[str], levels: int = 1) -> Lines:
    return [line if line.startswith("#") or not line else "    " * levels + line for line in lines]


def wrapped(lines: Iterable[str]) -> Lines:
    result = []
    for line in lines:
        margin = len(line) - len(code := line.lstrip())
        first, *rest = [code] if code.startswith("#") else broken(code, margin, margin + 8, _WIDTH)
        result += [line[:margin] + first, *(" " * (margin + 8) + piece for piece in rest)]
    return result


def broken(code: str, column: int, later_column: int, width: int) -> Lines:
    """A long line, cut after commas and operators, or else at spaces, as far outside brackets as can be."""
    pieces = []
    bare = _TEXT.sub(lambda found: "_" * len(found[0]), code)
    while column + len(code) > width:
        room = width - column + 1
        good, spaces = ([found.end() for found in each.finditer(bare)] for each in (_BREAK, _SPACE))
        fitting = [at for at in good if room // 3 <= at <= room] or [at for at in spaces if room // 3 <= at <= room]
        if not (fitting := fitting or [at for at in spaces if at > room][:1]):
            break
        at = min(
            reversed(fitting),
            key=lambda at: bare.count("(", 0, at) - bare.count(")", 0, at) + _PENALTY.get(bare[at - 2], 1),
        )
        pieces.append(code[: at - 1])
        code, bare, column = code[at:], bare[at:], later_column
    return [*pieces, code]


def render(template: str, **values: object) -> Lines:
    return [line for line in environment().get_template(f"{template}.c.j2").render(values).split("\n") if line != "\0"]


def load_templates() -> None:
    """Compiles them all, so that child processes need not."""
    for name in environment().list_templates(filter_func=lambda name: name.endswith(".j2") and "/" not in name):
        environment().get_template(name)


@cache
def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("optimizer.templates", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        autoescape=False,
    )
    # An empty list leaves a mark, so that its line can be dropped.
    environment.filters["lines"] = lambda lines, levels=0: "\n".join(indented(lines, levels)) or "\0"
    return environment
