"""Index arrays that hold a formula of the subscript, such as `west[j] = j - 1` with `west[0] = 0`.

The function's own stores suggest the formula, and a guard compares it with each element that the region reads.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Scope
from optimizer.ir.expr import FALSE, Binary, Cast, Element, Expr, Poly, Select, Symbol, loads, symbols
from optimizer.ir.region import Assume, Scan, is_fixed
from optimizer.ir.simplify import compare, convert, fold, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt, While
from optimizer.ir.types import INT, LONG, Int, Pointer
from optimizer.ir.walk import assigned, map_exprs, rename, stores
from optimizer.normalize.values import Place, Values

_AT = Symbol("at", LONG)


@dataclass(frozen=True)
class _Store:
    index: Expr
    value: Expr
    conditions: tuple[Expr, ...]
    """Those within the innermost loop around it."""
    counters: frozenset[Symbol]


def formulas(body: Block, inputs: Collection[Symbol], is_lent: Callable[[Symbol], bool]) -> dict[Symbol, Expr]:
    """For the arrays that a function fills, other than those which `is_lent` says that other code may change."""
    filled = {store.base for store in stores(body) if isinstance(store.type, Int) and not store.path}
    arrays = (s for s in inputs if s in filled and isinstance(s.type, Pointer) and not is_lent(s))
    found = {array: _formula(list(_stores(body, array, (), frozenset()))) for array in arrays}
    return {array: value for array, value in found.items() if value and is_fixed(value, {*inputs, _AT})}


def _stores(block: Block, array: Symbol, conditions: tuple[Expr, ...], counters: frozenset[Symbol]) -> Iterator[_Store]:
    for stmt in block:
        match stmt:
            case Assign(Element(base, index), value) if base is array:
                yield _Store(index.operand if isinstance(index, Cast) else index, value, conditions, counters)
            case While():
                yield from _stores(stmt.body, array, (), frozenset(assigned(stmt.step or stmt.body)))
            case If(condition, then, orelse):
                yield from _stores(orelse, array, conditions, counters)
                yield from _stores(then, array, (*conditions, condition), counters)
            case _:
                for inner in stmt.blocks:
                    yield from _stores(inner, array, conditions, counters)


def _formula(found: list[_Store]) -> Expr | None:
    """The stores to single elements come last, wherever they stand."""
    formula: Expr | None = None
    for store in sorted(found, key=lambda store: store.index not in store.counters):
        if isinstance(counter := store.index, Symbol) and counter in store.counters:
            values = {counter: convert(_AT, counter.type)}
            value = substitute(store.value, values)
            tests = [substitute(test, values) for test in store.conditions if counter in symbols(test)]
        else:
            value, tests = store.value, [compare("==", _AT, convert(store.index, LONG))]
        for test in tests:
            if formula is None:
                return None
            value = Select(test, value, formula, value.type)
        formula = value
    return formula if formula and _AT in symbols(formula) else None


def with_formulas(body: Block, guessed: Mapping[Symbol, Expr], values: Values) -> Block:
    known: dict[Expr, Poly] = {}
    for array, formula in guessed.items():
        found = [a for a in accesses(body) if a.storage[0] is array and isinstance(a.place, Element)]
        if not any(access.writes for access in found):
            for access in (access for access in found if access.sure):
                if access.place not in known and (value := _checked(access, formula, values)) is not None:
                    known[access.place] = Poly(value.terms, access.place.type)

    def change(expr: Expr) -> Expr:
        return expr if symbols(expr).isdisjoint(guessed) else known.get(expr) or fold(expr.map(change))

    return map_exprs(body, change) if known else body


def _checked(access: Access, formula: Expr, values: Values) -> Poly | None:
    """The value of the element throughout its loop, with the guards for that."""
    assumptions, origin = values.assumptions, access.stmt.origin
    loop = next((each for each in access.loops if (access.subscript - each.index).constant is not None), None)
    if loop is None or not all(assumptions.can_guard(edge) for x in access.loops for edge in (x.start, x.stop)):
        return None
    if not all(assumptions.assume(compare(">", each.stop, each.start)) for each in access.loops):
        return None
    value = values.integers(Place(scope=Scope.of((loop,)))).exact(substitute(formula, {_AT: access.subscript}))
    if value is None or loads(value) or not assumptions.facts.is_total(value):
        return None
    wrong = Symbol("wrong", INT)
    test: Stmt = Assign(wrong, Binary("|", wrong, compare("!=", convert(access.place, LONG), value), INT), origin)
    scan = rename((Loop(loop.index, loop.start, loop.stop, (test,), origin),), {loop.index: loop.index.fresh()})
    assumptions.guards += [Scan((Assign(wrong, FALSE, origin), *scan), (wrong,)), Assume(compare("==", wrong, FALSE))]
    return value
