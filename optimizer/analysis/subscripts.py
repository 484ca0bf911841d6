"""What flat subscripts such as `i * lda + j` tell of an array: its dimensions, and the part that is used."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Facts, Scope
from optimizer.ir.expr import Expr, Poly, Symbol, symbols
from optimizer.ir.simplify import extreme
from optimizer.ir.stmt import Loop


def strides(subscript: Poly, indices: Collection[Expr]) -> Iterator[Poly]:
    """The factors of its indices that are not constant, the simplest first."""
    slopes = (subscript.divide(atom)[0] for atom in subscript.operands if atom in indices)
    steady = {slope: None for slope in slopes if slope.constant is None and symbols(slope).isdisjoint(indices)}
    for slope in sorted(steady, key=lambda slope: len(slope.terms[0][0])):
        monomial, factor = slope.terms[0]
        if len(slope.terms) > 1 and len(monomial) == 1 and factor == 1:
            yield slope
        yield from map(Poly.of, monomial)


def row_and_column(subscript: Poly, stride: Poly) -> tuple[Poly, Poly]:
    """`subscript == row * stride + column`. They are dimensions only if `0 <= column < stride`."""
    row, _ = subscript.divide(stride.terms[0][0][0])
    return row, subscript - row * stride


def reach(loop: Loop, buffer: Symbol, facts: Facts) -> tuple[Poly, Poly] | None:
    """The least and the greatest subscript of the buffer in the loop, if they can be had without reading memory."""
    found: tuple[Poly, Poly] | None = None
    for access in accesses((loop,)):
        if access.storage == (buffer, ()):
            low, high = (facts.bound(access.subscript, Scope.of(access.loops).ranges, upper=up) for up in (False, True))
            if low is None or high is None or not facts.is_total(low) or not facts.is_total(high):
                return None
            found = (extreme("min", found[0], low), extreme("max", found[1], high)) if found else (low, high)
    return found
