"""The format of an annotation file. docs/annotations.md describes it for users."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from optimizer.yamlfile import Strict

Summation = Literal["open", "ordered"]
Effects = Literal["pure", "computes", "io", "clock", "exits", "allocates", "releases", "threads", "exchanges"]


class Entry(Strict):
    """One routine or, with `names`, `variants` or the file's `families`, several that share a text."""

    name: str = ""
    names: tuple[str, ...] = ()
    variants: tuple[dict[str, str], ...] = ()
    means: str = ""
    requires: tuple[str, ...] = ()
    covers: tuple[str, ...] = ()
    usually: tuple[str, ...] = ()
    summation: Summation | None = None
    threaded: bool | None = None
    tuned: bool | None = None
    internal: bool = False
    effects: Effects | None = None
    keeps: bool = False
    sets_errno: bool = False
    builtin: bool = False
    cost: int = Field(default=20, ge=0)
    operation: Literal["sqrt", "abs", "min", "max"] | None = None
    libmvec: str = Field(default="", pattern=r"^(2\.\d\d)?$")

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        given = self.model_fields_set
        if bool(self.name) == bool(self.names):
            raise ValueError("an entry needs either `name` or `names`")
        if bool(self.means.strip()) == bool(self.effects):
            raise ValueError("an entry needs either `means` or `effects`")
        if self.means and self.names:
            raise ValueError("`means` defines one function: give it a `name`, and use `variants` for several")
        if self.effects and (extra := given & {"requires", "covers", "usually", "summation"}):
            raise ValueError(f"`{min(extra)}` needs `means`")
        if self.effects != "pure" and (extra := given & {"cost", "operation", "libmvec"}):
            raise ValueError(f"`{min(extra)}` needs `effects: pure`")
        if self.keeps and self.effects != "computes":
            raise ValueError("`keeps` needs `effects: computes`")
        return self


class TypeEntry(Strict):
    """A class template of a C++ library: an iterator, or one that a struct stands for in meanings."""

    name: str
    variants: tuple[dict[str, str], ...] = ()
    means: str = ""
    members: dict[str, str] = Field(default_factory=dict)
    count: str = ""
    inline: bool = False
    swap: str = ""
    pointer: str = ""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if bool(self.means.strip()) == bool(self.pointer):
            raise ValueError("a type needs either `means` or `pointer`")
        if self.pointer and (extra := self.model_fields_set & {"members", "count", "inline", "swap"}):
            raise ValueError(f"`{min(extra)}` needs `means`")
        if (self.count or self.inline) and self.count not in self.members:
            raise ValueError("`count` must be one of the `members`")
        return self


class AnnotationFile(Strict):
    """A library's routines, and what their meanings need in order to parse."""

    format: Literal[1]
    library: str = Field(min_length=1)
    language: Literal["c", "c++"] = "c"
    headers: tuple[str, ...] = ()
    include_prefixes: tuple[str, ...] = ()
    link: tuple[str, ...] = ()
    constants: dict[str, int] = Field(default_factory=dict)
    prelude: str = ""
    families: tuple[dict[str, str], ...] = ()
    summation: Summation = "ordered"
    threaded: bool = False
    tuned: bool = True
    types: tuple[TypeEntry, ...] = ()
    functions: tuple[Entry, ...]

    @model_validator(mode="after")
    def _check_language(self) -> Self:
        is_cxx = self.language == "c++"
        if extra := self.model_fields_set & ({"headers", "constants"} if is_cxx else {"types", "include_prefixes"}):
            raise ValueError(f"`{min(extra)}` needs `language: {'c' if is_cxx else 'c++'}`")
        for effects in (entry.effects for entry in self.functions if entry.effects):
            if (effects == "exchanges") != is_cxx:
                raise ValueError(f"`effects: {effects}` needs `language: {'c' if is_cxx else 'c++'}`")
        return self
