"""The flow of data before and after a rewrite, as SVG. Each array is a column, and each loop nest a row across them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePath
from typing import Literal, NamedTuple

from optimizer.ir.expr import Element, Symbol, loads
from optimizer.ir.region import Allocate, Region
from optimizer.ir.stmt import Loop, Origin
from optimizer.ir.walk import loops, statements, stores
from optimizer.pictures.markup import markup, shortened
from optimizer.pictures.passes import Pass, Use, passes
from optimizer.report.summary import count

_MOST_ROWS, _MOST_COLUMNS = 48, 32
_LONGEST_NAME, _LONGEST_LABEL = 18, 42
_LETTER, _NARROW, _WIDEST = 7.3, 28, 520
"""Pixels: of a letter, of a column under a slanted name, and of all columns under level names."""

State = Literal["stored", "own", "gone", "absent"]
"""Of an array in one panel. The fast path allocates its own, which are absent from the original."""


class Link(NamedTuple):
    """Values that stay in an array from one row to a later one."""

    kind: Literal["input", "passed", "result"]
    first: int
    last: int


@dataclass(frozen=True)
class Column:
    name: str
    state: State
    marks: dict[int, Use]
    links: tuple[Link, ...]


class Row(NamedTuple):
    name: str
    label: str
    tip: str


class Bracket(NamedTuple):
    depth: int
    first: int
    last: int
    tip: str


@dataclass(frozen=True)
class Panel:
    title: str
    summary: str
    rows: list[Row]
    columns: list[Column]
    brackets: list[Bracket]


def flow_picture(before: Region, after: Region, source: str = "") -> str:
    """`before` is a region in the normal form, and `after` the same region once scheduled.

    Given the `source` that holds it, the lines of other files are labelled with their names."""
    old, new = list(passes(before.body)), list(passes(after.body))
    theirs, kept = _arrays(old), _buffers(after)
    added = [array for array in _arrays(new) if array not in theirs]
    heirs = {array: each for array in theirs if array not in kept for each in added if each.name == array.name}
    arrays = [*theirs, *(array for array in added if array not in heirs.values())]
    shown = arrays[:_MOST_COLUMNS]
    own = _allocated(after) - _allocated(before)

    first, second = [], []
    for array, name in zip(shown, _names(shown), strict=True):
        heir = heirs.get(array, array)
        first.append(_column(array, name, old, before, "stored" if array in theirs else "absent"))
        second.append(_column(heir, name, new, after, "own" if heir in own else "stored" if heir in kept else "gone"))
    widths = [max(_LETTER * len(column.name) + 18, _NARROW) for column in first]
    is_slanted = sum(widths) > _WIDEST
    return markup(
        "flow.svg",
        panels=[_panel("Before", old, first, source), _panel("After", new, second, source)],
        widths=[_NARROW] * len(widths) if is_slanted else widths,
        slant=max(widths) * 0.7 if is_slanted else 0,
        hidden=count(len(arrays) - len(shown), "more array") if len(arrays) > len(shown) else "",
    )


def _arrays(found: Sequence[Pass]) -> list[Symbol]:
    return list(dict.fromkeys(array for each in found for array in each.uses))


def _buffers(region: Region) -> set[Symbol]:
    """Also those of the statements that the picture leaves out."""
    read: Iterator[Element] = (load for stmt in statements(region.body) for expr in stmt.exprs for load in loads(expr))
    return {element.buffer for element in (*read, *stores(region.body))}


def _allocated(region: Region) -> set[Symbol]:
    return {guard.symbol for guard in region.guards if isinstance(guard, Allocate)}


def _names(arrays: Sequence[Symbol]) -> Iterator[str]:
    """Arrays of one name are numbered, as loops are."""
    seen = Counter[str]()
    for array in arrays:
        name = shortened(array.spelling if re.fullmatch(r"[\w.>-]+", array.spelling) else array.name, _LONGEST_NAME)
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"


def _column(array: Symbol, name: str, found: Sequence[Pass], region: Region, state: State) -> Column:
    marks = {row: each.uses[array] for row, each in enumerate(found[:_MOST_ROWS]) if array in each.uses}
    is_temporary = state == "own" or array in region.scratch
    links, last, is_written = [], -1, False
    for row, use in marks.items():
        if use.reads and (is_written or not is_temporary):
            links.append(Link("passed" if is_written else "input", last, row))
        last, is_written = row, is_written or use.writes
    if is_written and not is_temporary:
        links.append(Link("result", last, min(len(found), _MOST_ROWS)))
    return Column(name, state, marks, tuple(links))


def _panel(title: str, found: Sequence[Pass], columns: list[Column], source: str) -> Panel:
    shown = found[:_MOST_ROWS]
    parts = [count(len(found), "loop nest") + f" (the first {len(shown)} are drawn)" * (len(found) > len(shown))]
    if gone := [column.name for column in columns if column.state == "gone"]:
        parts.append(f"no longer stored: {shortened(', '.join(gone), _LONGEST_LABEL)}")
    return Panel(title, "; ".join(parts), [_row(each, source) for each in shown], columns, list(_brackets(shown)))


def _lines(origins: Sequence[Origin], source: str) -> Iterator[str]:
    files = [PurePath(origin.file if source else "").name for origin in origins]
    for file in dict.fromkeys(files):
        first, *_, last = [origin.line for origin, own in zip(origins, files, strict=True) if own == file] * 2
        word = f"{file}:" if file != PurePath(source).name else "line " if first == last else "lines "
        yield f"{word}{first}" if first == last else f"{word}{first}\N{EN DASH}{last}"


def _row(each: Pass, source: str) -> Row:
    lines = ", ".join(_lines(each.origins, source))
    routines = ", ".join(dict.fromkeys(origin.routine for origin in each.origins if origin.routine))
    label = f"{lines}: {routines}" if routines else lines
    inner = loops((each.nest,))
    traits = {"threads": any(loop.parallel for loop in inner), "vectors": any(loop.vector for loop in inner)}
    tip = f"{each.nest.name}, {label}" + "".join(f"; with {trait}" for trait, holds in traits.items() if holds)
    name = shortened(each.nest.name, _LONGEST_NAME)
    return Row(name, shortened(label, _LONGEST_LABEL - len(name)), tip)


def _brackets(found: Sequence[Pass]) -> Iterator[Bracket]:
    for depth in range(max((len(each.around) for each in found), default=0)):
        within = [(row, each.around[depth]) for row, each in enumerate(found) if len(each.around) > depth]
        for _, run in groupby(within, lambda pair: id(pair[1])):
            (first, loop), *_, (last, _) = list(run) * 2
            tip = f"repeated for each {loop.name}" if isinstance(loop, Loop) else "repeated until it leaves"
            yield Bracket(depth, first, last, tip)
