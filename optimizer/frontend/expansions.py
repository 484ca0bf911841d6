"""What some macros expand to, found by a parse of little more than their definitions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.toolchain import clang_arguments

_ARITHMETIC = re.compile(r'"(?:\b\d\w*+|[-+*/%<>|&()\s])+"')


@dataclass(frozen=True)
class Expansion:
    literal: str
    """Its tokens, as a C string."""
    number: int | None

    @property
    def suits_if(self) -> bool:
        """Whether `#if` can work out the number."""
        return self.number is not None and _ARITHMETIC.fullmatch(self.literal) is not None


def expansions(
    command: CompileCommand, lines: Sequence[str], macros: Sequence[str], folders: Sequence[Path] = ()
) -> dict[str, Expansion]:
    """Of those of `macros` that are defined after `lines`. Headers are also sought in `folders`, last."""
    text = [*lines, "#define ANNOPT_QUOTE_(...) #__VA_ARGS__", "#define ANNOPT_TEXT_(x) ANNOPT_QUOTE_(x)"]
    for name in macros:
        text += [f"#ifdef {name}", f"const char *annopt_text_{name} = ANNOPT_TEXT_({name});"]
        text += [f"const __typeof__(({name}) + 0L) annopt_number_{name} = ({name});", "#endif"]
    own = replace(command, file=command.directory / f"annopt-macros{command.file.suffix}")
    arguments = [*clang_arguments(command), *(f"-idirafter{folder}" for folder in folders)]
    parsed = clang.parse_text(str(own.file), arguments, {str(own.file): "\n".join([*text, ""]).encode()}, macros=False)
    declared = {clang.name_of(cursor): cursor for cursor in clang.children(parsed.cursor)[-2 * len(macros) :]}
    found = {}
    for name in macros:
        if (spelt := declared.get(f"annopt_text_{name}")) is not None:
            value = None if (number := declared.get(f"annopt_number_{name}")) is None else clang.evaluate(number)
            literal = Node.tree(spelt).children[-1].bare.cursor.spelling
            found[name] = Expansion(literal, value if isinstance(value, int) else None)
    return found
