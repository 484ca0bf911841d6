"""Pointers to the members that a call site may not name, such as those behind a grid's `operator()`.

An explicit instantiation is the one place where C++ lets any code name any member.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from optimizer.backend.rendering import Lines, render
from optimizer.ir.types import Field

NEEDS = "__cplusplus >= 201402L"


def member_pointers(hidden: Sequence[Field], path: str, conditions: Iterable[str]) -> Lines:
    """They stand before the fast path of that name, and under its conditions."""
    members = [f"{field.owner.name}::{field.name}" for field in hidden]
    return render("members", path=path, members=members, conditions=list(conditions)) if hidden else []


def with_members(text: str, path: str) -> str:
    return re.sub(r"<member (\d+)>", rf"{path}_member({path}_key\1())", text)
