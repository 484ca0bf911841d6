"""The counts from which a session estimates, at run time, whether the GPU would repay its copies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import facts_of
from optimizer.analysis.work import operations
from optimizer.cuda.placement import Program
from optimizer.ir.expr import Element, Expr
from optimizer.ir.region import is_fixed
from optimizer.ir.stmt import Block, If, Loop, While
from optimizer.ir.walk import escapes

_UNKNOWN_ROW, _UNKNOWN_STEPS = 8, 100


def estimate(program: Program, spelt: Callable[[Expr], str]) -> list[str]:
    """As C: the work of the kernels in loads and stores, their launches, and the elements that the host's loops use."""
    facts, arrays = facts_of(program.region.guards), set(program.arrays)
    counts: list[dict[tuple[str, ...], int]] = [defaultdict(int) for _ in range(3)]
    work, launches, moved = counts

    def trips(loop: Loop, around: tuple[Loop, ...]) -> str:
        most = facts.bound(loop.trips, Scope.of(around).ranges, upper=True)
        if not (most and is_fixed(most, program.region.fixed) and facts.is_total(most)):
            return str(_UNKNOWN_ROW)
        return f"gpu::least({spelt(most)}, {_UNKNOWN_STEPS})" if escapes(loop.body) else spelt(most)

    def count(block: Block, times: tuple[str, ...], around: tuple[Loop, ...], *, is_kernel: bool) -> None:
        left = 0
        for stmt in block:
            if kernel := None if is_kernel else program.kernels.get(id(stmt)):
                launches[times] += 1
                left = len(kernel.source)
            on_gpu, left = is_kernel or left > 0, left - 1
            if not stmt.blocks:
                own = [access.storage for access in accesses((stmt,)) if isinstance(access.place, Element)]
                work[times] += (len(own) + sum(map(operations, stmt.exprs)) // 4) * on_gpu
                moved[times] += sum(storage in arrays for storage in own) * (not on_gpu)
            elif isinstance(stmt, Loop):
                count(stmt.body, (*times, trips(stmt, around)), (*around, stmt), is_kernel=on_gpu)
            elif isinstance(stmt, While):
                count(stmt.body, (*times, str(_UNKNOWN_STEPS)), around, is_kernel=on_gpu)
            elif isinstance(stmt, If):
                for side in stmt.blocks[stmt.rare :]:
                    count(side, times, around, is_kernel=on_gpu)

    count(program.region.body, (), (), is_kernel=False)
    terms = ((" * ".join((f"{factor}.0", *times)) for times, factor in each.items() if factor) for each in counts)
    return [" + ".join(each) or "0" for each in terms]
