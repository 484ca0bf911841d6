"""Lower the declarations in a function's body, and tell whether each could be parted from its initializer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written
from optimizer.frontend.expressions import Expressions
from optimizer.frontend.typetable import Unsupported, is_array, is_plain_struct
from optimizer.frontend.variables import Variables
from optimizer.ir.expr import Binary, Const, Expr, Symbol
from optimizer.ir.simplify import convert, fold
from optimizer.ir.stmt import Assign, Declaration
from optimizer.ir.types import LONG, VOID, Int, Pointer, Real, is_scalar, size_of

if TYPE_CHECKING:
    from optimizer.frontend.unit import Unit

_ALIASES = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL", "USING_DECLARATION", "USING_DIRECTIVE")
_MAX_ARRAY_BYTES = 1 << 16
"""A region's call site holds a second copy of each local array on the stack."""


class Declarators:
    def __init__(self, unit: Unit, root: Node, file: str, variables: Variables, lower: Expressions) -> None:
        self._unit = unit
        self._root = root
        self._file = file
        self._text = unit.text_of(file)
        self._variables = variables
        self._lower = lower

    def of(self, statement: Node) -> list[Node]:
        """No text goes around a meaning's statements, so its local types need no care."""
        return [child for child in statement.children if child.kind == "VAR_DECL" or not self._unit.is_instance]

    def declare(self, node: Node) -> Declaration:
        if (
            node.kind in _ALIASES and not any(each.is_expression for each in node.walk())
        ) or node.kind == "STATIC_ASSERT":
            last_use = clang.span_of(self._root.cursor).end * (node.kind in _ALIASES)
            return Declaration(Symbol(node.cursor.spelling, VOID, last_use=last_use), None, plain=False, converts=False)
        if node.kind != "VAR_DECL":
            raise Unsupported("it declares a type or a function")
        symbol, declared, lower = self._variables.of(node.cursor), node.type, self._lower
        if symbol.storage == "static" and not self._unit.is_rewritten:
            return Declaration(symbol, None, plain=False, converts=False)
        if (length := self._array_length(node, symbol)) < 0:
            self._size_rows(node, symbol)
        if not length and (symbol.storage != "automatic" or is_array(declared) or symbol.spelling.startswith("(")):
            raise Unsupported(f"it declares `{symbol.name}`, an array or a static variable")
        if any(child.cursor._kind_id in range(400, 500) for child in node.children):
            raise Unsupported(f"it declares `{symbol.name}` with an attribute")
        lower.type_of(declared)
        assert symbol.declared
        lower.relies_on.add(symbol.declared)
        if length:
            lower.relies_on |= self._unit.types.constants(node.cursor)
            memory = Symbol(symbol.name, symbol.type, "array", declared=symbol.declared, length=length)
            memory.spelling = f"<{memory.serial}>"
            lower.assign(symbol, memory)
            return Declaration(symbol, None, plain=False, converts=False)
        simple = is_scalar(symbol.type) and not symbol.spelling
        simple &= not (isinstance(symbol.type, Int) and symbol.type.enum)
        if (initializer := node.initializer) is None or self._is_left_unset(node, initializer):
            return Declaration(symbol, None, simple, converts=False)
        lower.store(symbol, declared, initializer)
        if is_scalar(symbol.type) and isinstance(last := lower.out[-1], Assign):
            self._variables.initialize(symbol, last.value if isinstance(last.value, Const) else _hint(last.value))
        if (made := written(initializer)) and not (made.name or made.arguments) and self._unit.types.model(declared):
            return Declaration(symbol, None, plain=True, converts=False)
        start = initializer.start
        end = self._text.find(b",;", start)
        plain = (
            (simple or self._may_be_left_empty(node))
            and end is not None
            and self._text.before(start) == b"="
            and start > node.start
        )
        plain &= end is not None and end >= clang.span_of(initializer.cursor).end
        converts = self._unit.types.convert(initializer.bare.type, set()) != symbol.type
        converts |= (call := written(initializer.bare)) is not None and call.kind == "CONVERSION_FUNCTION"
        return Declaration(symbol, (start, self._text.previous_token(end or 0)) if plain else None, plain, converts)

    def _array_length(self, node: Node, symbol: Symbol) -> int:
        """Zero unless it declares a small array of numbers, of fixed size and with no initializer."""
        element = symbol.type.target if isinstance(symbol.type, Pointer) and is_array(node.type) else None
        is_small = isinstance(element, Int | Real) and 0 < symbol.length * size_of(element) <= _MAX_ARRAY_BYTES
        is_any = isinstance(element, Int | Real) and not self._unit.is_rewritten
        return symbol.length if is_small or is_any else 0

    def _size_rows(self, node: Node, array: Symbol) -> None:
        """Of a local array of variable length."""
        sizes = sorted((child for child in node.children if child.is_expression), key=lambda child: child.start)
        if len(sizes) != clang.canonical(node.type).spelling.count("["):
            raise Unsupported(f"it declares `{array.name}`, whose rows have a length that a type hides")
        row: Expr = Const(1, LONG)
        for depth, size in reversed(list(enumerate(convert(self._lower.value(each), LONG) for each in sizes))[1:]):
            self._lower.assign(self._variables.shape(array, depth), row := fold(Binary("*", size, row, LONG)))

    def _is_left_unset(self, variable: Node, initializer: Node) -> bool:
        """C++ sees a constructor's call in `point p;`."""
        call, after = written(initializer), self._text.next_token(clang.span_of(variable.cursor).end - 1)
        is_bare = self._text.code[after : after + 1] not in b")}"
        is_default = call is not None and call.kind == "CONSTRUCTOR" and not call.arguments
        return is_default and is_bare and is_plain_struct(variable.type) and not self._unit.types.model(variable.type)

    def _may_be_left_empty(self, variable: Node) -> bool:
        """The text that does so names its type by `decltype`."""
        model = self._unit.types.model(variable.type)
        head = self._unit.words_reached(self._file, variable.start, clang.position(variable.cursor.location)[2])
        return bool(model and model.swap) and "auto" not in head and not self._unit.command.is_before_cxx11


def _hint(value: Expr) -> Const | None:
    return value.hint if isinstance(value, Symbol) and value.storage == "macro" else None
