"""The adjoint of a sweep in place runs from the last element to the first. On a mirrored array it runs forwards again,
as the tiling in time needs."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.repetition import repeats
from optimizer.gradients.arrays import Arrays, at, counting, target_type
from optimizer.ir.expr import ZERO, Element, Poly, Symbol
from optimizer.ir.stmt import Assign, Block, Loop
from optimizer.ir.walk import loops, ordered, replace_places


def mirrored(block: Block, arrays: Arrays) -> Block:
    """An output is worked on in a mirrored array, and copied at the end."""
    for array in ordered({each for loop in loops(block) if repeats(loop) for each in _descending(loop, arrays)}):
        block = _mirror(block, array, arrays)
    return block


def _descending(time: Loop, arrays: Arrays) -> set[Symbol]:
    """The arrays that it writes, if all its sweeps run backwards."""
    written = [access for access in accesses(time.body) if access.writes and isinstance(access.place, Element)]
    found = {access.storage[0] for access in written}

    def falls(access: Access) -> bool:
        slopes = [access.subscript.slope(loop.index) for loop in access.loops]
        return all(slope is not None and arrays.facts.proves(-slope) for slope in slopes)

    is_swept = any(len(access.loops) > 1 for access in written)
    return found if is_swept and all(map(falls, written)) and found <= arrays.lengths.keys() else set()


def _last(length: Poly, arrays: Arrays) -> Poly:
    """`length - 1`, as a row and a column."""
    for size, pitch in reversed(arrays.names.items()):
        rows, rest = length.divide(pitch)
        if rows.terms and not rest.terms:
            return _last(rows, arrays) * pitch + size - 1
    return length - 1


def _mirror(block: Block, array: Symbol, arrays: Arrays) -> Block:
    length, origin = arrays.lengths[array], block[0].origin
    last = _last(length, arrays)
    own = array if array in arrays.own else arrays.new(f"{array.name}_mirrored", target_type(array), length)

    def turned(place: Symbol | Element) -> Symbol | Element:
        is_own = isinstance(place, Element) and place.base is array
        return replace(place, base=own, index=last - place.index) if is_own and isinstance(place, Element) else place

    handing = counting(ZERO, length, lambda k: (Assign(at(array, k), at(own, last - k), origin),), origin)
    return (*replace_places(block, turned), *([] if own is array else [handing]))
