"""All the misuse in one file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from optimizer.frontend.unit import Unit
from optimizer.ir.function import Function
from optimizer.ir.stmt import Source
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines
from optimizer.misuse.arguments import Arguments
from optimizer.misuse.results import unused_results
from optimizer.report.findings import Misuse
from optimizer.scope.selection import Selection


def misuses(unit: Unit, routines: Routines, selection: Selection, functions: Iterable[Function]) -> Iterator[Misuse]:
    arguments = Arguments(routines)
    for function in filter(lambda function: selection.names(function.name), functions):
        for fault in (*arguments.by_call(function).values(), *unused_results(unit, routines, function)):
            start, inner = fault.source.start, (s for s in statements(fault.source.body) if isinstance(s, Source))
            end = min([fault.source.end or start + 1, *(each.start for each in inner)])
            if fault.source.origin.file == unit.main and not selection.suppression(
                function, fault.rule.name, start, end
            ):
                yield Misuse(fault.rule.name, function.name, start, max(end, start + 1), fault.message)
