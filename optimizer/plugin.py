"""What the author of a component in another package needs. docs/distribution.md has an example."""

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around, check_independent, check_movable
from optimizer.components.base import Component, find, inapplicable, swap, wherever
from optimizer.components.registry import COMPONENTS
from optimizer.ir.expr import Element, Poly, Symbol
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Assign, If, Loop, Reduce
from optimizer.ir.walk import has_loop, loops, rewrite, statements

__all__ = [
    "COMPONENTS",
    "Assign",
    "Component",
    "Element",
    "If",
    "Loop",
    "Poly",
    "Reduce",
    "Refusal",
    "Region",
    "Symbol",
    "accesses",
    "around",
    "check_independent",
    "check_movable",
    "find",
    "has_loop",
    "inapplicable",
    "loops",
    "rewrite",
    "statements",
    "swap",
    "wherever",
]
