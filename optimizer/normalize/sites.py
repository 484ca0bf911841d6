"""A run of the user's statements, with what the rest of its function may still need of it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from optimizer.analysis.scalars import needs
from optimizer.frontend.placement import widened
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.conduct import Conduct
from optimizer.ir.expr import Element, Expr, Symbol, loads, symbols, uncast
from optimizer.ir.function import Function
from optimizer.ir.lists import RANGE
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Jump, Opaque, Source, Stmt
from optimizer.ir.types import Int, Pointer, Record, Span, is_scalar
from optimizer.ir.walk import assigned, has_loop, holds, mentions, ordered, reads, rewrite, statements
from optimizer.library.effects import with_stops
from optimizer.library.inline import Inlined, inline
from optimizer.library.routines import Routines
from optimizer.normalize.addresses import is_handed_on, outliving_loop
from optimizer.normalize.asides import set_aside
from optimizer.normalize.definitions import Definitions
from optimizer.normalize.elsewhere import Elsewhere
from optimizer.normalize.guesses import with_guesses
from optimizer.normalize.neighbours import formulas
from optimizer.normalize.objects import Caller
from optimizer.normalize.places import Closed, close
from optimizer.normalize.resumption import body_of, may_come_to_pay, rest_of
from optimizer.normalize.sources import blame, inner_blocks

_KEYWORDS = frozenset(
    words_of("char const do double else float for if ifdef ifndef endif defined int long return short signed sizeof")
    + words_of("static struct unsigned void while")
)
OLD_C = re.compile(r"-ansi|-std=(c89|c90|gnu89|gnu90|iso9899:199[04].*)|-W(error=)?declaration-after-statement")


@dataclass(frozen=True)
class Site:
    function: Function
    sources: tuple[Source, ...]
    start: int
    end: int
    flat: tuple[Source, ...]
    """Declarations that must stay in their scope, and the asides."""
    closed: Closed
    scratch: frozenset[Symbol]
    definitions: dict[Symbol, Expr]
    """What the function assigns to those of the inputs that it assigns only once."""
    helpers: frozenset[Span]
    relies_on: frozenset[Span]
    asides: Mapping[Source, Conduct]
    guessed: frozenset[Symbol]
    """The functions that its calls through pointers are taken to reach."""
    groups: tuple[str, ...]
    """Of all that they might."""


class Sites:
    """Of one function."""

    def __init__(self, unit: Unit, function: Function, routines: Routines, group: str = "") -> None:
        """`group` chooses among the functions that a pointer may lead to."""
        self.function = function
        self._group = group
        self._unit = unit
        self._routines = routines
        self._text = unit.text_of(unit.main)
        self._elsewhere = Elsewhere(unit, function, routines)
        self._inlined: dict[Source, Inlined] = {}
        self._allocates = False

    @contextmanager
    def allocating(self) -> Iterator[None]:
        """Meanwhile any statement that allocates or frees an array can be part of a site."""
        known, self._inlined, self._allocates = self._inlined, dict(self._inlined), True
        try:
            yield
        finally:
            self._inlined, self._allocates = known, False

    def inlined(self, source: Source) -> Inlined:
        """Each statement's origin says where `source` starts."""

        def mark(stmt: Stmt) -> Block:
            return (replace(stmt, origin=replace(stmt.origin, site=source.start)),)  # type: ignore[type-var]

        if source not in self._inlined:
            found = inline(
                source, self._routines, self.live_after, self._group, self.function, allocates=self._allocates
            )
            self._inlined[source] = replace(found, body=with_stops(rewrite(found.body, mark), self.function.body))
        return self._inlined[source]

    def resumed(self, run: Sequence[Source]) -> Site | None:
        """If its gain lies in one loop, and that may come to pay only as it runs: the rest of that loop."""
        paying = [source for source in run if self._routines.has_work((source,))]
        paying = [source for source in paying if may_come_to_pay(self.inlined(source).body)]
        if len(paying) != 1 or not (body := body_of(loop := paying[0])):
            return None
        self._check_text(paying, loop.start, loop.end or 0)
        site = self.site(body, loop)
        return replace(site, sources=(loop,), helpers=site.helpers | {Span(self._unit.main, loop.start, loop.end or 0)})

    def site(self, run: Sequence[Source], loop: Source | None = None) -> Site:
        """With `loop`, whose body they are, the statements stand for all that is left of it."""
        assert run[-1].end is not None
        start, end = widened(self._text, run[0].start, run[-1].end)
        self._check_text(run, start, end)
        asides, parts = ({}, [rest_of(self.inlined(loop))]) if loop else set_aside(self.function, run, self.inlined)
        sources = [loop] if loop else [source for source in run if source not in asides]
        body = tuple(stmt for part in parts for stmt in part.body)
        if not body:
            raise Refusal("no-gain", None, "it does nothing")
        body = with_guesses(body, self.function, self._routines)
        own = mentions(sources)
        inside = {s for s in own if s.storage == "automatic" and s.declared and start <= s.declared.end - 1 < end}
        flat = () if loop else self._flat(run, asides, start, end)
        kept = {each.symbol for source in flat if source not in asides for each in source.declarations or ()}
        kept = {symbol for symbol in kept if is_scalar(symbol.type)}
        temporaries = {s for s in mentions(body) if s.storage == "automatic" and not s.declared}
        owned = (inside - kept).union(temporaries - {self.function.result}, *(part.owned for part in parts))

        pairs = {each for each in own - inside if each.type == RANGE and self._elsewhere.is_only_in(each, sources)}
        owned |= pairs

        def live(jump: Jump | None) -> frozenset[Symbol]:
            return self._elsewhere.liveness.leaving(run[-1], jump).union(
                (s for s in kept if s.exposed), mentions(asides)
            )

        declared = kept | ({self.function.result} if self.function.result else set())
        closed = close(body, owned, declared, live, self._caller(start))
        if any(s.name.startswith(f"{pair.name}_") for pair in pairs for s in needs(closed.body) - {*closed.inputs}):
            raise Refusal("lists", None, "it may go on with a pair of iterators from where it left off")
        own_arrays = [symbol for symbol in ordered(mentions(closed.body)) if symbol.storage in ("array", "heap")]
        for array in own_arrays:
            if is_handed_on(array, closed.body):
                first = next(stmt for stmt in statements(closed.body) if array in reads(stmt))
                raise Refusal("declaration", first.origin, "later code may reach its array through a pointer")
            if outlived := outliving_loop(array, closed.body):
                raise Refusal("declaration", outlived.origin, "an array that it allocates outlives its iteration")
        elsewhere = self._elsewhere
        scratch = frozenset(own_arrays).union(
            symbol
            for symbol in closed.inputs
            for variable in [closed.members.owners.get(symbol, symbol)]
            if (elsewhere.is_scratch if variable is symbol else elsewhere.is_scratch_object)(variable, sources)
            if not is_handed_on(symbol, closed.body) and not elsewhere.may_repeat(sources[0], variable)
        )
        helpers = frozenset[Span]().union(
            *(each.helpers for each in parts), *(each.helpers for each in asides.values())
        )
        relies_on = {span for part in parts for span in part.relies_on}
        relies_on |= {symbol.declared for symbol in closed.inputs if symbol.declared}
        guessed = formulas(self.function.body, closed.inputs, lambda array: elsewhere.is_lent(array, sources))
        closed = replace(
            closed, first_values=elsewhere.first_values(closed.inputs, sources), formulas=(*guessed.items(),)
        )
        promises = (each for source in run for each in self.function.promises_within(source))
        closed = replace(closed, promises=tuple(dict.fromkeys(promises)), swept=self._swept(run[0]))
        defined = ((symbol, self._definitions.of(symbol, run[0])) for symbol in closed.inputs)
        known = {symbol: closed.members.known(value) for symbol, value in defined if value}
        return Site(
            *(self.function, tuple(run), start, end, flat, closed, scratch, known, helpers, frozenset(relies_on)),
            asides,
            frozenset(symbol for part in parts for symbol in part.guessed),
            tuple({group: None for part in parts for group in part.groups}),
        )

    def _swept(self, first: Source) -> frozenset[Symbol]:
        if not self._allocates:
            return frozenset()
        holders = (stmt for stmt in statements(self.function.body) if isinstance(stmt, Source) and holds(stmt, first))
        block = next((own for stmt in holders for own in inner_blocks(stmt) if first in own), [first])
        earlier = [each for each in block[: block.index(first)] if self._sweeps(each)]
        return frozenset(mentions(earlier)).union(each.symbol for own in earlier for each in own.declarations or ())

    def _sweeps(self, source: Source) -> bool:
        try:
            return has_loop(self.inlined(source).body)
        except Refusal:
            return self._routines.has_work((source,))

    def _may_stay(self, source: Source, run: Sequence[Source]) -> bool:
        """Whether containers may be constructed as written though a search has its own: the arguments are steady."""
        declared = {each.symbol for each in source.declarations or ()}
        exprs = [expr for stmt in statements((source,)) for expr in stmt.exprs]
        read = {symbol for expr in exprs for symbol in symbols(expr) if symbol.declared} - declared
        is_steady = read.isdisjoint(assigned(run)) and not any(symbol.exposed for symbol in read)
        is_plain = is_steady and not any(map(loads, exprs)) and all(isinstance(each.type, Int) for each in read)
        return self._allocates and is_plain and all(isinstance(each.type, Record) for each in declared)

    def _check_text(self, sources: Sequence[Source], start: int, end: int) -> None:
        """Braces will go around it, in every build."""
        text = self._text
        for directive in text.directives_in(start, end):
            is_conditional = directive.name.startswith(("if", "el", "endif"))
            if not (is_conditional or directive.name == "pragma") or not text.are_built_together(start, end):
                cause = f"the `#{directive.name}` on line {text.line(directive.start)} cuts through it"
                raise blame(sources, directive.start, "macro", cause)
        later = self._elsewhere.skipped_words(end, self.function.span.end) - self.function.local_names - _KEYWORDS
        later -= self._elsewhere.skipped_words(self.function.span.start, start)  # They are declared by then.
        later = later.difference(*(text.words(each.start, each.end) for each in text.directives_in(start, end)))
        for first, last in text.skipped:
            if start < first < end and (names := (later & text.words(first, last)) - self._unit.taken_names):
                raise blame(sources, first, "macro", f"another build may declare `{min(names)}` in it")

    def _flat(self, sources: Sequence[Source], asides: Collection[Source], start: int, stop: int) -> tuple[Source, ...]:
        flat: list[Source] = []
        end = stop
        for source in reversed(sources):
            if source in asides or any(
                self._elsewhere.last_use(each.symbol) >= end for each in source.declarations or ()
            ):
                flat.append(source)
                end = source.start
        is_awkward = flat and (
            not all(self._text.is_balanced(each.start, each.end or each.start) for each in sources)
            or not self._text.is_balanced(start, stop)
            or not self._text.code.endswith((b";", b"{", b"}"), 0, self._text.previous_token(start))
            or (
                self._unit.is_cxx
                and self._text.words(self.function.span.start, self.function.span.end) & {"goto", "case"}
            )
            or not all(source.opens and source.end for source in sources)
        )
        is_mixed = self._unit.is_cxx or not any(map(OLD_C.fullmatch, self._unit.command.flags))
        for source in flat:
            if source in asides and (is_awkward or not is_mixed):
                raise blame(sources, source.start, "effects", "no declaration can be put before it")
            for each in () if source in asides else source.declarations or ():
                symbol = each.symbol
                may_be_constant = (
                    self._unit.is_cxx and symbol.const and isinstance(symbol.type, Int) and not symbol.hint
                )
                is_needed = not is_scalar(symbol.type) and self._elsewhere.last_use(symbol) >= (sources[-1].end or 0)
                if (
                    is_awkward
                    or is_needed
                    or not (each.plain or self._may_stay(source, sources))
                    or (self.function.type_test and (not is_scalar(symbol.type) or self._is_deduced(source)))
                    or (may_be_constant and not self._routines.has_work((source,)))
                ):
                    raise blame(
                        sources, source.start, "declaration", f"later code needs `{symbol.name}` as it is declared"
                    )
        return tuple(reversed(flat))

    def _is_deduced(self, source: Source) -> bool:
        words = self._unit.words_reached(self._unit.main, source.start, source.end or 0)
        return not words.isdisjoint(("auto", "constexpr"))

    def _caller(self, start: int) -> Caller:
        function = self.function
        receivers = (each.type for each in function.parameters if each.storage == "receiver")
        own_class = next((each.target for each in receivers if isinstance(each, Pointer)), None)
        every = statements(function.body)
        if not self._unit.is_cxx or any(isinstance(stmt, Opaque) and stmt.label for stmt in every):
            return Caller(self._unit.is_cxx, own_class)
        hidden = {symbol for stmt in every if isinstance(stmt, Opaque) for symbol in stmt.mentions if not symbol.const}
        steady = {each for each in function.parameters if not (each.exposed or each.spelling or each in hidden)}
        top = [stmt for whole in function.body for block in whole.blocks for stmt in block]
        earlier = (each for each in top if isinstance(each, Source) and (each.end or start) < start)
        read = (uncast(stmt.value) for each in earlier for stmt in each.body if isinstance(stmt, Assign))
        followed = (each.base for each in read if isinstance(each, Element) and number(each.index) == 0)
        return Caller(True, own_class, frozenset(steady.intersection(followed) - assigned(every)))

    @cached_property
    def _definitions(self) -> Definitions:
        return Definitions(self.function, self._routines, lambda source: self.inlined(source).body)

    def live_after(self, source: Source) -> frozenset[Symbol]:
        return self._elsewhere.liveness.leaving(source, None)
