"""The pieces of a tiled product as CUDA, and its call of cuBLAS."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from optimizer.components.products import Product
from optimizer.cuda.device import DeviceSpeller, DeviceWriter
from optimizer.ir.expr import ONE, Binary, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.printing import UNARY
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Reduce
from optimizer.ir.types import LONG
from optimizer.ir.walk import assigned, loops, statements


def tile_parts(
    product: Product, writer: DeviceWriter, speller: DeviceSpeller, spelt: Callable[[Expr], str] | None
) -> dict[str, object]:
    """With `spelt`, which gives a value in the launcher, cuBLAS may take a large product."""
    step, depth = Symbol("step", LONG), prod((each.trips for each in product.depths), start=ONE)
    indices, rest = dict[Symbol, Expr](), Poly.of(step)
    for each in reversed(product.depths[1:]):
        indices[each.index] = each.start + Binary("%", rest, each.trips, LONG)
        rest = Poly.of(Binary("/", rest, each.trips, LONG))
    indices[product.depths[0].index] = product.depths[0].start + rest

    def operands(side: dict[Expr, Symbol]) -> list[tuple[str, str, bool]]:
        """Each with its name, its value, and whether neighbouring steps lie side by side."""
        found = []
        for value, symbol in side.items():
            slopes = (Poly.of(load.index).slope(product.depths[-1].index) for load in loads(value))
            found.append((speller.name(symbol), speller(substitute(value, indices)), ONE in slopes))
        return found

    last = (*product.rest, *product.after)
    own = assigned((*product.first, *last)) | ({product.target} if isinstance(product.target, Symbol) else set())
    count = len(product.left) + len(product.right)
    return {
        "real": product.type.name,
        "side": 8 if product.type.bits == 32 and count == 2 else 4,
        "steps": 16 if count <= 4 else 4,
        "step": speller.name(step),
        "depth": speller.integer(depth, UNARY),
        "left": operands(product.left),
        "right": operands(product.right),
        "terms": [speller(term) for term in product.terms],
        "variables": speller.variables(own - {loop.index for loop in loops(last)}),
        "first": writer.alone(product.first),
        "rest": writer.alone(product.rest),
        "after": writer.alone(product.after),
        "target": speller(product.target),
        "gemm": _gemm(product, speller, spelt) if spelt else "",
    }


def _gemm(product: Product, speller: DeviceSpeller, spelt: Callable[[Expr], str]) -> str:
    """The arguments of `gpu::Gemm`, if it is a plain product whose sums may be reordered."""
    sums = [stmt for stmt in statements(product.depths) if isinstance(stmt, Reduce)]
    values = {symbol: value for side in (product.left, product.right) for value, symbol in side.items()}
    factors = _factors(substitute(product.terms[0], values))
    matrices = [each for each in factors if isinstance(each, Element)]
    scales = [each for each in factors if not loads(each)]
    rows, columns, (depth, *deeper) = product.rows, product.columns, product.depths
    indices = {rows.index, columns.index, depth.index}
    is_plain = (
        len(product.terms) == 1 and not deeper and sums[0].open_loops and len(matrices) + len(scales) == len(factors)
    )
    if (
        not is_plain
        or len(matrices) != 2
        or product.rest
        or any(not indices.isdisjoint(symbols(each)) for each in scales)
    ):
        return ""
    matrices.sort(key=lambda each: rows.index not in symbols(each))
    views = []
    for place, pair in zip(
        (*matrices, product.target), ((rows, depth), (depth, columns), (rows, columns)), strict=True
    ):
        if not isinstance(place, Element) or place.buffer.storage == "table":
            return ""
        subscript = Poly.of(place.index)
        slopes = [subscript.slope(loop.index) or Poly.of(loop.index) for loop in pair]
        first = subscript.put({loop.index: loop.start for loop in pair})
        if any(loads(each) or not indices.isdisjoint(symbols(each)) for each in (first, *slopes)):
            return ""
        start = f"{speller.array((place.buffer, place.path))} + {spelt(first)}"
        views.append(f"{{{start}, {', '.join(f'(long){spelt(slope)}' for slope in slopes)}}}")
    for each in scales:
        spelt(each)
    sizes = (f"(long){spelt(loop.trips)}" for loop in (rows, columns, depth))
    return ", ".join((*sizes, " * ".join(speller(each, UNARY) for each in scales) or "1", *views))


def _factors(term: Expr) -> list[Expr]:
    return _factors(term.left) + _factors(term.right) if isinstance(term, Binary) and term.op == "*" else [term]
