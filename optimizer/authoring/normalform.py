"""A meaning in the normal form, as text: the loops that the optimizer works on, for each setting of its options."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Facts
from optimizer.analysis.subscripts import limits, union
from optimizer.ir.expr import Element, Expr, Poly, Symbol, int_type, symbols
from optimizer.ir.printing import POSTFIX, SUM, Printed, Printer
from optimizer.ir.region import Assume, Let, Refusal, Region
from optimizer.ir.stmt import Assign, Block, Effect, Exit, If, Jump, Loop, Reduce, While
from optimizer.ir.types import CHAR
from optimizer.ir.walk import assigned, has_loop
from optimizer.library.expansion import Expansion
from optimizer.library.variants import Interval, variants
from optimizer.normalize.form import Semantics, normalize
from optimizer.normalize.places import close
from optimizer.planning.patterns import match, nests

_LARGE = re.compile(r"\d{10}")
"""A guard with such a number only keeps a counter from wrapping."""


@dataclass(frozen=True)
class Case:
    """What a meaning does for one setting of its options, in its usual case."""

    title: str
    """Such as `order is 101 and trans is 112 or 113`; empty if it has no options."""
    assumes: tuple[str, ...] = ()
    loops: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    """With the first and the last subscript, where the arguments tell them."""
    patterns: tuple[str, ...] = ()
    obstacle: str = ""
    """Why it has no normal form until a caller says more about the arguments."""


def cases(expansion: Expansion) -> Iterator[Case]:
    by_address = {own: f"*{each.name}" for each, own in expansion.numbers.items() if own is not each}
    for variant in variants(expansion.body, expansion.numbers.values()):
        settings = (" and ".join(_setting(*each, by_address) for each in one.items()) for one in variant.choices)
        title = "; or ".join(settings)
        results = {expansion.result} if expansion.result else set()
        try:
            closed = variant.body and close(variant.body, expansion.owned, results, lambda _: results)  # noqa: B023
            yield _case(title, normalize(closed, (), {}, Semantics())[0], by_address) if closed else Case(title)
        except Refusal as refusal:
            yield Case(title, obstacle=refusal.cause)


def _setting(option: Symbol, intervals: Sequence[Interval], names: Mapping[Symbol, str]) -> str:
    def spelt(value: int) -> str:
        return f"'{chr(value)}'" if option.type == CHAR and 0 < value < 128 and chr(value).isalnum() else str(value)

    def within(first: int, last: int) -> str:
        if first == last:
            return spelt(first)
        if first == int_type(option).least:
            return f"at most {last}"
        return f"at least {first}" if last == int_type(option).greatest else f"{first} to {last}"

    return f"{names.get(option, option.name)} is {' or '.join(within(*each) for each in intervals)}"


def _case(title: str, region: Region, names: Mapping[Symbol, str]) -> Case:
    printer = _Plain(names, {guard.symbol: guard.value for guard in region.guards if isinstance(guard, Let)})
    conditions = (printer(guard.condition) for guard in region.guards if isinstance(guard, Assume))
    assumes = (text for text in conditions if not _LARGE.search(text))
    found = [access for access in accesses(region.body) if isinstance(access.place, Element)]
    reads = [access for access in found if access.is_sum or not access.writes]
    writes = [access for access in found if access.writes]
    read, written = (tuple(_extents(some, region, printer)) for some in (reads, writes))
    patterns = tuple(dict.fromkeys(match(nest).name for nest in nests(region.body)))
    patterns = patterns or (("general",) if has_loop(region.body) else ())
    return Case(title, tuple(dict.fromkeys(assumes)), tuple(_lines(region.body, printer)), read, written, patterns)


def _extents(found: list[Access], region: Region, printer: _Plain) -> Iterator[str]:
    facts, changing = Facts(region.guards), assigned(region.body)
    for buffer, path in dict.fromkeys(access.storage for access in found):
        edges = [limits(each.subscript, each.bounds, facts) for each in found if each.storage == (buffer, path)]
        known = [each for each in edges if each and all(changing.isdisjoint(symbols(edge)) for edge in each)]
        span = "..."
        if len(known) == len(edges) and buffer.storage != "table":
            span = " .. ".join(dict.fromkeys(map(printer.integer, union(known, facts))))
        yield f"{printer(buffer, POSTFIX)}[{span}]" + "".join(f".{field.name}" for field in path or ())


def _lines(block: Block, printer: _Plain, indent: str = "", indices: tuple[Symbol, ...] = ()) -> Iterator[str]:
    for stmt in block:
        match stmt:
            case Assign(target, value):
                yield f"{indent}{printer(target)} = {printer(value)}"
            case Reduce(target, value, open_loops):
                is_open = open_loops and not symbols(target).issuperset(indices)
                yield f"{indent}{printer(target)} += {printer(value)}{'  (in any order)' if is_open else ''}"
            case Loop(index, start, stop):
                yield f"{indent}for {printer(index)} in [{printer.integer(start)}, {printer.integer(stop)}):"
                yield from _lines(stmt.body, printer, f"{indent}  ", (*indices, index))
            case While():
                yield f"{indent}repeat:"
                yield from _lines(stmt.body, printer, f"{indent}  ", indices)
            case If(condition, then, orelse):
                yield f"{indent}if {printer(condition)}:"
                yield from _lines(then, printer, f"{indent}  ", indices)
                yield from [f"{indent}else:", *_lines(orelse, printer, f"{indent}  ", indices)] if orelse else ()
            case Exit(_, results) if results or indent:
                yield f"{indent}return {', '.join(printer(value) for _, value in results)}".rstrip()
            case Jump(kind):
                yield indent + kind
            case Effect():
                yield f"{indent}{stmt.name}(...)"


class _Plain(Printer):
    """In terms of the parameters, and with subscripts as in mathematics."""

    def __init__(self, names: Mapping[Symbol, str], values: Mapping[Symbol, Expr]) -> None:
        self._names, self._values = names, values

    def spell(self, expr: Expr) -> Printed:
        if isinstance(expr, Symbol) and expr in self._values:
            return self.spell(self._values[expr])
        if isinstance(expr, Poly):
            return self.poly(expr)
        return super().spell(expr)

    def name(self, symbol: Symbol) -> str:
        return self._names.get(symbol) or symbol.spelling or symbol.name

    def poly(self, poly: Poly, wide: str = "long") -> Printed:
        text, binds = super().poly(poly, wide)
        return text.replace("(long)", ""), POSTFIX if poly.atom and binds == SUM else binds
