"""The three forms of a region in a checking build, all with the same inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.backend.spelling import FileNames
from optimizer.ir.expr import ONE, ZERO, Const, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.region import Allocate, Guard, Let, Refusal, Region, Scan
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import DECLINE, Assign, Block, Effect, Exit, If, Origin, Stmt, While
from optimizer.ir.types import INT, VOID, Pointer, Real, Type
from optimizer.ir.walk import mentions, ordered, rewrite, statements, target_of
from optimizer.normalize.form import guard_symbols
from optimizer.shadow.marks import Mark, marks_alone, with_marks


@dataclass(frozen=True)
class Item:
    """An array, one member of its elements, or a variable."""

    name: str
    type: Type
    role: Literal["compared", "scratch", "held"]
    """Nothing reads scratch afterwards. The call site has a variable for what is held, and puts the user's value in."""


class Branches:
    def __init__(self, original: Region, scheduled: Region, held: Mapping[Symbol, str], file: FileNames) -> None:
        """Neither region reads a clock or prints. `held` names the call site's variables for some outputs."""
        self._file, self._original = file, original
        self._call = Symbol("shadow", Pointer(VOID))
        self._cells = {
            output: Symbol(f"{output.name}_at", Pointer(output.type), spelling=f"&{held.get(output, output.name)}")
            for output in outputs((original, scheduled))
        }
        self._variables = {
            cell: Item(output.name, output.type, "held" if output in held else "compared")
            for output, cell in self._cells.items()
        }
        self.items: dict[Storage, Item] = {}
        inputs = (self._call, *dict.fromkeys((*original.inputs, *scheduled.inputs)), *self._variables)
        origin = original.body[0].origin
        marked = with_marks(original.body, _own_arrays(original))
        marking = (*marks_alone(rewrite(marked, _without_results)), Exit(None, (), origin))

        self.marking = self._unguarded(marking, inputs)
        """Marks what the region is about to write."""
        self.plain = self._unguarded(rewrite(rewrite(marked, self._leaving), self._impatient), inputs)
        """The region with no step applied. It marks as it goes."""
        body = (*self._unless("begin", origin), *rewrite(scheduled.body, self._leaving))
        self.fast = replace(scheduled, body=rewrite(body, self._spelt), inputs=inputs)
        """The fast path. Past its guards it has `marking` run."""

    def _unguarded(self, body: Block, inputs: tuple[Symbol, ...]) -> Region:
        """It runs only once the guards of the fast path have held, so it needs no more of them than their values."""
        body = rewrite(body, self._spelt)
        needed, kept = mentions(body), list[Guard]()
        for guard in reversed(self._original.guards):
            if not needed.isdisjoint(_defined(guard)):
                kept.append(guard)
                needed |= guard_symbols(guard)
        return replace(self._original, guards=tuple(reversed(kept)), body=body, inputs=inputs)

    def _leaving(self, stmt: Stmt) -> Block:
        if not isinstance(stmt, Exit) or stmt.jump == DECLINE:
            return (stmt,)
        handed: list[Stmt] = []
        for output, value in stmt.results:
            cell = Element(self._cells[output], ZERO, output.type)
            handed += (Mark(cell, cell, ONE, stmt.origin), Assign(cell, value, stmt.origin))
        way = 0 if stmt.jump is None else 2 if stmt.jump.kind == "halt" else 1
        return (*handed, self._runtime("leave", (Const(way, INT),), stmt.origin), Exit(None, (), stmt.origin))

    def _impatient(self, stmt: Stmt) -> Block:
        """Under another rounding, a loop may never converge."""
        inner = (node for each in statements((stmt,)) for e in each.exprs for node in nodes(e))
        if isinstance(stmt, While) and any(isinstance(node.type, Real) for node in inner):
            return (replace(stmt, body=(*self._unless("has_time", stmt.origin), *stmt.body)),)
        return (stmt,)

    def _unless(self, routine: str, origin: Origin) -> Block:
        result = Symbol("goes_on", INT)
        stop = If(compare("==", result, Const(0, INT)), (Exit(DECLINE, (), origin),), (), origin)
        return self._runtime(routine, (), origin, result), stop

    def _spelt(self, stmt: Stmt) -> Block:
        if not isinstance(stmt, Mark):
            return (stmt,)
        element, buffer = stmt.first, stmt.first.buffer
        name = ".".join((buffer.name, *(member.name for member in element.path)))
        item = Item(name, element.type, "scratch" if buffer in self._original.scratch else "compared")
        self.items.setdefault(storage_of(element), self._variables.get(buffer, item))
        number = Const(list(self.items).index(storage_of(element)), INT)
        is_array = not (buffer.levels or element.path or buffer in self._variables or buffer.spelling.startswith("&"))
        start = buffer if is_array else Const(0, Pointer(VOID))
        return (self._runtime("mark", (number, start, *stmt.exprs), stmt.origin),)

    def _runtime(self, routine: str, given: Iterable[Expr], origin: Origin, result: Symbol | None = None) -> Effect:
        name, arguments = self._file.helper("shadow", f"shadow_{routine}"), (self._call, *given)
        return Effect(result, "io", name, (f"{name}(", *[", "] * (len(arguments) - 1), ")"), arguments, origin)


def check_arrays_stay(region: Region) -> None:
    """The results are compared where the fast path has put them."""
    own = _own_arrays(region)
    for stmt in (each for each in statements(region.body) if each.origin.moves):
        if isinstance(target := target_of(stmt), Element) and target.buffer not in own:
            cause = "it moves another array into a container, so its two results cannot be compared"
            raise Refusal("shadow", stmt.origin, cause)


def outputs(regions: Iterable[Region]) -> list[Symbol]:
    exits = (stmt for region in regions for stmt in statements(region.body) if isinstance(stmt, Exit))
    return ordered({output for stmt in exits for output, _ in stmt.results})


def _without_results(stmt: Stmt) -> Block:
    return (Exit(DECLINE if stmt.jump == DECLINE else None, (), stmt.origin) if isinstance(stmt, Exit) else stmt,)


def _defined(guard: Guard) -> tuple[Symbol, ...]:
    if isinstance(guard, Scan):
        return (*guard.results, *(guard.fills[:1] if guard.fills else ()))
    return (guard.symbol,) if isinstance(guard, Let | Allocate) else ()


def _own_arrays(region: Region) -> set[Symbol]:
    """Those of which the user's statements have copies of their own."""
    own = {symbol for symbol in mentions(region.body).union(region.inputs) if symbol.storage in ("array", "heap")}
    for guard in region.guards:
        if isinstance(guard, Allocate) or (isinstance(guard, Let) and not own.isdisjoint(symbols(guard.value))):
            own.add(guard.symbol)
    return own
