"""The templates of pictures and pages. Every value is escaped, so a user's text stays text."""

from __future__ import annotations

import re
from functools import cache

from jinja2 import Environment

from optimizer.backend.rendering import environment

_FORBIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
"""What XML or UTF-8 cannot hold, and what would reorder the text around it."""


def markup(template: str, **values: object) -> str:
    return _environment().get_template(f"pictures/{template}.j2").render(values).strip() + "\n"


def printable(text: str) -> str:
    return _FORBIDDEN.sub("?", text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def scaled(value: float, unit: str) -> str:
    """`scaled(64e6, "B")` is `64 MB`."""
    value = float(f"{value:.3g}")
    power = sum(value >= 1000**each for each in range(1, 7))
    return f"{value / 1000**power:.3g} {' kMGTPE'[power].strip()}{unit}"


@cache
def _environment() -> Environment:
    return environment().overlay(autoescape=True, finalize=_finished)


def _finished(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return printable(value) if type(value) is str else value
