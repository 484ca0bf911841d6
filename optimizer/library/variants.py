"""Split a meaning by its options: the integer parameters that it only compares with constants.

Those constants cut an option's range into intervals, in each of which the meaning does the same. Intervals that
`requires` excludes are dropped, and those that leave the same code are joined.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product

from optimizer.ir.expr import COMPARISONS, Binary, Cast, Const, Expr, Symbol, int_type, nodes
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Block, Clause
from optimizer.ir.types import Int
from optimizer.ir.walk import rewrite, statements
from optimizer.library.expansion import is_refused
from optimizer.library.inline import bind

MAX_VARIANTS = 32
"""An option that would make more stays a branch."""

Interval = tuple[int, int]
"""The first value and the last."""
Choice = Mapping[Symbol, tuple[Interval, ...]]


@dataclass(frozen=True)
class Variant:
    values: Mapping[Symbol, Const]
    """One setting of the options that gives `body`."""
    choices: tuple[Choice, ...]
    """All such settings."""
    body: Block


def variants(body: Block, parameters: Iterable[Symbol]) -> list[Variant]:
    classes: dict[Symbol, list[tuple[Interval, ...]]] = {}
    for option, intervals in _options(body, parameters).items():
        alike: dict[Block, list[Interval]] = defaultdict(list)
        for interval in intervals:
            if not is_refused(rest := _given(body, {option: _example(option, interval)})):
                alike[rest].append(interval)
        if alike and len(alike) * math.prod(map(len, classes.values())) <= MAX_VARIANTS:
            classes[option] = [tuple(each) for each in alike.values()]
    found: dict[Block, list[Choice]] = defaultdict(list)
    for picked in product(*classes.values()):
        choice = dict(zip(classes, picked, strict=True))
        if not is_refused(rest := _given(body, _examples(choice))):
            found[rest].append(choice)
    return [Variant(_examples(choices[0]), tuple(choices), rest) for rest, choices in found.items()]


def _example(option: Symbol, interval: Interval) -> Const:
    return Const(min(max(0, interval[0]), interval[1]), option.type)


def _examples(choice: Choice) -> dict[Symbol, Const]:
    return {option: _example(option, intervals[0]) for option, intervals in choice.items()}


def _given(body: Block, values: Mapping[Symbol, Expr]) -> Block:
    return rewrite(bind(body, values), lambda s: () if isinstance(s, Clause) and number(s.operands[0]) else (s,))


def _options(body: Block, parameters: Iterable[Symbol]) -> dict[Symbol, list[Interval]]:
    parts = [node for stmt in statements(body) for expr in stmt.exprs for node in nodes(expr)]
    uses = Counter(part for part in parts if isinstance(part, Symbol))
    constants: dict[Expr, list[int]] = defaultdict(list)
    wrapped: set[Expr] = set()
    for part in parts:
        if isinstance(part, Binary) and part.op in COMPARISONS:
            for side, other in (part.operands, part.operands[::-1]):
                if isinstance(other, Const) and isinstance(other.type, Int):
                    operand, is_exact = _uncast(side)
                    constants[operand].append(int(other.value))
                    wrapped |= set() if is_exact else {operand}
    options = (parameter for parameter in parameters if len(constants[parameter]) == uses[parameter] > 0)
    return {option: _intervals(option, constants[option], only_points=option in wrapped) for option in options}


def _uncast(expr: Expr) -> tuple[Expr, bool]:
    """And whether the casts keep every value."""
    if isinstance(expr, Cast) and isinstance(expr.type, Int) and isinstance(expr.operand.type, Int):
        operand, is_exact = _uncast(expr.operand)
        return operand, is_exact and expr.type.holds(expr.operand.type)
    return expr, True


def _intervals(option: Symbol, constants: Iterable[int], *, only_points: bool) -> list[Interval]:
    """Behind a cast that wraps, the values between two constants need not compare alike."""
    type_ = int_type(option)
    points = sorted({value for value in constants if type_.least <= value <= type_.greatest})
    gaps = zip((type_.least, *(p + 1 for p in points)), (*(p - 1 for p in points), type_.greatest), strict=True)
    kept = [(first, last) for first, last in gaps if first == last or (first < last and not only_points)]
    return sorted([*((point, point) for point in points), *kept])
