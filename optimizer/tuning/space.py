"""The schedules of one region, as a tree of decisions along its recipes.

At each step of a recipe that has an effect, one may first add a component, and then take the step, change its
parameters or leave it out. A schedule is told by its edits: the decisions that depart from the recipe.
"""

from __future__ import annotations

import os
import random
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Literal

from optimizer.analysis.accesses import accesses
from optimizer.analysis.legality import around
from optimizer.components.registry import COMPONENTS, parameters
from optimizer.errors import InputError
from optimizer.ir.digest import variant_of
from optimizer.ir.expr import Element
from optimizer.ir.region import Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import has_loop, loops
from optimizer.planning.patterns import match, nests, region_recipe
from optimizer.planning.schedule import MAX_STEPS, RawStep, Step, read_step, run
from optimizer.yamlfile import Strict, load

SKIP = "skip"
Edits = Mapping[str, RawStep]
"""By the name of the decision: `SKIP`, or a step."""
_MOST_ADDITIONS = 3
_MOST_JAMMED = 128
"""Loads and stores in a jammed loop. The verifier compares each with each."""
_NOWHERE = Path("search")


class Choices(Strict):
    format: Literal[1]
    parameters: dict[str, dict[str, tuple[bool | int | str, ...]]]
    additions: dict[str, int]


@cache
def choices() -> Choices:
    return load(Path(str(files("optimizer.patterns"))) / "tuning" / "space.yaml", Choices).value


@dataclass(eq=False)
class State:
    region: Region
    steps: tuple[Step, ...]
    """Those so far that had an effect."""
    agenda: tuple[tuple[str, Step], ...]
    """The recipes' steps that are still to come, with their names. The first has an effect."""
    has_nests: bool
    """Whether the agenda has been given the recipes of the nests."""
    may_add: bool = True
    additions: int = 0
    children: dict[str, State | None] = field(default_factory=dict)
    """By their moves. None for one that is illegal or has no effect."""
    moves: dict[str, RawStep] = field(default_factory=dict)
    usual: Region | None = None
    """After the first step of the agenda."""

    @property
    def decision(self) -> str:
        """Empty for a complete schedule."""
        if self.may_add:
            return f"before {self.agenda[0][0]}" if self.agenda else "last"
        return self.agenda[0][0] if self.agenda else ""

    @cached_property
    def variant(self) -> str:
        return variant_of(self.region)

    def after(self, move: RawStep) -> State | None:
        """None as the move follows the recipe. Even that may fail, on what an earlier edit has left."""
        if (key := repr(move)) not in self.children:
            try:
                child = self._added(move) if self.may_add else self._taken(move)
            except Exception as error:  # A fault of one component on an odd region must not end a long search.
                if not isinstance(error, InputError) and os.environ.get("ANNOPT_DEBUG") == "1":
                    raise
                child = None
            self.children[key], self.moves[key] = child, move
        return self.children[key]

    def forbid(self, move: RawStep) -> None:
        self.children[repr(move)], self.moves[repr(move)] = None, move

    def draw(self, dice: random.Random) -> RawStep:
        """A move that departs from the recipe. It may be illegal."""
        if not self.may_add:
            usual = self.agenda[0][1]
            own = _drawn(usual.component, usual.parameters, dice)
            return SKIP if own == usual.parameters or dice.random() < 0.15 else replace(usual, parameters=own).raw
        if not (free := self._free) or self.additions == _MOST_ADDITIONS:
            return None
        (name,) = dice.choices(list(choices().additions), list(choices().additions.values()))
        return Step(name, dice.choices(list(free), list(free.values()))[0], _drawn(name, {}, dice), _NOWHERE, 0).raw

    @cached_property
    def _free(self) -> dict[str, float]:
        """The loops that a step may name, each with the heat of what it holds."""
        found: Counter[str] = Counter()
        for inner in (loop for loop in loops(self.region.body) if not has_loop(loop.body)):
            outer = around(self.region.body, inner)
            found.update({each.name: round(100 * heat(inner, outer)) for each in (*outer, inner) if not each.sealed})
        return dict(found)

    def _added(self, move: RawStep) -> State | None:
        if move is None:
            return State(self.region, self.steps, self.agenda, self.has_nests, False, self.additions, usual=self.usual)
        step = _read(move)
        copies = step.parameters.get("factor", 4) if step.component == "unroll-and-jam" else 0
        named = (loop for loop in loops(self.region.body) if loop.name == step.loop)
        if copies * sum(isinstance(each.place, Element) for each in accesses(named)) > _MOST_JAMMED:
            return None
        if (region := run(self.region, (step,))) is self.region or len(self.steps) + len(self.agenda) >= MAX_STEPS:
            return None
        child = settled(region, (*self.steps, step), self.agenda, self.has_nests, self.additions + 1, may_add=False)
        # What takes the place of the recipe's next step is reached by leaving that out.
        return None if self.agenda and child.decision != self.agenda[0][0] else child

    def _taken(self, move: RawStep) -> State | None:
        (_, step), *rest = self.agenda
        if move == SKIP:
            return settled(self.region, self.steps, tuple(rest), self.has_nests, self.additions)
        step = step if move is None else _read(move)
        region = self.usual if move is None and self.usual else run(self.region, (step,))
        if region is self.region:
            return None
        return settled(region, (*self.steps, step), tuple(rest), self.has_nests, self.additions)


def root(region: Region, target: str) -> State:
    """A GPU has no recipes for nests."""
    return settled(region, (), _named(region_recipe(target), ""), target == "cuda", 0)


def settled(
    region: Region,
    steps: tuple[Step, ...],
    agenda: tuple[tuple[str, Step], ...],
    has_nests: bool,
    additions: int,
    *,
    may_add: bool = True,
) -> State:
    """Past the steps that have no effect."""
    while agenda or not has_nests:
        if not agenda:
            own = ((nest.name, match(nest).recipe) for nest in nests(region.body))
            agenda, has_nests = tuple(each for name, recipe in own for each in _named(recipe, name)), True
        elif (usual := run(region, (agenda[0][1],))) is not region and usual.steps != region.steps:
            return State(region, steps, agenda, has_nests, may_add, additions, usual=usual)
        else:
            agenda = agenda[1:]
    return State(region, steps, (), has_nests, may_add, additions)


def followed(start: State, edits: Edits) -> list[tuple[State, RawStep]]:
    """Each state with the move that is made there, through the last. An edit that does not apply is passed over.

    If the edits lead nowhere, the recipe is followed."""
    state, path = start, []
    while state.decision:
        move = edits.get(state.decision)
        if not (child := state.after(move) or state.after(move := None)):
            assert edits
            return followed(start, {})
        path.append((state, move))
        state = child
    return [*path, (state, None)]


def heat(loop: Loop, outer: list[Loop]) -> float:
    """A rough measure of how often an innermost loop runs."""
    long = sum((each.trips.constant or 99) > 16 for each in (*outer, loop))
    is_edge = any(re.search(r"\.(rest|first|last|before|after)\b", each.name) for each in (*outer, loop))
    return float(8**long * (0.01 if is_edge else 1))


def _named(recipe: tuple[Step, ...], nest: str) -> tuple[tuple[str, Step], ...]:
    named = []
    for at, step in enumerate(recipe):
        earlier = sum(each.component == step.component for each in recipe[:at])
        name = step.component + f" {earlier + 1}" * bool(earlier) + f" in {nest}" * bool(nest)
        named.append((name, replace(step, within=nest)))
    return tuple(named)


def _drawn(component: str, usual: Mapping[str, object], dice: random.Random) -> dict[str, object]:
    """The first parameter nearly always changes, and each other one at times."""
    defaults, own = parameters(COMPONENTS[component]), dict(usual)
    for at, (name, values) in enumerate(choices().parameters.get(component, {}).items()):
        if name in defaults and dice.random() < (0.4 if at else 0.85):
            own[name] = dice.choice(values)
    return {name: value for name, value in own.items() if name in usual or value != defaults[name]}


def _read(move: RawStep) -> Step:
    return read_step(move, _NOWHERE, lambda *_: 0)
