"""Counters that a loop only raises, such as the length of a list that it appends to."""

from __future__ import annotations

from collections import Counter
from itertools import zip_longest

from optimizer.ir.expr import Symbol
from optimizer.ir.stmt import Assign, Block, If, Stmt, While
from optimizer.ir.types import Int
from optimizer.ir.walk import assigned, mentions, statements, target_of
from optimizer.trees.aggregates import is_private
from optimizer.trees.forms import Query, has
from optimizer.trees.places import subscript

_LONGEST_STEP = 16


def rising(body: Block, query: Query) -> dict[Symbol, Symbol]:
    """Each of them, and each copy that is made of one just before it rises, with that counter."""
    found: dict[Symbol, Symbol] = {}
    others, writes = set(query.outputs), Counter(map(target_of, statements(body)))

    def visit(block: Block) -> None:
        for stmt, following in zip_longest(block, block[1:]):
            match stmt:
                case Assign(Symbol() as copy, Symbol() as counter) if writes[copy] == 1 and _rises(following, counter):
                    found[copy] = counter
                case Assign(Symbol() as counter) if _rises(stmt, counter):
                    found[counter] = counter
                case If() | While() if isinstance(stmt, If) or has((stmt,), Query):
                    for inner in stmt.blocks:
                        visit(inner)
                case _:
                    others.update(assigned((stmt,)))

    visit(tuple(stmt for stmt in body if has((stmt,), Query)))
    if any(map(is_private, mentions(stmt for stmt in body if not has((stmt,), Query)))):
        return {}
    return {each: counter for each, counter in found.items() if others.isdisjoint((each, counter))}


def _rises(stmt: Stmt | None, counter: Symbol) -> bool:
    if not (isinstance(stmt, Assign) and stmt.target is counter and isinstance(counter.type, Int)):
        return False
    return 0 < ((subscript(stmt.value) - counter).constant or 0) <= _LONGEST_STEP
