"""Find the nodes that the queries may as well walk in a copy, which lies in visiting order.

The copy holds nodes of the program's own type, so the walk stays as it is and only gets another root. It may be
partial, as a link that is not followed still leads to the original. Making it reads nodes that no query may visit, and
no load from it is checked, so it needs the user's word that they form a tree which the loop does not write.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from optimizer.ir.expr import FALSE, ZERO, Element, Expr, Symbol, swapped
from optimizer.ir.region import Refusal
from optimizer.ir.types import Pointer
from optimizer.ir.walk import mentions
from optimizer.trees.links import joined, may_be_counted, may_read, slots
from optimizer.trees.places import Place
from optimizer.trees.reach import Kind, Reach
from optimizer.trees.split import Passes

MAX_LINKS = 64


@dataclass(frozen=True)
class Layout:
    root: Symbol
    links: dict[Element, Expr]
    """Those of the node at `root`, each with the condition under which a walk may read it."""
    results: tuple[Symbol, ...]
    """The outputs that point to nodes."""


def layout_of(passes: Passes, inputs: Collection[Symbol], is_tree: Callable[[Element], bool]) -> Layout | None:
    """`is_tree` tells the loads that a declaration covers."""
    if passes.is_direct:
        return None
    try:
        reach = Reach(passes, passes.steady.union(inputs))
    except Refusal:
        return None
    found = (_of_kind(kind, reach, passes) for kind in reach.nodes if all(map(is_tree, kind.loads)))
    return next(filter(None, found), None)


def _of_kind(kind: Kind, reach: Reach, passes: Passes) -> Layout | None:
    def own(variables: Collection[Symbol]) -> tuple[Symbol, ...]:
        return tuple(each for each in variables if isinstance(each.type, Pointer) and reach.kind(each) is kind)

    is_plain = not (kind.moves or kind.is_compared) and all(Place.of(load).index == ZERO for load in kind.loads)
    if not is_plain or len(kind.inputs) != 1 or own((*passes.query.inputs, *(row.copy for row in passes.rows))):
        return None
    (root,) = kind.inputs
    assert isinstance(root.type, Pointer)
    if root not in mentions(passes.core) or any(Place.of(e).members[0].owner != root.type.target for e in kind.loads):
        return None
    links: dict[Place, tuple[Element, Expr]] = {}
    for link in (each for each in kind.links if each in kind.loads):
        place = Place.of(link)
        is_member = len(place.inner) < 2 and not any(each.is_inline for each in place.members)
        if not is_member or may_be_counted(link, passes.core):
            return None
        condition = swapped(may_read(link, passes.core), place.root, root)
        for slot in (swapped(each, place.root, root) for each in slots(link)):
            assert isinstance(slot, Element)
            _, earlier = links.get(Place.of(slot), (slot, FALSE))
            links[Place.of(slot)] = slot, joined("||", earlier, condition)
    return Layout(root, dict(links.values()), own(passes.query.outputs)) if 0 < len(links) <= MAX_LINKS else None
