"""Statements as C. Each nest becomes a function of its own, whose `restrict` passes on what the guards know."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from optimizer.analysis.lanes import fit, uses_vectors
from optimizer.analysis.scalars import needs, private, read_outside
from optimizer.analysis.work import is_short
from optimizer.backend.calls import call_lines, effect_lines
from optimizer.backend.edges import Blocker, Record, visit
from optimizer.backend.lanes import Lanes, register_tile
from optimizer.backend.packing import Packer, multiply
from optimizer.backend.polish import with_row_offsets
from optimizer.backend.prefetch import prefetch
from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.backend.teams import Invoke, team
from optimizer.ir.edges import Advance, Survey, Visit
from optimizer.ir.expr import Expr, Poly, Symbol
from optimizer.ir.machine import LONGEST_SHORT
from optimizer.ir.packing import Forget, Inspect, Multiply
from optimizer.ir.printing import UNARY
from optimizer.ir.region import Region
from optimizer.ir.stmt import Assign, Block, Call, Effect, Exit, If, Jump, Loop, Prefetch, Reduce, Stmt, While
from optimizer.ir.types import LONG, Pointer, Type, is_code
from optimizer.ir.walk import assigned, has_loop, loops, ordered, rewrite, statements


@dataclass
class Nests:
    """The functions that one fast path calls."""

    region: Region
    stem: str
    pitches: Mapping[Symbol, str]
    """How far apart the threads' copies of each allocated buffer are."""
    lines: Lines = field(default_factory=list)
    count: int = 0

    @cached_property
    def packer(self) -> Packer:
        has_threads = any(loop.parallel for loop in loops(self.region.body))
        return Packer(self.stem, self.outline, self.lines, has_threads=has_threads)

    @cached_property
    def blocker(self) -> Blocker:
        has_threads = any(loop.parallel for loop in loops(self.region.body))
        return Blocker(self.stem, self.outline, self.lines, has_threads=has_threads)

    def outline(self, loop: Loop, caller: Speller) -> Invoke:
        self.count += 1
        name, speller = f"{self.stem}_nest{self.count}", caller.another()
        start, stop = Symbol("start", LONG), Symbol("stop", LONG)
        body = rewrite(loop.body, lambda s: (replace(s, work=None) if isinstance(s, Loop) and s.work else s,))
        own = replace(loop, start=Poly.of(start), stop=Poly.of(stop), body=body, parallel=False, work=None)
        changed = assigned(loop.body) - {inner.index for inner in loops(loop.body)}
        results = ordered(changed & (needs(loop.body) | read_outside(self.region.body, loop)))
        given = [s for s in ordered(needs(body) - changed - {loop.index}) if s.storage not in ("macro", "machine")]
        parameters = [f"long {speller.name(start)}", f"long {speller.name(stop)}"]
        for symbol in given:
            qualifier = "__restrict " if isinstance(symbol.type, Pointer) and not is_code(symbol.type) else ""
            parameters.append(speller.declare(speller.type_of(symbol), qualifier + speller.name(symbol)))
        cells = {speller.name(symbol): speller.unique(f"{symbol.name}_at") for symbol in results}
        parameters += [speller.declare(speller.type_of(s), f"*{cells[speller.name(s)]}") for s in results]
        writer = Writer(speller, (own,), kept=frozenset(results))
        lines = writer.block((own,))
        declarations = [
            f"{speller.declare(speller.type_of(s), speller.name(s))} = *{cells[speller.name(s)]};" for s in results
        ]
        declarations += writer.declarations()
        self.lines += render(
            "nest",
            name=name,
            parameters=parameters,
            arguments=[*map(speller.name, (start, stop, *given)), *cells.values()],
            short=next((speller.name(symbol) for symbol in given if symbol.storage == "short"), ""),
            longest=LONGEST_SHORT,
            declarations=declarations,
            body=lines,
            cells=cells,
        )
        self.lines.append("")

        def invoke(first: str, last: str, stand_ins: Mapping[Symbol, str]) -> str:
            values = [stand_ins.get(symbol) or caller.name(symbol) for symbol in given]
            addresses = [f"&{stand_ins.get(symbol) or caller.name(symbol)}" for symbol in results]
            return f"{name}({', '.join((first, last, *values, *addresses))});"

        return invoke


class Writer:
    def __init__(
        self,
        speller: Speller,
        body: Block,
        *,
        kept: frozenset[Symbol] = frozenset(),
        nests: Nests | None = None,
        leave: Callable[[Exit], Lines] | None = None,
        is_scan: bool = False,
        has_threads: bool = False,
    ) -> None:
        """`kept` has the variables of `body` that the caller declares. With `nests`, loops go into functions."""
        self._speller = speller
        self._body = body
        self._nests = nests
        self._leave = leave
        self._is_scan = is_scan
        self._has_threads = has_threads
        self._declared = set(kept)
        self._outlined: set[Symbol] = set()
        """What nests have to themselves."""
        self._set_here: set[Expr] = set()
        """A store that nothing reads may stand outside the nest that has its variable."""
        self._in_lanes = 0

    def declarations(self) -> Lines:
        """Of what no loop has declared for itself. To be called last."""
        return self._speller.variables(assigned(self._body) - self._declared - (self._outlined - self._set_here))

    def block(self, block: Block) -> Lines:
        return [line for stmt in block for line in self._statement(stmt)]

    def converted(self, value: Expr, type_: Type) -> str:
        speller = self._speller
        return f"({speller.type(type_)}){speller(value, UNARY)}" if isinstance(type_, Pointer) else speller(value)

    def _statement(self, stmt: Stmt) -> Lines:
        speller = self._speller
        match stmt:
            case Assign(target, value):
                self._set_here.add(target)
                type_ = speller.type_of(target) if isinstance(target, Symbol) else target.type
                return [f"{speller(target)} = {self.converted(value, type_)};"]
            case Reduce(target, value):
                return [f"{speller(target)} += {speller(value)};"]
            case If(condition, then, orelse):
                test = f"__builtin_expect({speller(condition)}, 0)" if stmt.rare else speller(condition)
                lines = [f"if ({test}) {{", *indented(self.block(then))]
                if len(orelse) == 1 and isinstance(orelse[0], If):
                    first, *rest = self.block(orelse)
                    return [*lines, f"}} else {first}", *rest]
                return [*lines, "} else {", *indented(self.block(orelse)), "}"] if orelse else [*lines, "}"]
            case While():
                return ["for (;;) {", *indented(self.block(stmt.body)), "}"]
            case Visit():
                self._declared.add(stmt.index)
                return visit(stmt, speller, self.block)
            case Record():
                return stmt.lines(speller)
            case Survey() | Advance():
                assert self._nests
                return self._nests.blocker.statement(stmt, speller)
            case Loop():
                return self._loop(stmt)
            case Call():
                return call_lines(stmt, speller)
            case Effect():
                return effect_lines(stmt, speller)
            case Prefetch():
                return [prefetch(stmt, speller)]
            case Multiply():
                return [multiply(stmt, speller)]
            case Inspect() | Forget():
                assert self._nests
                return self._nests.packer.statement(stmt, speller)
            case Jump():
                return ["break;"]
        assert isinstance(stmt, Exit)
        assert self._leave
        return self._leave(stmt)

    def _loop(self, loop: Loop) -> Lines:
        speller = self._speller
        inner = statements(loop.body)
        stays = any(
            isinstance(s, Exit | Effect | Inspect | Survey) or (isinstance(s, Loop) and s.parallel) for s in inner
        )
        if self._nests and not stays:
            self._outlined |= private(self._body, loop) | {each.index for each in loops((loop,))}
            invoke = self._nests.outline(loop, speller)
            if loop.parallel:
                return team(loop, invoke, speller, self._nests.region, self._nests.pitches)
            return [invoke(speller.integer(loop.start), speller.integer(loop.stop), {})]
        if self._is_scan and loop.parallel:
            return self._shared_scan(loop)
        if loop.registers:
            self._declared |= assigned((loop,))
            return register_tile(loop, speller)
        own = private(self._body, loop) - {loop.index}
        offsets, loop = ({}, loop) if has_loop(loop.body) or self._is_scan else with_row_offsets(loop)
        named = ", ".join(f"{speller.name(name)} = {speller.integer(value)}" for name, value in offsets.items())
        if loop.vector and uses_vectors(loop):
            self._declared |= {each.index for each in loops(loop.body)}
            lines = Lanes(loop, speller).lines(lambda: self._loop_body(loop, own))
            return [lines[0], *indented([f"const long {named};"] if named else []), *lines[1:]]
        sums = ", ".join(map(speller.name, ordered(loop.private_sums & assigned(loop.body))))
        is_simd = loop.vector and not fit(loop).selections
        unrolled = self._in_lanes and is_short(loop) and not has_loop(loop.body)
        self._in_lanes += is_simd
        lines = render("simd", sums=sums) if is_simd else []
        lines += [speller.loop_head(loop, unrolled=bool(unrolled)), *indented(self._loop_body(loop, own)), "}"]
        self._in_lanes -= is_simd
        return ["{", *indented([f"const long {named};", *lines]), "}"] if named else lines

    def _shared_scan(self, loop: Loop) -> Lines:
        """Its `private_sums` are a least and a greatest value, in the order of their making."""
        speller, serial = self._speller, replace(loop, parallel=False)
        lines = self._loop(serial)
        if not self._has_threads:
            return lines
        results = list(map(speller.name, ordered(loop.private_sums)))
        work = f"(double){speller.integer(loop.work or loop.trips, UNARY)} * 0.5"
        return render("scan", prefix=speller.file.helper("threads", ""), work=work, results=results, loop=lines)

    def _loop_body(self, loop: Loop, own: set[Symbol]) -> Lines:
        lines = self.block(loop.body)
        own = own - self._declared - (self._outlined - self._set_here)
        self._declared |= own
        return [*self._speller.variables(own), *lines]
