"""A piece of a region that runs on the GPU, and the verifier of how its threads share memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import carried, open_sums
from optimizer.analysis.selections import selected
from optimizer.analysis.subscripts import Limits
from optimizer.components.products import Product
from optimizer.ir.expr import Apply, Element, Expr, Symbol
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Assign, Block, If, Jump, Loop, Reduce, Stmt, While
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import escapes, statements

_EXACT = frozenset(
    """abs labs llabs fabs sqrt fmin fmax copysign floor ceil trunc rint nearbyint round fdim fma lround lrint llround
    llrint ldexp scalbn ilogb logb nextafter fmod remainder""".split()  # noqa: SIM905
)
_CLOSE = frozenset(
    """exp exp2 expm1 log log2 log10 log1p pow cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
    atanh erf erfc""".split()  # noqa: SIM905
)
"""CUDA's differ from the C library's in the last places."""


@dataclass(frozen=True, eq=False)
class Kernel:
    shape: Literal["single", "threads", "groups", "tiles", "wavefront"]
    """One thread does all; a thread takes an iteration of `grid`; a group of lanes does; or see the templates."""
    source: Block
    """The statements of the region that it stands for."""
    grid: tuple[Loop, ...] = ()
    """The loops that are shared out, the one whose iterations lie side by side last."""
    body: Block = ()
    """In a group, the lanes share the loops that are marked `vector`, and join their `private_sums`."""
    totals: frozenset[Symbol] = frozenset()
    """The scalars that all threads add to or select into, each in a copy of its own."""
    atomic: frozenset[Symbol] = frozenset()
    partial: dict[Symbol, Limits] = field(default_factory=dict)
    """The arrays of which each block sums into a copy of its own."""
    private: frozenset[Symbol] = frozenset()
    """The arrays of which each block has its own."""
    shared_out: tuple[tuple[Loop, frozenset[Symbol]], ...] = ()
    """Each loop of the region whose iterations go to different threads, and what its lanes join at its end."""
    product: Product | None = None
    skew: int = 0


def verify(region: Region, kernel: Kernel) -> Kernel:
    """What two threads may both touch, and one writes, must be atomic or private."""
    for loop, joined in kernel.shared_out:
        if escapes(loop.body):
            raise Refusal("early-exit", loop.origin, f"the loop `{loop.name}` may end early")
        is_grid = any(loop.index is each.index for each in kernel.grid)
        safe = {*kernel.totals, *kernel.atomic, *joined, *(kernel.partial if is_grid else ())}
        safe &= open_sums(loop) | selected(loop)
        for first, _ in carried(region, loop):
            if first.storage[0] not in safe:
                cause = f"the threads of `{loop.name}` would share `{first.storage[0].name}`"
                raise Refusal("dependence", first.stmt.origin, cause)
    return kernel


def check_expressible(block: Block, *, reassociate: bool) -> None:
    for stmt in statements(block):
        if not isinstance(stmt, Assign | Reduce | If | Loop | While | Jump):
            raise Refusal("cuda", stmt.origin, "it leaves the region, or calls what only the host has")
        for node in _values(stmt):
            if isinstance(node, Apply):
                check_routine(node, stmt, reassociate=reassociate)
            if not isinstance(node.type, Int | Real) or node.type.bits > 64:
                raise Refusal("cuda", stmt.origin, "it handles a pointer, or a number of more than 64 bits")
    for access in accesses(block):
        buffer, path = access.storage
        if path is not None and (buffer.getters or buffer.levels > 1 or any(each.is_getter for each in path)):
            raise Refusal("cuda", access.stmt.origin, f"`{buffer.name}` is no array, and no table of rows")


def check_routine(call: Apply, stmt: Stmt, *, reassociate: bool) -> None:
    name = call.routine.name.removeprefix("__builtin_")
    known = {name, name.removesuffix("f")} if name != call.routine.name else set()
    if known.isdisjoint(_EXACT) and (known.isdisjoint(_CLOSE) or not reassociate):
        why = "is not in CUDA" if known.isdisjoint(_CLOSE) else "needs `--fp reassociate` on a GPU"
        raise Refusal("cuda", stmt.origin, f"`{name}` {why}")


def _values(stmt: Stmt) -> Iterator[Expr]:
    """Less the buffers of elements."""
    exprs = (stmt.value, stmt.target) if isinstance(stmt, Assign | Reduce) else stmt.exprs
    pending = list(exprs)
    while pending:
        yield (node := pending.pop())
        pending += (node.index,) if isinstance(node, Element) else node.operands
