"""Take up the loops over walks of trees among the statements that no region has."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

from optimizer.frontend.placement import widened
from optimizer.ir.expr import ZERO, Element, Expr, Symbol
from optimizer.ir.promises import Promise
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare
from optimizer.ir.stmt import Assign, Block, Exit, Source, Stmt, While
from optimizer.ir.types import Int, is_scalar
from optimizer.ir.walk import assigned, holds, mentions, ordered, rename, replace_statement, statements
from optimizer.library.inline import bind
from optimizer.normalize.form import Semantics
from optimizer.normalize.objects import Members
from optimizer.normalize.places import Closed, into_cells
from optimizer.normalize.sites import Site, Sites
from optimizer.normalize.sources import inner_blocks, own_statements
from optimizer.trees.aggregates import Scope, with_places
from optimizer.trees.emission import Program
from optimizer.trees.finding import cursors, query_loop, walks_in
from optimizer.trees.flatten import flatten, forwarded
from optimizer.trees.forms import NONE, Walk, frames, has, live_before
from optimizer.trees.gather import Gathered, check_order, gather, with_room
from optimizer.trees.layout import layout_of
from optimizer.trees.locality import probe
from optimizer.trees.masks import masked
from optimizer.trees.places import Place, all_loads, all_stores, with_inline_arrays
from optimizer.trees.split import Premises, split, unconditional
from optimizer.trees.stacks import as_recursion


@dataclass(frozen=True)
class Walks:
    """A loop over queries that has a fast path."""

    site: Site
    program: Program
    promises: tuple[Promise, ...]


class NoWalks(Exception):
    """The statement is no loop over walks, as far as can be seen."""


class WalkSites(Sites):
    def inlined(self, source: Source) -> Gathered:
        if source not in self._inlined:
            self._inlined[source] = gather(source, self._routines, self.live_after)
        return cast(Gathered, self._inlined[source])

    def loops(self, within: Source | None = None) -> Iterator[Source]:
        """The outermost that text may go around."""
        blocks = inner_blocks(within) if within else [[s for s in self.function.body if isinstance(s, Source)]]
        for source in (source for block in blocks for source in block):
            is_loop = any(isinstance(stmt, While) for stmt in own_statements(source))
            yield from (source,) if is_loop and source.opens and source.end else self.loops(source)

    def walks(self, source: Source, semantics: Semantics, *, has_threads: bool) -> Walks:
        assert source.end is not None
        start, end = widened(self._text, source.start, source.end)
        try:
            found = self.inlined(source)
        except Refusal:
            raise NoWalks from None
        live, named = self.live_after(source), mentions((source,))
        inside = {s for s in named if s.storage == "automatic" and s.declared and start < s.declared.end <= end}
        temporaries = {s for s in mentions(found.body) if s.storage == "automatic" and not s.declared}
        scope = Scope(inside | temporaries | found.owned, live, frames(found.body))
        try:
            body = flatten(found.body, scope)
        except Refusal:
            if has(found.body, Walk):
                raise
            raise NoWalks from None
        if not walks_in(body) or query_loop(body) is None:
            raise NoWalks
        self._check_text((source,), start, end)
        check_order(body, found.loose)
        body, steady, members = self._closed(with_room(body) if found.grows else body, scope, start, live)
        if (loop := query_loop(body)) is None:
            raise NoWalks
        own = self._own_loop(source, loop, found, scope)
        promises = tuple(
            each
            for stmt in statements(self.function.body)
            if isinstance(stmt, Source) and (stmt is own or holds(stmt, own))
            for each in stmt.promises
        )
        inputs = tuple(s for s in ordered(mentions(body) - assigned(body) - scope.owned) if s.storage != "macro")
        rest = self._elsewhere
        scratch = frozenset(s for s in inputs if rest.is_scratch(s, (source,)) and not rest.may_repeat(source, s))
        body, loop = _with_own_stacks(body, loop, scratch, scope)
        premises = Premises(
            semantics.strict_aliasing,
            semantics.reassociate,
            _is_independent(own, {*found.promised, *(each.kind for each in promises)}),
            lambda load: any(_spares(each, load) for each in promises),
            scratch,
            steady,
        )
        passes = split(body, loop, scope, premises)
        if not passes.query.inputs:
            raise NoWalks
        query = passes.query
        lanes = None if passes.is_direct else masked(passes.core, query.inputs, query.outputs, scope)
        guards = tuple(compare("==", macro, value) for macro, value in scope.macros.items())
        trees = [each for each in promises if each.kind == "tree"]
        layout = layout_of(passes, inputs, lambda load: any(_spares(each, load) for each in trees)) if trees else None
        program = Program(passes, inputs, guards, probe(passes.core, query.inputs), lanes, has_threads, layout)
        program = replace(program, inputs=tuple(s for s in inputs if s in mentions(program.region.body)))
        relies_on = found.relies_on | {symbol.declared for symbol in inputs if symbol.declared}
        closed = Closed(body, program.inputs, members)
        site = Site(
            *(self.function, (source,), start, end, (), closed, scratch, {}),
            *(frozenset(found.helpers), frozenset(relies_on), {}, frozenset(found.guessed), ()),
        )
        return Walks(site, program, promises)

    def _closed(
        self, body: Block, scope: Scope, start: int, live: frozenset[Symbol]
    ) -> tuple[Block, tuple[Element, ...], Members]:
        """It assigns only variables of its own. What lives in memory but is not written is read once, at the top."""
        origin = body[0].origin
        body, cells = into_cells(body, scope.owned, ())
        members = Members(scope.owned, cells, self._caller(start))
        if any(place.path and place.path[-1].is_getter for place, _ in all_stores(body)):
            raise Refusal("allocation", origin, "it resizes or exchanges a container that is declared before it")
        body = with_places(members.taken_out(body), with_inline_arrays)
        written = {Place.of(store).root for store, _ in all_stores(body)}
        held = {
            load: scope.temporary(load.buffer.name, load.type, None)
            for load, _ in dict(all_loads(body)).items()
            if isinstance(load.base, Symbol) and load.base.spelling.startswith("&") and load.base not in written
            if load.index == ZERO and not load.path and is_scalar(load.type)
        }

        def change(expr: Expr) -> Expr:
            return held[expr] if isinstance(expr, Element) and expr in held else expr.map(change)

        body = with_places(body, change)
        copies = {symbol: symbol.fresh() for symbol in ordered(assigned(body) - scope.owned)}
        results = tuple((old, new) for old, new in copies.items() if old in live)
        for old, _ in results:
            if old.register or old.spelling or (isinstance(old.type, Int) and old.type.enum):
                raise Refusal("unmodelled", origin, f"the fast path cannot hand back the value of `{old.name}`")
        scope.live = NONE
        body = forwarded(unconditional((*rename(body, copies), Exit(None, results, origin)), scope), scope)
        early = live_before(body, NONE)
        given = [Assign(new, old, origin) for old, new in copies.items() if new in early]
        loads = [Assign(value, load, origin) for load, value in held.items() if value in early]
        return (*loads, *given, *body), tuple(load for load, value in held.items() if value in early), members

    def _own_loop(self, source: Source, loop: While, found: Gathered, scope: Scope) -> Source:
        """The statement that is the loop over the queries. What is declared around its body outlasts a query."""

        def is_it(stmt: Stmt) -> bool:
            return isinstance(stmt, While) and (stmt.origin.file, stmt.origin.line) == (
                loop.origin.file,
                loop.origin.line,
            )

        owners = [s for s in statements((source,)) if isinstance(s, Source) and any(map(is_it, s.body))]
        gathered = [stmt for stmt in statements(found.body) if is_it(stmt)]
        if not owners:
            raise NoWalks
        own, outermost = owners[len(owners) - 1], gathered[-1]
        inner = next(s for stmt in own.body if isinstance(stmt, While) for s in stmt.body if isinstance(s, Source))
        around = [stmt for stmt in statements(found.body) if not stmt.blocks and not holds(outermost, stmt)]
        lasting = {s for s in scope.owned if s.declared and s.declared.end <= inner.start and s in mentions((source,))}
        lasting |= mentions(around) & scope.owned
        scope.lasting |= {s for s in scope.owned if scope.models.get(s, s) in lasting}
        return own


def _is_independent(loop: Source, promised: set[str]) -> bool:
    """Not where that holds only with a lock around some updates, or with a copy of some memory in each thread."""
    if pragma := loop.pragma:
        return pragma.threaded and not any(each.length or each.exposed for each in pragma.private | pragma.firstprivate)
    return any(each.kind == "independent" for each in loop.promises) and promised.isdisjoint(("commutes", "scratch"))


def _with_own_stacks(body: Block, loop: While, scratch: frozenset[Symbol], scope: Scope) -> tuple[Block, While]:
    """Where each query starts afresh on an array of the function's, and uses it as a stack, it gets its own."""
    stacks = ordered(each for walk in walks_in(loop.body) for each in cursors(walk) & scratch if each.length > 0)
    if not stacks or any(
        not mentions((s,)).isdisjoint(stacks) for s in statements(body) if not (s.blocks or holds(loop, s))
    ):
        return body, loop
    own = {each: scope.like(None, each.name, each.type, each.length) for each in stacks}
    new = replace(loop, body=bind(loop.body, own))
    trial, _ = as_recursion(
        new.body,
        live_before(new.body, NONE).difference(own.values()),
        replace(scope, frames=[], owned=set(), macros={}),
    )
    return (replace_statement(body, loop, (new,)), new) if mentions(trial).isdisjoint(own.values()) else (body, loop)


def _spares(promise: Promise, load: Element) -> bool:
    place = Place.of(load)
    if promise.kind == "tree":
        names = {each.split()[-1].rpartition("::")[2] for each in promise.arguments}
        return any(member.owner.name.split(" ")[-1].rpartition("::")[2] in names for member in place.members)
    return promise.kind == "fixed" and isinstance(place.root, Symbol) and place.root.name in promise.arguments
