"""What lowering asks of the annotations that are written in C++."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from optimizer.ir.function import Callee
from optimizer.ir.stmt import Origin
from optimizer.ir.types import Record

STATEMENT = "annopt_statement"
SAME_ARRAY = "annopt_same_array"
CALLBACK = "annopt_callback_"


@dataclass(frozen=True, eq=False)
class Model:
    """How a library's class template is seen."""

    name: str
    spelling: str
    """Of the struct that stands for it in meanings."""
    members: Mapping[str, str]
    """For each member of that struct, what gives its value after `object.` in a program."""
    count: str
    """The member that has the number of its elements, if one does."""
    is_inline: bool
    """Whether it consists of just those elements."""
    swap: str
    """The method that exchanges the elements of two objects, if an object owns them."""
    pointer: str
    """For an iterator: what gives the pointer that it wraps."""


@dataclass(frozen=True)
class Role:
    """What a class or a routine is among a library's `lists`."""

    kind: str = ""
    """The key under which it stands. Empty if it has none."""
    text: str = ""
    """Its value there, or `[]` for one of the `subscripts`."""


@dataclass(frozen=True)
class Request:
    """One expression of a program, as the function `STATEMENT`, with meanings in place of the library's calls."""

    title: str
    text: str
    routines: tuple[str, ...]
    """The text calls each by `routine_alias`."""
    models: tuple[Model, ...]
    records: tuple[tuple[Record, Model | None], ...]
    """The program's types. The text defines a `record_alias` for each."""
    callbacks: tuple[Callee, ...]
    """The program's functions. The text declares each as `CALLBACK` and its number."""


def routine_alias(position: int) -> str:
    return f"annopt_routine_{position}"


def record_alias(position: int) -> str:
    return f"annopt_type_{position}"


class Templates(Protocol):
    """Where a method takes `is_system`, it says whether a system header declares the name."""

    @property
    def include_prefixes(self) -> Sequence[str]: ...

    def model(self, name: str, *, is_system: bool) -> Model | None: ...

    def kind(self, name: str, *, is_system: bool) -> str:
        """`means` or `exchanges` for an annotated routine, else nothing."""

    def may_loop(self, name: str) -> bool:
        """A guess from the text of its meanings, for a call that none of them fits."""

    def instantiate(self, request: Request, origin: Origin) -> Callee:
        """For the statement at `origin`. Raises `Unsupported` if no meaning fits the types."""
