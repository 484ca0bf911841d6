"""Guess which containers are equally long, so that the loops over them can fuse."""

from __future__ import annotations

from collections.abc import Collection

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import ZERO, Element, Expr, Poly, Symbol
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import Block
from optimizer.normalize.assumptions import Assumptions


def assume_equal_lengths(body: Block, lengths: Collection[Symbol], assumptions: Assumptions) -> None:
    """Two loops that each run over a whole container, and go through one array in step, most likely agree."""
    walked: dict[Symbol, Expr] = {}
    for access in accesses(body):
        if isinstance(access.place, Element) and access.loops:
            loop = access.loops[-1]
            length = loop.stop.atom
            if length and length in lengths and loop.start == ZERO and access.subscript.atom is loop.index:
                other = walked.setdefault(access.place.buffer, length)
                assumptions.assume(compare("==", Poly.of(length), Poly.of(other)))
