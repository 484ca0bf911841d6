"""What a parsed file declares and defines, by name."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from optimizer.frontend import clang
from optimizer.frontend.text import words_of
from optimizer.frontend.unit import Unit

_TRANSPARENT = ("LINKAGE_SPEC", "UNEXPOSED_DECL", "ENUM_DECL")
_PREPROCESSING = ("MACRO_DEFINITION", "INCLUSION_DIRECTIVE")


def annotated_name(function: clang.Cursor) -> str:
    """As an annotation spells it."""
    return str(function.spelling) if function.mangled_name == function.spelling else clang.qualified(function)


def identity(function: clang.Cursor) -> tuple[str, str]:
    """The same in every file that can call this very function."""
    if function.linkage.name == "EXTERNAL":
        return function.mangled_name, ""
    return function.get_usr(), os.path.realpath(clang.file_of(function.canonical))


class Names:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._scope = cache(self._read_scope)

    def declarations(self, name: str) -> list[clang.Cursor]:
        """`name` may have namespaces."""
        scope, _, last = name.rpartition("::")
        return self._scope(scope).get(last, [])

    def functions(self, name: str) -> list[clang.Cursor]:
        return [each for each in self.declarations(name) if clang.kind_of(each) == "FUNCTION_DECL"]

    @cached_property
    def directives(self) -> list[clang.Cursor]:
        """Each `#define` and `#include` that the compiler has read, in that order."""
        return [cursor for cursor in self.unit.top_level if clang.kind_of(cursor) in _PREPROCESSING]

    @cached_property
    def macros(self) -> dict[str, int]:
        """The place of each macro's last definition among `directives`."""
        every = enumerate(self.directives)
        return {clang.name_of(cursor): at for at, cursor in every if clang.kind_of(cursor) == "MACRO_DEFINITION"}

    def definition(self, macro: str) -> str:
        """What follows `#define`, on one line. Empty for a macro of the compiler's own."""
        span = clang.span_of(self.directives[self.macros[macro]])
        if span.file:
            return self.unit.text_of(span.file).plain[span.start : span.end].decode(errors="replace")
        given = next((each for each in self.unit.preprocessor.active(macro) if each.span is None), None)
        return f"{macro}{'' if given.parameters is None else f'({given.parameters})'} {given.body}" if given else ""

    def reach(self, words: Iterable[str]) -> list[str]:
        """The words, and those of the macros that they name."""
        found = list(dict.fromkeys(words))
        for word in found:
            if word in self.macros:
                found += [each for each in dict.fromkeys(words_of(self.definition(word))) if each not in found]
        return found

    def is_defined_before(self, macro: str, offset: int) -> bool:
        """`offset` is in the file that is rewritten."""
        if macro not in self.macros:
            return False
        earlier = map(clang.position, (each.location for each in self.directives[self.macros[macro] :: -1]))
        return next((at < offset for file, _, at in earlier if file == self.unit.main), True)

    def _read_scope(self, scope: str) -> dict[str, list[clang.Cursor]]:
        spaces = (each for each in self.declarations(scope) if clang.kind_of(each) == "NAMESPACE") if scope else ()
        found = defaultdict(list)
        members = [child for space in spaces for child in clang.children(space)] if scope else self.unit.top_level
        for cursor in _flat(members):
            found[clang.name_of(cursor)].append(cursor)
        return dict(found)


def _flat(cursors: Sequence[clang.Cursor]) -> Iterator[clang.Cursor]:
    for cursor in cursors:
        kind = clang.kind_of(cursor)
        if kind in _TRANSPARENT or (kind == "NAMESPACE" and clang.is_inline_namespace(cursor)):
            yield from _flat(clang.children(cursor))
        elif not kind.startswith(("MACRO_", "INCLUSION_")):
            yield cursor
