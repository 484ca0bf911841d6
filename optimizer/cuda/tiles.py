"""The pieces of a tiled product as CUDA, and its call of cuBLAS."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import prod

from optimizer.analysis.accesses import storage_of
from optimizer.components.products import Product
from optimizer.cuda.device import DeviceSpeller, DeviceWriter
from optimizer.ir.expr import ONE, Binary, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.printing import UNARY
from optimizer.ir.region import is_fixed
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Reduce
from optimizer.ir.types import LONG
from optimizer.ir.walk import assigned, loops, statements


def tile_parts(product: Product, writer: DeviceWriter, speller: DeviceSpeller) -> dict[str, object]:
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
    }


@dataclass(frozen=True)
class Gemm:
    """A product that cuBLAS can make ahead of its kernel, which then only reads the sums."""

    sizes: tuple[Poly, ...]
    scales: tuple[Expr, ...]
    views: tuple[tuple[Element, Poly, Poly, Poly], ...]
    """Each matrix, with the subscript of its first element and its two strides."""

    def arguments(self, speller: DeviceSpeller, spelt: Callable[[Expr], str]) -> str:
        """For `gpu::Gemm`. `spelt` gives a value in the launcher."""
        views = (
            f"{{{speller.array(storage_of(matrix))} + {spelt(first)}, (long){spelt(down)}, (long){spelt(across)}}}"
            for matrix, first, down, across in self.views
        )
        for each in self.scales:
            spelt(each)
        scale = " * ".join(speller(each, UNARY) for each in self.scales) or "1"
        return ", ".join((*(f"(long){spelt(size)}" for size in self.sizes), scale, *views))


def as_gemm(product: Product, fixed: frozenset[Symbol], resident: Collection[Symbol]) -> Gemm | None:
    """If it is a plain product of a fixed size, whose sums may be reordered."""
    sums = [stmt for stmt in statements(product.depths) if isinstance(stmt, Reduce)]
    values = {symbol: value for side in (product.left, product.right) for value, symbol in side.items()}
    factors = _factors(substitute(product.terms[0], values))
    matrices = [each for each in factors if isinstance(each, Element)]
    scales = [each for each in factors if not isinstance(each, Element)]
    rows, columns, (depth, *deeper) = product.rows, product.columns, product.depths
    if len(product.terms) > 1 or deeper or len(matrices) != 2 or not sums[0].open_loops:
        return None
    matrices.sort(key=lambda each: rows.index not in symbols(each))
    views = []
    for matrix, pair in zip(matrices, ((rows, depth), (depth, columns)), strict=True):
        if matrix.buffer.storage == "table" or matrix.type != product.type:
            return None
        subscript = Poly.of(matrix.index)
        down, across = (subscript.slope(loop.index) or Poly.of(loop.index) for loop in pair)
        views.append((matrix, subscript.put({loop.index: loop.start for loop in pair}), down, across))
    varying = {*resident, *assigned((rows,)), rows.index, columns.index, depth.index}
    given = (*scales, depth.trips, *(part for view in views for part in view[1:]))
    if any(loads(each) or not varying.isdisjoint(symbols(each)) for each in given):
        return None
    is_sized = is_fixed(rows.trips, fixed) and is_fixed(columns.trips, fixed)
    return Gemm((rows.trips, columns.trips, depth.trips), tuple(scales), tuple(views)) if is_sized else None


def _factors(term: Expr) -> list[Expr]:
    return _factors(term.left) + _factors(term.right) if isinstance(term, Binary) and term.op == "*" else [term]
