"""Components of other packages, by the entry points of the group `annopt.components`."""

from __future__ import annotations

import hashlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from importlib import metadata
from pathlib import Path

from optimizer.analysis.scalars import tidy
from optimizer.components.base import Component
from optimizer.ir.expr import Symbol
from optimizer.ir.region import Refusal, Region
from optimizer.ir.stmt import Loop
from optimizer.ir.walk import loops

ENTRY_POINTS = "annopt.components"


class PluginError(Exception):
    """A fault of a plug-in, in words that name it."""


def names() -> list[str]:
    return sorted(metadata.entry_points(group=ENTRY_POINTS).names)


def load(name: str) -> Component | None:
    found = list(metadata.entry_points(group=ENTRY_POINTS, name=name))
    packages = [f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value for entry in found]
    if len(found) > 1:
        raise PluginError(f"both {' and '.join(sorted(packages)[:2])} have a component `{name}`")
    if not found:
        return None
    title = f"the component `{name}` of {packages[0]}"
    try:
        component = found[0].load()
        if not isinstance(component, Component):
            raise PluginError(f"{title} is a `{type(component).__name__}`, not a `Component`")
        for each in inspect.signature(component.apply).parameters.values():
            if each.kind is each.KEYWORD_ONLY and type(each.default) not in (bool, int, float, str):
                raise PluginError(f"{title} must give `{each.name}` a default that is a number, a string or a bool")
        apply, everywhere = (_checked(function, name, title) for function in (component.apply, component.everywhere))
    except PluginError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{title} cannot be loaded: {_described(error)}") from None
    return Component(name, apply, everywhere, f"{packages[0]} {_digest(found[0].module)}")


def _checked(function: Callable[..., Region], name: str, title: str) -> Callable[..., Region]:
    @wraps(function)
    def checked(region: Region, *arguments: object, **parameters: object) -> Region:
        try:
            new = function(region, *arguments, **parameters)
            if not isinstance(new, Region):
                raise PluginError(f"{title} returned a `{type(new).__name__}`, not a `Region`")
            if new is region:
                return region
            new = replace(new, body=tidy(new.body))
            # The verifier takes the marks of a sealed loop on trust.
            before = _sealed(region)
            if forged := [loop for loop in _sealed(new) if loop not in before]:
                raise PluginError(
                    f"{title} made or changed the sealed loop `{forged[0].name}`, which cannot be verified"
                )
            if _private_arrays(new) - _private_arrays(region):
                raise PluginError(f"{title} gave a loop arrays of its own, which cannot be verified")
            return new if len(new.steps) > len(region.steps) else replace(new, steps=(*region.steps, name))
        except (Refusal, PluginError):
            raise
        except (Exception, SystemExit) as error:
            raise PluginError(f"{title} failed: {_described(error)}") from None

    return checked


def _sealed(region: Region) -> list[Loop]:
    return [loop for loop in loops(tidy(region.body)) if loop.sealed]


def _private_arrays(region: Region) -> set[Symbol]:
    return {array for loop in loops(region.body) for array in loop.private_arrays}


def _described(error: BaseException) -> str:
    """With the last place that is in neither annopt nor Python's import system."""
    own = (str(Path(__file__).parents[1]), str(Path(metadata.__file__).parents[1]), "<")
    places = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(own)]
    where = "".join(f" ({each.filename}:{each.lineno})" for each in places[-1:])
    return f"{type(error).__name__}: {error}{where}"


def _digest(module: str) -> str:
    """Of the modules of its package that are loaded, as its version may stay the same while its author works on it."""
    top = module.partition(".")[0]
    files = (
        getattr(each, "__file__", None) for key, each in sys.modules.copy().items() if key.partition(".")[0] == top
    )
    paths = sorted(path for file in files if file and (path := Path(file)).is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]
