"""What the user declares of a statement, and annopt takes on trust."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["independent", "commutes", "fixed", "symmetric", "tree", "distribute", "results", "scratch"]
DISTRIBUTED = "distributed"
"""The code of the opaque statement that opens a distributed loop, so that no other rewrite takes it for a plain one."""


@dataclass(frozen=True, slots=True)
class Promise:
    kind: Kind
    arguments: tuple[str, ...]
    """The text of each, such as `g->edges` or `struct node`."""
    file: str
    line: int
    at: int
    """The offset of the statement or the declaration that it stands before."""

    def __str__(self) -> str:
        return f"{self.kind}({', '.join(self.arguments)})" if self.arguments else self.kind
