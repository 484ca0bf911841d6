"""A tree in which the iterators, ranges and maps of a library's `lists` look like values of the language."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import is_local
from optimizer.frontend.cxxtree import Written, make_operator, make_read, written
from optimizer.ir.types import Int, Real, Type

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

UNPACK, UNSET = "RANGE_UNPACKING", "UNSET_POSITION"
_MOVING = ("iterators", "counters")
_OPERATORS = {
    "iterators": ("=", "++", "==", "!="),
    "counters": ("=", "++", "==", "!=", "<"),
    "descriptors": ("=",),
    "ranges": ("=",),
}
_MAPS = ("structures", "identities")


def simplify_queries(root: Node, unit: Unit) -> None:
    """Iterators come to look as pointers would, and no call seems to keep a reference to a value that it only reads."""
    _name_maps(root, unit)
    for node in reversed(list(root.walk())):
        if (call := written(node)) is None or not is_the_librarys(call, unit):
            continue
        operands = [call.receiver, *call.arguments] if call.receiver else call.arguments
        kinds = [unit.types.role(each.bare.type).kind for each in operands]
        if call.kind == "CONSTRUCTOR":
            if unit.types.is_listed(node.type) and not operands:
                node.kind = UNSET
            elif unit.types.is_listed(node.type) and len(kinds) == 1 and unit.types.is_listed(operands[0].bare.type):
                make_read(node, operands[0])
            continue
        symbol = clang.name_of(call.declaration).removeprefix("operator")
        is_infix = call.name is not None and call.name.kind != "MEMBER_REF_EXPR"
        tie = written(operands[0].bare) if symbol == "=" and is_infix else None
        if tie and unit.role(tie.declaration).kind == "ties" and kinds[1:] == ["ranges"] and len(tie.arguments) == 2:
            node.kind, node.operator = UNPACK, ","
            node.adopt([*(_assignment(each.bare) for each in tie.arguments), operands[1]])
        elif is_infix and kinds and symbol in _OPERATORS.get(kinds[0], ()):
            make_operator(node, symbol, [each.bare for each in operands])
        elif unit.role(call.declaration).kind not in ("", "ties") or is_dereference(call, unit):
            node.adopt([_read(each, unit) if each in operands else each for each in node.children])


def _name_maps(root: Node, unit: Unit) -> None:
    """A variable that only ever holds one map of a graph stands for the call that gave the map."""
    nodes = list(root.walk())
    names = Counter(node.cursor.spelling for node in nodes if node.kind in ("VAR_DECL", "PARM_DECL"))
    for variable in (n for n in nodes if n.kind == "VAR_DECL" and unit.types.role(n.type).kind in _MAPS):
        made = variable.initializer
        while made and (copy := written(made.bare)) and copy.kind == "CONSTRUCTOR" and len(copy.arguments) == 1:
            made = copy.arguments[0]
        call = written(made.bare) if made and variable.cursor.storage_class.name == "NONE" else None
        if not (made and call and unit.role(call.declaration).kind == "refers" and len(call.arguments) == 2):
            continue
        graph = call.arguments[1].bare
        uses = [n for n in nodes if n.kind == "DECL_REF_EXPR" and clang.same(n.referenced, variable.cursor)]
        is_fixed = graph.kind == "DECL_REF_EXPR" and names[graph.cursor.spelling] == 1 and is_local(graph.referenced)
        if is_fixed and unit.types.role(graph.type).kind == "structures" and all(_only_asks(use, unit) for use in uses):
            for use in uses:
                use.kind, use.children = "PAREN_EXPR", [made.bare, Node(use.cursor, use)]
            variable.children[-1] = unset = Node(variable.children[-1].cursor, variable)
            unset.kind, unset.is_implicit = UNSET, False


def _only_asks(use: Node, unit: Unit) -> bool:
    """Outside a lambda, which might not capture the graph."""
    around: list[Node] = []
    while parent := (around[-1] if around else use).parent:
        around.append(parent)
    call = next((written(node) for node in around if not node.is_implicit), None)
    is_asked = call is not None and unit.role(call.declaration).kind in ("refers", "assigns")
    return is_asked and all(node.kind != "LAMBDA_EXPR" for node in around)


def is_the_librarys(call: Written, unit: Unit) -> bool:
    """A program may overload an operator for a library's iterator."""
    operands = (clang.canonical(each.bare.type) for each in (call.receiver, *call.arguments) if each)
    classes = [type_.get_declaration() for type_ in operands if unit.types.is_listed(type_)]
    homes = {clang.file_of(each) for each in classes}
    is_beside = clang.file_of(call.declaration) in homes or call.kind == "CONSTRUCTOR"
    return is_beside or clang.in_system_header(call.declaration) or bool(unit.role(call.declaration).kind)


def _assignment(target: Node) -> Node:
    node = Node(target.cursor, None)
    node.kind, node.operator, node.is_implicit = "BINARY_OPERATOR", "=", False
    node.adopt([target])
    return node


def _read(operand: Node, unit: Unit) -> Node:
    if unit.types.is_listed(operand.bare.type):
        return make_read(Node(operand.bare.cursor, None), operand)
    is_value = is_number(unit.types.convert(operand.type, set()))
    return make_read(Node(operand.cursor, None), operand) if is_value else operand


def is_dereference(call: Written, unit: Unit) -> bool:
    is_operator = clang.name_of(call.declaration) in ("operator*", "operator->") and not call.arguments
    return is_operator and call.receiver is not None and unit.types.role(call.receiver.bare.type).kind in _MOVING


def is_number(type_: Type) -> bool:
    return isinstance(type_, Real) or (isinstance(type_, Int) and not type_.enum)
