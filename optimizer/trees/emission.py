"""The three passes as one fast path."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from optimizer.backend.fastpath import PLATFORM, FastPath, argument, macros_of, other_build
from optimizer.backend.rendering import Lines, environment, wrapped
from optimizer.backend.spelling import FileNames
from optimizer.frontend.preprocessor import Premises
from optimizer.ir.expr import Expr, Symbol
from optimizer.ir.region import Region
from optimizer.ir.stmt import Assign, Block, Exit, If, Stmt, While
from optimizer.ir.walk import mentions, ordered, statements
from optimizer.trees.calls import without_empty_calls
from optimizer.trees.forms import Query, Recur, Walk
from optimizer.trees.lanes import LaneWriter
from optimizer.trees.locality import MAX_AXES
from optimizer.trees.masks import EachLane, Masked, is_varying, work
from optimizer.trees.split import Passes
from optimizer.trees.writing import WalkSpeller, Writer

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
    return _rendered("support", file, platform=PLATFORM, support=file.support, axes=MAX_AXES)


def walk_path(program: Program, name: str, file: FileNames, typedefs: Collection[str], premises: Premises) -> FastPath:
    passes, query = program.passes, program.passes.query
    speller = WalkSpeller(file, typedefs, ())
    file.support |= {"walks", "threads"}
    (leave,) = (stmt for stmt in passes.replay if isinstance(stmt, Exit))
    outputs = [output for output, _ in leave.results]
    inputs = [symbol for symbol in program.inputs if symbol not in outputs]
    cells = {output: speller.unique(f"{output.name}_at") for output in outputs}
    parameters = [speller.declaration(symbol) for symbol in inputs]
    parameters += [speller.declare(output.type, f"*{cell}") for output, cell in cells.items()]
    copies = {row.copy for row in passes.rows}

    def variables(*blocks: Block) -> set[Symbol]:
        return {s for block in blocks for s in mentions(block) if s.storage != "macro"} - {*program.inputs, *copies}

    def other(stmt: Stmt) -> Lines:
        if isinstance(stmt, Exit):
            return [f"*{cells[output]} = {speller.converted(value, output.type)};" for output, value in stmt.results]
        assert isinstance(stmt, Query)
        if stmt.inputs:
            noted = (f"$job.$in[$job.$count].{speller(each)} = {speller(each)};" for each in stmt.inputs)
            return [*_ROOM, *noted, "$job.$count++;"]
        taken = [f"{speller(each)} = $job.$out[$k].{speller(each)};" for each in stmt.outputs]
        taken += [
            f"{speller(row.copy)} = $job.{speller(row.copy)} + $k * {speller(row.length, 14)};" for row in passes.rows
        ]
        return [*taken, "$k++;"]

    def form(writer: Writer, block: Block, after: Collection[Symbol]) -> dict[str, object]:
        writer.may_decline = not passes.is_direct
        body = writer.block(block, frozenset(after))
        own = variables(block).union(after, query.inputs)
        if isinstance(writer, LaneWriter):
            own = writer.variables().union(after) - {*program.inputs} - {s for s in own if s.storage == "macro"}
            own = {s for s in own if s.storage != "macro"}
        spelling = writer if isinstance(writer, LaneWriter) else speller
        frame = [f"{spelling.declaration(symbol)};" for symbol in ordered(writer.saved)]
        return {"body": body, "variables": spelling.definitions(own), "frame": frame, "bases": writer.bases}

    lanes = None
    if block := program.lanes:
        writer = LaneWriter(speller, block, [_STEP])
        changing = [each for each in query.inputs if each not in block.steady]
        lanes = form(writer, block.body, query.outputs) | {
            "real": writer.real,
            "given": [writer.set_lane(each, f"$given[$l]->{speller(each)}") for each in changing],
            "results": [(speller(each), writer.lane_of(block.results[each])) for each in query.outputs],
            "cost": _cost(block),
        }
    probing = Writer(speller, step=[f"if (++$steps > {_MAX_PROBE}) goto $decline;"])
    conditions = [PLATFORM, *premises.conditions]
    conditions += [f"defined({each.name})" for each in macros_of(program.region) if each.name in premises.overridable]
    given = ordered(
        mentions(passes.core).union(*(mentions([If(r.length, (), (), query.origin)]) for r in passes.rows))
        & {*program.inputs}
    )
    lines = _rendered(
        "path",
        file,
        name=name,
        conditions=conditions,
        parameters=parameters,
        early=[f"{speller.declaration(each)} = *{cells[each]};" for each in program.inputs if each in cells],
        checks=[*other_build(program.region, premises, file), *(f"!({speller(each)})" for each in program.guards)],
        shared=[(speller(each), speller.declaration(each)) for each in given],
        inputs=[(speller(each), speller.declaration(each)) for each in query.inputs],
        outputs=[(speller(each), speller.declaration(each)) for each in query.outputs],
        rows=[(speller(row.copy), speller.declaration(row.copy), speller(row.length, 14)) for row in passes.rows],
        spans=max(passes.spans, 1),
        is_direct=passes.is_direct,
        has_threads=program.has_threads,
        variables=speller.definitions(variables(passes.survey, passes.replay).union(query.outputs)),
        survey=Writer(speller, other).block(passes.survey),
        replay=Writer(speller, other).block(passes.replay),
        scalar=form(Writer(speller, step=[_STEP]), without_empty_calls(passes.core, passes.core), query.outputs),
        probe=form(probing, program.probe, ()) if program.probe else None,
        lanes=lanes,
    )
    casts = bool(premises.expansions)
    arguments = tuple(argument(symbol, speller.type_of(symbol), speller, casts=casts) for symbol in inputs)
    types = tuple(speller.type(output.type) for output in outputs)
    return FastPath(name, lines, arguments, tuple(outputs), types, (None,), casts, tuple(conditions))


def _cost(block: Masked) -> float:
    """What each further vector adds to the cost of a step, if that of one query's step is 1."""
    walking = statements(stmt for stmt in statements(block.body) if isinstance(stmt, Walk | While))
    walking = list({id(stmt): stmt for stmt in walking}.values())
    vector = sum(work(s.value) for s in walking if isinstance(s, Assign) and is_varying(s.target, block.varying))
    single = sum(work(each.work.exprs[0]) + 2 for each in walking if isinstance(each, EachLane) and each.slot is None)
    steps = sum(isinstance(stmt, Recur | While) for stmt in walking)
    return round((vector + 4 * single) / (vector + single + 2 * _BRANCHING * max(steps, 1)), 2)


def _rendered(template: str, file: FileNames, **values: object) -> Lines:
    text = environment().get_template(f"trees/{template}.c.j2").render(values)
    return wrapped(line for line in re.sub(r"(?<!\w)\$", file.prefix, text).split("\n") if line != "\0")
