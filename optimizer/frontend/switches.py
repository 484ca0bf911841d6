"""A `switch` whose cases do not run into each other, as a chain of branches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby

from optimizer.frontend.clang import Node
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.expr import Binary, Expr
from optimizer.ir.simplify import compare, convert
from optimizer.ir.stmt import Block, If, Jump, Opaque, Origin, Source, Stmt
from optimizer.ir.types import INT

_CASES = ("CASE_STMT", "DEFAULT_STMT")
_JUMPS = ("BREAK_STMT", "CONTINUE_STMT", "RETURN_STMT", "GOTO_STMT")
_BREAKABLE = ("FOR_STMT", "WHILE_STMT", "DO_STMT", "CXX_FOR_RANGE_STMT", "SWITCH_STMT")


def case_labels(switch: Node) -> list[list[Node] | None]:
    """For each run of statements, the values that lead to it. None for the run that has `default`."""
    body = switch.children[-1]
    if len(switch.children) != 2 or body.kind != "COMPOUND_STMT" or not switch.children[0].is_expression:
        raise Unsupported("it is a `switch` that declares a variable, or has no braces")
    runs: list[tuple[list[Node], Node]] = []
    for child in body.children:
        labels = []
        while child.kind in _CASES:
            labels.append(child)
            child = child.children[-1]
        if child.kind == "DECL_STMT" or not (labels or runs):
            raise Unsupported("it is a `switch` with a declaration or a statement that belongs to no one case")
        runs.append((labels or runs.pop()[0], _last(child)))
    every = [label for labels, _ in runs for label in labels]
    if len(every) != len(list(_own(body, _CASES, ("SWITCH_STMT",)))) or any(len(each.children) > 2 for each in every):
        raise Unsupported("it is a `switch` with a range of values, or with a case inside another statement")
    ends = [last for _, last in runs]
    if any(last.kind not in _JUMPS for last in ends[:-1]) or not set(_own(body, _JUMPS[:1], _BREAKABLE)) <= set(ends):
        raise Unsupported("it is a `switch` with a case that runs into the next, or that leaves it midway")
    return [
        None if any(label.kind == "DEFAULT_STMT" for label in labels) else [label.children[0] for label in labels]
        for labels, _ in runs
    ]


def as_branches(selector: Expr, values: Sequence[Sequence[Expr] | None], body: Block, origin: Origin) -> Block:
    """`body` is the switch's compound statement, with a marker for each label."""
    (compound,) = body
    runs = [_unbroken(tuple(run)) for is_label, run in groupby(compound.blocks[0], _is_label) if not is_label]
    if len(runs) != len(values):
        raise Unsupported("it is a `switch` whose cases a macro or a pragma hides")
    chain = next((run for own, run in zip(values, runs, strict=True) if own is None), ())
    for own, run in reversed(list(zip(values, runs, strict=True))):
        if own is not None:
            tests = (compare("==", selector, convert(value, selector.type)) for value in own)
            chain = (If(reduce(lambda left, right: Binary("||", left, right, INT), tests), run, chain, origin),)
    return chain


def _last(statement: Node) -> Node:
    while statement.kind == "COMPOUND_STMT" and statement.children:
        statement = statement.children[-1]
    return statement


def _own(node: Node, kinds: Sequence[str], barriers: Sequence[str]) -> Iterator[Node]:
    for child in node.children:
        if child.kind in kinds:
            yield child
        if child.kind not in barriers:
            yield from _own(child, kinds, barriers)


def _is_label(source: Stmt) -> bool:
    return any(isinstance(stmt, Opaque) and stmt.label == "case" for stmt in source.blocks[0])


def _unbroken(block: Block) -> Block:
    """No region may hold the text of the `break`, which is gone from what the statement does."""
    match block:
        case (*rest, Jump("break")):
            return tuple(rest)
        case (*rest, Source() as last) if (body := _unbroken(last.body)) is not last.body:
            return (*rest, replace(last, body=body, opens=False))
    return block
