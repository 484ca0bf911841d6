"""The part of an object that is of a base class, as a member of it."""

from __future__ import annotations

from optimizer.frontend import clang
from optimizer.frontend.typetable import TypeTable, Unsupported
from optimizer.ir.expr import ZERO, Address, Element, Expr
from optimizer.ir.simplify import fold
from optimizer.ir.types import Field, Pointer, Record, Span


def upcast(pointer: Expr, base: Record, types: TypeTable, relies_on: set[Span]) -> Expr:
    """For a conversion that the compiler has made by itself. It goes one class at a time where the tree shows them,
    so that a member has one path however it is reached."""
    assert isinstance(pointer.type, Pointer)
    owner = pointer.type.target
    if not isinstance(owner, Record) or not _bases(types.declarations[owner]) or not base.name:
        raise Unsupported("it uses a member of an unnamed struct, or of a base class that cannot be named")
    routes = _routes(owner, base, types)
    for step in routes[0] if len(routes) == 1 else [base]:
        declaration = types.declarations[owner]
        if any(map(clang.is_virtual_base, _ancestry(declaration))):
            raise Unsupported(f"`{declaration.spelling}` has a virtual base class")
        relies_on.update(map(clang.span_of, _bases(declaration)))
        part = fold(Element(pointer, ZERO, step, (Field(step.name, owner, base=step),)))
        assert isinstance(part, Element)
        pointer, owner = Address(part, Pointer(step)), step
    return pointer


def _bases(class_: clang.Cursor) -> list[clang.Cursor]:
    """Of an instance, libclang shows only those of its template."""
    parts = clang.children(class_)
    if not any(clang.kind_of(part).endswith(("_DECL", "_SPECIFIER")) for part in parts):
        parts = parts if (template := clang.template_of(class_)) is None else clang.children(template)
    return [part for part in parts if clang.kind_of(part) == "CXX_BASE_SPECIFIER"]


def _ancestry(class_: clang.Cursor) -> list[clang.Cursor]:
    found = {bytes(base): base for base in _bases(class_)}
    pending = list(found.values())
    while pending:
        declaration = clang.canonical(pending.pop().type).get_declaration()
        new = {bytes(base): base for base in _bases(declaration.get_definition() or declaration)}
        pending += [base for key, base in new.items() if key not in found]
        found |= new
    return list(found.values())


def _routes(owner: Record, base: Record, types: TypeTable) -> list[list[Record]]:
    steps = (types.convert(each.type, set()) for each in _bases(types.declarations[owner]))
    named = [step for step in steps if isinstance(step, Record) and step.name]
    return [[step, *rest] for step in named for rest in ([[]] if step == base else _routes(step, base, types))]
