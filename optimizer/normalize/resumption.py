"""Loops whose fast path is tried at the start of each iteration, and then finishes the loop.

Whether a library's calls are worth replacing may change as they run: a vector that starts with one entry fills up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from optimizer.ir.stmt import Block, Clause, If, Jump, Source, While
from optimizer.ir.walk import statements
from optimizer.library.inline import Inlined


def may_come_to_pay(body: Block) -> bool:
    return any(isinstance(stmt, Clause) and stmt.kind == "pays" for stmt in statements(body))


def body_of(loop: Source) -> Sequence[Source]:
    """Its statements, if it is a loop that may as well start again from its test where they begin."""
    last = loop.body[-1] if loop.body and not loop.pragma else None
    if not (isinstance(last, While) and not last.test and last.body):
        return ()
    *tests, whole = last.body
    if not isinstance(whole, Source) or not all(isinstance(stmt, If | Jump) for stmt in statements(tests)):
        return ()
    own = [whole] if whole.opens or whole.pragma else [stmt for stmt in whole.body if isinstance(stmt, Source)]
    is_whole = own == [whole] or len(own) == len(whole.body)
    return own if is_whole and all(each.opens and each.end and each.start > loop.start for each in own) else ()


def rest_of(loop: Inlined) -> Inlined:
    """Without what comes before the first test, and with a `break` for the user's loop."""
    last = loop.body[-1]
    return replace(loop, body=(last, Jump("break", last.origin)))
