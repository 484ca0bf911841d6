"""The range of integers that a region works out for itself, such as the label of the nearest centre."""

from __future__ import annotations

from optimizer.analysis.accesses import Access, accesses, storage_of
from optimizer.analysis.coverage import covers
from optimizer.analysis.facts import Facts, Range, Scope
from optimizer.analysis.scalars import needs
from optimizer.analysis.subscripts import Limits, union
from optimizer.ir.expr import Binary, Cast, Const, Element, Expr, Poly, Symbol, int_type, symbols
from optimizer.ir.stmt import Assign, Block, Loop
from optimizer.ir.types import LONG, Int
from optimizer.ir.walk import assigned, statements, target_of


class Ranges:
    def __init__(self, body: Block, facts: Facts) -> None:
        self._body = body
        self._facts = facts
        self._found = accesses(body)
        self._written = {access.storage for access in self._found if access.writes}

    def limits(self, poly: Poly, access: Access, depth: int = 3) -> Limits | None:
        """Over the loops of the access, and over all values that the region stores in what `poly` reads."""
        ranges, names = [], dict[Expr, Expr]()
        for atom in poly.operands:
            if isinstance(atom, Symbol | Element) and storage_of(atom) in self._written:
                if not depth or not (found := self._stored(atom, depth - 1)):
                    return None
                ranges.append(Range(name := Symbol("value", LONG), *found))
                names[atom] = name
        every = (*ranges, *Scope.of(access.bounds).ranges)
        low, high = (self._facts.bound(poly.put(names), every, upper=upper) for upper in (False, True))
        return None if low is None or high is None else (low, high)

    def _stored(self, place: Symbol | Element, depth: int) -> Limits | None:
        if isinstance(place, Element) and not self._is_filled(place.buffer):
            return None
        found = []
        for write in (a for a in self._found if a.writes and a.storage == storage_of(place)):
            value = _plain(write.stmt.value) if isinstance(write.stmt, Assign) else None
            if value is None or not (own := self.limits(value, write, depth)):
                return None
            found.append(own)
        return union(found, self._facts)

    def _is_filled(self, buffer: Symbol) -> bool:
        """Whether the region reads only elements that it has written."""

        def uses(block: Block) -> int:
            return sum(access.storage[0] is buffer for access in accesses(block))

        blocks = (self._body, *(block for stmt in statements(self._body) for block in stmt.blocks))
        *_, innermost = (block for block in blocks if uses(block) == uses(self._body))
        return covers(innermost, buffer, self._facts)


def widened(edge: Poly, loop: Loop, facts: Facts, *, upper: bool, depth: int = 6) -> Poly | None:
    """A limit that can be had before the loop: `n` for `end`, if the loop sets that only to `min(row + 6, n)`."""
    changing = assigned((loop,))
    if (atom := next((each for each in edge.operands if not changing.isdisjoint(symbols(each))), None)) is None:
        return edge if facts.is_total(edge) else None
    slope, rest = edge.divide(atom)
    if not depth or slope.constant is None:
        return None
    values: tuple[Expr, ...] = ()
    if isinstance(atom, Binary) and atom.op == ("min" if upper == (slope.constant > 0) else "max"):
        values = atom.operands
    elif isinstance(atom, Symbol) and atom not in needs(loop.body):
        first, *others = [stmt for stmt in statements(loop.body) if target_of(stmt) is atom] or [loop]
        values = (first.value,) if isinstance(first, Assign) and not others else ()
    plain = filter(None, map(_plain, values))
    found = (widened(slope * value + rest, loop, facts, upper=upper, depth=depth - 1) for value in plain)
    return next(filter(None, found), None)


def _plain(value: Expr) -> Poly | None:
    if isinstance(value, Cast) and isinstance(value.operand.type, Int) and int_type(value).holds(value.operand.type):
        return _plain(value.operand)
    return Poly.of(value) if isinstance(value, Poly | Const | Symbol | Element) else None
