"""Guards that a loop's strides are 1, and that it covers the whole of the arrays whose size bounds it."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import inequalities
from optimizer.analysis.legality import facts_of
from optimizer.analysis.subscripts import is_of_pairs
from optimizer.components.base import Component, find, inapplicable, wherever
from optimizer.ir.expr import ONE, Element, Poly, Symbol
from optimizer.ir.printing import show
from optimizer.ir.region import Assume, Let, Region
from optimizer.ir.simplify import quotient
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import loops
from optimizer.normalize.assumptions import equate


def specialize(region: Region, loop: Loop) -> Region:
    before = region
    while pair := unit_stride(region, loop) or _whole_length(region, loop):
        step = f"specialize {pair[0].name} = {show(pair[1])}"
        region = replace(equate(region, *pair), steps=(*region.steps, step))
        loop = find(region, loop.name)
    if region is before:
        raise inapplicable(loop, "has no stride or length to fix")
    return region


def unit_stride(region: Region, loop: Loop) -> tuple[Symbol, Poly] | None:
    """A stride is a factor of every subscript that has it, and of a loop's step. A row's length is neither."""
    found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
    for access in found:
        slope = access.subscript.slope(loop.index) if loop.index in access.subscript.operands else None
        width = 2 if slope and is_of_pairs(access.subscript) else 1
        if slope is None or not isinstance(stride := quotient(slope, width).atom, Symbol) or stride not in region.fixed:
            continue
        parts = ((other.subscript - other.subscript.offset % width).divide(stride) for other in found)
        is_factor = not any(factor.terms and rest.terms for factor, rest in parts)
        is_length = any(stride in each.stop.operands for each in loops(region.body))
        is_likely = stride.hint is None and not _is_bounded_below(region, stride)
        if is_factor and is_likely and not is_length:
            return stride, ONE
    return None


def _is_bounded_below(region: Region, stride: Symbol) -> bool:
    """As a leading dimension is, by the length of a row."""
    return any(len(gap.operands) > 1 and gap.divide(stride)[0] == ONE for gap in _gaps(region))


def _whole_length(region: Region, loop: Loop) -> tuple[Symbol, Poly] | None:
    """Given `n <= size`, a loop to `n` and another to `size` most likely have one length."""
    if not isinstance(length := loop.stop.atom, Symbol) or length not in region.fixed:
        return None
    order = [*region.inputs, *(guard.symbol for guard in region.guards if isinstance(guard, Let))]
    stops = {each.stop.atom for each in loops(region.body)} - {length}
    for size in (symbol for symbol in order if symbol in stops):
        is_loaded = size not in region.inputs
        if (
            is_loaded
            and Poly.of(size) - length in _gaps(region)
            and not facts_of(region.guards).proves(Poly.of(size) - length - 1)
        ):
            earlier, later = sorted((length, size), key=order.index)
            return later, Poly.of(earlier)
    return None


def _gaps(region: Region) -> list[Poly]:
    return [gap for guard in region.guards if isinstance(guard, Assume) for gap in inequalities(guard.condition)]


COMPONENT = Component("specialize", specialize, wherever(specialize, lambda _region, _loop: True))
