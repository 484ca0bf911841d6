"""In a vector loop, pairs of elements as two vectors: one of their first halves, and one of their second."""

from __future__ import annotations

from collections.abc import Callable

from optimizer.analysis.pairs import first_of, is_second
from optimizer.backend.rendering import Lines
from optimizer.ir.expr import Element

Key = tuple[Element, int]
"""A pair's first element, and the copy of the loop's body that uses it."""


class Pairs:
    """The halves stay in variables until something else may touch their memory."""

    def __init__(
        self,
        memory: Callable[[str, Element, int], str],
        shuffle: Callable[[str, Element], str],
        variable: Callable[[Element], str],
    ) -> None:
        """`memory` spells the `load` or `store` of the vector that is so many past an element."""
        self._memory = memory
        self._shuffle = shuffle
        self._variable = variable
        self._held: dict[Key, tuple[str, str]] = {}
        self._changed: dict[Key, None] = {}
        self._used: set[str] = set()

    def half(self, element: Element, copy: int, lines: Lines, *, writes: bool = False) -> str:
        """The variable that stands for it, once `lines` have run. Compilers drop the load of what is overwritten."""
        key = (first := first_of(element), copy)
        for other in [each for each in self._held if each != key and (each[0].base, each[1]) == (first.base, copy)]:
            if writes or other in self._changed:
                lines += self._released(other)
        if key not in self._held:
            self._held[key] = names = self._variable(first), self._variable(first)
            whole = ", ".join(self._memory("load", first, 2 * copy + at) for at in (0, 1))
            for name, shuffle in zip(names, ("firsts", "seconds"), strict=True):
                lines.append(f"{name} = {self._shuffle(shuffle, first)}({whole});")
        if writes:
            self._changed[key] = None
        self._used.add(name := self._held[key][is_second(element)])
        return name

    def release(self) -> Lines:
        return [line for key in list(self._held) for line in self._released(key)]

    def _released(self, key: Key) -> Lines:
        (first, copy), halves = key, self._held.pop(key)
        if key not in self._changed:
            return [f"(void){name};" for name in halves if name not in self._used]
        del self._changed[key]
        return [
            f"{self._memory('store', first, 2 * copy + at)} = {self._shuffle(shuffle, first)}({', '.join(halves)});"
            for at, shuffle in enumerate(("lower", "upper"))
        ]
