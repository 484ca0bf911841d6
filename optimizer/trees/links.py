"""When a walk may read a link of a node, as far as the node itself tells. The links of a leaf may hold anything."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from optimizer.ir.expr import (
    COMPARISONS,
    FALSE,
    TRUE,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Select,
    Symbol,
    Unary,
    nodes,
    symbols,
)
from optimizer.ir.simplify import bound, constant, fold, negate, truth
from optimizer.ir.stmt import Assign, Block, If
from optimizer.ir.types import INT, LONG, Int
from optimizer.ir.walk import ends, statements
from optimizer.trees.aggregates import is_private
from optimizer.trees.finding import changed_in, variable_of
from optimizer.trees.forms import Recur, every_node, frames, has, loads_of
from optimizer.trees.places import Place

_MAX_NODES = 200


def slots(link: Element) -> list[Element]:
    """What it may stand for, with a number for each subscript of a member."""
    place = Place.of(link)
    if not place.inner or place.inner[-1].constant is not None:
        return [link]
    length = next(each.length for each in reversed(place.members) if each.length)
    return [replace(link, index=constant(at, LONG)) for at in range(length)]


def may_be_counted(link: Element, core: Block) -> bool:
    """Whether an integer of the node's bears on its subscript, as in a B-tree. Other slots may hold anything."""
    place, values = Place.of(link), defaultdict[Symbol, list[Expr]](list)
    for stmt in statements(core):
        if isinstance(stmt, Assign) and (variable := variable_of(stmt)):
            values[variable].append(stmt.value)

    def terms(expr: Expr, seen: set[Expr]) -> set[Expr]:
        """The variables and loads that it is worked out from, other than by comparing them."""
        if isinstance(expr, Element) and is_private(expr.base):
            return terms(expr.base, seen)
        if expr in seen or (isinstance(expr, Binary) and expr.op in COMPARISONS):
            return seen
        seen.update([expr] if isinstance(expr, Symbol | Element) else [])
        for inner in values[expr] if isinstance(expr, Symbol) else () if isinstance(expr, Element) else expr.operands:
            terms(inner, seen)
        return seen

    def is_count(term: Expr) -> bool:
        members = Place.of(term).members if isinstance(term, Element) and isinstance(term.type, Int) else ()
        return bool(members and place.members) and members[0].owner == place.members[0].owner

    own = set[Expr]().union(*(terms(index, set()) for index in place.inner))
    counters = {each for each in own if isinstance(each, Symbol) and values[each]}
    pairs = (node.operands for _, node in every_node(core) if isinstance(node, Binary) and node.op not in ("&&", "||"))
    met = (terms(right, terms(left, set())) for left, right in pairs)
    return any(any(map(is_count, each)) for each in (own, *(each for each in met if not counters.isdisjoint(each))))


def may_read(link: Element, core: Block) -> Expr:
    """A condition that loads only from the link's node."""
    place, changing = Place.of(link), changed_in(core)
    frames_own = set[Symbol]().union(*(each.own for each in frames(core)))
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
                return joined("&&" if (op == "&&") == value else "||", may_be(left, value), may_be(right, value))
            case Binary("==" | "!=" as op, Select(test, then, orelse), Const(0)):
                sides = ((True, then), (False, orelse))
                ways = (joined("&&", may_be(test, side), may_be(each, value == (op == "!="))) for side, each in sides)
                return joined("||", *ways)
        return TRUE

    def visit(block: Block, tests: list[Expr], values: dict[Symbol, Expr]) -> Iterator[Expr]:
        for stmt in block:
            if link in loads_of(stmt):
                yield joined("&&", *(may_be(test, True) for test in tests))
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

    return joined("||", *visit(core, [], {}))


def joined(op: str, *parts: Expr) -> Expr:
    result: Expr = TRUE if op == "&&" else FALSE
    for part in dict.fromkeys(parts):
        result = fold(Binary(op, result, part, INT))
    return result
