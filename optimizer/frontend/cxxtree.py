"""The parts of a C++ call, and a tree in which iterators and plain copies look as they would in C."""

from __future__ import annotations

from dataclasses import dataclass

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.typetable import TypeTable, is_plain_struct, is_record

METHODS = ("CXX_METHOD", "CONVERSION_FUNCTION")
_BINARY = ("=", "+", "-", "==", "!=", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Written:
    """A call of a function that the text names, or of a constructor."""

    declaration: clang.Cursor
    name: Node | None
    receiver: Node | None
    """The object, or a pointer to it, unless that is `this`."""
    arguments: list[Node]

    @property
    def kind(self) -> str:
        return clang.kind_of(self.declaration)

    @property
    def has_object(self) -> bool:
        return self.kind in METHODS and not self.declaration.is_static_method()


def written(call: Node) -> Written | None:
    if call.kind != "CALL_EXPR":
        return None
    declaration, operands = call.referenced, [child for child in call.children if child.is_expression]
    if declaration is not None and clang.kind_of(declaration) == "CONSTRUCTOR":
        return Written(declaration, None, None, operands)
    if declaration is None and operands and operands[0].bare.kind == "DECL_REF_EXPR":  # The name stands in brackets.
        declaration = operands[0].bare.referenced
    if declaration is None or clang.kind_of(declaration) not in (*METHODS, "FUNCTION_DECL"):
        return None
    for at, operand in enumerate(operands[:2]):  # An operator's name follows its first operand.
        name, rest = operand.bare, operands[:at] + operands[at + 1 :]
        if name.kind == "MEMBER_REF_EXPR" and clang.same(name.referenced, declaration):
            return Written(declaration, name, next((c for c in name.children if c.is_expression), None), rest)
        if name.kind == "DECL_REF_EXPR" and clang.same(name.referenced, declaration):
            plain = Written(declaration, name, None, rest)
            return Written(declaration, name, rest[0], rest[1:]) if plain.has_object else plain
    return None


def simplify(root: Node, types: TypeTable) -> None:
    for node in reversed(list(root.walk())):
        if node.kind == "CXX_FOR_RANGE_STMT":
            node.children[0].children = []  # Its initializer names variables that the text does not have.
        elif node.kind == "CALL_EXPR":
            _simplify_call(node, types)


def _simplify_call(node: Node, types: TypeTable) -> None:
    if node.referenced is None and len(node.children) == 1 and is_record(node.type):
        if clang.same(*(clang.canonical(each.type).get_declaration() for each in (node, node.children[0]))):
            make_read(node, node.children[0])  # A copy that the compiler may leave out.
        return
    if (call := written(node)) is None:
        return
    declaration, is_plain = call.declaration, is_plain_struct(node.type) and not types.model(node.type)
    if call.kind == "CONSTRUCTOR":
        if types.is_iterator(node.type) and not call.arguments:
            node.kind = "CXX_NULL_PTR_LITERAL_EXPR"
        elif len(call.arguments) == 1:
            copies = declaration.is_copy_constructor() or declaration.is_move_constructor()
            converts = types.is_iterator(node.type) and types.is_iterator(call.arguments[0].type)
            if converts or (copies and is_plain):
                make_read(node, call.arguments[0])
    elif (name := clang.name_of(declaration)).startswith("operator"):
        operands = [call.receiver, *call.arguments] if call.receiver else call.arguments
        if call.name and call.name.kind == "MEMBER_REF_EXPR":
            return
        iterators = [types.is_iterator(each.type) for each in operands if is_record(each.type)]
        if clang.in_system_header(declaration) and iterators and all(iterators):
            make_operator(node, name.removeprefix("operator"), operands)
        elif name == "operator=" and declaration.is_default_method() and is_plain:
            make_operator(node, "=", operands)


def make_operator(node: Node, symbol: str, operands: list[Node]) -> None:
    """One of the language's own. The library's other functions of iterators stay calls."""
    if symbol == "->":
        make_read(node, operands[0])
        return
    if symbol in ("++", "--"):
        kind, symbol, operands = "UNARY_OPERATOR", "x" * (len(operands) - 1) + symbol, operands[:1]
    elif symbol == "*" and len(operands) == 1:
        kind = "UNARY_OPERATOR"
    elif symbol == "[]":
        kind, symbol = "ARRAY_SUBSCRIPT_EXPR", ""
    elif symbol in ("+=", "-=", *_BINARY):
        kind = "BINARY_OPERATOR" if symbol in _BINARY else "COMPOUND_ASSIGNMENT_OPERATOR"
    else:
        return
    node.kind, node.operator = kind, symbol
    changed, read = operands[: node.assigns], operands[node.assigns :]
    read = [make_read(Node(each.cursor, node), each) if is_record(each.type) else each for each in read]
    node.adopt([*(each.bare for each in changed), *read])


def make_read(node: Node, operand: Node) -> Node:
    """`node` becomes the implicit step that takes the value of `operand`."""
    while operand.is_implicit and not operand.is_read:
        operand = operand.children[0]
    node.kind, node.operator, node.is_implicit, node.is_read = "UNEXPOSED_EXPR", "", True, True
    node.adopt([operand])
    return node
