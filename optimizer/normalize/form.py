"""From a run of inlined statements to a region in the normal form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from optimizer.analysis.accesses import Storage, accesses, storage_of
from optimizer.analysis.scalars import tidy, without_copies
from optimizer.analysis.work import SHORT
from optimizer.ir.expr import Apply, Cast, Expr, Poly, Symbol, loads, nodes, symbols
from optimizer.ir.handles import accessor_of, acquires
from optimizer.ir.region import Allocate, Assume, Disjoint, Guard, Let, Refusal, Region, Rows, Threads
from optimizer.ir.simplify import compare, number
from optimizer.ir.stmt import Assign, Block, Exit, Jump, Loop, Stmt, While
from optimizer.ir.types import BOOL, Int, Pointer, Real
from optimizer.ir.walk import assigned, has_loop, loops, map_exprs, mentions, ordered, reads, statements, stores
from optimizer.normalize.assumptions import equate, unify
from optimizer.normalize.copies import CopiedValues
from optimizer.normalize.extents import Premises
from optimizer.normalize.flow import Flow
from optimizer.normalize.forks import forked
from optimizer.normalize.handles import is_view, with_changes
from optimizer.normalize.hints import with_hints
from optimizer.normalize.lengths import assume_equal_lengths, with_even_rows
from optimizer.normalize.neighbours import with_formulas
from optimizer.normalize.places import Closed
from optimizer.normalize.planes import with_planes_apart, with_whole_rows
from optimizer.normalize.queues import as_sweeps
from optimizer.normalize.relaxations import with_relaxations
from optimizer.normalize.small_arrays import without_small_arrays
from optimizer.normalize.swaps import Promotion, is_sound, promote
from optimizer.normalize.traversals import with_traversals
from optimizer.normalize.values import Place, Values, is_plain_number
from optimizer.normalize.walks import WalkingFlow, checked, with_flat_versions

_Finish = Callable[[Region, Premises], Region]
"""Adds the guards under which buffers do not overlap."""


@dataclass(frozen=True)
class Semantics:
    """What the user's flags allow."""

    reassociate: bool = False
    wraps: bool = False
    strict_aliasing: bool = True
    measures_all: bool = False
    """Whether the guards must find the range of every array, as they must if it is to be copied."""
    walks: bool = False
    """Whether guards may read a sparse matrix that a solver walks unless it has converged at once."""
    copies: bool = False
    """Whether the region reads flat copies of its adjacency lists."""


def normalize(
    closed: Closed, scratch: Iterable[Symbol], definitions: Mapping[Symbol, Expr], semantics: Semantics
) -> list[Region]:
    """Its versions, of which the guards let at most one run."""
    own = frozenset(scratch)
    return with_flat_versions(
        closed.body, lambda copies: _searched_or_not(closed, own, definitions, replace(semantics, copies=copies))
    )


def _searched_or_not(
    closed: Closed, scratch: frozenset[Symbol], definitions: Mapping[Symbol, Expr], semantics: Semantics
) -> list[Region]:
    """What only looks like a search may still be a plain nest."""
    try:
        swept, queues = as_sweeps(closed, scratch)
        if queues:
            finish = partial(with_traversals, queues=queues, closed=closed)
            return _versions(swept, scratch, definitions, semantics, finish)
    except Refusal:
        with suppress(Refusal):
            return _walked_or_not(closed, scratch, definitions, semantics)
        raise
    return _walked_or_not(closed, scratch, definitions, semantics)


def _walked_or_not(
    closed: Closed, scratch: frozenset[Symbol], definitions: Mapping[Symbol, Expr], semantics: Semantics
) -> list[Region]:
    try:
        return _versions(closed, scratch, definitions, semantics)
    except Refusal as refusal:
        may_converge = semantics.copies or _may_converge(closed.body)
        if refusal.code in ("varying-pointer", "unbounded-access", "precondition", "unsure-list") and may_converge:
            try:
                found = _versions(closed, scratch, definitions, replace(semantics, walks=True))
            except Refusal as later:
                raise (later if later.code == "no-gain" else refusal) from None
            if all(map(_may_be_walked, found)):
                return found
        raise


def _may_be_walked(region: Region) -> bool:
    borrows = any(isinstance(g, Let) and (kind := acquires(g.value)) and kind.members for g in region.guards)
    return borrows or any(loads(access.subscript) for access in accesses(region.body))


def _may_converge(body: Block) -> bool:
    solvers = (stmt for stmt in statements(body) if isinstance(stmt, While) and has_loop(stmt.body))
    return any(
        any(isinstance(stmt, Jump | Exit) or getattr(stmt, "kind", "") == "pays" for stmt in statements((loop,)))
        or any(isinstance(node.type, Real) or node.type == BOOL for node in nodes(loop.condition))
        or _tests_flag(loop)
        for loop in solvers
    )


def _tests_flag(loop: While) -> bool:
    """Whether its condition reads a variable to which an inner loop assigns a number."""
    inner = statements(stmt for stmt in statements(loop.body) if isinstance(stmt, While))
    flags = {stmt.target for stmt in inner if isinstance(stmt, Assign) and number(stmt.value) is not None}
    return not flags.isdisjoint(symbols(loop.condition))


def _versions(
    closed: Closed,
    scratch: frozenset[Symbol],
    definitions: Mapping[Symbol, Expr],
    semantics: Semantics,
    finish: _Finish = with_relaxations,
) -> list[Region]:
    versions = with_hints(*_resolved(closed, definitions, semantics))
    return [
        region for body, values in versions for region in _finished(body, values, closed, scratch, semantics, finish)
    ]


def _finished(
    body: Block, values: Values, closed: Closed, scratch: frozenset[Symbol], semantics: Semantics, finish: _Finish
) -> list[Region]:
    for stmt in (stmt for stmt in statements(body) if isinstance(stmt, Exit)):
        if output := next((output for output, _ in stmt.results if output in closed.withheld), None):
            raise Refusal("unmodelled", stmt.origin, f"the fast path cannot hand back the value of `{output.name}`")
    body = map_exprs(body, _with_float_calls) if semantics.reassociate else body
    body = with_formulas(without_copies(tidy(body)), dict(closed.formulas), values)
    if kept := next((stmt for stmt in statements(body) if not reads(stmt).isdisjoint(values.made)), None):
        raise Refusal("allocation", kept.origin, "an object that it creates outlives the iteration")
    scratch |= values.made
    assume_equal_lengths(body, closed.members.lengths, values.assumptions)
    guards = tuple(values.assumptions.guards)
    region = Region(guards, body, closed.inputs, scratch, reassociate=semantics.reassociate, wraps=semantics.wraps)
    region = _with_small_constants(with_changes(checked(region) if semantics.copies else region))
    body = without_small_arrays(region.body, region.scratch.difference(*map(guard_symbols, region.guards)))
    region = with_whole_rows(with_planes_apart(replace(region, body=_named(body, {}))))
    premises = Premises(semantics.strict_aliasing, values.walked, values.small, semantics.measures_all)
    found = forked(region, lambda own: with_even_rows(finish(prune(unify(own)), premises), values.even, values.counts))
    return list(map(_with_queries_last, found))


def _resolved(closed: Closed, definitions: Mapping[Symbol, Expr], semantics: Semantics) -> tuple[Block, Values]:
    """Where an input is most likely a pointer that the region also finds in an object, the two become one buffer."""
    names: dict[Expr, Symbol] = {}
    aliases: dict[Symbol, Symbol] = {}
    while True:
        body, values = _passes(closed, definitions, semantics, names, aliases)
        if not (new := {name: own for name, own in _aliases(definitions, values) if name not in aliases}):
            return body, values
        aliases |= new


def _aliases(definitions: Mapping[Symbol, Expr], values: Values) -> Iterator[tuple[Symbol, Symbol]]:
    for symbol, definition in definitions.items():
        if isinstance(symbol.type, Pointer) and isinstance(symbol.type.target, Int | Real):
            with suppress(Refusal):
                value = values.of(definition, Place().unsure())
                is_other = isinstance(value, Symbol) and value in values.assumptions.fixed and value is not symbol
                if (
                    isinstance(value, Symbol)
                    and is_other
                    and value.type == symbol.type
                    and (value.spelling or not value.declared)
                ):
                    yield value, symbol


def _passes(
    closed: Closed,
    definitions: Mapping[Symbol, Expr],
    semantics: Semantics,
    names: dict[Expr, Symbol],
    aliases: Mapping[Symbol, Symbol],
) -> tuple[Block, Values]:
    """The first pass takes all memory for constant. It is repeated if the region writes what it relied on,
    or turns out to walk a table."""
    written: set[Storage] = set()
    tables: dict[Symbol, Symbol] = {}
    promotion: Promotion | None = None
    small: set[Storage] = set()
    while True:
        tabled, is_first = len(tables), not written
        values = (CopiedValues if semantics.copies else Values)(
            closed.inputs, written, names, tables, wraps=semantics.wraps, guards=promotion.guards if promotion else ()
        )
        values.first_values.update(closed.first_values)
        values.counts, values.small = closed.members.counts, small - written
        likely = ((symbol, symbol.hint) for symbol in closed.inputs if symbol.hint and is_plain_number(symbol))
        known = Place(
            {symbol: hint for symbol, hint in likely if values.assumptions.assume(compare("==", symbol, hint))},
            walked_if=() if semantics.walks else None,
        )
        values.aliases = aliases
        given = (symbol for symbol in closed.inputs if symbol.spelling and symbol in aliases)
        known.known.update({symbol: values.alias(symbol) for symbol in given})
        flow = (WalkingFlow if semantics.copies else Flow)(values, reassociate=semantics.reassociate)
        body = flow.whole(promotion.body if promotion else closed.body, known)
        _recall(definitions, values)
        written = written | set(map(storage_of, stores(body)))
        if written.isdisjoint(values.trusted) and len(tables) == tabled and flow.wide <= small:
            break
        small |= flow.wide
        promotion = promote(closed.body, values, written) if is_first else promotion
    if promotion and not is_sound(promotion, values):
        raise Refusal("varying-pointer", None, "it changes pointers in memory that it reaches in more than one way")
    return body, values


def _with_float_calls(expr: Expr) -> Expr:
    """`(float)exp(x)` of a `float` is `expf(x)`, within the error that vector variants have anyway."""
    match expr := expr.map(_with_float_calls):
        case Cast(Apply(routine, (Cast(argument),)), type_) if routine.libmvec and argument.type == type_:
            if isinstance(type_, Real) and type_.bits == 32:
                return Apply(replace(routine, name=f"{routine.name}f"), (argument,), type_)
    return expr


def _with_small_constants(region: Region) -> Region:
    """A small macro in a bound or a subscript is guarded to have its value, as is a size that is most likely small."""
    sizes = {symbol for loop in loops(region.body) for symbol in symbols(loop.trips)} & region.fixed
    integers = [edge for loop in loops(region.body) for edge in (loop.start, loop.stop)]
    integers += [access.subscript for access in accesses(region.body)]
    for symbol in ordered(sizes | {s for each in integers for s in symbols(each) if s.storage == "macro"}):
        if symbol.hint and isinstance(symbol.type, Int) and 0 <= symbol.hint.value <= SHORT:
            region = equate(region, symbol, Poly.of(symbol.hint))
    return region


def _recall(definitions: Mapping[Symbol, Expr], values: Values) -> None:
    """After `n = a->rows`, before the region, the two are most likely still equal. Loops to either can then fuse."""
    place = Place().unsure()
    for symbol, definition in definitions.items():
        with suppress(Refusal):
            if not isinstance(symbol.type, Int):
                continue
            value = values.of(definition, place)
            if values.assumptions.can_guard(whole := values.integers(place).residue(value, 0)) and whole.operands:
                values.assumptions.assume(compare("==", Poly.of(symbol), whole))


def prune(region: Region) -> Region:
    """Without the names and inputs that nothing reads."""
    needed = mentions(region.body) - assigned(region.body)
    needed.update(*(symbols(edge) for extent in region.scanned for edge in (extent.first, extent.last)))
    kept: list[Guard] = []
    for guard in reversed(region.guards):
        if not isinstance(guard, Let | Allocate) or guard.symbol in needed or is_view(guard):
            kept.append(guard)
            needed |= guard_symbols(guard)
    return replace(region, guards=tuple(reversed(kept)), inputs=tuple(s for s in region.inputs if s in needed))


def _with_queries_last(region: Region) -> Region:
    """They cost the most, and a fast path may be tried again and again. A guard overtakes all that it does not need."""
    early: list[Guard] = []
    late: list[Guard] = []
    waiting: set[Symbol] = set()
    is_open = True
    for guard in region.guards:
        accessor = accessor_of(guard.value) if isinstance(guard, Let) else None
        needs = not waiting.isdisjoint(guard_symbols(guard))
        if (accessor and accessor.is_query and not accessor.makes) or needs or not is_open:
            late.append(guard)
            waiting |= {guard.symbol} if isinstance(guard, Let) else set()
            is_open &= isinstance(guard, Let)  # Any later guard may rely on a test.
        else:
            early.append(guard)
    return replace(region, guards=(*early, *late))


def guard_symbols(guard: Guard) -> set[Symbol]:
    match guard:
        case Rows(tables, others, boxes):
            extents = (*(extent for extent, _ in (*tables, *others)), *boxes)
            return {s for extent in extents for s in symbols(extent.first) | symbols(extent.last)}
        case Let(_, expr) | Assume(expr) | Allocate(_, expr) | Threads(expr):
            return set(symbols(expr))
        case Disjoint(left, right):
            return {symbol for edge in (left.first, left.last, right.first, right.last) for symbol in symbols(edge)}
    return mentions(guard.body) | {store.buffer for store in stores(guard.body)}


def _named(block: Block, seen: dict[str, int]) -> Block:
    """Loops are called after their indices: `i`, and the next of that name `i#2`."""

    def one(stmt: Stmt) -> Stmt:
        if isinstance(stmt, Loop):
            name = stmt.index.name
            seen[name] = seen.get(name, 0) + 1
            stmt = replace(stmt, name=name if seen[name] == 1 else f"{name}#{seen[name]}")
        return stmt.map_blocks(lambda inner: _named(inner, seen))

    return tuple(map(one, block))
