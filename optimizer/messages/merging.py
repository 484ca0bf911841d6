"""Merge independent collectives.

Each leaves its values in variables where it stood. One call for each kind then follows the last of them, and after it
come the scalar statements that needed a result. The work between the calls is then one run, which can be fused.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from optimizer.ir.expr import Expr, Symbol
from optimizer.ir.region import Refusal
from optimizer.ir.walk import mentions
from optimizer.messages.batches import Batch
from optimizer.messages.members import Member, checking, member_of
from optimizer.messages.places import Touch, name_of
from optimizer.messages.steps import Step, Steps
from optimizer.messages.votes import can_vote

_NEEDED = "needed"
"""The code of a call whose result the next one needs. The user is not told what they know."""


class Merger:
    """Of one run of steps."""

    def __init__(self, owner: Steps, steps: Sequence[Step], *, may_vote: bool) -> None:
        self._owner = owner
        self._steps = steps
        self._may_vote = may_vote
        self.batches: list[Batch] = []
        self.refusals: list[tuple[Step, Refusal]] = []
        """For calls that have a later one of their kind, and are no part of a batch."""
        position = 0
        while position < len(steps):
            batch = self._batch(position)
            self.batches += [batch] if batch else []
            position = batch.last + 1 if batch else position + 1

    def _batch(self, first: int) -> Batch | None:
        if len(calls := self._steps[first].calls) != 1 or not calls[0][0].message.merges:
            return None
        best = None
        try:
            for batch in self._grown(first):
                best = batch if batch.summary else None
        except Refusal as refusal:
            later = (call for step in self._steps[first + 1 :] for call, _ in step.calls)
            if not best and refusal.code != _NEEDED and any(call.name == calls[0][0].name for call in later):
                self.refusals.append((self._steps[first], refusal))
        return best

    def _grown(self, first: int) -> Iterator[Batch]:
        """Each has one more member."""
        batch, waiting, owner = Batch(first, first), Touch(), self._owner
        known: Mapping[Symbol, Expr] = {}
        doubt = None
        for position, step in list(enumerate(self._steps))[first:]:
            origin = step.source.origin
            if step.calls:
                member = member_of(owner, step)
                if any(member.call.text("communicator") != each.call.text("communicator") for each in batch.members):
                    raise Refusal("communicator", origin, "the next call names another communicator")
                if why := _why_ordered(waiting, member.gives, step):
                    raise why
                batch = replace(batch, last=position, early=(*batch.early, member), late=(*batch.late, member))
                waiting, known = waiting | member.takes, member.after
                if doubt and not can_vote(owner, batch):
                    raise doubt
                yield batch
            elif known and step.obstacle and (after := owner.passing.decided(step.source.body, known)) is not None:
                batch, waiting, known = replace(batch, late=(*batch.late, step)), waiting | checking(owner, step), after
            elif step.obstacle:
                named = Touch(owner.memory.reads(map(step.frame.value, mentions(step.source.body))))
                raise Refusal(_NEEDED if waiting.conflict(named) else step.obstacle.code, origin, step.obstacle.cause)
            elif waiting.conflict(step.touch) and not step.has_work:
                batch, waiting, known = replace(batch, late=(*batch.late, step)), waiting | step.touch, {}
            else:
                if why := _why_ordered(waiting, step.touch, step):
                    doubtful = frozenset(each for each in waiting.writes if not each.is_direct)
                    rest = replace(waiting, writes=waiting.writes - doubtful)
                    if why.code == _NEEDED or not self._may_vote or rest.conflict(step.touch):
                        raise why
                    batch, doubt = replace(batch, doubted=(*batch.doubted, (step, len(batch.late)))), doubt or why
                if any(each.is_checked for each in batch.members) and any(each.is_open for each in step.touch.writes):
                    raise Refusal("effects", origin, "it writes memory, and must not if the call before it fails")
                batch = replace(batch, early=(*batch.early, step))


def _why_ordered(waiting: Touch, touch: Touch, step: Step) -> Refusal | None:
    if not (place := waiting.conflict(touch)):
        return None
    roots = {(each.root, each.is_direct) for each in touch.reads | touch.writes if each.root is not None}
    is_sure = any((each.root, each.is_direct) in roots for each in waiting.writes)
    cause = f"the work before the next one may use {name_of(place)}"
    return Refusal(_NEEDED if is_sure else "overlap", step.source.origin, cause)


def merged_text(batch: Batch, stem: str, helper: str) -> list[str]:
    """`stem` starts the names of its variables, and `helper` those of the support code."""
    declarations, early, values = batch.packed(stem, helper)
    lines = declarations + [line for each in batch.early for line in early[each]]
    results: dict[Member, tuple[list[str], str]] = {}
    for at, group in enumerate(batch.groups):
        own, first = f"{stem}{at + 1 if at else ''}", group[0]
        sent = [value for each in group for value in values[each]]
        lines += [] if first.is_shared else [f"{first.type} {own}sent[{len(sent)}] = {{{', '.join(sent)}}};"]
        lines.append(f"{first.type} {own}got[{len(sent)}] = {{{', '.join(sent) if first.is_shared else 0}}};")
        status = f"int {own}status = " * any(each.is_checked for each in group)
        lines.append(status + first.called(f"{own}sent", f"{own}got", len(sent)))
        got = (f"{own}got[{position}]" for position in range(len(sent)))
        results |= {each: ([next(got) for _ in range(each.count)], f"{own}status") for each in group}
    for each in batch.late:
        lines += each.unpacked(*results[each], helper) if isinstance(each, Member) else [each.text]
    return lines
