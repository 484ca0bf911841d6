"""The templates."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

Lines = list[str]


def indented(lines: Iterable[str], levels: int = 1) -> Lines:
    return [line if line.startswith("#") or not line else "    " * levels + line for line in lines]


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
        autoescape=False,  # noqa: S701
    )
    # An empty list leaves a mark, so that its line can be dropped.
    environment.filters["lines"] = lambda lines, levels=0: "\n".join(indented(lines, levels)) or "\0"
    return environment
