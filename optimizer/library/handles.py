"""The `handles` of an annotation file, and the accessors through which its meanings read them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap

from optimizer.ir.handles import Accessor, Handle, Query, Snippet
from optimizer.ir.stmt import Origin
from optimizer.library.catalog import Library
from optimizer.library.opaque import HandleEntry, QueryEntry
from optimizer.yamlfile import Key


def handles_of(library: Library) -> list[Handle]:
    return list(_handles(library, library.document.digest))


@lru_cache(maxsize=64)
def _handles(library: Library, _digest: str) -> tuple[Handle, ...]:
    return tuple(_handle(library, at, entry) for at, entry in enumerate(library.document.value.handles))


def _handle(library: Library, at: int, entry: HandleEntry) -> Handle:
    document = library.document

    def snippet(text: str, *keys: Key) -> Snippet:
        return Snippet(text, Origin(str(library.path), document.text_line("handles", at, *keys)))

    def query(number: int, each: QueryEntry) -> Query:
        code = snippet(each.code, "queries", number, "code")
        return Query(each.name, each.type, tuple(each.parameters.items()), code, makes=not each.type.endswith("*"))

    return Handle(
        entry.name,
        tuple(entry.members.items()),
        snippet(entry.acquire, "acquire"),
        snippet(entry.release, "release"),
        entry.in_place or not entry.members,
        entry.headers or library.headers,
        document.value.configuration,
        Origin(str(library.path), document.line("handles", at)),
        spelling=entry.type or "",
        queries=tuple(starmap(query, enumerate(entry.queries))),
        guessed=tuple(entry.guessed.items()),
        hints=entry.hints,
        is_private=entry.private,
        repaid_by=entry.repaid_by,
        constants={name: members for table in entry.constants for name, members in table.each()},
    )


def accessors_of(handle: Handle) -> Iterator[tuple[Accessor, str, str]]:
    """Each accessor, with the types of its result and of its parameters."""
    members = [(member, type_, ()) for member, type_ in handle.members]
    hints = [(hint, "int *", ()) for hint in handle.hints]
    queries = [(each.name, each.type, tuple(type_ for _, type_ in each.parameters)) for each in handle.queries]
    for member, type_, further in (*members, *hints, *queries):
        accessor = Accessor(f"{handle.name}_{member}", 0, handle=handle, member=member)
        yield accessor, type_, ", ".join((handle.type, *further))
