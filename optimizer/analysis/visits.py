"""What one level of a search does, and whether the order of its vertices can be seen.

It cannot if a vertex gets the same values whichever edge finds it, and if all else that the level changes belongs to
one vertex or is a total that no order changes. A value is *uniform* if it is the same for all vertices of a level.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from optimizer.analysis.accesses import Access, Storage, accesses, footprint, storage_of
from optimizer.analysis.facts import conjuncts
from optimizer.analysis.scalars import private
from optimizer.ir.expr import Binary, Cast, Element, Expr, Poly, Select, Symbol, loads, nodes, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import fold, negate, number
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import LONG, Int, Real
from optimizer.ir.walk import assigned, holds, loops, replace_statement, statements, stores, target_of


@dataclass(frozen=True)
class Level:
    """Its statements read `source` for the vertex in hand, and `target` for the one that an edge leads to."""

    loop: Loop
    source: Symbol
    target: Symbol
    tail: Symbol
    expands: tuple[Expr, ...]
    """The conditions under which a vertex's row is walked."""
    row: Loop
    """With no body."""
    head_of_edge: Poly
    """The value of `target`."""
    follows: tuple[Expr, ...]
    """The conditions under which an edge counts."""
    accepts: tuple[Expr, ...]
    """Those on its target alone, the test of its mark among them."""
    unvisited: Expr
    mark: Element
    visit: Block
    """What a vertex does besides finding others."""
    discovery: Block
    """What happens to a vertex when it is found, other than joining the queue."""
    labels: Mapping[Storage, Assign]
    """The stores of `discovery` to that vertex's own elements."""
    shared: tuple[Element, ...]
    """The labels of the source that the edges and `discovery` read. Equal seeds make them uniform."""


def level_loop(body: Block, queue: Symbol) -> Loop | None:
    pops = (loop for loop in loops(body) if loop.body and isinstance(loop.body[0], Assign))
    return next(
        (loop for loop in pops if loop.index in (read := symbols(loop.body[0].exprs[0])) and queue in read), None
    )


def read_level(body: Block, loop: Loop, queue: Symbol) -> Level:
    """Raises a `Refusal` if the order can be seen."""
    pop, *rest = loop.body
    assert isinstance(pop, Assign)
    assert isinstance(pop.target, Symbol)
    source, target = pop.target, Symbol("v", LONG)
    plain = _Forwarding(private(body, loop), source).block(tuple(rest), {})
    push = next(s for s in statements(plain) if isinstance(t := target_of(s), Element) and t.buffer is queue)
    (tail,) = symbols(push.exprs[-1])
    expands, row = _path(plain, push, is_alone=False)
    if not isinstance(row, Loop):
        raise _unclear(loop, "it does not walk a counted row of edges")
    head = Poly.of(push.exprs[0].operands[0] if isinstance(push.exprs[0], Cast) else push.exprs[0])
    varying = [atom for atom in head.operands if loads(atom)]
    if len(varying) != 1 or row.index not in symbols(varying[0]) or row.index in symbols(head - varying[0]):
        raise _unclear(loop, "it does not read the neighbours of a vertex from an array")
    values = {varying[0]: Poly((Poly.of(target) - head + varying[0]).terms, varying[0].type)}
    edge = _changed(row.body, lambda expr: replaced(expr, values))
    push = next(s for s in statements(edge) if isinstance(t := target_of(s), Element) and t.buffer is queue)
    tests, _ = _path(edge, push, is_alone=True)
    branch = next(stmt for stmt in edge if holds(stmt, push))
    found = next(side for stmt in statements(edge) for side in stmt.blocks if any(each is push for each in side))
    discovery = tuple(stmt for stmt in found if stmt is not push and target_of(stmt) is not tail)
    others = replace(row, body=_changed(replace_statement(edge, branch, ()), lambda e: replaced(e, {target: head})))
    visit = _pruned(replace_statement(plain, row, (others,)))

    varies = {source, target, row.index, *assigned(loop.body)}
    labels = {storage_of(s.target): s for s in discovery if isinstance(s, Assign) and _is_at(s.target, target, varies)}
    marks = [(test, load) for test in tests for load in set(loads(test)) if storage_of(load) in labels]
    marks = [(test, load) for test, load in marks if load == labels[storage_of(load)].target]
    if len(marks) != 1:
        raise _unclear(loop, "no one test and store keep a vertex from being found twice")
    accepts = tuple(t for t in tests if t is marks[0][0] or _is_about(t, target, varies, footprint(body)[1]))
    follows = tuple(test for test in tests if test not in accepts)
    read = (*follows, *(expr for stmt in statements(discovery) for expr in stmt.exprs))
    shared = (load for expr in read for load in loads(expr) if storage_of(load) in labels and source in symbols(load))
    level = Level(
        *(loop, source, target, tail, expands, replace(row, body=()), head, follows, accepts, *marks[0]),
        *(visit, discovery, labels, tuple(dict.fromkeys(shared))),
    )
    _Order(level, varies).check()
    return level


def replaced(expr: Expr, values: Mapping[Any, Expr]) -> Expr:
    """Any part of it that is a key."""
    if (value := values.get(expr)) is not None:
        return Poly(value.terms, expr.type) if isinstance(value, Poly) else value
    return fold(expr.map(lambda operand: replaced(operand, values))) if expr.operands else expr


def without_casts(value: Expr) -> Expr:
    """Without the conversions around it that change no value."""
    match value:
        case Poly() if value.atom:
            return without_casts(value.atom)
        case Cast(Expr(type=Int() as narrow) as operand, Int() as wide) if wide.holds(narrow):
            return without_casts(operand)
        case Cast(Expr(type=Real()) as operand, Real(bits=64)):
            return without_casts(operand)
    return value


def may_trap(expr: Expr) -> bool:
    divisions = (node for node in nodes(expr) if isinstance(node, Binary) and node.op in ("/", "%"))
    return any(isinstance(each.type, Int) and (number(each.right) or 0) < 1 for each in divisions)


def _changed(block: Block, change: Callable[[Expr], Expr]) -> Block:
    return tuple(stmt.map(change).map_blocks(lambda inner: _changed(inner, change)) for stmt in block)


def _pruned(block: Block) -> Block:
    kept = (stmt.map_blocks(_pruned) for stmt in block)
    return tuple(stmt for stmt in kept if not stmt.blocks or any(stmt.blocks))


def _unclear(stmt: Stmt, why: str) -> Refusal:
    return Refusal("traversal", stmt.origin, f"it looks like a search with a queue, but {why}")


def _seen(stmt: Stmt, what: str) -> Refusal:
    return Refusal("visible-order", stmt.origin, f"{what} on line {stmt.origin.line} shows the order of the visits")


def _path(block: Block, inner: Stmt, *, is_alone: bool) -> tuple[tuple[Expr, ...], Stmt]:
    """The conditions on the way to `inner`, or to the first loop that holds it."""
    tests: list[Expr] = []
    while isinstance(stmt := next(each for each in block if each is inner or holds(each, inner)), If):
        is_then = any(each is inner or holds(each, inner) for each in stmt.then)
        if is_alone and ((tests and len(block) > 1) or (stmt.orelse if is_then else stmt.then)):
            raise _seen(stmt, "what it does besides adding a new vertex")
        tests += conjuncts(stmt.condition if is_then else negate(stmt.condition))
        block = stmt.then if is_then else stmt.orelse
    if is_alone and stmt is not inner:
        raise _unclear(stmt, "it does not walk one row of edges for each vertex")
    return tuple(tests), stmt


def _is_at(place: Expr, vertex: Symbol, varies: set[Symbol]) -> bool:
    """Whether it is that vertex's element of an array."""
    if not isinstance(place, Element):
        return False
    offset = Poly.of(place.index) - vertex
    return varies.isdisjoint(symbols(offset)) and not loads(offset)


def _is_about(test: Expr, target: Symbol, varies: set[Symbol], written: set[Storage]) -> bool:
    """Whether it only reads constant properties of the target."""
    own = {load: Symbol("property", load.type) for load in loads(test) if _is_at(load, target, varies)}
    rest = replaced(test, own)
    is_fixed = all(s in own.values() or (s not in varies and (s, None) not in written) for s in symbols(rest))
    return bool(own) and is_fixed and not loads(rest) and written.isdisjoint(map(storage_of, own))


def uses_number(expr: Expr, vertex: Symbol) -> bool:
    """Other than as a subscript."""
    return expr is vertex or (not isinstance(expr, Element) and any(uses_number(e, vertex) for e in expr.operands))


class _Forwarding:
    """Puts the values of variables and of stored elements where they are read, and drops the temporaries."""

    def __init__(self, temporaries: set[Symbol], source: Symbol) -> None:
        self._temporaries, self._source = temporaries, source

    def block(self, block: Block, known: dict[Expr, Expr]) -> Block:
        result: list[Stmt] = []
        for stmt in block:
            if isinstance(stmt, Loop):
                self._forget(known, stmt)
            new = stmt.map(partial(replaced, values=known))
            lost = self._temporaries.intersection(s for expr in new.exprs for s in symbols(expr)) - {self._source}
            if not isinstance(stmt, Assign | Reduce | If | Loop) or lost - {*known}:
                raise _unclear(stmt, f"line {stmt.origin.line} does more than such a search can")
            own = {stmt.index: stmt.index} if isinstance(stmt, Loop) else {}
            new = new.map_blocks(lambda inner: self.block(inner, known | own))  # noqa: B023
            self._forget(known, new)
            self._forget(known, stmt)
            if isinstance(new, Assign) and storage_of(new.target) not in self._unsteady(new.value):
                known |= {} if new.target in nodes(new.value) else {new.target: new.value}
            if target_of(new) not in self._temporaries or isinstance(new, Loop):
                result.append(new)
        return tuple(result)

    def _forget(self, known: dict[Expr, Expr], stmt: Stmt) -> None:
        written = footprint((stmt,))[1]
        for place, value in list(known.items()):
            assert isinstance(place, Symbol | Element)
            read = self._unsteady(value).union(*map(self._unsteady, place.operands))
            is_own = any(self._source in symbols(each.index) for each in stores((stmt,)) if each in loads(value))
            if storage_of(place) in written or not read.isdisjoint(written) or is_own:
                del known[place]

    def _unsteady(self, value: Expr) -> set[Storage]:
        """A store for a new vertex leaves the elements of the source alone, since that has been found already."""
        places = (node for node in nodes(value) if isinstance(node, Symbol | Element))
        return {storage_of(p) for p in places if not (isinstance(p, Element) and _is_source(p, self._source))}


def _is_source(element: Element, source: Symbol) -> bool:
    return source in Poly.of(element.index).operands


class _Order:
    def __init__(self, level: Level, varies: set[Symbol]) -> None:
        self._level, self._varies = level, varies
        self._written = footprint(level.loop.body)[1]

    def check(self) -> None:
        level = self._level
        self._check_walk()
        for stmt in statements(level.discovery):
            if isinstance(stmt, Loop):
                raise _unclear(stmt, "it runs a loop for each vertex that it finds")
            for expr in stmt.exprs:
                if not symbols(self._masked(expr)).isdisjoint((level.source, level.row.index)):
                    raise _seen(stmt, f"`{show(target_of(stmt) or expr)}`".replace("(long)", ""))
        found: dict[Storage, list[tuple[Access, Block]]] = {}
        for block in (level.visit, level.discovery):
            for access in accesses(block):
                found.setdefault(access.storage, []).append((access, block))
        for storage, own in found.items():
            if storage in level.labels:
                self._check_label(level.labels[storage], own)
            elif any(access.writes for access, _ in own):
                self._check_total(own)
        for load in level.shared:
            if not self._is_uniform(level.labels[storage_of(load)].value):
                raise _seen(level.labels[storage_of(load)], f"`{load.buffer.name}`")

    def _check_walk(self) -> None:
        """Which edges count may depend on nothing that the level changes."""
        level = self._level
        for expr in (*level.expands, level.row.start, level.row.stop, level.head_of_edge, *level.follows):
            places = (node for node in nodes(expr) if isinstance(node, Symbol | Element))
            for place in places:
                if storage_of(place) in self._written and place is not level.source and not self._is_own(place):
                    raise _seen(level.row, f"the test of `{show(place)}`")
        rest = replaced(level.unvisited, {level.mark: Symbol("mark", level.mark.type)})
        if loads(rest) or not symbols(rest).isdisjoint(self._varies):
            raise _unclear(level.row, f"`{show(level.unvisited)}` is no plain test of a mark")
        if any(uses_number(test, level.source) for test in level.expands):
            raise _unclear(level.row, "some of its vertices may have no row")
        if any(map(may_trap, level.follows)):
            raise _unclear(level.row, "it divides to choose among the edges")

    def _is_own(self, place: Symbol | Element) -> bool:
        """Whether it is a label of the source."""
        label = self._level.labels.get(storage_of(place))
        return label is not None and place == replaced(label.target, {self._level.target: self._level.source})

    def _masked(self, expr: Expr) -> Expr:
        return replaced(expr, {load: Symbol("uniform", load.type) for load in loads(expr) if self._is_own(load)})

    def _check_label(self, label: Assign, found: Iterable[tuple[Access, Block]]) -> None:
        for access, block in found:
            is_new = block is self._level.discovery and access.place == label.target
            if access.stmt is not label if access.writes else not (is_new or self._is_own(access.place)):
                raise _seen(access.stmt, f"`{show(access.place)}`")

    def _is_uniform(self, expr: Expr, also: Storage | None = None) -> bool:
        """A label of the source counts only among `shared`, which are checked in their turn."""
        expr = replaced(expr, {load: Symbol("uniform", load.type) for load in self._level.shared})
        places = {storage_of(node) for node in nodes(expr) if isinstance(node, Symbol | Element)} - {also}
        return places.isdisjoint(self._written) and all(p[0] not in self._varies for p in places)

    def _check_total(self, found: list[tuple[Access, Block]]) -> None:
        level, (first, block) = self._level, next(each for each in found if each[0].writes)
        every = [access for access, _ in found]
        if all(a.is_sum and isinstance(a.stmt, Reduce) and a.stmt.open_loops == ALWAYS_OPEN for a in every):
            return
        is_one = all(own is block for _, own in found)
        vertex = level.source if block is level.visit else level.target
        if is_one and _is_at(first.place, vertex, self._varies) and all(a.place == first.place for a in every):
            return
        branches = (s for s in statements(block) if isinstance(s, If) and s.then == (first.stmt,) and not s.orelse)
        branch = next((each for each in branches if any(access.stmt is each for access in every)), None)
        if all(access.stmt is first.stmt or access.stmt is branch for access in every):
            exprs = [*first.stmt.exprs, *(branch.exprs if branch else ())]
            if all(self._is_uniform(expr, first.storage) for expr in exprs) or _is_extreme(first.stmt, branch):
                return
        if first.is_sum and all(access.is_sum for access in every):
            cause = f"the sum into `{show(first.place)}` must keep its order; `--fp reassociate` would free it"
            raise Refusal("ordered-sum", first.stmt.origin, cause)
        raise _seen(first.stmt, f"`{show(first.place)}`")


def _is_extreme(stmt: Stmt, branch: If | None) -> bool:
    """Whether it keeps the least or the greatest of some integers."""
    if not (isinstance(stmt, Assign) and isinstance(stmt.target.type, Int)):
        return False
    best, value = stmt.target, without_casts(stmt.value)
    if branch:
        sides, compared = {best, value}, set(_compared(branch.condition))
    elif isinstance(value, Select):
        sides, compared = {without_casts(value.then), without_casts(value.orelse)}, set(_compared(value.condition))
    elif isinstance(value, Binary) and value.op in ("min", "max"):
        sides = compared = set(map(without_casts, value.operands))
    else:
        return False
    others = [each for each in sides if each != best]
    is_apart = len(others) == 1 and storage_of(best) not in map(storage_of, _places(others[0]))
    return sides == compared and best in sides and is_apart


def _places(expr: Expr) -> Iterator[Symbol | Element]:
    return (node for node in nodes(expr) if isinstance(node, Symbol | Element))


def _compared(condition: Expr) -> Iterator[Expr]:
    if isinstance(condition, Binary) and condition.op in ("<", "<=", ">", ">="):
        yield from map(without_casts, condition.operands)
