"""Lower calls. In C++, where so much is spelt as a call, a function that only returns a value is put in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import key_of
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.generics import Generic
from optimizer.frontend.models import SAME_ARRAY
from optimizer.frontend.spellings import is_function
from optimizer.frontend.streams import is_insertion, is_standard_stream, lower_insertion
from optimizer.frontend.typetable import ClangType, Unsupported, is_record, is_reference, pointee
from optimizer.ir.expr import ZERO, Address, Apply, Binary, Const, Element, Expr, Symbol, nodes, symbols
from optimizer.ir.function import Callee, Function
from optimizer.ir.handles import Accessor
from optimizer.ir.simplify import bound, constant, convert
from optimizer.ir.stmt import Assign, Block, Call, Jump, Naming, Source, Stmt
from optimizer.ir.types import INT, VOID, Int, Pointer, Real, Record, Type, is_scalar
from optimizer.ir.walk import statements

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit
    from optimizer.frontend.variables import Variables

_NON_FINITE = re.compile(r"__builtin_(inf|huge_val|nan)f?")
_MAX_NODES = 400
"""In an expression that takes the place of a call."""


class Calls:
    def __init__(self, unit: Unit, variables: Variables, lower: Expressions) -> None:
        self._unit = unit
        self._variables = variables
        self._lower = lower

    def lower(self, node: Node, *, alone: bool, wanted: bool) -> Expr:
        unit, lower, call = self._unit, self._lower, written(node)
        if call and call.kind == "CONSTRUCTOR":
            return lower.copy_of(node)
        if call and unit.is_cxx and (asked := lower.queries.call(node, call)) is not None:
            return asked
        if call and not wanted and is_insertion(call):
            lower.out.append(lower_insertion(unit, lower, call))
            return Const(0, VOID)
        if call and (kind := unit.template_kind(call.declaration)):
            if kind == "exchanges":
                return self._exchange(call)
            if not wanted and self._fills_empty(node, call):
                return Const(0, VOID)
            return self._generic(node, call, alone=alone, wanted=wanted)
        if call is None and node.children and is_function(type_ := _called_type(node.children[0])):
            return self._through_pointer(node, type_, alone=alone, wanted=wanted)
        if call is None or (callee := unit.callee(call.declaration)) is None:
            name = f"`{node.cursor.spelling}`" if node.cursor.spelling else "a function"
            raise Unsupported(f"it calls {name} through a pointer or a virtual table", "unknown-call")
        declaration = call.declaration
        if unit.is_cxx and not unit.is_instance and clang.template_of(declaration) is not None:
            lower.relies_on |= unit.types.template_values(declaration, call.name and call.name.cursor)
        if callee.name == "__builtin_expect":
            return lower.value(call.arguments[0], alone=alone)
        if callee.name == SAME_ARRAY and unit.is_instance:
            first, second = map(lower.scalar, call.arguments)
            return convert(Binary("same-array", first, second, INT), lower.type_of(node.type))
        if _NON_FINITE.fullmatch(callee.name) and (value := clang.evaluate(node.cursor)) is not None:
            return constant(value, lower.type_of(node.type))
        try:
            direct = self._lambda(call, callee)
            communicates = unit.routines.effects(callee) == "communicates"
            values = map(self._message_argument, call.arguments) if communicates else self._arguments(call)
            arguments = () if direct is not None else (*self._object(call), *values)
            returned = lower.type_of(declaration.result_type)
        except Unsupported as unsupported:
            raise unit.routines.why_opaque(callee) or unsupported from None
        pure = unit.routines.pure(callee, clang.span_of(declaration))
        is_numeric = all(isinstance(type_, Int | Real) for type_ in (returned, *(a.type for a in arguments)))
        if pure and (is_numeric or isinstance(pure, Accessor)):
            return Apply(pure, arguments, returned)
        result = direct or self.emit(callee, arguments, returned, alone=alone, wanted=wanted, naming=self._naming(call))
        if wanted and is_reference(declaration.result_type):
            return lower.element(result, lower.type_of(node.type))
        return result

    def _generic(self, node: Node, call: Written, *, alone: bool, wanted: bool) -> Expr:
        value, out = Generic(self._unit, self._lower).call(node, call, alone=alone, wanted=wanted), self._lower.out
        if call.declaration.is_move_assignment_operator_method() and out and isinstance(out[-1], Call):
            out[-1] = replace(out[-1], origin=replace(out[-1].origin, moves=True))
        return value

    def _through_pointer(self, node: Node, type_: ClangType, *, alone: bool, wanted: bool) -> Expr:
        unit, lower, (pointer, *operands) = self._unit, self._lower, node.children
        name = node.cursor.spelling or next((n.cursor.spelling for n in pointer.walk() if n.cursor.spelling), "")
        try:
            address = lower.scalar(pointer)
            arguments = (address, *self._values(operands, list(type_.argument_types())))
            returned = lower.type_of(type_.get_result())
        except Unsupported:
            raise Unsupported(f"it calls `{name}` through a pointer", "unknown-call") from None
        targets = cache(lambda: list(unit.targets.of(pointer, address.type)))
        callee = Callee(name, None, external=False, inline_copy=False, targets=targets)
        result = self.emit(callee, arguments, returned, alone=alone, wanted=wanted)
        return (
            lower.element(result, lower.type_of(node.type)) if wanted and is_reference(type_.get_result()) else result
        )

    def pointed_at(self, pointer: Node) -> Expr | None:
        """The value of `*call(...)`, if an annotation gives a meaning to just that."""
        call = written(pointer.bare)
        if call is None or call.has_object or not self._unit.template_kind(call.declaration):
            return None
        name = f"*{self._unit.template_name(call.declaration)}"
        has_meaning = self._unit.routines.templates.kind(name, is_system=True)
        return Generic(self._unit, self._lower).call_as(name, call) if has_meaning else None

    def emit(
        self,
        callee: Callee,
        arguments: tuple[Expr, ...],
        returned: Type,
        *,
        alone: bool,
        wanted: bool,
        naming: Naming | None = None,
    ) -> Expr:
        if function := self._formula(callee):
            values = dict(zip(function.parameters, arguments, strict=False))
            fits = [p.type for p in function.parameters] == [argument.type for argument in arguments]
            if fits and (value := self._evaluated(function, values)) is not None:  # type: ignore[arg-type]
                return value
        result = Symbol("result", returned) if wanted and returned != VOID else None
        # A template's meaning is trusted not to depend on the order within its expressions.
        is_sequenced = alone or self._unit.is_instance
        self._lower.out.append(Call(result, callee, arguments, is_sequenced, self._lower.origin, naming))
        return result or Const(0, VOID)

    def _naming(self, call: Written) -> Naming | None:
        unit, declaration = self._unit, call.declaration
        if unit.is_instance or call.kind != "FUNCTION_DECL" or clang.template_of(declaration) is not None:
            return None
        if unit.is_guest and declaration.linkage.name != "EXTERNAL":  # Each file has its own.
            return None
        parameters = [each.type for each in declaration.get_arguments()]
        if not declaration.spelling.isidentifier() or any(map(is_reference, parameters)):
            return None
        arguments = []
        for argument in call.arguments:
            inner, type_ = argument.bare, clang.canonical(argument.type)
            if inner.kind == "DECL_REF_EXPR" and is_standard_stream(inner.referenced):
                arguments.append(inner.referenced.spelling)
            elif unit.is_cxx and type_.kind.name == "ENUM":
                if not re.fullmatch(r"[\w:]+", name := type_.spelling):
                    return None
                arguments.append(f"(::{name}){{}}")
            else:
                arguments.append("{}")
        text = f"::{unit.qualified(declaration)}" if unit.is_cxx else declaration.spelling
        if clang.kind_of(declaration.lexical_parent) not in ("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC"):
            return None
        return Naming(
            text, clang.span_of(declaration.canonical), tuple(arguments), tuple(p.spelling for p in parameters)
        )

    def _fills_empty(self, node: Node, call: Written) -> bool:
        """The first assignment to a container that was declared empty is its construction."""
        if call.declaration.spelling != "operator=" or call.receiver is None:
            return False
        target = call.receiver.bare
        if (view := written(target)) and view.receiver and not view.arguments:
            target = view.receiver.bare
        model, lower = self._unit.types.model(target.type), self._lower
        if not (model and model.swap and is_record(call.arguments[0].type)):
            return False
        if not self._variables.is_first_value(target, node):
            return False
        name = f"{model.name}::{model.name.rpartition('::')[2]}"
        Generic(self._unit, lower).construct(lower.place(target), target.type, call, name)
        return True

    def _formula(self, callee: Callee) -> Function | None:
        function = self._unit.routines.body(callee) if self._unit.is_cxx else None
        if function is None or (self._unit.is_instance and not self._unit.routines.is_meaning(function)):
            return None
        return function if _returned(function) else None

    def _evaluated(self, function: Function, values: Mapping[Expr, Expr]) -> Expr | None:
        formula = _returned(function)
        assert formula
        value = bound(formula, values)
        if sum(1 for _ in nodes(value)) > _MAX_NODES:
            return None
        if not self._unit.routines.is_meaning(function):
            self._lower.helpers.add(function.span)
            for source in (stmt for stmt in statements(function.body) if isinstance(stmt, Source)):
                self._lower.relies_on |= source.relies_on
                self._lower.helpers |= source.helpers
        return value

    def _lambda(self, call: Written, callee: Callee) -> Expr | None:
        """The value of a lambda that is called by its name, if it needs no struct."""
        lower = self._lower
        closure = call.receiver and lower.records.closure_of(call.receiver.bare)
        if not (call.receiver and closure and (function := self._formula(callee))):
            return None
        own, *parameters = function.parameters
        captures = lower.records.captures(closure, lower.type_of(call.receiver.type), call.receiver)
        values: dict[Expr, Expr] = {Element(own, ZERO, value.type, (field,)): value for field, value in captures}
        with lower.collecting() as effects:
            values |= zip(parameters, self._arguments(call), strict=True)
        value = self._evaluated(function, values)
        if value is None or own in symbols(value):
            return None
        lower.out += effects
        return value

    def _exchange(self, call: Written) -> Expr:
        lower = self._lower
        operands = [call.receiver.bare, *call.arguments] if call.receiver else call.arguments
        if len(operands) != 2 or (call.has_object and not call.receiver):
            raise Unsupported("it exchanges the base class of an object")
        first, second = (operand.bare for operand in operands)
        type_ = first.type
        if call.has_object and isinstance(lower.type_of(type_), Pointer):
            type_ = pointee(type_)
            place = lower.element(lower.value(first), lower.type_of(type_))
        else:
            place = lower.place(first)
        other = lower.place(second)
        # A class's own `swap` goes through its members one by one.
        members = [each.referenced for each in (first, second) if each.kind == "MEMBER_REF_EXPR"]
        is_member = len(members) == 2 and clang.same(*members)
        is_member = is_member and lower.records.has_arrays(members[0].semantic_parent.type)
        lower.records.exchange(place, other, type_, is_member=is_member)
        return Const(0, VOID)

    def _object(self, call: Written) -> Iterator[Expr]:
        if call.has_object:
            owner = self._lower.type_of(call.declaration.semantic_parent.type)
            yield self._lower.object_of(call.receiver, owner)
        elif call.receiver:
            raise Unsupported("it calls a static method through an object")

    def _arguments(self, call: Written) -> Iterator[Expr]:
        return self._values(call.arguments, [parameter.type for parameter in call.declaration.get_arguments()])

    def _message_argument(self, operand: Node) -> Expr:
        """Its constants may be numbers or addresses that are cast to pointers. All of those lead to no data."""
        try:
            return self._lower.scalar(operand)
        except Unsupported:
            named = (self._variables.references.get(node) for node in operand.walk())
            is_own = any(each and (each.storage != "static" or not isinstance(each.type, Record)) for each in named)
            if is_own or operand.bare.kind != "CSTYLE_CAST_EXPR" or any(n.kind == "CALL_EXPR" for n in operand.walk()):
                raise
            return Const(0, Pointer(VOID))

    def _values(self, operands: list[Node], parameters: list[ClangType]) -> Iterator[Expr]:
        lower = self._lower
        for position, operand in enumerate(operands):
            if position < len(parameters) and is_reference(parameters[position]):
                yield lower.bind(operand)
            elif not isinstance(lower.type_of(operand.type), Record):
                yield lower.scalar(operand)
            elif key_of(operand.type) in self._unit.closures and not lower.records.closure_of(operand.bare):
                yield lower.place(operand.bare)  # Nothing changes a lambda, so a copy may be the lambda itself.
            else:
                yield lower.copy_of(operand)


def _called_type(pointer: Node) -> ClangType:
    return clang.canonical(pointer.type if is_function(pointer.type) else pointee(pointer.type))


def _flat(block: Block) -> Iterator[Stmt]:
    for stmt in block:
        yield from _flat(stmt.body) if isinstance(stmt, Source) and not stmt.pragma else (stmt,)


def _returned(function: Function) -> Expr | None:
    """Its result, if it does nothing but work that out from the values of its parameters."""
    match list(_flat(function.body)):
        case [Assign(target, value), Jump("return")] if target is function.result and is_scalar(target.type):
            places = (node.place for node in nodes(value) if isinstance(node, Address))
            own = {symbol for symbol in symbols(value) if symbol.storage in ("automatic", "receiver", "shape")}
            is_closed = own <= set(function.parameters) and own.isdisjoint(places)
            return value if is_closed and all(is_scalar(each.type) for each in function.parameters) else None
    return None
