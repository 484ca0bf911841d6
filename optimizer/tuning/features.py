"""What the cost model is told of a schedule: numbers about its region, and words for its edits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import log1p, log2

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around
from optimizer.analysis.work import operations_in
from optimizer.components.registry import COMPONENTS, parameters
from optimizer.ir.expr import Element, loads, symbols
from optimizer.ir.region import Allocate, Region
from optimizer.ir.stmt import If, Loop
from optimizer.ir.walk import has_loop, loops, statements
from optimizer.planning.cost import estimate
from optimizer.planning.schedule import RawStep, Step
from optimizer.tuning.space import SKIP, State, choices, heat

Features = dict[str, float]
FEWER = "fewer "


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


def losses(own: Features, recipe: Features) -> set[str]:
    """Words for the recipe's steps that act less often, whichever edit is to blame."""
    return {FEWER + name for name, count in recipe.items() if name.startswith("step ") and own.get(name, 0) < count}


@cache
def weight(word: str) -> float:
    """How much it may matter. An addition that is seldom drawn seldom does."""
    additions, (_, verb, name, *_) = choices().additions, [*word.split(), "", ""]
    return additions.get(name, 0) / max(additions.values()) / 2 if verb == "add" else 1


def words(state: State, move: RawStep) -> set[str]:
    """Those that start with `*` hold for any region. The recipe's own move has none."""
    if move is None:
        return set()
    name, given = next(iter(move.items())) if isinstance(move, dict) else (str(move), {})
    if state.may_add:
        stems, usual = [f"* add {name}", f"{given['loop']} add {name}"], {}
    else:
        step = state.agenda[0][1]
        stems = [f"* {step.component} {name}", f"{state.decision.replace(' ', '_')} {name}"]
        usual = {**parameters(COMPONENTS[step.component]), **step.parameters}
    own = {
        f" {key} {word}"
        for key, values in choices().parameters.get(name, {}).items()
        if key in given
        for word in _departures(given[key], usual.get(key), values)
    }
    return {stem + word for stem in stems for word in own | ({""} if state.may_add or move == SKIP else set())}


def _departures(value: object, usual: object, values: Sequence[bool | int | str]) -> list[str]:
    """A size has a word for each value that it passes on its way from the usual one, so close sizes share most."""
    if isinstance(value, bool) or not isinstance(value, int):
        return [str(value)] * (value != usual)
    start, sizes = usual if isinstance(usual, int) else 0, [each for each in values if isinstance(each, int)]
    return [f"from {n}" for n in sizes if start < n <= value] + [f"under {n}" for n in sizes if value < n <= start]
