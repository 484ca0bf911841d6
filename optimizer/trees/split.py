"""Split a loop over queries into three passes.

The survey runs the loop without its queries and its stores. It notes what each query starts from, and the spans of
memory that the loop will write. The queries then run in any order, on memory that is still as it was, and decline
before they would read from a span. The replay runs the loop again with each query's results in its place. So all stores
are made in their old order, and until then the user's statements can take over.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from optimizer.ir.expr import FALSE, TRUE, ZERO, Binary, Element, Expr, Select, Symbol, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import truth
from optimizer.ir.stmt import DECLINE, Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import INT
from optimizer.ir.walk import assigned, holds, mentions, ordered, put, reads, rewrite, statements
from optimizer.trees.aggregates import Scope, is_private
from optimizer.trees.counters import rising
from optimizer.trees.finding import carried, changed_in, walks_in
from optimizer.trees.forms import (
    NONE,
    Frame,
    Query,
    Recur,
    Touch,
    Walk,
    breaks,
    has,
    live_before,
    without_dead,
)
from optimizer.trees.ownership import Claim, Ownership, Row
from optimizer.trees.places import (
    Place,
    all_loads,
    all_stores,
    may_meet,
    may_trap,
    shared_loads,
    shared_store,
)


@dataclass(frozen=True)
class Premises:
    by_type: bool
    reassociate: bool
    is_independent: bool
    """The user's word that no iteration reads or writes what another writes."""
    is_spared: Callable[[Element], bool]
    """Whether the user has declared that the loop does not write what this load reads."""
    scratch: frozenset[Expr]
    steady: tuple[Element, ...]
    """Variables in memory, which were read once before the loop."""


@dataclass(frozen=True)
class Passes:
    survey: Block
    core: Block
    replay: Block
    query: Query
    spans: int
    rows: tuple[Row, ...]
    is_direct: bool
    steady: frozenset[Symbol]
    """What the survey and the replay read from memory at their start. The queries get the survey's."""


def split(body: Block, loop: While, scope: Scope, premises: Premises) -> Passes:
    """`body` ends in an `Exit`."""
    refusals = []
    for block, start, stop in _cores(loop, scope):
        try:
            return _Split(body, loop, block, slice(start, stop), scope, premises).passes()
        except Refusal as refusal:
            refusals.append(refusal)
    refusals.sort(key=lambda refusal: isinstance(refusal, _TooShort))
    raise refusals[0] if refusals else Refusal("early-exit", loop.origin, "a walk decides whether it goes on")


def _cores(loop: While, scope: Scope) -> Iterator[tuple[Block, int, int]]:
    """The runs of statements that may be a query. Each starts once the loop knows which query is next."""
    walks, block = walks_in(loop.body), loop.body
    while True:
        holders = [at for at, stmt in enumerate(block) if any(stmt is w or holds(stmt, w) for w in walks)]
        stores = (Place.of(store) for store, _ in all_stores(block[: holders[-1] + 1]))
        telling = (carried(loop) - scope.owned | carried(loop) & scope.lasting).union(
            *(symbols(place.root) | symbols(place.index) for place in stores)
        ) - changed_in(block[holders[0] :]).difference(carried(loop))
        heads = [at for at in range(holders[0]) if breaks(block[at : at + 1]) or _tells(block[at], telling)]
        for start in dict.fromkeys(
            (max(heads, default=-1) + 1, max((at + 1 for at in heads if breaks(block[at : at + 1])), default=0))
        ):
            stops = range(holders[-1] + 1, len(block) + 1)
            yield from ((block, start, stop) for stop in stops if not breaks(block[start:stop]))
        if len(holders) > 1 or not isinstance(holder := block[holders[0]], If) or all(map(walks_in, holder.blocks)):
            return
        block = holder.then if walks_in(holder.then) else holder.orelse


def _tells(stmt: Stmt, telling: Collection[Symbol]) -> bool:
    return not has((stmt,), While) and any(symbol in telling for symbol in assigned((stmt,)))


def unconditional(block: Block, scope: Scope, frame: Frame | None = None) -> Block:
    """With branches in place of the operators that evaluate a load, or what else may trap, under a condition."""
    out: list[Stmt] = []

    def lowered(expr: Expr, origin: Origin) -> Expr:
        sides: tuple[Expr, Expr]
        match expr:
            case Select(condition, then, orelse) if may_trap(then) or may_trap(orelse):
                sides = then, orelse
            case Binary("&&" | "||" as op, condition, right) if may_trap(right):
                sides = (truth(right), FALSE) if op == "&&" else (TRUE, truth(right))
            case _:
                return expr.map(lambda inner: lowered(inner, origin))
        result = scope.temporary("chosen", expr.type, frame)
        choice = If(condition, (Assign(result, sides[0], origin),), (Assign(result, sides[1], origin),), origin)
        out.extend(unconditional((choice,), scope, frame))
        return result

    for stmt in block:
        inner = stmt.frame if isinstance(stmt, Walk) else frame
        new = stmt.map_blocks(lambda each: unconditional(each, scope, inner))  # noqa: B023
        new = new.map(lambda expr: lowered(expr, stmt.origin))  # noqa: B023
        out.append(new)
    return tuple(out)


class _Split:
    def __init__(self, body: Block, loop: While, block: Block, run: slice, scope: Scope, premises: Premises) -> None:
        self._body, self._loop, self._block, self._run = body, loop, block, run
        self._scope, self._premises = scope, premises
        self._spans: dict[object, list[Element]] = {}
        """The stores that each holds."""
        self._unknown: list[tuple[Element, Origin]] = []
        """Stores whose addresses only the results tell."""
        self._siblings: dict[object, list[Element]] = {}
        """The loads from one struct. The first checks for all."""
        self._counters: dict[Symbol, Symbol] = {}
        self._least: dict[Symbol, Symbol] = {}
        """What each counter starts from."""
        self._varying = assigned(body[len(premises.steady) :])
        self._is_direct = False
        self._leaving: set[Symbol] = set()
        """What depends on the results at the `break`s of the loop in hand."""
        self._origin = walks_in(block)[0].origin

    def passes(self) -> Passes:
        scope, premises, core = self._scope, self._premises, self._block[self._run]
        ownership = Ownership(core, scope, self._varying)
        fresh = scope.owned - scope.lasting
        for symbol in ordered((carried(self._loop) & assigned(core)) - fresh):
            ownership.sum_up(symbol, reassociate=premises.reassociate)
        may_store = premises.is_independent and not self._stores_first()
        owned = ownership.take_over(premises.scratch, reassociate=premises.reassociate, may_store=may_store)
        self._is_direct = owned.is_direct
        core, rest = owned.core, self._with(())
        copies = {row.copy for row in owned.rows}
        arrays = {s for s in mentions(core) if is_private(s)} - copies
        used = {s for s in mentions(self._block[self._run]) if s in premises.scratch and s not in mentions(core)}
        if both := ordered((arrays | used) & mentions(rest)):
            raise _TooShort("dependence", self._origin, f"`{both[0].name}` is used before or after the walk too")
        if shared := ordered(mentions(core).intersection(owned.workspaces)):
            raise Refusal("varying-pointer", self._origin, f"a pointer to `{shared[0].name}` is handed on")
        if lasting := ordered(arrays & scope.lasting):
            raise Refusal("dependence", self._origin, f"all queries share the array `{lasting[0].name}`")

        query = self._query(core, owned.commit, self._varying - (fresh - assigned(rest)))
        core = without_dead(core, frozenset(query.outputs))
        fixed = [(e, o) for e, o in all_loads(core) if Place.of(e).is_fixed(assigned(core), wholly=False)]

        survey = self._survey(query, owned.claims, fixed)
        exempt = {*dict(fixed), *(row.source for row in owned.rows)}
        self._check_apart(core, survey, exempt)
        for load, _ in all_loads(core):
            self._siblings.setdefault((Place.of(load).root, Place.of(load).index), []).append(load)
        core = self._checked(core, exempt, set())
        replay = rewrite(self._with((replace(query, inputs=()), *owned.commit)), _without_declines)
        if owned.is_direct and (jump := next((s for s in statements(core) if s == DECLINE), None)):
            raise Refusal("effects", jump.origin, "it may stop for an error after other queries have stored")
        spans = len(self._spans) + len(owned.claims)
        steady, replay = frozenset(assigned(self._body[: len(premises.steady)])), without_dead(replay, NONE)
        return Passes(survey, core, replay, query, spans, tuple(owned.rows), owned.is_direct, steady)

    def _query(self, core: Block, commit: Sequence[Stmt], given: set[Symbol]) -> Query:
        """Its outputs are what the rest of the loop or a later query reads. Only what is `given` can be an input."""
        changed, outputs = tuple(ordered(assigned(core))), NONE
        while True:
            inputs = tuple(ordered(live_before(without_dead(core, outputs), outputs) & given))
            whole = Query(inputs, changed, self._origin)
            if (read := _live_after(self._with((whole, *commit)), whole)) <= outputs:
                return Query(inputs, tuple(ordered(outputs)), self._origin)
            outputs |= read

    def _with(self, core: Block) -> Block:
        """The whole statement, with this in place of the query."""
        new = (*self._block[: self._run.start], *core, *self._block[self._run.stop :])

        def change(block: Block) -> Block:
            return new if block is self._block else tuple(stmt.map_blocks(change) for stmt in block)

        return change(self._body)

    def _stores_first(self) -> bool:
        """Whether an iteration may store before its query."""
        every = statements(self._loop.body)
        first = next(at for at, stmt in enumerate(every) if stmt is self._block[self._run.start])
        return any(map(shared_store, every[:first]))

    def _span(self, key: object, stores: Collection[Element]) -> int:
        self._spans.setdefault(key, []).extend(stores)
        return list(self._spans).index(key)

    def _meeting(self, *loads: Element) -> set[int]:
        if self._is_direct:
            return set()
        spans = enumerate(self._spans.values())
        return {at for at, stores in spans if any(self._meet(load, store) for load in loads for store in stores)}

    def _meet(self, one: Element, other: Element) -> bool:
        return may_meet(one, other, by_type=self._premises.by_type)

    def _survey(self, query: Query, claims: list[Claim], fixed: list[tuple[Element, Origin]]) -> Block:
        body = self._with((query,))
        self._counters = rising(body, query)
        self._least = {each: each.fresh() for each in ordered(self._counters.values())}
        sliced, _ = self._sliced(body, set())
        at = next(at for at, stmt in enumerate(sliced) if has((stmt,), Query))
        starts = (Assign(least, counter, self._origin) for counter, least in self._least.items())
        sliced = (*sliced[:at], *starts, *sliced[at:])
        spans = [self._span(("claim", at), claim.stores) for at, claim in enumerate(claims)]
        origin, first = self._origin, len(self._spans)
        apart = set(spans if self._premises.is_independent else ())
        checks: list[Stmt] = []
        for at, claim in enumerate(claims):
            others = (
                n
                for n, other in enumerate(claims[:at])
                if any(self._meet(a, b) for a in claim.stores for b in other.stores)
            )
            earlier = self._meeting(*claim.stores) - apart if claim.is_read else set()
            whole = Touch(
                "check",
                (*sorted(earlier), *(first + n for n in others)),
                claim.pointer,
                claim.first,
                claim.count,
                origin,
            )
            checks += (whole, replace(whole, kind="set", spans=(first + at,)))
        for load in dict.fromkeys((*(each for each, _ in fixed), *self._premises.steady)):
            place = Place.of(load)
            beside = (
                at
                for at, c in enumerate(claims)
                if any(self._meet(load, s) and Place.of(s).group != place.group for s in c.stores)
            )
            checks += place.touch("check", {*(self._meeting(load) - apart), *(first + at for at in beside)}, origin)
        checks += (
            Touch("mark", (span,), c.pointer, c.first, c.count, origin) for span, c in zip(spans, claims, strict=True)
        )
        checks = [each for each in dict.fromkeys(checks) if isinstance(each, Touch) and each.spans]
        tested = {span for each in checks if isinstance(each, Touch) and each.kind == "check" for span in each.spans}
        checks = [
            each
            for each in checks
            if not (isinstance(each, Touch) and each.kind == "set" and each.spans[0] not in tested)
        ]
        sliced = rewrite(sliced, lambda stmt: (*checks, replace(query, outputs=())) if stmt is query else (stmt,))
        last = (s for load in self._premises.steady for s in Place.of(load).touch("check", self._meeting(load), origin))
        return self._checked(without_dead((*sliced, *last), NONE, kept=assigned(self._body) - self._varying), {}, None)

    def _sliced(self, block: Block, unknown: set[Symbol]) -> tuple[Block, set[Symbol]]:
        """Without stores, and without all that depends on the results. With it come the variables that then do."""
        out: list[Stmt] = []
        unknown = set(unknown)
        for stmt in block:
            is_known = unknown.isdisjoint(reads(stmt)) and not any(map(is_private, reads(stmt)))
            if isinstance(stmt, Query):
                for symbol in (each for each in stmt.inputs if each in unknown):
                    raise Refusal("dependence", self._origin, f"a query needs `{symbol.name}` from the one before")
                out.append(stmt)
                unknown |= set(stmt.outputs)
            elif isinstance(stmt, While):
                out += self._sliced_loop(stmt, unknown)
            elif isinstance(stmt, If) and is_known:
                (then, one), (orelse, other) = (self._sliced(side, unknown) for side in stmt.blocks)
                out.append(replace(stmt, then=then, orelse=orelse))
                unknown = one | other
            elif isinstance(stmt, If):
                if breaks((stmt,)):
                    raise _Steered("early-exit", stmt.origin, "the result of a query decides whether the loop goes on")
                out += self._blind(stmt, unknown)
            elif store := shared_store(stmt):
                out += self._marked(store, stmt.origin, unknown, is_sure=True)
            elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol):
                out += (stmt,) if is_known or stmt.target in self._counters else ()
                unknown = unknown - {stmt.target} if is_known else unknown | {stmt.target}
            elif isinstance(stmt, Jump):
                out.append(stmt)
                self._leaving |= unknown
        return tuple(out), unknown

    def _sliced_loop(self, loop: While, unknown: set[Symbol]) -> Block:
        outer, self._leaving = self._leaving, set()
        try:
            while True:
                body, after = self._sliced(loop.body, unknown)
                if after <= unknown:
                    unknown |= self._leaving
                    return (replace(loop, body=body),)
                unknown |= after
        except _Steered:
            if has(loop.body, Query):
                raise
            return self._blind(loop, unknown)
        finally:
            self._leaving = outer

    def _blind(self, stmt: Stmt, unknown: set[Symbol]) -> Block:
        """The survey cannot tell which way control goes within it, and takes every store for made."""
        for inner in statements((stmt,)):
            if isinstance(inner, Query) or inner == DECLINE:
                raise Refusal("dependence", stmt.origin, "the result of one query decides what the next does")
        unknown |= assigned((stmt,))
        if not has((stmt,), While):
            return tuple(s for inner in statements((stmt,)) for s in self._at_most(inner, unknown))
        return tuple(
            s for store, origin in all_stores((stmt,)) for s in self._marked(store, origin, unknown, is_sure=False)
        )

    def _at_most(self, stmt: Stmt, unknown: set[Symbol]) -> Block:
        """A counter that only rises gets at most as far as it would if every step were taken."""
        if store := shared_store(stmt):
            marks = self._marked(store, stmt.origin, unknown.difference(self._counters), is_sure=False)
            least = {each: self._least[counter] for each, counter in self._counters.items()}
            return tuple(dict.fromkeys((*marks, *put(marks, least))))
        return (stmt,) if isinstance(stmt, Assign) and stmt.target in self._counters else ()

    def _marked(self, store: Element, origin: Origin, unknown: set[Symbol], *, is_sure: bool) -> Block:
        place = Place.of(store)
        named = symbols(place.root) | symbols(place.index)
        is_safe = is_sure or not (may_trap(place.root) or may_trap(place.index))
        counting = [atom for atom in place.index.operands if not self._counters.keys().isdisjoint(symbols(atom))]
        is_safe &= is_sure or (
            len(counting) < 2
            and all(isinstance(atom, Symbol) and (place.index.slope(atom) or ZERO).constant for atom in counting)
        )
        if is_safe and unknown.isdisjoint(named) and not any(map(is_private, named)):
            return place.touch("mark", [self._span(place.group, [store])], origin)
        self._unknown.append((store, origin))
        return ()

    def _check_apart(self, core: Block, survey: Block, fixed: Collection[Element]) -> None:
        if self._premises.is_independent and (self._is_direct or not self._stores_first()):
            return
        for load, origin in (
            *all_loads(core),
            *all_loads(survey),
            *((each, self._origin) for each in self._premises.steady),
        ):
            is_node = load not in fixed and any(load is each for each, _ in all_loads(core))
            root = Place.of(load).root
            for store, at in self._unknown:
                is_promised = self._premises.is_spared(load) and root != Place.of(store).root
                if self._meet(load, store) and not is_promised:
                    raise Refusal("shared-store", at, f"`{show(store)}` may be what a query reads as `{show(load)}`")
            for store in (store for stores in self._spans.values() for store in stores):
                if is_node and root == Place.of(store).root and self._meet(load, store):
                    raise Refusal("dependence", origin, f"a query reads `{show(load)}`, which others write")

    def _checked(self, block: Block, exempt: Collection[Element], known: set[Touch] | None) -> Block:
        """Each load is checked before it is made. `known` are the checks that have passed, if spans do not grow."""
        out: list[Stmt] = []
        for stmt in block:
            for load in (each for each in shared_loads(stmt) if each not in exempt):
                if known is not None and self._premises.is_spared(load):
                    continue
                place = Place.of(load)
                for span in sorted(self._meeting(load, *self._siblings.get((place.root, place.index), ()))):
                    (check,) = place.touch("check", [span], stmt.origin)
                    assert isinstance(check, Touch)
                    if known is None or check not in known:
                        out.append(check)
                    if known is not None:
                        known.add(check)
            changed = changed_in((stmt,))
            stale = {each for each in known or () if not changed.isdisjoint(reads(each)) or has((stmt,), Recur)}
            inner = None if known is None else known if isinstance(stmt, If) else known - stale
            out.append(stmt.map_blocks(lambda each: self._checked(each, exempt, None if inner is None else set(inner))))  # noqa: B023
            if known:
                known -= stale
        return tuple(out)


class _TooShort(Refusal):
    """A query of more statements may do."""


class _Steered(Refusal):
    """A loop ends by what only the results tell."""


def _without_declines(stmt: Stmt) -> Block:
    """The survey has been through them."""
    return () if stmt == DECLINE else (stmt,)


def _live_after(block: Block, query: Query) -> frozenset[Symbol]:
    """Of its outputs, those that the rest reads."""
    probe = {each: Symbol("probe", INT) for each in query.outputs}
    results = (replace(query, outputs=()), *(Assign(old, new, query.origin) for old, new in probe.items()))
    marked = rewrite(block, lambda stmt: results if stmt is query else (stmt,))
    left = mentions(without_dead(marked, NONE))
    return frozenset(old for old, new in probe.items() if new in left)
