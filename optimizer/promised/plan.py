"""Decide how a declared loop is shared out, or why it cannot be."""

from __future__ import annotations

import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.backend.rendering import Lines
from optimizer.errors import InputError
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Const, Element, Expr, Select, Symbol, loads, symbols
from optimizer.ir.function import Function
from optimizer.ir.promises import Promise
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Call, Opaque, Source
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines
from optimizer.promised.head import Head, head_of
from optimizer.promised.results import Section, Site, is_common, is_named, listed, name_of, names_of
from optimizer.promised.threads import why_serial
from optimizer.promised.trace import Store, Trace, trace
from optimizer.promised.variables import Roles, kin, last_words, named, roles

_MOST_AXES = 4


@dataclass(frozen=True)
class Gathering:
    """What a distributed loop exchanges."""

    communicator: str
    stores: tuple[Store, ...]
    declared: tuple[Section, ...]
    summed: tuple[tuple[Section, Int | Real], ...]
    """Arrays that all iterations add to."""


@dataclass(frozen=True)
class Shared:
    source: Source
    head: Head
    roles: Roles
    trace: Trace
    steady: frozenset[Symbol]
    keeps_counter: bool
    """Whether later code reads it."""
    has_threads: bool
    gathering: Gathering | None = None

    @property
    def axes(self) -> list[Expr]:
        """The coordinates of a query that walks some structure, by which neighbours go to one rank."""
        if not (self.gathering and self.trace.walks):
            return []
        written = [names_of(each.place) for each in self.trace.stores]
        found: list[Expr] = []
        for point, tests in self.trace.points.items():
            if names_of(point) not in written and not any(self.head.counter in symbols(x) for x in loads(point.index)):
                value: Expr = point
                for test in reversed(tests):
                    value = Select(test, value, Const(0.0, point.type), point.type)
                found.append(value)
        return found[:_MOST_AXES]

    def pieces(self, store: Store, printer: Site, call: str) -> Lines:
        written = [each.place for each in self.trace.stores if isinstance(each.place, Element)]
        return listed(store, {self.head.counter, *self.steady}, written, printer, call)


def promised_loops(function: Function) -> list[Source]:
    """Outermost first."""
    sources = (stmt for stmt in statements(function.body) if isinstance(stmt, Source))
    return [s for s in sources if any(each.kind in ("independent", "distribute") for each in s.promises)]


def distribution(source: Source) -> Promise | None:
    return next((each for each in source.promises if each.kind == "distribute"), None)


def share(
    unit: Unit, routines: Routines, function: Function, source: Source, live: Set[Symbol], *, is_open: bool
) -> Shared:
    """`live` may be read after the loop. With `is_open`, any sum may be reordered."""
    if function.type_test:
        raise Refusal("template", source.origin, "it is in a template")
    head = head_of(unit, source)
    own = roles(unit, function, source, head, live, is_open=is_open)
    steady = own.outer - own.changed - {head.counter}
    found = trace(head.loop.body, head.counter, steady, own.outer, unit, routines)
    for refusal in found.effects:
        holders = (stmt for each in own.commuting for stmt in statements((each,)))
        if distribution(source) or not any(stmt.origin == refusal.origin for stmt in holders):
            raise refusal
    apart = {*own.sums, *own.private}
    variables = {symbol.name for symbol in own.outer}

    def is_declared(store: Store, kind: str) -> bool:
        return any(is_named(store.place, name, variables) for name in named(function, source, kind))

    stores = [each for each in found.stores if each.place not in apart and not is_declared(each, "scratch")]
    in_turns = [each for each in stores if any(holder in own.commuting for holder in each.holders)]
    for store in (each for each in stores if each not in in_turns and is_common(each, head.counter, steady)):
        name = name_of(store.place)
        cause = f"all its iterations write `{name}`; declare it within the loop, or as `scratch` or `commutes`"
        raise Refusal("promise", store.origin, cause)
    declared = last_words(named(function, source, "commutes"))
    copies = kin(function, declared) - declared
    for store in (each for each in stores if each not in in_turns):
        if store.commutes or is_declared(store, "commutes") or name_of(store.place) in copies:
            cause = f"it updates `{name_of(store.place)}` in a statement that no `commutes` covers; put one above that"
            raise Refusal("promise", (store.holders[-1] if store.holders else store).origin, cause)
    obstacle = why_serial(unit, function, source, own, found)
    shared = Shared(source, head, own, found, steady, head.counter in live, not obstacle and not source.pragma)
    if promise := distribution(source):
        return _distributed(unit, function, shared, promise, stores, in_turns)
    if obstacle:
        raise Refusal("promise", source.origin, obstacle)
    for each in own.commuting:
        calls = any(isinstance(stmt, Call | Opaque) for stmt in statements((each,)))
        if not (calls or any(each in store.holders for store in in_turns)):
            raise Refusal("promise", each.origin, "it reads what other iterations update")
    return shared


def _distributed(
    unit: Unit, function: Function, shared: Shared, promise: Promise, stores: list[Store], in_turns: list[Store]
) -> Shared:
    source, text = shared.source, unit.text_of(unit.main)
    if not any(Path(file).name == "mpi.h" for file in unit.files):
        raise InputError(promise.file, promise.line, "`distribute` needs the file to include <mpi.h>")
    if not shared.trace.has_work:
        raise Refusal("no-gain", source.origin, "an iteration takes less time than sending its results")
    pragmas = (each.argument for each in text.directives_in(source.start, text.next_token(source.start)))
    if clause := re.search(r"\b(collapse\b|default\s*\((?!\s*shared)[^)]*\))", " ".join(pragmas)):
        raise Refusal("pragma", source.origin, f"its pragma has the clause `{clause[0]}`")
    declared = [Section.of(each) for own in source.promises if own.kind == "results" for each in own.arguments]
    _check_names(unit, function, source)
    if shared.trace.blind and not declared:
        first = shared.trace.blind[0]
        raise Refusal("promise", first.origin, f"{first.cause}; name all that an iteration writes with `results(...)`")
    common = [each for each in declared if shared.head.counter.name not in words_of(each.first)]
    summed = []
    for section in common:
        own = [each for each in in_turns if name_of(each.place) == section.name]
        is_read = any(name_of(load) == section.name for load in shared.trace.consulted)
        if is_read or not (own and all(each.adds for each in own)):
            cause = f"all iterations share the result `{section.name}`, so they must only add to it, under `commutes`"
            raise Refusal("promise", source.origin, cause)
        type_ = own[0].place.type
        is_plain = all(names_of(each.place) == {section.name} and each.place.type == type_ for each in own)
        if not (is_plain and isinstance(type_, Int | Real) and type_.bits > 1):
            raise Refusal(
                "promise", source.origin, f"ranks can sum only an array of numbers, which `{section.name}` is not"
            )
        summed.append((section, type_))
    for each in shared.roles.commuting:
        own = [store for store in in_turns if each in store.holders]
        if not own or not {name_of(store.place) for store in own} <= {section.name for section in common}:
            cause = "ranks can share only sums; name an array of them as in `results(total[0 : n])`"
            raise Refusal("promise", each.origin, cause)
    covered = {section.name for section in declared} | ({"?"} if declared else set())
    found = []
    for store in (each for each in stores if name_of(each.place) not in {section.name for section in common}):
        if name_of(store.place) not in covered:
            shared.pieces(store, Site(""), "")
            found.append(store)
        elif None not in store.way:  # A section with its name may be too short.
            with suppress(Refusal):
                shared.pieces(store, Site(""), "")
                found.append(store)
    sections = tuple(each for each in declared if each not in common)
    gathering = Gathering(promise.arguments[0], tuple(found), sections, tuple(summed))
    return replace(shared, gathering=gathering, has_threads=shared.has_threads and not summed)


def _check_names(unit: Unit, function: Function, source: Source) -> None:
    """They become code. A member's name is not looked up."""
    before = unit.text_of(unit.main).code[function.span.start : source.end].decode("latin-1")
    known = {*unit.taken_names, *words_of(before), "sizeof"}
    for promise in source.promises:
        words = (word for each in promise.arguments for word in words_of(re.sub(r"(\.|->|::)\s*\w+", "", each)))
        for word in (word for word in words if word not in known):
            raise InputError(promise.file, promise.line, f"`{promise.kind}` names `{word}`, which is not known here")
