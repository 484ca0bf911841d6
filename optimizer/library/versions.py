"""The versions of a library for which an annotation holds, and how its headers tell theirs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from optimizer.yamlfile import Strict

Version = tuple[int, ...]
_DOTTED = re.compile(r"[0-9]{1,18}(\.[0-9]{1,18})*")


def _macro(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"`{name}` is not the name of a macro")
    return name


def _bound(given: object) -> object:
    if isinstance(given, float):
        raise ValueError("put a version with a dot in quotes, as YAML reads 3.10 as the number 3.1")
    if given is not None and not _DOTTED.fullmatch(str(given)):
        raise ValueError(f'`{given}` is not a version; write numbers with dots between them, as in "2.7"')
    return given


_Macro = Annotated[str, AfterValidator(_macro)]
_Bound = Annotated[str | int | None, BeforeValidator(_bound)]


class Versions(Strict):
    """The versions of the library for which the file holds: one of `macros`, `number` and `string`, and a range."""

    macros: tuple[_Macro, ...] = Field(default=(), max_length=6)
    """The macros with the parts of the version, the major one first."""
    number: _Macro = ""
    """A macro with the version packed into one integer. The range is then given in such integers."""
    string: _Macro = ""
    """A macro with the version as a string. Its first numbers with dots between them count."""
    header: str = Field(default="", pattern=r"^[^<>\r\n]*$")
    """The header that defines the macros, if a program may do without it. By default, the file's `headers`."""
    at_least: _Bound = None
    """The first version for which the file holds, in quotes if it has a dot. Parts that are left out are 0."""
    below: _Bound = None
    """The first version for which it no longer holds."""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if sum(map(bool, (self.macros, self.number, self.string))) != 1 or not all(self.names):
            raise ValueError("`versions` needs one of `macros`, `number` and `string`")
        if not (self._first or self._stop):
            raise ValueError("`versions` needs `at_least`, `below` or both")
        if not self.string and (parts := max(len(self._first), len(self._stop))) > len(self.names):
            raise ValueError(f"the range has a version of {parts} parts, but the macros give {len(self.names)}")
        if self._stop and not _is_before(self._first, self._stop):
            raise ValueError(f"no version is at least {self.at_least or 0} and below {self.below}")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.macros or (self.number or self.string,)

    @property
    def _first(self) -> Version:
        return () if self.at_least is None else version_in(str(self.at_least))

    @property
    def _stop(self) -> Version:
        return () if self.below is None else version_in(str(self.below))

    def admits(self, version: Version) -> bool:
        return not _is_before(version, self._first) and (not self._stop or _is_before(version, self._stop))

    def condition(self) -> str:
        """The same test for `#if`, of macros that are integers."""
        tests = [_compared(self.names, ">=", self._first)] if self._first else []
        return " && ".join(tests + ([_compared(self.names, "<", self._stop)] if self._stop else []))

    def __str__(self) -> str:
        ends = (("at least", self.at_least), ("below", self.below))
        return " and ".join(f"{words} {bound}" for words, bound in ends if bound is not None)


def version_in(text: str) -> Version:
    """`libz2 1.4.0-rc1` gives (1, 4, 0). Empty if the text has no number."""
    found = [match[0] for match in _DOTTED.finditer(text)]
    best = next((each for each in found if "." in each), found[0] if found else "")
    return tuple(map(int, best.split("."))) if best else ()


def _is_before(one: Version, other: Version) -> bool:
    return one + (0,) * (len(other) - len(one)) < other + (0,) * (len(one) - len(other))


def _compared(names: Sequence[str], operator: str, bound: Version) -> str:
    name, part = names[0], bound[0]
    if not any(bound[1:]):
        return f"({name}) {operator} {part}"
    return f"(({name}) {operator[0]} {part} || (({name}) == {part} && {_compared(names[1:], operator, bound[1:])}))"
