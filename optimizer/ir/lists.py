"""Adjacency lists: what a program asks a library about them, and the flat copies that a region reads."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.ir.expr import Apply, Expr, Poly, Pure, Symbol
from optimizer.ir.types import LONG, Pointer, Record


@dataclass(frozen=True, slots=True)
class Token(Record):
    """A library's value that only an inspector may hold. It has no name, so no fast path can take or give one."""


POSITION = Pointer(Token("position", ""))
"""An iterator, or the descriptor of an edge."""
RANGE = Token("range", "")
"""Two iterators."""
ROW = Symbol("row", LONG)


@dataclass(frozen=True, slots=True, kw_only=True)
class Query(Pure):
    """A call that only looks at a library's structure. Its name is its text, with `{}` for each argument.

    Where the call gives a reference, the query gives the address."""

    title: str = field(compare=False)
    is_array: bool = False
    """Whether it gives the start of an array of the program's."""
    size: str = ""
    """If its last integer argument is a key of the structure: the text that gives the number of keys."""
    sized: tuple[int, ...] = ()
    """The arguments that go into that text."""


@dataclass(frozen=True, slots=True)
class Walk:
    """`for (cursor = start; goes_on; cursor = step)`, in terms of `ROW` and of symbols that the region fixes."""

    cursor: Symbol
    start: Expr
    goes_on: Expr
    step: Expr

    @property
    def parts(self) -> tuple[Expr, Expr, Expr]:
        return self.start, self.goes_on, self.step


@dataclass(frozen=True, slots=True, kw_only=True)
class Copied(Pure):
    """Only a `Let` applies it, and the arguments end with the values of `given`."""

    given: tuple[Symbol, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Lists(Copied):
    """Takes the first and the end of the values of `ROW`, and gives the number of entries in their lists.

    With no `walk`, each row is one entry."""

    walk: Walk | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Column(Copied):
    """Takes the symbol of some `Lists`, and gives an array with `value` for each entry.

    With no `value` it has the place of each row's first entry, and then the number of entries."""

    value: Expr | None
    origins: Symbol | None = None
    """If `value` points into this array, the column has its subscript, which must be one of the rows."""


def query_of(expr: Expr) -> Query | None:
    return expr.routine if isinstance(expr, Apply) and isinstance(expr.routine, Query) else None


def lists_of(expr: Expr) -> Lists | None:
    return expr.routine if isinstance(expr, Apply) and isinstance(expr.routine, Lists) else None


def column_of(expr: Expr) -> Column | None:
    return expr.routine if isinstance(expr, Apply) and isinstance(expr.routine, Column) else None


def key_of(call: Apply) -> Poly | None:
    """In the normal form, where integer arguments are polynomials."""
    keys = [each for each in call.arguments if isinstance(each, Poly)]
    return keys[-1] if keys and isinstance(call.routine, Query) and call.routine.size else None


def inspected(expr: Expr) -> tuple[Expr, ...]:
    """What an inspector evaluates for this value of a `Let`."""
    if (lists := lists_of(expr)) and lists.walk:
        return lists.walk.parts
    return (column.value,) if (column := column_of(expr)) and column.value else ()
