"""A vector loop in GCC's vector extensions, which need no flag and keep several sums in flight."""

from __future__ import annotations

from collections.abc import Callable

from optimizer.analysis.accesses import accesses
from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import COMPARISONS, Apply, Binary, Element, Expr, Poly, Select, Symbol, Unary, symbols
from optimizer.ir.printing import POSTFIX, SUM, Printed, Printer
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt
from optimizer.ir.types import Int, Real, Type
from optimizer.ir.walk import assigned, loops, ordered, statements

_CHAINS = 4
"""Independent sums that it takes to hide the latency of an addition."""
_MAX_UNROLLED = 16


def lane_type(loop: Loop) -> Real | None:
    """The one type of all that varies in the loop, if it is plain arithmetic on consecutive elements."""
    targets = [stmt.target for stmt in statements(loop.body) if isinstance(stmt, Assign | Reduce)]
    if not targets or not isinstance(type_ := targets[0].type, Real):
        return None
    return type_ if _Fit(loop, type_).block(loop.body, masked=False) else None


def register_tile(depth: Loop, speller: Speller) -> Lines:
    rows, columns = loops(depth.body)
    type_ = lane_type(columns)
    assert type_
    return Lanes(columns, type_, speller).register_tile(depth, rows)


def _only_writes(loop: Loop) -> bool:
    """Whether it reads no array that it writes, so that an iteration may run twice."""
    found = [access for access in accesses(loop.body) if isinstance(access.place, Element)]
    return {a.storage for a in found if a.writes}.isdisjoint(a.storage for a in found if not a.writes)


class _Fit:
    """Lanes evaluate both sides of a condition that varies, so under one only what is sure to exist may be touched."""

    def __init__(self, loop: Loop, type_: Real) -> None:
        self._index = loop.index
        self._type = type_
        self._varying = {loop.index, *assigned(loop.body)}
        found = accesses(loop.body)
        self._sure = {access.place for access in found if access.sure}
        for stmt in loop.body:
            if isinstance(stmt, If):
                then, orelse = ({access.place for access in accesses(side) if access.sure} for side in stmt.blocks)
                self._sure |= then & orelse

    def block(self, block: Block, *, masked: bool) -> bool:
        return all(self._statement(stmt, masked=masked) for stmt in block)

    def _statement(self, stmt: Stmt, *, masked: bool) -> bool:
        if isinstance(stmt, If):
            inner = masked or self._varies(stmt.condition)
            return self._condition(stmt.condition, masked=masked) and all(
                self.block(b, masked=inner) for b in stmt.blocks
            )
        if not isinstance(stmt, Assign | Reduce) or not self._varies(stmt.target):
            return False
        return self._value(stmt.target, masked=masked) and self._value(stmt.value, masked=masked)

    def _varies(self, expr: Expr) -> bool:
        return not self._varying.isdisjoint(symbols(expr))

    def _is_harmless(self, expr: Expr) -> bool:
        if isinstance(expr, Element) or not expr.operands:
            return not isinstance(expr, Element) or expr in self._sure
        may_trap = isinstance(expr.type, Int) and not (
            isinstance(expr, Binary) and expr.op in (*COMPARISONS, "&&", "||")
        )
        return not may_trap and all(map(self._is_harmless, expr.operands))

    def _condition(self, expr: Expr, *, masked: bool) -> bool:
        if not self._varies(expr):
            return not masked or self._is_harmless(expr)
        match expr:
            case Unary("!", operand):
                return self._condition(operand, masked=masked)
            case Binary("&&" | "||", left, right):
                return self._condition(left, masked=masked) and self._condition(right, masked=True)
        is_comparison = isinstance(expr, Binary) and expr.op in COMPARISONS
        return is_comparison and all(self._value(side, masked=masked) for side in expr.operands)

    def _value(self, expr: Expr, *, masked: bool) -> bool:
        if expr.type != self._type:
            return False
        if not self._varies(expr):
            return not masked or self._is_harmless(expr)
        match expr:
            case Element(_, index, _, ()):
                slope = Poly.of(index).slope(self._index)
                is_unit = slope is not None and slope.constant == 1 and self._varying & symbols(index) == {self._index}
                return is_unit and (not masked or expr in self._sure)
            case Select(condition, then, orelse):
                sides = (self._value(side, masked=True) for side in (then, orelse))
                return self._condition(condition, masked=masked) and all(sides)
            case Apply(routine) if not routine.operation:
                return False
        is_arithmetic = isinstance(expr, Symbol | Binary | Unary | Apply)
        return is_arithmetic and all(self._value(operand, masked=masked) for operand in expr.operands)


class Lanes(Printer):
    """Prints what varies as vectors, and the rest as the scalars that it is."""

    def __init__(self, loop: Loop, type_: Real, speller: Speller) -> None:
        self._loop = loop
        self._type = type_
        self._speller = speller
        self._varying = {loop.index, *assigned(loop.body)}
        self._vector, self._lanes = self._helper("vector"), self._helper("lanes")
        self._zero = "-0.0f" if type_.bits == 32 else "-0.0"
        self._sums = [symbol for symbol in ordered(loop.private_sums) if symbol in self._varying]
        chains = _CHAINS // len(self._sums) if self._sums and not loop.jammed else 1
        self._copies = max(min(chains, _MAX_UNROLLED // len(list(statements(loop.body)))), 1)
        self._own = {s: speller.unique(f"{s.name}_v") for s in ordered(self._varying - {loop.index, *self._sums})}
        self._chains = {s: [speller.unique(f"{s.name}_v") for _ in range(self._copies)] for s in self._sums}
        self._masks: list[str] = []
        self._copy = 0

    def lines(self, scalar_body: Callable[[], Lines]) -> Lines:
        loop, speller = self._loop, self._speller
        bodies, stored = (
            [],
            [a.place for a in accesses(loop.body) if a.writes and a.sure and isinstance(a.place, Element)],
        )
        for self._copy in range(self._copies):  # noqa: B020
            bodies.append(self._block(loop.body, "", 0))
        return render(
            "lanes",
            index=speller.name(loop.index),
            start=speller.integer(loop.start),
            stop=speller.integer(loop.stop, SUM),
            vector=self._vector,
            lanes=self._lanes,
            mask=self._helper("mask"),
            spread=self._helper("spread"),
            total=self._helper("total"),
            zero=self._zero,
            temporaries=list(self._own.values()),
            masks=self._masks,
            sums={speller.name(symbol): chains for symbol, chains in self._chains.items()},
            bodies=bodies,
            scalar_body=scalar_body(),
            aligned=speller(stored[0]) if stored and not self._sums and loop.trips.constant is None else "",
            repeatable=not any(isinstance(stmt, Reduce) for stmt in statements(loop.body)) and _only_writes(loop),
            following=speller.unique("next"),
        )

    def register_tile(self, depth: Loop, rows: Loop) -> Lines:
        speller = self._speller
        sums = [stmt for stmt in self._loop.body if isinstance(stmt, Reduce) and isinstance(stmt.target, Element)]
        assert isinstance(target := sums[0].target, Element)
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
            terms=[self(stmt.value) for stmt in sums],
        )

    def type(self, type_: Type) -> str:
        return self._speller.type(type_)

    def spell(self, expr: Expr) -> Printed:
        if not self._varies(expr):
            return self._speller.spell(expr)
        match expr:
            case Symbol():
                return self._own.get(expr) or self._chains[expr][self._copy], POSTFIX
            case Element():
                return f"{self._helper('load')}({self._element(expr)})", POSTFIX
            case Select(condition, then, orelse):
                return self._choice(self._mask(condition), self._whole(then), self._whole(orelse)), POSTFIX
            case Apply(routine, arguments):
                return f"{self._operation(routine.operation)}({', '.join(map(self._whole, arguments))})", POSTFIX
        return super().spell(expr)

    def _varies(self, expr: Expr) -> bool:
        return not self._varying.isdisjoint(symbols(expr))

    def _helper(self, name: str) -> str:
        return self._speller.file.helper(self._type.name, f"{name}_{self._type.name}")

    def _operation(self, name: str) -> str:
        return self._speller.file.helper(f"{name}_{self._type.name}", f"{name}_{self._type.name}")

    def _choice(self, mask: str, then: str, orelse: str) -> str:
        return f"{self._operation('choose')}({mask}, {then}, {orelse})"

    def _whole(self, expr: Expr) -> str:
        return self(expr) if self._varies(expr) else f"{self._helper('spread')}({self(expr)})"

    def _mask(self, condition: Expr) -> str:
        if not self._varies(condition):
            spread = self._helper("spread")
            return f"({self._helper('mask')})({spread}({self._speller(condition, SUM)} ? 1 : 0) != {spread}(0))"
        if isinstance(condition, Unary):
            return f"~{self._mask(condition.operand)}"
        assert isinstance(condition, Binary)
        if condition.op in COMPARISONS:
            return (
                f"({self._helper('mask')})({self._whole(condition.left)} {condition.op} {self._whole(condition.right)})"
            )
        return f"({self._mask(condition.left)} {condition.op[0]} {self._mask(condition.right)})"

    def _element(self, element: Element) -> str:
        ahead = f" + {self._copy} * {self._lanes}" if self._copy else ""
        return f"{self._speller(element)[:-1]}{ahead}]"

    def _block(self, block: Block, mask: str, depth: int) -> Lines:
        lines = []
        for stmt in block:
            if isinstance(stmt, Assign | Reduce):
                lines.append(self._assignment(stmt, mask))
                continue
            assert isinstance(stmt, If)
            if not self._varies(stmt.condition):
                lines += [f"if ({self._speller(stmt.condition)}) {{", *indented(self._block(stmt.then, mask, depth))]
                lines += ["} else {", *indented(self._block(stmt.orelse, mask, depth)), "}"] if stmt.orelse else ["}"]
                continue
            self._masks += [self._speller.unique("taken") for _ in range(depth + 1 - len(self._masks))]
            own, outer = self._masks[depth], f"{mask} & " if mask else ""
            lines.append(f"{own} = {self._mask(stmt.condition)};")
            lines += self._block(stmt.then, outer + own, depth + 1) + self._block(
                stmt.orelse, f"{outer}~{own}", depth + 1
            )
        return lines

    def _assignment(self, stmt: Assign | Reduce, mask: str) -> str:
        old, value = self(stmt.target), self._whole(stmt.value)
        if mask:
            value = self._choice(
                mask, value, f"{self._helper('spread')}({self._zero})" if isinstance(stmt, Reduce) else old
            )
        target = f"{self._helper('store')}({self._element(stmt.target)})" if isinstance(stmt.target, Element) else old
        return f"{target} {'+=' if isinstance(stmt, Reduce) else '='} {value};"
