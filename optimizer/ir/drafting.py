"""Short ways to write the sealed loops of a rewrite, and sets of vertices as bitmaps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

from optimizer.ir.expr import TRUE, Apply, Binary, Const, Element, Expr, Poly, Pure, Symbol, Unary
from optimizer.ir.simplify import compare, convert
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Jump, Loop, Origin, Prefetch, Reduce, Stmt, While
from optimizer.ir.types import INT, LONG, SIZE, Pointer
from optimizer.ir.walk import loops, rename, rewrite

Number = Expr | int
WORD = 64
NONE = Const(0, SIZE)
_LOWEST = Pure("__builtin_ctzl", 1)


def at(array: Symbol, index: Number) -> Element:
    assert isinstance(array.type, Pointer)
    return Element(array, Poly.of(index), array.type.target)


def test(left: Number, op: str, right: Number) -> Expr:
    return compare(op, Poly.of(left), Poly.of(right))


def all_of(tests: Iterable[Expr]) -> Expr:
    return reduce(lambda a, b: Binary("&&", a, b, INT), tests)


def over(dividend: Number, divisor: Number) -> Poly:
    return Poly.of(Binary("/", Poly.of(dividend), Poly.of(divisor), LONG))


def bits(left: Expr, op: str, right: Expr) -> Expr:
    """`op` may also be `&~`."""
    return Binary("&", left, Unary("~", right, SIZE), SIZE) if op == "&~" else Binary(op, left, right, SIZE)


def word_of(vertex: Expr) -> Poly:
    return Poly.of(Binary(">>", Poly.of(vertex), Const(6, INT), LONG))


def bit_of(vertex: Expr) -> Expr:
    return Binary("<<", Const(1, SIZE), Binary("&", Poly.of(vertex), Const(WORD - 1, LONG), LONG), SIZE)


def has(bitmap: Symbol, vertex: Expr) -> Expr:
    return compare("!=", bits(at(bitmap, word_of(vertex)), "&", bit_of(vertex)), NONE)


def lowest(word: Expr, number: Poly) -> Poly:
    """The first vertex in this word of a bitmap."""
    return number * WORD + Apply(_LOWEST, (word,), INT)


class Draft:
    def __init__(self, name: str, origin: Origin) -> None:
        """Its loops are called after `name`."""
        self.origin, self._name, self._count = origin, name, 0
        self.leave = Jump("break", origin)

    def set(self, target: Symbol | Element, value: Number) -> Assign:
        return Assign(target, convert(Poly.of(value) if isinstance(value, int) else value, target.type), self.origin)

    def add(self, target: Symbol | Element, value: Number) -> Reduce:
        return Reduce(target, convert(Poly.of(value), target.type), ALWAYS_OPEN, self.origin)

    def when(self, tests: Expr | Sequence[Expr], then: Iterable[Stmt], orelse: Iterable[Stmt] = ()) -> Block:
        every = [tests] if isinstance(tests, Expr) else tests
        return (If(all_of(every), tuple(then), tuple(orelse), self.origin),) if every else tuple(then)

    def leave_if(self, condition: Expr) -> If:
        return If(condition, (self.leave,), (), self.origin)

    def repeat(self, *body: Stmt) -> While:
        return While((), TRUE, body, (), self.origin)

    def each(self, name: str, start: Number, stop: Number, body: Callable[[Poly], Iterable[Stmt]]) -> Loop:
        index = Symbol(name, LONG)
        return self._sealed(Loop(index, Poly.of(start), Poly.of(stop), tuple(body(Poly.of(index))), self.origin))

    def _sealed(self, loop: Loop) -> Loop:
        self._count += 1
        return replace(loop, name=f"{self._name}.step{self._count}.{loop.index.name}", sealed=True)

    def shared(self, loop: Loop, work: Number, sums: Iterable[Symbol] = ()) -> Loop:
        return replace(loop, parallel=True, work=Poly.of(work), private_sums=frozenset(sums))

    def copy(self, block: Iterable[Stmt]) -> Block:
        """With loops of its own."""
        block = tuple(block)
        block = rename(block, {loop.index: loop.index.fresh() for loop in loops(block)})
        return rewrite(block, lambda stmt: (self._sealed(stmt) if isinstance(stmt, Loop) else stmt,))

    def prefetch(self, element: Element) -> Prefetch:
        return Prefetch(Binary("+", element.base, element.index, element.base.type), self.origin)

    def include(self, bitmap: Symbol, vertex: Expr, offset: Number = 0) -> Assign:
        word = at(bitmap, word_of(vertex) + offset)
        return self.set(word, bits(word, "|", bit_of(vertex)))

    def members(self, word: Expr, number: Poly, vertex: Symbol, body: Iterable[Stmt]) -> Block:
        """Runs `body` for each vertex in this word of a bitmap, in ascending order."""
        rest = Symbol("rest", SIZE)
        return self.set(rest, word), self.repeat(
            self.leave_if(compare("==", rest, NONE)),
            self.set(vertex, lowest(rest, number)),
            self.set(rest, bits(rest, "&", Binary("-", rest, Const(1, SIZE), SIZE))),
            *body,
        )
