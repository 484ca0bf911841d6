"""Carry what a guest's code owes to the preprocessor over to the host, where the fast path stands."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from optimizer.frontend.macros import Macro
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.text import words_of
from optimizer.frontend.toolchain import predefined_values
from optimizer.ir.region import Refusal
from optimizer.ir.types import Span

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit


def is_alike(name: str, guest: Unit, host: Unit) -> bool:
    """Whether the name has the same definition in both, or none in either, and so has all that it expands to."""
    names = {name} | {word for macro in guest.preprocessor.reach({name}) for word in words_of(macro.body)}
    return all(_meaning(each, guest) == _meaning(each, host) for each in names) and all(
        unit.preprocessor.is_stable(each) for each in names for unit in (guest, host)
    )


def _meaning(name: str, unit: Unit) -> object:
    if active := unit.preprocessor.active(name):
        return {(m.parameters, m.body, m.span and (os.path.realpath(m.span.file), m.span.start)) for m in active}
    return predefined_values(unit.command).get(name, name in unit.macro_names)


def carry_over(
    guest: Unit, host: Unit, code: Collection[Span], declarations: Collection[Span], function: Span, into: Premises
) -> None:
    """The host's fast path must switch itself off in any build that changes what the guest's code means."""
    theirs = guest.preprocessor
    end = Span(guest.main, size := len(guest.text_of(guest.main).raw), size)
    code, declarations = ([replace(span, guest="") for span in spans] for spans in (code, declarations))
    premises = theirs.premises(code, declarations, end, is_symbolic=lambda name: is_alike(name, guest, host))
    theirs.settle_conditions(premises, end)

    def refuse(name: str) -> Refusal:
        places = [macro.span for macro in theirs.active(name) if macro.span] or [*code, *declarations]
        cause = f"a helper in {guest.command.file.name} depends on the macro `{name}`, which is not the same here"
        return Refusal("macro", theirs.origin(min(places)), cause)

    def holds(name: str) -> bool:
        reached = host.preprocessor.reach({name})
        is_early = all(host.preprocessor.precedes(macro.span, function.start) for macro in reached if macro.active)
        return is_early and is_alike(name, guest, host)

    def is_private(name: str) -> bool:
        """Whether the guest's own files fix it, given the other conditions."""
        active = [macro for macro in theirs.reach({name}) if macro.active]
        return bool(active) and all(macro.span for macro in active)

    # A header of both, such as that of a struct, must read the same in both.
    assert host.guests
    shared = [span for span in (*code, *declarations) if host.guests.at_host(replace(span, guest=guest.main))]
    words = {word for span in shared for word in guest.text_of(span.file).words(span.start, span.end)}
    for macro in theirs.reach(words):
        if macro.active and not is_alike(macro.name, guest, host):
            raise refuse(macro.name)

    for condition in premises.conditions:
        names = set(words_of(condition)) - {"defined"}
        if all(map(holds, names)):
            into.conditions[condition] = None
        elif not all(map(is_private, names)):
            raise refuse(min(name for name in names if not holds(name)))
    for use, text in premises.expansions.items():
        name = words_of(use)[0]
        if holds(name):
            into.expansions[use] = text
        elif is_private(name) and not _meaning(name, host):
            into.conditions |= {f"!defined({macro.name})": None for macro in _defaults(name, guest, host)}
        else:
            raise refuse(name)
    into.overridable |= premises.overridable
    into.macros |= {f"{guest.command.file.name}:{name}": body for name, body in premises.macros.items()}


def _defaults(name: str, guest: Unit, host: Unit) -> list[Macro]:
    """Those that a `-D` may replace, of the macros that make up `name`."""
    return [m for m in guest.preprocessor.reach({name}) if m.active and not _meaning(m.name, host)]
