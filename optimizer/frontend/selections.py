"""Calls through C's `_Generic`, which libraries use to overload a name."""

from __future__ import annotations

from optimizer.frontend import clang
from optimizer.frontend.clang import Node


def resolve_generics(root: Node) -> None:
    """Each selection of a function becomes that function's name in brackets."""
    for call in root.walk():
        if call.kind == "CALL_EXPR" and call.children:
            selection = call.children[0].bare
            if selection.kind == "GENERIC_SELECTION_EXPR" and (name := _selected(selection)):
                selection.kind = "PAREN_EXPR"
                selection.adopt([name])
                call.referenced = name.referenced


def _selected(node: Node) -> Node | None:
    """libclang does not say which it is, but a selection has the type of its choice. None if that leaves several."""
    if node.kind != "GENERIC_SELECTION_EXPR":
        is_function = node.kind == "DECL_REF_EXPR" and clang.kind_of(node.referenced) == "FUNCTION_DECL"
        return node if is_function else None
    _, *choices = (child for child in node.children if child.is_expression)
    names = [_selected(each.bare) for each in choices if clang.canonical(each.type) == clang.canonical(node.type)]
    first = names[0] if names else None
    return first if first and all(name and clang.same(name.referenced, first.referenced) for name in names) else None
