"""The `lists` of an annotation file: how programs walk a C++ library's structures, and what they may ask of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from optimizer.frontend.models import Role
from optimizer.yamlfile import Strict

Name = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(::[A-Za-z_]\w*)*(::operator\[\])?$")]
Size = Annotated[str, Field(pattern=r"^([^{}\n]*\{\}[^{}\n]*)?$")]


class ListsEntry(Strict):
    """For C++: structures that an inspector copies into arrays, by the program's own calls. Names have namespaces."""

    structures: dict[Name, Size] = Field(default_factory=dict)
    """Classes such as graphs and their maps. Where keys count from 0, each has the text for their number, with `{}`."""
    arrays: tuple[Name, ...] = ()
    """Maps over an array. Their first two template arguments are a pointer to it and a map from keys to subscripts."""
    identities: tuple[Name, ...] = ()
    """Maps and tags under which the value of a key is that key, and routines that give their first argument."""
    iterators: tuple[Name, ...] = ()
    """Classes with `++`, `*`, `->` and `!=` that change nothing but the iterator."""
    counters: tuple[Name, ...] = ()
    """Iterators that are just an integer, whose type is their first template argument."""
    descriptors: tuple[Name, ...] = ()
    """Classes whose values name an entry, such as an edge."""
    ranges: tuple[Name, ...] = ()
    """Classes that hold two iterators, of the type of their first template argument."""
    reads: tuple[Name, ...] = ()
    """Routines that change nothing, and whose result only a change of the structure's shape can change."""
    refers: tuple[Name, ...] = ()
    """Routines that give a reference to a stored value. Distinct keys have distinct values."""
    subscripts: tuple[Name, ...] = ()
    """Those of them for which `f(map, key)` is `map[key]`, and `f(tag, graph, key)` is `f(tag, graph)[key]`."""
    assigns: dict[Name, Name] = Field(default_factory=dict)
    """Routines that assign their last argument to what one of those refers to, given the others."""
    counts: dict[Name, Name] = Field(default_factory=dict)
    """Routines whose range, if it is of `counters`, goes from 0 to what one of `reads` gives for the same arguments."""
    wraps: tuple[Name, ...] = ()
    """Routines that make a range from a range, or from its two ends."""
    ties: tuple[Name, ...] = ()
    """Routines that take two variables, to which the assignment of a range then gives its ends."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [name for name, _, _ in self.roles()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"`{twice[0]}` is in the `lists` twice")
        for key, others in (("refers", (*self.subscripts, *self.assigns.values())), ("reads", self.counts.values())):
            if missing := [name for name in others if name not in getattr(self, key)]:
                raise ValueError(f"`{missing[0]}` must be among the routines under `{key}`")
        return self

    def roles(self) -> Iterator[tuple[str, Role, str | int]]:
        """Each name, what it is, and where it stands under the key of its kind."""
        for kind, names in self:
            for at, name in enumerate(names if kind != "subscripts" else ()):
                if isinstance(names, dict):
                    yield name, Role(kind, names[name]), name
                else:
                    yield name, Role(kind, "[]" * (name in self.subscripts)), at
