"""The variables of one function: their symbols, and whether a pointer may reach them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.typetable import has_rows, is_array, is_reference, scalars_in
from optimizer.ir.expr import Const, Symbol
from optimizer.ir.printing import show
from optimizer.ir.simplify import constant
from optimizer.ir.types import LONG, Int, Pointer, Real, Record, Span

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_CASTS = ("PAREN_EXPR", "UNEXPOSED_EXPR", "CSTYLE_CAST_EXPR", "CXX_CONST_CAST_EXPR")


class Variables:
    def __init__(self, unit: Unit, root: Node) -> None:
        self._unit = unit
        self._locals: dict[int, Symbol] = {}
        self._shapes: dict[tuple[Symbol, int], Symbol] = {}
        self._written: set[Symbol] = set()
        self.lent: set[Symbol] = set()
        """Those that a library routine may write through a pointer."""
        self.foreign: set[Symbol] = set()
        """Globals that are declared in the function. Other functions know them as other symbols."""
        self.references: dict[Node, Symbol] = {}
        for node in root.walk():
            if node.kind in ("VAR_DECL", "PARM_DECL"):
                symbol = self.of(node.cursor)
                if node.kind == "VAR_DECL" and symbol.storage == "automatic" and is_array(node.type):
                    symbol.length = 0 if node.initializer else scalars_in(node.type) or -1
                symbol.exposed |= any(child.cursor._kind_id in range(400, 500) for child in node.children)
            elif node.kind in ("DECL_REF_EXPR", "VARIABLE_REF"):
                declaration = node.referenced
                if declaration is not None and clang.kind_of(declaration) in ("VAR_DECL", "PARM_DECL"):
                    self.references[node] = symbol = self.of(declaration)
                    if symbol.storage == "automatic":
                        symbol.last_use = max(symbol.last_use, node.start)
                        if not is_reference(declaration.type):
                            self._classify(node, symbol)

    @property
    def locals(self) -> list[Symbol]:
        return list(self._locals.values())

    def of(self, declaration: clang.Cursor) -> Symbol:
        key = clang.identity(declaration)
        if known := self._locals.get(key) or self._unit.globals.get(key):
            return known
        name, declared = declaration.spelling, declaration.type
        is_parameter = clang.kind_of(declaration) == "PARM_DECL"
        is_local = is_parameter or clang.kind_of(declaration.lexical_parent) in self._unit.FUNCTIONS
        storage = declaration.storage_class.name
        is_static = not is_local or storage in ("STATIC", "EXTERN") or declaration.tls_kind.value != 0
        symbol = Symbol(name, self._unit.types.convert(declared, set()), "static" if is_static else "automatic")
        symbol.declared = self._declarator(declaration)
        symbol.register = storage == "REGISTER"
        if is_array(declared):
            symbol.const = not is_parameter
        else:
            symbol.const = is_reference(declared) or clang.canonical(declared).is_const_qualified()
        if is_local and storage == "EXTERN":
            self.foreign.add(symbol)
        symbol.exposed = is_static and not symbol.const
        symbol.per_thread = declaration.tls_kind.value != 0 or (is_static and self._unit.is_threadprivate(name))
        if is_static and symbol.const and isinstance(symbol.type, Int | Real):
            value = clang.evaluate(declaration)
            symbol.hint = None if value is None else constant(value, symbol.type)
        if not is_local and self._unit.is_cxx:
            symbol.spelling = name = "::" + self._unit.qualified(declaration)
        if is_reference(declared):
            symbol.spelling = f"&{name}"
        if isinstance(symbol.type, Pointer) and has_rows(declared):
            symbol.spelling = f"({show.type(symbol.type)}){name}"
        (self._locals if is_local else self._unit.globals)[key] = symbol
        return symbol

    def shape(self, array: Symbol, depth: int) -> Symbol:
        """The number of scalars in `array[0]...[0]`, with `depth` subscripts."""
        if (array, depth) not in self._shapes:
            assert isinstance(array.type, Pointer)
            spelling = f"(long)(sizeof {array.name}{'[0]' * depth} / sizeof({show.type(array.type.target)}))"
            name = f"{array.name}_row"
            self._shapes[array, depth] = Symbol(name, LONG, "shape", spelling, array.declared, levels=depth)
        return self._shapes[array, depth]

    def initialize(self, symbol: Symbol, value: Const | None) -> None:
        if symbol not in self._written:
            symbol.hint = value

    def _declarator(self, declaration: clang.Cursor) -> Span:
        """The text that gives it its type."""
        span = clang.span_of(declaration)
        if clang.in_system_header(declaration) or not span.file:
            return span
        name = clang.position(declaration.location)[2]
        equals = self._unit.text_of(span.file).code.find(b"=", name, span.end)
        return span if equals < 0 else Span(span.file, span.start, equals)

    def _classify(self, use: Node, symbol: Symbol) -> None:
        """A use that is none of the plain kinds may bind a reference or keep a pointer."""
        ancestor = use.parent
        while self._unit.is_cxx and ancestor:
            if ancestor.kind == "LAMBDA_EXPR":
                symbol.exposed = True
                self._written.add(symbol)
            ancestor = ancestor.parent
        variable, assigned = use, False
        while (parent := use.parent) and self._passes_on(parent, use):
            assigned |= _assigns(parent, use)
            use = parent
        assert parent
        if assigned:
            self._written.add(symbol)
        operator = parent.operator
        if parent.kind == "CXX_UNARY_EXPR" or (symbol.const and operator != "&"):
            return
        decays = isinstance(symbol.type, Record) and use is not variable and is_array(use.type)
        is_dropped = assigned and (operator == "," or not (parent.is_expression or parent.kind == "VAR_DECL"))
        if not decays and (is_dropped or _reads(parent)):
            return
        access = self._borrowed(parent) if operator == "&" else None
        if access != "read":
            self._written.add(symbol)
        if access == "write":
            self.lent.add(symbol)
        may_escape = decays or operator == "&" or (self._unit.is_cxx and not _assigns(parent, use))
        symbol.exposed |= may_escape and not access and not symbol.const

    def _passes_on(self, parent: Node, use: Node) -> bool:
        """Whether `parent` is the same object as `use`, or a member of it."""
        if parent.kind == "MEMBER_REF_EXPR":
            member = parent.referenced
            return member is not None and clang.kind_of(member) == "FIELD_DECL"
        if parent.kind == "PAREN_EXPR":
            return True
        if not self._unit.is_cxx:
            return False
        operator = parent.operator
        return use is parent.children[-1] if operator == "," else _assigns(parent, use) and operator[0] != "x"

    def _borrowed(self, address: Node) -> str | None:
        """How a library routine uses the address, if it is passed straight to one that cannot keep it."""
        while address.parent and address.parent.kind in _CASTS:
            address = address.parent
        call = address.parent
        if call is None or call.kind != "CALL_EXPR" or (callee := self._unit.callee(call.referenced)) is None:
            return None
        return self._unit.routines.borrows(callee, call.children.index(address) - 1)


def _assigns(parent: Node, use: Node) -> bool:
    return use is parent.children[0] and parent.assigns


def _reads(parent: Node) -> bool:
    """An implicit conversion that adds a qualifier binds a reference. Any other takes the value."""
    if parent.kind != "UNEXPOSED_EXPR":
        return False
    type_ = clang.canonical(parent.type)
    return is_array(type_) or not (type_.is_const_qualified() or type_.is_volatile_qualified())
