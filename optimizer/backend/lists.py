"""The inspectors that copy adjacency lists into arrays. They stand among the guards of a fast path."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Address, Apply, Binary, Cast, Element, Expr, Poly, Symbol, loads, nodes, symbols
from optimizer.ir.lists import POSITION, ROW, Column, Copied, Lists, Walk, query_of
from optimizer.ir.printing import SUM, UNARY
from optimizer.ir.region import Disjoint, Extent, Guard, Let, Scan
from optimizer.ir.simplify import substitute
from optimizer.ir.types import Pointer, size_of
from optimizer.normalize.form import guard_symbols

Measure = Callable[[Extent], tuple[Lines, str, str]]
"""Gives the statements that find where an extent starts and ends, and the names of the two."""


@dataclass
class _Column:
    symbol: Symbol
    value: Expr
    origins: Expr | None


@dataclass(eq=False)
class _Copy:
    entries: str
    first: Poly
    stop: Poly
    walk: Walk | None
    offsets: str
    low: str
    high: str
    """Between these two addresses starts all that the inspector has read."""
    columns: list[_Column] = field(default_factory=list)
    pending: list[_Column] = field(default_factory=list)
    others: dict[Extent, list[str]] = field(default_factory=dict)
    """What it must not overlap, each with the names of its start and its end."""
    unchecked: list[Extent] = field(default_factory=list)

    @property
    def exprs(self) -> list[Expr]:
        return [*_control(self.walk), *(column.value for column in self.columns)]


class Copies:
    """Of one fast path. All columns that are known when the first is needed are filled in one pass."""

    def __init__(
        self, speller: Speller, declarations: Lines, changes: Lines, measure: Measure, *, threads: bool
    ) -> None:
        """It adds to `declarations`, and to the `changes` that come before each exit."""
        self._speller, self._declarations, self._changes, self._measure = speller, declarations, changes, measure
        self._has_threads = threads
        self._copies: dict[Symbol, _Copy] = {}
        """By their own symbols, and by those of their columns."""
        self._names: dict[str, str] = {}

    def lines(self, guard: Guard, otherwise: Callable[[Guard], Lines]) -> Lines:
        match guard:
            case Let(symbol, Apply(Lists() as lists, (Poly() as first, Poly() as stop, *_)) as call):
                return self._count(symbol, first, stop, lists.walk and _walk(lists.walk, call))
            case Let(symbol, Apply(Column() as column, (Symbol() as lists, *_)) as call):
                return self._add(symbol, self._copies[lists], column, call)
        used = {symbol for symbol in guard_symbols(guard) if isinstance(symbol.type, Pointer)}
        if isinstance(guard, Disjoint) and {guard.left.first.buffer, guard.right.first.buffer} & self._copies.keys():
            return self._fill_all() + self._apart(guard.left, guard.right)
        if isinstance(guard, Scan) and not used <= self._copies.keys():
            # It follows subscripts into the program's own arrays, so they must be those that the program will see.
            return self.flush() + otherwise(guard)
        is_read = any(column.symbol in used for copy in self._every() for column in copy.pending)
        return (self._fill_all() if is_read else []) + otherwise(guard)

    def flush(self) -> Lines:
        """What is left to do, once there is no other guard."""
        return self._fill_all() + [line for copy in self._every() for line in self._search(copy)]

    def _every(self) -> list[_Copy]:
        return list(dict.fromkeys(self._copies.values()))

    def _fill_all(self) -> Lines:
        return [line for copy in self._every() for line in self._fill(copy)]

    def _name(self, wish: str) -> str:
        if wish not in self._names:
            self._names[wish] = self._speller.unique(wish)
            self._declarations += [f"int {self._names[wish]} = 0;"] if wish == "misfit" else []
        return self._names[wish]

    def _allocate(self, name: str, type_: str, length: str) -> Lines:
        release, memory = self._speller.file.helper("release", "release"), self._speller.unique(f"{name}_memory")
        self._declarations += [f"long *{memory} __attribute__((__cleanup__({release}))) = 0;", f"{type_} *{name};"]
        pages, size = self._speller.file.helper("pages", "pages"), f"((unsigned long){length} + 1) * sizeof({type_})"
        return [f"{name} = ({type_} *){pages}(&{memory}, {size});", f"if (!{name}) return 0;"]

    def _count(self, symbol: Symbol, first: Poly, stop: Poly, walk: Walk | None) -> Lines:
        speller, entries = self._speller, self._speller.name(symbol)
        offsets, low, high = (speller.unique(f"{entries}_{word}") for word in ("before", "low", "high"))
        copy = self._copies[symbol] = _Copy(entries, first, stop, walk, offsets, low, high)
        self._declarations += [f"int {entries};", f"unsigned long {low} = -1UL, {high} = 0;"]
        rows = speller.integer(stop - first, UNARY)
        lines = [f"if ({rows} < 0 || {rows} >= __INT_MAX__) return 0;", f"{entries} = (int){rows};"]
        lines.append(f"(void){low}, (void){high};")
        if walk is None:
            return lines
        at, misfit = self._name("at"), self._name("misfit")
        ending = [f"{misfit} |= {at} > __INT_MAX__;", f"{offsets}[{self._row(copy, 1)}] = (int){at};"]
        lines += self._allocate(offsets, "int", entries)
        lines += self._pass(copy, "0", [], ending, self._note(copy), _control(walk))
        return lines + render("list_offsets", copy=copy, at=at, misfit=misfit, row=speller.name(ROW))

    def _add(self, symbol: Symbol, copy: _Copy, column: Column, call: Apply) -> Lines:
        self._copies[symbol] = copy
        if column.value is None:
            self._declarations.append(f"const int *{self._speller.name(symbol)};")
            return [f"{self._speller.name(symbol)} = {copy.offsets};"]
        copy.pending.append(
            _Column(symbol, _bound(column.value, call), column.origins and _bound(column.origins, call))
        )
        return []

    def _fill(self, copy: _Copy) -> Lines:
        columns, copy.pending, speller = copy.pending, [], self._speller
        copy.columns += columns
        lines, each, back = Lines(), Lines(), Lines()
        for column in columns:
            name, at, type_ = speller.name(column.symbol), self._name("at"), speller.type_of(column.symbol)
            assert isinstance(type_, Pointer)
            spelt = speller.type(type_.target)
            lines += self._allocate(name, spelt, copy.entries)
            each += self._entry(copy, column, f"{name}[{at}]", spelt, size_of(type_.target))
            if not type_.const:
                # Another thread of the program's may be at work on the entries that this one leaves as they are.
                lines += self._allocate(old := speller.unique(f"{name}_before"), spelt, copy.entries)
                each.append(f"{old}[{at}] = {name}[{at}];")
                differs = f"__builtin_memcmp(&{old}[{at}], &{name}[{at}], sizeof({spelt}))"
                back.append(f"if ({differs}) *({spelt} *){self._address(column.value)} = {name}[{at}];")
        if not columns:
            return []
        start = f"{copy.offsets}[{self._row(copy)}]" if copy.walk else self._row(copy)
        self._changes += self._pass(copy, start, back, [], lambda _: [], ()) if back else []
        lines += self._pass(copy, start, each, [], self._note(copy), (), [column.value for column in columns])
        return [*lines, f"if ({self._name('misfit')}) return 0;"]

    def _entry(self, copy: _Copy, column: _Column, place: str, type_: str, size: int) -> Lines:
        speller, misfit = self._speller, self._name("misfit")
        value = speller(column.value, UNARY)
        if column.origins:
            origins, first, stop = (
                speller(column.origins, UNARY),
                *(speller.integer(x, SUM) for x in (copy.first, copy.stop)),
            )
            gap = f"((unsigned long){value} - (unsigned long){origins})"
            is_row = f"{place} >= {first} && {place} < {stop} && {origins} + {place} == {value}"
            return [f"{place} = (int)({gap} / sizeof *{origins});", f"{misfit} |= !({is_row});"]
        is_narrow = size < size_of(column.value.type)
        check = f"{misfit} |= ({speller.type(column.value.type)}){place} != {value};"
        return [f"{place} = ({type_}){value};", *[check] * is_narrow]

    def _apart(self, left: Extent, right: Extent) -> Lines:
        """A column is new memory. What must not overlap is the memory from which it was copied."""
        if left.first.buffer not in self._copies:
            left, right = right, left
        copy = self._copies[left.first.buffer]
        if other := self._copies.get(right.first.buffer):
            return [] if copy.walk or other.walk else self._distinct(left.first.buffer, right.first.buffer)
        if right in copy.others or not _places(copy.exprs):
            return []
        lines, *copy.others[right] = self._measure(right)
        copy.unchecked.append(right)
        return lines

    def _search(self, copy: _Copy) -> Lines:
        """For a place in one of the other arrays, if the addresses that it has read span one."""
        others, copy.unchecked = {each: copy.others[each] for each in copy.unchecked}, []
        misfit, at = self._name("misfit"), self._name("place")

        def test(place: Element) -> Lines:
            own = (ends for other, ends in others.items() if not _is_other_member(place, other.first))
            tests = [f"{misfit} |= {at} < {end} && {start} < {at} + {size_of(place.type)};" for start, end in own]
            return [f"{at} = {self._address(place)};", *tests] if tests else []

        spans = " || ".join(f"({copy.low} < {end} && {start} < {copy.high} + 8)" for start, end in others.values())
        search = self._pass(copy, "0", [], [], test, _control(copy.walk), [each.value for each in copy.columns])
        return [f"if ({spans}) {{", *indented([*search, f"if ({misfit}) return 0;"]), "}"] if others else []

    def _distinct(self, *symbols_: Symbol) -> Lines:
        """Two properties of the vertices are one, or have no place in common."""
        values = [each.value for s in symbols_ for each in self._copies[s].columns if each.symbol is s]
        if not all(isinstance(value, Element) for value in values):
            return []
        one, other = (self._address(substitute(value, {ROW: Poly.of(0)})) for value in values)
        counts = " && ".join(dict.fromkeys(self._copies[symbol].entries for symbol in symbols_))
        return [f"if ({counts} && {one} == {other}) return 0;"]

    def _address(self, place: Expr) -> str:
        return f"(unsigned long)&{self._speller(place, UNARY)}"

    def _note(self, copy: _Copy) -> Callable[[Element], Lines]:
        def note(place: Element) -> Lines:
            at = self._name("place")
            edges = (f"{name} = {at} {op} {name} ? {at} : {name};" for name, op in ((copy.low, "<"), (copy.high, ">")))
            return [f"{at} = {self._address(place)};", *edges]

        return note

    def _row(self, copy: _Copy, shift: int = 0) -> str:
        return self._speller.integer(Poly.of(ROW) - copy.first + shift)

    def _pass(
        self,
        copy: _Copy,
        at: str,
        each: Lines,
        ending: Lines,
        visit: Callable[[Element], Lines],
        control: Sequence[Expr],
        values: Sequence[Expr] = (),
    ) -> Lines:
        """Over all entries. `visit` gets each place that the `control` of the walk and the `values` read."""
        speller, walk = self._speller, copy.walk
        moving = [place for place in _places(control) if walk and walk.cursor in symbols(place)]
        fixed = [place for place in _places(control) if place not in moving]
        last = [place for place in _places(control[1:2]) if place in moving]
        visits = [
            [line for place in own for line in visit(place)] for own in (fixed, [*moving, *_places(values)], last)
        ]
        return render(
            "list_pass",
            copy=copy,
            prefix=speller.file.helper("threads", "") if self._has_threads and copy.stop.constant != 1 else "",
            names={"row": speller.name(ROW), **{name: self._name(name) for name in ("at", "misfit", "place")}},
            has_places=any(visits),
            rows=[speller.integer(edge, SUM) for edge in (copy.first, copy.stop)],
            at=at,
            head=self._head(walk) if walk else None,
            before=visits[0],
            each=[*each, *visits[1]],
            after=[*visits[2], *ending],
        )

    def _head(self, walk: Walk) -> dict[str, object]:
        speller, cursor = self._speller, self._speller.name(walk.cursor)
        if walk.cursor.type != POSITION:
            first = f"{speller.declare(speller.type_of(walk.cursor), cursor)} = {speller(walk.start)};"
            return {"variables": [first], "test": speller(walk.goes_on), "step": f"{cursor} = {speller(walk.step)}"}
        # To find a range's end may take a search.
        end, name = next(node for node in nodes(walk.goes_on) if query_of(node)), self._name("last")
        variables = [
            f"__typeof__({speller(x)}) {own} = {speller(x)};" for own, x in ((cursor, walk.start), (name, end))
        ]
        return {"variables": variables, "test": f"{cursor} != {name}", "step": f"++{cursor}"}


def _bound(expr: Expr, call: Apply) -> Expr:
    """A step after the normal form may have put a value in the place of a symbol."""
    assert isinstance(call.routine, Copied)
    pairs = zip(reversed(call.routine.given), reversed(call.arguments), strict=False)
    return substitute(expr, {symbol: value for symbol, value in pairs if value is not symbol})


def _walk(walk: Walk, call: Apply) -> Walk:
    return Walk(walk.cursor, *(_bound(part, call) for part in walk.parts))


def _control(walk: Walk | None) -> tuple[Expr, ...]:
    return walk.parts if walk else ()


def _places(exprs: Iterable[Expr]) -> list[Element]:
    """Those that a store of a number might reach."""
    found = (load for expr in exprs for load in loads(expr))
    return list(dict.fromkeys(load for load in found if not (load.path and load.path[-1].is_getter)))


def _is_other_member(place: Element, written: Element) -> bool:
    base = place.base
    while isinstance(base, Cast | Binary):
        base = base.operands[0]
    whole = base.place if isinstance(base, Address) and isinstance(base.place, Element) else place
    return whole.base is written.base and whole.path != written.path
