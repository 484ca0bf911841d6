"""What to look for in the C text of an annotation, where no parser is needed."""

import re

from optimizer.frontend.text import COMMENT

OVERLAP_FORMS = ("disjoint", "same_or_disjoint")
OVERLAP = re.compile(rf"\s*({'|'.join(OVERLAP_FORMS)})(?=\s*\()")
CALLED = re.compile(r"\b\w+(?=\s*\()")
FUNCTION_NAME = re.compile(r"\b(?!decltype\b|sizeof\b)[A-Za-z_]\w*(?=\s*\()")
"""In the head of a meaning in C++."""


def opening_brace(meaning: str) -> re.Match[str]:
    """That of its body."""
    return next(found for found in re.finditer(rf"{COMMENT.pattern}|\{{", meaning, re.DOTALL) if found[0] == "{")
