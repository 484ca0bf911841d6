"""Runs a chain of sweeps, from `loop` on, band by band, so that the temporary arrays between them shrink to one band.

Each band computes for itself the few rows of its neighbours that it reads, so the bands run in parallel. `height` fixes
the rows of a band, which are otherwise chosen at run time to fit the cache.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Storage, accesses, footprint
from optimizer.analysis.coverage import covers
from optimizer.analysis.legality import carried, check_movable, is_parallel, open_sums
from optimizer.analysis.scalars import private, read_outside
from optimizer.components.base import Component, find, holder, inapplicable, wherever, with_block
from optimizer.components.double_buffer import double_buffer
from optimizer.components.setup import Setup, counting
from optimizer.components.stages import Stages
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Poly, Symbol
from optimizer.ir.region import Refusal, Region
from optimizer.ir.simplify import blocks, extreme, quotient
from optimizer.ir.stmt import Assign, Block, Loop
from optimizer.ir.types import LONG, Pointer, size_of
from optimizer.ir.walk import assigned, replace_places, stores

_MOST_BYTES = 1 << 16
"""Of a band, when its rows are single elements."""
_PER_SECOND_ARRAY = 2


def pipeline(region: Region, loop: Loop, *, height: int = 0) -> Region:
    block, at = holder(region.body, loop)
    chain, temporaries = _chain(region, block[at:])
    setup = Setup(region)
    found = Stages([(each, ()) for each in chain], setup.facts)
    halo = _halos(region, found, temporaries)
    final = [each for each in chain if not {s.buffer for s in stores((each,))} <= temporaries]
    if not final or not all(setup.can_guard(edge) for each in chain for edge in (each.start, each.stop)):
        raise inapplicable(loop, "does not begin sweeps whose ranges are known before the region runs")
    low, high = final[0].start, final[0].stop
    for each in final[1:]:
        low, high = extreme("min", low, each.start), extreme("max", high, each.stop)

    writes = {
        a.storage: (number, a)
        for number, s in enumerate(found.stages)
        for a in s.found
        if a.writes and a.storage[0] in temporaries
    }
    pitches = {storage: _product(found.lengths[storage]) for storage in writes}
    if not all(setup.can_guard(pitch) and setup.require(pitch - 1) for pitch in pitches.values()):
        raise inapplicable(loop, "has rows whose length is not known before the region runs")
    row_bytes = setup.count(
        "row_bytes", sum((pitches[s] * size_of(a.place.type) for s, (_, a) in writes.items()), ZERO)
    )
    extra = max(back + ahead for back, ahead in halo)
    space = quotient(setup.cache, 2) if any(found.lengths[s] for s in writes) else Poly.of(_MOST_BYTES)
    fitting = extreme("max", Poly.of(Binary("/", space, row_bytes, LONG)) - extra, Poly.of(4 * extra))
    rows = setup.count("height", height or extreme("min", fitting, blocks(high - low, setup.workers)))

    band, top = counting(f"{loop.name}.band", blocks(high - low, rows), loop.origin), Symbol("top", LONG)
    moved: dict[Storage, tuple[Symbol, Poly]] = {}
    for storage, (number, access) in writes.items():
        back, ahead = halo[number]
        first = Poly.of(top) - back + found.offsets(found.stages[number], access)[0]
        own = setup.buffer(storage[0].name, access.place.type, (rows + back + ahead) * pitches[storage])
        moved[storage] = (own, first * pitches[storage])

    def change(place: Symbol | Element) -> Symbol | Element:
        if isinstance(place, Element) and (new := moved.get((place.buffer, place.path))):
            return Element(new[0], Poly.of(place.index) - new[1], place.type)
        return place

    clipped = tuple(
        replace(
            each,
            start=extreme("max", each.start, Poly.of(top) - back),
            stop=extreme("min", each.stop, rows + top + ahead),
        )
        for each, (back, ahead) in zip(chain, halo, strict=True)
    )
    sums = {s for each in final for s in open_sums(each) & {first.storage[0] for first, _ in carried(region, each)}}
    band = replace(
        band,
        body=(Assign(top, low + rows * band.index, loop.origin), *replace_places(clipped, change)),
        parallel=True,
        sealed=True,
        private_sums=frozenset(sums),
        private_arrays=frozenset(own for own, _ in moved.values()),
        work=setup.work(chain),
    )
    step = f"pipeline {', '.join(each.name for each in chain)}"
    return with_block(setup.region, block, (*block[:at], band, *block[at + len(chain) :]), step)


def _product(lengths: list[Poly]) -> Poly:
    return lengths[0] * _product(lengths[1:]) if lengths else ONE


def _chain(region: Region, rest: Block) -> tuple[tuple[Loop, ...], set[Symbol]]:
    """The loops up to the last that reads a temporary of an earlier one."""
    chain: list[Loop] = []
    made: set[Symbol] = set()
    length = 0
    for stmt in rest:
        if not isinstance(stmt, Loop):
            break
        length = len(chain) + 1 if any(storage[0] in made for storage in footprint((stmt,))[0]) else length
        made |= {store.buffer for store in stores((stmt,))} & region.scratch
        chain.append(stmt)
    first, chain = chain[0], chain[:length]
    inside = [access.storage[0] for access in accesses(chain)]
    every = [access.storage[0] for access in accesses(region.body)]
    temporaries = {buffer for buffer in made if 0 < inside.count(buffer) == every.count(buffer)}
    if not temporaries & {store.buffer for store in stores((first,))}:
        raise inapplicable(first, "writes no temporary array that only the loops right after it read")
    return tuple(chain), temporaries


def _halos(region: Region, found: Stages, temporaries: set[Symbol]) -> list[tuple[int, int]]:
    """How many rows before and after a band each sweep must compute for it."""
    stages = found.stages
    for stage in stages:
        check_movable(stage.rows)
        scalars = assigned(stage.rows.body) - private(region.body, stage.rows)
        others = [each.rows for each in stages if each is not stage]
        has_arrays = any(isinstance(first.storage[0].type, Pointer) for first, _ in carried(region, stage.rows))
        is_shared = not scalars.isdisjoint(read_outside(tuple(others), stage.rows) | assigned(others))
        if stage.is_wrapped or has_arrays or is_shared or not is_parallel(region, stage.rows):
            raise inapplicable(stage.rows, "is no sweep of independent rows")
    for buffer in temporaries:
        if not covers(tuple(stage.rows for stage in stages), buffer, Setup(region).facts):
            raise inapplicable(stages[0].rows, f"may leave elements of `{buffer.name}` unwritten that are read")
    list(found.distances())
    halo = [(0, 0)] * len(stages)
    for number, stage in reversed(list(enumerate(stages))):
        for write in (access for access in stage.found if access.writes):
            if len(found.offsets(stage, write)) > 1 or len(found.places[write]) <= len(found.lengths[write.storage]):
                raise inapplicable(stage.rows, f"writes more of `{write.storage[0].name}` than one row at a time")
            for other, user in enumerate(stages):
                for use in (a for a in user.found if a.storage == write.storage and a is not write):
                    gaps = [(a - b).offset for a in found.offsets(user, use) for b in found.offsets(stage, write)]
                    is_flow = write.storage[0] in temporaries and other > number and not use.writes
                    if is_flow:
                        halo[number] = (
                            max(halo[number][0], halo[other][0] - min(gaps)),
                            max(halo[number][1], halo[other][1] + max(gaps)),
                        )
                    elif any(gaps) or (other != number and write.storage[0] in temporaries):
                        raise inapplicable(stage.rows, f"writes `{write.storage[0].name}`, which other rows use")
    for stage, own in zip(stages, halo, strict=True):
        kept = [a for a in stage.found if a.storage in found.written and a.storage[0] not in temporaries]
        only_temporaries = all(a.storage[0] in temporaries for a in stage.found if a.writes)
        has_sums = assigned(stage.rows.body) - private(region.body, stage.rows)
        if (own != (0, 0) and kept) or (has_sums and (own != (0, 0) or only_temporaries)):
            raise inapplicable(stage.rows, "would repeat more than the rows of a temporary")
    return halo


def _in_recipe(region: Region, loop: Loop, *, height: int = 0) -> Region:
    """The last sweep may overwrite what the first reads, if the temporaries outweigh a second array for it."""
    with suppress(Refusal):
        return pipeline(region, loop, height=height)
    block, at = holder(region.body, loop)
    chain, temporaries = _chain(region, block[at:])
    if len(temporaries) < _PER_SECOND_ARRAY * len({store.buffer for store in stores(chain[-1:])}):
        raise inapplicable(loop, "has too few temporaries to pay for a second array")
    region = double_buffer(region, chain[-1])
    return pipeline(region, find(region, loop.name), height=height)


COMPONENT = Component("pipeline", pipeline, wherever(_in_recipe, lambda region, _loop: bool(region.scratch)))
