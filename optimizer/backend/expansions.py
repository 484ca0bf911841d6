"""Tests that the macros built into a fast path still expand as they did."""

from __future__ import annotations

from optimizer.backend.spelling import FileNames
from optimizer.frontend.preprocessor import Premises


def other_expansions(premises: Premises, file: FileNames) -> list[str]:
    """Each is true in a build where one differs. A compiler folds them."""
    return [
        f'__builtin_strcmp({file.helper("text", "text")}(({use})), "({literal[1:-1]})") != 0'
        for use, literal in premises.expansions.items()
    ]
