"""The gradient of a C++ function is C. So its parameters must be C's, and it can take no declaration from the file."""

from __future__ import annotations

from collections.abc import Set

from optimizer.ir.function import Function
from optimizer.ir.region import Refusal
from optimizer.ir.types import Int, Pointer, Real

INCLUDES = ("#include <stdbool.h>", "")


def check_parameters(function: Function) -> None:
    for each in function.parameters:
        type_ = each.type
        while isinstance(type_, Pointer):
            type_ = type_.target
        if each.spelling or not isinstance(type_, Int | Real):
            cause = f"in C++ a parameter must be a number or a plain pointer to numbers, which `{each.name}` is not"
            raise Refusal("language", None, cause)


def check_names(needed: Set[str]) -> None:
    if own := sorted(name for name in needed if not name.startswith("__builtin")):
        raise Refusal("language", None, f"its gradient, which is C, would need `{own[0]}` from the C++ file")
