"""The statements of the user's text within one of them, and the one to blame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Source, Stmt
from optimizer.ir.walk import statements


def blame(sources: Sequence[Source], offset: int, code: str, cause: str) -> Refusal:
    """Names the first statement that does not end before `offset`."""
    source = next((each for each in sources if (each.end or each.start) > offset), sources[-1])
    return Refusal(code, replace(source.origin, site=source.start), cause)


def shallow(block: Iterable[Stmt]) -> Iterator[Stmt]:
    """Down to the statements of the text that it holds, but not into them."""
    for stmt in block:
        yield stmt
        if not isinstance(stmt, Source):
            for inner in stmt.blocks:
                yield from shallow(inner)


def inner_blocks(source: Source) -> list[list[Source]]:
    """The statements directly within it that text may go around, block by block."""
    if source.pragma or _is_one_macro(source):
        return []
    blocks = (
        source.body,
        *(block for stmt in shallow(source.body) if not isinstance(stmt, Source) for block in stmt.blocks),
    )
    return [found for block in blocks if (found := [stmt for stmt in block if isinstance(stmt, Source)])]


def own_statements(source: Source) -> list[Stmt]:
    """Under a pragma or in a macro that is all of them, as none can be a site of its own."""
    found = statements(source.body) if source.pragma or _is_one_macro(source) else shallow(source.body)
    return [stmt for stmt in found if not isinstance(stmt, Source)]


def _is_one_macro(source: Source) -> bool:
    """Such as one that checks the status of a call."""
    inner = (stmt for stmt in statements(source.body) if isinstance(stmt, Source))
    return source.opens and bool(source.end) and all(each.start == source.start for each in inner)
