"""A hint to the cache as C."""

from __future__ import annotations

from optimizer.backend.spelling import Speller
from optimizer.ir.expr import ZERO, Binary
from optimizer.ir.printing import UNARY
from optimizer.ir.stmt import Prefetch


def prefetch(hint: Prefetch, speller: Speller) -> str:
    """The address is computed as an integer, since it may lie outside the array."""
    base, index = hint.address.operands if isinstance(hint.address, Binary) else (hint.address, ZERO)
    name = speller(base, UNARY)
    address = f"(unsigned long){name} + (unsigned long){speller.integer(index, UNARY)} * sizeof *{name}"
    return f"__builtin_prefetch((const void *)({address}), 0, 2);"
