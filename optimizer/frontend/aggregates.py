"""Lower what regions cannot hold, but walks of trees can: local arrays of any type, initializers in braces, copies of
structs with arrays in them, and constructors that only set members. The statement stays opaque to all else."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.records import Place, Records
from optimizer.frontend.typetable import (
    ClangType,
    Unsupported,
    has_only_members,
    has_rows,
    is_array,
    is_record,
    scalars_in,
)
from optimizer.ir.expr import Address, Element, Expr, Symbol
from optimizer.ir.simplify import constant
from optimizer.ir.types import LONG, Complex, Other, Pointer, Record

if TYPE_CHECKING:
    from optimizer.frontend.expressions import Expressions

MAX_LENGTH = 4096
_MAX_LISTED = 64
"""Elements that are set or copied one by one."""


@contextmanager
def with_aggregates(lower: Expressions) -> Iterator[Aggregates]:
    plain = lower.records
    lower.records = own = Aggregates(plain._unit, plain._variables, lower)
    try:
        yield own
    finally:
        lower.records = plain


class Aggregates(Records):
    takes_rows = True

    def declare(self, node: Node) -> bool:
        """Whether it is an automatic array or a struct's definition, which is then lowered."""
        lower = self._lower
        if node.kind == "STRUCT_DECL":  # Its variables fall into their members, so nothing need name it.
            lower.relies_on |= self._unit.types.constants(node.cursor)
            return True
        if node.kind != "VAR_DECL" or not is_array(node.type):
            return False
        symbol, length = self._variables.of(node.cursor), scalars_in(node.type) or 0
        has_attribute = any(child.cursor._kind_id in range(400, 500) for child in node.children)
        if symbol.storage != "automatic" or has_attribute or not (symbol.declared and 0 < length <= MAX_LENGTH):
            return False
        lower.relies_on |= {symbol.declared, *self._unit.types.constants(node.cursor)}
        memory = Symbol(symbol.name, lower.type_of(node.type), "array", declared=symbol.declared, length=length)
        lower.assign(symbol, memory)
        if (initializer := node.initializer) and not self._sets_nothing(initializer.bare, _scalar(node.type)):
            self._fill(memory, 0, node.type, initializer)
        return True

    def store(self, target: Place, declared: ClangType, node: Node, *, alone: bool) -> None:
        inner = node.bare
        while inner.kind in ("CXX_FUNCTIONAL_CAST_EXPR", "COMPOUND_LITERAL_EXPR"):
            inner = inner.children[-1].bare
        call = written(inner)
        if self._unit.types.model(declared) or self.closure_of(inner) or not has_only_members(declared):
            super().store(target, declared, node, alone=alone)
        elif inner.kind == "INIT_LIST_EXPR" or (call and call.kind == "CONSTRUCTOR" and not _copies(call)):
            made = Symbol("made", target.type)  # Its values may read the target.
            if call:
                self._construct(made, declared, call)
            else:
                self._members(made, declared, inner.children)
            self._copy(target, made, declared)
        else:
            super().store(target, declared, call.arguments[0] if call and _copies(call) else node, alone=alone)

    def _copy(self, target: Place, source: Place, record: ClangType) -> None:
        if self._unit.types.model(record) or not has_only_members(record) or self._unit.types.stands_in(record):
            raise Unsupported("it copies an object")
        for member in clang.canonical(record).get_fields():
            type_ = _scalar(member.type)
            for to, of in zip(self._parts(target, member), self._parts(source, member), strict=True):
                if isinstance(to.type, Complex):
                    raise Unsupported("it copies complex numbers")
                self._copy(to, of, type_) if isinstance(to.type, Record) else self._lower.assign(to, of)

    def _parts(self, place: Place, member: clang.Cursor) -> list[Element]:
        if not is_array(member.type):
            return [self._field(place, member)]
        return [_at(self._array(place, member), at) for at in range(_length(member.type))]

    def _array(self, place: Place, member: clang.Cursor) -> Expr:
        whole = self._field(place, member)
        return Address(replace(whole, type=Other("rows" if has_rows(member.type) else "array")), whole.type)

    def _set(self, place: Place, type_: ClangType, value: Node | None) -> None:
        """To zero, if there is no value."""
        if value:
            self._lower.store(place, type_, value, alone=False)
        elif is_record(type_):
            self._members(place, type_, ())
        else:
            self._lower.assign(place, constant(0, place.type))

    def _fill(self, first: Expr, start: int, type_: ClangType, values: Node | None) -> None:
        type_, length = clang.canonical(type_), _length(type_)
        listed = values.bare.children if values else []
        if (
            (values and values.bare.kind != "INIT_LIST_EXPR")
            or len(listed) > type_.element_count
            or any(map(_names, listed))
        ):
            raise Unsupported("it holds an initializer in braces")
        for at in range(type_.element_count):
            value, inner = listed[at] if at < len(listed) else None, type_.element_type
            if is_array(inner):
                self._fill(first, start + at * length // type_.element_count, inner, value)
            else:
                self._set(_at(first, start + at), inner, value)

    def _members(self, target: Place, record: ClangType, values: Sequence[Node]) -> None:
        members = list(clang.canonical(record).get_fields())
        names, given, at = [each.spelling for each in members], dict[str, Node](), 0
        is_zero = (
            len(values) == 1 and values[0].bare.kind == "INTEGER_LITERAL" and clang.evaluate(values[0].bare.cursor) == 0
        )
        for listed in () if is_zero else values:
            if named := _names(listed):
                at = names.index(named) if named in names else len(names)
            if at >= len(names) or names[at] in given:
                raise Unsupported("it holds an initializer in braces")
            given[names[at]], at = listed.children[-1] if named else listed, at + 1
        for member in members:
            value = given.get(member.spelling)
            if value is None and self._unit.is_cxx and not _is_bare(member):
                raise Unsupported("it holds an initializer in braces")
            if is_array(member.type):
                self._fill(self._array(target, member), 0, member.type, value)
            else:
                self._set(self._field(target, member), member.type, value)

    def _construct(self, target: Place, record: ClangType, call: Written) -> None:
        """Its body is empty, and it sets each member to a parameter, to a number or not at all."""
        lower, definition = self._lower, call.declaration.get_definition() or call.declaration
        refusal = Unsupported(f"it constructs a `{call.declaration.spelling}`", "unknown-call")
        parts, parameters = Node.tree(definition).children, list(definition.get_arguments())
        is_empty = bool(parts) and parts[-1].kind == "COMPOUND_STMT" and not parts[-1].children
        if not (is_empty or definition.is_default_method()) or len(parameters) != len(call.arguments):
            raise refusal
        if any(each.kind == "TYPE_REF" and later.is_expression for each, later in pairwise(parts)):
            raise refusal
        lower.relies_on.add(clang.span_of(definition))
        values = {
            clang.identity(p): lower.temporary(lower.scalar(a)) for p, a in zip(parameters, call.arguments, strict=True)
        }
        setting = {a.cursor.spelling: b for a, b in pairwise(parts) if a.kind == "MEMBER_REF"}
        for member in clang.canonical(record).get_fields():
            value = setting.get(member.spelling) or _default(member)
            if value is None and not _is_bare(member):
                raise refusal
            if value is None:
                for part in self._parts(target, member):
                    self._set(part, _scalar(member.type), None)
                continue
            inner = (
                value.bare.children[0].bare
                if value.bare.kind == "INIT_LIST_EXPR" and len(value.bare.children) == 1
                else value.bare
            )
            given = values.get(clang.identity(inner.referenced)) if inner.kind == "DECL_REF_EXPR" else None
            if is_array(member.type) or not (given or all(each.kind != "DECL_REF_EXPR" for each in inner.walk())):
                raise refusal
            if not given and clang.evaluate(inner.cursor) is None and inner.kind != "CXX_NULL_PTR_LITERAL_EXPR":
                raise refusal
            lower.assign(self._field(target, member), given or lower.scalar(inner))

    def _sets_nothing(self, initializer: Node, element: ClangType) -> bool:
        """C++ sees a constructor's call in `entry stack[64];`."""
        call = written(initializer)
        is_default = call is not None and call.kind == "CONSTRUCTOR" and not call.arguments
        return is_default and clang.canonical(element).is_pod()


def _scalar(type_: ClangType) -> ClangType:
    return _scalar(clang.canonical(type_).element_type) if is_array(type_) else type_


def _length(array: ClangType) -> int:
    if not 0 < (length := scalars_in(array) or 0) <= _MAX_LISTED:
        raise Unsupported("it sets or copies a long array")
    return length


def _at(first: Expr, index: int) -> Element:
    assert isinstance(first.type, Pointer)
    return Element(first, constant(index, LONG), first.type.target)


def _copies(call: Written) -> bool:
    declaration = call.declaration
    return call.kind == "CONSTRUCTOR" and bool(declaration.is_copy_constructor() or declaration.is_move_constructor())


def _names(value: Node) -> str:
    """The member that a designator names, or `?` for another designator."""
    if value.kind != "UNEXPOSED_EXPR" or len(value.children) < 2:
        return ""
    is_member = len(value.children) == 2 and value.children[0].kind == "MEMBER_REF"
    return str(value.children[0].cursor.spelling) if is_member else "?"


def _default(member: clang.Cursor) -> Node | None:
    values = [] if is_array(member.type) else [each for each in Node.tree(member).children if each.is_expression]
    return values[-1] if values else None


def _is_bare(member: clang.Cursor) -> bool:
    """Whether nothing but zero is put in it if the text gives it no value."""
    expressions = sum(each.is_expression for each in Node.tree(member).children)
    sizes, type_ = 0, clang.canonical(member.type)
    while is_array(type_):
        sizes, type_ = sizes + 1, type_.element_type
    is_listed = any(each.kind == "INIT_LIST_EXPR" for each in Node.tree(member).children)
    return expressions <= sizes and not is_listed and (not is_record(type_) or type_.is_pod())
