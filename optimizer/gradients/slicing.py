"""What a block needs, and the part of it that some results depend on. An array counts as one value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.coverage import covers, filled
from optimizer.analysis.dependence import Dependences
from optimizer.analysis.facts import Facts
from optimizer.ir.expr import Change, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Assign, Block, Effect, If, Jump, Loop, Origin, Reduce, Stmt, While, remembered
from optimizer.ir.types import Pointer
from optimizer.ir.walk import escapes, reads, statements, target_of

Live = frozenset[Symbol]
Around = tuple[Loop, ...]


@dataclass(frozen=True, slots=True)
class Reserve(Stmt):
    """Makes an array at least this long. It keeps its elements."""

    array: Symbol
    length: Poly
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.length,)

    def map(self, change: Change) -> Stmt:
        return replace(self, length=Poly.of(change(self.length)))


def is_array(symbol: Symbol) -> bool:
    return isinstance(symbol.type, Pointer)


def changed(block: Iterable[Stmt]) -> set[Symbol]:
    """The scalars and buffers that it writes, its loops' indices apart."""
    return set().union(*map(_changed, block))


@remembered
def _changed(stmt: Stmt) -> set[Symbol]:
    targets = (target_of(each) for each in statements((stmt,)) if not isinstance(each, Loop))
    return {target.buffer if isinstance(target, Element) else target for target in targets if target}


def uses(stmt: Stmt) -> Live:
    """What it reads itself. A store does not read its array."""
    if isinstance(stmt, Assign) and isinstance(stmt.target, Element):
        return symbols(stmt.value) | symbols(stmt.target.index)
    return reads(stmt)


class Slicer:
    def __init__(self, facts: Facts, lengths: Mapping[Symbol, Poly]) -> None:
        """`lengths` has those of the arrays that are written."""
        self.facts = facts
        self._lengths = lengths

    def sliced(
        self, block: Block, live: Set[Symbol], around: Around = (), left: Live = frozenset()
    ) -> tuple[Block, Live]:
        """The statements that `live` depends on, and what is live before them. `left` is live after a `break`."""
        kept: Block = ()
        now = Live(live)
        for stmt in reversed(block):
            new, now = self._statement(stmt, now, around, left)
            kept = (*new, *kept)
            for array in [each for each in changed(new) & now if is_array(each) and not escapes(new)]:
                if self._fills(new, array, around) or (array not in live and covers(kept, array, self.facts, around)):
                    now -= {array}
        return kept, now

    def meets(self, loop: Loop, around: Around, earlier: Sequence[Access], later: Sequence[Access]) -> bool:
        """Whether one of `earlier` may touch what one of `later` does in a later iteration. All stand in `loop`."""
        written = changed(stmt for access in (*earlier, *later) for stmt in access.loops[:1]) | changed((loop,))
        tests = Dependences(self.facts, around, written)
        return any(tests.may_meet(first, second, "<") for first in earlier for second in later)

    def _fills(self, block: Block, array: Symbol, around: Around) -> bool:
        edges, length = filled(block, array, self.facts, around), self._lengths.get(array)
        return bool(edges and length and self.facts.proves(-edges[0]) and self.facts.proves(edges[1] + 1 - length))

    def _statement(self, stmt: Stmt, live: Live, around: Around, left: Live) -> tuple[Block, Live]:
        if isinstance(stmt, Jump):
            return (stmt,), left
        if live.isdisjoint(changed((stmt,))) and not escapes((stmt,)) and not _stays(stmt):
            return (), live
        match stmt:
            case If(condition):
                (then, first), (orelse, second) = (self.sliced(side, live, around, left) for side in stmt.blocks)
                if not then:
                    then, orelse, condition = orelse, then, negate(condition)
                new = replace(stmt, condition=condition, then=then, orelse=orelse)
                return ((new,), first | second | reads(stmt)) if then else ((), live)
            case Loop() | While():
                return self._loop(stmt, live, around)
            case Assign(Symbol() as target) | Effect(Symbol() as target):
                live -= {target}
        return (stmt,), live | uses(stmt)

    def _loop(self, loop: Loop | While, after: Live, around: Around) -> tuple[Block, Live]:
        inside, live = (*around, loop) if isinstance(loop, Loop) else around, after
        while True:
            body, needed = self.sliced(loop.body, live, inside, after)
            new = replace(loop, body=body)
            needed -= {loop.index} if isinstance(loop, Loop) else set()
            carried = {each for each in (needed - live) & changed(loop.body) if self._flows(loop, new, each, around)}
            if not carried:
                return ((new,), after | needed | reads(loop)) if body else ((), after)
            live |= carried

    def _flows(self, whole: Loop | While, part: Loop | While, symbol: Symbol, around: Around) -> bool:
        """Whether `part` may read what an earlier iteration of `whole` has written."""
        if not (isinstance(whole, Loop) and is_array(symbol)):
            return True
        return self.meets(whole, around, writes_of(whole, symbol), reads_of(part, symbol))


def writes_of(stmt: Stmt, array: Symbol) -> list[Access]:
    return [access for access in accesses((stmt,)) if access.storage[0] is array and access.writes]


def reads_of(stmt: Stmt, array: Symbol) -> list[Access]:
    """Within the loop."""
    own = (access for access in accesses((stmt,)) if access.storage[0] is array and access.loops)
    return [access for access in own if not access.writes or isinstance(access.stmt, Reduce)]


@remembered
def _stays(stmt: Stmt) -> bool:
    every = statements((stmt,))
    return any(isinstance(each, Reserve) or (isinstance(each, Effect) and each.kind == "exits") for each in every)
