"""Reads a nest as the product of a sparse matrix and a vector, whatever arrays hold the matrix."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Storage, accesses, footprint, storage_of
from optimizer.analysis.scalars import private
from optimizer.components.base import inapplicable, repetitions
from optimizer.ir.expr import ZERO, Binary, Element, Expr, Poly, Select, Symbol, Unary, loads, symbols
from optimizer.ir.packing import Entry
from optimizer.ir.region import Refusal, Region, is_fixed
from optimizer.ir.simplify import constant, fold, number
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned, loops, mentions, put, statements, stores


@dataclass(frozen=True)
class SparseProduct:
    """For each `Entry` of `walk`: `target[row] += value * (source[column] * scale)`."""

    walk: Loop
    target: Symbol | Element
    source: Element
    scale: Expr
    real: Real
    is_open: bool


def products(region: Region, nest: Loop, rows: Loop | None = None) -> list[SparseProduct]:
    """With `rows`, `nest` adds up one of its iterations, into one or more places. Otherwise it scatters into an array.

    Raises a `Refusal` if the nest does anything else."""
    nest = replace(nest, body=without_scalars(nest.body, private(region.body, nest)))
    reader = _Reader(region, nest, rows)
    sums = [stmt for stmt in statements(nest.body) if isinstance(stmt, Reduce)]
    found = [reader.product(storage) for storage in dict.fromkeys(storage_of(each.target) for each in sums)]
    if not found or (len(found) > 1 and not rows):
        raise inapplicable(nest, "does not add to one array")
    return found


def is_repeated_scatter(region: Region, nest: Loop) -> bool:
    if any(loads(store.index) for store in stores(nest.body)) and repetitions(region, nest):
        with suppress(Refusal):
            return bool(products(region, nest))
    return False


def without_scalars(block: Block, own: Collection[Symbol]) -> Block:
    """`t = x[j]` goes to where `t` is used, unless the block writes `x`. Nothing outside the block reads its `own`."""
    return _put_in(block, set(own), {storage for storage in footprint(block)[1] if storage[1] is not None})


def _put_in(block: Block, own: set[Symbol], written: set[Storage]) -> Block:
    block = _with_choices(block)
    for at, stmt in enumerate(block):
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target in own:
            rest, is_steady = block[at + 1 :], written.isdisjoint(map(storage_of, loads(stmt.value)))
            is_first = stmt.target not in mentions(block[:at]) | symbols(stmt.value)
            if is_steady and is_first and assigned(rest).isdisjoint({stmt.target, *symbols(stmt.value)}):
                return _put_in((*block[:at], *put(rest, {stmt.target: stmt.value})), own, written)

    def inside(stmt: Stmt) -> Stmt:
        inner = own - mentions(other for other in block if other is not stmt)
        return stmt.map_blocks(lambda side: _put_in(side, inner, written))

    return tuple(map(inside, block))


def _with_choices(block: Block) -> Block:
    """`if (c) t = a; else t = b;` and `t = b; if (c) t = a;` become `t = c ? a : b`."""
    result: list[Stmt] = []
    for stmt in block:
        match stmt, result[-1:]:
            case If(test, (Assign(Symbol() as one, then),), (Assign(other, orelse),)), _ if one is other:
                result.append(Assign(one, Select(test, then, orelse, one.type), stmt.origin))
            case If(test, (Assign(Symbol() as one, then),), ()), [Assign(other, orelse)] if one is other:
                is_new = one not in symbols(test) | symbols(then)
                choice = Assign(one, Select(test, then, orelse, one.type), stmt.origin)
                result[-1:] = [choice] if is_new else [result[-1], stmt]
            case _:
                result.append(stmt)
    return tuple(result)


class _Reader:
    def __init__(self, region: Region, nest: Loop, rows: Loop | None) -> None:
        self._nest, self._rows = nest, rows
        self._indices = {loop.index for loop in loops((rows or nest, nest))}
        self._known = region.fixed | self._indices
        self._written = footprint((rows or nest,))[1]
        self._parts: set[tuple[Symbol | Element, Element, Expr]] = set()

    def product(self, storage: Storage) -> SparseProduct:
        self._parts = set()
        (walk,) = self._walk((self._nest,), storage)
        assert isinstance(walk, Loop)
        (target, source, scale), *others = self._parts
        entries = [stmt for stmt in statements(walk.body) if isinstance(stmt, Entry)]
        is_sparse = any(loads(each.column if self._rows else each.row) for each in entries)
        if others or not is_sparse or not isinstance(source.type, Real) or source.type.bits not in (32, 64):
            raise inapplicable(self._nest, "is no product of one sparse matrix and one vector")
        if self._rows:
            walk = Loop(self._rows.index, self._rows.start, self._rows.stop, (walk,), walk.origin)
        is_open = all(a.is_open for a in accesses((self._nest,)) if a.storage == storage and a.writes)
        return SparseProduct(walk, target, source, scale, source.type, is_open)

    def _walk(self, block: Block, storage: Storage) -> Block:
        found: list[Stmt] = []
        for stmt in block:
            if isinstance(stmt, Reduce):
                found += [self._entry(stmt)] if storage_of(stmt.target) == storage else []
            elif isinstance(stmt, Loop | If) and all(map(self._is_static, stmt.exprs)):
                inner = stmt.map_blocks(lambda own: self._walk(own, storage))
                plain = Loop(x.index, x.start, x.stop, x.body, x.origin) if isinstance(x := inner, Loop) else inner
                found += [plain] if any(inner.blocks) else []
            else:
                raise inapplicable(self._nest, f"does more than add up products, on line {stmt.origin.line}")
        return tuple(found)

    def _is_static(self, expr: Expr) -> bool:
        """Whether it belongs to the matrix."""
        is_known = all(is_fixed(symbol, self._known) for symbol in symbols(expr))
        return is_known and self._written.isdisjoint(map(storage_of, loads(expr)))

    def _is_invariant(self, expr: Expr) -> bool:
        read = {*((symbol, None) for symbol in symbols(expr)), *map(storage_of, loads(expr))}
        return self._indices.isdisjoint(symbols(expr)) and self._written.isdisjoint(read)

    def _split(self, element: Element) -> tuple[Element, Poly]:
        """Into where the vector starts, and the entry's place in it."""
        whole = Poly.of(element.index)
        own = Poly(tuple(term for term in whole.terms if not term[0] or not self._is_invariant(Poly((term,)))))
        if element.path or element.buffer.storage == "table" or not self._is_static(own):
            raise inapplicable(self._nest, f"does not reach `{element.buffer.name}` through index arrays alone")
        return replace(element, index=whole - own), own

    def _entry(self, stmt: Reduce) -> Entry:
        target, row = stmt.target, ZERO
        if self._rows:
            row = Poly.of(self._rows.index) - self._rows.start
            changes = not symbols(target).isdisjoint(assigned((self._nest,)) - {target})
            if changes or (isinstance(target, Element) and loads(target.index)):
                raise inapplicable(self._nest, "adds to more than one place")
        elif isinstance(target, Element):
            target, row = self._split(target)
        else:
            raise inapplicable(self._nest, "adds to a scalar")
        value, vector, scale = self._factors(stmt)
        source, column = self._split(vector)
        if storage_of(source) in self._written or not source.type == value.type == scale.type == target.type:
            raise inapplicable(self._nest, f"changes `{source.buffer.name}`, or mixes types")
        self._parts.add((target, source, scale))
        return Entry(row, column, value, stmt.origin)

    def _factors(self, stmt: Reduce) -> tuple[Expr, Element, Expr]:
        """The matrix's value, the vector's element and the scale. Only a library's product may be rounded anew."""
        one = constant(1, stmt.value.type)
        factors, sign = [], 1.0
        for factor in _leaves(stmt.value):
            if (known := number(factor)) in (1, -1):
                sign *= known
            else:
                factors.append(factor)
        scales = [each for each in factors if self._is_invariant(each)]
        rest = [each for each in factors if each not in scales]
        vector = max((e for e in rest if isinstance(e, Element)), key=self._likeness, default=None)
        if vector is None:
            raise inapplicable(self._nest, "multiplies no vector")
        rest.remove(vector)
        value, scale = _product(rest, one), _product(scales, one)
        if len(factors) > 2 and not stmt.open_loops:
            sides = [list(_leaves(side)) for side in _unsigned(stmt.value).operands]
            own = next(at for at, side in enumerate(sides) if vector in side)
            if len(sides[own]) == 1:
                value, scale = _unsigned(stmt.value).operands[1 - own], one
                sign = -1 if isinstance(stmt.value, Unary) else 1
            elif len(factors) > 3 or not scales or set(sides[own]) != {vector, *scales}:
                raise inapplicable(self._nest, "multiplies in an order that `--fp reassociate` would free")
        if not self._is_static(value):
            raise inapplicable(self._nest, "has values that change")
        return value, vector, fold(Unary("-", scale, scale.type)) if sign < 0 else scale

    def _likeness(self, element: Element) -> tuple[bool, bool]:
        """To a vector: the matrix's own values lie in the order of the innermost loop."""
        innermost = [loop.index for loop in loops((self._nest,)) if not loops(loop.body)]
        subscript = Poly.of(element.index)
        return not self._is_static(element), all(index not in subscript.operands for index in innermost)


def _unsigned(term: Expr) -> Expr:
    return term.operand if isinstance(term, Unary) and term.op == "-" else term


def _leaves(term: Expr) -> Iterator[Expr]:
    match term:
        case Unary("-", operand):
            yield constant(-1, term.type)
            yield from _leaves(operand)
        case Binary("*", left, right):
            yield from (*_leaves(left), *_leaves(right))
        case _:
            yield term


def _product(factors: list[Expr], one: Expr) -> Expr:
    found = factors[0] if factors else one
    for factor in factors[1:]:
        found = Binary("*", found, factor, one.type)
    return found
