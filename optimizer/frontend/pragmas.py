"""Read the pragmas under which a loop or a block still means what it would without them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from optimizer.frontend.macros import Macro
from optimizer.frontend.text import Directive, SourceText, words_of
from optimizer.frontend.typetable import Unsupported

FREE_STANDING = re.compile(r"annopt\b|(end)?(scop|region)\b|mark\b|message\b|(GCC|clang) diagnostic")
"""Any other pragma is taken to govern the statement after it."""
_HINT = re.compile(r"(GCC )?(ivdep|(no)?unroll|novector)\b|clang loop\b|vector (always|aligned|unaligned)$")
_CONSTRUCT = re.compile(r"omp (parallel for simd|parallel for|for simd|for|simd|parallel|single|master)\b")
_WAIT = re.compile(r"omp (barrier|flush)$")
_CLAUSE = re.compile(r"[\s,]*(\w+)\s*(?:\(((?:[^()]|\([^()]*\))*)\))?")
_NAMES = re.compile(r"\s*[A-Za-z_]\w*\s*(,\s*[A-Za-z_]\w*\s*)*")
_SIDE_EFFECT = re.compile(r"\+\+|--|(?<![<>=!])=(?!=)|<<=|>>=|\w\s*\(")
_TUNING = ("nowait", "schedule", "num_threads", "if", "proc_bind", "safelen", "simdlen", "aligned")


@dataclass
class Clauses:
    """Of all the pragmas on one statement."""

    start: int
    """Of the first, or of the conditional around it."""
    threaded: bool = False
    is_team: bool = False
    """Whether every thread of a new team runs the whole statement."""
    shares: bool = False
    """Whether the threads of the team around it share it out."""
    collapse: int = 0
    """How many loops OpenMP takes over."""
    private: list[str] = field(default_factory=list)
    firstprivate: list[str] = field(default_factory=list)
    sums: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)


def governing(text: SourceText, since: int, start: int, *, in_team: bool) -> list[Directive]:
    """`in_team` means a team that is read as one thread, which waits for nobody."""
    pragmas = (d for d in text.directives_in(since, start) if d.name == "pragma")
    return [d for d in pragmas if not FREE_STANDING.match(d.argument) and not (in_team and _WAIT.match(d.argument))]


def read_clauses(
    text: SourceText, pragmas: Sequence[Directive], since: int, start: int, macros: Mapping[str, Sequence[Macro]]
) -> Clauses:
    """The statement is at `start`, and the one before it ends at `since`."""
    first = pragmas[0].start
    first = min([first, *(c.start for c in text.conditionals if since <= c.start < first < c.end < start)])
    code = re.sub(rb"(?m)^[ \t]*#.*", b"", text.lexed[first:start])
    # A pragma may end a conditional that has other statements too. Its loop must not stand in a later branch.
    around = (each for each in text.conditionals if each.start < start < each.end)
    if code.strip() or any(first <= directive.start < start for each in around for directive in each.directives):
        raise Unsupported("a pragma governs it in some build", "pragma")
    clauses = Clauses(first)
    for pragma in pragmas:
        if not (_HINT.match(pragma.argument) and text.starts_with(b"for", start)):
            _read(pragma.argument, Clauses(first) if text.is_skipped(pragma.start) else clauses, macros)
    return clauses


def _read(pragma: str, clauses: Clauses, macros: Mapping[str, Sequence[Macro]]) -> None:
    if not (construct := _CONSTRUCT.match(pragma)):
        raise Unsupported(f"the pragma `{' '.join(words_of(pragma)[:2])}` governs it", "pragma")
    words, rest = construct[1].split(), pragma[construct.end() :]
    if hidden := [w for w in words_of(rest) if not all(macro.is_literal for macro in macros.get(w, ()))]:
        raise Unsupported(f"its pragma uses the macro `{hidden[0]}`", "pragma")
    # `parallel` with `for` on the next line is `parallel for`.
    clauses.shares |= words[0] in ("for", "single", "master") and not clauses.is_team
    clauses.is_team = words == ["parallel"] or (clauses.is_team and words == ["simd"])
    clauses.threaded |= "for" in words
    clauses.collapse = max(clauses.collapse, words[-1] in ("for", "simd"))
    lists = {"private": clauses.private, "firstprivate": clauses.firstprivate, "shared": clauses.shared}
    for name, argument in _split(rest):
        operator, _, summed = argument.partition(":")
        if name in lists and _NAMES.fullmatch(argument):
            lists[name] += words_of(argument)
        elif name == "reduction" and operator.strip() in ("+", "-") and _NAMES.fullmatch(summed):
            clauses.sums += words_of(summed)
        elif name == "collapse" and re.fullmatch(r"\d{1,9}", argument):
            clauses.collapse = int(argument)
        elif argument not in ("shared", "none") if name == "default" else not _only_tunes(name, argument):
            spelt = f"{name}({argument})" if argument else name
            raise Unsupported(f"its pragma has the clause `{spelt}`", "pragma")


def _only_tunes(name: str, argument: str) -> bool:
    return name in _TUNING and not _SIDE_EFFECT.search(argument)


def _split(clauses: str) -> Iterator[tuple[str, str]]:
    while clauses.strip():
        if not (clause := _CLAUSE.match(clauses)):
            raise Unsupported(f"its pragma has the clause `{clauses.strip()}`", "pragma")
        yield clause[1], (clause[2] or "").strip()
        clauses = clauses[clause.end() :]
