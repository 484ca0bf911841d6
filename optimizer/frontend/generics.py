"""Lower the calls whose meanings are C++ templates.

An expression such as `y += a * x` becomes a small function that calls the meanings as the program calls the library.
The compiler then chooses among their overloads and works out their types. Whatever the library does not provide
stays the program's, and is an argument of that function.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import key_of
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.models import CALLBACK, STATEMENT, Model, Request, record_alias, routine_alias
from optimizer.frontend.typetable import ClangType, Unsupported, has_rows, is_reference, pointee
from optimizer.ir.expr import Element, Expr, Symbol
from optimizer.ir.function import Callee
from optimizer.ir.types import VOID, Int, Pointer, Real, Record

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit

_SEARCH_DEPTH = 4


class Generic:
    """Builds one request. Its arguments are lowered as they are met."""

    def __init__(self, unit: Unit, lower: Expressions) -> None:
        self._unit = unit
        self._lower = lower
        self._lines: list[str] = []
        self._parameters: list[str] = []
        self._arguments: list[Expr] = []
        self._routines: list[str] = []
        self._models: list[Model] = []
        self._records: dict[Record, Model | None] = {}
        self._callbacks: list[Callee] = []

    def call(self, node: Node, call: Written, *, alone: bool, wanted: bool) -> Expr:
        name, declaration = self._unit.template_name(call.declaration), call.declaration
        callee = self._instance(name, self._spell(call))
        given = (clang.canonical(parameter.type) for parameter in declaration.get_arguments())
        only_reads = call.has_object and declaration.is_const_method() and not self._callbacks
        only_reads &= all(pointee(type_).is_const_qualified() or not pointee(type_).spelling for type_ in given)
        value = self._run(callee, alone=alone or only_reads, wanted=wanted)
        if wanted and value.type != self._lower.type_of(node.type):
            raise Unsupported(f"it keeps the result of `{name}`, which is a `{node.type.spelling}`", "signature")
        return value

    def call_as(self, name: str, call: Written) -> Expr:
        text = f"{self._alias(name)}({', '.join(self._operands(call))})"
        return self._run(self._instance(name, text), alone=False, wanted=True)

    def construct(self, target: Symbol | Element, type_: ClangType, call: Written, name: str) -> None:
        operands = [self._by_reference(self._lower.address(target), type_), *self._operands(call)]
        self._run(self._instance(name, f"{self._alias(name)}({', '.join(operands)})"), alone=True, wanted=False)

    def method(self, name: str, pointer: Expr, type_: ClangType) -> Expr:
        """The value of a method that the text does not name, such as `begin`."""
        callee = self._instance(name, f"{self._alias(name)}({self._by_reference(pointer, type_)})")
        return self._run(callee, alone=True, wanted=True)

    def pair(self, method: str, first: Expr, second: Expr, type_: ClangType) -> None:
        """Runs a method of the struct that stands for the two objects."""
        text = f"{self._by_reference(first, type_)}.{method}({self._by_reference(second, type_)})"
        self._run(self._instance(f"{self._models[-1].name}::{method}", text), alone=True, wanted=False)

    def _instance(self, title: str, expression: str) -> Callee:
        function = f"decltype(auto) {STATEMENT}({', '.join(self._parameters)}) {{ return {expression}; }}"
        parts = (self._routines, self._models, self._records.items(), self._callbacks)
        request = Request(title, "\n".join([*self._lines, function]), *map(tuple, parts))  # type: ignore[arg-type]
        return self._unit.routines.templates.instantiate(request, self._lower.origin)

    def _run(self, callee: Callee, *, alone: bool, wanted: bool) -> Expr:
        assert callee.definition
        result, lower = callee.definition().result, self._lower
        arguments = self._arguments
        if self._callbacks:  # A lambda may change the variable that an argument names.
            arguments = [lower.temporary(each) if isinstance(each, Symbol) else each for each in arguments]
        returned = result.type if result else VOID
        value = lower.calls.emit(callee, tuple(arguments), returned, alone=alone, wanted=wanted)
        if wanted and result and result.spelling == "*" and isinstance(returned, Pointer):
            return lower.element(value, returned.target)
        return value

    def _alias(self, name: str) -> str:
        if name not in self._routines:
            self._routines.append(name)
        return routine_alias(self._routines.index(name))

    def _spell(self, call: Written) -> str:
        name, owner = self._unit.template_name(call.declaration), call.declaration.semantic_parent
        if call.name and sum(child.is_expression for child in call.name.children) > 1:
            raise Unsupported(f"it gives `{name}` arguments in angle brackets", "signature")
        operands, head = self._operands(call), self._alias(name)
        if call.has_object:
            if call.receiver is None:
                raise Unsupported(f"it calls `{name}` on a base class", "signature")
            operands.insert(0, self._object(call.receiver))
        elif call.kind == "CXX_METHOD":
            if call.receiver:
                raise Unsupported("it calls a static method through an object")
            head += f"<{self._type(owner.type)}>"
        return f"{head}({', '.join(operands)})"

    def _operands(self, call: Written) -> list[str]:
        """Without the default arguments."""
        parameters = [parameter.type for parameter in call.declaration.get_arguments()]
        pairs = zip(call.arguments, parameters, strict=False)
        return [self._operand(node, type_, call) for node, type_ in pairs if node.position[0]]

    def _operand(self, node: Node, parameter: ClangType, call: Written) -> str:
        inner, lower = node.bare, self._lower
        if inner.kind == "DECL_REF_EXPR" and (function := self._unit.callee(inner.referenced)):
            return self._callback(function, inner.referenced, None)
        if isinstance(lower.type_of(inner.type), Record):
            model = self._unit.types.model(inner.type)
            if model and not model.members and not any((made := written(n)) and made.name for n in inner.walk()):
                return f"{self._type(inner.type)}{{}}"
            if not model and not self._is_lazy(inner) and (method := _call_operator(call, inner.type)) is not None:
                callee = self._unit.callee(method)
                if callee and method.is_const_method():
                    return self._callback(callee, method, inner)
            return self._object(inner)
        if is_reference(parameter) and not pointee(parameter).is_const_qualified():
            return self._by_reference(lower.bind(node), node.type)
        return self._parameter(f"{self._type(node.type)} ", lower.scalar(node))

    def _object(self, node: Node) -> str:
        inner = node.bare
        if isinstance(self._lower.type_of(inner.type), Pointer):
            type_, pointer = pointee(inner.type), self._lower.value(node)
        elif self._is_lazy(inner) and (call := written(inner)):
            return self._spell(call)
        else:
            type_, pointer = inner.type, self._lower.bind(inner)
        model = self._unit.types.model(type_)
        if model is None or not model.members:
            raise Unsupported(f"it uses a `{type_.spelling}`, a type that has no annotation", "unknown-call")
        return self._by_reference(pointer, type_)

    def _is_lazy(self, node: Node) -> bool:
        """Whether it is a library's call whose result is no object of the program's."""
        call = written(node)
        if call is None or call.kind == "CONSTRUCTOR" or self._unit.template_kind(call.declaration) != "means":
            return False
        return not (is_reference(call.declaration.result_type) and self._unit.types.model(node.type))

    def _by_reference(self, pointer: Expr, type_: ClangType) -> str:
        return self._parameter(f"{self._type(type_)} &", pointer)

    def _parameter(self, type_: str, argument: Expr) -> str:
        name = f"a{len(self._parameters)}"
        self._parameters.append(type_ + name)
        self._arguments.append(argument)
        return name

    def _callback(self, callee: Callee, declaration: clang.Cursor, holder: Node | None) -> str:
        """A function object that passes each call on to the program's function."""
        name = f"{CALLBACK}{len(self._callbacks)}"
        self._callbacks.append(callee)
        types = [self._type(parameter.type) for parameter in declaration.get_arguments()]
        names = [f"p{at}" for at in range(len(types))]
        result, head = self._type(declaration.result_type), ", ".join(map(" ".join, zip(types, names, strict=True)))
        member = initializer = ""
        if holder:
            own = f"{self._type(holder.type)} *"
            member, initializer = f"{own}self;", self._parameter(own, self._lower.bind(holder))
            types, names = [own, *types], ["self", *names]
        forward = f"{result} operator()({head}) const {{ return {name}({', '.join(names)}); }}"
        self._lines += [f"{result} {name}({', '.join(types)});", f"struct {name}_object {{ {member} {forward} }};"]
        return f"{name}_object{{{initializer}}}"

    def _type(self, spelt: ClangType) -> str:
        """As the meanings know it."""
        types, spelt = self._unit.types, clang.canonical(spelt)
        if is_reference(spelt):
            return f"{self._type(pointee(spelt))}{' const' * pointee(spelt).is_const_qualified()} &"
        match type_ := self._lower.type_of(spelt):
            case Record():
                return self._record(type_, spelt)
            case Pointer():
                return self._pointer(spelt.get_template_argument_type(0) if types.is_iterator(spelt) else spelt)
            case Int(enum=True):
                raise Unsupported("it passes an enumeration to a template", "signature")
        assert isinstance(type_, Int | Real) or type_ == VOID
        return type_.name

    def _pointer(self, spelt: ClangType) -> str:
        if has_rows(spelt) or not pointee(spelt).spelling:
            raise Unsupported(f"it passes a `{spelt.spelling}` to a template", "signature")
        return f"{self._type(pointee(spelt))} *"

    def _record(self, record: Record, spelt: ClangType) -> str:
        if record not in self._records:
            model = self._unit.types.model(spelt)
            arguments = ", ".join(self._template_arguments(spelt)) if model else ""
            alias = record_alias(len(self._records))
            self._records[record] = model
            if model:
                self._models += [] if model in self._models else [model]
                self._lines.append(f"using {alias} = {model.spelling}{f'<{arguments}>' if arguments else ''};")
            else:
                self._lines.append(f"struct {alias} {{}};")
        return record_alias(list(self._records).index(record))

    def _template_arguments(self, spelt: ClangType) -> Iterator[str]:
        declaration = spelt.get_declaration()
        for at in range(spelt.get_num_template_arguments()):
            argument = spelt.get_template_argument_type(at)
            if argument.spelling.endswith("[]"):
                yield f"{self._type(pointee(argument))}[]"
            elif argument.spelling:
                yield self._type(argument) + " const" * argument.is_const_qualified()
            else:
                yield str(declaration.get_template_argument_value(at))


def _call_operator(call: Written, holder: ClangType) -> clang.Cursor | None:
    """The `operator()` of `holder` that the library calls. Only there is a generic lambda's instance to be found."""
    members = clang.children(clang.canonical(holder).get_declaration())
    match [member for member in members if member.spelling == "operator()"]:
        case [only] if clang.kind_of(only) == "CXX_METHOD":
            return only
    found: dict[int, clang.Cursor] = {}
    functions: Sequence[clang.Cursor] = [call.declaration]
    for _ in range(_SEARCH_DEPTH):
        bodies = (Node.tree(body) for function in functions if (body := function.get_definition()) is not None)
        calls = [each for body in bodies for node in body.walk() if (each := written(node))]
        for each in calls:
            if each.receiver and key_of(each.receiver.type) == key_of(holder):
                found[clang.identity(each.declaration)] = each.declaration
        passing = (each for each in calls if any(key_of(node.type) == key_of(holder) for node in each.arguments))
        functions = [each.declaration for each in passing if each.kind != "CONSTRUCTOR"]
    operators = [method for method in found.values() if method.spelling == "operator()"]
    return operators[0] if len(operators) == len(found) == 1 else None
