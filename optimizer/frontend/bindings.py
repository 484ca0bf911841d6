"""Structured bindings in the head of a loop, or of a range: each name is a member of a variable that has none."""

from __future__ import annotations

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.typetable import ClangType, TypeTable, is_record, is_reference, pointee


def simplify_bindings(root: Node, types: TypeTable) -> None:
    members: dict[int, tuple[Node, clang.Cursor]] = {}
    for node in root.walk():
        if node.kind == "UNEXPOSED_DECL" and node.parent and clang.name_of(node.cursor).startswith("["):
            names = [child for child in node.children if child.kind == "UNEXPOSED_DECL"]
            fields = _fields(_whole(node), names)
            if fields and (node.parent.kind == "CXX_FOR_RANGE_STMT" or types.is_listed(_whole(node))):
                node.kind, node.cursor = "VAR_DECL", clang.as_variable(node.cursor)
                node.adopt([child for child in node.children if child not in names])
                members |= {clang.identity(name.cursor): (node, each) for name, each in zip(names, fields, strict=True)}
        elif members and node.kind == "DECL_REF_EXPR" and node.referenced is not None:  # noqa: SIM102
            if found := members.get(clang.identity(node.referenced)):
                whole = Node(node.cursor, node)
                whole.referenced, whole.type = found[0].cursor, _whole(found[0])
                node.kind, node.referenced, node.children = "MEMBER_REF_EXPR", found[1], [whole]


def _whole(declaration: Node) -> ClangType:
    return pointee(declaration.type) if is_reference(declaration.type) else declaration.type


def _fields(whole: ClangType, names: list[Node]) -> list[clang.Cursor]:
    """None if the class may say for itself what the names stand for."""
    fields = list(clang.canonical(whole).get_fields()) if is_record(whole) else []
    is_own = any("tuple_element" in name.type.spelling for name in names)
    is_pair = len(fields) == 2 and all(each.access_specifier.name == "PUBLIC" for each in fields)
    is_plain = not is_own or (is_pair and all(map(clang.in_system_header, fields)))
    return fields if is_plain and len(fields) == len(names) and not any(is_reference(f.type) for f in fields) else []
