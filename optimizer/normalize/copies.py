"""The values of a region that reads flat copies of its adjacency lists.

Inside a walk, the cursor stands for "what it is at this entry". A load that follows from the cursor, the row and
memory that nothing writes becomes an element of a column, which an inspector fills by the same load.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from optimizer.analysis.accesses import storage_of
from optimizer.ir.expr import (
    ZERO,
    Address,
    Apply,
    Binary,
    Cast,
    Element,
    Expr,
    Poly,
    Pure,
    Select,
    Symbol,
    nodes,
    symbols,
)
from optimizer.ir.lists import POSITION, ROW, Column, Lists, Query, Walk, column_of, key_of, lists_of, query_of
from optimizer.ir.printing import show
from optimizer.ir.region import Guard, Let, Refusal, is_fixed
from optimizer.ir.simplify import convert, fold, number
from optimizer.ir.types import INT, LONG, SIZE, Int, Pointer, Real, Type
from optimizer.ir.walk import ordered
from optimizer.normalize.values import Place, Values

_UNSIGNED = Int("unsigned", 32, signed=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class AtEntry(Pure):
    """Takes the index of a walk's loop, and gives what `value` is at that entry."""

    value: Expr


@dataclass(eq=False)
class Frame:
    """One loop that walks a list."""

    index: Symbol
    cursor: Symbol
    row: Symbol | None = None
    """The index of the loop whose iterations are the rows."""
    key: Poly | None = None
    """Or the number of its list, where all lists of a container are copied."""
    walk: Walk | None = None
    lists: Symbol | None = None
    rows: Symbol | None = None
    """The array whose elements hold the lists."""
    is_whole: bool = False
    """Whether it goes from the start of a container to its end."""
    is_free: bool = False
    """Whether an inspector may go through all these lists, whatever the program does."""
    is_reached: bool = False
    """Whether the program is sure to come to its first row."""
    values: dict[Symbol, Expr] = field(default_factory=dict)
    """Of its columns."""

    def at_entry(self, value: Expr) -> Apply:
        return Apply(AtEntry(f"<{show(value)}>", 0, value=value), (Poly.of(self.index),), value.type)


class CopiedValues(Values):
    @cached_property
    def frames(self) -> dict[Symbol, Frame]:
        """By their indices."""
        return {}

    @cached_property
    def columns(self) -> set[Symbol]:
        return set()

    def frame(self, variable: Symbol) -> Frame:
        """Walks with one kind of cursor share its symbol, so that equal walks share a copy."""
        cursor = self._names.setdefault(Apply(Pure("cursor", 0), (), variable.type), Symbol("entry", variable.type))
        self.indices.add(index := Symbol(variable.name, LONG))
        return self.frames.setdefault(index, Frame(index, cursor))

    def of(self, expr: Expr, place: Place) -> Expr:
        match expr:
            case Apply(Query(), arguments):
                return self._query(replace(expr, arguments=tuple(self._operand(a, place) for a in arguments)), place)
            case Address(Element() as element) if element.path:
                if (whole := self._unplaced(element, place)) is not None:
                    address = Address(whole, expr.type)
                    return self._deferred(address) or address
        return super().of(expr, place)

    def element(self, element: Element, place: Place) -> Element:
        whole = self._unplaced(element, place)
        if whole is not None and (found := self._vertex(whole) or self._tabled(whole, place)):
            return found
        if whole is not None and not isinstance(self.pointer(whole.base)[0], Symbol):
            cause = "it changes the entries of a list, or what they point to, and only those that stay can be copied"
            raise Refusal("varying-pointer", self.origin, cause)
        return super().element(element, place)

    def _load(self, raw: Element, place: Place) -> Expr:
        if (whole := self._unplaced(raw, place)) is None:
            return super()._load(raw, place)
        return self._vertex(whole) or self._deferred(whole) or self.element(raw, place)

    def _row_length(self, element: Element) -> Symbol | None:
        return None

    def _unplaced(self, raw: Element, place: Place) -> Element | None:
        """With no buffer, if a walk or a library leads to it."""
        base, index = self.of(raw.base, place), self.of(raw.index, place)
        if not any(_is_at_entry(node) or query_of(node) for node in (*nodes(base), *nodes(index))):
            return None
        base, offset = self.pointer(base)
        whole = fold(Element(base, offset + self.integers(place).residue(index, 64), raw.type, raw.path))
        assert isinstance(whole, Element)
        return whole

    def _operand(self, operand: Expr, place: Place) -> Expr:
        value = self.of(operand, place)
        if not isinstance(value.type, Int):
            return value
        integers = self.integers(place)
        exact = integers.exact(value) if value.type.bits < 64 else None
        return integers.residue(value, 64) if exact is None else exact

    def _query(self, call: Apply, place: Place) -> Expr:
        if (query := query_of(call)) and query.is_array and is_fixed(call, self.assumptions.fixed):
            return self._asked(call, place)
        if (deferred := self._deferred(call)) or isinstance(call.type, Pointer):
            return deferred or call
        if all(is_fixed(each, self.assumptions.fixed) for each in call.arguments) and key_of(call) is None:
            return self._asked(call, place)
        return self._table_of(call, place, may_narrow=True) or call

    def _asked(self, call: Apply, place: Place) -> Symbol:
        """A number such as that of the vertices, or the start of an array."""
        assert isinstance(call.routine, Query)
        has_keys = not call.routine.is_array or any(frame.is_reached for frame in self.frames.values())
        is_known = self._names.get(call) in self.assumptions.fixed
        if not (is_known or (is_at_hand(call) and has_keys) or self.is_reached(place)):
            cause = f"it calls `{call.routine.title}` only under a condition, so no guard may do so"
            raise Refusal("precondition", self.origin, cause)
        return self.named(call, call.routine.title.rpartition("::")[2])

    def is_reached(self, place: Place) -> bool:
        """Given the guards that this adds."""
        conditions = place.walked_if if place.reached_if is None else place.reached_if
        return conditions is not None and all(map(self.assumptions.assume, conditions))

    def keyed(self, expr: Expr, place: Place) -> tuple[Poly, Poly] | None:
        """The number of the vertex or the container's element that it is about, and how many there are."""
        for node in nodes(expr):
            size: Expr | None = None
            match node.place if isinstance(node, Address) else node:
                case Apply(Query() as query, arguments) as call if (key := key_of(call)) is not None:
                    given = tuple(arguments[at] for at in query.sized)
                    if all(is_fixed(each, self.assumptions.fixed) for each in given):
                        size = self._asked(Apply(Query(query.size, 1, title="vertices"), given, SIZE), place)
                case Element(Symbol() as array, Poly() as key) | Binary("+", Symbol() as array, Poly() as key):
                    size = self.counts.get(array)
            if size is not None and key is not None and (count := self.integers(Place()).exact(size)) is not None:
                return key, count
        return None

    def _tabled(self, whole: Element, place: Place) -> Element | None:
        is_stored = query_of(whole.base) and number(whole.index) == 0 and isinstance(whole.type, Int | Real)
        found = self._table_of(whole, place, may_narrow=False) if is_stored else None
        return found if isinstance(found, Element) else None

    def _table_of(self, value: Expr, place: Place, *, may_narrow: bool) -> Expr | None:
        """An element of the array that has the value for each key."""
        call = value.base if isinstance(value, Element) else value
        if (found := self.keyed(call, place)) is None:
            return None
        key, count = found
        frame = Frame(ROW, ROW, key=key)
        if (source := self.source(value, frame)) is None or not (is_at_hand(source) or self.is_reached(place)):
            return None
        frame.lists = self.named(Apply(Lists("keys", 0, given=(), walk=None), (ZERO, count), INT), "keys")
        return self._column(frame, source, key, may_narrow=may_narrow)

    def _vertex(self, whole: Element) -> Element | None:
        """Where an entry points to one of the rows, the region gets the subscript of that row."""
        if not (frame := self._frame_of(whole.base)) or not (frame.lists and frame.rows and _is_at_entry(whole.base)):
            return None
        source = self.source(whole.base, frame)
        if not isinstance(source, Element) or source.type != frame.rows.type or number(whole.index) != 0:
            return None
        at = Poly.of(self._column(frame, source, Poly.of(frame.index), origins=frame.rows))
        return Element(frame.rows, at, whole.type, whole.path)

    def _deferred(self, value: Expr) -> Expr | None:
        """If the inspector can work it out: its element of a column, or for a pointer what it is at that entry."""
        if (frame := self._frame_of(value)) is None or (source := self.source(value, frame)) is None:
            return None
        if frame.lists is None or not isinstance(value.type, Int | Real):
            return frame.at_entry(source)
        return self._column(frame, source, Poly.of(frame.index), may_narrow=True)

    def without_cursors(self, expr: Expr) -> Expr:
        """A cursor that is a number may itself be of use."""
        if _is_at_entry(expr) and isinstance(expr.type, Int):
            return self._deferred(expr) or expr
        return expr.map(self.without_cursors) if expr.operands else expr

    def _frame_of(self, value: Expr) -> Frame | None:
        indices = (Poly.of(node.operands[0]).atom for node in nodes(value) if _is_at_entry(node))
        return next(
            (self.frames[index] for index in indices if isinstance(index, Symbol) and index in self.frames), None
        )

    def source(self, value: Expr, frame: Frame) -> Expr | None:
        """As the inspector spells it. None if the region may change it."""

        def unwrapped(expr: Expr) -> Expr:
            if (
                isinstance(expr, Apply)
                and isinstance(expr.routine, AtEntry)
                and expr == frame.at_entry(expr.routine.value)
            ):
                return expr.routine.value
            if isinstance(expr, Poly) and expr == frame.key:
                return Poly(Poly.of(ROW).terms, expr.type)
            return ROW if expr is frame.row else expr.map(unwrapped)

        source, fixed = unwrapped(value), (self.assumptions.fixed - self.columns) | {ROW, frame.cursor}
        if not all(is_fixed(symbol, fixed) and symbol.storage != "table" for symbol in symbols(source)):
            return None
        members = {path[-1] for _, path in self._written if path}
        for node in nodes(source):
            if isinstance(node, Select) or (isinstance(node, Binary) and node.op in ("&&", "||")):
                return None
            moved = (each for each in node.operands if each.type == POSITION and not query_of(each))
            if query_of(node) and any(each is not frame.cursor for each in moved):
                return None
            if isinstance(node, Element) and isinstance(node.base, Symbol) and node.base is not frame.cursor:
                if storage_of(node) in self._written:
                    return None
                self.trusted.add(storage_of(node))
            elif isinstance(node, Element) and frame.cursor is not ROW and not members.isdisjoint(node.path[-1:]):
                return None
        return source

    def begin(self, frame: Frame, walk: Walk, first: Poly, stop: Poly) -> Symbol:
        """The offsets of its lists."""
        given = _given(walk.parts, frame)
        lists = Apply(Lists("lists", 0, given=given, walk=walk), (first, stop, *given), INT)
        frame.walk, frame.lists = walk, self.named(lists, "entries")
        offsets = Apply(Column("offsets", 0, given=(), value=None), (frame.lists,), Pointer(INT))
        self.columns.add(symbol := self.named(offsets, "offsets"))
        return symbol

    def _column(
        self, frame: Frame, source: Expr, at: Poly, *, may_narrow: bool = False, origins: Symbol | None = None
    ) -> Expr:
        assert frame.lists
        type_: Type = INT if origins else source.type
        if may_narrow and isinstance(type_, Int) and type_.bits == 64:
            type_ = INT if type_.signed else _UNSIGNED
        given = _given((source, *([origins] if origins else [])), frame)
        column = Column("column", 0, given=given, value=source, origins=origins)
        self.columns.add(symbol := self.named(Apply(column, (frame.lists, *given), Pointer(type_)), _name(source)))
        frame.values[symbol] = source
        element = Element(symbol, at, type_)
        return element if origins else convert(element, source.type)


def copied(guards: Iterable[Guard]) -> dict[Symbol, Apply]:
    """The lists of a region, and their columns."""
    lets = ((guard.symbol, guard.value) for guard in guards if isinstance(guard, Let))
    return {s: value for s, value in lets if isinstance(value, Apply) and (lists_of(value) or column_of(value))}


def _given(exprs: tuple[Expr, ...], frame: Frame) -> tuple[Symbol, ...]:
    return tuple(ordered({symbol for expr in exprs for symbol in symbols(expr)} - {ROW, frame.cursor}))


def _name(source: Expr) -> str:
    if isinstance(source, Element) and source.path:
        return source.path[-1].name
    titles = (query.title.rpartition("::")[2] for node in nodes(source) if (query := query_of(node)))
    return next((title for title in titles if title.isidentifier()), "listed")


def _is_at_entry(expr: Expr) -> bool:
    return isinstance(expr, Apply) and isinstance(expr.routine, AtEntry)


def is_at_hand(expr: Expr) -> bool:
    """Whether all that it asks about is sure to exist: the program's variables, and the row in hand."""
    operands = (each for node in nodes(expr) if query_of(node) for each in node.operands)
    return all(
        each.type == POSITION or ROW in symbols(each) or (isinstance(each, Symbol) and each.spelling.startswith("&"))
        for each in operands
    )


def unresolved(expr: Expr) -> Iterator[Expr]:
    """What only an inspector could evaluate."""
    return (node for node in nodes(expr) if _is_at_entry(node) or query_of(node) or node.type == POSITION)


def uncast(expr: Expr) -> Expr:
    if isinstance(expr, Poly) and expr.atom:
        return uncast(expr.atom)
    return uncast(expr.operand) if isinstance(expr, Cast) else expr
