"""A lambda is a struct of the addresses of what it captures, which is filled anew wherever the lambda is used.

So a variable that it captures by copy must still have the value that it had then.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.text import SourceText
from optimizer.frontend.typetable import ClangType, is_record

_CAPTURE = re.compile(r"[&=]|&?\s*[A-Za-z_]\w*")


@dataclass
class Closure:
    end: int
    """Of its text."""
    captured: dict[int, clang.Cursor]
    """By identity. In place of another lambda stand the variables that this one captures."""
    copied: list[clang.Cursor] = field(default_factory=list)
    uses_this: bool = False
    obstacle: str = ""


def key_of(type_: ClangType) -> int | None:
    return clang.identity(clang.canonical(type_).get_declaration()) if is_record(type_) else None


def read_closure(expression: Node, text: SourceText, known: Mapping[int, Closure]) -> Closure:
    """`known` has the lambdas that come before it."""
    nodes = list(expression.walk())
    own = {clang.identity(node.cursor) for node in nodes if node.kind in ("VAR_DECL", "PARM_DECL")}
    closure = Closure(clang.span_of(expression.cursor).end, {})
    captures = _captures(expression, text)
    if captures is None:
        closure.obstacle = "the lambda is `mutable`, or has a capture that is more than a name"
    for node in nodes:
        declaration = node.referenced if node.kind == "DECL_REF_EXPR" else None
        if declaration is not None and is_local(declaration) and clang.identity(declaration) not in own:
            key = key_of(node.type)
            if inner := known.get(key or 0):
                closure.captured |= inner.captured
                closure.uses_this |= inner.uses_this
                closure.obstacle = closure.obstacle or inner.obstacle
            elif clang.identity(declaration) not in closure.captured:
                closure.captured[clang.identity(declaration)] = declaration
            name = declaration.spelling
            if not inner and captures and (name in captures or ("=" in captures and f"&{name}" not in captures)):
                closure.copied.append(declaration)
        is_own_member = node.kind == "MEMBER_REF_EXPR" and not any(child.is_expression for child in node.children)
        closure.uses_this |= is_own_member or node.kind == "CXX_THIS_EXPR"
    return closure


def is_local(declaration: clang.Cursor) -> bool:
    kind = clang.kind_of(declaration)
    return kind == "PARM_DECL" or (kind == "VAR_DECL" and clang.kind_of(declaration.lexical_parent) in clang.FUNCTIONS)


def _captures(expression: Node, text: SourceText) -> set[str] | None:
    start = expression.start
    end = text.find(b"]", start + 1) if text.code[start : start + 1] == b"[" else None
    if end is None or "mutable" in text.words(end, expression.children[-1].start):
        return None
    parts = [part.strip() for part in text.code[start + 1 : end].decode("latin-1").split(",") if part.strip()]
    return {"".join(part.split()) for part in parts} if all(map(_CAPTURE.fullmatch, parts)) else None
