"""The templates."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

Lines = list[str]

_WIDTH = 120
_BREAK = re.compile(r"(?:,| [-+*/?:]| &&| \|\|) ")


def indented(lines: Iterable[str], levels: int = 1) -> Lines:
    return [line if line.startswith("#") or not line else "    " * levels + line for line in lines]


def wrapped(lines: Iterable[str]) -> Lines:
    """Long lines of code are broken after a comma or an operator, as far outside brackets as can be."""
    result = []
    for line in lines:
        indent = line[: len(line) - len(line.lstrip())] + " " * 8
        while len(line) > _WIDTH and not line.startswith("#") and '"' not in line and "/*" not in line:
            places = [found.end() for found in _BREAK.finditer(line, max(len(indent), _WIDTH // 2), _WIDTH + 1)]
            if not places:
                break
            at = min(
                reversed(places), key=lambda at: line.count("(", 0, at) - line.count(")", 0, at) + (line[at - 2] != ",")
            )
            result.append(line[: at - 1])
            line = indent + line[at:]
        result.append(line)
    return result


def render(template: str, **values: object) -> Lines:
    return [line for line in environment().get_template(f"{template}.c.j2").render(values).split("\n") if line != "\0"]


def load_templates() -> None:
    """Compiles them all, so that child processes need not."""
    for name in environment().list_templates(extensions=["j2"]):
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
