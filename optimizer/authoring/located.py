"""Text that knows where in an annotation file each of its characters stands."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from string import Template

from optimizer.library.schema import AnnotationFile
from optimizer.yamlfile import Document, Key, Place

Annotations = Document[AnnotationFile]

ELSEWHERE = (0, 0)
"""The place of text from another file."""


@dataclass(frozen=True)
class Located:
    text: str
    places: tuple[Place, ...]
    """One for each character, and one for the end."""

    @staticmethod
    def at(text: str, place: Place) -> Located:
        """Text that the file does not hold, and the place to blame for it."""
        return Located(text, (place,) * (len(text) + 1))

    @staticmethod
    def of(document: Annotations, text: str, *keys: Key) -> Located:
        """`text` is the value that the keys lead to."""
        places = document.places(*keys)
        return Located(text, tuple(places)) if len(places) == len(text) + 1 else Located.at(text, places[0])

    @staticmethod
    def joined(parts: Iterable[Located]) -> Located:
        parts = list(parts)
        places = chain(*(part.places[:-1] for part in parts), parts[-1].places[-1:])
        return Located("".join(part.text for part in parts), tuple(places))

    def cut(self, start: int, end: int | None = None) -> Located:
        return Located(self.text[start:end], self.places[start : None if end is None else end + 1])

    def stripped(self) -> Located:
        start = len(self.text) - len(self.text.lstrip())
        return self.cut(start, start + len(self.text.strip()))

    def between(self, before: str, after: str) -> Located:
        return Located.joined((Located.at(before, self.places[0]), self, Located.at(after, self.places[-1])))

    def sub(self, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str], count: int = 0) -> Located:
        """What is put in stands where the match starts."""
        parts, done = [], 0
        for match in list(pattern.finditer(self.text))[: count or None]:
            if (new := change(match)) != match[0]:
                parts += [self.cut(done, match.start()), Located.at(new, self.places[match.start()])]
                done = match.end()
        return Located.joined((*parts, self.cut(done)))

    def filled(self, values: Mapping[str, str]) -> Located:
        return self.sub(Template.pattern, lambda match: Template(match[0]).substitute(values))

    def encoded(self) -> bytes:
        return self.text.encode(errors="replace")

    def place_of_byte(self, offset: int) -> Place:
        return self.places[len(self.encoded()[:offset].decode(errors="ignore"))]
