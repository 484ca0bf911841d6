"""Find the checks whose failure ends the code: `assert`, and in C++ an `if` that throws."""

from __future__ import annotations

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written

_WRAPPERS = ("StmtExpr", "COMPOUND_STMT")


def check_of(statement: Node, *, is_cxx: bool) -> tuple[Node, bool] | None:
    """The condition, and the value that it has unless the check fails."""
    node = statement.bare
    if node.operator == "," and node.children[0].bare.children and _is_measured(node.children[0].bare):
        return _in_statement(node.children[1].bare)
    if is_cxx and node.kind == "IF_STMT" and len(node.children) == 2 and node.children[0].is_expression:
        return (node.children[0], False) if _fails(node.children[1]) else None
    if node.kind == "CONDITIONAL_OPERATOR" and _fails(node.children[2]):
        is_idle = all(
            inner.kind in ("CXX_FUNCTIONAL_CAST_EXPR", "CSTYLE_CAST_EXPR", "INTEGER_LITERAL") or inner.is_implicit
            for inner in node.children[1].walk()
        )
        return (node.children[0], True) if is_idle else None
    return None


def reports(statement: Node) -> bool:
    """Whether it holds a message, or may be where the code ends."""
    return any(
        _ends(node) or (node.kind == "STRING_LITERAL" and is_prose(clang.name_of(node.cursor)[1:-1]))
        for node in statement.walk()
    )


def is_prose(text: str) -> bool:
    """Shorter strings are options, such as those of the BLAS."""
    return len(text) > 3


def _is_measured(node: Node) -> bool:
    return node.kind == "CSTYLE_CAST_EXPR" and node.children[-1].bare.kind == "CXX_UNARY_EXPR"


def _in_statement(node: Node) -> tuple[Node, bool] | None:
    """For C, glibc has `((void)sizeof(...), __extension__({ if (condition) ; else __assert_fail(...); }))`."""
    while node.kind != "IF_STMT":
        if len(node.children) != 1 or not (node.operator == "__extension__" or node.kind in _WRAPPERS):
            return None
        node = node.children[0].bare
    is_check = len(node.children) == 3 and node.children[1].kind == "NULL_STMT" and _fails(node.children[2])
    return (node.children[0], True) if is_check else None


def _fails(branch: Node) -> bool:
    """Whether it is a plain run of expressions, of which the last never returns."""
    parts = branch.children if branch.kind == "COMPOUND_STMT" else [branch]
    if not parts or not all(part.is_expression for part in parts):
        return False
    return _ends(parts[-1].bare)


def _ends(node: Node) -> bool:
    call = written(node)
    return node.kind == "CXX_THROW_EXPR" or bool(call and "noreturn" in call.declaration.type.spelling)
