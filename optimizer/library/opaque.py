"""The `handles` of an annotation file. docs/annotation-reference.md is generated from these docstrings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from string import Template
from typing import Annotated, Self

from pydantic import Field, model_validator

from optimizer.yamlfile import Strict

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Header = Annotated[str, Field(pattern=r"^[\w./+-]+$")]
CType = Annotated[str, Field(pattern=r"^[\w *]+$")]

_MAX_CONSTANTS = 10_000


class ConstantEntry(Strict):
    """Global variables of the library, such as its operators, whose members annopt knows without a guard."""

    name: str
    """Their name, with a placeholder such as `${type}` for each member that varies."""
    members: dict[Identifier, int | dict[str, int]]
    """A member's value, or its value for each text that may fill its placeholder. One that is left out is 0."""
    except_: tuple[str, ...] = Field(default=(), alias="except")
    """Names that the placeholders give, but the library does not have."""

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        varying = {member: words for member, words in self.members.items() if isinstance(words, dict)}
        if not Template(self.name).is_valid() or set(Template(self.name).get_identifiers()) != varying.keys():
            raise ValueError("`name` needs one placeholder for each member that is a mapping, and no other")
        if prod(map(len, varying.values())) > _MAX_CONSTANTS:
            raise ValueError(f"it gives more than {_MAX_CONSTANTS:,} names")
        if odd := next((name for name, _ in self.each() if not (name.isascii() and name.isidentifier())), None):
            raise ValueError(f"`{odd}` is not the name of a variable")
        return self

    def each(self) -> Iterator[tuple[str, dict[str, int]]]:
        """The names, with their members."""
        tables = (words.items() if isinstance(words, dict) else [("", words)] for words in self.members.values())
        template = Template(self.name)
        for choice in product(*tables):
            chosen = dict(zip(self.members, choice, strict=True))
            name = template.substitute({member: word for member, (word, _) in chosen.items()})
            if name not in self.except_:
                yield name, {member: value for member, (_, value) in chosen.items()}


class QueryEntry(Strict):
    """An array that takes work to get. A fast path asks only for those that it uses, after its cheaper guards."""

    name: Identifier
    """A meaning reads the array `data` of a `Vec` as `Vec_data(x, ...)`."""
    type: CType
    """A pointer, which a meaning may cast. Or a handle, for a query that [makes objects](graphblas.md#lifetimes)."""
    parameters: dict[Identifier, CType] = Field(default_factory=dict)
    """Integers that choose among several arrays, each with its C type. They must be known before a region runs."""
    code: str = Field(min_length=1)
    """C statements that return it, or null to decline. They see `handle`, `view` and the flag `may_change`."""


class HandleEntry(Strict):
    """An opaque type of a C library. A meaning reads the member `data` of a `Vec` as `Vec_data(x)`."""

    name: Identifier
    """The typedef by which programs pass it."""
    type: CType | None = None
    """Its C type, if that has no typedef. `name` then only starts the names of its members."""
    members: dict[Identifier, CType] = Field(default_factory=dict)
    """Its sizes and arrays, each with its C type. A handle with none is only tested, and may then hold any value."""
    acquire: str = ""
    """C statements that fill `view->member` from `handle` and return nonzero, or return 0 with nothing changed."""
    release: str = ""
    """C statements that give back an acquired `handle`. They see `view`, and `changed` if its arrays were written."""
    constants: tuple[ConstantEntry, ...] = ()
    """Those that have names. All members of a null handle are then 0. Without `acquire`, no others will do."""
    queries: tuple[QueryEntry, ...] = ()
    """Further arrays. `release` frees what they have made."""
    guessed: dict[Identifier, int] = Field(default_factory=dict)
    """Integer members for whose value code is specialized, each with the guess where no clause suggests one."""
    hints: tuple[Identifier, ...] = ()
    """Flags that `acquire` sets, and that meanings read and assign. A meaning must stay right if any reads as 0."""
    private: bool = False
    """Whether no array of it that is written overlaps any other memory, so that no guard need test that."""
    repaid_by: int = Field(default=0, ge=0)
    """How many calls of routines with `pays` repay acquiring it. A region that makes fewer is left alone."""
    in_place: bool = False
    """Whether `acquire` only looks: the arrays stay the object's own, and where they are. `--shadow` needs that."""
    headers: tuple[Header, ...] = ()
    """All that those statements need; by default the file's. annopt includes any that a program lacks."""

    @model_validator(mode="after")
    def _check_code(self) -> Self:
        if not (self.acquire.strip() or self.constants):
            raise ValueError("a handle needs `acquire` or `constants`")
        needing = self.model_fields_set & {"release", "queries", "guessed", "hints", "private", "repaid_by"}
        if needing and not (self.members and self.acquire.strip()):
            raise ValueError(f"`{min(needing)}` needs `{'acquire' if self.members else 'members'}`")
        names = [*self.members, *self.hints, *(query.name for query in self.queries)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"`{twice[0]}` is among its members, hints and queries twice")
        used = {*self.guessed, *(member for each in self.constants for member in each.members)}
        if odd := [name for name in sorted(used) if "*" in self.members.get(name, "*")]:
            raise ValueError(f"`{odd[0]}` must be an integer among the `members`")
        code = "\n".join((self.acquire, self.release, *(query.code for query in self.queries)))
        if found := re.search(r"\\\s*$|annopt:", code, re.MULTILINE):
            raise ValueError(f"the code of a handle goes into programs, and cannot hold `{found[0].strip()}` there")
        return self
