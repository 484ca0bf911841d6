"""Whether a block writes every element of an array before it reads it."""

from __future__ import annotations

from collections.abc import Sequence

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.subscripts import Limits, dimensions, limits
from optimizer.ir.expr import ONE, ZERO, Element, Poly, Symbol, symbols
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt
from optimizer.ir.walk import escapes


def covers(block: Block, buffer: Symbol, facts: Facts, around: Sequence[Loop] = ()) -> bool:
    """The first statement that uses the array must fill a range or a box, and all others stay within it."""
    users = [stmt for stmt in block if _uses((stmt,), buffer)]
    if (
        not users
        or escapes(block)
        or any(access.place.path for access in _uses(block, buffer) if isinstance(access.place, Element))
    ):
        return False
    if filled(block, buffer, facts, tuple(around)):
        return True
    nest, inner = [], users[0]
    while isinstance(inner, Loop):
        nest.append(inner)
        first = next(stmt for stmt in inner.body if _uses((stmt,), buffer))
        if not isinstance(first, Loop):
            break
        inner = first
    if not nest or (point := filled(nest[-1].body, buffer, facts, (*around, *nest))) is None or point[0] != point[1]:
        return False
    own, later = _uses(users[:1], buffer), _uses(users[1:], buffer)
    if any(len(access.loops) < len(nest) or access.loops[len(nest) - 1] is not nest[-1] for access in own):
        return False
    places = dimensions([*own, *later], facts)[1]
    if len(corner := places[own[0]]) != len(nest):
        return False
    indices = {loop.index for loop in nest}
    for axis, loop in enumerate(nest):
        shift = corner[axis] - loop.index
        if not indices.isdisjoint(symbols(shift) | symbols(loop.start) | symbols(loop.stop)):
            return False
        edges = (loop.start + shift, loop.stop - 1 + shift)
        if not all(_is_within(places[access][axis], access, edges, facts, around) for access in later):
            return False
    return True


def _uses(block: Sequence[Stmt], buffer: Symbol) -> list[Access]:
    return [access for access in accesses(block) if isinstance(access.place, Element) and access.storage[0] is buffer]


def _is_within(poly: Poly, access: Access, edges: Limits, facts: Facts, around: Sequence[Loop]) -> bool:
    scope = Scope.of((*around, *access.bounds))
    return facts.proves(poly - edges[0], scope) and facts.proves(edges[1] - poly, scope)


def filled(block: Block, buffer: Symbol, facts: Facts, around: tuple[Loop, ...]) -> Limits | None:
    """The range that the block writes before it reads it, if it touches nothing else of the array."""
    if not (users := [stmt for stmt in block if _uses((stmt,), buffer)]) or escapes(block):
        return None
    first, *later = users
    found: Limits | None = None
    if isinstance(first, Assign) and len(own := _uses((first,), buffer)) == 1 and own[0].writes:
        found = (own[0].subscript, own[0].subscript)
    elif isinstance(first, If) and all(access.stmt is not first for access in _uses((first,), buffer)):
        then, orelse = (filled(side, buffer, facts, around) for side in first.blocks)
        found = then if then == orelse else None
    elif isinstance(first, Loop) and (inner := filled(first.body, buffer, facts, (*around, first))):
        slopes = {edge.slope(first.index) for edge in inner}
        is_dense = slopes in ({ZERO}, {inner[1] - inner[0] + ONE})
        low, high = limits(inner[0], (first,), facts), limits(inner[1], (first,), facts)
        runs = facts.proves(first.trips - 1, Scope.of(around))
        found = (low[0], high[1]) if is_dense and runs and low and high else None
    rest = _uses(later, buffer)
    return found if found and all(_is_within(a.subscript, a, found, facts, around) for a in rest) else None
