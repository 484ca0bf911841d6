"""A meaning as the optimizer takes it: with its calls inlined, and what it reads and writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from optimizer.frontend.commands import CompileCommand
from optimizer.ir.expr import Address, Element, Expr, Select, Symbol, loads
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Clause
from optimizer.ir.types import Pointer
from optimizer.ir.walk import mentions, ordered, statements, stores
from optimizer.kernels.plain import Overlay
from optimizer.library.catalog import Catalog, Routine
from optimizer.library.expansion import Expansion, expand
from optimizer.library.routines import Routines

_MAX_STEPS = 4
"""From a parameter to what is reached through it. A walk along a list would never end."""


class Modeller:
    def __init__(self, routines: Sequence[Routine], catalog: Catalog, command: CompileCommand) -> None:
        """One parse serves all of `routines`."""
        self._catalog, self._command = catalog, command
        self.shared = Routines(catalog, command, " ".join(routine.name for routine in routines).encode())

    def expand(self, routine: Routine) -> Expansion:
        """Raises a `Refusal` if no fast path can hold the meaning."""
        is_alone = len(self._catalog[routine.name]) == 1
        routines = self.shared if is_alone else Routines(Overlay(self._catalog, [routine]), self._command, b"")
        found = expand(routine, routines, has_samples=True)
        for symbol in ordered(mentions(found.body)):
            if symbol.storage == "static" and symbol.declared and symbol.declared.file.endswith("annotations.c"):
                raise Refusal("invisible", None, f"it uses the static variable `{symbol.name}`, which no caller has")
        return found


@dataclass(frozen=True)
class Footprint:
    """The arrays and fields, as `x[]`, `v->size` and `v->data[]`, on any path through a meaning."""

    reads: tuple[str, ...]
    writes: tuple[str, ...]

    @staticmethod
    def of(expansion: Expansion) -> Footprint:
        every = [stmt for stmt in statements(expansion.body) if not isinstance(stmt, Clause)]
        origins = _Origins(expansion.parameters, [stmt for stmt in every if isinstance(stmt, Assign)])
        read = [load for stmt in every for expr in stmt.exprs for load in loads(expr)]
        by_address = [f"*{p.name}" for p, own in expansion.numbers.items() if own is not p and own in mentions(every)]
        return Footprint((*by_address, *origins.named(read)), origins.named(stores(expansion.body)))


class _Origins:
    """Where each pointer of a meaning may have come from."""

    def __init__(self, parameters: Sequence[Symbol], assignments: Sequence[Assign]) -> None:
        self._order = [each.name for each in parameters]
        self._known: dict[Expr, set[tuple[str, ...]]] = defaultdict(set, {each: {(each.name,)} for each in parameters})
        copies = [stmt for stmt in assignments if isinstance(stmt.target, Symbol)]
        while new := [stmt for stmt in copies if not set(self._of(stmt.value)) <= self._known[stmt.target]]:
            for stmt in new:
                self._known[stmt.target] |= set(self._of(stmt.value))

    def _of(self, value: Expr) -> Iterator[tuple[str, ...]]:
        if isinstance(value, Symbol):
            yield from {(value.name,)} if value.storage == "static" else self._known[value]
        elif isinstance(value, Address):
            yield from self._of(value.place.base if isinstance(value.place, Element) else value.place)
        elif isinstance(value, Element) and isinstance(value.type, Pointer):
            yield from (way for way in self._places(value) if len(way) <= _MAX_STEPS)
        elif isinstance(value.type, Pointer):
            for operand in value.operands[isinstance(value, Select) :]:
                yield from self._of(operand)

    def _places(self, element: Element) -> Iterator[tuple[str, ...]]:
        step = "->" + ".".join(field.name for field in element.path) if element.path else "[]"
        return ((*way, step) for way in self._of(element.base))

    def named(self, elements: Iterable[Element]) -> tuple[str, ...]:
        ways = {way for element in elements for way in self._places(element)}
        rank = {name: at for at, name in enumerate(self._order)}
        return tuple(map("".join, sorted(ways, key=lambda way: (rank.get(way[0], len(rank)), way))))
