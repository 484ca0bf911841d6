"""Tell the code that keeps to itself: timers, logs and their wrappers.

Such code neither loads a pointer from memory nor stores one there. So it reaches only the variables that it names and
what it is given, and it hands their addresses to nobody.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property, partial
from math import inf
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.streams import is_file, is_insertion, is_manipulator, is_standard_stream
from optimizer.frontend.typetable import ClangType, has_only_members, is_array, is_record, is_reference, pointee
from optimizer.ir.conduct import Conduct, State

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_PLACES = ("MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR")
_INERT = frozenset(
    """COMPOUND_STMT DECL_STMT IF_STMT NULL_STMT PARM_DECL TYPE_REF NAMESPACE_REF TEMPLATE_REF MEMBER_REF TYPEDEF_DECL
    TYPE_ALIAS_DECL USING_DIRECTIVE INTEGER_LITERAL FLOATING_LITERAL CHARACTER_LITERAL STRING_LITERAL PAREN_EXPR
    CXX_BOOL_LITERAL_EXPR CXX_NULL_PTR_LITERAL_EXPR GNU_NULL_EXPR CXX_UNARY_EXPR BINARY_OPERATOR CONDITIONAL_OPERATOR
    COMPOUND_ASSIGNMENT_OPERATOR""".split()  # noqa: SIM905
)
_CASTS = ("UNEXPOSED_EXPR", "CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR")
_IN_FUNCTIONS = ("RETURN_STMT", "CXX_THIS_EXPR", "SWITCH_STMT", "CASE_STMT", "DEFAULT_STMT", "BREAK_STMT")
_POINTER = 101


class _Open(Exception):
    """The code may do more."""


class FunctionConducts:
    def __init__(self, unit: Unit, function: clang.Cursor) -> None:
        self._unit = unit
        self._function = function
        self._whole: list[Conduct | None] = []

    def whole(self) -> Conduct | None:
        if not self._whole:
            self._whole.append(None)  # For a call of itself.
            if not _is_pointer(self._function.result_type) and not is_reference(self._function.result_type):
                found = _Reader(self._unit, self._function, is_whole=True).of(*self._parts)
                self._whole[0] = found and found | Conduct(helpers=frozenset([clang.span_of(self._function)]))
        return self._whole[0]

    def statement(self, start: int) -> Conduct | None:
        blocks = (node for part in self._parts for node in part.walk() if node.kind == "COMPOUND_STMT")
        found = [child for block in blocks for child in block.children if child.start == start]
        return _Reader(self._unit, self._function, is_whole=False).of(found[0]) if len(found) == 1 else None

    def is_timed(self, offset: int) -> bool:
        return self._first_clock_read < offset

    @cached_property
    def _first_clock_read(self) -> float:
        reader = _Reader(self._unit, self._function, is_whole=True)
        calls = ((node, call) for part in self._parts for node in part.walk() if (call := written(node)))
        return next((node.start for node, call in calls if (own := reader.of_callee(call)) and own.reads_clock), inf)

    @cached_property
    def _parts(self) -> list[Node]:
        return Node.tree(self._function).children


class _Reader:
    def __init__(self, unit: Unit, function: clang.Cursor, *, is_whole: bool) -> None:
        """Unless it reads the `function` as a whole, the variables of that function outlive the code."""
        self._unit = unit
        self._function = function
        self._is_whole = is_whole

    def of(self, *roots: Node) -> Conduct | None:
        found = Conduct()
        try:
            for node in (node for root in roots for node in root.walk()):
                found |= self._node(node)
        except _Open:
            return None
        return found

    def of_callee(self, call: Written) -> Conduct | None:
        unit, declaration = self._unit, call.declaration
        if _is_chrono(unit, declaration):
            return Conduct(reads_clock=declaration.spelling == "now")
        if is_insertion(call) or is_manipulator(unit, declaration):
            return Conduct(prints=True)
        if call.kind == "CONSTRUCTOR":
            return self._constructor(declaration)
        if call.kind == "CXX_METHOD" and declaration.is_default_method():
            return Conduct() if _is_simple(unit, declaration.semantic_parent.type) else None
        if (callee := unit.callee(declaration)) is None:
            return None
        if effects := unit.routines.effects(callee):
            is_known = effects in ("clock", "io", "pure")
            return Conduct(reads_clock=effects == "clock", prints=effects == "io") if is_known else None
        function = unit.routines.body(callee)
        return function.conducts.whole() if function and function.conducts else None

    def _constructor(self, declaration: clang.Cursor) -> Conduct | None:
        class_, definition = declaration.semantic_parent, declaration.get_definition()
        if not _is_simple(self._unit, class_.type):
            return None
        members = (Node.tree(member) for member in clang.canonical(class_.type).get_fields())
        defaults = [node for member in members for node in member.children if node.is_expression]
        found = _Reader(self._unit, declaration, is_whole=True).of(*defaults)
        if found is None or declaration.is_default_method():
            return found
        if definition is None or clang.in_system_header(definition):
            return None
        conducts = self._unit.lower(definition).conducts
        own = conducts.whole() if conducts else None
        return own and own | found

    def _node(self, node: Node) -> Conduct:
        kind = node.kind
        if kind == "DECL_REF_EXPR":
            return self._name(node)
        if kind == "VAR_DECL":
            is_closed = _is_simple(self._unit, node.type) or (self._is_whole and _is_automatic(node.cursor))
            _require(is_closed and (not is_record(node.type) or _is_simple(self._unit, node.type)))
            return Conduct() if self._is_whole else Conduct(written=frozenset([self._state(node.cursor)]))
        if kind == "CALL_EXPR":
            return self._call(node)
        if kind in _PLACES or node.operator == "*" and kind == "UNARY_OPERATOR":  # noqa: RUF021
            member = node.referenced if kind == "MEMBER_REF_EXPR" else None
            if member is None or clang.kind_of(member) == "FIELD_DECL":
                _require(not _is_pointer(node.type) and not (member is not None and is_reference(member.type)))
            is_own = kind == "MEMBER_REF_EXPR" and not any(child.is_expression for child in node.children)
            _require(self._is_whole or not is_own)
            _require(member is None or clang.kind_of(member) != "VAR_DECL")
        elif kind in _CASTS:
            operands = [child for child in node.children if child.is_expression]
            _require(len(operands) <= 1 and all(_keeps_kind(each, node) for each in operands))
        elif kind == "INIT_LIST_EXPR":
            _require(not any(_is_pointer(child.type) for child in node.children))
        elif kind == "DO_STMT":
            _require(node.children[1].bare.kind.endswith(("_LITERAL", "_LITERAL_EXPR")))
            _require(clang.evaluate(node.children[1].bare.cursor) == 0)
        else:
            _require(kind in _INERT or kind == "UNARY_OPERATOR" or (self._is_whole and kind in _IN_FUNCTIONS))
        return Conduct()

    def _call(self, node: Node) -> Conduct:
        if (call := written(node)) is None:  # It may be a copy that the compiler leaves out.
            _require(node.referenced is None and is_record(node.type) and len(node.children) == 1)
            _require(is_record(node.children[0].type))
            return Conduct()
        found = self.of_callee(call)
        has_defaults = any(not argument.position[0] for argument in call.arguments)
        if found is None or _is_pointer(node.type) or (has_defaults and not clang.in_system_header(call.declaration)):
            raise _Open
        return found

    def _name(self, use: Node) -> Conduct:
        declaration = use.referenced
        kind = "" if declaration is None else clang.kind_of(declaration)
        if kind not in ("VAR_DECL", "PARM_DECL"):
            # A function that is passed on might be called with anything.
            _require(kind == "ENUM_CONSTANT_DECL" or _is_called(use) or is_manipulator(self._unit, declaration))
            return Conduct()
        if is_standard_stream(declaration) or (self._is_whole and _is_automatic(declaration)):
            return Conduct()
        is_parameter_array = kind == "PARM_DECL" and is_array(declaration.type)
        _require(not (_is_pointer(declaration.type) or is_reference(declaration.type) or is_parameter_array))
        if clang.canonical(declaration.type).is_const_qualified() and not _is_automatic(declaration):
            return Conduct()
        states = frozenset([self._state(declaration)])
        return Conduct(read=states, written=frozenset() if _access(use) == "read" else states)

    def _state(self, variable: clang.Cursor) -> State:
        is_private = cache(partial(_is_private, self._unit, variable))
        return State(variable.spelling, clang.span_of(variable.canonical), is_private)


def _require(condition: object) -> None:
    if not condition:
        raise _Open


def _is_pointer(type_: ClangType) -> bool:
    """A `FILE` is the C library's own."""
    return bool(clang.canonical(type_)._kind_id == _POINTER) and not is_file(type_)


def _keeps_kind(operand: Node, cast: Node) -> bool:
    """An address stays one, and a number does."""
    if operand.bare.kind in ("GNU_NULL_EXPR", "CXX_NULL_PTR_LITERAL_EXPR") or _is_called(operand.bare):
        return True
    if _is_pointer(cast.type):
        is_null = operand.bare.kind == "INTEGER_LITERAL" and clang.evaluate(operand.bare.cursor) == 0
        is_function = clang.canonical(operand.type).kind.name.startswith("FUNCTION")
        return is_null or is_function or _is_pointer(operand.type) or is_array(operand.type)
    return not _is_pointer(operand.type) or clang.canonical(cast.type).spelling in ("bool", "_Bool", "void")


def _is_called(name: Node) -> bool:
    parent = name.parent
    while parent and parent.bare is name:
        parent = parent.parent
    call = written(parent) if parent else None
    return call is not None and call.name is name


def _is_automatic(variable: clang.Cursor) -> bool:
    if clang.kind_of(variable) == "PARM_DECL":
        return True
    is_local = clang.kind_of(variable.lexical_parent) in clang.FUNCTIONS
    return is_local and variable.storage_class.name not in ("STATIC", "EXTERN") and variable.tls_kind.value == 0


def _is_chrono(unit: Unit, declaration: clang.Cursor) -> bool:
    return (
        unit.is_cxx and clang.in_system_header(declaration) and unit.qualified(declaration).startswith("std::chrono::")
    )


def _is_simple(unit: Unit, type_: ClangType) -> bool:
    """Whether it holds only numbers, and nothing runs when it is copied or ends."""
    type_ = clang.canonical(type_)
    if is_array(type_):
        return _is_simple(unit, pointee(type_))
    if not is_record(type_):
        return not _is_pointer(type_) and not is_reference(type_)
    if _is_chrono(unit, type_.get_declaration()):
        return True
    return has_only_members(type_) and all(_is_simple(unit, member.type) for member in type_.get_fields())


def _access(use: Node) -> str:
    """`read` or `write`, if just that is done to the variable or to a part of it."""
    while parent := use.parent:
        above = parent.parent
        if parent.kind == "PAREN_EXPR" or (
            parent.kind == "MEMBER_REF_EXPR" and clang.kind_of(parent.referenced) == "FIELD_DECL"
        ):
            use = parent
        elif is_array(use.type) and above and above.kind == "ARRAY_SUBSCRIPT_EXPR":
            use = above
        else:
            break
    if parent is None or is_array(use.type):
        return "read" if parent and parent.kind == "CXX_UNARY_EXPR" else ""
    if parent.assigns and use is parent.children[0]:
        above = parent.parent
        is_lent = above is not None and (above.kind in ("CALL_EXPR", "VAR_DECL") or above.operator == "&")
        return "" if is_lent else "write"
    # An implicit conversion that adds a qualifier binds a reference.
    is_value = parent.is_implicit and not clang.canonical(parent.type).is_const_qualified()
    return "read" if is_value or parent.kind == "CXX_UNARY_EXPR" else ""


def _is_private(unit: Unit, variable: clang.Cursor) -> bool:
    """Only code that keeps to itself gets its address."""
    scope = variable.semantic_parent
    is_local = clang.kind_of(scope) in clang.FUNCTIONS
    if variable.storage_class.name == "EXTERN" or not (is_local or variable.linkage.name == "INTERNAL"):
        return False
    try:
        trees = [Node.tree(holder) for holder in ([scope] if is_local else _holders(unit, variable.spelling))]
    except clang.TooDeep:
        return False
    key = clang.identity(variable)
    for node in (node for tree in trees for node in tree.walk()):
        if node.kind == "VAR_DECL" and is_record(node.type) and clang.identity(node.cursor) == key:
            if _Reader(unit, scope, is_whole=True).of(node) is None:  # Its constructor gets its address.
                return False
        elif node.kind in ("DECL_REF_EXPR", "VARIABLE_REF") and node.referenced is not None:  # noqa: SIM102
            if clang.identity(node.referenced) == key and not _access(node) and not _is_lent_safely(unit, node):
                return False
    return True


def _holders(unit: Unit, name: str) -> Iterator[clang.Cursor]:
    """The declarations that may use a name. Pasting makes names that no text shows."""
    macros = unit.preprocessor.macros
    for cursor in unit.declarations():
        span = clang.span_of(cursor)
        words = unit.words_reached(span.file, span.start, span.end)
        if name in words or any("##" in macro.body for word in words for macro in macros.get(word, ())):
            yield cursor


def _is_lent_safely(unit: Unit, use: Node) -> bool:
    """To a call that keeps to itself, or within a function that does."""
    call: Node | None = None
    node = use
    while node.parent and node.kind not in clang.FUNCTIONS:
        node = node.parent
        if node.kind == "LAMBDA_EXPR":
            return False
        call = call or (node if node.kind == "CALL_EXPR" else None)
    if node.kind not in clang.FUNCTIONS:
        return False
    if call and _Reader(unit, node.cursor, is_whole=False).of(call) is not None:
        made = written(call)
        if not (made and is_reference(made.declaration.result_type)) or not _is_kept(call):
            return True
    return FunctionConducts(unit, node.cursor).whole() is not None


def _is_kept(value: Node) -> bool:
    return value.parent is not None and (value.parent.is_expression or value.parent.kind in ("VAR_DECL", "RETURN_STMT"))
