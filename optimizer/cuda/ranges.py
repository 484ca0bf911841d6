"""Which elements of the program's arrays a kernel needs, and the guards under which all of those may be copied."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Access, Storage, accesses
from optimizer.analysis.coverage import filled
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import around
from optimizer.analysis.ranges import Ranges
from optimizer.analysis.subscripts import Limits, limits, union
from optimizer.cuda.kernel import Kernel
from optimizer.ir.expr import FALSE, ONE, TRUE, ZERO, Binary, Element, Expr, Poly, Select, loads, nodes, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Assume, Refusal, Region, Scan, is_fixed, table_subscripts
from optimizer.ir.simplify import compare, extreme, fold
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.types import INT, Real, Type
from optimizer.ir.walk import assigned, escapes, rewrite
from optimizer.normalize.assumptions import Assumptions

Box = tuple[Limits, Limits]
"""The rows and the columns of a table."""


@dataclass(frozen=True)
class Use:
    """Of one array, by one kernel."""

    storage: Storage
    type: Type
    whole: tuple[Limits, ...]
    """In all its launches. For a table, the columns."""
    touched: tuple[Limits, ...] = ()
    written: tuple[Limits, ...] = ()
    filled: Limits | None = None
    """What it writes before it reads it."""
    boxes: tuple[tuple[Box, bool], ...] = ()
    """For a table, each with whether it is written."""


class Footprints:
    def __init__(self, region: Region, assumptions: Assumptions) -> None:
        self._region, self._assumptions, self._facts = region, assumptions, assumptions.facts
        scans = (guard for guard in region.guards if isinstance(guard, Scan))
        self._known = region.fixed.union(*(guard.results for guard in scans))
        self._worked_out = Ranges(region.body, self._facts)
        self._found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
        self._valid: dict[Storage, list[Limits]] = {}

    def uses(self, kernel: Kernel) -> list[Use]:
        """Raises a `Refusal` if a range is unknown, or may reach beyond its array."""
        outer = tuple(around(self._region.body, kernel.source[0]))
        found = [
            a for a in accesses(kernel.source) if isinstance(a.place, Element) and a.storage[0] not in kernel.private
        ]
        grouped = {access.storage: [a for a in found if a.storage == access.storage] for access in found}
        uses = []
        for storage, own in grouped.items():
            if storage[0].storage == "table":
                boxes = dict.fromkeys((self._box(access, outer), access.writes) for access in own)
                uses.append(Use(storage, own[0].place.type, tuple(box[1] for box, _ in boxes), boxes=tuple(boxes)))
            else:
                uses.append(self._use(kernel, own, outer))
        return uses

    def _use(self, kernel: Kernel, own: list[Access], outer: tuple[Loop, ...]) -> Use:
        storage, facts = own[0].storage, self._facts
        whole, touched, written = [], [], []
        for access in own:
            ever, is_exact = self._limits(access, outer)
            now = ever if not is_exact or loads(access.subscript) else limits(access.subscript, access.bounds, facts)
            now = now if now and all(map(facts.is_total, now)) else ever
            if not (is_exact and access.sure and self._happens(access, kernel, outer)):
                try:
                    self._require_valid(access, ever)
                except Refusal:
                    if not (is_exact and self._happens(access, kernel, outer)):
                        raise
            whole.append(ever)
            written += [now] if access.writes else []
            # One copy is faster than one in each step.
            is_steady = not access.writes and all(not escapes(loop.body) for loop in outer)
            touched.append(ever if is_steady and self._is_sure_throughout(access) else now)
        edges = filled(kernel.source, storage[0], facts, outer) if storage[1] == () and kernel.grid else None
        edges = edges if edges and all(map(facts.is_total, edges)) else None
        return Use(storage, own[0].place.type, self._fewest(whole), self._fewest(touched), self._fewest(written), edges)

    def _fewest(self, found: list[Limits]) -> tuple[Limits, ...]:
        """Ranges that lie a known way apart become one."""
        groups: dict[tuple[Poly, Poly], list[Limits]] = {}
        for low, high in found:
            groups.setdefault((low - low.offset, high - high.offset), []).append((low, high))
        return tuple(union(own, self._facts) for own in groups.values())

    def _limits(self, access: Access, outer: tuple[Loop, ...]) -> tuple[Limits, bool]:
        """Over the whole region, and whether both ends are reached if the access is."""
        edges = limits(access.subscript, (*outer, *access.bounds), self._facts)
        if edges and all(is_fixed(edge, self._known) and self._facts.is_total(edge) for edge in edges):
            return edges, all(map(_is_plain, access.subscript.operands))
        if scanned := [
            (Poly.of(e.first.index), Poly.of(e.last.index))
            for e in self._region.measured
            if (e.first.buffer, e.first.path) == access.storage
        ]:
            return union(scanned, self._facts), True
        edges = self._worked_out.limits(access.subscript, replace(access, bounds=(*outer, *access.bounds)))
        if edges and all(map(self._assumptions.can_guard, edges)):
            return edges, False
        raise Refusal("cuda", access.stmt.origin, f"no guard can tell how much of `{access.storage[0].name}` to copy")

    def _happens(self, access: Access, kernel: Kernel | None, outer: tuple[Loop, ...]) -> bool:
        """In each iteration of its loops, once its kernel is launched."""
        if access.conditions is None or not all(_is_of_a_factor(each, access) for each in access.conditions):
            return False
        for depth, loop in enumerate(access.bounds):
            is_launch = kernel is not None and kernel.grid and depth == 0 and loop is access.loops[0]
            if not (is_launch or loads(loop.trips) or self._runs(loop, (*outer, *access.bounds[:depth]))):
                return False
        return True

    def _runs(self, loop: Loop, outer: Sequence[Loop]) -> bool:
        if self._assumptions.can_guard(loop.trips):
            return self._assumptions.require(loop.trips - 1)
        return self._facts.proves(loop.trips - 1, Scope.of(outer))

    def _is_sure_throughout(self, access: Access) -> bool:
        return any(each.stmt is access.stmt and each.place == access.place and each.sure for each in self._found)

    def _require_valid(self, access: Access, edges: Limits) -> None:
        """It must lie within what the region is sure to use, wherever it does."""
        storage = access.storage
        if storage[0].storage == "heap" or _is_made_by_guards(storage, self._region):
            return
        if storage not in self._valid:
            self._valid[storage] = list(self._sure_ranges(storage))
        if self._valid[storage]:
            low, high = union(self._valid[storage], self._facts)
            tests = [gap for gap in (edges[0] - low, high - edges[1]) if not self._facts.proves(gap)]
            if not any(self._facts.proves(-gap - 1) for gap in tests):
                self._assumptions.guards += (Assume(compare(">=", gap, ZERO)) for gap in tests)
                return
        cause = f"`{show(access.place)}` is used under a condition, so that copying it may read beyond its array"
        raise Refusal("cuda", access.stmt.origin, cause)

    def _sure_ranges(self, storage: Storage) -> list[Limits]:
        found = []
        body = rewrite(self._region.body, _with_certain_accesses)
        for access in (each for each in accesses(body) if each.storage == storage):
            if not all(_is_of_a_factor(each, access) for each in access.conditions or ()):
                continue
            for depth, loop in enumerate(access.loops):
                inner = (a for a in accesses((loop,)) if a.stmt is access.stmt and a.place == access.place)
                if not symbols(access.subscript).isdisjoint(each.index for each in access.loops[:depth]):
                    break
                if own := next((a for a in inner if a.conditions is not None), None):
                    with suppress(Refusal):
                        edges, is_exact = self._limits(own, access.loops[:depth])
                        found += [edges] if is_exact and self._happens(own, None, access.loops[:depth]) else []
                    break
        return found

    def _box(self, access: Access, outer: tuple[Loop, ...]) -> Box:
        assert isinstance(access.place, Element)
        parts = table_subscripts(access.place)
        rows, columns = (limits(part, (*outer, *access.bounds), self._facts) for part in parts)
        is_apart = symbols(parts[0]).isdisjoint(symbols(parts[1]) & {x.index for x in (*outer, *access.loops)})
        is_dense = all(_is_dense(part, (*outer, *access.bounds)) == TRUE for part in parts)
        if not (rows and columns and all(map(self._assumptions.can_guard, (*rows, *columns)))):
            raise Refusal("cuda", access.stmt.origin, f"the rows of `{access.storage[0].name}` may differ in length")
        if not (self._happens(access, None, outer) and is_apart and is_dense):
            raise Refusal(
                "cuda", access.stmt.origin, f"it may use only parts of the rows of `{access.storage[0].name}`"
            )
        return rows, columns


def _is_of_a_factor(condition: Expr, access: Access) -> bool:
    """Such as a library's `alpha != 0`. The arrays of a call are whole, whatever its factors."""
    is_of_reals = all(isinstance(symbol.type, Real) for symbol in symbols(condition)) and not loads(condition)
    changing = set().union(*(assigned(loop.body) for loop in access.loops[:1]))
    return bool(access.stmt.origin.routine) and is_of_reals and changing.isdisjoint(symbols(condition))


def _with_certain_accesses(stmt: Stmt) -> Block:
    """What both sides of a branch use is read before it."""
    if not isinstance(stmt, If):
        return (stmt,)
    then, orelse = ([a.place for a in accesses(side) if a.sure and not a.loops] for side in stmt.blocks)
    return (*(If(place, (), (), stmt.origin) for place in then if place in orelse), stmt)


def _is_made_by_guards(storage: Storage, region: Region) -> bool:
    return any(isinstance(g, Scan) and g.fills and g.fills[0] is storage[0] for g in region.guards)


def _is_plain(atom: Expr) -> bool:
    """The limits of a choice or a remainder need not be reached."""
    return all(not isinstance(node, Select) and getattr(node, "op", "") != "%" for node in nodes(atom))


def _is_dense(subscript: Poly, loops: Sequence[Loop]) -> Expr:
    """The condition under which it leaves out no element between its limits."""
    moving = [loop for loop in loops if loop.index in symbols(subscript)]
    slopes = [subscript.slope(loop.index) for loop in moving]
    indices = {loop.index for loop in loops}
    parts = [
        *(slope or Poly.of(loop.index) for slope, loop in zip(slopes, moving, strict=True)),
        *(x.trips for x in moving),
    ]
    if loads(subscript) or any(loads(part) or not indices.isdisjoint(symbols(part)) for part in parts):
        return FALSE
    found: Expr = TRUE
    span = ONE
    for slope, loop in sorted(
        zip(parts, moving, strict=False), key=lambda each: (len(each[0].terms[0][0]), abs(each[0].offset))
    ):
        size = extreme("max", slope, -slope)
        found = fold(Binary("&&", found, compare("<=", size, span), INT))
        span += size * (loop.trips - 1)
    return found


def is_written_whole(region: Region, storage: Storage, assumptions: Assumptions) -> Expr:
    """The condition under which the region writes every element between the first and the last that it writes."""
    writes = [access for access in accesses(region.body) if access.storage == storage and access.writes]
    edges = [limits(access.subscript, access.bounds, assumptions.facts) for access in writes]
    known = [each for each in edges if each and all(map(assumptions.can_guard, each))]
    if len(known) == len(writes):
        for access, (low, high) in zip(writes, known, strict=True):
            dense = _is_dense(access.subscript, access.bounds)
            holds_all = all(assumptions.facts.proves(gap) for each in known for gap in (each[0] - low, high - each[1]))
            alone = accesses(access.loops[-1].body if access.loops else (access.stmt,))
            is_sure = any(each.stmt is access.stmt and each.conditions == () for each in alone)
            if dense != FALSE and holds_all and is_sure and assumptions.can_guard(dense):
                return dense
    return FALSE
