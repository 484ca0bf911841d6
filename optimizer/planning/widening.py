"""The statements around a search that allocate, seed and free its arrays. They belong to its site."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

from optimizer.ir.expr import Symbol
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Block, Clause, If, Source, While
from optimizer.ir.types import Pointer, Record
from optimizer.ir.walk import mentions, statements, stores
from optimizer.normalize.appends import has_queue
from optimizer.normalize.objects import without_own_records
from optimizer.normalize.sites import Sites


def is_search(sites: Sites, block: Sequence[Source], run: Sequence[Source]) -> bool:
    if not any(map(_may_search, (sites.inlined(source).body for source in _modelled(sites, run)))):
        return False
    body = tuple(stmt for source in _modelled(sites, widened(sites, block, run)) for stmt in sites.inlined(source).body)
    return has_queue(without_own_records(body, mentions(body))[0])


def widened(sites: Sites, block: Sequence[Source], run: Sequence[Source]) -> list[Source]:
    """Back to the first statement that names one of its local arrays, and on to the last that frees an array."""
    start = next(at for at, source in enumerate(block) if source is run[0])
    before, after = _modelled(sites, reversed(block[:start])), _modelled(sites, block[start + len(run) :])
    while after and not any(map(_is_release, statements(sites.inlined(after[-1]).body))):
        after.pop()
    arrays = {each for each in _named((*run, *after)) if _is_local(each) and each not in sites.function.parameters}
    while before and arrays.isdisjoint(_named(before[-1:])):
        before.pop()
    return [*reversed(before), *run, *after]


def _may_search(body: Block) -> bool:
    """A quick test: an inner loop stores twice under a condition."""
    outer = (stmt for stmt in statements(body) if isinstance(stmt, While))
    inner = (stmt for loop in outer for stmt in statements(loop.body) if isinstance(stmt, While))
    return any(len(stores((stmt,))) > 1 for loop in inner for stmt in statements(loop.body) if isinstance(stmt, If))


def _named(sources: Sequence[Source]) -> set[Symbol]:
    return mentions(sources).union(each.symbol for source in sources for each in source.declarations or ())


def _is_local(symbol: Symbol) -> bool:
    return isinstance(symbol.type, Pointer | Record) and symbol.storage == "automatic" and bool(symbol.declared)


def _is_release(stmt: object) -> bool:
    return isinstance(stmt, Clause) and stmt.kind == "releases"


def _modelled(sites: Sites, sources: Iterable[Source]) -> list[Source]:
    """Up to the first that cannot be part of a site."""
    found = []
    with suppress(Refusal):
        for source in sources:
            if not (source.opens and source.end):
                break
            sites.inlined(source)
            found.append(source)
    return found
