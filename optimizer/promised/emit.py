"""The text around a declared loop. The user's own statements run in it, so nothing is copied."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from optimizer.backend import edits
from optimizer.backend.expansions import other_expansions
from optimizer.backend.fastpath import PLATFORM
from optimizer.backend.rendering import Lines, render, wrapped
from optimizer.backend.spelling import FileNames
from optimizer.frontend.preprocessor import Premises
from optimizer.frontend.text import SourceText
from optimizer.ir.expr import Const, Symbol, nodes
from optimizer.ir.printing import show
from optimizer.ir.stmt import Assign, Source
from optimizer.ir.types import Int, Real
from optimizer.promised.plan import Shared
from optimizer.promised.results import Section, Site
from optimizer.trees.locality import MAX_AXES
from optimizer.trees.writing import rendered

_INLINE = "static __inline__ __attribute__((__unused__))"
CHUNKS_PER_RANK = 32
_FEWEST_LIGHT = 16_384
"""Iterations with no loop or call in them that repay a team."""
_UPDATE = re.compile(rb"(?!\([\w\s]+\))[^;=,]*?[\w\])]\s*(\+\+|--|[-+|&^]=[^;=,]*)\s*;")


@dataclass(frozen=True)
class _Sum:
    name: str
    member: str
    type: str
    zero: str


def definition(shared: Shared, name: str, names: FileNames, premises: Premises) -> Lines:
    """It stands before the function."""
    distributes = shared.gathering is not None
    names.support |= {"share", "ranks"} if distributes else {"share"}
    names.support |= {"located"} if shared.axes else set()
    conditions = [PLATFORM, *premises.conditions, "defined(MPI_VERSION)" if distributes else "defined(_OPENMP)"]
    tests = [f"!({test})" for test in other_expansions(premises, names)]
    values = {"conditions": conditions, "tests": tests, "distributes": distributes}
    return wrapped(render("promised/definition", p=names.prefix, name=name, **values))


def around(shared: Shared, name: str, names: FileNames, text: SourceText) -> list[edits.Insertion]:
    source, head, gathering = shared.source, shared.head, shared.gathering
    assert source.end
    printer = Site(f"{name}_")
    printer.indices[head.counter] = f"{name}_i"
    results = _results(shared, name, names.prefix, printer)
    sums = [_Sum(s.name, f"{names.prefix}{s.name}", _plain(s), _zero(s.type)) for s in shared.roles.sums]
    values = {
        "p": names.prefix,
        "name": name,
        "first": head.first,
        "end": head.end,
        "counter": head.counter.name,
        "counter_type": _plain(head.counter),
        "keeps_counter": shared.keeps_counter,
        "sums": sums,
        "private": [symbol.name for symbol in shared.roles.private],
        "has_threads": shared.has_threads,
        "fewest": 1 if shared.trace.has_work else _FEWEST_LIGHT,
        "comm": gathering.communicator if gathering else "",
        "axes": [printer(each) for each in shared.axes],
        "results": results,
        "indices": list(printer.indices.values())[1:],
        "summed": [_summed(*each) for each in (gathering.summed if gathering else ())],
    }
    indent = edits.indent_at(text, text.next_token(source.start))
    before, enter, after = (wrapped(render(f"promised/{part}", **values)) for part in ("before", "enter", "after"))
    insertions = [replace(edits.before(text, source.start, before), indent=indent)]
    insertions += [edits.after(text, head.body_start, enter, indent)] if sums or gathering else []
    insertions += _in_turns(shared.roles.commuting, name, text) if shared.has_threads else []
    return edits.around(text, source.start, source.end, [*insertions, edits.after(text, source.end, after, indent)])


def _summed(section: Section, type_: Int | Real) -> dict[str, str]:
    """The section's elements may be rows."""
    count = f"(long)({section.count}) * (long)(sizeof({section.first}) / (sizeof({type_.name})))"
    start = f"(({type_.name} *)&{section.first})"
    return {"start": start, "count": count, "zero": _zero(type_), "datatype": _datatype(type_)}


def _results(shared: Shared, name: str, prefix: str, printer: Site) -> list[Lines]:
    """For each kind of result, what notes those of one iteration."""
    if not shared.gathering:
        return []
    note, counter = f"{prefix}share_note(&{name}_share, {name}_k, ", shared.head.counter.name
    found = [shared.pieces(store, printer, note) for store in shared.gathering.stores]
    for own in shared.gathering.declared:
        text = f"&({own.first}), (long)({own.count}) * (long)sizeof({own.first}));"
        found.append([note + re.sub(rf"(?<![\w.>:]){counter}\b", f"{name}_i", text)])
    found += [[f"{note}{name}_parts + {name}_k, sizeof *{name}_parts);"]] if shared.roles.sums else []
    return [list(lines) for lines in dict.fromkeys(map(tuple, found))]


def _in_turns(commuting: Sequence[Source], name: str, text: SourceText) -> list[edits.Insertion]:
    """An atomic update does not wait for a critical section, so all take the same form."""
    is_simple = all(_is_update(each, text) for each in commuting)
    pragma = "#pragma omp atomic" if is_simple else f"#pragma omp critical({name})"
    lines = [f"#if defined({name}_built) && defined(_OPENMP)", pragma, "#endif"]
    return [edits.before(text, each.start, lines) for each in commuting]


def _is_update(source: Source, text: SourceText) -> bool:
    match source.body:
        case (Assign(target, value),) if isinstance(target.type, Int | Real) and target.type.bits > 1:
            is_once = sum(node == target for node in nodes(value)) == 1
            return is_once and bool(_UPDATE.fullmatch(text.code[source.start : source.end]))
    return False


def support(names: FileNames) -> Lines:
    """For the top of the file."""
    if "share" not in names.support:
        return []
    lines = render("promised/support", p=names.prefix, support=names.support, chunks=CHUNKS_PER_RANK, inline=_INLINE)
    curve = rendered("locality.c", names.prefix, axes=MAX_AXES, inline=_INLINE) if "located" in names.support else []
    return wrapped([f"#if {PLATFORM}", *curve, *lines, "#endif"])


def _plain(symbol: Symbol) -> str:
    assert isinstance(symbol.type, Int | Real)
    return symbol.type.name


def _zero(type_: object) -> str:
    """What leaves every number as it is when added."""
    return show(Const(-0.0, type_, negative_zero=True)) if isinstance(type_, Real) else "0"


def _datatype(type_: Int | Real) -> str:
    return (
        f"MPI_{type_.name.upper()}" if isinstance(type_, Real) else f"MPI_{'U' * (not type_.signed)}INT{type_.bits}_T"
    )
