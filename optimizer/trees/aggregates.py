"""Take a query's own structs apart. An array of structs becomes an array for each member, and a short array that
only numbers index becomes variables."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.ir.expr import ZERO, Address, Binary, Change, Const, Element, Expr, Symbol
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import add_offsets, constant, convert, fold, number
from optimizer.ir.stmt import Assign, Block, Stmt
from optimizer.ir.types import LONG, Field, Other, Pointer, Record, Type, is_scalar
from optimizer.ir.walk import rewrite, statements
from optimizer.trees.forms import Frame, every_node

MAX_SCALARS = 16
"""Of a private array that falls into variables."""
Path = tuple[Field, ...]


@dataclass
class Scope:
    owned: set[Symbol]
    """The variables whose values never outlive a query, or that are declared in the statement."""
    live: frozenset[Symbol]
    """What later code may read."""
    frames: list[Frame]
    lasting: set[Symbol] = field(default_factory=set)
    """Those of `owned` that are declared around the loop over the queries."""
    models: dict[Symbol, Symbol] = field(default_factory=dict)
    """For each part, the variable that it is of."""
    macros: dict[Symbol, Const] = field(default_factory=dict)
    """Those whose values are built in."""

    def like(self, model: Symbol | None, name: str, type_: Type, length: int = 0) -> Symbol:
        """A new variable that lives as long as `model`."""
        new = Symbol(name, type_, "array" if length else "automatic", length=length)
        groups = (each for frame in self.frames for each in (frame.own, frame.takes, frame.gives))
        for group in (self.lasting, *groups):
            group.update([new] if model in group else [])
        self.owned.add(new)
        self.models |= {new: self.models.get(model, model)} if model else {}
        return new

    def temporary(self, name: str, type_: Type, frame: Frame | None) -> Symbol:
        new = self.like(None, name, type_)
        if frame:
            frame.own.add(new)
        return new


def is_private(symbol: Expr) -> bool:
    """Whether it is an array of a query's own."""
    return isinstance(symbol, Symbol) and symbol.storage in ("array", "heap")


def without_aggregates(body: Block, scope: Scope) -> Block:
    new = _Members(body, scope).split()
    return _without_short_arrays(body, scope) if new == body else new


class _Members:
    def __init__(self, body: Block, scope: Scope) -> None:
        self._body, self._scope = body, scope
        self._parts: dict[tuple[Symbol, Path], Symbol] = {}
        self._copies = [
            (stmt.target, stmt.value)
            for stmt in statements(body)
            if isinstance(stmt, Assign) and isinstance(stmt.target.type, Record)
        ]
        self._whole: set[Expr] = set()
        """Those that a pointer still leads to."""

    def split(self) -> Block:
        self._changed()
        named = (node for _, node in every_node(self._changed()) if isinstance(node, Symbol))
        self._whole = {s for s in named if isinstance(s.type.target if is_private(s) else s.type, Record)}  # type: ignore[union-attr]
        self._whole |= {side for pair in self._copies for side in pair if side not in self._scope.owned}
        while more := {a for pair in self._copies for a, b in (pair, pair[::-1]) if b in self._whole} - self._whole:
            self._whole |= more
        return rewrite(self._changed(keeps_copies=True), self._copy)

    def _changed(self, *, keeps_copies: bool = False) -> Block:
        def one(stmt: Stmt) -> Block:
            if not isinstance(stmt, Assign):
                return (stmt.map(self._expr),)
            if isinstance(stmt.target.type, Record):
                return (stmt,) if keeps_copies else ()
            target = self._expr(stmt.target)
            assert isinstance(target, Symbol | Element)
            return (Assign(target, self._expr(stmt.value), stmt.origin),)

        body = rewrite(self._body, one)
        count = -1
        while count != (count := len(self._parts)):
            for to, of in self._copies:
                for (record, path), part in list(self._parts.items()):
                    if record in (to, of) and isinstance(other := of if record is to else to, Symbol):
                        self._part(other, path, part.type, part.length)
        return body

    def _copy(self, stmt: Stmt) -> Block:
        if not (isinstance(stmt, Assign) and isinstance(stmt.target.type, Record)) or stmt.target in self._whole:
            return (stmt,)
        result = []
        for (record, path), to in self._parts.items():
            if record is stmt.target and isinstance(stmt.value, Symbol):
                of = self._parts[stmt.value, path]
                result += [Assign(to, of, stmt.origin)] if not to.length else []
                for at in range(to.length):
                    assert isinstance(to.type, Pointer)
                    ends = [Element(each, constant(at, LONG), to.type.target) for each in (to, of)]
                    result.append(Assign(ends[0], ends[1], stmt.origin))
        return tuple(result)

    def _part(self, record: Symbol, path: Path, type_: Type, length: int) -> Symbol:
        if (record, path) not in self._parts:
            name = f"{record.name}_{path[-1].name.strip('()')}"
            self._parts[record, path] = self._scope.like(record, name, type_, length)
        return self._parts[record, path]

    def _expr(self, expr: Expr) -> Expr:
        match expr:
            case Address(Element(type=Other()) as place, Pointer(target)) if length := place.path[-1].length:
                if found := self._member(place, Pointer(target), length):
                    array, index = found
                    steps = fold(Binary("*", convert(index, LONG), Const(length, LONG), LONG))
                    return fold(Binary("+", array, steps, array.type))
            case Element(path=(_, *_)) if is_scalar(expr.type) and (found := self._member(expr, expr.type, 0)):
                return Element(found[0], found[1], expr.type) if found[0].length else found[0]
        new = expr.map(self._expr) if expr.operands else expr
        return new if new == expr else fold(new)

    def _member(self, place: Element, type_: Type, length: int) -> tuple[Symbol, Expr] | None:
        match place.base:
            case Address(Symbol() as record) if record in self._scope.owned and record not in self._whole:
                return (self._part(record, place.path, type_, length), ZERO) if number(place.index) == 0 else None
            case Symbol() as array if is_private(array) and array not in self._whole:
                part = self._part(array, place.path, type_ if length else Pointer(type_), array.length * (length or 1))
                return part, self._expr(place.index)
        return None


def _without_short_arrays(body: Block, scope: Scope) -> Block:
    uses: dict[Symbol, int] = {}
    for _, node in every_node(body):
        if isinstance(node, Symbol) and is_private(node) and node.length <= MAX_SCALARS:
            uses[node] = uses.get(node, 0) + 1
    for stmt, node in every_node(body):
        if isinstance(node, Element) and node.base in uses and not node.path and is_scalar(node.type):
            at = number(node.index)
            # A store's base is met twice: among the statement's expressions, and in its target.
            seen = 2 if isinstance(stmt, Assign) and node is stmt.target else 1
            uses[node.buffer] -= seen if at is not None and 0 <= at < node.buffer.length else 0
    cells: dict[tuple[Symbol, object], Symbol] = {}

    def change(expr: Expr) -> Expr:
        if not (isinstance(expr, Element) and isinstance(expr.base, Symbol) and uses.get(expr.base) == 0):
            return expr.map(change)
        if (key := (expr.base, number(expr.index))) not in cells:
            cells[key] = scope.like(expr.base, f"{expr.base.name}{key[1]}", expr.type)
        return cells[key]

    return with_places(body, change) if 0 in uses.values() else body


def with_places(body: Block, change: Change) -> Block:
    """`change` gets the targets of stores too."""

    def one(stmt: Stmt) -> Block:
        if not isinstance(stmt, Assign):
            return (stmt.map(change),)
        target = change(stmt.target)
        assert isinstance(target, Symbol | Element)
        return (Assign(target, change(stmt.value), stmt.origin),)

    return rewrite(body, one)


def with_offsets(body: Block, scope: Scope) -> Block:
    """A pointer that moves within one private array becomes a subscript. No other may lead into one."""
    copies = [s for s in statements(body) if isinstance(s, Assign) and isinstance(s.target.type, Pointer)]
    homes: dict[Expr, Symbol] = {}

    def home(pointer: Expr) -> Symbol | None:
        pointer = pointer.left if isinstance(pointer, Binary) and pointer.op == "+" else pointer
        return pointer if isinstance(pointer, Symbol) and is_private(pointer) else homes.get(pointer)

    while new := {s.target: found for s in copies if s.target not in homes and (found := home(s.value))}:
        homes.update(new.items())
    for stmt in (stmt for stmt in copies if stmt.target in homes):
        is_level = any(homes[stmt.target] in frame.own and stmt.target not in frame.own for frame in scope.frames)
        if home(stmt.value) is not homes[stmt.target] or stmt.target not in scope.owned or is_level:
            raise Refusal("varying-pointer", stmt.origin, f"a pointer to `{homes[stmt.target].name}` is handed on")
    offsets = {old: scope.like(old, old.name, LONG) for old in homes if isinstance(old, Symbol)}

    def offset(pointer: Expr) -> Expr:
        if isinstance(pointer, Binary):
            return convert(add_offsets(offset(pointer.left), change(pointer.right)), LONG)
        return offsets.get(pointer, Const(0, LONG))  # type: ignore[call-overload, no-any-return]

    def change(expr: Expr) -> Expr:
        if isinstance(expr, Element) and (array := home(expr.base)):
            return Element(array, add_offsets(offset(expr.base), change(expr.index)), expr.type, expr.path)
        if isinstance(expr, Binary) and home(expr.left) and home(expr.left) is home(expr.right):
            return fold(Binary(expr.op, offset(expr.left), offset(expr.right), expr.type))
        return expr.map(change)

    def moved(stmt: Stmt) -> Block:
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target in offsets:
            return (Assign(offsets[stmt.target], offset(stmt.value), stmt.origin),)
        return (stmt,)

    return with_places(rewrite(body, moved), change)


def check_resolved(body: Block, scope: Scope) -> None:
    """No pointer leads to what a query owns."""

    def check(expr: Expr, stmt: Stmt) -> None:
        if isinstance(expr, Element) and is_private(expr.base) and not expr.path and is_scalar(expr.type):
            return check(expr.index, stmt)
        named = expr.place if isinstance(expr, Address) else expr
        is_held = is_private(named) or named is not expr or not is_scalar(named.type)
        if isinstance(named, Symbol) and named in scope.owned and is_held:
            raise Refusal("unmodelled", stmt.origin, f"`{named.name}` must live in memory")
        for operand in expr.operands:
            check(operand, stmt)
        return None

    for stmt in statements(body):
        for expr in (stmt.target, stmt.value) if isinstance(stmt, Assign) else stmt.exprs:
            check(expr, stmt)
