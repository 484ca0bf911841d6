"""A library's opaque objects. A fast path asks for their arrays and sizes, and gives them back as it ends."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from optimizer.ir.expr import Apply, Const, Expr, Pure, Symbol
from optimizer.ir.stmt import Origin
from optimizer.ir.types import INT

WRITTEN = Const(2, INT)
"""Of an object whose arrays a region writes, though nothing looks at it afterwards."""


@dataclass(frozen=True, slots=True)
class Snippet:
    """C text, and where an annotation has it."""

    text: str
    origin: Origin = field(compare=False)


@dataclass(frozen=True, slots=True)
class Query:
    name: str
    type: str
    parameters: tuple[tuple[str, str], ...]
    code: Snippet
    makes: bool
    """Whether it gives a new object of the library. Each call in a region then has a view of its own."""


@dataclass(frozen=True, slots=True)
class Handle:
    """One type of handle. The annotation's schema explains the fields."""

    name: str
    members: tuple[tuple[str, str], ...]
    """Each with its type in C."""
    acquire: Snippet
    release: Snippet
    in_place: bool
    """Whether acquiring it moves nothing."""
    headers: tuple[str, ...]
    configuration: tuple[str, ...]
    """The macros that tell the library's builds apart."""
    origin: Origin = field(compare=False)
    spelling: str = ""
    """Its type in C, if that is not its name."""
    queries: tuple[Query, ...] = ()
    guessed: tuple[tuple[str, int], ...] = ()
    hints: tuple[str, ...] = ()
    is_private: bool = False
    repaid_by: int = 0
    constants: Mapping[str, Mapping[str, int]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def type(self) -> str:
        return self.spelling or self.name

    @property
    def snippets(self) -> dict[tuple[str | int, ...], Snippet]:
        """By their keys in its entry."""
        own: dict[tuple[str | int, ...], Snippet] = {("acquire",): self.acquire, ("release",): self.release}
        return own | {("queries", at, "code"): query.code for at, query in enumerate(self.queries)}

    def members_of(self, handle: Expr) -> Mapping[str, int] | None:
        """If it is one of the constants, or null."""
        if isinstance(handle, Symbol) and handle.name in self.constants and handle.storage == "static":
            is_own = handle.declared and any(map(Path(handle.declared.file).match, self.headers))
            return self.constants[handle.name] if is_own else None
        return {} if self.constants and isinstance(handle, Const) and handle.value == 0 else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Accessor(Pure):
    """In a meaning it gives a member of a handle, or with no `member` the number 1, once the handle is acquired.
    For a hint it gives an address, and for a query it takes further arguments.

    In the normal form only a `Let` applies it. One with no `member` takes the handle and whether the region changes
    the object, and names the view. The others take that view; that of a hint gives its first value.
    """

    handle: Handle
    member: str = ""
    guess: int | None = None
    """The value for which the region is specialized."""

    @property
    def is_query(self) -> bool:
        return any(query.name == self.member for query in self.handle.queries)

    @property
    def makes(self) -> bool:
        return any(query.name == self.member and query.makes for query in self.handle.queries)


def accessor_of(expr: Expr) -> Accessor | None:
    return expr.routine if isinstance(expr, Apply) and isinstance(expr.routine, Accessor) else None


def acquires(expr: Expr) -> Handle | None:
    accessor = accessor_of(expr)
    return accessor.handle if accessor and not accessor.member else None


def member_of_constant(call: Apply) -> Expr:
    """Its value, if it reads a member of one of a library's constants."""
    accessor = accessor_of(call)
    members = accessor.handle.members_of(call.arguments[0]) if accessor else None
    if accessor is None or members is None or not accessor.member or accessor.is_query:
        return call
    return call if accessor.member in accessor.handle.hints else Const(members.get(accessor.member, 0), call.type)
