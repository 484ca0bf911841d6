"""Find the checks in C++ code whose failure ends it: `assert`, and an `if` that throws."""

from __future__ import annotations

from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written


def check_of(statement: Node) -> tuple[Node, bool] | None:
    """The condition, and the value that it has unless the check fails."""
    node = statement.bare
    if node.kind == "IF_STMT" and len(node.children) == 2 and node.children[0].is_expression:
        return (node.children[0], False) if _fails(node.children[1]) else None
    if node.kind == "CONDITIONAL_OPERATOR" and _fails(node.children[2]):
        is_idle = all(
            inner.kind in ("CXX_FUNCTIONAL_CAST_EXPR", "CSTYLE_CAST_EXPR", "INTEGER_LITERAL") or inner.is_implicit
            for inner in node.children[1].walk()
        )
        return (node.children[0], True) if is_idle else None
    return None


def _fails(branch: Node) -> bool:
    """Whether it is a plain run of expressions, of which the last never returns."""
    parts = branch.children if branch.kind == "COMPOUND_STMT" else [branch]
    if not parts or not all(part.is_expression for part in parts):
        return False
    last = parts[-1].bare
    call = written(last)
    return last.kind == "CXX_THROW_EXPR" or bool(call and "noreturn" in call.declaration.type.spelling)
