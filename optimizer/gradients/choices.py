"""Pointers that lead to one of several arrays, as after a swap. Each statement gets a version for each choice."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from optimizer.gradients.slicing import changed
from optimizer.ir.expr import Binary, Const, Element, Expr, Poly, Select, Symbol, symbols
from optimizer.ir.simplify import compare, convert, fold, substitute
from optimizer.ir.stmt import Assign, Block, If, Jump, Stmt, While
from optimizer.ir.types import INT, LONG, Pointer
from optimizer.ir.walk import (
    all_reads,
    assigned,
    mentions,
    ordered,
    put,
    reads,
    replace_places,
    replace_statement,
    rewrite,
    statements,
)

_MOST_STATES, _MOST_POINTERS = 500, 4

_State = frozenset[tuple[Symbol, Symbol]]
"""Each pointer that has a value, with the array that it leads to."""


def with_fixed_choices(block: Block, choices: Mapping[Symbol, Select]) -> Block:
    """For the normal form. Each of `choices` stands for one of two buffers."""
    result: list[Stmt] = []
    for stmt in block:
        used = ordered(all_reads(stmt) & choices.keys())
        condition = next((choices[s].condition for s in used if _is_steady(choices[s].condition, stmt)), None)
        if condition is None:
            result.append(stmt.map_blocks(lambda inner: with_fixed_choices(inner, choices)) if used else stmt)
            continue
        alike = {symbol: choices[symbol] for symbol in used if choices[symbol].condition == condition}
        sides = (_moved((stmt,), {symbol: each.operands[side] for symbol, each in alike.items()}) for side in (1, 2))
        then, orelse = (with_fixed_choices(side, choices) for side in sides)
        result.append(If(condition, then, orelse, stmt.origin))
    return tuple(result)


def _is_steady(condition: Expr, stmt: Stmt) -> bool:
    return not stmt.blocks or symbols(condition).isdisjoint(assigned((stmt,)) | changed((stmt,)))


def _moved(block: Block, pointers: Mapping[Symbol, Expr]) -> Block:
    def change(place: Symbol | Element) -> Symbol | Element:
        if isinstance(place, Element) and isinstance(new := pointers.get(place.buffer), Binary):
            return replace(place, base=new.left, index=Poly.of(place.index) + new.right)
        return place

    return replace_places(block, change)


def without_pointer_arrays(body: Block) -> Block:
    """For raw statements: each element of a local array such as `double *u[2]` becomes a variable."""
    for stmt in statements(body):
        match stmt:
            case Assign(Symbol() as name, Symbol(storage="array", type=Pointer(Pointer() as type_)) as array):
                if 0 < array.length <= _MOST_POINTERS:
                    cells = [Symbol(name.name, type_) for _ in range(array.length)]
                    body = _in_cells(replace_statement(body, stmt, ()), (name, array), cells) or body
    return body


def _in_cells(body: Block, names: tuple[Symbol, Symbol], cells: list[Symbol]) -> Block:
    """Empty if the array is still needed."""

    def read(expr: Expr) -> Expr:
        if not isinstance(expr := expr.map(read), Element) or expr.base not in names:
            return expr
        value: Expr = cells[0]
        for at, cell in enumerate(cells[1:], 1):
            value = fold(Select(compare("==", convert(expr.index, LONG), Const(at, LONG)), cell, value, cell.type))
        return value

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Assign) and isinstance(cell := read(stmt.target), Symbol):
            return (Assign(cell, read(stmt.value), stmt.origin),)
        return (stmt.map(read),)

    new = rewrite(body, one)
    return new if mentions(new).isdisjoint(names) else ()


def with_selectors(body: Block) -> Block | None:
    """For raw statements: pointers that only ever copy one another become numbers that say where they lead."""
    copies = [stmt for stmt in statements(body) if isinstance(stmt, Assign) and isinstance(stmt.target.type, Pointer)]
    variables = {stmt.target for stmt in copies if isinstance(stmt.target, Symbol)}
    moving = set(variables)
    while unfit := {s.target for s in copies if s.target in moving and not _is_copy(s.value, moving, variables)}:
        moving -= unfit
    if not moving:
        return None
    selectors = _Selectors(moving)
    selectors.follow(body, {frozenset()}, set())
    return selectors.block(body) if max(map(len, selectors.states.values())) <= _MOST_STATES else None


def _is_copy(value: Expr, moving: set[Symbol], variables: set[Symbol]) -> bool:
    return isinstance(value, Const) or (isinstance(value, Symbol) and (value in moving or value not in variables))


class _Selectors:
    def __init__(self, moving: set[Symbol]) -> None:
        self.states: dict[int, set[_State]] = {}
        """Those in which each statement may start."""
        self._numbers = {symbol: Symbol(f"{symbol.name}_is", INT) for symbol in ordered(moving)}
        self._arrays: dict[Expr, Const] = {}

    def follow(self, block: Block, states: set[_State], breaks: set[_State]) -> set[_State]:
        for stmt in block:
            self.states.setdefault(id(stmt), set()).update(states)
            match stmt:
                case Assign(Symbol() as target, value) if target in self._numbers:
                    states = {self._after(state, target, value) for state in states}
                case If():
                    states = self.follow(stmt.then, states, breaks) | self.follow(stmt.orelse, states, breaks)
                case While():
                    heads: set[_State] = set()
                    left: set[_State] = set()
                    while not states <= heads and len(heads) <= _MOST_STATES:
                        heads |= states
                        left |= (tested := self.follow(stmt.test, heads, left))
                        states = self.follow((*stmt.body, *stmt.step), tested, left)
                    self.states[id(stmt)] |= heads
                    states = left
                case Jump():
                    breaks |= states
                    states = set()
        return states

    def _after(self, state: _State, target: Symbol, value: Expr) -> _State:
        leads = dict(state)
        array = leads.get(value) if value in self._numbers and isinstance(value, Symbol) else value
        leads.pop(target, None)
        return frozenset({**leads, target: array}.items() if isinstance(array, Symbol) else leads.items())

    def _number(self, value: Expr) -> Expr:
        if isinstance(value, Symbol) and value in self._numbers:
            return self._numbers[value]
        return self._arrays.setdefault(value, Const(len(self._arrays), INT))

    def block(self, block: Block) -> Block:
        return tuple(new for stmt in block for new in self._statement(stmt))

    def _statement(self, stmt: Stmt) -> Block:
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and stmt.target in self._numbers:
            return (Assign(self._numbers[stmt.target], self._number(stmt.value), stmt.origin),)
        if not (used := ordered(mentions((stmt,)) & self._numbers.keys())):
            return (stmt,)
        if not assigned((stmt,)).isdisjoint(used):
            tested = {each: self._chosen(each, stmt) for each in reads(stmt) & self._numbers.keys()}
            return (stmt.map_blocks(self.block).map(lambda expr: substitute(expr, tested)),)
        found = ({each: array for each, array in state if each in used} for state in self.states[id(stmt)])
        ways = {tuple((each.serial, way[each].serial) for each in used if each in way): way for way in found}
        result: Block = ()
        for way in (ways[key] for key in sorted(ways, key=lambda key: (len(key), key))):
            version = put((stmt,), {each: way.get(each, Const(0, each.type)) for each in used})
            test: Expr = Const(1, INT)
            for each in (each for each in used if each in way):
                test = Binary("&&", test, compare("==", self._numbers[each], self._number(way[each])), INT)
            result = (If(test, version, result, stmt.origin),) if result else version
        return result

    def _chosen(self, pointer: Symbol, stmt: Stmt) -> Expr:
        value: Expr = Const(0, pointer.type)
        for array in ordered({array for state in self.states[id(stmt)] for each, array in state if each is pointer}):
            value = Select(compare("==", self._numbers[pointer], self._number(array)), array, value, pointer.type)
        return value
