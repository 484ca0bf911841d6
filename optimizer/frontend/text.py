"""The bytes of a source file, with what libclang does not tell: directives, and where statements end."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

_SPLICE = rb"\\[ \t]*\r?\n"
# Each alternative starts with a plain character, which lets the search skip over the rest quickly.
LEXEME = re.compile(
    rb"//(?:[^\n\\]+|%b|\\)*|/\*.*?(?:\*/|\Z)|%b|\xef(?<=\A.)\xbb\xbf" % (_SPLICE, _SPLICE)
    + rb"""|"(?<=R")(?P<fence>[^\s()\\"]{0,16})\(.*?\)(?P=fence)"|"(?:\\\r?.|[^"\\\n])*"|"""
    + rb"""'(?:(?<![0-9a-fA-F]')|(?<=u8'))(?:\\\r?.|[^'\\\n])*'""",
    re.DOTALL,
)
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
"""For text that has no literals."""
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_QUOTES = b"\"'"
_DIRECTIVE = re.compile(rb"\n([ \t\f]*(?:#|%:)[ \t]*(\w*)[^\n]*)")
_WORD = re.compile(rb"(?<![\w.])[A-Za-z_$\x80-\xff][\w$\x80-\xff]*|(?<=\.)[A-Za-z_]\w*")
_PUNCTUATION = re.compile(rb"[][(){};,]")
_NOT_SPACE = re.compile(rb"\S")


@dataclass(frozen=True)
class Directive:
    name: str
    argument: str
    start: int
    end: int

    @property
    def condition(self) -> str:
        if self.name.endswith("def"):
            return f"{'!' if self.name.endswith('ndef') else ''}defined({self.argument})"
        return "" if self.name == "else" else self.argument


@dataclass
class Conditional:
    """From an `#if` through its `#endif`."""

    directives: list[Directive] = field(default_factory=list)

    @property
    def start(self) -> int:
        return self.directives[0].start

    @property
    def end(self) -> int:
        return self.directives[-1].end


class SourceText:
    """`plain` is the text with comments and line splices blanked, and `lexed` has quotes for literals too. `code` also
    lacks directives, and the branches that the preprocessor skipped. Offsets are the same in all."""

    def __init__(self, raw: bytes, skipped: Callable[[], Sequence[tuple[int, int]]] = tuple) -> None:
        """Nothing is lexed, and `skipped` is not called, until it is needed: most headers never are."""
        self.raw = raw
        self._skipped = skipped

    @cached_property
    def skipped(self) -> Sequence[tuple[int, int]]:
        return self._skipped()

    @cached_property
    def _unix(self) -> bytes:
        return _LONE_RETURN.sub(b"\n", self.raw)

    @cached_property
    def _newlines(self) -> list[int]:
        return [match.start() for match in re.finditer(rb"\n", self._unix)]

    @cached_property
    def plain(self) -> bytes:
        return LEXEME.sub(lambda match: match[0] if match[0][0] in _QUOTES else b" " * len(match[0]), self._unix)

    @cached_property
    def lexed(self) -> bytes:
        return LEXEME.sub(lambda match: (b'"' if match[0][0] in _QUOTES else b" ") * len(match[0]), self._unix)

    @cached_property
    def directives(self) -> list[Directive]:
        found = []
        for match in _DIRECTIVE.finditer(b"\n" + self.lexed):
            start, end = match.start(), match.end() - 1
            argument = self.plain[match.end(2) - 1 : end].decode(errors="surrogateescape")
            found.append(Directive(match[2].decode(), " ".join(argument.split()), start, end))
        return found

    @cached_property
    def code(self) -> bytes:
        code = bytearray(self.lexed)
        for start, end in [*self.skipped, *((directive.start, directive.end) for directive in self.directives)]:
            code[start:end] = b" " * (end - start)
        return bytes(code)

    @cached_property
    def conditionals(self) -> list[Conditional]:
        found, stack = [], []
        for directive in self.directives:
            if directive.name.startswith("if"):
                stack.append(Conditional([directive]))
            elif stack and directive.name.startswith(("el", "endif")):
                stack[-1].directives.append(directive)
                if directive.name == "endif":
                    found.append(stack.pop())
        return sorted(found, key=lambda conditional: conditional.start)

    def directives_in(self, start: int, end: int) -> list[Directive]:
        first, last = (bisect_left(self.directives, at, key=lambda directive: directive.start) for at in (start, end))
        return self.directives[first:last]

    def is_skipped(self, offset: int) -> bool:
        return any(start < offset < end for start, end in self.skipped)

    def is_balanced(self, start: int, end: int) -> bool:
        """Whether the two offsets lie in the same branch of every conditional."""
        depth = 0
        for directive in self.directives_in(start, end):
            if directive.name.startswith(("el", "endif")) and depth == 0:
                return False
            depth += directive.name.startswith("if") - (directive.name == "endif")
        return depth == 0

    def are_built_together(self, start: int, end: int) -> bool:
        """Whether the conditions around the two offsets are spelt alike, as those of two `#ifdef X` are."""

        def conditions(offset: int) -> list[list[str]]:
            around = (each for each in self.conditionals if each.start < offset < each.end)
            return [[d.condition for d in each.directives if d.start < offset] for each in around]

        return self.is_balanced(start, end) or conditions(start) == conditions(end)

    def line(self, offset: int) -> int:
        return bisect_right(self._newlines, offset - 1) + 1

    def words(self, start: int, end: int) -> set[str]:
        """The identifiers, in skipped branches and directives too. One that is cut short at `end` is read whole."""
        while end < len(self.raw) and (self.raw[end : end + 1].isalnum() or self.raw[end] == ord("_")):
            end += 1
        text = self.lexed[start:end]
        if re.search(_SPLICE, self.raw[start:end]):
            text += b" " + re.sub(_SPLICE, b"", self.raw[start:end])
        return {word.decode(errors="surrogateescape") for word in _WORD.findall(text)}

    def next_token(self, offset: int) -> int:
        match = _NOT_SPACE.search(self.code, offset)
        return match.start() if match else len(self.code)

    def previous_token(self, offset: int) -> int:
        """The offset just after it, or 0."""
        while offset and self.code[offset - 1 : offset].isspace():
            offset -= 1
        return offset

    def before(self, offset: int) -> bytes:
        """The last character of the token before."""
        end = self.previous_token(offset)
        return self.code[end - 1 : end]

    def previous_boundary(self, offset: int) -> int:
        """The offset just after the last `;` or brace, or 0."""
        while offset and self.code[offset - 1] not in b";{}":
            offset -= 1
        return offset

    def find(self, wanted: bytes, start: int) -> int | None:
        """The first of the `wanted` characters outside brackets. None if a bracket closes that did not open."""
        depth = 0
        for match in _PUNCTUATION.finditer(self.code, start):
            if depth == 0 and match[0] in wanted:
                return match.start()
            depth += (match[0] in b"([{") - (match[0] in b")]}")
            if depth < 0:
                break
        return None

    def starts_with(self, keyword: bytes, offset: int) -> bool:
        after = self.code[offset + len(keyword) : offset + len(keyword) + 1]
        return self.code.startswith(keyword, offset) and not (after.isalnum() or after == b"_")


def lexemes(raw: bytes) -> Iterator[re.Match[bytes]]:
    """The comments and literals of a file. To compilers, a carriage return alone ends a line too."""
    return LEXEME.finditer(_LONE_RETURN.sub(b"\n", raw))


def words_of(text: str) -> list[str]:
    return re.findall(r"\b[A-Za-z_]\w*", text)
