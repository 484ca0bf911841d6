"""Recognize a matrix product by its accesses: a sum whose terms combine values of a row with values of a column."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

from optimizer.analysis.accesses import accesses, footprint, storage_of
from optimizer.analysis.legality import check_movable, check_order, conflicts
from optimizer.analysis.scalars import needs, private
from optimizer.components.base import inapplicable, is_invariant
from optimizer.ir.expr import Apply, Binary, Element, Expr, Poly, Select, Symbol, Unary, loads, nodes, symbols
from optimizer.ir.region import Region
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Assign, Block, Loop, Reduce
from optimizer.ir.types import Real
from optimizer.ir.walk import assigned, has_loop

_MOST_NODES = 256
"""Of a term. Each scalar is written out wherever it is read, which can double the term with each statement."""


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
        if not isinstance(stmt, Assign | Reduce):
            return None
        if next(islice(nodes(value := substitute(stmt.value, values)), _MOST_NODES, None), None):
            return None
        if isinstance(stmt, Reduce):
            sums.append((stmt.target, value))
        elif isinstance(stmt.target, Symbol) and stmt.target not in values:
            values[stmt.target] = value
        else:
            return None
    if not sums or any(target != sums[0][0] or target in values for target, _ in sums):
        return None
    if not isinstance(sums[0][0].type, Real):
        return None
    target, steps = sums[0][0], {each.index for each in depths}
    changing = assigned((rows,))
    edges = (edge for each in depths for edge in (each.start, each.stop))
    is_box = all(is_invariant(edge, rows) and changing.isdisjoint(symbols(edge)) for edge in edges)
    if not is_box or not _is_dense(rows, columns) or not steps.isdisjoint(symbols(target)):
        return None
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


def _is_dense(rows: Loop, columns: Loop) -> bool:
    """A box or a triangle. Of a band, or of rows of uneven lengths, packing would read columns that no row uses."""
    moving = [edge for edge in (columns.start, columns.stop) if not assigned((rows,)).isdisjoint(symbols(edge))]
    return len(moving) < 2 and all(_is_monotone(edge, rows.index) for edge in moving)


def _is_monotone(edge: Poly, index: Symbol) -> bool:
    found = [node for node in nodes(edge) if index in symbols(node)]
    jumps = any(isinstance(node, Select) or (isinstance(node, Binary) and node.op == "%") for node in found)
    return not jumps and sum(node is index for node in found) == 1


def check_early(region: Region, product: Product) -> None:
    """That all sums may be begun and finished before any of the other statements has run."""
    rows, columns, target = product.rows, product.columns, product.target
    for each in (replace(rows, private_arrays=frozenset()), columns, *product.depths):
        check_movable(each)
    early = replace(columns, body=(*product.first, product.depths[0]))
    own = assigned(early.body) - {target}
    is_passed = not own.isdisjoint(needs(product.after)) or not assigned(early.body).isdisjoint(needs(product.rest))
    is_own = own <= private(region.body, columns) and not is_passed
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
