"""A run of the user's statements, with what the rest of its function may still need of it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from optimizer.analysis.liveness import Liveness
from optimizer.analysis.scalars import needs
from optimizer.frontend.placement import widened
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.conduct import Conduct
from optimizer.ir.expr import Address, Binary, Const, Element, Expr, Symbol, loads, symbols, uncast
from optimizer.ir.function import Function
from optimizer.ir.lists import RANGE
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Block, Call, Clause, Exit, Jump, Opaque, Source, Stmt, While
from optimizer.ir.types import Int, Pointer, Record, Span, is_scalar
from optimizer.ir.walk import assigned, has_loop, holds, mentions, ordered, reads, rewrite, statements, target_of
from optimizer.library.effects import with_stops
from optimizer.library.inline import Inlined, inline
from optimizer.library.routines import Routines
from optimizer.normalize.asides import set_aside
from optimizer.normalize.definitions import Definitions
from optimizer.normalize.guesses import with_guesses
from optimizer.normalize.lifetimes import is_temporary
from optimizer.normalize.neighbours import formulas
from optimizer.normalize.objects import Caller
from optimizer.normalize.places import Closed, close
from optimizer.normalize.resumption import body_of, may_come_to_pay, rest_of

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

        pairs = {each for each in own - inside if each.type == RANGE and self._is_only_in(each, sources)}
        owned |= pairs

        def live(jump: Jump | None) -> frozenset[Symbol]:
            return self._liveness.leaving(run[-1], jump).union((s for s in kept if s.exposed), mentions(asides))

        declared = kept | ({self.function.result} if self.function.result else set())
        closed = close(body, owned, declared, live, self._caller(start))
        if any(s.name.startswith(f"{pair.name}_") for pair in pairs for s in needs(closed.body) - {*closed.inputs}):
            raise Refusal("lists", None, "it may go on with a pair of iterators from where it left off")
        own_arrays = [symbol for symbol in ordered(mentions(closed.body)) if symbol.storage in ("array", "heap")]
        for array in own_arrays:
            if _is_handed_on(array, closed.body):
                first = next(stmt for stmt in statements(closed.body) if array in reads(stmt))
                raise Refusal("declaration", first.origin, "later code may reach its array through a pointer")
            if outlived := _outlived(array, closed.body):
                raise Refusal("declaration", outlived.origin, "an array that it allocates outlives its iteration")
        scratch = frozenset(own_arrays).union(
            symbol
            for symbol in closed.inputs
            for variable in [closed.members.owners.get(symbol, symbol)]
            if (self._is_scratch if variable is symbol else self._is_scratch_object)(variable, sources)
            if not _is_handed_on(symbol, closed.body) and not self._may_repeat(sources[0], variable)
        )
        helpers = frozenset[Span]().union(
            *(each.helpers for each in parts), *(each.helpers for each in asides.values())
        )
        relies_on = {span for part in parts for span in part.relies_on}
        relies_on |= {symbol.declared for symbol in closed.inputs if symbol.declared}
        guessed = formulas(self.function.body, closed.inputs, lambda array: self._is_lent(array, sources))
        closed = replace(closed, first_values=self._first_values(closed.inputs, sources), formulas=(*guessed.items(),))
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

    def _is_only_in(self, variable: Symbol, sources: Sequence[Source]) -> bool:
        """Whether no other statement gives it a value or reads it."""
        inside = set(map(id, statements(sources)))
        outside = [stmt for stmt in statements(self.function.body) if id(stmt) not in inside]
        is_local = variable in self._locals and variable not in (*self.function.parameters, *self._always)
        return is_local and not any(
            variable in reads(stmt) or (isinstance(stmt, Source) and variable in self._hidden.get(stmt, ()))
            for stmt in outside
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

    def _first_values(self, inputs: Sequence[Symbol], sources: Sequence[Source]) -> tuple[tuple[Symbol, Expr], ...]:
        changed = [s for s in assigned(sources).intersection(inputs) if isinstance(s.type, Int)]
        inside = {id(stmt) for stmt in statements(sources)}
        outside = [
            s for s in statements(self.function.body) if changed and isinstance(s, Assign) and id(s) not in inside
        ]
        values = {symbol: [stmt.value for stmt in outside if stmt.target is symbol] for symbol in changed}
        return tuple((s, found[0]) for s, found in values.items() if len(found) == 1 and isinstance(found[0], Const))

    def _is_lent(self, pointer: Symbol, sources: Sequence[Source]) -> bool:
        """To a call outside these statements that does more than free it."""
        inside = set(map(id, statements(sources)))
        outside = (stmt for stmt in statements(self.function.body) if id(stmt) not in inside)
        calls = (s for s in outside if isinstance(s, Call) and self._routines.effects(s.callee) != "releases")
        return any(_holds_address(argument, {pointer}) for call in calls for argument in call.arguments)

    def _check_text(self, sources: Sequence[Source], start: int, end: int) -> None:
        """Braces will go around it, in every build."""
        text = self._text
        for directive in text.directives_in(start, end):
            is_conditional = directive.name.startswith(("if", "el", "endif"))
            if not (is_conditional or directive.name == "pragma") or not text.are_built_together(start, end):
                cause = f"the `#{directive.name}` on line {text.line(directive.start)} cuts through it"
                raise blame(sources, directive.start, "macro", cause)
        later = self._skipped_words(end, self.function.span.end) - self.function.local_names - _KEYWORDS
        later -= self._skipped_words(self.function.span.start, start)  # They are declared by then.
        later = later.difference(*(text.words(each.start, each.end) for each in text.directives_in(start, end)))
        for first, last in text.skipped:
            if start < first < end and (names := (later & text.words(first, last)) - self._unit.taken_names):
                raise blame(sources, first, "macro", f"another build may declare `{min(names)}` in it")

    def _flat(self, sources: Sequence[Source], asides: Collection[Source], start: int, stop: int) -> tuple[Source, ...]:
        flat: list[Source] = []
        end = stop
        for source in reversed(sources):
            if source in asides or any(self._last_use(each.symbol) >= end for each in source.declarations or ()):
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
                is_needed = not is_scalar(symbol.type) and self._last_use(symbol) >= (sources[-1].end or 0)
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

    def _last_use(self, symbol: Symbol) -> int:
        if symbol in self._always:
            return self.function.span.end
        return max([symbol.last_use, *(source.start for source, names in self._hidden.items() if symbol in names)])

    def _skipped_words(self, start: int, end: int) -> set[str]:
        ranges = ((first, last) for first, last in self._text.skipped if start <= first < end)
        return {word for first, last in ranges for word in self._unit.words_reached(self._unit.main, first, last)}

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
    def _locals(self) -> list[Symbol]:
        return [symbol for symbol in mentions(self.function.body) if symbol.storage == "automatic" and symbol.declared]

    @cached_property
    def _definitions(self) -> Definitions:
        return Definitions(self.function, self._routines, lambda source: self.inlined(source).body)

    @cached_property
    def _always(self) -> frozenset[Symbol]:
        """What another build may use anywhere."""
        words = self._skipped_words(self.function.span.start, self.function.span.end)
        return frozenset(symbol for symbol in self._locals if symbol.name in words)

    @cached_property
    def _hidden(self) -> dict[Source, frozenset[Symbol]]:
        """The variables that a statement names but does not use in this build, as `assert` under `NDEBUG` does."""
        by_name: dict[str, list[Symbol]] = {}
        for symbol in self._locals:
            by_name.setdefault(symbol.name, []).append(symbol)
        found = {}
        for source in (stmt for stmt in statements(self.function.body) if isinstance(stmt, Source)):
            own = list(_own(source.body))
            inner = [stmt for stmt in own if isinstance(stmt, Source)]
            edges = [source.start, *(edge for each in inner for edge in (each.start, each.end or each.start))]
            edges.append(source.end or edges[-1])
            gaps = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a + 1]
            words = {word for a, b in gaps for word in self._unit.words_reached(self._unit.main, a, b - 1)}
            used = [*(each.symbol for each in source.declarations or ()), *(s for stmt in own for s in reads(stmt))]
            used += [target for stmt in own if isinstance(target := target_of(stmt), Symbol)]
            if pragma := source.pragma:
                used += pragma.private | pragma.shared
            if names := (words & by_name.keys()) - {symbol.name for symbol in used}:
                found[source] = frozenset(symbol for name in names for symbol in by_name[name])
        return found

    def live_after(self, source: Source) -> frozenset[Symbol]:
        return self._liveness.leaving(source, None)

    @cached_property
    def _liveness(self) -> Liveness:
        return Liveness(self.function, lambda source: self._hidden.get(source, frozenset()), self._always)

    def _is_scratch(self, pointer: Symbol, sources: Sequence[Source]) -> bool:
        """Whether the rest of the function only declares or allocates it, tests it against null, and frees it."""
        if not isinstance(pointer.type, Pointer) or pointer.spelling.startswith("&") or pointer not in self._locals:
            return False
        if is_temporary(pointer, self.function, sources, self._routines):
            # All statements of a macro start where it does, and seem to name its arguments.
            seen = {
                s.start for s in statements(self.function.body) if isinstance(s, Source) and pointer in mentions((s,))
            }
            if pointer not in self._always.union(*(names for s, names in self._hidden.items() if s.start not in seen)):
                return not pointer.spelling
        hidden = (names for source, names in self._hidden.items() if not _declares(source, pointer))
        if pointer in self.function.parameters or pointer in self._always.union(*hidden):
            return False
        inside = {id(stmt) for stmt in statements(sources)}
        if pointer.length:
            outside = (stmt for stmt in statements(self.function.body) if id(stmt) not in inside)
            return not any(pointer in reads(stmt) for stmt in outside)
        if pointer.spelling:
            return False
        allocated: set[Expr] = set()
        for stmt in statements(self.function.body):
            effects = self._routines.effects(stmt.callee) if isinstance(stmt, Call) else ""
            if isinstance(stmt, Call) and stmt.result and effects == "allocates":
                is_new = not any(isinstance(argument.type, Pointer) for argument in stmt.arguments)
                allocated |= {stmt.result} if is_new else set()
                if is_new:
                    continue
            if target_of(stmt) is pointer:
                value = uncast(stmt.value) if isinstance(stmt, Assign) else None
                if value is None or not (
                    number(value) == 0 or (value in allocated and not symbols(value) & set(self._locals))
                ):
                    return False
            elif id(stmt) not in inside and effects != "releases" and any(_uses(expr, pointer) for expr in stmt.exprs):
                return False
        return True

    def _is_scratch_object(self, variable: Symbol, sources: Sequence[Source]) -> bool:
        """Whether the rest of the function only declares it and asks for its size."""
        declared, function = variable.declared, self.function
        if variable not in self._locals or variable in function.parameters or variable in self._always or not declared:
            return False
        every = statements(function.body)
        own = [each for each in every if isinstance(each, Source) and each.declarations is not None]
        own = [each for each in own if each.start < declared.end <= (each.end or 0)]
        if not own or words_of(self._text.code[own[-1].start : own[-1].end].decode("latin-1")).count(variable.name) > 1:
            return False
        known = {id(stmt) for stmt in statements((own[-1], *sources))}
        outside = [stmt for stmt in every if id(stmt) not in known]
        is_hidden = any(variable in self._hidden.get(stmt, ()) for stmt in outside if isinstance(stmt, Source))
        return not is_hidden and not any(_reaches(expr, variable) for stmt in outside for expr in stmt.exprs)

    def _may_repeat(self, source: Source, pointer: Symbol) -> bool:
        """Within the variable's lifetime. A later run that fails a guard may read what an earlier one wrote."""
        for stmt in statements(self.function.body):
            if isinstance(stmt, Opaque) and stmt.label and stmt.origin.line <= source.origin.line:
                return True
            if isinstance(stmt, While | Opaque):
                inner = [each for each in statements((stmt,)) if isinstance(each, Source)]
                declared = (each.symbol for other in inner for each in other.declarations or ())
                if any(each is source for each in inner) and pointer not in declared:
                    return True
        return False


def blame(sources: Sequence[Source], offset: int, code: str, cause: str) -> Refusal:
    """Names the first statement that does not end before `offset`."""
    source = next((each for each in sources if (each.end or each.start) > offset), sources[-1])
    return Refusal(code, replace(source.origin, site=source.start), cause)


def _own(block: Iterable[Stmt]) -> Iterator[Stmt]:
    """Down to the statements of the text that it holds, but not into them."""
    for stmt in block:
        yield stmt
        if not isinstance(stmt, Source):
            for inner in stmt.blocks:
                yield from _own(inner)


def inner_blocks(source: Source) -> list[list[Source]]:
    """The statements directly within it that text may go around, block by block."""
    if source.pragma or _is_one_macro(source):
        return []
    blocks = (
        source.body,
        *(block for stmt in _own(source.body) if not isinstance(stmt, Source) for block in stmt.blocks),
    )
    return [found for block in blocks if (found := [stmt for stmt in block if isinstance(stmt, Source)])]


def own_statements(source: Source) -> list[Stmt]:
    """Under a pragma or in a macro that is all of them, as none can be a site of its own."""
    found = statements(source.body) if source.pragma or _is_one_macro(source) else _own(source.body)
    return [stmt for stmt in found if not isinstance(stmt, Source)]


def _is_one_macro(source: Source) -> bool:
    """Such as one that checks the status of a call."""
    inner = (stmt for stmt in statements(source.body) if isinstance(stmt, Source))
    return source.opens and bool(source.end) and all(each.start == source.start for each in inner)


def _is_handed_on(pointer: Symbol, body: Block) -> bool:
    """Whether an address within its array may be stored in memory, or be left in a variable for later code."""
    exits = (stmt for stmt in statements(body) if isinstance(stmt, Exit))
    results, holders = [value for stmt in exits for _, value in stmt.results], _holders(pointer, body)
    is_stored = any(isinstance(holder, Element) for holder in holders)
    return is_stored or any(_holds_address(value, holders) for value in results)


def _outlived(array: Symbol, body: Block) -> While | None:
    """A loop that allocates it, and hands it to a variable from outside. All iterations get the same memory."""
    for loop in (stmt for stmt in statements(body) if isinstance(stmt, While) and array.storage == "heap"):
        inside = statements((loop,))
        if any(isinstance(stmt, Clause) and stmt.kind == "allocates" and _has_room(stmt, array) for stmt in inside):
            known = set(map(id, inside))
            if _holders(array, body) & {target_of(stmt) for stmt in statements(body) if id(stmt) not in known}:
                return loop
    return None


def _has_room(allocation: Clause, array: Symbol) -> bool:
    return allocation.operands[0] is array and number(allocation.operands[1]) != 0


def _holders(pointer: Symbol, body: Block) -> set[Expr]:
    copies = [(stmt.target, stmt.value) for stmt in statements(body) if isinstance(stmt, Assign)]
    holders: set[Expr] = {pointer}
    while new := {target for target, value in copies if _holds_address(value, holders)} - holders:
        holders |= new
    return holders


def _holds_address(expr: Expr, holders: set[Expr]) -> bool:
    if isinstance(expr, Address) and isinstance(expr.place, Element):
        return _holds_address(expr.place.base, holders)
    # No pointer is ever cast to a number.
    if isinstance(expr, Element) or not isinstance(expr.type, Pointer):
        return False
    return expr in holders or any(_holds_address(operand, holders) for operand in expr.operands)


def _reaches(expr: Expr, variable: Symbol) -> bool:
    if isinstance(expr, Element) and isinstance(expr.type, Int) and expr.path and expr.path[-1].is_getter:
        return False
    return variable in symbols(expr) if not expr.operands else any(_reaches(each, variable) for each in expr.operands)


def _declares(source: Source, array: Symbol) -> bool:
    is_declaration = bool(array.length) and source.declarations is not None
    return is_declaration and array.declared is not None and source.start < array.declared.end <= (source.end or 0)


def _uses(expr: Expr, pointer: Symbol) -> bool:
    """Other than to test it against null."""
    if isinstance(expr, Binary) and expr.op in ("==", "!=") and uncast(expr.left) is pointer:
        return number(uncast(expr.right)) != 0
    return pointer in symbols(expr) if not expr.operands else any(_uses(operand, pointer) for operand in expr.operands)
