"""The recipes of a region as one short schedule, for the user to start from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from optimizer.ir.region import Region
from optimizer.planning.patterns import match, nests, region_recipe
from optimizer.planning.schedule import RawStep, Step, run
from optimizer.workbench.steps import Effect, Trace


def recipe_of(versions: Sequence[Region], target: str) -> tuple[list[Effect], Region]:
    """The steps that change one of its versions, and what becomes of the first. A GPU has no recipes for nests."""
    first = Trace([step.raw for step in region_recipe(target)])
    shaped = [run(region, first.steps) for region in versions]
    recipes = {nest.name: list(match(nest).recipe) for nest in nests(shaped[0].body) if target != "cuda"}
    steps = list(_merged(recipes))
    while True:
        rest = Trace(steps)
        done = [run(region, rest.steps) for region in shaped]
        # One that names a nest which another version lacks would make the schedule illegal.
        if steps == (steps := [each.step for each in rest.effects if each.status != "illegal"]):
            return [each for each in (*first.effects, *rest.effects) if each.status != "idle"], done[0]


def _merged(recipes: dict[str, list[Step]]) -> Iterator[RawStep]:
    """A step that all nests have is given once. The others name their nests."""

    def own(name: str, count: int) -> Iterator[RawStep]:
        yield from (replace(step, within=name).raw for step in recipes[name][:count])
        del recipes[name][: count + 1]

    for shared in [step.raw for recipe in list(recipes.values())[:1] for step in recipe]:
        left = {name: [step.raw for step in recipe] for name, recipe in recipes.items()}
        if all(shared in each for each in left.values()):
            yield from (step for name, each in left.items() for step in own(name, each.index(shared)))
            yield shared
    yield from (step for name, recipe in recipes.items() for step in own(name, len(recipe)))
