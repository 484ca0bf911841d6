"""A meaning and those that it calls as ordinary C functions. They serve the arguments that no fast path takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from textwrap import indent

from optimizer.backend.rendering import wrapped
from optimizer.frontend.lexicon import CALLED, OVERLAP, opening_brace
from optimizer.frontend.text import COMMENT
from optimizer.library.catalog import Catalog, Library, Routine

REFUSE = "ANNOPT_REFUSE"


@dataclass(frozen=True)
class Signature:
    result: str
    name: str
    parameters: tuple[str, ...]

    @staticmethod
    def of(routine: Routine) -> Signature:
        head = " ".join(COMMENT.sub(" ", _halves(routine)[0]).split())
        result, parameters = re.split(rf"\b{routine.name} ?\(", head, maxsplit=1)
        parts = [""]
        for piece in parameters.removesuffix(")").split(","):
            is_inside = parts[-1].count("(") > parts[-1].count(")")
            parts += [f"{parts.pop()},{piece}" if is_inside else piece]
        result = re.sub(r"\b(static|inline|extern)\b", "", result)
        return Signature(result.strip(), routine.name, tuple(part.strip() for part in parts[1:]))

    def __str__(self) -> str:
        return f"{self.result}{' ' * (not self.result.endswith('*'))}{self.name}({', '.join(self.parameters)})"


@dataclass(frozen=True)
class Plain:
    routines: Mapping[str, Routine]
    """By the library's name for each, the wanted one first. They have new names, which no library or header has."""

    @staticmethod
    def of(wanted: Routine, catalog: Catalog) -> Plain:
        """No library runs them, so there are no threads of a library's to yield to."""
        found = [wanted]
        for routine in found:
            found += [callee for callee in dict.fromkeys(_callees(routine, catalog)) if callee not in found]
        names = {routine.name: f"plain_{routine.name}" for routine in found}

        def renamed(routine: Routine) -> Routine:
            means = CALLED.sub(lambda word: names.get(word[0], word[0]), routine.means)
            return replace(routine, name=names[routine.name], means=means, threaded=False)

        return Plain({routine.name: renamed(routine) for routine in found})

    @property
    def root(self) -> Routine:
        return next(iter(self.routines.values()))

    @property
    def libraries(self) -> list[Library]:
        return list(dict.fromkeys(routine.library for routine in self.routines.values()))

    def definitions(self, public: str) -> list[str]:
        """Each checks its `requires`. An overlap cannot be checked without the extents, and the loops run anyway."""
        lines = wrapped(f"static {Signature.of(routine)};" for routine in list(self.routines.values())[1:])
        for routine in self.routines.values():
            signature = Signature.of(routine)
            leave = "return;" if signature.result == "void" else f"return ({signature.result}){{0}};"
            lines += ["", *wrapped([f"static {signature}"]), "{"]
            for clause in routine.requires:
                if not OVERLAP.match(clause.text):
                    text = " ".join(COMMENT.sub(" ", clause.text).split())
                    quoted = re.sub(r'["\\]', r"\\\g<0>", text)
                    lines += [f"    if (!({text})) {{", f'        {REFUSE}("{public}", "{quoted}");']
                    lines += [f"        {leave}", "    }"]
            body = _halves(routine)[1].rstrip("; \t\n").removesuffix("}").strip("\n")
            lines += [*indent(body, "  ").splitlines(), "}"]
        return lines


class Overlay(Catalog):
    """A catalog with some more routines."""

    def __init__(self, base: Catalog, routines: Iterable[Routine]) -> None:
        vars(self).update(vars(base))
        self._own = {routine.name: (routine,) for routine in routines}

    def __getitem__(self, name: str) -> tuple[Routine, ...]:
        return self._own.get(name) or super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        return name in self._own or super().__contains__(name)


def _halves(routine: Routine) -> tuple[str, str]:
    """The text before and after the brace that opens the body."""
    brace = opening_brace(routine.means)
    return routine.means[: brace.start()], routine.means[brace.end() :]


def _callees(routine: Routine, catalog: Catalog) -> Iterator[Routine]:
    """An overloaded routine, such as `memcpy`, is called through its header's prototype."""
    for name in CALLED.findall(COMMENT.sub(" ", routine.means)):
        if len(found := catalog.get(name, ())) == 1 and found[0].means:
            yield found[0]
