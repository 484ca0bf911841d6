"""The statements of walks, and which variables are live among them.

A loop has only a body here, which a `break` ends. `DECLINE` may stand wherever nothing visible has been written yet.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from optimizer.ir.expr import TRUE, Address, Change, Element, Expr, Symbol, nodes
from optimizer.ir.stmt import DECLINE, Assign, Block, Exit, If, Jump, Origin, Stmt, While
from optimizer.ir.walk import reads, statements, target_of

Live = frozenset[Symbol]
NONE: Live = frozenset()


@dataclass(eq=False)
class Frame:
    """Of one recursive function at one call. The passes keep it up to date."""

    name: str
    own: set[Symbol]
    """The variables of which each level has its own."""
    takes: set[Symbol]
    """The caller puts the arguments here."""
    gives: set[Symbol]
    """It finds the result here."""


@dataclass(frozen=True, slots=True)
class Walk(Stmt):
    """Runs `body`, which each `Recur` in it runs anew."""

    frame: Frame
    body: Block
    origin: Origin = field(compare=False)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)

    def map_blocks(self, change: Callable[[Block], Block]) -> Stmt:
        return replace(self, body=change(self.body))


@dataclass(frozen=True, slots=True)
class Recur(Stmt):
    frame: Frame
    origin: Origin = field(compare=False)


@dataclass(frozen=True, slots=True)
class Touch(Stmt):
    """Of `count` elements from `pointer[first]` on. A span is a range of addresses, known by its number.

    `mark` widens the spans to hold them, `set` makes them the spans, and `check` declines if a span has any of them.
    """

    kind: Literal["mark", "set", "check"]
    spans: tuple[int, ...]
    pointer: Expr
    first: Expr
    count: Expr
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.pointer, self.first, self.count)

    def map(self, change: Change) -> Touch:
        return replace(self, pointer=change(self.pointer), first=change(self.first), count=change(self.count))


@dataclass(frozen=True, slots=True)
class Query(Stmt):
    """Where one query runs."""

    inputs: tuple[Symbol, ...]
    outputs: tuple[Symbol, ...]
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.inputs


def forever(body: Iterable[Stmt], origin: Origin) -> While:
    return While((), TRUE, tuple(body), (), origin)


def when(condition: Expr, then: Iterable[Stmt], origin: Origin) -> If:
    return If(condition, tuple(then), (), origin)


def breaks(block: Iterable[Stmt]) -> bool:
    """Whether it may leave the loop around it."""
    return any(
        (isinstance(stmt, Jump) and stmt.kind == "break") or (isinstance(stmt, If) and any(map(breaks, stmt.blocks)))
        for stmt in block
    )


def has(block: Iterable[Stmt], *kinds: type[Stmt]) -> bool:
    return any(isinstance(stmt, kinds) for stmt in statements(block))


def frames(block: Iterable[Stmt]) -> list[Frame]:
    return list({stmt.frame: None for stmt in statements(block) if isinstance(stmt, Walk)})


def every_node(block: Iterable[Stmt]) -> Iterator[tuple[Stmt, Expr]]:
    """Targets, and the places under `&`, too."""
    for stmt in statements(block):
        target = target_of(stmt)
        for node in (node for expr in (*stmt.exprs, *([target] if target else [])) for node in nodes(expr)):
            yield stmt, node
            if isinstance(node, Address):
                yield stmt, node.place


def loaded(expr: Expr) -> list[Element]:
    """In the order in which they must be read."""
    if getattr(expr, "routine", None) and expr.routine.name == "sizeof":  # type: ignore[attr-defined]
        return []
    inner = [load for operand in expr.operands for load in loaded(operand)]
    return [*inner, expr] if isinstance(expr, Element) else inner


def loads_of(stmt: Stmt) -> list[Element]:
    return [load for expr in stmt.exprs for load in loaded(expr)]


def live_before(block: Iterable[Stmt], after: Live, on_break: Live = NONE) -> Live:
    """What a deeper level of a walk reads of the variables around it shows only before the `Walk`."""
    for stmt in reversed(tuple(block)):
        match stmt:
            case Jump():
                after = NONE if stmt == DECLINE else on_break
            case Exit():
                after = reads(stmt)
            case If(_, then, orelse):
                after = live_before(then, after, on_break) | live_before(orelse, after, on_break) | reads(stmt)
            case While():
                after = live_before(stmt.body, NONE, after)
            case Walk(frame, body):
                after = live_before(body, after - frame.gives) - frame.own
            case Recur(frame):
                after = after - frame.gives | frame.takes
            case Query(_, outputs):
                after = after.difference(outputs) | reads(stmt)
            case _:
                after = after - {target_of(stmt)} | reads(stmt)
    return after


def without_dead(block: Block, after: Live, on_break: Live = NONE, kept: Collection[Symbol] = NONE) -> Block:
    """Drops what has no bearing on memory, on `after` and on `kept`."""
    result: list[Stmt] = []
    for stmt in reversed(block):
        new: Stmt | None = stmt
        match stmt:
            case Assign(Symbol() as target) if target not in after and target not in kept:
                new = None
            case If():
                new = stmt.map_blocks(lambda inner: without_dead(inner, after, on_break, kept))  # noqa: B023
                new = new if any(new.blocks) else None
            case While():
                new = _pruned_loop(stmt, after, kept)
            case Walk(frame, body):
                outer = {*kept, *after, *frame.gives, *live_before(body, NONE)} - frame.own - frame.takes
                new = replace(stmt, body=without_dead(body, NONE, NONE, outer | _read_within(stmt)))
        if new:
            result.append(new)
            after = live_before((new,), after, on_break)
    return tuple(reversed(result))


def _read_within(walk: Walk) -> set[Symbol]:
    read = {symbol for stmt in statements(walk.body) for symbol in reads(stmt)}
    return read - walk.frame.own - walk.frame.takes


def _pruned_loop(loop: While, after: Live, kept: Collection[Symbol]) -> While | None:
    head = NONE
    while True:
        body = without_dead(loop.body, head, after, kept)
        if (needed := live_before(body, head, after)) <= head:
            break
        head |= needed

    def matters(stmt: Stmt) -> bool:
        if isinstance(stmt, Assign):
            return not isinstance(stmt.target, Symbol) or stmt.target in after or stmt.target in kept
        return stmt == DECLINE or not isinstance(stmt, If | While | Jump)

    return replace(loop, body=body) if any(map(matters, statements(body))) else None


def with_lives(block: Block, after: Live, on_break: Live) -> list[tuple[Stmt, Live]]:
    """Each statement, and what is live after it."""
    found = []
    for stmt in reversed(block):
        found.append((stmt, after))
        after = live_before((stmt,), after, on_break)
    return found[::-1]
