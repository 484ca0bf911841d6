"""Pointers in memory that a region swaps, such as `grid->old` and `grid->new`, become variables for its duration."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.ir.expr import Address, Element, Expr, Poly, Symbol, nodes
from optimizer.ir.region import Guard, Let
from optimizer.ir.stmt import Assign, Block, Exit, If, Stmt, While
from optimizer.ir.walk import replace_places, rewrite, statements, target_of
from optimizer.normalize.values import Values


@dataclass(frozen=True)
class Promotion:
    body: Block
    """Raw. It stores the pointers before each exit."""
    guards: tuple[Guard, ...]
    """They load the pointers."""
    meant: Mapping[Element, Element]
    """The place in the normal form that each raw one stands for."""


def promote(body: Block, first_pass: Values, written: Collection[Storage]) -> Promotion | None:
    """`first_pass` has taken all memory for constant. A pointer qualifies if its guards load it."""
    guards = first_pass.assumptions.guards
    loaded = {guard.value: (at, guard.symbol) for at, guard in enumerate(guards) if isinstance(guard, Let)}
    found = {
        raw: places for raw, places in first_pass.pointers.items() if any(storage_of(p) in written for p in places)
    }
    places = [place for each in found.values() for place in each]
    is_plain = all(place in loaded and Poly.of(place.index).constant is not None for place in places)
    if not found or not is_plain or len(places) > len(found):
        return None
    if any(isinstance(node, Address) and node.place in found for stmt in statements(body) for node in _nodes(stmt)):
        return None
    variables = {place: Symbol(loaded[place][1].name, place.type) for place in places}
    meant = {raw: place for raw, (place,) in found.items()}

    def move(place: Symbol | Element) -> Symbol | Element:
        return variables[meant[place]] if isinstance(place, Element) and place in meant else place

    def one(stmt: Stmt) -> Block:
        """Each use leaves a load that nothing reads, so that the next pass shows where it leads."""
        uses = dict.fromkeys(node for node in _nodes(stmt) if node in meant)
        probes = tuple(Assign(Symbol("probe", use.type), use, stmt.origin) for use in uses)
        if isinstance(stmt, Assign):
            return (*probes, *replace_places((stmt,), move))
        stmt = stmt.map(lambda expr: replace_places((If(expr, (), (), stmt.origin),), move)[0].exprs[0])
        if isinstance(stmt, While):
            return (replace(stmt, test=(*stmt.test, *probes)),)
        kept = [Assign(place, variable, stmt.origin) for place, variable in variables.items()]
        return (*probes, *(kept if isinstance(stmt, Exit) else ()), stmt)

    first = (Assign(variable, loaded[place][1], body[0].origin) for place, variable in variables.items())
    needed = guards[: max(loaded[place][0] for place in places) + 1]
    return Promotion((*first, *rewrite(body, one)), tuple(needed), meant | {place: place for place in places})


def _nodes(stmt: Stmt) -> list[Expr]:
    return [node for expr in (*stmt.exprs, *filter(None, [target_of(stmt)])) for node in nodes(expr)]


def is_sound(promotion: Promotion, last_pass: Values) -> bool:
    """Whether each use leads to the pointer that it was taken for, and no other use leads to one of them."""
    storages = set(map(storage_of, promotion.meant.values()))
    return all(
        places == {promotion.meant[raw]} if raw in promotion.meant else storages.isdisjoint(map(storage_of, places))
        for raw, places in last_pass.pointers.items()
    )
