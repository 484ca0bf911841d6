"""The variables of one function: their symbols, and whether a pointer may reach them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.closures import Closure, key_of, read_closure
from optimizer.frontend.cxxtree import Written, written
from optimizer.frontend.typetable import Unsupported, has_rows, is_array, is_reference, pointee, scalars_in
from optimizer.ir.expr import Const, Symbol
from optimizer.ir.printing import show
from optimizer.ir.simplify import constant
from optimizer.ir.types import LONG, Int, Pointer, Real, Record, Span, is_scalar

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_CASTS = ("PAREN_EXPR", "UNEXPOSED_EXPR", "CSTYLE_CAST_EXPR", "CXX_CONST_CAST_EXPR", "CXX_REINTERPRET_CAST_EXPR")


class Variables:
    def __init__(self, unit: Unit, root: Node) -> None:
        self._unit = unit
        self._locals: dict[int, Symbol] = {}
        self._shapes: dict[tuple[Symbol, int], Symbol] = {}
        self._written: set[Symbol] = set()
        self._declared: set[Symbol] = set()
        self.lent: set[Symbol] = set()
        """Those that a library routine may write through a pointer."""
        self.foreign: set[Symbol] = set()
        """Globals that are declared in the function. Other functions know them as other symbols."""
        self.references: dict[Node, Symbol] = {}
        self._lambdas: dict[Node, Closure] = {}
        self._captured: set[Symbol] = set()
        self._kept: set[Symbol] = set()
        """Those to which a lambda keeps a reference beyond its statement."""
        for node in root.walk():
            if node.kind in ("VAR_DECL", "PARM_DECL"):
                symbol = self.of(node.cursor)
                if node.kind == "VAR_DECL" and symbol.storage == "automatic" and is_array(node.type):
                    symbol.length = 0 if node.initializer else scalars_in(node.type) or -1
                symbol.exposed |= any(child.cursor._kind_id in range(400, 500) for child in node.children)
                self._declared.add(symbol)
            elif node.kind == "LAMBDA_EXPR":
                self._lambdas[node] = closure = read_closure(node, unit.text_of(node.position[0]), unit.closures)
                unit.closures.setdefault(key_of(node.type) or 0, closure)
            elif node.kind in ("DECL_REF_EXPR", "VARIABLE_REF"):
                declaration = node.referenced
                if declaration is not None and clang.kind_of(declaration) in ("VAR_DECL", "PARM_DECL"):
                    self.references[node] = symbol = self.of(declaration)
                    if symbol.storage == "automatic":
                        symbol.last_use = max(symbol.last_use, node.start)
                        if node.kind == "DECL_REF_EXPR" and not is_reference(declaration.type):
                            self._classify(node, symbol)
        for symbol in self._written:
            symbol.is_assigned = True
        self.lent |= self._captured & self._written
        for symbol in self._kept & self._written:
            symbol.exposed = True
        for node, closure in self._lambdas.items():
            self._check_copies(node, closure, clang.span_of(root.cursor))

    @property
    def locals(self) -> list[Symbol]:
        return list(self._locals.values())

    def of(self, declaration: clang.Cursor) -> Symbol:
        key = clang.identity(declaration)
        if known := self._locals.get(key) or self._unit.globals.get(key):
            return known
        if shared := self._unit.shared_variable(declaration):
            return shared
        name, declared = declaration.spelling, declaration.type
        is_parameter = clang.kind_of(declaration) == "PARM_DECL"
        is_local = is_parameter or clang.kind_of(declaration.lexical_parent) in clang.FUNCTIONS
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
        symbol.per_thread = declaration.tls_kind.value != 0 or (
            is_static and self._unit.attributes.is_threadprivate(name)
        )
        if is_static and symbol.const and isinstance(symbol.type, Int | Real):
            value = clang.evaluate(declaration)
            symbol.hint = None if value is None else constant(value, symbol.type)
        if not is_local and self._unit.is_cxx:
            scope = self._unit.types.convert(declaration.semantic_parent.type, set())
            is_member = isinstance(scope, Record) and bool(scope.name)
            symbol.spelling = name = (
                f"{scope.name}::{name}"
                if isinstance(scope, Record) and is_member
                else "::" + self._unit.qualified(declaration)
            )
        if is_reference(declared):
            symbol.spelling = f"&{name}"
        if isinstance(symbol.type, Pointer) and has_rows(declared):
            symbol.spelling = f"({show.type(symbol.type)}){name}"
        if self._unit.types.is_iterator(declared) and (model := self._unit.types.model(declared)):
            symbol.spelling = f"{name}.{model.pointer}"
        if self._unit.types.is_listed(declared) and is_scalar(symbol.type):
            symbol.spelling = f"*({name})"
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

    def is_first_value(self, use: Node, assignment: Node) -> bool:
        """Whether `use` is of an object that was declared empty, and the statement is the first to name it since."""
        symbol, statement = self.references.get(use), assignment
        while statement.parent and statement.parent.is_implicit:
            statement = statement.parent
        block = statement.parent
        if symbol is None or symbol.storage != "automatic" or block is None or block.kind != "COMPOUND_STMT":
            return False
        earlier = block.children[: block.children.index(statement) + 1]
        variables = (node for each in earlier if each.kind == "DECL_STMT" for node in each.children)
        own = next((node for node in variables if node.kind == "VAR_DECL" and self.of(node.cursor) is symbol), None)
        made = own and own.initializer and written(own.initializer)
        if not (own and made and made.kind == "CONSTRUCTOR" and not made.arguments):
            return False
        span = clang.span_of(statement.cursor)
        if not (own.position[0] == span.file and own.start < span.start):
            return False
        text, name_at = self._unit.text_of(span.file), clang.position(own.cursor.location)[2]
        words = self._unit.words_reached(span.file, name_at + len(symbol.name), span.start - 1)
        uses = sum(self.references.get(node) is symbol for node in statement.walk())
        return uses == 1 and symbol.name not in words and "goto" not in text.words(block.start, len(text.raw))

    def check_visible(self, captured: clang.Cursor, closure: Closure, use: Node) -> None:
        """A region names a captured variable where the lambda is used."""
        symbol = self.of(captured)
        symbol.last_use = max(symbol.last_use, use.start)
        for other in self._declared:
            if other.name == symbol.name and other.declared and closure.end <= other.declared.start < use.start:
                raise Unsupported(f"another `{symbol.name}` may hide the one that the lambda captures")

    def _check_copies(self, expression: Node, closure: Closure, function: Span) -> None:
        text = self._unit.text_of(function.file)
        skipped = (each for each in text.skipped if function.start < each[0] < function.end)
        elsewhere = {word for each in skipped for word in self._unit.words_reached(function.file, *each)}
        for declaration in closure.copied:
            symbol, declared = self.of(declaration), declaration.type
            is_plain = is_scalar(symbol.type) and not is_reference(declared) and not symbol.length
            is_plain &= symbol.const or (symbol in self._declared and not symbol.exposed)
            is_written = symbol in self._written or (not symbol.const and symbol.name in elsewhere)
            may_change = is_written and (symbol in self._captured or not self._is_passing(expression))
            if not is_plain or may_change or (is_array(declared) and symbol.const):
                closure.obstacle = f"the lambda keeps a copy of `{symbol.name}`, which may differ from the variable"

    def _is_passing(self, expression: Node) -> bool:
        """Whether a lambda goes straight to annotated templates, and nothing keeps what these return."""
        node = expression
        while (parent := node.parent) and (
            parent.is_implicit or parent.kind == "MEMBER_REF_EXPR" or self._template_call(parent)
        ):
            node = parent
        if node.bare is expression or parent is None:
            return False
        is_dropped = not parent.is_expression and parent.kind not in ("VAR_DECL", "RETURN_STMT")
        return is_dropped or bool(self._unit.types.model(node.type)) or key_of(node.type) is None

    def _template_call(self, node: Node) -> Written | None:
        call = written(node)
        return call if call and self._unit.template_kind(call.declaration) else None

    def _passed_to_template(self, use: Node) -> str | None:
        """`read` or `write`, if it is bound to a parameter of a template that keeps no reference to it."""
        while use.parent and use.parent.is_implicit:
            use = use.parent
        node = use.parent
        if node is None or not (call := self._template_call(node)) or use not in call.arguments:
            return None
        if self._unit.template_kind(call.declaration) == "exchanges":
            return "write"
        parameters = list(call.declaration.get_arguments())[call.arguments.index(use) :]
        if not parameters or not pointee(parameters[0].type).is_const_qualified():
            return None
        may_return_it = is_reference(call.declaration.result_type) and key_of(node.type) is None
        is_read = not may_return_it or (node.parent and _reads(node.parent)) or self._passed_to_template(node) == "read"
        return "read" if is_read else None

    def _declarator(self, declaration: clang.Cursor) -> Span:
        """The text that gives it its type."""
        span = clang.span_of(declaration)
        if clang.in_system_header(declaration) or not span.file:
            return span
        name = clang.position(declaration.location)[2]
        equals = self._unit.text_of(span.file).code.find(b"=", name, span.end)
        return span if equals < 0 else replace(span, end=equals)

    def _classify(self, use: Node, symbol: Symbol) -> None:
        """A use that is none of the plain kinds may bind a reference or keep a pointer."""
        ancestor = use.parent
        while self._lambdas and ancestor:
            if (closure := self._lambdas.get(ancestor)) and clang.identity(use.referenced) in closure.captured:
                if any(self.of(copied) is symbol for copied in closure.copied):
                    return
                (self._captured if self._is_passing(ancestor) else self._kept).add(symbol)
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
        if not decays and (access := self._passed_to_template(use)):
            self._written |= {symbol} if access == "write" else set()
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
    if parent.kind != "UNEXPOSED_EXPR" or parent.is_read:
        return parent.is_read
    type_ = clang.canonical(parent.type)
    return is_array(type_) or not (type_.is_const_qualified() or type_.is_volatile_qualified())
