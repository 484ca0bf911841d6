"""A review as one static page, with no script and no outside resource."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from optimizer.checking.comparison import Comparison
from optimizer.checking.diagnostics import Diagnostic, Review, shown
from optimizer.checking.explanation import particulars
from optimizer.checking.sarif import MAX_FIX_BYTES
from optimizer.checking.text import review_summary
from optimizer.pictures.highlight import Token, highlight, language_of
from optimizer.pictures.markup import markup, shortened

_CONTEXT, _MOST_LINES, _WIDTH = 2, 24, 400


class _Line(NamedTuple):
    number: int
    is_marked: bool
    tokens: list[Token]


class _Entry(NamedTuple):
    diagnostic: Diagnostic
    lines: list[_Line]
    rows: list[tuple[str, Sequence[str]]]
    diff: list[str]


def review_html(review: Review) -> str:
    summary = review_summary(review).splitlines()[0]
    return markup("review.html", summary=summary, errors=review.errors, entries=list(_entries(review)), shown=shown)


def _entries(review: Review) -> Iterator[_Entry]:
    @cache
    def source(file: Comparison) -> list[list[Token]]:
        return highlight(file.rewrite.original, language_of(file.rewrite.path))

    room = MAX_FIX_BYTES
    for each in review.diagnostics:
        first = max(each.line - _CONTEXT, 1)
        excerpt = source(each.file)[first - 1 : each.last_line + _CONTEXT][:_MOST_LINES]
        lines = [_Line(at, each.line <= at <= each.last_line, _cut(line)) for at, line in enumerate(excerpt, first)]
        rows = [(name, values) for name, values in particulars(each.finding) if values] if each.finding else []
        diff = each.diff if room > 0 else b""
        room -= len(diff)
        yield _Entry(each, lines, rows, re.findall(r"([^\r\n]*)(?:\r\n|\r|\n)", diff.decode(errors="replace")))


def _cut(line: list[Token]) -> list[Token]:
    text = "".join(token.text for token in line)
    return line if len(text) <= _WIDTH else [Token("text", shortened(text, _WIDTH))]
