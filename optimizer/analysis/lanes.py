"""Whether a loop can be written in whole vectors, one iteration to a lane, and what then goes lane by lane."""

from __future__ import annotations

from optimizer.analysis.accesses import accesses
from optimizer.analysis.pairs import paired
from optimizer.analysis.selections import selections
from optimizer.analysis.work import has_short_size, is_short, operations, operations_in
from optimizer.ir.expr import (
    COMPARISONS,
    Apply,
    Binary,
    Cast,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Unary,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt, remembered
from optimizer.ir.types import DOUBLE, Int, Real, size_of
from optimizer.ir.walk import assigned, loops, statements

WIDEST = 64
"""Bytes of a vector."""
PER_PIECE = 6
"""Operations that it takes to repay one load or store that goes lane by lane."""


class Fit:
    """Lanes evaluate both sides of a condition that varies, so under one only what is sure to exist may be touched."""

    def __init__(self, loop: Loop) -> None:
        self.index = loop.index
        self.selections = {id(each.stmt): each for each in selections(loop) if each.best in loop.private_sums}
        self._assigned = assigned(loop.body)
        self.scalars = self._assigned - {inner.index for inner in loops(loop.body)}
        self.calls: list[Apply] = []
        self.pieces: list[Expr] = []
        """What is loaded, stored or converted lane by lane."""
        self._paired = paired(loop)
        self._leaves: set[Expr] = set()
        self._types: set[Real] = set()
        self.fits = self._block(loop.body, set(), masked=False) and bool(self._types)
        self.is_mixed = len({each.bits for each in self._types}) > 1
        self.type = DOUBLE if self.is_mixed else min(self._types, key=lambda each: each.alias, default=DOUBLE)
        """Where `float` and `double` meet, there are as many lanes as a vector has doubles."""

    def varies(self, expr: Expr) -> bool:
        return self.index in symbols(expr) or not self.scalars.isdisjoint(symbols(expr))

    def is_consecutive(self, element: Element) -> bool:
        slope = Poly.of(element.index).slope(self.index)
        return not element.path and slope is not None and slope.constant == 1

    def is_paired(self, expr: Expr) -> bool:
        return isinstance(expr, Element) and expr.base in self._paired and self.index in symbols(expr.index)

    @property
    def has_pairs(self) -> bool:
        return any(map(self.is_paired, self._leaves))

    @property
    def has_only_pairs(self) -> bool:
        """Of one type. Nothing then depends on which lane has which iteration."""
        is_alike = len({size_of(each.type) for each in self._leaves}) == 1
        return is_alike and all(map(self.is_paired, self._leaves)) and not self.selections

    def _block(self, block: Block, sure: set[Expr], *, masked: bool) -> bool:
        sure = sure if masked else sure | _sure(block)
        return all(self._statement(stmt, sure, masked=masked) for stmt in block)

    def _statement(self, stmt: Stmt, sure: set[Expr], *, masked: bool) -> bool:
        if found := self.selections.get(id(stmt)):
            notes = [value for _, value in found.notes]
            is_only = sum(other.best is found.best for other in self.selections.values()) == 1
            is_plain = all(is_only and self._assigned.isdisjoint(symbols(note)) and not loads(note) for note in notes)
            return is_plain and all(self._value(each, sure, masked=masked) for each in (found.best, found.value))
        match stmt:
            case If(condition):
                inner = masked or self.varies(condition)
                sides = (self._block(side, sure, masked=inner) for side in stmt.blocks)
                return self._condition(condition, sure, masked=masked) and all(sides)
            case Loop(_, start, stop, body):
                return not (masked or self.varies(start) or self.varies(stop)) and self._block(body, sure, masked=False)
            case Assign(target, value) | Reduce(target, value) if self.varies(target):
                return all(self._value(each, sure, masked=masked) for each in (target, value))
        return False

    def _condition(self, expr: Expr, sure: set[Expr], *, masked: bool) -> bool:
        if not self.varies(expr):
            return not masked or _is_harmless(expr, sure)
        match expr:
            case Unary("!", operand):
                return self._condition(operand, sure, masked=masked)
            case Binary("&&" | "||", left, right):
                return self._condition(left, sure, masked=masked) and self._condition(right, sure, masked=True)
        is_comparison = isinstance(expr, Binary) and expr.op in COMPARISONS
        return is_comparison and all(self._value(side, sure, masked=masked) for side in expr.operands)

    def _value(self, expr: Expr, sure: set[Expr], *, masked: bool) -> bool:
        if not isinstance(expr.type, Real) or expr.type.bits > DOUBLE.bits:
            return False
        self._types.add(expr.type)
        if not self.varies(expr):
            return not masked or _is_harmless(expr, sure)
        if is_leaf(expr):
            self._leaves.add(expr)
            if not (self.is_paired(expr) or (isinstance(expr, Element) and self.is_consecutive(expr))):
                self.pieces.append(expr)
            return self.scalars.isdisjoint(symbols(expr)) and (not masked or _is_harmless(expr, sure))
        if isinstance(expr, Select):
            sides = (self._value(side, sure, masked=True) for side in (expr.then, expr.orelse))
            return self._condition(expr.condition, sure, masked=masked) and all(sides)
        if isinstance(expr, Apply) and not expr.routine.operation:
            self.calls.append(expr)
            if expr.routine.declared:  # A user's routine may not expect the values that a condition keeps from it.
                return False
        is_arithmetic = isinstance(expr, Symbol | Binary | Unary | Apply | Cast)
        return is_arithmetic and all(self._value(operand, sure, masked=masked) for operand in expr.operands)


@remembered
def fit(loop: Loop) -> Fit:
    return Fit(loop)


def uses_vectors(loop: Loop) -> bool:
    """Otherwise `omp simd` does better, with narrower vectors for a short loop and shuffles for a stride."""
    found = fit(loop)
    if not found.fits or found.calls or found.selections or not all(map(is_short, loops(loop.body))):
        return found.fits
    if has_short_size(loop):
        return False
    if loop.trips.constant is not None and not found.is_mixed:
        length = loop.trips.constant * size_of(found.type)
        if length <= 8 * WIDEST:
            return length % WIDEST == 0
    is_better = not found.is_mixed or found.has_pairs or stops_compilers(loop)
    return is_better and (not found.pieces or repays_pieces(loop))


def stops_compilers(loop: Loop) -> bool:
    """Whether it has a square root, which may set `errno`, or arithmetic under a condition, which may trap."""
    every = statements(loop.body)
    parts = [node for stmt in every for expr in stmt.exprs for node in nodes(expr)]
    tests = (each for each in (*every, *parts) if isinstance(each, If | Select) and fit(loop).varies(each.condition))
    return any(isinstance(node, Apply) and node.routine.operation == "sqrt" for node in parts) or any(
        operations_in(each.then + each.orelse) if isinstance(each, If) else sum(map(operations, each.operands[1:]))
        for each in tests
    )


def repays_pieces(loop: Loop) -> bool:
    """Whether its arithmetic outweighs what goes lane by lane."""
    return len(set(fit(loop).pieces)) * PER_PIECE <= operations_in(loop.body)


def is_leaf(expr: Expr) -> bool:
    """Whether no real number goes into it."""
    return isinstance(expr, Element) or (isinstance(expr, Cast) and not isinstance(expr.operand.type, Real))


def _sure(block: Block) -> set[Expr]:
    found: set[Expr] = {access.place for access in accesses(block) if access.sure and not access.loops}
    return found.union(*(_sure(stmt.then) & _sure(stmt.orelse) for stmt in block if isinstance(stmt, If)))


def _is_harmless(expr: Expr, sure: set[Expr]) -> bool:
    if isinstance(expr, Element) or not expr.operands:
        return not isinstance(expr, Element) or expr in sure
    is_test = isinstance(expr, Binary) and expr.op in (*COMPARISONS, "&&", "||")
    may_trap = isinstance(expr.type, Int) and not is_test and not (isinstance(expr, Poly) and expr.atom)
    is_foreign = isinstance(expr, Apply) and expr.routine.declared
    return not (may_trap or is_foreign) and all(_is_harmless(operand, sure) for operand in expr.operands)
