"""Put the definitions from several sources into one prelude, under names that clash with nothing."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import count

from optimizer.frontend.parts import Excerpt, Part

_WORD = re.compile(r"""//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\w+""")


class Prelude:
    def __init__(self, excerpts: Sequence[Excerpt], taken: Container[str]) -> None:
        """`taken` has the names of the headers and of annotated routines."""
        functions = [each.function for each in excerpts]
        self.parts = list(dict.fromkeys(part for own in functions for part in own.with_needs()[:-1]))
        used, defined = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
        for part in (*self.parts, *functions):
            used[part.source].update(_WORD.findall(part.text))
            defined[part.source].update(name for need in part.needs for name in need.names)
        for each in excerpts:
            used[each.function.source].update(_WORD.findall(" ".join(each.requires)))
        self._names: dict[str, dict[str, str]] = defaultdict(dict)
        given: set[str] = set()
        for part in self.parts:
            for name in (name for name in part.names if name not in self._names[part.source]):
                is_other_word = any(name in used[source] - defined[source] for source in used if source != part.source)
                numbered = (f"{name}_{number}" for number in count(2))
                free = (new for new in numbered if not any(new in names for names in (taken, given, *used.values())))
                self._names[part.source][name] = next(free) if name in taken or name in given or is_other_word else name
                given.add(self._names[part.source][name])

    def renamed(self, text: str, part: Part) -> str:
        """`text` belongs to `part`."""
        names = {name: self._names[need.source][name] for need in part.needs for name in need.names}
        names = self._names[part.source] | names
        return _WORD.sub(lambda word: names.get(word[0], word[0]), text)

    def texts(self) -> Iterable[tuple[Part, str]]:
        return ((part, self.renamed(part.text, part)) for part in self.parts)
