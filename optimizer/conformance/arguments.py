"""Lay out a function's arguments as the table from which the test program draws its calls.

The parameters are the fields of one struct. Every number, pointer or object in it, or behind its pointers, is a leaf.
A leaf that occurs once in a call is a variable: the program searches for values of the variables that meet the
clauses, and shrinks them after a failure. Leaves in arrays get their values from the call's seed and their position.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optimizer.frontend.interfaces import Interface, Interfaces, Shape
from optimizer.frontend.uses import Path
from optimizer.library.testing import ArgumentTesting, ObjectTesting

MAX_LEAVES = 4096

_SLOT = 16  # The alignment of each parameter.
_FEW = 16  # The numbers of an array this short are variables.
_DEEPEST = 4  # Pointers further from a parameter are null.
_BYTE = Shape("unsigned", 1)
_NO_HINT = ArgumentTesting()
_STRIDE = re.compile(r"(?i)(inc|ld)[a-z]?|tda|.*(stride|pitch).*")
_SIZE = re.compile(r"(?i)[mnwh]|n[xyz]|.*(size|len|length|rows|cols|columns|width|height|count)\d?")
_ENTRIES = re.compile(r"(?i)n?nz(max)?|.*non_?zeros")

Hints = Mapping[tuple[str, str], ArgumentTesting]
"""By a function of the program, and a parameter or field of it, such as `a.rows`."""


class Untestable(Exception):
    """Why no arguments can be made."""


@dataclass
class Leaf:
    name: str
    """Within its element: `.size`, `[1]`, or nothing."""
    offset: int
    kind: str
    size: int
    role: str = "number"
    is_variable: bool = False
    constants: tuple[float, ...] = ()
    is_closed: bool = False
    """Whether it takes no values but `constants`."""
    range: tuple[float, float] | None = None
    finite: bool = False
    extremes: bool = False
    nullable: bool = False
    target: int = -1
    """The layout behind a pointer, or the maker of an object."""
    variables: int = 0
    """The first leaf of an object's sizes and options."""
    group: int = -1
    """The sizes of one struct share it with the leading dimension that must not be below them."""
    peers: tuple[int, ...] = ()
    """Earlier leaves whose memory or object it may share."""


@dataclass(frozen=True)
class Layout:
    """An element of an array, as `count` leaves from `first` on. Each of the first `fixed` elements has its own."""

    size: int
    first: int
    count: int
    fixed: int


@dataclass(frozen=True)
class Maker:
    """One of a library's `objects`, with its placeholders filled."""

    description: ObjectTesting
    typedef: str
    """Names its type in the program."""
    directives: Mapping[str, str]
    """The `#line` for each of its texts."""


@dataclass
class Table:
    leaves: list[Leaf] = field(default_factory=list)
    layouts: list[Layout] = field(default_factory=list)
    """The first two are those of the parameters and of the result."""
    offsets: list[int] = field(default_factory=list)
    """Of the parameters."""


@dataclass(frozen=True)
class _Place:
    """Where a value lies, and what the function's uses call it."""

    path: Path
    name: str = ""
    offset: int = 0
    is_single: bool = True
    above: tuple[str, ...] = ()
    """The types of the pointers that lead here."""


def tabulate(function: str, unit: Interfaces, hints: Hints, makers: Sequence[Maker]) -> Table:
    """A hint's `type` is the name of one of the unit's typedefs."""
    return _Builder(function, unit, hints, makers).table


class _Builder:
    def __init__(self, function: str, unit: Interfaces, hints: Hints, makers: Sequence[Maker]) -> None:
        self._function, self._unit, self._hints, self._makers = function, unit, hints, makers
        self._interface: Interface = unit.functions[function]
        self._kin: dict[object, list[int]] = {}
        self.table = table = Table(layouts=[Layout(0, 0, 0, 1)] * 2)
        parts: list[tuple[_Place, str]] = []
        end = 0
        for parameter in self._interface.parameters:
            table.offsets.append(end)
            parts += self._flat(_Place((parameter.name,), parameter.name, end), parameter.key)
            end += -(-self._shape(parameter.key).size // _SLOT) * _SLOT
        table.layouts[0] = Layout(max(end, _SLOT), self._add(parts), len(parts), 1)
        result = self._shape(self._interface.result)
        parts = list(self._flat(_Place(("return",)), self._interface.result)) if result.size else []
        table.layouts[1] = Layout(max(result.size, 1), len(table.leaves), len(parts), 1)
        table.leaves += [_bare(place, self._shape(key)) for place, key in parts]
        if not any(leaf.role == "offsets" for leaf in table.leaves):
            for leaf in table.leaves:
                leaf.role = "size" if leaf.role == "entries" else leaf.role

    def _shape(self, key: str) -> Shape:
        return self._unit.shapes.get(key, _BYTE)

    def _marks(self, path: Path, kind: str) -> list[Any]:
        return sorted((value for each, value in self._interface.uses.get(path, ()) if each == kind), key=str)

    def _hint(self, path: Path) -> ArgumentTesting:
        """The function's own, or else that of a function to which the value is passed."""
        for length in range(1, len(path) + 1):
            fields = [step for step in path[length:] if step != "*"]
            receivers = self._marks(path[:length], "parameter")
            for function, name in sorted(receivers, key=lambda receiver: receiver[0] != self._function):
                if hint := self._hints.get((function, ".".join([name, *fields]))):
                    return hint
        return _NO_HINT

    def _maker(self, path: Path, key: str) -> int | None:
        wanted = self._hint(path).object
        fitting = (at for at, maker in enumerate(self._makers) if self._unit.typedefs[maker.typedef] == key)
        return next((at for at in fitting if self._makers[at].description.name == wanted), None)

    def _flat(self, place: _Place, key: str) -> Iterator[tuple[_Place, str]]:
        shape = self._shape(key)
        if self._maker(place.path, key) is not None or shape.kind not in ("record", "array"):
            yield place, key
        elif shape.kind == "record":
            for name, offset, inner in shape.fields:
                path, text = ((*place.path, name), f"{place.name}.{name}") if name else (place.path, place.name)
                yield from self._flat(replace(place, path=path, name=text, offset=place.offset + offset), inner)
        elif shape.count > MAX_LEAVES:
            raise Untestable(f"its arguments have more than {MAX_LEAVES} fields")
        else:
            # The parts of a complex number are not subscripted, so they go by the number's own path.
            path = place.path if "_Complex" in key and "[" not in key else (*place.path, "*")
            inside = replace(place, path=path, is_single=place.is_single and shape.count <= _FEW)
            for at in range(shape.count):
                offset = place.offset + at * self._shape(shape.target).size
                yield from self._flat(replace(inside, name=f"{place.name}[{at}]", offset=offset), shape.target)

    def _add(self, parts: Sequence[tuple[_Place, str]]) -> int:
        """Leaves that lie together. Returns the first."""
        leaves = self.table.leaves
        first = len(leaves)
        leaves += [_bare(place, self._shape(key)) for place, key in parts]
        if len(leaves) > MAX_LEAVES:
            raise Untestable(f"its arguments have more than {MAX_LEAVES} fields")
        structs: dict[Path, list[Leaf]] = {}
        for at, (place, key) in enumerate(parts, first):
            leaf, hint = leaves[at], self._hint(place.path)
            leaf.finite, leaf.extremes = hint.finite, hint.extremes or bool(self._marks(place.path, "special"))
            leaf.range, leaf.is_variable = hint.range, place.is_single
            if (maker := self._maker(place.path, key)) is not None:
                self._object(at, place, maker)
            elif leaf.kind == "pointer":
                self._pointer(at, place, key)
            elif leaf.kind != "other":
                self._number(leaf, place, self._shape(key))
                if place.is_single and _is_field(place.path):
                    structs.setdefault(place.path[:-1], []).append(leaf)
            elif not _is_field(place.path):
                raise Untestable(f"`{place.path[0]}` has the type `{key}`, of which the test can make no values")
            else:
                leaf.is_variable = False
        for number, members in enumerate(structs.values()):
            _relate(members, first + number)
        return first

    def _object(self, at: int, place: _Place, maker: int) -> None:
        leaves, description = self.table.leaves, self._makers[maker].description
        leaf = leaves[at]
        leaf.kind, leaf.target, leaf.variables = "object", maker, len(leaves)
        leaf.constants, leaf.is_closed = (values := self._hint(place.path).values), bool(values)
        leaves += [Leaf(name, 0, "unsigned", 8, "size", is_variable=True) for name in description.sizes]
        leaves += [
            Leaf(name, 0, "signed", 8, is_variable=True, constants=values, is_closed=True)
            for name, values in description.options.items()
        ]
        if place.is_single:
            self._join(at, maker)

    def _join(self, at: int, family: object) -> None:
        self.table.leaves[at].peers = tuple(self._kin.setdefault(family, []))
        self._kin[family].append(at)

    def _pointer(self, at: int, place: _Place, key: str) -> None:
        leaf, path, hint = self.table.leaves[at], place.path, self._hint(place.path)
        target = self._shape(key).target
        if self._shape(target).kind == "void":
            target = self._unit.typedefs.get(hint.type) or next(iter(self._marks(path, "cast")), "")
        shape = self._shape(target)
        if hint.object and self._maker((*path, "*"), target) is None:
            raise Untestable(f"no item of `objects` with the name `{hint.object}` has the type of `{path[0]}`")
        is_used = any(used[: len(path) + 1] == (*path, "*") for used in self._interface.uses)
        if shape.kind == "other" and not _is_field(path):
            raise Untestable(f"`{path[0]}` has the type `{key}`; describe it under `testing.objects`")
        if shape.kind == "other" or place.above.count(target) > is_used or len(place.above) >= _DEEPEST:
            leaf.is_variable = False
            return
        if callees := self._marks(path, "escapes"):
            raise Untestable(f"its footprint is unknown: `{path[0]}` goes to `{callees[0]}`, which has no meaning")
        leaf.nullable = place.is_single and bool(self._marks(path, "tested"))
        # An array that the meaning ignores may still be one to the library.
        is_ignored = not is_used and shape.kind == "real" and _is_field(path)
        is_walked = bool(self._marks(path, "walked")) or is_ignored
        fixed = 0 if is_walked or not place.is_single else max(self._marks(path, "element"), default=0) + 1
        inside = _Place((*path, "*"), is_single=fixed > 0, above=(*place.above, target))
        parts = list(self._flat(inside, target))
        leaf.target = len(self.table.layouts)
        self.table.layouts.append(Layout(0, 0, 0, 0))
        first = self._add(parts * max(fixed, 1))
        self.table.layouts[leaf.target] = Layout(shape.size, first, len(parts), fixed)
        members = self.table.leaves[first : first + len(parts)]
        is_data = all(member.role == "number" and member.kind != "object" for member in members)
        # A number that is passed by its address is not tried inside an array.
        if place.is_single and (shape.kind == "record" or (is_data and fixed != 1)):
            self._join(at, (target, fixed, path[1:], hint.values, hint.range))

    def _number(self, leaf: Leaf, place: _Place, shape: Shape) -> None:
        path, hint = place.path, self._hint(place.path)
        constants = {value for value in self._marks(path, "constant") if value is not None}
        if leaf.kind == "real":
            limit = 1e15 if leaf.size == 4 else 1e30
            leaf.constants = tuple(sorted(value for value in constants if not value or 1 / limit < abs(value) < limit))
        else:
            leaf.constants = tuple(sorted({int(value) for value in constants if abs(value) <= 2**20}))
            leaf.role = hint.role or self._role(place, shape)
        if closed := hint.values or shape.values:
            leaf.constants, leaf.is_closed, leaf.role = tuple(closed), True, "number"

    def _role(self, place: _Place, shape: Shape) -> str:
        path = place.path
        bounds, indexes = self._marks(path, "bound"), self._marks(path, "index")
        if not place.is_single:
            is_paired = indexes or self._marks(path[:-1], "next")
            return "offsets" if bounds and is_paired else "indices" if bounds or indexes else "number"
        name = next(step for step in reversed(path) if step != "*")
        if bounds:
            return "size"
        if _STRIDE.fullmatch(name) or (indexes and self._marks(path, "factor") and not _SIZE.fullmatch(name)):
            return "stride"
        if _ENTRIES.fullmatch(name):
            return "entries"
        return "size" if _SIZE.fullmatch(name) and shape.size > 1 else "number"


def _bare(place: _Place, shape: Shape) -> Leaf:
    kind = shape.kind if shape.kind in ("signed", "unsigned", "real", "pointer") else "other"
    return Leaf(place.name, place.offset, kind, shape.size)


def _is_field(path: Path) -> bool:
    return any(step != "*" for step in path[1:])


def _relate(members: Sequence[Leaf], group: int) -> None:
    """A struct is taken to be valid: no size is negative, no stride is below 1, and no rows overlap."""
    sizes = [leaf for leaf in members if leaf.role == "size"]
    for leaf in members:
        if leaf.role in ("size", "stride"):
            leaf.range = leaf.range or (leaf.role == "stride", 2**20)
            leaf.group = group if len(sizes) > 1 else -1
