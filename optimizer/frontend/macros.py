"""The project's macros by name. A file is lexed only once a name that it may define is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from optimizer.frontend.text import Directive, SourceText
from optimizer.ir.types import Span

_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?\s*(.*)", re.DOTALL)
_LITERAL = re.compile(r"[(\s]*\.?\d([eEpP][-+]|[\w.'])*[)\s]*")
_GAP = rb"(?:[ \t]|\\[ \t]*\r?\n|/\*(?:[^*]|\*(?!/))*\*/)+"


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: str | None
    body: str
    span: Span | None
    """None on the command line."""
    active: bool = True

    @staticmethod
    def parse(text: str, span: Span | None, *, active: bool = True) -> Macro | None:
        match = _DEFINITION.match(text)
        return Macro(match[1], match[2], match[3], span, active) if match else None

    @property
    def is_literal(self) -> bool:
        return self.parameters is None and _LITERAL.fullmatch(self.body) is not None

    @property
    def use(self) -> str:
        if self.parameters is None:
            return self.name
        return f"{self.name}({', '.join('_' for _ in self.parameters.split(',') if self.parameters.strip())})"


class DirectiveIndex:
    """The `#define` or the `#undef` lines of some files, skipped ones too."""

    def __init__(self, kind: str, files: Sequence[str], text_of: Callable[[str], SourceText]) -> None:
        self._kind = kind
        self._text_of = text_of
        self._by_file: dict[str, dict[str, list[Directive]]] = {}
        self.candidates: dict[str, dict[str, None]] = {}
        """For each name, the files that may have such a line. A comment can give a false one."""
        pattern = re.compile(kind.encode() + _GAP + rb"(?=([\w\x80-\xff]+))")
        for file in files:
            for name in pattern.findall(text_of(file).raw):
                self.candidates.setdefault(name.decode(errors="surrogateescape"), {})[file] = None

    def find(self, name: str) -> list[tuple[Span, Directive]]:
        return [
            (Span(file, directive.start, directive.end), directive)
            for file in self.candidates.get(name, ())
            for directive in self._read(file).get(name, ())
        ]

    def _read(self, file: str) -> dict[str, list[Directive]]:
        if file not in self._by_file:
            found = self._by_file[file] = {}
            for directive in self._text_of(file).directives:
                if directive.name == self._kind and (match := _DEFINITION.match(directive.argument)):
                    found.setdefault(match[1], []).append(directive)
        return self._by_file[file]


class MacroTable(Mapping[str, list[Macro]]):
    """Every definition of each name: the command line's, then those of the files in the order of inclusion."""

    def __init__(self, defines: Sequence[str], files: Sequence[str], text_of: Callable[[str], SourceText]) -> None:
        self._text_of = text_of
        self._index = DirectiveIndex("define", files, text_of)
        self._given: dict[str, list[Macro]] = {}
        for define in defines:
            head, equals, body = define.partition("=")
            if macro := Macro.parse(f"{head} {body if equals else 1}", None):
                self._given[macro.name] = [macro]
        self._known: dict[str, list[Macro]] = {}
        self.candidates = frozenset((*self._given, *self._index.candidates))
        """Every key, and perhaps a few more words. Unlike iteration it lexes no file."""

    def _definitions(self, name: str) -> list[Macro]:
        if name not in self._known:
            self._known[name] = self._given.get(name, []) + [
                macro
                for span, directive in self._index.find(name)
                for active in [not self._text_of(span.file).is_skipped(span.start)]
                if (macro := Macro.parse(directive.argument, span, active=active))
            ]
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self.candidates and bool(self._definitions(str(name)))

    def __getitem__(self, name: str) -> list[Macro]:
        if name not in self:
            raise KeyError(name)
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name in sorted(self.candidates) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
