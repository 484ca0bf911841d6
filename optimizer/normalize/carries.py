"""Counters and pointers that inner loops move on, as in `*value++`, row after row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from optimizer.ir.expr import FALSE, ZERO, Binary, Const, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.region import Assume, Refusal, Scan, is_fixed
from optimizer.ir.simplify import compare, convert, extreme, substitute
from optimizer.ir.stmt import Assign, Block, Exit, Jump, Loop, While
from optimizer.ir.types import INT, LONG, OFFSET, Int, Pointer
from optimizer.ir.walk import ordered, statements
from optimizer.normalize.counting import Count, steps
from optimizer.normalize.integers import LARGEST_SIZE
from optimizer.normalize.values import Place, Values, moved

_AT, _HELD = Symbol("row", LONG), Symbol("offset", LONG)


@dataclass(frozen=True)
class Carry:
    variable: Symbol
    base: Expr | None
    """For a pointer, what it is an offset from."""
    first: Poly
    step: Poly = ZERO
    table: Symbol | None = None
    """Has the offset in each iteration, where the steps differ."""

    def after(self, count: Poly) -> Expr:
        offset = Poly.of(Element(self.table, count, OFFSET)) if self.table else self.first + self.step * count
        return convert(offset, self.variable.type) if self.base is None else moved(self.base, offset)


def carries(
    loop: While, counted: Count, before: Place, values: Values, trial: Callable[[dict[Symbol, Expr]], Place]
) -> list[Carry]:
    """`trial` goes through one iteration with more variables known."""
    stepped = {each.variable for each in counted.inductions}
    candidates = [each for each in _stepped_within(loop) if each in before.known and each not in stepped]
    starts = [Carry(each, *parts) for each in candidates if (parts := _parts(before.known[each], before, values))]
    if not starts or any(isinstance(stmt, Jump | Exit) for stmt in statements((loop,))):
        return []
    held = {each.variable: Symbol(each.variable.name, OFFSET) for each in starts}
    values.indices |= set(held.values())
    found = []
    with suppress(Refusal):
        end = trial({each.variable: replace(each, first=Poly.of(held[each.variable])).after(ZERO) for each in starts})
        for each in starts:
            last = _parts(end.known[each.variable], end, values) if each.variable in end.known else None
            if last is None or last[0] != each.base:
                break
            if values.assumptions.can_guard(step := last[1] - held[each.variable]):
                found.append(replace(each, step=step))
            else:
                names = {held[each.variable]: Poly.of(_HELD), counted.index: counted.start + _AT}
                following = Poly.of(substitute(last[1], names))
                found.append(replace(each, table=_table(each.variable, each.first, following, counted, before, values)))
    return found if len(found) == len(starts) else []


def _stepped_within(loop: While) -> list[Symbol]:
    def own(block: Block) -> Iterator[Symbol]:
        for stmt in block:
            if isinstance(stmt, Assign) and isinstance(variable := stmt.target, Symbol):
                is_index = isinstance(variable.type, Int | Pointer)
                yield from (variable,) if is_index and steps(stmt.value, variable) else ()

    inner = [stmt for stmt in statements(loop.body) if isinstance(stmt, While)]
    moving = {variable for each in inner for block in each.blocks for variable in own(block)}
    sets = (s for s in statements((loop,)) if isinstance(s, Assign) and isinstance(s.target, Symbol))
    return ordered(moving - {s.target for s in sets if s.target not in symbols(s.value)}) if moving else []


def _parts(value: Expr, place: Place, values: Values) -> tuple[Expr | None, Poly] | None:
    if isinstance(value.type, Pointer):
        return values.pointer(value)
    integers = values.integers(place)
    offset = integers.residue(value, 64) if getattr(value.type, "bits", 0) == 64 else integers.exact(value)
    return None if offset is None else (None, offset)


def _table(variable: Symbol, first: Poly, following: Poly, counted: Count, place: Place, values: Values) -> Symbol:
    """A guard goes through the rows, and notes where each starts."""
    assumptions, origin = values.assumptions, values.origin
    trips = extreme("max", counted.stop - counted.start, ZERO)
    if table := values.offsets.get((first, following, trips)):
        return table
    conditions = place.walked_if if place.reached_if is None else place.reached_if
    is_known = all(is_fixed(symbol, {*assumptions.fixed, _AT, _HELD}) for symbol in symbols(following))
    is_known = is_known and assumptions.can_guard(trips) and all(is_fixed(s, assumptions.fixed) for s in symbols(first))
    if not (origin and is_known and conditions is not None and all(map(assumptions.assume, conditions))):
        raise Refusal("varying-pointer", origin, f"no guard can tell where `{variable.name}` stands in each row")
    table, wrong = Symbol(f"{variable.name}_offsets", Pointer(OFFSET)), Symbol("wrong", INT)
    at, held = _AT.fresh(), _HELD.fresh()
    most = min(LARGEST_SIZE, variable.type.greatest if isinstance(variable.type, Int) else LARGEST_SIZE)
    outside = Binary("|", compare("<", Poly.of(held), ZERO), compare(">", Poly.of(held), Poly.of(most)), INT)

    def note(value: Expr, row: Poly) -> Block:
        return (
            Assign(held, value, origin),
            Assign(wrong, Binary("|", wrong, outside, INT), origin),
            Assign(Element(table, row, OFFSET), held, origin),
        )

    each = note(substitute(following, {_AT: at, _HELD: held}), Poly.of(at) + 1)
    body = (Assign(wrong, FALSE, origin), *note(first, ZERO), Loop(at, ZERO, trips, each, origin))
    assumptions.define(table, Const(0, table.type))
    assumptions.guards += [Scan(body, (wrong,), fills=(table, trips + 1)), Assume(compare("==", wrong, FALSE))]
    values.offsets[first, following, trips] = table
    return table
