"""The text of a function's statements, or of a wrapper's as they read where it is inlined."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from optimizer.backend.edits import indent_at
from optimizer.frontend.text import SourceText
from optimizer.ir.expr import Expr, Symbol
from optimizer.ir.function import Function
from optimizer.ir.simplify import bound
from optimizer.ir.stmt import Call, Source

Range = tuple[int, int]

_NAME = re.compile(rb"(?:(\.|->|::|\b(?:struct|union|enum)\b)\s*|(?<![\w$]))([A-Za-z_$\x80-\xff][\w$\x80-\xff]*)")


@dataclass(frozen=True)
class Written:
    """Where a call stands."""

    whole: Range
    arguments: tuple[Range, ...]


@dataclass(frozen=True)
class Frame:
    function: Function
    text: SourceText
    path: tuple[Call, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """What takes the place of each of its variables."""
    values: Mapping[Symbol, Expr] = field(default_factory=dict)

    def value(self, expr: Expr) -> Expr:
        return bound(expr, self.values)

    def spell(self, start: int, end: int, replaced: Iterable[tuple[Range, str]] = ()) -> str:
        """Without its comments and its margin."""
        pieces, position = [" " * len(indent_at(self.text, self.text.next_token(start)).expandtabs(4))], start
        for (first, last), new in sorted(each for each in replaced if start <= each[0][0] and each[0][1] <= end):
            if first >= position:
                pieces += [self._renamed(position, first), new]
                position = last
        return "\n".join(without_margin("".join([*pieces, self._renamed(position, end)])))

    def free_words(self, start: int, end: int) -> set[str]:
        """The names in it that are not members, tags or qualified."""
        found = _NAME.finditer(self.text.lexed, start, end)
        return {each[2].decode(errors="surrogateescape") for each in found if not each[1]}

    def written(self, source: Source, calls: Sequence[Call]) -> list[Written] | None:
        """For all its calls of one function, in their order. None if macros hide one, or one holds another."""
        code, name = self.text.code, re.escape(calls[0].callee.name.rpartition("::")[2].encode())
        found: list[Written] = []
        for match in re.compile(rb"(\.|->)?\s*(?<![\w:])((?:\w*::)*%b)\s*\(" % name).finditer(
            code, source.start, source.end or 0
        ):
            end, edges = self.text.find(b")", match.end()), [match.end()]
            if end is None or match[1] or (found and match.end() < found[-1].whole[1]):
                return None
            while (comma := self.text.find(b",", edges[-1])) is not None:
                edges.append(comma + 1)
            pairs = zip(edges, [*(edge - 1 for edge in edges[1:]), end], strict=True)
            arguments = ((self.text.next_token(a), self.text.previous_token(b)) for a, b in pairs)
            found.append(Written((match.start(2), end + 1), tuple((a, b) for a, b in arguments if a < b)))
        return found if len(found) == len(calls) else None

    def _renamed(self, start: int, end: int) -> str:
        pieces, position = [], start
        for found in _NAME.finditer(self.text.lexed, start, end):
            if not found[1] and (new := self.names.get(found[2].decode(errors="surrogateescape"))):
                pieces += [self.text.plain[position : found.start(2)], new.encode(errors="surrogateescape")]
                position = found.end(2)
        return b"".join([*pieces, self.text.plain[position:end]]).decode(errors="surrogateescape")


def without_margin(text: str) -> list[str]:
    """Its lines that are not empty. Directives start at the edge."""
    lines = [line.rstrip() for line in text.split("\n") if line.strip()]
    lines = [re.sub(r"^\s+", lambda margin: margin[0].expandtabs(4), line) for line in lines]
    code = iter(textwrap.dedent("\n".join(line for line in lines if line.lstrip()[0] != "#")).split("\n"))
    return [line.lstrip() if line.lstrip()[0] == "#" else next(code) for line in lines]


def bracketed(text: str) -> str:
    """So that it is one operand."""
    return text if re.fullmatch(r"\w+((\.|->)\w+)*", text) else f"({text})"


def unbracketed(text: str) -> str:
    inner = text[1:-1]
    depths = (inner.count("(", 0, at) - inner.count(")", 0, at) for at in range(len(inner) + 1))
    return unbracketed(inner) if text[:1] == "(" and text[-1:] == ")" and min(depths) >= 0 else text
