"""The code that acquires and releases a library's handles: once in a file, and for each handle in a fast path."""

from __future__ import annotations

from optimizer.backend import edits
from optimizer.backend.rendering import Lines, render
from optimizer.backend.spelling import FileNames, Speller
from optimizer.frontend.handles import Support, support_of
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import FALSE, TRUE, Expr, Symbol
from optimizer.ir.handles import Accessor, Handle, Snippet, acquires
from optimizer.ir.lists import column_of
from optimizer.ir.region import Let, Refusal, Region
from optimizer.ir.walk import stores
from optimizer.library.catalog import Library
from optimizer.library.handles import handles_of

_PREFIX = "annopt_"
_QUIET = ("unused-parameter", "unused-function", "shadow", "conversion", "sign-conversion", "cast-qual", "pedantic")


class Views:
    """Of one fast path."""

    def __init__(self, speller: Speller) -> None:
        self.changes: Lines = []
        """For the exits that follow the work."""
        self._speller = speller
        self._held: list[tuple[Handle, str]] = []

    def declaration(self, view: Symbol, handle: Handle) -> str:
        kind, name = _kind(handle, self._speller.file.prefix), self._speller.name(view)
        return f"struct {kind} {name} __attribute__((__cleanup__({kind}_release))) = {kind}_none();"

    def acquisition(self, view: Symbol, handle: Handle, operand: str, *, changes: Expr) -> Lines:
        """No object is acquired twice, since a library may hand over its arrays only once."""
        prefix, name = self._speller.file.prefix, self._speller.name(view)
        same = [f"{operand} == {other}" for kind, other in self._held if kind == handle and handle.members]
        others = (other for kind, other in self._held if kind != handle and kind.is_private and handle.is_private)
        same += [f"(const void *){operand} == (const void *){other}" for other in others]
        self._held.append((handle, operand))
        self.changes += [f"{name}.{prefix}is_changed = 1;"] if changes == TRUE else []
        test = " || ".join([*same, f"!{_kind(handle, prefix)}_acquire(({handle.type}){operand}, &{name})"])
        warning = [f"{name}.{prefix}may_change = 1;"] if handle.queries and changes != FALSE else []
        return [f"if ({test}) return 0;", f"{name}.{prefix}is_held = 1;", *warning]

    def member(self, accessor: Accessor, view: str, *further: str) -> str:
        return (
            f"{_kind(accessor.handle, self._speller.file.prefix)}_get_{accessor.member}(&{', '.join((view, *further))})"
        )


class HandleCode:
    """Of one file. It stands at file scope, since it includes headers."""

    def __init__(self, unit: Unit, supports: dict[Handle, Support]) -> None:
        """`supports` is filled as handles are checked."""
        self._unit = unit
        self._text = unit.text_of(unit.main)
        self._supports = supports
        self._places: dict[Handle, list[int]] = {}

    def check(self, region: Region, start: int) -> None:
        """`start` is where the fast path goes."""
        for handle in _handles(region):
            if any(self._unit.outermost(start) < each.start < start < each.end for each in self._text.conditionals):
                cause = f"the code for a `{handle.name}` must stand outside its namespace, and so outside its `#if`"
                raise Refusal("macro", None, cause)
            if any(other.name == handle.name and other != handle for other in self._supports):
                raise Refusal("signature", None, f"two annotations describe `{handle.name}`, and they differ")
            if handle not in self._supports:
                self._supports[handle] = support_of(self._unit, handle, _snippets(handle), start)

    def add(self, region: Region, start: int, names: FileNames, premises: Premises) -> list[edits.Insertion]:
        """What the fast path lacks so far. It is compiled only where that code is."""
        insertions = []
        for handle in _handles(region):
            place, kind = edits.with_comment(self._text, self._unit.outermost(start)), _kind(handle, names.prefix)
            premises.conditions[f"defined({kind}_is_known)"] = None
            earlier = self._places.setdefault(handle, [])
            if not any(other <= place and self._text.is_balanced(other, place) for other in earlier):
                earlier.append(place)
                code, support = _code(handle, names.prefix), self._supports[handle]
                lines = render("handle_support", name=kind, code=code, support=support, quiet=_QUIET)
                insertions.append(edits.before(self._text, place, lines, f"how fast paths borrow a `{handle.name}`"))
        return insertions


def _snippets(handle: Handle) -> list[Snippet]:
    """Its code, to be parsed. A fault in a snippet gets that snippet's line."""
    snippets = {slot(keys): snippet for keys, snippet in handle.snippets.items()}
    return [snippets.get(line.strip()) or Snippet(line, handle.origin) for line in _code(handle, is_frame=True)]


def slot(keys: tuple[str | int, ...]) -> str:
    """The line that stands for a snippet in a frame."""
    return f"<{'.'.join(map(str, keys))}>"


def accessor_lines(library: Library, handle: Handle, *, is_frame: bool = False) -> Lines:
    """C that defines them, so that the file's meanings can be compiled. It follows the file's headers.

    A frame has a `slot` in place of each snippet.
    """
    code = _code(handle, is_frame=is_frame) if handle.acquire.text else []
    values = {"name": _kind(handle), "p": _PREFIX, "included": library.headers, "is_kept": _is_kept(handle)}
    return render("handle_accessors", handle=handle, code=code, **values)


def returns(library: Library) -> str:
    """C statements that release the handles which those accessors hold."""
    return "".join(f"{_kind(handle)}_return();" for handle in handles_of(library) if _is_kept(handle))


def _is_kept(handle: Handle) -> bool:
    return bool(handle.hints or handle.queries)


def accessors(library: Library) -> str:
    return "\n".join(line for handle in handles_of(library) for line in accessor_lines(library, handle))


def check_in_place(region: Region) -> None:
    """A checking build borrows each handle several times at once, and looks at its arrays afterwards."""
    written = {store.buffer for store in stores(region.body)}
    if any(column_of(guard.value) for guard in region.guards if isinstance(guard, Let) and guard.symbol in written):
        raise Refusal(
            "effects", None, "it changes the vertices of a library's graph, which a checking build cannot copy"
        )
    if moved := [handle.name for handle in _handles(region) if not handle.in_place]:
        raise Refusal("effects", None, f"a `{moved[0]}` is not lent `in_place`, so its two results cannot be compared")


def _handles(region: Region) -> list[Handle]:
    found = (acquires(guard.value) for guard in region.guards if isinstance(guard, Let))
    return [handle for handle in dict.fromkeys(found) if handle]


def _kind(handle: Handle, prefix: str = _PREFIX) -> str:
    return f"{prefix}{handle.name}_view"


def _code(handle: Handle, prefix: str = _PREFIX, *, is_frame: bool = False) -> Lines:
    code = {keys: [slot(keys)] if is_frame else each.text.splitlines() for keys, each in handle.snippets.items()}
    hints = [(hint, "int") for hint in handle.hints]
    return render("handle", handle=handle, name=_kind(handle, prefix), p=prefix, code=code, hints=hints)
