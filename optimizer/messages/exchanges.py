"""Start the transfers of an exchange together, and wait for them just before the work that follows.

A call that only starts a transfer matches the same calls of the other rank, so each rank may do this by itself.
Whether the buffers overlap is tested as the program runs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from optimizer.ir.expr import Address, Binary, Cast, Element, Expr, Symbol, symbols
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Assign, Call, If, Source, Stmt
from optimizer.ir.types import Pointer, Real
from optimizer.ir.walk import reads, statements
from optimizer.library.inline import bind
from optimizer.messages.library import Communication
from optimizer.messages.places import Place, Touch, name_of, skipped_words, uncast
from optimizer.messages.steps import Step, Steps

MAX_TRANSFERS = 32


@dataclass(frozen=True, eq=False)
class Exchange:
    first: int
    last: int
    """The positions of its steps. The wait follows the last."""
    calls: tuple[Communication, ...]
    has_work: bool
    """Whether a loop comes next."""

    @property
    def transfers(self) -> list[Communication]:
        return [call for call in self.calls if call.message.kind == "transfer"]

    @property
    def is_blocking(self) -> bool:
        return any(call.message.nonblocking for call in self.calls)

    @property
    def is_real(self) -> bool:
        """Whether all that it receives are real numbers."""
        types = (uncast(value).type for call in self.calls for _, _, value in call.each("receive"))
        return all(isinstance(type_, Pointer) and isinstance(type_.target, Real) for type_ in types)

    @property
    def summary(self) -> list[str]:
        count = sum(len(list(call.each("send", "receive"))) for call in self.transfers)
        return [f"start {count} transfers together"] if self.is_blocking and len(self.transfers) > 1 else []


class Exchanger:
    """Of one run of steps."""

    def __init__(self, owner: Steps, steps: Sequence[Step]) -> None:
        self._owner = owner
        self._steps = steps
        self.exchanges: list[Exchange] = []
        self.refusals: list[tuple[Step, Refusal]] = []
        position = 0
        while position < len(steps):
            first, last = position, self._end(position)
            position = max(last, first) + 1
            try:
                self.exchanges += self._exchange(first, last) if last >= first else []
            except Refusal as refusal:
                self.refusals.append((steps[first], refusal))

    def _end(self, first: int) -> int:
        """Of the transfers that start there, and the waits after them."""
        last, has_waited = first - 1, False
        for position, step in list(enumerate(self._steps))[first:]:
            kinds = {call.message.kind for call, _ in step.calls}
            if kinds == {"completes"} and last >= first:
                last, has_waited = position, True
            elif kinds == {"transfer"} and not has_waited:
                last = position
            elif last < first or not _is_scalar(step):
                break
        return last

    def _exchange(self, first: int, last: int) -> list[Exchange]:
        steps = self._steps[first : last + 1]
        calls = tuple(call for step in steps for call, _ in step.calls)
        following = next((at for at in range(last + 1, len(self._steps)) if not _is_scalar(self._steps[at])), None)
        has_work = following is not None and self._steps[following].has_work and not self._steps[following].obstacle
        roles = [
            role for call in calls if call.message.kind == "transfer" for role, _, _ in call.each("send", "receive")
        ]
        exchange = Exchange(first, last, calls, has_work)
        is_started = any(call.text("request") for call in exchange.transfers)
        if "receive" not in roles or not (has_work or (exchange.is_blocking and len(roles) >= 4)):
            return []
        if is_started and calls[-1].message.kind != "completes":
            return []
        origin = steps[0].source.origin
        if word := self._owner.passing.timing_word:
            raise Refusal("timing", origin, f"the file uses `{word}`, so the moment of a message may matter")
        if len(roles) > MAX_TRANSFERS:
            raise Refusal("too-large", origin, f"it has more than {MAX_TRANSFERS} transfers")
        self._check_private(steps)
        pending = self._pending(steps)
        # The wait passes the scalar statements before the loop.
        while has_work and last + 1 != following and not pending.conflict(self._steps[last + 1].touch):
            last += 1
        return [Exchange(first, last, calls, has_work and last + 1 == following)]

    def _pending(self, steps: Sequence[Step]) -> Touch:
        """What is in flight after them. None of them may need it."""
        memory, pending = self._owner.memory, Touch()
        for step in steps:
            origin = step.source.origin
            for part in self._parts(step) if step.calls else [step.touch]:
                if isinstance(part, Communication):
                    if (
                        any(number(value) == 0 for _, _, value in part.each("count"))
                        and part.message.kind == "transfer"
                    ):
                        raise Refusal("timing", origin, "an empty message is a signal, whose moment matters")
                    sent, got = ([memory.buffer(v, None) for _, _, v in part.each(r)] for r in ("send", "receive"))
                    pending |= Touch(frozenset[Place]().union(*sent), frozenset[Place]().union(*got))
                elif place := pending.conflict(part):
                    raise Refusal("overlap", origin, f"it may use {name_of(place)} while a message has it")
        return pending

    def _parts(self, step: Step) -> Iterator[Touch | Communication]:
        """In the order of its text."""
        calls, memory = {id(call.path[-1]): call for call, _ in step.calls}, self._owner.memory
        inner = (
            each
            for stmt in statements(step.source.body)
            if isinstance(stmt, Source)
            for each in stmt.declarations or ()
        )
        declared = {step.frame.value(each.symbol) for each in inner}
        buffers = (value for call in calls.values() for _, _, value in call.each("send", "receive"))
        if any(
            each in declared and (isinstance(each.type, Pointer) or each is _variable(value))
            for value in buffers
            for each in symbols(value)
        ):
            raise Refusal("overlap", step.source.origin, "its buffer would not last until the wait")
        for stmt in statements(step.source.body):
            if isinstance(stmt, Call) and id(stmt) in calls and stmt.result is None:
                yield Touch(memory.reads(calls[id(stmt)].values))
                yield calls[id(stmt)]
            elif isinstance(stmt, Call) and id(stmt) in calls:
                raise Refusal("status", stmt.origin, f"the result of `{stmt.callee.name}` is used")
            elif isinstance(stmt, Assign):
                yield memory.touch(bind((stmt,), step.frame.values))
            elif isinstance(stmt, If):
                yield Touch(memory.reads([step.frame.value(stmt.condition)]))
            elif not isinstance(stmt, Source) or stmt.is_blank or stmt.pragma:
                raise Refusal("effects", stmt.origin, "it does more than to pass messages")
        if self._owner.varies(step.frame, step.source.start, step.source.end or 0, with_numbers=False):
            raise Refusal("macro", step.source.origin, "it depends on a macro or a condition")

    def _check_private(self, steps: Sequence[Step]) -> None:
        """No other code may see the requests and the statuses."""
        own = {id(call.path[-1]) for step in steps for call, _ in step.calls}
        started, awaited = set[Expr](), set[Expr]()
        for step, call in ((each, call) for each in steps for call, _ in each.calls):
            for role, text, argument in zip(call.message.parameters, call.texts, call.path[-1].arguments, strict=True):
                if role not in ("status", "request", "requests") or text in self._owner.passing.names.ignored:
                    continue
                variable, function = _variable(argument), step.frame.function
                if not variable or variable.name in skipped_words(self._owner.passing, function):
                    raise Refusal("status", step.source.origin, f"other code may read `{text}`")
                for stmt in statements(function.body):
                    roles = ("status",) if role == "status" else ("request", "requests") if id(stmt) in own else ()
                    if self._uses(stmt, variable, roles):
                        raise Refusal("status", stmt.origin, f"other code uses `{variable.name}`")
                if role != "status":
                    (started if call.message.kind == "transfer" else awaited).add(step.frame.value(variable))
        if started != awaited:
            raise Refusal("status", steps[0].source.origin, "it does not wait for just the transfers that it starts")

    def _uses(self, stmt: Stmt, variable: Symbol, roles: Sequence[str]) -> bool:
        """Other than as an argument in one of these roles."""
        if isinstance(stmt, Call) and (message := self._owner.passing.message(stmt)):
            given = zip(message.parameters, stmt.arguments, strict=True)
            return any(variable in symbols(argument) for role, argument in given if role not in roles)
        return variable in reads(stmt)

    def text(self, exchange: Exchange, helper: str, state: str) -> list[str]:
        lines = [f"struct {helper}exchange {state};", f"{helper}begin(&{state});"]
        for step in self._steps[exchange.first : exchange.last + 1]:
            heads = [
                ((written.whole[0], written.arguments[0][0]), f"{helper}{call.name}(&{state}, ")
                for call, written in step.calls
                if call.message.kind == "transfer"
            ]
            lines.append(step.edited(heads) if heads else step.text)
        return [*lines, f"{helper}wait(&{state});"]


def _variable(pointer: Expr) -> Symbol | None:
    """The local variable or array into which it leads."""
    match pointer:
        case Address(Symbol(storage="automatic") as variable):
            return variable
        case Address(Element(base)) | Binary("+", base) | Cast(base):
            return _variable(base)
    return pointer if isinstance(pointer, Symbol) and pointer.length else None


def _is_scalar(step: Step) -> bool:
    return not (step.obstacle or step.has_work)
