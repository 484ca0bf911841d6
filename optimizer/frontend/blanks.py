"""Uses of macros that expand to nothing in this build, such as those of a profiler. Only the text shows them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_NAME = re.compile(rb"[A-Za-z_]\w*")


@dataclass(frozen=True)
class Blank:
    start: int
    end: int
    is_statement: bool
    """Whether the builds that give it a body make it a whole statement, rather than a prefix of the next."""


def blanks(unit: Unit, file: str, start: int, end: int) -> list[Blank]:
    """Between two statements. None are given unless all that stands there is uses of such macros."""
    text, found = unit.text_of(file), list[Blank]()
    at = text.next_token(start)
    if at >= end or any(directive.name == "pragma" for directive in text.directives_in(start, end)):
        return []
    preprocessor = unit.preprocessor
    while at < end:
        name = _NAME.match(text.code, at)
        if name and text.code.startswith(b";", text.next_token(name.end())) and _is_systems(unit, name[0].decode()):
            return [*found, Blank(at, name.end(), is_statement=False)]
        if name is None or not (active := preprocessor.active(word := name[0].decode())):
            return []
        if any(macro.active and "_Pragma" in macro.body for macro in preprocessor.reach({word})):
            return []
        stop = name.end()
        if active[0].parameters is not None:
            stop = (text.find(b")", text.next_token(stop) + 1) or end) + 1
        if stop > end or b"_Pragma" in text.code[at:stop]:
            return []
        bodies = [macro.body for macro in preprocessor.macros[word] if macro.body]
        found.append(Blank(at, stop, bool(bodies) and all(body.endswith((";", "}")) for body in bodies)))
        at = text.next_token(stop)
    return found


def _is_systems(unit: Unit, name: str) -> bool:
    return name not in unit.preprocessor.macros and name in unit.empty_system_macros
