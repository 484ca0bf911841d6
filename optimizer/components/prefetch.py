"""Hints with which a tiled product asks for the next strip's memory while it computes this one's sums.

A strip reads a few short pieces of rows, too short for a processor to see them coming. A hint changes no value and
cannot fault, so it may point past the end of an array.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from optimizer.components.products import Product
from optimizer.components.setup import counting
from optimizer.ir.expr import ONE, ZERO, Binary, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.machine import TILE_COLUMNS, TILE_ROWS
from optimizer.ir.simplify import blocks, compare, negate, substitute
from optimizer.ir.stmt import Block, If, Prefetch
from optimizer.ir.types import INT, LONG, size_of

_LINE_BYTES = 64
_AHEAD = 4
"""Steps between the one that is packed and the one that is asked for."""
_MOST = 2
"""Hints in one place. More would take the turns of the loads that they are meant to speed up."""

_Place = Mapping[Symbol, Expr]


class Hints:
    """`row` is the first of a strip, `west` the first column of a panel, and `step` the number of a term."""

    def __init__(self, product: Product) -> None:
        self._product = product
        self._origin = product.depths[0].origin

    def left(self, row: Poly, panel: Symbol, step: Poly) -> Block:
        """Each panel asks for one row of the next strip."""
        rows, depth = self._product.rows.index, self._product.depths[0]
        ahead = row + TILE_ROWS + Binary("%", Poly.of(panel), Poly.of(TILE_ROWS), LONG)
        found = (load for operand in self._product.left for load in loads(operand) if rows in symbols(load))
        return self._hints(found, {rows: ahead, depth.index: depth.start + step})

    def right(self, west: Poly, step: Poly) -> Block:
        depth = self._product.depths[0]
        return self._row(self._product.right, west, {depth.index: depth.start + step + _AHEAD})

    def sums(self, held: Element, row: Poly, west: Poly, layer: tuple[Poly, Poly], pitch: Poly) -> Block:
        """For what the next strip begins from, and where this one ends. `held` has the sums between two layers."""
        target, (begun, reached) = self._product.target, layer
        is_first, is_last = compare("==", begun, ZERO), compare(">=", reached, self._product.depths[0].trips)
        return (
            *self._tile(target, row + TILE_ROWS, west, is_first),
            *self._tile(target, row, west, Binary("&&", is_last, negate(is_first), INT)),
            *self._tile(held, row + TILE_ROWS, west, compare("!=", pitch, ZERO)),
        )

    def _tile(self, element: Expr, row: Poly, west: Poly, condition: Expr) -> Block:
        line = counting(f"{self._product.rows.name}.ahead", TILE_ROWS, self._origin)
        body = self._row((element,), west, {self._product.rows.index: row + line.index})
        return (If(condition, (replace(line, body=body, sealed=True),), (), self._origin),) if body else ()

    def _row(self, exprs: Iterable[Expr], west: Poly, place: _Place) -> Block:
        """For the width of one panel, of what lies in memory column after column."""
        columns, type_ = self._product.columns.index, self._product.type
        length = _LINE_BYTES // size_of(type_)
        count = blocks(Poly.of(TILE_COLUMNS[type_.bits]), length)
        piece = counting(f"{self._product.rows.name}.piece", count, self._origin)
        found = (load for expr in exprs for load in loads(expr) if Poly.of(load.index).slope(columns) == ONE)
        body = self._hints(found, {**place, columns: west + Poly.of(piece.index) * length})
        return (replace(piece, body=body, sealed=True),) if body else ()

    def _hints(self, elements: Iterable[Element], place: _Place) -> Block:
        """None where the address would take a load, or divisions to tell the loops of the sum apart."""
        plain = (e for e in elements if e.buffer.storage != "table" and not (e.path or loads(e.index)))
        found = (Binary("+", e.base, Poly.of(substitute(e.index, place)), e.base.type) for e in plain)
        addresses = list(dict.fromkeys(found)) if len(self._product.depths) == 1 else []
        return tuple(Prefetch(address, self._origin) for address in addresses[:_MOST])
