"""Merge the calls that a loop makes one by one, such as the dot products of a vector with each of a basis.

The loop runs once to collect the values and, after one call, once more to store the results. The ranks make as many
calls, so they agree on whether there is room. If there is none, or a vote fails, the loop runs as it was.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from optimizer.ir.expr import Symbol, loads
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, If, Source, While
from optimizer.ir.walk import assigned, statements
from optimizer.messages.batches import Batch, Series
from optimizer.messages.members import Member, member_of
from optimizer.messages.places import Touch, name_of
from optimizer.messages.steps import Step, Steps
from optimizer.messages.votes import SEEMING, Vote, ballots, braced, can_be_told, outputs, pointer_text
from optimizer.normalize.sites import Sites

ROOM = 128
"""Iterations."""


def series_of(owner: Steps, loop: Step, position: int, steps: Sequence[Step], *, may_vote: bool) -> Batch | None:
    """`steps` are those of the loop's body. None unless it is a `for` with one collective, which merges."""
    source, text, calling = loop.source, loop.frame.text, [each for each in steps if each.calls]
    *first, repeat = source.body
    if not (isinstance(repeat, While) and text.starts_with(b"for", source.start) and not source.pragma):
        return None
    if len(calling) != 1 or len(owner.passing.calls((source,))) != 1 or not calling[0].calls[0][0].message.merges:
        return None
    member, origin = member_of(owner, calling[0]), source.origin
    if member.count > 1 or not can_be_told(owner, [member]):
        raise Refusal("count", origin, "it has a root, a check, more than one element or an unusual datatype")
    if obstacle := next((each.obstacle for each in steps if each.obstacle and not each.calls), None):
        raise obstacle
    head = (*first, *repeat.test, If(repeat.condition, (), (), origin), *repeat.step)
    closing = text.find(b")", text.code.find(b"(", source.start) + 1) or 0
    if not all(isinstance(stmt, Assign | If) for stmt in statements(head)) or owner.varies(
        loop.frame, source.start, closing, with_numbers=False
    ):
        raise Refusal("effects", origin, "the head of its loop does more than count")
    counting = owner.memory.touch(head)
    is_restarted = assigned(head) == assigned(first) and not any(place.is_open for place in counting.writes)
    if not is_restarted or Touch(owner.memory.touch(tuple(first)).reads).conflict(Touch(writes=counting.writes)):
        raise Refusal("effects", origin, "its loop does not start by setting its counter")

    at = steps.index(member.step)
    early, late = steps[:at], steps[at + 1 :]
    repeated = [each for each in early if _is_repeatable(each)]
    own = Touch(writes=frozenset(place for each in repeated for place in each.touch.writes))
    before = member.gives
    for each in early:
        before |= each.touch
    after = Touch(owner.memory.reads([member.target.pointer]), member.takes.writes)
    for each in late:
        after |= each.touch
    batch = Batch(position, position, (*early, member), (*repeated, member, *late))
    for cause in _obstacles(owner, batch, repeat, counting, before, after, own):
        raise Refusal("overlap", origin, cause)
    doubtful = Touch(writes=frozenset(place for place in after.writes if not place.is_direct))
    pointers = [pointer for pointer, _ in outputs((member, *late))] if doubtful.conflict(before) else []
    is_told = all(
        each and not loads(each) and not Touch(owner.memory.reads([each])).conflict(after) for each in pointers
    )
    if (place := doubtful.conflict(before)) and not (may_vote and is_told):
        raise Refusal("overlap", origin, f"the work before the next one may use {name_of(place)}")
    series = Series(
        loop.frame.spell(source.start, closing + 1), loop.text, tuple(pointer_text(each) for each in pointers if each)
    )
    return Batch(position, position, batch.early, batch.late, series=series)


def _is_repeatable(step: Step) -> bool:
    """Whether it only declares variables, which the second loop may need too."""
    is_constant = all(isinstance(place.root, str) for place in step.touch.reads)
    return bool(step.source.declarations) and is_constant and not step.has_work


def _obstacles(
    owner: Steps, batch: Batch, loop: While, counting: Touch, before: Touch, after: Touch, own: Touch
) -> Iterator[str]:
    """`before` and `after` are of the two parts of an iteration. Both have their own copies of what `own` writes."""
    member = batch.members[0]
    fixed = Touch(owner.memory.reads(value for _, _, value in member.call.each("communicator")))
    if place := Touch(counting.reads).conflict(before | after) or fixed.conflict(before | after | counting):
        yield f"the loop may change {name_of(place)}, which its head or its communicator needs"
    *_, last = (each for each in loop.body if isinstance(each, Source))
    live = Sites(owner.passing.unit, owner.function, owner.passing.routines).live_after(last)
    lasting = (each for each in before.writes if each.is_open or each.root in live)
    arrays = (each for each in before.writes if isinstance(each.root, Symbol) and each.root.length)
    for place in (*lasting, *arrays):
        yield f"an iteration changes {name_of(place)} before its call, for more than itself"
    declared = {place.root for place in own.writes}
    copied = frozenset(
        p for p in before.writes | after.writes if p.root in declared or getattr(p.root, "name", "") in declared
    )
    changed = frozenset().union(
        *(each.touch.writes for each in batch.early if isinstance(each, Step) and each not in batch.late)
    )
    # In place, the result takes the place of what was collected.
    if place := Touch(writes=changed - member.takes.writes).conflict(Touch(after.reads)):
        yield f"what follows its call needs {name_of(place)} from before it"
    roots = {place.root for place in before.reads if not place.is_direct}
    sure = frozenset(place for place in after.writes - copied if place.is_direct or place.root in roots)
    if place := Touch(writes=sure).conflict(before):
        yield f"the next iteration may need {name_of(place)}"


def series_text(owner: Steps, batch: Batch, stem: str, helper: str) -> tuple[list[str], Vote | None]:
    series, (member,) = batch.series, batch.members
    assert series
    sent, got, count, at, apart, flag = (stem + name for name in ("sent", "got", "count", "at", "apart", "clear"))
    marks = [f"/* {stem}begun */", f"/* {stem}done */"] if series.outputs else []
    agreed, veto, ballot = ballots(owner, member, helper)

    def lines_of(steps: Sequence[Step | Member], own: Sequence[str]) -> list[str]:
        texts = [text for each in steps for text in (own if isinstance(each, Member) else [each.text])]
        names = sorted(
            {p.root for each in steps if isinstance(each, Step) for p in each.touch.writes if isinstance(p.root, str)}
        )
        # Each loop may use only some of the variables that it declares.
        return [line for text in texts for line in text.split("\n")] + [f"(void){name};" for name in names]

    collect = lines_of(batch.early, [f"{sent}[{at}] = {member.source.element(0, 1)};", f"{at}++;"])
    collect += [f"*{pointer} = 0; {SEEMING}" for pointer in series.outputs]
    store = lines_of(batch.late, member.unpacked([f"{got}[{at}++]"], "", helper))
    merged = [
        *braced(f"{series.head} ", [*marks[:1], *collect, *marks[1:]]),
        f"{sent}[{count}] = {f'{flag} ? {ballot} : {veto}' if marks else agreed};",
        member.called(sent, got, f"(int){count} + 1"),
        f"{apart} = {got}[{count}] != {agreed};",
    ]
    lines = [
        f"{member.type} {sent}[{ROOM + 1}] = {{0}}, {got}[{ROOM + 1}];",
        f"long {count} = 0, {at} = 0;",
        f"int {apart} = 1;",
        f"{series.head} {count}++;",
        *braced(f"if ({count} > 1 && {count} <= {ROOM}) ", merged),
        f"{at} = 0;",
        *braced(f"if (!{apart}) ", braced(f"{series.head} ", store)),
        *braced(f"if ({apart}) ", series.whole.split("\n")),
    ]
    # Without the guards, the loop may need results that it does not have yet.
    detours = zip(marks, ((f"if (!{flag}) break;",), ()), strict=False)
    return lines, Vote(flag, tuple(detours), (), frozenset()) if marks else None
