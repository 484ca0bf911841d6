"""What the rest of a function does with the variables of a run of its statements, in this build or another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from optimizer.analysis.liveness import Liveness
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Binary, Const, Element, Expr, Symbol, symbols, uncast
from optimizer.ir.function import Function
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Call, Opaque, Source, While
from optimizer.ir.types import Int, Pointer
from optimizer.ir.walk import assigned, mentions, reads, statements, target_of
from optimizer.library.routines import Routines
from optimizer.normalize.addresses import holds_address
from optimizer.normalize.lifetimes import is_temporary
from optimizer.normalize.sources import shallow


class Elsewhere:
    def __init__(self, unit: Unit, function: Function, routines: Routines) -> None:
        self._unit = unit
        self._function = function
        self._routines = routines
        self._text = unit.text_of(unit.main)

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self._function, lambda source: self._hidden.get(source, frozenset()), self._always)

    def is_only_in(self, variable: Symbol, sources: Sequence[Source]) -> bool:
        """Whether no other statement gives it a value or reads it."""
        inside = set(map(id, statements(sources)))
        outside = [stmt for stmt in statements(self._function.body) if id(stmt) not in inside]
        is_local = variable in self._locals and variable not in (*self._function.parameters, *self._always)
        return is_local and not any(
            variable in reads(stmt) or (isinstance(stmt, Source) and variable in self._hidden.get(stmt, ()))
            for stmt in outside
        )

    def first_values(self, inputs: Sequence[Symbol], sources: Sequence[Source]) -> tuple[tuple[Symbol, Expr], ...]:
        changed = [s for s in assigned(sources).intersection(inputs) if isinstance(s.type, Int)]
        inside = {id(stmt) for stmt in statements(sources)}
        outside = [
            s for s in statements(self._function.body) if changed and isinstance(s, Assign) and id(s) not in inside
        ]
        values = {symbol: [stmt.value for stmt in outside if stmt.target is symbol] for symbol in changed}
        return tuple((s, found[0]) for s, found in values.items() if len(found) == 1 and isinstance(found[0], Const))

    def is_lent(self, pointer: Symbol, sources: Sequence[Source]) -> bool:
        """To a call outside these statements that does more than free it."""
        inside = set(map(id, statements(sources)))
        outside = (stmt for stmt in statements(self._function.body) if id(stmt) not in inside)
        calls = (s for s in outside if isinstance(s, Call) and self._routines.effects(s.callee) != "releases")
        return any(holds_address(argument, {pointer}) for call in calls for argument in call.arguments)

    def last_use(self, symbol: Symbol) -> int:
        if symbol in self._always:
            return self._function.span.end
        return max([symbol.last_use, *(source.start for source, names in self._hidden.items() if symbol in names)])

    def skipped_words(self, start: int, end: int) -> set[str]:
        ranges = ((first, last) for first, last in self._text.skipped if start <= first < end)
        return {word for first, last in ranges for word in self._unit.words_reached(self._unit.main, first, last)}

    def is_scratch(self, pointer: Symbol, sources: Sequence[Source]) -> bool:
        """Whether the rest of the function only declares or allocates it, tests it against null, and frees it."""
        if not isinstance(pointer.type, Pointer) or pointer.spelling.startswith("&") or pointer not in self._locals:
            return False
        if is_temporary(pointer, self._function, sources, self._routines):
            # All statements of a macro start where it does, and seem to name its arguments.
            seen = {
                s.start for s in statements(self._function.body) if isinstance(s, Source) and pointer in mentions((s,))
            }
            if pointer not in self._always.union(*(names for s, names in self._hidden.items() if s.start not in seen)):
                return not pointer.spelling
        hidden = (names for source, names in self._hidden.items() if not _declares(source, pointer))
        if pointer in self._function.parameters or pointer in self._always.union(*hidden):
            return False
        inside = {id(stmt) for stmt in statements(sources)}
        if pointer.length:
            outside = (stmt for stmt in statements(self._function.body) if id(stmt) not in inside)
            return not any(pointer in reads(stmt) for stmt in outside)
        if pointer.spelling:
            return False
        allocated: set[Expr] = set()
        for stmt in statements(self._function.body):
            effects = self._routines.effects(stmt.callee) if isinstance(stmt, Call) else ""
            if isinstance(stmt, Call) and stmt.result and effects == "allocates":
                is_new = not any(isinstance(argument.type, Pointer) for argument in stmt.arguments)
                allocated |= {stmt.result} if is_new else set()
                if is_new:
                    continue
            if target_of(stmt) is pointer:
                value = uncast(stmt.value) if isinstance(stmt, Assign) else None
                if value is None or not (
                    number(value) == 0 or (value in allocated and not symbols(value) & set(self._locals))
                ):
                    return False
            elif id(stmt) not in inside and effects != "releases" and any(_uses(expr, pointer) for expr in stmt.exprs):
                return False
        return True

    def is_scratch_object(self, variable: Symbol, sources: Sequence[Source]) -> bool:
        """Whether the rest of the function only declares it and asks for its size."""
        declared, function = variable.declared, self._function
        if variable not in self._locals or variable in function.parameters or variable in self._always or not declared:
            return False
        every = statements(function.body)
        own = [each for each in every if isinstance(each, Source) and each.declarations is not None]
        own = [each for each in own if each.start < declared.end <= (each.end or 0)]
        if not own or words_of(self._text.code[own[-1].start : own[-1].end].decode("latin-1")).count(variable.name) > 1:
            return False
        known = {id(stmt) for stmt in statements((own[-1], *sources))}
        outside = [stmt for stmt in every if id(stmt) not in known]
        is_hidden = any(variable in self._hidden.get(stmt, ()) for stmt in outside if isinstance(stmt, Source))
        return not is_hidden and not any(_reaches(expr, variable) for stmt in outside for expr in stmt.exprs)

    def may_repeat(self, source: Source, pointer: Symbol) -> bool:
        """Within the variable's lifetime. A later run that fails a guard may read what an earlier one wrote."""
        for stmt in statements(self._function.body):
            if isinstance(stmt, Opaque) and stmt.label and stmt.origin.line <= source.origin.line:
                return True
            if isinstance(stmt, While | Opaque):
                inner = [each for each in statements((stmt,)) if isinstance(each, Source)]
                declared = (each.symbol for other in inner for each in other.declarations or ())
                if any(each is source for each in inner) and pointer not in declared:
                    return True
        return False

    @cached_property
    def _locals(self) -> list[Symbol]:
        return [symbol for symbol in mentions(self._function.body) if symbol.storage == "automatic" and symbol.declared]

    @cached_property
    def _always(self) -> frozenset[Symbol]:
        """What another build may use anywhere."""
        words = self.skipped_words(self._function.span.start, self._function.span.end)
        return frozenset(symbol for symbol in self._locals if symbol.name in words)

    @cached_property
    def _hidden(self) -> dict[Source, frozenset[Symbol]]:
        """The variables that a statement names but does not use in this build, as `assert` under `NDEBUG` does."""
        by_name: dict[str, list[Symbol]] = {}
        for symbol in self._locals:
            by_name.setdefault(symbol.name, []).append(symbol)
        found = {}
        for source in (stmt for stmt in statements(self._function.body) if isinstance(stmt, Source)):
            own = list(shallow(source.body))
            inner = [stmt for stmt in own if isinstance(stmt, Source)]
            edges = [source.start, *(edge for each in inner for edge in (each.start, each.end or each.start))]
            edges.append(source.end or edges[-1])
            gaps = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a + 1]
            words = {word for a, b in gaps for word in self._unit.words_reached(self._unit.main, a, b - 1)}
            used = [*(each.symbol for each in source.declarations or ()), *(s for stmt in own for s in reads(stmt))]
            used += [target for stmt in own if isinstance(target := target_of(stmt), Symbol)]
            if pragma := source.pragma:
                used += pragma.private | pragma.shared
            if names := (words & by_name.keys()) - {symbol.name for symbol in used}:
                found[source] = frozenset(symbol for name in names for symbol in by_name[name])
        return found


def _reaches(expr: Expr, variable: Symbol) -> bool:
    if isinstance(expr, Element) and isinstance(expr.type, Int) and expr.path and expr.path[-1].is_getter:
        return False
    return variable in symbols(expr) if not expr.operands else any(_reaches(each, variable) for each in expr.operands)


def _declares(source: Source, array: Symbol) -> bool:
    is_declaration = bool(array.length) and source.declarations is not None
    return is_declaration and array.declared is not None and source.start < array.declared.end <= (source.end or 0)


def _uses(expr: Expr, pointer: Symbol) -> bool:
    """Other than to test it against null."""
    if isinstance(expr, Binary) and expr.op in ("==", "!=") and uncast(expr.left) is pointer:
        return number(uncast(expr.right)) != 0
    return pointer in symbols(expr) if not expr.operands else any(_uses(operand, pointer) for operand in expr.operands)
