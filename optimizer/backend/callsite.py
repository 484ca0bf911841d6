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
from optimizer.ir.stmt import Jump, Source
from optimizer.ir.types import Int, Pointer, Real, Record
from optimizer.normalize.sites import Site


def call_site(site: Site, path: FastPath, text: SourceText) -> list[Insertion]:
    return around(text, site.start, site.end, _CallSite(site, path, text).insertions())


class _CallSite:
    def __init__(self, site: Site, path: FastPath, text: SourceText) -> None:
        self._site = site
        self._path = path
        self._text = text
        self._indent = indent_at(text, text.next_token(site.start))
        self._done = f"{path.name}_exit"
        declared = {each.symbol for source in site.flat for each in source.declarations or ()}
        restored = {restore.variable for restore in site.closed.members.restores}
        self._held = {
            output: f"{path.name}_{at}_{output.name}"
            for at, output in enumerate(path.outputs)
            if output is site.function.result or output in declared or output in restored
        }
        self._types = dict(zip(path.outputs, path.output_types, strict=True))

    def insertions(self) -> list[Insertion]:
        site, path, text = self._site, self._path, self._text
        addresses = (
            f"({self._types[output]} *)" * path.casts + f"&{self._held.get(output, output.name)}"
            for output in path.outputs
        )
        call = f"{path.name}({', '.join((*path.arguments, *addresses))})"
        arrays = {}
        for at, array in enumerate(s for s in site.closed.inputs if s.storage == "array" and s.spelling in call):
            assert isinstance(array.type, Pointer)
            assert isinstance(array.type.target, Int | Real)
            name = f"{path.name}_array_{at}"
            arrays[name] = f"{array.type.target.name} {name}[{array.length}];"
            call = call.replace(array.spelling, name)
        head = [
            *arrays.values(),
            *(f"{self._types[output]} {name} = 0;" for output, name in self._held.items()),
            f"int {self._done} = {call};",
            *(f"(void){name};" for name in arrays),
            *self._restores(),
        ]
        call, *head = (with_members(line, path.name) for line in (call, *head))
        if site.flat:
            return [self._before(site.start, head), *self._flat()]
        if path.exits != (None,) or arrays or self._held:
            tests = [f"if ({test}) {{ {jump} }}" for test, jump in self._jumps()]
            rest = f"if (!{self._done}) {{" if None in path.exits else "{"
            opening, closing = ["{", *head, *(f"{test} else" for test in tests), rest], "} }"
        elif text.code[: text.previous_token(site.start)].endswith((b";", b"{", b"}")):
            opening, closing = [f"if (!{call}) {{"], "}"
        else:
            opening, closing = [f"{{ if (!{call}) {{"], "} }"
        return [self._before(site.start, opening), after(text, site.end, [closing], self._indent)]

    def _restores(self) -> list[str]:
        """Each object in turn gets the elements that are to be its own, from the later one that has them."""
        restores, done, lines = self._site.closed.members.restores, self._done, []
        for at, restore in enumerate(restores):
            held, getter = self._held[restore.variable], restore.getter
            for other in (other.container for other in restores[at + 1 :] if other.getter == getter):
                swap = f"{restore.container}.{getter.swap}({other});"
                lines.append(f"if ({done} && {held} == {other}.{getter.name}) {swap}")
        return lines

    def _before(self, offset: int, lines: Sequence[str]) -> Insertion:
        """Above a pragma, the lines are indented as its loop is."""
        return replace(before(self._text, offset, lines), indent=indent_at(self._text, self._text.next_token(offset)))

    def _jumps(self) -> list[tuple[str, str]]:
        """Where the user's statements never reach their end, a compiler must be able to see that of these too."""
        exits = self._path.exits
        jumps = [(f"{self._done} == {at}", self._jump(jump)) for at, jump in enumerate(exits, 1) if jump]
        return jumps if None in exits or not jumps else [*jumps[:-1], (self._done, jumps[-1][1])]

    def _jump(self, jump: Jump) -> str:
        result = self._site.function.result
        if jump.kind == "return" and result in self._held:
            return f"return {self._held[result]};"
        return f"goto {jump.label};" if jump.kind == "goto" else f"{jump.kind};"

    def _flat(self) -> list[Insertion]:
        """Declarations that later code needs stay in their scope, and take their values from the fast path."""
        site, text, done = self._site, self._text, self._done
        insertions, last = [], []
        for is_flat, group in groupby(site.sources, lambda source: source in site.flat):
            sources = list(group)
            if is_flat:
                insertions += self._initializers(sources)
                unset = (d.symbol for source in sources for d in source.declarations or () if d.initializer is None)
                last += [f"if ({done}) {{ {s.name} = {self._held[s]}; }}" for s in unset if s in self._held]
            else:
                insertions.append(self._before(sources[0].start, [f"if (!{done}) {{"]))
                insertions.append(after(text, sources[-1].end or 0, ["}"], self._indent))
        jumps = [f"if ({test}) {{ {jump} }}" for test, jump in self._jumps()]
        if jumps and None not in self._path.exits:
            jumps[-1] = self._jumps()[-1][1]
        return insertions + ([after(text, site.end, last + jumps, self._indent)] if last or jumps else [])

    def _initializers(self, sources: Sequence[Source]) -> list[Insertion]:
        insertions = []
        for declaration in (each for source in sources for each in source.declarations or ()):
            symbol = declaration.symbol
            if declaration.initializer and symbol.hint is None:
                start, end = declaration.initializer
                if isinstance(symbol.type, Record):  # Only the statements of the region use it.
                    opening = f"{self._done} ? decltype({symbol.name})() : decltype({symbol.name})("
                else:
                    cast = f"({self._type(symbol)})"
                    value = self._held.get(symbol, f"{cast}0")
                    opening = f"{self._done} ? {value} : {cast if declaration.converts else ''}("
                insertions += [
                    Insertion(start, (opening,), whole_lines=False),
                    Insertion(end, (")",), whole_lines=False),
                ]
        return insertions

    def _type(self, symbol: Symbol) -> str:
        return self._types.get(symbol) or show.type(symbol.type)
