"""A region in the normal form, and the assumptions under which it equals the user's code."""

from __future__ import annotations

from dataclasses import dataclass, field

from optimizer.ir.expr import Element, Expr, Poly, Symbol
from optimizer.ir.stmt import Block, Origin


class Refusal(Exception):
    """Why something is left alone: a stable code, the place to blame, and the cause."""

    def __init__(self, code: str, origin: Origin | None, cause: str) -> None:
        super().__init__(cause)
        self.code = code
        self.origin = origin
        self.cause = cause


@dataclass(frozen=True, slots=True)
class Let:
    """Names a value that is fixed throughout the region."""

    symbol: Symbol
    value: Expr


@dataclass(frozen=True, slots=True)
class Assume:
    condition: Expr


@dataclass(frozen=True, slots=True)
class Extent:
    """The memory from `first` through `last`."""

    first: Element
    last: Element


@dataclass(frozen=True, slots=True)
class Disjoint:
    left: Extent
    right: Extent


@dataclass(frozen=True, slots=True)
class Scan:
    """Reads index arrays, to find the range of the subscripts that they give."""

    body: Block
    results: tuple[Symbol, ...]


Guard = Let | Assume | Disjoint | Scan


@dataclass(frozen=True)
class Region:
    """Under its guards, distinct buffers do not overlap where either is written."""

    guards: tuple[Guard, ...]
    """Evaluated in order, before anything is written. Each may rely on those before it."""
    body: Block
    """Every path through it ends in an `Exit`."""
    inputs: tuple[Symbol, ...]
    """Never assigned. The call site gives each the value of its `spelling`."""
    scratch: frozenset[Symbol] = frozenset()
    """Buffers that nothing reads once the region has ended."""
    steps: tuple[str, ...] = field(default=(), compare=False)

    @property
    def fixed(self) -> frozenset[Symbol]:
        """The symbols that a guard may read, macros apart."""
        return frozenset((*self.inputs, *(guard.symbol for guard in self.guards if isinstance(guard, Let))))


def is_fixed(expr: Expr, fixed: frozenset[Symbol] | set[Symbol]) -> bool:
    """Whether a guard can evaluate `expr`, and gets the value that it has anywhere in the region."""
    match expr:
        case Symbol():
            return expr in fixed or expr.storage == "macro"
        case Element():
            return False
        case Poly():
            return all(is_fixed(atom, fixed) for monomial, _ in expr.terms for atom in monomial)
    return all(is_fixed(operand, fixed) for operand in expr.operands)
