"""The `handles` of an annotation file, and the accessors through which its meanings read them."""

from __future__ import annotations

from optimizer.ir.handles import Accessor, Handle, Snippet
from optimizer.ir.stmt import Origin
from optimizer.library.catalog import Library


def handles_of(library: Library) -> list[Handle]:
    document, file, found = library.document, library.document.value, []
    for at, entry in enumerate(file.handles):
        acquire, release = (
            Snippet(text, Origin(str(library.path), document.text_line("handles", at, key)))
            for key, text in (("acquire", entry.acquire), ("release", entry.release))
        )
        members, origin = tuple(entry.members.items()), Origin(str(library.path), document.line("handles", at))
        in_place, headers = entry.in_place or not members, entry.headers or library.headers
        found.append(Handle(entry.name, members, acquire, release, in_place, headers, file.configuration, origin))
    return found


def accessors_of(handle: Handle) -> dict[Accessor, str]:
    """Each accessor, with its result's type."""
    return {
        Accessor(f"{handle.name}_{member}", 0, handle=handle, member=member): type_ for member, type_ in handle.members
    }
