"""The guards of a relaxation. They read all its edges, also those that it might pass over."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.relaxations import Sweep, every_rounds
from optimizer.analysis.subscripts import Limits, limits, union
from optimizer.ir.drafting import Draft, at, test
from optimizer.ir.expr import Poly, Symbol, loads
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Loop
from optimizer.ir.traversal import Relaxation
from optimizer.ir.types import INT, LONG, Pointer
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.extents import Premises, separate
from optimizer.normalize.traversals import assume_reached

_MOST_VERTICES = 1 << 40


def with_relaxations(region: Region, premises: Premises) -> Region:
    """In place of `separate`."""
    if found := list(every_rounds(region.body, region.fixed)):
        assumptions = Assumptions(region.inputs, region.guards)
        probes = {Symbol("probe", Pointer(INT), "heap"): rounds for rounds in found}
        for rounds in found:
            assume_reached(region.body, rounds.nests[0], assumptions)
        surveys = [stmt for probe, each in probes.items() for sweep in each.sweeps for stmt in _survey(sweep, probe)]
        with suppress(Refusal):
            surveyed = replace(region, guards=tuple(assumptions.guards), body=(*surveys, *region.body))
            surveyed = separate(surveyed, replace(premises, measures_all=True))
            assumptions = Assumptions(surveyed.inputs, surveyed.guards)
            reached = tuple(_reach(surveyed, probe, each.sweeps, assumptions) for probe, each in probes.items())
            measured = tuple(extent for extent in surveyed.measured if extent.first.buffer not in probes)
            guards = tuple(assumptions.guards)
            return replace(surveyed, guards=guards, body=region.body, measured=measured, relaxations=reached)
    return separate(region, premises)


def _survey(sweep: Sweep, probe: Symbol) -> Block:
    """A nest that makes every load of the sweep, under no condition. `probe` shows where its subscripts lead."""
    draft, ends = Draft("", sweep.loops[0].origin), (sweep.source, sweep.target)
    read = (*ends, *(at(probe, end.index) for end in ends), *(loads(sweep.weight) if sweep.weight else ()))
    body: Block = tuple(draft.set(Symbol("read", each.type), each) for each in read)
    for loop in reversed(sweep.loops):
        body = (replace(loop, body=body),)
    return body


def _reach(region: Region, probe: Symbol, sweeps: tuple[Sweep, ...], assumptions: Assumptions) -> Relaxation:
    extents = (extent for extent in region.measured if extent.first.buffer is probe)
    found: list[Limits] = [(Poly.of(each.first.index), Poly.of(each.last.index)) for each in extents]
    for sweep in sweeps:
        plain = (Poly.of(end.index) for end in (sweep.source, sweep.target) if not loads(end.index))
        found += [_limits(subscript, sweep.loops, assumptions) for subscript in plain]
    low, high = union(found, assumptions.facts)
    first, count = Symbol("first", LONG), Symbol("vertices", LONG)
    assumptions.define(first, low)
    assumptions.define(count, high - low + 1)
    for condition in (test(count, ">", 0), test(count, "<", _MOST_VERTICES)):
        assumptions.assume(condition)
    return Relaxation(sweeps[0].target.buffer, sweeps[0].loops[0].origin, first, count)


def _limits(subscript: Poly, loops: tuple[Loop, ...], assumptions: Assumptions) -> Limits:
    found = limits(subscript, loops, assumptions.facts)
    if found is None or not all(map(assumptions.can_guard, found)):
        raise Refusal("unbounded-access", loops[0].origin, "no guard can tell which vertices it relaxes")
    return found
