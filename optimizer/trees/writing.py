"""The statements of walks as C. Recursion becomes jumps and a stack of frames, which moves to the heap as it grows.

In the lines that come out, `$` starts a name of the generated code's own.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from optimizer.backend.rendering import Lines, environment, indented, wrapped
from optimizer.backend.spelling import Speller
from optimizer.ir.expr import ONE, Address, Apply, Element, Expr, Pure, Symbol
from optimizer.ir.printing import UNARY, Printed
from optimizer.ir.simplify import number
from optimizer.ir.stmt import DECLINE, Assign, Block, If, Jump, Stmt, While
from optimizer.ir.types import Other, Pointer, Real, Type
from optimizer.ir.walk import ordered
from optimizer.trees.aggregates import is_private
from optimizer.trees.forms import NONE, Frame, Live, Recur, Touch, Walk, live_before, with_lives
from optimizer.trees.locality import Note


def rendered(template: str, prefix: str, **values: object) -> Lines:
    text = environment().get_template(f"trees/{template}.j2").render(values)
    return wrapped(line for line in re.sub(r"(?<!\w)\$", prefix, text).split("\n") if line != "\0")


class WalkSpeller(Speller):
    """No pointer is to `const`, since the user's code may cast that away."""

    def type_of(self, symbol: Symbol) -> Type:
        return replace(symbol.type, const=False) if isinstance(symbol.type, Pointer) else symbol.type

    def spell(self, expr: Expr) -> Printed:
        if isinstance(expr, Address) and expr.place.type == Other("rows") and isinstance(expr.type, Pointer):
            return f"({self.type(replace(expr.type, const=False))}){self(expr.place, UNARY)}", UNARY
        match expr:
            case Apply(Pure(operation="min" | "max") as routine, _, Real(real)) if self.file.prefix:
                # GCC would call the library. This also agrees with the lanes on the sign of a zero.
                expr = replace(expr, routine=replace(routine, name=f"{self.file.prefix}{routine.operation}_of_{real}"))
        return super().spell(expr)

    def declaration(self, symbol: Symbol) -> str:
        if is_private(symbol) and symbol.length:
            assert isinstance(symbol.type, Pointer)
            return self.declare(symbol.type.target, f"{self.name(symbol)}[{symbol.length}]")
        return self.declare(self.type_of(symbol), self.name(symbol))

    def definitions(self, symbols: Iterable[Symbol]) -> Lines:
        symbols = ordered(symbols)
        arrays = [symbol for symbol in symbols if is_private(symbol) and symbol.length]
        return [*self.variables(s for s in symbols if s not in arrays), *(f"{self.declaration(s)};" for s in arrays)]

    def address(self, pointer: Expr, index: Expr) -> str:
        """As a number, which may be worked out for any pointer."""
        text = self(pointer, UNARY)
        offset = f" + (unsigned long){self(index, UNARY)} * sizeof *{text}"
        return f"(unsigned long){text}{offset * (number(index) != 0)}"

    def converted(self, value: Expr, type_: Type) -> str:
        return f"({self.type(type_)}){self(value, UNARY)}" if isinstance(type_, Pointer) else self(value)


class Writer:
    def __init__(
        self, speller: WalkSpeller, other: Callable[[Stmt], Lines] | None = None, step: Sequence[str] = ()
    ) -> None:
        """`other` writes the statements that it does not know. `step` starts each level and each round of a loop."""
        self.saved: set[Symbol] = set()
        """What a frame holds."""
        self.bases: list[str] = []
        """Variables of the type `long`, one for each walk that has frames."""
        self.may_decline = True
        self._speller, self._other, self._step = speller, other, step
        self._walks: dict[Frame, int] = {}
        self._returns: dict[Frame, list[int]] = {}
        self._labels = 0

    def block(self, block: Block, after: Live = NONE, on_break: Live = NONE, *, is_last: bool = False) -> Lines:
        """With `is_last`, the level ends after it."""
        parts = (
            self._statement(stmt, live, on_break, is_last and at == len(block) - 1)
            for at, (stmt, live) in enumerate(with_lives(block, after, on_break))
        )
        return [line for part in parts for line in part]

    def _statement(self, stmt: Stmt, after: Live, on_break: Live, is_last: bool) -> Lines:
        speller = self._speller
        match stmt:
            case Assign():
                return self._assign(stmt)
            case If(condition, then, orelse):
                sides = [indented(self.block(side, after, on_break, is_last=is_last)) for side in (then, orelse)]
                other = ["} else {", *sides[1]] if orelse else []
                return [f"if ({self._condition(condition)}) {{", *sides[0], *other, "}"]
            case While():
                body = self.block(stmt.body, live_before((stmt,), after), after)
                return ["for (;;) {", *indented([*self._step, *body]), "}"]
            case Jump():
                return ["goto $decline;" if stmt == DECLINE else "break;"]
            case Walk():
                return self._walk(stmt)
            case Recur(frame):
                return [f"goto $enter{self._walks[frame]};"] if is_last else self._recur(frame, after)
            case Touch():
                return self._touch(stmt)
            case Note(first, count, offset, value):
                note = f"$note($place, {first} + {speller.integer(offset, UNARY)}, (double){speller(value, UNARY)})"
                if (known := number(offset)) is None:
                    return [f"if ((unsigned long){speller(offset, UNARY)} < {count} && {note}) goto $decline;"]
                return [f"if ({note}) goto $decline;"] if 0 <= known < count else []
        assert self._other
        return self._other(stmt)

    def _condition(self, condition: Expr) -> str:
        return self._speller(condition)

    def _assign(self, stmt: Assign) -> Lines:
        speller, target = self._speller, stmt.target
        type_ = target.type if isinstance(target, Element) else speller.type_of(target)
        return [f"{speller(target)} = {speller.converted(stmt.value, type_)};"]

    def _touch(self, touch: Touch) -> Lines:
        speller = self._speller
        times = "" if touch.count == ONE else f"(unsigned long){speller(touch.count, UNARY)} * "
        memory = f"{speller.address(touch.pointer, touch.first)}, {times}sizeof *{speller(touch.pointer, UNARY)}"
        if touch.kind == "check":
            return [f"if ($meets($spans[{span}], {memory})) goto $decline;" for span in touch.spans]
        helper = "$widen" if touch.kind == "mark" else "$set_span"
        return [f"{helper}(&$spans[{span}], {memory});" for span in touch.spans]

    def _walk(self, walk: Walk) -> Lines:
        self._labels += 1
        label = self._walks[walk.frame] = self._labels
        returns = self._returns[walk.frame] = []
        body = [f"$enter{label}:;", *self._step, *self.block(walk.body, frozenset(walk.frame.gives), is_last=True)]
        if not returns:
            return body
        self.bases.append(f"$base{label}")
        jumps = [f"if ($stack[$top].$site == {each}) goto $back{each};" for each in returns[:-1]]
        leave = [f"if ($top > $base{label}) {{", *indented(["$top--;", *jumps, f"goto $back{returns[-1]};"]), "}"]
        return [f"/* {walk.frame.name} */", f"$base{label} = $top;", *body, *leave]

    def _recur(self, frame: Frame, after: Collection[Symbol]) -> Lines:
        self._labels += 1
        label, saved = self._labels, ordered(frame.own.intersection(after))
        self._returns[frame].append(label)
        self.saved.update(saved)
        return [
            *self._room(),
            *(line for symbol in saved for line in self._copy(symbol, "$stack[$top].", "")),
            f"$stack[$top++].$site = {label};",
            f"goto $enter{self._walks[frame]};",
            f"$back{label}:;",
            *(line for symbol in saved for line in self._copy(symbol, "", "$stack[$top].")),
        ]

    def _room(self) -> Lines:
        size = "(unsigned long)$room * sizeof *$stack"
        # Where it is too late to decline, the stack grows where the recursion's would.
        failure = (
            "goto $decline"
            if self.may_decline
            else f"$more = __builtin_memcpy(__builtin_alloca(2 * {size}), $stack, {size})"
        )
        return [
            "if (__builtin_expect($top == $room, 0)) {",
            *indented((f"$more = $doubled($stack, {size}, &$heap);", f"if (!$more) {failure};")),
            "    $stack = (struct $frame *)$more, $room *= 2;",
            "}",
        ]

    def _copy(self, symbol: Symbol, to: str, of: str) -> Lines:
        name = self._speller.name(symbol)
        if is_private(symbol):
            return [f"__builtin_memcpy({to}{name}, {of}{name}, sizeof {name});"]
        return [f"{to}{name} = {of}{name};"]
