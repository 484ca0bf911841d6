"""The text around the user's statements that runs the fast path first, and them only if it declines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from optimizer.backend.edits import Insertion, after, around, before, indent_at
from optimizer.backend.fastpath import FastPath
from optimizer.backend.members import with_members
from optimizer.frontend.text import SourceText
from optimizer.ir.expr import Symbol
from optimizer.ir.printing import show
from optimizer.ir.stmt import Declaration, Jump, Source
from optimizer.ir.types import Int, Pointer, Real, Record
from optimizer.normalize.sites import Site


def call_site(versions: Sequence[tuple[Site, FastPath]], text: SourceText) -> list[Insertion]:
    """The versions have the same statements. Each is tried if those before it have declined."""
    attempts: list[Attempt] = []
    for site, path in versions:
        attempts.append(Attempt(site, path, " || ".join(each.done for each in attempts)))
    site = versions[0][0]
    return around(text, site.start, site.end, _CallSite(site, attempts, text).insertions())


class Attempt:
    """The call of one fast path, and what follows from its result."""

    def __init__(self, site: Site, path: FastPath, earlier: str) -> None:
        self.done = f"{path.name}_exit"
        self.falls_through = None in path.exits
        self._site = site
        self._path = path
        self._earlier = earlier
        self._is_generic = site.function.type_test is not None
        declared = {each.symbol for source in site.flat for each in source.declarations or ()}
        restored = {restore.variable for restore in site.closed.members.restores}
        # C++ does not let an enumeration be written as an integer.
        existing = (each for each in path.outputs if each is not site.function.result and each not in declared)
        self._enums = [each for each in existing if isinstance(each.type, Int) and each.type.enum]
        self._held = {
            output: f"{path.name}_{at}_{output.name}"
            for at, output in enumerate(path.outputs)
            if output is site.function.result or output in declared or output in (*restored, *self._enums)
        }
        self._types = dict(zip(path.outputs, path.output_types, strict=True))
        addresses = (
            f"({self._types[output]} *)" * path.casts + f"&{self._held.get(output, output.name)}"
            for output in path.outputs
        )
        self.call = with_members(f"{path.name}({', '.join((*path.arguments, *addresses))})", path.name)
        self._arrays = {}
        for at, array in enumerate(s for s in site.closed.inputs if s.storage == "array" and s.spelling in self.call):
            assert isinstance(array.type, Pointer)
            assert isinstance(array.type.target, Int | Real)
            name = f"{path.name}_array_{at}"
            self._arrays[name] = f"{array.type.target.name} {name}[{array.length}];"
            self.call = self.call.replace(array.spelling, name)

    @property
    def is_bare(self) -> bool:
        """Whether its call says all."""
        return self.falls_through and not (self.jumps() or self._arrays or self._held or self._is_generic)

    def declarations(self) -> list[str]:
        given = {each: each.name for each in self._enums if each in self._site.closed.inputs}
        held = (f"{self._types[output]} {name} = {given.get(output, 0)};" for output, name in self._held.items())
        first = "0" if self._is_generic else f"{self._earlier} ? 0 : {self.call}" if self._earlier else self.call
        return [*self._arrays.values(), *held, f"int {self.done} = {first};"]

    def statements(self, *, restores: bool = True) -> list[str]:
        """Without `restores`, the containers stay as they are."""
        unused = [*self._arrays, *(self._held.values() if self._is_generic else ())]
        call = [f"{self.done} = {self.call};"] if self._is_generic else []
        call += self._restores() if restores else []
        call += [f"if ({self.done}) {s.name} = (__typeof__({s.name})){self._held[s]};" for s in self._enums]
        return [*(f"(void){name};" for name in unused), *self.guarded(call)]

    def guarded(self, statements: list[str]) -> list[str]:
        """A template's other instances must not see them."""
        return [f"{self._path.name}_if({each})" for each in statements] if self._is_generic else statements

    def jumps(self, asides: int | None = None) -> list[tuple[str, str]]:
        """The test and the statement of each, or of those that come once so many asides have run."""
        return [
            (f"{self.done} == {at}", self._jump(jump))
            for at, jump in enumerate(self._path.exits, 1)
            if jump and jump.kind != "halt" and asides in (None, jump.asides)
        ]

    def assignments(self, source: Source) -> list[str]:
        """To the variables that it declares without a value."""
        unset = (each.symbol for each in self._declarations(source) if each.initializer is None)
        return self.guarded([f"if ({self.done}) {{ {s.name} = {self._held[s]}; }}" for s in unset if s in self._held])

    def value(self, source: Source, position: int) -> str:
        """For the initializer of one of its variables."""
        symbol, name = self._declarations(source)[position].symbol, self._path.name
        if isinstance(symbol.type, Record):  # Only the statements of the region use it.
            return f"decltype({symbol.name})()"
        if self._is_generic:
            return f"{name}_as<{name}_fits, decltype({symbol.name})>::of({self._held.get(symbol, 0)})"
        return self._held.get(symbol, f"({self.type(symbol)})0")

    def type(self, symbol: Symbol) -> str:
        return self._types.get(symbol) or show.type(symbol.type)

    def _declarations(self, source: Source) -> Sequence[Declaration]:
        return next(own for own in self._site.flat if own.start == source.start).declarations or ()

    def _restores(self) -> list[str]:
        """Each object in turn gets the elements that are to be its own, from the later one that has them."""
        restores, lines = self._site.closed.members.restores, []
        for at, restore in enumerate(restores):
            held, getter = self._held[restore.variable], restore.getter
            for other in (other.container for other in restores[at + 1 :] if other.getter == getter):
                swap = f"{restore.container}.{getter.swap}({other});"
                lines.append(f"if ({self.done} && {held} == {other}.{getter.name}) {swap}")
        return [with_members(line, self._path.name) for line in lines]

    def _jump(self, jump: Jump) -> str:
        result = self._site.function.result
        if jump.kind == "return" and result in self._held:
            return f"return {self._held[result]};"
        return f"goto {jump.label};" if jump.kind == "goto" else f"{jump.kind};"


class _CallSite:
    def __init__(self, site: Site, attempts: Sequence[Attempt], text: SourceText) -> None:
        self._site = site
        self._attempts = attempts
        self._text = text
        self._indent = indent_at(text, text.next_token(site.start))
        self._declined = " && ".join(f"!{each.done}" for each in attempts)

    def insertions(self) -> list[Insertion]:
        site, attempts, text = self._site, self._attempts, self._text
        head = [line for each in attempts for line in each.declarations()]
        head += [line for each in attempts for line in each.statements()]
        if site.flat:
            return [self._before(site.start, head), *self._flat()]
        if all(each.is_bare for each in attempts):
            test = f"if ({' && '.join(f'!{each.call}' for each in attempts)}) {{"
            is_free = text.code[: text.previous_token(site.start)].endswith((b";", b"{", b"}"))
            opening, closing = ([test], "}") if is_free else ([f"{{ {test}"], "} }")
        else:
            # Where the user's statements never reach their end, a compiler must be able to see that of these too.
            rest = f"if ({self._declined}) {{" if any(each.falls_through for each in attempts) else "{"
            opening, closing = ["{", *head, *self._jumps(None), rest], "} }"
        return [self._before(site.start, opening), after(text, site.end, [closing], self._indent)]

    def _before(self, offset: int, lines: Sequence[str]) -> Insertion:
        """Above a pragma, the lines are indented as its loop is."""
        return replace(before(self._text, offset, lines), indent=indent_at(self._text, self._text.next_token(offset)))

    def _jumps(self, asides: int | None) -> list[str]:
        return [
            line
            for each in self._attempts
            for line in each.guarded([f"if ({test}) {{ {jump} }}" for test, jump in each.jumps(asides)])
        ]

    def _flat(self) -> list[Insertion]:
        """Asides stay as they are. So do the declarations that later code needs, but for their values."""
        site, text = self._site, self._text
        insertions: list[Insertion] = []
        pending: list[str] = []
        passed = 0
        for is_flat, group in groupby(site.sources, lambda source: source in site.flat):
            sources = list(group)
            if not is_flat:
                for start, end in stretches(sources, text):
                    insertions.append(self._before(start, [f"if ({self._declined}) {{"]))
                    insertions.append(after(text, end, ["}"], self._indent))
                continue
            for source in sources:
                if source in site.asides:
                    lines, pending, passed = [*pending, *self._jumps(passed)], [], passed + 1
                    insertions += [self._before(source.start, lines)] if lines else []
                else:
                    insertions += self._initializers(source)
                    pending += [line for each in self._attempts for line in each.assignments(source)]
        jumps, first = self._jumps(passed), self._attempts[0]
        if jumps and not first.falls_through:
            jumps[-1] = first.jumps(passed)[-1][1]
        return insertions + ([after(text, site.end, pending + jumps, self._indent)] if pending or jumps else [])

    def _initializers(self, source: Source) -> list[Insertion]:
        insertions = []
        for at, declaration in enumerate(source.declarations or ()):
            symbol = declaration.symbol
            if declaration.initializer and symbol.hint is None:
                start, end = declaration.initializer
                if isinstance(symbol.type, Record):
                    cast = f"decltype({symbol.name})"
                elif self._site.function.type_test:
                    cast = f"static_cast<decltype({symbol.name})>"
                else:
                    cast = f"({self._attempts[0].type(symbol)})" * declaration.converts
                choices = "".join(f"{each.done} ? {each.value(source, at)} : " for each in self._attempts)
                insertions += [
                    Insertion(start, (f"{choices}{cast}(",), whole_lines=False),
                    Insertion(end, (")",), whole_lines=False),
                ]
        return insertions


def stretches(sources: Sequence[Source], text: SourceText) -> list[tuple[int, int]]:
    """The longest that every build has either wholly or not at all."""
    found: list[tuple[int, int]] = []
    for source in sources:
        is_joined = found and text.is_balanced(found[-1][0], source.start)
        found.append((found.pop()[0] if is_joined else source.start, source.end or 0))
    return found
