"""What a fast path keeps from call to call about a matrix that the user has declared constant."""

from __future__ import annotations

from collections.abc import Sequence

from optimizer.analysis.scalars import needs
from optimizer.backend.rendering import Lines, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Symbol
from optimizer.ir.region import Scan
from optimizer.ir.types import Real
from optimizer.ir.walk import ordered


def key(name: str, inputs: Sequence[Symbol], speller: Speller) -> Lines:
    """Opens a block. The key tells this place, and the values of `inputs`, from all others."""
    here, prefix = speller.unique("here"), speller.file.helper("memos", "")
    values = [
        f"{prefix}bits_of({speller.name(each)})"
        if isinstance(each.type, Real)
        else f"(unsigned long){speller.name(each)}"
        for each in inputs
    ]
    stores = (f"{name}[{at}] = {value};" for at, value in enumerate((f"(unsigned long)&{here}", *values)))
    return [f"static char {here};", f"unsigned long {name}[{len(values) + 1}];", *stores]


def remembered(scan: Scan, lines: Lines, speller: Speller) -> Lines:
    """`lines` run the scan."""
    names = {name: speller.unique(name) for name in ("key", "found")}
    return render(
        "constant_scan",
        p=speller.file.helper("memos", ""),
        key=key(names["key"], ordered(needs(scan.body)), speller),
        n=names,
        results=[(speller.name(each), speller.type(each.type)) for each in scan.results],
        scan=lines,
    )
