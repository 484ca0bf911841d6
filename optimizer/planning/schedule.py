"""Lists of components with their parameters: read from YAML, and run with the verifier after each step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from optimizer.analysis.legality import around, check_independent
from optimizer.analysis.repetition import repeats
from optimizer.analysis.scalars import tidy
from optimizer.components.base import Chosen, find, inapplicable
from optimizer.components.plugins import PluginError
from optimizer.components.reformat import ANY
from optimizer.components.registry import COMPONENTS, component_named, names, parameters
from optimizer.components.vectorize import check_lanes
from optimizer.errors import InputError, suggestion
from optimizer.ir.region import Refusal, Region
from optimizer.ir.walk import loops
from optimizer.planning.formats import formats
from optimizer.yamlfile import Document, Strict, load

RawStep = object
"""Checked by `read_steps`, which can say better than a schema what is wrong."""
MAX_STEPS = 64
_KINDS: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number with a decimal point",
    str: "the name of a loop, in quotes if YAML would read it as something else",
}
_LIMITS = {"factor": (2, 64), "size": (1, 1 << 30), "first": (0, 1 << 30), "last": (0, 1 << 30)}
_LIMITS |= dict.fromkeys(("depth", "width", "height"), (0, 1 << 20)) | {"lag": (0, 64), "cases": (2, 64)}


class ScheduleFile(Strict):
    format: Literal[1]
    function: str = ""
    line: int = Field(default=0, ge=0)
    end_line: int = Field(default=0, ge=0)
    target: Literal["openmp", "cuda"] = "openmp"
    steps: tuple[RawStep, ...] = Field(max_length=MAX_STEPS)


@dataclass(frozen=True)
class Step:
    component: str
    loop: str
    """Empty for wherever it is legal and should pay."""
    parameters: dict[str, Any]
    path: Path
    line: int
    within: str = ""
    """Without a `loop`: it acts only in the nests that hold this loop, or what has become of it."""
    told: Callable[[Region, Region | InputError], None] | None = field(default=None, compare=False, repr=False)
    """Gets the region before and after it. If this is set, an error goes there too, and the next step follows."""

    @property
    def raw(self) -> RawStep:
        """As a file has it."""
        places = {key: name for key, name in (("loop", self.loop), ("within", self.within)) if name}
        return {self.component: given} if (given := places | self.parameters) else self.component


@dataclass(frozen=True)
class Schedule:
    path: Path
    function: str
    line: int
    steps: tuple[Step, ...]
    end_line: int = 0
    """If set, the region has just the lines from `line` to this one."""
    target: Literal["openmp", "cuda"] = "openmp"

    @staticmethod
    def load(path: Path) -> Schedule:
        document = load(path, ScheduleFile)
        value = document.value
        if value.end_line and not 0 < value.line <= value.end_line:
            raise InputError(path, document.line("end_line"), "`end_line` needs a `line` that is not after it")
        steps = read_steps(document, "steps", value.steps)
        return Schedule(path, value.function, value.line, steps, value.end_line, value.target)

    def covers(self, function: str, first_line: int, last_line: int) -> bool:
        if self.end_line and (first_line, last_line) != (self.line, self.end_line):
            return False
        return self.function in ("", function) and (not self.line or first_line <= self.line <= last_line)


def read_steps(document: Document[Any], key: str, raw: Sequence[RawStep]) -> tuple[Step, ...]:
    return tuple(read_step(each, document.path, partial(document.line, key, at)) for at, each in enumerate(raw))


def read_step(raw: RawStep, path: Path, line: Callable[..., int]) -> Step:
    """`line` gives the line of the step, or of the keys within it."""
    if not raw or not isinstance(raw, str | dict):
        raise InputError(path, line(), "a step is the name of a component, alone or with its parameters")
    if isinstance(raw, dict) and len(raw) > 1:
        raise InputError(path, line(), "a step names one component; indent its parameters under that name")
    name, given = (raw, None) if isinstance(raw, str) else next(iter(raw.items()))
    try:
        if component_named(name) is None:
            raise InputError(path, line(), f"unknown component `{name}`{_suggestion(name, names())}")
    except PluginError as error:
        raise InputError(path, line(), str(error)) from None
    if not isinstance(given, dict | None):
        raise InputError(path, line(), f"the parameters must be a mapping, as in `{name}: {{loop: i}}`")
    given = dict(given or {})
    for key, value in given.items():
        if fault := _fault(name, key, value):
            raise InputError(path, line(name, key), fault)
    if "loop" in given and "within" in given:
        raise InputError(path, line(name, "within"), "a step takes `loop` or `within`, not both")
    loop, within = given.pop("loop", ""), given.pop("within", "")
    return Step(name, loop, given, path, line(), within)


def _fault(component: str, key: str, value: object) -> str:
    defaults = {"loop": "", "within": "", **parameters(COMPONENTS[component])}
    if key not in defaults:
        return f"`{component}` has no parameter `{key}`{_suggestion(key, list(defaults))}"
    if type(value) is not type(defaults[key]) or value == "":
        is_text = key not in ("loop", "within", "other", "after") and isinstance(defaults[key], str)
        return f"`{key}` must be {'text' if is_text else _KINDS[type(defaults[key])]}"
    if COMPONENTS[component].plugin:
        return ""
    if key == "layout" and value not in (layouts := [ANY, *(each.name for each in formats())]):
        return f"there is no format `{value}`{_suggestion(str(value), layouts)}"
    if isinstance(value, int) and key in _LIMITS and not _LIMITS[key][0] <= value <= _LIMITS[key][1]:
        return f"`{key}` must be between {_LIMITS[key][0]} and {_LIMITS[key][1]}"
    return ""


def _suggestion(word: str, choices: list[str]) -> str:
    return suggestion(word, choices) or f"; the choices are {', '.join(choices)}"


def run(region: Region, steps: Sequence[Step], chosen: Chosen = lambda _: True) -> Region:
    """A step that names a loop must apply. One that does not may do nothing."""
    for step in steps:
        try:
            new: Region | InputError = _taken(region, step, chosen)
        except InputError as error:
            if not step.told:
                raise
            new = error
        if step.told:
            step.told(region, new)
        region = new if isinstance(new, Region) else region
    return region


def _taken(region: Region, step: Step, chosen: Chosen) -> Region:
    component = COMPONENTS[step.component]
    try:
        if step.loop:
            new = component.apply(region, find(region, step.loop), **step.parameters)
        else:
            own = _family(region, step.within) if step.within else chosen
            new = component.everywhere(region, own, **step.parameters)
        return region if new is region else _verified(new, region, is_trusted=not component.plugin)
    except PluginError as error:
        raise InputError(step.path, step.line, str(error)) from None
    except Refusal as refusal:
        if step.loop or (step.within and refusal.code == "schedule" and not refusal.origin):
            where = f" ({refusal.origin})" if refusal.origin else ""
            raise InputError(step.path, step.line, f"cannot {step.component}: {refusal.cause}{where}") from None
        return region


def _family(region: Region, name: str) -> Chosen:
    named = [loop for loop in loops(region.body) if f"{loop.name}.".startswith(f"{name}.")] or [find(region, name)]
    tops = [next((x for x in around(region.body, loop) if not repeats(x)), loop) for loop in named]
    stems = tuple(f"{loop.name}." for loop in loops(tops))
    return lambda loop: f"{loop.name}.".startswith(stems)


def _verified(new: Region, old: Region, *, is_trusted: bool) -> Region:
    """A step that only sets marks has checked them itself, and moves nothing that earlier marks rest on."""
    added = new.steps[len(old.steps) :]
    if is_trusted and all(step.split()[0] in ("privatize", "parallelize", "vectorize") for step in added):
        return new
    new = replace(new, body=tidy(new.body))
    verify(new)
    return new


def verify(region: Region) -> None:
    for loop in loops(region.body):
        if loop.sealed:
            continue
        if loop.vector:
            check_lanes(region, loop)
        elif loop.parallel:
            check_independent(region, loop)
        if loop.parallel and any(outer.parallel for outer in around(region.body, loop)):
            raise inapplicable(loop, "would be parallel within another parallel loop")
