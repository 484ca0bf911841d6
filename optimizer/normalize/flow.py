"""Statements in the normal form: loops counted, branches decided, sums marked, annotations' clauses discharged."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.analysis.facts import conjuncts, inequalities
from optimizer.ir.expr import (
    TRUE,
    ZERO,
    Binary,
    Cast,
    Const,
    Element,
    Expr,
    Poly,
    Select,
    Symbol,
    Unary,
    loads,
    nodes,
    symbols,
)
from optimizer.ir.handles import accessor_of
from optimizer.ir.region import Allocate, Refusal, Threads
from optimizer.ir.simplify import blocks, compare, extreme, fold, negate, number, substitute
from optimizer.ir.stmt import (
    ALWAYS_OPEN,
    Assign,
    Block,
    Clause,
    Cold,
    Effect,
    Exit,
    If,
    Jump,
    Loop,
    Reduce,
    Stmt,
    While,
)
from optimizer.ir.types import INT, LONG, SIZE, Int, Real
from optimizer.ir.walk import assigned, ends, escapes, statements
from optimizer.normalize.carries import carries
from optimizer.normalize.counting import Count, count, cycle, turns
from optimizer.normalize.integers import LARGEST_SIZE
from optimizer.normalize.values import Place, Values

Result = tuple[Block, Place]


class Flow:
    """Every assignment is kept, so a variable is right even where its value is not known."""

    def __init__(self, values: Values, *, reassociate: bool) -> None:
        self._values = values
        self._reassociate = reassociate
        self._depth = 0
        self.wide: set[Storage] = set()
        """Arrays of unsigned 64-bit offsets that kept a loop from being counted."""

    def whole(self, body: Block, place: Place) -> Block:
        """Of a region."""
        return self.block(body, place)[0]

    def block(self, block: Block, place: Place) -> Result:
        result: list[Stmt] = []
        for stmt in block:
            self._values.origin = stmt.origin
            new, place = self._statement(stmt, place)
            result += new
            if place.first and not (changed := assigned((stmt,))).isdisjoint(place.first):
                place = replace(place, first={s: value for s, value in place.first.items() if s not in changed})
            if ends(new):
                break
        return tuple(result), place

    def _statement(self, stmt: Stmt, place: Place) -> Result:
        match stmt:
            case Assign():
                return self._assign(stmt, place)
            case If():
                return self._branch(stmt, place)
            case While():
                self._depth += 1
                try:
                    return self._loop(stmt, place)
                finally:
                    self._depth -= 1
            case Clause("allocates", (Symbol() as array, length)):
                self._allocate(array, length, place)
                return (), place
            case Clause("releases", (pointer,)):
                self._release(pointer, place)
                return (), place
            case Clause("threads", (number_,)):
                self._set_threads(stmt, self._values.of(number_, place), place)
                return (), place
            case Clause("pays", (condition,)):
                return (replace(stmt, operands=(self._values.condition(condition, place),)),), place
            case Clause():
                self._discharge(stmt, place)
                return (), place
            case Cold() if stmt.cause:
                raise Refusal(stmt.code, stmt.origin, stmt.cause)
            case Cold():
                return (), place
            case Effect():
                known = {symbol: value for symbol, value in place.known.items() if symbol is not stmt.result}
                return (stmt.map(lambda argument: self._values.of(argument, place)),), replace(place, known=known)
            case Exit():
                results = ((output, self._values.of(value, place)) for output, value in stmt.results)
                return (replace(stmt, results=tuple(pair for pair in results if pair[0] is not pair[1])),), place
        return (stmt,), place

    def _assign(self, stmt: Assign, place: Place) -> Result:
        target, value = stmt.target, self._values.of(stmt.value, place)
        if isinstance(target, Element):
            target = self._values.element(target, place)
        else:
            # All objects from one call share a handle, so what still holds the last one must not be used any more.
            gone = value if (accessor := accessor_of(stmt.value)) and accessor.makes else None
            known = {symbol: old for symbol, old in place.known.items() if symbol is not target and old is not gone}
            if (settled := self._values.settled(value, target.name)) is not None:
                known[target] = value = settled
            place = replace(place, known=known)
        if not (terms := _terms(value, target)):
            return (Assign(target, value, stmt.origin),), place
        is_free = self._reassociate or isinstance(target.type, Int)
        open_loops = ALWAYS_OPEN if is_free else place.library_loops if stmt.origin.open_sums else 0
        open_loops = max(open_loops, stmt.origin.open_loops)
        return tuple(Reduce(target, term, open_loops, stmt.origin) for term in terms), place

    def _branch(self, stmt: If, place: Place) -> Result:
        condition = self._values.condition(stmt.condition, place)
        if (known := number(condition)) is not None:
            return self.block(stmt.then if known else stmt.orelse, place)
        if _is_cold(stmt.orelse) and not _is_cold(stmt.then):
            stmt, condition = If(negate(stmt.condition), stmt.orelse, stmt.then, stmt.origin), negate(condition)
        if _is_cold(stmt.then):
            if self._rules_out(stmt.condition, place):
                return self.block(stmt.orelse, place)
            stmt = replace(stmt, rare=True)
        leaves = self._depth and place.walked_if is not None and ends(stmt.then)
        if leaves and self._values.assumptions.assume(negate(condition)):
            return self.block(stmt.orelse, place)
        is_steady = self._values.is_steady(condition)
        sides = []
        for block, other_side, claim in zip(
            stmt.blocks, stmt.blocks[::-1], (condition, negate(condition)), strict=True
        ):
            scope = place.scope.given(claim) if is_steady else place.scope
            walked_if = self._past(claim, place) if ends(other_side) else None
            sides.append(self.block(block, replace(place, scope=scope, reached_if=None, walked_if=walked_if)))
        (then, first), (orelse, second) = sides
        new = (If(condition, then, orelse, stmt.origin, stmt.rare),)
        if ends(then) or ends(orelse):
            return new, second if ends(then) else first
        merged = {}
        for symbol, value in first.known.items():
            if (other := second.known.get(symbol)) == value:
                merged[symbol] = value
            elif other is not None and is_steady:
                choice = self._values.settled(Select(condition, value, other, symbol.type), symbol.name)
                merged |= {} if choice is None else {symbol: choice}
        return new, replace(place.unsure() if escapes(new) else place, known=merged)

    def _past(self, claim: Expr, place: Place) -> tuple[Expr, ...] | None:
        """What `walked_if` is beyond a test that leaves unless `claim` holds."""
        conditions = place.walked_if
        for part in conjuncts(substitute(claim, place.first)) if conditions is not None else ():
            if self._values.assumptions.can_guard(part):
                conditions = (*(conditions or ()), part)
            elif not (self._depth and (self._values.hints or any(isinstance(n.type, Real) for n in nodes(part)))):
                return None
        return conditions

    def _rules_out(self, raw: Expr, place: Place) -> bool:
        opposite = negate(self._values.condition(raw, place, may_guard=True))
        return self._values.assumptions.assume(opposite)

    def _loop(self, loop: While, before: Place) -> Result:
        changed = assigned((loop,))
        after = replace(before, known={s: value for s, value in before.known.items() if s not in changed})
        inside = replace(after, library_loops=before.library_loops + 1 if loop.origin.routine else 0)
        if before.walked_if is not None:
            first = {s: substitute(value, before.first) for s, value in before.known.items() if s in changed}
            inside = replace(inside, first=before.first | first)
        if any(isinstance(stmt, Exit) for stmt in statements((loop,))):
            after = after.unsure()
        breaks = _breaks((*loop.body, *loop.step))
        counted = None if breaks and loop.test else count(loop, before, inside, self._values)
        states = cycle(loop, before, self._values)
        if counted is None:
            self._note_offsets(loop, before)
            leave = If(negate(loop.condition), (Jump("break", loop.origin),), (), loop.origin)
            inside = replace(inside, known=inside.known | states[0])
            body, _ = self.block((*loop.test, leave, *loop.body, *loop.step) * len(states), inside)
            return (While((), TRUE, body, (), loop.origin),), after
        if before.walked_if is not None:
            self._values.walked[counted.index] = before.walked_if
        unrolled = states if states[0] or breaks else states * turns(loop, counted)

        def trial(known: dict[Symbol, Expr]) -> Place:
            return self._counted(loop, counted, inside, [known])[1]

        moving = carries(loop, counted, before, self._values, trial) if unrolled == [{}] else []
        if moving:
            unrolled = [{each.variable: each.after(Poly.of(counted.index) - counted.start) for each in moving}]
        new, _ = self._counted(loop, counted, inside, unrolled)
        if breaks:
            return new, after
        new += tuple(Assign(symbol, _last(symbol, states, counted), loop.origin) for symbol in states[0])
        facts = self._values.assumptions.facts
        never_negative = facts.proves(counted.stop - counted.start, before.scope)
        end = counted.stop if never_negative else extreme("max", counted.start, counted.stop)
        final = counted.known(end) | {each.variable: each.after(end - counted.start) for each in moving}
        last_test, after = self.block(loop.test, replace(after, known=after.known | final))
        return (*new, *(Assign(symbol, value, loop.origin) for symbol, value in final.items()), *last_test), after

    def _note_offsets(self, loop: While, place: Place) -> None:
        """A row may be counted in the next pass, if it is only the width of its offsets that hinders that."""
        given = (*(place.known.get(symbol, symbol) for symbol in symbols(loop.condition)), loop.condition)
        for load in (load for expr in given for load in loads(expr) if load.type == SIZE and place.scope.ranges):
            with suppress(Refusal):
                value = self._values.of(load, place.unsure())
                if isinstance(value, Element) and not value.path and self._values.is_steady(value):
                    self.wide.add(storage_of(value))

    def _counted(self, loop: While, counted: Count, place: Place, states: list[dict[Symbol, Expr]]) -> Result:
        """With what holds after an iteration. Where variables go round in a cycle, that is a whole cycle."""
        index, start, stop = counted.index, counted.start, counted.stop
        assumptions = self._values.assumptions
        if assumptions.facts.proves(start - stop, place.scope):
            return (), place
        runs = compare(">", stop, start)
        reached_if = place.reached_if
        if reached_if is not None and not assumptions.facts.decide(runs, place.scope):
            reached_if = (*reached_if, runs) if assumptions.can_guard(runs) else None
        if place.walked_if is not None:
            first_values = place.first | {index: substitute(start, place.first)}
            place = replace(place, walked_if=self._past(runs, place), first=first_values)
        period = len(states)
        first, end = (start, stop) if period == 1 else (ZERO, blocks(stop - start, period))
        scope = place.scope.within(index, first, end - 1)
        body: Block = ()
        for turn, state in enumerate(states):
            count_ = Poly.of(index) if period == 1 else start + Poly.of(index) * period + turn
            goes_on = compare("<", count_, stop)
            own = replace(place, known=place.known | counted.known(count_) | state, scope=scope, reached_if=reached_if)
            own = replace(own, scope=scope.given(goes_on)) if period > 1 else own
            part, own = self.block((*loop.test, *loop.body, *loop.step), own.unsure() if turn else own)
            body += (If(goes_on, part, (), loop.origin),) if turn else part
        return (Loop(index, first, end, body, loop.origin),), own

    def _discharge(self, clause: Clause, place: Place) -> None:
        values, assumptions = self._values, self._values.assumptions
        if clause.kind in ("disjoint", "same_or_disjoint"):
            left, right = (values.buffer(values.of(_uncast(operand), place)) for operand in clause.operands)
            if left[0] is not right[0] or (clause.kind == "same_or_disjoint" and left == right):
                return
        else:
            parts = conjuncts(values.condition(clause.operands[0], place, may_guard=True))
            if clause.kind == "usually":
                for part in parts:
                    assumptions.assume(part)
                return
            if all(assumptions.assume(part) or self._holds_throughout(part, place) for part in parts):
                return
        cause = f"`{clause.origin.routine}` requires `{clause.text}`, which no guard can test before the code runs"
        raise Refusal("precondition", clause.origin, cause)

    def _allocate(self, array: Symbol, length: Expr, place: Place) -> None:
        values, assumptions = self._values, self._values.assumptions
        size = values.integers(place).exact(values.of(length, place))
        earlier = [each.length for each in assumptions.guards if isinstance(each, Allocate) and each.symbol is array]
        is_fixed = size is not None and assumptions.can_guard(size)
        is_fixed = is_fixed and all(size and assumptions.require(each - size) for each in earlier)
        if size is None or not (is_fixed and assumptions.require(size) and assumptions.require(-size + LARGEST_SIZE)):
            cause = "it allocates an array whose length is not known before the code runs"
            raise Refusal("allocation", values.origin, cause)
        assumptions.guards += [] if earlier else [Allocate(array, size, shared=True)]

    def _release(self, pointer: Expr, place: Place) -> None:
        value = _uncast(self._values.of(pointer, place))
        is_own = isinstance(value, Symbol) and (value.storage == "heap" or value in self._values.made)
        if not is_own and number(value) != 0:
            origin = self._values.origin
            raise Refusal("effects", origin, f"it calls `{(origin and origin.routine) or 'free'}`, which frees memory")

    def _set_threads(self, clause: Clause, value: Expr, place: Place) -> None:
        """The guards do it, ahead of its turn."""
        assumptions = self._values.assumptions
        earlier = {g.count for g in assumptions.guards if isinstance(g, Threads) and g.routine == clause.text}
        name = self._values.named(value, "threads") if assumptions.can_guard(value) else None
        if earlier == {name}:
            return
        if earlier or not name or place.reached_if is None or not all(map(assumptions.assume, place.reached_if)):
            cause = f"it calls `{clause.text}` under a condition, or with a number that changes"
            raise Refusal("effects", clause.origin, cause)
        assumptions.guards.append(Threads(name, clause.text))

    def _holds_throughout(self, condition: Expr, place: Place) -> bool:
        parts = inequalities(condition)
        return bool(parts) and all(self._values.assumptions.require(part, place.scope) for part in parts)


def _is_cold(side: Block) -> bool:
    return bool(side) and isinstance(side[0], Cold)


def _last(symbol: Symbol, states: list[dict[Symbol, Expr]], counted: Count) -> Expr:
    turn = Poly.of(Binary("%", extreme("max", counted.stop - counted.start, ZERO), Const(len(states), LONG), LONG))
    value = states[0][symbol]
    for number_, state in enumerate(states[1:], 1):
        value = Select(compare("==", turn, Poly.of(number_)), state[symbol], value, symbol.type)
    return value


def _uncast(pointer: Expr) -> Expr:
    return _uncast(pointer.operands[0]) if isinstance(pointer, Cast) else pointer


def _breaks(block: Block) -> bool:
    inner = (each for stmt in block if not isinstance(stmt, While) for each in stmt.blocks)
    return any(isinstance(stmt, Jump) for stmt in block) or any(map(_breaks, inner))


def _terms(value: Expr, target: Symbol | Element) -> list[Expr]:
    """What the assignment adds to its target, one after the other, if that is all it does."""
    type_ = target.type
    if not isinstance(value, Binary) or not (
        isinstance(type_, Real) or (isinstance(type_, Int) and type_.bits >= INT.bits)
    ):
        return []
    if value.op == "+" and value.right == target:
        value = Binary("+", target, value.left, type_)
    if not (value.op == "+" or (value.op == "-" and isinstance(type_, Real))) or target in nodes(value.right):
        return []
    term = value.right if value.op == "+" else fold(Unary("-", value.right, type_))
    if value.left == target:
        return [term]
    earlier = _terms(value.left, target) if isinstance(target, Symbol) else []
    return [*earlier, term] if earlier else []
