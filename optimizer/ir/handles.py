"""A library's opaque objects. A fast path asks for their arrays and sizes, and gives them back as it ends."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.ir.expr import Apply, Expr, Pure
from optimizer.ir.stmt import Origin


@dataclass(frozen=True, slots=True)
class Snippet:
    """C text, and where an annotation has it."""

    text: str
    origin: Origin = field(compare=False)


@dataclass(frozen=True, slots=True)
class Handle:
    """One type of handle."""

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Accessor(Pure):
    """In a meaning it gives a member of a handle, or with no `member` the number 1, once the handle is acquired.

    In the normal form only a `Let` applies it. One with no `member` takes the handle and whether the region changes
    the object, and names the view. The others take that view.
    """

    handle: Handle
    member: str = ""


def accessor_of(expr: Expr) -> Accessor | None:
    return expr.routine if isinstance(expr, Apply) and isinstance(expr.routine, Accessor) else None


def acquires(expr: Expr) -> Handle | None:
    accessor = accessor_of(expr)
    return accessor.handle if accessor and not accessor.member else None
