"""Whether two accesses may touch one element, in iterations that stand in a given order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from optimizer.analysis.accesses import Access
from optimizer.analysis.facts import Facts, Scope, rise_of
from optimizer.analysis.subscripts import is_within, row_and_column, strides
from optimizer.ir.expr import ZERO, Binary, Const, Expr, Monomial, Poly, Symbol, symbols
from optimizer.ir.stmt import Loop

Order = Sequence[str]
"""For each level of loops from the outermost: how the first access's index compares with the second's."""

_MAX_OPERATIONS = 200_000
_LARGEST_LIMIT = 1 << 27
"""A guard's limit on a size below this may be the length of a row. Wider ones only slow isl down."""


class Dependences:
    """The accesses' own `loops` vary. Those in `around` are in one iteration for both."""

    def __init__(self, facts: Facts, around: Sequence[Loop], written: Collection[Symbol]) -> None:
        """`written` has the scalars and buffers that change between the accesses."""
        self._facts = facts
        self._around = tuple(around)
        self._written = frozenset(written)
        self._answers = _answers(facts, _shape(self._around), self._written)

    def may_meet(self, first: Access, second: Access, order: Order) -> bool:
        if first.storage != second.storage:
            return False
        if isinstance(first.place, Symbol):
            return True
        key = (first.subscript, second.subscript, _shape(first.bounds), _shape(second.bounds), *order)
        if (known := self._answers.get(key)) is None:
            known = self._answers[key] = self._may_meet(first, second, order)
        return known

    def _may_meet(self, first: Access, second: Access, order: Order) -> bool:
        indices = {loop.index for loop in (*first.loops, *second.loops)}
        if first.subscript == second.subscript and _ignores(first, len(order)):
            return True
        if list(order) == ["<"] and _is_next_step(first, second):
            return True
        if self._are_rows_apart(first, second, order, indices):
            return False
        dimensions = self._dimensions(first, second, first.subscript, second.subscript, indices)
        for left, right in dimensions:
            if (left - right).constant and self._is_steady(left, indices):
                return False
            for level, relation in enumerate(order):
                mine, theirs = first.loops[level], second.loops[level]
                if relation != "=" and self._pins(left, right, mine, theirs, indices):
                    return False
        return _is_satisfiable(self._system(first, second, dimensions, order))

    def _are_rows_apart(self, first: Access, second: Access, order: Order, indices: Collection[Symbol]) -> bool:
        """Whether each stays within its own row of a sparse matrix whose offsets never fall."""
        if not (self._facts.rises and order and order[0] != "=" and min(len(first.loops), len(second.loops)) > 1):
            return False
        sides = set()
        for access in (first, second):
            rows, row = access.loops[:2]
            rest = access.subscript - row.index + row.start.offset
            rise = rise_of(rows.index, rows.start, rows.stop, row.start, row.stop)
            sides.add((rise, rest) if rise in self._facts.rises and self._is_steady(rest, indices) else None)
        return len(sides) == 1 and None not in sides

    def _is_steady(self, expr: Expr, indices: Collection[Symbol]) -> bool:
        return symbols(expr).isdisjoint(indices) and symbols(expr).isdisjoint(self._written)

    def _pins(self, left: Poly, right: Poly, mine: Loop, theirs: Loop, indices: Collection[Symbol]) -> bool:
        """Whether equal subscripts force the two indices to be equal."""
        (slope, rest), (other_slope, other_rest) = left.divide(mine.index), right.divide(theirs.index)
        if not slope.terms or slope != other_slope or not self._is_steady(slope, indices):
            return False
        if not self._is_steady(rest, indices):
            return False
        if (gap := (apart := rest - other_rest).constant) is None:
            # Whole ranges apart, as the parts of a spread loop are.
            length = (
                mine.stop.atom
                if not mine.start.terms and mine.start == theirs.start and mine.stop == theirs.stop
                else None
            )
            times, remainder = apart.divide(length) if length and slope.constant == 1 else (ZERO, apart)
            return bool(times.constant) and not remainder.terms and self._is_steady(apart, indices)
        if slope.constant is not None:
            return gap == 0 or gap % slope.constant != 0
        return gap == 0 and (self._facts.proves(slope - 1) or self._facts.proves(-slope - 1))

    def _dimensions(
        self, first: Access, second: Access, left: Poly, right: Poly, indices: Collection[Symbol]
    ) -> list[tuple[Poly, Poly]]:
        every = {*indices, *(loop.index for loop in self._around)}
        lengths = (loop.stop for loop in first.loops[-1:] if loop.stop.atom in (left - right).operands)
        for stride in dict.fromkeys((*strides(left, every), *strides(right, every), *lengths)):
            if not self._is_steady(stride, indices):
                continue
            (row, column), (other_row, other_column) = row_and_column(left, stride), row_and_column(right, stride)
            is_cut = (row, other_row) != (left, right) and (row.terms or other_row.terms)
            if is_cut and self._is_within(column, stride, first) and self._is_within(other_column, stride, second):
                return [*self._dimensions(first, second, row, other_row, indices), (column, other_column)]
        return [(left, right)]

    def _is_within(self, column: Poly, stride: Poly, access: Access) -> bool:
        if (known := self._answers.get(key := (column, stride, _shape(access.bounds)))) is None:
            known = is_within(column, stride, self._facts, Scope.of((*self._around, *access.bounds)))
        return self._answers.setdefault(key, known)

    def _relevant(self, *pair: Access) -> list[Loop]:
        """Without the loops over tiles that the accesses do not read. Their bounds cost isl most of its time."""
        edges = (edge for access in pair for loop in access.bounds for edge in (loop.start, loop.stop))
        read = set[Symbol]().union(*map(symbols, (*edges, *(access.subscript for access in pair))))
        kept: list[Loop] = []
        for loop in reversed(self._around):
            if not loop.sealed or loop.index in read:
                kept.insert(0, loop)
                read |= symbols(loop.start) | symbols(loop.stop)
        return kept

    def _system(self, first: Access, second: Access, dimensions: list[tuple[Poly, Poly]], order: Order) -> str:
        """An integer set for isl. A term that is not affine becomes a variable of its own, which may have any value."""
        names: dict[tuple[int, Monomial], str] = {}
        constraints: list[str] = []

        def name(monomial: Monomial, side: int) -> str:
            own = {loop.index for loop in (first, second)[side].loops}
            varies = not all(self._is_steady(atom, own) for atom in monomial)
            key = (side if varies else -1, monomial)
            # A variable that the loops assign may change between a loop's bounds and the subscript.
            if any(symbol in self._written and symbol not in own for atom in monomial for symbol in symbols(atom)):
                key = (len(names) + 2, monomial)
            if key not in names:
                names[key] = f"v{len(names)}"
                constraints.extend(define(names[key], monomial, side))
            return names[key]

        def define(variable: str, monomial: Monomial, side: int) -> list[str]:
            match monomial:
                case (Binary("min" | "max" as op, left, right),):
                    return [f"{variable} = {op}({affine(Poly.of(left), side)}, {affine(Poly.of(right), side)})"]
                case (Binary("/", Poly() as dividend, Const(int(divisor))),) if divisor > 0:
                    whole, rest = affine(dividend, side), f"{affine(dividend, side)} - {divisor}{variable}"
                    return [
                        f"(({whole} >= 0 and 0 <= {rest} < {divisor}) or ({whole} < 0 and -{divisor} < {rest} <= 0))"
                    ]
                case (Binary("%", Poly() as dividend, Const(int(divisor))),) if divisor > 0:
                    whole = affine(dividend, side)
                    signs = f"({whole} >= 0 and 0 <= {variable} < {divisor}) or ({whole} < 0 and {variable} <= 0)"
                    return [f"({whole} - {variable}) % {divisor} = 0", f"({signs})"]
                case (Symbol() as symbol,):
                    least, most = self._facts.interval(Poly.of(symbol))
                    edges = ((least, f"{variable} >= {least}"), (most, f"{variable} <= {most}"))
                    return [constraint for edge, constraint in edges if abs(edge) < _LARGEST_LIMIT]
            return []

        def affine(poly: Poly, side: int) -> str:
            terms = (f"{factor}{name(monomial, side) if monomial else ''}" for monomial, factor in poly.terms)
            return " + ".join(terms).replace("+ -", "- ") or "0"

        around = self._relevant(first, second)
        for side, access in enumerate((first, second)):
            for loop in (*around, *access.bounds):
                bounds = f"{affine(loop.start, side)} <= {name((loop.index,), side)} < {affine(loop.stop, side)}"
                constraints.append(bounds)
        constraints += [f"{affine(left, 0)} = {affine(right, 1)}" for left, right in dimensions]
        for relation, mine, theirs in zip(order, first.loops, second.loops, strict=False):
            constraints.append(f"{name((mine.index,), 0)} {relation} {name((theirs.index,), 1)}")
        return f"{{ [{', '.join(names.values())}] : {' and '.join(dict.fromkeys(constraints))} }}"


def _ignores(access: Access, levels: int) -> bool:
    """Whether it reaches the same elements in every iteration of its outer loops."""
    edges = (edge for loop in access.loops[levels:] for edge in (loop.start, loop.stop))
    return symbols(access.subscript).union(*map(symbols, edges)).isdisjoint(x.index for x in access.loops[:levels])


def _is_next_step(first: Access, second: Access) -> bool:
    """Whether the second touches in the next iteration of their one loop what the first touches in this."""
    if len(first.loops) != 1 or len(second.loops) != 1 or not (first.sure and second.sure):
        return False
    loop = first.loops[0]
    return loop.trips.constant is None and second.subscript.slope(loop.index) == first.subscript - second.subscript


def _shape(loops: Sequence[Loop]) -> tuple[object, ...]:
    return tuple((loop.index, loop.start, loop.stop) for loop in loops)


@lru_cache(maxsize=256)
def _answers(*_question: object) -> dict[object, bool]:
    """Steps that only mark loops ask the same again."""
    return {}


@cache
def _context() -> Any:
    import islpy  # Most files never need it, and it is slow to load.

    context = islpy.Context()
    context.set_max_operations(_MAX_OPERATIONS)
    return context


@lru_cache(maxsize=4096)
def _is_satisfiable(system: str) -> bool:
    import islpy

    _context().reset_operations()
    try:
        return not islpy.Set.read_from_str(_context(), system).is_empty()
    except islpy.Error:  # Past the limit of operations.
        return True
