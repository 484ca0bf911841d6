"""A parallel loop: contiguous parts, whose sums are added in the order of the parts, so that every run agrees.

Where iterations differ in length, each part is cut into pieces, and a thread that has done its own takes those of
others. Each piece then has sums of its own, so it does not matter who runs it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.legality import facts_of, summed_part
from optimizer.analysis.ranges import widened
from optimizer.analysis.selections import selections
from optimizer.analysis.subscripts import Limits
from optimizer.analysis.work import MOST_PIECES, is_uneven, operations_in
from optimizer.backend.rendering import Lines, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Element, Poly, Symbol, symbols
from optimizer.ir.printing import UNARY
from optimizer.ir.region import Region
from optimizer.ir.stmt import Block, If, Loop, Stmt
from optimizer.ir.types import Pointer, Real, Type
from optimizer.ir.walk import assigned, has_loop, ordered

Invoke = Callable[[str, str, Mapping[Symbol, str]], str]
"""Gives the call that runs a range of the loop, with other variables or arrays in place of its sums."""

_UNKNOWN_TRIPS = 8


def team(loop: Loop, invoke: Invoke, speller: Speller, region: Region, pitches: Mapping[Symbol, str]) -> Lines:
    facts = facts_of(region.guards)
    parts, part, k, start, trips = (speller.unique(name) for name in ("parts", "part", "k", "start", "trips"))
    scalars, arrays, stand_ins = [], [], {}
    choices = {each.best: each for each in selections(loop) if each.best in loop.private_sums}
    kept = {symbol for each in choices.values() for symbol in each.scalars}
    entries = {}
    for symbol in ordered(loop.private_sums):
        name = speller.name(symbol)
        own = stand_ins[symbol] = speller.unique(f"{symbol.name}_own")
        type_ = symbol.type.target if isinstance(symbol.type, Pointer) else symbol.type
        entry = {"name": name, "own": own, "all": speller.unique(f"{symbol.name}_parts"), "type": speller.type(type_)}
        entry |= {"zero": name if symbol in kept else _zero(type_), "is_sum": "" if symbol in kept else "yes"}
        entries[symbol] = entry
        if not isinstance(symbol.type, Pointer):
            scalars.append(entry)
        elif limits := _copied_part(region, loop, symbol):
            entry |= {"low": speller.integer(limits[0], UNARY), "length": speller.integer(limits[1] - limits[0] + 1)}
            arrays.append(entry | {"count": speller.unique("count"), "pitch": speller.unique("pitch")})
            stand_ins[symbol] += f" - {entry['low']}" if limits[0].terms else ""
        else:
            return [invoke(speller.integer(loop.start), speller.integer(loop.stop), {})]
    stand_ins |= {array: f"{speller.name(array)} + {part} * {pitches[array]}" for array in ordered(loop.private_arrays)}
    balance = _balance(loop, speller) if is_uneven(loop) else {}
    edge, piece = f"{start} + {trips} * {{}} / {balance.get('pieces', parts)}", balance.get("piece", part)
    return render(
        "team",
        prefix=speller.file.helper("threads", ""),
        names={"parts": parts, "part": part, "k": k, "start": start, "trips": trips},
        start=speller.integer(loop.start),
        trips=speller.integer(loop.trips),
        work=work(loop, (), speller, facts),
        scalars=scalars,
        arrays=arrays,
        balance=balance,
        is_flat=not has_loop(loop.body),
        selections=[(each, [entries[symbol] for symbol in each.scalars]) for each in choices.values()],
        run_part=invoke(edge.format(piece), edge.format(f"({piece} + 1)"), stand_ins),
        run_all=invoke(start, f"{start} + {trips}", {}),
    )


def _balance(loop: Loop, speller: Speller) -> dict[str, object]:
    """A thread's copy of an array of reals must get the same terms in every run, so its pieces are dealt in turn."""
    speller.file.helper("pieces", "")
    names = {name: speller.unique(name) for name in ("pieces", "piece", "each", "taken", "turn")}
    copied = (symbol.type.target for symbol in loop.private_sums if isinstance(symbol.type, Pointer))
    return {**names, "most": MOST_PIECES, "steals": not any(isinstance(each, Real) for each in copied)}


def _copied_part(region: Region, loop: Loop, array: Symbol) -> Limits | None:
    """It is needed before the loop, where the scalars of a tile or a label have no values yet."""
    parts = [(Poly.of(e.first.index), Poly.of(e.last.index)) for e in region.scanned if e.first.buffer is array]
    facts = facts_of(region.guards)
    for first, last in filter(None, (summed_part(region, loop, array), *parts)):
        low, high = widened(first, loop, facts, upper=False), widened(last, loop, facts, upper=True)
        if low is not None and high is not None:
            return low, high
    return None


def _zero(type_: Type) -> str:
    """What changes no sum."""
    return "0" if not isinstance(type_, Real) else "-0.0f" if type_.bits == 32 else "-0.0"


def work(loop: Loop, outer: Sequence[Loop], speller: Speller, facts: Facts, changing: Block = ()) -> str:
    """About how many loads and stores it makes, as C that reads no index of `outer` and nothing `changing` assigns."""
    unknown = assigned((*changing, loop))

    def cost(block: Block, around: tuple[Loop, ...]) -> str:
        plain: list[Stmt] = [stmt for stmt in block if not has_loop((stmt,))]
        moves = {(access.place, access.writes) for access in accesses(plain) if isinstance(access.place, Element)}
        terms = [str(len(moves) + operations_in(plain) // 4 or 1)]
        for stmt in block:
            if isinstance(stmt, Loop):
                terms.append(total(stmt, around))
            elif has_loop((stmt,)) and not (isinstance(stmt, If) and stmt.rare):
                terms += [cost(inner, around) for inner in stmt.blocks if inner]
        return " + ".join(terms)

    def total(each: Loop, around: tuple[Loop, ...]) -> str:
        if each.work:
            return f"(double){speller.integer(each.work, UNARY)}"
        trips = facts.bound(each.trips, Scope.of(around).ranges, upper=True)
        is_known = trips is not None and facts.is_total(trips) and unknown.isdisjoint(symbols(trips))
        count = speller.integer(trips, UNARY) if trips is not None and is_known else _UNKNOWN_TRIPS
        inner = cost(each.body, (*around, each))
        return f"(double){count} * {inner if inner.isdigit() else f'({inner})'}"

    return total(loop, tuple(outer))
