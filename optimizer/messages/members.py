"""One collective call that may be merged with others: what it sends, and where its result goes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from optimizer.ir.expr import Address, Binary, Expr, Symbol
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import constant, number
from optimizer.ir.stmt import Source
from optimizer.ir.types import INT, Int, Pointer, Real
from optimizer.ir.walk import assigned, mentions, statements
from optimizer.messages.frames import bracketed
from optimizer.messages.library import Communication, is_named
from optimizer.messages.places import Place, Touch, names_in, uncast
from optimizer.messages.steps import Step, Steps

MAX_COUNT = 16
"""Elements in one call. A longer message gains little."""


@dataclass(frozen=True)
class Buffer:
    text: str
    pointer: Expr
    is_plain: bool
    """Whether it points to the C type of the datatype."""

    @property
    def is_variable(self) -> bool:
        return isinstance(self.pointer, Address) and isinstance(self.pointer.place, Symbol)

    def element(self, at: int, count: int) -> str:
        if count == 1 and re.fullmatch(r"&\s*\w+((\.|->)\w+|\[\w+\])*", self.text):
            return self.text[1:].strip()
        return f"{bracketed(self.text)}[{at}]"


@dataclass(frozen=True, eq=False)
class Member:
    step: Step
    call: Communication
    count: int
    type: str
    source: Buffer
    target: Buffer
    gives: Touch
    takes: Touch
    """Of the reading of its values, and of all that follows the call."""
    after: Mapping[Symbol, Expr]
    """The variables that hold its status, once it has succeeded."""

    @property
    def kind(self) -> tuple[str, ...]:
        """Equal for the calls that one can stand for."""
        return (self.call.name, *map(self.call.text, ("datatype", "operation", "root")))

    @property
    def is_checked(self) -> bool:
        return self.call.path[-1].result is not None

    @property
    def is_shared(self) -> bool:
        return "shared" in self.call.message.parameters

    def called(self, sent: str, got: str, count: int | str) -> str:
        """Its call, with other buffers."""
        new = {"send": sent, "shared": got, "receive": got, "count": str(count)}
        arguments = (new.get(role, text) for role, text, _ in self.call.each(*self.call.message.parameters))
        return f"{self.call.name}({', '.join(arguments)});"

    def packed(self, name: str, helper: str) -> tuple[str, list[str], list[str]]:
        """The declaration of what keeps its values, the statements that fill that, and the values."""
        source, count, part = self.source, self.count, self._part(helper)
        if source.is_plain and (not part or (source.is_variable and not self.is_shared)):
            names = [f"{name}_{at}" for at in range(count)] if count > 1 else [name]
            filled = [f"{each} = {source.element(at, count)};" for at, each in enumerate(names)]
            return f"{self.type} {', '.join(f'{each} = 0' for each in names)};", filled, names
        when = f"{part} & {1 if self.is_shared else 2}" if part else "1"
        copy = f"{helper}copy({when}, {name}, (void *){bracketed(source.text)}, sizeof {name});"
        return f"{self.type} {name}[{count}] = {{0}};", [copy], [f"{name}[{at}]" for at in range(count)]

    def unpacked(self, values: Sequence[str], status: str, helper: str) -> list[str]:
        """Unless its target is plain and it has no root, `values` are the consecutive elements of an array."""
        target, count, part, step = self.target, self.count, self._part(helper), self.step
        if target.is_plain and not part:
            lines = [f"{target.element(at, count)} = {value};" for at, value in enumerate(values)]
        else:
            when = (f"{part} == 2" if self.is_shared else f"{part} & 1") if part else "1"
            lines = [f"{helper}copy({when}, {target.text}, &{values[0]}, {count} * sizeof {values[0]});"]
        if self.is_checked:
            lines.append(step.edited([(step.calls[0][1].whole, status)]))
        return lines

    def _part(self, helper: str) -> str:
        """Empty for a call without a root."""
        root = self.call.text("root")
        return root and f"{helper}part({self.call.text('communicator')}, {root})"


def member_of(owner: Steps, step: Step) -> Member:
    (call, written), origin = step.calls[0], step.source.origin
    passing, memory, names = owner.passing, owner.memory, owner.passing.names
    if not call.message.merges:
        raise Refusal("effects", origin, f"it calls `{call.name}`")
    if len(step.calls) > 1 or (after := _after_success(owner, step)) is None:
        raise Refusal("effects", origin, "its statement does more than a call and a check of its status")
    for role, known in (("datatype", names.datatypes), ("operation", names.operations)):
        if (text := call.text(role)) and not passing.spellings(text) <= known.keys():
            raise Refusal("datatype", origin, f"`{text}` may not be a predefined {role}")
    own = zip(call.message.parameters, written.arguments, strict=True)
    varying: set[str] = {role for role, each in own if owner.varies(step.frame, *each)}
    count = _count(owner, call)
    if not 0 < count <= MAX_COUNT or "count" in varying:
        raise Refusal("count", origin, f"its count is not a constant of at most {MAX_COUNT} in every build")

    buffers = list(call.each("send", "receive", "shared"))
    is_in_place = buffers[0][1] == names.in_place
    (_, source_text, source), (_, target_text, target) = buffers[-1 if is_in_place else 0], buffers[-1]
    if not varying.isdisjoint(role for role, _, _ in buffers):
        raise Refusal("macro", origin, "its buffers depend on a macro or a condition")
    words = passing.unit.words_reached(step.frame.function.span.file, *written.whole) | set(
        re.findall(r"\w+", source_text)
    )
    is_untyped = not (isinstance(uncast(source), Address) or _pointee(source))
    has_two = not is_in_place and len(buffers) > 1
    if has_two and (is_untyped or names.in_place in words):
        raise Refusal("datatype", origin, f"`{source_text}` may be `{names.in_place}`")
    types = {names.datatypes[each] for each in passing.spellings(call.text("datatype"))}
    alias = pointee.alias if (pointee := _pointee(target) or _pointee(source)) else ""
    if not (type_ := min(types) if len(types) == 1 and "datatype" not in varying else alias):
        raise Refusal("datatype", origin, f"no typedef is sure to go with `{call.text('datatype')}`")

    where = (source, *(value for _, _, value in call.each("root", "communicator")))
    gives = Touch(memory.reads(where) | memory.buffer(source, count) | names_in(source_text))
    takes = Touch(memory.reads(call.values) | step.touch.reads, memory.buffer(target, count))
    takes |= checking(owner, step) if call.path[-1].result else Touch()
    macros = passing.unit.preprocessor.macros
    given = ((source_text, source), (target_text, target))
    ends = [_buffer(f"({text})" if text in macros else text, pointer, types) for text, pointer in given]
    if has_two and names.in_place and not (_is_address(uncast(source)) or source_text.startswith("&")):
        # Any pointer may hold the constant, and the values are then those of the target.
        sent, got = (f"(const void *){bracketed(each.text)}" for each in ends)
        ends[0] = Buffer(f"({sent} == {names.in_place} ? {got} : {sent})", ends[0].pointer, is_plain=False)
        gives |= Touch(memory.reads((target,)) | memory.buffer(target, count) | names_in(target_text))
    return Member(step, call, count, type_, ends[0], ends[1], gives, takes, after)


def checking(owner: Steps, step: Step) -> Touch:
    """Of a statement that handles a status. If that tells of a failure, it may read anything that it names."""
    calls = {id(call.path[-1]) for call, _ in step.calls}
    own = [stmt for stmt in statements(step.source.body) if id(stmt) not in calls and not stmt.blocks]
    tested = mentions(step.source.body) if not calls else set()
    reads: frozenset[Place] = owner.memory.reads(map(step.frame.value, mentions(own) | tested))
    changed = owner.memory.reads(map(step.frame.value, assigned(step.source.body)))
    return Touch(reads | step.touch.reads, changed | step.touch.writes)


def _count(owner: Steps, call: Communication) -> int:
    """Zero if it is no constant."""
    given = next(value for _, _, value in call.each("count"))
    is_macro = isinstance(given, Symbol) and given.storage == "macro" and len(call.path) == 1
    if isinstance(given, Symbol) and is_macro and given.hint:
        return int(given.hint.value)
    return int(number(given) or 0) if all(map(str.isdigit, owner.passing.spellings(call.text("count")))) else 0


def _after_success(owner: Steps, step: Step) -> dict[Symbol, Expr] | None:
    """None if its statement then does more than to keep its status."""
    call, body = step.calls[0][0].path[-1], step.source.body
    while len(body) == 1 and isinstance(body[0], Source):
        body = body[0].body
    flat = [each for stmt in body for each in (stmt.body if isinstance(stmt, Source) else (stmt,))]
    if not flat or flat[0] is not call:
        return None
    if call.result is None:
        is_alone = len(flat) == 1 and re.fullmatch(r"(\(void\)\s*)?[\w:]+\s*\(.*\)\s*;", step.text, re.DOTALL)
        return {} if is_alone else None
    return owner.passing.decided(tuple(flat[1:]), {call.result: constant(0, INT)})


def _is_address(pointer: Expr) -> bool:
    """Whether it is that of an object, and not just the value of a pointer."""
    return isinstance(pointer, Address | Binary) or (isinstance(pointer, Symbol) and bool(pointer.length))


def _pointee(pointer: Expr) -> Int | Real | None:
    type_ = uncast(pointer).type
    return type_.target if isinstance(type_, Pointer) and isinstance(type_.target, Int | Real) else None


def _buffer(text: str, pointer: Expr, types: set[str]) -> Buffer:
    type_ = _pointee(pointer)
    is_same = is_named(type_, types)
    is_plain = is_same and not (isinstance(type_, Int) and type_.enum) and not re.match(r"\(|\w+_cast\b", text)
    return Buffer(text, uncast(pointer), is_plain)
