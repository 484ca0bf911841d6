"""A vector loop in GCC's vector extensions, which need no flag and keep several sums in flight."""

from __future__ import annotations

from collections.abc import Callable

from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import Apply, Binary, Element, Expr, Poly, Symbol, Unary, symbols
from optimizer.ir.printing import POSTFIX, SUM, UNARY, Printed, Printer
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce
from optimizer.ir.types import Real, Type
from optimizer.ir.walk import assigned, ordered, statements

_CHAINS = 4
"""Independent sums that it takes to hide the latency of an addition."""
_MAX_UNROLLED = 16


def lane_type(loop: Loop) -> Real | None:
    """The one type of all that varies in the loop, if it is plain arithmetic on consecutive elements."""
    varying = {loop.index, *assigned(loop.body)}
    targets = [stmt.target for stmt in statements(loop.body) if isinstance(stmt, Assign | Reduce)]
    if not targets or not isinstance(type_ := targets[0].type, Real):
        return None

    def fits(expr: Expr) -> bool:
        if expr.type != type_:
            return False
        if varying.isdisjoint(symbols(expr)):
            return True
        match expr:
            case Element(_, index, _, ()):
                slope = Poly.of(index).slope(loop.index)
                return slope is not None and slope.constant == 1 and varying & symbols(index) == {loop.index}
            case Apply(routine) if not routine.operation:
                return False
        return isinstance(expr, Symbol | Binary | Unary | Apply) and all(map(fits, expr.operands))

    for stmt in statements(loop.body):
        if isinstance(stmt, Assign | Reduce):
            if not (fits(stmt.target) and fits(stmt.value) and not varying.isdisjoint(symbols(stmt.target))):
                return None
        elif not isinstance(stmt, If) or not varying.isdisjoint(symbols(stmt.condition)):
            return None
    return type_


class Lanes(Printer):
    """Prints what varies as vectors, and the rest as the scalars that it is."""

    def __init__(self, loop: Loop, type_: Real, speller: Speller) -> None:
        self._loop = loop
        self._type = type_
        self._speller = speller
        self._varying = {loop.index, *assigned(loop.body)}
        self._vector, self._lanes = self._helper("vector"), self._helper("lanes")
        self._sums = [symbol for symbol in ordered(loop.private_sums) if symbol in self._varying]
        chains = _CHAINS // len(self._sums) if self._sums else 1
        self._copies = max(min(chains, _MAX_UNROLLED // len(list(statements(loop.body)))), 1)
        self._own = {s: speller.unique(f"{s.name}_v") for s in ordered(self._varying - {loop.index, *self._sums})}
        self._chains = {s: [speller.unique(f"{s.name}_v") for _ in range(self._copies)] for s in self._sums}
        self._copy = 0

    def lines(self, scalar_body: Callable[[], Lines]) -> Lines:
        loop, speller = self._loop, self._speller
        bodies = []
        for self._copy in range(self._copies):  # noqa: B020
            bodies.append(self._block(loop.body))
        return render(
            "lanes",
            index=speller.name(loop.index),
            start=speller.integer(loop.start),
            stop=speller.integer(loop.stop, SUM),
            vector=self._vector,
            lanes=self._lanes,
            spread=self._helper("spread"),
            total=self._helper("total"),
            zero="-0.0f" if self._type.bits == 32 else "-0.0",
            temporaries=list(self._own.values()),
            sums={speller.name(symbol): chains for symbol, chains in self._chains.items()},
            bodies=bodies,
            scalar_body=scalar_body(),
        )

    def type(self, type_: Type) -> str:
        return self._speller.type(type_)

    def spell(self, expr: Expr) -> Printed:
        if self._varying.isdisjoint(symbols(expr)):
            return self._speller.spell(expr)
        match expr:
            case Symbol():
                return self._own.get(expr) or self._chains[expr][self._copy], POSTFIX
            case Element():
                return self._access(expr, "const "), UNARY
            case Apply(routine, (argument,)):
                name = f"{routine.operation}_{self._type.name}"
                return f"{self._speller.file.helper(name, name)}({self(argument)})", POSTFIX
        return super().spell(expr)

    def _helper(self, name: str) -> str:
        return self._speller.file.helper(self._type.name, f"{name}_{self._type.name}")

    def _access(self, element: Element, qualifier: str) -> str:
        ahead = f" + {self._copy} * {self._lanes}" if self._copy else ""
        address = f"&{self._speller.name(element.buffer)}[{self._speller.integer(element.index, SUM)}{ahead}]"
        return f"*({qualifier}{self._vector} *){address}"

    def _block(self, block: Block) -> Lines:
        lines = []
        for stmt in block:
            if isinstance(stmt, If):
                lines += [f"if ({self._speller(stmt.condition)}) {{", *indented(self._block(stmt.then))]
                lines += ["} else {", *indented(self._block(stmt.orelse)), "}"] if stmt.orelse else ["}"]
                continue
            assert isinstance(stmt, Assign | Reduce)
            target = self._access(stmt.target, "") if isinstance(stmt.target, Element) else self(stmt.target)
            value = self(stmt.value)
            if self._varying.isdisjoint(symbols(stmt.value)):
                value = f"{self._helper('spread')}({value})"
            lines.append(f"{target} {'+=' if isinstance(stmt, Reduce) else '='} {value};")
        return lines
