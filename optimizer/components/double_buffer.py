"""Lets a sweep write its results to a second array, from which `i.back` then copies them.

The sweep then changes nothing that earlier ones read, so `pipeline` can run them together band by band.
"""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import carried, check_movable
from optimizer.analysis.scalars import needs
from optimizer.analysis.subscripts import reach
from optimizer.components.base import Component, copy, inapplicable, swap, wherever
from optimizer.components.setup import Setup
from optimizer.ir.expr import Element, Symbol
from optimizer.ir.region import Region, is_fixed
from optimizer.ir.stmt import Assign, Block, Loop
from optimizer.ir.walk import loops, ordered, replace_places, replace_statement, stores


def double_buffer(region: Region, loop: Loop) -> Region:
    if not (written := ordered({store.buffer for store in stores(loop.body)})):
        raise inapplicable(loop, "writes no array")
    if any(each.parallel or each.vector for each in loops((loop,))):
        raise inapplicable(loop, "is scheduled already")
    setup, found = Setup(region), [a for a in accesses((loop,)) if a.storage[0] in written]
    nest = found[0].loops
    known = region.fixed | {each.index for each in nest}
    for each in nest:
        check_movable(each)
        if not (is_fixed(each.start, known) and is_fixed(each.stop, known)):
            raise inapplicable(each, "has a range that is not known before the region runs")
        if any(first.storage[0] in written for first, _ in carried(region, each)):
            raise inapplicable(each, "uses an element that it writes in more than one iteration")
    seconds: dict[Element, Element] = {}
    for buffer in written:
        own, edges = [access for access in found if access.storage[0] is buffer], reach(loop, buffer, setup.facts)
        place = own[0].place
        is_one = all(a.place == place and [*map(id, a.loops)] == [*map(id, nest)] for a in own)
        if not (isinstance(place, Element) and is_one and any(a.writes and a.sure for a in own)):
            raise inapplicable(loop, f"does not write one element of `{buffer.name}` in each iteration")
        if not (nest and edges and all(map(setup.can_guard, edges)) and is_fixed(place.index, known)):
            raise inapplicable(loop, f"writes an unknown part of `{buffer.name}`")
        length = setup.count("length", edges[1] - edges[0] + 1)
        second = setup.buffer(f"{buffer.name}_next", place.type, length, shared=True)
        seconds[place] = Element(second, own[0].subscript - edges[0], place.type)

    scalars: dict[Symbol | Element, Symbol] = {place: Symbol(place.buffer.name, place.type) for place in seconds}
    body = replace_places(nest[-1].body, lambda place: scalars.get(place, place))
    body = (
        *(Assign(scalar, place, loop.origin) for place, scalar in scalars.items() if scalar in needs(body)),
        *body,
        *(Assign(second, scalars[place], loop.origin) for place, second in seconds.items()),
    )
    back: Block = tuple(Assign(place, second, loop.origin) for place, second in seconds.items())
    for each in reversed(nest):
        back = (replace(each, body=back, private_sums=frozenset()),)
    new = (*replace_statement((loop,), nest[-1], (replace(nest[-1], body=body),)), *copy(back, ".back"))
    return swap(setup.region, loop, new, f"double-buffer {', '.join(buffer.name for buffer in written)} in {loop.name}")


COMPONENT = Component("double-buffer", double_buffer, wherever(double_buffer, lambda _region, _loop: False))
