"""Works out which iterations pass a test of the index, and gives them a loop without the test: `i.within`.

The test may join several bounds, and conditions that the loop does not change, as that of a padded image does. The
iterations that fail it run in `i.before` and `i.after`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Facts, conjuncts, inequalities
from optimizer.analysis.legality import check_movable, facts_of
from optimizer.analysis.work import is_short
from optimizer.components.base import Component, copy, inapplicable, is_invariant, swap, wherever
from optimizer.ir.expr import ONE, ZERO, Binary, Const, Element, Expr, Poly, Select, Symbol, nodes, symbols
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.simplify import extreme, fold, negate
from optimizer.ir.stmt import Assign, Block, If, Loop
from optimizer.ir.types import INT, LONG
from optimizer.ir.walk import has_loop, map_exprs, statements


def clip(region: Region, loop: Loop) -> Region:
    check_movable(loop)
    facts = facts_of(region.guards)
    tests = ((test, holds) for test in _tests(loop) for holds in (True, False))
    ranges = ((test, holds, _range(test if holds else negate(test), loop, facts)) for test, holds in tests)
    test, holds, found = next((each for each in ranges if each[2]), (ZERO, False, None))
    if not found:
        raise inapplicable(loop, "has no test that holds in one range of its index")
    first, last = Symbol("first", LONG), Symbol("last", LONG)
    low = extreme("max", loop.start, Poly.of(first))

    def part(start: Poly, stop: Poly, suffix: str, *, outcome: bool) -> Block:
        def change(expr: Expr) -> Expr:
            return Const(int(outcome), INT) if expr == test else fold(expr.map(change))

        moves = sum(isinstance(access.place, Element) for access in accesses(loop.body))
        work = loop.trips * moves if outcome == holds and is_fixed(loop.trips, region.fixed) else None
        return copy((replace(loop, start=start, stop=stop, body=map_exprs(loop.body, change), work=work),), suffix)

    new = (
        Assign(first, found[0], loop.origin),
        Assign(last, extreme("max", found[1], Poly.of(first)), loop.origin),
        *part(loop.start, extreme("min", Poly.of(first), loop.stop), ".before", outcome=not holds),
        *part(low, extreme("min", Poly.of(last), loop.stop), ".within", outcome=holds),
        *part(extreme("max", loop.start, Poly.of(last)), loop.stop, ".after", outcome=not holds),
    )
    return swap(region, loop, new, f"clip {loop.name}")


def _tests(loop: Loop) -> Iterator[Expr]:
    for stmt in statements(loop.body):
        if isinstance(stmt, If):
            yield stmt.condition
        yield from (node.condition for expr in stmt.exprs for node in nodes(expr) if isinstance(node, Select))


def _range(condition: Expr, loop: Loop, facts: Facts) -> tuple[Poly, Poly] | None:
    """Where the condition begins and ceases to hold. Either may lie outside the loop's range."""
    parts = conjuncts(condition)
    steady = [part for part in parts if is_invariant(part, loop)]
    if len(steady) == len(parts) or not all(map(facts.is_total, (*parts, loop.start, loop.stop))):
        return None
    low, high = loop.start, loop.stop
    for part in (part for part in parts if part not in steady):
        gaps = inequalities(part)
        if len(gaps) != 1 or (slope := gaps[0].slope(loop.index)) is None:
            return None
        at_start = gaps[0].put({loop.index: loop.start})
        if not (is_invariant(slope, loop) and is_invariant(at_start, loop)):
            return None
        if facts.proves(slope - 1):
            low = extreme("max", low, loop.start + _steps(slope - 1 - at_start, slope))
        elif facts.proves(-slope - 1):
            high = extreme("min", high, loop.start + _steps(at_start - slope, -slope))
        else:
            return None
    for part in steady:
        low = Poly.of(Select(part, low, loop.stop, LONG))
    return low, high


def _steps(distance: Poly, stride: Poly) -> Poly:
    """Rounded down, or not above zero."""
    return distance if stride == ONE else Poly.of(Binary("/", distance, stride, LONG))


def _pays(_region: Region, loop: Loop) -> bool:
    """Where the test keeps a load or a store within its array, and so keeps the loop from lanes."""
    if has_loop(loop.body) or is_short(loop) or loop.longest:
        return False
    found = (a for a in accesses((loop,)) if isinstance(a.place, Element) and loop.index in symbols(a.subscript))
    return any(inequalities(test) and loop.index in symbols(test) for a in found for test in a.conditions or ())


COMPONENT = Component("clip", clip, wherever(clip, _pays))
