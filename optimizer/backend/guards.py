"""A region's guards as C. They overflow for no input: what may not fit a `long` is computed in 128 bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from operator import mul

from optimizer.analysis.facts import Facts, difference
from optimizer.backend.calls import declared_name
from optimizer.backend.handles import Views
from optimizer.backend.lists import Copies
from optimizer.backend.memos import remembered
from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Address, Apply, Binary, Element, Expr, Poly, Select, Symbol, nodes
from optimizer.ir.handles import Accessor, accessor_of, acquires
from optimizer.ir.machine import WORKERS
from optimizer.ir.printing import POSTFIX, PRODUCT, UNARY, Printed, Printer, show
from optimizer.ir.region import Allocate, Assume, Disjoint, Extent, Guard, Let, Rows, Threads, table_subscripts
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Block, If, Loop
from optimizer.ir.types import LONG, OFFSET, Pointer, Type
from optimizer.ir.walk import has_loop


def essential(guards: Iterable[Guard]) -> list[Guard]:
    """Without the assumptions that follow from earlier ones."""
    facts, kept = Facts(), []
    for guard in dict.fromkeys(guards):
        if isinstance(guard, Assume):
            if facts.decide(guard.condition):
                continue
            facts.learn(guard.condition)
        kept.append(guard)
    return kept


def describe(guards: Iterable[Guard]) -> tuple[str, ...]:
    texts = []
    for guard in essential(guards):
        if isinstance(guard, Assume):
            gap = difference(guard.condition)
            texts.append(show(guard.condition).replace("(long)", "") if gap else show(guard.condition))
        elif isinstance(guard, Let) and (handle := acquires(guard.value)):
            texts.append(f"valid {handle.name} {show(guard.value.operands[0])}")
        elif isinstance(guard, Rows):
            texts.append(f"disjoint rows of {', '.join(extent.first.buffer.name for extent, _ in guard.tables)}")
        elif isinstance(guard, Disjoint):
            texts.append(f"disjoint({guard.left.first.buffer.name}, {guard.right.first.buffer.name})")
    return tuple(dict.fromkeys(texts))


class GuardWriter(Printer):
    def __init__(self, speller: Speller, statements: Callable[[Block], Lines], *, has_threads: bool) -> None:
        self._has_threads = has_threads
        self.declarations: Lines = []
        self._speller = speller
        self._statements = statements
        self.pitches: dict[Symbol, str] = {}
        self.views = Views(speller)
        self._copies = Copies(speller, self.declarations, self.views.changes, self._ends, threads=has_threads)
        self._allocations: list[Allocate] = []
        self._facts = Facts()
        self._extents: dict[Extent, tuple[str, str]] = {}

    def lines(self, guard: Guard) -> Lines:
        return self._copies.lines(guard, self._lines)

    def _ends(self, extent: Extent) -> tuple[Lines, str, str]:
        return self._measure(extent), *self._extents[extent]

    def _lines(self, guard: Guard) -> Lines:
        match guard:
            case Let(symbol) if symbol.type == Pointer(OFFSET):
                release = self._speller.file.helper("release", "release")
                self.declarations.append(f"long *{self.name(symbol)} __attribute__((__cleanup__({release}))) = 0;")
                return []
            case Let(symbol, Apply(Accessor(handle=handle, member=""), (operand, changed))):
                self.declarations.append(self.views.declaration(symbol, handle))
                return self.views.acquisition(symbol, handle, self(operand, UNARY), changes=changed)
            case Let(symbol, value):
                type_ = self._speller.type_of(symbol)
                self.declarations.append(f"{self._speller.declare(type_, self.name(symbol))};")
                if isinstance(value, Poly):
                    self._facts.define(symbol, value)
                is_query = (accessor := accessor_of(value)) and accessor.is_query
                test = [f"if (!{self.name(symbol)}) return 0;"] if is_query else []
                return [f"{self.name(symbol)} = {self._value(value, type_)};", *test]
            case Assume(condition):
                line = f"if ({self(negate(condition))}) return 0;"
                self._facts.learn(condition)
                return [line]
            case Disjoint(left, right):
                lines = [line for extent in (left, right) for line in self._measure(extent)]
                (low, high), (other_low, other_high) = self._extents[left], self._extents[right]
                return [*lines, f"if ({low} < {other_high} && {other_low} < {high}) return 0;"]
            case Rows():
                return self._rows(guard)
            case Threads(count, routine):
                return [f"{declared_name(routine, self._speller)}({self(count)});"]
            case Allocate():
                self._allocations.append(guard)
                return []
        self.declarations += self._speller.variables(guard.results)
        lines = self._scan(guard.body, guard.results)
        if guard.fills:
            name, length = self.name(guard.fills[0]), self._speller.integer(guard.fills[1], UNARY)
            array = f"{name} = (long *)__builtin_malloc((unsigned long){length} * sizeof(long));"
            return [array, f"if (!{name}) return 0;", *lines]
        return remembered(guard, lines, self._speller) if guard.is_constant else lines

    def _scan(self, block: Block, results: tuple[Symbol, ...]) -> Lines:
        """Threads share a long search for a least and a greatest subscript."""
        *start, last = block
        if not self._has_threads or len(results) != 2 or not isinstance(last, If | Loop):
            return self._statements(block)
        if isinstance(last, If):
            inner = indented(self._scan(last.then, results))
            return [*self._statements(tuple(start)), f"if ({self._speller(last.condition)}) {{", *inner, "}"]
        trips = self._speller.integer(last.trips, UNARY)
        return self._statements(tuple(start)) + render(
            "scan",
            prefix=self._speller.file.helper("threads", ""),
            work=f"(double){trips} * {8 if has_loop(last.body) else 0.5}",
            results=list(map(self.name, results)),
            loop=self._statements((last,)),
        )

    def allocation(self) -> tuple[Lines, Lines]:
        """The statements that come after all other guards, and those that come before each `return`."""
        copying = self._copies.flush()
        if not self._allocations:
            return copying, []
        speller = self._speller
        memory, copies = speller.unique("memory"), speller.unique("copies")
        arrays = []
        for each in self._allocations:
            assert isinstance(each.symbol.type, Pointer)
            pitch = self.pitches[each.symbol] = speller.unique(f"{each.symbol.name}_pitch")
            type_, name = self.type(each.symbol.type.target), self.name(each.symbol)
            length, whole = speller.integer(each.length, PRODUCT), pitch if each.shared else f"{copies} * {pitch}"
            arrays.append({"name": name, "type": type_, "pitch": pitch, "length": length, "whole": whole})
            self.declarations.append(f"{type_} *{name};")
        own = [] if all(each.shared for each in self._allocations) else [copies]
        self.declarations += [f"char *{memory};", f"long {', '.join((*own, *self.pitches.values()))};"]
        lines = copying + [f"{copies} = {self.name(WORKERS)};" for _ in own]
        lines += render("allocation", memory=memory, arrays=arrays, fences=speller.file.fences)
        return lines, [f"__builtin_free({memory});"]

    def _rows(self, guard: Rows) -> Lines:
        speller = self._speller
        lines = [line for extent, _ in guard.others for line in self._measure(extent)]
        tables = [self._table(extent, guard.boxes, written=written) for extent, written in guard.tables]
        names = {name: speller.unique(name) for name in ("spans", "used", "row", "line", "last")}
        others = [(*self._extents[extent], written) for extent, written in guard.others]
        return lines + render("rows", prefix=speller.file.helper("spans", ""), tables=tables, others=others, **names)

    def _table(self, extent: Extent, boxes: Iterable[Extent], *, written: bool) -> dict[str, object]:
        table, integer = extent.first.buffer, partial(self._speller.integer, level=UNARY)
        first, last = table_subscripts(extent.first), table_subscripts(extent.last)
        count = reduce(mul, (high - low + 1 for low, high in zip(first[:-1], last[:-1], strict=True)))
        edges = {"first": first[0], "last": last[0], "count": count, "low": first[-1], "high": last[-1] + 1}
        own = ((table_subscripts(box.first), table_subscripts(box.last)) for box in boxes if box.first.buffer is table)
        return {
            **{key: integer(edge) for key, edge in edges.items()},
            "boxes": [[integer(corner[axis]) for axis in (0, 1) for corner in box] for box in own],
            "name": self.name(table),
            "getters": [f".{getter.name}" for getter in table.getters] or ["", ""],
            "type": self.type(extent.first.type),
            "written": written,
        }

    def name(self, symbol: Symbol) -> str:
        return self._speller.name(symbol)

    def type(self, type_: Type) -> str:
        return self._speller.type(type_)

    def extreme(self, op: str) -> str:
        return self._speller.file.helper("wide_extremes", f"wide_{op}")

    def poly(self, poly: Poly, wide: str = "long") -> Printed:
        if poly.atom:
            return super().poly(poly, wide)
        sizes = (self._facts.interval(Poly((term,))) for term in poly.terms)
        return super().poly(poly, self._wide if sum(max(-low, high) for low, high in sizes) > LONG.greatest else wide)

    def spell(self, expr: Expr) -> Printed:
        """A pointer is moved as an integer, since the program might never have computed it."""
        match expr:
            case Binary("+", base, offset, Pointer(target)):
                moved = f"(unsigned long){self(base, UNARY)} + (unsigned long){self.integer(offset, UNARY)}"
                return f"({self.type(expr.type)})({moved} * sizeof({self.type(target)}))", UNARY
            case Apply(Accessor() as accessor, arguments):
                return self.views.member(accessor, *map(self, arguments)), POSTFIX
            case Address(Element() as element):
                return f"({self.type(expr.type)})(unsigned long)({self._address(element)})", UNARY
        return super().spell(expr)

    @property
    def _wide(self) -> str:
        return self._speller.file.helper("wide", "wide")

    def _value(self, value: Expr, type_: Type) -> str:
        """A pointer is declared `const` unless the region writes through that very name."""
        given = (self._speller.type_of(each) if isinstance(each, Symbol) else each.type for each in nodes(value))
        types = (value.type, *(given if isinstance(value, Select | Symbol) else ()))
        loses_const = isinstance(type_, Pointer) and any(
            isinstance(t, Pointer) and t.const > type_.const for t in types
        )
        return f"({self.type(type_)}){self(value, UNARY)}" if loses_const else self(value)

    def _measure(self, extent: Extent) -> Lines:
        if extent in self._extents:
            return []
        first, last = extent.first, extent.last
        stem = "_".join((first.buffer.name, *(field.name for field in first.path)))
        low, high = self._extents[extent] = self._speller.unique(f"{stem}_start"), self._speller.unique(f"{stem}_end")
        self.declarations.append(f"{self._wide} {low}, {high};")
        if last.path:
            end = f"{self._address(last)} + sizeof {self.name(last.buffer)}->{'.'.join(f.name for f in last.path)}"
        else:
            end = self._address(Element(last.base, Poly.of(last.index) + 1, last.type))
        return [f"{low} = {self._address(first)};", f"{high} = {end};"]

    def _address(self, element: Element) -> str:
        base = self(element.base, POSTFIX)
        text = f"({self._wide})(unsigned long){base}"
        if Poly.of(element.index).terms:
            text += f" + {self.integer(element.index, PRODUCT)} * ({self._wide})sizeof *{base}"
        if element.path:
            assert isinstance(element.base.type, Pointer)
            record = self.type(element.base.type.target)
            text += f" + __builtin_offsetof({record}, {'.'.join(field.name for field in element.path)})"
        return text
