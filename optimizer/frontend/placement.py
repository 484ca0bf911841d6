"""Where a declaration truly starts. libclang's extent leaves out what text inserted there would cut off from it."""

from __future__ import annotations

import re

from optimizer.frontend.preprocessor import Preprocessor
from optimizer.frontend.text import SourceText

_PREFIX = re.compile(rb'(\[\[.*\]\]|extern\s*"+)\Z', re.DOTALL)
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
