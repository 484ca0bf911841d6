"""Run the iterations of a fast path's first nest that keep clear of an exchange's buffers before the wait for it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from optimizer.analysis.accesses import Access, accesses
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import carried, check_movable, facts_of, open_sums, refusal
from optimizer.analysis.selections import Selection, selections
from optimizer.ir.expr import ONE, ZERO, Apply, Const, Element, Expr, Poly, Symbol, loads
from optimizer.ir.packing import Forget, Inspect, Multiply
from optimizer.ir.region import Assume, Let, Refusal, Region, Rows, Scan, is_fixed
from optimizer.ir.simplify import compare, truth
from optimizer.ir.stmt import DECLINE, Assign, Effect, Exit, If, Loop, Origin, Stmt
from optimizer.ir.types import INT, LONG, Int, Pointer, Real, Record
from optimizer.ir.walk import has_loop, statements

_PARTS = 3
"""The interior, and what lies before and after it."""


def overlapped(region: Region, helper: str, state: str, *, is_real: bool) -> Region:
    """`state` is the user's function's variable for the exchange. `is_real` if it can change no integer or pointer."""
    at = next((at for at, stmt in enumerate(region.body) if not isinstance(stmt, Assign)), 0)
    before, loop, after = region.body[:at], region.body[at], region.body[at + 1 :]
    if not isinstance(loop, Loop):
        raise Refusal("schedule", loop.origin, "it does not start with a loop")
    _check_any_order(region, loop)
    type_ = Pointer(Record(f"{helper}exchange", f"struct {helper}exchange"))
    exchange, origin = Symbol("exchange", type_, spelling=f"&{state}"), loop.origin

    def call(name: str, *arguments: Expr, result: Symbol | None = None, of: Symbol | None = None) -> Effect:
        """The array `of` is passed with the size of its elements."""
        pieces = [f"{helper}{name}(", *([", ", ", sizeof *"] if of else []), *[", "] * len(arguments), ")"]
        return Effect(result, "io", name, tuple(pieces), (exchange, *([of, of] if of else []), *arguments), origin)

    early: list[Stmt] = []
    busy = Symbol("busy", INT)
    for place, writes in dict.fromkeys(_early(region, before, origin, is_real=is_real)):
        early.append(call("holds", Poly.of(place.index), Const(writes, INT), result=busy, of=place.buffer))
        early.append(If(truth(busy), (Exit(DECLINE, (), origin),), (), origin, rare=True))
    found = (each for each in accesses((loop,)) if isinstance(each.place, Element))
    strips = _joined(_strip(region, loop, each) for each in found if each.storage[0].storage not in ("heap", "array"))
    clear = [call("avoid", *strip, Const(writes, INT), of=buffer) for buffer, writes, *strip in strips]
    part, first, last = (Symbol(name, LONG) for name in ("piece", "first", "last"))
    body = (
        If(compare("==", Poly.of(part), ONE), (call("wait"),), (), origin),
        call("edge", part, ZERO, result=first),
        call("edge", part, ONE, result=last),
        If(compare("<", first, last), (replace(loop, start=Poly.of(first), stop=Poly.of(last)),), (), origin),
    )
    pieces = Loop(part, ZERO, Poly.of(_PARTS), body, origin, name=f"{loop.name}.piece")
    return replace(
        region,
        body=(*early, *before, call("range", loop.start, loop.stop), *clear, pieces, *after),
        inputs=(*region.inputs, exchange),
        steps=(*region.steps, f"overlap {loop.name} with the exchange"),
    )


def _check_any_order(region: Region, loop: Loop) -> None:
    check_movable(loop)
    if loop.work or any(isinstance(stmt, Forget | Inspect | Multiply) for stmt in statements(loop.body)):
        raise Refusal("schedule", loop.origin, f"the loop `{loop.name}` works on a packed matrix")
    if any(map(loads, (loop.start, loop.stop))):
        raise Refusal("schedule", loop.origin, f"the bounds of `{loop.name}` are in memory")
    free = open_sums(loop) | {each.best for each in selections(loop) if _has_no_ties(each)}
    for pair in (pair for pair in carried(region, loop) if pair[0].storage[0] not in free):
        raise refusal(pair, f"in an earlier iteration of `{loop.name}`")
    stores = [each for each in statements(loop.body) if isinstance(each, Assign) and isinstance(each.target, Element)]
    if not has_loop(loop.body) and stores and not free and all(isinstance(each.value, Element) for each in stores):
        raise Refusal("no-gain", loop.origin, f"the loop `{loop.name}` only copies")


def _has_no_ties(selection: Selection) -> bool:
    """The first of two equal values stays, and zeros of two signs are equal."""
    value = selection.value
    is_magnitude = isinstance(value, Apply) and value.routine.operation == "abs"
    return not selection.notes and (is_magnitude or isinstance(selection.best.type, Int) or bool(selection.routine))


def _early(region: Region, before: tuple[Stmt, ...], origin: Origin, *, is_real: bool) -> Iterator[tuple[Element, int]]:
    """What is loaded or stored before the loop, and so before the wait."""
    for symbol in region.inputs:
        if symbol.spelling and isinstance(symbol.type, Real if is_real else Real | Int):
            raise Refusal("overlap", origin, f"a message may change `{symbol.spelling}`")
    if not is_real and any(isinstance(guard, Scan | Rows) for guard in region.guards):
        raise Refusal("overlap", origin, "a message may change what its guards read")
    values = [g.value if isinstance(g, Let) else g.condition for g in region.guards if isinstance(g, Let | Assume)]
    found = [(place, 0) for value in values for place in loads(value)]
    found += [(each.place, int(each.writes)) for each in accesses(before) if isinstance(each.place, Element)]
    for place, writes in found:
        if is_real and isinstance(place.type, Int | Pointer) and not writes:
            continue
        if not (isinstance(place.base, Symbol) and is_fixed(place.index, region.fixed)) or place.buffer.levels:
            raise Refusal("overlap", origin, "it reads memory before its loop that a message may change")
        yield replace(place, path=()), writes


Strip = tuple[Symbol, int, Poly, Poly, Poly]
"""An array and whether it is written; the first and the last element of iteration 0; and the step to the next."""


def _strip(region: Region, loop: Loop, access: Access) -> Strip:
    facts, buffer = facts_of(region.guards), access.storage[0]
    inner = Scope.of(access.bounds[1:]).ranges
    low, high = (facts.bound(access.subscript, inner, upper=upper) for upper in (False, True))
    step = None if low is None else low.slope(loop.index)
    if low is not None and high is not None and step is not None and step == high.slope(loop.index):
        parts = (low - step * loop.index, high - step * loop.index, step)
        if buffer.storage != "table" and all(is_fixed(each, region.fixed) and facts.is_total(each) for each in parts):
            return buffer, int(access.writes), *parts
    cause = f"the part of `{buffer.name}` that an iteration uses cannot be told in advance"
    raise Refusal("unbounded-access", access.stmt.origin, cause)


def _joined(strips: Iterator[Strip]) -> list[Strip]:
    """Those that are a few elements apart become one."""
    found: dict[object, Strip] = {}
    for buffer, writes, low, high, step in strips:
        key = (buffer, writes, low - low.offset, high - high.offset, step)
        _, _, first, last, _ = found.get(key, (buffer, writes, low, high, step))
        found[key] = (
            buffer,
            writes,
            *(pick(pair, key=lambda edge: edge.offset) for pick, pair in ((min, (low, first)), (max, (high, last)))),
            step,
        )  # type: ignore[assignment]
    return list(found.values())
