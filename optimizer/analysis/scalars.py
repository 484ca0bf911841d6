"""The flow of values through the scalars of the normal form."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import Element, Expr, Symbol
from optimizer.ir.simplify import negate, substitute
from optimizer.ir.stmt import Assign, Block, Effect, Exit, If, Jump, Loop, Reduce, Stmt, While, remembered
from optimizer.ir.types import Pointer
from optimizer.ir.walk import all_reads, assigned, escapes, holds, reads, rewrite, statements, target_of

_Reaching = dict[Symbol, frozenset[int]]


def tidy(body: Block) -> Block:
    """Gives each unrelated use of a variable a symbol of its own, and drops what has no effect."""
    return _sweep(_Webs(body).renamed())


def needs(block: Block) -> set[Symbol]:
    """The symbols that it may read before it has assigned them."""
    found: set[Symbol] = set()
    _exposed(block, set(), found)
    return found


def _exposed(block: Block, defined: set[Symbol], found: set[Symbol]) -> set[Symbol]:
    for stmt in block:
        found |= reads(stmt) - defined
        if isinstance(stmt, If):
            defined = _exposed(stmt.then, set(defined), found) & _exposed(stmt.orelse, set(defined), found)
        elif isinstance(stmt, Loop | While):
            found |= _needed_by_body(stmt) - defined
        elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol):
            defined.add(stmt.target)
        elif isinstance(stmt, Effect) and stmt.result:
            defined.add(stmt.result)
    return defined


@remembered
def _needed_by_body(loop: Loop | While) -> set[Symbol]:
    if isinstance(loop, While):
        return needs((*loop.test, *loop.body)) | needs((*loop.test, *loop.step))
    return needs(loop.body) - {loop.index}


def read_outside(body: Block, inner: Stmt) -> set[Symbol]:
    """What `body` reads anywhere but in `inner`, which is found by identity."""
    found: set[Symbol] = set()
    for stmt in body:
        if holds(stmt, inner):
            found.update(reads(stmt), *(read_outside(block, inner) for block in stmt.blocks))
        elif stmt is not inner:
            found |= all_reads(stmt)
    return found


def private(body: Block, loop: Loop) -> set[Symbol]:
    """The scalars whose values never leave an iteration of `loop`."""
    return assigned(loop.body) - _needed_by_body(loop) - read_outside(body, loop) | {loop.index}


def without_copies(block: Block, uses: Counter[Expr] | None = None) -> Block:
    """`t = e; x = t;` becomes `x = e;`. A load also moves into the one statement that uses it."""
    if uses is None:
        uses = Counter(access.place for access in accesses(block) if isinstance(access.place, Symbol))
    result: list[Stmt] = []
    for stmt in block:
        stmt = stmt.map_blocks(lambda inner: without_copies(inner, uses))
        while result and (merged := _merged(result[-1], stmt, uses)):
            result.pop()
            stmt = merged
        result.append(stmt)
    return tuple(result)


def _merged(first: Stmt, second: Stmt, uses: Counter[Expr]) -> Stmt | None:
    if not (isinstance(first, Assign) and isinstance(first.target, Symbol) and uses[first.target] == 2):
        return None
    if not isinstance(second, Assign | Reduce | Exit) or isinstance(first.target.type, Pointer):
        return None
    variable, value = first.target, first.value
    is_read = any(access.place is variable and access.sure and not access.writes for access in accesses((second,)))
    is_whole = variable in second.exprs and not isinstance(second, Reduce)
    if not is_read or not (is_whole or isinstance(value, Symbol | Element)):
        return None
    return second.map(lambda expr: substitute(expr, {variable: value}))


class _Webs:
    """Assignments that reach a common read belong to one web. Statements are numbered in the order of the text."""

    def __init__(self, body: Block) -> None:
        self._body = body
        indices = {stmt.index for stmt in statements(body) if isinstance(stmt, Loop)}
        self._variables = assigned(body) - indices
        self._parent: dict[int, int] = {}
        self._used: dict[tuple[int, Symbol], int] = {}
        self._position = 0
        self._symbols: dict[int, Symbol] = {}
        self._taken: set[Symbol] = set()
        self._flow(body, {}, [])

    def _find(self, web: int) -> int:
        while (parent := self._parent.get(web, web)) != web:
            web = parent
        return web

    def _flow(self, block: Block, reaching: _Reaching, breaks: list[_Reaching]) -> _Reaching:
        for stmt in block:
            self._position += 1
            position = self._position
            for symbol in reads(stmt) & self._variables:
                webs = [self._find(web) for web in reaching.get(symbol, ())]
                webs += [self._find(position)] if isinstance(stmt, Reduce) and stmt.target is symbol else []
                if webs:
                    self._used[position, symbol] = root = min(webs)
                    self._parent |= dict.fromkeys(webs, root)
            if isinstance(stmt, Assign | Reduce) and isinstance(stmt.target, Symbol):
                reaching[stmt.target] = frozenset((position,))
            elif isinstance(stmt, Effect) and stmt.result:
                reaching[stmt.result] = frozenset((position,))
            elif isinstance(stmt, If):
                reaching = _join([self._flow(side, dict(reaching), breaks) for side in stmt.blocks])
            elif isinstance(stmt, Loop | While):
                reaching = self._loop(stmt.body, reaching)
            elif isinstance(stmt, Jump | Exit):
                breaks += [reaching] if isinstance(stmt, Jump) else []
                reaching = {}
        return reaching

    def _loop(self, body: Block, entry: _Reaching) -> _Reaching:
        start, breaks = self._position, list[_Reaching]()
        head = _join([entry, self._flow(body, dict(entry), breaks)])
        if not needs(body).isdisjoint(assigned(body)):
            self._position = start
            self._flow(body, dict(head), breaks)
        return _join([head, *breaks])

    def renamed(self) -> Block:
        self._position = 0
        return self._rename(self._body)

    def _symbol(self, web: int | None, old: Symbol) -> Symbol:
        if web is None:
            return old
        if (root := self._find(web)) not in self._symbols:
            self._symbols[root] = old.fresh() if old in self._taken else old
            self._taken.add(old)
        return self._symbols[root]

    def _rename(self, block: Block) -> Block:
        return tuple(map(self._rename_one, block))

    def _rename_one(self, stmt: Stmt) -> Stmt:
        self._position += 1
        position = self._position
        names = {old: self._symbol(self._used.get((position, old)), old) for old in reads(stmt) & self._variables}

        def change(expr: Expr) -> Expr:
            return names.get(expr, expr) if isinstance(expr, Symbol) else expr.map(change)

        if any(new is not old for old, new in names.items()):
            stmt = stmt.map(change)
        if isinstance(stmt, Assign | Reduce) and isinstance(stmt.target, Symbol):
            target = self._symbol(position, stmt.target)
            return stmt if target is stmt.target else replace(stmt, target=target)
        if isinstance(stmt, Effect) and stmt.result:
            return replace(stmt, result=self._symbol(position, stmt.result))
        if isinstance(stmt, Loop) and stmt.private_sums:
            new = stmt.map_blocks(self._rename)
            pairs = zip(statements(stmt.body), statements(new.body), strict=True)
            targets = {target_of(old): target_of(now) for old, now in pairs}
            sums = (now if isinstance(now := targets.get(old), Symbol) else old for old in stmt.private_sums)
            return new if new is stmt else replace(new, private_sums=frozenset(sums))
        return stmt.map_blocks(self._rename)


def _join(states: list[_Reaching]) -> _Reaching:
    joined = dict(states[0])
    for state in states[1:]:
        for symbol, webs in state.items():
            if (known := joined.get(symbol)) is not webs:
                joined[symbol] = webs if known is None else known | webs
    return joined


def _sweep(body: Block) -> Block:
    feeds: dict[Symbol | None, set[Symbol]] = {}

    def collect(block: Block, controls: set[Symbol]) -> None:
        for stmt in block:
            if isinstance(stmt, If | Loop):
                for inner in stmt.blocks:
                    collect(inner, controls | reads(stmt))
                continue
            target = None if isinstance(stmt, Effect) else target_of(stmt)
            feeds.setdefault(target if isinstance(target, Symbol) else None, set()).update(controls, reads(stmt))
            for inner in stmt.blocks:
                collect(inner, controls)

    collect(body, set())
    live, pending = set(), list(feeds.get(None, ()))
    while pending:
        if (symbol := pending.pop()) not in live:
            live.add(symbol)
            pending += feeds.get(symbol, ())

    def keep(stmt: Stmt) -> Block:
        if isinstance(stmt, Assign | Reduce) and isinstance(stmt.target, Symbol):
            is_idle = isinstance(stmt, Assign) and stmt.value is stmt.target
            return (stmt,) if stmt.target in live and not is_idle else ()
        if isinstance(stmt, Effect) and stmt.result and stmt.result not in live:
            return (replace(stmt, result=None),)
        if isinstance(stmt, If | Loop) and not any(stmt.blocks):
            return ()
        if isinstance(stmt, If) and not stmt.then:
            return (If(negate(stmt.condition), stmt.orelse, (), stmt.origin),)
        if isinstance(stmt, While) and stmt.body and isinstance(stmt.body[-1], Jump) and not escapes(stmt.body[:-1]):
            return stmt.body[:-1]
        return (stmt,)

    return rewrite(body, keep)
