"""Guess which containers are equally long, so that loops over them can fuse, and rows make a matrix."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.ir.expr import FALSE, ONE, ZERO, Binary, Element, Expr, Poly, Symbol
from optimizer.ir.region import Assume, Let, Region, Scan
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import Assign, Block, Loop
from optimizer.ir.types import INT, LONG, Field
from optimizer.normalize.assumptions import Assumptions


def assume_equal_lengths(body: Block, lengths: Collection[Symbol], assumptions: Assumptions) -> None:
    """Two loops that each run over a whole container, and go through one array in step, most likely agree.

    So do two whose lengths are the same member of two structs.
    """
    kinds: dict[Expr, Field | None] = dict.fromkeys(lengths)
    for guard in assumptions.guards:
        if isinstance(guard, Let) and isinstance(guard.value, Element) and guard.value.path:
            kinds.setdefault(guard.symbol, guard.value.path[-1])
    walked: dict[tuple[Symbol, Field | None], Expr] = {}
    for access in accesses(body):
        if isinstance(access.place, Element) and access.loops:
            loop = access.loops[-1]
            length = loop.stop.atom
            if length and length in kinds and loop.start == ZERO and access.subscript.atom is loop.index:
                other = walked.setdefault((access.place.buffer, kinds[length]), length)
                assumptions.assume(compare("==", Poly.of(length), Poly.of(other)))


def with_even_rows(region: Region, firsts: Collection[Element], counts: Mapping[Symbol, Symbol]) -> Region:
    """Guards that each row of a container is as long as its first, whose length one of `firsts` reads."""
    origin, guards = region.body[0].origin, list(region.guards)
    for first in firsts:
        row, uneven = Symbol("row", LONG), Symbol("uneven", INT)
        differs = compare("!=", replace(first, index=Poly.of(row)), first)
        body = (Assign(uneven, Binary("|", uneven, differs, INT), origin),)
        scan = (Assign(uneven, FALSE, origin), Loop(row, ONE, Poly.of(counts[first.buffer]), body, origin))
        guards += [Scan(scan, (uneven,)), Assume(compare("==", uneven, FALSE))]
    read = (symbol for first in firsts for symbol in (first.buffer, counts[first.buffer]))
    return replace(region, guards=tuple(guards), inputs=tuple(dict.fromkeys((*region.inputs, *read))))
