"""Traversal and rewriting of blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace

from optimizer.ir.expr import Address, Change, Element, Expr, Symbol, symbols
from optimizer.ir.simplify import number, substitute
from optimizer.ir.stmt import (
    ALWAYS_OPEN,
    Assign,
    Block,
    Call,
    Effect,
    Exit,
    If,
    Jump,
    Loop,
    Reduce,
    Stmt,
    While,
    remembered,
)


def statements(block: Iterable[Stmt]) -> list[Stmt]:
    """At any depth, in the order of the text."""
    found = []
    for stmt in block:
        found.append(stmt)
        if stmt.blocks:
            found += _within(stmt)
    return found


@remembered
def _within(stmt: Stmt) -> list[Stmt]:
    return [each for inner in stmt.blocks for each in statements(inner)]


def holds(stmt: Stmt, inner: Stmt) -> bool:
    """At any depth. `inner` is found by identity."""
    return bool(stmt.blocks) and id(inner) in _identities(stmt)


@remembered
def _identities(stmt: Stmt) -> set[int]:
    return set(map(id, _within(stmt)))


def loops(block: Iterable[Stmt]) -> list[Loop]:
    return [stmt for stmt in statements(block) if isinstance(stmt, Loop)]


def has_loop(block: Iterable[Stmt]) -> bool:
    return any(isinstance(stmt, Loop | While) for stmt in statements(block))


def effects(block: Iterable[Stmt]) -> list[Effect]:
    return [stmt for stmt in statements(block) if isinstance(stmt, Effect)]


def target_of(stmt: Stmt) -> Symbol | Element | None:
    if isinstance(stmt, Assign | Reduce):
        return stmt.target
    if isinstance(stmt, Loop):
        return stmt.index
    return stmt.result if isinstance(stmt, Call | Effect) else None


def assigned(block: Iterable[Stmt]) -> set[Symbol]:
    return set().union(*map(_assigned, block))


@remembered
def _assigned(stmt: Stmt) -> set[Symbol]:
    return {target for each in statements((stmt,)) if isinstance(target := target_of(each), Symbol)}


def stores(block: Iterable[Stmt]) -> list[Element]:
    return [target for stmt in statements(block) if isinstance(target := target_of(stmt), Element)]


@remembered
def reads(stmt: Stmt) -> frozenset[Symbol]:
    """What the statement itself reads, apart from its blocks."""
    found: set[Symbol] = set()
    for expr in stmt.exprs:
        found |= symbols(expr)
    if isinstance(stmt, Reduce) and isinstance(stmt.target, Symbol):
        found.add(stmt.target)
    return frozenset(found)


@remembered
def all_reads(stmt: Stmt) -> frozenset[Symbol]:
    return reads(stmt).union(*(all_reads(inner) for block in stmt.blocks for inner in block))


def mentions(block: Iterable[Stmt]) -> set[Symbol]:
    found: set[Symbol] = set()
    for stmt in statements(block):
        found |= reads(stmt)
        if isinstance(target := target_of(stmt), Symbol):
            found.add(target)
    return found


def ordered(found: Iterable[Symbol]) -> list[Symbol]:
    """Sets of symbols iterate by address; output must not depend on that."""
    return sorted(found, key=lambda symbol: symbol.serial)


def escapes(block: Iterable[Stmt]) -> Stmt | None:
    """A statement that may leave the block other than at its end."""
    for stmt in block:
        if isinstance(stmt, Jump | Exit):
            return stmt
        if isinstance(stmt, Loop | While):
            found = next((inner for inner in statements([stmt]) if isinstance(inner, Exit)), None)
            if found:
                return found
        elif jump := escapes(inner for nested in stmt.blocks for inner in nested):
            return jump
    return None


def ends(block: Block) -> bool:
    """Whether control never reaches the end of the block."""
    last = block[-1] if block else None
    return isinstance(last, Jump | Exit) or (isinstance(last, If) and ends(last.then) and ends(last.orelse))


def rewrite(block: Block, change: Callable[[Stmt], Iterable[Stmt]]) -> Block:
    """Replaces each statement, from the inside out."""
    return tuple(new for stmt in block for new in change(stmt.map_blocks(lambda inner: rewrite(inner, change))))


def replace_statement(block: Block, old: Stmt, new: Iterable[Stmt]) -> Block:
    """`old` is found by identity."""
    result: list[Stmt] = []
    for stmt in block:
        if stmt is old:
            result += new
        elif holds(stmt, old):
            result.append(stmt.map_blocks(lambda inner: replace_statement(inner, old, new)))
        else:
            result.append(stmt)
    return tuple(result)


def map_exprs(block: Block, change: Change) -> Block:
    """Drops the branches that the change decides."""

    def one(stmt: Stmt) -> Block:
        stmt = stmt.map(change)
        if isinstance(stmt, If) and (known := number(stmt.condition)) is not None:
            return stmt.then if known else stmt.orelse
        return (stmt,)

    return rewrite(block, one)


def put(block: Block, values: Mapping[Symbol, Expr]) -> Block:
    """Replaces the reads of symbols that the block does not assign."""
    return tuple(
        new
        for stmt in block
        for new in (
            (stmt,) if all_reads(stmt).isdisjoint(values) else map_exprs((stmt,), lambda e: substitute(e, values))
        )
    )


def replace_places(
    block: Block, change: Callable[[Symbol | Element], Symbol | Element], only: Set[Symbol] | None = None
) -> Block:
    """Replaces variables and elements wherever they stand: read, written, or under `&`.

    An expression with none of the symbols in `only` is known to stay as it is.
    """

    def place(old: Symbol | Element) -> Symbol | Element:
        return change(old.map(expr) if isinstance(old, Element) else old)

    def variable(old: Symbol) -> Symbol:
        new = change(old)
        assert isinstance(new, Symbol)
        return new

    def expr(old: Expr) -> Expr:
        if only is not None and only.isdisjoint(symbols(old)):
            return old
        if isinstance(old, Symbol | Element):
            return place(old)
        return Address(place(old.place), old.type) if isinstance(old, Address) else old.map(expr)

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Assign | Reduce):
            return (replace(stmt, target=place(stmt.target), value=expr(stmt.value)),)
        stmt = stmt.map(expr)
        if isinstance(stmt, Loop):
            sums = frozenset(map(variable, stmt.private_sums))
            stmt = replace(stmt, index=variable(stmt.index), private_sums=sums)
        elif isinstance(stmt, Call | Effect) and stmt.result:
            stmt = replace(stmt, result=variable(stmt.result))
        return (stmt,)

    return rewrite(block, one)


def rename(block: Block, names: Mapping[Symbol, Symbol]) -> Block:
    return replace_places(block, lambda p: names.get(p, p) if isinstance(p, Symbol) else p, names.keys())


def recount(block: Block, change: Callable[[int], int], depth: int = 0) -> Block:
    """Changes over how many of the loops around `block` each sum in it is open."""

    def one(stmt: Stmt) -> Stmt:
        if isinstance(stmt, Reduce) and depth < stmt.open_loops < ALWAYS_OPEN:
            return replace(stmt, open_loops=depth + change(stmt.open_loops - depth))
        return stmt.map_blocks(lambda inner: recount(inner, change, depth + isinstance(stmt, Loop | While)))

    return tuple(map(one, block))


def depth_of_whiles(block: Block) -> int:
    """Before the normal form, every loop is a `While`."""
    return max((isinstance(s, While) + depth_of_whiles(inner) for s in block for inner in s.blocks), default=0)
