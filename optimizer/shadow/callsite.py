"""The text around the user's statements that runs the fast path first, and compares the two once they are left."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from optimizer.backend.callsite import Attempt, stretches
from optimizer.backend.edits import Insertion, after, around, before, indent_at
from optimizer.backend.fastpath import FastPath
from optimizer.backend.members import with_members
from optimizer.frontend.text import SourceText
from optimizer.ir.expr import Symbol
from optimizer.ir.stmt import Source
from optimizer.ir.walk import statements
from optimizer.normalize.sites import Site
from optimizer.shadow.checked import held_name

_UNUSED = "__attribute__((__unused__))"
_RETURN = re.compile(rb"return\b(?!\s*\{)(.+);", re.DOTALL)


def checked_site(versions: Sequence[tuple[Site, FastPath]], text: SourceText) -> list[Insertion]:
    """The versions have the same statements, and at most one of them runs."""
    site, stem = versions[0][0], versions[0][1].name
    log, watch = f"{stem}_log", f"{stem}_watch"
    checks = [_Check(own, path, log) for own, path in versions]
    indent = indent_at(text, text.next_token(site.start))

    def above(offset: int, *lines: str) -> Insertion:
        return replace(before(text, offset, lines), indent=indent_at(text, text.next_token(offset)))

    head = [f"void *{log} = 0;", *(line for check in checks for line in check.declarations())]
    head += [line for check in checks for line in check.attempt.statements(restores=False)]
    insertions = [above(site.start, *["{"] * (not site.flat), *head)]
    groups = groupby(site.sources, lambda source: source in site.flat)
    spans = [span for is_flat, group in groups if not is_flat for span in stretches(list(group), text)]
    # However a jump leaves these statements, the compiler calls the variable's cleanup.
    for start, end in spans if site.flat else [(site.start, site.end)]:
        opening = f"{{ void *{watch} __attribute__((__cleanup__({stem}_jumped))) = {log}; {{"
        insertions += [above(start, opening), after(text, end, [f"}} {watch} = 0; (void){watch}; }}"], indent)]
    insertions += _returns(site, checks, text)
    given = [line for check in checks for line in check.attempt.guarded(check.assignments())]
    ending = f"{stem}_ended({log})"
    # In C89 no statement may come between declarations.
    if site.flat and site.sources[-1].declarations is not None and not site.function.type_test:
        tail = [f"int {stem}_end {_UNUSED} = ({', '.join((*(line[:-1] for line in given), ending))});"]
    else:
        # Without optimization, gcc takes a `return` through a cleanup for one that may go on.
        is_final = _returned(site.sources[-1], text) and text.is_balanced(site.sources[-1].start, site.end)
        is_final = is_final and text.is_balanced(site.start, site.sources[-1].start)
        tail = [*(["__builtin_unreachable();"] if is_final else [*given, f"{ending};"]), *["}"] * (not site.flat)]
    return around(text, site.start, site.end, [*insertions, after(text, site.end, tail, indent)])


class _Check:
    def __init__(self, site: Site, path: FastPath, log: str) -> None:
        self._site, self._path = site, path
        self._types = dict(zip(path.outputs, path.output_types, strict=True))
        bare = replace(path, arguments=(f"&{log}", *path.arguments), outputs=(), output_types=())
        self.attempt = Attempt(site, bare, "")

    def declarations(self) -> list[str]:
        held = (f"{type_} {self.held(output)} {_UNUSED} = 0;" for output, type_ in self._types.items())
        done = self.attempt.done
        return [
            *held,
            *(line.replace(f"int {done} ", f"int {done} {_UNUSED} ") for line in self.attempt.declarations()),
        ]

    def held(self, output: Symbol | None) -> str:
        return held_name(self._path.name, list(self._types), output) if output and output in self._types else ""

    def assignments(self) -> list[str]:
        """Of the user's values, to the variables that hold those of the fast path."""
        restores = self._site.closed.members.restores
        values = {each.variable: f"{each.container}.{each.getter.name}" for each in restores}
        return [
            with_members(f"{self.held(output)} = ({type_}){values.get(output, output.name)};", self._path.name)
            for output, type_ in self._types.items()
            if output is not self._site.function.result
        ]

    @property
    def result(self) -> str:
        return self.held(self._site.function.result)


def _returns(site: Site, checks: Sequence[_Check], text: SourceText) -> Iterator[Insertion]:
    """Passes each returned value through the variables that hold the result."""
    holders = [check for check in checks if check.result]
    for source in statements(site.sources) if holders else ():
        if not (isinstance(source, Source) and (span := _returned(source, text))):
            continue
        start, end = span
        if not site.function.type_test:
            yield Insertion(start, (f" {''.join(f'{each.result} = ' for each in holders)}(",), whole_lines=False)
            yield Insertion(end, (")",), whole_lines=False)
        elif not text.directives_in(start, end):
            # Each instance of a template has a type of its own, and sees only its own copy of the statement.
            copy = " ".join(text.plain[start:end].decode(errors="surrogateescape").splitlines())
            early = (line for each in holders for line in each.attempt.guarded([f"return {each.result} = ({copy});"]))
            yield Insertion(source.start, ("{", *early), whole_lines=False)
            yield Insertion(end + 1, ("}",), whole_lines=False)


def _returned(source: Source, text: SourceText) -> tuple[int, int] | None:
    """Where the value of a `return` stands, unless a macro hides it."""
    end = source.end or source.start
    found = _RETURN.fullmatch(text.code, source.start, end) if source.opens else None
    return found.span(1) if found and text.is_balanced(source.start, end) else None
