"""The three passes as one fast path."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from optimizer.backend.fastpath import PLATFORM, FastPath, argument, macros_of, other_build
from optimizer.backend.rendering import Lines
from optimizer.backend.spelling import FileNames
from optimizer.frontend.preprocessor import Premises
from optimizer.ir.expr import TRUE, Expr, Symbol, symbols
from optimizer.ir.printing import UNARY
from optimizer.ir.region import Region
from optimizer.ir.stmt import Assign, Block, Exit, If, Stmt, While
from optimizer.ir.walk import mentions, ordered, statements
from optimizer.trees.calls import without_empty_calls
from optimizer.trees.device import Kernel
from optimizer.trees.forms import Query, Recur, Walk
from optimizer.trees.lanes import LaneWriter
from optimizer.trees.layout import MAX_LINKS, Layout
from optimizer.trees.locality import MAX_AXES, own_starts
from optimizer.trees.masks import EachLane, Masked, is_varying, work
from optimizer.trees.split import Passes
from optimizer.trees.writing import WalkSpeller, Writer, rendered

_STEP = "$steps++;"
_ROOM = (
    "if (__builtin_expect($job.$count == $room, 0)) {",
    "    if (!($more = $lengthened($job.$in, &$room, sizeof *$job.$in))) goto $decline;",
    "    $job.$in = (__typeof__($job.$in))$more;",
    "}",
)
_MAX_PROBE = 24
"""Steps after which a probe gives up on the coordinates that it has not seen."""
_BRANCHING = 8
"""What a step costs apart from its arithmetic, in instructions."""


@dataclass(frozen=True)
class Program:
    passes: Passes
    inputs: tuple[Symbol, ...]
    guards: tuple[Expr, ...]
    probe: Block
    lanes: Masked | None
    has_threads: bool
    layout: Layout | None

    @property
    def region(self) -> Region:
        """All its statements, for the checks that regions get."""
        passes, origin = self.passes, self.passes.query.origin
        guards = (If(each, (), (), origin) for each in (*self.guards, *(row.length for row in passes.rows)))
        return Region((), (*guards, *passes.survey, *passes.core, *passes.replay), self.inputs)


def support(file: FileNames) -> Lines:
    """What the walks of a file share. It follows the prelude."""
    if "walks" not in file.support:
        return []
    return rendered("support.c", file.prefix, platform=PLATFORM, support=file.support, axes=MAX_AXES, links=MAX_LINKS)


class PathWriter:
    def __init__(self, program: Program, name: str, file: FileNames, typedefs: Collection[str]) -> None:
        self._program, self._name, self._file = program, name, file
        self._passes, self._query = program.passes, program.passes.query
        self.speller = speller = WalkSpeller(file, typedefs, ())
        (leave,) = (stmt for stmt in program.passes.replay if isinstance(stmt, Exit))
        self._cells = {output: speller.unique(f"{output.name}_at") for output, _ in leave.results}

    def path(self, premises: Premises, kernel: Kernel | None) -> FastPath:
        program, passes, query, speller, cells = self._program, self._passes, self._query, self.speller, self._cells
        self._file.support |= {"walks", "threads"}
        inputs = [symbol for symbol in program.inputs if symbol not in cells]
        parameters = [speller.declaration(symbol) for symbol in inputs]
        parameters += [speller.declare(output.type, f"*{cell}") for output, cell in cells.items()]
        macros = (each.name for each in macros_of(program.region) if each.name in premises.overridable)
        conditions = [PLATFORM, *premises.conditions, *(f"defined({name})" for name in macros)]
        read = mentions(passes.core).union(*(symbols(row.length) for row in passes.rows))
        probing = Writer(speller, step=[f"if (++$steps > {_MAX_PROBE}) goto $decline;"])
        lines = rendered(
            "path.c",
            self._file.prefix,
            name=self._name,
            conditions=conditions,
            parameters=parameters,
            early=[f"{speller.declaration(each)} = *{cells[each]};" for each in program.inputs if each in cells],
            checks=[*other_build(program.region, premises, self._file), *(f"!({speller(g)})" for g in program.guards)],
            shared=self._declared(ordered(read & passes.steady.union(program.inputs))),
            inputs=self._declared(query.inputs),
            outputs=self._declared(query.outputs),
            rows=[
                (speller(row.copy), speller.declaration(row.copy), speller(row.length, UNARY)) for row in passes.rows
            ],
            ahead=[speller.address(*each) for each in own_starts(passes.core, query.inputs)],
            spans=max(passes.spans, 1),
            is_direct=passes.is_direct,
            has_threads=program.has_threads,
            variables=speller.definitions(self._own(mentions((*passes.survey, *passes.replay)).union(query.outputs))),
            survey=Writer(speller, self._around).block(passes.survey),
            replay=Writer(speller, self._around).block(passes.replay),
            scalar=self._form(Writer(speller, step=[_STEP]), without_empty_calls(passes.core, passes.core)),
            probe=self._form(probing, program.probe) if program.probe else None,
            lanes=self._lanes(program.lanes) if program.lanes else None,
            layout=self._layout(program.layout) if program.layout else None,
            kernel=kernel,
            on_device=[
                (each.storage == "macro", speller(each), speller.type(speller.type_of(each))) for each in kernel.shared
            ]
            if kernel
            else [],
        )
        casts = bool(premises.expansions)
        arguments = tuple(argument(symbol, speller.type_of(symbol), speller, casts=casts) for symbol in inputs)
        types = tuple(speller.type(output.type) for output in cells)
        return FastPath(self._name, lines, arguments, tuple(cells), types, (None,), casts, tuple(conditions))

    def _declared(self, variables: Iterable[Symbol]) -> list[tuple[str, str]]:
        return [(self.speller(each), self.speller.declaration(each)) for each in variables]

    def _own(self, variables: Iterable[Symbol]) -> set[Symbol]:
        given = {*self._program.inputs, *(row.copy for row in self._passes.rows)}
        return {each for each in variables if each.storage != "macro" and each not in given}

    def _around(self, stmt: Stmt) -> Lines:
        """The statements of the survey and the replay alone."""
        speller, cells = self.speller, self._cells
        if isinstance(stmt, Exit):
            return [f"*{cells[output]} = {speller.converted(value, output.type)};" for output, value in stmt.results]
        assert isinstance(stmt, Query)
        if stmt.inputs:
            noted = (f"$job.$in[$job.$count].{speller(each)} = {speller(each)};" for each in stmt.inputs)
            return [*_ROOM, *noted, "$job.$count++;"]
        taken = (f"{speller(each)} = $job.$out[$k].{speller(each)};" for each in stmt.outputs)
        rows = ((speller(row.copy), speller(row.length, UNARY)) for row in self._passes.rows)
        return [*taken, *(f"{copy} = $job.{copy} + $k * {length};" for copy, length in rows), "$k++;"]

    def _form(self, writer: Writer, block: Block) -> dict[str, object]:
        writer.may_decline = not self._passes.is_direct
        body = writer.block(block, frozenset(self._query.outputs))
        spelling = writer if isinstance(writer, LaneWriter) else self.speller
        named = writer.variables() if isinstance(writer, LaneWriter) else mentions(block).union(self._query.inputs)
        variables = spelling.definitions(self._own(named.union(self._query.outputs) - self._passes.steady))
        frame = [f"{spelling.declaration(symbol)};" for symbol in ordered(writer.saved)]
        return {"body": body, "variables": variables, "frame": frame, "bases": writer.bases}

    def _layout(self, layout: Layout) -> dict[str, object]:
        speller = self.speller
        self._file.support.add("layout")
        return {
            "root": speller(layout.root),
            "declaration": speller.declaration(layout.root),
            "links": [(speller(test) * (test != TRUE), speller(link, UNARY)) for link, test in layout.links.items()],
            "results": [speller(each) for each in layout.results],
        }

    def _lanes(self, block: Masked) -> dict[str, object]:
        speller, query = self.speller, self._query
        writer = LaneWriter(speller, block, [_STEP])
        changing = (each for each in query.inputs if each not in block.steady and each in writer.variables())
        return self._form(writer, block.body) | {
            "real": writer.real,
            "given": [writer.set_lane(each, f"$given[$l]->{speller(each)}") for each in changing],
            "results": [(speller(each), writer.lane_of(block.results[each])) for each in query.outputs],
            "cost": _cost(block),
        }


def _cost(block: Masked) -> float:
    """What each further vector adds to the cost of a step, if that of one query's step is 1."""
    walking = statements(stmt for stmt in statements(block.body) if isinstance(stmt, Walk | While))
    walking = list({id(stmt): stmt for stmt in walking}.values())
    vector = sum(work(s.value) for s in walking if isinstance(s, Assign) and is_varying(s.target, block.varying))
    single = sum(work(each.work.exprs[0]) + 2 for each in walking if isinstance(each, EachLane) and each.slot is None)
    steps = sum(isinstance(stmt, Recur | While) for stmt in walking)
    return round((vector + 4 * single) / (vector + single + 2 * _BRANCHING * max(steps, 1)), 2)
