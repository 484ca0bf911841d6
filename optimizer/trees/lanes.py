"""A block of queries as C, in GCC's vector extensions.

A variable that varies is an array of vectors. Integers and pointers of all types have lanes as wide as those of a mask.
"""

from __future__ import annotations

from collections.abc import Iterable

from optimizer.backend.rendering import Lines, indented
from optimizer.ir.expr import COMPARISONS, Apply, Binary, Cast, Element, Expr, Select, Symbol, Unary
from optimizer.ir.printing import POSTFIX, UNARY, Printed
from optimizer.ir.simplify import constant, number
from optimizer.ir.stmt import Assign, Block, Stmt
from optimizer.ir.types import INT, Int, Pointer, Real, Type, size_of
from optimizer.ir.walk import mentions, ordered, statements
from optimizer.trees.aggregates import is_private
from optimizer.trees.finding import variable_of
from optimizer.trees.forms import NONE, Live, Touch, every_node
from optimizer.trees.masks import ANY, FIRST, MASK, EachLane, Masked, is_varying
from optimizer.trees.writing import WalkSpeller, Writer

_EACH = "$each "


class LaneWriter(Writer):
    def __init__(self, speller: WalkSpeller, block: Masked, step: Lines) -> None:
        super().__init__(speller, step=step)
        self._block = block
        self._caches: dict[object, tuple[str, int]] = {}
        vectors = tuple(stmt for stmt in statements(block.body) if isinstance(stmt, Assign))
        types = {node.type for _, node in every_node(vectors) if self._varies(node) and not is_private(node)}
        types |= {each.work.value.type for each in self._by_lane() if isinstance(each.work, Assign)}
        self.real = "double" if any(size_of(type_) == 8 for type_ in types - {MASK}) else "float"
        """The type whose lanes are as wide."""
        self._bits = 64 if self.real == "double" else 32
        for part in (self.real, f"choose_{self.real}", "unrolled", "inlined", f"walk_{self.real}"):
            speller.file.support.add(part)
        self._lane = _Lane(speller, self)

    def _by_lane(self) -> list[EachLane]:
        return [stmt for stmt in statements(self._block.body) if isinstance(stmt, EachLane)]

    def _varies(self, expr: Expr) -> bool:
        return is_varying(expr, self._block.varying)

    def variables(self) -> set[Symbol]:
        targets = {variable for each in self._by_lane() if (variable := variable_of(each.work))}
        return (mentions(self._block.body) | targets | {self._block.start}) - self._block.steady

    def declaration(self, symbol: Symbol) -> str:
        if symbol not in self._block.varying:
            return self._speller.declaration(symbol)
        name = self._speller.name(symbol)
        if is_private(symbol):
            assert isinstance(symbol.type, Pointer)
            return f"{self._type(symbol.type.target)} {name}[{symbol.length}][$most]"
        return f"{self._type(symbol.type)} {name}[$most]"

    def definitions(self, symbols: Iterable[Symbol]) -> Lines:
        """To be called once the statements are written."""
        symbols = ordered(symbols)
        vectors = [symbol for symbol in symbols if symbol in self._block.varying]
        lines = self._speller.definitions(symbol for symbol in symbols if symbol not in vectors)
        lines += [f"{self.declaration(symbol)};" for symbol in vectors]
        lines += [f"unsigned long {name}[{slots + 1}] = {{0}};" for name, slots in self._caches.values()]
        for symbol in vectors:
            name = self._speller.name(symbol)
            if is_private(symbol):
                lines += [] if symbol in self._caches else [f"__builtin_memset({name}, 0, sizeof {name});"]
            else:
                value = f"~$spread_{self.real}_ints(0)" if symbol is self._block.start else self._zero(symbol.type)
                lines.append(f"{_EACH}{name}[$v] = {value};")
        return _grouped(lines)

    def lane_of(self, symbol: Expr) -> str:
        """Its value in the lane `$l`."""
        return self._lane(symbol)

    def set_lane(self, target: Symbol | Element, value: str) -> str:
        whole = "" if isinstance(target.type, Real) else f"({'long' if self._bits == 64 else 'int'})"
        return f"{self.slot(target)} = {whole}({value});"

    def slot(self, place: Symbol | Element) -> str:
        return f"{self._speller(place)}[$l / $lanes_{self.real}][$l % $lanes_{self.real}]"

    def block(self, block: Block, after: Live = NONE, on_break: Live = NONE, *, is_last: bool = False) -> Lines:
        return _grouped(super().block(block, after, on_break, is_last=is_last))

    def _statement(self, stmt: Stmt, after: Live, on_break: Live, is_last: bool) -> Lines:
        return (
            self._each_lane(stmt) if isinstance(stmt, EachLane) else super()._statement(stmt, after, on_break, is_last)
        )

    def _condition(self, condition: Expr) -> str:
        match condition:
            case Unary("!", Apply() as inner) if inner.routine == ANY:
                return f"!{self._condition(inner)}"
            case Apply(routine, (mask,)) if routine == ANY:
                return f"$any_{self.real}({self._speller(mask)}, $count)"
        return super()._condition(condition)

    def _assign(self, stmt: Assign) -> Lines:
        speller, target, value = self._speller, stmt.target, stmt.value
        if isinstance(value, Apply) and value.routine == FIRST:
            mask, own = value.arguments
            first = f"$l = __builtin_ctzl($bits_{self.real}({speller(mask)}, $count));"
            assert isinstance(target, Symbol)
            return [first, f"{speller(target)} = ({speller.type(speller.type_of(target))}){self._lane(own, UNARY)};"]
        if variable_of(stmt) not in self._block.varying:
            return super()._assign(stmt)
        return [f"{_EACH}{speller(target)}[$v] = {self._vector(value)};"]

    def _copy(self, symbol: Symbol, to: str, of: str) -> Lines:
        if symbol not in self._block.varying or is_private(symbol):
            return super()._copy(symbol, to, of)
        name = self._speller.name(symbol)
        return [f"{_EACH}{to}{name}[$v] = {of}{name}[$v];"]

    def _each_lane(self, stmt: EachLane) -> Lines:
        work, bits = stmt.work, f"$bits_{self.real}({self._speller(stmt.mask)}, $count)"
        if isinstance(work, Touch):
            body = Writer(self._lane).block((work,))
        else:
            body = [self.set_lane(work.target, self._lane(work.value))]
        loop = ["for (; $left; $left &= $left - 1) {", *indented(["$l = __builtin_ctzl($left);", *body]), "}"]
        if stmt.slot is None:
            return [f"$left = {bits};", *loop]
        key = variable_of(work) or work
        name, _ = self._caches.setdefault(key, (f"$seen{len(self._caches) + 1}", stmt.slots))
        slot = self._speller(stmt.slot, UNARY)
        known = number(stmt.slot)
        is_kept = "1" if known is not None and 0 <= known < stmt.slots else f"(unsigned long){slot} < {stmt.slots}"
        seen = f"{name}[{slot if is_kept == '1' else f'{is_kept} ? {slot} : {stmt.slots}'}]"
        if isinstance(work, Assign):  # What a lane outside the mask holds must not be a slow, denormal number.
            clear = f"$each {self._speller(work.target)}[$v] = {self._zero(work.target.type)};"
            loop.insert(0, f"if (!({seen} & ~$left)) {{ {clear} }}")
        note = f"{seen} |= $left;" if is_kept == "1" else f"if ({is_kept}) {seen} |= $left;"
        return [
            f"if (__builtin_expect({seen} != $all, 0)) {{",
            *indented([f"$left = {bits} & ~{seen};", note, *loop]),
            "}",
        ]

    def _is_narrow(self, type_: Type) -> bool:
        return isinstance(type_, Real) and type_.bits < self._bits

    def _type(self, type_: Type) -> str:
        if isinstance(type_, Real):
            return "$halves" if self._is_narrow(type_) else f"$vector_{self.real}"
        return f"$mask_{self.real}"

    def _zero(self, type_: Type) -> str:
        return self._spread("0", type_)

    def _spread(self, text: str, type_: Type) -> str:
        if isinstance(type_, Real):
            return f"$spread_{'halves' if self._is_narrow(type_) else self.real}({text})"
        return f"$spread_{self.real}_ints(({'long' if self._bits == 64 else 'int'})({text}))"

    def _unsigned(self, expr: Expr) -> str:
        return f"($unsigned_{self.real})({self._vector(expr)})"

    def _wrapped(self, text: str, type_: Type) -> str:
        """`text` is unsigned, so that a lane outside the mask cannot overflow."""
        mask = f"($mask_{self.real})"
        if not isinstance(type_, Int) or type_.bits >= self._bits or type_.signed:
            return f"{mask}({text})"
        return f"{mask}(({text}) & {type_.greatest}U)"

    def _truth(self, expr: Expr) -> str:
        """As a mask."""
        mask = f"$mask_{self.real}"
        match expr:
            case _ if not self._varies(expr):
                return self._spread(f"{self._speller(expr, UNARY)} ? -1 : 0", MASK)
            case Symbol() if expr.type == MASK:
                return f"{self._speller(expr)}[$v]"
            case Cast(operand, type_) if type_ == MASK or (isinstance(type_, Int) and type_.bits == 1):
                return self._truth(operand)
            case Unary("!", operand):
                return f"~{self._truth(operand)}"
            case Binary("&&" | "||" as op, left, right):
                return f"({self._truth(left)} {op[0]} {self._truth(right)})"
            case Binary(op, left, right) if op in COMPARISONS:
                is_unsigned = isinstance(left.type, Int) and not left.type.signed and left.type.bits >= self._bits
                sides = [self._unsigned(each) if is_unsigned else self._vector(each) for each in (left, right)]
                test = f"({sides[0]} {op} {sides[1]})"
                return f"__builtin_convertvector({test}, {mask})" if self._is_narrow(left.type) else f"({mask}){test}"
        return self._truth(Binary("!=", expr, constant(0, expr.type), INT))

    def _vector(self, expr: Expr) -> str:
        speller, type_, real = self._speller, expr.type, self.real
        if type_ == MASK:
            return self._truth(expr)
        if not self._varies(expr):
            return self._spread(speller(expr), type_)
        match expr:
            case Symbol() | Element():
                return f"{speller(expr)}[$v]"
            case Select(condition, then, orelse):
                kind = "halves" if self._is_narrow(type_) else real if isinstance(type_, Real) else f"{real}_ints"
                return f"$choose_{kind}({self._truth(condition)}, {self._vector(then)}, {self._vector(orelse)})"
            case Apply(routine, (first, *others), Int()):
                second = others[0] if others else Unary("-", first, type_)
                is_first = Binary("<" if routine.operation == "min" else ">", first, second, INT)
                return self._vector(Select(is_first, first, second, type_))
            case Apply(routine, arguments):
                name = speller.file.helper(f"{routine.operation}_{real}", f"{routine.operation}_{real}")
                values = [self._vector(each) for each in arguments]
                if not self._is_narrow(type_):
                    return f"{name}({', '.join(values)})"
                wide = ", ".join(f"__builtin_convertvector({each}, $vector_double)" for each in values)
                return f"__builtin_convertvector({name}({wide}), $halves)"
            case Cast():
                return self._cast(expr)
            case Unary("!") | Binary("&&" | "||" | "<" | "<=" | ">" | ">=" | "==" | "!="):
                return f"({self._truth(expr)} & 1)"
            case Unary(op, operand):
                return (
                    f"(-{self._vector(operand)})"
                    if isinstance(type_, Real)
                    else self._wrapped(op + self._unsigned(operand), type_)
                )
            case Binary(op, left, right) if isinstance(type_, Real):
                return f"({self._vector(left)} {op} {self._vector(right)})"
            case Binary(">>", left, right) if isinstance(type_, Int) and type_.signed:
                return f"({self._vector(left)} >> {number(right)})"
            case Binary(op, left, right):
                other = number(right) if op in ("<<", ">>") else self._unsigned(right)
                return self._wrapped(f"{self._unsigned(left)} {op} {other}", type_)
        raise AssertionError(expr)

    def _cast(self, cast: Cast) -> str:
        operand, type_ = cast.operand, cast.type
        if isinstance(type_, Int) and type_.bits == 1:
            return f"({self._truth(operand)} & 1)"
        if isinstance(type_, Real):
            is_unsigned = isinstance(operand.type, Int) and not operand.type.signed
            text = self._unsigned(operand) if is_unsigned else self._vector(operand)
            return f"__builtin_convertvector({text}, {self._type(type_)})"
        if not (isinstance(type_, Int) and isinstance(operand.type, Int)) or type_.holds(operand.type):
            return self._vector(operand)
        if type_.signed and (spare := self._bits - type_.bits) > 0:
            return f"(($mask_{self.real})({self._unsigned(operand)} << {spare}) >> {spare})"
        return self._wrapped(self._unsigned(operand), type_)


class _Lane(WalkSpeller):
    """Spells what the lane `$l` has."""

    def __init__(self, speller: WalkSpeller, lanes: LaneWriter) -> None:
        self.__dict__.update(vars(speller))
        self._lanes = lanes

    def spell(self, expr: Expr) -> Printed:
        block = self._lanes._block
        if isinstance(expr, Symbol) and expr in block.steady:
            return f"$given[$l]->{self.name(expr)}", POSTFIX
        is_vector = isinstance(expr, Symbol) or (isinstance(expr, Element) and is_private(expr.base))
        if isinstance(expr, Symbol | Element) and is_vector and is_varying(expr, block.varying):
            type_ = self.type_of(expr) if isinstance(expr, Symbol) else expr.type
            return f"({self.type(type_)}){self._lanes.slot(expr)}", UNARY
        return super().spell(expr)


def _grouped(lines: Lines) -> Lines:
    """Neighbouring statements share one loop over the vectors."""
    result: Lines = []
    for at, line in enumerate(lines):
        follows, precedes = (0 <= near < len(lines) and _is_each(lines[near]) for near in (at - 1, at + 1))
        if not (_is_each(line) and (follows or precedes)):
            result.append(line)
            continue
        result += [*["$each {"] * (not follows), *indented([line.removeprefix(_EACH)]), *["}"] * (not precedes)]
    return result


def _is_each(line: str) -> bool:
    return line.startswith(_EACH) and line.endswith(";")
