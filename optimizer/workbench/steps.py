"""The components on offer, and what each step of a schedule does to a region."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from optimizer.components import registry
from optimizer.components.plugins import PluginError
from optimizer.components.reformat import ANY
from optimizer.errors import InputError
from optimizer.ir.region import Region
from optimizer.ir.stmt import Block, Loop
from optimizer.ir.walk import loops
from optimizer.planning.formats import formats
from optimizer.planning.schedule import MAX_STEPS, RawStep, Step, read_step


@dataclass(frozen=True)
class Parameter:
    name: str
    default: object
    """It also gives the type."""
    is_loop: bool
    choices: tuple[str, ...]


@dataclass(frozen=True)
class Offer:
    """A component of the registry."""

    name: str
    about: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class Effect:
    """Of one step."""

    step: RawStep
    status: Literal["applied", "idle", "illegal"] = "idle"
    """An illegal step is left out."""
    detail: str = ""
    """What it did, or the cause."""
    loops: tuple[str, ...] = ()
    """Those that it may name."""


@dataclass(frozen=True)
class Level:
    """A line of a region's outline."""

    name: str
    depth: int
    marks: tuple[str, ...]


def offers() -> Iterator[Offer]:
    layouts = (ANY, *(each.name for each in formats()))
    for name in sorted(registry.names()):
        with suppress(PluginError):
            if component := registry.component_named(name):
                parameters = tuple(
                    Parameter(key, default, key in ("other", "after"), layouts if key == "layout" else ())
                    for key, default in registry.parameters(component).items()
                )
                yield Offer(name, inspect.getdoc(inspect.getmodule(component.apply)) or "", parameters)


def with_reals(step: RawStep) -> RawStep:
    """A page cannot tell 2.0 from 2."""
    for name, given in step.items() if isinstance(step, dict) and len(step) == 1 else ():
        with suppress(PluginError):
            if isinstance(given, dict) and (component := registry.component_named(name)):
                reals = {key for key, usual in registry.parameters(component).items() if isinstance(usual, float)}
                return {name: given | {key: float(x) for key, x in given.items() if key in reals and type(x) is int}}
    return step


class Trace:
    """`effects` is filled as `steps` are run. Of a region's several versions, the first counts, and any fault."""

    def __init__(self, raw: Sequence[RawStep]) -> None:
        self.effects = [Effect(each) for each in raw]
        self.steps: tuple[Step, ...] = ()
        for at, each in enumerate(raw):
            try:
                if at >= MAX_STEPS:
                    raise InputError("", 0, f"a schedule has at most {MAX_STEPS} steps")
                self.steps += (replace(read_step(each, Path(), lambda *_: 0), told=partial(self._hear, at)),)
            except InputError as error:
                self.effects[at] = Effect(each, "illegal", error.cause)

    def _hear(self, at: int, before: Region, after: Region | InputError) -> None:
        effect = self.effects[at]
        effect = replace(effect, loops=effect.loops or tuple(loop.name for loop in loops(before.body)))
        if isinstance(after, InputError):
            effect = replace(effect, status="illegal", detail=after.cause)
        elif effect.status == "idle" and after is not before:
            effect = replace(effect, status="applied", detail="; ".join(after.steps[len(before.steps) :]))
        self.effects[at] = effect


def outline(block: Block, depth: int = 0) -> Iterator[Level]:
    for stmt in block:
        if isinstance(stmt, Loop):
            marks = {"parallel": stmt.parallel, "vector": stmt.vector, "fixed": stmt.sealed}
            yield Level(stmt.name, depth, tuple(mark for mark, is_set in marks.items() if is_set))
        for inner in stmt.blocks:
            yield from outline(inner, depth + isinstance(stmt, Loop))
