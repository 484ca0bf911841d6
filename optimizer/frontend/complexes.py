"""Lower the operations of the languages' complex types that work part by part.

A product of two complex numbers, and a division by one, are left out: compilers and their flags differ in how these
recover infinities, and in how a quotient is scaled.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written
from optimizer.frontend.typetable import Unsupported
from optimizer.ir.expr import Binary, Const, Element, Expr, Symbol, Unary
from optimizer.ir.simplify import constant, convert, fold
from optimizer.ir.types import INT, Complex, Pointer, Real

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit

_CASTS = ("CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR")
_ARITHMETIC = ("+", "-", "*", "/")
_PARTS = ("__real", "__imag")
_OPERATORS = {
    **dict.fromkeys(("real", "creal", "crealf"), "__real"),
    **dict.fromkeys(("imag", "cimag", "cimagf"), "__imag"),
    **dict.fromkeys(("conj", "conjf"), "~"),
}
"""The standards' spellings of GNU C's operators."""


class Parts(NamedTuple):
    real: Expr
    imag: Expr | None
    """None for a real operand, which is not the same as a zero: `2 * z` never multiplies an infinity by 0."""


class Complexes:
    def __init__(self, unit: Unit, lower: Expressions) -> None:
        self._unit = unit
        self._lower = lower

    def store(self, target: Symbol | Element, node: Node, *, alone: bool) -> None:
        self._assign(target, self._parts(node, alone=alone))

    def copy(self, target: Symbol | Element, source: Symbol | Element) -> None:
        self._assign(target, Parts(*self._places(source)))

    def update(self, target: Symbol | Element, operator: str, node: Node) -> None:
        """As in `z += w`, where the operator is `+`."""
        self._assign(target, _combined(operator, Parts(*self._places(target)), self._operand(node)))

    def assigns(self, call: Node) -> bool:
        """Lowers the call, if it is an assignment of a `std::complex`."""
        operator, operands = self._operation(call)
        if operator.removesuffix("=") not in ("", *_ARITHMETIC) or not operator.endswith("="):
            return False
        target = self._lower.place(operands[0].bare)
        if operator == "=":
            self.store(target, operands[1], alone=False)
        else:
            self.update(target, operator[:-1], operands[1])
        return True

    def part(self, node: Node) -> Expr | None:
        """The value of what asks for one part of a complex number."""
        operator, operands = self._operation(node)
        if operator not in _PARTS or len(operands) != 1:
            return None
        return _whole(self._parts(operands[0], alone=False))[_PARTS.index(operator)]

    def place(self, node: Node) -> Element | None:
        """Of `__real__ z` or `__imag__ z`."""
        if node.operator not in _PARTS or not self._is_complex(node.children[0]):
            return None
        return self._places(self._lower.place(node.children[0]))[_PARTS.index(node.operator)]

    def _is_complex(self, node: Node) -> bool:
        return isinstance(self._unit.types.convert(node.type, set()), Complex)

    def _operation(self, node: Node) -> tuple[str, list[Node]]:
        """With a complex operand: the language's own operator, or the one that a standard function stands for."""
        operator, operands = node.operator, node.children
        if (call := written(node)) and not self._unit.is_instance:
            defined = call.declaration.get_definition() or call.declaration
            name = call.declaration.spelling
            is_standard = clang.in_system_header(defined) and clang.qualified(defined).partition("::")[0] in (
                "std",
                name,
            )
            operator = _OPERATORS.get(name, name.partition("operator")[2]) if is_standard else ""
            operands = [call.receiver, *call.arguments] if call.receiver else call.arguments
        return (operator, operands) if operator and any(map(self._is_complex, operands)) else ("", [])

    def _places(self, whole: Symbol | Element) -> tuple[Element, Element]:
        assert isinstance(whole.type, Complex)
        part = whole.type.part
        pointer = convert(self._lower.address(whole), Pointer(part))
        real, imag = (fold(Element(pointer, Const(at, INT), part)) for at in (0, 1))
        assert isinstance(real, Element)
        assert isinstance(imag, Element)
        return real, imag

    def _assign(self, target: Symbol | Element, value: Parts) -> None:
        """Both parts are read before either is written."""
        held = [each if isinstance(each, Const) else self._lower.temporary(each) for each in _whole(value)]
        for place, each in zip(self._places(target), held, strict=True):
            self._lower.assign(place, each)

    def _operand(self, node: Node) -> Parts:
        """libclang shows an integer operand as converted to a complex number, which C does not do."""
        if self._is_complex(node) and not self._is_complex(node.bare):
            return Parts(self._parts(node, alone=False).real, None)
        return self._parts(node, alone=False)

    def _parts(self, node: Node, *, alone: bool) -> Parts:
        lower, type_ = self._lower, self._lower.type_of(node.type)
        if not isinstance(type_, Complex):
            return Parts(lower.scalar(node, alone=alone), None)
        if node.kind in ("PAREN_EXPR", *_CASTS) or node.is_implicit or node.operator == "__extension__":
            return _converted(self._parts(node.children[-1], alone=alone), type_.part)
        if node.kind == "IMAGINARY_LITERAL":
            return _converted(Parts(constant(0, type_.part), lower.scalar(node.children[0])), type_.part)
        if (call := written(node)) and call.kind == "CONSTRUCTOR":
            given = [self._parts(each, alone=False) for each in call.arguments if each.position[0]]
            given = given or [Parts(constant(0, type_.part), None)]
            return _converted(Parts(given[0].real, given[1].real) if given[1:] else given[0], type_.part)
        match self._operation(node):
            case "+" | "-" | "~" as operator, [operand]:
                real, imag = _whole(self._parts(operand, alone=alone))
                return Parts(_negated(real) if operator == "-" else real, imag if operator == "+" else _negated(imag))
            case operator, [left, right] if operator in _ARITHMETIC:
                return _converted(_combined(operator, self._operand(left), self._operand(right)), type_.part)
        return Parts(*self._places(lower.place(node, alone=alone)))


def _whole(value: Parts) -> tuple[Expr, Expr]:
    return value.real, value.imag or constant(0, value.real.type)


def _converted(value: Parts, part: Real) -> Parts:
    real, imag = _whole(value)
    return Parts(convert(real, part), convert(imag, part))


def _negated(value: Expr) -> Expr:
    return fold(Unary("-", value, value.type))


def _combined(operator: str, left: Parts, right: Parts) -> Parts:
    part = max((each.real.type for each in (left, right) if isinstance(each.real.type, Real)), key=lambda t: t.bits)

    def apply(one: Expr, other: Expr) -> Expr:
        return fold(Binary(operator, convert(one, part), convert(other, part), part))

    real = apply(left.real, right.real)
    if operator in ("+", "-"):
        if left.imag and right.imag:
            return Parts(real, apply(left.imag, right.imag))
        return Parts(real, _negated(right.imag) if right.imag and operator == "-" else left.imag or right.imag)
    if left.imag and not right.imag and operator in ("*", "/"):
        return Parts(real, apply(left.imag, right.real))
    if right.imag and not left.imag and operator == "*":
        return Parts(real, apply(left.real, right.imag))
    raise Unsupported(f"it uses `{operator}` on complex numbers, whose special cases depend on the compiler")
