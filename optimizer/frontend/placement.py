"""Where a declaration truly starts. libclang's extent leaves out what text inserted there would cut off from it."""

from __future__ import annotations

import re
from itertools import accumulate, pairwise

from optimizer.frontend.preprocessor import Preprocessor
from optimizer.frontend.text import Conditional, SourceText

_PREFIX = re.compile(rb'(\[\[.*\]\]|extern\s*"+|\btemplate\s*<.*>)\Z', re.DOTALL)
_ATTACHED_PRAGMA = re.compile(r"omp declare (simd|variant)|acc routine")


def start_of(text: SourceText, start: int, preprocessor: Preprocessor) -> int:
    """Before its attributes, linkage, pragmas, and the macros that stand for such things in some build."""
    while (earlier := _step_back(text, start, preprocessor)) < start:
        start = earlier
    return start


def _step_back(text: SourceText, start: int, preprocessor: Preprocessor) -> int:
    end = text.previous_token(start)
    if between := text.directives_in(end, start):
        last = between[-1]
        if last.name == "pragma" and _ATTACHED_PRAGMA.match(last.argument):
            return last.start
        for conditional in text.conditionals:
            if last in conditional.directives:
                held = text.directives_in(conditional.start, conditional.end)
                code = re.sub(rb"(?m)^[ \t]*#.*", b"", text.lexed[conditional.start : conditional.end])
                attaches = code.strip() or any(_ATTACHED_PRAGMA.match(directive.argument) for directive in held)
                if attaches and not re.search(rb"[;{}]", code):
                    return conditional.start
        return start
    previous = text.previous_boundary(end)
    before = text.code[previous:end]
    if prefix := _PREFIX.search(before):
        return previous + prefix.start()
    if use := re.search(rb"(\w+)\s*(\([^()]*\))?\Z", before):
        macros = preprocessor.macros.get(use[1].decode(), ())
        if use[1] == b"_Pragma" or (macros and not any(re.search(r"[;{}]", macro.body) for macro in macros)):
            return previous + use.start()
    return start


def widened(text: SourceText, start: int, end: int) -> tuple[int, int]:
    """Statements, with the conditionals that they only start or end in, if each branch of those is whole statements."""
    if text.are_built_together(start, end):
        return start, end
    first, last = start, end
    for conditional in (each for each in text.conditionals if _has_whole_branches(text, each)):
        if text.previous_token(start) <= conditional.start < start < conditional.end < end:
            first = min(first, conditional.start)
        if start < conditional.start < end < conditional.end <= text.next_token(end):
            last = max(last, conditional.end)
    is_free = text.code.endswith((b";", b"{", b"}"), 0, text.previous_token(first))
    is_free &= not text.lexed[last:].lstrip().startswith(b"else")
    return (first, last) if is_free and text.is_balanced(first, last) else (start, end)


def _has_whole_branches(text: SourceText, conditional: Conditional) -> bool:
    for opening, closing in pairwise(conditional.directives):
        code = re.sub(rb"(?m)^[ \t]*#.*", b"", text.lexed[opening.end : closing.start]).strip()
        depths = list(accumulate(1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", code)))
        is_whole = code.endswith((b";", b"}")) and not re.match(rb"else\b", code) and not re.search(rb"\bcase\b", code)
        if code and not (is_whole and min(depths, default=0) >= 0 and depths[-1:] in ([], [0])):
            return False
    return True
