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
    for stmt in block:
        match stmt:
            case Loop(index, start, stop, (Assign(Element(Symbol() as array, subscript), zero) as clear,)):
                if number(zero) != 0 or Poly.of(subscript).atom is not index:
                    continue
                later = block[next(n for n, each in enumerate(block) if each is stmt) + 1 :]
                user = next((each for each in later if array in mentions((each,))), None)
                if user and (new := _cleared(user, array, clear, (start, stop - 1), arrays)):
                    block = replace_statement(replace_statement(block, stmt, ()), user, (new,))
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
    if isinstance(stmt, Reduce) and own[0].writes and own[0].sure and any(each is stmt for each in body):
        return around(replace_statement(body, stmt, (Assign(place, stmt.value, stmt.origin),)))
    return around((first, *body))
