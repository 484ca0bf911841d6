"""When a walk may read a link of a node, as far as the node itself tells. The links of a leaf may hold anything."""

from __future__ import annotations

from collections.abc import Iterator

from optimizer.ir.expr import FALSE, TRUE, Binary, Cast, Const, Element, Expr, Select, Symbol, Unary, nodes, symbols
from optimizer.ir.simplify import bound, fold, negate, truth
from optimizer.ir.stmt import Assign, Block, If
from optimizer.ir.types import INT, Int
from optimizer.ir.walk import ends
from optimizer.trees.finding import changed_in
from optimizer.trees.forms import Recur, has, loads_of
from optimizer.trees.places import Place

_MAX_NODES = 200


def may_read(link: Element, core: Block, frames_own: set[Symbol]) -> Expr:
    """A condition that loads only from the link's node. `frames_own` are the variables that a call leaves alone."""
    place, changing = Place.of(link), changed_in(core)
    node = symbols(place.root) | symbols(place.index)

    def is_own(expr: Expr) -> bool:
        if isinstance(expr, Element):
            other = Place.of(expr)
            return (other.root, other.index) == (place.root, place.index) and all(
                i.constant is not None for i in other.inner
            )
        is_plain = isinstance(expr, Const | Cast | Unary | Binary) and not (
            isinstance(expr, Binary) and expr.op in ("/", "%")
        )
        return is_plain and all(map(is_own, expr.operands))

    def may_be(expr: Expr, value: bool) -> Expr:
        match expr := truth(expr):
            case _ if is_own(expr):
                return expr if value else negate(expr)
            case Unary("!", inner):
                return may_be(inner, not value)
            case Binary("&&" | "||" as op, left, right):
                return _joined("&&" if (op == "&&") == value else "||", may_be(left, value), may_be(right, value))
            case Binary("==" | "!=" as op, Select(test, then, orelse), Const(0)):
                sides = ((True, then), (False, orelse))
                ways = (_joined("&&", may_be(test, side), may_be(each, value == (op == "!="))) for side, each in sides)
                return _joined("||", *ways)
        return TRUE

    def visit(block: Block, tests: list[Expr], values: dict[Symbol, Expr]) -> Iterator[Expr]:
        for stmt in block:
            if link in loads_of(stmt):
                yield _joined("&&", *(may_be(test, True) for test in tests))
            changed, made = changed_in((stmt,)), dict[Symbol, Expr]()
            if isinstance(stmt, If):
                test, sides = bound(stmt.condition, values), (dict(values), dict(values))
                yield from visit(stmt.then, [*tests, test], sides[0])
                yield from visit(stmt.orelse, [*tests, negate(test)], sides[1])
                tests = [*tests, *[negate(test)] * ends(stmt.then), *[test] * ends(stmt.orelse)]
                for each in (each for each in changed if isinstance(each.type, Int)):
                    then, orelse = (side.get(each, each) for side in sides)
                    made[each] = Select(test, then, orelse, each.type)
            elif isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and isinstance(stmt.target.type, Int):
                made = {stmt.target: bound(stmt.value, values)}
            moves = not changed.isdisjoint(node)
            if moves or (has((stmt,), Recur) and not node & changing <= frames_own):
                tests, made = [], {}
                values.clear()
            for each in changed:
                values.pop(each, None)
            if not isinstance(stmt, If):
                yield from (found for inner in stmt.blocks for found in visit(inner, tests, dict(values)))
            values.update({s: v for s, v in made.items() if sum(1 for _ in nodes(v)) < _MAX_NODES})

    return _joined("||", *visit(core, [], {}))


def _joined(op: str, *parts: Expr) -> Expr:
    result: Expr = TRUE if op == "&&" else FALSE
    for part in dict.fromkeys(parts):
        result = fold(Binary(op, result, part, INT))
    return result
