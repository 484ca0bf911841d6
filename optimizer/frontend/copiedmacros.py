"""The macros that a function of a library takes along, where each is sure to mean the same in the copy."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Cursor
from optimizer.frontend.flags import parse_flags
from optimizer.frontend.parts import Needs, Part
from optimizer.frontend.preconditions import HiddenByMacro
from optimizer.frontend.text import LEXEME, SourceText, words_of

if TYPE_CHECKING:
    from optimizer.frontend.excerpts import Source


class CopiedMacros:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def _definitions(self) -> dict[str, list[Cursor]]:
        found = defaultdict(list)
        for cursor in self._source.declared.top_level:
            if clang.kind_of(cursor) == "MACRO_DEFINITION" and clang.file_of(cursor):
                found[clang.name_of(cursor)].append(cursor)
        return dict(found)

    @cached_property
    def flagged(self) -> dict[str, str]:
        """The macros of the command line, each with what follows `#define`."""
        values = (flag.value for flag in parse_flags(self._source.command.flags) if flag.name == "-D")
        found = {
            re.split(r"[=(]", each)[0]: each.replace("=", " ", 1) if "=" in each else f"{each} 1" for each in values
        }
        return {name: text for name, text in found.items() if name in self._source.declared.macros}

    @cached_property
    def _undefined(self) -> set[str]:
        directives = (each for file in self._source.project for each in self._source.text_of(file).directives)
        return {each.argument for each in directives if each.name == "undef"}

    def _text(self, macro: Cursor) -> bytes:
        span = clang.span_of(macro)
        return b" ".join(self._source.text_of(span.file).plain[span.start : span.end].split())

    def texts_reached(self, words: Sequence[str]) -> Iterator[bytes]:
        """Of the project's macros that these words may lead to."""
        pending, seen = list(words), set(words)
        while pending:
            macros = self._definitions.get(pending.pop(), ())
            for macro in (each for each in macros if clang.file_of(each) in self._source.project):
                yield (text := self._text(macro))
                pending += (new := set(words_of(text.decode("latin-1"))) - seen)
                seen |= new

    def add(self, words: Sequence[str], needs: Needs, within: tuple[str, ...] = ()) -> None:
        for word in dict.fromkeys(word for word in words if word not in within):
            macros = self._definitions.get(word, [])
            own = [each for each in macros if clang.file_of(each) in self._source.project]
            if word in ("__LINE__", "__FILE__", "__COUNTER__", "__func__", "_Pragma") and within:
                raise HiddenByMacro
            if word in self.flagged and not macros:
                text = self.flagged[word]
            elif macros and not own and word not in self._undefined:
                if not self._source.is_public(macros[-1]):
                    self._source.add_header(clang.file_of(macros[-1]), needs)
                continue
            elif own:
                text = self._text(own[0]).decode(errors="replace")
                if len(macros) > 1 or word in self._undefined or not self._is_steady(own[0], text):
                    raise HiddenByMacro
            elif word in self._source.header.macros._definitions or word in self._undefined:
                raise HiddenByMacro
            else:
                continue
            inner = Needs()
            self.add(code_words(text), inner, (*within, word))
            if own and self._source.is_public(own[0]):
                needs.parts |= inner.parts
                needs.headers |= inner.headers
            else:
                needs.parts[
                    Part(self._source.name, (word,), f"#define {text}", tuple(inner.parts), tuple(inner.headers))
                ] = None

    def _is_steady(self, macro: Cursor, text: str) -> bool:
        """Whether it means the same everywhere in the source and after the header alone, under any flags."""
        name, span = clang.name_of(macro), clang.span_of(macro)
        theirs = [
            (os.path.realpath(clang.file_of(each)), clang.span_of(each).start)
            for each in self._source.header.macros._definitions.get(name, ())
        ]
        if self._source.is_public(macro):
            is_alike = theirs == [(os.path.realpath(span.file), span.start)]
            return is_alike and not _is_conditional(self._source.text_of(span.file), span.start)
        earlier = [self._source.text_of(span.file).code[: span.start]]
        earlier += [
            self._source.text_of(file).code for file in self._source.project if span.file == self._source.name != file
        ]
        is_taken = any(re.search(rb"\b%b\b" % name.encode(), code) for code in earlier)
        return not (theirs or is_taken or "#" in text or not text.isprintable())


def _is_conditional(text: SourceText, offset: int) -> bool:
    """A header's guard against a second inclusion does not count."""
    around = (each for each in text.conditionals if each.start < offset < each.end)
    return any(len(each.directives) > 2 or (text.code[: each.start] + text.code[each.end :]).strip() for each in around)


def code_words(code: str) -> list[str]:
    return list(words_of(LEXEME.sub(b" ", code.encode(errors="replace")).decode("latin-1")))
