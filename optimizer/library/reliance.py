"""What a region owes to annotations, and which calls have lost theirs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from optimizer.frontend.expansions import expansions
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.text import words_of
from optimizer.ir.expr import Apply, Symbol, nodes
from optimizer.ir.function import Callee, Function
from optimizer.ir.stmt import Call, Stmt
from optimizer.ir.types import Span
from optimizer.ir.walk import statements
from optimizer.library.applicable import Applicable
from optimizer.library.catalog import Routine
from optimizer.library.routines import Routines

_NO_BEARING = {"library", "headers", "link", "testing", "families", "functions", "constants"}
"""The keys of a file that do not shape a fast path, or only through its routines."""


class Reliance:
    def __init__(self, applicable: Applicable, routines: Routines) -> None:
        self._applicable = applicable
        self._catalog = applicable.catalog
        self._routines = routines

    def add_to(
        self,
        premises: Premises,
        function: Function,
        block: Iterable[Stmt],
        guessed: Collection[Symbol],
        holder: Span,
        called: Routine | None,
    ) -> None:
        """The tests of versions, and for the region's digest the text of what is not shipped.

        `guessed` are the functions that its pointers lead to, and `called` is what it calls in place of its loops.
        """
        used = [*self._used(block, [each.callee for each in guessed if each.callee]), *filter(None, [called])]
        # What the rest of the function does to the region's variables is known from effects too.
        around = (self._routines.annotations(s.callee) for s in statements(function.body) if isinstance(s, Call))
        used += [routine for found in around for routine in found if routine.effects and not routine.library.shipped]
        used += self._templates()
        for library in dict.fromkeys(routine.library for routine in used):
            if library.versions:
                self._applicable.release(library).add_to(premises, self._applicable.host, holder.start)
        for at, routine in enumerate(routine for routine in dict.fromkeys(used) if not routine.library.shipped):
            text = _text(routine)
            if routine.library in self._applicable.declared:
                self._add_surroundings(premises, routine, holder)
            else:
                text += repr(routine.library.document.value.model_dump(exclude=_NO_BEARING, exclude_defaults=True))
                reached = self._applicable.host.unit.preprocessor.reach(set(words_of(text)))
                text += repr([(macro.name, macro.body) for macro in reached if macro.active])
            premises.macros[f"annotation {at}"] = text

    def _used(self, block: Iterable[Stmt], callees: list[Callee]) -> Iterator[Routine]:
        names: list[str] = []
        seen: set[Callee] = set()
        blocks = [block]
        while blocks or callees:
            for stmt in statements(blocks.pop()) if blocks else ():
                callees += [stmt.callee] if isinstance(stmt, Call) else []
                names += [node.routine.name for expr in stmt.exprs for node in nodes(expr) if isinstance(node, Apply)]
            if callees and (callee := callees.pop()) not in seen:
                seen.add(callee)
                if self._routines.annotations(callee):
                    names.append(callee.name)
                elif callee.definition:
                    blocks.append(callee.definition().body)
        for name in (names := sorted(set(names))):
            for routine in self._catalog.get(name.removeprefix("__builtin_"), ()):
                yield routine
                names += sorted(set(re.findall(r"\b(\w+)\s*\(", routine.means)) - set(names))

    def _templates(self) -> Iterator[Routine]:
        """Their calls leave no trace in the IR, so every region of a file that can see one of them counts on all."""
        unit = self._applicable.host.unit
        for library in self._catalog.template_libraries if unit.is_cxx else ():
            if library.versions or not library.shipped:
                own = [*self._catalog.templates_of(library), *self._catalog.templates_of(library, internal=True)]
                if any(routine.name.lstrip("*").partition("::")[0] in unit.taken_names for routine in own):
                    yield from own

    def _add_surroundings(self, premises: Premises, routine: Routine, holder: Span) -> None:
        """The typedefs, constants and macros that were built into a meaning at a declaration."""
        names, declared = self._applicable.declared[routine.library]
        needs, host = declared.functions[routine.index][1], self._applicable.host.unit
        own = host.premises((), needs.spans, holder)
        premises.conditions |= own.conditions
        premises.expansions |= own.expansions
        premises.overridable |= own.overridable
        premises.macros |= own.macros
        premises.macros[f"around {routine.name}"] = " ".join(line for line in needs.lines if not _is_include(line))
        visible = [name for name in sorted(needs.macros) if self._applicable.host.is_defined_before(name, holder.start)]
        if visible:
            lines = [f"#undef {n}\n#define {names.definition(n)}" for n in names.reach(visible) if n in needs.macros]
            found = expansions(names.unit.command, lines, visible)
            premises.expansions |= {name: each.literal for name, each in found.items() if each.literal != f'"{name}"'}

    def why_withheld(self, name: str) -> tuple[Routine, str, str] | None:
        """If no annotation of this name holds: the last of them, a code, and a cause to follow "whose"."""
        files = self._applicable.host.unit.files
        if not (withheld := [each for each in self._catalog.withheld(name) if each[0].library.is_declared_in(files)]):
            return None
        causes = [f"annotation in {routine.library.path.name} {cause}" for routine, cause in reversed(withheld)]
        objection = self._applicable.objection(withheld[-1][0].library, name)
        assert objection
        return withheld[-1][0], objection.code, "; its ".join(causes)


def _text(routine: Routine) -> str:
    keys = routine.entry.model_dump(exclude={"testing", "variants", "names", "means", "requires", "covers", "usually"})
    given = {key: value for key, value in keys.items() if key in routine.entry.model_fields_set}
    clauses = [clause.text for clause in (*routine.requires, *routine.usually)]
    return f"{routine.name} {' '.join(clauses)} {given} {routine.means}"


def _is_include(line: str) -> bool:
    """Its path differs from one checkout to the next."""
    return line.startswith("#include") or "ANNOPT_HAS_" in line
