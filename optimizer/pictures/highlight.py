"""Source text as lines of tokens, for a page to colour. Nothing here is markup: the page must insert it as text."""

from __future__ import annotations

import re
from itertools import groupby
from operator import itemgetter
from pathlib import PurePath
from typing import Literal, NamedTuple

from pygments import token
from pygments.lexer import Lexer, include
from pygments.lexers.c_cpp import CLexer, CppLexer
from pygments.lexers.c_like import CudaLexer
from pygments.lexers.data import YamlLexer

Language = Literal["c", "c++", "cuda", "yaml"]
Kind = Literal["text", "keyword", "type", "number", "string", "comment", "directive", "key"]

LONGEST = 500_000
"""Characters. A longer text would take seconds, and is left plain."""


class Token(NamedTuple):
    kind: Kind
    text: str


# Pygments looks for the head of a function with patterns that backtrack badly, only to colour its name.
_FLAT = {"root": [include("whitespace"), include("statements"), (r"[{};]", token.Punctuation)]}


class _C(CLexer):
    tokens = _FLAT


class _Cxx(CppLexer):
    tokens = _FLAT


class _Cuda(CudaLexer):
    tokens = _FLAT


_LEXERS: dict[Language, type[Lexer]] = {"c": _C, "c++": _Cxx, "cuda": _Cuda, "yaml": YamlLexer}
_SUFFIXES: dict[str, Language] = {".c": "c", ".cu": "cuda", ".cuh": "cuda", ".yaml": "yaml", ".yml": "yaml"}
_KINDS: dict[object, Kind] = {
    token.Comment: "comment",
    token.Comment.Preproc: "directive",
    token.Comment.PreprocFile: "string",
    token.Keyword: "keyword",
    token.Keyword.Type: "type",
    token.Name.Builtin: "keyword",
    token.Name.Tag: "key",
    token.Number: "number",
    token.String: "string",
}


def language_of(path: PurePath | str) -> Language:
    """A header is taken for C++, as is `.C`."""
    suffix = PurePath(path).suffix
    return _SUFFIXES.get(suffix if suffix == ".C" else suffix.lower(), "c++")


def highlight(source: str | bytes, language: Language) -> list[list[Token]]:
    """A list for each line, as a compiler counts them. Its tokens' texts add up to the line, without its ending."""
    text = source.decode(errors="replace") if isinstance(source, bytes) else source
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    text += "\n" * (text[-1:] not in ("", "\n"))
    found = _LEXERS[language]().get_tokens_unprocessed(text) if len(text) <= LONGEST else [(0, token.Text, text)]
    lines: list[list[Token]] = [[]]
    for kind, run in groupby(((_kind(type_), piece) for _, type_, piece in found), itemgetter(0)):
        for at, piece in enumerate("".join(piece for _, piece in run).split("\n")):
            lines += [[]] if at else []
            lines[-1] += [Token(kind, piece)] if piece else []
    return lines[:-1]


def _kind(type_: token._TokenType | None) -> Kind:
    return "text" if type_ is None else _KINDS.get(type_) or _kind(type_.parent)
