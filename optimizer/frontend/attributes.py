"""What keywords, attributes and pragmas say of a function or a variable, where libclang does not tell."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

from optimizer.frontend import clang, linkage
from optimizer.frontend.text import SourceText, words_of
from optimizer.frontend.typetable import Unsupported

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit


class Attributes:
    def __init__(self, unit: Unit, parsed: clang.TranslationUnit) -> None:
        self._unit = unit
        self._parsed = parsed

    def why_closed(self, function: clang.Cursor) -> Unsupported | None:
        """Why it may not call a static function."""
        if not clang.native("Cursor_isFunctionInlined")(function):
            return None
        if self._unit.is_cxx and (found := self._head(function) & {"constexpr", "consteval"}):
            return Unsupported(f"`{function.spelling}` is `{min(found)}`")
        if not self._unit.is_cxx and function.linkage.name == "EXTERNAL":
            return Unsupported(f"`{function.spelling}` is `inline` but not `static`")
        return None

    def why_not_inlined(self, definition: clang.Cursor) -> str:
        if not self._unit.has_macros:
            return ""
        heads = (self._head(each) for each in (definition, *self._declarations.get(clang.identity(definition), ())))
        if any(head & {"weak", "__weak__"} for head in heads) or definition.spelling in self._weak_by_pragma:
            return "is weak, so another definition may take its place"
        if linkage.is_interposable(definition, self._unit.command):
            return linkage.INTERPOSABLE
        return "takes a variable number of arguments" if clang.native("Cursor_isVariadic")(definition) else ""

    def is_threadprivate(self, name: str) -> bool:
        """Where a macro spells the directive, any variable may be."""
        return not self._threadprivate.isdisjoint((name, "*"))

    @cached_property
    def _texts(self) -> list[SourceText]:
        """Of the project's files."""
        return list(map(self._unit.text_of, self._unit.preprocessor.files if self._unit.has_macros else ()))

    @cached_property
    def _declarations(self) -> dict[int, list[clang.Cursor]]:
        """Of the project's functions. Any one may make a function weak, so they are needed only if that word occurs."""
        found: dict[int, list[clang.Cursor]] = {}
        texts = [*(text.raw for text in self._texts), repr(self._unit.command.flags).encode()]
        for cursor in linkage.functions(self._parsed.cursor) if any(b"weak" in text for text in texts) else ():
            found.setdefault(clang.identity(cursor), []).append(cursor)
        return found

    def _head(self, function: clang.Cursor) -> set[str]:
        span = clang.span_of(function)
        if not self._unit.has_macros or span.file not in self._unit.preprocessor.files:
            return set()
        body = self._unit.text_of(span.file).find(b";{", span.start)
        return self._unit.words_reached(span.file, span.start, body or span.end)

    @cached_property
    def _weak_by_pragma(self) -> set[str]:
        texts = self._texts
        pragmas = (d for text in texts if b"weak" in text.raw for d in text.directives if d.name == "pragma")
        named = {words[1] for pragma in pragmas if len(words := words_of(pragma.argument)) > 1 and words[0] == "weak"}
        spelt = (re.findall(rb'_Pragma\s*\(\s*"\s*weak\s+(\w+)', text.raw) for text in texts)
        return named | {name.decode() for names in spelt for name in names}

    @cached_property
    def _threadprivate(self) -> set[str]:
        names: set[str] = set()
        for text in self._texts:
            if b"threadprivate" in text.raw:
                lines = [d.argument for d in text.directives if d.name == "pragma" and "threadprivate" in d.argument]
                names.update(*map(words_of, lines))
                is_macro = any(name in self._unit.preprocessor.macros for name in names)
                if is_macro or text.plain.count(b"threadprivate") > len(lines):
                    names.add("*")
        return names
