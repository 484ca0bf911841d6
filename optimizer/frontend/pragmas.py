"""Read the pragmas under which a `for` loop still means what it would without them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from optimizer.frontend.macros import Macro
from optimizer.frontend.text import Directive, SourceText, words_of
from optimizer.frontend.typetable import Unsupported

FREE_STANDING = re.compile(r"(end)?(scop|region)\b|mark\b|message\b|(GCC|clang) diagnostic")
"""Any other pragma is taken to govern the statement after it."""
_HINT = re.compile(r"(GCC )?(ivdep|(no)?unroll|novector)\b|clang loop\b|vector (always|aligned|unaligned)$")
_CONSTRUCT = re.compile(r"omp (parallel for simd|parallel for|simd)\b")
_CLAUSE = re.compile(r"[\s,]*(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)")
_NAMES = re.compile(r"\s*[A-Za-z_]\w*\s*(,\s*[A-Za-z_]\w*\s*)*")
_SIDE_EFFECT = re.compile(r"\+\+|--|(?<![<>=!])=(?!=)|<<=|>>=|\w\s*\(")
_TUNING = ("shared", "schedule", "num_threads", "if", "proc_bind", "safelen", "simdlen", "aligned")


@dataclass
class Clauses:
    """Of all the pragmas on one loop."""

    start: int
    """Of the first, or of the conditional around it."""
    parallel: bool = False
    collapse: int = 0
    """How many loops OpenMP takes over."""
    private: list[str] = field(default_factory=list)
    firstprivate: list[str] = field(default_factory=list)
    sums: list[str] = field(default_factory=list)


def governing(text: SourceText, since: int, start: int) -> list[Directive]:
    return [d for d in text.directives_in(since, start) if d.name == "pragma" and not FREE_STANDING.match(d.argument)]


def read_clauses(text: SourceText, since: int, start: int, macros: Mapping[str, Sequence[Macro]]) -> Clauses:
    """The loop is at `start`, and the statement before it ends at `since`."""
    pragmas = governing(text, since, start)
    first = pragmas[0].start
    first = min([first, *(c.start for c in text.conditionals if since <= c.start < first < c.end < start)])
    code = re.sub(rb"(?m)^[ \t]*#.*", b"", text.lexed[first:start])
    if code.strip() or not text.is_balanced(first, start):
        raise Unsupported("a pragma governs it in some build", "pragma")
    clauses = Clauses(first)
    for pragma in pragmas:
        if not _HINT.match(pragma.argument):
            _read(pragma.argument, Clauses(first) if text.is_skipped(pragma.start) else clauses, macros)
    return clauses


def _read(pragma: str, clauses: Clauses, macros: Mapping[str, Sequence[Macro]]) -> None:
    if not (construct := _CONSTRUCT.match(pragma)):
        raise Unsupported("a pragma governs it", "pragma")
    rest = pragma[construct.end() :]
    if hidden := [w for w in words_of(rest) if not all(macro.is_literal for macro in macros.get(w, ()))]:
        raise Unsupported(f"its pragma uses the macro `{hidden[0]}`", "pragma")
    clauses.parallel |= construct[1] != "simd"
    clauses.collapse = max(clauses.collapse, 1)
    for name, argument in _split(rest):
        operator, _, summed = argument.partition(":")
        if name in ("private", "firstprivate") and _NAMES.fullmatch(argument):
            (clauses.private if name == "private" else clauses.firstprivate).extend(words_of(argument))
        elif name == "reduction" and operator.strip() == "+" and _NAMES.fullmatch(summed):
            clauses.sums += words_of(summed)
        elif name == "collapse" and argument.isdecimal():
            clauses.collapse = int(argument)
        elif argument not in ("shared", "none") if name == "default" else not _only_tunes(name, argument):
            raise Unsupported(f"its pragma has the clause `{name}({argument})`", "pragma")


def _only_tunes(name: str, argument: str) -> bool:
    return name in _TUNING and not _SIDE_EFFECT.search(argument)


def _split(clauses: str) -> Iterator[tuple[str, str]]:
    while clauses.strip():
        if not (clause := _CLAUSE.match(clauses)):
            raise Unsupported(f"its pragma has the clause `{clauses.strip()}`", "pragma")
        yield clause[1], clause[2].strip()
        clauses = clauses[clause.end() :]
