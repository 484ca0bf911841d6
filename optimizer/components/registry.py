"""Every component, by the name that schedules use. A module's docstring is its reference."""

from __future__ import annotations

import inspect

from optimizer.components import (
    clip,
    collapse,
    contract,
    distribute,
    double_buffer,
    forward,
    fuse,
    hoist,
    interchange,
    isolate,
    levels,
    localize,
    panel,
    parallelize,
    peel,
    pipeline,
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
        hoist.COMPONENT,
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
        reformat.COMPONENT,
        levels.COMPONENT,
        privatize.COMPONENT,
        parallelize.COMPONENT,
        vectorize.COMPONENT,
        vectorize_outer.COMPONENT,
    )
}


def parameters(component: Component) -> dict[str, object]:
    """With their defaults, which also give their types."""
    every = inspect.signature(component.apply).parameters.values()
    return {each.name: each.default for each in every if each.kind is each.KEYWORD_ONLY}
