"""Comments that keep annopt away from some lines: `NOANNOPT`, `NOANNOPTNEXTLINE`, `NOANNOPTBEGIN` and `NOANNOPTEND`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.text import SourceText, lexemes
from optimizer.scope.rules import RULES, STALE, rules_named

_COMMENT = re.compile(
    rb"\bNOANNOPT(?:[-_ ]?(?P<kind>NEXT[-_ ]?LINE|BEGIN|END)\b|(?P<other>[-_]?\w+))?"
    rb"(?:(?P<gap>[ \t]*)\((?P<rules>[^)\r\n]*)(?P<closed>\))?)?",
    re.IGNORECASE,
)
_NAMES = re.compile(r"\s*[\w*]*[-_*][\w*-]*\s*(,\s*[\w*-]+\s*)*")
_BY_DEFAULT = frozenset(RULES) - {STALE.name}
"""A fast path under a new comment still runs, so the user must hear of it."""


@dataclass(frozen=True)
class Suppression:
    first: int
    last: int
    rules: frozenset[str]
    comment_line: int
    is_pair: bool = False

    def covers(self, rule: str, first: int, last: int) -> bool:
        """Whether it is for this rule, and for any of these lines."""
        return rule in self.rules and self.first <= last and first <= self.last


def suppressions(text: SourceText, path: Path | str) -> list[Suppression]:
    found: list[Suppression] = []
    opened: list[Suppression] = []
    for comment, end in _comments(text.raw):
        line = text.line(comment.start())
        if comment["other"]:
            forms = "`NOANNOPT`, `NOANNOPTNEXTLINE`, `NOANNOPTBEGIN` and `NOANNOPTEND`"
            raise InputError(path, line, f"`NOANNOPT{comment['other'].decode()}` is none of {forms}")
        kind, own = (comment["kind"] or b"").upper(), Suppression(line, line, _rules(comment, path, line), line)
        if kind == b"BEGIN":
            opened.append(own)
        elif kind == b"END":
            partners = [each for each in opened if each.rules == own.rules or comment["rules"] is None]
            if not partners:
                raise InputError(path, line, "this `NOANNOPTEND` has no `NOANNOPTBEGIN` with the same rules above it")
            opened.remove(partners[-1])
            found.append(replace(partners[-1], last=line, is_pair=True))
        elif kind:
            following = re.compile(rb"\S").search(text.plain, _line_end(text, end))
            line = text.line(following.start()) if following else line + 1
            found.append(replace(own, first=line, last=line))
        else:
            found.append(own)
    if opened:
        raise InputError(path, opened[-1].first, "this `NOANNOPTBEGIN` has no `NOANNOPTEND`")
    return found


def _comments(raw: bytes) -> Iterator[tuple[re.Match[bytes], int]]:
    """Each with the end of the comment that holds it."""
    if b"noannopt" in raw.lower():
        for lexeme in lexemes(raw):
            if lexeme[0].startswith((b"//", b"/*")):
                yield from ((match, lexeme.end()) for match in _COMMENT.finditer(raw, *lexeme.span()))


def _line_end(text: SourceText, offset: int) -> int:
    end = text.plain.find(b"\n", offset)
    return len(text.plain) if end < 0 else end


def _rules(comment: re.Match[bytes], path: Path | str, line: int) -> frozenset[str]:
    listed = (comment["rules"] or b"").decode(errors="replace")
    # After a space, brackets may as well hold a remark.
    if not listed.strip() or (comment["gap"] and not _NAMES.fullmatch(listed)):
        return _BY_DEFAULT
    if not comment["closed"]:
        raise InputError(path, line, "the list of rules after `NOANNOPT` lacks its `)`")
    found: set[str] = set()
    for pattern in filter(None, re.split(r"[\s,;]+", listed)):
        try:
            found |= _BY_DEFAULT if pattern == "*" else rules_named(pattern)
        except ValueError as error:
            raise InputError(path, line, str(error)) from None
    return frozenset(found)
