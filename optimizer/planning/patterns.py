"""Patterns: predicates on a nest's accesses and dependences, each with the recipe for such nests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import Field

from optimizer.analysis.accesses import accesses
from optimizer.analysis.repetition import repeats
from optimizer.errors import InputError
from optimizer.ir.expr import loads, symbols
from optimizer.ir.region import Region
from optimizer.ir.stmt import Block, Loop
from optimizer.ir.walk import has_loop, loops
from optimizer.planning.schedule import MAX_STEPS, RawStep, Step, read_steps, run
from optimizer.yamlfile import Strict, load


class Traits(Strict):
    """Of a nest. In a pattern, one that is left out may have any value."""

    nested: bool | None = None
    """It has an inner loop."""
    sums: bool | None = None
    """Several iterations of one of its loops add to the same place."""
    indirect: bool | None = None
    """A subscript or a bound is read from an array."""


class PatternFile(Strict):
    format: Literal[1]
    name: str = Field(min_length=1)
    description: str = ""
    scope: Literal["region", "nest"] = "nest"
    target: Literal["openmp", "cuda"] = "openmp"
    when: Traits = Traits()
    recipe: tuple[RawStep, ...] = Field(max_length=MAX_STEPS)


@dataclass(frozen=True)
class Pattern:
    name: str
    scope: str
    target: str
    when: dict[str, bool]
    recipe: tuple[Step, ...]

    @staticmethod
    def load(path: Path) -> Pattern:
        document = load(path, PatternFile)
        value = document.value
        recipe = read_steps(document, "recipe", value.recipe)
        if step := next((step for step in recipe if step.loop or step.within), None):
            raise InputError(path, step.line, "a recipe serves any nest, so only a schedule can name a `loop`")
        if (when := value.when.model_dump(exclude_none=True)) and value.scope == "region":
            raise InputError(path, document.line("when"), "`when` describes a nest, so it needs `scope: nest`")
        if value.target == "cuda" and value.scope == "nest":
            raise InputError(path, document.line("target"), "`target: cuda` needs `scope: region`")
        return Pattern(value.name, value.scope, value.target, when, recipe)


_chosen: ContextVar[tuple[Pattern, ...]] = ContextVar("patterns", default=())


@cache
def shipped() -> tuple[Pattern, ...]:
    return _by_traits(map(Pattern.load, sorted(Path(str(files("optimizer.patterns"))).glob("*.yaml"))))


@contextmanager
def using(own: Sequence[Pattern]) -> Iterator[None]:
    """A pattern replaces an earlier one of its name. The user's are tried first on a nest, and run last on a region."""
    named = {pattern.name: pattern for pattern in own}
    for_nests = _by_traits(pattern for pattern in reversed(named.values()) if pattern.scope == "nest")
    # Every nest must still match something.
    kept = [each for each in shipped() if each.name not in named or (each.scope == "nest" and not each.when)]
    token = _chosen.set((*for_nests, *kept, *(pattern for pattern in named.values() if pattern.scope == "region")))
    try:
        yield
    finally:
        _chosen.reset(token)


def _in_use() -> tuple[Pattern, ...]:
    return _chosen.get() or shipped()


def _by_traits(patterns: Iterable[Pattern]) -> tuple[Pattern, ...]:
    """The most specific first."""
    return tuple(sorted(patterns, key=lambda pattern: -len(pattern.when)))


def nests(block: Block) -> Iterator[Loop]:
    """The outermost loops, not counting those that only repeat their inner loops, as a solver's steps do."""
    for stmt in block:
        if isinstance(stmt, Loop) and not repeats(stmt):
            yield stmt
        else:
            for inner in stmt.blocks:
                yield from nests(inner)


def match(nest: Loop) -> Pattern:
    found = accesses((nest,))
    bounds = (edge for loop in loops((nest,)) for edge in (loop.start, loop.stop))
    traits = {
        "nested": has_loop(nest.body),
        "sums": any(a.is_sum and any(loop.index not in symbols(a.subscript) for loop in a.loops) for a in found),
        "indirect": any(map(loads, (*bounds, *(access.subscript for access in found)))),
    }
    return next(p for p in _in_use() if p.scope == "nest" and p.when.items() <= traits.items())


def restructure(region: Region, target: str = "openmp") -> Region:
    return run(region, region_recipe(target))


def region_recipe(target: str) -> tuple[Step, ...]:
    return tuple(step for p in _in_use() if p.scope == "region" and p.target == target for step in p.recipe)


def follow_recipes(region: Region) -> Region:
    members: dict[int, tuple[Pattern, list[str]]] = {}
    for nest in nests(region.body):
        pattern = match(nest)
        members.setdefault(id(pattern), (pattern, []))[1].extend(f"{loop.name}." for loop in loops((nest,)))
    every = sorted((name for _, names in members.values() for name in names), key=len, reverse=True)

    def parent(loop: Loop) -> str:
        return next((name for name in every if f"{loop.name}.".startswith(name)), "")

    for pattern, names in members.values():
        region = run(region, pattern.recipe, lambda loop: parent(loop) in names)  # noqa: B023
    return region
