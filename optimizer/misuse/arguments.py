"""Find the calls that are sure to break a `requires` clause, by following a function's values into their meanings."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import combinations

from optimizer.analysis.facts import Range
from optimizer.frontend.text import words_of
from optimizer.ir.expr import Binary, Element, Expr, Poly, Symbol, addressed, nodes, symbols, uncast
from optimizer.ir.function import Callee, Function
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, negate, number
from optimizer.ir.stmt import Assign, Block, Call, Clause, If, Jump, Opaque, Source, Stmt, While
from optimizer.ir.types import Int, Real, Record
from optimizer.ir.walk import assigned, statements, stores
from optimizer.library.catalog import Routine
from optimizer.library.handles import handles_of
from optimizer.library.routines import Meaning, Routines
from optimizer.misuse.overlap import Touch, meet
from optimizer.misuse.state import Place, State, unknown
from optimizer.scope.rules import INVALID, OVERLAP, Rule

_MAX_DEPTH = 6
_MAX_STEPS = 3000
"""Statements that are followed for one call of the user's."""


@dataclass(frozen=True)
class Fault:
    rule: Rule
    source: Source
    message: str


@dataclass
class _Watch:
    """An overlap clause whose two pointers lead into one array."""

    clause: Clause
    sides: tuple[Place, Place]
    state: State
    depth: int
    touches: list[Touch] = field(default_factory=list)


@dataclass
class _Frame:
    function: Function
    call: Call | None = None
    routine: Routine | None = None
    is_sure: bool = True
    """Whether the call of the user's is sure to come here."""
    returned: list[State] = field(default_factory=list)
    watches: list[_Watch] = field(default_factory=list)

    def checks(self, clause: Clause) -> bool:
        rules = (each.text.strip() for each in (self.routine.requires if self.routine else ()) if each.is_rule)
        return self.is_sure and clause.text in rules


class Arguments:
    """Of one file."""

    def __init__(self, routines: Routines) -> None:
        self._routines = routines
        self._reaches: dict[Callee, bool] = {}
        self._known: dict[Function, dict[int, Fault]] = {}

    def by_call(self, function: Function) -> dict[int, Fault]:
        if function not in self._known:
            self._known[function] = {}
            if any(isinstance(stmt, Call) for stmt in statements(function.body)):
                self._known[function] = _Walk(self, self._routines, function).found
        return self._known[function]

    def has_clauses(self, callee: Callee) -> bool:
        """Itself, or through its helpers. A file that is not parsed yet stays so."""
        if callee not in self._reaches:
            self._reaches[callee] = any(routine.means for routine in self._routines.annotations(callee))
            if helper := self._routines.body(callee):
                calls = (stmt for stmt in statements(helper.body) if isinstance(stmt, Call))
                self._reaches[callee] = any(self.has_clauses(call.callee) for call in calls)
        return self._reaches[callee]


class _Walk:
    def __init__(self, arguments: Arguments, routines: Routines, function: Function) -> None:
        self.found: dict[int, Fault] = {}
        """By the identity of the function's own call."""
        self._arguments = arguments
        self._routines = routines
        self._frames = [_Frame(function)]
        self._source: Source | None = None
        self._ranges: tuple[Range, ...] = ()
        self._steps = 0
        self._block(function.body, State())

    def _block(self, block: Block, state: State | None) -> State | None:
        """None where control cannot come."""
        for stmt in block:
            if state is None and any(isinstance(each, Opaque) and each.label for each in statements((stmt,))):
                state = State()
            if state is not None:
                state = self._statement(stmt, state)
        return state

    def _statement(self, stmt: Stmt, state: State) -> State | None:
        self._steps += 1
        loads: list[Place] = []
        match stmt:
            case Source():
                outer, self._source = self._source, stmt if len(self._frames) == 1 else self._source
                state.forget(each.symbol for each in stmt.declarations or ())
                if stmt.pragma:
                    state.forget(stmt.pragma.private | stmt.pragma.sums)
                after = self._block(stmt.body, state)
                if stmt.pragma and after:
                    after.forget(assigned(stmt.body))
                self._source = outer
                return after
            case Assign(target, value):
                known = state.value(value, loads)
                is_tracked = not isinstance(target.type, Real) or number(known) is not None
                loads += filter(None, [state.store(target, known if is_tracked else unknown(target), loads)])
                self._touch(loads)
            case If():
                return self._branch(stmt, state)
            case While():
                return self._loop(stmt, state)
            case Jump():
                self._frames[-1].returned += [state] * (stmt.kind == "return")
                return None
            case Clause("requires", (condition,)):
                return state.given(state.condition(condition))
            case Call():
                return self._call(stmt, state)
            case _:
                return self._opaque(stmt, state)
        return state

    def _branch(self, branch: If, state: State) -> State | None:
        condition = state.condition(branch.condition)
        if (known := state.decide(condition)) is not None:
            return self._block(branch.then if known else branch.orelse, state)
        frame, ends = self._frames[-1], []
        was_sure = frame.is_sure
        # A meaning's special cases of a real factor do not change what it may touch.
        is_special = frame.routine and isinstance(condition, Binary) and isinstance(condition.left.type, Real)
        for block, claim in ((branch.then, condition), (branch.orelse, negate(condition))):
            frame.is_sure = was_sure and (frame.call is None or bool(is_special))
            ends.append(self._block(block, state.given(claim)))
        leaves = any(isinstance(stmt, Jump) for stmt in statements((branch,)))
        frame.is_sure = was_sure and not (leaves and frame.call and not frame.routine)
        first, second = ends
        return first.joined(second) if first and second else first or second

    def _loop(self, loop: While, state: State) -> State:
        counter = _counter(loop)
        start = state.value(counter) if counter else None
        if not loop.test and state.decide(state.condition(loop.condition)) is False:
            return state
        self._forget_effects((loop,), state)
        frame, outer, was_sure = self._frames[-1], self._ranges, self._frames[-1].is_sure
        inside = self._block(loop.test, state.copy())
        if inside:
            condition = inside.condition(loop.condition)
            if counter and isinstance(start, Poly) and (each := _range(inside.value(counter), start, condition)):
                inside, self._ranges = inside.given(compare(">=", Poly.of(each.index), start)), (*outer, each)
            ends_early = any(isinstance(stmt, Jump) and stmt.kind != "continue" for stmt in statements(loop.body))
            if frame.call and (ends_early or self._ranges is outer):
                frame.is_sure = False
            self._block((*loop.body, *loop.step), inside.given(condition))
        self._ranges = outer
        frame.is_sure = was_sure and not (frame.call and frame.returned and not frame.routine)
        return state

    def _opaque(self, stmt: Stmt, state: State) -> State:
        state = State() if isinstance(stmt, Opaque) and stmt.label else state
        self._forget_effects((stmt,), state)
        frame = self._frames[-1]
        if frame.call:  # It may hide a jump.
            frame.is_sure = False
            frame.returned.append(state.copy())
        for block in stmt.blocks:
            self._block(block, state.copy())
        return state

    def _forget_effects(self, block: Block, state: State) -> None:
        state.forget(assigned(block))
        for store in stores(block):
            state.forget_memory(store.type if not isinstance(store.type, Record) else None)
            pointer = state.value(store.base)
            state.forget([*addressed(store), *(addressed(pointer.base) if isinstance(pointer, Place) else ())])
        for stmt in statements(block):
            if isinstance(stmt, Opaque):
                state.forget(each for each in stmt.mentions if not each.const and each.hint is None)
            elif isinstance(stmt, Call):
                if self._routines.clause(stmt):
                    continue
                for at, argument in enumerate(stmt.arguments):
                    if (lent := addressed(argument)) and self._routines.borrows(stmt.callee, at) != "read":
                        state.forget(lent)
            if isinstance(stmt, Opaque | Call):
                state.forget_memory()

    def _call(self, call: Call, state: State) -> State | None:
        if clause := self._routines.clause(call):
            return self._clause(clause, state)
        if len(self._frames) == 1:
            self._steps = 0
        if not (meaning := self._meaning(call, state)):
            values = (state.value(argument) for argument in call.arguments)
            if len(self._frames) > 1:  # A pointer to a variable may have come from the caller.
                state.forget([v for each in values if isinstance(each, Place) for v in addressed(each.base)])
            self._forget_effects((call,), state)
            return state
        function, loads = meaning.function, list[Place]()
        values = (state.value(argument, loads) for argument in meaning.arguments)
        inside, before = state.copy(), state.conditions
        inside.variables |= dict(zip(function.parameters, values, strict=True))
        self._touch(loads)
        self._frames.append(frame := _Frame(function, call, meaning.routine, self._frames[-1].is_sure))
        ends = [*filter(None, [self._block(function.body, inside)]), *frame.returned]
        for watch in frame.watches:
            self._judge(watch)
        self._frames.pop()
        if not ends:
            self._forget_effects((call,), state)
            return state
        after = ends[0]
        for other in ends[1:]:
            after = after.joined(other)
        result = after.variables.get(function.result) if function.result else None
        after.forget(each for each in list(after.variables) if each is function.result or each in function.parameters)
        if call.result:
            is_plain = result is not None and result.type == call.result.type and not isinstance(result.type, Record)
            after.store(call.result, result if result and is_plain else unknown(call.result))
        # What a routine requires, or usually gets, is no fact about the caller.
        return replace(after, conditions=before)

    def _meaning(self, call: Call, state: State) -> Meaning | None:
        """None unless it is worth following."""
        frames, callee = self._frames, call.callee
        if len(frames) > _MAX_DEPTH or self._steps > _MAX_STEPS:
            return None
        places = [each for each in map(state.value, call.arguments) if isinstance(each, Place)]
        is_aliased = any(one.base == other.base for one, other in combinations(places, 2))
        if not (frames[-1].routine or is_aliased or self._arguments.has_clauses(callee)):
            return None
        try:
            meaning = self._routines.meaning(call)
        except Refusal:
            return None
        function = meaning.function
        is_template = self._routines.templates.is_meaning(function)
        is_active = any(frame.function is function for frame in frames)
        takes_struct = any(isinstance(each.type, Record) for each in function.parameters)
        # Such a meaning has a branch for each of its library's operators, and nothing here decides them.
        is_wide = meaning.routine and any(handle.constants for handle in handles_of(meaning.routine.library))
        return None if is_template or is_active or takes_struct or is_wide else meaning

    def _clause(self, clause: Clause, state: State) -> State:
        frame = self._frames[-1]
        if clause.kind in ("disjoint", "same_or_disjoint"):
            self._watch(clause, state)
            return state
        holds = state.condition(clause.operands[0])
        if state.decide(holds) is not False:
            return state.given(holds)
        if clause.kind == "requires":
            if frame.checks(clause):
                self._report(INVALID, f"requires `{clause.text}`, {self._values(clause, state)}")
            frame.is_sure = False
        return state

    def _values(self, clause: Clause, state: State) -> str:
        words = words_of(clause.text)
        places = (
            node
            for node in nodes(clause.operands[0])
            if isinstance(node, Symbol | Element) and isinstance(node.type, Int)
        )
        values = {show(place): show.integer(state.value(place)).replace("(long)", "") for place in places}
        known = [name for name, value in values.items() if "?" not in value and words_of(name)[0] in words]
        known = [name for name in known if not name.isupper() and values[name] != name]
        listed = [
            f"`{name}` is {values[name]}" for name in sorted(known, key=lambda name: words.index(words_of(name)[0]))
        ]
        return f"but {', '.join(listed)}" if listed else "which is false here"

    def _watch(self, clause: Clause, state: State) -> None:
        """Marks the two pointers, so that the accesses through each can be told apart."""
        frame, operands = self._frames[-1], [uncast(each) for each in clause.operands]
        one, other = map(state.value, operands)
        if not (frame.checks(clause) and isinstance(one, Place) and isinstance(other, Place)):
            return
        if one.base != other.base or (one == other and clause.kind == "same_or_disjoint"):
            return
        frame.watches.append(watch := _Watch(clause, (one, other), state.copy(), len(self._ranges)))
        for side, operand in enumerate(operands):
            place = state.value(operand)
            assert isinstance(place, Place)
            marked = replace(place, marks=place.marks | {(id(watch), side)})
            if isinstance(operand, Symbol):
                state.variables[operand] = marked
            elif isinstance(operand, Element):
                state.memory[state.place(operand), operand.path] = marked

    def _touch(self, places: list[Place]) -> None:
        for watch in (watch for frame in self._frames for watch in frame.watches):
            watch.touches += (
                Touch(place, self._ranges[watch.depth :], self._frames[-1].is_sure) for place in places if place.marks
            )

    def _judge(self, watch: _Watch) -> None:
        first, second = ([each for each in watch.touches if (id(watch), side) in each.place.marks] for side in (0, 1))
        one, other = watch.sides
        pairs = ((a, b) for a in dict.fromkeys(first) for b in dict.fromkeys(second) if a.is_sure and b.is_sure)
        if (one == other and first and second) or any(meet(a, b, watch.state) for a, b in pairs):
            names = " and ".join(f"`{show(uncast(each))}`" for each in watch.clause.operands)
            if one == other:
                self._report(OVERLAP, f"is given one array for both {names}, which must not overlap")
            else:
                gap = other.offset - one.offset
                gap = -gap if gap.terms[0][1] < 0 else gap
                distance = show.integer(gap).replace("(long)", "")
                apart = "" if "?" in distance else f": they start {distance} element{'s' * (distance != '1')} apart"
                self._report(OVERLAP, f"is given overlapping arrays for {names}{apart}")

    def _report(self, rule: Rule, what: str) -> None:
        """A helper that is at fault whatever its arguments has a report of its own."""
        frames = self._frames
        outermost = next(at for at, frame in enumerate(frames) if frame.routine)
        if any(id(frames[at + 1].call) in self._arguments.by_call(frames[at].function) for at in range(1, outermost)):
            return
        own, library = frames[1].call, frames[outermost].call
        assert own
        assert library
        assert self._source
        through = f", which `{own.callee.name}` calls," if outermost > 1 else ""
        self.found.setdefault(id(own), Fault(rule, self._source, f"`{library.callee.name}`{through} {what}"))


def _counter(loop: While) -> Symbol | None:
    match loop.step:
        case (Assign(Symbol() as counter, Binary("+", left, right)),) if left is counter and number(right) == 1:
            is_own = counter not in assigned((*loop.test, *loop.body)) and not counter.exposed
            is_hidden = any(isinstance(s, Opaque) and counter in s.mentions for s in statements(loop.body))
            is_lent = any(counter in addressed(e) for s in statements(loop.body) for e in s.exprs)
            return counter if is_own and isinstance(counter.type, Int) and not (is_hidden or is_lent) else None
    return None


def _range(counter: Expr, start: Poly, condition: Expr) -> Range | None:
    match counter, condition:
        case Poly(atom=Symbol() as index), Binary("<" | "<=" as op, left, Poly() as stop):
            if left == counter and index not in symbols(stop):
                return Range(index, start, stop - (op == "<"))
    return None
