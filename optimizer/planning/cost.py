"""An estimate of a region's time, in cycles at nominal sizes. Only ratios of estimates mean anything.

An innermost loop takes as long as the slowest of its memory traffic, its arithmetic and its chain of additions.
The original is taken at its best: its library calls tuned, and its own loops vectorized wherever a compiler may.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.lanes import fit, stops_compilers
from optimizer.analysis.legality import around, facts_of
from optimizer.analysis.pairs import has_scattered_pairs, paired
from optimizer.analysis.repetition import repeats
from optimizer.analysis.scalars import needs
from optimizer.analysis.selections import selections
from optimizer.analysis.work import is_short, operations, operations_in
from optimizer.ir.expr import Apply, Binary, Const, Element, Expr, Poly, Symbol, loads, nodes, symbols
from optimizer.ir.region import Let, Region, Scan
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Block, If, Loop, While
from optimizer.ir.types import Real, size_of
from optimizer.ir.walk import escapes, has_loop, loops, statements

_LENGTH, _ROW, _STEPS = 2000, 10, 20
_BYTES_PER_CYCLE = 8
_CACHED = 0.2
"""The cost of traffic that stays in a near cache, against that of the rest."""
_SCALAR_RATE, _VECTOR_RATE, _ADD_LATENCY = 2, 8, 4
_ENTRY, _PER_GUARD, _CALL = 10, 1, 100
_LIBRARY_SHARES = 20_000
"""Below this a library keeps a call on one thread."""
_PEAK_RATE, _SMALL_PRODUCT = 16, 2500
"""Of a library's packed product of matrices, and the operations that it takes to repay the packing."""


@dataclass(frozen=True)
class _Model:
    region: Region
    threads: int
    is_original: bool

    def block(self, block: Block, outer: tuple[Loop, ...], seen: set[Expr]) -> float:
        """`seen` has the buffers that this iteration of the loop around has walked already."""
        total = 0.0
        for stmt in block:
            total += sum(map(operations, stmt.exprs)) / _SCALAR_RATE
            if isinstance(stmt, Loop):
                total += self._loop(stmt, outer, seen)
            elif isinstance(stmt, While):
                total += _STEPS * self.block(stmt.body, outer, set())
            elif isinstance(stmt, If):
                sides = stmt.blocks[stmt.rare :]
                total += max(self.block(side, outer, seen) for side in sides)
        return total

    def _loop(self, loop: Loop, outer: tuple[Loop, ...], seen: set[Expr]) -> float:
        if repeats(loop):
            return min(_STEPS, self._trips(loop, outer)) * self.block(loop.body, outer, set())
        if has_loop(loop.body):
            each = self.block(loop.body, (*outer, loop), set())
        else:
            each = self._iteration(loop, outer, seen)
        work = self._trips(loop, outer) * each
        if not self.is_original:
            return (0 if is_short(loop) else _ENTRY) + work / (self.threads if loop.parallel else 1)
        is_shared = loop.origin.threaded and not any(x.origin.threaded for x in outer)
        is_call = loop.origin.routine and loop.origin.threaded and is_shared
        is_shared &= not is_call or work > _LIBRARY_SHARES
        if is_call and _is_special_product(loop) and (total := self._operations(loop, outer)) > _SMALL_PRODUCT:
            work = total / _PEAK_RATE
        return (_CALL if is_call else _ENTRY) + work / (self.threads if is_shared else 1)

    def _operations(self, loop: Loop, outer: tuple[Loop, ...]) -> float:
        """Of its innermost loops."""
        nested = [each for each in loops(loop.body) if not around(loop.body, each)]
        each = sum(self._operations(inner, (*outer, loop)) for inner in nested) if nested else operations_in(loop.body)
        return self._trips(loop, outer) * each

    def _iteration(self, loop: Loop, outer: tuple[Loop, ...], seen: set[Expr]) -> float:
        found, pairs = accesses(loop.body), paired(loop)
        streams: dict[tuple[Expr, Poly, bool], Access] = {}
        for access in found:
            if isinstance(access.place, Element) and loop.index in symbols(access.subscript):
                for writes in (False, access.writes):
                    half = access.subscript.offset % 2 if access.place.base in pairs else 0
                    streams[access.place.base, access.subscript - access.subscript.offset + half, writes] = access
        # A library hides the cached traffic of complex numbers behind their arithmetic.
        cached = 0 if pairs and self.is_original and loop.origin.routine else _CACHED
        memory = sum(self._traffic(access, loop, outer, seen, cached) for access in streams.values())
        seen |= {base for base, _, _ in streams} if outer else set()
        chained = [
            a for a in found if a.is_sum and isinstance(a.place.type, Real) and loop.index not in symbols(a.subscript)
        ]
        waits = _recurs(loop)
        if self.is_original:
            has_lanes = bool(loop.origin.routine) or not (chained or waits or escapes(loop.body) or _stays_scalar(loop))
        else:
            has_lanes = any(each.vector for each in (*outer, loop)) and not (pairs and selections(loop))
        calls = (
            node for stmt in statements(loop.body) for e in stmt.exprs for node in nodes(e) if isinstance(node, Apply)
        )
        has_variants = self.region.reassociate and not self.is_original
        has_lanes &= all(call.routine.operation or (has_variants and call.routine.libmvec) for call in calls)
        has_lanes &= facts_of(self.region.guards).is_total(loop.trips)
        compute = (operations_in(loop.body) + len(streams)) / (_VECTOR_RATE if has_lanes else _SCALAR_RATE)
        latency = _ADD_LATENCY * (2 if waits else bool(chained))
        return max(memory, compute, latency if not has_lanes and self._trips(loop, outer) > _ROW else 0)

    def _trips(self, loop: Loop, outer: tuple[Loop, ...]) -> float:
        """A row, whose bounds come from an array, is short. A difference of two sizes is half a length."""
        if (known := loop.trips.constant) is not None:
            return max(known, 0)
        named = (g.value for g in self.region.guards if isinstance(g, Let) and g.symbol in loop.trips.operands)
        if any(symbols(load.index) for expr in (loop.trips, *named) for load in loads(expr)):
            return _ROW
        if loop.name.endswith((".rest", ".first", ".last")):
            return 1
        middles: dict[Expr, float] = {}
        for each in outer:
            middles[each.index] = _nominal(each.start + each.stop, middles) / 2
        return value if (value := _nominal(loop.trips, middles)) >= 1 else _LENGTH / 2

    def _traffic(self, access: Access, loop: Loop, outer: tuple[Loop, ...], seen: set[Expr], cached: float) -> float:
        slope = access.subscript.slope(loop.index)
        size = size_of(access.place.type)
        if slope is not None and slope.constant is None and any(x.index in symbols(access.subscript) for x in outer):
            size = 32
        moves = symbols(access.subscript) | symbols(loop.start)
        is_cached = access.storage[0] in seen or (bool(outer) and outer[-1].index not in moves)
        return size / _BYTES_PER_CYCLE * (cached if is_cached else 1)


def _is_special_product(nest: Loop) -> bool:
    """Of triangles or of complex numbers, for which no component makes register tiles."""
    deep = [access.loops for access in accesses((nest,)) if len(access.loops) > 2]
    indices = {loop.index for loop in loops((nest,))}
    return any(paired(x) or has_scattered_pairs(x) or indices & symbols(x.trips) for each in deep for x in each)


def _stays_scalar(loop: Loop) -> bool:
    """Whether compilers leave it so, though it could be written in vectors."""
    found = fit(loop)
    return found.fits and (stops_compilers(loop) or any(loads(e.index) for p in found.pieces for e in loads(p)))


def _recurs(loop: Loop) -> bool:
    """Whether a step uses a real number from the step before, other than to add to it."""
    found = [a for a in accesses(loop.body) if isinstance(a.place.type, Real)]
    last = {(a.storage, a.subscript) for a in found if a.writes and not a.is_sum}
    inputs = needs(loop.body)
    reads = (a for a in found if not a.writes and (isinstance(a.place, Element) or a.place in inputs))
    following = {loop.index: Poly.of(loop.index) + 1}
    return any((a.storage, Poly.of(substitute(a.subscript, following))) in last for a in reads)


def estimate(region: Region, *, threads: int, is_original: bool) -> float:
    model = _Model(region, threads, is_original)
    total = model.block(region.body, (), set())
    if is_original:
        return total
    scans = (
        model.block(guard.body, (), set())
        for guard in region.guards
        if isinstance(guard, Scan) and not guard.is_constant
    )
    return total + sum(scans) + _ENTRY + _PER_GUARD * len(region.guards)


def _nominal(expr: Expr, middles: Mapping[Expr, float]) -> float:
    """`middles` has a value for each index of the loops around."""
    match expr:
        case Poly():
            total = 0.0
            for monomial, factor in expr.terms:
                product = float(factor)
                for atom in monomial:
                    product *= _nominal(atom, middles)
                total += product
            return total
        case Const(value) | Symbol(hint=Const(value)):
            return value
        case Binary("min" | "max" as op, left, right):
            return (min if op == "min" else max)(_nominal(left, middles), _nominal(right, middles))
        case Binary("/", left, Const(divisor)) if divisor:
            return _nominal(left, middles) / divisor
    return middles.get(expr, _LENGTH)
