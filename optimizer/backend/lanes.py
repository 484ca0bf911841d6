"""A vector loop in GCC's vector extensions, which need no flag and keep several sums in flight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from optimizer.analysis.accesses import accesses
from optimizer.analysis.lanes import WIDEST, fit, is_leaf
from optimizer.analysis.selections import Selection
from optimizer.analysis.work import is_short
from optimizer.backend.pairs import Pairs
from optimizer.backend.prefetch import prefetch
from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import COMPARISONS, Apply, Binary, Cast, Const, Element, Expr, Poly, Select, Symbol, Unary
from optimizer.ir.printing import POSTFIX, SUM, UNARY, Printed, Printer
from optimizer.ir.simplify import substitute
from optimizer.ir.stmt import Assign, Block, If, Loop, Prefetch, Reduce
from optimizer.ir.types import LONG, Type, size_of
from optimizer.ir.walk import has_loop, loops, ordered, statements

_CHAINS = 4
"""Independent sums that it takes to hide the latency of an addition."""
_MAX_UNROLLED = 16


def register_tile(depth: Loop, speller: Speller) -> Lines:
    rows, columns = loops(depth.body)
    return Lanes(columns, speller).register_tile(depth, rows)


def _only_writes(loop: Loop) -> bool:
    """Whether it reads no array that it writes, so that an iteration may run twice."""
    found = [access for access in accesses(loop.body) if isinstance(access.place, Element)]
    read = (access.storage for access in found if not access.writes or access.is_sum)
    return not loop.private_sums and {access.storage for access in found if access.writes}.isdisjoint(read)


class Lanes(Printer):
    """Prints what varies as vectors, and the rest as the scalars that it is."""

    def __init__(self, loop: Loop, speller: Speller) -> None:
        self._loop = loop
        self._fit = found = fit(loop)
        self._type = found.type
        self._speller = speller
        self._vector, self._lanes = self._helper("vector"), self._helper("lanes")
        self._zero = "-0.0f" if self._type.bits == 32 else "-0.0"
        self._selections = {each.best: each for each in found.selections.values()}
        noted = {symbol for each in self._selections.values() for symbol, _ in each.notes}
        self._sums = ordered(loop.private_sums & found.scalars - noted - self._selections.keys())
        self._copies = self._count_copies()
        self._names: dict[tuple[Symbol, int], str] = {}
        self._places = {best: speller.unique(f"{best.name}_at") for best in self._selections}
        self._temporaries: list[str] = []
        self._wide = {*self._sums, *self._selections}
        """Scalars that are held as doubles, whatever their type."""
        self._masks: dict[tuple[int, int], str] = {}
        self._lane = Symbol("lane", LONG)
        self._has_pieces = False
        self._pending: Lines = []
        """What must come before the statement that is being printed."""
        self._copy = 0
        self._halves: dict[str, bool] = {}
        """The variables of `_pairs`, and whether each is narrow."""
        self._pairs = Pairs(self._whole_pairs, self._shuffle, self._half)

    def _count_copies(self) -> int:
        loop, found = self._loop, self._fit
        inner = loops(loop.body)
        if self._selections or found.calls or (inner and (found.pieces or all(map(is_short, inner)))):
            return 1
        chains = _CHAINS if inner else _CHAINS // len(self._sums) if self._sums and not loop.jammed else 1
        vectors = (loop.trips.constant or WIDEST) * size_of(self._type) // WIDEST
        return max(min(chains, vectors, _MAX_UNROLLED * (1 + bool(inner)) // len(statements(loop.body))), 1)

    def lines(self, scalar_body: Callable[[], Lines]) -> Lines:
        loop, speller = self._loop, self._speller
        body = self._block(loop.body, [0], "", 0)
        wide_body = self._block(loop.body, range(self._copies), "", 0) if self._copies > 1 else []
        stored = [a.place for a in accesses(loop.body) if a.writes and a.sure and isinstance(a.place, Element)]
        may_align = not (loop.private_sums or has_loop(loop.body) or self._has_pieces) and loop.trips.constant is None
        may_align &= not self._fit.has_pairs
        sums = {speller.name(s): [self._name(s, copy) for copy in range(self._copies)] for s in self._sums}
        own = {name: self._is_narrow(s) for (s, _), name in self._names.items() if s not in loop.private_sums}
        own |= self._halves
        counters = [*(inner.index for inner in loops(loop.body)), *([self._lane] if self._has_pieces else [])]
        return render(
            "lanes",
            index=speller.name(loop.index),
            start=speller.integer(loop.start),
            stop=speller.integer(loop.stop, SUM),
            helper=self._helper,
            zero=self._zero,
            temporaries=[*(name for name, is_narrow in own.items() if not is_narrow), *self._temporaries],
            narrow=[name for name, is_narrow in own.items() if is_narrow],
            narrow_type=self._operation("narrow") if any(own.values()) else "",
            masks=list(self._masks.values()),
            counters=list(dict.fromkeys(map(speller.name, counters))),
            sums=sums,
            selections=[self._selection(each) for each in self._selections.values()],
            body=body,
            wide_body=wide_body,
            copies=self._copies,
            scalar_body=scalar_body(),
            is_exact=(loop.trips.constant or 1) * size_of(self._type) % WIDEST == 0,
            aligned=speller(stored[0]) if stored and may_align else "",
            repeatable=_only_writes(loop),
            following=speller.unique("next"),
        )

    def register_tile(self, depth: Loop, rows: Loop) -> Lines:
        speller = self._speller
        sums = [stmt for stmt in self._loop.body if isinstance(stmt, Reduce) and isinstance(stmt.target, Element)]
        target = sums[0].target
        assert isinstance(target, Element)
        return render(
            "register_tile",
            prefix=speller.file.helper("unrolled", ""),
            type=self._type.name,
            sum=speller.unique("sum"),
            v=speller.unique("v"),
            row=speller.name(rows.index),
            rows=speller.integer(rows.stop),
            column=speller.name(self._loop.index),
            step=speller.name(depth.index),
            steps=speller.integer(depth.stop, SUM),
            target=self._element(target),
            hints=[prefetch(stmt, speller) for stmt in depth.body if isinstance(stmt, Prefetch)],
            terms=[self(stmt.value) for stmt in sums],
        )

    def type(self, type_: Type) -> str:
        return self._speller.type(type_)

    def spell(self, expr: Expr) -> Printed:
        if not self._fit.varies(expr):
            return self._speller.spell(expr)
        match expr:
            case Symbol():
                return self._name(expr, self._copy), POSTFIX
            case Element() if self._fit.is_paired(expr):
                return self._pairs.half(expr, self._copy, self._pending), POSTFIX
            case Element() if self._fit.is_consecutive(expr):
                return f"{self._memory('load', expr)}({self._element(expr)})", POSTFIX
            case Cast(operand) if not is_leaf(expr) and self._is_narrow(operand) == self._is_narrow(expr):
                return self.spell(operand)
            case Unary() | Binary():
                return super().spell(expr)
        return self._rounded(self._wide_value(expr), expr), POSTFIX

    def _wide_value(self, expr: Expr) -> str:
        """Of what varies, and has no narrow form."""
        if is_leaf(expr):
            return self._gathered(self._in_lane(expr))
        match expr:
            case Select(condition, then, orelse):
                return self._choice(self._mask(condition), self._whole(then), self._whole(orelse))
            case Apply():
                return self._call(expr)
        assert isinstance(expr, Cast)
        return self._whole(expr.operand)

    def _name(self, symbol: Symbol, copy: int) -> str:
        if (symbol, copy) not in self._names:
            self._names[symbol, copy] = self._speller.unique(f"{symbol.name}_v")
        return self._names[symbol, copy]

    def _helper(self, name: str) -> str:
        return self._speller.file.helper(self._type.name, f"{name}_{self._type.name}")

    def _operation(self, name: str) -> str:
        return self._speller.file.helper(f"{name}_{self._type.name}", f"{name}_{self._type.name}")

    def _is_narrow(self, expr: Expr) -> bool:
        """Whether it is a `float` among doubles, whose vector is half as wide."""
        return size_of(expr.type) < size_of(self._type) and expr not in self._wide

    def _narrow(self, name: str) -> str:
        self._operation("narrow")
        return f"{self._speller.file.prefix}{name}"

    def _memory(self, name: str, element: Element) -> str:
        return self._narrow(f"{name}_narrow") if self._is_narrow(element) else self._helper(name)

    def _whole_pairs(self, name: str, first: Element, ahead: int) -> str:
        offset = f" + {ahead} * {self._lanes}" if ahead else ""
        return f"{self._memory(name, first)}({self._speller(first)[:-1]}{offset}])"

    def _shuffle(self, name: str, element: Element) -> str:
        order = "loose" if self._fit.has_only_pairs else "exact"
        kind = "narrow" if self._is_narrow(element) else self._type.name
        return self._speller.file.helper(f"pairs_{order}_{kind}", f"{name}_{order}_{kind}")

    def _half(self, element: Element) -> str:
        self._halves[name := self._speller.unique(f"{element.buffer.name}_v")] = self._is_narrow(element)
        return name

    def _rounded(self, wide: str, like: Expr) -> str:
        return f"{self._narrow('round')}({wide})" if self._is_narrow(like) else wide

    def _in_lane(self, expr: Expr) -> str:
        index = self._loop.index
        return self._speller(substitute(expr, {index: Poly.of(index) + self._lane}))

    def _each_lane(self, statement: str) -> str:
        self._has_pieces = True
        lane, unrolled = self._speller.name(self._lane), self._speller.file.helper("unrolled", "unrolled")
        first = f"{self._copy} * {self._lanes}" if self._copy else "0"
        stop = f"{self._copy + 1} * {self._lanes}" if self._copy else self._lanes
        return f"{unrolled} for ({lane} = {first}; {lane} < {stop}; {lane}++) {statement};"

    def _lane_of(self, vector: str) -> str:
        return f"{vector}[{self._speller.name(self._lane)}{f' % {self._lanes}' if self._copy else ''}]"

    def _held(self, value: str) -> str:
        self._temporaries.append(name := self._speller.unique("part"))
        self._pending.append(f"{name} = {value};")
        return name

    def _gathered(self, value: str) -> str:
        """From zeros, so that a compiler sees that it depends on nothing else."""
        name = self._held(f"{self._helper('spread')}(0)")
        self._pending.append(self._each_lane(f"{self._lane_of(name)} = {value}"))
        return name

    def _call(self, call: Apply) -> str:
        """A compiler turns `pow(x, 2)` into a product, but only if it sees the scalar routine."""
        routine, file = call.routine, self._speller.file
        has_number = any(isinstance(each, Const) and float(each.value).is_integer() for each in call.arguments)
        if routine.operation:
            name = self._operation(routine.operation)
            self._operation("choose")
        elif file.vector_calls and routine.libmvec and not has_number:
            is_widened = size_of(call.type) < size_of(self._type)
            wide = replace(routine, name=routine.name.removesuffix("f")) if is_widened else routine
            name = file.variant(wide, self._type.name, len(call.arguments))
        else:
            arguments = (
                f"({self.type(each.type)}){self._lane_of(self._held(self._whole(each)))}"
                if self._fit.varies(each)
                else self(each)
                for each in call.arguments
            )
            return self._gathered(f"{routine.name}({', '.join(arguments)})")
        return f"{name}({', '.join(map(self._whole, call.arguments))})"

    def _choice(self, mask: str, then: str, orelse: str) -> str:
        return f"{self._operation('choose')}({mask}, {then}, {orelse})"

    def _whole(self, expr: Expr) -> str:
        """As a vector of the full width."""
        if not self._fit.varies(expr):
            return f"{self._helper('spread')}({self(expr)})"
        return f"{self._narrow('widen')}({self(expr)})" if self._is_narrow(expr) else self(expr)

    def _mask(self, condition: Expr) -> str:
        mask, spread = self._helper("mask"), self._helper("spread")
        if not self._fit.varies(condition):
            return f"({mask})({spread}({self._speller(condition, SUM)} ? 1 : 0) != {spread}(0))"
        if isinstance(condition, Unary):
            return f"~{self._mask(condition.operand)}"
        assert isinstance(condition, Binary)
        if condition.op in COMPARISONS:
            left, right = (
                self(side, SUM) if self._fit.varies(side) and not self._is_narrow(side) else self._whole(side)
                for side in condition.operands
            )
            return f"({mask})({left} {condition.op} {right})"
        return f"({self._mask(condition.left)} {condition.op[0]} {self._mask(condition.right)})"

    def _element(self, element: Element) -> str:
        ahead = f" + {self._copy} * {self._lanes}" if self._copy else ""
        return f"{self._speller(element)[:-1]}{ahead}]"

    def _flushed(self, line: str) -> Lines:
        lines, self._pending = [*self._pending, line], []
        return lines

    def _mask_name(self, depth: int) -> str:
        if (depth, self._copy) not in self._masks:
            self._masks[depth, self._copy] = self._speller.unique("taken")
        return self._masks[depth, self._copy]

    def _block(self, block: Block, copies: Sequence[int], mask: str, depth: int) -> Lines:
        """The copies share their inner loops."""
        lines: Lines = []
        for stmt in block:
            lines += self._pairs.release() if stmt.blocks else []
            if isinstance(stmt, Loop):
                lines += [self._speller.loop_head(stmt, unrolled=is_short(stmt) and not has_loop(stmt.body))]
                lines += [*indented(self._block(stmt.body, copies, mask, depth)), "}"]
                continue
            if isinstance(stmt, If) and not self._fit.varies(stmt.condition):
                then, orelse = (indented(self._block(side, copies, mask, depth)) for side in stmt.blocks)
                lines += [f"if ({self._speller(stmt.condition)}) {{", *then]
                lines += ["} else {", *orelse, "}"] if orelse else ["}"]
                continue
            for copy in copies:
                self._copy, outer = copy, f"{mask} & " if mask else ""
                if selection := self._fit.selections.get(id(stmt)):
                    lines += self._select(selection, outer, depth)
                elif isinstance(stmt, If):
                    own = self._mask_name(depth)
                    lines += self._flushed(f"{own} = {self._mask(stmt.condition)};")
                    lines += self._block(stmt.then, [copy], outer + own, depth + 1)
                    lines += self._block(stmt.orelse, [copy], f"{outer}~{own}", depth + 1)
                else:
                    assert isinstance(stmt, Assign | Reduce)
                    lines += self._flushed(self._assignment(stmt, mask))
        return lines + self._pairs.release()

    def _assignment(self, stmt: Assign | Reduce, mask: str) -> str:
        target, op = stmt.target, "+=" if isinstance(stmt, Reduce) else "="
        is_whole = isinstance(target, Symbol) or self._fit.is_consecutive(target) or self._fit.is_paired(target)
        if is_whole and self._is_narrow(target) and self._fit.varies(stmt.value) and not mask:
            value = self(stmt.value)
        else:
            value = self._whole(stmt.value)
            if mask:
                idle = f"{self._helper('spread')}({self._zero})" if isinstance(stmt, Reduce) else self._whole(target)
                value = self._choice(mask, value, idle)
            value = self._rounded(value, target) if is_whole else value
        if isinstance(target, Symbol):
            return f"{self(target)} {op} {value};"
        if self._fit.is_paired(target):
            return f"{self._pairs.half(target, self._copy, self._pending, writes=True)} {op} {value};"
        if is_whole:
            return f"{self._memory('store', target)}({self._element(target)}) {op} {value};"
        part = self._lane_of(self._held(value))
        return self._each_lane(f"{self._in_lane(target)} {op} ({self.type(target.type)}){part}")

    def _select(self, selection: Selection, outer: str, depth: int) -> Lines:
        """Each lane also keeps the index at which its vector began."""
        best, value, taken = self(selection.best), self._held(self._whole(selection.value)), self._mask_name(depth)
        mask, place = self._helper("mask"), self._places[selection.best]
        test = f"({mask})({value} {selection.op} {best})"
        test = f"({test} | ({mask})({best} != {best}))" if selection.routine else test
        lines = [*self._flushed(f"{taken} = {outer}{test};"), f"{best} = {self._choice(taken, value, best)};"]
        begun = self._speller.integer(Poly.of(self._loop.index) - self._loop.start, UNARY)
        offset = f"(int){begun}" if self._type.bits == 32 else begun
        return lines if selection.routine else [*lines, f"{place} = ({taken} & {offset}) | (~{taken} & {place});"]

    def _selection(self, selection: Selection) -> dict[str, object]:
        speller, found = self._speller, Symbol("found", LONG)
        self._operation("winner")
        index = {self._loop.index: self._loop.start + found}
        return {
            "best": speller.name(selection.best),
            "type": speller.type(selection.best.type),
            "vector": self._name(selection.best, 0),
            "place": self._places[selection.best],
            "op": selection.op,
            "routine": selection.routine and selection.routine.name,
            "found": speller.name(found),
            "notes": [f"{speller(symbol)} = {speller(substitute(value, index))};" for symbol, value in selection.notes],
        }
