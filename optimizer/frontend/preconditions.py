"""The checks with which a function starts, as clauses of `requires`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.text import SourceText
from optimizer.ir.simplify import OPPOSITES

ASSERT_HEADER = b"#undef assert\nvoid assert(_Bool);\n#define static_assert _Static_assert\n"
"""Read in place of `<assert.h>`, so that an assertion is a plain call in any build."""

_OPERATOR = re.compile(r"'(?:\\.|[^'\\])*'|->|<<|>>|[<>=!]=|&&|\|\||[][()<>&|^?,]")
_PRIMARY = r"\w+(?:(?:->|\.)\w+)*"


class HiddenByMacro(Exception):
    """The text does not show what the tree does."""


@dataclass
class Preconditions:
    clauses: list[str] = field(default_factory=list)
    statements: list[Node] = field(default_factory=list)
    """Those that the clauses replace."""
    conditions: list[Node] = field(default_factory=list)


def is_assertion(node: Node) -> bool:
    return node.kind == "CALL_EXPR" and node.cursor.spelling == "assert"


def preconditions(body: Node, text: SourceText, fails: Callable[[Node], bool]) -> Preconditions:
    """`fails` tells whether a branch reports an error and leaves. A check after an early `return` yields to that."""
    found, exits, values = Preconditions(), list[str](), dict[str, str]()
    for whole in body.children:
        stmt = _alone(whole)
        if stmt.kind == "DECL_STMT" and not any(map(_acts, stmt.walk())):
            for each in stmt.children:
                values |= _value(each, text, values)
            continue
        is_branch = stmt.kind == "IF_STMT" and len(stmt.children) == 2
        if stmt.kind == "NULL_STMT":
            continue
        if not (is_branch or is_assertion(stmt)):
            break
        condition = stmt.children[0 if is_branch else 1]
        is_check = not is_branch or fails(stmt.children[1])
        if not (is_check or returns(stmt.children[1])) or not _is_on_arguments(condition, values):
            break
        written = (
            _bracketed(text, stmt.start, "if" if is_branch else "assert")
            if stmt.start != whole.start or stmt is whole
            else None
        )
        if written is None and is_check:
            raise HiddenByMacro
        if written is None:
            break
        written = re.sub(r"(?<=[=!]= )\(\(void \*\)0\)", "0", _with_values(written, values))
        if not is_check:
            exits.append(f"({written})" if _split(written, "?,") else written)
            continue
        is_exact = not any(
            clang.canonical(each.type).kind.name.endswith(("FLOAT", "DOUBLE")) for each in condition.walk()
        )
        parts = _negated(written, is_exact) if is_branch else _conjuncts(written)
        found.clauses += [" || ".join((*exits, f"({p})" if exits and _split(p, "?,") else p)) for p in parts]
        found.statements.append(whole)
        found.conditions.append(condition)
    return found


def returns(branch: Node) -> bool:
    while branch.kind in ("COMPOUND_STMT", "DO_STMT", "NULL_STMT") and branch.children:
        inner = [each for each in branch.children if each.kind != "NULL_STMT"] or branch.children
        if branch.kind == "DO_STMT" and any(each.kind in ("BREAK_STMT", "CONTINUE_STMT") for each in branch.walk()):
            return False
        branch = inner[0 if branch.kind == "DO_STMT" else -1]
    return branch.kind == "RETURN_STMT"


def _alone(stmt: Node) -> Node:
    """Without the braces, and the `do ... while (0)`, in which a macro wraps a statement."""
    while (stmt.kind == "COMPOUND_STMT" and len(stmt.children) == 1) or (
        stmt.kind == "DO_STMT"
        and stmt.children[1].bare.kind == "INTEGER_LITERAL"
        and not clang.evaluate(stmt.children[1].cursor)
    ):
        stmt = stmt.children[0]
    return stmt


def _acts(node: Node) -> bool:
    return node.assigns or node.kind in ("CALL_EXPR", "StmtExpr")


def _is_on_arguments(expression: Node, values: dict[str, str]) -> bool:
    for node in expression.walk():
        if _acts(node):
            return False
        if node.kind == "DECL_REF_EXPR" and clang.kind_of(variable := node.referenced) == "VAR_DECL":
            is_local = clang.kind_of(variable.lexical_parent) in clang.FUNCTIONS
            if not (values.get(variable.spelling) if is_local else clang.canonical(variable.type).is_const_qualified()):
                return False
    return True


def _value(variable: Node, text: SourceText, values: dict[str, str]) -> dict[str, str]:
    """A variable's first value, if the arguments tell it."""
    name, value = variable.cursor.spelling, variable.initializer if variable.kind == "VAR_DECL" else None
    rest = text.plain[clang.position(variable.cursor.location)[2] :].partition(b";")[0].decode(errors="replace")
    written = re.fullmatch(rf"{re.escape(name)}\s*=\s*(.*)", " ".join((_split(rest, ",") or [rest])[0].split()))
    if not (value and written and _is_on_arguments(value, values)):
        return {}
    plain = _with_values(written[1], values)
    own, given = (clang.canonical(each.type).spelling.removeprefix("const ") for each in (variable, value.bare))
    plain = plain if re.fullmatch(_PRIMARY, plain) else f"({plain})"
    return {name: plain} if own == given else {}


def _with_values(code: str, values: dict[str, str]) -> str:
    return re.sub(r"(?<!\.)(?<!->)\b\w+", lambda word: values.get(word[0], word[0]), code)


def _bracketed(text: SourceText, start: int, keyword: str) -> str | None:
    opening = re.compile(rb"%b\s*\(" % keyword.encode()).match(text.code, start)
    if not opening or (end := text.find(b")", opening.end())) is None:
        return None
    return " ".join(text.plain[opening.end() : end].decode(errors="replace").split())


def _outermost(code: str) -> Iterator[re.Match[str]]:
    depth = 0
    for found in _OPERATOR.finditer(code):
        depth += (found[0] in "([") - (found[0] in ")]")
        if not depth and found[0] not in (")", "]", "->", "<<", ">>") and found[0][0] != "'":
            yield found


def _split(code: str, operators: Sequence[str]) -> list[str]:
    """At these operators, outside brackets. Empty if there is none."""
    cuts = [found for found in _outermost(code) if found[0] in list(operators)]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(code)]
    return [code[start:end].strip() for start, end in zip(starts, ends, strict=True)] if cuts else []


def _bare(code: str) -> str:
    while code[0] + code[-1] == "()" and not any(_closes_early(code[1:-1])):
        code = code[1:-1].strip()
    return code


def _closes_early(code: str) -> Iterator[bool]:
    depth = 0
    for found in _OPERATOR.finditer(code):
        depth += (found[0] == "(") - (found[0] == ")")
        yield depth < 0


def _conjuncts(code: str) -> list[str]:
    code = _bare(code)
    parts = [] if _split(code, ("?", ",", "||")) else _split(code, ("&&",))
    # A message is often tacked on to an assertion.
    return [each for part in parts if part[0] != '"' for each in _conjuncts(part)] or [code]


def _negated(code: str, is_exact: bool) -> list[str]:
    """Unless `is_exact`, an operand may be NaN, for which no comparison has an opposite."""
    code = _bare(code)
    if not _split(code, "?,") and (parts := _split(code, ("||",))):
        return [each for part in parts for each in _negated(part, is_exact)]
    operators = list(_outermost(code))
    if len(operators) == 1 and (only := operators[0])[0] in OPPOSITES and (is_exact or only[0] in ("==", "!=")):
        return [code[: only.start()] + OPPOSITES[only[0]] + code[only.end() :]]
    if code[0] == "!" and re.fullmatch(_PRIMARY, rest := code[1:].strip()):
        return [f"{rest} != 0"]
    if code[0] == "!" and _bare(rest := code[1:].strip()) != rest:
        return _conjuncts(rest)
    return [f"!({code})"]
