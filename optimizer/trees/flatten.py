"""Bring gathered code to a form in which every variable and every private array is named where it is used.

Arguments that a walk only hands down become its caller's, short loops are unrolled, pointers give way to the places
that they lead to, and private structs fall into their members.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from optimizer.ir.expr import Address, Binary, Cast, Const, Element, Expr, Select, Symbol, nodes, symbols
from optimizer.ir.simplify import bound, number
from optimizer.ir.stmt import Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import Int, Pointer, is_scalar
from optimizer.ir.walk import assigned, mentions, reads, rewrite, statements, target_of
from optimizer.library.inline import bind
from optimizer.trees.aggregates import Scope, check_resolved, is_private, with_offsets, without_aggregates
from optimizer.trees.forms import (
    Frame,
    Recur,
    Walk,
    breaks,
    every_node,
    has,
    without_dead,
)

MAX_UNROLLED = 4
_MAX_NODES = 40
_ADDRESSING = (Symbol, Const, Address, Binary, Cast)


def flatten(body: Block, scope: Scope) -> Block:
    scope.owned |= set(filter(is_private, mentions(body)))
    while True:
        new = _without_handed_down(body)
        new = forwarded(unrolled(new, scope), scope)
        for step in (without_aggregates, with_offsets):
            new = step(new, scope) if new == body else new
        if new == body:
            check_resolved(body, scope)
            return body
        body = new


def _without_handed_down(body: Block) -> Block:
    for walk in (stmt for stmt in statements(body) if isinstance(stmt, Walk)):
        copies = [stmt for stmt in statements(walk.body) if isinstance(stmt, Assign)]
        writes, lent = Counter(stmt.target for stmt in copies), _lent(body)
        for stmt in copies:
            own, given = stmt.target, stmt.value
            if not (isinstance(own, Symbol) and isinstance(given, Symbol) and given in walk.frame.takes):
                continue
            is_steady = writes[own] == 1 and own not in lent and is_scalar(own.type)
            if is_steady and all(each.value is own for each in copies if each.target is given):
                walk.frame.takes.remove(given)
                body = rewrite(body, lambda s: () if target_of(s) is own or own in _copied(s, given) else (s,))  # noqa: B023
                body = bind(body, {own: given})
    return body


def _copied(stmt: Stmt, target: Symbol) -> tuple[Expr, ...]:
    return (stmt.value,) if isinstance(stmt, Assign) and stmt.target is target else ()


def _lent(body: Block) -> set[Expr]:
    return {node.place for _, node in every_node(body) if isinstance(node, Address)}


def unrolled(block: Block, scope: Scope, most: int = MAX_UNROLLED) -> Block:
    result: list[Stmt] = []
    for stmt in block:
        stmt = stmt.map_blocks(lambda inner: unrolled(inner, scope, most))
        copies = _unroll(result[-1], stmt, scope, most) if result and not has((stmt,), Recur, Walk) else None
        result += (stmt,) if copies is None else copies
    return tuple(result)


def _unroll(first: Stmt, loop: Stmt, scope: Scope, most: int) -> Block | None:
    """If `first` starts a counter that takes the loop through a few rounds."""
    match first, loop:
        case Assign(Symbol(type=Int()) as counter, start), While(body=(If(stop, (Jump("break"),), ()), *body, step)):
            pass
        case _:
            return None
    if not (isinstance(step, Assign) and step.target is counter and counter not in assigned(body)) or breaks(body):
        return None
    named = symbols(stop) | symbols(start) | symbols(step.value)
    macros = {s: s.hint for s in named if s.hint and s.storage in ("macro", "static") and not s.exposed}
    if counter.exposed or counter in _lent((loop,)):
        return None
    value, copies = bound(start, macros), list[Stmt]()
    for _ in range(most + 1):
        known = {**macros, counter: value}
        if (ends := number(bound(stop, known))) is None or not isinstance(value, Const):
            return None
        if ends:
            scope.macros |= {macro: hint for macro, hint in macros.items() if macro.storage == "macro"}
            return (*copies, Assign(counter, value, first.origin))
        copies += bind(tuple(body), {counter: value})
        value = bound(step.value, known)
    return None


def forwarded(body: Block, scope: Scope) -> Block:
    """Pointers, integers and copies are replaced by their values, where those hold without a load."""
    named, lent = mentions(body), _lent(body)
    shaky = {s for s in named if s in lent or not is_scalar(s.type) or (s.exposed and s not in scope.owned)}
    channels = set[Symbol]().union(*(frame.takes | frame.gives for frame in scope.frames))

    def is_plain(target: Symbol, value: Expr) -> bool:
        parts = list(nodes(value))
        if target in shaky | channels or any(
            p in shaky | channels or p is target for p in parts if isinstance(p, Symbol)
        ):
            return False
        is_address = all(isinstance(p.type, Int | Pointer) and isinstance(p, _ADDRESSING) for p in parts)
        is_cheap = len(parts) < _MAX_NODES and all(p.op in ("+", "-", "*") for p in parts if isinstance(p, Binary))
        return isinstance(value, Symbol | Const) or (is_address and is_cheap)

    def pinned(value: Expr, out: list[Stmt], frame: Frame | None, origin: Origin) -> Expr:
        """With what it loads on its way to an address taken out."""
        if isinstance(value, Element | Select) or (isinstance(value, Symbol) and value in shaky):
            out.append(Assign(held := scope.temporary("at", value.type, frame), value, origin))
            return held
        return value.map(lambda inner: pinned(inner, out, frame, origin))

    def block(old: Block, known: dict[Symbol, Expr], frame: Frame | None) -> Block:
        out: list[Stmt] = []
        for stmt in old:
            stmt = _substituted(stmt, known)
            if isinstance(stmt, If) and (decided := number(stmt.condition)) is not None:
                out += block(stmt.then if decided else stmt.orelse, known, frame)
                continue
            match stmt:
                case Assign(Symbol(type=Pointer()) as target, Address() | Binary("+") as value) if target not in shaky:
                    stmt = replace(stmt, value=pinned(value, out, frame, stmt.origin))
                case If():
                    stmt = stmt.map_blocks(lambda inner: block(inner, dict(known), frame))
            _forget(known, changing[stmt.frame] if isinstance(stmt, Recur) else _changed(stmt, changing))
            if isinstance(stmt, While | Walk):
                inner = stmt.frame if isinstance(stmt, Walk) else frame
                stmt = replace(stmt, body=block(stmt.body, dict(known), inner))
            elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and is_plain(stmt.target, stmt.value):
                known[stmt.target] = stmt.value
            out.append(stmt)
        return tuple(out)

    walks = [stmt for stmt in statements(body) if isinstance(stmt, Walk)]
    changing = {walk.frame: assigned(walk.body) - walk.frame.own for walk in walks}
    return without_dead(block(body, {}, None), scope.live, kept=shaky)


def _changed(stmt: Stmt, changing: Mapping[Frame, set[Symbol]]) -> set[Symbol]:
    deeper = (changing[each.frame] for each in statements((stmt,)) if isinstance(each, Recur))
    return assigned((stmt,)).union(*deeper)


def _forget(known: dict[Symbol, Expr], changed: set[Symbol]) -> None:
    for symbol, value in list(known.items()):
        if symbol in changed or not changed.isdisjoint(part for part in nodes(value) if isinstance(part, Symbol)):
            del known[symbol]


def _substituted(stmt: Stmt, known: Mapping[Symbol, Expr]) -> Stmt:
    if reads(stmt).isdisjoint(known):
        return stmt
    if isinstance(stmt, Assign) and isinstance(stmt.target, Element):
        target = bound(stmt.target, known)
        assert isinstance(target, Symbol | Element)
        return Assign(target, bound(stmt.value, known), stmt.origin)
    return stmt.map(lambda expr: bound(expr, known))
