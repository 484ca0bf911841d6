"""What a C function does with each thing that its parameters lead to: a guide to generating its arguments.

The analysis ignores the order of statements. It only steers the choice of test inputs, so a wrong guess costs
coverage and never correctness.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from optimizer.frontend import clang
from optimizer.frontend.clang import Node
from optimizer.ir.expr import COMPARISONS

Path = tuple[str, ...]
"""A parameter, then fields and `*`: `a->p[j]` is `("a", "*", "p", "*")`."""
Mark = tuple[str, Any]
"""One of:

- `("bound", None)`: it limits a loop.
- `("index", None)`: it is part of a subscript.
- `("factor", None)`: it multiplies, or is the step of a variable.
- `("walked", None)`: a pointer with a variable subscript.
- `("next", None)`: a pointer with a subscript such as `i + 1`.
- `("escapes", name)`: a pointer that is passed to this function, whose body is not at hand.
- `("element", k)`: a pointer with this constant subscript.
- `("tested", None)`: it stands as a condition, or is compared with null.
- `("constant", value)`: it is compared with this value, or divided by it for the remainder.
- `("special", None)`: it is tested for NaN or infinity.
- `("cast", key)`: a `void *` that is converted to a pointer to this type.
- `("parameter", (function, name))`: it is that parameter, or is passed to it.
"""
Uses = dict[Path, set[Mark]]

_RESULT = ("return",)
_LONGEST_PATH = 8
_FEW_ELEMENTS = 16
_PASSES = 3
_COPIES = re.compile(r"(annopt_|__builtin_)?mem(cpy|move|set)")
_CLASSIFIERS = ("isnan", "isinf", "isfinite", "fpclassify")


class Analysis:
    """Of the functions of one translation unit. `key_of` names a type for a `cast` mark."""

    def __init__(self, key_of: Callable[[Any], str]) -> None:
        self.key_of = key_of
        self._done: dict[str, _Function] = {}

    def uses(self, definition: clang.Cursor) -> Uses:
        return dict(self.function(definition).marks)

    def function(self, definition: clang.Cursor) -> _Function:
        if (name := clang.name_of(definition)) not in self._done:
            self._done[name] = _Function(self, definition)
            self._done[name].analyze()
        return self._done[name]


class _Function:
    def __init__(self, analysis: Analysis, definition: clang.Cursor) -> None:
        self._analysis = analysis
        self._tree = Node.tree(definition)
        self.parameters = [clang.name_of(each) for each in definition.get_arguments()]
        self.marks: Uses = defaultdict(set)
        self.sources: dict[Path, set[Path]] = defaultdict(set)
        """What the value of each local variable, and the result, derives from."""
        self._stepped: set[str] = set()
        for name in self.parameters:
            self.sources[name,] = {(name,)}
            self.marks[name,].add(("parameter", (clang.name_of(definition), name)))

    def analyze(self) -> None:
        for _ in range(_PASSES):
            before = sum(map(len, self.sources.values())), len(self._stepped)
            self._flow(self._tree)
            if before == (sum(map(len, self.sources.values())), len(self._stepped)):
                break

    def _mark(self, paths: Iterable[Path], kind: str, value: object = None) -> None:
        for path in paths:
            self.marks[path].add((kind, value))

    def _flow(self, node: Node) -> set[Path]:
        """Marks the uses under a node, and returns what its value derives from."""
        match node.kind:
            case "DECL_REF_EXPR":
                return set(self.sources.get((clang.name_of(node.cursor),), ()))
            case "CXX_UNARY_EXPR":  # sizeof
                return set()
            case "CALL_EXPR":
                return self._call(node)
            case "UNARY_OPERATOR":
                return self._unary(node)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return self._binary(node)
            case "ARRAY_SUBSCRIPT_EXPR":
                base, index = node.children
                return _extended(self._offset(self._flow(base), index, self._flow(index)), "*")
            case "MEMBER_REF_EXPR" if node.children:
                arrow = ("*",) if _is_pointer(node.children[0]) else ()
                return _extended(self._flow(node.children[0]), *arrow, clang.name_of(node.cursor))
        flows = [self._flow(child) for child in node.children]
        self._statement(node, flows)
        if not node.is_expression:
            return set()
        if node.kind in ("CSTYLE_CAST_EXPR", "UNEXPOSED_EXPR") and flows and flows[-1] and _is_pointer(node):
            operand, target = clang.canonical(node.children[-1].type), clang.canonical(node.type).get_pointee()
            if operand.get_pointee().kind.name == "VOID" and target.kind.name != "VOID":
                self._mark(flows[-1], "cast", self._analysis.key_of(target))
        return set().union(*flows[node.kind == "CONDITIONAL_OPERATOR" :])

    def _statement(self, node: Node, flows: list[set[Path]]) -> None:
        match node.kind:
            case "VAR_DECL" if flows:
                self.sources[clang.name_of(node.cursor),] |= flows[-1]
            case "RETURN_STMT" if flows:
                self.sources[_RESULT] |= flows[0]
            case "IF_STMT" | "CONDITIONAL_OPERATOR":
                self._mark(flows[0], "tested")
            case "SWITCH_STMT":
                for case in (each for each in node.walk() if each.kind == "CASE_STMT"):
                    self._mark(flows[0], "constant", _constant(case.children[0]))

    def _offset(self, pointers: set[Path], index: Node, flow: set[Path]) -> set[Path]:
        constant = None if flow else _constant(index)
        if constant is not None and 0 <= constant < _FEW_ELEMENTS:
            self._mark(pointers, "element", int(constant))
        else:
            self._mark(pointers, "walked")
        if index.bare.operator == "+" and _constant(index.bare.children[1]) == 1:
            self._mark(pointers, "next")
        self._mark(flow, "index")
        return pointers

    def _unary(self, node: Node) -> set[Path]:
        flow = self._flow(operand := node.children[0])
        if node.assigns:
            self._step(operand, flow)
            if node.parent and node.parent.kind == "WHILE_STMT":
                self._mark(flow, "bound")
        match node.operator:
            case "*":
                return _extended(flow, "*")
            case "&":
                pointers = {path[:-1] for path in flow if path[-1] == "*"}
                self._mark(pointers if operand.bare.kind == "ARRAY_SUBSCRIPT_EXPR" else (), "walked")
                return pointers
            case "!":
                self._mark(flow, "tested")
                return set()
        return flow

    def _step(self, target: Node, flow: set[Path]) -> None:
        if target.bare.kind == "DECL_REF_EXPR":
            self._stepped.add(clang.name_of(target.bare.cursor))
        self._mark(flow if _is_pointer(target) else (), "walked")

    def _binary(self, node: Node) -> set[Path]:
        left, right = node.children
        one, other = self._flow(left), self._flow(right)
        if node.operator in COMPARISONS:
            self._compare(node, left, one, right, other)
            self._compare(node, right, other, left, one)
            return set()
        if node.operator in ("&&", "||"):
            self._mark(one | other, "tested")
            return set()
        if node.operator in ("+=", "-="):
            self._step(left, one)
            self._mark(other, "factor")
        if node.operator != "=" and _is_pointer(node):
            pointers, index, flow = (one, right, other) if _is_pointer(left) else (other, left, one)
            self._mark(self._offset(pointers, index, flow), "walked")
            return pointers
        if node.assigns and left.bare.kind == "DECL_REF_EXPR":
            self.sources[clang.name_of(left.bare.cursor),] |= other
        if node.operator == "*":
            self._mark(one | other, "factor")
        if node.operator in ("%", "&"):
            self._mark(one, "constant", None if other else _constant(right))
            # What is left of the value is in range whatever it was.
            return other | {path for path in one if "*" not in path}
        return one | other

    def _compare(self, node: Node, side: Node, flow: set[Path], opposite: Node, against: set[Path]) -> None:
        if _is_pointer(side):
            is_null = not against and all(each.kind != "DECL_REF_EXPR" for each in opposite.walk())
            self._mark(flow if is_null else (), "tested")
            return
        if flow and not against:
            self._mark(flow, "constant", _constant(opposite))
        if node.operator == "!=" and flow == against and _spelling(side) == _spelling(opposite):
            self._mark(flow, "special")
        if _is_loop_condition(node) and self._counts(side):
            self._mark(flow | against, "bound")

    def _counts(self, node: Node) -> bool:
        """Whether it is a loop's counter, perhaps with an offset."""
        node = node.bare
        if node.kind == "DECL_REF_EXPR":
            return clang.name_of(node.cursor) in self._stepped
        return node.operator not in ("", "*", "&") and any(map(self._counts, node.children))

    def _call(self, node: Node) -> set[Path]:
        arguments = node.children[1:]
        flows = [self._flow(argument) for argument in arguments]
        definition = node.referenced.get_definition() if node.referenced is not None else None
        if definition is None or clang.kind_of(definition) != "FUNCTION_DECL":
            return self._foreign_call(clang.name_of(node.cursor), arguments, flows)
        callee = self._analysis.function(definition)
        given = dict(zip(callee.parameters, flows, strict=False))
        for path, marks in list(callee.marks.items()):
            for own in _extended(given.get(path[0], ()), *path[1:]):
                self.marks[own] |= marks
        results = list(callee.sources.get(_RESULT, ()))
        return {own for path in results for own in _extended(given.get(path[0], ()), *path[1:])}

    def _foreign_call(self, name: str, arguments: list[Node], flows: list[set[Path]]) -> set[Path]:
        pointers = [flow for argument, flow in zip(arguments, flows, strict=True) if _is_pointer(argument)]
        if _COPIES.fullmatch(name):
            self._mark(set().union(*pointers), "walked")
            self._mark(flows[-1], "bound")
        elif any(word in name for word in _CLASSIFIERS):
            self._mark(set().union(*flows), "special")
        elif not name.startswith(("annopt_", "__builtin_")):
            self._mark(set().union(*pointers), "escapes", name)
        if pointers:
            return pointers[0] if name == "__builtin_assume_aligned" else set()
        return set().union(*flows)


def _extended(paths: Iterable[Path], *steps: str) -> set[Path]:
    return {path + steps for path in paths if len(path) + len(steps) <= _LONGEST_PATH}


def _is_pointer(node: Node) -> bool:
    kind: str = clang.canonical(node.type).kind.name
    return kind == "POINTER" or kind.endswith("ARRAY")


def _constant(node: Node) -> int | float | None:
    """libclang crashes on some expressions that are not constant, so it sees none with a call."""
    return None if any(each.kind == "CALL_EXPR" for each in node.walk()) else clang.evaluate(node.cursor)


def _spelling(node: Node) -> list[tuple[str, str, str]]:
    return [(each.kind, each.operator, clang.name_of(each.cursor)) for each in node.walk()]


def _is_loop_condition(node: Node) -> bool:
    while node.parent and node.parent.is_expression:
        node = node.parent
    return node.parent is not None and node.parent.kind in ("FOR_STMT", "WHILE_STMT", "DO_STMT")
