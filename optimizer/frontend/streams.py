"""The standard streams of C and C++, and what is printed to them with `<<`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.typetable import ClangType, Unsupported, is_record, pointee
from optimizer.ir.expr import Expr, is_message
from optimizer.ir.stmt import Effect
from optimizer.ir.types import Int, Real

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit

_STREAMS = ("stdout", "stderr", "cout", "cerr", "clog")
_MANIPULATORS = frozenset(
    f"std::{name}" for name in ("endl", "flush", "fixed", "scientific", "left", "right", "setw", "setprecision")
)


def is_standard_stream(variable: clang.Cursor | None) -> bool:
    return variable is not None and variable.spelling in _STREAMS and clang.in_system_header(variable)


def is_file(type_: ClangType) -> bool:
    """Whether it is `FILE *`."""
    target = pointee(type_)
    return is_record(target) and "FILE" in target.spelling and clang.in_system_header(target.get_declaration())


def is_manipulator(unit: Unit, function: clang.Cursor | None) -> bool:
    return function is not None and clang.in_system_header(function) and unit.qualified(function) in _MANIPULATORS


def is_insertion(call: Written) -> bool:
    """Whether it is the library's `<<`, in a chain that starts at a standard stream."""
    return _chain(call) is not None


def _chain(call: Written) -> tuple[clang.Cursor, list[Node]] | None:
    """The stream, and what is inserted."""
    if call.declaration.spelling != "operator<<" or not clang.in_system_header(call.declaration):
        return None
    left, right = (call.receiver, *call.arguments) if call.receiver else call.arguments
    if (left := left.bare).kind == "DECL_REF_EXPR":
        return (left.referenced, [right]) if is_standard_stream(left.referenced) else None
    before = _chain(inner) if (inner := written(left)) else None
    return before and (before[0], [*before[1], right])


def lower_insertion(unit: Unit, lower: Expressions, call: Written) -> Effect:
    chain = _chain(call)
    assert chain
    pieces, needs = [f"::std::{chain[0].spelling}"], [clang.span_of(chain[0])]
    arguments: list[Expr] = []
    with lower.collecting() as effects:
        for operand in chain[1]:
            inner = operand.bare
            while (made := written(inner)) is None and inner.kind == "CALL_EXPR" and len(inner.children) == 1:
                inner = inner.children[0].bare  # A copy that the compiler leaves out.
            if inner.kind == "DECL_REF_EXPR" and is_manipulator(unit, inner.referenced):
                pieces[-1] += f" << ::{unit.qualified(inner.referenced)}"
                continue
            name = f"::{unit.qualified(made.declaration)}" if made and is_manipulator(unit, made.declaration) else ""
            needs += [clang.span_of(made.declaration)] if made and name else []
            value = lower.scalar(made.arguments[0] if made and name else operand)
            if not (is_message(value) or isinstance(value.type, Int | Real)) or getattr(value.type, "enum", False):
                raise Unsupported("it prints what is neither a number nor a literal", "effects")
            arguments.append(value)
            pieces[-1] += f" << {name}(" if name else " << "
            pieces.append(")" if name else "")
    if effects:
        raise Unsupported("what it prints is worked out by a call or an assignment", "effects")
    return Effect(None, "io", chain[0].spelling, tuple(pieces), tuple(arguments), lower.origin, tuple(needs))
