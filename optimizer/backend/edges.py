"""Blocked edges as C: the support code, an inspector for each graph, and the format's nest around a loop's body."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate

from optimizer.backend.packing import WORD, Outline, passes
from optimizer.backend.rendering import Lines, environment, indented, render
from optimizer.backend.spelling import FileNames, Speller
from optimizer.ir import machine
from optimizer.ir.edges import FEWEST_VERTICES, HIGHEST, NAMES, Advance, Edge, Graph, Survey, Visit, pointer_to
from optimizer.ir.expr import ZERO, Change, Element, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.packing import member
from optimizer.ir.printing import UNARY
from optimizer.ir.stmt import Block, Loop, Origin, Stmt
from optimizer.ir.types import LONG, Type, size_of
from optimizer.ir.walk import assigned, map_exprs, mentions, replace_places, rewrite, statements
from optimizer.planning.formats import edge_format

FEWEST_PASSES, EXPECTED_PASSES = 4, 12
"""A loop that may end early is expected to make so many more passes, or as many as it has made."""

_TOKEN = re.compile(rf'"[^"\n]*"|(?:->|\.)(?=[a-z])|{WORD.pattern}', WORD.flags)
_MARK = re.compile(r"( *)(EDGE|CORNER)\((.*)\)")


@dataclass(frozen=True, slots=True)
class Record(Stmt):
    """Hands an edge to the support routine `action`."""

    action: str
    tally: Symbol
    edge: Edge
    order: int
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.tally, *(self.edge.exprs if self.action == "place" else self.edge.exprs[:2]))

    def map(self, change: Change) -> Stmt:
        edge = self.edge.map(change)
        assert isinstance(edge, Edge)
        return Record(self.action, self.tally, edge, self.order, self.origin)

    def lines(self, speller: Speller) -> Lines:
        """The offsets wrap, so that an index which is far out of range is a misfit like any other."""
        edge, file, tally = self.edge, speller.file, speller.name(self.tally)
        ends = (
            f"(long)((unsigned long)({speller.integer(end)}) - (unsigned long){speller(member(self.tally, origin))})"
            for end, origin in ((edge.row, "top"), (edge.column, "left"))
        )
        offsets = _offsets(tuple(value.type for value in edge.values))
        last = offsets[-1] + 1 if self.action == "place" else self.order
        call = f"{_helper(file, self.action)}({tally}, {', '.join(ends)}, {last});"
        if self.action != "place" or not edge.values:
            return [call]
        word, names = speller.unique("word"), [speller.unique("value") for _ in edge.values]
        loaded = zip(names, edge.values, strict=True)
        lines = [f"const {speller.type(value.type)} {name} = {speller(value)};" for name, value in loaded]
        lines.append(f"unsigned *{word} = {call}")
        lines += [f"__builtin_memcpy({word} + {at}, &{x}, sizeof {x});" for x, at in zip(names, offsets, strict=False)]
        return ["{", *indented(lines), "}"]


def _offsets(values: tuple[Type, ...]) -> list[int]:
    """In words, of each value and of their end."""
    return list(accumulate((-(-size_of(each) // 4) for each in values), initial=0))


def _helper(file: FileNames, word: str) -> str:
    return file.packed(NAMES + word)


def _spelt(text: str, file: FileNames, given: Mapping[str, str]) -> str:
    """A member is never one of the `given` names."""
    text = text.replace("UNROLLED", "\0unrolled").replace("INLINED", "\0inlined")

    def one(found: re.Match[str]) -> str:
        word, before = found[0], text[max(found.start() - 2, 0) : found.start()]
        if word[0] == "$":
            return _helper(file, word[1:])
        if before.endswith("\0") or not word[0].isalpha():
            return word
        return file.local(word) if before.endswith((".", "->")) else given.get(word) or file.local(word)

    return _TOKEN.sub(one, text).replace("\0", file.prefix)


def support(file: FileNames) -> Lines:
    limits = {"fewest_rows": FEWEST_VERTICES, "fewest_passes": FEWEST_PASSES, "expected": EXPECTED_PASSES}
    text = environment().get_template("edges.c.j2").render(format=edge_format(), highest=HIGHEST, **limits)
    return _spelt(text, file, {}).split("\n")


def graphs(body: Block) -> list[Graph]:
    return list({s.graph.handle: s.graph for s in statements(body) if isinstance(s, Survey)}.values())


def lifetime(graph: Graph, speller: Speller) -> tuple[str, str, str]:
    """The handle's declaration, its start and its end."""
    handle, file = speller.name(graph.handle), speller.file
    start = f"__builtin_memset({handle}, 0, sizeof {handle});"
    return f"{_helper(file, 'graph')} {handle}[1];", start, f"{_helper(file, 'forget')}({handle});"


def visit(loop: Visit, speller: Speller, write: Callable[[Block], Lines]) -> Lines:
    row, column, top, left = (Symbol(name, LONG) for name in ("row", "column", "top", "left"))
    values = [Symbol("value", each) for each in loop.values]
    parts: dict[Expr, Expr] = {loop.part("row"): Poly.of(top) + row, loop.part("column"): Poly.of(left) + column}
    parts |= {loop.part(f"value{number}", each.type): each for number, each in enumerate(values)}

    def named(expr: Expr) -> Expr:
        return parts.get(expr) or expr.map(named)

    body, starts = _from_corner(map_exprs(loop.body, named), {row, column, *values}, {top, left}, speller)
    used, lines, offsets = mentions(body), write(body), _offsets(loop.values)
    loaded = [(speller.name(each), each.type, at) for each, at in zip(values, offsets, strict=False) if each in used]
    given = {word: speller.unique(word) for word in edge_format().variables} | {"EDGE": "EDGE", "CORNER": "CORNER"}
    given |= {"GRAPH": speller.name(loop.extent.buffer), "BLOCK": speller.integer(loop.extent.index)}
    result: Lines = []
    for line in _spelt(edge_format().visit, speller.file, given | {"WORDS": f"{offsets[-1] + 1}L"}).splitlines():
        if not (found := _MARK.fullmatch(line)):
            result.append(line)
            continue
        *ends, words = (*found[3].split(", "), "")[:3]
        pairs = zip((top, left) if found[2] == "CORNER" else (row, column), ends, strict=True)
        own = [f"const long {speller.name(end)} __attribute__((__unused__)) = {text};" for end, text in pairs]
        if found[2] == "EDGE":
            own += [f"{speller.type(type_)} {name};" for name, type_, _ in loaded]
            own += [f"__builtin_memcpy(&{name}, {words} + {at}, sizeof {name});" for name, _, at in loaded]
        result += indented(["{", *indented(own + lines), "}"] if words else own + starts, len(found[1]) // 4)
    return ["{", *indented(result), "}"]


def _from_corner(body: Block, moving: set[Symbol], corner: set[Symbol], speller: Speller) -> tuple[Block, Lines]:
    """Arrays are reached from where the tile starts in them. That may lie outside, so it is computed as an integer."""
    moving, starts, lines = moving | assigned(body), dict[tuple[Symbol, Poly], Symbol](), []

    def moved(place: Symbol | Element) -> Symbol | Element:
        if not isinstance(place, Element) or place.buffer.storage == "table":
            return place
        terms = (Poly((term,)) for term in Poly.of(place.index).terms)
        shift = sum((each for each in terms if moving.isdisjoint(symbols(each)) and not loads(each)), ZERO)
        if corner.isdisjoint(shift.operands) or not all(isinstance(atom, Symbol) for atom in shift.operands):
            return place
        if (key := (place.buffer, shift)) not in starts:
            starts[key] = Symbol(f"{place.buffer.name}_tile", place.buffer.type)
            type_, name = speller.type_of(place.buffer), speller.name(place.buffer)
            address = f"(unsigned long){name} + (unsigned long){speller.integer(shift, UNARY)} * sizeof *{name}"
            lines.append(f"{speller.declare(type_, speller.name(starts[key]))} = ({speller.type(type_)})({address});")
        return replace(place, base=starts[key], index=Poly.of(place.index) - shift)

    return replace_places(body, moved), lines


class Blocker:
    """For one fast path."""

    def __init__(self, stem: str, outline: Outline, lines: Lines, *, has_threads: bool) -> None:
        """It adds its functions to `lines`."""
        self._stem, self._outline, self._lines, self._has_threads = stem, outline, lines, has_threads
        self._inspectors: dict[Symbol, str] = {}

    def statement(self, stmt: Survey | Advance, speller: Speller) -> Lines:
        graph, file = stmt.graph, speller.file
        if graph.handle not in self._inspectors:
            self._inspectors[graph.handle] = self._inspector(graph, speller)
        name, handle = self._inspectors[graph.handle], speller.name(graph.handle)
        if isinstance(stmt, Advance):
            inputs = ", ".join((handle, *map(speller.name, _inputs(graph, whole=False))))
            return [
                f"if ({_helper(file, 'is_due')}({handle})) {name}_copy({inputs});",
                f"{_helper(file, 'plan')}({handle});",
            ]
        sizes = (speller.integer(x) for x in (*(b - a for a, b in (graph.rows, graph.columns)), graph.walk.trips))
        starts = f"{_helper(file, 'start')}({', '.join((handle, *sizes, *passes(stmt.repeats, speller)))})"
        inputs = ", ".join((handle, speller.integer(stmt.workers), *map(speller.name, _inputs(graph, whole=True))))
        return [f"if ({starts}) {name}_survey({inputs});"]

    def _inspector(self, graph: Graph, caller: Speller) -> str:
        tally, walk, file = Symbol("tally", pointer_to("tally")), graph.walk, caller.file
        speller = caller.another(also_written=(tally, graph.handle))
        n = {name: speller.unique(name) for name in ("slab", "s", "round", "tags", "workers")}
        n |= {"graph": speller.name(graph.handle), "tally": speller.name(tally)}
        edges = [stmt for stmt in statements(walk.body) if isinstance(stmt, Edge)]
        order = 1 if graph.is_by_rows else 2 if all(each.column == Poly.of(walk.index) for each in edges) else 0

        def run(action: str, first: str, last: str) -> str:
            (loop,) = rewrite(
                (walk,), lambda s: (Record(action, tally, s, order, s.origin) if isinstance(s, Edge) else s,)
            )
            assert isinstance(loop, Loop)
            return self._outline(loop, speller)(first, last, {tally: f"&{n['tally']}"})

        def parameters(*, whole: bool) -> list[str]:
            own = (graph.handle, *_inputs(graph, whole=whole))
            return [speller.declare(speller.type_of(each), speller.name(each)) for each in own]

        (top, bottom), (left, right) = graph.rows, graph.columns
        shape = {"top": top, "rows": bottom - top, "left": left, "columns": right - left, "first": walk.start}
        shape |= {"stop": walk.stop, "is_by_rows": Poly.of(int(graph.is_by_rows))}
        shape["words"] = Poly.of(_offsets(tuple(value.type for value in edges[0].values))[-1] + 1)
        slab = [f"{n['slab']}->{file.local(side)}" for side in ("from", "to")]
        calls = {
            "look": run("look", n["s"], f"{n['s']} + 16"),
            "count": run("count", *slab),
            "place": run("place", *slab),
        }
        name = f"{self._stem}_graph{len(self._inspectors) + 1}"
        self._lines += render(
            "edge_inspector",
            name=name,
            n=n,
            survey_parameters=parameters(whole=True),
            parameters=parameters(whole=False),
            helper=lambda word: _helper(file, word),
            local=file.local,
            threads=self._has_threads and file.helper("threads", "threads"),
            shape={key: speller.integer(value) for key, value in shape.items()},
            cache=speller.name(machine.CACHE_BYTES),
            sizes=list(map(speller.integer, graph.sizes)),
            order=order,
            is_open=graph.is_open,
            is_faster=graph.is_faster,
            **calls,
        )
        self._lines.append("")
        return name


def _inputs(graph: Graph, *, whole: bool) -> list[Symbol]:
    """The survey reads the sizes and the ends of the edges. The copy reads the ends and the values."""
    body = graph.walk.body
    if whole:
        body = rewrite(body, lambda s: (Edge(s.row, s.column, (), s.origin) if isinstance(s, Edge) else s,))
    sizes = (*graph.rows, *graph.columns, *graph.sizes, graph.walk.start, graph.walk.stop) if whole else ()
    read = mentions(body).union(*map(symbols, sizes))
    return [each for each in graph.inputs if each in read and each.storage not in ("macro", "machine")]
