"""The memory that an iteration of a distributed loop leaves its results in, as C that lists the pieces."""

from __future__ import annotations

import re
from collections.abc import Collection, Set
from dataclasses import dataclass

from optimizer.backend.rendering import Lines, indented
from optimizer.frontend.text import words_of
from optimizer.ir.expr import Address, Element, Expr, Symbol, loads, symbols
from optimizer.ir.printing import SUM, UNARY, Printer
from optimizer.ir.region import Refusal
from optimizer.ir.types import Int, Real
from optimizer.promised.trace import Range, Store, is_known, root

_SECTION = re.compile(r"(?P<array>.*)\[(?P<first>(?:[^][?:]|::|\[[^][]*\])*):(?P<count>(?:[^][?:]|::|\[[^][]*\])+)\]")


@dataclass(frozen=True)
class Section:
    """Consecutive elements, in the user's words."""

    first: str
    count: str

    @staticmethod
    def of(text: str) -> Section:
        if parts := _SECTION.fullmatch(text):
            return Section(f"{parts['array']}[{parts['first'].strip() or 0}]", parts["count"].strip())
        return Section(text, "1")

    @property
    def name(self) -> str:
        return words_of(self.first.partition("[")[0])[-1]


class Site(Printer):
    """Spells what is known where the loop starts."""

    def __init__(self, prefix: str) -> None:
        self.indices: dict[Symbol, str] = {}
        self._prefix = prefix

    def index(self, symbol: Symbol) -> str:
        return self.indices.setdefault(symbol, f"{self._prefix}{symbol.name}{len(self.indices)}")

    def name(self, symbol: Symbol) -> str:
        return self.indices.get(symbol) or (f"({symbol.spelling})" if symbol.spelling else symbol.name)


def name_of(place: Symbol | Element) -> str:
    """Of the variable or the member that its array is known by. `?` if that is not known."""
    return place.name if isinstance(place, Symbol) else name_behind(place.base)


def name_behind(pointer: Expr) -> str:
    """The same for what a pointer points to."""
    if isinstance(own := root(pointer), Element):
        fields = [field.name for field in own.path if not field.is_getter]
        return fields[-1] if fields else name_of(own)
    return name_of(own.place) if isinstance(own, Address) else own.name if isinstance(own, Symbol) else "?"


def names_of(place: Symbol | Element) -> set[str]:
    """With those of the members that it is part of."""
    if isinstance(place, Symbol):
        return {place.name}
    outer = place.base.place if isinstance(place.base, Address) else None
    return {name_of(place), *(field.name for field in place.path), *(names_of(outer) if outer else ())}


def is_named(place: Symbol | Element, name: str, variables: Collection[str]) -> bool:
    """Whether a declaration's `name` means it. One that starts with a variable means nothing outside that variable."""
    words = words_of(name)
    holders = {symbol.name for symbol in symbols(place if isinstance(place, Symbol) else place.base)}
    return words[-1] in names_of(place) and (words[0] not in variables or words[0] in holders)


def is_common(store: Store, counter: Symbol, steady: Set[Symbol]) -> bool:
    """Whether its place does not depend on the iteration."""
    ranges = [step for step in store.way if isinstance(step, Range)]
    known = set(steady)
    for each in ranges:
        known |= {each.index} if is_known(each.start, known) else set()
    return isinstance(store.place, Symbol) or (is_known(store.place, known) and counter not in symbols(store.place))


def listed(store: Store, known: Set[Symbol], written: Collection[Element], printer: Site, piece: str) -> Lines:
    """The loops and tests that lead to its places, around a call of `piece`.

    A test that cannot be made ahead is taken to hold. What follows it may then load nothing."""
    assert isinstance(store.place, Element)
    place, known = _whole(store.place, store), set(known)
    heads: list[str] = []
    is_sure = True

    def is_at_hand(expr: Expr) -> bool:
        read = [load for load in loads(expr) if load is not place]
        is_safe = is_sure or all(_is_header(load) for load in read)
        return is_known(expr, known) and is_safe and not any(_may_meet(a, b) for a in read for b in written)

    for step in store.way:
        if isinstance(step, Range) and is_at_hand(step.start) and is_at_hand(step.stop):
            known.add(step.index)
            if step.index in _needed(place, store):
                index = printer.index(step.index)
                heads.append(f"for ({index} = {printer(step.start)}; {index} < {printer(step.stop, SUM)}; {index}++)")
            else:
                heads.append(f"if ((long){printer(step.start, UNARY)} < {printer(step.stop, SUM)})")
        elif isinstance(step, Expr) and is_at_hand(step):
            heads.append(f"if ({printer(step)})")
        else:
            is_sure = False
    if not is_at_hand(place):
        raise unknown(store)
    lines = [f"{piece}&{printer(place, UNARY)}, sizeof {printer(place, UNARY)});"]
    for head in reversed(heads):
        lines = [head, *indented(lines)]
    return lines


def unknown(store: Store) -> Refusal:
    name = name_of(store.place)
    what = "memory" if name == "?" else f"`{name}`"
    hint = f"name the part with `results({name.replace('?', 'out')}[first : count])`, or a work array with `scratch`"
    return Refusal("promise", store.origin, f"it is not known where an iteration writes {what}; {hint}")


def _whole(place: Element, store: Store) -> Element:
    """A member that is an array counts as one place, unless its subscript is all that varies."""
    if not isinstance(place.type, Int | Real):
        cause = f"what it stores in `{name_of(place)}` may be an address, which means nothing to another rank"
        raise Refusal("promise", store.origin, cause)
    base = place.base
    if isinstance(base, Address) and isinstance(base.place, Element) and not place.path:
        is_array = any(field.length for field in base.place.path[-1:])
        return base.place if is_array and symbols(base.place.index) else place
    return place


def _needed(place: Element, store: Store) -> set[Symbol]:
    """The indices that anything depends on."""
    parts = ((step.start, step.stop) if isinstance(step, Range) else (step,) for step in store.way if step is not None)
    return set(symbols(place)).union(*(symbols(expr) for part in parts for expr in part))


def _is_header(load: Element) -> bool:
    """Such as `g->rows` or `v.data()`, or the pointer to a row."""
    return not isinstance(load.type, Int) or not symbols(load.index)


def _may_meet(load: Element, store: Element) -> bool:
    return root(load.base) == root(store.base) and load.path == store.path and load.type == store.type
