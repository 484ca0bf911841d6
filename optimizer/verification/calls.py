"""Spell out a failing input as a call."""

from __future__ import annotations

import numpy as np

from optimizer.frontend.entries import Place
from optimizer.verification.driver import Reply, subscripted
from optimizer.verification.inputs import HIGH, LOW, Inputs
from optimizer.verification.trials import Trial

_SHOWN = 6
"""Elements of each array."""


def call_text(trial: Trial, inputs: Inputs, shown: Reply) -> str:
    """`shown` has the data as it was before the call."""
    table, chosen, settings = inputs.table, trial.input, trial.request.settings

    def text(place: Place, count: int) -> str:
        """Of its first so many values."""
        at = table.number(place)
        values = shown.streams.get((at, 0), np.zeros(0, np.int64))
        if at in chosen.aliases:
            other, delta = chosen.aliases[at]
            return subscripted(table.places[other].name) + f" {'+-'[delta < 0]} {abs(delta)}" * bool(delta)
        match place.kind:
            case "real":
                return ", ".join(f"{value:.6g}" for value in values[:count].view(np.float64))
            case "signed" | "unsigned":
                return ", ".join(map(str, values[:count]))
            case "record":
                parts = (f".{p.name.rpartition('.')[2]} = {text(p, 1)}" for p in place.parts if p.kind != "unknown")
                return f"{{{', '.join(parts)}}}"
            case "array" | "container":
                return listed(place, place.count if place.kind == "array" else int(values[:1].sum()))
            case "pointer" if place.parts:
                length = int(settings[at, HIGH] - settings[at, LOW]) // place.parts[0].size
                is_one = not inputs.is_bulk[at + 1] and (place.is_reference or place.parts[0].parts)
                return "&" * (not place.is_reference) + text(place.parts[0], 1) if is_one else listed(place, length)
            case "function":
                return place.targets[int(settings[at, 0])]
            case "handle":
                made = inputs.recipes[place.why][1]
                named = (f"{name} = {settings[at, 6 + k]:.0f}" for k, name in enumerate((*made.sizes, *made.options)))
                return f"<{made.type}: {', '.join(named)}>"
        return {"stream": "stdout", "pointer": "<next>"}.get(place.kind, "0")

    def listed(place: Place, length: int) -> str:
        element = place.parts[0]
        count = min(length, 1 if element.parts else _SHOWN)
        return f"{{{text(element, count) if count else ''}{f', ... {length} in all' * (length > count)}}}"

    arguments = ", ".join(f"{subscripted(each.name)} = {text(each, 1)}" for each in table.entry.arguments)
    variables = [f"{each.place.name} = {text(each.place, 1)};" for each in table.entry.variables]
    threads = f" on {chosen.threads} threads" * (chosen.threads > 1)
    return "\n".join([*variables, f"{table.entry.name}({arguments}){threads}"])
