"""How a project lays out its code, and what one of its files shows of that."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from optimizer.frontend.text import SourceText

Braces = Literal["attached", "below", "gnu", "whitesmiths"]
"""`gnu` indents the brace and then the body, and `whitesmiths` only the brace."""

_TAB = 8
_CONTROL = re.compile(r"(?:\}\s*)?(?:if|for|while|switch|else|do)\b")
_SIGNATURE_END = re.compile(r"\)[\w\s]*$")


@dataclass(frozen=True)
class Style:
    """The defaults are how the templates are written."""

    indent: int = 4
    continuation: int = 8
    tab: int = _TAB
    tabs: Literal["never", "levels", "always"] = "never"
    width: int = 120
    braces: Braces = "attached"
    function_braces: Braces = "below"
    else_below: bool = False
    space_before: Literal["none", "keywords", "all"] = "keywords"
    """Which opening parentheses have a space before them."""
    pointers: Literal["left", "middle", "right"] = "right"
    is_enforced: bool = False
    """Whether clang-format may be run on the file."""

    def columns(self, text: str) -> int:
        return len(text.expandtabs(self.tab))

    def margin(self, level: int, further: int = 0) -> str:
        tabbed = {"never": 0, "levels": level, "always": level + further}[self.tabs] // self.tab
        return "\t" * tabbed + " " * (level + further - tabbed * self.tab)


def observed(text: SourceText) -> Style:
    """By a vote of the file's blocks. Skipped branches vote too, so that every build of it finds the same."""
    lines = _code_lines(text)
    votes: defaultdict[str, Counter[object]] = defaultdict(Counter)
    for above, (column, code), (next_column, next_code) in zip([(0, ";"), *lines], lines, lines[1:], strict=False):
        is_alone = code == "{"
        head, header = above if is_alone else (column, code.removesuffix("{"))
        if code.endswith("{") and not next_code.startswith(("}", "case", "default")):
            braces = "attached" if not is_alone else "below" if column <= head else "gnu"
            braces = "whitesmiths" if braces == "gnu" and next_column == column else braces
            is_control = _CONTROL.match(header) and not header.endswith((";", "}", "{"))
            if is_control or _SIGNATURE_END.search(header):
                votes["braces" if is_control else "function_braces"][braces] += 1
                if 0 < (step := column - head if braces == "whitesmiths" else next_column - column) <= _TAB:
                    votes["indent"][step] += 1
        if code.endswith("}") and re.match(r"else\b", next_code):
            votes["else_below"][True] += 1
        elif re.match(r"\}\s*else\b", code):
            votes["else_below"][False] += 1
    style = replace(Style(), **{name: count.most_common(1)[0][0] for name, count in votes.items()})  # type: ignore[arg-type]
    deep = [margin for margin in re.findall(rb"(?m)^[ \t]+(?=[a-zA-Z}])", text.raw) if len(margin.expandtabs()) >= _TAB]
    if 2 * sum(margin.startswith(b"\t") for margin in deep) > len(deep):
        # A tab for each level has no width of its own. A narrow one leaves room for deep nests.
        is_pure = style.indent == _TAB or "indent" not in votes
        style = replace(style, tabs="always", indent=4, tab=4) if is_pure else replace(style, tabs="always")
    return replace(style, continuation=2 * style.indent, else_below=style.else_below or style.braces != "attached")


def _code_lines(text: SourceText) -> list[tuple[int, str]]:
    """The column and the text of each. Lines within parentheses are joined to the one that opened them."""
    code = bytearray(text.lexed.replace(b"\r", b" "))
    for directive in text.directives:
        code[directive.start : directive.end] = b" " * (directive.end - directive.start)
    lines: list[tuple[int, str]] = []
    depth = 0
    for line in code.decode("latin-1").split("\n"):
        if not (bare := line.strip()):
            continue
        if depth > 0:
            column, first = lines.pop()
            lines.append((column, f"{first[:20]} {bare}"))
        else:
            lines.append((len(line.expandtabs()) - len(line.expandtabs().lstrip()), bare))
        depth = 0 if bare.endswith("{") else max(depth + bare.count("(") - bare.count(")"), 0)
    return lines
