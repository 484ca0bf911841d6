"""Do without arrays that only repeat another. Each would cost a pass, and a fault for each of its pages."""

from __future__ import annotations

from collections import Counter

from optimizer.gradients.arrays import Arrays
from optimizer.gradients.slicing import changed
from optimizer.ir.expr import ZERO, Element, Poly, Symbol
from optimizer.ir.stmt import Assign, Block, If, Loop, Stmt
from optimizer.ir.walk import mentions, rename, stores

_Held = dict[tuple[Symbol, Poly, Poly], Symbol]
"""For a range of an array, the copy that has its present values."""


def _copied(stmt: Stmt) -> tuple[Symbol, Symbol] | None:
    """Where to and where from, if it is a loop that only copies."""
    match stmt:
        case Loop(index, _, _, (Assign(Element(Symbol() as to, at), Element(Symbol() as from_, same, _, ())),)):
            return (to, from_) if at == same and Poly.of(at).atom is index else None
    return None


def without_idle_copies(body: Block, arrays: Arrays) -> Block:
    """A copy of what never changes gives way to that. So does an adjoint to the output that it is copied to."""
    for position in reversed(range(len(body))):
        if not (pair := _copied(stmt := body[position])) or stmt.exprs != (ZERO, arrays.lengths.get(pair[0])):
            continue
        (copy, source), before, after = pair, body[:position], body[position + 1 :]
        if copy in arrays.own and copy not in changed(before + after) and source not in changed(body):
            body = rename(before + after, {copy: source})
        elif source in arrays.own and arrays.lengths.get(source) == arrays.lengths[copy] and copy not in arrays.own:
            is_handed_over = copy not in mentions(before) and source not in mentions(after)
            body = rename(before + after, {source: copy}) if is_handed_over else body
    return body


def without_second_copies(body: Block, arrays: Arrays) -> Block:
    """Several statements may each have saved the same values."""
    writers, names = Counter(store.buffer for store in stores(body)), dict[Symbol, Symbol]()

    def follow(block: Block, held: _Held) -> Block:
        result = []
        for stmt in block:
            if isinstance(stmt, If):
                stmt = stmt.map_blocks(lambda side: follow(side, held))  # noqa: B023
            held = {key: copy for key, copy in held.items() if key[0] not in changed((stmt,))}
            pair = _copied(stmt) if all(map(arrays.is_fixed, stmt.exprs)) else None
            if isinstance(stmt, Loop) and pair and pair[0] in arrays.own and writers[pair[0]] == 1:
                names[pair[0]] = held.setdefault((pair[1], stmt.start, stmt.stop), pair[0])
                if names[pair[0]] is not pair[0]:
                    continue
            result.append(stmt)
        return tuple(result)

    return rename(follow(body, {}), names)
