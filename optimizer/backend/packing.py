"""Packed matrices as C: the support code from `patterns/formats/`, an inspector for each matrix, and the products."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from optimizer.analysis.facts import rise_of
from optimizer.backend.memos import key
from optimizer.backend.rendering import Lines, environment, render
from optimizer.backend.spelling import FileNames, Speller
from optimizer.backend.teams import Invoke
from optimizer.ir import packing as ir
from optimizer.ir.expr import ZERO, Binary, Cast, Const, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.packing import Entry, Forget, Inspect, Multiply, Packing, member, support_type
from optimizer.ir.printing import UNARY
from optimizer.ir.simplify import compare, negate, substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import INT, LONG, Pointer, Real
from optimizer.ir.walk import mentions, rewrite, statements
from optimizer.planning.formats import FALLBACK, formats, variants

Outline = Callable[[Loop, Speller], Invoke]

_SPARE = 13
"""Times 64 entries: what a chunk needs beside them to hold the starts of its rows."""
_KEYWORDS = "const|int|long|unsigned|char|short|double|void"
WORD = re.compile(rf"/\*.*?\*/|^#\w+|\$?\b(?!__|(?:{_KEYWORDS})\b)[A-Za-z]\w*", re.DOTALL | re.MULTILINE)


def packings(body: Block) -> list[Packing]:
    return list({s.packing.handle: s.packing for s in statements(body) if isinstance(s, Inspect)}.values())


def support(file: FileNames, real: str) -> Lines:
    """Only the formats that some matrix may take."""
    used = [each for each in variants() if f"format_{each.name}_{real}" in file.support]
    text = (
        environment()
        .get_template("packed.c.j2")
        .render(
            formats=[each for each in formats() if any(own.format == each.name for own in used)],
            variants=used,
            spare=_SPARE,
            fewest_rows=ir.FEWEST_ROWS,
            patience=ir.PATIENCE,
        )
    )
    given = {
        "real": real,
        "vector": f"{file.prefix}vector_{real}",
        "bits": file.packed(f"bits_{real}"),
        "mask": file.packed(f"mask_{real}"),
        "LANES": f"{file.prefix}lanes_{real}",
        "CHUNK": str(ir.CHUNK),
        "UNROLLED": f"{file.prefix}unrolled",
        "INLINED": f"{file.prefix}inlined",
    }

    def spelt(found: re.Match[str]) -> str:
        word = found[0]
        return file.packed(f"{word[1:]}_{real}") if word[0] == "$" else given.get(word) or file.local(word)

    return WORD.sub(spelt, text).split("\n")


def passes(repeats: Iterable[tuple[Poly | None, bool]], speller: Speller) -> tuple[str, str]:
    """How many are sure to come, and how many at most."""
    counts = [(trips and f"(double){speller.integer(trips, UNARY)}", is_sure) for trips, is_sure in repeats]
    sure = " * ".join(count for count, is_sure in counts if count and is_sure) or "1"
    return sure, " * ".join(count or "1e9" for count, _ in counts) or "1"


class Packer:
    """For one fast path."""

    def __init__(self, stem: str, outline: Outline, lines: Lines, *, has_threads: bool) -> None:
        """It adds its functions to `lines`."""
        self._stem, self._outline, self._lines, self._has_threads = stem, outline, lines, has_threads
        self._inspectors: dict[Symbol, str] = {}

    def statement(self, stmt: Inspect | Forget, speller: Speller) -> Lines:
        packing = stmt.packing
        if isinstance(stmt, Forget):
            return [forget(packing, speller)]
        if packing.handle not in self._inspectors:
            self._inspectors[packing.handle] = self._inspector(packing, speller.another())
        handle, inputs = speller.name(packing.handle), _inputs(packing)
        arguments = ", ".join((handle, speller.integer(stmt.workers), *map(speller.name, inputs)))
        sure, most = passes(stmt.repeats, speller)
        due = f"{_helper('is_due', packing.real, speller)}({handle}, {speller.integer(packing.rows)}, "
        due += f"{ir.REPAID_GATHERS if packing.is_by_rows else ir.REPAID_SCATTERS}, "
        call = f"{self._inspectors[packing.handle]}({arguments});"
        if not packing.is_constant:
            return [f"if ({due}{sure}, {most})) {call}"]
        names = {name: speller.unique(name) for name in ("key", "turns")}
        own = {name: speller.file.local(name) for name in ("memory", "turn", "has_tried", "entries")}
        return render(
            "constant_matrix",
            p=speller.file.helper("memos", ""),
            key=key(names["key"], packing.inputs, speller),
            n=names | own,
            handle=handle,
            is_due=f"{due}1e9, 1e9)",
            inspect=call,
        )

    def _inspector(self, packing: Packing, speller: Speller) -> str:
        file, real, walk = speller.file, packing.real, packing.walk
        chosen = [each for each in variants() if not packing.formats or each.name in (*packing.formats, FALLBACK)]
        file.support |= {f"format_{each.name}_{real.name}" for each in chosen}
        cursor, staged = Symbol("cursor", Pointer(LONG)), Symbol("staged", Pointer(support_type("entry", real)))
        misfits, own = Symbol("misfits", LONG), (Symbol("low", LONG), Symbol("high", LONG))
        speller = speller.another(also_written=(cursor, staged))
        n = {name: speller.unique(name) for name in ("packer", "part", "out", "workers", "is_packed")}
        n["chunk"] = speller.name(chunk := Symbol("chunk", LONG))
        n |= {"matrix": speller.name(packing.handle), "misfits": speller.name(misfits)}
        n |= {name: file.local(name) for name in ("parts", "walkers", "chunks")}

        def packer(name: str) -> str:
            return f"{n['packer']}.{file.local(name)}"

        def run(*, fills: bool, first: str, last: str, stand_ins: dict[Symbol, str]) -> str:
            (loop,) = rewrite((walk,), lambda s: _lowered(s, packing, cursor, staged if fills else None, misfits, own))
            assert isinstance(loop, Loop)
            return self._outline(replace(loop, private_sums=frozenset((misfits,))), speller)(first, last, stand_ins)

        first, last = speller.integer(walk.start), speller.integer(walk.stop)
        start, edge = f"{first} + " * bool(walk.start.terms), f"{_helper('first_row', real, speller)}({n['matrix']}"
        edges = [f"{edge}, &{n['packer']}, {n['part']}{side})" for side in ("", " + 1")]
        places = {cursor: packer("cursor"), staged: packer("staged"), **dict(zip(own, edges, strict=True))}
        if packing.is_by_rows:
            first, last = (start + each for each in edges)
        count = run(fills=False, first=first, last=last, stand_ins=places)
        if packing.is_by_rows:
            first = f"{start}{n['chunk']} * {ir.CHUNK}"
            last = f"{first} + {_helper('rows_in', real, speller)}({n['matrix']}, {n['chunk']})"
            scratch = f"{packer('scratch')} + {n['part']} * {packer('room')}"
            places[staged] = f"({speller.type(support_type('entry', real))} *)(void *)({scratch})"
        fill = run(fills=True, first=first, last=last, stand_ins=places)
        name = f"{self._stem}_inspect{len(self._inspectors) + 1}"
        inputs = (speller.declare(speller.type_of(each), speller.name(each)) for each in _inputs(packing))
        self._lines += render(
            "inspector",
            name=name,
            parameters=[f"{_helper('matrix', real, speller)} *{n['matrix']}", f"long {n['workers']}", *inputs],
            n=n,
            helper=lambda word: _helper(word, real, speller),
            threads=self._has_threads and file.helper("threads", "threads"),
            by_rows=packing.is_by_rows,
            formats=sum(1 << each.number for each in chosen),
            count=count,
            fill=fill,
            is_open=packing.is_open,
            values=_values(packing, speller, chunk),
        )
        self._lines.append("")
        return name


def _inputs(packing: Packing) -> list[Symbol]:
    walk = packing.walk
    read = mentions(walk.body) | symbols(walk.start) if packing.is_by_rows else packing.inputs
    return [each for each in packing.inputs if each in read and each.storage not in ("macro", "machine")]


def _values(packing: Packing, speller: Speller, chunk: Symbol) -> str:
    """Where the values of a chunk lie one after the other, or else a null pointer."""
    match packing.walk:
        case Loop(body=(Loop(body=(Entry(value=Element(path=()) as value),)) as row,)) as rows if packing.is_by_rows:
            rest = Poly.of(value.index) - row.index
            is_in_step = symbols(rest).isdisjoint((rows.index, row.index)) and value.buffer.storage != "table"
            if is_in_step and rise_of(rows.index, rows.start, rows.stop, row.start, row.stop) in packing.rises:
                first = Poly.of(substitute(row.start, {rows.index: rows.start + Poly.of(chunk) * ir.CHUNK}))
                address = (
                    f"(unsigned long){speller(value.base)} + (unsigned long){speller.integer(first + rest, UNARY)}"
                )
                return f"(const {packing.real.name} *)({address} * sizeof({packing.real.name}))"
    return "0"


def _lowered(
    stmt: Stmt, packing: Packing, cursor: Symbol, staged: Symbol | None, misfits: Symbol, own: tuple[Symbol, Symbol]
) -> Block:
    """An entry in the rows `own` is counted, or else put in its place. One that is in no row, or whose column needs
    more than 32 bits, is a misfit."""
    if not isinstance(stmt, Entry):
        return (stmt,)
    origin, one, row, at = stmt.origin, Const(1, LONG), Symbol("row", LONG), Symbol("at", LONG)
    place, misfit = Element(cursor, Poly.of(row), LONG), (Reduce(misfits, one, 0, origin),)

    def is_within(low: Poly, high: Poly) -> Expr:
        return Binary("&", compare(">=", Poly.of(row), low), compare("<", Poly.of(row), high), INT)

    body: Block = (Reduce(place, one, 0, origin),)
    if staged:
        narrow = Cast(stmt.column, INT)
        fits = stmt.column.atom is not None and stmt.column.atom.type == INT
        body = (
            Assign(at, place, origin),
            Assign(place, Poly.of(at) + 1, origin),
            Assign(member(staged, "value", packing.real, Poly.of(at)), stmt.value, origin),
            Assign(member(staged, "column", INT, Poly.of(at)), narrow, origin),
            *(() if fits else (If(Binary("!=", Cast(narrow, LONG), stmt.column, INT), misfit, (), origin),)),
        )
    if not packing.is_by_rows:
        body = (If(is_within(*map(Poly.of, own)), body, (), origin),)
        body += () if staged else (If(negate(is_within(ZERO, packing.rows)), misfit, (), origin),)
    return (Assign(row, stmt.row, origin), *body)


def declaration(packing: Packing, speller: Speller) -> tuple[str, str]:
    """With the statement that starts the handle."""
    handle = speller.name(packing.handle)
    return (
        f"{_helper('matrix', packing.real, speller)} {handle}[1];",
        f"__builtin_memset({handle}, 0, sizeof {handle});",
    )


def forget(packing: Packing, speller: Speller) -> str:
    return f"{_helper('forget', packing.real, speller)}({speller.name(packing.handle)});"


def multiply(stmt: Multiply, speller: Speller) -> str:
    assert isinstance(stmt.sums.type, Real)
    source, sums = (
        speller(Binary("+", each.base, each.index, each.base.type) if Poly.of(each.index).terms else each.base)
        for each in (stmt.source, stmt.sums)
    )
    arguments = (speller.name(stmt.handle), speller.integer(stmt.chunk), source, speller(stmt.scale), sums)
    return f"{_helper('multiply', stmt.sums.type, speller)}({', '.join(arguments)});"


def _helper(word: str, real: Real, speller: Speller) -> str:
    return speller.type(support_type(word, real))
