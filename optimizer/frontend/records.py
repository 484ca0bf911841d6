"""Lower what is done to a whole object: initializing, copying and exchanging it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import Closure, key_of
from optimizer.frontend.cxxtree import written
from optimizer.frontend.generics import Generic
from optimizer.frontend.typetable import (
    ClangType,
    Unsupported,
    has_only_members,
    has_rows,
    is_array,
    is_plain_struct,
    is_record,
    is_reference,
    scalars_in,
)
from optimizer.ir.expr import ZERO, Apply, Binary, Element, Expr, Pure, Symbol, loads, symbols
from optimizer.ir.simplify import compare, constant, fold
from optimizer.ir.stmt import Clause
from optimizer.ir.types import LONG, Complex, Field, Int, Pointer, Real, Record, Type

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit
    from optimizer.frontend.variables import Variables

Place = Symbol | Element
_THIS = "this"
_ENDS = ("begin", "end")


class Records:
    takes_rows = False
    """Whether a member may be an array of arrays."""

    def __init__(self, unit: Unit, variables: Variables, lower: Expressions) -> None:
        self._unit = unit
        self._variables = variables
        self._lower = lower

    def store(self, target: Place, declared: ClangType, node: Node, *, alone: bool) -> None:
        lower, types, inner = self._lower, self._unit.types, node.bare
        while inner.kind == "CXX_FUNCTIONAL_CAST_EXPR":
            inner = inner.children[-1].bare
        call, model = written(inner), types.model(declared)
        if model and call and call.kind == "CONSTRUCTOR" and call.declaration.is_move_constructor():
            inner, call = call.arguments[0].bare, None
        if lower.type_of(inner.type) != target.type:
            raise Unsupported("it copies part of an object")
        if closure := self.closure_of(inner):
            for field, value in self.captures(closure, target.type, inner):
                lower.assign(self._member(target, field, value.type), value)
        elif inner.kind == "INIT_LIST_EXPR" and self._unit.is_cxx and not model:
            self._initialize(self._pinned(target), declared, inner, alone=alone)
        elif call and call.kind == "CONSTRUCTOR":
            if not (model and self._unit.template_kind(call.declaration)):
                raise Unsupported(f"it constructs a `{call.declaration.spelling}`", "unknown-call")
            Generic(self._unit, lower).construct(target, declared, call, self._unit.template_name(call.declaration))
        elif model:
            # What is left of a copy here is the handing over of an object that ends.
            source = lower.place(inner, alone=alone)
            Generic(self._unit, lower).pair("take", lower.address(target), lower.address(source), declared)
        else:
            source = lower.place(inner, alone=alone)
            self._copy(self._pinned(target), self._pinned(source), declared)

    def closure_of(self, node: Node) -> Closure | None:
        """If it is a lambda, or a variable that was declared as one."""
        closure = self._unit.closures.get(key_of(node.type) or 0)
        if closure is None or node.kind == "LAMBDA_EXPR":
            return closure
        declaration = node.referenced if node.kind == "DECL_REF_EXPR" else None
        return closure if declaration is not None and clang.kind_of(declaration) == "VAR_DECL" else None

    def captures(self, closure: Closure, owner: Type, use: Node) -> list[tuple[Field, Expr]]:
        """The members of the struct that stands for it."""
        assert isinstance(owner, Record)
        lower = self._lower
        if closure.obstacle:
            raise Unsupported(closure.obstacle)
        members = []
        for at, declaration in enumerate(closure.captured.values()):
            self._variables.check_visible(declaration, closure, use)
            members.append((_capture(at, declaration, owner), lower.address(lower.variable(declaration))))
        return [*members, (Field(_THIS, owner), lower.receiver)] if closure.uses_this and lower.receiver else members

    def captured(self, closure: Closure, pointer: Symbol, declaration: clang.Cursor) -> Element:
        """Within a lambda's body, where `pointer` leads to its struct."""
        assert isinstance(pointer.type, Pointer)
        assert isinstance(pointer.type.target, Record)
        at, type_ = list(closure.captured).index(clang.identity(declaration)), self._variables.of(declaration).type
        address = Element(pointer, ZERO, Pointer(type_), (_capture(at, declaration, pointer.type.target),))
        return Element(address, ZERO, type_)

    def captured_this(self, pointer: Symbol, owner: Type) -> Element:
        assert isinstance(pointer.type, Pointer)
        assert isinstance(pointer.type.target, Record)
        return Element(pointer, ZERO, Pointer(owner), (Field(_THIS, pointer.type.target),))

    def ends(self, range_: Node) -> tuple[Expr, Expr]:
        """The pointers from which and up to which a range-based `for` goes."""
        lower, inner = self._lower, range_.bare
        if is_array(inner.type) and not has_rows(inner.type) and (length := scalars_in(inner.type)):
            first = lower.value(inner)
            if inner.kind == "DECL_REF_EXPR":
                lower.relies_on |= self._unit.types.constants(inner.referenced)
            return first, fold(Binary("+", first, constant(length, LONG), first.type))
        if (model := self._unit.types.model(inner.type)) is None:
            raise Unsupported(f"it goes through a `{inner.type.spelling}`, which has no annotation", "unknown-call")
        pointer = lower.bind(inner)
        first, last = (Generic(self._unit, lower).method(f"{model.name}::{end}", pointer, inner.type) for end in _ENDS)
        return first, last

    def exchange(self, first: Place, second: Place, type_: ClangType, *, is_member: bool = False) -> None:
        """Objects that hold arrays are exchanged only where their numbers are equal, so that these stay fixed."""
        lower, model = self._lower, self._unit.types.model(type_)
        if first.type != second.type or is_array(type_):
            raise Unsupported("it exchanges arrays, or objects of two types")
        first, second = self._pinned(first, second), self._pinned(second, first)
        if isinstance(first.type, Int | Real) and is_member:
            equal = tuple(compare("==", part(first), part(second)) for part in (lambda place: place, _sign))
            origin = replace(lower.origin, routine="swap")
            lower.out += [Clause("requires", (test,), "equal numbers in both objects", origin) for test in equal]
        elif not isinstance(first.type, Record):
            held = lower.temporary(first)
            lower.assign(first, second)
            lower.assign(second, held)
        elif model and model.swap:
            Generic(self._unit, lower).pair("swap", lower.address(first), lower.address(second), type_)
        elif not model and has_only_members(type_):
            for member in clang.canonical(type_).get_fields():
                one, other = (self._field(place, member) for place in (first, second))
                self.exchange(one, other, member.type, is_member=is_member or self.has_arrays(type_))
        else:
            raise Unsupported(f"it exchanges two of `{type_.spelling}`, which has its own ways to copy or move")

    def has_arrays(self, type_: ClangType) -> bool:
        if self._unit.types.model(type_) or isinstance(self._unit.types.convert(type_, set()), Pointer):
            return True
        return is_record(type_) and any(self.has_arrays(each.type) for each in clang.canonical(type_).get_fields())

    def _initialize(self, target: Place, record: ClangType, values: Node, *, alone: bool) -> None:
        members = list(clang.canonical(record).get_fields())
        if not is_plain_struct(record) or len(members) != len(values.children):
            raise Unsupported("it holds an initializer in braces")
        for member, value in zip(members, values.children, strict=True):
            if is_array(member.type):
                raise Unsupported("it initializes a struct that holds an array")
            self._lower.store(self._field(target, member), member.type, value, alone=alone)

    def _pinned(self, place: Place, changed: Place | None = None) -> Place:
        """The same object, even if copying a member overwrites what leads to it, as in `*p = *p->next`."""
        if not any(loads(operand) or changed in symbols(operand) for operand in place.operands):
            return place
        return self._lower.element(self._lower.temporary(self._lower.address(place)), place.type)

    def _copy(self, target: Place, source: Place, record: ClangType) -> None:
        if self._unit.is_cxx and (not is_plain_struct(record) or self._unit.types.stands_in(record)):
            raise Unsupported("it copies an object")
        if key_of(record) in self._unit.closures:
            raise Unsupported("it copies a lambda")
        for member in clang.canonical(record).get_fields():
            if is_array(member.type):
                raise Unsupported("it copies a struct that holds an array")
            to, of = self._field(target, member), self._field(source, member)
            if isinstance(to.type, Complex):
                self._lower.complexes.copy(to, of)
            elif isinstance(to.type, Record):
                self._copy(to, of, member.type)
            else:
                self._lower.assign(to, of)

    def copy_numbers(self, target: Place, source: Place, record: ClangType, constructors: list[clang.Cursor]) -> None:
        """A struct such as a pair, which leaves its copies to the compiler and holds only numbers and pointers."""
        members = list(clang.canonical(record).get_fields())
        own = clang.children(clang.canonical(record).get_declaration())
        is_plain = all(each.is_copy_constructor() and each.is_default_method() for each in constructors)
        is_plain &= has_only_members(record) or (not own and any(map(clang.in_system_header, members)))
        if not is_plain or any(is_array(m.type) or is_record(m.type) or is_reference(m.type) for m in members):
            raise Unsupported(f"it copies each element of its range into a `{record.spelling}`")
        for member in members:
            self._lower.assign(self._field(target, member), self._field(source, member))

    def _field(self, place: Place, member: clang.Cursor) -> Element:
        field = self._unit.types.field(member, self._lower.relies_on)
        return self._member(place, field, self._lower.type_of(member.type))

    def _member(self, place: Place, field: Field, type_: Type) -> Element:
        member = fold(Element(self._lower.address(place), ZERO, type_, (field,)))
        assert isinstance(member, Element)
        return member


def _capture(position: int, declaration: clang.Cursor, owner: Record) -> Field:
    return Field(f"{declaration.spelling}_{position}", owner)


def _sign(number: Expr) -> Expr:
    """It tells -0.0 from 0.0."""
    if not isinstance(type_ := number.type, Real):
        return number
    return Apply(Pure("__builtin_copysign" + "f" * (type_.bits == 32), 1), (constant(1, type_), number), type_)
