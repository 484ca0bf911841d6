"""Expressions in the normal form: known values put in, pointers resolved to buffers, fixed loads named."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.analysis.facts import EVERYWHERE, Scope
from optimizer.ir.expr import (
    COMPARISONS,
    FALSE,
    TRUE,
    ZERO,
    Address,
    Apply,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Text,
    Unary,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.handles import Accessor
from optimizer.ir.printing import show
from optimizer.ir.region import TABLE_PITCH, Guard, Refusal, is_fixed
from optimizer.ir.simplify import compare, convert, fold, negate, number, substitute, truth
from optimizer.ir.stmt import Origin
from optimizer.ir.types import INT, LONG, OFFSET, SIZE, VOID, Int, Pointer, Real, Record
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.integers import Integers

_MAX_NODES = 60
"""In the value of a variable that is put in its place."""


@dataclass(frozen=True)
class Place:
    """What holds at one point of the region."""

    known: dict[Symbol, Expr] = field(default_factory=dict)
    """The values of variables, in terms of what cannot change."""
    scope: Scope = EVERYWHERE
    reached_if: tuple[Expr, ...] | None = ()
    """Fixed conditions under which control is sure to come here. None if there are none."""
    library_loops: int = 0
    walked_if: tuple[Expr, ...] | None = None
    """Likewise for the first iteration of the loops around, unless a test of real numbers ends them before."""
    first: dict[Symbol, Expr] = field(default_factory=dict)
    """The values of variables in that iteration."""

    def unsure(self) -> Place:
        return replace(self, reached_if=None, walked_if=None)


class Values:
    def __init__(
        self,
        inputs: Iterable[Symbol],
        written: Collection[Storage],
        names: dict[Expr, Symbol],
        tables: dict[Symbol, Symbol],
        *,
        wraps: bool,
        guards: Iterable[Guard] = (),
    ) -> None:
        """What is not `written` is taken to keep its value. `names` and `tables` have the symbols of the `Let`s."""
        self.assumptions = Assumptions(inputs, guards)
        self.trusted: set[Storage] = set()
        """The storage of which that was relied on."""
        self.indices: set[Symbol] = set()
        self.first_values: dict[Expr, Expr] = {}
        """The numbers that the function gives to inputs which the region then changes."""
        self.pointers: dict[Element, set[Element]] = {}
        """Where each use of a pointer in memory has led."""
        self.origin: Origin | None = None
        self.counts: Mapping[Symbol, Symbol] = {}
        self.even: dict[Element, Symbol] = {}
        """The lengths of first rows that stand for those of all rows."""
        self.aliases: Mapping[Symbol, Symbol] = {}
        """For pointers in objects, the inputs that most likely equal them."""
        self.walked: dict[Symbol, tuple[Expr, ...]] = {}
        """For the indices of loops, the `walked_if` before them."""
        self.offsets: dict[tuple[Poly, ...], Symbol] = {}
        """The arrays in which guards note where a counter stands in each row."""
        self.small: set[Storage] = set()
        """Arrays of unsigned 64-bit offsets, of which a guard will show that they are small."""
        self.hints: dict[Apply, Symbol] = {}
        """For the first value of each hint of a handle, the buffer that stands for the hint."""
        self.made: set[Symbol] = set()
        """The handles of the objects that the region creates."""
        self._calls: dict[Expr, int] = {}
        self._written = written
        self._inline: set[Symbol] = set()
        self._names = names
        self._tables = tables
        self._wraps = wraps
        self._handles: dict[Element, Expr] = {}
        """Those that guards have loaded since a variable took them."""
        self._objects: set[tuple[Expr, Expr]] = set()

    def integers(self, place: Place, *, may_guard: bool = True) -> Integers:
        return Integers(self.assumptions, place.scope, self._wraps, may_guard)

    def of(self, expr: Expr, place: Place) -> Expr:
        match expr:
            case Symbol():
                value = place.known.get(expr, expr)
                return self._handles.get(value, value) if isinstance(value, Element) else value
            case Element():
                return self._load(expr, place)
            case Apply(Accessor() as accessor, (handle, *further)):
                if accessor.makes:
                    handle = Const(self._calls.setdefault(handle, len(self._calls)), handle.type)
                view = self._view(accessor, handle, place)
                return self._member(accessor, view, further, expr, place) if accessor.member else TRUE
            case Address(Element() as element):
                if not element.path:
                    return self.of(Binary("+", element.base, element.index, element.base.type), place)
                return self._fixed_pointer(Address(self.element(element, place), expr.type), element.path[-1].name)
            case Select(condition, then, orelse):
                condition = self.condition(condition, place)
                if (known := number(condition)) is not None:
                    return self.of(then if known else orelse, place)
                return fold(
                    Select(condition, self.of(then, place.unsure()), self.of(orelse, place.unsure()), expr.type)
                )
            case Binary("&&" | "||") | Unary("!"):
                return self.condition(expr, place)
            case Binary("+", left, right, Pointer()):
                buffer, offset = self.pointer(self.of(left, place))
                return moved(buffer, offset + self.integers(place).residue(self.of(right, place), 64))
            case Binary(op, left, right) if isinstance(left.type, Pointer):
                return self._relate(op, self.of(left, place), self.of(right, place), expr)
        return fold(expr.map(lambda operand: self.of(operand, place)))

    def condition(self, expr: Expr, place: Place, *, may_guard: bool = False) -> Expr:
        match expr:
            case Binary("&&" | "||" as op, left, right):
                left = self.condition(left, place, may_guard=may_guard)
                if (known := number(left)) is not None and bool(known) == (op == "||"):
                    return left
                rest = place if known is not None else place.unsure()
                return fold(Binary(op, left, self.condition(right, rest, may_guard=may_guard), expr.type))
            case Unary("!", operand):
                return negate(self.condition(operand, place, may_guard=may_guard))
        condition = self.integers(place, may_guard=may_guard).condition(truth(self.of(expr, place)))
        hints = {symbol: symbol.hint for symbol in symbols(condition) if symbol.hint}
        if hints and (likely := number(substitute(condition, hints))) is not None:  # noqa: SIM102
            if self.assumptions.assume(condition if likely else negate(condition)):
                return Const(int(likely), condition.type)
        return condition

    def element(self, element: Element, place: Place) -> Element:
        buffer, offset = self.buffer(self.of(element.base, place))
        index = offset + self.integers(place).residue(self.of(element.index, place), 64)
        if buffer.storage == "table" and element.path and not isinstance(element.type, Pointer):
            raise Refusal("varying-pointer", self.origin, f"it uses a member of what the rows of `{buffer.name}` hold")
        resolved = Element(buffer, index, element.type, element.path)
        if isinstance(element.type, Pointer):
            self.pointers.setdefault(element, set()).add(resolved)
        return resolved

    def pointer(self, value: Expr) -> tuple[Expr, Poly]:
        match value:
            case Binary("+", base, Poly() as offset):
                return base, offset
        return value, ZERO

    def distance(self, start: Expr, end: Expr) -> Poly | None:
        """Between two pointers that a loop compares, such as the ends of a range."""
        if start == end:
            return ZERO
        is_fixed = all(isinstance(each, Symbol) and each in self.assumptions.fixed for each in (start, end))
        if not is_fixed or start.type != end.type or start.type == Pointer(VOID):
            return None
        return self.integers(Place()).exact(self.named(Binary("-", end, start, LONG), "length"))

    def buffer(self, value: Expr) -> tuple[Symbol, Poly]:
        """A fixed part of an array, such as `work + n`, is a buffer of its own: guards tell the parts apart."""
        base, offset = self.pointer(value)
        if isinstance(base, Cast | Select) and self.assumptions.can_guard(base):
            base = self._fixed_pointer(base, min((s.name for s in symbols(base)), default="p"))
        if isinstance(base, Element) and (table := self._table(base)):
            return table, Poly.of(base.index) * TABLE_PITCH + offset
        if isinstance(base, Symbol) and base.storage in ("heap", "hint"):
            return base, offset
        if not isinstance(base, Symbol) or base not in self.assumptions.fixed:
            cause = (
                f"the pointer `{show(base)}` is not known before the code runs, so no guard can test what it overlaps"
            )
            raise Refusal("varying-pointer", self.origin, cause)
        if offset.constant is None and base not in self._inline and self.assumptions.can_guard(offset):
            return self.named(moved(base, offset - offset.offset), base.name), Poly.of(offset.offset)
        return base, offset

    def settled(self, value: Expr, name: str) -> Expr | None:
        """What may stand for a variable with this value from here on, if anything."""
        if isinstance(value, Const | Text) or (isinstance(value, Symbol) and is_fixed(value, self.assumptions.fixed)):
            return value
        if isinstance(value.type, Real):
            return self.named(value, name) if self.assumptions.can_guard(value) else None
        return value if self.is_steady(value) else None

    def is_steady(self, value: Expr) -> bool:
        """Whether it has one value wherever its loop indices do."""
        parts = list(nodes(value))
        loaded = {storage_of(part) for part in parts if isinstance(part, Element)}
        variables = (part for part in parts if isinstance(part, Symbol) and part not in self.indices)
        variables = (variable for variable in variables if variable.storage != "heap")
        if len(parts) > _MAX_NODES or not all(is_fixed(variable, self.assumptions.fixed) for variable in variables):
            return False
        if any(storage in self._written for storage in loaded) or any(
            isinstance(p.type, Real) and isinstance(p, Element) for p in parts
        ):
            return False
        self.trusted |= loaded
        return True

    def _table(self, row: Element) -> Symbol | None:
        """The buffer that stands for all rows of an array of pointers which the region leaves as it is."""
        assert isinstance(row.type, Pointer)
        levels = row.buffer.levels + 1
        target = row.type.target.target if isinstance(row.type.target, Pointer) and levels == 1 else row.type.target
        getters = (*row.buffer.getters, *row.path)
        if getters and not (len(getters) == levels < 3 and all(getter.is_getter for getter in getters)):
            return None
        is_plain = isinstance(target, Int | Real) or (isinstance(target, Record) and len(getters) == 1)
        if not is_plain or row.buffer.storage == "heap" or loads(row.index) or not self.is_steady(row):
            return None
        if row.buffer not in self._tables:
            self._tables[row.buffer] = Symbol(row.buffer.name, row.type, "table", levels=levels, getters=getters)
        outermost = next((array for array, table in self._tables.items() if table is row.buffer), row.buffer)
        self.assumptions.define(self._tables[row.buffer], outermost)
        return self._tables[row.buffer]

    def _load(self, raw: Element, place: Place) -> Expr:
        base = self.of(raw.base, place)
        if isinstance(base, Text) and isinstance(
            letter := fold(Element(base, self.of(raw.index, place), raw.type)), Const
        ):
            return letter
        element = self.element(raw, place)
        if of_row := self._inline_row(element) or self._row_length(element):
            return of_row
        is_row = element.buffer in self._tables and isinstance(element.type, Pointer)
        if storage_of(element) in self.small:
            return Cast(Cast(element, OFFSET), element.type)
        if is_row or element.buffer.storage in ("table", "heap", "hint"):
            return element
        if storage_of(element) in self._written or not self.assumptions.can_guard(element.index):
            return element
        is_loaded = self._names.get(element) in self.assumptions.fixed
        is_variable = element.buffer.spelling.startswith("&") and element.index == ZERO
        is_member = element.path and (is_variable or (element.base, element.index) in self._objects)
        if not is_loaded and not is_member:
            conditions = place.reached_if
            if conditions is None and element.path and place.walked_if is not None:
                conditions = (*place.walked_if, is_set(element.buffer))
            if conditions is None or not all(map(self.assumptions.assume, conditions)):
                return element
        self._objects.add((element.base, element.index))
        self.trusted.add(storage_of(element))
        return self.alias(self.named(element, "_".join([element.buffer.name, *(each.name for each in element.path)])))

    def _view(self, accessor: Accessor, raw: Expr, place: Place) -> Symbol:
        """Guards acquire a handle that the program is sure to use, or that a solver uses unless it has converged."""
        kind = accessor.handle
        handle = self.of(raw, place)
        if isinstance(handle, Element):
            loaded = self._handles[handle] = self._load(handle, self._sure_of(handle, place))
            handle = loaded
        value = Apply(Accessor(kind.name, 0, handle=kind), (handle, FALSE), INT)
        if (known := self._names.get(value)) in self.assumptions.fixed:
            return known
        conditions = place.reached_if if kind.members and not (accessor.makes or handle in self.made) else ()
        if conditions is None and place.walked_if is not None and isinstance(handle.type, Pointer):
            conditions = (*place.walked_if, compare("!=", handle, Const(0, handle.type)))
        if not self.assumptions.can_guard(handle):
            cause = f"the `{kind.name}` `{show(handle)}` is not known before the code runs, so no guard can test it"
            raise Refusal("varying-pointer", self.origin, cause)
        if conditions is None or not all(map(self.assumptions.assume, conditions)):
            cause = f"it uses the `{kind.name}` `{show(handle)}` only under a condition, so no guard may test it"
            raise Refusal("precondition", self.origin, cause)
        return self.named(value, f"{min((each.name for each in symbols(handle)), default=kind.name)}_view")

    def _member(self, accessor: Accessor, view: Symbol, further: list[Expr], raw: Expr, place: Place) -> Expr:
        name = f"{view.name.removesuffix('_view')}_{accessor.member}"
        if accessor.member in accessor.handle.hints:
            return self.hints.setdefault(Apply(accessor, (view,), INT), Symbol(name, raw.type, "hint"))
        arguments = [self.of(each, place) for each in further]
        if not all(map(self.assumptions.can_guard, arguments)):
            cause = f"it asks for `{accessor.name}` with an argument that is not known before the code runs"
            raise Refusal("varying-pointer", self.origin, cause)
        member = self.named(Apply(replace(accessor, guess=None), (view, *arguments), raw.type), name)
        self.made |= {member} if accessor.makes else set()
        if accessor.guess is None:
            return member
        if not self.assumptions.assume(compare("==", member, guess := Const(accessor.guess, raw.type))):
            raise Refusal("precondition", self.origin, f"its calls disagree on the `{accessor.name}` of one object")
        return guess

    def _sure_of(self, handle: Element, place: Place) -> Place:
        """Where guards may load a handle, though the program might not: from a variable, or for a solver."""
        if handle.buffer.spelling.startswith("&") and handle.index == ZERO:
            return replace(place, reached_if=())
        if place.reached_if is None and place.walked_if is not None:
            return replace(place, reached_if=(*place.walked_if, is_set(handle.buffer)))
        return place

    def alias(self, pointer: Symbol) -> Symbol:
        other = self.aliases.get(pointer)
        return other if other and self.assumptions.assume(compare("==", pointer, other)) else pointer

    def _inline_row(self, element: Element) -> Expr | None:
        """Containers that consist of their elements lie one after the other, as the rows of a matrix do."""
        getter, count = element.path[0] if len(element.path) == 1 else None, self.counts.get(element.buffer)
        if not (getter and getter.is_inline and getter.count):
            return None
        if element.buffer not in self._inline and not (count and self.assumptions.require(Poly.of(count) - 1)):
            return None
        name, first = element.buffer.name, replace(element, index=ZERO)
        width = self.integers(Place()).exact(self.named(replace(first, type=SIZE, path=(getter.count,)), f"{name}_row"))
        assert width
        self._inline.add(start := self.named(first, name))
        return moved(start, Poly.of(element.index) * width)

    def _row_length(self, element: Element) -> Symbol | None:
        """In a container of containers, that of the first. A guard will compare all the others with it."""
        count, is_getter = self.counts.get(element.buffer), len(element.path) == 1 and element.path[0].is_getter
        if not (count and is_getter and isinstance(element.type, Int)) or self.assumptions.can_guard(element.index):
            return None
        if not self.assumptions.require(Poly.of(count) - 1):
            return None
        first = replace(element, index=ZERO)
        self.even[first] = self.named(first, f"{element.buffer.name}_{element.path[0].name}")
        return self.even[first]

    def _fixed_pointer(self, value: Expr, name: str) -> Expr:
        return self.named(value, name) if all(map(self.assumptions.can_guard, value.operands)) else value

    def named(self, value: Expr, name: str) -> Symbol:
        if value not in self._names:
            self._names[value] = Symbol(name, value.type)
        self.assumptions.define(self._names[value], value)
        return self._names[value]

    def _relate(self, op: str, left: Expr, right: Expr, raw: Binary) -> Expr:
        """Two pointers into one buffer compare as their offsets do."""
        (base, offset), (other, other_offset) = self.pointer(left), self.pointer(right)
        if op == "same-array":
            return Const(int(base == other), raw.type)
        if op in ("==", "!=") and any(
            _is_heap(one) and number(two) == 0 for one, two in ((base, right), (other, left))
        ):
            return Const(int(op == "!="), raw.type)
        if op in ("==", "!=") and number(right) == 0:  # A null pointer cannot be moved.
            return fold(Binary(op, base, right, raw.type))
        if base != other and op == "-" and (gap := self.distance(other, base)):
            return convert(offset + gap - other_offset, raw.type)
        if base != other:
            return Binary(op, left, right, raw.type)
        return compare(op, offset, other_offset) if op in COMPARISONS else convert(offset - other_offset, raw.type)


def _is_heap(pointer: Expr) -> bool:
    pointer = pointer.operand if isinstance(pointer, Cast) else pointer
    return isinstance(pointer, Symbol) and pointer.storage == "heap"


def is_set(pointer: Symbol) -> Expr:
    return compare("!=", pointer, Const(0, pointer.type))


def moved(base: Expr, offset: Poly) -> Expr:
    return Binary("+", base, offset, base.type) if offset.terms else base


def is_plain_number(symbol: Symbol) -> bool:
    """Whether its hint is worth a guard of its own: a unit factor, a zero offset, or an option's letter."""
    if symbol.hint is None or symbol.storage == "macro":
        return False
    if isinstance(symbol.type, Int):
        return symbol.type.bits == 8 or symbol.hint.value in (-1, 0, 1)
    return isinstance(symbol.type, Real) and symbol.hint.value in (-1, 1)
