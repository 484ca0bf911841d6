"""Every component, by the name that schedules use. A module's docstring is its reference."""

from __future__ import annotations

import inspect
from collections.abc import Mapping

from optimizer.components import (
    block_edges,
    clip,
    collapse,
    contract,
    converge,
    defer,
    distribute,
    double_buffer,
    forward,
    fuse,
    hoist,
    interchange,
    isolate,
    level_synchronize,
    levels,
    localize,
    panel,
    parallelize,
    peel,
    pipeline,
    plugins,
    precompute,
    privatize,
    recompute,
    reformat,
    reorder,
    reshape,
    sink,
    specialize,
    split,
    tile,
    time_tile,
    unroll_and_jam,
    unswitch,
    vectorize,
    vectorize_outer,
    version,
)
from optimizer.components.base import Component

COMPONENTS: dict[str, Component] = {
    component.name: component
    for component in (
        specialize.COMPONENT,
        reshape.COMPONENT,
        collapse.COMPONENT,
        version.COMPONENT,
        reorder.COMPONENT,
        distribute.COMPONENT,
        defer.COMPONENT,
        hoist.COMPONENT,
        precompute.COMPONENT,
        forward.COMPONENT,
        fuse.COMPONENT,
        split.COMPONENT,
        peel.COMPONENT,
        clip.COMPONENT,
        unswitch.COMPONENT,
        interchange.COMPONENT,
        unroll_and_jam.COMPONENT,
        sink.COMPONENT,
        tile.COMPONENT,
        time_tile.COMPONENT,
        pipeline.COMPONENT,
        double_buffer.COMPONENT,
        contract.COMPONENT,
        localize.COMPONENT,
        isolate.COMPONENT,
        recompute.COMPONENT,
        panel.COMPONENT,
        block_edges.COMPONENT,
        reformat.COMPONENT,
        levels.COMPONENT,
        level_synchronize.COMPONENT,
        converge.COMPONENT,
        privatize.COMPONENT,
        parallelize.COMPONENT,
        vectorize.COMPONENT,
        vectorize_outer.COMPONENT,
    )
}


def component_named(name: str) -> Component | None:
    """A plug-in is imported, and joins `COMPONENTS`, when it is first asked for. That may raise `PluginError`."""
    if name not in COMPONENTS and (found := plugins.load(name)):
        COMPONENTS[name] = found
    return COMPONENTS.get(name)


def loaded_plugins() -> dict[str, str]:
    """What identifies the code of each."""
    return {name: component.plugin for name, component in COMPONENTS.items() if component.plugin}


def are_current(earlier: Mapping[str, str]) -> bool:
    """Whether the `loaded_plugins` of an earlier run are still installed, and unchanged."""
    try:
        return all((found := component_named(name)) and found.plugin == code for name, code in earlier.items())
    except plugins.PluginError:
        return False


def names() -> list[str]:
    """Of the plug-ins too, which this does not import."""
    return list(dict.fromkeys([*COMPONENTS, *plugins.names()]))


def parameters(component: Component) -> dict[str, object]:
    """With their defaults, which also give their types."""
    every = inspect.signature(component.apply).parameters.values()
    return {each.name: each.default for each in every if each.kind is each.KEYWORD_ONLY}
