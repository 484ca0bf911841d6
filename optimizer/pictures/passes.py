"""A region as a list of loop nests, each with what it does to each array."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from optimizer.analysis.accesses import accesses
from optimizer.analysis.repetition import repeats
from optimizer.ir.expr import Element, Symbol, symbols
from optimizer.ir.packing import SUPPORT
from optimizer.ir.stmt import Block, If, Loop, Origin, Stmt, While
from optimizer.ir.walk import has_loop, loops, statements, stores
from optimizer.planning.sample import uses_copy


class Use(NamedTuple):
    reads: bool
    """Whether it may read what was there before the nest."""
    writes: bool


@dataclass(frozen=True)
class Pass:
    nest: Loop
    around: tuple[Stmt, ...]
    """The loops that repeat it."""
    uses: dict[Symbol, Use]

    @property
    def origins(self) -> list[Origin]:
        return sorted({stmt.origin for stmt in statements((self.nest,))}, key=lambda each: (each.line, each.routine))


def passes(block: Block, around: tuple[Stmt, ...] = ()) -> Iterator[Pass]:
    """Without remainder loops and rare branches."""
    for stmt in block:
        if isinstance(stmt, If):
            for side in _sides(stmt):
                yield from passes(side, around)
        elif isinstance(stmt, While) or (isinstance(stmt, Loop) and _only_repeats(stmt)):
            yield from passes(stmt.body, (*around, stmt))
        elif isinstance(stmt, Loop) and not stmt.name.endswith((".rest", ".first", ".last")) and (uses := _uses(stmt)):
            yield Pass(stmt, around, uses)


def _sides(branch: If) -> tuple[Block, ...]:
    """Sides whose loops come from the same line are versions of each other, and one stands for both."""
    if branch.rare or uses_copy(branch.then):
        return (branch.orelse,)
    then, orelse = ({(loop.origin.file, loop.origin.line) for loop in loops(side)} for side in branch.blocks)
    return (max(branch.blocks, key=lambda side: len(accesses(side))),) if then & orelse else branch.blocks


def _only_repeats(loop: Loop) -> bool:
    """Its index may also pick a step's coefficient, if there are several sweeps in it."""
    sweeps = [stmt for stmt in loop.body if isinstance(stmt, Loop) and has_loop(stmt.body)]
    is_step = len(sweeps) > 1 and not any(loop.index in symbols(store.index) for store in stores(sweeps))
    return not loop.sealed and (is_step or repeats(loop))


def _uses(nest: Loop) -> dict[Symbol, Use]:
    found: dict[Symbol, Use] = {}
    written: set[Element] = set()
    for access in accesses((nest,)):
        place = access.place
        if isinstance(place, Element) and not (place.path and place.path[0].owner.name.startswith(SUPPORT)):
            reads, writes = found.get(place.buffer, (False, False))
            is_read = (access.is_sum or not access.writes) and place not in written
            found[place.buffer] = Use(reads or is_read, writes or access.writes)
            written |= {place} if access.writes and access.conditions == () else set()
    return found
