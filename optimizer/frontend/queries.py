"""Lower what a program does with the `lists` of a C++ library.

An iterator or a descriptor is a value that the IR only passes on, and a call that looks at a structure is a `Query`:
its own text, which an inspector will run. A counting iterator is its integer.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.listtree import is_dereference, is_number, is_the_librarys
from optimizer.frontend.typetable import ClangType, Unsupported, is_record, is_reference, pointee
from optimizer.ir.expr import ZERO, Apply, Const, Element, Expr, Symbol
from optimizer.ir.lists import POSITION, RANGE, Query
from optimizer.ir.simplify import convert, fold
from optimizer.ir.types import SIZE, VOID, Field, Int, Pointer, Type

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions
    from optimizer.frontend.unit import Unit

_TAGS = ("ENUM_CONSTANT_DECL", "FIELD_DECL")
_SEARCH_DEPTH = 4


@dataclass(frozen=True)
class _Text:
    text: str
    arguments: tuple[Expr, ...] = ()
    size: str = ""
    """For a structure, the text that gives the number of its keys."""
    is_structure: bool = False

    @property
    def object(self) -> str:
        """As it stands before a `.` or a `[`."""
        return f"({self.text})" if self.text[0] == "*" else self.text


class Queries:
    def __init__(self, unit: Unit, lower: Expressions) -> None:
        self._unit = unit
        self._lower = lower

    def call(self, node: Node, call: Written) -> Expr | None:
        """None if it has nothing to do with lists."""
        unit, lower = self._unit, self._lower
        role, name = unit.role(call.declaration), unit.qualified(call.declaration)
        if call.receiver and is_the_librarys(call, unit) and is_dereference(call, unit):
            self._note_type(call.receiver.bare.type)
            return self.entry(lower.scalar(call.receiver), call.declaration)
        if not role.kind or (role.kind in ("wraps", "ties") and not unit.types.is_listed(node.type)):
            return None
        self._note(call.declaration)
        if lower.type_of(node.type) == RANGE:
            self.store(held := Symbol("range", RANGE), node.type, node)
            return held
        operands = [call.receiver, *call.arguments] if call.receiver else call.arguments
        if role.kind in ("refers", "assigns") and operands and unit.types.role(operands[0].bare.type).kind == "arrays":
            return self._in_array(operands, name, is_store=role.kind == "assigns")
        if role.kind == "identities" and isinstance(own := lower.type_of(node.type), Int):
            return convert(lower.scalar(operands[0]), own)
        if role.kind == "assigns" and (stored := _assigned_type(call.declaration)) is not None:
            target = _value(self._spell(role.text, call, operands[:-1]), name, lower.type_of(stored), is_place=True)
            assert isinstance(target, Element)
            lower.assign(target, lower.scalar(operands[-1]))
            return Const(0, VOID)
        first = clang.canonical(operands[0].bare.type).get_declaration() if operands else None
        if role.kind == "refers" and first and first.spelling and unit.role(first).kind == "identities":
            self._note(first)
            if isinstance(type_ := lower.type_of(node.type), Int):
                return convert(lower.scalar(operands[-1]), type_)
        elif role.kind == "reads" or (role.kind == "refers" and is_reference(call.declaration.result_type)):
            self._note_type(node.type)
            is_place = is_reference(call.declaration.result_type)
            return _value(self._spell(name, call, operands), name, lower.type_of(node.type), is_place=is_place)
        raise Unsupported(f"it calls `{name}` in a way that no inspector can follow", "signature")

    def _in_array(self, operands: list[Node], name: str, *, is_store: bool) -> Expr:
        lower, types, class_ = self._lower, self._unit.types, clang.canonical(operands[0].bare.type)
        start, index = (class_.get_template_argument_type(at) for at in range(2))
        pointer = types.convert(start, lower.relies_on)
        is_plain = isinstance(pointer, Pointer) and is_number(pointer.target) and len(operands) == 2 + is_store
        if not (isinstance(pointer, Pointer) and is_plain and types.role(index).kind == "identities"):
            raise Unsupported(f"it calls `{name}` on a map that is no array of numbers by their keys", "signature")
        self._note_type(class_)
        first = Apply(Query("&(*{})[0]", 1, title="values", is_array=True), (lower.bind(operands[0].bare),), pointer)
        place = Element(first, convert(lower.scalar(operands[1]), SIZE), pointer.target)
        if is_store:
            lower.assign(place, lower.scalar(operands[2]))
        return Const(0, VOID) if is_store else place

    def entry(self, iterator: Expr, operator: clang.Cursor) -> Expr:
        """What `operator*` or `operator->` gives."""
        result, lower = operator.result_type, self._lower
        if not isinstance(iterator.type, Pointer):
            return lower.temporary(iterator)
        if iterator.type != POSITION:
            return lower.element(iterator, iterator.type.target)
        self._note_type(result)
        type_ = lower.type_of(pointee(result) if is_reference(result) else result)
        if clang.name_of(operator) == "operator->" and type_ != POSITION and isinstance(type_, Pointer):
            return Apply(Query("&*{}", 1, title="*"), (iterator,), type_)
        return _value(_Text("*{}", (iterator,)), "*", type_, is_place=is_reference(result) and type_ != POSITION)

    def ends(self, node: Node) -> tuple[Expr, Expr]:
        """Of a range, or of a structure that is one."""
        unit, lower, inner = self._unit, self._lower, node.bare
        self._note_type(inner.type)
        if unit.types.role(inner.type).kind == "structures":
            own = self._operand(inner)
            first, last = (
                _value(replace(own, text=f"{own.object}.{end}()", size=""), end, POSITION) for end in ("begin", "end")
            )
            return first, last
        self._note_type(iterator := clang.canonical(inner.type).get_template_argument_type(0))
        type_, call = lower.type_of(iterator), written(inner)
        if call is None or not (role := unit.role(call.declaration)).kind:
            whole = lower.address(lower.place(inner))
            first, last = (fold(Element(whole, ZERO, type_, (end,))) for end in _ends_of(inner.type))
            return first, last
        self._note(call.declaration)
        name, members = unit.qualified(call.declaration), list(clang.canonical(inner.type).get_fields())
        if role.kind == "wraps" and [lower.type_of(each.bare.type) for each in call.arguments] == [RANGE]:
            return self.ends(call.arguments[0])
        if role.kind == "wraps" and [lower.type_of(each.bare.type) for each in call.arguments] == [type_, type_]:
            return lower.scalar(call.arguments[0]), lower.scalar(call.arguments[1])
        if role.kind == "counts" and isinstance(type_, Int):
            return Const(0, type_), _value(self._spell(role.text, call, call.arguments), role.text, type_)
        if role.kind != "reads" or not isinstance(type_, Pointer) or len(members) != 2:
            raise Unsupported(f"the range of `{name}` is of no kind that an inspector can follow", "signature")
        own = self._spell(name, call, [call.receiver, *call.arguments] if call.receiver else call.arguments)
        unwrap = f".{model.pointer}" if (model := unit.types.model(iterator)) else ""
        first, last = (_asking(replace(own, text=f"{own.text}.{m.spelling}{unwrap}"), name, type_) for m in members)
        return first, last

    def store(self, target: Symbol | Element, declared: ClangType, node: Node) -> None:
        lower = self._lower
        for end, value in zip(_ends_of(declared), list(map(lower.temporary, self.ends(node))), strict=True):
            member = fold(Element(lower.address(target), ZERO, value.type, (end,)))
            assert isinstance(member, Element)
            lower.assign(member, value)

    def unpack(self, node: Node) -> None:
        lower, (*assignments, whole) = self._lower, node.children
        if (tie := written(Node.tree(node.cursor).children[0].bare)) is not None:
            self._note(tie.declaration)
        for each, value in zip(assignments, list(map(lower.temporary, self.ends(whole))), strict=True):
            if (target := lower.place(each.children[0])).type != value.type:
                raise Unsupported("it ties an iterator to a variable of another kind")
            lower.assign(target, value)

    def _spell(self, name: str, call: Written, operands: list[Node]) -> _Text:
        if call.name and any(clang.kind_of(c).endswith("_EXPR") for c in clang.children(call.name.cursor)[1:]):
            raise Unsupported(f"it gives `{name}` arguments in angle brackets", "signature")
        role = self._unit.routines.role(name, is_system=True)
        parts = [self._operand(each, is_key=role.kind == "refers") for each in operands]
        first, *rest = (part.text for part in parts)
        if (call.has_object and name.endswith("[]")) or (
            role.text == "[]" and len(rest) == 1 and parts[0].is_structure
        ):
            text = f"{parts[0].object}[{rest[0]}]"
        elif role.text == "[]" and len(rest) == 2:
            text = f"::{name}({first}, {rest[0]})[{rest[1]}]"
        elif call.has_object:
            text = f"{parts[0].object}.{call.declaration.spelling}({', '.join(rest)})"
        else:
            text = f"::{name}({', '.join((first, *rest))})"
        structures = [part for part in parts if part.is_structure]
        if len(structures) != 1 or (call.has_object and not call.receiver):
            raise Unsupported(f"it calls `{name}` on something that has no annotation", "unknown-call")
        return _Text(text, tuple(each for part in parts for each in part.arguments), structures[0].size)

    def _operand(self, node: Node, *, is_key: bool = False) -> _Text:
        """Keys get one type, so that a value has one text however its key was declared."""
        unit, lower, inner = self._unit, self._lower, node.bare
        is_arrow = isinstance(unit.types.convert(inner.type, set()), Pointer) and not unit.types.is_listed(inner.type)
        class_ = pointee(inner.type) if is_arrow else inner.type
        if (role := unit.types.role(class_)).kind == "structures":
            self._note_type(class_)
            if (call := written(inner)) and unit.role(call.declaration).kind == "refers" and not call.has_object:
                own = self._spell(unit.qualified(call.declaration), call, call.arguments)
                return replace(own, size=own.size * bool(role.text), is_structure=True)
            own = _Text("*{}", (lower.value(node) if is_arrow else lower.bind(inner),))
            return replace(
                own, size=role.text.format(own.object if "{}." in role.text else own.text), is_structure=True
            )
        named = inner.children[0].bare if inner.operator == "&" and inner.kind == "UNARY_OPERATOR" else inner
        if named.kind == "DECL_REF_EXPR" and clang.kind_of(named.referenced) in _TAGS:
            if tag := self._tag(named.referenced, is_address=named is not inner):
                return _Text(tag)
        elif (type_ := unit.types.convert(node.type, set())) == POSITION or unit.types.is_listed(inner.type):
            self._note_type(inner.type)
            return _Text("{}", (lower.scalar(node),))
        elif isinstance(type_, Int) and not type_.enum:
            return _Text(f"({(SIZE if is_key else type_).name}){{}}", (lower.scalar(node),))
        raise Unsupported(f"it passes a `{inner.type.spelling}`, a type that has no annotation", "unknown-call")

    def _tag(self, declaration: clang.Cursor, *, is_address: bool) -> str:
        """What names a property: an enumerator of the library's, or a pointer to a member."""
        unit, owner = self._unit, declaration.semantic_parent
        if clang.kind_of(declaration) == "ENUM_CONSTANT_DECL":
            return f"::{unit.qualified(owner)}({declaration.enum_value})" * clang.in_system_header(owner)
        field = unit.types.field(declaration, self._lower.relies_on)
        return f"&{field.owner.name}::{field.name}" * bool(is_address and field.owner.name and field.access == "public")

    def _note(self, used: clang.Cursor) -> None:
        self._unit.listed.setdefault(self._lower.origin, set()).add(self._unit.qualified(used))

    def _note_type(self, used: ClangType) -> None:
        if is_record(used):
            self._note(clang.canonical(used).get_declaration())


def _ends_of(range_: ClangType) -> list[Field]:
    """By the text that gives them."""
    members = [each.spelling for each in clang.canonical(range_).get_fields()]
    return [Field(name, RANGE) for name in (members if len(members) == 2 else ("begin()", "end()"))]


def _value(own: _Text, title: str, type_: Type, *, is_place: bool = False) -> Expr:
    if is_place:
        return Element(_asking(replace(own, text=f"&{own.text}"), title, Pointer(type_)), ZERO, type_)
    if type_ != POSITION and not is_number(type_):
        raise Unsupported(f"it keeps the result of `{title}`, which is neither a number nor an iterator")
    return _asking(own, title, type_)


def _asking(own: _Text, title: str, type_: Type) -> Apply:
    query = Query(own.text, 1, title=title)
    if any(isinstance(each.type, Int) for each in own.arguments):
        objects = tuple(at for at, each in enumerate(own.arguments) if _is_object(each))
        query = replace(query, size=own.size, sized=objects[: own.size.count("{}")])
    return Apply(query, own.arguments, type_)


def _is_object(argument: Expr) -> bool:
    return isinstance(argument.type, Pointer) and argument.type != POSITION


def _assigned_type(function: clang.Cursor, depth: int = _SEARCH_DEPTH) -> ClangType | None:
    """That of the number to which its instance assigns, itself or through a call."""
    nodes = list(Node.tree(body).walk()) if depth and (body := function.get_definition()) is not None else []
    if assignments := [node for node in nodes if node.operator == "="]:
        return assignments[0].type if len(assignments) == 1 else None
    calls = [call for node in nodes if (call := written(node)) and call.declaration.spelling == function.spelling]
    return _assigned_type(calls[0].declaration, depth - 1) if len(calls) == 1 else None
