"""What the cost model is told of a schedule: numbers about its region, and words for its edits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from math import log1p, log2

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around
from optimizer.analysis.work import operations_in
from optimizer.ir.expr import Element, loads, symbols
from optimizer.ir.region import Allocate, Region
from optimizer.ir.stmt import If, Loop
from optimizer.ir.walk import has_loop, loops, statements
from optimizer.planning.cost import estimate
from optimizer.planning.schedule import RawStep, Step
from optimizer.tuning.space import Edits, choices, heat

Features = dict[str, float]


def features(region: Region, steps: tuple[Step, ...]) -> Features:
    """Of the whole, and of its innermost loops, where the deepest count most."""
    every = loops(region.body)
    found: Counter[str] = Counter(f"step {step.split()[0]}" for step in region.steps)
    own: Features = {name: log1p(count) for name, count in found.items()}
    own |= {f"estimate {n}": log1p(estimate(region, threads=n, is_original=False)) for n in (1, 2)}
    own |= {"loops": log1p(len(every)), "statements": log1p(len(statements(region.body)))}
    own["buffers"] = log1p(sum(isinstance(guard, Allocate) for guard in region.guards))
    for step in steps:
        for name, value in step.parameters.items():
            if isinstance(value, int) and value:
                own |= {f"{step.component} {name}": log2(value + 1) / 4, f"{step.component} has {name}": 1}
    inner = [(loop, around(region.body, loop)) for loop in every if not has_loop(loop.body)]
    weights = [heat(loop, outer) for loop, outer in inner]
    for (loop, outer), weight in zip(inner, weights, strict=True):
        for name, value in _of_loop(loop, outer).items():
            own[name] = own.get(name, 0) + value * weight / sum(weights)
    return own


def _of_loop(loop: Loop, outer: list[Loop]) -> Features:
    found = [a for a in accesses(loop.body) if isinstance(a.place, Element)]
    moving = {(a.storage, a.subscript - a.subscript.offset): a for a in found if loop.index in symbols(a.subscript)}
    slopes = [access.subscript.slope(loop.index) for access in moving.values()]
    sums = {a.place for a in accesses(loop.body) if a.is_sum and loop.index not in symbols(a.subscript)}
    team = next((at for at, each in enumerate((*outer, loop)) if each.parallel), None)
    return {
        "vector": loop.vector,
        "outer vector": any(each.vector for each in outer),
        "parallel": team is not None,
        "teams": log1p(team or 0),
        "tiled": any(each.sealed for each in outer),
        "depth": log1p(len(outer)),
        "short": (loop.trips.constant or 99) <= 16,
        "streams": log1p(len(moving)),
        "many streams": max(len(moving) - 12, 0) / 12,
        "stored": log1p(sum(access.writes for access in found)),
        "strided": sum(slope is None or slope.constant != 1 for slope in slopes) / max(len(slopes), 1),
        "indirect": any(loads(access.subscript) for access in found),
        "sums": log1p(len(sums)),
        "intensity": log1p(operations_in(loop.body) / max(len(moving), 1)),
        "branches": log1p(sum(isinstance(stmt, If) for stmt in statements(loop.body))),
    }


def words(edits: Edits) -> set[str]:
    return {word for decision, move in edits.items() for word in words_of_move(decision, move)}


def words_of_move(decision: str, move: RawStep) -> Iterator[str]:
    """Those that start with `*` hold for any region. Sizes that are close share most of their words."""
    name, given = next(iter(move.items())) if isinstance(move, dict) else (move, {})
    is_added = decision == "last" or decision.startswith("before ")
    general = f"* {'add' if is_added else decision.split()[0]} {name}"
    for stem in (general, f"{given['loop']} {name}" if "loop" in given else f"{decision} {name}"):
        yield stem
        for key, values in choices().parameters.get(str(name), {}).items():
            if isinstance(value := given.get(key), bool | str):
                yield f"{stem} {key} {value}"
            elif value:
                yield from (
                    f"{stem} {key} from {each}" for each in values if isinstance(each, int) and 0 < each <= value
                )
