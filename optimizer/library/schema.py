"""The format of an annotation file. docs/annotation-reference.md is generated from its docstrings."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from optimizer.library.lists import ListsEntry
from optimizer.library.messages import Message, Messaging
from optimizer.library.opaque import HandleEntry, Header, Identifier
from optimizer.library.testing import EntryTesting, FileTesting
from optimizer.library.versions import Versions
from optimizer.yamlfile import Strict

Summation = Literal["open", "ordered"]
Effects = Literal[
    "pure", "computes", "communicates", "io", "clock", "exits", "allocates", "releases", "threads", "exchanges"
]


class Entry(Strict):
    """One routine or, with `names`, `variants` or the file's `families`, several that share a text."""

    name: str = ""
    """The routine. Several entries with meanings may share a name; the argument types choose among them."""
    names: tuple[str, ...] = ()
    """Several routines with the same `effects`."""
    variants: tuple[dict[str, str], ...] = ()
    """Placeholder values for this entry alone. It is read once for each."""
    means: str = ""
    """The definition of one function, named as the entry is."""
    requires: tuple[str, ...] = ()
    """The library's rules for a call. `check` reports a call that is sure to break one."""
    covers: tuple[str, ...] = ()
    """Further conditions without which the meaning is not the library's. A call beyond them is no fault."""
    usually: tuple[str, ...] = ()
    """Comparisons that nearly always hold."""
    pays: tuple[str, ...] = ()
    """Conditions without which the library is faster than the meaning. They may read the `hints` of handles."""
    summation: Summation | None = None
    """An `open` sum may be reordered even under `--fp strict`. The file sets the default."""
    threaded: bool | None = None
    """Whether the library may run the routine on threads of its own. The file sets the default."""
    tuned: bool | None = None
    """False if the library's loops are no faster than the meaning's, compiled. The file sets the default."""
    internal: bool = False
    """A shared part of other meanings, which the library does not have. `--prefer-library` never calls it."""
    effects: Effects | None = None
    """What a routine with no meaning does. `threads` sets OpenMP's thread count; `exchanges` is for C++."""
    keeps: bool = False
    """Whether a routine that `computes` may hold on to a pointer that it is given, as a plan of FFTW does."""
    lifetime: Literal["creates", "destroys"] | None = None
    """For a routine that `computes`: its first argument is the address of a handle, whose object it makes or frees."""
    message: Message | None = None
    """What a routine that `communicates` does with each parameter."""
    returns: int | None = None
    """The status that an `io` routine is sure to return, once the handles among its arguments are acquired."""
    sets_errno: bool = False
    """Whether it may write `errno`. This counts only in a file that names `errno`."""
    builtin: bool = False
    """Whether gcc and clang both have `__builtin_<name>`."""
    cost: int = Field(default=20, ge=0)
    """The rough cycles of a `pure` call."""
    operation: Literal["sqrt", "abs", "min", "max"] | None = None
    """The operation on vectors that a `pure` call amounts to."""
    libmvec: str = Field(default="", pattern=r"^(2\.\d\d)?$")
    """For a `builtin`: the first glibc with its vector variants, in quotes, such as 2.22."""
    derivatives: tuple[str, ...] = ()
    """For `annopt grad`: a `pure` routine's derivative by each argument, as C in which those are `x`, `y` and `z`."""
    stand_in: str = ""
    """For `annopt grad`: C that defines a routine which `allocates` or `releases`. Its structs outlive the call."""
    unfinished: bool = False
    """Marks a draft, which annopt never uses to optimize."""
    testing: EntryTesting | None = None
    """What `annotation test` needs to know of this routine."""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        given = self.model_fields_set
        if bool(self.name) == bool(self.names):
            raise ValueError("an entry needs either `name` or `names`")
        if self.unfinished:
            return self
        if bool(self.means.strip()) == bool(self.effects):
            raise ValueError("an entry needs either `means` or `effects`")
        if self.means and self.names:
            raise ValueError("`means` defines one function: give it a `name`, and use `variants` for several")
        if self.effects and (extra := given & {"requires", "covers", "usually", "pays", "summation"}):
            raise ValueError(f"`{min(extra)}` needs `means`")
        if self.effects != "pure" and (extra := given & {"cost", "operation", "libmvec", "derivatives"}):
            raise ValueError(f"`{min(extra)}` needs `effects: pure`")
        if self.stand_in and (self.names or self.effects not in ("allocates", "releases")):
            raise ValueError("`stand_in` needs a `name`, and `effects: allocates` or `effects: releases`")
        if (self.keeps or self.lifetime) and self.effects != "computes":
            raise ValueError(f"`{'keeps' if self.keeps else 'lifetime'}` needs `effects: computes`")
        if bool(self.message) != (self.effects == "communicates"):
            raise ValueError("`message` and `effects: communicates` need each other")
        if self.returns is not None and self.effects != "io":
            raise ValueError("`returns` needs `effects: io`")
        return self


class TypeEntry(Strict):
    """A class template of a C++ library: an iterator, or one that a struct stands for in meanings."""

    name: str
    """The class template, with its namespace."""
    variants: tuple[dict[str, str], ...] = ()
    """Placeholder values for this type. It is read once for each."""
    means: str = ""
    """A struct of the same last name, with the same template parameters."""
    members: dict[str, str] = Field(default_factory=dict)
    """For each member of the struct, what gives its value after `object.` in a program."""
    count: str = ""
    """The member that is the number of elements."""
    inline: bool = False
    """Whether the object consists of just those elements, as a `std::array` does."""
    swap: str = ""
    """For an object that owns its elements, the method that exchanges them."""
    pointer: str = ""
    """In place of `means`, for an iterator whose first template argument is a pointer: what gives that pointer."""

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
    """The version of this format."""
    library: str = Field(min_length=1)
    """A name for messages and for `--prefer-library`."""
    language: Literal["c", "c++"] = "c"
    """The language of the meanings."""
    headers: tuple[str, ...] = ()
    """Headers that the meanings need, for types and constants."""
    declared_in: tuple[Header, ...] = ()
    """If given, a function is the library's only if one of these headers declares it, as others may have its name."""
    include_prefixes: tuple[str, ...] = ()
    """For C++: a header included under one of these, such as `Eigen/`, is a system header even if `-I` finds it."""
    link: tuple[str, ...] = ()
    """The linker flags of the real library, for `annotation test`. `--prefer-library` names them in its summary."""
    constants: dict[str, int] = Field(default_factory=dict)
    """The library's names for integer options, for `annopt kernel --fix`. Meanings cannot use them."""
    prelude: str = ""
    """Code that follows the headers: macros, typedefs and small `static` functions, under names that no header uses."""
    families: tuple[dict[str, str], ...] = ()
    """Placeholder values. Every entry is read once for each member."""
    summation: Summation = "ordered"
    """The default for the entries."""
    threaded: bool = False
    """The default for the entries."""
    tuned: bool = True
    """The default for the entries."""
    untyped: bool = False
    """Whether a `void *`, or a pointer to any struct, may be passed where a meaning takes a pointer to reals."""
    versions: Versions | None = None
    """The versions of the library for which the file holds. By default it holds for all."""
    testing: FileTesting | None = None
    """What `annotation test` needs to know of the library."""
    types: tuple[TypeEntry, ...] = ()
    """For C++: the library's class templates."""
    lists: ListsEntry | None = None
    """For C++: the library's graphs and other linked structures."""
    handles: tuple[HandleEntry, ...] = ()
    """For C: the library's opaque types."""
    configuration: tuple[Identifier, ...] = ()
    """Macros that tell the library's builds apart. Code that acquires a handle is off wherever one of them differs."""
    messaging: Messaging | None = None
    """For a library that passes messages: its constants and types. Without them its calls stay as they are."""
    functions: tuple[Entry, ...] = ()
    """The entries. Only a file with `lists` may do without."""

    @model_validator(mode="after")
    def _check_language(self) -> Self:
        is_cxx = self.language == "c++"
        for_c = {"headers", "constants", "declared_in", "handles"}
        if extra := self.model_fields_set & (for_c if is_cxx else {"types", "include_prefixes", "lists"}):
            raise ValueError(f"`{min(extra)}` needs `language: {'c' if is_cxx else 'c++'}`")
        if not (self.lists or "functions" in self.model_fields_set):
            raise ValueError("the key `functions` is missing")
        if self.handles and not self.headers:
            raise ValueError("`handles` needs `headers`")
        if self.configuration and not self.handles:
            raise ValueError("`configuration` needs `handles`")
        names = [handle.name for handle in self.handles]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"`{twice[0]}` is among the `handles` twice")
        for effects in (entry.effects for entry in self.functions if entry.effects):
            if (effects == "exchanges") != is_cxx:
                raise ValueError(f"`effects: {effects}` needs `language: {'c' if is_cxx else 'c++'}`")
        return self
