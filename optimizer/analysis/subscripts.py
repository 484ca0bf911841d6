"""Recover the dimensions of an array from a flat subscript such as `i * lda + j`."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from optimizer.ir.expr import Expr, Poly, symbols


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
