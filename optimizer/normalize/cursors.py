"""Counters and pointers of raw statements as linear forms, to tell which entries of an array a loop goes through.

An address is the array's symbol plus the subscript. Values are taken not to wrap, which holds for what counts the
entries of an array in 32 bits or more.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from optimizer.ir.expr import Address, Binary, Cast, Const, Element, Expr, Poly, Symbol, loads
from optimizer.ir.simplify import negate, number, quotient, substitute, truth
from optimizer.ir.stmt import Assign, Block, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Pointer
from optimizer.ir.walk import assigned, ordered, statements, stores, target_of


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
    while isinstance(test, Binary) and test.op in ("==", "!=") and number(test.right) == 0 and _is_test(test.left):
        test = negate(test.left) if test.op == "==" else truth(test.left)
    if not isinstance(test, Binary):
        return None
    gap = Cursors().of(test.right) - Cursors().of(test.left)
    gaps = {"<": [gap], "<=": [gap + 1], ">": [-gap], ">=": [-gap + 1], "!=": [gap, -gap]}.get(test.op, [])
    after = Cursors().run(stmt for stmt in iteration(loop) if not stmt.blocks)
    return next((each for each in gaps if after.of(each) == each - 1), None)


def _is_test(expr: Expr) -> bool:
    return _is_test(expr.operand) if isinstance(expr, Cast) else truth(expr) is expr


def steps(block: Block) -> dict[Symbol, int]:
    """The variables to which its straight statements only add numbers."""
    found: dict[Symbol, int | None] = {}
    for is_nested, group in groupby(block, lambda stmt: bool(stmt.blocks)):
        straight = () if is_nested else tuple(group)
        after = Cursors().run(straight)
        for each in ordered(assigned(straight)):
            step, earlier = after.step(each), found.get(each, 0)
            found[each] = None if step is None or earlier is None else earlier + step
    return {each: step for each, step in found.items() if step is not None}


def stride(loop: While, pointers: Collection[Symbol]) -> tuple[Poly, Poly, Poly | None] | None:
    """If all that it does is store consecutive entries: the first, their number, and the first that it copies."""
    whole, count = iteration(loop), remaining(loop)
    at = next((at for at, stmt in enumerate(whole) if store_of(stmt, pointers)), None)
    if at is None or count is None or len(stores(whole)) > 1 or not all(isinstance(stmt, Assign) for stmt in whole):
        return None
    before, after, target, value = Cursors().run(whole[:at]), Cursors().run(whole), stores(whole)[0], whole[at].exprs[0]
    first, source = before.address(target), before.address(value) if isinstance(value, Element) else None
    if after.of(first) != first + 1:
        return None
    return first, count, source if source and after.of(source) == source + 1 else None


def leads_from(pointer: Expr) -> set[Symbol]:
    """The pointer variables from which this address is computed."""
    if isinstance(pointer, Address):
        return leads_from(pointer.place.base) if isinstance(pointer.place, Element) else set()
    if isinstance(pointer, Element) or not isinstance(pointer.type, Pointer):
        return set()
    return {pointer} if isinstance(pointer, Symbol) else set().union(*map(leads_from, pointer.operands))


def relatives(pointers: Collection[Symbol], body: Block) -> frozenset[Symbol]:
    """With every pointer that is copied to or from one of them, and those to which their entries are copied."""
    every = [stmt for stmt in statements(body) if isinstance(stmt, Assign)]
    groups = [{s.target, *leads_from(s.value)} for s in every if isinstance(s.target, Symbol) and _is_pointer(s.target)]
    copies = [(s.target, s.value) for s in every if isinstance(s.target, Element) and isinstance(s.value, Element)]
    found: set[Symbol] = set()
    new = set(pointers)
    while new - found:
        found |= new
        new = set().union(*(group for group in groups if not group.isdisjoint(found)))
        new.update(*(leads_from(target.base) for target, source in copies if is_through(source, found)))
    return frozenset(found)


def _is_pointer(expr: Expr) -> bool:
    return isinstance(expr.type, Pointer)


def reads_of(stmt: Stmt, pointers: Collection[Symbol]) -> Iterator[Element]:
    return (load for expr in stmt.exprs for load in loads(expr) if is_through(load, pointers))


def store_of(stmt: Stmt, pointers: Collection[Symbol]) -> Element | None:
    return target if isinstance(target := target_of(stmt), Element) and is_through(target, pointers) else None


def is_through(element: Element, pointers: Collection[Symbol]) -> bool:
    return not leads_from(element.base).isdisjoint(pointers)
