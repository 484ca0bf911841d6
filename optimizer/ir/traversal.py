"""What the guards of a region establish about a search through a graph, or a relaxation along its edges."""

from __future__ import annotations

from dataclasses import dataclass

from optimizer.ir.expr import Symbol
from optimizer.ir.stmt import Origin


@dataclass(frozen=True)
class Traversal:
    """In the normal form, a sealed loop takes one level of the search from the queue, and appends the next:

        for k in [head, stop): u = queue[k]; ... if (unvisited) { ...; queue[tail] = v; tail += 1 }

    The head is 0 at the first level. The order within a level has been shown to make no difference."""

    queue: Symbol
    first: Symbol
    count: Symbol
    """All vertices are in [first, count), and all of those have rows. `first` is not negative."""
    edges: Symbol | None = None
    """How many entries those rows have, if a guard has counted them."""
    is_symmetric: bool = False
    """Whether the user has declared that each edge has its reverse."""


@dataclass(frozen=True)
class Relaxation:
    array: Symbol
    origin: Origin
    """Of the first nest in its rounds."""
    first: Symbol
    count: Symbol
    """Its edges reach so many elements of the array from `first` on, and at least one."""
