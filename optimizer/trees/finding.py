"""Tell walks from other code, and the loop over the queries from the loops around and within it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from optimizer.ir.expr import COMPARISONS, Binary, Element, Expr, Select, Symbol, nodes, symbols
from optimizer.ir.stmt import Assign, Block, If, Stmt, While, remembered
from optimizer.ir.types import Int, Pointer
from optimizer.ir.walk import assigned, holds, ordered, statements, target_of
from optimizer.trees.aggregates import is_private
from optimizer.trees.forms import NONE, Recur, Walk, every_node, has, live_before, loaded
from optimizer.trees.places import all_loads, all_stores


def variable_of(stmt: Stmt) -> Symbol | None:
    """What it assigns. A private array counts as one variable."""
    if not isinstance(stmt, Assign):
        return None
    if isinstance(stmt.target, Element):
        return stmt.target.buffer if is_private(stmt.target.base) else None
    return stmt.target


def changed_in(block: Iterable[Stmt]) -> set[Symbol]:
    return {variable for stmt in statements(block) if (variable := variable_of(stmt))}


def carried(loop: While) -> set[Symbol]:
    return changed_in(loop.body) & live_before(loop.body, NONE)


def _written(stmt: Stmt) -> Symbol | None:
    """Any array that has a name counts as one variable here."""
    if isinstance(stmt, Assign) and isinstance(stmt.target, Element):
        return stmt.target.base if isinstance(stmt.target.base, Symbol) else None
    return variable_of(stmt)


class Sources:
    """Where the values of a block come from, whatever the order of its statements."""

    def __init__(self, block: Iterable[Stmt]) -> None:
        self._values: dict[Symbol, list[Expr]] = defaultdict(list)
        for stmt in statements(block):
            if isinstance(stmt, Assign) and (variable := _written(stmt)):
                self._values[variable].append(stmt.value)

    def exprs(self, *wanted: Expr) -> list[Expr]:
        found, seen = list(wanted), set[Symbol]()
        for expr in found:
            for symbol in ordered(symbols(expr) - seen):
                seen.add(symbol)
                found += self._values.get(symbol, ())
        return found

    def symbols(self, *wanted: Expr) -> set[Symbol]:
        return set[Symbol]().union(*map(symbols, self.exprs(*wanted)))


@remembered
def cursors(stmt: Stmt) -> frozenset[Symbol]:
    """If it is a walk: the variables that say which node it is at, and the stacks of those that it will be at."""
    if not (isinstance(stmt, Walk) or (isinstance(stmt, While) and not has(stmt.body, Walk))):
        return NONE
    sources, every = Sources(stmt.body), statements(stmt.body)
    steering = sources.symbols(*(part for load, _ in all_loads(stmt.body) for part in load.operands))
    if isinstance(stmt, Walk):
        return frozenset(stmt.frame.takes & steering if has(stmt.body, Recur) else ())
    arrays = {each for s in every if isinstance(target_of(s), Element) and (each := _written(s))}
    moving = (
        (carried(stmt) | arrays & live_before(stmt.body, NONE)).intersection(steering).difference(*map(cursors, every))
    )
    variables = {each for each in moving - arrays if isinstance(each.type, Int | Pointer)}
    stacks = {each for each in moving & arrays if _links(each, sources) and _is_stack(each, stmt)}
    return frozenset(stacks | {each for each in variables if _chooses(stmt, each, sources)})


def _looks(cursor: Symbol, sources: Sources, *exprs: Expr) -> list[Element]:
    """The loads from the cursor's node on which the values depend."""
    reached = (load for expr in sources.exprs(*exprs) for load in loaded(expr) if not is_private(load.base))
    return [
        load for load in reached if load.base is not cursor or load.path if cursor in sources.symbols(*load.operands)
    ]


def _links(cursor: Symbol, sources: Sources) -> list[Element]:
    return [load for load in _looks(cursor, sources, cursor) if isinstance(load.type, Int | Pointer)]


def _is_stack(array: Symbol, loop: While) -> bool:
    """Whether one counter, which goes up and down, tells where it is read and where it is written."""
    places = [node for _, node in every_node(loop.body) if isinstance(node, Element) and node.base is array]
    sources = Sources(loop.body)
    counters = carried(loop).intersection(*(sources.symbols(each.index) for each in places)) - {array}
    return any(sum(target_of(stmt) is each for stmt in statements(loop.body)) > 1 for each in counters)


def _chooses(loop: While, cursor: Symbol, sources: Sources) -> bool:
    """Whether the node that it is at picks the next among several."""
    parts = [node for expr in sources.exprs(cursor) for node in nodes(expr)]
    feeding, links = sources.symbols(cursor), _links(cursor, sources)
    branches = (each for each in statements(loop.body) if isinstance(each, If))
    tests = [each.condition for each in branches if not feeding.isdisjoint(changed_in((each,)))]
    tests += [node.condition for node in parts if isinstance(node, Select)]
    tests += [node for node in parts if isinstance(node, Binary) and node.op in COMPARISONS]
    is_implicit = any(isinstance(node, Binary) and node.op in ("*", "<<") and cursor in node.operands for node in parts)
    others = changed_in(loop.body) - {cursor}
    is_indexed = any(not others.isdisjoint(symbols(link.index)) and cursor in symbols(link.base) for link in links)
    return is_indexed or (bool(_looks(cursor, sources, *tests)) and (is_implicit or bool(links)))


def walks_in(block: Block) -> list[Stmt]:
    """The outermost."""
    return [walk for stmt in block for walk in ([stmt] if cursors(stmt) else walks_in(sum(stmt.blocks, ())))]


def query_loop(body: Block) -> While | None:
    """The innermost loop around all walks whose iterations start them at the same root. The loops around it must do no
    more than tell which queries it makes."""
    walks = walks_in(body)
    around = [s for s in statements(body) if isinstance(s, While) and walks and all(holds(s, each) for each in walks)]
    at = next((at for at in reversed(range(len(around))) if _has_one_root(around[at], walks)), None)
    if at is None:
        return None
    inner = around[at]
    for outer in around[:at]:
        rest = [s for s in statements(outer.body) if not (s is inner or holds(inner, s) or s in around)]
        stores = {origin for _, origin in all_stores(outer.body)} - {origin for _, origin in all_stores(inner.body)}
        counters = carried(outer) - assigned(inner.body)
        used = Sources(rest).symbols(*live_before(inner.body, NONE))
        if stores or has(rest, While) or counters.isdisjoint(used) or not _has_one_root(outer, walks):
            return None
    return inner


def _has_one_root(loop: While, walks: list[Stmt]) -> bool:
    inside = {id(stmt) for stmt in statements(walks)}
    outside = [s for s in statements(loop.body) if id(s) not in inside and isinstance(s, Assign)]
    moving, sources = set[Symbol]().union(*map(cursors, walks)), Sources(outside)
    varying = {each for each in carried(loop) - moving if not is_private(each)}
    roots = [each for each in moving if isinstance(each.type, Pointer)] or moving
    return any(varying.isdisjoint(sources.symbols(each)) for each in roots)
