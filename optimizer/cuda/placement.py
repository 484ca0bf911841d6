"""Decides what of a region runs on the GPU, and where its scalars and arrays are at each point."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from optimizer.analysis.accesses import Storage, accesses, footprint
from optimizer.analysis.legality import carried, open_sums
from optimizer.analysis.scalars import needs, tidy
from optimizer.analysis.work import is_short
from optimizer.components.base import find
from optimizer.components.interchange import interchange
from optimizer.components.unroll_and_jam import unroll_and_jam
from optimizer.cuda.kernel import Kernel, check_expressible
from optimizer.cuda.mapping import mapped
from optimizer.cuda.ranges import Footprints, Use, is_written_whole
from optimizer.ir.expr import Element, Expr, Symbol, loads, symbols
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Block, Loop, Stmt, While
from optimizer.ir.walk import assigned, escapes, has_loop, loops, ordered, reads, statements
from optimizer.normalize.assumptions import Assumptions
from optimizer.planning.patterns import nests, restructure
from optimizer.planning.schedule import Step, run

_ROWS_AT_ONCE = 8


@dataclass
class Program:
    region: Region
    """Shaped for the GPU, with the guards that its copies need."""
    kernels: dict[int, Kernel] = field(default_factory=dict)
    """By the identity of the first statement of each."""
    uses: dict[Kernel, list[Use]] = field(default_factory=dict)
    scalars: list[Symbol] = field(default_factory=list)
    """Those that stay on the GPU."""
    whole: dict[Storage, Expr] = field(default_factory=dict)
    """For each array on the GPU, the condition under which what is written of it has no gaps."""
    left: list[Refusal] = field(default_factory=list)
    """Why nests run on the host."""

    @property
    def arrays(self) -> list[Storage]:
        return list(self.whole)

    def holds_kernel(self, stmt: Stmt) -> bool:
        return any(id(each) in self.kernels for each in statements((stmt,)))


def place(original: Region, steps: Sequence[Step] | None = None) -> Program:
    """`steps` stand for the recipe. Raises a `Refusal` if no nest has a form for the GPU."""
    if original.traversals or original.relaxations:
        raise Refusal("cuda", None, "a search or a relaxation runs only on the processor's threads")
    region = _shaped(restructure(original, "cuda") if steps is None else run(original, steps))
    assumptions = Assumptions(region.inputs, region.guards)
    program, footprints = Program(region), Footprints(region, assumptions)
    _find_nests(program, footprints, region.body)
    program.left.sort(key=lambda refusal: refusal.code != "cuda")
    if not program.kernels:
        raise program.left[0] if program.left else Refusal("cuda", None, "it has no long loop")
    while _find_steps(program, footprints, region.body):
        pass
    for use in (use for uses in program.uses.values() for use in uses):
        program.whole[use.storage] = is_written_whole(original, use.storage, assumptions)
    program.scalars = ordered(_resident(program))
    launches = (f"launch {each.grid[0].name} as {each.shape}" for each in program.kernels.values() if each.grid)
    program.region = replace(region, guards=tuple(assumptions.guards), steps=(*region.steps, *launches))
    return program


def _shaped(region: Region) -> Region:
    """An ordered sum goes inside the loop over its elements. Rows that add to one array are taken several at once."""
    for name in [nest.name for nest in nests(region.body) if has_loop(nest.body) and not nest.sealed]:
        with suppress(Refusal):
            nest = find(region, name)
            shared = [first for first, _ in carried(region, nest) if isinstance(first.place, Element)]
            if not shared or any(loads(access.subscript) for access in accesses((nest,))):
                continue
            if all(access.storage[0] in open_sums(nest) for access in shared):
                region = unroll_and_jam(region, nest, factor=_ROWS_AT_ONCE)
            elif all(access.is_sum for access in shared):
                region = interchange(region, nest)
    return replace(region, body=tidy(region.body))


def _find_nests(program: Program, footprints: Footprints, block: Block) -> None:
    for stmt in block:
        if isinstance(stmt, Loop) and not (is_short(stmt) and not has_loop(stmt.body)):
            try:
                kernel = mapped(program.region, stmt)
                program.uses[kernel] = footprints.uses(kernel)
                program.kernels[id(stmt)] = kernel
            except Refusal as refusal:
                count = len(program.kernels)
                is_sparse = any(loads(x.trips) and stmt.index in symbols(x.trips) for x in loops(stmt.body))
                if not (stmt.private_arrays or is_sparse):
                    _find_nests(program, footprints, stmt.body)
                program.left += [refusal] if len(program.kernels) == count else []
        else:
            for inner in stmt.blocks:
                _find_nests(program, footprints, inner)


def _resident(program: Program) -> set[Symbol]:
    """What a kernel assigns, and something else reads."""
    found: set[Symbol] = set()
    for kernel in program.kernels.values():
        own = assigned(kernel.source) - {loop.index for loop in loops(kernel.source)}
        found |= kernel.totals if kernel.grid else own & (needs(kernel.source) | _read_elsewhere(program, kernel))
    return found


def _read_elsewhere(program: Program, kernel: Kernel) -> set[Symbol]:
    inside = set(map(id, statements(kernel.source)))
    return set().union(*(reads(stmt) for stmt in statements(program.region.body) if id(stmt) not in inside))


def _find_steps(program: Program, footprints: Footprints, block: Block) -> bool:
    """Short statements that use what is on the GPU join it there. Returns whether any more did."""
    there = {use.storage for uses in program.uses.values() for use in uses} | {(s, None) for s in _resident(program)}
    taken = {id(stmt) for kernel in program.kernels.values() if kernel.grid for stmt in kernel.source}
    is_more = False
    for is_step, group in groupby(block, lambda stmt: id(stmt) not in taken and _is_step(program, stmt)):
        run = tuple(group)
        if is_step and id(run[0]) not in program.kernels and not there.isdisjoint(footprint(run)[0]):
            with suppress(Refusal):
                kernel = Kernel("single", run, body=run)
                program.uses[kernel] = footprints.uses(kernel)
                program.kernels[id(run[0])] = kernel
                is_more = True
        for stmt in run if not is_step else ():
            if id(stmt) not in taken and program.holds_kernel(stmt):
                is_more |= any([_find_steps(program, footprints, inner) for inner in stmt.blocks])  # noqa: C419
    return is_more


def _is_step(program: Program, stmt: Stmt) -> bool:
    is_brief = all(map(is_short, loops((stmt,)))) and not any(isinstance(s, While) for s in statements((stmt,)))
    if (
        not is_brief
        or escapes((stmt,))
        or any(k.grid for s in statements((stmt,)) if (k := program.kernels.get(id(s))))
    ):
        return False
    try:
        check_expressible((stmt,), reassociate=program.region.reassociate)
    except Refusal:
        return False
    # The host counts the iterations of its own loops.
    return assigned((stmt,)).isdisjoint(_counters(program))


def _counters(program: Program) -> set[Symbol]:
    """The variables that give the ranges of kernels, and of the loops around them."""
    edges = (edge for loop in loops(program.region.body) for edge in (loop.start, loop.stop))
    return set().union(*map(symbols, edges)) - {loop.index for loop in loops(program.region.body)}
