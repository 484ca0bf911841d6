"""Clear an adjoint in the sweep that first adds to it, which saves a pass and lets the array be contracted."""

from __future__ import annotations

from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.coverage import filled
from optimizer.gradients.arrays import Arrays, at
from optimizer.ir.expr import Element, Poly, Symbol, symbols
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Loop, Reduce, Stmt
from optimizer.ir.walk import escapes, has_loop, mentions, replace_statement


def with_late_clearing(block: Block, arrays: Arrays) -> Block:
    for position in reversed(range(len(block))):
        match block[position]:
            case Loop(index, start, stop, (Assign(Element(Symbol() as array, subscript), zero) as clear,)):
                if number(zero) != 0 or Poly.of(subscript).atom is not index:
                    continue
                user = next((n for n in range(position + 1, len(block)) if array in mentions(block[n : n + 1])), None)
                if user and (new := _cleared(block[user], array, clear, (start, stop - 1), arrays)):
                    block = (*block[:position], *block[position + 1 : user], new, *block[user + 1 :])
    return block


def _cleared(user: Stmt, array: Symbol, clear: Assign, edges: tuple[Poly, Poly], arrays: Arrays) -> Stmt | None:
    """None unless it is a nest that comes to each element once."""
    nest, body = list[Loop](), Block((user,))
    while len(body) == 1 and isinstance(body[0], Loop):
        nest, body = [*nest, body[0]], body[0].body
    own = [access for access in accesses((user,)) if access.storage[0] is array]
    if not nest or has_loop(body) or escapes(body) or len({access.place for access in own}) != 1:
        return None
    place = at(array, own[0].subscript)
    if not all(loop.index in symbols(place) for loop in nest):
        return None

    def around(inner: Block) -> Stmt:
        return replace_statement((user,), nest[-1], (replace(nest[-1], body=inner),))[0]

    first = replace(clear, target=place)
    if filled((around((first,)),), array, arrays.facts, ()) != edges:
        return None
    stmt = own[0].stmt
    if isinstance(stmt, Reduce) and own[0].writes and own[0].sure and sum(each is stmt for each in body) == 1:
        return around(replace_statement(body, stmt, (Assign(place, stmt.value, stmt.origin),)))
    return around((first, *body))
