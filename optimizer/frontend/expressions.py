"""Lower expressions. Their side effects become statements, which run before the pure expression that is left."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.bases import upcast
from optimizer.frontend.calls import Calls
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import Closure
from optimizer.frontend.complexes import Complexes
from optimizer.frontend.listtree import UNPACK, UNSET
from optimizer.frontend.queries import Queries
from optimizer.frontend.records import Records
from optimizer.frontend.spellings import is_function
from optimizer.frontend.typetable import (
    ClangType,
    Unsupported,
    has_rows,
    has_values,
    is_array,
    is_reference,
    pointee,
    scalars_in,
)
from optimizer.frontend.variables import Variables
from optimizer.ir.expr import (
    COMPARISONS,
    FALSE,
    ZERO,
    Address,
    Binary,
    Const,
    Element,
    Expr,
    Select,
    Symbol,
    Text,
    Unary,
)
from optimizer.ir.lists import RANGE
from optimizer.ir.simplify import constant, convert, fold, negate, number, truth
from optimizer.ir.stmt import Assign, Call, If, Origin, Stmt
from optimizer.ir.types import (
    INT,
    LONG,
    VOID,
    Code,
    Complex,
    Int,
    Other,
    Pointer,
    Real,
    Record,
    Span,
    Type,
    is_code,
    is_scalar,
)
from optimizer.ir.walk import assigned

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_LITERALS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR")
_CASTS = ("CSTYLE_CAST_EXPR", *(f"CXX_{kind}_CAST_EXPR" for kind in ("STATIC", "FUNCTIONAL", "CONST", "REINTERPRET")))
_PLACES = ("DECL_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR", "MEMBER_REF_EXPR")
_BUILD_STRINGS = frozenset({"__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__DATE__", "__TIME__", "__TIMESTAMP__"})
_DESCRIPTIONS = {
    "StmtExpr": "a statement inside an expression",
    "UNEXPOSED_EXPR": "a kind of expression that is not modelled",
    "INIT_LIST_EXPR": "an initializer in braces",
}


class Expressions:
    """Where a method takes `alone`, it says that nothing else in the full expression can observe a call's effects."""

    def __init__(self, unit: Unit, variables: Variables, origin: Origin) -> None:
        self._unit = unit
        self._variables = variables
        self.calls = Calls(unit, variables, self)
        self.records = Records(unit, variables, self)
        self.queries = Queries(unit, self)
        self.complexes = Complexes(unit, self)
        self.receiver: Expr | None = None
        self.closure: tuple[Closure, Symbol] | None = None
        """In a lambda's body: the lambda, and the pointer to its struct."""
        self.helpers: set[Span] = set()
        self.origin = origin
        self.out: list[Stmt] = []
        self.relies_on: set[Span] = set()

    @contextmanager
    def collecting(self) -> Iterator[list[Stmt]]:
        outer, self.out = self.out, []
        try:
            yield self.out
        finally:
            self.out = outer

    def type_of(self, type_: ClangType) -> Type:
        converted = self._unit.types.convert(type_, self.relies_on)
        if isinstance(converted, Other) and converted != VOID:
            raise Unsupported(f"it uses a value of the type `{type_.spelling}`")
        return converted

    def effect(self, node: Node) -> None:
        """Evaluates it and drops its value."""
        operator = node.operator
        if node.kind == "PAREN_EXPR" or (node.kind in _CASTS and self.type_of(node.type) == VOID):
            self.effect(node.children[-1])
        elif node.is_implicit:
            self.effect(node.children[0])
        elif node.kind == UNPACK:
            self.queries.unpack(node)
        elif operator == ",":
            for child in node.children:
                self.effect(child)
        elif node.kind == "CALL_EXPR":
            if not self.complexes.assigns(node):
                self.calls.lower(node, alone=True, wanted=False)
        elif node.assigns:
            self._assignment(node, alone=True, wanted=False)
        elif node.kind == "CONDITIONAL_OPERATOR":
            condition = self.condition(node.children[0])
            with self.collecting() as then:
                self.effect(node.children[1])
            with self.collecting() as orelse:
                self.effect(node.children[2])
            self.out.append(If(condition, tuple(then), tuple(orelse), self.origin))
        else:
            self.value(node, alone=True)

    def condition(self, node: Node, *, alone: bool = True) -> Expr:
        return truth(self.scalar(node, alone=alone))

    def store(self, target: Symbol | Element, declared: ClangType, node: Node, *, alone: bool = True) -> None:
        """Initializes or assigns `target`. A struct is copied member by member."""
        if is_reference(declared):
            self.assign(target, self.bind(node))
        elif isinstance(target.type, Complex) and not self._unit.is_instance:
            self.complexes.store(target, node, alone=alone)
        elif node.bare.kind == UNSET and isinstance(target.type, Record):
            pass
        elif target.type == RANGE:
            self.queries.store(target, declared, node)
        elif isinstance(target.type, Record):
            self.records.store(target, declared, node, alone=alone)
        else:
            self.assign(target, self.scalar(node, alone=alone))

    def assign(self, target: Symbol | Element, value: Expr) -> None:
        is_own = isinstance(target, Symbol) and target.storage == "automatic" and not target.exposed
        if isinstance(target.type, Int) and target.type.enum and self._unit.is_cxx and not is_own:
            raise Unsupported("it assigns to an enumeration")
        self.out.append(Assign(target, self._convert(value, target.type), self.origin))

    def value(self, node: Node, *, alone: bool = False) -> Expr:
        kind, operator = node.kind, node.operator
        if kind == "PAREN_EXPR" or operator == "__extension__":
            return self.value(node.children[0], alone=alone)
        if kind == "STRING_LITERAL":
            return self._string(node)
        if kind in ("GNU_NULL_EXPR", "CXX_NULL_PTR_LITERAL_EXPR"):
            return Const(0, Pointer(VOID))
        type_ = self.type_of(node.type)
        if kind == UNSET and is_scalar(type_):
            return Const(0, type_)
        if node.is_implicit or kind in _CASTS:
            return self._cast(node, type_, alone=alone)
        if kind == "UNEXPOSED_EXPR" and not node.children and self._unit.is_instance:  # A default argument.
            return self._literal(node, type_)
        if kind == "UNEXPOSED_EXPR" and isinstance(type_, Int | Real) and self._is_empty_call(node):  # `T()`
            return constant(0, type_)
        if kind in _LITERALS or kind == "CXX_UNARY_EXPR":
            return self._literal(node, type_)
        if kind == "DECL_REF_EXPR" and node not in self._variables.references:
            if is_code(type_):
                return self._unit.targets.address(node.referenced)
            return self._enumerator(node, type_)
        if kind == "UNARY_OPERATOR" and is_function((node if operator == "*" else node.children[0]).type):
            return self.value(node.children[0])
        if operator == "*" and kind == "UNARY_OPERATOR" and (pointed := self.calls.pointed_at(node.children[0])):
            return pointed
        if kind in _PLACES or operator == "*" and kind == "UNARY_OPERATOR":  # noqa: RUF021
            return self._array(node, type_) if is_array(node.type) else self.place(node)
        if kind == "CXX_THIS_EXPR" and self.receiver:
            return self.receiver
        if kind in ("CALL_EXPR", "UNARY_OPERATOR") and isinstance(type_, Real) and (part := self.complexes.part(node)):
            return part
        if kind == "CALL_EXPR":
            return self.calls.lower(node, alone=alone, wanted=True)
        if kind == "INIT_LIST_EXPR" and isinstance(type_, Int | Real) and len(node.children) < 2:
            return self._convert(self.scalar(node.children[0], alone=alone) if node.children else FALSE, type_)
        if kind == "CONDITIONAL_OPERATOR":
            return self._select(node, type_, alone=alone)
        if node.assigns:
            return self._assignment(node, alone=alone, wanted=True)
        if kind == "UNARY_OPERATOR":
            return self._unary(node, operator, type_, alone=alone)
        if kind == "BINARY_OPERATOR":
            return self._binary(node, operator, type_, alone=alone)
        raise Unsupported(f"it holds {_describe(kind)}")

    def place(self, node: Node, *, alone: bool = False) -> Symbol | Element:
        if node.kind == "PAREN_EXPR":
            return self.place(node.children[0])
        type_ = self.type_of(node.type)
        if symbol := self._variables.references.get(node):
            declaration = node.referenced
            self.type_of(declaration.type)
            self._rely_on_qualifiers(node)
            if symbol.declared:
                self.relies_on.add(symbol.declared)
            if has_rows(declaration.type) or (self._unit.is_cxx and self._is_sized(declaration.type)):
                self.relies_on |= self._unit.types.constants(declaration)
            if symbol in self._variables.foreign:
                raise Unsupported(f"it uses `{symbol.name}`, which is declared `extern` inside the function")
            if declaration.access_specifier.name in ("PRIVATE", "PROTECTED"):
                raise Unsupported(f"it uses the static member `{symbol.name}`, which is not public")
            variable = self.variable(declaration)
            return Element(variable, ZERO, type_) if is_reference(declaration.type) else variable
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            return self.element(self._subscript(node), type_)
        if node.kind == "UNARY_OPERATOR" and node.operator == "*":
            return self.element(self.value(node.children[0]), type_)
        if node.kind == "MEMBER_REF_EXPR" and clang.kind_of(node.referenced) == "FIELD_DECL":
            field = self._unit.types.field(node.referenced, self.relies_on)
            operand = next((child for child in node.children if child.is_expression), None)
            if field.is_reference:
                pointer = self.type_of(node.referenced.type)
                return self.element(fold(Element(self.object_of(operand, field.owner), ZERO, pointer, (field,))), type_)
            if field.is_getter and isinstance(type_, Pointer):
                type_ = Pointer(type_.target, const=True)
            return _as_place(fold(Element(self.object_of(operand, field.owner), ZERO, type_, (field,))))
        if node.kind == "CALL_EXPR":
            return _as_place(self.calls.lower(node, alone=alone, wanted=True))
        if part := self.complexes.place(node):
            return part
        raise Unsupported(f"it holds {_describe(node.kind)}")

    def _rely_on_qualifiers(self, name: Node) -> None:
        """In another build, the `T` of `T::name` may be another instance of its template."""
        for qualifier in clang.children(name.cursor) if self._unit.is_cxx else ():
            self.relies_on |= self._unit.types.constants(qualifier)

    def _is_sized(self, type_: ClangType) -> bool:
        """A library's objects tell their sizes at run time."""
        return has_values(type_) and not any(map(self._unit.types.model, (type_, pointee(type_))))

    def scalar(self, node: Node, *, alone: bool = False) -> Expr:
        value = self.value(node, alone=alone)
        if not is_scalar(value.type):
            raise Unsupported(f"it uses a value of the type `{node.type.spelling}`")
        return value

    def variable(self, declaration: clang.Cursor) -> Symbol | Element:
        """For a reference, the pointer that it stands for."""
        if self.closure and clang.identity(declaration) in self.closure[0].captured:
            return self.records.captured(*self.closure, declaration)
        return self._variables.of(declaration)

    def object_of(self, operand: Node | None, owner: Type) -> Expr:
        """A pointer to the object whose member this is."""
        if operand is None:
            pointer = self.receiver
        elif isinstance(self.type_of(operand.type), Pointer):
            pointer = self.value(operand)
        else:
            pointer = self.bind(operand.bare)
        if pointer is None:
            raise Unsupported("it uses a member of an unnamed struct")
        return self._as_base(pointer, owner)

    def _as_base(self, pointer: Expr, base: Type) -> Expr:
        if pointer.type == Pointer(base):
            return pointer
        if not (self._unit.is_cxx and isinstance(base, Record)) or self._unit.is_instance:
            raise Unsupported("it uses a member of a base class or of an unnamed struct")
        return upcast(pointer, base, self._unit.types, self.relies_on)

    def copy_of(self, node: Node) -> Symbol:
        """Of a struct."""
        copy = Symbol("copy", self.type_of(node.type))
        self.store(copy, node.type, node, alone=False)
        return copy

    def address(self, place: Symbol | Element) -> Expr:
        if isinstance(place.type, Int) and place.type.enum:
            raise Unsupported("it takes the address of an enumeration")
        return fold(Address(place, Pointer(place.type)))

    def element(self, pointer: Expr, type_: Type) -> Symbol | Element:
        if pointer.type != Pointer(type_):
            raise Unsupported("it reaches memory through a pointer of another type")
        return _as_place(fold(Element(pointer, ZERO, type_)))

    def bind(self, node: Node) -> Expr:
        """The pointer that a reference stands for."""
        inner = node.bare
        is_same = self.type_of(inner.type) == self.type_of(node.type)
        is_struct = isinstance(self.type_of(node.type), Record)
        is_place = self._is_object(inner) or (is_struct and inner.kind == "CALL_EXPR")
        if is_struct and is_place and not is_same and not isinstance(self.type_of(inner.type), Complex):
            return self._as_base(self.bind(inner), self.type_of(node.type))
        if is_same and is_place and not (is_struct and self.records.closure_of(inner)):
            return self.address(self.place(inner))
        if is_same and inner.kind == "CONDITIONAL_OPERATOR" and (chosen := self._chosen_object(inner)):
            return chosen
        if inner.kind == "CONDITIONAL_OPERATOR" or inner.assigns or inner.operator == ",":
            raise Unsupported("it binds a reference to the result of an operator")
        return self.address(self.copy_of(node) if is_struct else self.temporary(self.scalar(node)))

    def _chosen_object(self, choice: Node) -> Expr | None:
        """Of `c ? a : b`, where both are objects of one type. Else a conversion stands around one of them."""
        if not all(map(self._is_object, choice.children[1:])):
            return None
        condition = self.condition(choice.children[0], alone=False)
        with self.collecting() as effects:
            then, orelse = map(self.bind, choice.children[1:])
        return None if effects else fold(Select(condition, then, orelse, then.type))

    def _is_object(self, node: Node) -> bool:
        """Whether it is an lvalue. Where one is read, an implicit conversion stands around it."""
        while node.kind == "PAREN_EXPR":
            node = node.children[0]
        if node.kind == "DECL_REF_EXPR":
            return node in self._variables.references
        if node.kind == "CALL_EXPR":
            return (called := node.referenced) is not None and is_reference(called.result_type)
        return node.kind in _PLACES or (node.kind == "UNARY_OPERATOR" and node.operator == "*")

    def temporary(self, value: Expr) -> Symbol:
        held = Symbol("held", value.type)
        self.assign(held, value)
        return held

    def _array(self, node: Node, type_: Type) -> Expr:
        """A pointer to its first scalar."""
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            return self._subscript(node)
        if node.kind == "UNARY_OPERATOR":
            return self.value(node.children[0])
        place = self.place(node)
        if isinstance(place, Symbol) or (node.kind == "DECL_REF_EXPR" and not is_reference(node.referenced.type)):
            return place
        if not place.path or (has_rows(node.type) and not self.records.takes_rows):
            raise Unsupported("it uses a reference to an array, or a member that is an array of arrays")
        return Address(
            Element(place.base, place.index, Other("rows" if has_rows(node.type) else "array"), place.path), type_
        )

    def _subscript(self, node: Node) -> Expr:
        base, index = node.children
        if not isinstance(self.type_of(base.type), Pointer):
            base, index = index, base
        return self._move(self.value(base), self.scalar(index), base)

    def _move(self, pointer: Expr, steps: Expr, spelt: Node) -> Expr:
        if not isinstance(pointer.type, Pointer) or isinstance(pointer.type.target, Other | Code):
            raise Unsupported("it does arithmetic on a pointer to a type that is not modelled")
        row = scalars_in(pointee(spelt.type))
        if row is None:
            depth, root = 1, spelt.bare
            while root.kind == "ARRAY_SUBSCRIPT_EXPR" and is_array(root.type):
                depth, root = depth + 1, root.children[0].bare
            if root not in self._variables.references:
                raise Unsupported("it indexes an array of variable length that has no name")
            steps = Binary(
                "*", convert(steps, LONG), self._variables.shape(self._variables.references[root], depth), LONG
            )
        elif row != 1:
            steps = fold(Binary("*", convert(steps, LONG), Const(row, LONG), LONG))
        return fold(Binary("+", pointer, steps, pointer.type))

    def _cast(self, node: Node, type_: Type, *, alone: bool) -> Expr:
        operand = node.children[-1]
        if isinstance(type_, Record) and self.type_of(operand.type) == type_:
            return self.value(operand, alone=alone)
        if not node.is_implicit and isinstance(type_, Pointer) and has_rows(node.type):
            raise Unsupported("it casts to a pointer to arrays")
        if not node.is_implicit and self._unit.is_cxx and self._is_object(operand):
            raise Unsupported("it casts to a reference")
        value = self.scalar(operand, alone=alone)
        if node.is_implicit and self._unit.is_cxx and isinstance(type_, Pointer) and isinstance(value.type, Pointer):  # noqa: SIM102
            if isinstance(type_.target, Record) and isinstance(value.type.target, Record):
                return self._as_base(value, type_.target)
        return self._convert(value, type_)

    def _convert(self, value: Expr, type_: Type) -> Expr:
        if isinstance(value.type, Int | Real) and isinstance(type_, Int | Real):
            return convert(value, type_)
        if isinstance(type_, Pointer):
            if isinstance(value, Const) and value.value == 0:
                return Const(0, type_)
            if value.type == type_ or (isinstance(value.type, Pointer) and Pointer(VOID) in (type_, value.type)):
                return convert(value, type_)
            if isinstance(value.type, Pointer) and _part_of(value.type.target) == _part_of(type_.target):
                return convert(value, type_)
        elif isinstance(type_, Int) and type_.bits == 1 and is_scalar(value.type):
            return convert(truth(value), type_)
        raise Unsupported("it casts a pointer to another type")

    def _string(self, node: Node) -> Text:
        spelt, (file, _, start) = clang.name_of(node.cursor), node.position
        if not spelt.startswith('"'):
            raise Unsupported("it uses a wide string")
        if file and not self._unit.is_instance:
            text = self._unit.text_of(file)
            words = self._unit.words_reached(file, text.previous_boundary(start), text.code.find(b";", start))
            # A string that holds its file's name shows that, unless the name is escaped or a `#line` has changed it.
            is_renamed = any(each.name == "line" or each.name.isdigit() for each in text.directives)
            if re.fullmatch(r"[\w.+-]+", Path(file).name, re.ASCII) and not is_renamed:
                words -= {"__FILE__", "__FILE_NAME__"}
            if Path(file).name in spelt or words & _BUILD_STRINGS:
                raise Unsupported("it uses the name of its file or the time of its build", "macro")
        return Text(re.sub(r"(?<=\?)\?", r"\?", spelt[1:-1]), self.type_of(node.type))

    def _is_empty_call(self, node: Node) -> bool:
        span = clang.span_of(node.cursor)
        if not (self._unit.is_cxx and span.file) or any(child.is_expression for child in node.children):
            return False
        is_spelt = re.fullmatch(rb"[\w:]+\(\)", self._unit.text_of(span.file).code[span.start : span.end])
        return bool(is_spelt) and clang.evaluate(node.cursor) == 0

    def _literal(self, node: Node, type_: Type) -> Expr:
        value = clang.evaluate(node.cursor)
        if value is None or not isinstance(type_, Int | Real):
            raise Unsupported("it takes the size of an array of variable length")
        literal = constant(value, type_)
        if node.kind != "CXX_UNARY_EXPR":
            return self._unit.literals.symbolic(node, literal)
        self.relies_on |= self._unit.types.constants(node.cursor)
        for inner in node.walk():
            if inner.kind == "TYPE_REF" or inner.is_expression:
                measured = self._unit.types.convert(inner.type, self.relies_on)
                if isinstance(measured, Record) and measured.defined:
                    self.relies_on.add(measured.defined)
            if (symbol := self._variables.references.get(inner)) and symbol.declared:
                self.relies_on.add(symbol.declared)
        return literal

    def _enumerator(self, node: Node, type_: Type) -> Expr:
        declaration = node.referenced
        if declaration is None or clang.kind_of(declaration) != "ENUM_CONSTANT_DECL":
            is_argument = declaration is None or clang.kind_of(declaration) == "TEMPLATE_NON_TYPE_PARAMETER"
            is_known = self._unit.is_instance or (is_argument and isinstance(type_, Int))
            if is_known and (value := clang.evaluate(node.cursor)) is not None:
                return constant(value, type_)
            name = node.cursor.spelling
            raise Unsupported(f"it uses `{name}` as a value" if name else "it uses a template's argument")
        self.relies_on |= self._unit.types.constants(declaration.semantic_parent)
        self._rely_on_qualifiers(node)
        return constant(declaration.enum_value, type_)

    def _unary(self, node: Node, operator: str, type_: Type, *, alone: bool) -> Expr:
        operand = node.children[0]
        if operator == "&":
            # The operand's type does not tell: a parameter that is written as an array is a pointer.
            return self.value(operand) if has_rows(node.type) else self.address(self.place(operand))
        if operator == "!":
            return convert(negate(self.condition(operand, alone=alone)), type_)
        if operator not in ("+", "-", "~"):
            raise Unsupported(f"it uses the operator `{operator}`")
        value = self.scalar(operand, alone=alone)
        return value if operator == "+" else fold(Unary(operator, value, type_))

    def _binary(self, node: Node, operator: str, type_: Type, *, alone: bool) -> Expr:
        first, second = node.children
        if operator == ",":
            with self.collecting() as effects:
                self.effect(first)
            self.out += effects if alone else map(_unsequenced, effects)
            return self.value(second, alone=alone)
        if operator in ("&&", "||"):
            left = self.condition(first, alone=alone)
            with self.collecting() as effects:
                right = self.condition(second, alone=alone)
            if not effects:
                return convert(fold(Binary(operator, left, right, INT)), type_)
            result = self.temporary(left)
            then = (*effects, Assign(result, right, self.origin))
            self.out.append(If(truth(result) if operator == "&&" else negate(result), then, (), self.origin))
            return convert(result, type_)
        left = self.scalar(first, alone=alone and self._is_inert(second))
        right = self.scalar(second, alone=alone and self._is_inert(first))
        if operator in COMPARISONS:
            return convert(fold(Binary(operator, left, right, INT)), type_)
        if isinstance(right.type, Pointer):
            if operator == "+":
                return self._move(right, left, second)
            if has_rows(second.type) or right.type == Pointer(VOID):
                raise Unsupported("it subtracts pointers to arrays or to `void`")
        elif isinstance(left.type, Pointer):
            return self._move(left, right if operator == "+" else fold(Unary("-", convert(right, LONG), LONG)), first)
        if operator in ("<=>", ".*", "->*"):
            raise Unsupported(f"it uses the operator `{operator}`")
        return fold(Binary(operator, left, right, type_))

    def _is_inert(self, node: Node) -> bool:
        """Whether no call can change its value."""
        for inner in node.walk():
            symbol = self._variables.references.get(inner)
            if symbol and (symbol.exposed or symbol.spelling or symbol in self._variables.lent):
                return False
            if inner.kind in ("CALL_EXPR", *_PLACES[1:]) or (inner.kind == "UNARY_OPERATOR" and inner.operator == "*"):
                return False
        return True

    def _observes(self, operands: list[Node], effects: list[Stmt]) -> bool:
        """C++17 evaluates the right side of an assignment first; here the left side's effects come first."""
        changed = assigned(effects)
        return bool(changed) and any(self._variables.references.get(n) in changed for o in operands for n in o.walk())

    def _select(self, node: Node, type_: Type, *, alone: bool) -> Expr:
        condition = self.condition(node.children[0], alone=alone)
        with self.collecting() as then:
            left = self._convert(self.scalar(node.children[1], alone=alone), type_)
        with self.collecting() as orelse:
            right = self._convert(self.scalar(node.children[2], alone=alone), type_)
        if not then and not orelse:
            return fold(Select(condition, left, right, type_))
        result = Symbol("chosen", type_)
        sides = ((*then, Assign(result, left, self.origin)), (*orelse, Assign(result, right, self.origin)))
        self.out.append(If(condition, *sides, self.origin))
        return result

    def _assignment(self, node: Node, *, alone: bool, wanted: bool) -> Expr:
        operator, spelt = node.operator, node.children[0]
        earlier = len(self.out)
        target = self.place(spelt)
        if self._unit.is_cxx and self._observes(node.children[1:], self.out[earlier:]):
            raise Unsupported("its left side changes what its right side reads", "unsequenced")
        if isinstance(target.type, Pointer) and has_rows(spelt.type):
            raise Unsupported("it assigns a pointer to arrays")
        if isinstance(target.type, Complex) and node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" and not wanted:
            self.complexes.update(target, operator[:-1], node.children[1])
            return FALSE
        if operator == "=":
            # `*out = f()` is safe: only a call that writes pointers could move its target, and none is inlined.
            fixed = isinstance(target, Symbol) or all(self._is_inert(child) for child in spelt.bare.children)
            if not wanted:
                self.store(target, spelt.type, node.children[1], alone=alone and fixed)
                return FALSE
            new = self.scalar(node.children[1], alone=alone and fixed)
        else:
            if node.kind == "UNARY_OPERATOR":
                op = operator[-1]
                change: Expr = constant(1, INT)
            else:
                op, change = operator[:-1], self.scalar(node.children[1], alone=alone and self._is_inert(spelt))
            if isinstance(target.type, Pointer):
                new = self._move(target, change if op == "+" else fold(Unary("-", convert(change, LONG), LONG)), spelt)
            else:
                shifts = op in ("<<", ">>")
                common = _common(target.type, INT if shifts else change.type)
                new = fold(Binary(op, convert(target, common), change if shifts else convert(change, common), common))
        if not wanted:
            self.assign(target, new)
            return FALSE
        result = self.temporary(target if operator.startswith("x") else self._convert(new, target.type))
        self.assign(target, new if operator.startswith("x") else result)
        return result


def is_rare(condition: Node) -> bool:
    call = condition.bare
    if call.kind != "CALL_EXPR" or call.cursor.spelling != "__builtin_expect":
        return False
    expected = clang.evaluate(call.children[2].cursor)
    return expected is not None and number(constant(expected, LONG)) == 0


def _unsequenced(stmt: Stmt) -> Stmt:
    if isinstance(stmt, Call):
        return replace(stmt, sequenced=False)
    return stmt.map_blocks(lambda block: tuple(map(_unsequenced, block)))


def _as_place(expr: Expr) -> Symbol | Element:
    if not isinstance(expr, Symbol | Element):
        raise Unsupported("it takes a constant for an object")
    return expr


def _part_of(type_: Type) -> Type:
    return type_.part if isinstance(type_, Complex) else type_


def _common(left: Type, right: Type) -> Type:
    """C's usual arithmetic conversions."""
    reals = [type_ for type_ in (left, right) if isinstance(type_, Real)]
    if reals:
        return max(reals, key=lambda real: real.bits)
    if not isinstance(left, Int) or not isinstance(right, Int):
        raise Unsupported("it does arithmetic on a type that is not modelled")
    return max((INT if t.bits < 32 else t for t in (left, right)), key=lambda t: (t.bits, not t.signed))


def _describe(kind: str) -> str:
    if kind in _DESCRIPTIONS:
        return _DESCRIPTIONS[kind]
    words = kind.lower().removeprefix("cxx_").replace("_expr", " expression").replace("_", " ")
    return f"an {words}" if words[0] in "aeiou" else f"a {words}"
