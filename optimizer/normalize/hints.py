"""Work out the hints of handles, such as "no entry is missing", so that the branches on them drop out.

A meaning is right if any hint reads as 0, so one that differs between two paths becomes 0. Guards test the first
values that the result relies on. One version of the region relies on all that its loops read. Each further version does
without those of one type of handle, the annotation's last first, unless a `pays` clause would then fail.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import reduce
from operator import mul

from optimizer.analysis.facts import conjuncts
from optimizer.ir.expr import FALSE, TRUE, Apply, Binary, Const, Element, Expr, Poly, Select, Symbol, symbols
from optimizer.ir.handles import Accessor, acquires
from optimizer.ir.region import Let, Refusal
from optimizer.ir.simplify import compare, constant, fold, number, truth
from optimizer.ir.stmt import Assign, Block, Clause, Exit, If, Jump, Loop, Stmt, While, remembered
from optimizer.ir.types import INT, Int
from optimizer.ir.walk import assigned, ends, statements, target_of
from optimizer.normalize.assumptions import Assumptions
from optimizer.normalize.values import Values

_FIRST = Const(1, Int("first", 1, signed=False))
"""A hint that is set, perhaps since before the region."""

_State = dict[Symbol, Const]
"""The integers whose values are known, and the hints that are set."""
_Around = tuple[Loop | While, ...]


def with_hints(body: Block, values: Values) -> list[tuple[Block, Values]]:
    """Each version, with its own guards."""
    lets = (guard.value for guard in values.assumptions.guards if isinstance(guard, Let))
    costly = max(filter(None, map(acquires, lets)), key=lambda handle: handle.repaid_by, default=None)
    if not (values.hints or (costly and costly.repaid_by) or any(isinstance(s, Clause) for s in statements(body))):
        return [(body, values)]
    hints = {cell: first for first, cell in values.hints.items()}
    best = _Run(body, hints, hints)
    for clause, condition, _ in best.clauses:
        if not all(number(part) != 0 and values.assumptions.can_guard(part) for part in conjuncts(condition)):
            cause = f"`{clause.origin.routine}` is faster in its library unless `{clause.text}`, which may not last"
            raise Refusal("no-gain", clause.origin, cause)
    enough = _repayment(best, costly.name, costly.repaid_by, values.assumptions) if costly else TRUE
    tests = [enough, *(condition for _, condition, _ in best.clauses)]

    def without(given: list[Symbol], idle: Collection[Symbol]) -> list[Symbol]:
        for hint in reversed([each for each in given if each in idle]):
            fewer = [each for each in given if each is not hint]
            is_needed = [each for _, each, _ in _Run(body, hints, fewer, is_trial=True).clauses] != tests[1:]
            given = given if is_needed else fewer
        return given

    choices, versions = [without(list(hints), hints.keys() - best.read)], []
    lines = {
        hint: first.routine.handle.origin.line for hint, first in hints.items() if isinstance(first.routine, Accessor)
    }
    for line in sorted({lines[hint] for hint in best.read}, reverse=True):
        choices.append(without(choices[-1], [hint for hint in best.read if lines[hint] == line]))
    for given in dict.fromkeys(map(tuple, choices)):
        own = copy(values)
        own.assumptions = Assumptions(values.assumptions.fixed, values.assumptions.guards)
        firsts = [truth(own.named(hints[hint], hint.name)) for hint in given]
        if not all(map(own.assumptions.assume, (*tests, *firsts))):
            raise Refusal("no-gain", None, "its calls are too few, or faster in their library")
        versions.append((_Run(body, hints, given).body, own))
    return versions


def _repayment(run: _Run, handle: str, wanted: int, assumptions: Assumptions) -> Expr:
    """That the region makes so many calls that pay. A loop that cannot be counted is taken to."""
    counts = Counter((clause.text, tuple(map(id, around))) for clause, _, around in run.clauses)
    nests = {tuple(map(id, around)): around for _, _, around in run.clauses}
    total = Poly.of(0)
    for key, around in nests.items():
        trips = [loop.trips for loop in around if isinstance(loop, Loop) and assumptions.can_guard(loop.trips)]
        if len(trips) < len(around):
            return TRUE
        total += reduce(mul, trips, Poly.of(max(count for (_, own), count in counts.items() if own == key)))
    if number(enough := compare(">=", total, Poly.of(wanted))) == 0:
        raise Refusal("no-gain", None, f"it does too little with a `{handle}` to repay borrowing its arrays")
    return enough


@remembered
def _steers(stmt: Stmt) -> bool:
    """Whether it may assign a hint, or has a clause."""
    targets = (target_of(each) for each in statements((stmt,)))
    is_hint = any(isinstance(target, Element) and target.buffer.storage == "hint" for target in targets)
    return is_hint or any(isinstance(each, Clause | Exit) for each in statements((stmt,)))


class _Run:
    """The region, where just the hints `given` are set at first. A trial finds only the `clauses`."""

    def __init__(
        self, body: Block, hints: Mapping[Symbol, Apply], given: Collection[Symbol], *, is_trial: bool = False
    ) -> None:
        self.read: set[Symbol] = set()
        """The hints whose first values are used by a loop that does the work."""
        self.clauses: list[tuple[Clause, Expr, _Around]] = []
        self._hints, self._is_trial = hints, is_trial
        self._around: _Around = ()
        self._breaks: list[_State] = []
        self.body = self._block(body, dict.fromkeys(given, _FIRST))

    def _block(self, block: Block, state: _State) -> Block:
        """Leaves in `state` what holds at its end."""
        result: list[Stmt] = []
        for stmt in block:
            result += (new := self._statement(stmt, state))
            if ends(new):
                break
        return tuple(result)

    def _statement(self, stmt: Stmt, state: _State) -> Block:
        if isinstance(stmt, Loop | While):
            return (self._loop(stmt, state),)
        stmt = stmt.map(lambda expr: self._value(expr, state))
        if isinstance(stmt, If):
            return self._branch(stmt, state)
        if isinstance(stmt, Clause):
            self.clauses.append((stmt, stmt.operands[0], self._around))
            return ()
        if isinstance(stmt, Jump):
            self._breaks.append(dict(state))
        target = target_of(stmt)
        known = number(stmt.value) if isinstance(stmt, Assign) else None
        if isinstance(target, Element) and target.buffer in self._hints:
            state.pop(target.buffer, None)
            state |= {target.buffer: TRUE} if known else {}
            return ()
        if isinstance(target, Symbol):
            state.pop(target, None)
            state |= {target: constant(known, target.type)} if known is not None and type(target.type) is Int else {}
        return (stmt,)

    def _branch(self, stmt: If, state: _State) -> Block:
        if (known := number(stmt.condition)) is not None:
            return self._block(stmt.then if known else stmt.orelse, state)
        states = dict(state), dict(state)
        then, orelse = map(self._block, stmt.blocks, states)
        _become(state, [own for own, side in zip(states, (then, orelse), strict=True) if not ends(side)])
        return (replace(stmt, then=then, orelse=orelse),)

    def _loop(self, loop: Loop | While, state: _State) -> Stmt:
        new = loop.map(lambda expr: self._value(expr, state))
        for symbol in assigned((loop,)):
            state.pop(symbol, None)
        if self._is_trial and not _steers(loop):
            return loop
        outer = self._around, self._breaks, self.read, self.clauses
        while True:
            self._around, self._breaks, self.read, self.clauses = (*outer[0], loop), [], set(), []
            head, end = dict(state), dict(state)
            body = self._block(loop.body, end)
            _become(state, [head] if ends(body) else [head, end])
            if state == head:
                break
        _become(state, [head, *self._breaks])
        self.read, self.clauses = outer[2] | self.read, outer[3] + self.clauses
        self._around, self._breaks = outer[:2]
        return new.map_blocks(lambda _: body) if isinstance(new, Loop) else replace(new, body=body)  # type: ignore[type-var]

    def _value(self, expr: Expr, state: _State) -> Expr:
        if symbols(expr).isdisjoint(state) and symbols(expr).isdisjoint(self._hints):
            return expr
        match expr:
            case Symbol():
                return expr if expr in self._hints else state[expr]
            case Element(Symbol() as hint) if hint in self._hints:
                if state.get(hint) == _FIRST and self._around and not _steers(self._around[-1]):
                    self.read.add(hint)
                return TRUE if hint in state else FALSE
            case Binary("&&" | "||" as op, left, right):
                left = truth(self._value(left, state))
                is_decided = (known := number(left)) is not None and bool(known) == (op == "||")
                return left if is_decided else fold(Binary(op, left, self._value(right, state), INT))
            case Select(condition, then, orelse) if (known := number(self._value(condition, state))) is not None:
                return self._value(then if known else orelse, state)
        return fold(expr.map(lambda operand: self._value(operand, state)))


def _become(state: _State, sides: list[_State]) -> None:
    """Keeps what all sides agree on."""
    first, *others = sides or [{}]
    met = {}
    for symbol, value in first.items():
        values = {value, *(side.get(symbol) for side in others)}
        if values == {value} or (symbol.storage == "hint" and None not in values):
            met[symbol] = _FIRST if _FIRST in values else value
    state.clear()
    state.update(met)
