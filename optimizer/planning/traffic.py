"""An estimate of the bytes that a region moves between memory and a core's cache.

A loop whose iterations each fit in the cache moves each of its bytes once, and once more if it writes it. Any other
moves what its iterations do.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import prod

from optimizer.analysis.accesses import Storage
from optimizer.planning.sample import CACHE, Reference, Repeat

_Nodes = tuple[Reference | Repeat, ...]
_Walk = tuple[Reference, tuple[int, ...]]
"""With the trips of the innermost loops around it."""


def traffic(body: _Nodes, length: int) -> float:
    """`length` is also that of a row."""
    if _fits(body, length):
        return _once(body, length)
    loops = (node for node in body if isinstance(node, Repeat))
    return sum(
        _once((each,), length) if _fits(each.body, length) else each.trips * traffic(each.body, length)
        for each in loops
    )


def footprints(body: _Nodes, length: int) -> list[float]:
    """The bytes that it touches of each buffer."""
    return list(_by_buffer(_walks(body), length))


def _fits(body: _Nodes, length: int) -> bool:
    return sum(footprints(body, length)) <= CACHE


def _once(body: _Nodes, length: int) -> float:
    """The fast path's own small buffers never leave the cache."""
    walks = [(each, trips) for each, trips in _walks(body) if each.limit * each.size > CACHE]
    return sum(_by_buffer(walks, length)) + sum(_by_buffer((walk for walk in walks if walk[0].writes), length))


def _walks(body: _Nodes, trips: tuple[int, ...] = ()) -> Iterator[_Walk]:
    for node in body:
        yield from _walks(node.body, (*trips, node.trips)) if isinstance(node, Repeat) else [(node, trips)]


def _by_buffer(walks: Iterable[_Walk], length: int) -> Iterator[float]:
    """No more than the accesses are many, nor than the box around them holds, as a line or as rows and planes."""
    groups: dict[Storage, dict[object, _Walk]] = {}
    for each, trips in walks:
        groups.setdefault(each.storage, {})[each.positions, trips] = each, trips
    for group in (list(found.values()) for found in groups.values()):
        count = sum(prod(n for n, moved in _moves(walk) if moved != walk[0].positions[0]) for walk in group)
        yield min(count, _box(group, 0), _box(group, length), group[0][0].limit) * group[0][0].size


def _moves(walk: _Walk) -> Iterator[tuple[int, tuple[int, ...]]]:
    return zip(reversed(walk[1]), reversed(walk[0].positions), strict=False)


def _box(group: list[_Walk], pitch: int) -> float:
    def axes(position: tuple[int, ...]) -> tuple[int, ...]:
        *rows, last = position
        return (*rows, last // pitch**2, last // pitch % pitch, last % pitch) if pitch else position

    spans = []
    for walk in group:
        middle = axes(walk[0].positions[0])
        steps = [
            [abs(a - b) * (n - 1) / 2 for a, b in zip(axes(moved), middle, strict=True)] for n, moved in _moves(walk)
        ]
        reach = [sum(step[axis] for step in steps) for axis in range(len(middle))]
        spans.append([(at - far, at + far) for at, far in zip(middle, reach, strict=True)])
    return prod(max(high for _, high in axis) - min(low for low, _ in axis) + 1 for axis in zip(*spans, strict=True))
