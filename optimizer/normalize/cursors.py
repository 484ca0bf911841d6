"""Counters and pointers of raw statements as linear forms, to tell which entries of an array a loop goes through.

An address is the array's symbol plus the subscript. Values are taken not to wrap, which holds for what counts the
entries of an array in 32 bits or more.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from optimizer.ir.expr import Address, Binary, Cast, Const, Element, Expr, Poly, Symbol, loads
from optimizer.ir.simplify import quotient, substitute, truth
from optimizer.ir.stmt import Assign, Block, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Pointer
from optimizer.ir.walk import assigned, ordered, statements, target_of


@dataclass
class Cursors:
    """The variables at one point. One that is not listed stands for itself."""

    values: dict[Symbol, Poly] = field(default_factory=dict)

    def copy(self) -> Cursors:
        return Cursors(dict(self.values))

    def of(self, expr: Expr) -> Poly:
        match expr:
            case Symbol():
                return Poly.of(self.values.get(expr, expr))
            case Poly():
                return expr.put({atom: self.of(atom) for atom in expr.operands})
            case Const(int()):
                return Poly.of(expr)
            case Cast(operand) if _is_wide(operand) and _is_wide(expr) and not isinstance(expr.type, Pointer):
                return self.of(operand)
            case Address(Element(path=()) as element):
                return self.address(element)
            case Binary("+" | "-" | "*" as op, left, right) if _is_wide(expr):
                a, b = self.of(left), self.of(right)
                return a + b if op == "+" else a - b if op == "-" else a * b
            case Binary("/", left, Const(int(size))) if size > 0 and _is_wide(expr):
                if (whole := quotient(self.of(left), size)) * size == self.of(left):
                    return whole
        return _unknown()

    def address(self, element: Element) -> Poly:
        return self.of(element.base) + self.of(element.index)

    def run(self, block: Iterable[Stmt]) -> Cursors:
        for stmt in block:
            if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol):
                self.values[stmt.target] = self.of(stmt.value) if _is_wide(stmt.target) else _unknown()
            else:
                self.forget(assigned((stmt,)))
        return self

    def forget(self, variables: Iterable[Symbol]) -> None:
        self.values |= {variable: _unknown() for variable in ordered(variables)}

    def step(self, variable: Symbol) -> int | None:
        return (self.of(variable) - variable).constant


def _unknown() -> Poly:
    return Poly.of(Symbol("unknown", LONG))


def _is_wide(expr: Expr) -> bool:
    return isinstance(expr.type, Pointer) or (isinstance(expr.type, Int) and expr.type.bits >= INT.bits)


def iteration(loop: While) -> Block:
    return (*loop.test, *loop.body, *loop.step)


def remaining(loop: While) -> Poly | None:
    """Before its test: how many iterations are left, if its straight statements bring it one nearer to the end."""
    effects: dict[Symbol, Expr] = {}
    for stmt in loop.test:
        if not (isinstance(stmt, Assign) and isinstance(stmt.target, Symbol)):
            return None
        effects[stmt.target] = substitute(stmt.value, effects)
    test = truth(substitute(loop.condition, effects))
    if not isinstance(test, Binary):
        return None
    gap = Cursors().of(test.right) - Cursors().of(test.left)
    gaps = {"<": [gap], "<=": [gap + 1], ">": [-gap], ">=": [-gap + 1], "!=": [gap, -gap]}.get(test.op, [])
    after = Cursors().run(stmt for stmt in iteration(loop) if not stmt.blocks)
    return next((each for each in gaps if after.of(each) == each - 1), None)


def steps(block: Block, around: Block) -> dict[Symbol, int]:
    """The variables to which the straight statements of `block` add a number, and that nothing else assigns."""
    own = [stmt for stmt in block if not stmt.blocks]
    known = set(map(id, own))
    others = {target_of(stmt) for stmt in statements(around) if id(stmt) not in known}
    after = Cursors().run(block)
    return {each: step for each in ordered(assigned(own)) if each not in others and (step := after.step(each))}


def leads_from(pointer: Expr) -> set[Symbol]:
    """The pointer variables from which this address is computed."""
    if isinstance(pointer, Address):
        return leads_from(pointer.place.base) if isinstance(pointer.place, Element) else set()
    if isinstance(pointer, Element) or not isinstance(pointer.type, Pointer):
        return set()
    return {pointer} if isinstance(pointer, Symbol) else set().union(*map(leads_from, pointer.operands))


def relatives(pointers: Collection[Symbol], body: Block) -> frozenset[Symbol]:
    """With every pointer that is copied to or from one of them."""
    copies = [
        {stmt.target, *leads_from(stmt.value)}
        for stmt in statements(body)
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and isinstance(stmt.target.type, Pointer)
    ]
    found = set(pointers)
    while new := set().union(*(group for group in copies if not group.isdisjoint(found))) - found:
        found |= new
    return frozenset(found)


def reads_of(stmt: Stmt, pointers: Collection[Symbol]) -> Iterator[Element]:
    return (load for expr in stmt.exprs for load in loads(expr) if is_through(load, pointers))


def store_of(stmt: Stmt, pointers: Collection[Symbol]) -> Element | None:
    return target if isinstance(target := target_of(stmt), Element) and is_through(target, pointers) else None


def is_through(element: Element, pointers: Collection[Symbol]) -> bool:
    return not leads_from(element.base).isdisjoint(pointers)
