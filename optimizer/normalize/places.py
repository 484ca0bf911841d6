"""Decide where each variable lives: in a register of the fast path, or in memory that it reaches through a pointer."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from optimizer.analysis.scalars import needs
from optimizer.ir.expr import ZERO, Address, Element, Expr, Symbol, nodes
from optimizer.ir.promises import Promise
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import fold
from optimizer.ir.stmt import Assign, Block, Exit, Jump, Origin, Stmt, While
from optimizer.ir.types import Int, Pointer, is_scalar
from optimizer.ir.walk import assigned, ends, mentions, ordered, rename, rewrite, statements, target_of
from optimizer.normalize.objects import Caller, Members, without_own_records, without_second_names

Live = Callable[[Jump | None], Collection[Symbol]]


@dataclass(frozen=True)
class Closed:
    """A block that never assigns its `inputs`, takes no variable's address, and ends in `Exit`s."""

    body: Block
    inputs: tuple[Symbol, ...]
    members: Members
    first_values: tuple[tuple[Symbol, Expr], ...] = ()
    """Of the integer inputs to which the rest of the function assigns one number, and nothing else."""
    formulas: tuple[tuple[Symbol, Expr], ...] = ()
    """What the function most likely leaves in the index arrays among the inputs."""
    promises: tuple[Promise, ...] = ()
    """What the user has declared for its statements."""
    swept: frozenset[Symbol] = frozenset()
    """The variables that a loop names before it, which runs at least as often as it does."""
    withheld: frozenset[Symbol] = frozenset()
    """Variables that no `Exit` can hand back. One that does must turn out to be dead code."""


def close(
    body: Block, owned: Collection[Symbol], declared: Collection[Symbol], live: Live, caller: Caller | None = None
) -> Closed:
    """Nothing outside can name what is `owned`. What is `declared` has no value before the block."""
    body, owned = without_own_records(body, owned)
    body, cells = into_cells(body, owned, declared)
    members = Members({*owned, *declared}, cells, caller or Caller())
    body = without_second_names(members.taken_out(body), owned)
    restored = {restore.variable for restore in members.restores}
    changed = ordered(assigned(body) - owned)
    copies = {symbol: symbol.fresh() for symbol in changed}

    def leave(jump: Jump | None, origin: Origin) -> Exit:
        outputs = [symbol for symbol in changed if symbol in live(jump) or symbol in restored]
        for symbol in outputs:
            if symbol.register or symbol.spelling:
                raise Refusal("unmodelled", origin, f"the fast path cannot hand back the value of `{symbol.name}`")
        return Exit(jump, tuple((symbol, copies[symbol]) for symbol in outputs), origin)

    first, last = body[0].origin, body[-1].origin
    body = _exits(rename(body, copies), leave, in_loop=False)
    if not ends(body):
        body = (*body, leave(None, last))
    early = needs(body)
    given = [old for old, new in copies.items() if new in early and old not in declared]
    body = (*(Assign(copies[old], old, first) for old in given), *body)
    inputs = [s for s in ordered(mentions(body) - assigned(body) - owned) if s.storage not in ("macro", "heap")]
    # In C++ the call site would need the name of an enumeration to declare a variable of it.
    withheld = frozenset(symbol for symbol in declared if caller and caller.is_cxx and _is_enum(symbol))
    if named := [symbol.name for symbol in ordered(withheld) if symbol.declared]:
        raise Refusal("declaration", first, f"later code needs `{named[0]}` as it is declared")
    return Closed(body, tuple(s for s in inputs if s not in declared), members, withheld=withheld)


def _is_enum(symbol: Symbol) -> bool:
    return isinstance(symbol.type, Int) and symbol.type.enum


def _exits(block: Block, leave: Callable[[Jump, Origin], Exit], *, in_loop: bool) -> Block:
    result: list[Stmt] = []
    for stmt in block:
        if isinstance(stmt, Jump):
            return (*result, stmt if in_loop and stmt.kind == "break" else leave(stmt, stmt.origin))
        inside = in_loop or isinstance(stmt, While)
        result.append(stmt.map_blocks(lambda inner: _exits(inner, leave, in_loop=inside)))  # noqa: B023
    return tuple(result)


def into_cells(
    body: Block, owned: Collection[Symbol], declared: Collection[Symbol]
) -> tuple[Block, dict[Symbol, Symbol]]:
    """A variable that a pointer may reach becomes the only element of a buffer. With the body come those buffers."""
    cells: dict[Symbol, Symbol] = {}
    inside = {*owned, *declared}
    for stmt in statements(body):
        target = target_of(stmt)
        for node in (node for expr in (*stmt.exprs, *([target] if target else [])) for node in nodes(expr)):
            if isinstance(node, Address) and isinstance(node.place, Symbol):
                variable = node.place
            elif isinstance(node, Symbol) and (not is_scalar(node.type) or (node.exposed and node not in inside)):
                variable = node
            else:
                continue
            is_whole = node is variable and not is_scalar(variable.type)
            if variable in declared and not variable.declared:
                raise Refusal("unmodelled", stmt.origin, "it builds the object that its function returns")
            if variable in inside or variable.register or is_whole or variable.spelling.endswith(")"):
                raise Refusal("unmodelled", stmt.origin, f"`{variable.name}` must live in memory")
            if variable not in cells:
                cells[variable] = _cell(variable)
    if not cells:
        return body, {}

    def change(expr: Expr) -> Expr:
        if isinstance(expr, Symbol):
            return Element(cells[expr], ZERO, expr.type) if expr in cells else expr
        if isinstance(expr, Address) and isinstance(expr.place, Symbol):
            return cells[expr.place]
        return fold(expr.map(change))

    def one(stmt: Stmt) -> Block:
        stmt = stmt.map(change)
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target in cells:
            return (replace(stmt, target=Element(cells[stmt.target], ZERO, stmt.target.type)),)
        return (stmt,)

    return rewrite(body, one), {cell: variable for variable, cell in cells.items()}


def _cell(variable: Symbol) -> Symbol:
    pointer = Pointer(variable.type, const=variable.const)
    spelling = f"&{variable.spelling or variable.name}"
    return Symbol(variable.name, pointer, variable.storage, spelling, variable.declared)
