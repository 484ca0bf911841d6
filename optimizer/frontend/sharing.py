"""Tie the names in OpenMP's clauses to variables, and check what all threads of a team run alike."""

from __future__ import annotations

from collections.abc import Iterator, Set

from optimizer.frontend.clang import Node
from optimizer.frontend.pragmas import Clauses
from optimizer.frontend.typetable import Unsupported, is_array, is_reference
from optimizer.frontend.variables import Variables
from optimizer.ir.expr import Element, Symbol
from optimizer.ir.stmt import Assign, Block, Call, Effect, Pragma, Source, Stmt
from optimizer.ir.types import is_scalar


def sharing(statement: Node, clauses: Clauses, variables: Variables, team: frozenset[Symbol] | None) -> Pragma:
    """`team` has the variables that belong to each thread of the team around the statement."""
    nodes, references = list(statement.walk()), variables.references
    declared = {variables.of(node.cursor) for node in nodes if node.kind == "VAR_DECL"}
    outer = {node: references[node] for node in nodes if references.get(node) not in (None, *declared)}
    counters = [outer[node].name for node in _counters(statement, clauses.collapse) if node in outer]
    groups = ([*clauses.private, *counters], clauses.firstprivate, clauses.sums)
    copied = {name for group in groups for name in group}
    for node, symbol in outer.items():
        type_ = node.referenced.type
        is_plain = is_scalar(symbol.type) and not ((is_array(type_) and symbol.const) or is_reference(type_))
        if symbol.name in copied and (not is_plain or symbol.exposed or symbol in variables.lent):
            raise _in_memory(symbol)
    members = (node.cursor.spelling for node in nodes if node.kind == "MEMBER_REF_EXPR" and not node.children)
    if names := copied.intersection(members):
        raise Unsupported(f"each thread has a copy of the member `{min(names)}`", "pragma")
    for symbol in variables.locals:
        if symbol.name in copied and symbol.declared and symbol.declared.start < statement.start:
            symbol.last_use = max(symbol.last_use, statement.start)
    named = (frozenset(s for s in outer.values() if s.name in group) for group in (*groups, clauses.shared))
    return Pragma(clauses.threaded, clauses.is_team, team if clauses.shares else None, *named)


def check_replicated(block: Block, own: Set[Symbol], variables: Variables) -> None:
    """What every thread runs must leave no trace but in its `own` variables: then once is as good as many times."""
    for stmt in _replicated(block):
        if isinstance(stmt, Source):
            for symbol in (each.symbol for each in stmt.declarations or ()):
                if symbol.exposed or symbol in variables.lent or symbol.length or not is_scalar(symbol.type):
                    raise _in_memory(symbol)
        elif isinstance(stmt, Call):
            raise Unsupported(f"every thread of its team calls `{stmt.callee.name}`", "pragma")
        elif isinstance(stmt, Effect):
            raise Unsupported(f"every thread of its team prints to `{stmt.name}`", "pragma")
        elif isinstance(stmt, Assign):
            target = stmt.target
            if isinstance(target, Element) or (target.declared and target not in own):
                name = "memory" if isinstance(target, Element) else f"`{target.name}`"
                raise Unsupported(f"every thread of its team writes {name} on line {stmt.origin.line}", "pragma")


def _replicated(block: Block) -> Iterator[Stmt]:
    for stmt in block:
        if not (isinstance(stmt, Source) and stmt.pragma and stmt.pragma.team_variables is not None):
            yield stmt
            for inner in stmt.blocks:
                yield from _replicated(inner)


def _counters(loop: Node, depth: int) -> Iterator[Node]:
    """Those that are declared before their loop."""
    for _ in range(depth):
        while loop.kind == "COMPOUND_STMT" and len(loop.children) == 1:
            loop = loop.children[0]
        if loop.kind != "FOR_STMT" or len(loop.children) != 4:
            raise Unsupported("its pragma takes over loops that are not plainly nested `for` loops", "pragma")
        first = loop.children[0].bare
        if first.operator == "=" and first.children[0].bare.kind == "DECL_REF_EXPR":
            yield first.children[0].bare
        elif first.kind != "DECL_STMT":
            raise Unsupported("its pragma takes over a loop with no plain counter", "pragma")
        loop = loop.children[-1]


def _in_memory(symbol: Symbol) -> Unsupported:
    return Unsupported(f"each thread has a copy of `{symbol.name}`, which lives in memory", "pragma")
