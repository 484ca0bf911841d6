"""Shares a nest out among the threads of a GPU."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from math import prod

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import carried, check_order, facts_of, open_sums, refusal
from optimizer.analysis.scalars import needs, private, read_outside
from optimizer.analysis.selections import selected
from optimizer.analysis.subscripts import reach
from optimizer.analysis.work import SHORT, is_short
from optimizer.components.base import inapplicable, is_invariant
from optimizer.components.isolate import whole_product
from optimizer.cuda.kernel import Kernel, check_expressible, verify
from optimizer.ir.expr import ONE, Const, Element, Poly, Symbol, loads, symbols
from optimizer.ir.region import Refusal, Region, is_fixed
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import Int, Pointer
from optimizer.ir.walk import (
    assigned,
    escapes,
    has_loop,
    loops,
    ordered,
    put,
    replace_places,
    replace_statement,
    stores,
)

_Joined = list[tuple[Loop, frozenset[Symbol]]]


def mapped(region: Region, nest: Loop) -> Kernel:
    """Raises a `Refusal` if it has no form for a GPU."""
    check_expressible((nest,), reassociate=region.reassociate)
    if escapes(nest.body) or loads(nest.start) or loads(nest.stop):
        raise inapplicable(nest, "may end early, or has bounds in memory")
    if product := whole_product(region, nest):
        grid: tuple[Loop, ...] = (product.rows, product.columns)
        shared_out = tuple((loop, frozenset[Symbol]()) for loop in grid)
        return verify(region, Kernel("tiles", (nest,), grid, shared_out=shared_out, product=product))
    free = open_sums(nest) | selected(nest)
    pairs = list(carried(region, nest))
    if bound := next((pair for pair in pairs if pair[0].storage[0] not in free), None):
        with suppress(Refusal):
            return _wavefront(region, nest)
        raise refusal(bound, f"in an earlier iteration of `{nest.name}`")
    summed = {first.storage[0] for first, _ in pairs}
    arrays = frozenset(symbol for symbol in summed if isinstance(symbol.type, Pointer))
    plain = Kernel("threads", (nest,), totals=frozenset(summed - arrays), atomic=arrays, private=nest.private_arrays)
    if any(each.private_arrays for each in loops(nest.body)):
        raise inapplicable(nest, "holds a loop with arrays of its own")
    grid = _chain(region, nest, plain.totals) if not plain.private else (nest,)
    with suppress(Refusal):
        return verify(region, _with_atomics_checked(_Groups(region, plain, grid).kernel()))
    if plain.private:
        raise inapplicable(nest, "has arrays of its own, and nothing for the lanes of a block to share")
    shared_out = tuple((loop, frozenset[Symbol]()) for loop in grid)
    order = grid if selected(nest) else tuple(sorted(grid, key=lambda loop: _streams(grid[-1].body, loop.index)))
    return verify(region, _with_atomics_checked(replace(plain, grid=order, body=grid[-1].body, shared_out=shared_out)))


def _with_atomics_checked(kernel: Kernel) -> Kernel:
    for access in accesses(kernel.source):
        if access.storage[0] in kernel.atomic and getattr(access.place.type, "bits", 0) < 32:
            raise Refusal("cuda", access.stmt.origin, "a GPU has no atomic sum of so narrow a type")
    return kernel


def _chain(region: Region, outer: Loop, totals: frozenset[Symbol]) -> tuple[Loop, ...]:
    """The loop, and the loops that are all its body, as long as they make a box of independent iterations."""
    found = [outer]
    while len(found[-1].body) == 1 and isinstance(inner := found[-1].body[0], Loop):
        is_box = all(is_invariant(edge, outer) and facts_of(region.guards).is_total(edge) for edge in inner.exprs)
        if not is_box or escapes(inner.body) or any(a.storage[0] not in totals for a, _ in carried(region, inner)):
            break
        if any(store.buffer in open_sums(outer) for store in stores(inner.body)) and _sums_arrays(region, outer):
            break
        found.append(inner)
    return tuple(found)


def _sums_arrays(region: Region, loop: Loop) -> bool:
    return any(isinstance(first.place, Element) for first, _ in carried(region, loop))


def _streams(block: Block, index: Symbol) -> int:
    """How many of its accesses reach neighbouring elements in neighbouring iterations."""
    places = {access.place: access.subscript for access in accesses(block) if isinstance(access.place, Element)}
    return sum(subscript.slope(index) in (ONE, -ONE) for subscript in places.values())


def _wavefront(region: Region, rows: Loop) -> Kernel:
    """For two loops in which nothing must follow a later column of an earlier row, perhaps once they are skewed."""
    columns = rows.body[0]
    if len(rows.body) > 1 or not isinstance(columns, Loop) or has_loop(columns.body) or escapes(columns.body):
        raise inapplicable(rows, "is no sweep over rows and columns")
    is_box = all(is_invariant(edge, rows) and facts_of(region.guards).is_total(edge) for edge in columns.exprs)
    pairs = list(carried(region, rows))
    is_sweep = all(isinstance(a.place, Element) and rows.index in symbols(a.subscript) for a, _ in pairs)
    if not (
        is_box
        and is_sweep
        and any(carried(region, columns))
        and assigned(columns.body) <= private(region.body, columns)
    ):
        raise inapplicable(rows, "is no sweep over rows and columns")
    with suppress(Refusal):
        check_order(region, rows, pairs, "<>", "")
        return Kernel("wavefront", (rows,), (rows, columns), columns.body)
    row = Poly.of(rows.index)
    body = put(columns.body, {columns.index: Poly.of(columns.index) - row})
    skewed = replace(rows, body=(replace(columns, start=columns.start + row, stop=columns.stop + row, body=body),))
    trial = replace(region, body=replace_statement(region.body, rows, (skewed,)))
    check_order(trial, skewed, carried(trial, skewed), "<>", "")
    return Kernel("wavefront", (rows,), (rows, columns), columns.body, skew=1)


class _Groups:
    """A group of lanes takes each iteration of the grid, and they share the loops within it."""

    def __init__(self, region: Region, plain: Kernel, grid: tuple[Loop, ...]) -> None:
        self._region, self._plain, self._grid = region, plain, grid
        self._shared_out: _Joined = [(loop, frozenset()) for loop in grid]
        self._scattered: set[Symbol] = set()

    def kernel(self) -> Kernel:
        plain, grid, nest = self._plain, self._grid, self._grid[0]
        body = self._block(grid[-1].body)
        spread = [loop for loop, _ in self._shared_out[len(grid) :]]
        if not (plain.private and spread) and not self._pays(spread):
            raise inapplicable(nest, "has no long loop that its lanes could share")
        if any(selected(nest) & assigned(loop.body) for loop in spread):
            raise inapplicable(nest, "selects across two of its loops")
        self._check(body, body)
        partial = {}
        for array in ordered(plain.atomic - self._scattered):
            own = [access for access in accesses((nest,)) if access.storage[0] is array]
            edges = reach(nest, array, facts_of(self._region.guards))
            is_row = all(any(a.loops[-1] is x and a.subscript.slope(x.index) == ONE for x in spread) for a in own)
            if is_row and edges and all(is_fixed(edge, self._region.fixed) for edge in edges):
                partial[array] = edges
        atomic = (plain.atomic | self._scattered).difference(partial)
        shared_out = tuple(self._shared_out)
        return replace(
            plain, shape="groups", grid=grid, body=body, atomic=atomic, partial=partial, shared_out=shared_out
        )

    def _pays(self, spread: list[Loop]) -> bool:
        """If the deepest of its loops run along rows that no other iteration of the grid reads."""
        body, indices = self._grid[-1].body, {loop.index for loop in self._grid}
        deepest = max((len(access.loops) for access in accesses(body)), default=0)
        for access in accesses(body):
            if isinstance(access.place, Element) and access.loops and len(access.loops) == deepest:
                outer, inner = access.loops[0], access.loops[-1]
                volume = prod(loop.trips.constant or 2 * SHORT for loop in access.loops)
                is_own = not indices.isdisjoint(symbols(access.subscript) | symbols(inner.start))
                is_along = any(access.subscript.slope(x.index) == ONE for x in access.loops if x in spread)
                if outer in spread and volume > SHORT and is_own and is_along:
                    return True
        return False

    def _block(self, block: Block) -> Block:
        return tuple(new for stmt in block for new in self._statement(stmt))

    def _statement(self, stmt: Stmt) -> Block:
        if not has_loop((stmt,)) or (isinstance(stmt, Loop) and escapes(stmt.body)):
            return (stmt,)
        if isinstance(stmt, Loop) and all(map(is_short, loops(stmt.body))) and (whole := self._spread(stmt)):
            return whole
        count = len(self._shared_out)
        inner = stmt.map_blocks(self._block) if isinstance(stmt, Loop | If) else stmt
        return (isinstance(stmt, Loop) and len(self._shared_out) == count and self._spread(stmt)) or (inner,)

    def _spread(self, loop: Loop) -> Block:
        """Nothing if its iterations depend on each other. A sum into one element is made in a scalar first."""
        region, origin = self._region, loop.origin
        summed = {first.storage[0] for first, _ in carried(region, loop)}
        if not summed <= open_sums(loop) | selected(loop):
            return ()
        chain = _chain(region, loop, frozenset()) if not summed and loop.trips.constant else (loop,)
        chain = chain[: next((at for at, each in enumerate(chain) if at and not each.trips.constant), len(chain))]
        arrays = {symbol for symbol in summed if isinstance(symbol.type, Pointer)}
        places = [access for access in accesses((loop,)) if access.storage[0] in arrays]
        moving = {a.storage[0] for a in places if not (a.sure and is_invariant(a.subscript, loop))}
        scalars = {a.place: Symbol(a.storage[0].name, a.place.type) for a in places if a.storage[0] not in moving}
        joined = frozenset(summed - arrays - self._plain.totals)
        self._scattered |= moving
        self._shared_out += [(each, joined | (arrays - moving)) for each in chain]
        body = replace_places(chain[-1].body, lambda place: scalars.get(place, place))
        for each in reversed(chain):
            body = (replace(each, body=body, vector=True, private_sums=joined | {*scalars.values()}),)
        if not scalars:
            return body
        zeros = (Assign(scalar, neutral(scalar), origin) for scalar in scalars.values())
        sums = (Reduce(place, scalar, ALWAYS_OPEN, origin) for place, scalar in scalars.items())
        return (If(compare(">", loop.stop, loop.start), (*zeros, *body, *sums), (), origin),)

    def _check(self, block: Block, whole: Block) -> None:
        """What only the first lane does must not give values to the others."""
        for at, stmt in enumerate(block):
            if is_spread(stmt):
                for inner in () if isinstance(stmt, Loop) and stmt.vector else stmt.blocks:
                    self._check(inner, whole)
            elif is_for_one(stmt, self._plain.totals) and not (block is whole and is_tail(block, at)):
                own = assigned((stmt,)) - self._plain.totals
                if not own.isdisjoint(read_outside(whole, stmt) | needs((stmt,))) or escapes((stmt,)):
                    raise inapplicable(self._grid[0], "both stores and sets a scalar in what its lanes cannot share")


def neutral(scalar: Symbol) -> Const:
    """What changes no sum."""
    return Const(0, scalar.type) if isinstance(scalar.type, Int) else Const(-0.0, scalar.type, negative_zero=True)


def is_spread(stmt: Stmt) -> bool:
    """Whether it is, or holds, a loop that the lanes of a group share."""
    return any(loop.vector for loop in loops((stmt,)))


def is_for_one(stmt: Stmt, totals: frozenset[Symbol]) -> bool:
    """Whether only one lane of a group may run it."""
    return bool(stores((stmt,))) or not totals.isdisjoint(assigned((stmt,)))


def is_tail(body: Block, at: int) -> bool:
    return not any(map(is_spread, body[at:]))
