"""Functions as the front end lowers them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from optimizer.ir.conduct import Conducts
from optimizer.ir.expr import Symbol
from optimizer.ir.promises import Promise
from optimizer.ir.stmt import Block, Source
from optimizer.ir.types import Span
from optimizer.ir.walk import statements


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    parameters: tuple[Symbol, ...]
    """A method's first is its object."""
    result: Symbol | None
    body: Block
    span: Span
    local_names: frozenset[str]
    conducts: Conducts | None = None
    type_test: TypeTest | None = None
    """For an instance of a template."""
    siblings: tuple[Function, ...] = ()
    """The other instances, for the first."""

    def promises_at(self, offset: int) -> list[Promise]:
        """Those of the function, and of each statement that holds this place of its text, outermost first."""
        sources = (stmt for stmt in statements(self.body) if isinstance(stmt, Source) and stmt.promises)
        return [each for own in sources if own.start <= offset < (own.end or self.span.end) for each in own.promises]

    def promises_within(self, source: Source) -> list[Promise]:
        """Those that hold for the statement, or for a part of it."""
        inner = (stmt for stmt in statements(source.body) if isinstance(stmt, Source))
        return [*self.promises_at(source.start), *(each for own in inner for each in own.promises)]

    def promised(self, source: Source) -> list[Span]:
        """The first byte below each declaration that holds for the statement, for a digest."""
        return [Span(each.file, each.at, each.at + 1) for each in self.promises_at(source.start)]


@dataclass(frozen=True)
class TypeTest:
    """What tells one instance of a template from the others, in the template's own text."""

    types: tuple[tuple[str, str], ...]
    """Each name there, and the type that it stands for."""
    values: tuple[tuple[str, int], ...]
    needs: frozenset[Span]
    """The declarations of those types."""

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in (*self.types, *self.values))


@dataclass(frozen=True, eq=False)
class Callee:
    name: str
    definition: Callable[[], Function] | None
    """Lowers the body, if it is in the project and is the one that will run."""
    external: bool
    """Whether the name is one that a library could own."""
    inline_copy: bool
    """Whether the definition is a header's inline copy of an external function."""
    obstacle: str = ""
    """Why the project's definition may not be the one that runs, or cannot be used. It follows "which"."""
    loops: bool | None = None
    """For a definition in another file: whether it has work, known without lowering it."""
    in_guest: bool = False
    """Whether the call is in another file."""
    targets: Callable[[], Sequence[Target]] | None = None
    """For a call through a pointer, which is then the first argument: the functions that it likely leads to."""
    header: str = ""
    """The file that first declares it, if it has no definition here."""


@dataclass(frozen=True)
class Target:
    address: Symbol
    callee: Callee
    group: str
    """Equal for the functions that one table is filled with."""
