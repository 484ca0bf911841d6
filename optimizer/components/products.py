"""Recognize a matrix product by its accesses: a sum whose terms combine values of a row with values of a column."""

from __future__ import annotations

from dataclasses import dataclass, replace

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.legality import check_movable, check_order, conflicts
from optimizer.analysis.scalars import needs, private
from optimizer.components.base import inapplicable, is_invariant
from optimizer.ir.expr import Apply, Binary, Element, Expr, Symbol, Unary, loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Assign, Block, Loop, Reduce
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned, has_loop


@dataclass(frozen=True)
class Product:
    """`for rows: ...; for columns: {...; for depths: target += term; ...}; ...`."""

    rows: Loop
    columns: Loop
    depths: tuple[Loop, ...]
    target: Symbol | Element
    terms: tuple[Expr, ...]
    """Over the symbols of `left` and `right`, and what is the same throughout."""
    left: dict[Expr, Symbol]
    """Values that do not depend on the column."""
    right: dict[Expr, Symbol]
    """Values that do not depend on the row."""
    first: Block
    """What must run for an element before its sum, and gives it its first value."""
    rest: Block
    """What else stands before the sum."""

    @property
    def type(self) -> Real:
        assert isinstance(self.target.type, Real)
        return self.target.type

    @property
    def after(self) -> Block:
        at = next(at for at, stmt in enumerate(self.columns.body) if stmt is self.depths[0])
        return self.columns.body[at + 1 :]


def find_products(rows: Loop) -> list[Product]:
    columns = (stmt for stmt in rows.body if isinstance(stmt, Loop))
    found = (_match(rows, each, stmt) for each in columns for stmt in each.body if isinstance(stmt, Loop))
    return [product for product in found if product]


def _match(rows: Loop, columns: Loop, depth: Loop) -> Product | None:
    depths = [depth]
    while len(depths[-1].body) == 1 and isinstance(inner := depths[-1].body[0], Loop):
        depths.append(inner)
    values: dict[Symbol, Expr] = {}
    sums = []
    for stmt in depths[-1].body:
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target not in values:
            values[stmt.target] = substitute(stmt.value, values)
        elif isinstance(stmt, Reduce):
            sums.append((stmt.target, substitute(stmt.value, values)))
        else:
            return None
    if not sums or any(target != sums[0][0] for target, _ in sums) or not isinstance(sums[0][0].type, Real):
        return None
    target, steps = sums[0][0], {each.index for each in depths}
    if not steps.isdisjoint(symbols(target)) or not all(is_invariant(each.trips, rows) for each in depths):
        return None
    changing = assigned((rows,))
    left: dict[Expr, Symbol] = {}
    right: dict[Expr, Symbol] = {}

    def separate(expr: Expr) -> Expr | None:
        varying = symbols(expr) & changing
        if expr.type != target.type or varying - steps - {rows.index, columns.index}:
            return None
        if not varying and not loads(expr):
            return expr
        for operands, other in ((left, columns), (right, rows)):
            if other.index not in varying:
                return operands.setdefault(expr, Symbol("operand", expr.type))
        if not isinstance(expr, Binary | Unary) and not (isinstance(expr, Apply) and expr.routine.operation):
            return None
        parts = {operand: separate(operand) for operand in expr.operands}
        return expr.map(lambda operand: parts[operand] or operand) if all(parts.values()) else None

    terms = [separate(term) for _, term in sums]
    has_both = any(rows.index in symbols(each) for each in left) and any(
        columns.index in symbols(each) for each in right
    )
    if not all(terms) or not has_both:
        return None
    before = columns.body[: next(at for at, stmt in enumerate(columns.body) if stmt is depth)]
    starts = [stmt for stmt in before if isinstance(target, Element) or target in assigned((stmt,))]
    rest = tuple(stmt for stmt in before if not any(stmt is each for each in starts))
    return Product(rows, columns, tuple(depths), target, tuple(filter(None, terms)), left, right, tuple(starts), rest)


def check_early(region: Region, product: Product) -> None:
    """That all sums may be begun and finished before any of the other statements has run."""
    rows, columns, target = product.rows, product.columns, product.target
    for each in (replace(rows, private_arrays=frozenset()), columns, *product.depths):
        check_movable(each)
    early = replace(columns, body=(*product.first, product.depths[0]))
    late = (*product.rest, *product.after)
    own = assigned(early.body) - {target}
    is_own = own <= private(region.body, columns) and own.isdisjoint(needs(late))
    if not is_own or has_loop(product.first) or not needs(early.body).isdisjoint(assigned(rows.body) - {columns.index}):
        raise inapplicable(columns, "passes scalars between its sum and its other statements")
    if isinstance(target, Symbol) and target not in private(region.body, columns):
        raise inapplicable(columns, f"does not begin `{target.name}` anew")
    if isinstance(target, Element) and not {rows.index, columns.index} <= symbols(target):
        raise inapplicable(columns, "does not give each of its sums an element of its own")

    why = f"so the sums of `{rows.name}` cannot be computed ahead"
    ahead = [a for a in accesses((replace(rows, body=(early,)),)) if isinstance(a.place, Element)]
    every = [a for a in accesses((rows,)) if isinstance(a.place, Element)]
    check_order(region, rows, conflicts(every, ahead), "<", why)
    in_columns = [a for a in every if len(a.loops) > 1 and a.loops[1] is columns]
    check_order(region, rows, conflicts(in_columns, ahead), "=<", why)
    at = next(at for at, stmt in enumerate(rows.body) if stmt is columns)
    (touched, written), (used, changed) = footprint((*rows.body[:at], *product.rest)), footprint((early,))
    operands = {storage_of(load) for each in (*product.left, *product.right) for load in loads(each)}
    touched |= {(array, ()) for array in rows.private_arrays}
    written |= {(array, ()) for array in rows.private_arrays}
    clashes = {
        storage for storage in (written & used) | (touched & changed) | (operands & changed) if storage[1] is not None
    }
    if clashes:
        raise inapplicable(rows, f"changes `{min(storage[0].name for storage in clashes)}` while its sums use it")
