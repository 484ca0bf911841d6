"""Merge independent collectives.

Each leaves its values in variables where it stood. One call for each kind then follows the last of them, and after it
come the scalar statements that needed a result. The work between the calls is then one run, which can be fused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import Address, Expr, Symbol
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import constant, number
from optimizer.ir.stmt import Source
from optimizer.ir.types import INT, Int, Pointer, Real
from optimizer.ir.walk import assigned, mentions, statements
from optimizer.messages.frames import bracketed
from optimizer.messages.library import Communication
from optimizer.messages.places import Place, Touch, name_of, uncast
from optimizer.messages.steps import Step, Steps

MAX_COUNT = 16
"""Elements in one call. A longer message gains little."""


@dataclass(frozen=True)
class Buffer:
    pointer: str
    is_plain: bool
    """Whether it points to the C type of the datatype."""
    is_variable: bool

    def element(self, at: int, count: int) -> str:
        if count == 1 and re.fullmatch(r"&\s*\w+((\.|->)\w+|\[\w+\])*", self.pointer):
            return self.pointer[1:].strip()
        return f"{bracketed(self.pointer)}[{at}]"


@dataclass(frozen=True, eq=False)
class Member:
    step: Step
    call: Communication
    kind: tuple[str, ...]
    """Equal for the calls that one can stand for."""
    count: int
    type: str
    source: Buffer
    target: Buffer
    gives: Touch
    takes: Touch
    is_checked: bool


@dataclass(eq=False)
class Batch:
    first: int
    last: int = 0
    """The positions of its steps."""
    members: list[Member] = field(default_factory=list)
    early: list[Step | Member] = field(default_factory=list)
    late: list[Step | Member] = field(default_factory=list)

    @property
    def groups(self) -> list[list[Member]]:
        kinds = dict.fromkeys(each.kind for each in self.members)
        return [[each for each in self.members if each.kind == kind] for kind in kinds]

    @property
    def summary(self) -> list[str]:
        return [f"merge {len(group)} calls of {group[0].call.name}" for group in self.groups if len(group) > 1]


class Merger:
    """Of one run of steps."""

    def __init__(self, owner: Steps, steps: Sequence[Step]) -> None:
        self._owner = owner
        self._names = owner.passing.names
        self._steps = steps
        self.batches: list[Batch] = []
        self.refusals: list[tuple[Step, Refusal]] = []
        """For calls that have a later one of their kind, and are no part of a batch."""
        position = 0
        while position < len(steps):
            batch = self._batch(position)
            self.batches += [batch] if batch else []
            position = batch.last + 1 if batch else position + 1

    def _batch(self, first: int) -> Batch | None:
        if not (calls := self._steps[first].calls) or not calls[0][0].message.merges:
            return None
        batch, best = Batch(first), None
        try:
            for _ in self._grow(batch):
                if batch.summary:
                    best = replace(batch, members=[*batch.members], early=[*batch.early], late=[*batch.late])
        except Refusal as refusal:
            later = (call for step in self._steps[first + 1 :] for call, _ in step.calls)
            if not best and refusal.code != "needed" and any(call.name == calls[0][0].name for call in later):
                self.refusals.append((self._steps[first], refusal))
        return best

    def _grow(self, batch: Batch) -> Iterator[None]:
        """Yields after each member."""
        waiting, known, may_fail = Touch(), dict[Symbol, Expr](), False
        for position, step in list(enumerate(self._steps))[batch.first :]:
            origin = step.source.origin
            if step.calls:
                member = self._member(step)
                if batch.members and member.call.text("communicator") != batch.members[0].call.text("communicator"):
                    raise Refusal("communicator", origin, "the next call names another communicator")
                _check_apart(waiting, member.gives, step)
                batch.members.append(member)
                batch.early.append(member)
                batch.late.append(member)
                batch.last, waiting, may_fail = position, waiting | member.takes, may_fail or member.is_checked
                known = self._after_success(step) or {}
                yield
            elif (
                known and step.obstacle and (after := self._owner.passing.decided(step.source.body, known)) is not None
            ):
                batch.late.append(step)
                waiting, known = waiting | self._checking(step), after
            elif step.obstacle:
                raise Refusal(
                    "needed" if _reads(step, waiting, self._owner) else step.obstacle.code, origin, step.obstacle.cause
                )
            elif waiting.conflict(step.touch) and not step.has_work:
                batch.late.append(step)
                waiting, known = waiting | step.touch, {}
            else:
                _check_apart(waiting, step.touch, step)
                if may_fail and any(place.is_open for place in step.touch.writes):
                    raise Refusal("effects", origin, "it writes memory, and must not if the call before it fails")
                batch.early.append(step)

    def _member(self, step: Step) -> Member:
        (call, written), origin = step.calls[0], step.source.origin
        passing, memory = self._owner.passing, self._owner.memory
        if len(step.calls) > 1 or not call.message.merges or self._after_success(step) is None:
            cause = "it does more than a call and a check of its status" if call.message.merges else ""
            raise Refusal("effects", origin, cause or f"it calls `{call.name}`")
        datatypes = passing.spellings(call.text("datatype"))
        if not datatypes <= self._names.datatypes.keys():
            raise Refusal("datatype", origin, f"`{call.text('datatype')}` may not be a predefined datatype")
        if (operation := call.text("operation")) and not passing.spellings(operation) <= set(self._names.operations):
            raise Refusal("datatype", origin, f"`{operation}` may not be a predefined operation")
        own = zip(call.message.parameters, written.arguments, strict=True)
        is_varying: dict[str, bool] = {role: self._owner.varies(step.frame, *each) for role, each in own}
        given = next(value for _, _, value in call.each("count"))
        count = number(given.hint if isinstance(given, Symbol) and given.storage == "macro" and given.hint else given)
        if count is None or not 0 < count <= MAX_COUNT or is_varying["count"] or not _is_settled(call, self._owner):
            raise Refusal("count", origin, f"its count is not a constant of at most {MAX_COUNT} in every build")
        *_, (_, target_text, target) = buffers = list(call.each("send", "receive", "shared"))
        is_in_place = buffers[0][1] == self._names.in_place
        _, source_text, source = buffers[-1] if is_in_place else buffers[0]
        is_hidden = self._names.in_place in passing.unit.words_reached(step.frame.function.span.file, *written.whole)
        if (
            any(is_varying[role] for role, text, _ in buffers if text != self._names.in_place)
            or is_hidden > is_in_place
        ):
            raise Refusal("macro", origin, "its buffers depend on a macro or a condition")
        if not is_in_place and len(buffers) > 1 and self._may_be_in_place(source):
            raise Refusal("datatype", origin, f"`{source_text}` may be `{self._names.in_place}`")
        types = {self._names.datatypes[each] for each in datatypes}
        type_ = min(types) if len(types) == 1 and not is_varying["datatype"] else _alias(target)
        if not type_:
            raise Refusal("datatype", origin, f"no typedef is sure to go with `{call.text('datatype')}`")
        is_checked = call.path[-1].result is not None
        addressing = memory.reads(call.values) | frozenset(p for p in step.touch.reads if isinstance(p.root, str))
        gives = Touch(memory.reads([source]) | memory.buffer(source, int(count)))
        gives |= Touch(frozenset(map(Place, re.findall(r"[A-Za-z_]\w*", source_text))))
        gives |= Touch(memory.reads(value for _, _, value in call.each("root", "communicator")))
        takes = Touch(addressing, memory.buffer(target, int(count))) | (self._checking(step) if is_checked else Touch())
        kind = (call.name, *map(call.text, ("datatype", "operation", "root")))
        ends = (_buffer(text, value, types) for text, value in ((source_text, source), (target_text, target)))
        return Member(step, call, kind, int(count), type_, next(ends), next(ends), gives, takes, is_checked)

    def _may_be_in_place(self, pointer: Expr) -> bool:
        """A `void *` may hold that constant."""
        type_ = uncast(pointer).type
        return not isinstance(uncast(pointer), Address) and not (
            isinstance(type_, Pointer) and isinstance(type_.target, Int | Real)
        )

    def _after_success(self, step: Step) -> dict[Symbol, Expr] | None:
        """The variables that then hold its status. None if its statement then does more than to set those."""
        call, body = step.calls[0][0].path[-1], step.source.body
        while len(body) == 1 and isinstance(body[0], Source):
            body = body[0].body
        flat = [each for stmt in body for each in (stmt.body if isinstance(stmt, Source) else (stmt,))]
        at = next((at for at, stmt in enumerate(flat) if stmt is call), None)
        if at is None or self._owner.passing.decided(tuple(flat[:at]), {}) is None or (at and call.result is None):
            return None
        if call.result is None and not re.fullmatch(r"(\(void\)\s*)?[\w:]+\s*\(.*\)\s*;", step.text, re.DOTALL):
            return None
        return self._owner.passing.decided(
            tuple(flat[at + 1 :]), {call.result: constant(0, INT)} if call.result else {}
        )

    def _checking(self, step: Step) -> Touch:
        """Of a statement that handles a status. If that tells of a failure, it may read anything that it names."""
        calls = {id(call.path[-1]) for call, _ in step.calls}
        own = [stmt for stmt in statements(step.source.body) if id(stmt) not in calls and not isinstance(stmt, Source)]
        named = {symbol for stmt in own if not stmt.blocks or not calls for symbol in mentions((stmt,))}
        reads = self._owner.memory.reads(map(step.frame.value, named))
        changed = self._owner.memory.reads(map(step.frame.value, assigned(step.source.body)))
        return Touch(reads | step.touch.reads, changed | step.touch.writes)

    def text(self, batch: Batch, helper: str) -> list[str]:
        """`helper` starts the names of the support code."""
        stem = self._owner.stem()
        lines: list[str] = []
        values: dict[Member, list[str]] = {}
        declarations = []
        for each in batch.early:
            if isinstance(each, Member):
                declaration, new, values[each] = _packed(each, f"{stem}part{len(values) + 1}", helper)
                declarations.append(declaration)
            lines += new if isinstance(each, Member) else [each.text]
        results: dict[Member, tuple[str, int, str]] = {}
        for at, group in enumerate(batch.groups):
            call, own = group[0].call, f"{stem}{at + 1 if at else ''}"
            sent = [value for each in group for value in values[each]]
            is_shared = "shared" in call.message.parameters
            merged = {"send": f"{own}sent", "shared": f"{own}got", "receive": f"{own}got", "count": str(len(sent))}
            lines += [] if is_shared else [f"{group[0].type} {own}sent[{len(sent)}] = {{{', '.join(sent)}}};"]
            lines.append(f"{group[0].type} {own}got[{len(sent)}] = {{{', '.join(sent) if is_shared else 0}}};")
            arguments = (merged.get(role, text) for role, text in zip(call.message.parameters, call.texts, strict=True))
            status = f"int {own}status = " * any(each.is_checked for each in group)
            lines.append(f"{status}{call.name}({', '.join(arguments)});")
            for position, each in enumerate(group):
                results[each] = f"{own}got", sum(other.count for other in group[:position]), f"{own}status"
        for each in batch.late:
            lines += _unpacked(each, *results[each], helper) if isinstance(each, Member) else [each.text]
        return declarations + lines


def _check_apart(waiting: Touch, touch: Touch, step: Step) -> None:
    if place := waiting.conflict(touch):
        is_sure = any(place.root is not None and place.root == each.root for each in touch.reads | touch.writes)
        cause = f"it may use {name_of(place)}, which the call before it or a statement that needs that one sets"
        raise Refusal("needed" if is_sure else "overlap", step.source.origin, cause)


def _reads(step: Step, waiting: Touch, owner: Steps) -> bool:
    named = map(step.frame.value, mentions(step.source.body))
    return bool(waiting.conflict(Touch(owner.memory.reads(named))))


def _is_settled(call: Communication, owner: Steps) -> bool:
    """Whether the count is a number as the caller of its wrapper gives it, too."""
    return all(each.isdigit() for each in owner.passing.spellings(call.text("count"))) or len(call.path) == 1


def _pointee(pointer: Expr) -> Int | Real | None:
    type_ = uncast(pointer).type
    return type_.target if isinstance(type_, Pointer) and isinstance(type_.target, Int | Real) else None


def _alias(pointer: Expr) -> str:
    return type_.alias if (type_ := _pointee(pointer)) else ""


def _buffer(text: str, pointer: Expr, types: set[str]) -> Buffer:
    type_, bare = _pointee(pointer), uncast(pointer)
    names = {name.replace("long long", "long") for name in types}
    is_same = type_ is not None and type_.name.replace("long long", "long") in names
    is_plain = is_same and not (isinstance(type_, Int) and type_.enum) and not re.match(r"\(|\w+_cast\b", text)
    return Buffer(text, is_plain, isinstance(bare, Address) and isinstance(bare.place, Symbol))


def _part(member: Member, helper: str) -> str:
    """Empty for a call without a root."""
    root = member.call.text("root")
    return root and f"{helper}part({member.call.text('communicator')}, {root})"


def _packed(member: Member, name: str, helper: str) -> tuple[str, list[str], list[str]]:
    """The declaration of what keeps its values, the statements that fill that, and the values."""
    source, count, part = member.source, member.count, _part(member, helper)
    is_shared = "shared" in member.call.message.parameters
    if source.is_plain and (not part or (source.is_variable and not is_shared)):
        names = [f"{name}_{at}" for at in range(count)] if count > 1 else [name]
        filled = [f"{each} = {source.element(at, count)};" for at, each in enumerate(names)]
        return f"{member.type} {', '.join(f'{each} = 0' for each in names)};", filled, names
    when = f"{part} & {1 if is_shared else 2}" if part else "1"
    copy = f"{helper}copy({when}, {name}, (void *){bracketed(source.pointer)}, sizeof {name});"
    return f"{member.type} {name}[{count}] = {{0}};", [copy], [f"{name}[{at}]" for at in range(count)]


def _unpacked(member: Member, array: str, offset: int, status: str, helper: str) -> list[str]:
    target, count, part, step = member.target, member.count, _part(member, helper), member.step
    if target.is_plain and not part:
        lines = [f"{target.element(at, count)} = {array}[{offset + at}];" for at in range(count)]
    else:
        when = (f"{part} == 2" if "shared" in member.call.message.parameters else f"{part} & 1") if part else "1"
        lines = [f"{helper}copy({when}, {target.pointer}, {array} + {offset}, {count} * sizeof *{array});"]
    if member.is_checked:
        lines.append(step.frame.spell(step.source.start, step.source.end or 0, [(step.calls[0][1].whole, status)]))
    return lines
