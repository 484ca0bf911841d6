"""A library's named constants, such as its operators. They choose among a meaning's branches before it is inlined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from optimizer.ir.expr import Address, Expr, Symbol, nodes
from optimizer.ir.function import Function
from optimizer.ir.handles import Handle, accessor_of
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, Origin
from optimizer.ir.types import Span
from optimizer.ir.walk import statements, target_of


class Unlisted(Refusal):
    """An argument is none of the constants of its type."""

    def __init__(self, given: Expr, handle: Handle, routine: str, origin: Origin | None) -> None:
        cause = f"it gives `{routine}` the `{handle.type}` `{show(given)}`, which its annotation does not list"
        super().__init__("precondition", origin, cause)
        self.given, self._handle, self._routine = given, handle, routine
        self.sample = Symbol(next(iter(handle.constants)), given.type, "static", declared=Span(handle.headers[0], 0, 0))
        """One that would do."""

    def passed_as(self, arguments: Mapping[Symbol, Expr]) -> Unlisted:
        """As the caller sees it."""
        given = arguments.get(self.given, self.given) if isinstance(self.given, Symbol) else self.given
        return Unlisted(given, self._handle, self._routine, self.origin)


def is_constant(value: Expr, handles: Iterable[Handle]) -> bool:
    return isinstance(value, Symbol) and any(handle.members_of(value) is not None for handle in handles)


def aliases_in(function: Function, handles: Iterable[Handle]) -> dict[Expr, Symbol]:
    """The variables to which the function gives nothing but one constant. Using that takes a guard."""
    every, handles = statements(function.body), list(handles)
    given = {
        stmt.target: stmt.value
        for stmt in every
        if isinstance(stmt, Assign) and isinstance(stmt.value, Symbol) and is_constant(stmt.value, handles)
    }
    if not given:
        return {}
    writes = Counter([*map(target_of, every), *function.parameters])
    writes.update(n.place for stmt in every for expr in stmt.exprs for n in nodes(expr) if isinstance(n, Address))
    return {variable: value for variable, value in given.items() if writes[variable] == 1}


def check_all_known(body: Block, routine: str, origin: Origin) -> None:
    """Of a meaning whose constant arguments have been put in."""
    for node in (node for stmt in statements(body) for expr in stmt.exprs for node in nodes(expr)):
        if (accessor := accessor_of(node)) and not accessor.handle.acquire.text:
            raise Unlisted(node.operands[0], accessor.handle, routine, origin)
