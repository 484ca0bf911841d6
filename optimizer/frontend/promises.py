"""Read the promises of a file: `#pragma annopt independent`, or the same after `annopt:` in a comment."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import cast, get_args

from optimizer.errors import InputError, suggestion
from optimizer.frontend.text import SourceText, lexemes, words_of
from optimizer.ir.promises import Kind, Promise

KINDS: tuple[str, ...] = get_args(Kind)
_OF_LOOPS = ("independent", "distribute", "results", "scratch")
_NAME = r"[A-Za-z_]\w*"
_MEMBER = rf"{_NAME}(\s*(\.|->|::)\s*{_NAME})*"
_ARGUMENTS = {
    "commutes": (_MEMBER, "commutes(total)"),
    "fixed": (_MEMBER, "fixed(graph)"),
    "symmetric": (_MEMBER, "symmetric(graph)"),
    "scratch": (_MEMBER, "scratch(queue)"),
    "tree": (rf"((struct|class)\s+)?{_NAME}(::{_NAME})*", "tree(struct node)"),
    "distribute": (_MEMBER, "distribute(comm)"),
    "results": (rf"(?!.*(//|/\*|\*/)){_MEMBER}\s*\[[^;{{}}#=\"'\\]+", "results(counts[i], rows[i * m : m])"),
}
_HINT = re.compile(rb"(?i)annopt[\s:\\]+[a-z]")
_PRAGMA = re.compile(r"annopt\b[\s:]*(.*)", re.DOTALL)
_COMMENT = re.compile(r"/[/*][/*!]*\s*(?:annopt:|@annopt\b:?)\s*(.*?)(?:\*+/)?\s*", re.DOTALL | re.IGNORECASE)
_WORD = re.compile(r"[\s:]*(\w+)\s*([(:,;]|$)?")
_CLAUSE = re.compile(r"[\s,;*]*([A-Za-z_]\w*)\s*")


def is_promise(words: str) -> bool:
    """Whether what follows `annopt` starts like one. Anything else is an annotation, or prose."""
    first = _WORD.match(words)
    while first and first[1].lower() in KINDS:
        if first[2] is not None:
            return True
        first = _WORD.match(words, first.end())
    if first is None:
        return False
    return first[2] in ("(", "") and bool(difflib.get_close_matches(first[1].lower(), KINDS, 1, 0.8))


@lru_cache(maxsize=64)
def promises_in(text: SourceText, file: str) -> dict[int, tuple[Promise, ...]]:
    """Those in the branches that are built, by the offset of what they stand before."""
    found: dict[int, tuple[Promise, ...]] = {}
    for start, end, words in sorted(_lines(text)) if b"annopt" in text.raw.lower() and _HINT.search(text.raw) else ():
        if is_promise(words) and not text.is_skipped(start):
            line, at = text.line(start), text.next_token(end)
            if text.line(max(text.previous_token(start) - 1, 0)) == line < text.line(at) and text.code[:start].strip():
                raise InputError(file, line, "a declaration goes above the code that it is about, on a line of its own")
            own = (Promise(kind, arguments, file, line, at) for kind, arguments in _clauses(words, file, line))
            found[at] = (*found.get(at, ()), *own)
    for at, promises in found.items():
        _check_place(text, at, promises)
    return found


def _lines(text: SourceText) -> Iterator[tuple[int, int, str]]:
    for directive in text.directives:
        if directive.name == "pragma" and (own := _PRAGMA.fullmatch(directive.argument)):
            yield directive.start, directive.end, own[1]
    for lexeme in lexemes(text.raw):
        if own := _COMMENT.fullmatch(lexeme[0].decode(errors="replace")):
            yield *lexeme.span(), " ".join(own[1].split())


def _clauses(words: str, file: str, line: int) -> Iterator[tuple[Kind, tuple[str, ...]]]:
    """Arguments stand in brackets, or after a colon up to the end."""
    while words.strip(" ,;*"):
        if not (clause := _CLAUSE.match(words)) or (kind := clause[1].lower()) not in KINDS:
            word = clause[1] if clause else words.strip()
            hint = suggestion(word, KINDS)
            raise InputError(file, line, f"`{word}` is no declaration{hint or '; there are ' + ', '.join(KINDS)}")
        words, arguments = words[clause.end() :], list[str]()
        if words.startswith(("(", ":")):
            arguments, words = _split(words if words[0] == "(" else f"({words[1:]})", file, line)
        _check_arguments(kind, arguments, file, line)
        yield cast(Kind, kind), tuple(arguments)


def _split(words: str, file: str, line: int) -> tuple[list[str], str]:
    """The arguments in the brackets that it starts with, and the rest."""
    arguments, depth, start = [], 0, 1
    for at, character in enumerate(words):
        depth += (character in "([") - (character in ")]")
        if (depth, character) == (1, ",") or depth == 0:
            arguments.append(words[start:at].strip())
            start = at + 1
        if depth == 0:
            return [each for each in arguments if each], words[start:]
    raise InputError(file, line, "a bracket of this declaration is not closed")


def _check_arguments(kind: str, arguments: list[str], file: str, line: int) -> None:
    if kind not in _ARGUMENTS:
        if arguments:
            raise InputError(file, line, f"`{kind}` takes no arguments")
        return
    pattern, example = _ARGUMENTS[kind]
    is_counted = len(arguments) == 1 if kind == "distribute" else arguments or kind == "commutes"
    if not is_counted or not all(re.fullmatch(pattern, each) for each in arguments):
        raise InputError(file, line, f"`{kind}` is written as in `{example}`")


def _check_place(text: SourceText, at: int, promises: tuple[Promise, ...]) -> None:
    kinds = [each.kind for each in promises]
    for promise in promises:
        cause = ""
        if promise.kind in _OF_LOOPS and not text.starts_with(b"for", at):
            cause = "must stand directly above a `for` loop"
        elif promise.kind == "results" and "distribute" not in kinds:
            cause = "goes with `distribute`"
        elif promise.kind == "scratch" and "distribute" not in kinds and "independent" not in kinds:
            cause = "goes with `independent` or `distribute`"
        elif promise.kind == "distribute" and kinds.count("distribute") > 1:
            cause = "is given twice"
        elif promise.kind != "tree" and text.code[at : at + 1] in (b"}", b""):
            cause = "must stand above a statement or a function"
        if cause:
            raise InputError(promise.file, promise.line, f"`{promise.kind}` {cause}")


def type_names(promise: Promise) -> set[str]:
    """Of `tree`, without their keywords and scopes."""
    return {words_of(each)[-1] for each in promise.arguments}
