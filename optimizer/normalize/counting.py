"""Find the variables that a loop steps evenly, and from them how often it runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

from optimizer.analysis.facts import conjuncts, inequalities
from optimizer.ir.expr import (
    COMPARISONS,
    ZERO,
    Binary,
    Cast,
    Const,
    Expr,
    Poly,
    Symbol,
    int_type,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.simplify import compare, convert, number, quotient, substitute
from optimizer.ir.stmt import Assign, Block, While
from optimizer.ir.types import LONG, Int, Pointer
from optimizer.ir.walk import assigned, has_loop, ordered, statements
from optimizer.normalize.values import Place, Values, moved

_LONGEST_CYCLE = 4


@dataclass(frozen=True)
class Induction:
    variable: Symbol
    base: Expr | None
    """For a pointer, what it is an offset from."""
    first: Poly
    step: Poly
    wraps: bool

    def after(self, steps: Poly) -> Expr:
        value = self.first + self.step * steps
        if self.base is not None:
            return moved(self.base, value)
        return convert(value, self.variable.type) if self.wraps else Poly(value.terms, self.variable.type)


@dataclass(frozen=True)
class Count:
    index: Symbol
    start: Poly
    stop: Poly
    inductions: tuple[Induction, ...]

    def known(self, index: Poly) -> dict[Symbol, Expr]:
        return {each.variable: each.after(index - self.start) for each in self.inductions}


def count(loop: While, before: Place, inside: Place, values: Values) -> Count | None:
    """`inside` knows only what the loop does not assign."""
    test = loop.condition
    if not all(isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) for stmt in loop.test):
        return None
    test = _varying_part(substitute(test, effects_of(loop.test)), loop, inside, values)
    if not isinstance(test, Binary) or test.op not in COMPARISONS or not isinstance(test.left.type, Int | Pointer):
        return None
    inductions = _inductions(loop, before, inside, values)
    tested = [each for each in inductions if each.variable in symbols(test)]
    if not tested:
        return None
    leader = tested[0]
    index = Symbol(leader.variable.name if leader.base is None else "i", LONG)
    values.indices.add(index)
    start = leader.first if leader.base is None and leader.step.constant == 1 else ZERO
    counted = Count(index, start, start, tuple(inductions))

    sides = _sides(test, replace(inside, known=inside.known | counted.known(Poly.of(index))), values)
    if sides is None or not all(map(values.is_steady, sides)):
        return None
    # First as if nothing wrapped; then each test, the last included, is shown to see those very values.
    ideal = [values.integers(inside).residue(side, 0) for side in sides]
    if (stop := _stop(test.op, ideal[0] - ideal[1], counted, inside, values)) is None:
        return None
    for last in (start, stop):
        integers = values.integers(replace(inside, scope=inside.scope.within(index, start, last)))
        if [integers.exact(side) for side in sides] != ideal:
            return None
    return replace(counted, stop=stop)


def _varying_part(test: Expr, loop: While, inside: Place, values: Values) -> Expr:
    """Of `n > 0 && step < steps`, around other loops. A guard tests the rest."""
    varying = [part for part in conjuncts(test) if loads(part) or not assigned((loop,)).isdisjoint(symbols(part))]
    if len(varying) != 1 or inside.scope.ranges or not has_loop(loop.body):
        return test
    fixed = [values.condition(part, inside.unsure()) for part in conjuncts(test) if part is not varying[0]]
    is_size = all(inequalities(part) or number(part) for part in fixed)
    return varying[0] if is_size and all(map(values.assumptions.assume, fixed)) else test


def cycle(loop: While, before: Place, values: Values) -> list[dict[Symbol, Expr]]:
    """The pointers that it swaps and the flags that it flips: their values in each iteration until they come round."""
    effects = effects_of((*loop.test, *loop.body, *loop.step))
    first = {symbol: values.first_values.get(value, value) for symbol, value in before.known.items()}

    def may_cycle(symbol: Symbol) -> bool:
        if isinstance(symbol.type, Pointer):
            return isinstance(effects[symbol], Symbol)
        return isinstance(first[symbol], Const) and bool(symbols(effects[symbol])) and not loads(effects[symbol])

    members = [symbol for symbol in ordered(effects.keys() & before.known.keys()) if may_cycle(symbol)]
    for period in range(2, _LONGEST_CYCLE + 1):
        kept = members
        while kept:
            states = [{symbol: first[symbol] for symbol in kept}]
            for _ in range(period):
                states.append({symbol: substitute(effects[symbol], states[-1]) for symbol in kept})
            closed = [s for s in kept if symbols(effects[s]) <= set(kept) and states[-1][s] == states[0][s]]
            if closed == kept:
                guessed = (compare("==", before.known[s], first[s]) for s in kept if first[s] is not before.known[s])
                goes_round = states[1] != states[0] and assigned(loop.test).isdisjoint(kept)
                if goes_round and all(map(values.assumptions.assume, guessed)):
                    return states[:-1]
                break
            kept = closed
    return [{}]


def turns(loop: While, counted: Count) -> int:
    """2 if the loop picks its arrays by `t % 2` or `t & 1`, and likewise for 3 and 4. Otherwise 1."""
    counters = {each.variable for each in counted.inductions}
    if counted.start.constant is None or not has_loop(loop.body):
        return 1
    for node in (node for stmt in statements(loop.body) for expr in stmt.exprs for node in nodes(expr)):
        if isinstance(node, Binary) and node.op in ("%", "&") and symbols(node.left) and symbols(node) <= counters:
            period = int(number(node.right) or 0) + (node.op == "&")
            if 2 <= period <= _LONGEST_CYCLE:
                return period
    return 1


def _sides(test: Binary, place: Place, values: Values) -> tuple[Expr, Expr] | None:
    left, right = values.of(test.left, place), values.of(test.right, place)
    if isinstance(left.type, Int):
        return left, right
    (base, offset), (other, other_offset) = values.pointer(left), values.pointer(right)
    return None if (gap := values.distance(base, other)) is None else (offset, other_offset + gap)


def _stop(op: str, gap: Poly, counted: Count, place: Place, values: Values) -> Poly | None:
    """The first index at which `gap op 0` fails."""
    if (slope := gap.slope(counted.index)) is None or not slope.terms or op == "==":
        return None
    gap = gap.put({counted.index: counted.start})
    if op == "!=":
        if slope.constant not in (1, -1) or not values.assumptions.require(trips := -gap * slope, place.scope):
            return None
        return counted.start + trips
    distance, stride = (-gap, slope) if op[0] == "<" else (gap, -slope)
    distance += int(op.endswith("="))
    if not values.assumptions.require(stride - 1, place.scope):
        return None
    if stride.constant is not None:
        return counted.start + quotient(distance + (stride - 1), stride.constant)
    if stride.atom and not (parts := distance.divide(stride.atom))[1].terms:
        return counted.start + parts[0]
    return counted.start + Binary("/", distance + (stride - 1), stride, LONG)


def effects_of(block: Block) -> dict[Symbol, Expr]:
    """Each variable after the block, in terms of the variables before it. A fresh symbol stands for the unknown."""
    effects: dict[Symbol, Expr] = {}
    for stmt in block:
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and isinstance(stmt.target.type, Int | Pointer):
            value = substitute(stmt.value, effects)
            effects[stmt.target] = value if _is_small(value) else stmt.target.fresh()
        else:
            effects |= {symbol: symbol.fresh() for symbol in assigned((stmt,))}
    return effects


def _is_small(expr: Expr, depth: int = 24) -> bool:
    return depth > 0 and all(_is_small(operand, depth - len(expr.operands)) for operand in expr.operands)


def _inductions(loop: While, before: Place, inside: Place, values: Values) -> list[Induction]:
    effects = effects_of((*loop.test, *loop.body, *loop.step))
    integers, found = values.integers(inside), []
    for variable in ordered(effects.keys() & before.known.keys()):
        if not isinstance(variable.type, Int | Pointer) or (parts := steps(effects[variable], variable)) is None:
            continue
        if any(not symbols(load).isdisjoint(effects) for _, amount in parts for load in loads(amount)):
            continue
        amounts = [(sign, values.of(amount, inside.unsure())) for sign, amount in parts]
        if not all(values.is_steady(amount) for _, amount in amounts):
            continue
        bits = variable.type.bits if isinstance(variable.type, Int) else 64
        step = sum((integers.residue(amount, bits) * sign for sign, amount in amounts), ZERO)
        if isinstance(variable.type, Pointer):
            found.append(Induction(variable, *values.pointer(before.known[variable]), step, wraps=False))
        elif (first := integers.exact(before.known[variable])) is not None:
            exact = [integers.exact(amount) for _, amount in amounts if variable.type.signed]
            is_exact = exact == [integers.residue(amount, bits) for _, amount in amounts]
            plain = is_exact and not integers.wraps and not _converts(effects[variable], variable)
            found.append(Induction(variable, None, first, step, wraps=not plain))
    return found


def steps(expr: Expr, variable: Symbol) -> list[tuple[int, Expr]] | None:
    """The signed amounts that `expr` adds to `variable`, if that is all it does."""
    match expr:
        case Symbol() if expr is variable:
            return []
        case Cast(operand, Int(bits=bits)) if isinstance(operand.type, Int) and isinstance(variable.type, Int):
            return steps(operand, variable) if bits >= max(int_type(variable).bits, 2) else None
        case Binary("+" | "-" as op, left, right):
            if (found := steps(left, variable)) is not None:
                return [*found, (1 if op == "+" else -1, right)]
            if op == "+" and (found := steps(right, variable)) is not None:
                return [*found, (1, left)]
    return None


def _converts(expr: Expr, variable: Symbol) -> bool:
    """Whether the variable passes through another type on its way, where it may wrap."""
    inner = (operand for operand in expr.operands if variable in symbols(operand))
    return isinstance(expr, Cast) or any(_converts(operand, variable) for operand in inner)
