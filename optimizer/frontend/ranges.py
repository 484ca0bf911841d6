"""Lower the head of a range-based `for`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written
from optimizer.frontend.typetable import Unsupported, is_reference
from optimizer.ir.expr import Binary, Element, Expr, Symbol
from optimizer.ir.simplify import compare, constant
from optimizer.ir.stmt import Assign, While
from optimizer.ir.types import INT, Int, Pointer, Real, Record

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit


def range_loop(unit: Unit, lower: Expressions, symbol: Symbol, variable: Node, range_: Node) -> While:
    """Its body only gives the variable its value."""
    is_listed = unit.types.role(range_.bare.type).kind in ("ranges", "structures")
    first, last = map(lower.temporary, (lower.queries if is_listed else lower.records).ends(range_))
    assert symbol.declared
    lower.type_of(variable.type)
    lower.relies_on.add(symbol.declared)
    calls = [call for node in Node.tree(variable.cursor).walk() if (call := written(node))]
    with lower.collecting() as taking:
        if not is_listed:
            assert isinstance(first.type, Pointer)
            entry: Expr = lower.element(first, first.type.target)
        elif operators := [call.declaration for call in calls if clang.name_of(call.declaration) == "operator*"]:
            entry = lower.queries.entry(first, operators[0])
        else:
            raise Unsupported(f"it goes through a `{range_.bare.type.spelling}`, whose iterators have no annotation")
        makes = [call.declaration for call in calls if call.kind == "CONSTRUCTOR"]
        if is_reference(variable.type) and symbol.type == Pointer(entry.type):
            lower.assign(
                symbol, lower.address(entry if isinstance(entry, Symbol | Element) else lower.temporary(entry))
            )
        elif all(isinstance(each.type, Int | Real) for each in (symbol, entry)) or (
            symbol.type == entry.type and isinstance(entry.type, Pointer) and not is_reference(variable.type)
        ):
            lower.assign(symbol, entry)
        elif isinstance(entry, Element) and isinstance(symbol.type, Record) and symbol.type == entry.type:
            lower.records.copy_numbers(symbol, entry, variable.type, makes)
        else:
            raise Unsupported(f"it copies each element of its range into a `{variable.type.spelling}`")
    step = Assign(first, Binary("+", first, constant(1, INT), first.type), lower.origin)
    return While((), compare("!=", first, last), tuple(taking), (step,), lower.origin)
